/* The ways in which a run ends, and what it saves if it is unfinished. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/common/paths.h"
#include "cli/run/run.h"
#include "cli/setup/restart_state.h"
#include "io/file_identity.h"

static bw_status write_state(Run *run, const Snapshot *snapshot, const char *path, Error *error)
{
    if (run->setup.mdin.ntxo == 1 &&
        output_write_restart(&run->output, snapshot, path, FORMAT_ASCII, error) == BW_OK)
        return BW_OK;
    /* NetCDF has room for numbers that ASCII's columns cannot hold. */
    return output_write_restart(&run->output, snapshot, path, FORMAT_NETCDF, error);
}

/* Writes to the first free one of STEM.last, STEM.last2 and so on. The name is taken by creating the file,
 * since other members of a group may be looking for one too. */
static bw_status write_spare(Run *run, const Snapshot *snapshot, const char *stem,
                             char path[NUMBERED_PATH_SIZE], Error *error)
{
    int descriptor = -1;
    for (int n = 1; descriptor < 0; n++) {
        (void)snprintf(path, NUMBERED_PATH_SIZE, "%s.last%.0d", stem, n == 1 ? 0 : n);
        descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0 && errno != EEXIST)
            return file_blame(path, file_error("write", error), error);
    }
    (void)close(descriptor);
    const bw_status status = write_state(run, snapshot, path, error);
    if (status != BW_OK)
        (void)unlink(path);
    return status;
}

/* Writes the context's state, and says where in `note`. Returns whether that is the -r file. After a failure
 * the state may be strained, so it takes the place of no file: not the input, nor a restart of this run or an
 * earlier one. If the restart's own place takes nothing, the working folder may. */
static int save_state(Run *run, int after_failure, Error *note)
{
    const Mdin *mdin = &run->setup.mdin;
    const char *restart = run->job.path[FILE_RESTRT];
    Continuation state = {0};
    Snapshot snapshot = {0};
    char path[NUMBERED_PATH_SIZE] = "";
    bw_status status = mdin->imin ? BW_OK : state_get(run->context, &state, note);
    if (status == BW_OK && mdin->imin == 0)
        run->step = state.step - run->setup.first_step;
    if (status == BW_OK)
        status = run_snapshot(run, WRITE_RESTART, &snapshot, note);
    if (status == BW_OK) {
        (void)snprintf(path, sizeof path, "%s", restart);
        status = after_failure && !run->job.silent && paths_is_in_the_way(restart)
                     ? write_spare(run, &snapshot, restart, path, note)
                     : write_state(run, &snapshot, path, note);
        Error later;
        if (status == BW_ERROR_IO &&
            write_spare(run, &snapshot, restart + path_folder_length(restart), path, &later) == BW_OK)
            status = BW_OK;
    }
    snapshot_free(&snapshot);
    if (status == BW_OK)
        error_set(note, BW_OK, "The %sstate, of %s %lld, is in %s.", after_failure ? "last good " : "",
                  mdin->imin ? "cycle" : "step", run->step, path);
    else
        error_prefix(note, "The state could not be saved");
    return status == BW_OK && strcmp(path, restart) == 0;
}

static int explain_unfinished(Run *run, bw_status status, int has_begun, Error *error)
{
    /* After a signal, a pipe that nothing reads is given up. The run has then stopped, not failed. */
    const int is_stop = status == BW_OK || (status == BW_ERROR_IO && file_has_timed_out());
    const int signal = is_stop ? console_signal() : 0;
    Error cause = *error, note = {BW_OK, ""};
    if (is_stop)
        error_set(&cause, BW_OK, "stopped by %s before the end%s%s",
                  signal ? console_signal_name(signal) : "the failure of another run",
                  status == BW_OK ? "" : ", with a pipe blocked: ", status == BW_OK ? "" : error->message);
    int is_saved = 1;
    if (has_begun && run->setup.mdin.imin != 5 && status != BW_ERROR_DEVICE && status != BW_ERROR_MEMORY &&
        paths_in_use(&run->setup.mdin, FILE_RESTRT))
        is_saved = save_state(run, !is_stop, &note);
    const size_t length = strlen(cause.message);
    const int needs_stop = *note.message && length > 0 && cause.message[length - 1] != '.';
    error_set(error, status, "%s%s%s%s", cause.message, needs_stop ? "." : "", *note.message ? " " : "",
              note.message);
    if (signal && is_saved)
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
                           .team = run->job.team,
                           .trouble = exit_status == EXIT_SUCCESS ? NULL : error->message};
    if (output_close(&run->output, &ending, &closing) == BW_OK || exit_status != EXIT_SUCCESS)
        return exit_status;
    *error = closing;
    return EXIT_REFUSED;
}
