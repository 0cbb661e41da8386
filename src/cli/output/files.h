/* Every file that a run writes. A silent job opens none, and the calls then do nothing. */
#ifndef BW_CLI_OUTPUT_FILES_H
#define BW_CLI_OUTPUT_FILES_H

#include "cli/output/energy_log.h"
#include "cli/output/text_log.h"
#include "cli/setup/imaging.h"
#include "io/trajectory.h"

typedef struct Output {
    const Job *job;
    const Setup *setup;
    EnergyLog energy_log;
    TrajectoryWriter *mdcrd, *mdvel, *mdfrc;
    TextLog dumpave, boost_log, mden;
    long long dumped_rows;
    Molecules molecules; /* with `wrapped`, only for iwrap */
    DVec *wrapped;
} Output;

/* Opens every file but the restart, and changes none. The job and the set-up outlive the output. Call
 * output_close whatever the outcome: before output_begin it leaves the files as they were found. */
bw_status output_open(Output *output, const Job *job, const Setup *setup, const bw_context *context,
                      int writes_mdinfo, Error *error);
/* Empties the files, unless the job appends, and writes their headers. */
bw_status output_begin(Output *output, const bw_context *context, const Problems *warnings, Error *error);
bw_status output_write(Output *output, const Snapshot *snapshot, Error *error);
bw_status output_write_restart(Output *output, const Snapshot *snapshot, const char *path, FileFormat format,
                               Error *error);
bw_status output_close(Output *output, const Ending *ending, Error *error);

#endif
