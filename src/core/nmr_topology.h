/* A topology's NMR restraints. */
#ifndef BW_CORE_NMR_TOPOLOGY_H
#define BW_CORE_NMR_TOPOLOGY_H

#include "core/topology.h"

BW_BEGIN_C

/* Appends a restraint on these groups of atoms, and fills in where its points and members are. */
bw_status topology_add_nmr(Topology *topology, NmrRestraint restraint, int group_count, const int *group_size,
                           const int *atom, Error *error);

/* Derives the members' shares from the masses, once the extra points are known. */
bw_status topology_weigh_nmr_members(Topology *topology, Error *error);

BW_END_C

#endif
