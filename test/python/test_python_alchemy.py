"""Alchemy through the API: against its end states as plain systems, finite differences and formulas."""

import math

import numpy as np
import pytest
from mutation import MUTATION, REGION, SOFT
from systems import copy_system

import bornwald as bw

SHAKE = {"constrained_bonds": "with_hydrogen", "omitted_bonds": "with_hydrogen", "time_step": 0.002}
PME = {"cutoff": 7, "remove_net_force": 0, "spread_net_charge": 0}
SOLVENTS = {
    "pme": PME,
    "vacuum": {"solvent": "vacuum", "cutoff": 9, "dielectric": 2, "spread_net_charge": 0},
    "igb6": {"solvent": "gb", "gb_model": 6, "gb_solute_dielectric": 2},
}
pytestmark = pytest.mark.filterwarnings("ignore::bornwald.SetupWarning")


class Mutation:
    def __init__(self, folder, device="cpu"):
        self.device = device
        self.folder = copy_system(MUTATION, folder)
        self.system = system = bw.System.from_prmtop(self.folder / "prmtop")
        self.start = system.read_restart(self.folder / "inpcrd")
        self.region, self.is_soft = np.zeros((2, system.atom_count), int)
        for side in (0, 1):
            self.region[system.select(REGION[side])] = side + 1
            self.is_soft[system.select(SOFT[side])] = 1
        system.set_atoms(ti_region=self.region, is_soft=self.is_soft)
        self.twins = [np.flatnonzero((self.region == k) & (self.is_soft == 0)) for k in (1, 2)]

    def atom(self, mask):
        return int(self.system.select(mask)[0])

    def limit(self, on_cpu, on_gpu):
        """A GPU rounds pair terms in single precision."""
        return on_cpu if self.device == "cpu" else on_gpu

    def connect(self, method=PME, device=None, **options):
        device = self.device if device is None else device
        start, cell = self.start, None if "solvent" in method else self.start.cell
        options = bw.Options(**method, **options)
        return bw.Context(self.system, options, start.positions, start.velocities, cell, device=device)

    def restrain(self):
        """Each kind of restraint on a common atom, on either twin and on each region's soft atoms."""
        atoms = [self.atom(mask) for mask in (":7@O", ":2@CA", ":5@CB", ":2@CE", ":5@NZ")]
        self.system.set_restraints(atoms, [1, 2, 3, 4, 5], self.start.positions[atoms] + 0.5)
        for atom in atoms:
            self.system.add_nmr_restraint("distance", [atom, self.atom(":8@O")], [0, 0, 0, 99, 0, 0.1])


@pytest.fixture
def mutation(tmp_path, place):
    return Mutation(tmp_path, place)


@pytest.fixture
def on_cpu(tmp_path):
    """For what does not depend on the back end, or needs double precision."""
    return Mutation(tmp_path)


def energy_at(context, value):
    context.set_lambda(value)
    context.evaluate()
    return context.results.potential_energy


@pytest.mark.parametrize("solvent", SOLVENTS)
@pytest.mark.parametrize(("state", "level"), [(1, 0), (1, 2), (2, 0), (2, 1), (2, 2)])
def test_an_end_state_is_its_plain_system(mutation, solvent, state, level):
    """The other region's soft atoms keep only their unmixed terms."""
    method = SOLVENTS[solvent] | {"cutoff": 7 if solvent == "pme" else 0}
    context = mutation.connect(method, ti_lambda=state - 1, ti_mixed_soft_terms=level)
    context.evaluate()
    there = mutation.region != 3 - state
    system = bw.System.from_prmtop(mutation.folder / f"prmtop.{state}")
    cell = mutation.start.cell if solvent == "pme" else None
    plain = bw.Context(system, bw.Options(**method), cell=cell, device="cpu")
    forces = plain.compute(mutation.start.positions[there])
    dummy = context.get_soft_energies(3 - state)
    assert dummy["angle"] > 0.1 and plain.get_energies()["cmap"] != 0
    found = {term: value - dummy[term] for term, value in context.get_energies().items()}
    assert found == pytest.approx(plain.get_energies(), abs=mutation.limit(2e-5, 0.02))
    water = mutation.region == 0
    assert context.get_forces()[water] == pytest.approx(forces[water[there]], abs=mutation.limit(1e-5, 2e-3))


@pytest.mark.parametrize("solvent", SOLVENTS)
@pytest.mark.parametrize(("level", "smoothstep"), [(0, 0), (1, 1), (2, 0)])
def test_derivatives_and_other_states(mutation, solvent, level, smoothstep):
    mutation.restrain()
    context = mutation.connect(SOLVENTS[solvent], ti_mixed_soft_terms=level, ti_smoothstep=smoothstep)
    step = mutation.limit(1e-4, 2e-3)
    states = [0, 0.3 - step, 0.3, 0.3 + step, 0.85, 1]
    energies = [energy_at(context, value) for value in states]
    context.set_lambda_states(states)
    energy_at(context, 0.3)
    found = context.get_lambda_energies()
    assert found == pytest.approx(energies, rel=mutation.limit(0, 2e-6), abs=mutation.limit(1e-6, 5e-3))
    # A GPU's separate evaluations differ by too much rounding, so its slope is from one evaluation.
    ends = mutation.limit(energies, found)
    assert context.results.dvdl == pytest.approx(
        (ends[3] - ends[1]) / (2 * step), abs=mutation.limit(2e-3, 0.02)
    )


@pytest.mark.parametrize("solvent", SOLVENTS)
@pytest.mark.parametrize(("level", "smoothstep"), [(0, 0), (1, 1), (2, 0)])
def test_forces_are_the_slopes_of_the_energy(on_cpu, solvent, level, smoothstep):
    on_cpu.restrain()
    context = on_cpu.connect(SOLVENTS[solvent], ti_mixed_soft_terms=level, ti_smoothstep=smoothstep)
    energy_at(context, 0.3)
    forces, positions = context.get_forces(), on_cpu.start.positions
    first, second = on_cpu.twins
    assert np.array_equal(forces[first], forces[second])
    forces[second] = 0
    for moving in (on_cpu.region > 0, on_cpu.region == 0):
        move = 2e-6 * np.random.default_rng(1).normal(size=positions.shape) * moving[:, None]
        move[second] = move[first]
        ends = []
        for sign in (1, -1):
            context.compute(positions + sign * move)
            ends.append(context.results.potential_energy)
        assert (ends[1] - ends[0]) / 2 == pytest.approx(np.sum(forces * move), abs=1e-7)


def energies_in(context):
    names = "dvdl", "soft_lj_dvdl", "soft_coulomb_dvdl"
    found = context.get_energies() | {name: getattr(context.results, name) for name in names}
    for region in (1, 2):
        soft = context.get_soft_energies(region) | context.get_soft_nmr_energies(region)
        found |= {f"{term} {region}": value for term, value in soft.items()}
    return found | dict(enumerate(context.get_lambda_energies() - context.results.potential_energy))


def assert_agreement(found, expected, with_virial=True):
    """A plain system's virial differs between the back ends by up to 1e-5 kcal/mol for each atom."""
    assert energies_in(found) == pytest.approx(energies_in(expected), rel=1e-5, abs=0.01)
    error = np.sort(np.abs(found.get_forces() - expected.get_forces()).max(axis=1))
    assert (
        error[-7] < 1e-3 and error[-1] < 0.02
    )  # rounding may put a few pairs on the other side of the cutoff
    if with_virial:
        first, second = (
            [
                *each.get_virial().ravel(),
                *(getattr(each.results, f"molecular_virial_{axis}") for axis in "xyz"),
            ]
            for each in (found, expected)
        )
        assert first == pytest.approx(second, abs=3e-5 * found.atom_count)


@pytest.mark.parametrize(
    "method",
    [
        PME | {"ti_lambda": 0},
        PME | {"ti_lambda": 0.3, "ti_mixed_soft_terms": 0, "remove_net_force": 1},
        PME | {"ti_lambda": 0.6, "ti_mixed_soft_terms": 2, "ti_smoothstep": 1},
        PME | {"ti_lambda": 0.4, "pme_order": 5},
        PME | {"ti_lambda": 1, "barostat": "berendsen"},
        SOLVENTS["vacuum"] | {"ti_lambda": 0.3, "ti_mixed_soft_terms": 2},
        SOLVENTS["igb6"] | {"ti_lambda": 0.8},
    ],
)
def test_a_gpu_agrees_with_the_cpu(on_cpu, gpu, method):
    """Order 5 and Berendsen's barostat take a second FFT, and the others a table that follows the cell."""
    on_cpu.restrain()
    is_periodic = "solvent" not in method
    found, expected = (on_cpu.connect(method, device, poison_buffers=1) for device in (int(gpu), "cpu"))
    for context in (found, expected):
        if is_periodic:
            context.set_cell(on_cpu.start.cell * np.repeat([1.02, 1], 3))
        context.set_lambda_states([0.1, 0.5, 0.9])
        context.evaluate(virial=is_periodic)
    assert_agreement(found, expected, is_periodic)
    forces = found.get_forces()
    perturbed = on_cpu.region > 0
    assert np.std((forces - expected.get_forces())[perturbed]) < 2e-4
    found.evaluate(energy=False)
    assert np.array_equal(found.get_forces(), forces)


@pytest.mark.parametrize(
    ("name", "mask", "has_remote_pair"),
    [
        ("peptide_opc", ":2,Cl-", False),
        ("peptide_opc", ":2,Cl-", True),
        ("water", ":1-60", False),
        pytest.param("jac", ":28-30", False, marks=pytest.mark.large),
    ],
)
def test_a_gpu_agrees_on_other_regions(load, gpu, name, mask, has_remote_pair):
    """Regions that are bonded to common atoms, span the cell, have too many charges for the table, or are
    small in a large system. A remote 1-4 pair makes all listed terms take their nearest images."""
    system, start, options = load(name, ti_lambda=0.4, ti_mixed_soft_terms=2)
    region = np.zeros(system.atom_count, int)
    region[system.select(mask)] = 2
    system.set_atoms(ti_region=region, is_soft=region // 2)
    positions = start.positions.copy()
    if has_remote_pair:
        ends = np.flatnonzero(region)[[0, -1]]
        system.set_pairs_14([ends], 1, 1)
        positions[ends[1], 0] += start.cell[0]
    found, expected = (
        bw.Context(system, options, positions, cell=start.cell, device=d) for d in (int(gpu), "cpu")
    )
    for context in (found, expected):
        context.set_lambda_states([0, 0.5, 1])
        context.evaluate(virial=True)
    assert_agreement(found, expected)


@pytest.mark.parametrize(
    "method",
    [
        {"barostat": "monte_carlo", "volume_interval": 1, "thermostat": "langevin", "friction": 2},
        {"barostat": "berendsen", "thermostat": "berendsen", "temperature_time": 0.01},
    ],
)
def test_a_gpu_reports_the_steps_of_the_cpu(on_cpu, gpu, method):
    """The report of a rejected volume trial must not stay."""
    on_cpu.restrain()
    method = PME | SHAKE | method | {"ti_lambda": 0.5, "seed": 1}
    contexts, volumes = [on_cpu.connect(method, device) for device in (int(gpu), "cpu")], set()
    for step in range(7):
        reports = []
        for context in contexts:
            context.advance(1) if step else context.start()
            kinetic = {k: getattr(context.results, f"soft_kinetic_{k}") for k in (1, 2)}
            reports.append(energies_in(context) | kinetic)
        assert reports[0] == pytest.approx(reports[1], rel=1e-5, abs=0.01)
        volumes.add(contexts[0].results.volume)
    assert method["barostat"] == "berendsen" or 1 < len(volumes) < 7
    assert contexts[0].get_positions() == pytest.approx(contexts[1].get_positions(), abs=1e-4)


def test_the_virial_is_the_slope_in_the_volume(on_cpu):
    """Without the tail, which counts twice, and with a step so small that no pair crosses the cutoff."""
    context = on_cpu.connect(ti_lambda=0.4, tail_correction=0)
    context.evaluate(virial=True)
    virial = sum(getattr(context.results, f"molecular_virial_{axis}") for axis in "xyz")
    molecule, mass, positions = context.get_molecules(), context.get_masses(), context.get_positions()
    centres = np.array([np.bincount(molecule, mass * x) / np.bincount(molecule, mass) for x in positions.T]).T
    ends = []
    for strain in (1e-7, -1e-7):
        context.set_cell(on_cpu.start.cell * np.repeat([1 + strain, 1], 3))
        context.compute(positions + strain * centres[molecule])
        ends.append(context.results.potential_energy)
    assert (ends[0] - ends[1]) / 4e-7 == pytest.approx(virial, abs=0.1)


def test_restraints_on_twins_are_mixed_and_those_on_soft_atoms_are_not(mutation):
    free = mutation.connect(ti_lambda=0.25)
    free.evaluate()
    mutation.restrain()
    context = mutation.connect(ti_lambda=0.25)
    context.evaluate()
    well = 0.1 * context.get_nmr_values()[:, 0] ** 2
    common, first, second, *soft = well + 0.75 * np.arange(1, 6)
    assert context.get_energies()["restraint"] == pytest.approx(
        common + 0.75 * first + 0.25 * second + sum(soft)
    )
    assert context.results.dvdl - free.results.dvdl == pytest.approx(
        second - first, abs=mutation.limit(1e-6, 1e-4)
    )
    assert [context.get_soft_energies(k)["restraint"] for k in (1, 2)] == pytest.approx(soft)
    assert [context.get_soft_nmr_energies(k)["distance"] for k in (1, 2)] == pytest.approx(well[3:])
    context.set_restraint_weights(0)
    context.evaluate()
    assert context.results.dvdl - free.results.dvdl == pytest.approx(
        well[2] - well[1], abs=mutation.limit(1e-6, 1e-4)
    )


@pytest.mark.parametrize("distance", [0.01, 2.5])
def test_one_soft_pair(distance, place):
    system = bw.System(2)
    system.set_atoms(amber_charge=[2, -3], ti_region=[1, 0], is_soft=[1, 0])
    system.set_lj([[4e5]], [[500]])
    options = bw.Options(solvent="vacuum", ti_lambda=0.25, ti_lj_softness=0.4, ti_coulomb_softness=10)
    context = bw.Context(system, options, device=place)
    context.compute([[0, 0, 0], [distance, 0, 0]])
    rounding = 1e-6 if place == "cpu" else 1e-5
    r6, d2 = distance**6 + 0.4 * 0.25 * 800, distance**2 + 10 * 0.25
    assert context.get_energies()["lj"] == pytest.approx(0.75 * (4e5 / r6**2 - 500 / r6), rel=rounding)
    assert context.get_energies()["coulomb"] == pytest.approx(0.75 * -6 / math.sqrt(d2), rel=rounding)
    assert context.results.soft_coulomb_dvdl == pytest.approx(0.75 * 30 / d2**1.5, rel=rounding)
    assert context.results.soft_lj_dvdl == pytest.approx(
        0.75 * 320 * (500 / r6**2 - 8e5 / r6**3), rel=rounding
    )


@pytest.mark.parametrize("method", [PME, {"solvent": "vacuum"}])
def test_a_soft_atom_may_lie_on_another(method, place):
    system = bw.System(3)
    system.set_atoms(amber_charge=[2, -3, 1], ti_region=[1, 0, 2], is_soft=[1, 0, 1])
    system.set_lj([[4e5]], [[500]])
    cell = None if "solvent" in method else [20, 20, 20, 90, 90, 90]
    context = bw.Context(system, bw.Options(**method, ti_lambda=0.5), cell=cell, device=place)
    assert np.abs(context.compute(np.zeros((3, 3)))).max() < 0.01
    assert context.get_energies()["lj"] == pytest.approx(4e5 / 200**2 - 500 / 200, abs=0.01)


@pytest.mark.large
@pytest.mark.parametrize("integrator", ["leapfrog", "middle"])
def test_constant_energy_at_half_way(mutation, integrator):
    """The error falls with the square of the step, as it does only if all forces are U's."""
    spread = []
    for step in (0.002, 0.001):
        method = {"solvent": "vacuum", **SHAKE, "time_step": step, "constraint_tolerance": 1e-9}
        context = mutation.connect(method, ti_lambda=0.5, integrator=integrator)
        context.advance(5)
        total = []
        for _ in range(25):
            context.advance(round(0.002 / step))
            total.append(context.results.potential_energy + context.results.kinetic_energy)
        spread.append(np.std(total))
    assert spread[1] < 0.4 * spread[0] and spread[0] < 2e-3 * context.results.kinetic_energy


@pytest.mark.large
def test_constant_energy_under_pme_is_as_good_as_a_plain_run(mutation):
    method = PME | SHAKE | {"time_step": 0.001, "constraint_tolerance": 1e-8}
    there = mutation.region != 2
    start, plain = mutation.start, bw.System.from_prmtop(mutation.folder / "prmtop.1")
    state = start.positions[there], start.velocities[there], start.cell
    spread = []
    for context in (
        mutation.connect(method, ti_lambda=0.5),
        bw.Context(plain, bw.Options(**method), *state, device=mutation.device),
    ):
        total = []
        for _ in range(40):
            context.advance(5)
            total.append(context.results.potential_energy + context.results.kinetic_energy)
        spread.append(np.std(total))
    assert spread[0] < 1.5 * spread[1]


@pytest.mark.parametrize("frees_edges", [0, 1])
def test_twins_are_one_particle_with_the_constraints_of_both(mutation, frees_edges):
    context = mutation.connect(PME | SHAKE, ti_lambda=0.5, ti_free_edge_bonds=frees_edges)
    context.advance(10)
    first, second = mutation.twins
    positions, velocities, given = (
        context.get_positions(),
        context.get_velocities(),
        mutation.system.get_atoms("mass"),
    )
    assert np.array_equal(positions[first], positions[second])
    assert np.array_equal(velocities[first], velocities[second])
    assert context.get_masses()[first] == pytest.approx(2 / (1 / given[first] + 1 / given[second]))
    assert not context.get_masses()[second].any()

    bonds = mutation.system.get_bonds()
    in_region = (mutation.region[bonds.atoms].min(axis=1) > 0) & (bonds.has_hydrogen != 0)
    is_freed = frees_edges & (mutation.is_soft[bonds.atoms].sum(axis=1) == 1) > 0
    stretch = np.abs(np.linalg.norm(np.diff(positions[bonds.atoms], axis=1)[:, 0], axis=1) - bonds.length)
    assert stretch[in_region & ~is_freed].max() < 1e-4
    assert np.sum(stretch[in_region] > 1e-4) == 2 * frees_edges
    waters, hydrogens = np.sum(mutation.region == 0) // 4, 13 + 3 + 7 - 2 * frees_edges
    particles = len(first) + 4 + 9
    assert context.info.degrees_of_freedom == 6 * waters + 3 * particles - hydrogens - 3
    assert (context.info.soft_freedom_1, context.info.soft_freedom_2) == (9, 20 + 2 * frees_edges)


def test_a_new_lambda_gives_the_bits_of_a_new_context_on_any_threads(mutation):
    method = (
        PME
        | SHAKE
        | {"thermostat": "langevin", "friction": 2, "barostat": "monte_carlo", "volume_interval": 2}
    )
    found = []
    for threads, first in ((1, 0.7), (3, 0.1)):
        context = mutation.connect(method, ti_lambda=first, threads=threads, poison_buffers=threads > 1)
        context.evaluate()
        context.set_lambda(0.7)
        context.set_lambda_states([0, 1])
        for steps in [6] if threads == 1 else [1] * 6:
            context.advance(steps)
        found.append([*context.get_positions().ravel(), context.results.dvdl, *context.get_lambda_energies()])
    assert found[0] == found[1] and context.get_options().ti_lambda == 0.7


def test_a_minimisation_reports_its_best_point(mutation):
    context = mutation.connect(ti_lambda=0.5)
    before = energy_at(context, 0.5)
    for _ in range(12):
        context.minimise(1)
        other = mutation.connect(ti_lambda=0.5)
        other.compute(context.get_positions())
        assert (context.results.potential_energy, context.results.dvdl) == pytest.approx(
            (other.results.potential_energy, other.results.dvdl), abs=mutation.limit(1e-6, 5e-3)
        )
    assert context.results.potential_energy < before - 50


def test_wrapped_twins_are_joined(mutation):
    context = mutation.connect(PME | SHAKE, ti_lambda=0.5)
    before = energy_at(context, 0.5)
    wrapped = mutation.start.positions.copy()
    wrapped[mutation.region == 2, 0] += mutation.start.cell[0]
    context.compute(wrapped)
    assert context.results.potential_energy == pytest.approx(before, abs=mutation.limit(1e-6, 5e-3))
    context.advance(2)


def test_a_callback_pushes_both_twins(mutation):
    context = mutation.connect(ti_lambda=0.5)
    context.start()
    before, twins = context.get_forces(), [each[4] for each in mutation.twins]
    context.set_force_callback(lambda *_: (0.0, [[1.0, 2, 3]]), twins[1:])
    context.start()
    assert (context.get_forces() - before)[twins] == pytest.approx(np.array([[1, 2, 3]] * 2))


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"solvent": "gb", "gb_model": 6, "gb_surface": 1}, "gbsa"),
        ({"force_switch": 6}, "fswitch"),
        ({"field_x": 1}, "efx"),
        ({"slow_interval": 2}, "nrespa"),
        ({"amd": "total", "amd_total_alpha": 1}, "iamd"),
        ({"gamd": "total"}, "igamd"),
    ],
)
def test_other_methods_are_refused(on_cpu, options, name):
    with pytest.raises(bw.UnsupportedError, match=name):
        on_cpu.connect(options | {"cutoff": 7})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda m: m.system.set_atoms(is_frozen=m.is_soft), "ibelly"),
        (lambda m: m.system.set_target(m.start.positions, [0, 1, 2]), "itgtmd"),
        (lambda m: m.system.set_lj_r4(np.ones((m.system.info.lj_types,) * 2)), "12-6-4"),
        (
            lambda m: m.system.add_nmr_restraint("distance", [0, m.atom(":5@NZ")], [0, 1, 1, 2, 1, 1]),
            "both regions",
        ),
        (
            lambda m: m.system.set_atoms(is_soft=np.ones_like(m.is_soft)),
            r"atom 64 \(O of WAT 7\) is soft, but in neither",
        ),
        (
            lambda m: m.system.set_atoms(is_unconstrained=m.region == 2),
            r"\(CH3 of ACE 1\).* in end state 1 alone",
        ),
    ],
)
def test_bad_systems_are_refused(on_cpu, change, words):
    change(on_cpu)
    with pytest.raises(bw.Error, match=words):
        on_cpu.connect(PME | SHAKE)


def test_steering_of_twins_is_refused(on_cpu):
    well = [0, 1, 1, 2, 1, 1]
    on_cpu.system.schedule_nmr_restraint(
        on_cpu.system.add_nmr_restraint("distance", [0, 8], well), 0, 9, well, steered=True
    )
    with pytest.raises(bw.UnsupportedError, match="jar"):
        on_cpu.connect()


@pytest.mark.parametrize(("length", "kept"), [(1.01, 1.005), (1.1, None)])
def test_constraints_of_unequal_length(length, kept):
    system = bw.System(4)
    system.set_atoms(mass=[12, 1, 12, 1], ti_region=[1, 1, 2, 2])
    system.set_bonds([[0, 1], [3, 2]], 300, [1, length], 1)
    arguments = system, bw.Options(solvent="vacuum", **SHAKE), [[0, 0, 0], [1, 0, 0]] * 2
    if not kept:
        with pytest.raises(
            bw.InputError, match=r"constrained to 1 A, and that between their twins to 1\.1 A"
        ):
            bw.Context(*arguments, device="cpu")
        return
    context = bw.Context(*arguments, device="cpu")
    context.advance(1)
    assert np.ptp(context.get_positions()[:, 0]) == pytest.approx(kept, abs=1e-4)


def test_bad_calls(mutation, load):
    context = mutation.connect()
    count, types = context.atom_count, mutation.system.info.lj_types
    for call in (
        context.compute_atom_energies,
        context.compute_potentials,
        lambda: context.evaluate(part="direct"),
        lambda: context.set_atoms(charge=np.zeros(count)),
        lambda: context.set_lj(*np.ones((2, types, types))),
    ):
        with pytest.raises(bw.UnsupportedError, match="alchemical"):
            call()
    for call, words in (
        (lambda: context.set_lambda(math.nan), "from 0 to 1"),
        (lambda: context.set_lambda_states([0, 1.5]), "from 0 to 1"),
        (lambda: context.set_lambda_states(np.zeros(257)), "the limit is 256"),
        (lambda: context.get_soft_energies(0), "1 or 2"),
    ):
        with pytest.raises(bw.ArgumentError, match=words):
            call()
    context.evaluate()
    context.set_lambda(0.2)
    with pytest.raises(bw.OrderError):
        _ = context.results.dvdl

    system, start, options = load("peptide_gb")
    with pytest.raises(bw.ArgumentError, match="not alchemical"):
        bw.Context(system, options, start.positions, device="cpu").set_lambda(0)
    system.set_atoms(ti_region=np.zeros(system.atom_count, int))
    with pytest.raises(bw.UnsupportedError, match="generalized Born"):
        bw.Context(system, options, device="cpu")
