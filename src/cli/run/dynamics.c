/* imin=0. */
#include "cli/common/console.h"
#include "cli/run/run.h"
#include "cli/setup/restart_state.h"

static unsigned due_in_dynamics(const Mdin *mdin, long long step)
{
    unsigned wanted = intervals_due(mdin, step);
    /* Energies cost time, so averages are over the printed steps; a run that prints none averages its last
     * step alone. */
    if ((wanted & WRITE_MDOUT) || (step == mdin->nstlim && (mdin->ntpr == 0 || mdin->ntpr > step)))
        wanted |= WRITE_SAMPLE;
    if (step == mdin->nstlim)
        wanted |= WRITE_RESTART | (mdin->ntwr < 0 ? WRITE_NUMBERED_RESTART : 0U);
    return wanted;
}

static bw_status advance(Run *run, long long steps, int reports, Error *error)
{
    /* The surface tension needs the cell from before the last step, in which the pressure is computed. */
    if (reports && snapshot_has_tension(&run->setup.mdin)) {
        double angle[3] = {0};
        if (steps > 1)
            TRY(bw_context_advance(run->context, steps - 1, 0, error));
        TRY(state_get_cell(run->context, run->length_before, angle, error));
        steps = 1;
    }
    return bw_context_advance(run->context, steps, reports ? BW_WANT_ENERGY : 0, error);
}

/* Rows of DUMPAVE come about between the steps at which the run stops, and are written at the next. */
static unsigned due_rows(const Run *run)
{
    int64_t rows = 0;
    return bw_context_get_int(run->context, BW_CONTEXT_NMR_LOG_ROWS, &rows, NULL) == BW_OK && rows > 0
               ? WRITE_DUMPAVE
               : 0U;
}

static bw_status finish_early(Run *run, Error *error)
{
    Continuation state = {0};
    TRY(state_get(run->context, &state, error));
    run->step = state.step - run->setup.first_step;
    run->finished = 1;
    return run_write(run, WRITE_RESTART | due_rows(run), error);
}

bw_status run_dynamics(Run *run, long long last_step, Error *error)
{
    const Mdin *mdin = &run->setup.mdin;
    while (run->step < last_step && !console_signal()) {
        const long long steps =
            progress_next(&run->progress, intervals_steps_to_next(mdin, run->step, last_step));
        const unsigned wanted = due_in_dynamics(mdin, run->step + steps);
        const bw_status status = advance(run, steps, snapshot_needs_report(mdin, wanted), error);
        if (status == BW_ERROR_CALLBACK && plumed_has_stopped(run->plumed))
            return finish_early(run, error);
        Error later;
        if (status == BW_ERROR_UNSTABLE || status == BW_ERROR_CALLBACK)
            (void)run_write(run, due_rows(run), &later);
        TRY(plumed_explain(run->plumed, status, error));
        progress_took(&run->progress, steps);
        run->step += steps;
        TRY(run_write(run, wanted | due_rows(run), error));
        progress_show(&run->progress, "step", run->step, mdin->nstlim, mdin->dt);
    }
    run->finished = run->step == mdin->nstlim;
    return BW_OK;
}
