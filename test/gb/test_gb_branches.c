/* One and two atoms: each geometric case of the descreening function, and each boundary between cases. */
#include <float.h>
#include <string.h>

#include "core/units.h"
#include "gb/cluster.h"
#include "gb/gb_math.h"
#include "gb/oracle.h"

#define CUTOFF 20.0
#define OFFSET 0.09

/* The core of one atom, and the screened radius of the other. */
typedef struct Geometry {
    double a, s;
} Geometry;

static const Geometry GEOMETRY[] = {
    {1.5, 1.25}, /* usual: buried, overlapping, apart, distant, sliced by the cutoff, beyond it */
    {0.25, 3.5}, /* engulfed */
    {1.5, 1.5},  /* neither is ever inside the other */
    {0.001, 1},  /* hardly any core */
    {5, 0.5},    /* distant while still inside the core */
    {1.5, 0},    {1.5, -1.25},
};

enum {
    GEOMETRIES = sizeof GEOMETRY / sizeof GEOMETRY[0],
    BOUNDARIES = 6
};

/* Some are not positive, and some are no boundary for this geometry. */
static double boundary(Geometry g, int n)
{
    const double at[BOUNDARIES] = {fabs(g.a - g.s), g.a + g.s, 4 * g.s, g.s, CUTOFF - g.s, CUTOFF + g.s};
    return at[n];
}

/* The two places where AMBER's definition jumps. */
static int is_jump(Geometry g, double r)
{
    return (r == 4 * g.s && g.a > 3 * g.s) || (g.s < 0 && r == CUTOFF + g.s);
}

static void formula_is_continuous_at_every_boundary(void **state)
{
    (void)state;
    for (int n = 0; n < GEOMETRIES * BOUNDARIES; n++) {
        const Geometry g = GEOMETRY[n / BOUNDARIES];
        const double r = boundary(g, n % BOUNDARIES);
        if (r <= 0 || is_jump(g, r))
            continue;
        const Sloped on = gb_descreening(r, 1 / r, g.a, g.s, CUTOFF);
        /* At either end of its range the series lacks up to 1.4e-6 of the value and 5e-6 of the slope. */
        const double share = r == 4 * g.s || r == CUTOFF - g.s ? 6e-6 : 1e-9;
        for (int side = -1; side <= 1; side += 2) {
            const double beside = r * (1 + side * DBL_EPSILON);
            const Sloped off = gb_descreening(beside, 1 / beside, g.a, g.s, CUTOFF);
            assert_close(off.value, on.value, share * fabs(on.value) + 1e-12 / g.a);
            assert_close(off.slope, on.slope, share * fabs(on.slope) + 1e-12 / (g.a * g.a));
        }
    }
}

static Synthetic build_pair(Geometry g, int descreened)
{
    Synthetic system = cluster_build(2, 1, 1, 1);
    system.settings.terms = TERM_GB | TERM_COULOMB;
    system.settings.gb.radius_cutoff = CUTOFF;
    system.given.gb_radius[descreened] = g.a + OFFSET;
    system.given.gb_screen[descreened] = 0.5;
    system.given.gb_radius[1 - descreened] = 2 + OFFSET;
    system.given.gb_screen[1 - descreened] = g.s / 2;
    return system;
}

static void place_pair(Synthetic *system, double r)
{
    system->position[0] = dvec(-r / 2, 0, 0);
    system->position[1] = dvec(r / 2, 0, 0);
}

static double energy_by_quadrature(Synthetic *system, double r)
{
    place_pair(system, r);
    const double born[2] = {1 / oracle_inverse_born(system, 0, NULL),
                            1 / oracle_inverse_born(system, 1, NULL)};
    return oracle_energy(system, born);
}

static void check_pair(Engine *engine, Synthetic *system, double r, int with_force, int device)
{
    place_pair(system, r);
    Outcome outcome = outcome_of(engine, system);
    assert_ok(outcome.status, &outcome.error);
    /* A float's logarithm is good to 2e-7, and is divided by 4 r; in the slope by 4 r^2. */
    const double log_error = device == TEST_CPU ? 0 : 1e-7 / r;
    for (int atom = 0; atom < 2; atom++) {
        double size = 0;
        const double expected = oracle_inverse_born(system, atom, &size);
        assert_close(1 / outcome.born[atom], expected, (device == TEST_CPU ? 2e-8 : 1e-6) * size + log_error);
    }
    if (with_force) {
        const double h = 1e-5;
        const double pull =
            (energy_by_quadrature(system, r + h) - energy_by_quadrature(system, r - h)) / (2 * h);
        const double limit = (device == TEST_CPU ? 2e-5 : 1e-4) * (fabs(pull) + 0.1) + 40 * log_error / r;
        assert_close(outcome.force[0].x, pull, limit);
        assert_close(outcome.force[1].x, -pull, limit);
    }
    outcome_free(&outcome);
}

static void check_geometry(Geometry g, int descreened, int device, int family)
{
    Synthetic system = build_pair(g, descreened);
    Engine *engine = cluster_engine(&system, device, family);
    /* The series of a negative sphere diverges inside it, and a tiny core leaves a float few digits of force.
     */
    const double nearest = g.s < 0 ? -g.s : 0.05;
    const int with_force = g.a > 0.1;
    for (int n = 0; n < BOUNDARIES; n++)
        for (int side = -1; side <= 1; side++) {
            const double r = boundary(g, n) + 0.003 * side;
            if (r >= nearest && !is_jump(g, r))
                check_pair(engine, &system, r, with_force && side != 0, device);
        }
    for (int n = 0; nearest * pow(1.43, n) < 2 * CUTOFF; n++)
        check_pair(engine, &system, nearest * pow(1.43, n), with_force, device);
    engine->ops->destroy(engine);
    synthetic_free(&system);
}

static void pairs_match_quadrature_in_both_directions(int device)
{
    for (int family = 0; family < family_count(device); family++)
        for (int n = 0; n < GEOMETRIES; n++)
            for (int descreened = 0; descreened < 2; descreened++)
                check_geometry(GEOMETRY[n], descreened, device, family);
}

static void coincident_atoms_have_the_limit(int device)
{
    for (int family = 0; family < family_count(device); family++) {
        Synthetic system = build_pair((Geometry){0.25, 3.5}, 0);
        place_pair(&system, 0);
        Outcome outcome = cluster_run(&system, device, family);
        assert_ok(outcome.status, &outcome.error);
        assert_close(outcome.born[0], 3.5, 1e-5);
        assert_close(outcome.born[1], 2, 1e-5);
        assert_close(outcome.force[0].x, 0, 0);
        outcome_free(&outcome);
        synthetic_free(&system);
    }
}

static void born_ion(int device)
{
    static const int MODEL[] = {1, 2, 5, 7, 8};
    for (int n = 0; n < 5 * family_count(device); n++) {
        Synthetic system = cluster_build(1, 1, MODEL[n % 5], 1);
        system.given.charge[0] = 2 * CHARGE_FACTOR;
        system.given.gb_radius[0] = 1.8;
        system.settings.gb.solute_dielectric = 2;
        Outcome outcome = cluster_run(&system, device, n / 5);
        const double radius = 1.8 - (MODEL[n % 5] == 8 ? 0.195141 : OFFSET);
        const double expected = -332.05221729 * 4 / (2 * radius) * (1 / 2.0 - 1 / 78.5);
        assert_ok(outcome.status, &outcome.error);
        assert_close(total_energy(&outcome.energies), expected, device == TEST_CPU ? 2e-9 : 2e-4);
        assert_close(sqrt(dvec_dot(outcome.force[0], outcome.force[0])), 0, 0);
        outcome_free(&outcome);
        synthetic_free(&system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(formula_is_continuous_at_every_boundary),
                                       ON_EVERY_BACKEND(pairs_match_quadrature_in_both_directions),
                                       ON_EVERY_BACKEND(coincident_atoms_have_the_limit),
                                       ON_EVERY_BACKEND(born_ion)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
