#include "cli/output/energy_log.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/console.h"
#include "cli/common/devices.h"
#include "cli/common/paths.h"
#include "cli/common/ranks.h"

#define MDINFO_INTERVAL 2.0 /* seconds */
#define SPEED_RULE "| -----------------------------------------------------\n"

static bw_status file_failure(const EnergyLog *log, JobFile file, Error *error)
{
    return file_blame(log->job->path[file], file_error("write", error), error);
}

static bw_status flush(const EnergyLog *log, Error *error)
{
    return fflush(log->mdout) != 0 || ferror(log->mdout) ? file_failure(log, FILE_MDOUT, error) : BW_OK;
}

static bw_status count_parts(const Setup *setup, const bw_context *context, MdoutHeader *header,
                             RecordLayout *layout, Error *error)
{
    const struct {
        bw_system_int key;
        int *value;
    } row[] = {
        {BW_SYSTEM_ATOMS, &header->atoms},       {BW_SYSTEM_RESIDUES, &header->residues},
        {BW_SYSTEM_LJ_TYPES, &header->lj_types}, {BW_SYSTEM_BONDS, &header->bonds},
        {BW_SYSTEM_ANGLES, &header->angles},     {BW_SYSTEM_TORSIONS, &header->torsions},
        {BW_SYSTEM_BOX_KIND, &header->box_kind}, {BW_SYSTEM_IS_CHAMBER, &layout->chamber},
        {BW_SYSTEM_CMAPS, &layout->cmap},
    };
    for (size_t i = 0; i < sizeof row / sizeof *row; i++)
        TRY(bw_system_get_int(setup->system, row[i].key, row[i].value, error));
    header->nmr_restraints = setup->nmr_count;
    layout->nmr = setup->nmr_count > 0 || setup->mdin.nmropt;
    for (int r = 0; r < setup->nmr_count; r++)
        layout->nmr_sums |= setup->nmr_column[r].kind == NMR_DISTANCE_SUM;
    int64_t count = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_EXTRA_POINTS, &count, error));
    header->extra_points = (int)count;
    TRY(bw_context_get_int(context, BW_CONTEXT_CONSTRAINTS, &count, error));
    header->constraints = (int)count;
    TRY(bw_context_get_int(context, BW_CONTEXT_DEGREES_OF_FREEDOM, &count, error));
    header->degrees_of_freedom = count;
    TRY(bw_context_get_int(context, BW_CONTEXT_TWINS, &count, error));
    header->twins = (int)count;
    for (int side = 0; side < 2; side++) {
        TRY(bw_context_get_int(context, (bw_context_int)(BW_CONTEXT_SOFT_ATOMS_1 + side), &count, error));
        header->soft_atoms[side] = layout->soft_atoms[side] = (int)count;
    }

    const bw_options *options = bw_context_options(context);
    for (int d = 0; d < 3; d++) {
        TRY(bw_options_get_int(options, (bw_int_option)(BW_OPTION_PME_GRID_X + d), &count, error));
        header->grid[d] = (int)count;
        header->cell_length[d] = setup->start.cell_length[d];
        header->cell_angle[d] = setup->start.cell_angle[d];
    }
    if (setup->mdin.ntb > 0)
        TRY(bw_context_get_pme_error(context, &header->force_error, error));
    return bw_options_get_real(options, BW_OPTION_PME_EWALD_COEFFICIENT, &header->ewald_coefficient, error);
}

static bw_status write_header(EnergyLog *log, const Setup *setup, const bw_context *context,
                              const Problems *warnings, Error *error)
{
    const char *label[JOB_FILES], *path[JOB_FILES];
    char device[BW_TEXT_SIZE] = "";
    MdoutHeader header = {.mdin = &setup->mdin,
                          .version = bw_version(),
                          .device = device,
                          .title = setup->start.title,
                          .file_label = label,
                          .file_path = path,
                          .warnings = warnings,
                          .seed = setup->seed,
                          .restraints = setup->restraint_count,
                          .references_imaged = setup->references_imaged,
                          .first_step = setup->first_step,
                          .start_time = setup->mdin.irest ? setup->start.time : setup->mdin.t};
    for (JobFile file = 0; file < JOB_FILES; file++) {
        label[header.file_count] = job_file_kind[file].label;
        path[header.file_count] = log->job->path[file];
        header.file_count += paths_in_use(log->mdin, file);
    }
    int64_t ordinal = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_DEVICE, &ordinal, error));
    TRY(device_label((int)ordinal, device, error));
    TRY(count_parts(setup, context, &header, &log->layout, error));
    mdout_header(log->mdout, &header);
    if (log->mdin->imin == 5)
        (void)fputs(" POST-PROCESSING OF TRAJECTORY ENERGIES\n", log->mdout);
    return flush(log, error);
}

bw_status energy_log_open(EnergyLog *log, const Job *job, const Mdin *mdin, int writes_mdinfo, Error *error)
{
    *log = (EnergyLog){.job = job, .mdin = mdin, .writes_mdinfo = writes_mdinfo};
    log->layout = (RecordLayout){.minimisation = mdin->imin != 0,
                                 .gb = mdin->igb > 0,
                                 .surface = mdin->gbsa != 0,
                                 .target = mdin->itgtmd != 0,
                                 .boost = mdin->iamd || mdin->igamd,
                                 .alchemy = mdin->icfe != 0,
                                 .pressure = mdin->ntp > 0,
                                 .surface_tension = snapshot_has_tension(mdin)};
    const char *mdout = job->path[FILE_MDOUT];
    return file_blame(
        mdout, file_open(job_prints_to_stdout(job) ? "/dev/fd/1" : mdout, 1, &log->opened_mdout, error),
        error);
}

bw_status energy_log_begin(EnergyLog *log, const Setup *setup, const bw_context *context,
                           const Problems *warnings, Error *error)
{
    const Job *job = log->job;
    log->atom_count = setup->start.atom_count;
    TRY(file_blame(job->path[FILE_MDOUT],
                   file_begin_stream(&log->opened_mdout, job->append, &log->mdout, error), error));
    return write_header(log, setup, context, warnings, error);
}

static void print_timing(FILE *file, const EnergyLog *log, Speed speed)
{
    const long long total = log->mdin->nstlim, left = total - speed.steps;
    const Speed recent = {speed.steps - log->at_mdinfo.steps, speed.seconds - log->at_mdinfo.seconds,
                          speed.time_step};
    char steps[64] = "";
    (void)snprintf(steps, sizeof steps, "last %7lld steps", recent.steps);
    (void)fprintf(file, "| Current Timing Info\n" SPEED_RULE);
    (void)fprintf(file, "| Total steps : %9lld | Completed : %9lld | Remaining : %9lld\n|\n", total,
                  speed.steps, left);
    mdout_speed(file, steps, recent);
    mdout_speed(file, "all steps", speed);
    (void)fprintf(file, "|\n| Estimated time remaining: %9.1f minutes.\n" SPEED_RULE,
                  speed.seconds * (double)left / (double)speed.steps / 60);
}

static bw_status try_mdinfo(const EnergyLog *log, Speed speed, Error *error)
{
    const char *path = log->job->path[FILE_MDINFO];
    OpenFile opened = {0};
    FILE *file = NULL;
    bw_status status = file_open(path, 0, &opened, error);
    if (status == BW_OK)
        status = file_begin_stream(&opened, 0, &file, error);
    file_abandon(path, &opened);
    TRY(file_blame(path, status, error));
    mdout_record(file, &log->layout, &log->record);
    if (log->mdin->imin == 0 && speed.steps > 0)
        print_timing(file, log, speed);
    const int failed = ferror(file);
    return fclose(file) != 0 || failed ? file_failure(log, FILE_MDINFO, error) : BW_OK;
}

/* mdinfo holds no result, so a failure is a warning, given once, and the next write is tried all the same. */
static void write_mdinfo(EnergyLog *log, Speed speed)
{
    Error error = {BW_OK, ""};
    if (!log->writes_mdinfo || !log->has_record)
        return;
    if (try_mdinfo(log, speed, &error) != BW_OK && !log->mdinfo_has_failed) {
        log->mdinfo_has_failed = 1;
        console_warning(error.message);
    }
    log->at_mdinfo = speed;
}

static void print_minimum(const EnergyLog *log, const Snapshot *snapshot)
{
    const EnergyRecord *record = &snapshot->record;
    if (!snapshot->converged)
        (void)fputs("\n\n  Maximum number of minimization cycles reached.\n", log->mdout);
    else if (record->rms_gradient > log->mdin->drms)
        (void)fputs("\n\n  No lower energy can be found.\n", log->mdout);
    (void)fputs("\n\n                    FINAL RESULTS\n\n", log->mdout);
    mdout_record(log->mdout, &log->layout, record);
}

static bw_status keep_dvdl(EnergyLog *log, double dvdl, Error *error)
{
    if (log->dvdl_count == log->dvdl_capacity) {
        const size_t capacity = 2 * log->dvdl_capacity + 1024;
        double *larger = realloc(log->dvdl, capacity * sizeof *larger);
        if (!larger)
            return FAIL(error, BW_ERROR_MEMORY, "out of memory for the values of logdvdl=1");
        log->dvdl = larger;
        log->dvdl_capacity = capacity;
    }
    log->dvdl[log->dvdl_count++] = dvdl;
    return BW_OK;
}

bw_status energy_log_write(EnergyLog *log, const Snapshot *snapshot, Error *error)
{
    const unsigned wanted = snapshot->wanted;
    const EnergyRecord *record = &snapshot->record;
    if (snapshot->frame > log->frame)
        (void)fprintf(log->mdout, "minimizing coord set # %5lld\n", snapshot->frame);
    log->frame = snapshot->frame;
    (void)fputs(snapshot->news, log->mdout);
    /* Step 0 is no sample. With imin=5 each frame is one. */
    if (log->mdin->ifmbar && record->step > 0 &&
        (wanted & (snapshot->frame > 0 ? WRITE_MINIMUM : WRITE_MDOUT)))
        mdout_mbar_energies(log->mdout, log->mdin, snapshot->mbar_energy);
    if (wanted & WRITE_DVDL)
        TRY(keep_dvdl(log, record->value[RECORD_DVDL], error));
    if (wanted & WRITE_MDOUT)
        mdout_record(log->mdout, &log->layout, record);
    if (wanted & WRITE_MINIMUM)
        print_minimum(log, snapshot);
    if (snapshot->decomposition.scheme)
        decomposition_table_print(log->mdout, &snapshot->decomposition);
    if ((wanted & WRITE_MINIMUM) && snapshot->frame > 0)
        (void)fprintf(log->mdout, "minimization completed, ENE= %.8E RMS= %.6E\n",
                      record->value[RECORD_POTENTIAL], record->rms_gradient);
    if (wanted & WRITE_SAMPLE) {
        averages_add(&log->averages, record);
        averages_add(&log->recent, record);
    }
    if (wanted & WRITE_BORN_RADII)
        TRY(born_statistics_add(&log->born_radii, log->atom_count, snapshot->born_radius, error));
    if ((wanted & WRITE_AVERAGES) && log->recent.count > 0) {
        mdout_averages(log->mdout, &log->layout, &log->recent);
        log->recent = (Averages){0};
    }
    TRY(flush(log, error));
    if (!(wanted & (WRITE_MDOUT | WRITE_SAMPLE | WRITE_MINIMUM)))
        return BW_OK;
    const int is_due = !log->has_record || snapshot->seconds - log->at_mdinfo.seconds >= MDINFO_INTERVAL;
    log->has_record = 1;
    log->record = *record;
    if (is_due)
        write_mdinfo(log, (Speed){record->step, snapshot->seconds, log->mdin->dt});
    return BW_OK;
}

static void print_ending(const EnergyLog *log, const Ending *ending)
{
    FILE *file = log->mdout;
    if (log->averages.count > 0)
        mdout_averages(file, &log->layout, &log->averages);
    born_statistics_print(file, &log->born_radii);
    if (log->dvdl_count > 0)
        mdout_dvdl_log(file, log->dvdl, log->dvdl_count);
    /* Scripts take the last section as the sign of a finished run, so an unfinished one has none. */
    if (ending->trouble) {
        (void)fprintf(file, "\n| ERROR: the run is unfinished: %s\n", ending->trouble);
        return;
    }
    if (log->mdin->imin == 5)
        (void)fputs("TRAJENE: Trajectory file ended\nTRAJENE: Trajene complete.\n", file);
    mdout_heading(file, "5.  TIMINGS");
    if (log->mdin->imin == 0 && ending->speed.steps > 0) {
        (void)fputs("| Final Performance Info:\n" SPEED_RULE, file);
        mdout_speed(file, "all steps", ending->speed);
        (void)fputs(SPEED_RULE "\n", file);
    }
    ranks_print(file, ending->team);
    (void)fprintf(file, "|  Setup wall time: %12.2f seconds\n|  Total wall time: %12.2f seconds\n",
                  ending->setup_seconds, ending->setup_seconds + ending->speed.seconds);
}

bw_status energy_log_close(EnergyLog *log, const Ending *ending, Error *error)
{
    if (!log->job)
        return BW_OK;
    file_abandon(log->job->path[FILE_MDOUT], &log->opened_mdout);
    if (!log->mdout)
        return BW_OK;
    if (!ending->trouble)
        write_mdinfo(log, ending->speed);
    print_ending(log, ending);
    born_statistics_free(&log->born_radii);
    free(log->dvdl);
    bw_status status = flush(log, error);
    if (fclose(log->mdout) != 0)
        status = file_failure(log, FILE_MDOUT, error);
    log->mdout = NULL;
    return status;
}
