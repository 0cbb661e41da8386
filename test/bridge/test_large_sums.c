/* Sums beyond the range of their fixed-point words give the right answer or a named stop. */
#include <stdlib.h>
#include <string.h>

#include "bornwald_team.h"
#include "bridge/host.h"

enum {
    PATCH = 1280, /* atoms on nearly one spot, followed by two probes */
    SIDE = 6,
    IONS = SIDE * SIDE * SIDE,
    STEPS = 8
};

#define HEAVY 1e7 /* amu, so that atoms keep their course */
#define STEP (0.004 * BW_TIME_FACTOR)
#define NEAR 9.0
/* At NEAR the patch pushes a probe by 32,768 kcal/mol/A, the whole range of a 32-bit word, in small terms. */
#define REPULSION (32768.0 / PATCH * pow(NEAR, 13) / 12)

static const double CELL[6] = {60, 60, 60, 90, 90, 90};

typedef struct Bench {
    int atoms;
    bw_system *system;
    bw_options *options;
    bw_team *team;
    bw_context *context;
    double position[PATCH + 2][3], velocity[PATCH + 2][3], force[PATCH + 2][3];
} Bench;

static void fill(Bench *bench, bw_atom_real key, double value)
{
    double values[PATCH + 2];
    for (int atom = 0; atom < bench->atoms; atom++)
        values[atom] = value;
    OK(bw_system_set_atom_reals, bench->system, key, bench->atoms, values);
}

static Bench *bench_create(int atoms, int grid)
{
    Bench *bench = calloc(1, sizeof *bench);
    assert_non_null(bench);
    bench->atoms = atoms;
    OK(bw_system_create, atoms, &bench->system);
    fill(bench, BW_ATOM_MASS, HEAVY);
    OK(bw_options_create, &bench->options);
    OK(bw_options_set_int, bench->options, BW_OPTION_SOLVENT, grid ? BW_SOLVENT_PME : BW_SOLVENT_VACUUM);
    OK(bw_options_set_int, bench->options, BW_OPTION_MOMENTUM_INTERVAL, 0);
    OK(bw_options_set_real, bench->options, BW_OPTION_TIME_STEP, STEP / BW_TIME_FACTOR);
    for (int axis = 0; grid && axis < 3; axis++)
        OK(bw_options_set_int, bench->options, (bw_int_option)(BW_OPTION_PME_GRID_X + axis), grid);
    return bench;
}

static void bench_connect(Bench *bench, const double *cell, int device, int ranks)
{
    if (ranks > 1)
        OK(bw_team_create_local, ranks, device, 0, &bench->team);
    OK(bw_options_set_team, bench->options, bench->team);
    OK(bw_context_create, bench->system, bench->options, cell, device, &bench->context);
    OK(bw_context_set_positions, bench->context, bench->atoms, *bench->position, 0);
    OK(bw_context_set_velocities, bench->context, bench->atoms, *bench->velocity, 0);
}

static void bench_free(Bench *bench)
{
    bw_context_destroy(bench->context);
    bw_team_destroy(bench->team);
    bw_options_destroy(bench->options);
    bw_system_destroy(bench->system);
    free(bench);
}

/* The probes lie on either side of the patch, and close in by `approach` a step. */
static Bench *patch_and_probes(double distance, double approach, int device, int ranks)
{
    Bench *bench = bench_create(PATCH + 2, 12);
    const double a[4] = {0, REPULSION, REPULSION, 0}, b[4] = {0};
    const int type[PATCH + 2] = {[PATCH] = 1, [PATCH + 1] = 1};
    OK(bw_system_set_lj, bench->system, 2, a, b);
    OK(bw_system_set_atom_ints, bench->system, BW_ATOM_LJ_TYPE, bench->atoms, type);
    OK(bw_options_set_real, bench->options, BW_OPTION_CUTOFF, 13);
    for (int atom = 0; atom < bench->atoms; atom++) {
        const int side = atom < PATCH ? 0 : atom == PATCH ? 1 : -1, row = atom / 32;
        const double place[3] = {30 + side * distance, 30 + 0.01 * (atom % 32), 30 + 0.01 * row};
        memcpy(bench->position[atom], place, sizeof place);
        bench->velocity[atom][0] = -side * approach / STEP;
    }
    bench_connect(bench, CELL, device, ranks);
    return bench;
}

/* Along x, on a probe that has moved by `shift`. */
static double push(const Bench *bench, int probe, double shift)
{
    double sum = 0;
    for (int atom = 0; atom < PATCH; atom++) {
        const double *p = bench->position[probe], *q = bench->position[atom];
        const double x = p[0] + shift - q[0], y = p[1] - q[1], z = p[2] - q[2];
        sum += 12 * REPULSION * x / pow(x * x + y * y + z * z, 7);
    }
    return sum;
}

static void many_small_pair_forces_add_up(int device)
{
    double alone[PATCH + 2][3];
    for (int ranks = 1; ranks <= 3; ranks += 2) {
        Bench *bench = patch_and_probes(NEAR, 0, device, ranks);
        OK(bw_context_compute, bench->context, bench->atoms, *bench->position, *bench->force, 0);
        for (int probe = PATCH; probe < PATCH + 2; probe++)
            assert_close(bench->force[probe][0], push(bench, probe, 0), 0.5);
        if (ranks == 1)
            memcpy(alone, bench->force, sizeof alone);
        assert_memory_equal(alone, bench->force, sizeof alone);
        bench_free(bench);
    }
}

/* A probe's momentum is the sum of its forces over the steps. */
static void expect_impulse(double distance, double approach, int steps, int device)
{
    Bench *bench = patch_and_probes(distance, approach, device, 1);
    double after[PATCH + 2][3];
    OK(bw_context_advance, bench->context, steps, 0);
    OK(bw_context_get_velocities, bench->context, bench->atoms, *after, 0);
    for (int probe = PATCH; probe < PATCH + 2; probe++) {
        double sum = 0;
        for (int step = 0; step < steps; step++)
            sum += push(bench, probe, step * STEP * bench->velocity[probe][0]);
        assert_close((after[probe][0] - bench->velocity[probe][0]) * HEAVY / STEP, sum, 1e-3 * fabs(sum));
    }
    bench_free(bench);
}

static void they_add_up_in_plain_steps(int device)
{
    expect_impulse(NEAR, 0, 1, device);
    expect_impulse(NEAR + 3, 1, 4, device);
}

/* A cube of like charges about a node of the grid, which shrinks to a tenth in STEPS steps. */
static Bench *ions(double spacing, int grid, int device, int ranks)
{
    Bench *bench = bench_create(IONS, grid);
    fill(bench, BW_ATOM_AMBER_CHARGE, 16);
    for (int atom = 0; atom < IONS; atom++)
        for (int axis = 0, rest = atom; axis < 3; axis++, rest /= SIDE) {
            const double offset = spacing * (rest % SIDE - 0.5 * (SIDE - 1));
            bench->position[atom][axis] = 30 + offset;
            bench->velocity[atom][axis] = -0.9 * offset / (STEPS * STEP);
        }
    bench_connect(bench, CELL, device, ranks);
    return bench;
}

static void too_much_charge_on_a_node_is_a_named_stop(int device)
{
    static const int GRID[] = {12, 14}; /* one for each family of FFT kernels */
    for (int g = 0; g < 2; g++) {
        Bench *bench = ions(0.3, GRID[g], device, 1 + 2 * g);
        REFUSED(UNSTABLE, "node of the PME grid", bw_context_evaluate, bench->context, 0);
        bench_free(bench);

        bench = ions(2.5, GRID[g], device, 1);
        OK(bw_context_advance, bench->context, 2, 0);
        REFUSED(UNSTABLE, "node of the PME grid", bw_context_advance, bench->context, STEPS - 2, 0);
        bench_free(bench);
    }
}

/* Two atoms this far apart, joined by many springs k r^2. */
static Bench *springs(int count, double k, double distance, int device)
{
    Bench *bench = bench_create(2, 0);
    int(*pair)[2] = calloc((size_t)count, sizeof *pair);
    double *number = calloc(2 * (size_t)count, sizeof *number);
    assert_true(pair && number);
    for (int n = 0; pair && number && n < count; n++) {
        pair[n][1] = 1;
        number[n] = k;
    }
    OK(bw_system_set_urey_bradleys, bench->system, count, (const int *)pair, number, number + count);
    free((void *)pair);
    free(number);
    bench->position[1][0] = distance;
    bench_connect(bench, NULL, device, 1);
    return bench;
}

static void large_forces_add_up_or_stop(int device)
{
    Bench *bench = springs(3, 1 << 24, 1, device);
    OK(bw_context_compute, bench->context, 2, *bench->position, *bench->force, 0);
    assert_close(bench->force[0][0], 3.0 * (1 << 25), 100);
    bench_free(bench);

    bench = springs(128, 1 << 24, 1, device); /* 2^32 in all, which a word would hold as 0 */
    REFUSED(UNSTABLE, "force on atom 1 ", bw_context_evaluate, bench->context, 0);
    bench_free(bench);
}

/* In all more than the 2^33 kcal/mol of the low word. */
static void many_energies_add_up(int device)
{
    const int count = 290000;
    Bench *bench = springs(count, 3, 100, device);
    double energy = 0;
    OK(bw_context_evaluate, bench->context, BW_WANT_ENERGY);
    OK(bw_context_get_result, bench->context, BW_RESULT_POTENTIAL_ENERGY, &energy);
    assert_close(energy, 30000.0 * count, 1e4);
    bench_free(bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(many_small_pair_forces_add_up), ON_EVERY_BACKEND(they_add_up_in_plain_steps),
        ON_GPUS(too_much_charge_on_a_node_is_a_named_stop), ON_EVERY_BACKEND(large_forces_add_up_or_stop),
        ON_EVERY_BACKEND(many_energies_add_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
