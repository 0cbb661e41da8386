/* Constant-energy dynamics: the update, constraints, conservation laws and net motion. */
#include "fixture.h"
#include "md/constraint_groups.h"

static Snapshot before, after;

static void steps_follow_the_leapfrog_formula(int device)
{
    System *system = system_create((Layout){"w3a", 6, 4, SOLVENT_VACUUM});
    system->settings.omitted = system->settings.dynamics.constrained = BONDS_NONE;
    Run *run = run_begin(system, device);
    StepReport first = {0};
    DVec force[MAX_ATOMS] = {0};
    MUST(run, start, &first);
    MUST(run, get_forces, force, MEMORY_HOST, (Delivery){0});
    const StepReport second = run_advance(run, 1);
    run_save(run, &after);

    const double h = 0.001 * TIME_FACTOR;
    double kinetic = 0;
    for (int i = 0; i < run->topology.atom_count; i++) {
        const double mass = run->topology.mass[i];
        const DVec v0 = system->start.velocity[i], v = dvec_add_scaled(v0, force[i], 0.5 * h / mass);
        assert_close(distance(after.velocity[i], v), 0, 1e-12);
        assert_close(distance(after.position[i], dvec_add_scaled(system->start.position[i], v, h)), 0, 1e-12);
        kinetic += 0.5 * mass * dvec_dot(v0, v0);
    }
    assert_close(first.kinetic, kinetic, 1e-6);
    assert_close(second.kinetic, kinetic, 1e-6);
    assert_close(total_energy(&second.energies), total_energy(&first.energies), 1e-6);
    run_end(run);
    system_destroy(system);
}

static void velocity_limit_clips_each_component(int device)
{
    System *system = system_create((Layout){"a", 2, 50, SOLVENT_VACUUM});
    system->settings.dynamics.velocity_limit = 2;
    system->start.velocity[0] = dvec(30, -30, 1);
    simulate(system, device, 1, &after);
    assert_close(distance(after.velocity[0], dvec(2, -2, 1)), 0, 1e-8);
    system_destroy(system);
}

static void groups_cover_each_atom_once_and_colours_share_none(void **state)
{
    (void)state;
    System *system = system_create((Layout){"wed1234ra", 9, 5, SOLVENT_VACUUM});
    system->settings.dynamics.constrained = BONDS_ALL;
    Run *run = run_begin(system, TEST_CPU);
    ConstraintGroups groups = {0};
    assert_ok(constraint_groups_create(&run->topology, GROUPS_FOR_DYNAMICS, &groups, &run->error),
              &run->error);
    assert_int_equal(groups.water_count, 2);
    assert_int_equal(groups.water_shape_count, 1);
    assert_int_equal(groups.shake_cluster_count, 3);
    assert_int_equal(groups.coupled_count, 3);
    assert_int_equal(groups.coupled_atom_count, 3 + 5 + 8);
    assert_int_equal(groups.constraint_count, 3 + 4 + 8);
    assert_int_equal(groups.free_count, 1);
    for (int c = 0; c < groups.colour_count; c++) {
        int uses[MAX_ATOMS] = {0};
        for (int k = groups.colour_start[c]; k < groups.colour_start[c + 1]; k++)
            for (int end = 0; end < 2; end++)
                assert_int_equal(uses[groups.constraint[k].atom[end]]++, 0);
    }
    constraint_groups_free(&groups);
    run_end(run);
    system_destroy(system);
}

/* What defines the constrained step, by plain SHAKE far past convergence. */
static void reference_step(const Topology *topology, const Snapshot *from, double h, DVec *position)
{
    for (int i = 0; i < topology->atom_count; i++)
        position[i] = dvec_add_scaled(from->position[i], from->velocity[i], h);
    for (int k = 0; k < 500 * topology->constraint_count; k++) {
        const Constraint *constraint = &topology->constraint[k % topology->constraint_count];
        const int i = constraint->atom[0], j = constraint->atom[1];
        const DVec old = dvec_sub(from->position[i], from->position[j]),
                   now = dvec_sub(position[i], position[j]);
        const double wi = 1 / topology->mass[i], wj = 1 / topology->mass[j];
        const double g = (constraint->length * constraint->length - dvec_dot(now, now)) /
                         (2 * (wi + wj) * dvec_dot(old, now));
        position[i] = dvec_add_scaled(position[i], old, g * wi);
        position[j] = dvec_add_scaled(position[j], old, -g * wj);
    }
}

static void every_solver_agrees_with_converged_shake(int device)
{
    System *system = system_create((Layout){"wd1234rw", 40, 6, SOLVENT_VACUUM});
    system->settings.terms = 0;
    system->settings.dynamics.constrained = BONDS_ALL;
    system->settings.dynamics.constraint_tolerance = 1e-12;
    system->settings.dynamics.time_step = 0.004;
    system->given.mass[0] = 11.968; /* one repartitioned water */
    system->given.mass[1] = system->given.mass[2] = 3.024;
    for (int i = 0; i < system->given.atom_count; i++) /* and none starts with the right lengths */
        system->start.position[i].x += 0.01 * sin(i);
    Run *run = run_begin(system, device);
    run_advance(run, 1);
    run_save(run, &after);
    const double h = 0.004 * TIME_FACTOR;
    reference_step(&run->topology, &system->start, h, before.position);
    assert_close(greatest_distance(after.position, before.position, run->topology.atom_count), 0, 1e-10);
    for (int i = 0; i < run->topology.atom_count; i++)
        assert_close(
            distance(dvec_add_scaled(system->start.position[i], after.velocity[i], h), after.position[i]), 0,
            1e-12);
    run_end(run);
    system_destroy(system);
}

static void constraints_hold_to_the_tolerance(int device)
{
    System *system = system_mixture();
    system->settings.dynamics.constrained = BONDS_ALL;
    system->settings.dynamics.constraint_tolerance = 1e-6;
    system->settings.dynamics.time_step = 0.002;
    Run *run = run_begin(system, device);
    for (int leg = 0; leg < 3; leg++) {
        run_advance(run, 4);
        run_save(run, &after);
        assert_close(constraint_error(&run->topology, after.position), 0, 1e-6);
    }
    const ExtraPoint *point = &run->topology.extra_point[0];
    assert_int_equal(run->topology.extra_point_count, 2);
    assert_close(distance(after.position[point->atom], after.position[point->parent]), 0.15, 1e-9);
    assert_close(distance(after.velocity[point->atom], dvec(0, 0, 0)), 0, 0);
    run_end(run);
    system_destroy(system);
}

/* Over 0.1 ps, in kT per degree of freedom. */
static double energy_excursion(System *system, int device, double time_step)
{
    system->settings.dynamics.time_step = time_step;
    Run *run = run_begin(system, device);
    const StepReport first = run_advance(run, 2); /* the first step takes out what constraints forbid */
    double greatest = 0;
    for (int leg = 0; leg < 20; leg++) {
        const StepReport report = run_advance(run, llround(0.005 / time_step));
        greatest = fmax(greatest, fabs(total_energy(&report.energies) + report.kinetic -
                                       total_energy(&first.energies) - first.kinetic));
    }
    greatest /= BOLTZMANN * 300 * degrees_of_freedom(&run->topology, &run->settings);
    run_end(run);
    return greatest;
}

static void energy_error_is_small_and_of_second_order(int device)
{
    System *system = system_create((Layout){"wed1234r", 8, 4.4, SOLVENT_VACUUM});
    const double coarse = energy_excursion(system, device, 0.001),
                 fine = energy_excursion(system, device, 0.0005);
    assert_close(coarse, 0, 5e-3);
    assert_close(coarse / fine, 4, 1);
    system_destroy(system);
}

static void energy_is_conserved_under_pme(int device)
{
    System *system = system_mixture();
    assert_close(energy_excursion(system, device, 0.001), 0, 5e-3);
    system_destroy(system);
}

static void net_momenta(const Topology *topology, const Snapshot *snapshot, DVec *linear, DVec *angular)
{
    *linear = *angular = dvec(0, 0, 0);
    for (int i = 0; i < topology->atom_count; i++) {
        const DVec momentum = dvec_scale(snapshot->velocity[i], topology->mass[i]);
        *linear = dvec_add(*linear, momentum);
        *angular = dvec_add(*angular, dvec_cross(snapshot->position[i], momentum));
    }
}

static void check_net_motion(int device, Layout layout, double freedom)
{
    System *system = system_create(layout);
    system->settings.dynamics.momentum_interval = 5;
    system->start.state.step = 1; /* the count goes on from an earlier run */
    Run *run = run_begin(system, device);
    assert_close(degrees_of_freedom(&run->topology, &run->settings), freedom, 0);
    const DVec zero = {0, 0, 0};
    DVec linear0 = zero, angular0 = zero, linear = zero, angular = zero;
    net_momenta(&run->topology, &system->start, &linear0, &angular0);
    run_advance(run, 3);
    run_save(run, &after);
    net_momenta(&run->topology, &after, &linear, &angular);
    assert_true(distance(linear0, zero) > 1);
    assert_close(distance(linear, linear0), 0, 1e-4);
    if (layout.solvent != SOLVENT_PME)
        assert_close(distance(angular, angular0), 0, 1e-3);

    /* Rotation is removed about the positions half a step back, which a run without removal tells. */
    run_advance(run, 1);
    run_save(run, &after);
    system->settings.dynamics.momentum_interval = 0;
    simulate(system, device, 4, &before);
    for (int i = 0; i < run->topology.atom_count; i++)
        after.position[i] = dvec_add_scaled(after.position[i], before.velocity[i], -0.0005 * TIME_FACTOR);
    net_momenta(&run->topology, &after, &linear, &angular);
    assert_close(distance(linear, zero), 0, 1e-6);
    if (layout.solvent != SOLVENT_PME)
        assert_close(distance(angular, zero), 0, 1e-5);
    run_end(run);
    system_destroy(system);
}

static void net_motion_is_conserved_and_then_removed(int device)
{
    check_net_motion(device, (Layout){"we3", 27, 4.4, SOLVENT_PME}, 9 * (6 + 6 + 9) - 3);
    check_net_motion(device, (Layout){"we3", 6, 4, SOLVENT_VACUUM}, 2 * (6 + 6 + 9) - 6);
    check_net_motion(device, (Layout){"a", 2, 4, SOLVENT_VACUUM}, 0); /* linear: the inertia has no inverse */
    check_net_motion(device, (Layout){"a", 1, 4, SOLVENT_VACUUM}, 0);
}

static void friction_and_restraints_keep_net_motion(void **state)
{
    (void)state;
    Topology topology = {.atom_count = 10, .constraint_count = 4, .extra_point_count = 1};
    Settings settings = {0};
    settings_default(&settings);
    assert_close(degrees_of_freedom(&topology, &settings), 20, 0);
    topology.restraint_count = 1;
    assert_close(degrees_of_freedom(&topology, &settings), 23, 0);
    topology.restraint_count = 0;
    settings.dynamics.thermostat = THERMOSTAT_LANGEVIN;
    settings.dynamics.friction = 1;
    assert_int_equal(net_motion_interval(&topology, &settings), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(steps_follow_the_leapfrog_formula),
                                       ON_EVERY_BACKEND(velocity_limit_clips_each_component),
                                       cmocka_unit_test(groups_cover_each_atom_once_and_colours_share_none),
                                       ON_EVERY_BACKEND(every_solver_agrees_with_converged_shake),
                                       ON_EVERY_BACKEND(constraints_hold_to_the_tolerance),
                                       ON_EVERY_BACKEND(energy_error_is_small_and_of_second_order),
                                       ON_EVERY_BACKEND(energy_is_conserved_under_pme),
                                       ON_EVERY_BACKEND(net_motion_is_conserved_and_then_removed),
                                       cmocka_unit_test(friction_and_restraints_keep_net_motion)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
