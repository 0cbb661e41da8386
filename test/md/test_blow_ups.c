/* Each kind of blow-up stops with its step and atom, and leaves a good state. */
#include <string.h>

#include "fixture.h"

static Snapshot kept, replayed;

static void assert_mentions(const Error *error, const char *text)
{
    if (!strstr(error->message, text))
        fail_msg("\"%s\" lacks \"%s\"", error->message, text);
}

/* Returns the step of the state that the engine kept. */
static long long check_blow_up(System *system, int device, const char *what, const char *where)
{
    Run *run = run_begin(system, device);
    run_save(run, &replayed);
    assert_int_equal(CALL(run, advance, 200, NULL), BW_ERROR_UNSTABLE);
    assert_mentions(&run->error, what);
    assert_mentions(&run->error, where);
    run_save(run, &kept);
    run_end(run);
    if (kept.state.step > 0)
        simulate(system, device, kept.state.step, &replayed);
    assert_same_bits(&kept, &replayed);
    system_destroy(system);
    return kept.state.step;
}

static void colliding_atoms_are_named(int device)
{
    /* 2.2 A a step: the second step leaves them 0.2 A apart. */
    System *system = system_create((Layout){"a", 2, 4.6, SOLVENT_VACUUM});
    system->given.mass[0] = system->given.mass[1] = 1e6;
    system->start.velocity[0] = dvec(2.2 / (0.001 * TIME_FACTOR), 0, 0);
    system->start.velocity[1] = dvec(0, 0, 0);
    assert_in_range(check_blow_up(system, device, "force", "step 3") + 1, 1, 3);
}

static void a_runaway_atom_is_named(int device)
{
    System *system = system_mixture();
    system->start.velocity[4].y = 1e200;
    assert_int_equal(check_blow_up(system, device, "step 1", "atom 5"), 0);
}

static void each_solver_reports_its_failure(int device)
{
    const char *const patterns[] = {"aw", "a1", "a3", "a4"};
    for (int p = 0; p < 4; p++) {
        System *system = system_create((Layout){patterns[p], 2, 8, SOLVENT_VACUUM});
        const DVec *position = system->start.position;
        const DVec sideways =
            dvec_cross(dvec_sub(position[2], position[1]), dvec_sub(position[p == 1 ? 0 : 3], position[1]));
        system->start.velocity[2] =
            dvec_scale(sideways, 3 / (0.001 * TIME_FACTOR * sqrt(dvec_dot(sideways, sideways))));
        assert_int_equal(check_blow_up(system, device, "constraints", "atom 2"), 0);
    }
}

static void a_collapsing_cell_is_reported(int device)
{
    for (int barostat = BAROSTAT_BERENDSEN; barostat <= BAROSTAT_MONTE_CARLO; barostat++) {
        System *system = system_create((Layout){"a", 8, 5.6, SOLVENT_PME});
        system->settings.dynamics.barostat = (Barostat)barostat;
        system->settings.dynamics.volume_interval = 1;
        system->settings.dynamics.pressure = 2e5;
        check_blow_up(system, device, "cell", "cutoff");
        assert_true(cell_least_width(&kept.cell) > 11);
    }
}

static void the_engine_goes_on_once_the_cause_is_gone(int device)
{
    System *system = system_mixture();
    simulate(system, device, 3, &replayed);
    Run *run = run_begin(system, device);
    kept = system->start;
    kept.velocity[0].x = 1e4;
    MUST(run, set_velocities, kept.velocity, MEMORY_HOST);
    assert_int_equal(CALL(run, advance, 3, NULL), BW_ERROR_UNSTABLE);
    MUST(run, set_velocities, system->start.velocity, MEMORY_HOST);
    run_advance(run, 3);
    run_save(run, &kept);
    assert_same_bits(&kept, &replayed);
    run_end(run);
    system_destroy(system);
}

static void values_that_are_not_finite_are_refused(int device)
{
    System *system = system_mixture();
    Run *run = run_begin(system, device);
    run_save(run, &replayed);
    kept = system->start;
    kept.position[3].z = NAN;
    kept.velocity[1].x = INFINITY;
    assert_int_equal(CALL(run, set_positions, kept.position, MEMORY_HOST), BW_ERROR_ARGUMENT);
    assert_mentions(&run->error, "atom 4");
    assert_int_equal(CALL(run, set_velocities, kept.velocity, MEMORY_HOST), BW_ERROR_ARGUMENT);
    run_save(run, &kept);
    assert_same_bits(&kept, &replayed);
    run_end(run);
    system_destroy(system);
}

static void an_atom_without_mass_has_forces_but_no_dynamics(int device)
{
    System *system = system_create((Layout){"a", 3, 4, SOLVENT_VACUUM});
    system->given.mass[1] = 0;
    Run *run = run_begin(system, device);
    MUST(run, evaluate, 0, NULL);
    assert_int_equal(CALL(run, advance, 1, NULL), BW_ERROR_INPUT);
    assert_mentions(&run->error, "atom 2");
    run_end(run);
    system_destroy(system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(colliding_atoms_are_named),
                                       ON_EVERY_BACKEND(a_runaway_atom_is_named),
                                       ON_EVERY_BACKEND(each_solver_reports_its_failure),
                                       ON_EVERY_BACKEND(a_collapsing_cell_is_reported),
                                       ON_EVERY_BACKEND(the_engine_goes_on_once_the_cause_is_gone),
                                       ON_EVERY_BACKEND(values_that_are_not_finite_are_refused),
                                       ON_EVERY_BACKEND(an_atom_without_mass_has_forces_but_no_dynamics)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
