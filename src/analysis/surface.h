/* The surface term of each atom: LCPO's, or from its exact accessible area. */
#ifndef BW_ANALYSIS_SURFACE_H
#define BW_ANALYSIS_SURFACE_H

#include "analysis/ledger.h"
#include "analysis/scene.h"
#include "gb/lcpo.h"

BW_BEGIN_C

/* Refuses a topology that lacks what the exact areas need. */
bw_status surface_check_exact(const Topology *topology, Error *error);

/* Fills atom[atom_count]; for the exact areas, only the radii. No spheres meet beyond `reach`. */
bw_status surface_assign(const Scene *scene, LcpoAtom *atom, double *reach, Error *error);

/* On the host. An atom books its whole sphere with itself, and with each neighbour the negative part that
 * this covers. */
bw_status surface_book(const Scene *scene, const Ledger *ledger, Error *error);

BW_END_C

#endif
