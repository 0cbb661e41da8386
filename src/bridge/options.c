/* The public interface: options. core/options.def lists them. */
#include <stdlib.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "core/options.h"

#define SAME(public_value, inner_value)                                                                      \
    _Static_assert((int)(public_value) == (int)(inner_value), #public_value " passes through unchanged")
#define SAME_NAME(name) SAME(BW_##name, name)
SAME_NAME(SOLVENT_PME);
SAME_NAME(SOLVENT_VACUUM);
SAME_NAME(SOLVENT_GB);
SAME_NAME(TERM_BOND);
SAME_NAME(TERM_ANGLE);
SAME_NAME(TERM_TORSION);
SAME_NAME(TERM_CMAP);
SAME(BW_TERM_PAIR_14, TERM_PAIR14);
SAME_NAME(TERM_LJ);
SAME_NAME(TERM_COULOMB);
SAME_NAME(TERM_GB);
SAME_NAME(TERM_SURFACE);
SAME_NAME(TERM_RESTRAINT);
SAME_NAME(TERM_ALL);
SAME_NAME(BONDS_WITH_HYDROGEN);
SAME_NAME(BONDS_ALL);
SAME(BW_INTEGRATOR_MIDDLE, SCHEME_MIDDLE);
SAME_NAME(THERMOSTAT_BERENDSEN);
SAME_NAME(THERMOSTAT_LANGEVIN);
SAME_NAME(THERMOSTAT_BUSSI);
SAME_NAME(BAROSTAT_BERENDSEN);
SAME_NAME(BAROSTAT_MONTE_CARLO);
SAME_NAME(SCALING_ANISOTROPIC);
SAME_NAME(SCALING_SEMI_ISOTROPIC);
SAME_NAME(MINIMISER_DESCENT_THEN_CONJUGATE);
SAME_NAME(MINIMISER_STEEPEST_DESCENT);
SAME_NAME(RAMP_TEMPERATURE);
SAME_NAME(RAMP_TEMPERATURE_TIME);
SAME_NAME(RAMP_NMR_WEIGHT);
SAME_NAME(RAMP_TARGET_RMSD);

/* A flag or an enumerator can be judged at once. Any other integer need only fit its field, since a host may
 * set the options of a method that it does not use. */
static int64_t largest_settable(const Option *option)
{
    if (option->least == option->shift && option->most != 0)
        return (int64_t)option->most - option->shift;
    return option->size == sizeof(int64_t) ? INT64_MAX : INT32_MAX;
}

bw_status bw_options_create(bw_options **options, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    *options = allocate(1, sizeof **options, error);
    if (!*options)
        return BW_ERROR_MEMORY;
    settings_default(&(*options)->settings);
    return BW_OK;
}

void bw_options_destroy(bw_options *options)
{
    free(options);
}

bw_status bw_options_set_int(bw_options *options, bw_int_option key, int64_t value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    const Option *option = option_find(OPTION_INTEGER, (int)key);
    if (!option)
        return UNKNOWN_KEY(key);
    if (value < 0 || value > largest_settable(option))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s is %lld; it must be from 0 to %lld", option->api_name,
                    (long long)value, (long long)largest_settable(option));
    option_set_int(option, &options->settings, value);
    return BW_OK;
}

bw_status bw_options_get_int(const bw_options *options, bw_int_option key, int64_t *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    REQUIRE(value);
    const Option *option = option_find(OPTION_INTEGER, (int)key);
    if (!option)
        return UNKNOWN_KEY(key);
    *value = option_get_int(option, &options->settings);
    return BW_OK;
}

bw_status bw_options_set_real(bw_options *options, bw_real_option key, double value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    const Option *option = option_find(OPTION_REAL, (int)key);
    if (!option)
        return UNKNOWN_KEY(key);
    if (!isfinite(value) && *option_broken_rule(option, value).text)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s is %g; it must be finite", option->api_name, value);
    option_set_real(option, &options->settings, value);
    return BW_OK;
}

bw_status bw_options_get_real(const bw_options *options, bw_real_option key, double *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    REQUIRE(value);
    const Option *option = option_find(OPTION_REAL, (int)key);
    if (!option)
        return UNKNOWN_KEY(key);
    *value = option_get_real(option, &options->settings);
    return BW_OK;
}

bw_status bw_options_add_ramp(bw_options *options, bw_ramp key, int64_t first_step, int64_t last_step,
                              int64_t stride, double from, double to, int is_geometric, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    DynamicsSettings *dynamics = &options->settings.dynamics;
    const Ramp ramp = {first_step, last_step, from, to, stride, is_geometric != 0, (RampQuantity)key};
    if ((unsigned)key >= RAMP_QUANTITIES)
        return UNKNOWN_KEY(key);
    if (dynamics->ramp_count == MAX_RAMPS)
        return FAIL(error, BW_ERROR_ARGUMENT, "a run can have at most %d ramps", MAX_RAMPS);
    if (first_step < 0 || (last_step != 0 && last_step < first_step))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "a ramp runs from step %lld to step %lld; steps start at 0 and cannot go back",
                    (long long)first_step, (long long)last_step);
    TRY(ramp_validate(&ramp, error));
    dynamics->ramp[dynamics->ramp_count++] = ramp;
    return BW_OK;
}

bw_status bw_options_add_temperature_ramp(bw_options *options, int64_t first_step, int64_t last_step,
                                          double from, double to, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    return bw_options_add_ramp(options, BW_RAMP_TEMPERATURE, first_step, last_step, 1, from, to, 0, error);
}

bw_status bw_options_check(const bw_options *options, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    return settings_validate(&options->settings, error);
}
