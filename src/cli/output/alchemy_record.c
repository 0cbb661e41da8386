#include "cli/output/alchemy_record.h"

#include "core/units.h"

static double *region_values(double *value, int side)
{
    return value + RECORD_REGION + (ptrdiff_t)side * REGION_VALUES;
}

static bw_status take_unmixed(double *value, int side, const bw_context *context, Error *error)
{
    double *region = region_values(value, side);
    TRY(bw_context_get_soft_energies(context, side + 1, BW_ENERGY_COUNT, region, error));
    for (int term = 0; term < ENERGY_TERMS; term++) {
        value[term] -= region[term];
        region[REGION_SOFT_POTENTIAL] += region[term];
    }
    region[REGION_SOFT_TOTAL] = region[REGION_SOFT_POTENTIAL];
    region[REGION_SOFT_OTHER_RESTRAINTS] = region[ENERGY_RESTRAINT];
    for (int kind = 0; kind < NMR_ENERGIES; kind++) {
        double *energy = &region[REGION_SOFT_NMR + kind];
        TRY(bw_context_get_soft_nmr_energy(context, side + 1, (bw_nmr_kind)kind, energy, error));
        value[RECORD_NMR + kind] -= *energy;
        region[REGION_SOFT_OTHER_RESTRAINTS] -= kind == NMR_DISTANCE_SUM ? 0 : *energy;
    }
    return BW_OK;
}

bw_status alchemy_record_potential(double *value, double *state_energy, const bw_context *context,
                                   Error *error)
{
    double unmixed = 0;
    for (int side = 0; side < 2; side++) {
        TRY(take_unmixed(value, side, context, error));
        unmixed += region_values(value, side)[REGION_SOFT_POTENTIAL];
    }
    value[RECORD_POTENTIAL] -= unmixed;
    value[RECORD_UNRESTRAINED] = value[RECORD_POTENTIAL] - value[ENERGY_RESTRAINT];
    TRY(bw_context_get_result(context, BW_RESULT_DVDL, &value[RECORD_DVDL], error));
    TRY(bw_context_get_result(context, BW_RESULT_SOFT_LJ_DVDL, &value[RECORD_SOFT_LJ_DVDL], error));
    TRY(bw_context_get_result(context, BW_RESULT_SOFT_COULOMB_DVDL, &value[RECORD_SOFT_COULOMB_DVDL], error));
    value[RECORD_SOFT_DVDL] = value[RECORD_SOFT_LJ_DVDL] + value[RECORD_SOFT_COULOMB_DVDL];

    int64_t states = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_LAMBDA_STATES, &states, error));
    TRY(bw_context_get_lambda_energies(context, (int)states, state_energy, error));
    for (int k = 0; k < states; k++)
        state_energy[k] -= unmixed;
    return BW_OK;
}

static double temperature(double kinetic, int64_t freedom)
{
    return freedom > 0 ? 2 * kinetic / (BOLTZMANN * (double)freedom) : 0;
}

bw_status alchemy_record_kinetic(double *value, const bw_context *context, Error *error)
{
    int64_t freedom = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_DEGREES_OF_FREEDOM, &freedom, error));
    for (int side = 0; side < 2; side++) {
        double *own = region_values(value, side), *other = region_values(value, !side), kinetic = 0;
        int64_t soft_freedom = 0;
        TRY(bw_context_get_result(context, (bw_result)(BW_RESULT_SOFT_KINETIC_1 + side), &kinetic, error));
        TRY(bw_context_get_int(context, (bw_context_int)(BW_CONTEXT_SOFT_FREEDOM_1 + side), &soft_freedom,
                               error));
        own[REGION_SOFT_KINETIC] = kinetic;
        own[REGION_SOFT_TOTAL] += kinetic;
        own[REGION_SOFT_TEMPERATURE] = temperature(kinetic, soft_freedom);
        other[REGION_KINETIC] = value[RECORD_KINETIC] - kinetic;
        other[REGION_TOTAL] = value[RECORD_POTENTIAL] + other[REGION_KINETIC];
        other[REGION_TEMPERATURE] = temperature(other[REGION_KINETIC], freedom - soft_freedom);
    }
    return BW_OK;
}
