#include "bridge/pme_grid.h"

#include <string.h>

#include "bridge/replace_engine.h"
#include "force/prepare.h"
#include "pme/splitting.h"

/* In A, times the splitting's coarseness. A new grid has a spacing of 0.8 to 1.1 A, so a cell that fluctuates
 * does not change it again. */
#define FINEST_SPACING 0.7
#define COARSEST_SPACING 1.15

/* Of an edge on one grid. The force error grows with about its fourth power. */
#define TOLERATED_STRETCH 1.25

static int follows_cell(const bw_context *context, int axis)
{
    return context->options.grid_is_chosen[axis] && (context->options.settings.terms & TERM_COULOMB);
}

int grid_may_change(const bw_context *context)
{
    return context->options.settings.dynamics.barostat != BAROSTAT_NONE &&
           (follows_cell(context, 0) || follows_cell(context, 1) || follows_cell(context, 2));
}

static void warn_of_stretch(bw_context *context, const Cell *cell)
{
    int worst = 0;
    double stretch = 0;
    for (int axis = 0; axis < 3; axis++)
        if (cell->length[axis] > stretch * context->first_length[axis]) {
            stretch = cell->length[axis] / context->first_length[axis];
            worst = axis;
        }
    if (stretch > TOLERATED_STRETCH && (context->options.settings.terms & TERM_COULOMB))
        warnings_add(&context->warnings, WARNING_STRETCHED_GRID,
                     "an edge of the cell has grown to %.2f times its length on one PME grid, so the "
                     "electrostatics have lost accuracy. %s",
                     stretch,
                     context->options.grid_is_chosen[worst]
                         ? "A new grid comes only every 100 to 2500 steps; check the pressure settings."
                         : "Without nfft1 to nfft3, the grid follows the cell.");
}

typedef struct NewGrid {
    const int *size;
    const Cell *cell;
} NewGrid;

static void take_grid(bw_context *context, void *data)
{
    const NewGrid *grid = data;
    memcpy(context->options.settings.pme.grid, grid->size, 3 * sizeof *grid->size);
    for (int axis = 0; axis < 3; axis++)
        if (follows_cell(context, axis))
            context->first_length[axis] = grid->cell->length[axis];
    context->host_cell = *grid->cell;
}

/* Moves to this cell with these sizes, of which 0 is the default. Sets *is_new unless that is the present
 * grid, in which case it changes nothing. */
static bw_status change_grid(bw_context *context, const int size[3], const Cell *cell, int *is_new,
                             Error *error)
{
    Settings trial = context->options.settings;
    memcpy(trial.pme.grid, size, sizeof trial.pme.grid);
    TRY(settings_prepare(&trial, cell, error));
    *is_new = memcmp(trial.pme.grid, context->options.settings.pme.grid, sizeof trial.pme.grid) != 0;
    if (!*is_new)
        return BW_OK;
    TRY(ENGINE(context, set_cell, cell, error)); /* in which wrapped atoms are to be joined */
    return context_replace_engine(context, take_grid, &(NewGrid){trial.pme.grid, cell}, error);
}

/* If one axis needs a new size, all get the size that a new context would give them. */
static bw_status fit_grid(bw_context *context, const Cell *cell, int *is_new, Error *error)
{
    const int *grid = context->options.settings.pme.grid;
    const double coarseness = splitting_coarseness(&context->options.settings);
    int size[3] = {0}, fits = 1;
    for (int axis = 0; axis < 3; axis++) {
        const double spacing = cell->length[axis] / grid[axis] / coarseness;
        size[axis] = follows_cell(context, axis) ? 0 : grid[axis];
        fits &= size[axis] > 0 || (spacing > FINEST_SPACING && spacing < COARSEST_SPACING);
    }
    return fits ? BW_OK : change_grid(context, size, cell, is_new, error);
}

bw_status grid_set_cell(bw_context *context, const Cell *cell, Error *error)
{
    int is_new = 0;
    TRY(fit_grid(context, cell, &is_new, error));
    warn_of_stretch(context, cell);
    return is_new ? BW_OK : ENGINE(context, set_cell, cell, error);
}

bw_status grid_before_step(bw_context *context, Error *error)
{
    if (!grid_may_change(context) || context->step % grid_interval(context->step) != 0)
        return BW_OK;
    Cell cell = {0};
    int is_new = 0;
    TRY(ENGINE(context, get_cell, &cell, error));
    warn_of_stretch(context, &cell);
    return fit_grid(context, &cell, &is_new, error);
}

int grid_size_in_state(const bw_context *context, int axis)
{
    const PmeSettings *pme = &context->options.settings.pme;
    if (!context_is_periodic(context))
        return 0;
    return pme->prolate ? -pme->grid[axis] : pme->grid[axis];
}

bw_status grid_resume(bw_context *context, const int size[3], Error *error)
{
    const PmeSettings *pme = &context->options.settings.pme;
    int resumed[3] = {0}, is_new = 0;
    if (!context_is_periodic(context))
        return BW_OK;
    for (int axis = 0; axis < 3; axis++) {
        const int earlier = pme->prolate ? -size[axis] : size[axis];
        resumed[axis] = follows_cell(context, axis) && earlier >= pme->order ? earlier : pme->grid[axis];
    }
    Cell cell = {0};
    TRY(ENGINE(context, get_cell, &cell, error));
    return change_grid(context, resumed, &cell, &is_new, error);
}

bw_status grid_warn_if_stretched(bw_context *context, Error *error)
{
    if (context->options.settings.dynamics.barostat == BAROSTAT_NONE)
        return BW_OK;
    Cell cell = {0};
    TRY(ENGINE(context, get_cell, &cell, error));
    warn_of_stretch(context, &cell);
    return BW_OK;
}
