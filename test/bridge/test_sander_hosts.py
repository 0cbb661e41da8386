"""Unmodified pysander, ASE and cpptraj give the same results with our libsander as with AmberTools' own."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from systems import copy_system

RESTRAINED = {"ntr": 1, "restraint_wt": 5.0, "restraintmask": "@CA,C,N", "refc": "inpcrd"}
CASES = {
    "pme": ("peptide_water", {}),
    "pme_options": (
        "peptide_water",
        {"cut": 9.0, "vdwmeth": 0, "ntf": 2, "ntc": 2, "dielc": 2.0, **RESTRAINED},
    ),
    "octahedron_opc": ("peptide_opc", {}),
    "gb": ("peptide_gb", {"igb": 5}),
    "gb_options": (
        "peptide_gb",
        {"igb": 8, "saltcon": 0.15, "gbsa": 1, "extdiel": 60.0, "intdiel": 2.0, "rgbmax": 12.0, "cut": 14.0},
    ),
    "vacuum": ("peptide_gb", {"igb": 0, **RESTRAINED}),
}


def tolerance(device):
    """Relative. On the CPU it is that of sander's table for erfc; on a GPU, of single precision."""
    return 1e-7 if device == "cpu" else 2e-5


def energy_tolerance(device):
    """Of the largest term. On a GPU it is the project's limit for mixed precision against sander."""
    return 1e-8 if device == "cpu" else 1e-5


class Libraries:
    """Runs a host with one library or the other, and proves which one answered."""

    def __init__(self, amberhome, prefix, device):
        self.amberhome, self.device = amberhome, device
        self.ours = (prefix / "lib/bornwald/libsander.so").resolve()
        needed = subprocess.run(["ldd", self.ours], capture_output=True, text=True, check=True).stdout
        if "libasan" in needed:
            pytest.skip("a library with sanitizers cannot be loaded into these hosts")

    def run(self, command, folder, ours, calls):
        environment = os.environ | {"BORNWALD_DEVICE": self.device, "BORNWALD_VERBOSE": "1"}
        if ours:
            environment["LD_PRELOAD"] = str(self.ours)
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert (f"bornwald: libsander answered {calls} calls" in done.stderr) == ours, done.stderr
        assert ("atoms on the CPU" in done.stderr) == (ours and self.device == "cpu")

    def python(self, task, folder, options, ours, calls):
        script = Path(__file__).with_name("sander_hosts.py")
        self.run(
            [self.amberhome / "bin/python", script, task, folder, json.dumps(options)], folder, ours, calls
        )
        answer = json.loads((folder / "answer.json").read_text())
        expected = self.ours if ours else (self.amberhome / "lib/libsander.so").resolve()
        assert answer["libraries"] == [str(expected)]
        return answer


@pytest.fixture
def libraries(amberhome, prefix, device):
    return Libraries(amberhome, prefix, device)


def relative_rms(values, expected):
    return np.linalg.norm(np.subtract(values, expected)) / np.linalg.norm(expected)


@pytest.mark.parametrize("case", CASES)
def test_pysander(libraries, device, case, tmp_path):
    name, options = CASES[case]
    folder = copy_system(name, tmp_path)
    original, ours = (libraries.python("energy", folder, options, each, 2) for each in (False, True))
    for expected, frame in zip(original["frames"], ours["frames"], strict=True):
        scale = max(map(abs, expected["energies"].values()))
        assert frame["energies"] == pytest.approx(expected["energies"], abs=energy_tolerance(device) * scale)
        assert relative_rms(frame["forces"], expected["forces"]) < tolerance(device)
    assert ours["atoms"] == original["atoms"]
    assert ours["box"] == pytest.approx(original["box"], abs=1e-12)
    assert ours["positions"] == pytest.approx(original["positions"], abs=1e-9)


@pytest.mark.parametrize("case", ["pme", "gb"])
def test_ase_integrates(libraries, device, case, tmp_path):
    if not list(libraries.amberhome.glob("lib/python*/site-packages/ase")):
        pytest.skip("AmberTools' Python has no ASE")
    name, options = CASES[case]
    folder = copy_system(name, tmp_path)
    original, ours = (libraries.python("ase", folder, options, each, 11) for each in (False, True))
    assert np.abs(original["moved"]).max() > 0.01
    assert relative_rms(ours["moved"], original["moved"]) < 10 * tolerance(device)
    assert ours["energy"] == pytest.approx(original["energy"], abs=1000 * tolerance(device))


@pytest.mark.parametrize("name, options", [("peptide_water", "ntb 1 cut 8"), ("peptide_gb", "igb 5 cut 999")])
def test_cpptraj_esander(libraries, device, name, options, tmp_path):
    folder = copy_system(name, tmp_path)
    (folder / "script").write_text(
        "parm prmtop\ntrajin inpcrd\ntrajin inpcrd\n"
        f"esander A out table {options}\nprecision table 18 8\nrun\n"
    )
    tables = []
    for ours in (False, True):
        libraries.run([libraries.amberhome / "bin/cpptraj", "-i", "script"], folder, ours, 2)
        tables.append(((folder / "table").read_text().splitlines()[0], np.loadtxt(folder / "table")))
        (folder / "table").unlink()
    (expected_heading, expected), (heading, table) = tables
    assert heading == expected_heading and expected.shape[1] > 8
    assert table == pytest.approx(expected, abs=energy_tolerance(device) * np.abs(expected).max())
