/* What only the GPU's PME has: a pair list that ages, a tree of boxes, FFTs of its own, rational functions.
 */
#include <stdlib.h>

#include "core/replicate.h"
#include "pme/direct/ewald_rational.h"
#include "pme/pme_math.h"
#include "support/backends.h"
#include "support/synthetic.h"

enum {
    SIDE = 10,
    LATTICE_ATOMS = SIDE * SIDE * SIDE
};

#define SPACING 4.3
#define R4_STRENGTH 1000.0

static DVec random_unit(unsigned long long *random)
{
    const double z = 2 * synthetic_uniform(random) - 1, turn = 2 * PI * synthetic_uniform(random);
    return dvec(sqrt(1 - z * z) * cos(turn), sqrt(1 - z * z) * sin(turn), z);
}

/* Atoms near a cubic lattice, with only an r^-4 term: even a pair at the cutoff pulls far harder than
 * rounding. */
static Synthetic lattice(unsigned long long *random)
{
    const double edge = SIDE * SPACING;
    Synthetic system = synthetic_build((Recipe){1, {edge, edge, edge}, .ions = LATTICE_ATOMS, .r4_term = 1});
    for (int atom = 0; atom < LATTICE_ATOMS; atom++) {
        const int x = atom % SIDE, y = atom / SIDE % SIDE, z = atom / SIDE / SIDE;
        system.position[atom] = dvec_add_scaled(dvec_scale(random_unit(random), 0.2), dvec(x, y, z), SPACING);
    }
    for (int pair = 0; pair < system.given.lj_type_count * system.given.lj_type_count; pair++) {
        system.given.lj_a[pair] = system.given.lj_b[pair] = 0;
        system.given.lj_c[pair] = R4_STRENGTH;
    }
    system.settings.terms = TERM_LJ;
    system.settings.pme.remove_net_force = 0;
    system.settings.pme.grid[0] = system.settings.pme.grid[1] = system.settings.pme.grid[2] = 12;
    synthetic_prepare(&system);
    return system;
}

/* By a sum over all atoms. Returns 0 if a pair is so near the cutoff that rounding decides. */
static int lattice_force(const Synthetic *system, int atom, DVec *force)
{
    const double edge = system->cell.length[0], cutoff2 = system->settings.cutoff * system->settings.cutoff;
    *force = dvec(0, 0, 0);
    for (int other = 0; other < LATTICE_ATOMS; other++) {
        DVec d = dvec_sub(system->position[atom], system->position[other]);
        d = dvec_add_scaled(d, dvec(rint(d.x / edge), rint(d.y / edge), rint(d.z / edge)), -edge);
        const double r2 = dvec_dot(d, d);
        if (fabs(r2 - cutoff2) < 1e-4)
            return 0;
        if (other != atom && r2 < cutoff2)
            *force = dvec_add_scaled(*force, d, -4 * R4_STRENGTH / (r2 * r2 * r2));
    }
    return 1;
}

/* `force` is that of one or more copies of the lattice. */
static void expect_every_pair(const Synthetic *system, DVec *force, int copies)
{
    const double weakest_pair = 4 * R4_STRENGTH / pow(system->settings.cutoff, 5);
    int checked = 0;
    for (int atom = 0; atom < LATTICE_ATOMS; atom++) {
        DVec expected = {0, 0, 0};
        if (!lattice_force(system, atom, &expected))
            continue;
        checked++;
        for (int copy = 0; copy < copies; copy++) {
            const DVec miss = dvec_sub(force[copy * LATTICE_ATOMS + atom], expected);
            assert_close(sqrt(dvec_dot(miss, miss)), 0, 0.5 * weakest_pair);
        }
    }
    assert_true(checked > LATTICE_ATOMS * 9 / 10);
    free(force);
}

/* All atoms fly straight and equally fast, the worst case for a list, until they have used up more than its
 * skin. */
static void fly_and_check(int device, double shrink)
{
    unsigned long long random = 3;
    Synthetic system = lattice(&random);
    Engine *engine = synthetic_engine(&system, device);
    Error error;
    for (int step = 0; step < 18; step++) {
        expect_every_pair(&system, evaluate_engine(engine, LATTICE_ATOMS).force, 1);
        unsigned long long heading = 5;
        for (int atom = 0; atom < LATTICE_ATOMS; atom++)
            system.position[atom] =
                dvec_add_scaled(dvec_scale(system.position[atom], shrink), random_unit(&heading), 0.1);
        const double edge = system.cell.length[0] * shrink;
        cell_set_lengths(&system.cell, edge, edge, edge);
        assert_int_equal(engine->ops->set_cell(engine, &system.cell, &error), BW_OK);
        assert_int_equal(engine->ops->set_positions(engine, system.position, MEMORY_HOST, &error), BW_OK);
    }
    engine->ops->destroy(engine);
    synthetic_free(&system);
}

static void an_ageing_list_misses_no_pair(int device)
{
    fly_and_check(device, 1);
}

static void an_ageing_list_misses_no_pair_as_the_cell_shrinks(int device)
{
    fly_and_check(device, 0.995);
}

/* The lattice falls towards its centre, to eight times the density that the list was made for. */
static void collapse(const Synthetic *system, int device, int evaluates, DVec *end)
{
    enum {
        STEPS = 16
    };
    Engine *engine = synthetic_engine(system, device);
    Error error;
    const double centre = SIDE * SPACING / 2,
                 time = STEPS * system->settings.dynamics.time_step * TIME_FACTOR;
    for (int atom = 0; atom < LATTICE_ATOMS; atom++)
        end[atom] = dvec_scale(dvec_sub(dvec(centre, centre, centre), system->position[atom]), 0.5 / time);
    assert_ok(engine->ops->set_velocities(engine, end, MEMORY_HOST, &error), &error);
    const size_t bytes = engine->ops->device_bytes(engine);
    for (int step = 0; step < STEPS; step++) {
        assert_ok(engine->ops->advance(engine, 1, NULL, &error), &error);
        if (evaluates)
            assert_ok(engine->ops->evaluate(engine, 0, NULL, &error), &error);
    }
    assert_true(engine->ops->device_bytes(engine) > bytes);
    assert_ok(engine->ops->get_positions(engine, end, MEMORY_HOST, &error), &error);
    engine->ops->destroy(engine);
}

static void an_evaluation_that_grows_the_list_leaves_the_trajectory(int device)
{
    static DVec plain[LATTICE_ATOMS], evaluated[LATTICE_ATOMS];
    unsigned long long random = 7;
    Synthetic system = lattice(&random);
    collapse(&system, device, 0, plain);
    collapse(&system, device, 1, evaluated);
    assert_memory_equal(evaluated, plain, sizeof plain);
    synthetic_free(&system);
}

/* Enough atoms for the top level of the tree of boxes. */
static void a_large_system_has_the_forces_of_its_tile(int device)
{
    unsigned long long random = 11;
    Synthetic tile = lattice(&random), system = {.settings = tile.settings, .cell = tile.cell};
    const int tiling[3] = {5, 4, 4}, copies = 5 * 4 * 4;
    Error error;
    assert_int_equal(topology_replicate(&tile.given, copies, &system.given, &error), BW_OK);
    system.position = calloc((size_t)copies * LATTICE_ATOMS, sizeof(DVec));
    assert_non_null(system.position);
    for (int atom = 0; atom < copies * LATTICE_ATOMS; atom++) {
        const int copy = atom / LATTICE_ATOMS, x = copy % tiling[0], y = copy / tiling[0] % tiling[1],
                  z = copy / tiling[0] / tiling[1];
        system.position[atom] =
            dvec_add_scaled(tile.position[atom % LATTICE_ATOMS], dvec(x, y, z), SIDE * SPACING);
    }
    cell_set_lengths(&system.cell, tiling[0] * SIDE * SPACING, tiling[1] * SIDE * SPACING,
                     tiling[2] * SIDE * SPACING);
    synthetic_prepare(&system);
    expect_every_pair(&tile, synthetic_evaluate(&system, device).force, copies);
    synthetic_free(&system);
    synthetic_free(&tile);
}

/* The Ewald coefficient is so large that the reciprocal sum is the whole force, and that every mode counts.
 */
static void check_grid(int device, int nx, int ny, int nz)
{
    Synthetic system = synthetic_build((Recipe){2, {20, 21, 22}, {85, 95, 100}, .ions = 21});
    system.settings.terms = TERM_COULOMB;
    system.settings.pme.ewald_coefficient = 4;
    system.settings.pme.grid[0] = nx;
    system.settings.pme.grid[1] = ny;
    system.settings.pme.grid[2] = nz;
    synthetic_prepare(&system);
    const Evaluation got = synthetic_evaluate(&system, device),
                     expected = synthetic_evaluate(&system, TEST_CPU);
    const double energy = expected.energies.term[ENERGY_COULOMB];
    assert_close(relative_rms(got.force, expected.force, 21), 0, 5e-5);
    assert_close(got.energies.term[ENERGY_COULOMB], energy, 1e-5 * fabs(energy));
    free(got.force);
    free(expected.force);
    synthetic_free(&system);
}

/* Each radix, as the outer and as the inner pass, on each axis. */
static void every_fft_radix_agrees_with_the_cpu(int device)
{
    static const int sizes[] = {9, 16, 25, 27, 36, 64, 75, 81, 100, 144, 225, 256};
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        check_grid(device, sizes[s], 15, 12);
        check_grid(device, 12, sizes[s], 12);
        check_grid(device, 12, 15, sizes[s]);
    }
}

static void every_specialised_fft_agrees_with_the_cpu(int device)
{
    static const int sizes[] = {48, 54, 60, 64, 72, 80, 90, 96};
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        check_grid(device, sizes[s], 15, 12);
        check_grid(device, 12, sizes[s], sizes[s]);
    }
}

/* A size of 7 or 11 takes any grid to the kernels for large ones. Each radix, one to three passes, a factor
 * that no radix covers, and a line so long that a block takes fewer. */
static void lines_of_any_length_agree_with_the_cpu(int device)
{
    static const int sizes[] = {13, 14, 16, 18, 39, 44, 90, 135, 192, 250, 256, 512};
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        check_grid(device, sizes[s], 7, 11);
        check_grid(device, 11, sizes[s], 7);
        check_grid(device, 7, 11, sizes[s]);
    }
}

/* Against the bare Coulomb force and energy at the distance 1 / beta. */
static void the_rational_functions_follow_erfc(void **state)
{
    (void)state;
    const double betas[] = {0.2, 0.3486, 0.3947, 0.7};
    for (size_t b = 0; b < sizeof betas / sizeof *betas; b++) {
        const double beta = betas[b];
        const EwaldRationals rationals = ewald_rationals(beta);
        for (int point = 0; point <= 2000; point++) {
            const double r = RATIONAL_RANGE / beta * point / 2000;
            const float r2 = (float)(r * r);
            const PairTerm exact = ewald_excluded_term(r2, 1, beta);
            assert_close(rational_ewald_scale(&rationals, r2, 0) * r, exact.scale * r, 6e-7 * beta * beta);
            assert_close(rational_ewald_energy(&rationals, r2, 0), exact.energy, 4e-7 * beta);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(an_ageing_list_misses_no_pair),
                                       ON_EVERY_BACKEND(an_ageing_list_misses_no_pair_as_the_cell_shrinks),
                                       ON_GPUS(an_evaluation_that_grows_the_list_leaves_the_trajectory),
                                       ON_EVERY_BACKEND(a_large_system_has_the_forces_of_its_tile),
                                       ON_GPUS(every_fft_radix_agrees_with_the_cpu),
                                       ON_GPUS(every_specialised_fft_agrees_with_the_cpu),
                                       ON_GPUS(lines_of_any_length_agree_with_the_cpu),
                                       cmocka_unit_test(the_rational_functions_follow_erfc)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
