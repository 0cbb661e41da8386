#include "bridge/replace_engine.h"

#include <stdlib.h>

/* All that an engine holds besides its cell. */
typedef struct EngineState {
    DVec *position, *velocity, *reference;
    DynamicsState dynamics;
    GamdState gamd;
} EngineState;

static bw_status take_state(bw_context *context, EngineState *state, Error *error)
{
    if (context->has_positions)
        TRY(ENGINE(context, get_given_positions, state->position, error));
    TRY(ENGINE(context, get_velocities, state->velocity, MEMORY_HOST, error));
    if (context->topology.restraint_count > 0)
        TRY(ENGINE(context, get_references, state->reference, error));
    if (context->options.settings.boost.gamd)
        TRY(ENGINE(context, get_gamd, &state->gamd, error));
    return ENGINE(context, get_state, &state->dynamics, error);
}

static bw_status give_state(bw_context *context, const EngineState *state, Error *error)
{
    if (context->stream)
        TRY(ENGINE(context, set_stream, context->stream, error));
    if (context->topology.restraint_count > 0)
        TRY(ENGINE(context, set_references, state->reference, error));
    if (context->has_positions) /* after the references, to which split molecules go */
        TRY(ENGINE(context, set_positions, state->position, MEMORY_HOST, error));
    TRY(ENGINE(context, set_velocities, state->velocity, MEMORY_HOST, error));
    if (context->options.settings.boost.gamd)
        TRY(ENGINE(context, set_gamd, &state->gamd, error));
    return ENGINE(context, set_state, &state->dynamics, error);
}

/* The old engine goes first, since a GPU or a team may have room for only one. */
static bw_status replace(bw_context *context, void (*change)(bw_context *, void *), void *data,
                         EngineState *state, Error *error)
{
    Cell cell = {0};
    if (context_is_periodic(context))
        TRY(ENGINE(context, get_cell, &cell, error));
    TRY(take_state(context, state, error));
    context_destroy_engine(context);
    change(context, data);
    context->results.known = 0;
    TRY(context_create_engine(context, context_is_periodic(context) ? &cell : NULL, error));
    return give_state(context, state, error);
}

bw_status context_replace_engine(bw_context *context, void (*change)(bw_context *, void *), void *data,
                                 Error *error)
{
    const size_t atoms = (size_t)context->topology.atom_count;
    DVec *vectors = allocate(2 * atoms + (size_t)context->topology.restraint_count, sizeof *vectors, error);
    if (!vectors)
        return BW_ERROR_MEMORY;
    EngineState state = {.position = vectors, .velocity = vectors + atoms, .reference = vectors + 2 * atoms};
    const bw_status status = replace(context, change, data, &state, error);
    free(vectors);
    return status;
}
