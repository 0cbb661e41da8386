#include "cli/output/files.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/paths.h"

static bw_status open_trajectory(const Output *output, JobFile file, unsigned content,
                                 TrajectoryWriter **writer, Error *error)
{
    const Mdin *mdin = &output->setup->mdin;
    const Restart *start = &output->setup->start;
    if (!paths_in_use(mdin, file))
        return BW_OK;
    const TrajectoryLayout layout = {mdin->ioutfm ? FORMAT_NETCDF : FORMAT_ASCII, content,
                                     mdin->ntwprt > 0 ? (int)mdin->ntwprt : start->atom_count, start->title};
    return trajectory_create(output->job->path[file], &layout, output->job->append, writer, error);
}

bw_status output_open(Output *output, const Job *job, const Setup *setup, const bw_context *context,
                      int writes_mdinfo, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    *output = (Output){.job = job, .setup = setup};
    if (job->silent)
        return BW_OK;
    if (mdin->iwrap) {
        TRY(molecules_from_context(context, &output->molecules, error));
        output->wrapped = allocate((size_t)setup->start.atom_count, sizeof(DVec), error);
        if (!output->wrapped)
            return BW_ERROR_MEMORY;
    }
    TRY(energy_log_open(&output->energy_log, job, mdin, writes_mdinfo, error));
    TRY(text_log_open(&output->mden, job, mdin, FILE_MDEN, error));
    TRY(text_log_open(&output->dumpave, job, mdin, FILE_DUMPAVE, error));
    TRY(text_log_open(&output->boost_log, job, mdin, mdin->igamd ? FILE_GAMD_LOG : FILE_AMD_LOG, error));
    const unsigned replica = job->is_replica ? TRAJECTORY_REPLICA : 0U;
    const unsigned content = TRAJECTORY_POSITIONS | (mdin->ntb > 0 ? TRAJECTORY_CELL : 0U) |
                             (mdin->ntwv < 0 ? TRAJECTORY_VELOCITIES : 0U) |
                             (mdin->ntwf < 0 ? TRAJECTORY_FORCES : 0U) | replica;
    TRY(open_trajectory(output, FILE_MDCRD, content, &output->mdcrd, error));
    TRY(open_trajectory(output, FILE_MDVEL, TRAJECTORY_VELOCITIES | replica, &output->mdvel, error));
    return open_trajectory(output, FILE_MDFRC, TRAJECTORY_FORCES | replica, &output->mdfrc, error);
}

bw_status output_begin(Output *output, const bw_context *context, const Problems *warnings, Error *error)
{
    if (output->job->silent)
        return BW_OK;
    TRY(energy_log_begin(&output->energy_log, output->setup, context, warnings, error));
    TRY(text_log_begin(&output->mden, output->job->append, error));
    TRY(text_log_begin(&output->dumpave, output->job->append, error));
    TRY(text_log_begin(&output->boost_log, output->job->append, error));
    if (output->mden.needs_header)
        mden_header(output->mden.stream);
    if (output->boost_log.needs_header)
        boost_log_header(output->boost_log.stream, output->setup->mdin.igamd != 0);
    TRY(text_log_flush(&output->mden, error));
    TRY(text_log_flush(&output->boost_log, error));
    TRY(trajectory_begin(output->mdcrd, error));
    TRY(trajectory_begin(output->mdvel, error));
    return trajectory_begin(output->mdfrc, error);
}

/* Wrapping changes the files only, never the run. */
static DVec *shown_positions(Output *output, const Snapshot *snapshot)
{
    Cell cell;
    if (!output->wrapped || !cell_init(&cell, snapshot->cell_length, snapshot->cell_angle))
        return snapshot->position;
    molecules_wrap(&output->molecules, &cell, snapshot->position, output->wrapped);
    return output->wrapped;
}

bw_status output_write_restart(Output *output, const Snapshot *snapshot, const char *path, FileFormat format,
                               Error *error)
{
    const Mdin *mdin = &output->setup->mdin;
    if (output->job->silent)
        return BW_OK;
    Restart restart = {.atom_count = output->setup->start.atom_count,
                       .time = snapshot->record.time,
                       .temperature = snapshot->record.replica.temperature,
                       .position = shown_positions(output, snapshot),
                       .velocity = mdin->imin ? NULL : snapshot->velocity,
                       .has_cell = mdin->ntb > 0,
                       .has_continuation = mdin->imin == 0,
                       .continuation = snapshot->continuation};
    restart.continuation.unwrapped = restart.position == snapshot->position ? NULL : snapshot->position;
    memcpy(restart.title, output->setup->start.title, sizeof restart.title);
    memcpy(restart.cell_length, snapshot->cell_length, sizeof restart.cell_length);
    memcpy(restart.cell_angle, snapshot->cell_angle, sizeof restart.cell_angle);
    TRY(restart_write(path, format, &restart, error));
    if (!paths_in_use(mdin, FILE_GAMD_RESTART) || strcmp(path, output->job->path[FILE_RESTRT]) != 0)
        return BW_OK;
    GamdNumbers gamd = snapshot->gamd;
    gamd.number[GAMD_TIME] = restart.time;
    return gamd_restart_write(output->job->path[FILE_GAMD_RESTART], mdin, &gamd, error);
}

static bw_status write_dumpave(Output *output, const Snapshot *snapshot, Error *error)
{
    const Setup *setup = output->setup;
    for (int r = 0; r < snapshot->nmr_row_count; r++, output->dumped_rows++) {
        const double *row = snapshot->nmr_rows + (size_t)r * (size_t)setup->nmr_count * NMR_COLUMNS;
        if (setup->mdin.jar)
            dumpave_steered_row(output->dumpave.stream, setup->nmr_column, row);
        else
            dumpave_row(output->dumpave.stream, output->dumped_rows * setup->mdin.dump_interval,
                        setup->nmr_column, setup->nmr_count, row);
    }
    return text_log_flush(&output->dumpave, error);
}

bw_status output_write(Output *output, const Snapshot *snapshot, Error *error)
{
    const unsigned wanted = snapshot->wanted;
    if (output->job->silent)
        return BW_OK;
    TRY(energy_log_write(&output->energy_log, snapshot, error));
    if (wanted & WRITE_MDEN)
        mden_record(output->mden.stream, &snapshot->record);
    if (wanted & WRITE_BOOST_LOG)
        boost_log_row(output->boost_log.stream, output->setup->mdin.ntwx, &snapshot->record);
    TRY(text_log_flush(&output->mden, error));
    TRY(text_log_flush(&output->boost_log, error));
    if (wanted & WRITE_DUMPAVE)
        TRY(write_dumpave(output, snapshot, error));

    Frame frame = {.time = snapshot->record.time,
                   .velocity = snapshot->velocity,
                   .force = snapshot->force,
                   .replica = snapshot->record.replica,
                   .step = snapshot->record.step};
    memcpy(frame.cell_length, snapshot->cell_length, sizeof frame.cell_length);
    memcpy(frame.cell_angle, snapshot->cell_angle, sizeof frame.cell_angle);
    if (wanted & WRITE_MDCRD) {
        frame.position = shown_positions(output, snapshot);
        TRY(trajectory_append(output->mdcrd, &frame, error));
    }
    if (wanted & WRITE_MDVEL)
        TRY(trajectory_append(output->mdvel, &frame, error));
    if (wanted & WRITE_MDFRC)
        TRY(trajectory_append(output->mdfrc, &frame, error));

    /* The restart is written last, so that after a kill the other files hold every step up to it. */
    const FileFormat format = output->setup->mdin.ntxo == 1 ? FORMAT_ASCII : FORMAT_NETCDF;
    if (wanted & WRITE_NUMBERED_RESTART) {
        char path[NUMBERED_PATH_SIZE];
        paths_numbered_restart(output->job, snapshot->record.step, path);
        TRY(output_write_restart(output, snapshot, path, format, error));
    }
    if (wanted & WRITE_RESTART)
        TRY(output_write_restart(output, snapshot, output->job->path[FILE_RESTRT], format, error));
    return BW_OK;
}

bw_status output_close(Output *output, const Ending *ending, Error *error)
{
    TrajectoryWriter *const trajectory[] = {output->mdcrd, output->mdvel, output->mdfrc};
    Ending told = *ending;
    Error first = {BW_OK, ""};
    TextLog *const log[] = {&output->mden, &output->dumpave, &output->boost_log};
    bw_status status = BW_OK;
    for (int i = 0; i < 3; i++) {
        const bw_status closed = text_log_close(log[i], status == BW_OK ? &first : error);
        status = status == BW_OK ? closed : status;
    }
    for (int i = 0; i < 3; i++) {
        const bw_status closed = trajectory_close(trajectory[i], status == BW_OK ? &first : error);
        status = status == BW_OK ? closed : status;
    }
    if (status != BW_OK && !told.trouble)
        told.trouble = first.message;
    const bw_status closed = energy_log_close(&output->energy_log, &told, error);
    molecules_free(&output->molecules);
    free(output->wrapped);
    memset(output, 0, sizeof *output);
    if (status == BW_OK)
        return closed;
    *error = first;
    return status;
}
