/* The public interface: the numbers that exact continuation needs, as the array of BW_STATE_ entries. */
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/pme_grid.h"

enum {
    GAMD_ENTRIES = BW_STATE_GAMD_TORSION - BW_STATE_GAMD_TOTAL
};

/* The field of an entry from BW_STATE_GAMD_TOTAL on. */
static double *gamd_entry(GamdState *gamd, int index)
{
    GamdStatistics *of = &gamd->of[index < BW_STATE_GAMD_TORSION ? BOOST_TOTAL : BOOST_TORSION];
    double *const field[GAMD_ENTRIES] = {&of->greatest,      &of->least,        &of->mean,
                                         &of->deviation,     &of->window.count, &of->window.mean,
                                         &of->window.squares};
    return field[(index - BW_STATE_GAMD_TOTAL) % GAMD_ENTRIES];
}

static bw_status gamd_from_host(const double *number, GamdState *gamd, Error *error)
{
    gamd->steps = (long long)number[BW_STATE_GAMD_STEPS];
    for (int i = BW_STATE_GAMD_TOTAL; i < BW_STATE_COUNT; i++)
        *gamd_entry(gamd, i) = number[i];
    for (const GamdStatistics *of = gamd->of; of < gamd->of + BOOSTS; of++) {
        /* The mean is 0 until the first window is full. */
        const int mean_fits = of->deviation == 0 || (of->mean >= of->least && of->mean <= of->greatest);
        if (of->greatest < of->least || !mean_fits || of->deviation < 0 || of->window.count < 0)
            return FAIL(error, BW_ERROR_ARGUMENT,
                        "GaMD's statistics cannot be: the greatest energy is %g, the least %g, the mean %g "
                        "and the deviation %g",
                        of->greatest, of->least, of->mean, of->deviation);
    }
    return BW_OK;
}

static int is_count(double value, double most)
{
    return value >= 0 && value <= most && value == floor(value);
}

static int state_entry_is_possible(int index, double value)
{
    if (index == BW_STATE_STEP || index == BW_STATE_GAMD_STEPS)
        return is_count(value, 0x1p53);
    if (index == BW_STATE_PREVIOUS_KINETIC || index >= BW_STATE_GAMD_TOTAL)
        return isfinite(value);
    if (index >= BW_STATE_PME_GRID)
        return is_count(fabs(value), INT32_MAX / 2.0);
    return index < BW_STATE_VOLUME_TRIALS ? value >= 0 && isfinite(value) : is_count(value, INT32_MAX / 2.0);
}

bw_status bw_context_set_state(bw_context *context, int count, const double *state, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(state);
    REQUIRE_RELEASED_COUNT(count, FIRST_STATE_COUNT, BW_STATE_COUNT);
    for (int i = 0; i < count; i++)
        if (!state_entry_is_possible(i, state[i]))
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: state[%d] is %g, which no run can have left", __func__,
                        i, state[i]);
    double number[BW_STATE_COUNT] = {0}; /* 0 for those that the host's release lacks */
    memcpy(number, state, (size_t)count * sizeof *state);
    GamdState gamd = {0};
    TRY(gamd_from_host(number, &gamd, error));
    DynamicsState inner = {0};
    TRY(ENGINE(context, get_state, &inner, error));
    inner.step = (long long)number[BW_STATE_STEP];
    inner.previous_kinetic = number[BW_STATE_PREVIOUS_KINETIC];
    int grid[3] = {0};
    for (int d = 0; d < 3; d++) {
        grid[d] = (int)number[BW_STATE_PME_GRID + d];
        inner.volume_step[d] = number[BW_STATE_VOLUME_STEP + d];
        inner.volume_trials[d] = (int)number[BW_STATE_VOLUME_TRIALS + d];
        inner.volume_accepts[d] = (int)number[BW_STATE_VOLUME_ACCEPTS + d];
    }
    TRY(grid_resume(context, grid, error));
    TRY(ENGINE(context, set_state, &inner, error));
    if (context->options.settings.boost.gamd)
        TRY(ENGINE(context, set_gamd, &gamd, error));
    context->step = inner.step;
    return grid_before_step(context, error);
}

bw_status bw_context_get_state(bw_context *context, int count, double *state, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(state);
    REQUIRE_RELEASED_COUNT(count, FIRST_STATE_COUNT, BW_STATE_COUNT);
    DynamicsState inner = {0};
    TRY(ENGINE(context, get_state, &inner, error));
    double number[BW_STATE_COUNT] = {0};
    number[BW_STATE_STEP] = (double)inner.step;
    number[BW_STATE_PREVIOUS_KINETIC] = inner.previous_kinetic;
    for (int d = 0; d < 3; d++) {
        number[BW_STATE_VOLUME_STEP + d] = inner.volume_step[d];
        number[BW_STATE_VOLUME_TRIALS + d] = inner.volume_trials[d];
        number[BW_STATE_VOLUME_ACCEPTS + d] = inner.volume_accepts[d];
        number[BW_STATE_PME_GRID + d] = grid_size_in_state(context, d);
    }
    GamdState gamd = {0};
    if (context->options.settings.boost.gamd)
        TRY(ENGINE(context, get_gamd, &gamd, error));
    number[BW_STATE_GAMD_STEPS] = (double)gamd.steps;
    for (int i = BW_STATE_GAMD_TOTAL; i < BW_STATE_COUNT; i++)
        number[i] = *gamd_entry(&gamd, i);
    memcpy(state, number, (size_t)count * sizeof *state);
    return BW_OK;
}
