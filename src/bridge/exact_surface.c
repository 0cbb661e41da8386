#include "bridge/exact_surface.h"

#include "analysis/shares.h"
#include "analysis/surface.h"
#include "bridge/held_scene.h"

static int has_exact_surface(const bw_context *context)
{
    const Settings *settings = &context->options.settings;
    return settings->gb.surface == SURFACE_EXACT && (settings->terms & TERM_SURFACE);
}

bw_status exact_surface_check(const bw_context *context, Error *error)
{
    return has_exact_surface(context) ? surface_check_exact(&context->topology, error) : BW_OK;
}

bw_status exact_surface_refuse(const bw_context *context, const char *what, Error *error)
{
    if (!has_exact_surface(context))
        return BW_OK;
    return FAIL(error, BW_ERROR_UNSUPPORTED,
                "the exact surface term (gbsa=2) has no force, so it cannot serve %s. Use LCPO (gbsa=1).",
                what);
}

bw_status exact_surface_add(bw_context *context, Error *error)
{
    if (!has_exact_surface(context))
        return BW_OK;
    HeldScene held = {0};
    double *energy = &context->results.step.energies.term[ENERGY_SURFACE];
    bw_status status = hold_scene(context, scene_thread_count(context), &held, error);
    if (status == BW_OK)
        status = shares_total_surface(&held.scene, energy, error);
    release_scene(&held);
    return status;
}
