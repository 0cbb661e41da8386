/* Random numbers, the target temperature and the three thermostats. */
#include "fixture.h"
#include "md/thermostat_math.h"
#include "statistics.h"

enum {
    SAMPLES = 5000
};

static double series[SAMPLES];
static Snapshot plain, scaled;

static void random_numbers_have_their_distributions(void **state)
{
    (void)state;
    for (int axis = 0; axis < 4; axis++) {
        for (int k = 0; k < SAMPLES; k++) {
            const Vec v = random_normal_vec(random_key(3, RANDOM_LANGEVIN, k / 50), k % 50);
            const double value[] = {v.x, v.y, v.z, (v.x + v.y + v.z) / sqrt(3)};
            series[k] = 4 + value[axis];
        }
        assert_moments(series, SAMPLES, 4, 1, 0.005);
    }
    const double counts[] = {1, 2, 3, 50, 1e6};
    for (int c = 0; c < 5; c++) {
        for (int k = 0; k < SAMPLES; k++)
            series[k] = random_chi_squared(random_key(3, RANDOM_BUSSI_GAMMA, k), counts[c]);
        assert_moments(series, SAMPLES, counts[c], 2 * counts[c], 0.03);
    }
}

static void every_part_of_the_key_counts(void **state)
{
    (void)state;
    /* Random123's known answer for a counter and a key of zeros. */
    const uint32_t base = random_bits(random_key(0, RANDOM_VELOCITY, 0), 0).v[0];
    assert_int_equal(base, 0x6627e8d5);
    assert_int_not_equal(base, random_bits(random_key(1ULL << 32, RANDOM_VELOCITY, 0), 0).v[0]);
    assert_int_not_equal(base, random_bits(random_key(0, RANDOM_LANGEVIN, 0), 0).v[0]);
    assert_int_not_equal(base, random_bits(random_key(0, RANDOM_VELOCITY, 1LL << 32), 0).v[0]);
    assert_int_not_equal(base, random_bits(random_key(0, RANDOM_VELOCITY, 0), 1).v[0]);
}

/* The targets are those that sander's velocity scaling shows for the same ramps. */
static void ramps_follow_sander(int device)
{
    System *system = system_create((Layout){"a", 4, 5, SOLVENT_VACUUM});
    DynamicsSettings *dynamics = &system->settings.dynamics;
    dynamics->thermostat = THERMOSTAT_BERENDSEN;
    dynamics->ramp_count = 3;
    dynamics->ramp[0] = (Ramp){2, 7, .from = 100, .to = 600};
    dynamics->ramp[1] = (Ramp){5, 8, .from = 900, .to = 600};
    dynamics->ramp[2] = (Ramp){11, 0, .from = 50, .to = 400};
    system->start.state.step = 1000; /* ramps count the steps of this run */
    const double expected[] = {250, 250, 100, 200, 300, 900, 800, 700, 600, 250, 250, 50, 50};
    Run *run = run_begin(system, device);
    MUST(run, set_temperature, 250);
    for (size_t step = 0; step < sizeof expected / sizeof expected[0]; step++)
        assert_close(run_advance(run, 1).target_temperature, expected[step], 1e-9);
    run_end(run);
    system_destroy(system);
}

static double kinetic_of(const Topology *topology, const DVec *velocity)
{
    double kinetic = 0;
    for (int i = 0; i < topology->atom_count; i++)
        kinetic += 0.5 * topology->mass[i] * dvec_dot(velocity[i], velocity[i]);
    return kinetic;
}

static void berendsen_scales_by_sanders_factor(int device)
{
    System *system = system_create((Layout){"w", 8, 3.5, SOLVENT_VACUUM});
    const StepReport report = simulate(system, device, 1, &plain);
    system->settings.dynamics.thermostat = THERMOSTAT_BERENDSEN;
    system->settings.dynamics.temperature = 600;
    system->settings.dynamics.temperature_time = 0.02;
    simulate(system, device, 1, &scaled);
    const double before = kinetic_of(&system->given, system->start.velocity);
    const double after = kinetic_of(&system->given, plain.velocity), target = 24 * BOLTZMANN * 600;
    assert_close(kinetic_of(&system->given, scaled.velocity) / after,
                 1 + 0.1 * (target - report.kinetic) / (before + after), 1e-7);
    assert_close(scaled.state.previous_kinetic, after, 1e-6);
    assert_close(greatest_distance(plain.position, scaled.position, MAX_ATOMS), 0, 1e-12);
    system_destroy(system);
}

static void rescaling_leaves_a_system_at_rest_alone(int device)
{
    System *system = system_create((Layout){"a", 2, 5, SOLVENT_VACUUM});
    system->settings.terms = 0;
    draw_velocities(&system->given, 0, 1, system->start.velocity);
    const Thermostat thermostats[] = {THERMOSTAT_BERENDSEN, THERMOSTAT_BUSSI};
    for (int t = 0; t < 2; t++) {
        system->settings.dynamics.thermostat = thermostats[t];
        assert_close(simulate(system, device, 3, &scaled).kinetic, 0, 0);
    }
    system_destroy(system);
}

static void friction_damps_as_in_sander(int device)
{
    System *system = system_create((Layout){"a", 3, 5, SOLVENT_VACUUM});
    system->settings.terms = 0;
    system->settings.dynamics.thermostat = THERMOSTAT_LANGEVIN;
    system->settings.dynamics.friction = 200;
    system->settings.dynamics.temperature = 0;
    const StepReport report = simulate(system, device, 1, &scaled);
    assert_close(distance(scaled.velocity[1], dvec_scale(system->start.velocity[1], 0.9 / 1.1)), 0, 1e-14);
    assert_close(report.kinetic, kinetic_of(&system->given, system->start.velocity) / 1.1, 1e-7);
    system_destroy(system);
}

/* Eight rigid waters in free flight: 48 degrees of freedom. */
static void check_canonical(int device, Thermostat thermostat)
{
    System *system = system_create((Layout){"w", 8, 5, SOLVENT_VACUUM});
    system->settings.terms = 0;
    DynamicsSettings *dynamics = &system->settings.dynamics;
    dynamics->thermostat = thermostat;
    dynamics->temperature = 350;
    dynamics->temperature_time = 0.004;
    dynamics->friction = thermostat == THERMOSTAT_LANGEVIN ? 125 : 0;
    const int count = device_is_emulated(device) ? SAMPLES / 20 : SAMPLES;
    Run *run = run_begin(system, device);
    run_advance(run, 30);
    for (int k = 0; k < count; k++)
        series[k] = run_advance(run, 6).kinetic;
    const double kt = BOLTZMANN * 350;
    assert_moments(series, count, 24 * kt, 24 * kt * kt, 0.4 / sqrt(count));
    run_end(run);
    system_destroy(system);
}

static void langevin_kinetic_energy_is_canonical(int device)
{
    check_canonical(device, THERMOSTAT_LANGEVIN);
}

static void bussi_kinetic_energy_is_canonical(int device)
{
    check_canonical(device, THERMOSTAT_BUSSI);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_numbers_have_their_distributions),
                                       cmocka_unit_test(every_part_of_the_key_counts),
                                       ON_EVERY_BACKEND(ramps_follow_sander),
                                       ON_EVERY_BACKEND(berendsen_scales_by_sanders_factor),
                                       ON_EVERY_BACKEND(rescaling_leaves_a_system_at_rest_alone),
                                       ON_EVERY_BACKEND(friction_damps_as_in_sander),
                                       ON_EVERY_BACKEND(langevin_kinetic_energy_is_canonical),
                                       ON_EVERY_BACKEND(bussi_kinetic_energy_is_canonical)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
