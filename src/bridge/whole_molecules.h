/* A guard against hosts that wrap single atoms into the cell, which would give wrong forces in silence. */
#ifndef BW_BRIDGE_WHOLE_MOLECULES_H
#define BW_BRIDGE_WHOLE_MOLECULES_H

#include "core/cell.h"
#include "core/topology.h"

/* Refuses positions in which one of the atoms from `first` up to `end` is far from an atom that it excludes,
 * but within a bond's length of that atom's periodic image. */
bw_status require_whole_molecules(const Topology *topology, const Cell *cell, const DVec *position, int first,
                                  int end, Error *error);

#endif
