#include "cli/regress/saved_draw.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common/data_folder.h"
#include "cli/regress/record.h"
#include "io/file_output.h"

/* An earlier folder of the same name stays as it is. */
static bw_status make_folder(const Case *subject, const Sweep *sweep, int draw, char *path, Error *error)
{
    char name[BW_TEXT_SIZE] = "";
    const char *given = subject->folder->name;
    const size_t length = strlen(given), kept = 160;
    given += length > kept ? length - kept + strcspn(given + length - kept, "/") : 0;
    given += strspn(given, "./");
    (void)snprintf(name, sizeof name, "%s%sseed%lld-draw%d", given, *given ? "-" : "", sweep->seed, draw);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '-';
    if (mkdir(sweep->folder, 0777) != 0 && errno != EEXIST)
        return file_blame(sweep->folder, file_error("make it", error), error);
    TRY(format_path(path, error, "%s/%s", sweep->folder, name));
    for (int copy = 2; mkdir(path, 0777) != 0; copy++) {
        if (errno != EEXIST)
            return file_blame(path, file_error("make it", error), error);
        TRY(format_path(path, error, "%s/%s.%d", sweep->folder, name, copy));
    }
    return BW_OK;
}

static bw_status write_prmtop(Span given, int atom_count, const double *radius, FILE *file, Error *error)
{
    Lines lines = {0};
    TRY(lines_begin(given, &lines, error));
    int in_radii = 0, has_radii = 0;
    for (Span line = span_of(""); lines_next(&lines, &line);) {
        if (span_starts_with(line, "%FLAG")) {
            in_radii = span_is(span_trim(span_slice(line, strlen("%FLAG"), line.size)), "RADII");
            has_radii |= in_radii;
            if (in_radii)
                (void)fputs("%FLAG RADII\n%FORMAT(5E16.8)\n", file);
            for (int atom = 0; in_radii && atom < atom_count; atom++)
                (void)fprintf(file, "%16.8E%s", radius[atom],
                              atom % 5 == 4 || atom == atom_count - 1 ? "\n" : "");
        }
        if (!in_radii)
            (void)fprintf(file, "%.*s\n", (int)line.size, line.text);
    }
    return has_radii ? BW_OK : FAIL(error, BW_ERROR_INPUT, "has no %%FLAG RADII to put the draw's radii in");
}

static bw_status save_prmtop(const char *path, Span given, int atom_count, const double *radius, Error *error)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return file_error("write", error);
    const bw_status status = write_prmtop(given, atom_count, radius, file, error);
    const int failed = ferror(file);
    return (fclose(file) != 0 || failed) && status == BW_OK ? file_error("write", error) : status;
}

static bw_status save_input(const Case *subject, JobFile file, const double *radius, const char *folder,
                            Error *error)
{
    char path[JOB_PATH_SIZE] = "";
    FileView view = {0};
    TRY(format_path(path, error, "%s/%s", folder, job_file_kind[file].name));
    TRY(file_blame(subject->job.path[file], file_view_open(subject->job.path[file], &view, error), error));
    const bw_status status = file == FILE_PRMTOP
                                 ? save_prmtop(path, view.content, subject->atom_count, radius, error)
                                 : file_replace(path, view.content, error);
    file_view_close(&view);
    return file_blame(path, status, error);
}

bw_status save_draw(const Case *subject, const Sweep *sweep, int draw, const double *radius,
                    const Results *cpu, char path[JOB_PATH_SIZE], Error *error)
{
    char record[JOB_PATH_SIZE] = "";
    TRY(make_folder(subject, sweep, draw, path, error));
    for (JobFile file = FILE_MDIN; file <= (subject->setup.mdin.ntr ? FILE_REFC : FILE_INPCRD); file++)
        TRY(save_input(subject, file, radius, path, error));
    TRY(format_path(record, error, "%s/%s", path, RECORD_FILE));
    return record_write(record, subject->atom_count, cpu, error);
}
