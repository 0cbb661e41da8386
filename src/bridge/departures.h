/* Where a context's results depart from sander's, or from what its input seems to ask for. Each gives a
 * warning, and docs/sander.md lists them. */
#ifndef BW_BRIDGE_DEPARTURES_H
#define BW_BRIDGE_DEPARTURES_H

#include "bridge/handles.h"

/* Those that follow from the system as it was given, and as it has been prepared. */
bw_status departures_at_set_up(bw_context *context, const Topology *given, Error *error);

/* Those at the positions that the engine holds. */
bw_status departures_in_engine(bw_context *context, Error *error);

#endif
