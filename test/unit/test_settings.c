/* Each setting out of range is refused by its name. */
#include <math.h>
#include <string.h>

#include "core/settings.h"
#include "support/backends.h"

static Settings settings;

/* Also restores the defaults. */
static void assert_refused(const char *name)
{
    Error error = {0};
    assert_int_equal(settings_validate(&settings, &error), BW_ERROR_ARGUMENT);
    if (!strstr(error.message, name))
        fail_msg("\"%s\" lacks \"%s\"", error.message, name);
    settings_default(&settings);
}

static void defaults_are_valid_for_each_solvent(void **state)
{
    (void)state;
    Error error = {0};
    settings_default(&settings);
    for (int solvent = SOLVENT_PME; solvent <= SOLVENT_GB; solvent++) {
        settings.solvent = (Solvent)solvent;
        assert_ok(settings_validate(&settings, &error), &error);
    }
}

static void bad_numbers_are_refused(void **state)
{
    (void)state;
    const struct {
        double *value;
        const char *name;
        Solvent solvent;
    } cases[] = {{&settings.cutoff, "(cut)", SOLVENT_PME},
                 {&settings.dielectric, "dielc", SOLVENT_VACUUM},
                 {&settings.pme.direct_tolerance, "dsum_tol", SOLVENT_PME},
                 {&settings.gb.salt, "saltcon", SOLVENT_GB},
                 {&settings.gb.radius_cutoff, "rgbmax", SOLVENT_GB},
                 {&settings.dynamics.time_step, "(dt)", SOLVENT_PME},
                 {&settings.dynamics.temperature, "temp0", SOLVENT_PME},
                 {&settings.dynamics.friction, "gamma_ln", SOLVENT_PME},
                 {&settings.minimiser.first_step, "dx0", SOLVENT_PME}};
    for (size_t k = 0; k < 2 * sizeof cases / sizeof cases[0]; k++) {
        settings_default(&settings);
        settings.solvent = cases[k / 2].solvent;
        *cases[k / 2].value = k % 2 ? NAN : -1;
        assert_refused(cases[k / 2].name);
    }
}

static void bad_combinations_are_refused(void **state)
{
    (void)state;
    settings_default(&settings);
    settings.dynamics.friction = 1;
    assert_refused("ntt=3");
    settings.solvent = SOLVENT_GB;
    settings.dynamics.barostat = BAROSTAT_MONTE_CARLO;
    assert_refused("periodic");
    settings.dynamics.barostat = BAROSTAT_BERENDSEN;
    settings.dynamics.surface_tension = 10;
    assert_refused("ntp=3");
    settings.cutoff = settings.force_switch = 10;
    assert_refused("fswitch");
    settings.gb.surface = 1;
    assert_refused("gbsa");
    settings.dynamics.ramp_count = 1;
    settings.dynamics.ramp[0] = (TemperatureRamp){10, 5, 0, 300};
    assert_refused("istep2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(defaults_are_valid_for_each_solvent),
                                       cmocka_unit_test(bad_numbers_are_refused),
                                       cmocka_unit_test(bad_combinations_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
