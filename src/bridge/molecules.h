/* Which atoms of a host's system form a molecule: those that it names so, else those joined by bonds. The
 * molecular virial and the barostats depend on it. */
#ifndef BW_BRIDGE_MOLECULES_H
#define BW_BRIDGE_MOLECULES_H

#include "bridge/handles.h"

/* A host that keeps its bonded terms to itself gives no bonds, and only its exclusions show its molecules. */
int molecules_follow_exclusions(const bw_system *system, const Settings *settings);

/* For a context whose topology is prepared. Refuses a bond between two named molecules, and warns where
 * unnamed ones are in doubt. */
bw_status check_molecules(bw_context *context, const bw_system *system, Error *error);

#endif
