"""bornwald as a calculator of the Atomic Simulation Environment, in ASE's units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ase import Atoms, units
from ase.calculators.calculator import Calculator, PropertyNotImplementedError, all_changes
from ase.cell import Cell
from ase.constraints import FixAtoms

from bornwald.context import Context, Device
from bornwald.errors import ArgumentError
from bornwald.native import Solvent
from bornwald.options import Options
from bornwald.system import Restart, System

KCAL_PER_MOL = units.kcal / units.mol


def make_atoms(system: System, restart: Restart) -> Atoms:
    """With the system's elements and masses. An extra point is a fixed atom X, whose position is ignored."""
    masses = system.get_atoms("mass")
    atoms = Atoms(
        numbers=system.get_atoms("atomic_number"),
        positions=restart.positions,
        masses=np.where(masses > 0, masses, 1),
        cell=restart.cell,
        pbc=restart.cell is not None,
        constraint=None if masses.all() else FixAtoms(mask=masses == 0),
    )
    if restart.velocities is not None:
        atoms.set_velocities(restart.velocities * KCAL_PER_MOL**0.5)
    return atoms


class Bornwald(Calculator):  # type: ignore[misc]
    """Energy, forces and, under PME, stress. The cell may have any orientation, and atoms may be wrapped."""

    implemented_properties = ["energy", "free_energy", "forces", "stress"]

    def __init__(self, system: System, options: Options | None = None, device: Device = "auto") -> None:
        super().__init__()
        self._system, self._device = system, device
        self._options = options.copy() if options else Options()
        self._options.remove_net_force = 0  # so that the forces are the energy's exact gradient
        self._options.omitted_bonds = "none"  # since nothing constrains them
        self._is_periodic = self._options.solvent == Solvent.PME
        self.context: Context | None = None  # made at the first calculation

    def set(self, **parameters: Any) -> dict[str, Any]:
        if parameters:
            raise ArgumentError(
                f"{', '.join(parameters)} cannot be set; make a calculator with other Options"
            )
        return {}

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = all_changes,
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        self.results: dict[str, Any] = {}
        if any(flag != self._is_periodic for flag in self.atoms.pbc):
            raise ArgumentError(
                f"atoms.pbc is {self.atoms.pbc}; it must be all True under PME, and all False otherwise"
            )
        if len(self.atoms) != self._system.atom_count:
            raise ArgumentError(
                f"there are {len(self.atoms)} atoms, but the system has {self._system.atom_count}"
            )
        wants_stress = "stress" in properties
        if wants_stress and not self._is_periodic:
            raise PropertyNotImplementedError("only a periodic system has a stress")

        positions, numbers, rotation = self.atoms.positions, None, np.eye(3)
        if self._is_periodic:
            # bornwald has a along x and b in the xy plane. A left-handed cell is the same lattice with c
            # reversed, which needs no mirror image of the molecules.
            cell = self.atoms.cell[:] * [[1], [1], [np.sign(np.linalg.det(self.atoms.cell[:]))]]
            numbers = Cell(cell).cellpar()
        if self.context is None:
            self.context = Context(self._system, self._options, cell=numbers, device=self._device)
            self._references = self.context.get_references()
        if numbers is not None:
            if not np.array_equal(self.context.get_cell(), numbers):
                self.context.set_cell(numbers)
            rotation = np.linalg.solve(cell, Cell.fromcellpar(numbers)[:])
            self.context.set_references(self._references @ rotation)
            positions = positions @ rotation

        forces = self.context.compute(positions, virial=wants_stress)
        energy = self.context.results.potential_energy * KCAL_PER_MOL
        self.results.update(energy=energy, free_energy=energy, forces=forces @ rotation.T * KCAL_PER_MOL)
        if wants_stress:
            stress = rotation @ self.context.get_virial() @ rotation.T * (2 / self.atoms.get_volume())
            self.results["stress"] = stress.flat[[0, 4, 8, 5, 2, 1]] * KCAL_PER_MOL
