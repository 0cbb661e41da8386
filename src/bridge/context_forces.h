/* What every call that computes does for the results that it leaves. */
#ifndef BW_BRIDGE_CONTEXT_FORCES_H
#define BW_BRIDGE_CONTEXT_FORCES_H

#include "bridge/handles.h"

/* Gives the results the volume of the present cell. */
bw_status context_record_volume(bw_context *context, Error *error);
/* Completes the energies that the engine has just given. */
bw_status context_complete_energies(bw_context *context, Error *error);

#endif
