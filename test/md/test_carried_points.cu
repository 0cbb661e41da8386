/* The update carries the extra points of rigid water, with the bits that their own kernels give. */
#include "md/engine_cuda.cuh"

/* After the C++ library, with which its macros clash. */
#include "fixture.h"

static Snapshot carried, apart;

static Integrator &integrator_of(const Run *run)
{
    return engine_cuda(run->engine)->integrator;
}

static System *system_of(const char *pattern, int molecules, Solvent solvent)
{
    System *system = system_create(Layout{pattern, molecules, 4.4, solvent});
    system->settings.dynamics.time_step = 0.002;
    return system;
}

/* One run reports only its last step, and the other every step. */
static void check_same_bits(System *system, int device, int points_per_water)
{
    constexpr int STEPS = 5;
    Run *run = run_begin(system, device);
    assert_int_equal(integrator_of(run).points_per_water, points_per_water);
    const StepReport report = run_advance(run, STEPS);
    run_save(run, &carried);
    run_end(run);

    run = run_begin(system, device);
    integrator_of(run).points_per_water = 0;
    integrator_of(run).publishes = false;
    StepReport expected = {};
    for (int step = 0; step < STEPS; step++)
        expected = run_advance(run, 1);
    run_save(run, &apart);
    run_end(run);
    assert_same_bits(&carried, &apart);
    assert_close(total_energy(&report.energies), total_energy(&expected.energies), 0);
    assert_close(report.kinetic, expected.kinetic, 0);
    system_destroy(system);
}

static void among_other_molecules_with_volume_trials(int device)
{
    System *system = system_of("ewe3ea", 27, SOLVENT_PME);
    DynamicsSettings &dynamics = system->settings.dynamics;
    dynamics.thermostat = THERMOSTAT_LANGEVIN;
    dynamics.friction = 5;
    dynamics.barostat = BAROSTAT_MONTE_CARLO;
    dynamics.volume_interval = 2;
    check_same_bits(system, device, 1);
}

static void in_two_blocks_under_the_middle_integrator(int device)
{
    System *system = system_of("eew", 40, SOLVENT_VACUUM);
    system->settings.dynamics.scheme = SCHEME_MIDDLE;
    check_same_bits(system, device, 1);
}

static void two_to_a_water(int device)
{
    System *system = system_of("fwef", 40, SOLVENT_VACUUM);
    system->settings.dynamics.thermostat = THERMOSTAT_BUSSI;
    check_same_bits(system, device, 2);
}

static void other_points_keep_their_kernels(int device)
{
    for (int kind = 0; kind < 3; kind++) {
        System *system = system_of("ew", 27, SOLVENT_PME);
        DynamicsSettings &dynamics = system->settings.dynamics;
        if (kind == 0)
            dynamics.constrained = system->settings.omitted = BONDS_NONE;
        if (kind == 1)
            system->given.mass[1] = 2; /* one HDO */
        if (kind == 2)
            dynamics.barostat = BAROSTAT_BERENDSEN;
        Run *run = run_begin(system, device);
        assert_int_equal(integrator_of(run).points_per_water, 0);
        assert_false(integrator_of(run).publishes);
        run_end(run);
        system_destroy(system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_GPUS(among_other_molecules_with_volume_trials),
                                       ON_GPUS(in_two_blocks_under_the_middle_integrator),
                                       ON_GPUS(two_to_a_water), ON_GPUS(other_points_keep_their_kernels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
