"""GaMD's stages, its log and its restart."""

import numpy as np
import pytest
from cli_support import GB, GO_ON

STAGES = "ntcmdprep=4, ntcmd=20, ntebprep=4, nteb=12, ntave=4, sigma0P=0.5, sigma0D=0.2"
GAMD = f"{GB}, {GO_ON}, ntt=3, gamma_ln=2, ig=5, ntwx=1, ntwr=1, igamd=3"


def statistics(folder):
    rows = [line.split() for line in folder.text("gamd-restart.dat").splitlines()[1:]]
    return {name: [float(each) for each in numbers] for name, *numbers in rows}


def expected_boost(energies, step, sigma0, bound):
    """The published rules, for the step with this index."""
    counted = [n for n in range(min(step, 32)) if n >= 4 and not 20 <= n < 24]
    high, low = energies[counted].max(), energies[counted].min()
    window = energies[counted[: len(counted) // 4 * 4][-4:]]
    k0 = (1 - sigma0 / window.std()) * (high - low) / (window.mean() - low)
    threshold = low + (high - low) / k0
    if bound == 1 or not 0 < k0 <= 1:
        k0, threshold = min(1, sigma0 / window.std() * (high - low) / (high - window.mean())), high
    depth = max(threshold - energies[step], 0)
    return k0 * depth**2 / (2 * (high - low)), 1 - k0 * depth / (high - low)


@pytest.mark.parametrize("bound", [1, 2])
def test_the_log_follows_the_published_rules(on_device, bound):
    gb = on_device("peptide_gb")
    gb.run(f"{GAMD}, {STAGES}, iE={bound}, nstlim=40, ntpr=40")
    interval, step, potential, torsion, *weights, total_boost, torsion_boost = np.loadtxt(gb / "gamd.log").T
    assert list(step) == list(range(1, 41)) and set(interval) == {1}
    assert not total_boost[:20].any() and not torsion_boost[:20].any()
    total = potential + torsion_boost
    for energies, sigma0, *found in [
        (total, 0.5, total_boost, weights[0]),
        (torsion, 0.2, torsion_boost, weights[1]),
    ]:
        expected = [expected_boost(energies, n, sigma0, bound) for n in range(20, 40)]
        assert np.transpose(found)[20:] == pytest.approx(np.array(expected), abs=1e-8)
        assert found[0].any()
    assert statistics(gb)["total"][2:] == pytest.approx([total[28:32].mean(), total[28:32].std()])
    record = gb.records()[0]
    assert record["EPtot"] == pytest.approx(total[-1] + total_boost[-1], abs=1e-4)
    assert record["EAMD_BOOST"] == pytest.approx(total_boost[-1] + torsion_boost[-1], abs=1e-4)


def test_legs_that_end_in_every_stage_give_the_bits_of_one_run(on_device):
    gb = on_device("peptide_gb")
    gb.run(f"{GAMD}, {STAGES}, nstlim=40", "-O -r whole -gamd whole.log -gamdrst whole.dat")
    assert "ends before GaMD's statistics do" in gb.run(f"{GAMD}, {STAGES}, nstlim=3").stderr
    for steps in (11, 8, 5, 7):
        gb.run(f"{GAMD}, {STAGES}, irest_gamd=1, nstlim={steps}", "-A -c restrt")
    assert gb.text("gamd-restart.dat") == gb.text("whole.dat")
    assert set(statistics(gb)) == {"total", "dihedral"}
    assert gb.run(f"{GAMD}, sigma0P=0.5, sigma0D=0.2, irest_gamd=1, nstlim=6", "-A -c restrt").stderr == ""
    assert np.array_equal(gb.array("restrt"), gb.array("whole"))
    assert np.array_equal(np.loadtxt(gb / "gamd.log")[:, 2:], np.loadtxt(gb / "whole.log")[:, 2:])


def test_finished_statistics_are_only_read(gb):
    text = "total 9 1 5 2\ndihedral 200 0 100 10\n"
    (gb / "gamd-restart.dat").write_text(text)
    assert "are finished" in gb.run(f"{GAMD}, {STAGES}, igamd=2, irest_gamd=1", "").stderr
    assert gb.text("gamd-restart.dat") == text and np.loadtxt(gb / "gamd.log")[-1] > 0


def test_statistics_of_another_restart_are_pointed_out(gb):
    gb.run(f"{GAMD}, {STAGES}, nstlim=3", "-O -r first")
    leg = f"{GAMD}, {STAGES}, irest_gamd=1, nstlim=3", "-O -c first"
    assert gb.run(*leg).stderr == ""
    assert "does not go on exactly" in gb.run(*leg).stderr


def test_statistics_of_version_1_are_read_as_people_type_them(gb):
    text = "\ufeff# by hand\r\n\r\nDihedral\t2.0D2  0 100 1e1 # Vmax...\r\n"
    (gb / "gamd-restart.dat").write_bytes(text.encode())
    gb.run(f"{GAMD}, igamd=2, irest_gamd=1, sigma0D=1")
    *_, torsion, _, weight, _, boost = np.loadtxt(gb / "gamd.log")
    assert (boost, weight) == pytest.approx(
        (0.2 * (200 - torsion) ** 2 / 400, 1 - 0.2 * (200 - torsion) / 200)
    )


@pytest.mark.parametrize(
    "text, words",
    [
        (None, "gamd-restart.dat: cannot"),
        ("9 1 5 2\n", 'line 1: begins with "9". Begin each line'),
        ("dihedral 9 1 5 2\n", 'has no line "total"'),
        ("total 9 1 5\n", "takes 4 numbers, not 3"),
        ("total 9 1 5 2,5\n", '"2,5" is not a number'),
        ("total 9 1 5 2\ntotal 9 1 5 2\n", "line 2: a second line"),
        ("total 9 1 15 2\n", "the greatest energy is 9, the least 1, the mean 15"),
        ("total 0 0 0 0\n", "needs Vmax, its first number, above Vmin"),
        ("total 9 1 5 2\ntotal-window 1 5 0\nunfinished-after 7\nat-time 1\n", "unfinished, after 7 steps"),
    ],
)
def test_bad_statistics_are_refused(gb, text, words):
    if text:
        (gb / "gamd-restart.dat").write_text(text)
    assert words in gb.refuse(f"{GAMD}, igamd=1, irest_gamd=1")


def test_statistics_are_not_overwritten_unasked(gb):
    (gb / "gamd-restart.dat").write_text("total 9 1 5 2\n")
    assert "gamd-restart.dat: exists" in gb.refuse(f"{GAMD}, {STAGES}", "")
