#include "cli/common/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct SplitPath {
    char folder[NUMBERED_PATH_SIZE];
    const char *name;
} SplitPath;

static void split(const char *path, SplitPath *parts)
{
    const char *slash = strrchr(path, '/');
    parts->name = slash ? slash + 1 : path;
    (void)snprintf(parts->folder, sizeof parts->folder, "%.*s.", (int)(parts->name - path), path);
}

static int same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether two names lead to one regular file, present or yet to be made. */
static int is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    if (stat(first, &a) == 0)
        return S_ISREG(a.st_mode) && stat(second, &b) == 0 && same_inode(&a, &b);
    SplitPath one, other;
    split(first, &one);
    split(second, &other);
    return strcmp(one.name, other.name) == 0 && stat(one.folder, &a) == 0 && stat(other.folder, &b) == 0 &&
           same_inode(&a, &b);
}

int paths_in_use(const Mdin *mdin, JobFile file)
{
    switch (file) {
    case FILE_REFC:
        return mdin->ntr != 0;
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
        const int continues = path == job->path[FILE_RESTRT] && other == FILE_INPCRD && job->overwrite;
        const int matters = paths_in_use(mdin, (JobFile)other) || (other < FILE_MDOUT && job->named[other]);
        if (continues || !matters || !is_same_file(path, job->path[other]))
            continue;
        problems_error(problems, path, 0, "is named by both %s and %s, so one would overwrite the other",
                       job_file_kind[other].flag, job_file_kind[file].flag);
        return 1;
    }
    return 0;
}

static void check_writable(const Job *job, JobFile file, Problems *problems)
{
    const char *path = job->path[file];
    struct stat found;
    SplitPath parts;
    split(path, &parts);
    const int exists = stat(path, &found) == 0;
    /* A restart is written beside the old one and renamed, so it needs the folder too. */
    const int needs_folder = !exists || (file == FILE_RESTRT && S_ISREG(found.st_mode) &&
                                         lstat(path, &found) == 0 && !S_ISLNK(found.st_mode));
    if (exists && S_ISDIR(found.st_mode))
        problems_error(problems, path, 0, "is a folder; %s takes a file", job_file_kind[file].flag);
    else if ((exists && access(path, W_OK) != 0) || (needs_folder && access(parts.folder, W_OK | X_OK) != 0))
        problems_error(problems, path, 0, "cannot be written (%s): %s", job_file_kind[file].flag,
                       strerror(errno));
}

static int is_in_the_way(const Job *job, const char *path)
{
    struct stat found;
    return !job->overwrite && stat(path, &found) == 0 && S_ISREG(found.st_mode);
}

static void refuse_existing(const char *path, Problems *problems)
{
    problems_error(problems, path, 0, "exists. Give -O to overwrite it, or another name.");
}

/* A negative ntwr writes NAME_STEP; there may be too many of those to try one by one. */
static void check_numbered_restarts(const Job *job, const Mdin *mdin, Problems *problems)
{
    SplitPath parts;
    split(job->path[FILE_RESTRT], &parts);
    DIR *folder = opendir(parts.folder);
    if (!folder)
        return;
    const size_t length = strlen(parts.name);
    const long long last = mdin->imin ? mdin->maxcyc : mdin->nstlim;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        if (strncmp(entry->d_name, parts.name, length) != 0 || entry->d_name[length] != '_')
            continue;
        char *end = NULL, path[NUMBERED_PATH_SIZE];
        const long long step = strtoll(entry->d_name + length + 1, &end, 10);
        if (*end != 0 || step < 1 || step > last || (step % mdin->ntwr != 0 && step != last))
            continue;
        paths_numbered_restart(job, step, path);
        if (!collides(job, mdin, FILE_RESTRT, path, JOB_FILES, problems) && is_in_the_way(job, path))
            refuse_existing(path, problems);
    }
    (void)closedir(folder);
}

int paths_check(const Job *job, const Mdin *mdin, Problems *problems)
{
    int may_write_mdinfo = 1;
    for (JobFile file = FILE_MDOUT; file < JOB_FILES; file++) {
        const char *path = job->path[file];
        if (!paths_in_use(mdin, file) || (file == FILE_MDOUT && job_prints_to_stdout(job)) ||
            collides(job, mdin, file, path, (int)file, problems))
            continue;
        if (!is_in_the_way(job, path))
            check_writable(job, file, problems);
        else if (file == FILE_MDINFO)
            may_write_mdinfo = 0;
        else
            refuse_existing(path, problems);
    }
    if (mdin->ntwr < 0 && paths_in_use(mdin, FILE_RESTRT))
        check_numbered_restarts(job, mdin, problems);
    if (!may_write_mdinfo && problems->error_count == 0)
        problems_warning(problems, job->path[FILE_MDINFO], 0, "exists, and without -O it is left as it is");
    return may_write_mdinfo;
}
