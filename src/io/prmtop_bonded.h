/* A prmtop's bonded terms, each given its own parameters. */
#ifndef BW_IO_PRMTOP_BONDED_H
#define BW_IO_PRMTOP_BONDED_H

#include "io/prmtop_sections.h"

/* Fills the bonds, angles, torsions, 1-4 pairs, CHARMM's terms and CMAP. Atom indices are left for
 * topology_validate to check. */
bw_status prmtop_read_bonded(Sections *sections, Topology *topology, Error *error);

#endif
