"""Analyses of a context's present positions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bornwald import native
from bornwald._arrays import Integers, Reals, integers, pointer, reals
from bornwald._handle import Handle


class Electrostatics(NamedTuple):
    potential: Reals  # kcal/mol/e
    field: Reals  # kcal/mol/e/A, with the shape (places, 3)


class Decomposition(NamedTuple):
    """The tables hold internal, lj, coulomb, gb and surface, by residue or as [residue, partner]."""

    residues: Integers  # that the tables list
    total: dict[str, Reals]
    side_chain: dict[str, Reals]
    backbone: dict[str, Reals]
    sums: dict[str, dict[str, float]]  # self, indirect, direct and rest, over all residues


def _by_column(table: Reals) -> dict[str, Reals]:
    return {column.name.lower(): table[..., column] for column in native.Decomposed}


class Analyses:
    """A part of Context."""

    _handle: Handle
    atom_count: int
    _residue_count: int

    def compute_atom_energies(self) -> dict[str, Reals]:
        """Each atom's share of each term, under the names of get_energies."""
        shares = np.empty((self.atom_count, native.BW_ENERGY_COUNT))
        with self._handle as context:
            native.bw_context_compute_atom_energies(context, *shares.shape, pointer(shares))
        return {term.name.lower(): shares[:, term] for term in native.Energy}

    def compute_potentials(self, points: ArrayLike | None = None) -> Electrostatics:
        """The electrostatic potential and field at the atoms, or at points with the shape (points, 3)."""
        places = None if points is None else reals("points", points, -1, 3)
        count = self.atom_count if places is None else len(places)
        found = Electrostatics(np.empty(count), np.empty((count, 3)))
        outputs = pointer(found.potential), pointer(found.field)
        with self._handle as context:
            if places is None:
                native.bw_context_compute_atom_potentials(context, count, *outputs)
            else:
                native.bw_context_compute_point_potentials(context, count, pointer(places), *outputs)
        return found

    def decompose(
        self,
        scheme: int = 1,
        *,
        receptor: ArrayLike = True,
        ligand: ArrayLike = False,
        listed: ArrayLike = True,
    ) -> Decomposition:
        """AMBER's idecomp=scheme. The others have a truth value for each residue, or one for all.

        A residue of the ligand is not the receptor's.
        """
        in_receptor, in_ligand, is_listed = (
            integers(name, values, self._residue_count) != 0
            for name, values in (("receptor", receptor), ("ligand", ligand), ("listed", listed))
        )
        side = np.where(in_ligand, native.BW_ROLE_LIGAND, in_receptor * native.BW_ROLE_RECEPTOR)
        role = (side + is_listed * native.BW_ROLE_LISTED).astype(np.int32)
        residues = np.flatnonzero(is_listed).astype(np.int32)
        shape = (len(residues),) * (2 if scheme > 2 else 1)
        rows = np.empty((*shape, 2, native.BW_DECOMPOSED_COUNT))
        sums = np.empty((native.BW_SUM_COUNT, native.BW_DECOMPOSED_COUNT))
        with self._handle as context:
            native.bw_context_decompose(
                context, scheme, len(role), pointer(role), int(np.prod(shape)), pointer(rows), pointer(sums)
            )
        return Decomposition(
            residues,
            _by_column(rows.sum(axis=-2)),
            _by_column(rows[..., 0, :]),
            _by_column(rows[..., 1, :]),
            {
                kind.name.lower(): {name: float(value) for name, value in _by_column(sums[kind]).items()}
                for kind in native.Sum
            },
        )
