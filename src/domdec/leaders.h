/* Atoms that must have one owner: those that constraints join, an extra point and its frame, and the atoms
 * of a small molecule. They follow the first among them, their leader, from rank to rank. */
#ifndef BW_DOMDEC_LEADERS_H
#define BW_DOMDEC_LEADERS_H

#include "core/topology.h"

BW_BEGIN_C

/* Each atom's leader, in a new array. The topology is prepared. */
int *find_leaders(const Topology *topology, Error *error);

BW_END_C

#endif
