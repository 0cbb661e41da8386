/* The ways in which a run ends, and what it saves if it is unfinished. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/common/paths.h"
#include "cli/run/run.h"
#include "cli/setup/restart_state.h"

static int is_regular_file(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

/* Writes the context's state, and says where in `note`. After a failure the state may be a step from
 * disaster, so it takes the place of no file: not the input, nor a restart of this run or an earlier one. */
static void save_state(Run *run, int after_failure, Error *note)
{
    const Job *job = &run->job;
    const Mdin *mdin = &run->setup.mdin;
    Continuation state = {0};
    Snapshot snapshot = {0};
    char path[NUMBERED_PATH_SIZE] = "";
    bw_status status = mdin->imin ? BW_OK : state_get(run->context, &state, note);
    if (status == BW_OK && mdin->imin == 0)
        run->step = state.step - run->setup.first_step;
    (void)snprintf(path, sizeof path, "%s", job->path[FILE_RESTRT]);
    if (after_failure && is_regular_file(path)) {
        (void)snprintf(path, sizeof path, "%s.last", job->path[FILE_RESTRT]);
        for (int n = 2; access(path, F_OK) == 0; n++)
            (void)snprintf(path, sizeof path, "%s.last%d", job->path[FILE_RESTRT], n);
    }
    if (status == BW_OK)
        status = run_snapshot(run, WRITE_RESTART, &snapshot, note);
    if (status == BW_OK) {
        status = output_write_restart(&run->output, &snapshot, path,
                                      mdin->ntxo == 1 ? FORMAT_ASCII : FORMAT_NETCDF, note);
        /* NetCDF has room for numbers that ASCII's columns cannot hold. */
        if (status != BW_OK && mdin->ntxo == 1)
            status = output_write_restart(&run->output, &snapshot, path, FORMAT_NETCDF, note);
    }
    snapshot_free(&snapshot);
    if (status == BW_OK)
        error_set(note, BW_OK, "The %sstate, of %s %lld, is in %s.", after_failure ? "last good " : "",
                  mdin->imin ? "cycle" : "step", run->step, path);
    else
        error_prefix(note, "The state could not be saved");
}

static int explain_unfinished(Run *run, bw_status status, int has_begun, Error *error)
{
    const int signal = status == BW_OK ? console_signal() : 0;
    Error cause = *error, note = {BW_OK, ""};
    if (status == BW_OK)
        error_set(&cause, BW_OK, "stopped by %s before the end",
                  signal ? console_signal_name(signal) : "the failure of another run");
    if (has_begun && run->setup.mdin.imin != 5 && status != BW_ERROR_DEVICE && status != BW_ERROR_MEMORY &&
        paths_in_use(&run->setup.mdin, FILE_RESTRT))
        save_state(run, status != BW_OK, &note);
    const size_t length = strlen(cause.message);
    const int needs_stop = *note.message && length > 0 && cause.message[length - 1] != '.';
    error_set(error, status, "%s%s%s%s", cause.message, needs_stop ? "." : "", *note.message ? " " : "",
              note.message);
    if (signal && note.status == BW_OK)
        return EXIT_SIGNAL + signal;
    return status == BW_ERROR_UNSTABLE ? EXIT_UNSTABLE : EXIT_REFUSED;
}

int run_end(Run *run, bw_status status, Error *error)
{
    const Mdin *mdin = &run->setup.mdin;
    const int has_begun = run->writer != NULL;
    Error closing = {BW_OK, ""};
    progress_hide(&run->progress);
    if (writer_stop(run->writer, &closing) != BW_OK && status == BW_OK) {
        status = closing.status;
        *error = closing;
    }
    run->writer = NULL;
    const int exit_status =
        status == BW_OK && run->finished ? EXIT_SUCCESS : explain_unfinished(run, status, has_begun, error);
    const Ending ending = {.speed = {run->step, progress_seconds(&run->progress), mdin->dt},
                           .setup_seconds = run->progress.began - run->opened,
                           .team = run->setup.team,
                           .trouble = exit_status == EXIT_SUCCESS ? NULL : error->message};
    if (output_close(&run->output, &ending, &closing) == BW_OK || exit_status != EXIT_SUCCESS)
        return exit_status;
    *error = closing;
    return EXIT_REFUSED;
}
