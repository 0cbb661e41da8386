/* The public interface: evaluations, and a host's force calls. */
#include "bridge/context_forces.h"

#include "bridge/arguments.h"
#include "bridge/exact_surface.h"

enum {
    WANT_FLAGS = BW_WANT_ENERGY | BW_WANT_VIRIAL | BW_ONLY_DIRECT | BW_ONLY_RECIPROCAL
};

bw_status context_record_volume(bw_context *context, Error *error)
{
    if (context_is_periodic(context) && context->volume == 0) {
        Cell cell = {0};
        TRY(ENGINE(context, get_cell, &cell, error));
        context->volume = cell.volume;
    }
    context->results.step.volume = context->volume;
    return BW_OK;
}

bw_status context_complete_energies(bw_context *context, Error *error)
{
    if (context->topology.ti_region)
        TRY(ENGINE(context, get_alchemy_report, &context->results.alchemy, error));
    return exact_surface_add(context, error);
}

static unsigned wanted_by(int flags)
{
    return (flags & BW_WANT_ENERGY ? WANT_ENERGY : 0U) | (flags & BW_WANT_VIRIAL ? WANT_VIRIAL : 0U) |
           (flags & BW_ONLY_DIRECT ? SKIP_RECIPROCAL : 0U) | (flags & BW_ONLY_RECIPROCAL ? SKIP_DIRECT : 0U);
}

/* Follows the engine's evaluation, and returns its status. */
static bw_status record_evaluation(bw_context *context, int flags, bw_status status, Error *error)
{
    const int energy = flags & BW_WANT_ENERGY, virial = flags & BW_WANT_VIRIAL;
    if (status == BW_ERROR_UNSTABLE)
        context->results.known = KNOWN_BORN_RADII;
    TRY(status);
    TRY(context_record_volume(context, error));
    if (energy)
        TRY(context_complete_energies(context, error));
    context->results.known =
        KNOWN_FORCES | KNOWN_BORN_RADII | (energy ? KNOWN_ENERGIES : 0U) | (virial ? KNOWN_VIRIAL : 0U);
    return BW_OK;
}

static bw_status evaluate(bw_context *context, int flags, Error *error)
{
    context->results.known = 0;
    return record_evaluation(
        context, flags, ENGINE(context, evaluate, wanted_by(flags), &context->results.step.energies, error),
        error);
}

bw_status bw_context_evaluate(bw_context *context, int flags, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    TRY(context_check_flags(__func__, context, flags, WANT_FLAGS, error));
    USE_OPENMP_THREADS(context->thread_count);
    return evaluate(context, flags, error);
}

/* ---- A force call */

static Memory memory_for(int flags, int is_single)
{
    return is_single && flags & BW_ON_DEVICE ? MEMORY_DEVICE_SINGLE : memory_of(flags);
}

static bw_status hold_widened(bw_context *context, Error *error)
{
    if (!context->call.widened)
        context->call.widened = allocate((size_t)context->topology.atom_count, sizeof(DVec), error);
    return context->call.widened ? BW_OK : BW_ERROR_MEMORY;
}

static bw_status begin(bw_context *context, const void *positions, int flags, int is_single, int may_defer,
                       Error *error)
{
    ForceCallState *call = &context->call;
    const Memory memory = memory_for(flags, is_single);
    if (is_single && memory == MEMORY_HOST) {
        TRY(hold_widened(context, error));
        for (size_t k = 0; k < 3 * (size_t)context->topology.atom_count; k++)
            ((double *)call->widened)[k] = (double)((const float *)positions)[k];
        positions = call->widened;
    }
    call->is_in_engine = context->engine->ops->begin_forces && context->has_positions;
    TRY(context_check_positions(context, positions, memory, error));
    const bw_status status = call->is_in_engine ? ENGINE(context, begin_forces, positions, memory,
                                                         wanted_by(flags), may_defer, error)
                                                : ENGINE(context, set_positions, positions, memory, error);
    if (status != BW_OK && call->is_unawaited)
        context->results.known = 0;
    TRY(status);
    TRY(context_follow_positions(context, memory, error));
    call->flags = flags;
    call->is_open = 1;
    return BW_OK;
}

static bw_status finish_doubles(bw_context *context, DVec *forces, Memory memory, int add, Error *error)
{
    ForceCallState *call = &context->call;
    call->is_open = 0;
    if (!call->is_in_engine) {
        TRY(evaluate(context, call->flags, error));
        return ENGINE(context, get_forces, forces, memory, (Delivery){add, 1}, error);
    }
    call->is_unawaited = 1;
    return record_evaluation(context, call->flags,
                             ENGINE(context, finish_forces, forces, memory, (Delivery){add, 1},
                                    &context->results.step.energies, error),
                             error);
}

static bw_status finish(bw_context *context, void *forces, int flags, int is_single, Error *error)
{
    const int add = (flags & BW_ADD_FORCES) != 0;
    const Memory memory = memory_for(flags, is_single);
    if (!is_single || memory != MEMORY_HOST)
        return finish_doubles(context, forces, memory, add, error);
    TRY(hold_widened(context, error));
    TRY(finish_doubles(context, context->call.widened, memory, 0, error));
    float *numbers = forces;
    for (size_t k = 0; k < 3 * (size_t)context->topology.atom_count; k++)
        numbers[k] = (add ? numbers[k] : 0) + (float)((const double *)context->call.widened)[k];
    return BW_OK;
}

bw_status bw_context_compute(bw_context *context, int atom_count, const double *positions, double *forces,
                             int flags, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(positions);
    REQUIRE(forces);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    TRY(context_check_flags(__func__, context, flags, BW_ON_DEVICE | BW_ADD_FORCES | WANT_FLAGS, error));
    USE_OPENMP_THREADS(context->thread_count);
    TRY(begin(context, positions, flags, 0, 0, error));
    return finish(context, forces, flags, 0, error);
}

/* The first statements of each half. */
#define REQUIRE_FIRST_HALF()                                                                                 \
    ALLOW_NULL(error);                                                                                       \
    REQUIRE(context);                                                                                        \
    TRY(context_check_engine(__func__, context, error));                                                     \
    REQUIRE(positions);                                                                                      \
    REQUIRE_COUNT(atom_count, context->topology.atom_count);                                                 \
    TRY(context_check_flags(__func__, context, flags, BW_ON_DEVICE | WANT_FLAGS, error))

#define REQUIRE_SECOND_HALF()                                                                                \
    ALLOW_NULL(error);                                                                                       \
    REQUIRE(context);                                                                                        \
    REQUIRE(forces);                                                                                         \
    REQUIRE_COUNT(atom_count, context->topology.atom_count);                                                 \
    TRY(context_check_flags(__func__, context, flags, BW_ON_DEVICE | BW_ADD_FORCES, error));                 \
    if (!context->call.is_open)                                                                              \
        return FAIL(error, BW_ERROR_ORDER, "%s: call bw_context_begin_forces first", __func__);              \
    USE_OPENMP_THREADS(context->thread_count)

bw_status bw_context_begin_forces(bw_context *context, int atom_count, const double *positions, int flags,
                                  bw_error *error)
{
    REQUIRE_FIRST_HALF();
    return begin(context, positions, flags, 0, 1, error);
}

bw_status bw_context_begin_forces_single(bw_context *context, int atom_count, const float *positions,
                                         int flags, bw_error *error)
{
    REQUIRE_FIRST_HALF();
    return begin(context, positions, flags, 1, 1, error);
}

bw_status bw_context_finish_forces(bw_context *context, int atom_count, double *forces, int flags,
                                   bw_error *error)
{
    REQUIRE_SECOND_HALF();
    return finish(context, forces, flags, 0, error);
}

bw_status bw_context_finish_forces_single(bw_context *context, int atom_count, float *forces, int flags,
                                          bw_error *error)
{
    REQUIRE_SECOND_HALF();
    return finish(context, forces, flags, 1, error);
}

bw_status bw_context_await_forces(bw_context *context, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    return BW_OK;
}
