"""System: a force field."""

import ctypes
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bornwald import native
from bornwald._arrays import Integers, Reals, atom_indices, integers, pointer, reals
from bornwald._handle import Handle, View, key_named, names_of
from bornwald.errors import ArgumentError
from bornwald.native import AtomInt, AtomReal, Name


@dataclass
class Restart:
    """What a coordinate file holds. Velocities are in AMBER's unit, and the cell is as Context takes it."""

    positions: Reals
    velocities: Reals | None
    cell: Reals | None


class BondList(NamedTuple):
    atoms: Integers
    k: Reals
    length: Reals
    has_hydrogen: Integers


class SystemInfo(View, native.SystemIntAttributes):
    """The counts and flags of bw_system_int."""


class System:
    """Atoms and their terms, in A, kcal/mol, e, amu and radians. Indices count from 0.

    Each setter replaces what was there. A parameter is one number for each term, or one for all.
    """

    def __init__(self, atom_count: int) -> None:
        """Atoms without charge, mass, Lennard-Jones terms or bonds."""
        self._adopt(native.bw_system_create(atom_count))

    def _adopt(self, made: ctypes.c_void_p) -> "System":
        self._handle = Handle(made, native.bw_system_destroy)
        self.info = SystemInfo(self._handle, native.SystemInt, native.bw_system_get_int)
        self.atom_count = self.info.atoms
        return self

    @classmethod
    def from_prmtop(cls, path: str | os.PathLike[str]) -> "System":
        return cls.__new__(cls)._adopt(native.bw_system_read_prmtop(path))

    def replicate(self, copies: int) -> "System":
        """A new system, with each copy's atoms after those of the one before."""
        with self._handle as system:
            return System.__new__(System)._adopt(native.bw_system_replicate(system, copies))

    def read_restart(self, path: str | os.PathLike[str]) -> Restart:
        """Reads an inpcrd or a restart of this system, ASCII or NetCDF."""
        positions, velocities = np.empty((2, self.atom_count, 3))
        cell = np.empty(6)
        with self._handle as system:
            arrays = map(pointer, (positions, velocities, cell))
            contents = native.bw_system_read_restart(system, path, self.atom_count, *arrays)
        return Restart(
            positions,
            velocities if contents & native.BW_RESTART_VELOCITIES else None,
            cell if contents & native.BW_RESTART_CELL else None,
        )

    def __repr__(self) -> str:
        return f"<bornwald.System of {self.atom_count} atoms>"

    # ---- Atoms

    def set_atoms(self, **values: ArrayLike) -> None:
        """Each keyword is a BW_ATOM_ key in lower case: charge, mass, gb_radius, lj_type, molecule..."""
        count = self.atom_count
        with self._handle as system:
            for name, each in values.items():
                key = _atom_key(name)
                if isinstance(key, AtomReal):
                    native.bw_system_set_atom_reals(system, key, count, pointer(reals(name, each, count)))
                else:
                    native.bw_system_set_atom_ints(system, key, count, pointer(integers(name, each, count)))

    def get_atoms(self, name: str) -> Reals | Integers:
        """What set_atoms sets under that name."""
        key = _atom_key(name)
        is_real = isinstance(key, AtomReal)
        values: Reals | Integers = (
            np.empty(self.atom_count) if is_real else np.empty(self.atom_count, np.int32)
        )
        get = native.bw_system_get_atom_reals if is_real else native.bw_system_get_atom_ints
        with self._handle as system:
            get(system, key, self.atom_count, pointer(values))
        return values

    def set_names(self, kind: str, names: Sequence[str]) -> None:
        """`kind` is atom, atom_type, residue or radius_set."""
        encoded = [name.encode() for name in ([names] if isinstance(names, str) else names)]
        width = max([1, *map(len, encoded)])
        fields = b"".join(name.ljust(width) for name in encoded)
        with self._handle as system:
            native.bw_system_set_names(system, key_named(Name, kind, "kind"), len(encoded), width, fields)

    def get_names(self, kind: str) -> list[str]:
        """As for set_names; or atom_in_full, for "atom 12 (HB1 of ALA 2)"."""
        key = key_named(Name, kind, "kind")
        with self._handle as system:
            count = {Name.RESIDUE: self.info.residues, Name.RADIUS_SET: 1}.get(key, self.atom_count)
            return [native.bw_system_get_name(system, key, index) for index in range(count)]

    def select(self, mask: str, positions: ArrayLike | None = None) -> NDArray[np.intp]:
        """The indices of the atoms of an AMBER mask. One with a distance in it needs the positions."""
        where = None if positions is None else pointer(reals("positions", positions, self.atom_count, 3))
        selected = np.empty(self.atom_count, np.int32)
        with self._handle as system:
            native.bw_system_select(system, mask, self.atom_count, where, pointer(selected))
        return np.flatnonzero(selected)

    # ---- Lennard-Jones tables

    def _set_tables(self, setter: Callable[..., None], **tables: ArrayLike) -> None:
        types = len(np.atleast_1d(next(iter(tables.values()))))
        with self._handle as system:
            setter(system, types, *(pointer(reals(name, x, types, types)) for name, x in tables.items()))

    def set_lj(self, a: ArrayLike, b: ArrayLike) -> None:
        """a/r^12 - b/r^6, from symmetric tables by lj_type. Removes the next two tables."""
        self._set_tables(native.bw_system_set_lj, a=a, b=b)

    def set_lj_14(self, a: ArrayLike, b: ArrayLike) -> None:
        """Separate tables for 1-4 pairs, as CHARMM has."""
        self._set_tables(native.bw_system_set_lj_14, a=a, b=b)

    def set_lj_r4(self, c: ArrayLike) -> None:
        """Adds -c/r^4, for 12-6-4 ions."""
        self._set_tables(native.bw_system_set_lj_r4, c=c)

    # ---- Listed terms: `atoms` has a row for each

    def _set_terms(
        self, setter: Callable[..., None], width: int, atoms: ArrayLike, **columns: ArrayLike
    ) -> None:
        rows = atom_indices("atoms", atoms, -1, width)
        arrays = [
            (integers if name in ("has_hydrogen", "periodicity") else reals)(name, values, len(rows))
            for name, values in columns.items()
        ]
        with self._handle as system:
            setter(system, len(rows), pointer(rows), *map(pointer, arrays))

    def set_exclusions(self, atoms: ArrayLike) -> None:
        """Pairs without Coulomb or Lennard-Jones terms. List the 1-4 pairs too."""
        self._set_terms(native.bw_system_set_exclusions, 2, atoms)

    def set_pairs_14(self, atoms: ArrayLike, coulomb_scale: ArrayLike, lj_scale: ArrayLike) -> None:
        """The scales multiply: 1/1.2 and 1/2 in AMBER's protein force fields."""
        self._set_terms(
            native.bw_system_set_pairs_14, 2, atoms, coulomb_scale=coulomb_scale, lj_scale=lj_scale
        )

    def set_bonds(self, atoms: ArrayLike, k: ArrayLike, length: ArrayLike, has_hydrogen: ArrayLike) -> None:
        """k (r - length)^2. Bonds also define molecules and constraints; rigid water has three."""
        self._set_terms(native.bw_system_set_bonds, 2, atoms, k=k, length=length, has_hydrogen=has_hydrogen)

    def set_angles(self, atoms: ArrayLike, k: ArrayLike, angle: ArrayLike) -> None:
        """k (theta - angle)^2"""
        self._set_terms(native.bw_system_set_angles, 3, atoms, k=k, angle=angle)

    def set_torsions(self, atoms: ArrayLike, k: ArrayLike, periodicity: ArrayLike, phase: ArrayLike) -> None:
        """k (1 + cos(periodicity phi - phase)), AMBER's impropers included."""
        self._set_terms(native.bw_system_set_torsions, 4, atoms, k=k, periodicity=periodicity, phase=phase)

    def set_urey_bradleys(self, atoms: ArrayLike, k: ArrayLike, length: ArrayLike) -> None:
        """k (r - length)^2 between the two ends of an angle."""
        self._set_terms(native.bw_system_set_urey_bradleys, 2, atoms, k=k, length=length)

    def set_impropers(self, atoms: ArrayLike, k: ArrayLike, angle: ArrayLike) -> None:
        """k (phi - angle)^2, CHARMM's form."""
        self._set_terms(native.bw_system_set_impropers, 4, atoms, k=k, angle=angle)

    def set_cmaps(self, atoms: ArrayLike, map_index: ArrayLike, maps: Sequence[ArrayLike]) -> None:
        """Terms of five atoms. Each map is square, and indexed [phi, psi] from -180 degrees."""
        rows = atom_indices("atoms", atoms, -1, 5)
        sides = [len(np.atleast_1d(each)) for each in maps]
        grids = [reals("a map", each, side, side).ravel() for each, side in zip(maps, sides)]
        with self._handle as system:
            native.bw_system_set_cmaps(
                system,
                len(rows),
                pointer(rows),
                pointer(integers("map_index", map_index, len(rows))),
                len(sides),
                pointer(np.array(sides, np.int32)),
                pointer(np.concatenate([np.empty(0), *grids])),
            )

    def set_restraints(self, atoms: ArrayLike, weight: ArrayLike, references: ArrayLike) -> None:
        """weight |r - reference|^2 on single atoms, with a row of `references` for each."""
        indices = atom_indices("atoms", atoms, -1)
        count = len(indices)
        weights, places = reals("weight", weight, count), reals("references", references, count, 3)
        with self._handle as system:
            native.bw_system_set_restraints(
                system, count, pointer(indices), pointer(weights), pointer(places)
            )

    def set_reference_structure(self, positions: ArrayLike) -> None:
        """A barostat moves each reference with its molecule's centre of mass in this whole structure."""
        array = reals("positions", positions, self.atom_count, 3)
        with self._handle as system:
            native.bw_system_set_reference_structure(system, self.atom_count, pointer(array))

    def set_target(self, positions: ArrayLike, counted: ArrayLike, fitted: ArrayLike = ()) -> None:
        """Targeted dynamics, on the rmsd of the `counted` atoms from `positions` laid on the `fitted`."""
        count, array = self.atom_count, reals("positions", positions, self.atom_count, 3)
        flags = np.zeros((2, count), np.int32)
        for row, (name, atoms) in zip(flags, (("fitted", fitted), ("counted", counted))):
            indices = atom_indices(name, atoms, -1)
            if ((indices < 0) | (indices >= count)).any():
                raise ArgumentError(f"{name} has an atom that is not from 0 to {count - 1}")
            row[indices] = 1
        with self._handle as system:
            native.bw_system_set_target(system, count, pointer(array), *map(pointer, flags))

    def add_nmr_restraint(
        self,
        kind: str,
        groups: Sequence[ArrayLike],
        well: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        axes: str = "xyz",
        levels_off: bool = False,
    ) -> int:
        """Restrains a "distance", "angle", "torsion", "distance_sum" or "r6_distance", and returns its index.

        Each group is an atom or a list of them. `well` is r1, r2, r3, r4, k2, k3, in A or radians.
        """
        if not set(axes) <= set("xyz"):
            raise ArgumentError(f"axes is {axes!r}; it takes the letters x, y and z")
        key, numbers = key_named(native.NmrKind, kind, "kind"), reals("well", well, 6)
        if weights is not None and key != native.NmrKind.DISTANCE_SUM:
            raise ArgumentError('only a "distance_sum" has weights')
        factors = None if weights is None else reals("weights", weights, len(groups) // 2)
        if factors is not None and not np.isfinite(factors).all():
            raise ArgumentError("weights must be finite")
        members = [atom_indices("a group", np.atleast_1d(group), -1) for group in groups]
        sizes = integers("groups", [len(group) for group in members], -1)
        atoms = np.concatenate([np.empty(0, np.int32), *members])
        flags = sum(native.Nmr.WITHOUT_X << k for k, axis in enumerate("xyz") if axis not in axes)
        flags |= native.Nmr.LEVELS_OFF if levels_off else 0
        with self._handle as system:
            index = native.bw_system_get_int(system, native.BW_SYSTEM_NMR_RESTRAINTS)
            native.bw_system_add_nmr_restraint(
                system, key, len(sizes), pointer(sizes), len(atoms), pointer(atoms), pointer(numbers), flags
            )
            if factors is not None:
                native.bw_system_set_nmr_weights(system, index, len(factors), pointer(factors))
        return index

    def schedule_nmr_restraint(
        self,
        index: int,
        first_step: int,
        last_step: int,
        last_well: ArrayLike,
        *,
        stride: int = 1,
        geometric: bool = False,
        steered: bool = False,
    ) -> None:
        """It acts only over these steps of a context, in which its well runs to `last_well`."""
        numbers = reals("last_well", last_well, 6)
        flags = (native.Nmr.GEOMETRIC if geometric else 0) | (native.Nmr.STEERED if steered else 0)
        with self._handle as system:
            native.bw_system_schedule_nmr_restraint(
                system, index, first_step, last_step, stride, pointer(numbers), flags
            )

    def get_bonds(self) -> BondList:
        with self._handle as system:
            count = self.info.bonds
            bonds = BondList(
                np.empty((count, 2), np.int32), np.empty(count), np.empty(count), np.empty(count, np.int32)
            )
            native.bw_system_get_bonds(system, count, *(pointer(np.asarray(each)) for each in bonds))
        return bonds


def _atom_key(name: str) -> AtomReal | AtomInt:
    if name not in names_of(AtomReal, AtomInt):
        raise ArgumentError(f"atoms have no {name!r}; they have {', '.join(names_of(AtomReal, AtomInt))}")
    return AtomReal[name.upper()] if name in names_of(AtomReal) else AtomInt[name.upper()]
