/* imin=1, and imin=5, which does the same to each frame of a trajectory. */
#include "cli/common/console.h"
#include "cli/run/run.h"

static unsigned due_in_minimisation(const Mdin *mdin, long long cycle, int is_last)
{
    const unsigned due = intervals_due(mdin, cycle) & ~(unsigned)WRITE_AVERAGES;
    if (mdin->imin == 5)
        return (due & WRITE_MDOUT) |
               (is_last ? WRITE_MINIMUM | (intervals_due(mdin, 0) & (WRITE_MDCRD | WRITE_MDFRC)) : 0U);
    return due | (cycle == 1 ? WRITE_MDOUT : 0U) |
           (is_last ? WRITE_MDOUT | WRITE_MINIMUM | WRITE_RESTART : 0U);
}

/* Goes on from the first cycle, which the context has done. */
static bw_status minimise(Run *run, int *is_done, Error *error)
{
    const Mdin *mdin = &run->setup.mdin;
    for (;;) {
        double cycles = 0, converged = 0;
        TRY(bw_context_get_result(run->context, BW_RESULT_CYCLES, &cycles, error));
        TRY(bw_context_get_result(run->context, BW_RESULT_FINISHED, &converged, error));
        run->step = (long long)cycles;
        *is_done = converged != 0 || run->step >= mdin->maxcyc;
        TRY(run_write(run, due_in_minimisation(mdin, run->step, *is_done), error));
        if (*is_done || console_signal())
            return BW_OK;
        if (mdin->imin == 1)
            progress_show(&run->progress, "cycle", run->step, mdin->maxcyc, 0);
        const long long more =
            progress_next(&run->progress, intervals_steps_to_next(mdin, run->step, mdin->maxcyc));
        TRY(bw_context_minimise(run->context, more, error));
        progress_took(&run->progress, more);
    }
}

bw_status run_minimisation(Run *run, Error *error)
{
    if (run->setup.mdin.imin == 1)
        return minimise(run, &run->finished, error);
    for (int found = 1; found;) {
        int is_done = 0;
        TRY(minimise(run, &is_done, error));
        if (!is_done || console_signal())
            return BW_OK;
        progress_show(&run->progress, "frame", run->frame, 0, 0);
        TRY(run_load_frame(run, &found, error));
    }
    run->finished = 1;
    return run_write(run, WRITE_RESTART, error);
}
