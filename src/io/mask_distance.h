/* The distance operators of a mask. */
#ifndef BW_IO_MASK_DISTANCE_H
#define BW_IO_MASK_DISTANCE_H

#include "core/topology.h"

/* Replaces the selection by the atoms nearer than `distance` to any of its atoms, without periodic images. */
bw_status mask_select_near(int atom_count, const DVec *position, double distance, unsigned char *selected,
                           Error *error);

#endif
