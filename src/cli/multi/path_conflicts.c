/* Files that one member of a group would write and another would write or read. A member checks its own files
 * against each other. The uses are sorted by file, so the time grows as n log n. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/paths.h"
#include "cli/multi/groupfile.h"
#include "io/file_identity.h"

/* A negative ntwr writes NAME_STEP. Such a restart has a second use, as a writer of the series NAME, and any
 * file named NAME_STEP has one as a reader of that series. */
typedef struct FileUse {
    FileKey key;
    int is_series;
    int order; /* in the group file; the same for the two uses of one flag */
    int line;  /* of the member; 0 for the command line */
    int writes;
    const char *flag, *path;
} FileUse;

typedef struct FileUses {
    int count, flags;
    FileUse *use;
} FileUses;

/* Cuts NAME_STEP to NAME. Returns 0 if the name is not of that form. */
static int cut_step(char *name)
{
    char *mark = strrchr(name, '_');
    if (!mark || mark[1] < '1' || mark[1 + strspn(mark + 1, "0123456789")] != 0)
        return 0;
    *mark = 0;
    return 1;
}

/* `use` has its line, flag, path and `writes`. Adds at most three uses. */
static void add_use(FileUses *uses, FileUse use, int writes_series)
{
    const FileIdentity file = file_identify(use.path);
    use.order = uses->flags++;
    use.key = file.key;
    if (file_holds_data(&file))
        uses->use[uses->count++] = use;
    use.is_series = 1;
    use.writes = 0;
    use.key = file.place;
    if (file_holds_data(&file) && cut_step(use.key.name))
        uses->use[uses->count++] = use;
    use.writes = 1;
    if (writes_series && file_place(use.path, &use.key))
        uses->use[uses->count++] = use;
}

static void list_uses(const GroupPlan *plan, FileUses *uses)
{
    add_use(uses, (FileUse){.flag = "-groupfile", .path = plan->file}, 0);
    if (plan->rem)
        add_use(uses, (FileUse){.writes = 1, .flag = "-remlog", .path = plan->remlog}, 0);
    for (const PlannedMember *member = plan->member; member < plan->member + plan->count; member++) {
        const Job *job = &member->job;
        for (JobFile file = 0; file < JOB_FILES; file++) {
            const int writes = file >= FILE_MDOUT;
            if (!(paths_in_use(&member->mdin, file) || (!writes && job->named[file])) ||
                (file == FILE_MDOUT && job_prints_to_stdout(job)))
                continue;
            add_use(uses,
                    (FileUse){.line = member->line,
                              .writes = writes,
                              .flag = job_file_kind[file].flag,
                              .path = job->path[file]},
                    file == FILE_RESTRT && member->mdin.ntwr < 0);
        }
    }
}

static int compare_files(const FileUse *a, const FileUse *b)
{
    return a->is_series != b->is_series ? a->is_series - b->is_series : file_key_compare(&a->key, &b->key);
}

static int compare_uses(const void *first, const void *second)
{
    const FileUse *a = first, *b = second;
    const int order = compare_files(a, b);
    return order ? order : a->order - b->order;
}

typedef struct Clash {
    const FileUse *earlier, *later;
} Clash;

/* Sets clash[order] for each flag that clashes with an earlier one. The uses are sorted. */
static void find_clashes(const FileUses *uses, Clash *clash)
{
    const FileUse *first = NULL, *first_writer = NULL;
    for (const FileUse *use = uses->use; use < uses->use + uses->count; use++) {
        if (!first || compare_files(first, use) != 0) {
            first = use;
            first_writer = NULL;
        }
        const FileUse *earlier = use->writes ? first : first_writer;
        if (earlier && earlier != use && (earlier->line != use->line || use->line == 0) &&
            !clash[use->order].later)
            clash[use->order] = (Clash){earlier, use};
        if (use->writes && !first_writer)
            first_writer = use;
    }
}

static void refuse_clash(const GroupPlan *plan, Clash clash, Problems *problems)
{
    char place[32] = "";
    if (clash.earlier->line)
        (void)snprintf(place, sizeof place, " of line %d", clash.earlier->line);
    problems_error(problems, plan->file, clash.later->line,
                   "%s %s and %s %s%s name one file%s, so one would overwrite the other", clash.later->flag,
                   clash.later->path, clash.earlier->flag, clash.earlier->path, place,
                   clash.later->is_series ? " (a negative ntwr adds _STEP to the restart's name)" : "");
}

void plan_check_paths(const GroupPlan *plan, Problems *problems)
{
    Error error = {BW_OK, ""};
    const size_t most_flags = (size_t)plan->count * JOB_FILES + 2;
    FileUses uses = {.use = allocate(3 * most_flags, sizeof(FileUse), &error)};
    Clash *clash = allocate(most_flags, sizeof *clash, &error);
    if (uses.use && clash) {
        list_uses(plan, &uses);
        qsort(uses.use, (size_t)uses.count, sizeof *uses.use, compare_uses);
        find_clashes(&uses, clash);
        for (int order = 0; order < uses.flags; order++)
            if (clash[order].later)
                refuse_clash(plan, clash[order], problems);
    } else {
        problems_note(problems, BW_ERROR_MEMORY, &error);
    }
    free(uses.use);
    free(clash);

    int printers = 0;
    for (int m = 0; m < plan->count; m++)
        if (job_prints_to_stdout(&plan->member[m].job) && ++printers > 1)
            problems_error(problems, plan->file, plan->member[m].line, "only one member may have -o stdout");
}
