/* The surface term of each atom: LCPO's, or from its exact accessible area. */
#ifndef BW_ANALYSIS_SURFACE_H
#define BW_ANALYSIS_SURFACE_H

#include "analysis/ledger.h"
#include "analysis/scene.h"

/* Refuses a topology that lacks what the exact areas need. */
bw_status surface_check_exact(const Topology *topology, Error *error);

/* An atom books its whole sphere with itself, and with each neighbour the negative part that this covers. */
bw_status surface_book(const Scene *scene, const Ledger *ledger, Error *error);

#endif
