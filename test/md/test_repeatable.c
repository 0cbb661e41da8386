/* Every method gives one trajectory: on either back end, however it is cut into calls, and across restarts.
 */
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

/* Bits of Method.extras. */
enum {
    RESTRAINED = 1 << 0,
    GAMD = 1 << 1,
    TOTAL_AMD = 1 << 2,
    TORSION_AMD = 1 << 3,
    MIDDLE = 1 << 4,
    FROZEN = 1 << 5,
    TARGET = 1 << 6,
    FIELD = 1 << 7,
    RESPA = 1 << 8,
    ONE_EDGE = 1 << 9,
    ALPB = 1 << 10,
    TILED = 1 << 11 /* the GB kernels of a large system */
};

typedef struct Method {
    Solvent solvent;
    BondSet constrained;
    Thermostat thermostat;
    Barostat barostat;
    CellScaling scaling;
    unsigned extras;
} Method;

static const Method METHODS[] = {
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_NONE, BAROSTAT_NONE, SCALING_ISOTROPIC, 0},
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_LANGEVIN, BAROSTAT_MONTE_CARLO, SCALING_ISOTROPIC,
     RESTRAINED},
    {SOLVENT_PME, BONDS_ALL, THERMOSTAT_BUSSI, BAROSTAT_MONTE_CARLO, SCALING_SEMI_ISOTROPIC, 0},
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_BERENDSEN, BAROSTAT_BERENDSEN, SCALING_ANISOTROPIC,
     RESTRAINED},
    {SOLVENT_GB, BONDS_WITH_HYDROGEN, THERMOSTAT_BERENDSEN, BAROSTAT_NONE, SCALING_ISOTROPIC, 0},
    {SOLVENT_GB, BONDS_WITH_HYDROGEN, THERMOSTAT_LANGEVIN, BAROSTAT_NONE, SCALING_ISOTROPIC, RESTRAINED},
    {SOLVENT_VACUUM, BONDS_NONE, THERMOSTAT_BUSSI, BAROSTAT_NONE, SCALING_ISOTROPIC, 0},
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_LANGEVIN, BAROSTAT_MONTE_CARLO, SCALING_ANISOTROPIC,
     GAMD | MIDDLE | ONE_EDGE},
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_BUSSI, BAROSTAT_BERENDSEN, SCALING_ANISOTROPIC,
     TOTAL_AMD | TORSION_AMD | TARGET | ONE_EDGE},
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_BERENDSEN, BAROSTAT_MONTE_CARLO, SCALING_ISOTROPIC,
     TORSION_AMD | FIELD},
    {SOLVENT_PME, BONDS_ALL, THERMOSTAT_NONE, BAROSTAT_NONE, SCALING_ISOTROPIC, MIDDLE | FROZEN | RESPA},
    {SOLVENT_GB, BONDS_WITH_HYDROGEN, THERMOSTAT_BUSSI, BAROSTAT_NONE, SCALING_ISOTROPIC,
     TOTAL_AMD | FROZEN | TARGET | FIELD | ALPB},
    {SOLVENT_GB, BONDS_WITH_HYDROGEN, THERMOSTAT_LANGEVIN, BAROSTAT_NONE, SCALING_ISOTROPIC,
     RESPA | ALPB | TILED},
    {SOLVENT_GB, BONDS_NONE, THERMOSTAT_LANGEVIN, BAROSTAT_NONE, SCALING_ISOTROPIC, RESPA | MIDDLE}};

enum {
    METHOD_COUNT = sizeof METHODS / sizeof METHODS[0]
};

static Snapshot expected, found;

/* One for each ring, from hydrogen to hydrogen. */
static void add_torsions(Topology *topology)
{
    topology->torsion = calloc(MAX_ATOMS, sizeof *topology->torsion);
    assert_non_null(topology->torsion);
    for (int m = 0; m < topology->residue_count; m++) {
        const int i = topology->residue_start[m];
        if (topology->residue_start[m + 1] - i == 8)
            topology->torsion[topology->torsion_count++] = (Torsion){{i + 4, i, i + 1, i + 5}, 1, 3, 4, 0.5};
    }
    assert_true(topology->torsion_count > 0);
}

static void add_boosts(System *system, unsigned extras)
{
    BoostSettings *boost = &system->settings.boost;
    add_torsions(&system->given);
    boost->amd =
        (extras & TOTAL_AMD ? 1 << BOOST_TOTAL : 0) | (extras & TORSION_AMD ? 1 << BOOST_TORSION : 0);
    boost->gamd = extras & GAMD ? 1 << BOOST_TOTAL | 1 << BOOST_TORSION : 0;
    boost->threshold[BOOST_TOTAL] = 300;
    boost->alpha[BOOST_TOTAL] = 1000;
    boost->threshold[BOOST_TORSION] = boost->alpha[BOOST_TORSION] = 30;
    boost->plain_skipped = boost->adapting_skipped = 0;
    boost->plain_steps = boost->window = 4;
    boost->adapting_steps = 100;
}

/* The structure, turned and bent. */
static void add_target(System *system)
{
    TargetAtom *target = system->given.target = calloc(MAX_ATOMS, sizeof *target);
    assert_non_null(target);
    for (int i = 0; i < system->given.atom_count; i++) {
        const DVec r = system->start.position[i];
        target[i] = (TargetAtom){dvec(r.y + sin(r.x), r.z, r.x), i % 3 > 0, i % 2};
    }
    system->settings.target_force_constant = 2;
    DynamicsSettings *dynamics = &system->settings.dynamics;
    dynamics->ramp[dynamics->ramp_count++] = (Ramp){.from = 0.2, .quantity = RAMP_TARGET_RMSD};
}

/* The first molecules, and atoms here and there in the others. */
static void freeze(Topology *topology)
{
    topology->is_frozen = calloc(MAX_ATOMS, sizeof *topology->is_frozen);
    assert_non_null(topology->is_frozen);
    for (int i = 0; i < topology->atom_count; i++)
        topology->is_frozen[i] = i < topology->residue_start[3] || i % 11 == 0;
}

static void add_extras(System *system, unsigned extras)
{
    Settings *settings = &system->settings;
    if (extras & RESTRAINED)
        system_restrain(system, 1, 4);
    if (extras & (GAMD | TOTAL_AMD | TORSION_AMD))
        add_boosts(system, extras);
    if (extras & TARGET)
        add_target(system);
    if (extras & FROZEN)
        freeze(&system->given);
    for (int axis = 0; axis < 3 && extras & FIELD; axis++)
        settings->field[axis] = 2 * axis - 3;
    if (extras & ALPB) {
        settings->gb.alpb = 1;
        settings->gb.solute_dielectric = 4;
        settings->gb.solvent_dielectric = 20;
        settings->gb.salt = 0.5;
    }
    settings->planned_atoms = extras & TILED ? 1000 : 0;
    settings->dynamics.scheme = extras & MIDDLE ? SCHEME_MIDDLE : SCHEME_LEAPFROG;
    settings->dynamics.slow_interval = extras & RESPA ? 3 : 1;
    settings->dynamics.scaled_edge = extras & ONE_EDGE ? 2 : 0;
}

static System *system_for(const Method *method)
{
    System *system = method->solvent == SOLVENT_PME
                         ? system_mixture()
                         : system_create((Layout){"wd1234ra", 10, 4.4, method->solvent});
    DynamicsSettings *dynamics = &system->settings.dynamics;
    system->settings.omitted = dynamics->constrained = method->constrained;
    dynamics->thermostat = method->thermostat;
    dynamics->barostat = method->barostat;
    dynamics->scaling = method->scaling;
    dynamics->friction = method->thermostat == THERMOSTAT_LANGEVIN ? 20 : 0;
    dynamics->temperature_time = dynamics->pressure_time = 0.1;
    dynamics->volume_interval = 3;
    dynamics->momentum_interval = 4;
    add_extras(system, method->extras);
    return system;
}

static void assert_same_bias(const BiasReport *gpu, const BiasReport *cpu)
{
    assert_close(gpu->rmsd, cpu->rmsd, 1e-5);
    assert_close(gpu->target_rmsd, cpu->target_rmsd, 0);
    for (int k = 0; k < BOOSTS; k++) {
        assert_close(gpu->boost[k].energy, cpu->boost[k].energy, 5e-3);
        assert_close(gpu->boost[k].weight, cpu->boost[k].weight, 1e-3);
    }
}

/* The forces of a start, which has the boosts, and then the best point of a short minimisation. */
static StepReport start_and_minimise(const System *system, int device, DVec *force, Snapshot *end)
{
    Run *run = run_begin(system, device);
    StepReport report = {0};
    MinimiserReport minimised = {0};
    MUST(run, start, &report);
    MUST(run, get_forces, force, MEMORY_HOST, (Delivery){0});
    MUST(run, minimise, 3, &minimised);
    run_save(run, end);
    run_end(run);
    return report;
}

static void gpu_starts_and_minimises_as_the_cpu(int device)
{
    static DVec cpu_force[MAX_ATOMS], gpu_force[MAX_ATOMS];
    for (int m = 0; m < METHOD_COUNT; m++) {
        if (METHODS[m].extras <= RESTRAINED)
            continue;
        System *system = system_for(&METHODS[m]);
        const StepReport cpu = start_and_minimise(system, TEST_CPU, cpu_force, &expected),
                         gpu = start_and_minimise(system, device, gpu_force, &found);
        assert_close(relative_rms(gpu_force, cpu_force, system->given.atom_count), 0, 5e-5);
        assert_close(total_energy(&gpu.energies), total_energy(&cpu.energies), 5e-3);
        assert_same_bias(&gpu.bias, &cpu.bias);
        assert_close(greatest_distance(found.position, expected.position, MAX_ATOMS), 0, 1e-4);
        assert_close(greatest_distance(found.velocity, expected.velocity, MAX_ATOMS), 0, 5e-4);
        system_destroy(system);
    }
}

static void gpu_follows_the_cpu(int device)
{
    for (int m = 0; m < METHOD_COUNT; m++) {
        System *system = system_for(&METHODS[m]);
        const StepReport cpu = simulate(system, TEST_CPU, 20, &expected),
                         gpu = simulate(system, device, 20, &found);
        assert_close(greatest_distance(found.position, expected.position, MAX_ATOMS), 0, 1e-4);
        assert_close(greatest_distance(found.velocity, expected.velocity, MAX_ATOMS), 0, 5e-4);
        assert_close(greatest_distance(found.reference, expected.reference, MAX_ATOMS), 0, 1e-5);
        assert_close(greatest_distance(found.cell.edge, expected.cell.edge, 3), 0, 1e-5);
        assert_memory_equal(found.state.volume_accepts, expected.state.volume_accepts, sizeof(int[3]));
        for (int t = 0; t < ENERGY_TERMS; t++)
            assert_close(gpu.energies.term[t], cpu.energies.term[t], 5e-3);
        for (int d = 0; d < 3; d++)
            assert_close(gpu.molecular_kinetic[d], cpu.molecular_kinetic[d], 1e-3);
        assert_close(gpu.kinetic, cpu.kinetic, 5e-3);
        assert_close(gpu.volume, cpu.volume, 5e-3);
        assert_same_bias(&gpu.bias, &cpu.bias);
        system_destroy(system);
    }
}

static void calls_reports_and_evaluations_change_nothing(int device)
{
    for (int m = 0; m < METHOD_COUNT; m++) {
        System *system = system_for(&METHODS[m]);
        const StepReport whole = simulate(system, device, 13, &expected);
        Run *run = run_begin(system, device);
        Energies energies = {0};
        run_advance(run, 1);
        MUST(run, advance, 2, NULL);
        run_advance(run, 1);
        MUST(run, advance, 0, NULL);
        MUST(run, evaluate, WANT_ENERGY, &energies);
        run_save(run, &found);
        MUST(run, advance, 7, NULL);
        const StepReport cut = run_advance(run, 2);
        run_save(run, &found);
        assert_same_bits(&found, &expected);
        assert_memory_equal(&cut, &whole, sizeof cut);
        run_end(run);
        system_destroy(system);
    }
}

static void a_new_engine_continues_exactly(int device)
{
    for (int m = 0; m < METHOD_COUNT; m++) {
        System *system = system_for(&METHODS[m]);
        Run *run = run_begin(system, device);
        run_advance(run, 6 + m % 2); /* just before a volume trial, or just after */
        assert_ok(run->engine->ops->checkpoint(run->engine, &run->error), &run->error);
        run_save(run, &system->start);
        run_advance(run, 7);
        run_save(run, &expected);
        run_end(run);
        simulate(system, device, 7, &found);
        assert_same_bits(&found, &expected);
        system_destroy(system);
    }
}

/* The third call has a graph for its first step, and no memory to make one for its second. */
static void a_run_goes_on_after_memory_ran_out(int device)
{
    if (!device_is_emulated(device))
        skip();
    for (int m = 0; m < METHOD_COUNT; m++) {
        if (METHODS[m].extras & RESPA) /* whose graphs differ from step to step */
            continue;
        System *system = system_for(&METHODS[m]);
        simulate(system, device, 5, &expected);
        Run *run = run_begin(system, device);
        StepReport report;
        MUST(run, advance, 1, NULL); /* which audits, and so has a graph of its own */
        MUST(run, advance, 1, NULL);
        assert_int_equal(setenv("BORNWALD_EMULATOR_MEMORY", "0", 1), 0);
        const bw_status status = CALL(run, advance, 2, &report);
        assert_int_equal(unsetenv("BORNWALD_EMULATOR_MEMORY"), 0);
        assert_int_equal(status, BW_ERROR_MEMORY);
        run_save(run, &found);
        assert_int_equal(found.state.step, 3);
        run_advance(run, 2);
        run_save(run, &found);
        assert_same_bits(&found, &expected);
        run_end(run);
        system_destroy(system);
    }
}

/* A missing barrier, or a missing event in a graph, would let the order of threads or kernels show. */
static void the_order_of_threads_changes_nothing(int device)
{
    if (!device_is_emulated(device))
        skip();
    const char *order = getenv("BORNWALD_EMULATOR_ORDER");
    const bool was_reversed = order && strcmp(order, "reverse") == 0;
    for (int m = 0; m < METHOD_COUNT; m++) {
        System *system = system_for(&METHODS[m]);
        assert_int_equal(setenv("BORNWALD_EMULATOR_ORDER", was_reversed ? "forward" : "reverse", 1), 0);
        const StepReport first = simulate(system, device, 7, &expected);
        assert_int_equal(setenv("BORNWALD_EMULATOR_ORDER", was_reversed ? "reverse" : "forward", 1), 0);
        const StepReport second = simulate(system, device, 7, &found);
        assert_same_bits(&found, &expected);
        assert_memory_equal(&second, &first, sizeof first);
        system_destroy(system);
    }
}

static void noise_depends_on_the_seed_and_the_step(int device)
{
    for (int m = 0; m < METHOD_COUNT; m++) {
        const Thermostat thermostat = METHODS[m].thermostat;
        if (METHODS[m].solvent == SOLVENT_PME ||
            (thermostat != THERMOSTAT_LANGEVIN && thermostat != THERMOSTAT_BUSSI) ||
            METHODS[m].extras & FROZEN)
            continue;
        System *system = system_for(&METHODS[m]);
        simulate(system, device, 1, &expected);
        system->start.state.step = 1LL << 32;
        simulate(system, device, 1, &found);
        assert_true(distance(found.velocity[0], expected.velocity[0]) > 1e-6);
        system->start.state.step = 0;
        system->settings.dynamics.seed++;
        simulate(system, device, 1, &found);
        assert_true(distance(found.velocity[0], expected.velocity[0]) > 1e-6);
        system_destroy(system);
    }
}

static void threads_change_nothing(int device)
{
    for (int m = 0; m < METHOD_COUNT; m++) {
        System *system = system_for(&METHODS[m]);
        simulate(system, device, 4, &expected);
        system->settings.threads = 3;
        simulate(system, device, 4, &found);
        assert_same_bits(&found, &expected);
        system_destroy(system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_GPUS(gpu_follows_the_cpu),
                                       ON_GPUS(gpu_starts_and_minimises_as_the_cpu),
                                       ON_EVERY_BACKEND(calls_reports_and_evaluations_change_nothing),
                                       ON_EVERY_BACKEND(a_new_engine_continues_exactly),
                                       ON_GPUS(a_run_goes_on_after_memory_ran_out),
                                       ON_GPUS(the_order_of_threads_changes_nothing),
                                       ON_EVERY_BACKEND(noise_depends_on_the_seed_and_the_step),
                                       ON_CPU(threads_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
