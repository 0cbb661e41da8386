/* Shares of the energy, potentials and exact areas, against evaluations, formulas and quadrature. */
#include <stdlib.h>
#include <string.h>

#include "analysis/caps.h"
#include "analysis/kernels.h"
#include "analysis/potential.h"
#include "analysis/shares.h"
#include "support/backends.h"
#include "support/synthetic.h"

static const Recipe EVERYTHING = {.seed = 5,
                                  .length = {21, 22, 23},
                                  .angle = {80, 100, 70},
                                  .chains = 3,
                                  .ions = 3,
                                  .waters = 50,
                                  .water_points = 1,
                                  .r4_term = 1,
                                  .own_lj14_table = 1,
                                  .restraints = 4,
                                  .scatter = 2};

enum {
    POINT_COUNT = 37
};

typedef struct Analysed {
    Evaluation evaluation;
    TermEnergies *share;
    Potential *potential;
    Potential at_point[POINT_COUNT];
} Analysed;

static Analysed analyse(const Synthetic *system, int device, int threads)
{
    const Topology *topology = &system->topology;
    const int atoms = topology->atom_count;
    Error error = {BW_OK, ""};
    Engine *engine = synthetic_engine(system, TEST_CPU);
    Analysed result = {.evaluation = evaluate_engine(engine, atoms),
                       .share = allocate(atoms, sizeof(TermEnergies), &error),
                       .potential = allocate(atoms, sizeof(Potential), &error)};
    DVec *position = allocate((size_t)atoms + topology->restraint_count, sizeof *position, &error);
    assert_true(result.share && result.potential && position);
    assert_ok(engine->ops->get_positions(engine, position, MEMORY_HOST, &error), &error);
    assert_ok(engine->ops->get_references(engine, position + atoms, &error), &error);
    engine->ops->destroy(engine);
    Scene scene = {topology, &system->settings, position, &system->cell, position + atoms, 0, threads, NULL};
    DVec point[POINT_COUNT];
    for (int p = 0; p < POINT_COUNT; p++)
        point[p] = dvec(1.7 * p - 20, 0.3 * p, 40 - 2.9 * p);
    if (device != TEST_CPU) {
        int is_done = 0;
        assert_ok(kernels_create(device, &scene.kernels, &error), &error);
        assert_ok(kernels_sum_near(&scene, POINT_COUNT, point, result.at_point, &is_done, &error), &error);
        assert_true(is_done);
    }
    assert_ok(potential_at_points(&scene, POINT_COUNT, point, result.at_point, &error), &error);
    assert_ok(shares_of_atoms(&scene, result.share, &error), &error);
    assert_ok(potential_at_atoms(&scene, result.potential, &error), &error);
    kernels_destroy(scene.kernels);
    free(position);
    return result;
}

static void analysed_free(Analysed *analysed)
{
    free(analysed->evaluation.force);
    free(analysed->share);
    free(analysed->potential);
}

static void shares_add_up_to_every_periodic_term(int device)
{
    for (int order = 4; order <= 6; order++) {
        Synthetic system = synthetic_build(EVERYTHING);
        system.settings.pme.order = order;
        system.settings.force_switch = order == 5 ? 6 : 0;
        system.settings.dielectric = order == 6 ? 2 : 1;
        synthetic_prepare(&system);
        Analysed found = analyse(&system, device, 1);
        for (int term = 0; term < ENERGY_TERMS; term++) {
            const double total = found.evaluation.energies.term[term];
            double sum = 0;
            for (int i = 0; i < system.topology.atom_count; i++)
                sum += found.share[i][term];
            assert_true(total != 0 || term == ENERGY_GB || term == ENERGY_SURFACE);
            assert_close(sum, total, 1e-6);
        }
        analysed_free(&found);
        synthetic_free(&system);
    }
}

static void the_bits_do_not_depend_on_the_threads(void **state)
{
    (void)state;
    Synthetic system = synthetic_build(EVERYTHING);
    synthetic_prepare(&system);
    Analysed one = analyse(&system, TEST_CPU, 1), three = analyse(&system, TEST_CPU, 3);
    assert_memory_equal(one.share, three.share, system.topology.atom_count * sizeof *one.share);
    assert_memory_equal(one.potential, three.potential, system.topology.atom_count * sizeof *one.potential);
    analysed_free(&one);
    analysed_free(&three);
    synthetic_free(&system);
}

static void assert_same_potential(Potential found, Potential expected)
{
    const DVec difference = dvec_sub(found.field, expected.field);
    assert_close(found.value, expected.value, 1e-9);
    assert_close(sqrt(dvec_dot(difference, difference)), 0, 1e-9);
}

/* The cell is wide enough for the kernels to skip tiles. */
static void each_atom_has_the_same_on_a_gpu(int device)
{
    Recipe recipe = EVERYTHING;
    recipe.length[0] = 45;
    recipe.waters = 200;
    recipe.cutoff = 6;
    Synthetic system = synthetic_build(recipe);
    synthetic_prepare(&system);
    Analysed expected = analyse(&system, TEST_CPU, 1), found = analyse(&system, device, 1);
    assert_memory_not_equal(found.share, expected.share, system.topology.atom_count * sizeof *found.share);
    for (int i = 0; i < system.topology.atom_count; i++) {
        for (int term = 0; term < ENERGY_TERMS; term++)
            assert_close(found.share[i][term], expected.share[i][term], 1e-9);
        assert_same_potential(found.potential[i], expected.potential[i]);
    }
    for (int p = 0; p < POINT_COUNT; p++)
        assert_same_potential(found.at_point[p], expected.at_point[p]);
    analysed_free(&expected);
    analysed_free(&found);
    synthetic_free(&system);
}

static Cap cap_about(DVec axis, double cosine, int owner)
{
    return (Cap){dvec_scale(axis, 1 / sqrt(dvec_dot(axis, axis))), cosine, sqrt(1 - cosine * cosine), owner};
}

static void simple_caps_have_their_areas(void **state)
{
    (void)state;
    const DVec x = dvec(1, 0, 0), y = dvec(0, 1, 0), z = dvec(0, 0, 1), down = dvec(0, 0, -1);
    const struct {
        int count;
        Cap cap[3];
        double area;
    } cases[] = {
        {0, {cap_about(z, 0, 0)}, 4 * PI},
        {1, {cap_about(z, 0.3, 0)}, 2.6 * PI},
        {1, {cap_about(z, -1, 0)}, 0},
        {2, {cap_about(z, 0.3, 0), cap_about(z, 0.3, 1)}, 2.6 * PI},    /* the same twice */
        {2, {cap_about(z, 0.3, 0), cap_about(down, 0.5, 1)}, 1.6 * PI}, /* a belt */
        {2, {cap_about(z, 0.3, 0), cap_about(down, -0.3, 1)}, 0},       /* complements */
        {2, {cap_about(z, sqrt(0.5), 0), cap_about(x, sqrt(0.5), 1)}, 4 * PI * sqrt(0.5)}, /* they touch */
        {2, {cap_about(z, 0, 0), cap_about(x, 0, 1)}, PI}, /* a rim through the other's centre */
        {3, {cap_about(z, 0, 0), cap_about(x, 0, 1), cap_about(y, 0, 2)}, PI / 2},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        Cap cap[3];
        memcpy(cap, cases[c].cap, sizeof cap);
        assert_close(caps_exposed_area(cap, cases[c].count), cases[c].area, 1e-10);
    }
}

static void random_caps_agree_with_counted_points(void **state)
{
    (void)state;
    enum {
        POINTS = 40000,
        MOST = 30
    };
    unsigned long long random = 7;
    SpherePoints points;
    sphere_points_init(&points);
    for (int count = 2; count <= MOST; count++) {
        Cap cap[MOST];
        for (int k = 0; k < count; k++) {
            double number[4];
            for (int n = 0; n < 4; n++)
                number[n] = synthetic_uniform(&random);
            const double least = count < 8 ? -0.5 : 0.5;
            cap[k] = cap_about(dvec(number[0] - 0.5, number[1] - 0.5, number[2] - 0.5),
                               least + (1 - least) * number[3], k);
        }
        const double area = caps_exposed_area(cap, count);
        double share[MOST], counted[MOST] = {0}, exposed = 0;
        caps_shares(&points, cap, count, share);
        for (int p = 0; p < POINTS; p++) {
            const double z = 1 - (2.0 * p + 1) / POINTS, turn = p * PI * (3 - sqrt(5));
            const DVec point = dvec(sqrt(1 - z * z) * cos(turn), sqrt(1 - z * z) * sin(turn), z);
            int over[MOST], covering = 0;
            for (int k = 0; k < count; k++)
                if (dvec_dot(point, cap[k].axis) > cap[k].cosine)
                    over[covering++] = k;
            exposed += covering == 0 ? 4 * PI / POINTS : 0;
            for (int k = 0; k < covering; k++)
                counted[over[k]] += 4 * PI / POINTS / covering;
        }
        assert_close(area, exposed, 0.01);
        for (int k = 0; k < count; k++)
            assert_close(share[k] * (4 * PI - area), counted[k], 0.25); /* five of the coarse points */
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(shares_add_up_to_every_periodic_term),
                                       ON_GPUS(each_atom_has_the_same_on_a_gpu),
                                       cmocka_unit_test(the_bits_do_not_depend_on_the_threads),
                                       cmocka_unit_test(simple_caps_have_their_areas),
                                       cmocka_unit_test(random_caps_agree_with_counted_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
