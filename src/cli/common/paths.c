#include "cli/common/paths.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "io/file_identity.h"
#include "io/file_output.h"

enum {
    MOST_NAMES_TO_TRY = 256 /* of numbered restarts; if there are more, their folder is listed instead */
};

static int is_same_file(const char *first, const char *second)
{
    const FileIdentity one = file_identify(first), other = file_identify(second);
    return file_holds_data(&one) && file_holds_data(&other) && file_key_compare(&one.key, &other.key) == 0;
}

void paths_follow_mdin(Job *job, const Mdin *mdin)
{
    _Static_assert((int)MAX_MDIN_PATH <= (int)JOB_PATH_SIZE, "a job has room for mdin's paths");
    (void)snprintf(job->path[FILE_DISANG], JOB_PATH_SIZE, "%s", mdin->disang.path ? mdin->disang.path : "");
    (void)snprintf(job->path[FILE_DUMPAVE], JOB_PATH_SIZE, "%s",
                   mdin->dumpave.path ? mdin->dumpave.path : "");
    if (mdin->plumedfile)
        (void)snprintf(job->path[FILE_PLUMED], JOB_PATH_SIZE, "%s", mdin->plumedfile);
    memcpy(job->path[FILE_GAMD_START], job->path[FILE_GAMD_RESTART], JOB_PATH_SIZE);
}

int paths_in_use(const Mdin *mdin, JobFile file)
{
    switch (file) {
    case FILE_REFC:
        return mdin->ntr || mdin->itgtmd;
    case FILE_INPTRAJ:
        return mdin->imin == 5;
    case FILE_RESTRT:
        return mdin->imin != 0 || mdin->nstlim > 0;
    case FILE_MDCRD:
        return mdin->ntwx > 0;
    case FILE_MDVEL:
        return mdin->ntwv > 0;
    case FILE_MDFRC:
        return mdin->ntwf > 0;
    case FILE_MDEN:
        return mdin->ntwe > 0;
    case FILE_DISANG:
        return mdin->disang.path != NULL;
    case FILE_DUMPAVE:
        return mdin->dumpave.path != NULL;
    case FILE_PLUMED:
        return mdin->plumed != 0;
    case FILE_AMD_LOG:
        return mdin->iamd != 0;
    case FILE_GAMD_LOG:
        return mdin->igamd != 0;
    case FILE_GAMD_START:
        return mdin->igamd && mdin->irest_gamd;
    case FILE_GAMD_RESTART:
        return mdin_gathers_statistics(mdin) && mdin->nstlim > 0;
    default:
        return 1;
    }
}

void paths_numbered_restart(const Job *job, long long step, char path[NUMBERED_PATH_SIZE])
{
    (void)snprintf(path, NUMBERED_PATH_SIZE, "%s_%lld", job->path[FILE_RESTRT], step);
}

/* Returns whether `path` falls on a file that comes before `limit` in the job. */
static int collides(const Job *job, const Mdin *mdin, JobFile file, const char *path, int limit,
                    Problems *problems)
{
    for (int other = 0; other < limit; other++) {
        /* Scripts go on from a restart into the same file, which is replaced only by a later state. */
        const int continues =
            (path == job->path[FILE_RESTRT] && other == FILE_INPCRD && (job->overwrite || job->append)) ||
            (file == FILE_GAMD_RESTART && other == FILE_GAMD_START);
        const int matters = paths_in_use(mdin, (JobFile)other) || (other < FILE_MDOUT && job->named[other]);
        if (continues || !matters || !is_same_file(path, job->path[other]))
            continue;
        problems_error(problems, path, 0, "is named by both %s and %s, so one would overwrite the other",
                       job_file_kind[other].flag, job_file_kind[file].flag);
        return 1;
    }
    return 0;
}

static bw_status check_writable(const Job *job, const Mdin *mdin, JobFile file, Error *error)
{
    const char *path = job->path[file];
    const FileIdentity found = file_identify(path);
    if (found.exists && S_ISDIR(found.info.st_mode))
        return FAIL(error, BW_ERROR_IO, "is a folder; %s takes a file", job_file_kind[file].flag);
    /* These are written beside the old file and renamed, so they need the folder too. */
    const int is_netcdf = mdin->ioutfm && (file == FILE_MDCRD || file == FILE_MDVEL || file == FILE_MDFRC);
    return file_try(path, file == FILE_RESTRT || file == FILE_GAMD_RESTART || (is_netcdf && !job->append),
                    error);
}

int paths_is_in_the_way(const char *path)
{
    const FileIdentity found = file_identify(path);
    return found.exists && found.descriptor < 0 && file_holds_data(&found);
}

static void refuse_existing(const char *path, Problems *problems)
{
    problems_error(problems, path, 0, "exists. Give -O to overwrite it, or another name.");
}

/* Each leg counts its steps from 0, so not even -A lets one replace the numbered restarts of another. */
static void check_numbered_restart(const Job *job, const Mdin *mdin, long long step, Problems *problems)
{
    char path[NUMBERED_PATH_SIZE];
    paths_numbered_restart(job, step, path);
    if (!collides(job, mdin, FILE_RESTRT, path, JOB_FILES, problems) && !job->overwrite &&
        paths_is_in_the_way(path))
        refuse_existing(path, problems);
}

/* The step in a name of the form STEM_STEP, if the run writes that restart; otherwise 0. */
static long long step_in_name(const char *name, const char *stem, const Mdin *mdin, long long last)
{
    const size_t length = strlen(stem);
    long long step = 0;
    if (strncmp(name, stem, length) != 0 || name[length] != '_' ||
        !span_to_long(span_of(name + length + 1), &step))
        return 0;
    return step >= 1 && step <= last && (step % mdin->ntwr == 0 || step == last) ? step : 0;
}

/* A negative ntwr writes NAME_STEP. A name that exists may lead anywhere; one that does not may be another
 * output's. */
static void check_numbered_restarts(const Job *job, const Mdin *mdin, Problems *problems)
{
    const char *path = job->path[FILE_RESTRT];
    const int length = path_folder_length(path);
    const long long last = mdin->imin ? mdin->maxcyc : mdin->nstlim, interval = -mdin->ntwr;
    for (JobFile file = FILE_MDOUT; file < JOB_FILES; file++) {
        const FileIdentity other = file_identify(job->path[file]);
        const long long step = other.exists ? 0 : step_in_name(other.place.name, path + length, mdin, last);
        if (step > 0)
            check_numbered_restart(job, mdin, step, problems);
    }
    char name[NUMBERED_PATH_SIZE];
    if (last / interval <= MOST_NAMES_TO_TRY) {
        for (long long step = interval; step < last + interval; step += interval) {
            struct stat info;
            paths_numbered_restart(job, step < last ? step : last, name);
            if (lstat(name, &info) == 0)
                check_numbered_restart(job, mdin, step < last ? step : last, problems);
        }
        return;
    }
    (void)snprintf(name, sizeof name, "%.*s.", length, path);
    DIR *folder = opendir(name);
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const long long step = step_in_name(entry->d_name, path + length, mdin, last);
        if (step > 0)
            check_numbered_restart(job, mdin, step, problems);
    }
    (void)closedir(folder);
}

int paths_check(const Job *job, const Mdin *mdin, Problems *problems)
{
    Error why_no_mdinfo = {BW_OK, ""};
    for (JobFile file = FILE_MDOUT; file < JOB_FILES; file++) {
        const char *path = job->path[file];
        if (!paths_in_use(mdin, file) || (file == FILE_MDOUT && job_prints_to_stdout(job)) ||
            collides(job, mdin, file, path, (int)file, problems))
            continue;
        const int is_in_the_way = !job->overwrite && !job->append && paths_is_in_the_way(path);
        Error error = {BW_OK, ""};
        if (file == FILE_MDINFO && is_in_the_way)
            error_set(&why_no_mdinfo, BW_ERROR_IO, "exists, and without -O it is left as it is");
        else if (file == FILE_MDINFO)
            (void)check_writable(job, mdin, file, &why_no_mdinfo);
        else if (is_in_the_way)
            refuse_existing(path, problems);
        else if (check_writable(job, mdin, file, &error) != BW_OK)
            problems_error(problems, path, 0, "%s", error.message);
    }
    if (mdin->ntwr < 0 && paths_in_use(mdin, FILE_RESTRT))
        check_numbered_restarts(job, mdin, problems);
    if (why_no_mdinfo.status != BW_OK && problems->error_count == 0)
        problems_warning(problems, job->path[FILE_MDINFO], 0, "%s", why_no_mdinfo.message);
    return why_no_mdinfo.status == BW_OK;
}
