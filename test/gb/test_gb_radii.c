/* Unusual radii: each gets a result that matches the definition, or a refusal that names the atom. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gb/cluster.h"
#include "gb/oracle.h"
#include "gb/radius_check.h"

static void assert_mentions(const char *message, const char *words)
{
    if (!strstr(message, words))
        fail_msg("\"%s\" lacks \"%s\"", message, words);
}

static void each_rule_has_its_refusal(void **state)
{
    (void)state;
    static const struct {
        int model;
        double radius, screen;
        const char *words; /* NULL: accepted */
    } CASE[] = {{1, 0, 0.8, "GB radius 0 A; igb=1 needs more than its offset, 0.09 A"},
                {5, -1.5, 0.8, "radius -1.5 A"},
                {2, 0.09, 0.8, "more than its offset"},
                {2, 0.0901, 0.8, NULL},
                {8, 0.19, 0.8, "0.195141"},
                {8, (double)NAN, 0.8, "finite"},
                {1, (double)INFINITY, 0.8, "finite"},
                {1, 1e30, 0, "finite"},
                {1, 1.5, (double)NAN, "screening factor"},
                {5, 1.5, -(double)INFINITY, "screening factor -inf"},
                {7, 1.5, (double)NAN, NULL},
                {7, 0.97, 0.8, "neck table"},
                {7, 0.98, 0.8, NULL},
                {8, 2.02, 0.8, NULL},
                {8, 2.03, 0.8, "neck table"},
                {1, 7, 0.8, "Set rgbmax to 28"},
                {6, (double)NAN, (double)NAN, NULL}};
    for (size_t n = 0; n < sizeof CASE / sizeof CASE[0]; n++) {
        Synthetic system = cluster_build(20, 1, CASE[n].model, 1);
        system.given.gb_radius[11] = CASE[n].radius;
        system.given.gb_screen[11] = CASE[n].screen;
        Error error;
        const bw_status status = gb_check_radii(&system.given, &system.settings, NULL, NULL, &error);
        assert_int_equal(status, CASE[n].words ? BW_ERROR_INPUT : BW_OK);
        if (CASE[n].words) {
            assert_mentions(error.message, "atom 12 ");
            assert_mentions(error.message, CASE[n].words);
        }
        synthetic_free(&system);
    }
}

static void missing_arrays_are_named(void **state)
{
    (void)state;
    Synthetic system = cluster_build(3, 1, 8, 1);
    Error error;
    Topology lacking = system.given;
    lacking.gb_screen = NULL;
    assert_ok(gb_check_radii(&lacking, &system.settings, NULL, NULL, &error), &error);
    lacking.atomic_number = NULL;
    assert_int_equal(gb_check_radii(&lacking, &system.settings, NULL, NULL, &error), BW_ERROR_INPUT);
    assert_mentions(error.message, "atomic numbers");
    system.settings.gb.model = 1;
    assert_int_equal(gb_check_radii(&lacking, &system.settings, NULL, NULL, &error), BW_ERROR_INPUT);
    assert_mentions(error.message, "SCREEN");
    lacking.gb_radius = NULL;
    assert_int_equal(gb_check_radii(&lacking, &system.settings, NULL, NULL, &error), BW_ERROR_INPUT);
    assert_mentions(error.message, "RADII");
    synthetic_free(&system);
}

static void odd_values_and_unsuited_sets_are_warned_of(void **state)
{
    (void)state;
    Synthetic system = cluster_build(4, 1, 1, 1);
    Topology *topology = &system.given;
    RadiusWarnings warnings;
    int suspect[4] = {0};
    Error error;
    (void)snprintf(topology->radius_set, sizeof topology->radius_set, "modified Bondi radii (mbondi)");
    assert_ok(gb_check_radii(topology, &system.settings, &warnings, suspect, &error), &error);
    assert_string_equal(warnings.odd_values, "");
    assert_string_equal(warnings.unsuited_set, "");
    system.settings.gb.model = 5;
    topology->gb_screen[1] = -0.2;
    topology->gb_radius[2] = 0.5;
    topology->gb_radius[3] = 4;
    assert_ok(gb_check_radii(topology, &system.settings, &warnings, suspect, &error), &error);
    const int expected[4] = {0, SUSPECT_SCREEN, SUSPECT_SMALL_RADIUS, SUSPECT_LARGE_RADIUS};
    assert_memory_equal(suspect, expected, sizeof expected);
    assert_mentions(warnings.odd_values, "atom 2 has GB screening factor -0.2");
    assert_mentions(warnings.odd_values, "2 more atoms");
    assert_mentions(warnings.unsuited_set, "igb=5 is meant for mbondi2");
    synthetic_free(&system);
}

/* A few atoms, or all, get a core from 1e-4 to 10 A and a screening factor from -0.3 to 1.2, or 0. */
static Synthetic draw_system(unsigned seed)
{
    static const int MODEL[] = {1, 2, 5};
    unsigned long long state = 1000 + seed;
    Synthetic system = cluster_build(2 + (int)(seed * 7 % 45), 2, MODEL[seed % 3], seed);
    const double odd_share = seed % 4 == 0 ? 1 : 0.2;
    system.settings.gb.radius_cutoff = seed % 5 == 0 ? 15 : 60;
    system.settings.gb.salt = seed % 2 ? 0.1 : 0;
    for (int i = 0; i < system.given.atom_count; i++) {
        const double size = synthetic_uniform(&state), screen = synthetic_uniform(&state);
        if (synthetic_uniform(&state) > odd_share)
            continue;
        system.given.gb_radius[i] = i % 2 ? 0.09 + pow(10, 5 * size - 4) * 0.991 : 0.1 + 9.9 * size;
        system.given.gb_screen[i] = screen > 0.9 ? 0 : screen / 0.6 - 0.3;
    }
    return system;
}

/* Returns the first atom whose inverse Born radius is not positive, or -1. `margin` gets the least distance
 * from zero of any, as a share of what was summed. */
static int check_born_radii(const Synthetic *system, const double *born, double tolerance, double *margin)
{
    int first_bad = -1;
    *margin = 1;
    for (int atom = system->given.atom_count - 1; atom >= 0; atom--) {
        double size = 0;
        const double expected = oracle_inverse_born(system, atom, &size);
        assert_close(1 / born[atom], expected, tolerance * size);
        *margin = fmin(*margin, fabs(expected) / size);
        first_bad = expected > 0 ? first_bad : atom;
    }
    return first_bad;
}

/* How far the forces move when the system grows by as much as a float rounds a distance. It is much for a
 * tiny atom at the surface of a large one. */
static double force_sensitivity(Synthetic *system, const Outcome *reference)
{
    for (int atom = 0; atom < system->given.atom_count; atom++)
        system->position[atom] = dvec_scale(system->position[atom], 1 + 1e-6);
    Outcome grown = cluster_run(system, TEST_CPU, 0);
    const double change = relative_rms(grown.force, reference->force, system->given.atom_count);
    outcome_free(&grown);
    return change;
}

/* Returns whether there was a result. */
static int check_draw(Synthetic *system, int device, int family)
{
    const double tolerance = device == TEST_CPU ? 2e-7 : 3e-6;
    Outcome outcome = cluster_run(system, device, family);
    double margin = 0;
    const int bad = check_born_radii(system, outcome.born, tolerance, &margin);
    if (bad >= 0) {
        char words[64] = "";
        (void)snprintf(words, sizeof words, "Born radius of atom %d ", bad + 1);
        assert_int_equal(outcome.status, BW_ERROR_UNSTABLE);
        assert_mentions(outcome.error.message, words);
    } else {
        assert_ok(outcome.status, &outcome.error);
        const double energy = oracle_energy(system, outcome.born);
        assert_close(outcome.energies.term[ENERGY_GB], energy, tolerance * (fabs(energy) + 100));
        if (device != TEST_CPU) {
            Outcome reference = cluster_run(system, TEST_CPU, 0);
            /* A radius near its pole magnifies rounding errors. */
            const double limit = 5e-5 + force_sensitivity(system, &reference) +
                                 (system->settings.gb.model == 1 ? 1e-6 / margin : 0);
            assert_close(relative_rms(outcome.force, reference.force, system->given.atom_count), 0, limit);
            outcome_free(&reference);
        }
    }
    outcome_free(&outcome);
    return bad < 0;
}

static void random_radii_give_a_result_or_a_refusal(int device)
{
    int results = 0, stops = 0, refusals = 0;
    for (unsigned seed = 0; seed < 300; seed++) {
        Synthetic system = draw_system(seed);
        Error error;
        if (gb_check_radii(&system.given, &system.settings, NULL, NULL, &error) != BW_OK) {
            assert_mentions(error.message, "atom ");
            assert_mentions(error.message, "rgbmax");
            refusals++;
        } else if (check_draw(&system, device, (int)seed / 3 % family_count(device))) {
            results++;
        } else {
            stops++;
        }
        synthetic_free(&system);
    }
    assert_true(results > 40 && stops > 5 && refusals > 5);
}

/* Two large atoms close in on a small one until they have taken all of its inverse radius. */
static void a_radius_that_turns_negative_stops_the_run(int device)
{
    for (int family = 0; family < family_count(device); family++) {
        Synthetic system = cluster_build(3, 1, 1, 1);
        system.settings.terms = TERM_GB;
        system.settings.dynamics.time_step = 1 / 20.455;
        system.settings.dynamics.momentum_interval = 0;
        DVec velocity[3] = {{0}};
        for (int atom = 0; atom < 3; atom++) {
            system.given.charge[atom] = 0;
            system.given.gb_radius[atom] = atom == 1 ? 1 : 4.09;
            system.given.gb_screen[atom] = 1;
            system.position[atom] = dvec(6 * (atom - 1), 0, 0);
            velocity[atom] = dvec(-0.25 * (atom - 1), 0, 0);
        }
        Engine *engine = cluster_engine(&system, device, family);
        int step = 1;
        for (; oracle_inverse_born(&system, 1, NULL) > 0; step++)
            for (int atom = 0; atom < 3; atom++)
                system.position[atom] = dvec_add(system.position[atom], velocity[atom]);
        assert_in_range(step, 5, 20);
        Error error;
        char words[32] = "";
        (void)snprintf(words, sizeof words, "step %d", step);
        assert_ok(engine->ops->set_velocities(engine, velocity, MEMORY_HOST, &error), &error);
        assert_int_equal(engine->ops->advance(engine, 22, NULL, &error), BW_ERROR_UNSTABLE);
        assert_mentions(error.message, words);
        assert_mentions(error.message, "Born radius of atom 2 ");
        engine->ops->destroy(engine);
        synthetic_free(&system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_rule_has_its_refusal),
                                       cmocka_unit_test(missing_arrays_are_named),
                                       cmocka_unit_test(odd_values_and_unsuited_sets_are_warned_of),
                                       ON_EVERY_BACKEND(random_radii_give_a_result_or_a_refusal),
                                       ON_EVERY_BACKEND(a_radius_that_turns_negative_stops_the_run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
