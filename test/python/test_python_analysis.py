"""Energies by atom, potentials and decompositions, against formulas and finite differences."""

import itertools
import math

import numpy as np
import pytest

import bornwald as bw

COULOMB = bw.CHARGE_FACTOR**2
FINE = {"pme_order": 6, "pme_grid_x": 48, "pme_grid_y": 48, "pme_grid_z": 48, "pme_direct_tolerance": 1e-8}
TILTED = [19, 20, 21, 80, 95, 105]


def ions(charges, positions, place, cell=None, **options):
    system = bw.System(len(charges))
    system.set_atoms(charge=charges)
    solvent = {"remove_net_force": 0} if cell else {"solvent": "vacuum"}
    return bw.Context(
        system, bw.Options(spread_net_charge=0, **solvent, **options), positions, cell=cell, device=place
    )


def test_rock_salt_has_madelungs_constant(place):
    sites = np.array(list(itertools.product(range(6), repeat=3)))
    charges = (-1.0) ** sites.sum(axis=1)
    crystal = ions(charges, 3.0 * sites, place, [18, 18, 18, 90, 90, 90], **FINE)
    expected = -1.747564595 * COULOMB / 3
    potential, field = crystal.compute_potentials()
    assert potential == pytest.approx(expected * charges, rel=1e-6)
    assert abs(field).max() < 1e-4
    assert crystal.compute_atom_energies()["coulomb"] == pytest.approx(np.full(216, expected / 2), rel=1e-6)
    assert crystal.compute_potentials([[1.5, 1.5, 1.5]]).potential == pytest.approx([0], abs=1e-6)


def test_an_ion_in_its_background_has_wigners_constant(place):
    ion = ions([1.0], [[1, 2, 3]], place, [18, 18, 18, 90, 90, 90], **FINE)
    assert ion.compute_potentials().potential == pytest.approx([-2.837297479 * COULOMB / 18], rel=1e-5)


@pytest.mark.parametrize("cell, cutoff", [(TILTED, 8), (None, 0), (None, 6)], ids=["pme", "vacuum", "cut"])
def test_a_probe_charge_meets_the_potential_and_the_field(place, cell, cutoff):
    random = np.random.default_rng(3)
    charges, positions = random.uniform(-0.5, 0.8, 40), random.uniform(0, 20, (40, 3))
    points = np.array([[3.0, 4, 5], [22, 10, -2], [-55, 80, 9]])
    options = {"cutoff": cutoff, "dielectric": 2, "field_y": 0.5 if place == "cpu" else 0}
    potential, field = ions(charges, positions, place, cell, **options).compute_potentials(points)
    probed = ions([*charges, 0], None, place, cell, **options)
    for point, expected_potential, expected_field in zip(points, potential, field):
        energy, force = {}, {}
        for sign in (1, -1):  # the probe's own energy and force are even in its charge
            probed.set_atoms(charge=[*charges, sign])
            force[sign] = probed.compute([*positions, point])[-1]
            energy[sign] = probed.results.potential_energy
        limit = 1e-6 if place == "cpu" else 5e-3
        assert (energy[1] - energy[-1]) / 2 == pytest.approx(expected_potential, abs=limit)
        assert (force[1] - force[-1]) / 2 == pytest.approx(expected_field, abs=limit)


def test_the_field_is_the_slope_of_the_potential(place):
    context = ions([1.0, -0.4], [[1, 1, 1], [5, 2, 18]], place, TILTED)
    point, steps = np.array([3.0, 2.2, 20.1]), 1e-4 * np.eye(3)
    slope = (
        context.compute_potentials(point + steps).potential
        - context.compute_potentials(point - steps).potential
    )
    assert context.compute_potentials([point]).field[0] == pytest.approx(-slope / 2e-4, abs=1e-5)


@pytest.mark.large
def test_a_solvated_peptide_has_its_coulomb_forces_and_energy(load, place):
    system, restart, options = load("peptide_water", remove_net_force=0, spread_net_charge=0)
    charges = system.get_atoms("charge")
    context = bw.Context(system, options, restart.positions, cell=restart.cell, device=place)
    forces, energies = context.compute(restart.positions), context.get_energies()
    potential, field = context.compute_potentials()
    limit = 1e-5 if place == "cpu" else 5e-2
    assert charges @ potential / 2 == pytest.approx(energies["coulomb"] + energies["coulomb_14"], abs=limit)
    assert {name: each.sum() for name, each in context.compute_atom_energies().items()} == pytest.approx(
        energies, abs=limit
    )
    with pytest.raises(bw.UnsupportedError, match="pairs of residues"):
        context.decompose()
    context.set_atoms(charge=0 * charges)
    assert charges[:, None] * field == pytest.approx(forces - context.compute(restart.positions), abs=limit)


def spheres(positions, place, **options):
    """Carbon ions whose Born radii are 2 A wherever they are."""
    system = bw.System(len(positions))
    system.set_atoms(charge=1, gb_radius=2.09, gb_screen=0, atomic_number=6)
    return bw.Context(system, bw.Options(solvent="gb", gb_model=1, **options), positions, device=place)


@pytest.mark.filterwarnings("ignore::bornwald.SetupWarning")
def test_under_gb_an_atom_meets_its_reaction(place):
    ion = spheres([[0, 0, 0]], place)
    assert ion.compute_potentials().potential == pytest.approx([-COULOMB * (1 - 1 / 78.5) / 2])
    positions = [[0, 0, 0], [3, 1, 0], [0, 4, 2]]
    three = spheres(positions, place, gb_salt=0.1)
    assert three.compute_potentials().field == pytest.approx(three.compute(positions), abs=1e-3)


@pytest.mark.filterwarnings("ignore::bornwald.SetupWarning")
def test_spheres_have_their_exact_areas(place):
    context = spheres([[0, 0, 0], [1, 2, 2], [30, 0, 0]], place, gb_surface=2, gb_surface_tension=1)
    whole, joined = 4 * math.pi * 3.1**2, 2 * math.pi * 3.1 * (3.1 + 1.5)
    assert context.compute_atom_energies()["surface"] == pytest.approx([joined, joined, whole], rel=1e-12)
    context.evaluate()
    assert context.get_energies()["surface"] == pytest.approx(2 * joined + whole, rel=1e-12)


def test_a_decomposition_sums_the_atoms_of_residues(load, place):
    system, restart, options = load("peptide_gb", threads=1)
    context = bw.Context(system, options, restart.positions, device=place)
    by_residue = np.bincount(system.get_atoms("residue"), context.compute_atom_energies()["gb"])
    assert context.decompose().total["gb"] == pytest.approx(by_residue)
    number = np.arange(8)
    pairs = context.decompose(3, ligand=number > 3, listed=number % 2 == 1)
    assert list(pairs.residues) == [1, 3, 5, 7]
    assert pairs.total["gb"] == pytest.approx(pairs.total["gb"].T)
    assert pairs.total["lj"] == pytest.approx(pairs.side_chain["lj"] + pairs.backbone["lj"])
    assert pairs.sums["direct"]["gb"] == pytest.approx(2 * context.decompose(3).total["gb"][:4, 4:].sum())
    options.threads = 2
    threaded = bw.Context(system, options, restart.positions, device=place)
    assert threaded.decompose(3, ligand=number > 3, listed=number % 2 == 1).sums == pairs.sums
