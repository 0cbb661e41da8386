/* The public interface: dynamics and minimisation. Each records which results it leaves. */
#include "bridge/arguments.h"
#include "bridge/context_forces.h"
#include "bridge/exact_surface.h"
#include "bridge/nmr_log.h"
#include "bridge/pme_grid.h"

/* Forgets what steps make out of date. */
static void before_steps(bw_context *context)
{
    context->results.known = 0;
    if (context->options.settings.dynamics.barostat != BAROSTAT_NONE)
        context->volume = 0;
}

static void record_step(bw_context *context)
{
    context->results.known = KNOWN_FORCES | KNOWN_BORN_RADII | KNOWN_ENERGIES | KNOWN_STEP;
    if (context->options.settings.dynamics.barostat == BAROSTAT_BERENDSEN)
        context->results.known |= KNOWN_VIRIAL | KNOWN_PRESSURE;
}

/* Follows a call that was to take these steps, and returns its status. */
static bw_status count_steps(bw_context *context, long long steps, bw_status status, Error *error)
{
    Error ignored = {BW_OK, ""};
    if (status != BW_OK) {
        DynamicsState state = {0};
        const int keeps_state = status == BW_ERROR_UNSTABLE || status == BW_ERROR_CALLBACK;
        const int has_state = keeps_state && ENGINE(context, get_state, &state, &ignored) == BW_OK;
        steps = has_state ? state.step - context->step : 0;
    }
    context->step += steps;
    context->run_steps += steps;
    const bw_status collected = nmr_log_collect(context, steps, status == BW_OK ? error : &ignored);
    return status == BW_OK ? collected : status;
}

/* Stops wherever the grid may have to change, or the engine's log is full. */
static bw_status advance(bw_context *context, long long steps, StepReport *last, Error *error)
{
    while (steps > 0) {
        TRY(grid_before_step(context, error));
        const long long interval = grid_interval(context->step),
                        to_next = interval - context->step % interval;
        const long long leg =
            nmr_log_most_steps(context, grid_may_change(context) && to_next < steps ? to_next : steps);
        steps -= leg;
        TRY(count_steps(context, leg, ENGINE(context, advance, leg, steps == 0 ? last : NULL, error), error));
    }
    return BW_OK;
}

static bw_status check_length(const char *call, const char *name, int64_t length, int least, Error *error)
{
    if (length < least || length > INT64_C(1) << 52)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: %s is %lld; it must be from %d to 2^52", call, name,
                    (long long)length, least);
    return BW_OK;
}

bw_status bw_context_start(bw_context *context, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    REQUIRE_MASSES(context);
    before_steps(context);
    USE_OPENMP_THREADS(context->thread_count);
    TRY(ENGINE(context, start, &context->results.step, error));
    TRY(context_complete_energies(context, error));
    record_step(context);
    return BW_OK;
}

bw_status bw_context_advance(bw_context *context, int64_t steps, int flags, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    REQUIRE_MASSES(context);
    TRY(context_check_flags(__func__, context, flags, BW_WANT_ENERGY, error));
    TRY(check_length(__func__, "steps", steps, flags ? 1 : 0, error));
    if (steps == 0)
        return BW_OK;
    TRY(exact_surface_refuse(context, "dynamics", error));
    before_steps(context);
    USE_OPENMP_THREADS(context->thread_count);
    TRY(advance(context, steps, flags ? &context->results.step : NULL, error));
    if (!flags)
        return BW_OK;
    TRY(context_complete_energies(context, error));
    record_step(context);
    return BW_OK;
}

bw_status bw_context_minimise(bw_context *context, int64_t cycles, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    TRY(check_length(__func__, "cycles", cycles, 1, error));
    if (context->callback)
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "%s: the minimiser does not call the force callback; remove that first", __func__);
    Results *results = &context->results;
    if (results->minimum.cycles + cycles > 1)
        TRY(exact_surface_refuse(context, "a minimisation of more than one cycle", error));
    results->known = 0;
    TRY(context_record_volume(context, error));
    USE_OPENMP_THREADS(context->thread_count);
    TRY(ENGINE(context, minimise, cycles, &results->minimum, error));
    results->minimum.rms_gradient *= context_gradient_scale(context);
    results->step.energies = results->minimum.energies;
    TRY(context_complete_energies(context, error));
    results->known = KNOWN_ENERGIES | KNOWN_MINIMUM;
    return BW_OK;
}

bw_status bw_context_time_stages(bw_context *context, int64_t steps, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    REQUIRE_MASSES(context);
    TRY(check_length(__func__, "steps", steps, 1, error));
    TRY(exact_surface_refuse(context, "dynamics", error));
    if (nmr_log_most_steps(context, steps) < steps)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: steps is %lld; the NMR log holds the rows of only %lld",
                    __func__, (long long)steps, nmr_log_most_steps(context, steps));
    before_steps(context);
    StageTimes stages = {0};
    USE_OPENMP_THREADS(context->thread_count);
    TRY(count_steps(context, steps, ENGINE(context, time_stages, steps, &stages, error), error));
    context->stages = stages;
    return BW_OK;
}
