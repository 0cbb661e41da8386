/* A run by itself, from its job to its exit status. */
#include <stdlib.h>

#include "cli/common/console.h"
#include "cli/run/run.h"

static int carry_out(Run *run, const Problems *warnings)
{
    Error error = {BW_OK, ""};
    const Mdin *mdin = &run->setup.mdin;
    /* Signals are caught from here on. During set-up there is nothing to save, so they end the process at
     * once. */
    console_catch_signals();
    if (console_signal()) {
        console_error("stopped by a signal before the first step; no file was changed");
        return EXIT_SIGNAL + console_signal();
    }
    bw_status status = run_begin(run, warnings, &error);
    if (status == BW_OK)
        status = mdin->imin ? run_minimisation(run, &error) : run_dynamics(run, mdin->nstlim, &error);
    const int exit_status = run_end(run, status, &error);
    if (exit_status != EXIT_SUCCESS)
        console_error(error.message);
    return exit_status;
}

int run_job(const Job *job)
{
    Run run;
    Problems problems = {0};
    const int is_ready = run_prepare(&run, job, &problems);
    console_problems(&problems, !job->silent);
    const int exit_status = is_ready ? carry_out(&run, &problems) : EXIT_REFUSED;
    run_free(&run);
    problems_free(&problems);
    return exit_status;
}
