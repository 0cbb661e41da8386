/* The public interface: a host's own forces in the library's steps. */
#include <stdlib.h>

#include "bridge/arguments.h"
#include "bridge/replace_engine.h"

typedef struct Callback {
    bw_force_callback function;
    void *data;
    int atom_count, *atom;
} Callback;

/* Leaves the old atoms in `data`. */
static void take_callback(bw_context *context, void *data)
{
    Callback *callback = data;
    int *const old = context->topology.callback_atom;
    context->topology.callback_atom = callback->atom;
    context->topology.callback_count = callback->atom_count;
    context->callback = callback->function;
    context->callback_data = callback->data;
    callback->atom = old;
}

bw_status bw_context_set_force_callback(bw_context *context, int atom_count, const int *atoms,
                                        bw_force_callback callback, void *data, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE_ARRAY(atoms, atom_count);
    REQUIRE_INDICES(atoms, atom_count, context->topology.atom_count);
    if (!callback && !context->callback)
        return BW_OK;
    Settings trial = context->options.settings;
    trial.callback = callback;
    TRY(engine_check_back_end(&context->topology, &trial, context->device, error));
    Callback next = {callback, data, atom_count, duplicate(atoms, (size_t)atom_count, sizeof *atoms, error)};
    if (!next.atom)
        return BW_ERROR_MEMORY;
    const bw_status status = context_replace_engine(context, take_callback, &next, error);
    free(next.atom);
    return status;
}
