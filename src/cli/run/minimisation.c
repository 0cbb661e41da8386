/* imin=1, and imin=5, which does the same to each frame of a trajectory. */
#include <string.h>

#include "cli/common/console.h"
#include "cli/run/run.h"
#include "cli/setup/bond_check.h"

static unsigned due_in_minimisation(const Mdin *mdin, long long cycle, int is_last)
{
    const unsigned due = schedule_due(mdin, cycle) & ~(unsigned)WRITE_AVERAGES;
    if (mdin->imin == 5)
        return (due & WRITE_MDOUT) |
               (is_last ? WRITE_MINIMUM | (schedule_due(mdin, 0) & (WRITE_MDCRD | WRITE_MDFRC)) : 0U);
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
            progress_next(&run->progress, schedule_steps_to_next(mdin, run->step, mdin->maxcyc));
        TRY(bw_context_minimise(run->context, more, error));
        progress_took(&run->progress, more);
    }
}

static bw_status refuse_split_molecules(const Run *run, const Frame *frame, Error *error)
{
    Cell cell;
    Problems problems = {0};
    if (cell_init(&cell, frame->cell_length, frame->cell_angle))
        long_bonds_check(run->setup.system, frame->position, &cell, 0, NULL, &problems);
    const bw_status status = problems.error_count == 0 ? BW_OK
                                                       : FAIL(error, BW_ERROR_INPUT, "%s",
                                                              problems.kept ? problems.item[0].message : "");
    problems_free(&problems);
    return status;
}

static bw_status load(Run *run, const Frame *frame, unsigned content, Error *error)
{
    if (run->setup.mdin.ntb > 0 && !(content & TRAJECTORY_CELL))
        return FAIL(error, BW_ERROR_INPUT, "has no periodic box, which ntb=%lld needs", run->setup.mdin.ntb);
    if (content & TRAJECTORY_CELL)
        TRY(refuse_split_molecules(run, frame, error));
    if (run->setup.mdin.ntb > 0) {
        double cell[6] = {0};
        memcpy(cell, frame->cell_length, sizeof frame->cell_length);
        memcpy(cell + 3, frame->cell_angle, sizeof frame->cell_angle);
        TRY(bw_context_set_cell(run->context, cell, error));
    }
    TRY(bw_context_set_positions(run->context, run->setup.start.atom_count, (const double *)frame->position,
                                 0, error));
    return bw_context_minimise(run->context, 1, error);
}

bw_status run_load_frame(Run *run, int *found, Error *error)
{
    const Restart *start = &run->setup.start;
    Frame frame = {.time = (double)(run->frame + 1), .cell_angle = {90, 90, 90}};
    unsigned content = 0;
    if (start->has_cell)
        memcpy(frame.cell_angle, start->cell_angle, sizeof frame.cell_angle);
    TRY(trajectory_next(run->frames, &frame, &content, error));
    *found = content != 0;
    if (!*found)
        return BW_OK;
    run->frame++;
    run->setup.clock.origin = frame.time;
    const bw_status status = load(run, &frame, content, error);
    if (status != BW_OK)
        error_prefix(error, "%s: frame %lld", run->job.path[FILE_INPTRAJ], run->frame);
    return status;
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
