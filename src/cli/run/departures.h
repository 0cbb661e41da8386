/* What a run must not keep silent about: the context's warnings, its own departures from sander, and a new
 * PME grid. docs/sander.md lists the departures. */
#ifndef BW_CLI_RUN_DEPARTURES_H
#define BW_CLI_RUN_DEPARTURES_H

#include "cli/run/run.h"

/* Adds the warnings that the input gives rise to. The context may be on BW_DEVICE_NONE. */
bw_status departures_at_start(const Job *job, const Setup *setup, bw_context *context, Problems *problems,
                              Error *error);

/* These note what departures_at_start has said, and the grid at the top of mdout. */
void departures_note_start(Run *run);
bw_status departures_note_grid(Run *run, Error *error);

/* Puts what is new into snapshot->news, and warnings on standard error too. It looks at the atoms wherever a
 * restart is written, and at each frame of imin=5. */
bw_status departures_on_the_way(Run *run, Snapshot *snapshot, Error *error);

#endif
