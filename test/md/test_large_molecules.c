/* Molecules of many atoms: their pressure, their moves with the cell, and their coupled constraints. */
#include "fixture.h"

static Snapshot expected, found;

/* Makes one molecule of the first `count`, by a bond from the second atom of each to that of the next. */
static void join_molecules(System *system, int count, double stiffness)
{
    Topology *topology = &system->given;
    for (int m = 1; m < count; m++) {
        const int i = topology->residue_start[m - 1] + 1, j = topology->residue_start[m] + 1;
        topology->bond[topology->bond_count++] =
            (Bond){{i, j}, 0, stiffness, distance(system->start.position[i], system->start.position[j])};
    }
}

/* Restraints pull on a large molecule and on small ones, and must stay out of the pressure. */
static void check_berendsen(int device, const char *pattern, int joined)
{
    System *system = system_create((Layout){pattern, 60, 4.4, SOLVENT_PME});
    join_molecules(system, joined, 0);
    system_restrain(system, system->given.residue_start[joined] - 10, 20);
    DynamicsSettings *dynamics = &system->settings.dynamics;
    dynamics->barostat = BAROSTAT_BERENDSEN;
    dynamics->scaling = SCALING_ANISOTROPIC;
    dynamics->pressure_time = 0.1;
    const StepReport unstrained = simulate(system, TEST_CPU, 1, &expected);
    for (int r = 0; r < system->given.restraint_count; r++)
        system->start.reference[r] = dvec_add(system->start.reference[r], dvec(sin(r), cos(r), 1));
    const StepReport first = simulate(system, device, 1, &found);
    for (int d = 0; d < 3; d++) {
        assert_close(first.energies.molecular_virial[d], unstrained.energies.molecular_virial[d], 0.01);
        assert_close(first.energies.virial[d], unstrained.energies.virial[d], 0.01);
        assert_close(first.molecular_kinetic[d], unstrained.molecular_kinetic[d], 1e-6);
    }

    simulate(system, TEST_CPU, 3, &expected);
    simulate(system, device, 3, &found);
    assert_true(fabs(found.cell.length[0] - system->start.cell.length[0]) > 1e-3);
    assert_close(greatest_distance(found.cell.edge, expected.cell.edge, 3), 0, 2e-6);
    assert_close(greatest_distance(found.position, expected.position, MAX_ATOMS), 0, 5e-6);
    assert_close(greatest_distance(found.reference, expected.reference, MAX_ATOMS), 0, 2e-6);

    /* A step that is reported totals its sums in another kernel. */
    Run *run = run_begin(system, device);
    for (int step = 0; step < 3; step++)
        run_advance(run, 1);
    run_save(run, &expected);
    assert_same_bits(&found, &expected);
    run_end(run);
    system_destroy(system);
}

static void berendsen_moves_large_molecules_whole(int device)
{
    check_berendsen(device, "e", 40);
}

/* The GPU takes 128 atoms at a time, and here the 129th is an extra point. */
static void a_frame_may_lie_across_two_batches(int device)
{
    check_berendsen(device, "wwweeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee", 40);
}

/* A chain of 30 rings. Both kinds of sweep have their turn, and one alone. */
static void a_long_chain_meets_each_tolerance(int device)
{
    System *system = system_create((Layout){"r", 30, 5, SOLVENT_VACUUM});
    join_molecules(system, 30, 400);
    system->settings.terms = 0;
    DynamicsSettings *dynamics = &system->settings.dynamics;
    dynamics->constrained = BONDS_ALL;
    dynamics->time_step = 0.002;
    dynamics->constraint_tolerance = 1e-13;
    simulate(system, TEST_CPU, 2, &expected);
    const double tolerance[] = {1e-5, 1e-7, 1e-8, 1e-10};
    for (size_t k = 0; k < sizeof tolerance / sizeof *tolerance; k++) {
        dynamics->constraint_tolerance = tolerance[k];
        Run *run = run_begin(system, device);
        assert_int_equal(run->topology.constraint_count, 30 * 8 + 29);
        run_advance(run, 2);
        run_save(run, &found);
        assert_close(constraint_error(&run->topology, found.position), 0, tolerance[k]);
        assert_close(greatest_distance(found.position, expected.position, MAX_ATOMS), 0, 100 * tolerance[k]);
        run_end(run);
    }
    system_destroy(system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(berendsen_moves_large_molecules_whole),
                                       ON_EVERY_BACKEND(a_frame_may_lie_across_two_batches),
                                       ON_EVERY_BACKEND(a_long_chain_meets_each_tolerance)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
