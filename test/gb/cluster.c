#include "gb/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "core/units.h"

static void *zeros(size_t count, size_t size)
{
    Error error;
    void *memory = allocate(count, size, &error);
    if (!memory)
        abort();
    return memory;
}

static void set_lj_table(Topology *topology, int types, unsigned long long *state)
{
    topology->lj_type_count = types;
    topology->lj_a = zeros((size_t)types * types, sizeof(double));
    topology->lj_b = zeros((size_t)types * types, sizeof(double));
    for (int i = 0; i < types; i++)
        for (int j = 0; j <= i; j++) {
            topology->lj_a[i * types + j] = topology->lj_a[j * types + i] = 4000 * synthetic_uniform(state);
            topology->lj_b[i * types + j] = topology->lj_b[j * types + i] = 60 * synthetic_uniform(state);
        }
}

static void set_exclusions(Topology *topology)
{
    const int atoms = topology->atom_count;
    int(*pair)[2] = zeros(3 * (size_t)atoms, sizeof *pair);
    size_t count = 0;
    for (int i = 0; i < atoms; i++) {
        const int partner[3] = {i + 1, i + 2, i % 7 == 0 ? i + 3 + (i * 13 + 40) % atoms : atoms};
        for (int k = 0; k < 3; k++)
            if (partner[k] < atoms) {
                pair[count][0] = i;
                pair[count++][1] = partner[k];
            }
    }
    Error error;
    assert_ok(topology_set_exclusions(topology, (const int(*)[2])pair, count, &error), &error);
    free(pair);
}

static DVec lattice_point(int atom, int cubes_per_edge)
{
    const int cube = atom / 27;
    const int x = 3 * (cube % cubes_per_edge) + atom % 3;
    const int y = 3 * (cube / cubes_per_edge % cubes_per_edge) + atom / 3 % 3;
    const int z = 3 * (cube / cubes_per_edge / cubes_per_edge) + atom / 9 % 3;
    return dvec_scale(dvec(x, y, z), 2.6);
}

Synthetic cluster_build(int atoms, int types, int model, unsigned seed)
{
    static const int ELEMENT[] = {1, 6, 1, 7, 8, 1, 6, 16, 6, 15, 1};
    unsigned long long state = seed;
    Synthetic system = {.given = {.atom_count = atoms}, .position = zeros(atoms, sizeof(DVec))};
    Topology *topology = &system.given;
    topology->charge = zeros(atoms, sizeof(double));
    topology->mass = zeros(atoms, sizeof(double));
    topology->gb_radius = zeros(atoms, sizeof(double));
    topology->gb_screen = zeros(atoms, sizeof(double));
    topology->atomic_number = zeros(atoms, sizeof(int));
    topology->lj_type = zeros(atoms, sizeof(int));
    topology->atom_type_name = zeros(atoms, sizeof(Label));
    for (int i = 0; i < atoms; i++) {
        topology->charge[i] = CHARGE_FACTOR * (synthetic_uniform(&state) - 0.5);
        topology->mass[i] = 12;
        topology->gb_radius[i] = 1.1 + 0.7 * synthetic_uniform(&state);
        topology->gb_screen[i] = 0.6 + 0.25 * synthetic_uniform(&state);
        topology->atomic_number[i] = ELEMENT[i % 11];
        topology->lj_type[i] = (int)(types * synthetic_uniform(&state)) % types;
        topology->atom_type_name[i] = (Label){"X"};
        const double x = synthetic_uniform(&state), y = synthetic_uniform(&state),
                     z = synthetic_uniform(&state);
        system.position[i] =
            dvec_add_scaled(lattice_point(i, (int)ceil(cbrt(atoms / 27.0))), dvec(x, y, z), 0.6);
    }
    set_lj_table(topology, types, &state);
    set_exclusions(topology);
    settings_default(&system.settings);
    system.settings.solvent = SOLVENT_GB;
    system.settings.gb.model = model;
    system.settings.rebuild_exclusions = 0;
    system.settings.threads = 1;
    return system;
}

int family_count(int device)
{
    return device == TEST_CPU ? 1 : 4;
}

Engine *cluster_engine(Synthetic *system, int device, int family)
{
    static const int PLANNED_ATOMS[] = {1, 2500, 20000, 1000000};
    system->settings.planned_atoms = PLANNED_ATOMS[family];
    synthetic_prepare(system);
    return synthetic_engine(system, device);
}

Outcome outcome_of(Engine *engine, const Synthetic *system)
{
    const int atoms = system->topology.atom_count;
    Error error;
    Outcome outcome = {.force = zeros(atoms, sizeof(DVec))};
    assert_ok(engine->ops->set_positions(engine, system->position, MEMORY_HOST, &error), &error);
    outcome.status = engine->ops->evaluate(engine, WANT_ENERGY, &outcome.energies, &outcome.error);
    if (outcome.status == BW_OK)
        assert_ok(engine->ops->get_forces(engine, outcome.force, MEMORY_HOST, (Delivery){0}, &error), &error);
    if (system->settings.solvent == SOLVENT_GB && system->settings.gb.model != 6) {
        outcome.born = zeros(atoms, sizeof(double));
        assert_ok(engine->ops->get_born_radii(engine, outcome.born, &error), &error);
    }
    return outcome;
}

Outcome cluster_run(Synthetic *system, int device, int family)
{
    Engine *engine = cluster_engine(system, device, family);
    const Outcome outcome = outcome_of(engine, system);
    engine->ops->destroy(engine);
    return outcome;
}

void outcome_free(Outcome *outcome)
{
    free(outcome->force);
    free(outcome->born);
}

void assert_same_outcome(const Outcome *outcome, const Outcome *expected, int atoms, double tolerance)
{
    assert_ok(outcome->status, &outcome->error);
    assert_ok(expected->status, &expected->error);
    /* A term is a sum of both signs, of about 1 kcal/mol for each atom. */
    for (int term = 0; term < ENERGY_TERMS; term++)
        assert_close(outcome->energies.term[term], expected->energies.term[term],
                     tolerance * (fabs(expected->energies.term[term]) + atoms));
    assert_close(relative_rms(outcome->force, expected->force, atoms), 0, tolerance);
    for (int i = 0; outcome->born && i < atoms; i++)
        assert_close(outcome->born[i], expected->born[i], tolerance * expected->born[i]);
}
