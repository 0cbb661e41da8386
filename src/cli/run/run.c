/* The life of a run: its set-up, and the hand-over of its output. */
#include "cli/run/run.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/console.h"
#include "cli/common/devices.h"
#include "cli/common/paths.h"
#include "cli/run/departures.h"
#include "cli/setup/bond_check.h"

bw_context *run_try_context(const Job *job, Setup *setup, int device, Plumed **plumed, Problems *problems)
{
    Error error = {BW_OK, ""};
    bw_context *context = NULL;
    bw_status status = setup_create_context(setup, device, &context, &error);
    if (status == BW_ERROR_INPUT || status == BW_ERROR_ARGUMENT || status == BW_ERROR_UNSUPPORTED)
        error_prefix(&error, "%s with %s", job->path[FILE_PRMTOP], job->path[FILE_MDIN]);
    if (!problems_note(problems, status, &error))
        return NULL;
    if (!problems_note(problems, departures_at_start(job, setup, context, problems, &error), &error))
        return context;
    if (setup->mdin.imin == 0 && setup->mdin.nstlim > 0)
        status = bw_context_check_dynamics(context, &error);
    if (status == BW_OK && plumed && setup->mdin.plumed)
        status = plumed_attach(job, setup, context, plumed, &error);
    if (status == BW_OK && device != BW_DEVICE_NONE && setup->mdin.imin != 5)
        status = plumed_explain(plumed ? *plumed : NULL, setup_first_energy(setup, context, &error), &error);
    if (status == BW_ERROR_UNSTABLE)
        error_prefix(&error, "%s", job->path[FILE_INPCRD]);
    problems_note(problems, status, &error);
    return context;
}

static bw_status refuse_split_molecules(const Run *run, const Frame *frame, Error *error)
{
    Cell cell;
    Problems problems = {0};
    if (cell_init(&cell, frame->cell_length, frame->cell_angle))
        bond_check(run->setup.system, frame->position, &cell, &run->setup.mdin, 0, NULL, &problems);
    const bw_status status = problems.error_count == 0 ? BW_OK
                                                       : FAIL(error, BW_ERROR_INPUT, "%s",
                                                              problems.kept ? problems.item[0].message : "");
    problems_free(&problems);
    return status;
}

/* What the next frame has where the file is silent. */
static Frame blank_frame(const Run *run)
{
    const Restart *start = &run->setup.start;
    Frame frame = {.time = (double)(run->frame + 1), .cell_angle = {90, 90, 90}};
    if (start->has_cell)
        memcpy(frame.cell_angle, start->cell_angle, sizeof frame.cell_angle);
    return frame;
}

static bw_status load_frame(Run *run, const Frame *frame, unsigned content, Error *error)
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
    TRY(restraints_follow(&run->setup, run->context, frame->position, run->setup.reference, NULL, error));
    read_ahead_begin(&run->frames, blank_frame(run));
    return bw_context_minimise(run->context, 1, error);
}

bw_status run_load_frame(Run *run, int *found, Error *error)
{
    Frame frame = blank_frame(run);
    unsigned content = 0;
    TRY(read_ahead_next(&run->frames, &frame, &content, error));
    *found = content != 0;
    if (!*found)
        return BW_OK;
    run->frame++;
    run->setup.clock.origin = frame.time;
    const bw_status status = load_frame(run, &frame, content, error);
    if (status != BW_OK)
        error_prefix(error, "%s: frame %lld", run->job.path[FILE_INPTRAJ], run->frame);
    return status;
}

static bw_status open_frames(Run *run, Error *error)
{
    const char *path = run->job.path[FILE_INPTRAJ];
    int found = 0;
    if (trajectory_open(path, run->setup.start.atom_count, run->setup.mdin.ntb > 0, &run->frames.reader,
                        error) != BW_OK) {
        error_prefix(error, "imin=5 needs a trajectory (-y)");
        return error->status;
    }
    TRY(run_load_frame(run, &found, error));
    return found ? BW_OK : FAIL(error, BW_ERROR_INPUT, "%s: has no frame", path);
}

int run_prepare(Run *run, const Job *job, Problems *problems)
{
    Error error = {BW_OK, ""};
    memset(run, 0, sizeof *run);
    run->job = *job;
    run->opened = console_clock();

    DeviceSearch search;
    device_search_start(&search, job->device);
    setup_read(job, &run->setup, problems);
    paths_follow_mdin(&run->job, &run->setup.mdin);
    if (!job->silent && run->setup.mdin.has_cntrl)
        run->writes_mdinfo = paths_check(&run->job, &run->setup.mdin, problems);
    problems_note(problems, device_search_finish(&search, &error), &error);
    if (problems->error_count > 0)
        return 0;
    if (search.fell_back)
        problems_warning(problems, NULL, 0, "running on the CPU: %s", search.reason.message);
    run->context = run_try_context(&run->job, &run->setup, search.device, &run->plumed, problems);
    departures_note_start(run);
    if (problems->error_count == 0 && run->setup.mdin.imin == 5)
        problems_note(problems, open_frames(run, &error), &error);
    return problems->error_count == 0;
}

bw_status run_snapshot(Run *run, unsigned wanted, Snapshot *snapshot, Error *error)
{
    const Setup *setup = &run->setup;
    const long long steps = setup->mdin.imin ? 0 : setup->first_step + run->step - setup->clock.step_origin;
    snapshot->wanted = wanted;
    snapshot->record.step = run->step;
    snapshot->record.time = setup->clock.origin + (double)steps * setup->clock.dt;
    snapshot->seconds = progress_seconds(&run->progress);
    snapshot->frame = run->frame;
    snapshot->record.replica = run->replica;
    memcpy(snapshot->length_before, run->length_before, sizeof run->length_before);
    snapshot->converged = run->step < setup->mdin.maxcyc;
    return snapshot_take(snapshot, setup, run->context, error);
}

bw_status run_write(Run *run, unsigned wanted, Error *error)
{
    if (wanted == 0)
        return writer_status(run->writer, error);
    Snapshot *snapshot = NULL;
    TRY(writer_acquire(run->writer, &snapshot, error));
    TRY(run_snapshot(run, wanted, snapshot, error));
    bw_status status = BW_OK;
    snapshot->news[0] = '\0';
    /* A run that goes on from this restart must give the bits that this one will. */
    if ((wanted & WRITE_RESTART) && run->setup.mdin.imin == 0)
        status = bw_context_checkpoint(run->context, error);
    if (status == BW_OK)
        status = departures_on_the_way(run, snapshot, error);
    writer_submit(run->writer);
    return status;
}

bw_status run_open(Run *run, Error *error)
{
    return output_open(&run->output, &run->job, &run->setup, run->context, run->writes_mdinfo, error);
}

bw_status run_begin(Run *run, const Problems *warnings, Error *error)
{
    const Mdin *mdin = &run->setup.mdin;
    bw_status status = run->output.job ? BW_OK : run_open(run, error);
    if (status == BW_OK)
        status = output_begin(&run->output, run->context, warnings, error);
    progress_start(&run->progress, run->job.show_progress && !run->job.silent);
    TRY(status);
    TRY(departures_note_grid(run, error));
    TRY(writer_start(&run->output, run->setup.start.atom_count, &run->writer, error));
    if (mdin->imin)
        return BW_OK;
    memcpy(run->length_before, run->setup.start.cell_length, sizeof run->length_before);
    run->finished = mdin->nstlim == 0;
    if (run->finished)
        return run_write(run,
                         WRITE_MDOUT | (intervals_due(mdin, 0) & (WRITE_MDEN | WRITE_MDCRD | WRITE_BOOST_LOG |
                                                                  WRITE_MDVEL | WRITE_MDFRC)),
                         error);
    return run_write(run, mdin->irest ? 0 : WRITE_MDOUT, error);
}

void run_free(Run *run)
{
    Error ignored;
    if (run->output.job) /* opened, but never begun */
        (void)output_close(&run->output, &(Ending){0}, &ignored);
    read_ahead_close(&run->frames);
    bw_context_destroy(run->context);
    plumed_free(run->plumed);
    setup_free(&run->setup);
}
