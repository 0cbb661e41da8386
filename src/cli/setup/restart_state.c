#include "cli/setup/restart_state.h"

#include <string.h>

bw_status state_get(bw_context *context, Continuation *state, Error *error)
{
    double number[BW_STATE_COUNT] = {0};
    TRY(bw_context_get_state(context, BW_STATE_COUNT, number, error));
    state->step = (long long)number[BW_STATE_STEP];
    state->previous_kinetic = number[BW_STATE_PREVIOUS_KINETIC];
    for (int d = 0; d < 3; d++) {
        state->pme_grid[d] = (int)number[BW_STATE_PME_GRID + d];
        state->volume_step[d] = number[BW_STATE_VOLUME_STEP + d];
        state->volume_trials[d] = (int)number[BW_STATE_VOLUME_TRIALS + d];
        state->volume_accepts[d] = (int)number[BW_STATE_VOLUME_ACCEPTS + d];
    }
    return BW_OK;
}

bw_status state_set(bw_context *context, const Continuation *state, int keeps_grid, Error *error)
{
    double number[BW_STATE_COUNT] = {0};
    number[BW_STATE_STEP] = (double)state->step;
    number[BW_STATE_PREVIOUS_KINETIC] = state->previous_kinetic;
    for (int d = 0; d < 3; d++) {
        number[BW_STATE_VOLUME_STEP + d] = state->volume_step[d];
        number[BW_STATE_VOLUME_TRIALS + d] = state->volume_trials[d];
        number[BW_STATE_VOLUME_ACCEPTS + d] = state->volume_accepts[d];
        number[BW_STATE_PME_GRID + d] = keeps_grid ? state->pme_grid[d] : 0;
    }
    return bw_context_set_state(context, BW_STATE_COUNT, number, error);
}

bw_status state_get_gamd(bw_context *context, GamdNumbers *gamd, Error *error)
{
    double number[BW_STATE_COUNT] = {0};
    TRY(bw_context_get_state(context, BW_STATE_COUNT, number, error));
    memcpy(gamd->number, number + BW_STATE_GAMD_STEPS, GAMD_NUMBERS * sizeof *number);
    return BW_OK;
}

bw_status state_set_gamd(bw_context *context, const GamdNumbers *gamd, Error *error)
{
    double number[BW_STATE_COUNT] = {0};
    TRY(bw_context_get_state(context, BW_STATE_COUNT, number, error));
    memcpy(number + BW_STATE_GAMD_STEPS, gamd->number, GAMD_NUMBERS * sizeof *number);
    return bw_context_set_state(context, BW_STATE_COUNT, number, error);
}

bw_status state_get_cell(bw_context *context, double length[3], double angle[3], Error *error)
{
    double cell[6] = {0};
    TRY(bw_context_get_cell(context, cell, error));
    for (int d = 0; d < 3; d++) {
        length[d] = cell[d];
        angle[d] = cell[3 + d];
    }
    return BW_OK;
}
