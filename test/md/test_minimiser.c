/* Minimisation: known minima, clashes, constraints, and noise in the energy. */
#include "fixture.h"
#include "md/minimiser_math.h"

static Snapshot found, expected;

static MinimiserReport minimise(Run *run, long long cycles)
{
    MinimiserReport report = {0};
    MUST(run, minimise, cycles, &report);
    run_save(run, &found);
    return report;
}

static void every_method_finds_the_tetrahedron(int device)
{
    for (int method = MINIMISER_CONJUGATE_GRADIENT; method <= MINIMISER_STEEPEST_DESCENT; method++) {
        System *system = system_create((Layout){"a", 4, 3.3, SOLVENT_VACUUM});
        system->start.position[3] = dvec_add(system->start.position[0], dvec(1, 1, 3));
        system->settings.minimiser.method = (MinimiserMethod)method;
        Run *run = run_begin(system, device);
        const MinimiserReport report = minimise(run, 200);
        assert_true(report.finished);
        assert_true(report.cycles < 200 && report.rms_gradient <= 1e-4);
        assert_close(total_energy(&report.energies), -6 * 595.0 * 595 / (4 * 582000), 1e-5);
        run_end(run);
        system_destroy(system);
    }
}

static void reports_describe_the_engines_positions(int device)
{
    System *system = system_mixture();
    system_restrain(system, 0, 3);
    Run *run = run_begin(system, device);
    double last = INFINITY;
    for (int leg = 1; leg <= 6; leg++) {
        const MinimiserReport report = minimise(run, 4);
        Energies energies = {0};
        MUST(run, evaluate, WANT_ENERGY, &energies);
        assert_int_equal(report.cycles, 4 * leg);
        assert_close(total_energy(&report.energies), total_energy(&energies), 1e-3);
        assert_true(total_energy(&energies) < last);
        assert_true(report.max_gradient > report.rms_gradient);
        assert_close(constraint_error(&run->topology, found.position), 0, 1e-8);
        last = total_energy(&energies);
    }

    /* Positions begin a new minimisation, and one call gives what six did. */
    expected = found;
    MUST(run, set_positions, system->start.position, MEMORY_HOST);
    assert_int_equal(minimise(run, 24).cycles, 24);
    assert_close(greatest_distance(found.position, expected.position, MAX_ATOMS), 0, 0);
    run_end(run);
    system_destroy(system);
}

static void a_constrained_minimum_is_reached(int device)
{
    System *system = system_create((Layout){"w", 2, 3, SOLVENT_VACUUM});
    system->start.position[1].x += 0.1;
    system->settings.minimiser.gradient_tolerance = 1e-3;
    Run *run = run_begin(system, device);
    const MinimiserReport report = minimise(run, 400);
    assert_true(report.finished && report.rms_gradient <= 1e-3);
    assert_close(constraint_error(&run->topology, found.position), 0, 1e-8);
    assert_close(distance(found.position[0], found.position[3]), 2.77, 0.05); /* a hydrogen bond */
    run_end(run);
    system_destroy(system);
}

static void clashes_open(int device)
{
    System *system = system_create((Layout){"a4", 27, 4.4, SOLVENT_PME});
    system->settings.omitted = system->settings.dynamics.constrained = BONDS_NONE;
    const double gaps[] = {0.01, 0.2, 0.7, 1.5};
    for (int k = 0; k < 4; k++) { /* an argon atom into each of four methanes */
        DVec *argon = system->start.position + 12 * (ptrdiff_t)k;
        argon[0] = dvec_add(argon[1], dvec(gaps[k], 0, 0));
    }
    Run *run = run_begin(system, device);
    assert_int_equal(CALL(run, evaluate, 0, NULL), BW_ERROR_UNSTABLE);
    const MinimiserReport report = minimise(run, 80);
    assert_true(total_energy(&report.energies) < 0);
    assert_true(report.max_gradient < 5);
    run_advance(run, 5);
    run_end(run);
    system_destroy(system);
}

static void coincident_atoms_are_an_error(int device)
{
    System *system = system_create((Layout){"a", 2, 4, SOLVENT_VACUUM});
    system->start.position[1] = system->start.position[0];
    Run *run = run_begin(system, device);
    MinimiserReport report = {0};
    assert_int_equal(CALL(run, minimise, 50, &report), BW_ERROR_UNSTABLE);
    run_end(run);
    system_destroy(system);
}

/* A bowl with stiffnesses from 1 to 1000, whose energy is known only as a float near 1e5. */
static void rounding_of_the_energy_does_not_stop_the_descent(void **state)
{
    (void)state;
    enum {
        COUNT = 30
    };
    DVec best[COUNT] = {0}, best_force[COUNT] = {0}, direction[COUNT] = {0}, trial[COUNT] = {0},
         force[COUNT] = {0};
    const MinimiserSettings settings = {MINIMISER_CONJUGATE_GRADIENT, 0, 0.01, 1e-6};
    Minimiser minimiser = {0};
    for (int i = 0; i < COUNT; i++)
        best[i] = dvec(0.3, -0.2, 0.1);
    while (!minimiser.finished && minimiser.cycles < 2000) {
        MinimiserSums sums = {0};
        double energy = 1e5;
        for (int i = 0; i < COUNT; i++) {
            trial[i] = dvec_add_scaled(best[i], direction[i], minimiser.step);
            force[i] = dvec_scale(trial[i], -pow(1000, i / (COUNT - 1.0)));
            energy -= 0.5 * dvec_dot(force[i], trial[i]);
            const MinimiserSums terms = minimiser_terms(force[i], best_force[i], direction[i]);
            minimiser_sums_add(&sums, &terms);
        }
        sums.energy = sums.energy_size = (float)energy;
        minimiser_decide(&minimiser, &sums, &settings, 3 * COUNT);
        for (int i = 0; i < COUNT; i++) {
            best[i] = minimiser.accept ? trial[i] : best[i];
            best_force[i] = minimiser.accept ? force[i] : best_force[i];
            direction[i] = minimiser_direction(&minimiser, direction[i], best_force[i]);
        }
    }
    assert_close(minimiser.rms_gradient, 0, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(every_method_finds_the_tetrahedron),
                                       ON_EVERY_BACKEND(reports_describe_the_engines_positions),
                                       ON_EVERY_BACKEND(a_constrained_minimum_is_reached),
                                       ON_EVERY_BACKEND(clashes_open),
                                       ON_EVERY_BACKEND(coincident_atoms_are_an_error),
                                       cmocka_unit_test(rounding_of_the_energy_does_not_stop_the_descent)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
