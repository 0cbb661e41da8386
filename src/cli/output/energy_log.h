/* The text files of a run: mdout, mdinfo and mden. */
#ifndef BW_CLI_OUTPUT_ENERGY_LOG_H
#define BW_CLI_OUTPUT_ENERGY_LOG_H

#include "cli/output/snapshot.h"

typedef struct EnergyLog {
    const Job *job;
    const Mdin *mdin;
    FILE *mdout, *mden;
    int writes_mdinfo;
    RecordLayout layout;
    Averages averages, recent; /* the second since ntave's last block */
    long long frame;           /* of imin=5: the last one announced */
    int has_record;
    EnergyRecord record; /* the latest printed */
    Speed at_mdinfo;     /* from the start to the last mdinfo */
} EnergyLog;

/* How a run ended. */
typedef struct Ending {
    Speed speed;
    double setup_seconds;
    const char *trouble;        /* why it is unfinished; NULL if it is finished */
    const struct bw_team *team; /* or NULL */
} Ending;

/* Creates the files and writes their headers. Call energy_log_close whatever the outcome. */
bw_status energy_log_open(EnergyLog *book, const Job *job, const Setup *setup, const bw_context *context,
                          const Problems *warnings, int writes_mdinfo, Error *error);
bw_status energy_log_write(EnergyLog *book, const Snapshot *snapshot, Error *error);
bw_status energy_log_close(EnergyLog *book, const Ending *ending, Error *error);

#endif
