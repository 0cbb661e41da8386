/* Chemical elements, for files that do not name them. */
#ifndef BW_IO_ELEMENT_H
#define BW_IO_ELEMENT_H

#include "core/topology.h"

/* "H", "He"...; "EP" for 0 and for any number that is no element. */
const char *element_symbol(int atomic_number);

/* Replaces each atomic number below 1 by a guess from the atom's name and its mass before any hydrogen mass
 * repartitioning, and says so in element_warning. The topology has been validated, and has names, masses and
 * atomic numbers. */
bw_status element_guess_missing(Topology *topology, Error *error);

#endif
