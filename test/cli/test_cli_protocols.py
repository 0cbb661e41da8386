"""Minimisation, scoring, restraints and seeds, as a user's protocol meets them."""

import re

import numpy as np
import pytest
from cli_support import GB, GO_ON, PME

GROUPS = "first\n3.0\nRES 1 2\nEND\nalpha carbons\n0.5\nFIND\nCA * * *\nSEARCH\nRES 3 99\nEND\nEND\n"


def test_minimise_heat_and_go_on(on_device):
    folder = on_device("peptide_gb")
    folder.run("igb=5, imin=1, maxcyc=25, ncyc=5, ntpr=10, ntwx=10, ntwf=25", "-O -r min.rst")
    cycles = folder.cycles()
    assert [cycle for cycle, _ in cycles] == [1, 10, 20, 25, 25]
    assert cycles[-1][1] < cycles[0][1] - 10 and "FINAL RESULTS" in folder.text()
    assert len(folder.array("mdcrd")) == 2 and "velocities" not in folder.variables("min.rst")
    solvation = float(re.findall(r"EGB += +(\S+)", folder.text())[-1])
    rms = float(re.findall(r"NSTEP +ENERGY.*\n *\d+ +\S+ +(\S+)", folder.text())[-1])
    assert np.sqrt(np.mean(folder.array("mdfrc", "forces") ** 2)) == pytest.approx(rms, rel=1e-3)

    ramp = " &wt type='TEMP0', istep1=0, istep2=100, value1=0., value2=600. /\n &wt type='END' /\n"
    folder.run(f"{GB}, ntt=1, tautp=0.01, temp0=5, nmropt=1, nstlim=100, ntpr=50", "-O -c min.rst", ramp)
    first, _, last = folder.records()
    assert first["EGB"] == pytest.approx(solvation, abs=0.005) and first["TEMP(K)"] == 0
    assert 400 < last["TEMP(K)"] < 700


def test_a_converged_minimisation_stops_early(gb):
    gb.run("igb=5, imin=1, maxcyc=5000, drms=2, ntpr=1000")
    assert gb.cycles()[-1][0] < 500 and "Maximum number" not in gb.text()


@pytest.mark.parametrize(
    "system, solvent, dynamics",
    [("peptide_gb", "igb=5", ""), ("peptide_water", "ntb=1", "ntb=2, ntp=1, taup=0.01")],
)
def test_imin_5_scores_each_frame(on_device, system, solvent, dynamics):
    folder = on_device(system)
    folder.run(f"{solvent}, {dynamics}, {PME}, {GO_ON}, nstlim=4, ntpr=1, ntwx=1", "-O -x frames.nc")
    expected = [record["EELEC"] for record in folder.records()[1:]]
    folder.run(f"{solvent}, imin=5, ntwx=1", "-O -y frames.nc")
    scores = [float(value) for value in re.findall(r"  EEL += +(\S+)", folder.text())]
    assert len(scores) == 4 and scores[:3] == pytest.approx(expected, abs=0.05)
    assert re.findall(r"coord set # +(\d+)", folder.text()) == ["1", "2", "3", "4"]
    assert np.array_equal(folder.array("mdcrd"), folder.array("frames.nc"))


def test_restraint_energy_from_a_mask_and_from_groups(on_device):
    folder = on_device("peptide_gb")
    positions = folder.settle(GB)[0]
    folder.write_inpcrd(positions)
    folder.write_inpcrd(positions + [0, 2, 0], name="refc")
    starts = folder.section("RESIDUE_POINTER")
    first_two = starts[2] - 1

    folder.run("igb=5, nstlim=0, ntr=1, restraint_wt=3, restraintmask=':1-2'")
    assert folder.records()[0]["RESTRAINT"] == pytest.approx(3 * 4 * first_two, abs=1e-3)
    folder.run("igb=5, nstlim=0, ntr=1, restraint_wt=0.5, restraintmask=':3-99@CA'")
    carbons = folder.records()[0]["RESTRAINT"]
    folder.run("igb=5, nstlim=0, ntr=1", after=" /\n" + GROUPS)
    assert carbons > 0 and folder.records()[0]["RESTRAINT"] == pytest.approx(
        12 * first_two + carbons, abs=1e-3
    )


def test_a_mistake_in_group_input_has_its_line(gb):
    assert "mdin: line 6" in gb.refuse(
        "igb=5, ntr=1", "--check -i mdin", "title\nstrong\nRES 1 2\nEND\nEND\n"
    )


def test_a_wrapped_molecule_is_not_dragged_back_to_its_reference(water):
    positions, velocities, cell = water.settle(PME)
    water.write_inpcrd(positions, name="refc")
    positions[water.molecules()[0]] += [0, cell[1], 0]
    water.write_inpcrd(positions, velocities, cell)
    water.run(f"{PME}, nstlim=0, ntr=1, restraint_wt=10, restraintmask='!:WAT'")
    assert water.records()[0]["RESTRAINT"] == 0 and "references of 1 molecules" in water.text()


def test_the_default_seed_is_new_and_printed(gb):
    cntrl = f"{GB}, tempi=300, ntt=3, gamma_ln=5, nstlim=5"
    gb.run(cntrl, "-O -r first")
    seed = re.search(r"random seed to (\d+)", gb.text())[1]
    gb.run(cntrl, "-O -r second")
    gb.run(f"{cntrl}, ig={seed}", "-O -r again")
    assert not np.array_equal(gb.array("first"), gb.array("second"))
    assert np.array_equal(gb.array("first"), gb.array("again"))


@pytest.mark.parametrize("ntxo", [1, 2])
def test_one_seed_over_restarts_never_replays_noise(gb, ntxo):
    """At this friction one step forgets the old velocities, so the new ones are the noise."""
    cntrl = f"igb=5, dt=0.0005, {GO_ON}, ntt=3, gamma_ln=4000, ig=7, nstlim=1, ntwv=1, ntxo={ntxo}"
    noise = []
    for leg, source in enumerate(["inpcrd", "leg0", "leg1"]):
        gb.run(cntrl, f"-O -c {source} -r leg{leg}")
        noise.append(gb.array("mdvel", "velocities").ravel())
    assert np.abs(np.corrcoef(noise) - np.eye(3)).max() < 0.35


def test_a_ramp_counts_the_steps_of_its_own_leg(on_device):
    folder = on_device("peptide_gb")
    folder.run(f"{GB}, {GO_ON}, nstlim=60", "-O -r first")
    ramp = " &wt type='TEMP0', istep1=0, istep2=50, value1=900., value2=900. /\n"
    folder.run(f"{GB}, {GO_ON}, ntt=1, tautp=0.01, temp0=5, nmropt=1, nstlim=50", "-O -c first", ramp)
    assert folder.records()[0]["TEMP(K)"] > 600


def test_a_cell_is_written_back_as_it_came(on_device):
    folder = on_device("peptide_opc")
    positions, velocities, cell = folder.settle(PME)
    cell = np.round([*cell[:3], 109.471219, 109.47122, 109.4712], 7)
    folder.write_inpcrd(positions, velocities, cell)
    assert np.array_equal(folder.settle(PME)[2], cell)


def test_surface_tension_with_anisotropic_scaling_is_sanders(water, amberhome):
    cntrl = f"{PME}, {GO_ON}, nstlim=5, ntp=2, taup=0.1, csurften=2, gamma_ten=500, ninterface=2"
    water.sander(amberhome, cntrl, "-O -r theirs")
    water.run(cntrl)
    assert water.array("restrt", "cell_lengths") == pytest.approx(
        water.array("theirs", "cell_lengths"), abs=2e-4
    )


def test_vacuum_has_no_surface_term(gb):
    gb.run("igb=6, nstlim=0")
    bare = gb.records()[0]["EPtot"]
    assert "gbsa=1 has no effect" in gb.run("igb=6, gbsa=1, nstlim=0").stderr
    assert gb.records()[0]["EPtot"] == bare


@pytest.mark.large
def test_restraints_on_extra_points_are_dropped_with_a_warning(on_device):
    folder = on_device("peptide_opc")
    folder.run(f"{PME}, {GO_ON}, nstlim=3", "-O -r moved")
    said, energy = [], []
    for mask in (":100-101", ":100-101 & !@%EP"):
        cntrl = f"nstlim=0, ntr=1, restraint_wt=100, restraintmask='{mask}'"
        said.append(folder.run(cntrl, "-O -ref moved").stderr)
        energy.append(folder.records()[0]["RESTRAINT"])
    assert "2 of the 8 restraints are on extra points" in said[0] and "EPW of WAT 100" in said[0]
    assert said[1] == "" and energy[0] == energy[1] > 0


def test_a_cell_that_outgrows_its_grid_gets_a_warning(water):
    cntrl = f"{PME}, {GO_ON}, ntt=1, ntp=1, taup=0.05, pres0=-20000"
    assert water.run(f"{cntrl}, nstlim=2", "-O -r first").stderr == ""
    said = water.run(f"{cntrl}, nstlim=35", "-O -c first").stderr
    stretch = max(water.array("restrt", "cell_lengths") / water.array("first", "cell_lengths"))
    assert stretch > 1.25 and f"grown to {stretch:.2f} times" in said


def test_a_trajectory_that_is_not_scored_gets_a_warning(gb):
    assert "frames: is not read" in gb.run("igb=5, imin=1", "-O -y frames").stderr
