"""The ASE calculator: its units, its derivatives, and cells and atoms as ASE may hand them over."""

import numpy as np
import pytest

import bornwald as bw

ase = pytest.importorskip("ase")


@pytest.fixture
def make(load):
    from bornwald.ase import Bornwald, make_atoms

    def make_with_calculator(name, device="cpu", restrained=(), **values):
        system, start, options = load(name, **values)
        system.set_restraints(restrained, 5, start.positions[list(restrained)] + 0.5)
        atoms = make_atoms(system, start)
        atoms.calc = Bornwald(system, options, device)
        return atoms

    return make_with_calculator


def test_units_and_energy_conservation(make, load, place):
    from ase.md.verlet import VelocityVerlet

    system, start, options = load("peptide_gb")
    context = bw.Context(system, options, start.positions, device="cpu")
    context.evaluate()
    atoms = make("peptide_gb", place)
    kinetic = (system.get_atoms("mass") @ start.velocities**2).sum() / 2
    assert atoms.get_kinetic_energy() == pytest.approx(kinetic * 0.0433641, rel=1e-5)
    assert atoms.get_potential_energy() == pytest.approx(
        context.results.potential_energy * 0.0433641, rel=1e-4
    )
    total, potential = atoms.get_total_energy(), atoms.get_potential_energy()
    VelocityVerlet(atoms, 0.2 * ase.units.fs).run(15)
    assert abs(atoms.get_total_energy() - total) < 0.03 * abs(atoms.get_potential_energy() - potential)


@pytest.mark.parametrize("handed", [1, -1])
def test_a_turned_cell_with_wrapped_atoms(make, handed):
    atoms = make("peptide_opc")
    energy, forces, stress = atoms.get_potential_energy(), atoms.get_forces(), atoms.get_stress(voigt=False)
    turn = np.linalg.qr(np.random.default_rng(2).normal(size=(3, 3)))[0]
    turn *= np.linalg.det(turn)
    atoms.positions, atoms.cell = atoms.positions @ turn, atoms.cell[:] @ turn * [[1], [1], [handed]]
    whole = atoms.get_positions()
    atoms.wrap()
    assert np.ptp((atoms.positions - whole)[-400:].reshape(-1, 4, 3), axis=1).max() > 5  # a water is split
    assert atoms.get_potential_energy() == pytest.approx(energy, rel=1e-9)
    assert atoms.get_forces() == pytest.approx(forces @ turn, abs=1e-6)
    assert atoms.get_stress(voigt=False) == pytest.approx(turn.T @ stress @ turn, abs=1e-9)


def test_forces_and_stress_are_derivatives(make):
    # With these, the energy does not jump when a pair crosses the cutoff.
    atoms = make("peptide_water", force_switch=6, pme_direct_tolerance=1e-11)
    forces, stress = atoms.get_forces(), atoms.get_stress(voigt=False)
    positions, cell = atoms.get_positions(), atoms.cell.copy()

    def energy_at(shift, strain):
        atoms.positions, atoms.cell = (
            (positions + shift) @ (np.eye(3) + strain),
            cell[:] @ (np.eye(3) + strain),
        )
        return atoms.get_potential_energy()

    random = np.random.default_rng(3)
    shift, strain = 1e-5 * random.normal(size=positions.shape), 1e-5 * random.normal(size=(3, 3))
    work = (energy_at(-shift, 0) - energy_at(shift, 0)) / 2
    assert work == pytest.approx((forces * shift).sum(), rel=1e-4)
    work = (energy_at(0, strain) - energy_at(0, -strain)) / 2
    assert work == pytest.approx((stress * strain).sum() * cell.volume, rel=1e-4)


def test_restraints_stay_in_the_frame_of_the_atoms(make):
    atoms = make("peptide_water", restrained=[0, 1], terms=bw.Term.RESTRAINT)
    atoms.cell = atoms.cell[:][[1, 2, 0]]
    assert atoms.get_potential_energy() == pytest.approx(2 * 5 * 0.75 * 0.0433641, rel=1e-5)


def test_refusals(make):
    atoms = make("peptide_gb")
    with pytest.raises(NotImplementedError, match="periodic"):
        atoms.get_stress()
    atoms.pbc = True
    with pytest.raises(bw.ArgumentError, match="pbc"):
        atoms.get_forces()
    atoms.pbc = False
    del atoms[0]
    with pytest.raises(bw.ArgumentError, match="117 atoms"):
        atoms.get_forces()


def test_options_neither_drop_bonds_nor_change_in_silence(make):
    atoms = make("peptide_gb", constrained_bonds="with_hydrogen", omitted_bonds="with_hydrogen")
    assert np.array_equal(atoms.get_forces(), make("peptide_gb").get_forces())
    with pytest.raises(bw.ArgumentError, match="gb_salt cannot be set"):
        atoms.calc.set(gb_salt=1)
