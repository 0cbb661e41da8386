/* The public interface: the results that the last evaluation, step or minimisation left. */
#include <stdio.h>
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "md/dynamics.h"

#define SAME_TERM(name) ((int)BW_ENERGY_##name == (int)ENERGY_##name)
_Static_assert(SAME_TERM(BOND) && SAME_TERM(ANGLE) && SAME_TERM(TORSION) && SAME_TERM(UREY_BRADLEY) &&
                   SAME_TERM(IMPROPER) && SAME_TERM(CMAP) && SAME_TERM(LJ_14) && SAME_TERM(COULOMB_14) &&
                   SAME_TERM(LJ) && SAME_TERM(COULOMB) && SAME_TERM(GB) && SAME_TERM(SURFACE) &&
                   SAME_TERM(RESTRAINT) && (int)BW_ENERGY_COUNT == (int)ENERGY_TERMS,
               "the energies pass through in their order");

static const char *how_to_get(unsigned result)
{
    switch (result) {
    case KNOWN_ENERGIES:
        return "evaluate or advance with BW_WANT_ENERGY";
    case KNOWN_VIRIAL:
        return "evaluate with BW_WANT_VIRIAL";
    case KNOWN_STEP:
        return "call bw_context_start, or bw_context_advance with BW_WANT_ENERGY";
    case KNOWN_PRESSURE:
        return "report a step under BW_BAROSTAT_BERENDSEN";
    case KNOWN_MINIMUM:
        return "call bw_context_minimise";
    default:
        return "call bw_context_evaluate";
    }
}

#define REQUIRE_KNOWN(result)                                                                                \
    do {                                                                                                     \
        if (!(context->results.known & (result)))                                                            \
            return FAIL(error, BW_ERROR_ORDER, "%s: that was not computed for the present state; %s first",  \
                        __func__, how_to_get(result));                                                       \
    } while (0)

bw_status bw_context_get_forces(bw_context *context, int atom_count, double *forces, int flags,
                                bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(forces);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    TRY(context_check_flags(__func__, context, flags, BW_ON_DEVICE | BW_ADD_FORCES, error));
    REQUIRE_KNOWN(KNOWN_FORCES);
    const Delivery delivery = {(flags & BW_ADD_FORCES) != 0, !(context->results.known & KNOWN_STEP)};
    return ENGINE(context, get_forces, (DVec *)forces, memory_of(flags), delivery, error);
}

bw_status bw_context_get_born_radii(bw_context *context, int atom_count, double *radii, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(radii);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    if (context->options.settings.solvent != SOLVENT_GB)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: only BW_SOLVENT_GB has Born radii", __func__);
    REQUIRE_KNOWN(KNOWN_BORN_RADII);
    return ENGINE(context, get_born_radii, radii, error);
}

bw_status bw_context_get_energies(const bw_context *context, int count, double *energies, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(energies);
    REQUIRE_RELEASED_COUNT(count, FIRST_ENERGY_COUNT, BW_ENERGY_COUNT);
    REQUIRE_KNOWN(KNOWN_ENERGIES);
    memcpy(energies, context->results.step.energies.term, (size_t)count * sizeof *energies);
    return BW_OK;
}

bw_status bw_context_get_nmr_energy(const bw_context *context, bw_nmr_kind kind, double *value,
                                    bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(value);
    if ((unsigned)kind >= NMR_ENERGIES)
        return UNKNOWN_KEY(kind);
    REQUIRE_KNOWN(KNOWN_ENERGIES);
    *value = context->results.step.energies.nmr[kind];
    return BW_OK;
}

#define REQUIRE_SOFT_PART(region)                                                                            \
    do {                                                                                                     \
        REQUIRE_ALCHEMY(context);                                                                            \
        if ((region) != 1 && (region) != 2)                                                                  \
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: region is %d; it must be 1 or 2", __func__, region);  \
        REQUIRE_KNOWN(KNOWN_ENERGIES);                                                                       \
    } while (0)

bw_status bw_context_get_soft_energies(const bw_context *context, int region, int count, double *energies,
                                       bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(energies);
    REQUIRE_RELEASED_COUNT(count, FIRST_ENERGY_COUNT, BW_ENERGY_COUNT);
    REQUIRE_SOFT_PART(region);
    memcpy(energies, context->results.alchemy.unmixed[region - 1], (size_t)count * sizeof *energies);
    return BW_OK;
}

bw_status bw_context_get_soft_nmr_energy(const bw_context *context, int region, bw_nmr_kind kind,
                                         double *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(value);
    if ((unsigned)kind >= NMR_ENERGIES)
        return UNKNOWN_KEY(kind);
    REQUIRE_SOFT_PART(region);
    *value = context->results.alchemy.unmixed_nmr[region - 1][kind];
    return BW_OK;
}

bw_status bw_context_get_lambda_energies(const bw_context *context, int count, double *energies,
                                         bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE_ALCHEMY(context);
    REQUIRE_COUNT(count, context->options.settings.alchemy.lambdas.state_count);
    REQUIRE_ARRAY(energies, count);
    REQUIRE_KNOWN(KNOWN_ENERGIES);
    for (int k = 0; k < count; k++)
        energies[k] = potential_energy(&context->results.step.energies) + context->results.alchemy.change[k];
    return BW_OK;
}

bw_status bw_context_get_nmr_values(bw_context *context, int restraint_count, double *values, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE_COUNT(restraint_count, context->topology.nmr_count);
    REQUIRE_ARRAY(values, restraint_count);
    REQUIRE_KNOWN(KNOWN_FORCES);
    REQUIRE_KNOWN(KNOWN_ENERGIES);
    const int after_ring =
        nmr_log_capacity(restraint_count, context->options.settings.dynamics.nmr_log_interval);
    return restraint_count == 0 ? BW_OK : ENGINE(context, get_nmr_rows, after_ring, 1, values, error);
}

bw_status bw_context_get_virial(const bw_context *context, double *virial, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(virial);
    REQUIRE_KNOWN(KNOWN_VIRIAL);
    static const int entry[9] = {XX, XY, XZ, XY, YY, YZ, XZ, YZ, ZZ};
    for (int i = 0; i < 9; i++)
        virial[i] = context->results.step.energies.virial[entry[i]];
    return BW_OK;
}

/* The bit of Results.known that a result needs; 0 for an unknown key. */
static unsigned source_of(bw_result key)
{
    static const struct {
        bw_result last;
        unsigned source;
    } ranges[] = {{BW_RESULT_DENSITY, KNOWN_ENERGIES},           {BW_RESULT_MOLECULAR_VIRIAL_Z, KNOWN_VIRIAL},
                  {BW_RESULT_TARGET_TEMPERATURE, KNOWN_STEP},    {BW_RESULT_PRESSURE, KNOWN_PRESSURE},
                  {BW_RESULT_FINISHED, KNOWN_MINIMUM},           {BW_RESULT_TORSION_WEIGHT, KNOWN_STEP},
                  {BW_RESULT_SOFT_COULOMB_DVDL, KNOWN_ENERGIES}, {BW_RESULT_SOFT_KINETIC_2, KNOWN_STEP}};
    for (size_t i = 0; i < sizeof ranges / sizeof ranges[0]; i++)
        if ((unsigned)key <= (unsigned)ranges[i].last)
            return ranges[i].source;
    return 0;
}

static double pressure_along(const StepReport *step, int axis)
{
    return 2 * BAR_PER_PRESSURE_UNIT *
           (step->molecular_kinetic[axis] - step->energies.molecular_virial[axis]) / step->volume;
}

static double result_value(const bw_context *context, bw_result key)
{
    const StepReport *step = &context->results.step;
    const MinimiserReport *minimum = &context->results.minimum;
    const double freedom = degrees_of_freedom(&context->topology, &context->options.settings);
    switch (key) {
    case BW_RESULT_POTENTIAL_ENERGY:
        return potential_energy(&step->energies);
    case BW_RESULT_VOLUME:
        return step->volume;
    case BW_RESULT_DENSITY:
        return density_of(context->total_mass, step->volume);
    case BW_RESULT_MOLECULAR_VIRIAL_X:
    case BW_RESULT_MOLECULAR_VIRIAL_Y:
    case BW_RESULT_MOLECULAR_VIRIAL_Z:
        return step->energies.molecular_virial[key - BW_RESULT_MOLECULAR_VIRIAL_X];
    case BW_RESULT_KINETIC_ENERGY:
        return step->kinetic;
    case BW_RESULT_TEMPERATURE:
        return temperature_of(step->kinetic, freedom);
    case BW_RESULT_TARGET_TEMPERATURE:
        return step->target_temperature;
    case BW_RESULT_MOLECULAR_KINETIC_X:
    case BW_RESULT_MOLECULAR_KINETIC_Y:
    case BW_RESULT_MOLECULAR_KINETIC_Z:
        return step->molecular_kinetic[key - BW_RESULT_MOLECULAR_KINETIC_X];
    case BW_RESULT_PRESSURE_X:
    case BW_RESULT_PRESSURE_Y:
    case BW_RESULT_PRESSURE_Z:
        return pressure_along(step, (int)key - BW_RESULT_PRESSURE_X);
    case BW_RESULT_PRESSURE:
        return pressure_of(step);
    case BW_RESULT_RMS_GRADIENT:
        return minimum->rms_gradient;
    case BW_RESULT_MAX_GRADIENT:
        return minimum->max_gradient;
    case BW_RESULT_MAX_GRADIENT_ATOM:
        return minimum->max_atom;
    case BW_RESULT_CYCLES:
        return (double)minimum->cycles;
    case BW_RESULT_FINISHED:
        return minimum->finished != 0;
    case BW_RESULT_RMSD:
        return step->bias.rmsd;
    case BW_RESULT_TARGET_RMSD:
        return step->bias.target_rmsd;
    case BW_RESULT_CALLBACK_ENERGY:
        return step->bias.callback_energy;
    case BW_RESULT_TOTAL_BOOST:
    case BW_RESULT_TORSION_BOOST:
        return step->bias.boost[key - BW_RESULT_TOTAL_BOOST].energy;
    case BW_RESULT_TOTAL_WEIGHT:
    case BW_RESULT_TORSION_WEIGHT:
        return settings_have_boost(&context->options.settings)
                   ? step->bias.boost[key - BW_RESULT_TOTAL_WEIGHT].weight
                   : 1;
    case BW_RESULT_DVDL:
        return context->results.alchemy.dvdl;
    case BW_RESULT_SOFT_LJ_DVDL:
        return context->results.alchemy.soft_lj_dvdl;
    case BW_RESULT_SOFT_COULOMB_DVDL:
        return context->results.alchemy.soft_coulomb_dvdl;
    case BW_RESULT_SOFT_KINETIC_1:
    case BW_RESULT_SOFT_KINETIC_2:
        return context->results.alchemy.soft_kinetic[key - BW_RESULT_SOFT_KINETIC_1];
    }
    return NAN;
}

bw_status bw_context_get_result(const bw_context *context, bw_result key, double *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(value);
    const unsigned source = source_of(key);
    if (!source)
        return UNKNOWN_KEY(key);
    if ((key == BW_RESULT_VOLUME || key == BW_RESULT_DENSITY) && !context_is_periodic(context))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: only BW_SOLVENT_PME has a volume and a density", __func__);
    if ((key == BW_RESULT_RMSD || key == BW_RESULT_TARGET_RMSD) && !context->topology.target)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: the system has no target; see bw_system_set_target",
                    __func__);
    if (key >= BW_RESULT_DVDL)
        REQUIRE_ALCHEMY(context);
    if (key == BW_RESULT_DENSITY || source == KNOWN_VIRIAL)
        REQUIRE_MASSES(context);
    REQUIRE_KNOWN(source);
    if (source_of(key) == KNOWN_VIRIAL && isnan(result_value(context, key)))
        return FAIL(error, BW_ERROR_INPUT,
                    "%s: a molecule is bonded to its own image across the cell, so there is no molecular "
                    "virial; use bw_context_get_virial",
                    __func__);
    *value = result_value(context, key);
    return BW_OK;
}

bw_status bw_context_get_stage(const bw_context *context, int index, char *text, double *microseconds,
                               bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(text);
    REQUIRE(microseconds);
    const StageTimes *stages = &context->stages;
    if (stages->count == 0)
        return FAIL(error, BW_ERROR_ORDER, "%s: call bw_context_time_stages first", __func__);
    if (index < 0 || index >= stages->count)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: index is %d, but there are %d stages", __func__, index,
                    stages->count);
    (void)snprintf(text, BW_TEXT_SIZE, "%s", stages->name[index]);
    *microseconds = stages->microseconds[index];
    return BW_OK;
}
