/* The plain pair kernel, which the benchmarks run, misses no pair while its list ages. Through the public
 * API.
 *
 * Atoms fly along x in parallel lanes, so they meet almost head on and never collide. They are too heavy to
 * be deflected, and the change of an atom's velocity therefore gives the sum of its forces over all steps,
 * those that report nothing included. One pair missed at one step shows in that sum. */
#include <math.h>
#include <stdlib.h>

#include "bornwald.h"
#include "support/backends.h"
#include "support/synthetic.h"

enum {
    SIDE = 16, /* lanes along y and along z */
    PER_LANE = 4,
    TILE_ATOMS = SIDE * SIDE * PER_LANE
};

#define LANE_GAP 3.25
#define ATOM_GAP 10.75 /* within a lane */
#define LENGTH (PER_LANE * ATOM_GAP)
#define WIDTH (SIDE * LANE_GAP)
#define CUTOFF 8.0
#define STRIDE 0.1 /* A per step: two atoms use up the list's skin in 15 steps */
#define TIME_STEP 0.001
#define MASS 1e9

/* At the cutoff, both terms pull with WEAKEST_PAIR. The Ewald coefficient is so small that the direct sum is
 * Coulomb's law and the mesh exerts no force. */
#define WEAKEST_PAIR 0.1
#define CHARGE (CUTOFF * sqrt(WEAKEST_PAIR))
#define DISPERSION (WEAKEST_PAIR * pow(CUTOFF, 7) / 6)
#define EWALD_COEFFICIENT 1e-3

typedef struct Flyer {
    double start[3], stride, charge;
    int has_lj; /* one atom in three, as in water, so that some clusters skip half of that term and some do
                   not */
} Flyer;

typedef struct Flight {
    int steps;
    int copies;          /* of the tile, stacked along z */
    double moving_share; /* of the lanes */
} Flight;

static void place_flyers(Flyer *flyer, double moving_share)
{
    unsigned long long random = 3;
    for (int lane = 0; lane < SIDE * SIDE; lane++) {
        const int y = lane % SIDE, z = lane / SIDE;
        const double phase = synthetic_uniform(&random), heading = synthetic_uniform(&random) < 0.5 ? -1 : 1;
        const double stride = synthetic_uniform(&random) < moving_share ? heading * STRIDE : 0;
        for (int place = 0; place < PER_LANE; place++)
            *flyer++ = (Flyer){.start = {(place + phase) * ATOM_GAP, y * LANE_GAP, z * LANE_GAP},
                               .stride = stride,
                               .charge = place % 2 ? CHARGE : -CHARGE,
                               .has_lj = synthetic_uniform(&random) < 1.0 / 3};
    }
}

static double nearest_image(double difference, double edge)
{
    return difference - edge * rint(difference / edge);
}

/* The force on an atom, summed over all atoms and steps. Returns false if a pair comes so near the cutoff
 * that rounding decides. */
static bool sum_forces(const Flyer *flyers, const Flyer *atom, int steps, double sum[3])
{
    for (const Flyer *other = flyers; other < flyers + TILE_ATOMS; other++) {
        double d[3] = {0, nearest_image(atom->start[1] - other->start[1], WIDTH),
                       nearest_image(atom->start[2] - other->start[2], WIDTH)};
        if (other == atom || hypot(d[1], d[2]) > CUTOFF)
            continue;
        for (int step = 0; step < steps; step++) {
            d[0] = nearest_image(atom->start[0] - other->start[0] + step * (atom->stride - other->stride),
                                 LENGTH);
            const double r = sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
            if (fabs(r - CUTOFF) < 2e-5)
                return false;
            if (r > CUTOFF)
                continue;
            const double attraction = atom->has_lj && other->has_lj ? 6 * DISPERSION / pow(r, 8) : 0;
            for (int axis = 0; axis < 3; axis++)
                sum[axis] += d[axis] * (atom->charge * other->charge / (r * r * r) - attraction);
        }
    }
    return true;
}

static bw_system *create_system(const Flyer *flyer, int copies)
{
    double charge[TILE_ATOMS], mass[TILE_ATOMS];
    int type[TILE_ATOMS];
    for (int atom = 0; atom < TILE_ATOMS; atom++) {
        charge[atom] = flyer[atom].charge;
        mass[atom] = MASS;
        type[atom] = flyer[atom].has_lj;
    }
    const double a[4] = {0}, b[4] = {0, 0, 0, DISPERSION};
    bw_system *tile = NULL, *system = NULL;
    bw_error error;
    assert_ok(bw_system_create(TILE_ATOMS, &tile, &error), &error);
    assert_ok(bw_system_set_atom_reals(tile, BW_ATOM_AMBER_CHARGE, TILE_ATOMS, charge, &error), &error);
    assert_ok(bw_system_set_atom_reals(tile, BW_ATOM_MASS, TILE_ATOMS, mass, &error), &error);
    assert_ok(bw_system_set_lj(tile, 2, a, b, &error), &error);
    assert_ok(bw_system_set_atom_ints(tile, BW_ATOM_LJ_TYPE, TILE_ATOMS, type, &error), &error);
    assert_ok(bw_system_replicate(tile, copies, &system, &error), &error);
    bw_system_destroy(tile);
    return system;
}

static bw_context *create_context(const Flyer *flyer, int copies, int device)
{
    bw_system *system = create_system(flyer, copies);
    bw_options *options = NULL;
    bw_context *context = NULL;
    bw_error error;
    assert_ok(bw_options_create(&options, &error), &error);
    assert_ok(bw_options_set_real(options, BW_OPTION_CUTOFF, CUTOFF, &error), &error);
    assert_ok(bw_options_set_real(options, BW_OPTION_PME_EWALD_COEFFICIENT, EWALD_COEFFICIENT, &error),
              &error);
    assert_ok(bw_options_set_real(options, BW_OPTION_TIME_STEP, TIME_STEP, &error), &error);
    assert_ok(bw_options_set_int(options, BW_OPTION_MOMENTUM_INTERVAL, 0, &error), &error);
    for (int axis = 0; axis < 3; axis++)
        assert_ok(bw_options_set_int(options, BW_OPTION_PME_GRID_X + axis, 12, &error), &error);
    const double cell[6] = {LENGTH, WIDTH, copies * WIDTH, 90, 90, 90};
    assert_ok(bw_context_create(system, options, cell, device, &context, &error), &error);
    bw_options_destroy(options);
    bw_system_destroy(system);
    return context;
}

static void fly(Flight flight, int device)
{
    static Flyer flyer[TILE_ATOMS];
    place_flyers(flyer, flight.moving_share);
    const int atoms = flight.copies * TILE_ATOMS;
    const double time_step = TIME_STEP * BW_TIME_FACTOR;
    double(*position)[3] = calloc(atoms, sizeof *position), (*velocity)[3] = calloc(atoms, sizeof *velocity);
    assert_true(position && velocity);
    for (int atom = 0; atom < atoms; atom++) {
        const int copy = atom / TILE_ATOMS;
        for (int axis = 0; axis < 3; axis++)
            position[atom][axis] = flyer[atom % TILE_ATOMS].start[axis] + (axis == 2 ? copy * WIDTH : 0);
        velocity[atom][0] = flyer[atom % TILE_ATOMS].stride / time_step;
    }

    bw_context *context = create_context(flyer, flight.copies, device);
    bw_error error;
    assert_ok(bw_context_set_positions(context, atoms, *position, 0, &error), &error);
    assert_ok(bw_context_set_velocities(context, atoms, *velocity, 0, &error), &error);
    assert_ok(bw_context_advance(context, flight.steps, 0, &error), &error);
    assert_ok(bw_context_get_velocities(context, atoms, *velocity, 0, &error), &error);
    bw_context_destroy(context);

    int checked = 0;
    for (int first = 0; first < TILE_ATOMS; first++) {
        double expected[3] = {0};
        if (!sum_forces(flyer, &flyer[first], flight.steps, expected))
            continue;
        checked++;
        for (int atom = first; atom < atoms; atom += TILE_ATOMS) {
            velocity[atom][0] -= flyer[first].stride / time_step;
            for (int axis = 0; axis < 3; axis++)
                assert_close(velocity[atom][axis] * MASS / time_step, expected[axis], 0.25 * WEAKEST_PAIR);
        }
    }
    assert_true(checked > TILE_ATOMS * 9 / 10);
    free(position);
    free(velocity);
}

/* Past several builds of the list, and the sort at step 64. */
static void steps_miss_no_pair(int device)
{
    fly((Flight){.steps = 80, .copies = 1, .moving_share = 1}, device);
}

/* A cluster at rest reads fewer shells of its list than one that moves. */
static void steps_miss_no_pair_when_few_atoms_move(int device)
{
    fly((Flight){.steps = 30, .copies = 1, .moving_share = 0.1}, device);
}

/* From 16,000 atoms on, as in JAC, one warp takes a cluster's whole list. */
static void steps_of_a_large_system_miss_no_pair(int device)
{
    fly((Flight){.steps = device_is_emulated(device) ? 4 : 80, .copies = 16, .moving_share = 1}, device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(steps_miss_no_pair),
                                       ON_EVERY_BACKEND(steps_miss_no_pair_when_few_atoms_move),
                                       ON_GPUS(steps_of_a_large_system_miss_no_pair)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
