/* One run, from a job to its files. Runs share nothing but the signal flag, so several may go on at once,
 * each on its own thread. */
#ifndef BW_CLI_RUN_RUN_H
#define BW_CLI_RUN_RUN_H

#include "cli/output/intervals.h"
#include "cli/output/writer_thread.h"
#include "cli/run/plumed.h"
#include "cli/run/progress.h"
#include "cli/run/read_ahead.h"

/* What mdout has said so far. */
typedef struct Told {
    int warnings; /* of the context's */
    int grid[3];
    int velocity_limit;
} Told;

/* Must not move between run_prepare and run_free. */
typedef struct Run {
    Job job;
    Setup setup;
    bw_context *context;
    Plumed *plumed;
    ReadAhead frames; /* of imin=5 */
    int writes_mdinfo;
    Output output; /* its job is NULL unless it is open */
    Writer *writer;
    Progress progress;
    double opened;           /* console_clock at run_prepare */
    long long step;          /* of this run; in a minimisation, the cycle */
    long long frame;         /* of imin=5, from 1 */
    double length_before[3]; /* see Snapshot */
    int finished;
    Told told; /* see cli/run/departures.h */
    ReplicaLabel replica;
} Run;

/* The whole of a run, with its messages. Returns the exit status. */
int run_job(const Job *job);

/* --check: names every problem that the run would refuse its input for. Returns the exit status. */
int check_job(const Job *job);

/* Reads the input, checks the output's names, makes the context and computes the first energy; changes no
 * file. Returns whether `problems` has no error. Call run_free whatever the outcome. */
int run_prepare(Run *run, const Job *job, Problems *problems);

/* Opens the output files, and changes none. */
bw_status run_open(Run *run, Error *error);
/* Does run_open if that is yet to be done, then empties the files and writes mdout's header with the
 * warnings. */
bw_status run_begin(Run *run, const Problems *warnings, Error *error);

/* Takes dynamics up to this step, writing what falls due; or does a whole minimisation. Comes back early,
 * with BW_OK, on a signal. */
bw_status run_dynamics(Run *run, long long last_step, Error *error);
bw_status run_minimisation(Run *run, Error *error);

/* Follows run_begin, whatever came of it: saves the state of an unfinished run and closes the files. `status`
 * and `error` are those of the last call. Returns the exit status; unless that is 0, `error` has the message.
 */
int run_end(Run *run, bw_status status, Error *error);
void run_free(Run *run);

/* Shared by the files of a run: */

/* Copies the present step out of the context. */
bw_status run_snapshot(Run *run, unsigned wanted, Snapshot *snapshot, Error *error);
/* Hands the present step to the writer. */
bw_status run_write(Run *run, unsigned wanted, Error *error);
/* Adds the context's warnings, or the reason why it cannot be made or has no first energy. With
 * plumed=1 it attaches PLUMED, unless `plumed` is NULL. */
bw_context *run_try_context(const Job *job, Setup *setup, int device, Plumed **plumed, Problems *problems);
/* Reads the next frame of imin=5 into the context; *found is 0 at the end. */
bw_status run_load_frame(Run *run, int *found, Error *error);

#endif
