#include "cli/output/energy_log.h"

#include <errno.h>
#include <string.h>

#include "cli/common/devices.h"
#include "cli/common/paths.h"
#include "cli/common/ranks.h"

#define MDINFO_INTERVAL 2.0 /* seconds */
#define SPEED_RULE "| -----------------------------------------------------\n"

static bw_status file_failure(const EnergyLog *book, JobFile file, Error *error)
{
    return FAIL(error, BW_ERROR_IO, "%s: cannot write: %s", book->job->path[file], strerror(errno));
}

static bw_status flush(const EnergyLog *book, FILE *stream, JobFile file, Error *error)
{
    return stream && (fflush(stream) != 0 || ferror(stream)) ? file_failure(book, file, error) : BW_OK;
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
    int64_t count = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_EXTRA_POINTS, &count, error));
    header->extra_points = (int)count;
    TRY(bw_context_get_int(context, BW_CONTEXT_CONSTRAINTS, &count, error));
    header->constraints = (int)count;
    TRY(bw_context_get_int(context, BW_CONTEXT_DEGREES_OF_FREEDOM, &count, error));
    header->degrees_of_freedom = count;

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

static bw_status write_header(EnergyLog *book, const Setup *setup, const bw_context *context,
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
        path[header.file_count] = book->job->path[file];
        header.file_count += paths_in_use(book->mdin, file);
    }
    int64_t ordinal = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_DEVICE, &ordinal, error));
    TRY(device_label((int)ordinal, device, error));
    TRY(count_parts(setup, context, &header, &book->layout, error));
    mdout_header(book->mdout, &header);
    if (book->mdin->imin == 5)
        (void)fputs(" POST-PROCESSING OF TRAJECTORY ENERGIES\n", book->mdout);
    return flush(book, book->mdout, FILE_MDOUT, error);
}

bw_status energy_log_open(EnergyLog *book, const Job *job, const Setup *setup, const bw_context *context,
                          const Problems *warnings, int writes_mdinfo, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    *book = (EnergyLog){.job = job, .mdin = mdin, .writes_mdinfo = writes_mdinfo};
    book->layout = (RecordLayout){.minimisation = mdin->imin != 0,
                                  .gb = mdin->igb > 0,
                                  .surface = mdin->gbsa != 0,
                                  .pressure = mdin->ntp > 0,
                                  .surface_tension = snapshot_has_tension(mdin)};
    book->mdout = job_prints_to_stdout(job) ? stdout : fopen(job->path[FILE_MDOUT], "w");
    if (!book->mdout)
        return file_failure(book, FILE_MDOUT, error);
    TRY(write_header(book, setup, context, warnings, error));
    if (!paths_in_use(mdin, FILE_MDEN))
        return BW_OK;
    book->mden = fopen(job->path[FILE_MDEN], "w");
    if (!book->mden)
        return file_failure(book, FILE_MDEN, error);
    mden_header(book->mden);
    return flush(book, book->mden, FILE_MDEN, error);
}

static void print_timing(FILE *file, const EnergyLog *book, Speed speed)
{
    const long long total = book->mdin->nstlim, left = total - speed.steps;
    const Speed recent = {speed.steps - book->at_mdinfo.steps, speed.seconds - book->at_mdinfo.seconds,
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

static bw_status write_mdinfo(EnergyLog *book, Speed speed, Error *error)
{
    if (!book->writes_mdinfo || !book->has_record)
        return BW_OK;
    FILE *file = fopen(book->job->path[FILE_MDINFO], "w");
    if (!file)
        return file_failure(book, FILE_MDINFO, error);
    mdout_record(file, &book->layout, &book->record);
    if (book->mdin->imin == 0 && speed.steps > 0)
        print_timing(file, book, speed);
    book->at_mdinfo = speed;
    const int failed = ferror(file);
    return fclose(file) != 0 || failed ? file_failure(book, FILE_MDINFO, error) : BW_OK;
}

static void print_minimum(const EnergyLog *book, const Snapshot *snapshot)
{
    const EnergyRecord *record = &snapshot->record;
    if (!snapshot->converged)
        (void)fputs("\n\n  Maximum number of minimization cycles reached.\n", book->mdout);
    else if (record->rms_gradient > book->mdin->drms)
        (void)fputs("\n\n  No lower energy can be found.\n", book->mdout);
    (void)fputs("\n\n                    FINAL RESULTS\n\n", book->mdout);
    mdout_record(book->mdout, &book->layout, record);
    if (snapshot->frame > 0)
        (void)fprintf(book->mdout, "minimization completed, ENE= %.8E RMS= %.6E\n",
                      record->value[RECORD_POTENTIAL], record->rms_gradient);
}

bw_status energy_log_write(EnergyLog *book, const Snapshot *snapshot, Error *error)
{
    const unsigned wanted = snapshot->wanted;
    const EnergyRecord *record = &snapshot->record;
    if (snapshot->frame > book->frame)
        (void)fprintf(book->mdout, "minimizing coord set # %5lld\n", snapshot->frame);
    book->frame = snapshot->frame;
    (void)fputs(snapshot->news, book->mdout);
    if (wanted & WRITE_MDOUT)
        mdout_record(book->mdout, &book->layout, record);
    if (wanted & WRITE_MINIMUM)
        print_minimum(book, snapshot);
    if (wanted & WRITE_SAMPLE) {
        averages_add(&book->averages, record);
        averages_add(&book->recent, record);
    }
    if ((wanted & WRITE_AVERAGES) && book->recent.count > 0) {
        mdout_averages(book->mdout, &book->layout, &book->recent);
        book->recent = (Averages){0};
    }
    TRY(flush(book, book->mdout, FILE_MDOUT, error));
    if (wanted & WRITE_MDEN) {
        mden_record(book->mden, record);
        TRY(flush(book, book->mden, FILE_MDEN, error));
    }
    if (!(wanted & (WRITE_MDOUT | WRITE_SAMPLE | WRITE_MINIMUM)))
        return BW_OK;
    const int is_due = !book->has_record || snapshot->seconds - book->at_mdinfo.seconds >= MDINFO_INTERVAL;
    book->has_record = 1;
    book->record = *record;
    return is_due ? write_mdinfo(book, (Speed){record->step, snapshot->seconds, book->mdin->dt}, error)
                  : BW_OK;
}

static void print_ending(const EnergyLog *book, const Ending *ending)
{
    FILE *file = book->mdout;
    if (book->averages.count > 0)
        mdout_averages(file, &book->layout, &book->averages);
    /* Scripts take the last section as the sign of a finished run, so an unfinished one has none. */
    if (ending->trouble) {
        (void)fprintf(file, "\n| ERROR: the run is unfinished: %s\n", ending->trouble);
        return;
    }
    if (book->mdin->imin == 5)
        (void)fputs("TRAJENE: Trajectory file ended\nTRAJENE: Trajene complete.\n", file);
    mdout_heading(file, "5.  TIMINGS");
    if (book->mdin->imin == 0 && ending->speed.steps > 0) {
        (void)fputs("| Final Performance Info:\n" SPEED_RULE, file);
        mdout_speed(file, "all steps", ending->speed);
        (void)fputs(SPEED_RULE "\n", file);
    }
    ranks_print(file, ending->team);
    (void)fprintf(file, "|  Setup wall time: %12.2f seconds\n|  Total wall time: %12.2f seconds\n",
                  ending->setup_seconds, ending->setup_seconds + ending->speed.seconds);
}

bw_status energy_log_close(EnergyLog *book, const Ending *ending, Error *error)
{
    if (!book->mdout)
        return BW_OK;
    bw_status status = ending->trouble ? BW_OK : write_mdinfo(book, ending->speed, error);
    if (book->mden && fclose(book->mden) != 0)
        status = file_failure(book, FILE_MDEN, error);
    print_ending(book, ending);
    if (flush(book, book->mdout, FILE_MDOUT, error) != BW_OK)
        status = BW_ERROR_IO;
    if (book->mdout != stdout && fclose(book->mdout) != 0)
        status = file_failure(book, FILE_MDOUT, error);
    book->mdout = book->mden = NULL;
    return status;
}
