/* A PME grid that follows the cell.
 *
 * Along an axis whose size the host left open, the grid is chosen anew when its spacing leaves the usual
 * range. The engine is then made again, and handed the state of the old one. Dynamics looks only before steps
 * whose number in the chain of runs is a multiple of grid_interval, and the grid is part of the state. So the
 * points of change depend neither on how a run is cut into calls nor on where it is restarted. */
#ifndef BW_BRIDGE_PME_GRID_H
#define BW_BRIDGE_PME_GRID_H

#include "bridge/handles.h"

/* Between two looks at the cell. A look leaves the GPU idle for as long as eight steps of JAC, so only the
 * start of a chain, where a cell changes fastest, has many. */
static inline long long grid_interval(long long step)
{
    return step < 2500 ? 100 : 2500;
}

/* Whether steps of dynamics may call for another grid. */
int grid_may_change(const bw_context *context);

/* Gives the engine this cell, which has been checked against the cutoff, and a grid that suits it. */
bw_status grid_set_cell(bw_context *context, const Cell *cell, Error *error);

/* Looks at the engine's cell, if this is a step at which to look. */
bw_status grid_before_step(bw_context *context, Error *error);

/* Negative under the prolate splitting, so that a run never goes on with the other splitting's grid. */
int grid_size_in_state(const bw_context *context, int axis);

/* Goes on with such sizes of an earlier context; 0 leaves an axis as it is. */
bw_status grid_resume(bw_context *context, const int size[3], Error *error);

/* Adds a warning if a barostat has taken the cell far beyond its grid. */
bw_status grid_warn_if_stretched(bw_context *context, Error *error);

#endif
