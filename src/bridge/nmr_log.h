/* The rows of an engine's ring (core/nmr_restraint.h), kept until the host takes them. */
#ifndef BW_BRIDGE_NMR_LOG_H
#define BW_BRIDGE_NMR_LOG_H

#include "bridge/handles.h"

/* As many of these steps as the ring can hold the rows of. */
long long nmr_log_most_steps(const bw_context *context, long long steps);
/* Fetches the rows of the last steps that the context has counted. */
bw_status nmr_log_collect(bw_context *context, long long steps, Error *error);

#endif
