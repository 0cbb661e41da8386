/* For a change that an engine cannot take as it runs. */
#ifndef BW_BRIDGE_REPLACE_ENGINE_H
#define BW_BRIDGE_REPLACE_ENGINE_H

#include "bridge/handles.h"

/* Hands the engine's state to a new one. `change` is called while the context has neither. */
bw_status context_replace_engine(bw_context *context, void (*change)(bw_context *, void *data), void *data,
                                 Error *error);

#endif
