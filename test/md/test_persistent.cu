/* On a shared GPU a small system takes its steps in one kernel, with the bits that it gives alone. */
#include "md/engine_cuda.cuh"

/* After the C++ library, with which its macros clash. */
#include "fixture.h"

struct Case {
    Solvent solvent;
    int model;
    double salt, radius_cutoff, cutoff;
    Thermostat thermostat;
    const char *pattern;
    int molecules;
};

static const Case CASES[] = {{SOLVENT_GB, 1, 0, 999, 0, THERMOSTAT_BERENDSEN, "w123ra", 30},
                             {SOLVENT_GB, 5, 0.2, 7, 9, THERMOSTAT_LANGEVIN, "w123ra", 11},
                             {SOLVENT_GB, 7, 0, 25, 0, THERMOSTAT_NONE, "r3", 13},
                             {SOLVENT_GB, 2, 0, 25, 0, THERMOSTAT_BUSSI, "a", 1},
                             {SOLVENT_VACUUM, 1, 0, 25, 0, THERMOSTAT_BUSSI, "w123ra", 20}};

constexpr int CROWDS[] = {12, 64, 4096};

static System *system_for(const Case &wanted)
{
    System *system = system_create(Layout{wanted.pattern, wanted.molecules, 4.4, wanted.solvent});
    Settings &settings = system->settings;
    settings.gb.model = wanted.model;
    settings.gb.salt = wanted.salt;
    settings.gb.radius_cutoff = wanted.radius_cutoff;
    settings.cutoff = wanted.cutoff;
    settings.dynamics.thermostat = wanted.thermostat;
    settings.dynamics.friction = wanted.thermostat == THERMOSTAT_LANGEVIN ? 20 : 0;
    settings.dynamics.temperature_time = 0.1;
    settings.dynamics.momentum_interval = wanted.molecules % 2 ? 0 : 5;
    system_restrain(system, 0, 1);
    return system;
}

static bool is_resident(const Run *run)
{
    return engine_cuda(run->engine)->persistent.update_groups > 0;
}

static Snapshot alone, crowded;

static void a_crowd_changes_no_bit(int device)
{
    const int steps = device_is_emulated(device) ? 7 : 1100;
    for (const Case &wanted : CASES) {
        System *system = system_for(wanted);
        const StepReport expected = simulate(system, device, steps, &alone);
        for (const int crowd : CROWDS) {
            system->settings.concurrent_contexts = crowd;
            Run *run = run_begin(system, device);
            assert_true(is_resident(run) || crowd < 4096); /* fewer may not fill this GPU */
            const StepReport report = run_advance(run, steps);
            run_save(run, &crowded);
            assert_same_bits(&crowded, &alone);
            assert_memory_equal(&report, &expected, sizeof report);
            run_end(run);
        }
        system_destroy(system);
    }
}

/* Two atoms that meet in the third step, in the middle of a kernel. */
static void a_blow_up_is_the_same_in_a_crowd(int device)
{
    System *system = system_create(Layout{"a", 2, 4.6, SOLVENT_VACUUM});
    system->given.mass[0] = system->given.mass[1] = 1e6;
    system->start.velocity[0] = dvec(2.2 / (0.001 * TIME_FACTOR), 0, 0);
    system->start.velocity[1] = dvec(0, 0, 0);
    Run *first = run_begin(system, device);
    system->settings.concurrent_contexts = 4096;
    Run *second = run_begin(system, device);
    assert_true(is_resident(second));
    assert_int_equal(CALL(first, advance, 20, NULL), BW_ERROR_UNSTABLE);
    assert_int_equal(CALL(second, advance, 20, NULL), BW_ERROR_UNSTABLE);
    assert_string_equal(second->error.message, first->error.message);
    run_save(first, &alone);
    run_save(second, &crowded);
    assert_same_bits(&crowded, &alone);
    run_end(first);
    run_end(second);
    system_destroy(system);
}

static void other_systems_keep_their_ordinary_steps(int device)
{
    for (int kind = 0; kind < 4; kind++) {
        System *system = system_create(Layout{kind == 0 ? "we" : "wr", 6, 4.4, SOLVENT_VACUUM});
        if (kind == 1)
            system->settings.dynamics.constrained = BONDS_ALL;
        if (kind == 2)
            system->settings.planned_atoms = 1000;
        system->settings.concurrent_contexts = kind == 3 ? 1 : 4096;
        Run *run = run_begin(system, device);
        assert_false(is_resident(run));
        run_end(run);
        system_destroy(system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_GPUS(a_crowd_changes_no_bit),
                                       ON_GPUS(a_blow_up_is_the_same_in_a_crowd),
                                       ON_GPUS(other_systems_keep_their_ordinary_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
