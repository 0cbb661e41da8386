/* The public interface: options, as tables from keys to the fields of Settings. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"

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
SAME_NAME(THERMOSTAT_BERENDSEN);
SAME_NAME(THERMOSTAT_LANGEVIN);
SAME_NAME(THERMOSTAT_BUSSI);
SAME_NAME(BAROSTAT_BERENDSEN);
SAME_NAME(BAROSTAT_MONTE_CARLO);
SAME_NAME(SCALING_ANISOTROPIC);
SAME_NAME(SCALING_SEMI_ISOTROPIC);
SAME_NAME(MINIMISER_DESCENT_THEN_CONJUGATE);
SAME_NAME(MINIMISER_STEEPEST_DESCENT);

/* A field of 32 or 64 bits, from 0 to `most`. */
typedef struct IntOption {
    const char *name;
    size_t offset, size;
    int64_t most;
} IntOption;

#define INT_OPTION(key, field, most)                                                                         \
    [key] = {#key, offsetof(Settings, field), sizeof((Settings *)NULL)->field, most}

static const IntOption int_options[] = {
    INT_OPTION(BW_OPTION_SOLVENT, solvent, SOLVENT_GB),
    INT_OPTION(BW_OPTION_TERMS, terms, TERM_ALL),
    INT_OPTION(BW_OPTION_OMITTED_BONDS, omitted, BONDS_ALL),
    INT_OPTION(BW_OPTION_USE_R4_TERM, use_r4_term, 1),
    INT_OPTION(BW_OPTION_REBUILD_EXCLUSIONS, rebuild_exclusions, 1),
    INT_OPTION(BW_OPTION_PME_GRID_X, pme.grid[0], INT_MAX),
    INT_OPTION(BW_OPTION_PME_GRID_Y, pme.grid[1], INT_MAX),
    INT_OPTION(BW_OPTION_PME_GRID_Z, pme.grid[2], INT_MAX),
    INT_OPTION(BW_OPTION_PME_ORDER, pme.order, INT_MAX),
    INT_OPTION(BW_OPTION_PME_OPTIMISE_INFLUENCE, pme.optimise_influence, 1),
    INT_OPTION(BW_OPTION_TAIL_CORRECTION, pme.tail_correction, 1),
    INT_OPTION(BW_OPTION_REMOVE_NET_FORCE, pme.remove_net_force, 1),
    INT_OPTION(BW_OPTION_GB_MODEL, gb.model, INT_MAX),
    INT_OPTION(BW_OPTION_GB_SURFACE, gb.surface, 1),
    INT_OPTION(BW_OPTION_CONSTRAINED_BONDS, dynamics.constrained, BONDS_ALL),
    INT_OPTION(BW_OPTION_MOMENTUM_INTERVAL, dynamics.momentum_interval, INT64_MAX),
    INT_OPTION(BW_OPTION_SEED, dynamics.seed, INT64_MAX),
    INT_OPTION(BW_OPTION_THERMOSTAT, dynamics.thermostat, THERMOSTAT_BUSSI),
    INT_OPTION(BW_OPTION_BAROSTAT, dynamics.barostat, BAROSTAT_MONTE_CARLO),
    INT_OPTION(BW_OPTION_CELL_SCALING, dynamics.scaling, SCALING_SEMI_ISOTROPIC),
    INT_OPTION(BW_OPTION_VOLUME_INTERVAL, dynamics.volume_interval, INT_MAX),
    INT_OPTION(BW_OPTION_INTERFACE_NORMAL, dynamics.interface_normal, 2),
    INT_OPTION(BW_OPTION_INTERFACE_COUNT, dynamics.interface_count, INT_MAX),
    INT_OPTION(BW_OPTION_MINIMISER, minimiser.method, MINIMISER_STEEPEST_DESCENT),
    INT_OPTION(BW_OPTION_DESCENT_CYCLES, minimiser.descent_cycles, INT64_MAX),
    INT_OPTION(BW_OPTION_THREADS, threads, 4096),
    INT_OPTION(BW_OPTION_POISON_BUFFERS, poison_buffers, 1),
    INT_OPTION(BW_OPTION_CONCURRENT_CONTEXTS, concurrent_contexts, INT_MAX),
};

typedef struct RealOption {
    const char *name;
    size_t offset;
} RealOption;

#define REAL_OPTION(key, field) [(key)-BW_OPTION_CUTOFF] = {#key, offsetof(Settings, field)}

static const RealOption real_options[] = {
    REAL_OPTION(BW_OPTION_CUTOFF, cutoff),
    REAL_OPTION(BW_OPTION_FORCE_SWITCH, force_switch),
    REAL_OPTION(BW_OPTION_DIELECTRIC, dielectric),
    REAL_OPTION(BW_OPTION_PME_DIRECT_TOLERANCE, pme.direct_tolerance),
    REAL_OPTION(BW_OPTION_PME_EWALD_COEFFICIENT, pme.ewald_coefficient),
    REAL_OPTION(BW_OPTION_GB_SALT, gb.salt),
    REAL_OPTION(BW_OPTION_GB_SOLUTE_DIELECTRIC, gb.solute_dielectric),
    REAL_OPTION(BW_OPTION_GB_SOLVENT_DIELECTRIC, gb.solvent_dielectric),
    REAL_OPTION(BW_OPTION_GB_RADIUS_CUTOFF, gb.radius_cutoff),
    REAL_OPTION(BW_OPTION_GB_OFFSET, gb.offset),
    REAL_OPTION(BW_OPTION_GB_SURFACE_TENSION, gb.surface_tension),
    REAL_OPTION(BW_OPTION_TIME_STEP, dynamics.time_step),
    REAL_OPTION(BW_OPTION_CONSTRAINT_TOLERANCE, dynamics.constraint_tolerance),
    REAL_OPTION(BW_OPTION_VELOCITY_LIMIT, dynamics.velocity_limit),
    REAL_OPTION(BW_OPTION_TEMPERATURE, dynamics.temperature),
    REAL_OPTION(BW_OPTION_TEMPERATURE_TIME, dynamics.temperature_time),
    REAL_OPTION(BW_OPTION_FRICTION, dynamics.friction),
    REAL_OPTION(BW_OPTION_PRESSURE, dynamics.pressure),
    REAL_OPTION(BW_OPTION_PRESSURE_TIME, dynamics.pressure_time),
    REAL_OPTION(BW_OPTION_COMPRESSIBILITY, dynamics.compressibility),
    REAL_OPTION(BW_OPTION_INTERFACE_TENSION, dynamics.surface_tension),
    REAL_OPTION(BW_OPTION_MINIMISER_FIRST_STEP, minimiser.first_step),
    REAL_OPTION(BW_OPTION_GRADIENT_TOLERANCE, minimiser.gradient_tolerance),
};

static const IntOption *find_int_option(bw_int_option key)
{
    return (size_t)key < sizeof int_options / sizeof int_options[0] ? &int_options[key] : NULL;
}

static const RealOption *find_real_option(bw_real_option key)
{
    const size_t index = (size_t)key - BW_OPTION_CUTOFF;
    return index < sizeof real_options / sizeof real_options[0] ? &real_options[index] : NULL;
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
    const IntOption *option = find_int_option(key);
    if (!option)
        return UNKNOWN_KEY(key);
    if (value < 0 || value > option->most)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s is %lld; it must be from 0 to %lld", option->name,
                    (long long)value, (long long)option->most);
    char *field = (char *)&options->settings + option->offset;
    if (option->size == sizeof value)
        memcpy(field, &value, sizeof value);
    else
        memcpy(field, &(int32_t){(int32_t)value}, sizeof(int32_t));
    return BW_OK;
}

bw_status bw_options_get_int(const bw_options *options, bw_int_option key, int64_t *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    REQUIRE(value);
    const IntOption *option = find_int_option(key);
    if (!option)
        return UNKNOWN_KEY(key);
    const char *field = (const char *)&options->settings + option->offset;
    if (option->size == sizeof *value) {
        memcpy(value, field, sizeof *value);
    } else {
        int32_t narrow = 0;
        memcpy(&narrow, field, sizeof narrow);
        *value = narrow;
    }
    return BW_OK;
}

bw_status bw_options_set_real(bw_options *options, bw_real_option key, double value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    const RealOption *option = find_real_option(key);
    if (!option)
        return UNKNOWN_KEY(key);
    if (!isfinite(value) && !(key == BW_OPTION_CUTOFF && value > 0))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s is %g; it must be finite", option->name, value);
    memcpy((char *)&options->settings + option->offset, &value, sizeof value);
    return BW_OK;
}

bw_status bw_options_get_real(const bw_options *options, bw_real_option key, double *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    REQUIRE(value);
    const RealOption *option = find_real_option(key);
    if (!option)
        return UNKNOWN_KEY(key);
    memcpy(value, (const char *)&options->settings + option->offset, sizeof *value);
    return BW_OK;
}

bw_status bw_options_add_temperature_ramp(bw_options *options, int64_t first_step, int64_t last_step,
                                          double from, double to, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    DynamicsSettings *dynamics = &options->settings.dynamics;
    if (dynamics->ramp_count == MAX_TEMPERATURE_RAMPS)
        return FAIL(error, BW_ERROR_ARGUMENT, "a run can have at most %d temperature ramps",
                    MAX_TEMPERATURE_RAMPS);
    if (first_step < 0 || (last_step != 0 && last_step < first_step))
        return FAIL(
            error, BW_ERROR_ARGUMENT,
            "a temperature ramp runs from step %lld to step %lld; steps start at 0 and cannot go back",
            (long long)first_step, (long long)last_step);
    if (!(from >= 0 && to >= 0 && isfinite(from) && isfinite(to)))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "a temperature ramp runs from %g K to %g K; both must be finite and not negative", from,
                    to);
    dynamics->ramp[dynamics->ramp_count++] = (TemperatureRamp){first_step, last_step, from, to};
    return BW_OK;
}

bw_status bw_options_check(const bw_options *options, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    return settings_validate(&options->settings, error);
}
