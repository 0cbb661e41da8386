"""Callbacks, boosts, external terms and the middle integrator, against gradients and exact ensembles."""

import numpy as np
import pytest

import bornwald as bw
from bornwald import native

KT = 0.0019872041 * 300
SHAKE = {"constrained_bonds": "with_hydrogen", "omitted_bonds": "with_hydrogen", "time_step": 0.002}
AMD = {
    "amd": "dual",
    "amd_total_threshold": 400,
    "amd_total_alpha": 300,
    "amd_torsion_threshold": 150,
    "amd_torsion_alpha": 40,
}
GAMD = {"gamd": "dual", "gamd_plain_steps": 0, "gamd_adapting_steps": 0}


def connect(system, start, options, device="cpu"):
    return bw.Context(system, options, start.positions, start.velocities, start.cell, device=device)


def driving_energy(context, positions):
    context.set_positions(positions)
    context.start()
    results = context.results
    return results.potential_energy + results.total_boost + results.torsion_boost + results.callback_energy


def assert_forces_are_the_gradient(context, positions):
    driving_energy(context, positions)
    forces = context.get_forces()
    for move in 1e-4 * np.random.default_rng(1).normal(size=(3, *positions.shape)):
        energies = [driving_energy(context, positions + k * move) for k in (-2, -1, 1, 2)]
        assert np.dot(energies, [-1, 8, -8, 1]) / 12 == pytest.approx(np.sum(forces * move), rel=2e-5)


@pytest.mark.parametrize("method", [AMD, GAMD, GAMD | {"gamd_total_at_upper": 1, "gamd_torsion_at_upper": 1}])
def test_boosted_forces_are_the_gradient(load, method):
    system, start, options = load("peptide_gb", **method)
    context = connect(system, start, options)
    context.evaluate()
    state = context.get_state()
    for first, energy in [
        (native.BW_STATE_GAMD_TOTAL, context.results.potential_energy),
        (native.BW_STATE_GAMD_TORSION, context.get_energies()["torsion"]),
    ]:
        state[first : first + 4] = energy + 40, energy - 40, energy, 9
    context.set_state(state)
    assert_forces_are_the_gradient(context, start.positions)
    assert 0 < context.results.total_weight < 0.9 and 0 < context.results.torsion_weight < 0.9


def test_gamd_without_plain_steps_needs_statistics(load, place):
    with pytest.raises(bw.OrderError, match="no range of the total energy"):
        connect(*load("peptide_gb", **GAMD), place).advance(1)


def test_alpb_forces_are_the_gradient(load):
    system, start, options = load(
        "peptide_gb", gb_alpb=1, gb_solute_size=5, gb_salt=1, gb_solvent_dielectric=4
    )
    context = connect(system, start, options)
    assert_forces_are_the_gradient(context, start.positions)
    shares = context.compute_atom_energies()
    assert {term: each.sum() for term, each in shares.items()} == pytest.approx(context.get_energies())


def test_a_target_is_fitted_and_its_forces_are_the_gradient(load):
    system, start, options = load("peptide_gb", target_force_constant=3, target_rmsd=0.25)
    atoms, turned = np.arange(40), np.roll(start.positions, 1, axis=1) * [-1, -1, 1] + 5
    system.set_target(turned, counted=atoms, fitted=atoms[:9])
    context = connect(system, start, options)
    context.start()
    assert (context.results.rmsd, context.results.target_rmsd) == pytest.approx((0, 0.25), abs=1e-12)
    assert context.get_energies()["restraint"] == pytest.approx(3 * 40 * 0.25**2 / 2)
    system.set_target(turned + np.sin(turned), counted=atoms, fitted=atoms)
    assert_forces_are_the_gradient(connect(system, start, options), start.positions)


def test_a_field_and_a_callback_act_on_extra_points(load):
    field, method = (
        np.array([0.3, -0.2, 1]),
        {"terms": bw.Term.RESTRAINT, "dielectric": 4, "spread_net_charge": 0},
    )
    system, start, options = load("peptide_opc", **method, field_x=0.3, field_y=-0.2, field_z=1)
    context, on_charges = connect(system, start, options), np.outer(system.get_atoms("charge"), field)
    assert_forces_are_the_gradient(context, start.positions)
    energy, forces = driving_energy(context, start.positions), context.get_forces()
    assert energy == pytest.approx(-np.sum(on_charges * context.get_positions()))

    context = connect(*load("peptide_opc", **method))
    context.set_force_callback(
        lambda call: (-np.sum(on_charges * call.positions), on_charges), range(len(forces))
    )
    assert driving_energy(context, start.positions) == pytest.approx(energy)
    assert context.get_forces() == pytest.approx(forces, abs=1e-8)


@pytest.mark.parametrize("name", ["peptide_gb", "water"])
def test_frozen_atoms_lose_their_forces_and_their_own_energy_and_nothing_else(load, name):
    system, start, options = load(name, remove_net_force=0, tail_correction=0)
    is_frozen = np.arange(system.atom_count) < 60
    whole = connect(system, start, options).compute(start.positions)
    system.set_atoms(is_frozen=is_frozen)
    context = connect(system, start, options)
    assert context.compute(start.positions) == pytest.approx(whole * ~is_frozen[:, None], abs=1e-7)
    assert context.info.degrees_of_freedom == 3 * np.sum(~is_frozen)

    system.set_atoms(is_frozen=1)
    context = connect(system, start, options)
    context.evaluate()
    for change in (
        lambda: context.set_positions(1.001 * start.positions),
        lambda: context.set_atoms(charge=0.01),
    ):
        change()
        context.evaluate()
        assert context.results.potential_energy == pytest.approx(context.get_energies()["gb"], abs=1e-6)


def test_frozen_atoms_own_energy_has_the_same_bits_wherever_the_others_are(load, place):
    system, start, options = load("peptide_water", cutoff=7)
    system.set_atoms(is_frozen=np.arange(system.atom_count) >= 20)
    moved, new = connect(system, start, options, place), connect(system, start, options, place)
    moved.evaluate(virial=True)
    moved.advance(20, report=False)
    new.set_positions(moved.get_positions())
    for virial in (True, False):
        for each in (moved, new):
            each.checkpoint()
            each.evaluate(virial=virial)
        assert moved.get_energies() == new.get_energies()


@pytest.mark.parametrize("name", ["peptide_gb", "peptide_opc"])
def test_a_gpu_follows_the_host_with_frozen_atoms_and_a_field(load, gpu, name):
    system, start, options = load(name, field_x=0.5)
    system.set_atoms(is_frozen=np.arange(system.atom_count) >= 30)
    contexts = connect(system, start, options), connect(system, start, options, int(gpu))
    for change in (
        lambda each: None,
        lambda each: each.set_positions(1.001 * start.positions),
        lambda each: each.set_atoms(charge=0.5 * system.get_atoms("charge")),
    ):
        for each in contexts:
            change(each)
            each.evaluate(virial=name != "peptide_gb")
        assert contexts[1].get_energies() == pytest.approx(contexts[0].get_energies(), abs=0.05)
        assert contexts[1].get_forces() == pytest.approx(contexts[0].get_forces(), abs=5e-3)


def test_a_frozen_chain_through_the_cell_has_no_energy():
    system, chain = bw.System(13), range(12)
    system.set_atoms(charge=[0.5, -0.5] * 6 + [0], mass=12, is_frozen=[1] * 12 + [0])
    bonds = [(i, (i + 1) % 12) for i in chain]
    system.set_bonds(bonds, 100, 1.5, 0)
    system.set_exclusions(bonds)
    positions = [[1.5 * i, 5, 5] for i in chain] + [[3, 12, 12]]
    context = bw.Context(system, bw.Options(cutoff=7), positions, cell=[18, 18, 18, 90, 90, 90], device="cpu")
    context.evaluate(virial=True)
    assert context.results.potential_energy == pytest.approx(0, abs=1e-6)
    assert context.get_virial() == pytest.approx(0, abs=1e-6)


def test_a_callback_gives_the_steps_of_the_same_restraints(load):
    method = SHAKE | {"momentum_interval": 0, "thermostat": "bussi"}
    system, start, options = load("peptide_gb", **method)
    atoms, calls = [70, 4, 33], []
    references = start.positions[atoms] + 1

    def springs(call):
        calls.append((call.step, call.is_trial, call.cell))
        return 5 * np.sum((call.positions - references) ** 2), -10 * (call.positions - references)

    context = connect(system, start, options)
    context.set_force_callback(springs, atoms)
    system.set_restraints(atoms, 5, references)
    restrained = connect(system, start, options)
    for each in (context, restrained):
        each.start()
        each.advance(9)
    assert context.get_positions() == pytest.approx(restrained.get_positions(), abs=1e-9)
    assert context.results.callback_energy == pytest.approx(restrained.get_energies()["restraint"])
    assert calls == [(0, True, None)] + [(step, False, None) for step in range(9)]
    with pytest.raises(bw.UnsupportedError, match="minimiser does not call"):
        context.minimise(1)
    context.set_force_callback(None)
    context.advance(1)
    assert len(calls) == 10 and context.step == 10


def test_a_callback_that_fails_leaves_a_context_that_goes_on(load, place):
    system, start, options = load("peptide_gb", **SHAKE)
    plain, context = connect(system, start, options, place), connect(system, start, options, place)
    plain.advance(3)
    plain.checkpoint()
    plain.advance(2)
    context.set_force_callback(lambda call: (0 / (call.step - 3), np.zeros((0, 3))))
    with pytest.raises(ZeroDivisionError):
        context.advance(5)
    assert context.step == 3
    context.set_force_callback(lambda call: (0, [[0, np.nan, 0]]), [6])
    with pytest.raises(bw.UnstableError, match="step 4 the bias gave atom 7"):
        context.advance(2)
    context.set_force_callback(None)
    context.advance(2)
    assert np.array_equal(context.get_positions(), plain.get_positions())


@pytest.mark.parametrize("use", [bw.Context.evaluate, bw.Context.close, lambda c: c.set_force_callback(None)])
def test_a_callback_cannot_use_its_context(load, use):
    context = connect(*load("peptide_gb"))
    context.set_force_callback(lambda call: use(context))
    with pytest.raises(bw.OrderError, match="may not use its own context"):
        context.advance(1)
    assert context.step == 0


def test_a_mask_is_not_taken_for_indices(load):
    system, start, options = load("peptide_gb")
    mask = np.arange(system.atom_count) > 60
    for use in (
        lambda: system.set_target(start.positions, mask),
        lambda: system.set_restraints(mask, 1, start.positions),
        lambda: connect(system, start, options).set_force_callback(print, mask),
    ):
        with pytest.raises(bw.ArgumentError, match="is a mask"):
            use()


@pytest.mark.large
def test_volume_trials_feel_a_callbacks_energy(place):
    """An ideal gas, held by the callback's PV alone, has a mean volume of (N + 1) kT / P."""
    system, volume = bw.System(8), 40.0**3
    system.set_atoms(mass=40)
    options = bw.Options(terms=0, cutoff=2, barostat="monte_carlo", volume_interval=1, pressure=0)
    options.pme_grid_x = options.pme_grid_y = options.pme_grid_z = 4
    context = bw.Context(
        system, options, 5.0 * np.eye(8, 3) + np.arange(8)[:, None], cell=[40] * 3 + [90] * 3, device=place
    )
    volumes = []

    def piston(call):
        if not call.is_trial:
            volumes.append(np.prod(call.cell[:3]))
        return 9 * KT * np.prod(call.cell[:3]) / volume, np.zeros((0, 3))

    context.set_force_callback(piston)
    context.advance(20000)
    assert np.mean(volumes[2000:]) == pytest.approx(volume, rel=0.05)  # three standard errors
    assert np.std(volumes[2000:]) == pytest.approx(volume / 3, rel=0.15)


def test_the_middle_integrator_samples_springs_exactly_at_any_stable_step(place):
    atoms, weight, variance = 500, 100, {}
    system = bw.System(atoms)
    system.set_atoms(mass=1)
    system.set_restraints(range(atoms), weight, np.zeros((atoms, 3)))
    for integrator in ("middle", "leapfrog"):
        options = bw.Options(solvent="vacuum", terms=bw.Term.RESTRAINT, thermostat="langevin", friction=100)
        options.integrator, options.time_step = integrator, 0.004
        context, squares = bw.Context(system, options, np.zeros((atoms, 3)), device=place), []
        for _ in range(60):
            context.advance(20, report=False)
            squares.append(np.mean(context.get_positions() ** 2))
        variance[integrator] = np.mean(squares[10:]) * 2 * weight / KT
    assert variance["middle"] == pytest.approx(1, abs=0.016)  # three standard errors
    assert variance["leapfrog"] > 1.4


@pytest.mark.parametrize(
    "method",
    [
        {"amd": "torsion", "amd_torsion_threshold": 4, "amd_torsion_alpha": 1},
        {"gamd": "dual", "gamd_plain_steps": 20000, "gamd_adapting_steps": 60000, "gamd_window": 5000},
    ],
)
def test_reweighting_recovers_the_profile_of_a_torsion(method):
    """With nothing but bonds, angles and a torsion, the profile is that torsion's energy."""
    system = bw.System(4)
    system.set_atoms(mass=12)
    system.set_bonds([[0, 1], [1, 2], [2, 3]], k=100, length=1.5, has_hydrogen=False)
    system.set_angles([[0, 1, 2], [1, 2, 3]], k=50, angle=np.pi / 2)
    system.set_torsions([range(4)] * 2, k=[1.2, 0.5], periodicity=[3, 1], phase=0)
    options = bw.Options(solvent="vacuum", integrator="middle", thermostat="langevin", friction=10, **method)
    options.time_step, options.gamd_plain_skipped, options.gamd_adapting_skipped = 0.004, 5000, 5000
    options.gamd_total_sigma = 0.3
    context = bw.Context(
        system, options, 1.5 * np.array([[1, 0, 0], [0, 0, 0], [0, 0, 1], [-1, 0.1, 1]]), device="cpu"
    )
    context.advance(80000)
    frames, boosts = [], []
    for _ in range(12000):
        context.advance(29, report=False)
        frames.append(context.get_positions())  # a step reports the positions that it starts from
        context.advance(1)
        boosts.append(context.results.total_boost + context.results.torsion_boost)
    first, axis, last = np.moveaxis(np.diff(frames, axis=1), 1, 0)
    normals = np.cross(first, axis), np.cross(axis, last)
    angles = np.arccos(np.sum(normals[0] * normals[1], 1) / np.prod(np.linalg.norm(normals, axis=2), 0))

    def profile(values, energies):
        counts = np.histogram(values, 9, (0, np.pi), weights=np.exp(np.asarray(energies) / KT))[0]
        return -KT * np.log(counts / counts.sum())

    grid = np.linspace(0, np.pi, 9000)
    exact = profile(grid, -1.2 * np.cos(3 * grid) - 0.5 * np.cos(grid))
    assert profile(angles, boosts) == pytest.approx(exact, abs=0.2)
    assert np.abs(profile(angles, np.zeros(len(angles))) - exact).max() > 1
