#include "force/prepare.h"

#include "pme/ewald.h"
#include "pme/splitting.h"

#define DEFAULT_PME_CUTOFF 8.0
#define MAX_GRID_NODES 1073741824.0 /* 2^30: node indices stay within an int, padding included */

static bw_status prepare_grid(Settings *settings, const Cell *cell, Error *error)
{
    PmeSettings *pme = &settings->pme;
    int *grid = pme->grid;
    for (int axis = 0; axis < 3; axis++) {
        const double least = fmax(cell->length[axis] / splitting_coarseness(settings), pme->order);
        if (grid[axis] == 0)
            grid[axis] = pme->prolate ? pme_prolate_grid_size(least) : pme_default_grid_size(least, axis);
        if (grid[axis] < pme->order)
            return FAIL(error, BW_ERROR_ARGUMENT,
                        "the PME grid has %d points along axis %d; splines of order %d need at least as many",
                        grid[axis], axis + 1, pme->order);
    }
    if ((double)grid[0] * grid[1] * grid[2] > MAX_GRID_NODES)
        return FAIL(
            error, BW_ERROR_UNSUPPORTED,
            "a PME grid of %d x %d x %d points is beyond the limit of 2^30. Check the cell (%g x %g x "
            "%g A), or give a coarser grid.",
            grid[0], grid[1], grid[2], cell->length[0], cell->length[1], cell->length[2]);
    return BW_OK;
}

static bw_status prepare_pme(Settings *settings, const Cell *cell, Error *error)
{
    PmeSettings *pme = &settings->pme;
    if (!cell)
        return FAIL(error, BW_ERROR_ARGUMENT, "PME needs a periodic cell (box), and none was given");
    const double width = cell_least_width(cell);
    if (!(width > 2 * settings->cutoff))
        return FAIL(
            error, BW_ERROR_INPUT,
            "the cutoff is %g A, but opposite faces of the cell are only %.4f A apart; the cell must be "
            "wider than twice the cutoff. Use a cutoff under %.2f A, or a larger box.",
            settings->cutoff, width, floor(50 * width) / 100);
    if (pme->ewald_coefficient == 0) {
        if (!(pme->direct_tolerance * settings->cutoff < 1))
            return FAIL(error, BW_ERROR_ARGUMENT,
                        "the direct-sum tolerance is %g; it must be below 1/cutoff = %g, and 1e-5 is usual",
                        pme->direct_tolerance, 1 / settings->cutoff);
        pme->ewald_coefficient = ewald_coefficient_for(settings->cutoff, pme->direct_tolerance);
    }
    const double reach = pme->ewald_coefficient * settings->cutoff;
    if (pme->prolate && (reach > PROLATE_RANGE || reach < PROLATE_LEAST_RANGE))
        return FAIL(
            error, BW_ERROR_UNSUPPORTED,
            "the prolate splitting (prolate=1) takes an Ewald coefficient of %.4g to %.4g at a cutoff "
            "of %g A, not %.4g. Use a direct-sum tolerance (dsum_tol) of 1e-6 to 1e-3, or prolate=0.",
            PROLATE_LEAST_RANGE / settings->cutoff, PROLATE_RANGE / settings->cutoff, settings->cutoff,
            pme->ewald_coefficient);
    if (settings->force_switch > 0)
        pme->tail_correction = 0;
    return prepare_grid(settings, cell, error);
}

bw_status settings_prepare(Settings *settings, const Cell *cell, Error *error)
{
    TRY(settings_validate(settings, error));
    Settings prepared = *settings;
    if (prepared.cutoff == 0)
        prepared.cutoff = prepared.solvent == SOLVENT_PME ? DEFAULT_PME_CUTOFF : (double)INFINITY;
    if (prepared.force_switch > 0 && !(prepared.force_switch < prepared.cutoff && isfinite(prepared.cutoff)))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "the force switch starts at %g A; it needs a finite cutoff beyond that, not %g A",
                    prepared.force_switch, prepared.cutoff);
    if (prepared.solvent == SOLVENT_PME)
        TRY(prepare_pme(&prepared, cell, error));
    *settings = prepared;
    return BW_OK;
}
