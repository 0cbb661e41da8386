"""What a host that keeps its own bonded terms or changes charges relies on."""

import itertools
import warnings

import numpy as np
import pytest

import bornwald as bw

EDGE, WATERS = 18.0, 27
CELL = [EDGE, EDGE, EDGE, 90, 90, 90]
MOLECULE = np.repeat(np.arange(WATERS), 3)
PAIRS = np.array([[3 * w + i, 3 * w + j] for w in range(WATERS) for i, j in ((0, 1), (0, 2), (1, 2))])
MASS, CHARGE = np.tile([16.0, 1, 1], WATERS), np.tile([-0.8, 0.4, 0.4], WATERS)
# So that the energy does not jump when a pair crosses the cutoff.
SMOOTH = {"pme_direct_tolerance": 1e-9, "pme_order": 6}


def water_positions():
    random = np.random.default_rng(4)
    centres = 6.0 * np.array(list(itertools.product(range(3), repeat=3))) + random.uniform(-1, 1, (WATERS, 3))
    arms = random.normal(size=(WATERS, 3, 3))
    return (centres[:, None] + 0.7 * arms / np.linalg.norm(arms, axis=2, keepdims=True)).reshape(-1, 3)


def waters(**values):
    system = bw.System(3 * WATERS)
    system.set_atoms(**{"charge": CHARGE, "mass": MASS} | values)
    system.set_exclusions(PAIRS)
    return system


def energy_of(context, positions):
    context.compute(positions)
    return context.results.potential_energy


@pytest.fixture(scope="module")
def rigid_derivative():
    """Half the derivative of the energy when the cell stretches along x and the waters stay rigid."""
    positions, energies = water_positions(), []
    centre = np.add.reduceat(positions[:, 0] * MASS, range(0, 3 * WATERS, 3))[MOLECULE] / 18
    context = bw.Context(waters(molecule=MOLECULE), bw.Options(**SMOOTH), cell=CELL, device="cpu")
    for strain in (1e-4, -1e-4):
        context.set_cell([EDGE * (1 + strain), *CELL[1:]])
        energies.append(energy_of(context, positions + np.outer(centre, [strain, 0, 0])))
    return (energies[0] - energies[1]) / 4e-4


@pytest.mark.parametrize("shown_by", ["names", "bonds", "exclusions"])
def test_the_molecular_virial_holds_molecules_rigid(place, shown_by, rigid_derivative):
    system = waters(molecule=80 - MOLECULE) if shown_by == "names" else waters()
    if shown_by == "bonds":
        system.set_bonds(PAIRS, 0, 1, True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        context = bw.Context(system, bw.Options(**SMOOTH), cell=CELL, device=place)
    said = [str(each.message) for each in caught if "BW_ATOM_MOLECULE" in str(each.message)]
    assert ["27 molecules from the exclusions" in text for text in said] == [True] * (
        shown_by == "exclusions"
    )
    assert np.array_equal(context.get_molecules(), MOLECULE)
    context.compute(water_positions(), virial=True)
    assert context.results.molecular_virial_x == pytest.approx(rigid_derivative, abs=2e-3)
    assert abs(context.get_virial()[0, 0] - rigid_derivative) > 0.1


def test_names_may_be_scattered_and_are_replicated():
    system = bw.System(4)
    system.set_atoms(mass=1, molecule=[2, 0, 2, 0])
    doubled = system.replicate(2)
    assert doubled.get_atoms("molecule").tolist() == [2, 0, 2, 0, 5, 3, 5, 3]
    context = bw.Context(doubled, bw.Options(), cell=CELL, device="none")
    assert context.get_molecules().tolist() == [0, 1, 0, 1, 2, 3, 2, 3]


def test_doubtful_and_impossible_molecules():
    system = waters()
    with pytest.raises(bw.OrderError, match="named molecules"):
        system.get_atoms("molecule")
    system.set_bonds(PAIRS[:3], 0, 1, True)
    with pytest.warns(bw.SetupWarning, match="atom 4 and atom 5 exclude each other"):
        bw.Context(system, bw.Options(), cell=CELL, device="none")
    with pytest.raises(bw.ArgumentError, match="from 0 to 80"):
        system.set_atoms(molecule=81)
    system.set_atoms(molecule=range(81))
    with pytest.raises(bw.InputError, match="bond 1 joins atom 1 and atom 2"):
        bw.Context(system, bw.Options(), cell=CELL, device="none")


def charges_with(net):
    return CHARGE + net * (np.arange(3 * WATERS) == 0)


def test_spreading_a_small_net_charge_can_be_turned_off(place):
    def energy(charge, spread):
        options = bw.Options(spread_net_charge=spread)
        context = bw.Context(waters(charge=charge, molecule=MOLECULE), options, cell=CELL, device=place)
        return energy_of(context, water_positions())

    assert bw.Options().spread_net_charge == 1
    neutralised = energy(charges_with(0.009) - 0.009 / 81, False)
    assert energy(charges_with(0.009), True) == pytest.approx(neutralised, abs=1e-4)
    # The energy is a parabola in one atom's charge, so three large changes fix its value at a small one.
    nets = [-0.1, 0.1, 0.2]
    parabola = np.polyfit(nets, [energy(charges_with(net), True) for net in nets], 2)
    as_given = energy(charges_with(0.009), False)
    assert as_given == pytest.approx(np.polyval(parabola, 0.009), abs=3e-4)
    assert abs(as_given - neutralised) > 2e-3


def test_changed_charges_are_taken_as_given(place):
    context = bw.Context(waters(molecule=MOLECULE), bw.Options(), cell=CELL, device=place)
    nets, energies = np.linspace(0.004, 0.016, 8), []
    for net in nets:
        context.set_atoms(charge=charges_with(net))
        energies.append(energy_of(context, water_positions()))
    assert np.abs(np.diff(energies, 3)).max() < (1e-6 if place == "cpu" else 5e-4)  # no jump at 0.01 e
