"""No result differs from sander's, or lacks a meaning, in silence. Unmarked numbers are sander's."""

import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from cli_support import GO_ON, Folder

INPUTS = Path(__file__).parent / "inputs"
MODES = ["imin=1, maxcyc=1", "imin=1, maxcyc=5", "nstlim=0", "nstlim=2"]
STRETCHED = "ntc=2, ntf=2, ntt=3, gamma_ln=5, ig=1, ntp=1, pres0=-80000"


@pytest.fixture
def take(bornwald, tmp_path):
    def unpacked(name, device="cpu"):
        folder = Folder(bornwald, tmp_path, "peptide_gb", device)
        with tarfile.open(INPUTS / f"{name}.tar.xz") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                (folder / Path(member.name).name).write_bytes(archive.extractfile(member).read())
        return folder

    return unpacked


def printed(folder, label):
    return float(re.search(rf"(?<!1-4 )\b{label} *= *(\S+)", folder.text().split("4.  RESULTS")[1])[1])


def warnings(folder, *arguments):
    """Of a run, having checked that its mdout and --check give the same."""
    said = folder.run(*arguments).stderr
    assert folder.run(flags="--check").stderr == said
    assert all(line.removeprefix("bornwald: warning: ") in folder.text() for line in said.splitlines())
    return said


def set_value(folder, flag, index, value):
    text = folder.text("prmtop")
    start = re.search(rf"%FLAG {flag}\s*\n(?:%.*\n)+", text).end()
    lines = text[start:].split("\n")
    row, column = index // 5, index % 5 * 16
    lines[row] = f"{lines[row][:column]}{value:16.8E}{lines[row][column + 16 :]}"
    (folder / "prmtop").write_text(text[:start] + "\n".join(lines))


def test_an_engulfed_atom(take):
    folder = take("engulfed_without_warning")
    assert re.search(r"atom 20 \(C of NME 3\) is engulfed by .* atom 22 \(H2", warnings(folder))
    assert printed(folder, "EGB") == pytest.approx(-19.1889, abs=2e-4)  # the true integral


def test_an_atom_that_a_later_frame_engulfs(take):
    folder = take("engulfed_without_warning")
    engulfing = folder.text("inpcrd")
    positions = np.array(engulfing.split("\n", 2)[2].split(), float)[:69].reshape(-1, 3)
    positions[21] += 0.5 * (positions[21] - positions[19])
    folder.write_inpcrd(positions)
    assert "engulfed" not in folder.run().stderr
    (folder / "frames").write_text(engulfing)
    said = folder.run("imin=5, igb=8", "-O -y frames").stderr
    assert said.count("is engulfed") == folder.text().count("is engulfed") == 1


@pytest.mark.parametrize("igb", [5, 6])
def test_the_12_6_4_term_is_left_out_under_gb(take, igb):
    folder = take("c4_with_gb")
    assert "12-6-4" in warnings(folder, f"imin=1, igb={igb}")
    assert printed(folder, "VDWAALS") == 43.2541
    assert folder.run(f"imin=1, igb={igb}, lj1264=0").stderr == ""
    assert folder.run("imin=1, ntb=0").stderr == ""
    assert printed(folder, "VDWAALS") == 37.8313


def test_a_series_of_torsions_under_gb(take):
    folder = take("engulfed_without_warning")
    set_value(folder, "DIHEDRAL_PERIODICITY", 0, -1)
    assert "negative periodicity" in warnings(folder, "imin=1, igb=6")
    assert printed(folder, "1-4 VDW") == 2.6920  # sander's with igb=0
    assert folder.run("imin=1, ntb=0").stderr == ""


def test_massless_sites_of_another_type_are_extra_points(take):
    folder = take("massless_site_minimised")
    assert "its type is MW" in warnings(folder, "imin=1")
    assert printed(folder, "EEL") == -122.6426


def test_the_rms_gradient_counts_extra_points(take, device):
    folder = take("rms_with_extra_points", device)
    for drms, converges in ((11.13, True), (11.12, False)):
        assert folder.run(f"imin=1, maxcyc=2, drms={drms}").stderr == ""
        assert re.search(r"RMS.*\n +1 +\S+ +(\S+)", folder.text())[1] in ("1.1124E+01", "1.1125E+01")
        assert (folder.cycles()[-1][0] == 1) == converges


@pytest.mark.parametrize("mode", MODES)
def test_what_has_no_meaning_is_refused_in_every_mode(take, mode):
    assert "(EPW of WAT 1) is an extra point" in take("extra_point_with_gb").refuse(f"igb=5, {mode}")
    assert "(O of WAT 4) is in a water that has neither" in take("water_without_angle").refuse(mode)
    folder = take("engulfed_without_warning")
    set_value(folder, "MASS", 0, 0)
    assert "atom 1 (H1 of ACE 1) has mass 0" in folder.refuse(f"igb=1, {mode}")


def test_extra_points_run_in_vacuum(take):
    folder = take("rms_with_extra_points")
    folder.run("imin=1, igb=6")
    assert printed(folder, "EEL") == -122.3728


@pytest.mark.parametrize(
    ("cntrl", "after", "words"),
    [
        ("imin=1, cut=0.001", "", "PME is inaccurate"),
        ("imin=1", " &ewald nfft1=8, nfft2=8, nfft3=8 /\n", "comes from the grid"),
        ("imin=1", " &ewald dsum_tol=1e-2 /\n", "comes from the direct sum"),
        ("imin=1", " &ewald nfft1=16 /\n", "its highest frequency counts"),
        ("imin=1, ntc=2", "", "out of RMS and GMAX"),
        ("nstlim=1, ntt=11, tempi=100", "", "ntt=11 relaxes"),
    ],
)
def test_a_method_that_departs_or_is_poor(take, cntrl, after, words):
    assert words in warnings(take("rms_with_extra_points"), cntrl, "-O", after)


def test_a_speed_that_sander_would_clip(take):
    folder = take("c4_with_gb")
    folder.run("igb=5, nstlim=1", "-O -r first")
    velocities = folder.array("first", "velocities")
    velocities[4, 1] = 21
    folder.write_inpcrd(folder.array("first"), velocities)
    cntrl = f"igb=5, lj1264=0, {GO_ON}, nstlim=1, dt=0.0001"
    assert folder.run(cntrl).stderr.count("atom 5 has a velocity of 21") == 1
    assert folder.run(f"{cntrl}, vlimit=30").stderr == ""


def test_mdout_names_what_takes_another_path(take):
    folder = take("c4_with_gb")
    folder.run("igb=5, nstlim=2, ntt=3, gamma_ln=1")
    assert len(re.findall(r"Unlike sander: (the same ig|nscm|averages|velocities)", folder.text())) == 4
    folder.run("igb=5, imin=1, maxcyc=2")
    assert re.findall(r"Unlike sander: (the \w+)", folder.text()) == ["the minimiser"]
    folder = take("rms_with_extra_points")
    folder.run("nstlim=1, ntp=1, barostat=2, ntt=3, gamma_ln=1")
    assert "Unlike sander: the Monte Carlo barostat computes no pressure" in folder.text()


def test_mdout_estimates_the_pme_error(bornwald, tmp_path):
    folder = Folder(bornwald, tmp_path, "peptide_water")
    converged = " &ewald dsum_tol=1e-9, order=6, nfft1=90, nfft2=90, nfft3=90 /\n"
    folder.run("nstlim=0, ntwf=1", "-O -frc converged", converged)
    assert folder.run("nstlim=0, ntwf=1").stderr == ""
    missed = folder.array("mdfrc", "forces") - folder.array("converged", "forces")
    estimate = float(re.search(r"force error of PME: (\S+)", folder.text())[1])
    assert estimate == pytest.approx(np.sqrt(3 * np.mean(missed**2)), rel=0.4)


@pytest.mark.large
def test_two_legs_equal_one_run_across_a_new_grid(take, device):
    folder = take("rms_with_extra_points", device)
    cntrl = f"{STRETCHED}, ntpr=10, ntwr=70"
    folder.run(f"{cntrl}, nstlim=210", "-O -r whole")
    assert folder.text().count("new PME grid") == 1
    folder.run(f"{cntrl}, nstlim=140", "-O -r first")
    folder.run(f"{cntrl}, {GO_ON}, nstlim=70", "-O -c first -r second")
    assert (folder / "second").read_bytes() == (folder / "whole").read_bytes()
    assert all(folder.array("whole", "cell_lengths") < 1.05 * folder.array("whole", "bornwald_pme_grid"))


def test_a_restart_of_the_first_release_goes_on_and_gets_a_new_grid(take):
    """That release took 150 steps on one grid. The energy is its own, after 10 more."""
    folder = take("rms_with_extra_points")
    shutil.copyfile(INPUTS / "grown-by-0.1.0.ncrst", folder / "inpcrd")
    folder.run(f"{STRETCHED}, {GO_ON}, nstlim=60, ntpr=10")
    assert "Going on from step 150" in folder.text()
    assert folder.records()[0]["EPtot"] == pytest.approx(-75.7445, abs=0.02)
    assert "new PME grid, 36 x 40 x 36" in folder.text().split("NSTEP =       50")[1]
