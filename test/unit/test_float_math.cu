/* The shared formulas in float, where they are most at risk of cancelling. They run on the host. */
#include "bonded/bonded_math.h"
#include "pme/pme_math.h"
#include "support/backends.h"

static void the_excluded_term_is_accurate_down_to_contact(void **)
{
    const double beta = 0.375;
    for (int step = 0; step <= 400; step++) {
        const double r = step / 64.0;
        /* erf(beta r) / r as an integral over t from 0 to 1, by Simpson's rule. */
        double energy = 0, scale = 0;
        for (int node = 0; node <= 200; node++) {
            const double t = node / 200.0, weight = node % 200 == 0 ? 1 : 2 + 2 * (node % 2);
            const double part = weight / 600 * TWO_OVER_SQRT_PI * beta * exp(-beta * beta * r * r * t * t);
            energy -= part;
            scale -= 2 * beta * beta * t * t * part;
        }
        const PairTerm term = ewald_excluded_term(REAL(r * r), 1, REAL(beta));
        assert_close((double)term.energy / energy, 1, 5e-7);
        assert_close((double)term.scale / scale, 1, 2e-6);
    }
}

static void angles_are_accurate_up_to_the_clamp(void **)
{
    for (int step = 0; step <= 100; step++) {
        const double theta = acos(-0.999) - 1e-4 - 0.005 * step;
        const AngleTerm term = angle_term(vec(1, 0, 0), vec(REAL(cos(theta)), REAL(sin(theta)), 0), 50, 3);
        assert_close((double)term.first.y, 2 * 50 * (theta - 3), 2 * 50 * 5e-7);
    }
}

static void dihedrals_are_accurate_near_cis_and_trans(void **)
{
    for (int step = -100; step <= 100; step++) {
        const double phi = (step % 2 ? PI : 0) + 1e-4 * step;
        const Dihedral dihedral =
            dihedral_of(vec(-1, 0, 1), vec(0, 0, 2), vec(REAL(cos(phi)), REAL(sin(phi)), 1));
        assert_close((double)torsion_term(dihedral, 2, 10, -1, 0).torque, -20 * sin(2 * phi), 1e-6);
    }
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_excluded_term_is_accurate_down_to_contact),
        cmocka_unit_test(angles_are_accurate_up_to_the_clamp),
        cmocka_unit_test(dihedrals_are_accurate_near_cis_and_trans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
