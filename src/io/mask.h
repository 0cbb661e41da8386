/* AMBER's atom masks, such as ":1-20@CA,C,N & !:WAT". docs/masks.md gives the grammar. */
#ifndef BW_IO_MASK_H
#define BW_IO_MASK_H

#include "core/topology.h"

BW_BEGIN_C

/* Checks the syntax alone. A message quotes the mask and gives the column. */
bw_status mask_check(const char *mask, Error *error);

/* Sets selected[atom] to 0 or 1 for every atom, and *count to the number selected, which may be 0.
 * `position` serves the distance operators, which use no periodic images; it may be NULL without them. */
bw_status mask_select(const char *mask, const Topology *topology, const DVec *position,
                      unsigned char *selected, int *count, Error *error);

BW_END_C

#endif
