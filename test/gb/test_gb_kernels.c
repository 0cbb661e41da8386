/* Many atoms: gradients, every kernel family against the CPU, and the same bits however a result is reached.
 */
#include <stdlib.h>
#include <string.h>

#include "gb/cluster.h"
#include "gb/oracle.h"

#define GPU_TOLERANCE 2e-5

typedef struct Variant {
    int model; /* 0: SOLVENT_VACUUM */
    double salt, radius_cutoff, cutoff, force_switch;
    int surface, types, r4_term;
    unsigned without_terms;
} Variant;

static const Variant VARIANT[] = {
    {.model = 1, .radius_cutoff = 9999},
    {.model = 2, .salt = 0.2, .radius_cutoff = 8},
    {.model = 5, .radius_cutoff = 9, .cutoff = 8.5, .surface = 1},
    {.model = 7, .radius_cutoff = 9.5, .salt = 0.1},
    {.model = 8, .radius_cutoff = 13, .salt = 0.1, .cutoff = 12},
    {.model = 8, .radius_cutoff = 999},
    {.model = 6, .surface = 1},
    {.model = 0, .cutoff = 9},
    {.model = 0, .cutoff = 10, .force_switch = 4, .r4_term = 1},
    {.model = 5, .radius_cutoff = 25, .types = 70},
    {.model = 5, .radius_cutoff = 25, .without_terms = TERM_COULOMB},
    {.model = 2, .radius_cutoff = 25, .without_terms = TERM_LJ},
    {.model = 1, .radius_cutoff = 25, .without_terms = TERM_GB},
};

enum {
    VARIANTS = sizeof VARIANT / sizeof VARIANT[0]
};

static Synthetic build(Variant variant, int atoms)
{
    const int types = variant.types ? variant.types : 5;
    Synthetic system = cluster_build(atoms, types, variant.model ? variant.model : 1, 7);
    Settings *settings = &system.settings;
    settings->solvent = variant.model ? SOLVENT_GB : SOLVENT_VACUUM;
    settings->terms &= ~variant.without_terms;
    settings->cutoff = variant.cutoff;
    settings->force_switch = variant.force_switch;
    settings->gb.salt = variant.salt;
    settings->gb.solute_dielectric = 1.5;
    settings->gb.surface = variant.surface;
    settings->gb.surface_tension = 0.05;
    if (variant.radius_cutoff > 0)
        settings->gb.radius_cutoff = variant.radius_cutoff;
    Error error;
    if (variant.r4_term)
        system.given.lj_c = duplicate(system.given.lj_b, (size_t)types * types, sizeof(double), &error);
    return system;
}

static double energy_after_move(Engine *engine, Synthetic *system, int atom, DVec move)
{
    const DVec before = system->position[atom];
    system->position[atom] = dvec_add(before, move);
    Outcome outcome = outcome_of(engine, system);
    system->position[atom] = before;
    assert_ok(outcome.status, &outcome.error);
    outcome_free(&outcome);
    return total_energy(&outcome.energies);
}

/* Of the CPU's energy: a float's has too few digits. */
static void forces_match_finite_differences(int device)
{
    const DVec direction = dvec(0.48, -0.6, 0.64);
    const double h = 2e-5;
    for (int v = 0; v < VARIANTS; v++) {
        Synthetic system = build(VARIANT[v], 70);
        Outcome outcome = cluster_run(&system, device, v % family_count(device));
        assert_ok(outcome.status, &outcome.error);
        Engine *engine = cluster_engine(&system, TEST_CPU, 0);
        for (int atom = 0; atom < 70; atom += 3) {
            const double fall = energy_after_move(engine, &system, atom, dvec_scale(direction, -h)) -
                                energy_after_move(engine, &system, atom, dvec_scale(direction, h));
            assert_close(dvec_dot(outcome.force[atom], direction), fall / (2 * h), 5e-4);
        }
        engine->ops->destroy(engine);
        outcome_free(&outcome);
        synthetic_free(&system);
    }
}

static void compare_families_with_cpu(Synthetic *system, int device, int first_family)
{
    Outcome expected = cluster_run(system, TEST_CPU, 0);
    for (int family = first_family; family < family_count(device); family++) {
        Outcome outcome = cluster_run(system, device, family);
        assert_same_outcome(&outcome, &expected, system->given.atom_count, GPU_TOLERANCE);
        outcome_free(&outcome);
    }
    outcome_free(&expected);
}

static void any_atom_count_matches_the_definition(int device)
{
    static const int COUNT[] = {1, 2, 3, 15, 16, 17, 31, 32, 33, 63, 64, 65, 97, 129};
    for (size_t n = 0; n < sizeof COUNT / sizeof COUNT[0]; n++) {
        Synthetic system = build(VARIANT[n % 3], COUNT[n]);
        Outcome outcome = cluster_run(&system, TEST_CPU, 0);
        for (int atom = 0; atom < COUNT[n]; atom++)
            assert_close(1 / outcome.born[atom], oracle_inverse_born(&system, atom, NULL), 1e-7);
        assert_close(outcome.energies.term[ENERGY_GB], oracle_energy(&system, outcome.born), 1e-8);
        if (device != TEST_CPU)
            compare_families_with_cpu(&system, device, 0);
        outcome_free(&outcome);
        synthetic_free(&system);
    }
}

/* The second half stands far enough off for the loop that ignores Born radii, and for the cutoffs. */
static Synthetic build_in_two_parts(Variant variant, int atoms)
{
    Synthetic system = build(variant, atoms);
    for (int atom = 96; atom < atoms; atom++)
        system.position[atom].z += 45;
    return system;
}

static void every_variant_matches_the_cpu(int device)
{
    for (int v = 0; v < VARIANTS; v++) {
        Synthetic system = build_in_two_parts(VARIANT[v], 230);
        compare_families_with_cpu(&system, device, 0);
        synthetic_free(&system);
    }
}

/* More than one group of tiles; on a real GPU, more groups than a warp looks at in one go. */
static void boxes_lose_no_pair(int device)
{
    Synthetic system = build(VARIANT[2], device_is_emulated(device) ? 1100 : 34000);
    /* A pair that rounding carries across the cutoff would count as an error. */
    for (int atom = 0; atom < system.given.atom_count; atom++) {
        const DVec r = system.position[atom];
        system.position[atom] = dvec(rint(16 * r.x) / 16, rint(16 * r.y) / 16, rint(16 * r.z) / 16);
    }
    system.settings.cutoff = sqrt(72 + 1.0 / 512);
    system.settings.threads = 0;
    compare_families_with_cpu(&system, device, 2);
    synthetic_free(&system);
}

static void assert_same_bits(const Outcome *outcome, const Outcome *expected, int atoms)
{
    assert_ok(outcome->status, &outcome->error);
    assert_memory_equal(outcome->energies.term, expected->energies.term, sizeof expected->energies.term);
    assert_memory_equal(outcome->force, expected->force, atoms * sizeof(DVec));
    if (expected->born)
        assert_memory_equal(outcome->born, expected->born, atoms * sizeof(double));
}

static void forces_have_the_same_bits_without_energies(int device)
{
    enum {
        ATOMS = 170
    };
    for (int n = 0; n < VARIANTS * family_count(device); n++) {
        Synthetic system = build_in_two_parts(VARIANT[n % VARIANTS], ATOMS);
        Engine *engine = cluster_engine(&system, device, n / VARIANTS);
        Outcome outcome = outcome_of(engine, &system);
        Error error;
        DVec force[ATOMS];
        assert_ok(engine->ops->evaluate(engine, 0, NULL, &error), &error);
        assert_ok(engine->ops->get_forces(engine, force, MEMORY_HOST, (Delivery){0}, &error), &error);
        assert_memory_equal(force, outcome.force, sizeof force);
        engine->ops->destroy(engine);
        outcome_free(&outcome);
        synthetic_free(&system);
    }
}

static void poisoned_buffers_change_no_bit(int device)
{
    const int is_real_gpu = device != TEST_CPU && !device_is_emulated(device);
    const int repeats = is_real_gpu ? 1000 : 2, atoms = is_real_gpu ? 701 : 101;
    for (int n = 0; n < 2 * family_count(device); n++) {
        Synthetic system = build(VARIANT[2 + 2 * (n % 2)], atoms);
        Outcome clean = cluster_run(&system, device, n / 2);
        system.settings.poison_buffers = 1;
        Engine *engine = cluster_engine(&system, device, n / 2);
        for (int repeat = 0; repeat < repeats; repeat++) {
            Outcome outcome = outcome_of(engine, &system);
            assert_same_bits(&outcome, &clean, atoms);
            outcome_free(&outcome);
        }
        engine->ops->destroy(engine);
        outcome_free(&clean);
        synthetic_free(&system);
    }
}

static void threads_change_no_bit(int device)
{
    Synthetic system = build(VARIANT[2], 300);
    Outcome alone = cluster_run(&system, device, 0);
    system.settings.threads = 3;
    Outcome shared = cluster_run(&system, device, 0);
    assert_same_bits(&shared, &alone, 300);
    outcome_free(&alone);
    outcome_free(&shared);
    synthetic_free(&system);
}

static void new_radii_act_as_in_a_new_engine(int device)
{
    for (int family = 0; family < family_count(device); family++) {
        Synthetic system = build(VARIANT[0], 70);
        system.settings.gb.model = 5;
        Engine *engine = cluster_engine(&system, device, family);
        Outcome before = outcome_of(engine, &system);
        system.topology.gb_radius[40] = system.given.gb_radius[40] = 4;
        system.topology.charge[3] = system.given.charge[3] = 10;
        Error error;
        assert_ok(engine->ops->reload_parameters(engine, &error), &error);
        Outcome reloaded = outcome_of(engine, &system);
        engine->ops->destroy(engine);
        Outcome fresh = cluster_run(&system, device, family);
        assert_true(fresh.born[40] > before.born[40] + 1);
        assert_same_bits(&reloaded, &fresh, 70);
        outcome_free(&before);
        outcome_free(&reloaded);
        outcome_free(&fresh);
        synthetic_free(&system);
    }
}

static void a_collapse_under_the_surface_term_is_reported(int device)
{
    Synthetic system =
        build((Variant){.model = 6, .surface = 1, .without_terms = TERM_LJ | TERM_COULOMB}, 500);
    for (int atom = 0; atom < 500; atom++)
        system.position[atom] = dvec_scale(system.position[atom], 0.1);
    Outcome outcome = cluster_run(&system, device, 0);
    assert_int_equal(outcome.status, BW_ERROR_UNSTABLE);
    assert_non_null(strstr(outcome.error.message, "atom 2"));
    outcome_free(&outcome);
    synthetic_free(&system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(forces_match_finite_differences),
                                       ON_EVERY_BACKEND(any_atom_count_matches_the_definition),
                                       ON_GPUS(every_variant_matches_the_cpu),
                                       ON_GPUS(boxes_lose_no_pair),
                                       ON_EVERY_BACKEND(forces_have_the_same_bits_without_energies),
                                       ON_EVERY_BACKEND(poisoned_buffers_change_no_bit),
                                       ON_CPU(threads_change_no_bit),
                                       ON_EVERY_BACKEND(new_radii_act_as_in_a_new_engine),
                                       ON_EVERY_BACKEND(a_collapse_under_the_surface_term_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
