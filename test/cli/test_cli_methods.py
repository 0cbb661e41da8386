"""Frozen atoms, noshakemask, targets, fields, the other integrators and GB's variants, from mdin."""

import re
import shutil

import numpy as np
import pytest
from cli_support import GB, GO_ON, PME

MIDDLE = "ischeme=1, ithermostat=1, therm_par=5"
TARGET = "itgtmd=1, tgtmdfrc=0.5, tgtrmsd=2, tgtrmsmask=':3-6'"
AMD = "iamd=3, ethreshp=500, alphap=300, ethreshd=150, alphad=30"
OWN_GBN2 = "igb=8, gbneckscale=0.7, Sh=1.3, So=1.1, Ss=0.4, gbalphaC=0.7, gbbetaOS=0.85, gbgammaN=0.2"


def assert_as_sander(folder, amberhome, keys, after=""):
    cntrl = f"nstlim=6, ntpr=2, tol=1e-9, {keys}"
    folder.sander(amberhome, cntrl, "-O -ref refc", after)
    records, end = folder.records(), folder.array("restrt")
    folder.run(flags="-O -ref refc")
    tolerance = 3e-4 if folder.device == "cpu" else 2e-2
    assert len(folder.records()) == len(records)
    for ours, theirs in zip(folder.records(), records):
        assert ours == pytest.approx({key: theirs[key] for key in ours}, abs=tolerance, rel=1e-5)
    assert folder.array("restrt") == pytest.approx(end, abs=tolerance / 30)


def write_reference(folder):
    """The structure, turned and bent."""
    positions = folder.settle(GB)[0]
    folder.write_inpcrd(np.roll(positions, 1, axis=1) + np.sin(positions / 2), name="refc")


@pytest.mark.parametrize(
    "keys",
    [
        f"{GO_ON}, {MIDDLE}, temp0=0",
        f"ntx=5, {MIDDLE}, temp0=0",
        f"{GO_ON}, nrespa=2, gbsa=1",
        f"{GO_ON}, {TARGET}, tgtfitmask='@CA,C,N'",
        f"{GO_ON}, {TARGET}, ntr=1, restraintmask=':1', restraint_wt=0.1",
        f"{GO_ON}, igb=6, ibelly=1, bellymask=':1-3'",
        f"{GO_ON}, igb=7, alpb=1, arad=9, intdiel=4, extdiel=20, saltcon=0.5",
        f"ntx=5, {AMD}",
        f"{GO_ON}, {OWN_GBN2}",
        f"{GO_ON}, igb=7, gbneckscale=0.5",
        f"{GO_ON}, noshakemask=':2 | @CA', dt=0.001",
    ],
)
def test_steps_are_sanders(on_device, amberhome, keys):
    folder = on_device("peptide_gb")
    write_reference(folder)
    assert_as_sander(folder, amberhome, f"{GB}, {keys}")


def test_born_statistics_are_sanders(on_device, amberhome):
    folder = on_device("peptide_gb")

    def table():
        return np.array(re.findall(r"^ *(\d+)" + r" +(\d+\.\d{4})" * 4 + "$", folder.text(), re.M), float)

    folder.sander(amberhome, f"{GB}, {GO_ON}, nstlim=7, ntpr=5, rbornstat=1")
    expected = table()
    folder.run()
    assert "STATISTICS OF EFFECTIVE BORN RADII OVER       7 STEPS" in folder.text()
    assert len(expected) == len(folder.array("restrt"))
    assert table() == pytest.approx(expected, abs=2e-4 if folder.device == "cpu" else 2e-3)


@pytest.mark.parametrize("barostat", ["barostat=1", "barostat=2, mcbarint=2"])
def test_one_edge_alone_is_scaled(on_device, barostat):
    folder = on_device("water")
    before = folder.settle(PME)[2][:3]
    folder.run(f"{PME}, {GO_ON}, cut=6, nstlim=30, ig=1, ntp=2, baroscalingdir=2, {barostat}")
    assert list(folder.array("restrt", "cell_lengths") == before) == [True, False, True]


@pytest.mark.parametrize("run", ["imin=1, maxcyc=20", f"{GO_ON}, nstlim=10, ntt=3, gamma_ln=5"])
def test_frozen_atoms_stay_and_their_bonds_to_moving_ones_hold(on_device, run):
    water = on_device("peptide_water")
    start = water.settle(PME)[0]
    water.run(f"{PME}, {run}, ibelly=1, bellymask='@H='", "-O -c settled")
    end, is_light = water.array("restrt"), water.section("MASS") < 4
    assert np.array_equal(end[~is_light], start[~is_light])
    assert (end[is_light] != start[is_light]).any(axis=1).all()
    assert np.linalg.norm(end[-3] - end[-1]) == pytest.approx(0.9572, abs=1e-5)


@pytest.mark.parametrize("title", ["moving\n", "\n", "Res 2 and 4 move\n"])
def test_group_input_names_the_atoms_that_move(gb, title):
    gb.run(f"{GB}, {GO_ON}, nstlim=3, ibelly=1, bellymask=':2,4-5'", "-O -r masked")
    gb.run(f"{GB}, {GO_ON}, nstlim=3, ibelly=1", after=f"{title}RES 2 2\nEND\n{title}RES 4 5\nEND\nEND\n")
    assert np.array_equal(gb.array("restrt"), gb.array("masked"))
    assert 'line 6: GROUP input "5.0"' in gb.refuse(f"{GB}, ibelly=1", after="t\n5.0\nRES 2 2\nEND\nEND\n")
    assert "put a title before it" in gb.refuse(f"{GB}, ibelly=1", after="RES 2 2\nRES 4 5\nEND\nEND\n")


def test_noshakemask_frees_water_too(on_device):
    folder = on_device("peptide_water")
    folder.run(f"{PME}, {GO_ON}, nstlim=0")
    all_bonds = int(re.search(r"Constraints: (\d+)", folder.text())[1])
    folder.run(
        f"{PME}, {GO_ON}, dt=0.0005, nstlim=2, noshakemask=':{len(folder.section('RESIDUE_POINTER'))}'"
    )
    assert "frees water, which sander would keep rigid" in folder.text()
    assert f"Constraints: {all_bonds - 3}." in folder.text()
    end = folder.array("restrt")
    assert abs(np.linalg.norm(end[-3] - end[-1]) - 0.9572) > 1e-5


@pytest.mark.parametrize(
    "keys",
    [MIDDLE, "nrespa=2", "ibelly=1, bellymask=':2-4', ntt=11", "efz=0.5", f"{TARGET}, tgtfitmask='@CA'", AMD],
)
def test_two_legs_on_other_threads_give_the_bits_of_one(on_device, keys):
    gb = on_device("peptide_gb")
    write_reference(gb)
    cntrl = f"{GB}, {GO_ON}, ig=7, {keys}"
    gb.run(f"{cntrl}, nstlim=8, ntpr=1, ntwr=3", "-O -r whole")
    gb.run(f"{cntrl}, nstlim=3", "-O -r first --threads 3")
    gb.run(f"{cntrl}, nstlim=5, ntwr=3", "-O -c first --threads 2")
    for variable in ("coordinates", "velocities"):
        assert np.array_equal(gb.array("restrt", variable), gb.array("whole", variable))


@pytest.mark.parametrize(
    "keys, words",
    [
        ("ibelly=1", "ibelly=1 names no atoms that move"),
        ("ibelly=1, bellymask=':999'", 'line 3: bellymask: ":999" matches no atom'),
        ("ibelly=1, bellymask=':1', ntp=1", "would move the frozen atoms"),
        ("igb=5, imin=1, idecomp=1, efx=1", "idecomp does not go with"),
        ("noshakemask=':1 &'", "line 3: noshakemask"),
        ("itgtmd=1, tgtfitmask=':1'", "needs tgtrmsmask"),
        (TARGET, "needs tgtfitmask"),
        (f"{TARGET}, tgtfitmask=':1', ntr=1, restraintmask=':1'", "nothing is fitted"),
        (f"{TARGET}, ntr=1, restraintmask=':1', ntp=1", "away from a target that is not fitted"),
        (f"{AMD}, efz=1", "depends on its image"),
        ("efz=1, effreq=5", "effreq=5 asks for an electric field that varies"),
        (f"{MIDDLE}, ntt=1", "ischeme=1 has its own thermostat"),
        ("ischeme=1, ithermostat=2", "Andersen"),
        ("nrespa=2, ntp=1", r"\(nrespa\) is 2; it must be 1 under a barostat"),
        ("ntp=1, baroscalingdir=3", r"\(baroscalingdir\) is 3"),
        ("igb=8, alpb=1", "not with igb=8"),
        ("iamd=1, ethreshp=5", r"\(alphap\) is 0"),
        (f"{AMD}, nrespa=2", "1 with a boost"),
        (f"{AMD}, iamdlag=3", "iamdlag=3 asks for a variant"),
        (f"{AMD}, igamd=1", "do not go together"),
        ("igamd=3, ntcmd=100, ntcmdprep=60, ntave=50", r"\(ntcmd\) is 100"),
        ("igamd=3, ntcmd=0", "ntcmd=0 leaves GaMD without statistics"),
        ("igamd=5", "igamd takes 0, 1, 2 or 3"),
        ("imin=1, plumed=1", "plumed=1 is for dynamics"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(water, keys, words):
    shutil.copy(water / "inpcrd", water / "refc")
    assert re.search(words, water.refuse(f"{PME}, {keys}"))


def test_keys_of_a_method_that_is_off_take_any_value(gb):
    idle = "arad=0, tgtrmsd=-1, ithermostat=2, ie=0, ntcmd=-1, sigma0p=-6, alphap=-1, effreq=3, iamdlag=2"
    assert gb.run(f"{GB}, {idle}").stderr == ""


def test_keys_of_a_method_that_is_off_may_be_of_any_form(gb):
    idle = "clambda=, timask1=, bellymask=:1,2, ntcmd=0.5, alphap='x', plumedfile=, bar_x=1, mbar_x=1"
    assert gb.run(f"igb=5, tol=1, {idle}").stderr.count("does not use it") == 6
    assert "Put the text in quotes" in gb.refuse(f"{GB}, ibelly=1, bellymask=:1,2")
