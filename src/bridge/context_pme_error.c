/* The public interface: the estimate of PME's force error, and the warning that it is poor. */
#include "bridge/arguments.h"
#include "bridge/handles.h"

/* In kcal/mol/A: the default settings give water 0.01, and a molten salt 0.1. */
#define POOR_FORCE_ERROR 0.1

bw_status context_warn_of_pme_error(bw_context *context, const DVec *position, Error *error)
{
    if (!context_is_periodic(context) || context->has_form_factor)
        return BW_OK;
    context->form_factor = pme_form_factor(&context->topology, &context->host_cell, position);
    context->has_form_factor = 1;
    const Settings *settings = &context->options.settings;
    const int *grid = settings->pme.grid;
    PmeError estimate = {0};
    TRY(pme_error_estimate(&context->topology, settings, &context->host_cell, &context->form_factor,
                           &estimate, error));
    if (estimate.total > POOR_FORCE_ERROR)
        warnings_add(
            &context->warnings, WARNING_PME_ERROR,
            "PME is inaccurate with a cutoff of %g A and a grid of %d x %d x %d: the estimated rms force "
            "error is %.2g kcal/mol/A, where the default settings give water 0.01. Most of it comes "
            "from %s.",
            settings->cutoff, grid[0], grid[1], grid[2], estimate.total,
            estimate.direct > estimate.reciprocal
                ? "the direct sum: make dsum_tol smaller, or ew_coeff larger"
                : "the grid: use a finer one (nfft1 to nfft3), a higher order or a longer cutoff");
    return BW_OK;
}

bw_status bw_context_get_pme_error(const bw_context *context, double *force_error, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(force_error);
    if (!context_is_periodic(context))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: only BW_SOLVENT_PME has such an error", __func__);
    PmeError estimate = {0};
    TRY(pme_error_estimate(&context->topology, &context->options.settings, &context->host_cell,
                           &context->form_factor, &estimate, error));
    *force_error = estimate.total;
    return BW_OK;
}
