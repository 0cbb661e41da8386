#include "cli/bench/replicate.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/cell.h"

/* Between the bounding boxes of copies without a cell, in A: no contact, but within GB's usual rgbmax. */
static const double GAP = 10;

bw_status tile_steps(const Restart *restart, int periodic, DVec step[3], Error *error)
{
    if (periodic) {
        Cell cell = {0};
        if (!restart->has_cell || !cell_init(&cell, restart->cell_length, restart->cell_angle))
            return FAIL(error, BW_ERROR_INPUT, "a periodic system needs a cell to be replicated");
        memcpy(step, cell.edge, sizeof cell.edge);
        return BW_OK;
    }
    DVec low = restart->position[0], high = low;
    for (int i = 1; i < restart->atom_count; i++) {
        const DVec r = restart->position[i];
        low = dvec(fmin(low.x, r.x), fmin(low.y, r.y), fmin(low.z, r.z));
        high = dvec(fmax(high.x, r.x), fmax(high.y, r.y), fmax(high.z, r.z));
    }
    step[0] = dvec(high.x - low.x + GAP, 0, 0);
    step[1] = dvec(0, high.y - low.y + GAP, 0);
    step[2] = dvec(0, 0, high.z - low.z + GAP);
    return BW_OK;
}

static DVec offset_of(int copy, Tiling tiling, const DVec step[3])
{
    DVec offset = dvec(0, 0, 0);
    for (int d = 0; d < 3; d++) {
        offset = dvec_add_scaled(offset, step[d], copy % tiling.count[d]);
        copy /= tiling.count[d];
    }
    return offset;
}

bw_status tile_restart(Restart *restart, Tiling tiling, const DVec step[3], Error *error)
{
    const int copies = tiling_copies(tiling), atoms = restart->atom_count;
    if (atoms > INT_MAX / copies)
        return FAIL(error, BW_ERROR_ARGUMENT, "%d copies of %d atoms are more than %d atoms", copies, atoms,
                    INT_MAX);
    Restart tiled = *restart;
    tiled.has_continuation = 0;
    tiled.continuation = (Continuation){0};
    tiled.atom_count = atoms * copies;
    tiled.position = allocate((size_t)tiled.atom_count, sizeof(DVec), error);
    tiled.velocity = restart->velocity ? allocate((size_t)tiled.atom_count, sizeof(DVec), error) : NULL;
    if (!tiled.position || (restart->velocity && !tiled.velocity)) {
        restart_free(&tiled);
        return BW_ERROR_MEMORY;
    }
    for (int copy = 0; copy < copies; copy++) {
        const DVec offset = offset_of(copy, tiling, step);
        const size_t first = (size_t)copy * (size_t)atoms;
        for (int i = 0; i < atoms; i++)
            tiled.position[first + (size_t)i] = dvec_add(restart->position[i], offset);
        if (tiled.velocity)
            memcpy(tiled.velocity + first, restart->velocity, (size_t)atoms * sizeof(DVec));
    }
    for (int d = 0; d < 3; d++)
        tiled.cell_length[d] *= tiling.count[d];
    restart_free(restart);
    *restart = tiled;
    return BW_OK;
}
