/* The surface term from exact areas (gbsa=2). No engine has it: an analysis adds it to their energies. */
#ifndef BW_BRIDGE_EXACT_SURFACE_H
#define BW_BRIDGE_EXACT_SURFACE_H

#include "bridge/handles.h"

/* At set-up: refuses a system that cannot have the term that it asks for. */
bw_status exact_surface_check(const bw_context *context, Error *error);

/* Refuses if the context has the term. `what` moves atoms, as in "dynamics". */
bw_status exact_surface_refuse(const bw_context *context, const char *what, Error *error);

/* If the context has the term, puts it into the energies of its results, for the present positions. The
 * caller has borrowed the context's threads. */
bw_status exact_surface_add(bw_context *context, Error *error);

#endif
