/* The public interface: a host's own forces in the library's steps. */
#include <stdlib.h>

#include "bridge/arguments.h"
#include "bridge/replace_engine.h"

typedef struct Callback {
    bw_force_callback function;
    void *data;
    int is_on_device, atom_count, *atom;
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
    context->callback_is_on_device = callback->is_on_device;
    callback->atom = old;
}

static bw_status set_callback(bw_context *context, Callback next, const int *atoms, Error *error)
{
    if (!next.function && !context->callback)
        return BW_OK;
    next.atom = duplicate(atoms, (size_t)next.atom_count, sizeof *atoms, error);
    if (!next.atom)
        return BW_ERROR_MEMORY;
    const bw_status status = context_replace_engine(context, take_callback, &next, error);
    free(next.atom);
    return status;
}

#define REQUIRE_CALLBACK_ATOMS()                                                                             \
    ALLOW_NULL(error);                                                                                       \
    REQUIRE_ENGINE(context);                                                                                 \
    REQUIRE_ARRAY(atoms, atom_count);                                                                        \
    REQUIRE_INDICES(atoms, atom_count, context->topology.atom_count)

bw_status bw_context_set_force_callback(bw_context *context, int atom_count, const int *atoms,
                                        bw_force_callback callback, void *data, bw_error *error)
{
    REQUIRE_CALLBACK_ATOMS();
    return set_callback(context, (Callback){callback, data, 0, atom_count, NULL}, atoms, error);
}

bw_status bw_context_set_stream_callback(bw_context *context, int atom_count, const int *atoms,
                                         bw_force_callback callback, void *data, bw_error *error)
{
    REQUIRE_CALLBACK_ATOMS();
    if (context->device < 0)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s needs a context on a GPU", __func__);
    return set_callback(context, (Callback){callback, data, 1, atom_count, NULL}, atoms, error);
}
