"""What the output files hold, and that AMBER's tools agree with them."""

import itertools
import os
import pty
import re

import numpy as np
import pytest
from cli_support import GB, GO_ON, PME, Folder, cell_vectors, records_in

NPT = f"{PME}, {GO_ON}, ntt=1, ntp=1, taup=0.2"


def test_each_file_has_its_own_interval(on_device):
    folder = on_device("peptide_gb")
    folder.run(f"{GB}, ntx=5, t=10, nstlim=13, ntpr=5, ntwx=3, ntwv=4, ntwf=6, ntwe=2, ntwr=-5, ntwprt=7")
    assert [record["NSTEP"] for record in folder.records()] == [0, 5, 10]
    for name, variable, every in (
        ("mdcrd", "coordinates", 3),
        ("mdvel", "velocities", 4),
        ("mdfrc", "forces", 6),
    ):
        steps = np.arange(every, 14, every)
        assert folder.array(name, "time") == pytest.approx(10 + 0.002 * steps)
        assert folder.array(name, variable).shape == (len(steps), 7, 3)
    assert re.findall(r"^L0 +(\d+)", folder.text("mden"), re.M) == ["2", "4", "6", "8", "10", "12"]
    for name, step in (("restrt_5", 5), ("restrt_10", 10), ("restrt_13", 13), ("restrt", 13)):
        assert folder.array(name, "time") == pytest.approx(10 + 0.002 * step)
    assert folder.records("mdinfo") == folder.records()[-1:]


def test_output_does_not_change_the_trajectory(on_device):
    folder = on_device("peptide_water")
    cntrl = f"{PME}, {GO_ON}, nstlim=12, ntt=3, gamma_ln=2, ig=1"
    folder.run(f"{cntrl}, ntpr=0", "-O -r quiet")
    folder.run(f"{cntrl}, ntpr=5, ntwx=3, ntwv=-1, ntwf=-1, ntwe=7")
    assert np.array_equal(folder.array("quiet"), folder.array("restrt"))
    assert {"coordinates", "velocities", "forces"} < folder.variables("mdcrd")
    assert folder.array("mdcrd", "velocities")[-1] == pytest.approx(
        folder.array("restrt", "velocities"), abs=1e-6
    )


def test_averages_are_over_the_printed_steps(gb):
    gb.run(f"{GB}, ntx=5, nstlim=20, ntpr=4")
    printed = gb.records()[1:]
    tail = gb.text().split("A V E R A G E S")[1]
    assert tail.startswith("   O V E R       5 S T E P S") and "ns/day" in tail
    mean, fluctuation = records_in(tail)
    for name in ("EKtot", "EGB", "Etot"):
        values = [record[name] for record in printed]
        assert mean[name] == pytest.approx(np.mean(values), abs=2e-4)
        assert fluctuation[name] == pytest.approx(np.std(values), abs=2e-4)
    gb.run(f"{GB}, ntx=5, nstlim=20, ntpr=2, ntave=10")
    assert re.findall(r"O V E R +(\d+)", gb.text()) == ["5", "5", "10"]


def masked(text):
    """The lines of the first record, with each number as its column."""
    block = re.search(r"^ +NSTEP.*?(?=^ -{20}|\n\n\n)", text, re.S | re.M)[0]
    lines = [line for line in block.splitlines() if "Ewald error" not in line]
    return [re.sub(r" +-?\d[\d.E+-]*(?= |$)(?! [A-Z]{2})", lambda m: "#" * len(m[0]), line) for line in lines]


@pytest.mark.parametrize(
    "system, cntrl",
    [
        ("peptide_gb", f"{GB}, ntx=5, gbsa=1, nstlim=1"),
        ("peptide_gb", "igb=5, gbsa=1, imin=1"),
        ("peptide_opc", "imin=1"),
        ("peptide_opc", f"{NPT}, nstlim=1, ntpr=1"),
        ("peptide_water", f"{NPT}, ntp=3, csurften=3, gamma_ten=20, nstlim=1, ntpr=1"),
    ],
)
def test_records_have_sanders_columns_and_values(bornwald, tmp_path, amberhome, system, cntrl):
    folder = Folder(bornwald, tmp_path, system)
    folder.run(cntrl)
    folder.sander(amberhome, cntrl, "-O -o theirs")
    assert masked(folder.text()) == masked(folder.text("theirs"))
    assert folder.cycles() == folder.cycles("theirs")
    for ours, theirs in zip(folder.records(), folder.records("theirs"), strict=True):
        assert ours == pytest.approx(theirs, abs=2e-3, rel=1e-4)


def test_the_control_data_has_sanders_fields(gb):
    gb.run(f"{GB}, nstlim=3")
    assert "imin    =       0" in gb.text() and "nstlim  =       3" in gb.text()
    assert "numexchg" not in gb.text()  # mdout_analyzer would count no steps


def test_mden_is_sanders(water, amberhome):
    cntrl = f"{NPT}, nstlim=2, ntwe=1, tol=1e-9"
    water.run(cntrl)
    water.sander(amberhome, cntrl, "-O -e theirs")
    ours, theirs = water.text("mden").splitlines(), water.text("theirs").splitlines()
    assert ours[:10] == theirs[:10]
    assert [len(line) for line in ours] == [len(line) for line in theirs]
    for mine, other in zip(ours[10:], theirs[10:]):
        columns = [1, 2] if mine.startswith("L1") else range(1, len(other.split()))  # T_solv has no meaning
        for column in columns:
            assert float(mine.split()[column]) == pytest.approx(
                float(other.split()[column]), rel=1e-4, abs=0.01
            )


@pytest.mark.parametrize("formats", ["ioutfm=1, ntxo=2", "ioutfm=0, ntxo=1"])
def test_cpptraj_reads_our_files_and_sander_goes_on(water, amberhome, formats):
    cntrl = f"{PME}, {GO_ON}, ntpr=1, tol=1e-9, {formats}"
    water.run(f"{cntrl}, nstlim=3, ntwx=1, ntwr=-2")
    expected = water.records()[2]
    script = "trajin mdcrd\ntrajin restrt\nreaddata mdout\ntrajout all.nc\nwritedata etot.dat mdout[Etot]\n"
    water.amber(amberhome, "cpptraj", "-p", "prmtop", script=script)
    frames = water.array("all.nc")
    assert len(frames) == 4 and frames[2] == pytest.approx(frames[3], abs=1e-3)
    assert np.loadtxt(water / "etot.dat")[2, 1] == expected["Etot"]

    water.sander(amberhome, f"{cntrl}, nstlim=1", "-O -c restrt_2")
    assert water.records()[0] == pytest.approx({**expected, "NSTEP": 1}, abs=0.01)


@pytest.mark.parametrize("system", ["peptide_water", "peptide_opc"])
def test_iwrap_moves_whole_molecules_on_output_only(bornwald, tmp_path, system):
    folder = Folder(bornwald, tmp_path, system)
    positions, velocities, cell = folder.settle(PME)
    edges, molecules = cell_vectors(cell), folder.molecules()
    random = np.random.default_rng(5)
    for molecule in molecules:
        positions[molecule] += random.integers(-3, 4, 3) @ edges
    folder.write_inpcrd(positions, velocities, cell)
    folder.run(f"{PME}, {GO_ON}, nstlim=2, ntpr=1", "-O -r free -o free.out")
    folder.run(f"{PME}, {GO_ON}, nstlim=2, ntpr=1, iwrap=1, ntwx=1")
    assert folder.records() == folder.records("free.out")

    wrapped = folder.array("restrt")
    assert folder.array("mdcrd")[-1] == pytest.approx(wrapped, abs=1e-5)
    shifts = (wrapped - folder.array("free")) @ np.linalg.inv(edges)
    for molecule in molecules:
        assert np.abs(shifts[molecule] - np.round(shifts[molecule][0])).max() < 1e-9
    centres = np.array([wrapped[molecule].mean(axis=0) for molecule in molecules])
    if cell[3] == 90:
        assert np.all((centres >= 0) & (centres < cell[:3]))
    else:
        lattice = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ edges
        assert np.all(np.linalg.norm(centres[:, None] + lattice, axis=2).argmin(axis=1) == 13)
    assert np.array_equal(folder.array("restrt", "cell_angles"), folder.array("settled", "cell_angles"))


def test_a_value_too_wide_for_ascii_fails_and_is_not_lost(gb):
    positions, velocities, _ = gb.settle(GB)
    gb.write_inpcrd(positions + [9900, 0, 0], velocities + [15, 0, 0])
    done = gb.attempt(f"{GB}, {GO_ON}, nstlim=300, ntxo=1, nscm=0")
    assert done.returncode == 1 and "restrt" in done.stderr
    assert gb.array("restrt")[:, 0].min() > 10000
    assert "unfinished" in gb.text() and "TIMINGS" not in gb.text()


def test_the_progress_line_is_for_terminals(gb):
    cntrl = f"{GB}, {GO_ON}, nstlim=20"
    assert gb.run(cntrl).stderr == ""
    ours, theirs = pty.openpty()
    process = gb.start(cntrl, stderr=theirs)
    assert process.wait() == 0
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert re.search(r"step \d+ of 20 .* ns/day .* left", shown) and shown.endswith("\r\x1b[K")
