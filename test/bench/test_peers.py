"""bench/peers, as far as it runs without OpenMM and GROMACS: the case that it hands them, and its table."""

import importlib
import math
import subprocess
import sys

import pytest


@pytest.fixture
def module(source, monkeypatch):
    monkeypatch.syspath_prepend(source / "bench/peers")
    return importlib.import_module


def run_case(module, bornwald, system, folder, **changes):
    module("with_bornwald").unpack(system, folder, {"nstlim": 4, "ntpr": 2, **changes})
    return module("with_bornwald").run(str(bornwald), folder, "cpu", 1)


def test_gromacs_gets_the_physics_of_the_mdin(module, bornwald, dat, tmp_path):
    case, result = run_case(module, bornwald, dat / "water", tmp_path)
    assert [record.time for record in result.records] == pytest.approx([0.004, 0.008])
    assert case.degrees_of_freedom == 2 * 2703 - 3
    mdp = module("with_gromacs").parameters(case, tight=False)
    assert (mdp["nsteps"], mdp["dt"], mdp["rcoulomb"], mdp["constraints"]) == (4, 0.002, 0.8, "h-bonds")
    assert mdp["ewald-rtol"] == pytest.approx(1e-5 * 8, rel=1e-3)  # dsum_tol is erfc(beta cut) / cut
    assert min(mdp[f"fourier-n{axis}"] for axis in "xyz") >= math.cbrt(901 * 29)  # a point per angstrom
    assert (mdp["pme-order"], mdp["dispcorr"], mdp["tau-t"]) == (4, "EnerPres", 1e9)
    assert mdp["ref-t"] == pytest.approx(300, abs=20)
    assert case.settings["tol"] == 1e-6


def test_gromacs_gets_the_ensemble(module, bornwald, dat, tmp_path):
    ensemble = {"ntb": 2, "ntp": 1, "barostat": 2, "pres0": 5, "ntt": 1, "temp0": 310, "tautp": 2}
    case, _ = run_case(module, bornwald, dat / "peptide_water", tmp_path, **ensemble)
    mdp = module("with_gromacs").parameters(case, tight=False)
    assert (mdp["ref-t"], mdp["tau-t"], mdp["pcoupl"], mdp["ref-p"]) == (310, 2, "C-rescale", 5)


def test_a_gb_case_can_take_all_pairs(module, bornwald, dat, tmp_path):
    case, _ = run_case(module, bornwald, dat / "peptide_gb", tmp_path, rgbmax=9999, ntt=1)
    assert (case.is_periodic, case.has_thermostat) == (False, True)
    assert (case.settings["igb"], case.settings["rgbmax"]) == (5, 9999)
    assert case.settings["cut"] >= module("with_openmm").NO_CUTOFF


def test_drift_is_in_kt_per_ns_and_degree_of_freedom(module, tmp_path):
    names = module("case")
    case = names.Case(tmp_path, "cpu", 1, {}, degrees_of_freedom=100, temperature=300)
    records = [names.Record(ps, 0, 0.59616 * ps / 1000 if ps >= 20 else 50) for ps in range(0, 100, 10)]
    assert names.Result(1, records).drift(case) == pytest.approx(0.01, rel=1e-4)
    assert names.Result(1, records[:4]).drift(case) is None


def test_a_peer_that_cannot_run_is_named(bornwald, source, dat):
    options = ["--device", "cpu", "--threads", "1", "--steps", "100", "--peers", "gromacs", "--nstlist", "10"]
    command = [sys.executable, "-B", source / "bench/peers", dat / "peptide_water", *options]
    done = subprocess.run(
        [*command, "--bornwald", bornwald, "--gmx", "./absent"], capture_output=True, text=True
    )
    _, ours, theirs = done.stdout.splitlines()
    assert ours.split()[::2] == ["bornwald", "1.00", "-"]
    assert theirs.startswith("GROMACS, nstlist=10 did not run: ")
    assert done.returncode == 1
