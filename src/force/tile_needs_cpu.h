/* Without a cell on the CPU: which tiles the units of a rank touch, and in which pass. Rank 0 works it out
 * from the tiles' boxes at each evaluation. */
#ifndef BW_FORCE_TILE_NEEDS_CPU_H
#define BW_FORCE_TILE_NEEDS_CPU_H

#include "force/terms_cpu.h"

/* What a rank has to do with a tile. Of its own tiles it has only GIVES_LATE_FORCE. */
enum {
    TAKES_POSITION = 1,
    TAKES_BORN_RADIUS = 2,
    GIVES_BORN_FORCE = 4,
    TAKES_CHAIN_FACTOR = 8,
    GIVES_EARLY_FORCE = 16,
    GIVES_LATE_FORCE = 32
};

/* Fills need[tile] for the rank that has the tiles `own`. Every tile has been placed. */
void tile_needs_find(const ForceCpu *forces, int rank, Range own, unsigned char *need);

/* The place on the ring at which the rank's last pass stops to send the early forces. */
int tile_needs_pause(const GbCpu *gb, Range own, const unsigned char *need);

#endif
