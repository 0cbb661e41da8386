/* The public interface: the parameters that a context's GB model has given its atoms. */
#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "gb/model.h"
#include "gb/radius_check.h"

_Static_assert((int)BW_SUSPECT_SMALL_RADIUS == (int)SUSPECT_SMALL_RADIUS &&
                   (int)BW_SUSPECT_LARGE_RADIUS == (int)SUSPECT_LARGE_RADIUS &&
                   (int)BW_SUSPECT_SCREEN == (int)SUSPECT_SCREEN,
               "the bits pass through unchanged");

#define REQUIRE_BORN_RADII(context)                                                                          \
    do {                                                                                                     \
        REQUIRE(context);                                                                                    \
        if (!gb_model(&(context)->options.settings).has_born_radii)                                          \
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: this context has no Born radii", __func__);           \
    } while (0)

bw_status context_check_radii(bw_context *context, const Topology *topology, Error *error)
{
    RadiusWarnings found = {"", ""};
    TRY(gb_check_radii(topology, &context->options.settings, &found, NULL, error));
    warnings_remove(&context->warnings, WARNING_ODD_RADII);
    warnings_remove(&context->warnings, WARNING_RADIUS_SET);
    warnings_remove(&context->warnings, WARNING_ENGULFED);
    warnings_add(&context->warnings, WARNING_ODD_RADII, "%s", found.odd_values);
    warnings_add(&context->warnings, WARNING_RADIUS_SET, "%s", found.unsuited_set);
    return BW_OK;
}

bw_status bw_context_get_suspects(const bw_context *context, int atom_count, int *suspect, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(suspect);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    return gb_check_radii(&context->topology, &context->options.settings, NULL, suspect, error);
}

bw_status bw_context_get_gb_parameters(const bw_context *context, bw_gb_parameter key, int atom_count,
                                       double *values, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_BORN_RADII(context);
    REQUIRE(values);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    if ((unsigned)key > BW_GB_GAMMA)
        return UNKNOWN_KEY(key);
    for (int i = 0; i < atom_count; i++) {
        const GbAtom atom = gb_atom(&context->topology, &context->options.settings, i);
        const double parameter[] = {[BW_GB_CORE_RADIUS] = atom.core,
                                    [BW_GB_SCREENED_RADIUS] = atom.screen,
                                    [BW_GB_ALPHA] = atom.alpha,
                                    [BW_GB_BETA] = atom.beta,
                                    [BW_GB_GAMMA] = atom.gamma};
        values[i] = parameter[key];
    }
    return BW_OK;
}

bw_status bw_context_get_gb_neck(const bw_context *context, double radius, double neighbour_radius,
                                 double *distance, double *height, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_BORN_RADII(context);
    REQUIRE(distance);
    REQUIRE(height);
    const double scale = gb_model(&context->options.settings).neck_scale;
    const int row = gb_neck_row(radius), column = gb_neck_row(neighbour_radius);
    if (scale > 0 && (row < 0 || column < 0))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: the radii are %g and %g A; the neck table runs from 0.975 to 2.025 A", __func__,
                    radius, neighbour_radius);
    *distance = scale > 0 ? (double)NECK_PEAK[row][column] : 0;
    *height = scale > 0 ? scale * (double)NECK_HEIGHT[row][column] : 0;
    return BW_OK;
}
