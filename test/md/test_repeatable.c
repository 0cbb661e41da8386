/* Every method gives one trajectory: on either back end, however it is cut into calls, and across restarts.
 */
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

typedef struct Method {
    Solvent solvent;
    BondSet constrained;
    Thermostat thermostat;
    Barostat barostat;
    CellScaling scaling;
    int restrained;
} Method;

static const Method METHODS[] = {
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_NONE, BAROSTAT_NONE, SCALING_ISOTROPIC, 0},
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_LANGEVIN, BAROSTAT_MONTE_CARLO, SCALING_ISOTROPIC, 1},
    {SOLVENT_PME, BONDS_ALL, THERMOSTAT_BUSSI, BAROSTAT_MONTE_CARLO, SCALING_SEMI_ISOTROPIC, 0},
    {SOLVENT_PME, BONDS_WITH_HYDROGEN, THERMOSTAT_BERENDSEN, BAROSTAT_BERENDSEN, SCALING_ANISOTROPIC, 1},
    {SOLVENT_GB, BONDS_WITH_HYDROGEN, THERMOSTAT_BERENDSEN, BAROSTAT_NONE, SCALING_ISOTROPIC, 0},
    {SOLVENT_GB, BONDS_WITH_HYDROGEN, THERMOSTAT_LANGEVIN, BAROSTAT_NONE, SCALING_ISOTROPIC, 1},
    {SOLVENT_VACUUM, BONDS_NONE, THERMOSTAT_BUSSI, BAROSTAT_NONE, SCALING_ISOTROPIC, 0}};

enum {
    METHOD_COUNT = sizeof METHODS / sizeof METHODS[0]
};

static Snapshot expected, found;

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
    if (method->restrained)
        system_restrain(system, 1, 4);
    return system;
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
    for (int m = METHOD_COUNT - 2; m < METHOD_COUNT; m++) {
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
                                       ON_EVERY_BACKEND(calls_reports_and_evaluations_change_nothing),
                                       ON_EVERY_BACKEND(a_new_engine_continues_exactly),
                                       ON_GPUS(a_run_goes_on_after_memory_ran_out),
                                       ON_GPUS(the_order_of_threads_changes_nothing),
                                       ON_EVERY_BACKEND(noise_depends_on_the_seed_and_the_step),
                                       ON_CPU(threads_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
