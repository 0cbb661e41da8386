/* The shared formulas at known points and at their edges. */
#include "bonded/bonded_math.h"
#include "bonded/cmap.h"
#include "force/extra_point_math.h"
#include "pme/pme_math.h"
#include "support/backends.h"

/* Looking along z, the first bond's atom lies along x and the last one's at phi. */
static Dihedral dihedral_with(double phi)
{
    return dihedral_of(vec(-1, 0, 0.4), vec(0, 0, 1.5), vec(1.2 * cos(phi), 1.2 * sin(phi), 0.3));
}

static void bonded_terms_have_ambers_form(void **state)
{
    (void)state;
    assert_close(bond_term(1.21, 300, 1).energy, 3, 1e-12);
    assert_close(angle_term(vec(2, 0, 0), vec(1, 1, 0), 50, 1).energy, 50 * pow(PI / 4 - 1, 2), 1e-12);
    assert_close(restraint_term(4, 5).energy, 20, 0);
    for (int degrees = -170; degrees < 180; degrees += 17) {
        const double phi = degrees * PI / 180;
        const Dihedral dihedral = dihedral_with(phi);
        assert_close(dihedral_angle(dihedral), phi, 1e-14);
        assert_close(improper_term(dihedral, 3, 0.5).energy, 3 * (phi - 0.5) * (phi - 0.5), 1e-12);
        for (int n = 0; n <= 6; n++)
            assert_close(torsion_term(dihedral, n, 2, cos(0.7), sin(0.7)).energy, 2 + 2 * cos(n * phi - 0.7),
                         1e-13);
    }
}

static void expect_no_force(Vec force)
{
    assert_close(vec_dot(force, force), 0, 0);
}

static void degenerate_geometry_is_finite(void **state)
{
    (void)state;
    const Vec x = {1, 0, 0}, y = {0, 1, 0}, none = {0, 0, 0};
    assert_close(bond_term(0, 300, 1).scale, 0, 0);

    const AngleTerm straight = angle_term(x, vec(-2, 0, 0), 50, 2);
    assert_close(straight.energy, 50 * pow(acos(-0.999) - 2, 2), 1e-11);
    assert_true(isfinite(straight.first.x) && straight.first.y == 0);
    assert_close(angle_term(x, x, 50, 2).energy, 50 * pow(acos(0.999) - 2, 2), 1e-10);
    expect_no_force(angle_term(none, x, 50, 2).first);

    const Dihedral flat[] = {dihedral_of(x, x, y), dihedral_of(y, x, x), dihedral_of(x, none, y)};
    for (int d = 0; d < 3; d++) {
        assert_close(dihedral_angle(flat[d]), PI / 2, 0);
        for (int atom = 0; atom < 4; atom++)
            expect_no_force(flat[d].gradient[atom]);
    }
    expect_no_force(vec_between(extra_point_offset(dvec(1, 0, 0), dvec(-1, 0, 0), 0.1, 0.2), dvec(0, 0, 0)));
    expect_no_force(extra_point_hand_over(x, vec(-1, 0, 0), 0.1, 0.2, y).first);
}

static double smooth_map(double phi, double psi)
{
    return sin(phi + 0.3) * cos(2 * psi) + 0.5 * cos(phi - psi);
}

static void cmap_interpolates_its_grid(void **state)
{
    (void)state;
    enum {
        N = 24
    };
    static double energy[N * N], patches[N * N * CMAP_PATCH_SIZE];
    const double spacing = 2 * PI / N;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            energy[i * N + j] = smooth_map(i * spacing - PI, j * spacing - PI);
    Error error;
    assert_ok(cmap_build_patches(&(CmapGrid){N, energy}, patches, &error), &error);
    for (int i = 0; i <= 3 * N; i++)
        for (int j = 0; j <= 3 * N; j++) {
            const double phi = i * spacing / 3 - PI, psi = j * spacing / 3 - PI;
            const CmapTerm term = cmap_term(dihedral_with(phi), dihedral_with(psi), patches, N);
            /* A cubic spline misses by at most (spacing times wave number)^4 / 384 on each axis. */
            assert_close(term.energy, smooth_map(phi, psi), i % 3 == 0 && j % 3 == 0 ? 1e-12 : 3e-4);
        }
    const Dihedral lost = {.cosine = NAN, .sine = NAN};
    assert_int_equal(cmap_place(lost, N).interval, 0);
}

static void the_switch_joins_smoothly_and_ends_at_zero(void **state)
{
    (void)state;
    const double a = 6e5, b = 600;
    const ForceSwitch constants = force_switch_between(10, 12);
    const PairTerm end = lj_switched_term(1.0 / 12, a, b, constants);
    assert_close(end.energy, 0, 1e-20);
    assert_close(end.scale, 0, 1e-20);
    const PairTerm inside = lj_switched_term(1 / (10 - 1e-9), a, b, constants);
    const PairTerm outside = lj_switched_term(1 / (10 + 1e-9), a, b, constants);
    assert_close(inside.energy, outside.energy, 1e-12);
    assert_close(inside.scale, outside.scale, 1e-12);
    assert_close(lj_switched_term(0.25, a, b, constants).scale, lj_term(0.0625, a, b).scale, 1e-15);
}

static void the_excluded_term_completes_coulombs_law(void **state)
{
    (void)state;
    const double beta = 0.35;
    for (int step = 1; step < 200; step++) {
        const double r = 0.05 * step;
        const PairTerm excluded = ewald_excluded_term(r * r, 1, beta),
                       direct = ewald_direct_term(r * r, 1, beta);
        assert_close((direct.energy - excluded.energy) * r, 1, 2e-15);
        assert_close((direct.scale - excluded.scale) * r * r * r, 1, 4e-15);
    }
    assert_close(ewald_excluded_term(0, 1, beta).energy, -2 * beta / sqrt(PI), 1e-16);
    assert_close(ewald_excluded_term(0, 1, beta).scale, -4 * pow(beta, 3) / (3 * sqrt(PI)), 1e-16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bonded_terms_have_ambers_form),
        cmocka_unit_test(degenerate_geometry_is_finite),
        cmocka_unit_test(cmap_interpolates_its_grid),
        cmocka_unit_test(the_switch_joins_smoothly_and_ends_at_zero),
        cmocka_unit_test(the_excluded_term_completes_coulombs_law),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
