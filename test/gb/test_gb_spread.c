/* Molecules far apart, where a float no longer holds a coordinate well. */
#include <string.h>

#include "gb/cluster.h"

enum {
    ATOMS = 108,
    FIRST_MOVED = 54, /* within a tile, and the atom at the GPU's origin */
    MODELS = 3
};

#define TOLERANCE 5e-6

static void move_second_half(Synthetic *system, DVec shift)
{
    for (int atom = FIRST_MOVED; atom < ATOMS; atom++)
        system->position[atom] = dvec_add(system->position[atom], shift);
}

static void lose_no_digits(int device)
{
    for (int model = 0; model < MODELS; model++) {
        Synthetic system = cluster_build(ATOMS, 5, model == 0 ? 5 : 8, 3);
        system.settings.gb.surface = model == 1;
        system.settings.cutoff = model == 1 ? 7 : 0;
        system.settings.solvent = model == 2 ? SOLVENT_VACUUM : SOLVENT_GB;
        move_second_half(&system, dvec_scale(dvec(9000, -7000, 8000), model == 1 ? 300 : 1));
        Outcome expected = cluster_run(&system, TEST_CPU, 0);
        for (int family = 0; family < family_count(device); family++) {
            Outcome outcome = cluster_run(&system, device, family);
            assert_same_outcome(&outcome, &expected, ATOMS, TOLERANCE);
            outcome_free(&outcome);
        }
        outcome_free(&expected);
        synthetic_free(&system);
    }
}

static void forces_owe_nothing_to_earlier_positions(int device)
{
    Synthetic system = cluster_build(ATOMS, 5, 5, 3);
    Engine *engine = cluster_engine(&system, device, 1);
    Outcome outcome[3];
    for (int call = 0; call < 3; call++) {
        const double x = system.position[0].x;
        system.position[0].x += call == 1 ? 9000 : 0;
        outcome[call] = outcome_of(engine, &system);
        assert_ok(outcome[call].status, &outcome[call].error);
        system.position[0].x = x;
    }
    assert_memory_equal(outcome[0].force, outcome[2].force, ATOMS * sizeof(DVec));
    for (int call = 0; call < 3; call++)
        outcome_free(&outcome[call]);
    engine->ops->destroy(engine);
    synthetic_free(&system);
}

/* The halves fly apart between the first sort and the second. A new engine goes on with the same bits. */
static void a_run_changes_kernels_at_a_sort(int device)
{
    Synthetic system = cluster_build(ATOMS, 5, 5, 3);
    system.settings.dynamics.momentum_interval = 0;
    move_second_half(&system, dvec(503, 0, 0));
    Error error;
    DVec velocity[ATOMS] = {{0}}, end[2][ATOMS];
    for (int atom = 0; atom < FIRST_MOVED; atom++)
        velocity[atom].x = -19;
    for (int atom = FIRST_MOVED; atom < ATOMS; atom++)
        velocity[atom].x = 19;
    Engine *engine[2] = {cluster_engine(&system, device, 0), NULL};
    assert_ok(engine[0]->ops->set_velocities(engine[0], velocity, MEMORY_HOST, &error), &error);
    assert_ok(engine[0]->ops->advance(engine[0], 16, NULL, &error), &error);
    assert_ok(engine[0]->ops->checkpoint(engine[0], &error), &error);
    assert_ok(engine[0]->ops->get_positions(engine[0], system.position, MEMORY_HOST, &error), &error);
    assert_ok(engine[0]->ops->get_velocities(engine[0], velocity, MEMORY_HOST, &error), &error);
    assert_true(system.position[FIRST_MOVED].x - system.position[0].x > 512);
    engine[1] = synthetic_engine(&system, device);
    assert_ok(engine[1]->ops->set_velocities(engine[1], velocity, MEMORY_HOST, &error), &error);
    for (int e = 0; e < 2; e++) {
        assert_ok(engine[e]->ops->advance(engine[e], 3, NULL, &error), &error);
        assert_ok(engine[e]->ops->get_positions(engine[e], end[e], MEMORY_HOST, &error), &error);
        engine[e]->ops->destroy(engine[e]);
    }
    assert_memory_equal(end[0], end[1], sizeof end[0]);
    synthetic_free(&system);
}

static void an_atom_beyond_all_reach_is_named(int device)
{
    Synthetic system = cluster_build(ATOMS, 5, 5, 3);
    system.position[6].y = 5e6;
    Outcome outcome = cluster_run(&system, device, 2);
    assert_int_equal(outcome.status, BW_ERROR_UNSTABLE);
    assert_non_null(strstr(outcome.error.message, "atom 7 has moved too far"));
    outcome_free(&outcome);
    synthetic_free(&system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_GPUS(lose_no_digits), ON_GPUS(forces_owe_nothing_to_earlier_positions),
        ON_GPUS(a_run_changes_kernels_at_a_sort), ON_GPUS(an_atom_beyond_all_reach_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
