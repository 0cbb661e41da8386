"""Wrapped atoms, live tables and the two parts of PME, against formulas."""

import math

import numpy as np
import pytest

import bornwald as bw

CELL = [20, 20, 20, 90, 90, 90]
ACROSS = [[1.0, 5, 5], [18, 5, 5]]  # 3 A apart


def pair():
    system = bw.System(2)
    system.set_atoms(charge=[1, -1])
    return system


def test_a_bond_takes_the_nearest_image(place):
    system = bw.System(2)
    system.set_bonds([[0, 1]], k=10, length=2, has_hydrogen=0)
    context = bw.Context(system, bw.Options(), cell=CELL, device=place)
    assert context.compute(ACROSS)[0] == pytest.approx([-20, 0, 0], abs=1e-4)
    assert context.get_positions()[1] == pytest.approx([-2, 5, 5])


def test_each_part_has_its_formula(place):
    options = bw.Options(pme_ewald_coefficient=0.35, remove_net_force=0)
    context = bw.Context(pair(), options, cell=CELL, device=place)
    context.compute(ACROSS, part="direct")
    assert context.results.potential_energy == pytest.approx(-(18.2223**2) * math.erfc(1.05) / 3, abs=1e-4)

    energies = []
    for shift in (0.02, -0.02, 0):
        forces = context.compute(np.add(ACROSS, [[shift, 0, 0], [0, 0, 0]]), part="reciprocal")
        energies.append(context.results.potential_energy)
    assert forces[0, 0] == pytest.approx((energies[1] - energies[0]) / 0.04, abs=2e-3)
    with pytest.raises(bw.ArgumentError, match="direct, reciprocal"):
        context.evaluate(part="slow")


def test_tables_and_weights_change(place):
    system = bw.System(2)
    system.set_restraints([0], weight=0, references=[[0, 5, 5]])
    context = bw.Context(system, bw.Options(tail_correction=0), cell=CELL, device=place)
    context.compute(ACROSS)
    context.set_lj([[2 * 3.0**12]], [[3.0**6]])
    context.set_restraint_weights([7])
    context.evaluate()
    assert context.results.potential_energy == pytest.approx(2 - 1 + 7, abs=1e-4)
