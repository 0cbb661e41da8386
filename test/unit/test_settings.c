/* Each setting out of range is refused by its name. */
#include <math.h>
#include <string.h>

#include "core/options.h"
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
    settings.dynamics.ramp[0] = (Ramp){10, 5, .from = 0, .to = 300};
    assert_refused("istep2");
}

/* A row left out, or given twice, would leave an enumerator without a field of its own. */
static void every_api_key_has_one_row(void **state)
{
    (void)state;
    int count[2] = {0, 0};
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++) {
        if (!option->api_name)
            continue;
        const int first = option->type == OPTION_REAL ? BW_OPTION_CUTOFF : BW_OPTION_SOLVENT;
        assert_non_null(option_find(option->type, first + count[option->type]++));
        assert_ptr_equal(option_find(option->type, option->api_key), option);
        assert_true(option->size == sizeof(double) || option->type == OPTION_INTEGER);
        for (const Option *earlier = option_table; earlier < option; earlier++)
            assert_true(!earlier->api_name || earlier->offset != option->offset);
    }
    assert_true(count[OPTION_INTEGER] > BW_OPTION_CONCURRENT_CONTEXTS);
    assert_true(BW_OPTION_CUTOFF + count[OPTION_REAL] > BW_OPTION_GRADIENT_TOLERANCE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_valid_for_each_solvent), cmocka_unit_test(every_api_key_has_one_row),
        cmocka_unit_test(bad_numbers_are_refused), cmocka_unit_test(bad_combinations_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
