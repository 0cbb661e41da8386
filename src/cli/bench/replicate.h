/* Lays copies of a system's coordinates side by side. */
#ifndef BW_CLI_BENCH_REPLICATE_H
#define BW_CLI_BENCH_REPLICATE_H

#include "io/restart.h"

enum {
    MAX_TILES_PER_AXIS = 1000
};

typedef struct Tiling {
    int count[3];
} Tiling;

static inline int tiling_copies(Tiling tiling)
{
    return tiling.count[0] * tiling.count[1] * tiling.count[2];
}

/* From one copy to the next along each axis: the edges of the cell, or the size of the molecule and a gap. */
bw_status tile_steps(const Restart *restart, int periodic, DVec step[3], Error *error);

/* Replaces positions, velocities and the cell by those of the copies, in the order of bw_system_replicate,
 * and drops the state for exact continuation. On failure `restart` is unchanged. */
bw_status tile_restart(Restart *restart, Tiling tiling, const DVec step[3], Error *error);

#endif
