"""LAMMPS with bornwald's Coulomb and Lennard-Jones terms, against LAMMPS with its own. docs/lammps.md argues
the tolerances."""

import functools
import re
import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest
from mpi_support import build, host_output

CUTOFF = 8.0
ATMOSPHERES = 68568.415  # in a kcal/mol/A^3
# LAMMPS's polynomial for erfc is off by up to 1.5e-7, on 280 kcal/mol of bonded pairs in each of 200 waters.
ERFC_ERROR = 1.5e-7 * 280 * 200
MESHES = {
    "default": "",
    "fine": "variable pppm_accuracy index 3e-7\nvariable pme_tolerance index 1e-8\n"
    "variable pme_order index 6\nvariable pme_grid index 48\n",
}
# Two frames: as built, and in a cell of another shape in which all atoms have moved across faces and ranks.
FRAMES = """
thermo_style custom step vol pe v_lj v_coulomb pxx pyy pzz pxy pxz pyz
thermo_modify format float %.12g
run 0
write_dump all custom first.dump id fx fy fz ix iy iz mol proc modify sort id format float %.12g
change_box all x scale 1.02 z scale 0.99 xy delta 0.4 yz delta -0.3 remap units box
displace_atoms all move 5 -7 9 units box
run 0
write_dump all custom second.dump id fx fy fz ix iy iz mol proc modify sort id format float %.12g
"""
TERMS = {
    "pppm": "variable lj equal evdwl\nvariable coulomb equal ecoul+elong\n",
    "bornwald": "variable lj equal f_bornwald[1]\nvariable coulomb equal f_bornwald[2]\n",
}


@pytest.fixture(scope="module")
def folder(bornwald_mpi, prefix, tmp_path_factory):
    if subprocess.run(["pkg-config", "--exists", "liblammps"]).returncode:
        pytest.skip("there is no LAMMPS (liblammps-dev)")
    path = shutil.copytree(
        prefix / "share/bornwald/examples/lammps", tmp_path_factory.mktemp("run") / "lammps"
    )
    build("mpicc", "host.c", ["bornwald-mpi", "liblammps"], prefix, path)
    host_output(path, 1, "in.build")
    return path


def flags(device):
    return {"pppm": ["in.pppm"], "cpu": ["--cpu"]}.get(device, ["--gpus", "1"])


def run(folder, ranks, device, before, after):
    (folder / "before").write_text(before)
    (folder / "after").write_text(after)
    output = host_output(folder, ranks, "before", "in.system", *flags(device), "after")
    assert "bornwald: warning" not in output
    return output


def thermo(output):
    tables = re.findall(r"^ *Step .*?\n(.*?)^Loop time", output, re.MULTILINE | re.DOTALL)
    return np.loadtxt("".join(tables).splitlines())


@dataclass
class Frames:
    thermo: np.ndarray
    atoms: np.ndarray
    force_error: float  # as each program estimates its own


@functools.cache
def frames(folder, ranks, device, mesh):
    script = TERMS["pppm" if device == "pppm" else "bornwald"] + FRAMES
    output = run(folder, ranks, device, MESHES[mesh], script)
    errors = re.findall(r"(?:absolute RMS force accuracy|rms force error of PME) = (\S+)", output)
    atoms = [np.loadtxt(folder / f"{name}.dump", skiprows=9) for name in ("first", "second")]
    return Frames(thermo(output), np.array(atoms), max(map(float, errors)))


@pytest.mark.parametrize("mesh", MESHES)
@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_energies_pressure_and_forces_are_those_of_pppm(folder, ranks, mesh, device):
    if mesh == "fine" and device != "cpu":
        pytest.skip("these tolerances are below the rounding of single precision")
    ours, theirs = frames(folder, ranks, device, mesh), frames(folder, 1, "pppm", mesh)
    count = ours.atoms.shape[1]
    force_error = np.hypot(ours.force_error, theirs.force_error)
    assert force_error < (0.03 if mesh == "default" else 3e-4)
    energy_error = force_error * np.sqrt(count / 2)  # times 1 A
    pressure_error = energy_error * CUTOFF / 3 * ATMOSPHERES / ours.thermo[0, 1]
    difference = np.abs(ours.thermo - theirs.thermo).max(axis=0)
    rms = np.sqrt(((ours.atoms - theirs.atoms)[..., 1:4] ** 2).sum(axis=2).mean(axis=1))
    assert rms.max() < 1.5 * force_error
    assert difference[3] < (1e-7 if device == "cpu" else 1e-2)  # Lennard-Jones has no mesh
    assert difference[[2, 4]].max() < 3 * energy_error + ERFC_ERROR
    assert difference[5:].max() < 3 * pressure_error
    assert np.array_equal(ours.thermo[:, 3:5], frames(folder, 1, device, mesh).thermo[:, 3:5])


def test_molecules_lie_across_faces_and_ranks(folder):
    for atoms in frames(folder, 4, "cpu", "default").atoms:
        molecules = [atoms[atoms[:, 7] == number] for number in set(atoms[:, 7]) - {0}]
        split = [each for each in molecules if np.ptp(each[:, 4:7], axis=0).any()]
        assert len(split) > 20
        assert any(len(each) == 6 for each in split)  # glycol, with its 1-4 pairs
        assert sum(np.ptp(each[:, 8]) > 0 for each in molecules) > 20


@functools.cache
def nve(folder, ranks, device, steps):
    """The potential and total energies. Atoms are wrapped, and change ranks, at every fifth step."""
    script = f"variable steps index {steps}\nneigh_modify every 5 delay 0 check no\ninclude in.nve\n"
    return thermo(run(folder, ranks, device, "", script))[:, 2:4]


@pytest.mark.parametrize(("ranks", "steps"), [(1, 400), (2, 80), (4, 80)])
def test_nve_conserves_energy(folder, ranks, steps, device):
    energies = nve(folder, ranks, device, steps)
    potential, total = energies.std(axis=0)
    assert total < 0.02 * potential
    alone = nve(folder, 1, device, 400)[: len(energies)]
    assert energies == pytest.approx(alone, abs=2e-4 if device == "cpu" else 0.05)
