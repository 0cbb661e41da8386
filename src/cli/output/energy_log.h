/* mdout and mdinfo. */
#ifndef BW_CLI_OUTPUT_ENERGY_LOG_H
#define BW_CLI_OUTPUT_ENERGY_LOG_H

#include "cli/output/snapshot.h"
#include "io/born_statistics.h"
#include "io/file_output.h"

typedef struct EnergyLog {
    const Job *job;
    const Mdin *mdin;
    OpenFile opened_mdout; /* until energy_log_begin */
    FILE *mdout;
    int writes_mdinfo, mdinfo_has_failed;
    RecordLayout layout;
    Averages averages, recent; /* the second since ntave's last block */
    long long frame;           /* of imin=5: the last one announced */
    int has_record;
    EnergyRecord record; /* the latest printed */
    Speed at_mdinfo;     /* from the start to the last mdinfo */
    int atom_count;
    BornStatistics born_radii;
    double *dvdl; /* of each step, for logdvdl */
    size_t dvdl_count, dvdl_capacity;
} EnergyLog;

/* How a run ended. */
typedef struct Ending {
    Speed speed;
    double setup_seconds;
    const char *trouble;        /* why it is unfinished; NULL if it is finished */
    const struct bw_team *team; /* or NULL */
} Ending;

/* Opens the files and changes nothing in them. Call energy_log_close whatever the outcome. */
bw_status energy_log_open(EnergyLog *log, const Job *job, const Mdin *mdin, int writes_mdinfo, Error *error);
/* Empties the files, unless the job appends, and writes their headers. */
bw_status energy_log_begin(EnergyLog *log, const Setup *setup, const bw_context *context,
                           const Problems *warnings, Error *error);
bw_status energy_log_write(EnergyLog *log, const Snapshot *snapshot, Error *error);
/* Before energy_log_begin, leaves the files as they were found. */
bw_status energy_log_close(EnergyLog *log, const Ending *ending, Error *error);

#endif
