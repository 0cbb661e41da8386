/* Many copies of one system in one topology. */
#ifndef BW_CORE_REPLICATE_H
#define BW_CORE_REPLICATE_H

#include "core/topology.h"

BW_BEGIN_C

/* Each copy's atoms follow those of the copy before. Restraints keep their references, and what
 * topology_prepare derives is left empty. */
bw_status topology_replicate(const Topology *from, int copies, Topology *to, Error *error);

BW_END_C

#endif
