/* Files that the members of a group would fight over. A member checks its own files against each other. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common/paths.h"
#include "cli/multi/groupfile.h"
#include "io/file.h"

enum {
    WHOLE_GROUP = -1 /* in place of a member */
};

/* A file that exists is known by its inode, and any file by its folder's inode and its name. */
typedef struct Claim {
    int member, writes;
    int is_numbered; /* it also writes NAME_STEP */
    const char *flag, *path;
    int exists;
    struct stat file, folder;
    char name[NAME_MAX + 1];
} Claim;

/* Returns 0 for what cannot be lost: a device, a pipe, or a name in a folder that is not there. */
static int identify(Claim *claim)
{
    char path[PATH_MAX], folder[NUMBERED_PATH_SIZE];
    claim->exists = stat(claim->path, &claim->file) == 0;
    if (claim->exists && !S_ISREG(claim->file.st_mode))
        return 0;
    /* A link to a file that is yet to be made stands for that file. One that leads nowhere fails when
     * written. */
    Error ignored;
    if (claim->exists || file_follow_links(claim->path, path, &ignored) != BW_OK)
        (void)snprintf(path, sizeof path, "%s", claim->path);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    (void)snprintf(claim->name, sizeof claim->name, "%.*s", NAME_MAX, name);
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    return stat(folder, &claim->folder) == 0;
}

static int is_one_inode(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static int is_numbered_after(const Claim *restart, const Claim *other)
{
    const size_t length = restart->is_numbered ? strlen(restart->name) : 0;
    if (length == 0 || strncmp(other->name, restart->name, length) != 0 || other->name[length] != '_')
        return 0;
    const char *digits = other->name + length + 1;
    return *digits >= '1' && digits[strspn(digits, "0123456789")] == 0;
}

static int clash(const Claim *a, const Claim *b)
{
    if (a->member == b->member && a->member != WHOLE_GROUP)
        return 0;
    if (a->exists && b->exists && is_one_inode(&a->file, &b->file))
        return a->writes || b->writes;
    return (a->writes || b->writes) && is_one_inode(&a->folder, &b->folder) &&
           (strcmp(a->name, b->name) == 0 || is_numbered_after(a, b) || is_numbered_after(b, a));
}

static int list_claims(const GroupPlan *plan, Claim *claim)
{
    int count = 0;
    claim[count] = (Claim){.member = WHOLE_GROUP, .flag = "-groupfile", .path = plan->file};
    count += identify(&claim[count]);
    claim[count] = (Claim){.member = WHOLE_GROUP, .writes = 1, .flag = "-remlog", .path = plan->remlog};
    count += plan->rem && identify(&claim[count]);
    for (int m = 0; m < plan->count; m++) {
        const PlannedMember *member = &plan->member[m];
        const Job *job = &member->job;
        for (JobFile file = 0; file < JOB_FILES; file++) {
            const int writes = file >= FILE_MDOUT;
            if (!(paths_in_use(&member->mdin, file) || (!writes && job->named[file])) ||
                (file == FILE_MDOUT && job_prints_to_stdout(job)))
                continue;
            claim[count] = (Claim){.member = m,
                                   .writes = writes,
                                   .is_numbered = file == FILE_RESTRT && member->mdin.ntwr < 0,
                                   .flag = job_file_kind[file].flag,
                                   .path = job->path[file]};
            count += identify(&claim[count]);
        }
    }
    return count;
}

static void refuse_clash(const GroupPlan *plan, const Claim *earlier, const Claim *later, Problems *problems)
{
    char place[32] = "";
    if (earlier->member != WHOLE_GROUP)
        (void)snprintf(place, sizeof place, " of line %d", plan->member[earlier->member].line);
    problems_error(problems, plan->file, later->member == WHOLE_GROUP ? 0 : plan->member[later->member].line,
                   "%s %s and %s %s%s name one file%s, so one would overwrite the other", later->flag,
                   later->path, earlier->flag, earlier->path, place,
                   is_numbered_after(earlier, later) || is_numbered_after(later, earlier)
                       ? " (a negative ntwr adds _STEP to the restart's name)"
                       : "");
}

void plan_check_paths(const GroupPlan *plan, Problems *problems)
{
    Error error = {BW_OK, ""};
    Claim *claim = allocate((size_t)plan->count * JOB_FILES + 2, sizeof *claim, &error);
    if (!claim) {
        problems_note(problems, BW_ERROR_MEMORY, &error);
        return;
    }
    const int count = list_claims(plan, claim);
    for (int later = 1; later < count; later++)
        for (int earlier = 0; earlier < later; earlier++)
            if (clash(&claim[earlier], &claim[later])) {
                refuse_clash(plan, &claim[earlier], &claim[later], problems);
                break;
            }
    free(claim);

    int printers = 0;
    for (int m = 0; m < plan->count; m++)
        if (job_prints_to_stdout(&plan->member[m].job) && ++printers > 1)
            problems_error(problems, plan->file, plan->member[m].line, "only one member may have -o stdout");
}
