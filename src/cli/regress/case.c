#include "cli/regress/case.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common/data_folder.h"
#include "cli/regress/amber_reference.h"
#include "cli/regress/record.h"
#include "io/file.h"

static int has_file(const char *folder, const char *name)
{
    char path[JOB_PATH_SIZE] = "";
    Error ignored = {BW_OK, ""};
    int found = 0;
    return locate_file(folder, name, path, &found, &ignored) == BW_OK && found;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bw_status append(CaseList *list, const char *path, size_t hidden, Error *error)
{
    CaseFolder *longer = realloc(list->item, ((size_t)list->count + 1) * sizeof *longer);
    if (!longer)
        return FAIL(error, BW_ERROR_MEMORY, "out of memory for a list of %d folders", list->count);
    list->item = longer;
    char *copy = duplicate(path, strlen(path) + 1, 1, error);
    if (!copy)
        return BW_ERROR_MEMORY;
    list->item[list->count++] = (CaseFolder){copy, copy + hidden};
    return BW_OK;
}

/* Whether it is a link to an earlier folder, through which the search could run in circles. */
static int leads_back(const CaseList *folders, int index)
{
    struct stat own = {0}, other = {0};
    const char *path = folders->item[index].path;
    if (lstat(path, &own) != 0 || !S_ISLNK(own.st_mode) || stat(path, &own) != 0)
        return 0;
    for (int i = 0; i < index; i++)
        if (stat(folders->item[i].path, &other) == 0 && other.st_dev == own.st_dev &&
            other.st_ino == own.st_ino)
            return 1;
    return 0;
}

static bw_status append_subfolders(CaseList *folders, const char *folder, Error *error)
{
    struct dirent **entry = NULL;
    const int count = scandir(folder, &entry, is_visible, NULL);
    if (count < 0)
        return file_blame(folder, file_error("list it", error), error);
    bw_status status = BW_OK;
    for (int i = 0; i < count; i++) {
        char path[JOB_PATH_SIZE] = "";
        if (status == BW_OK)
            status = format_path(path, error, "%s/%s", folder, entry[i]->d_name);
        if (status == BW_OK && is_folder(path))
            status = append(folders, path, 0, error);
        free(entry[i]);
    }
    free((void *)entry);
    return status;
}

static int has_reference(const char *folder)
{
    return has_file(folder, "mdout") || has_file(folder, RECORD_FILE);
}

/* A folder that only lends its files to the cases below it is no case itself, even if it has an mdin. */
static int is_case(const char *folder, const CaseFolder *below, int below_count)
{
    if (has_reference(folder))
        return has_file(folder, "mdin") || has_file(folder, "../mdin");
    int lends = 0;
    for (int i = 0; i < below_count; i++)
        lends |= has_file(below[i].path, "mdin") ? !has_file(below[i].path, "prmtop")
                                                 : has_reference(below[i].path);
    return has_file(folder, "mdin") && !lends;
}

static bw_status search(CaseList *folders, size_t hidden, CaseList *cases, Error *error)
{
    for (int next = 0; next < folders->count; next++) {
        const char *folder = folders->item[next].path;
        const int first_below = folders->count;
        if (!leads_back(folders, next))
            TRY(append_subfolders(folders, folder, error));
        if (is_case(folder, folders->item + first_below, folders->count - first_below))
            TRY(append(cases, folder, next == 0 ? 0 : hidden, error));
    }
    return BW_OK;
}

static int by_path(const void *first, const void *second)
{
    return strcmp(((const CaseFolder *)first)->path, ((const CaseFolder *)second)->path);
}

static bw_status choose_root(const char *folder, char *root, Error *error)
{
    char data[JOB_PATH_SIZE] = "";
    if (!folder) {
        TRY(find_data_folder(data, error));
        return format_path(root, error, "%s/gb", data);
    }
    TRY(format_path(root, error, "%s", folder));
    for (size_t length = strlen(root); length > 1 && root[length - 1] == '/'; length--)
        root[length - 1] = '\0';
    return BW_OK;
}

bw_status cases_find(const char *folder, CaseList *list, Error *error)
{
    char root[JOB_PATH_SIZE] = "";
    const int first = list->count;
    CaseList folders = {0};
    TRY(choose_root(folder, root, error));
    bw_status status = append(&folders, root, 0, error);
    if (status == BW_OK)
        status = search(&folders, folder ? 0 : strlen(root) + 1, list, error);
    cases_free(&folders);
    TRY(status);
    if (list->count == first)
        return FAIL(error, BW_ERROR_INPUT,
                    "%s: holds no case, which is a folder with files named mdin, prmtop and inpcrd%s", root,
                    has_file(root, "sander.npz") ? ". \"make check-gb\" runs a folder with a sander.npz."
                                                 : "");
    qsort(list->item + first, (size_t)(list->count - first), sizeof *list->item, by_path);
    return BW_OK;
}

void cases_free(CaseList *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->item[i].path);
    free(list->item);
    *list = (CaseList){0};
}

/* In the case's folder, or else in the one above. If it is in neither, reading it will say so. */
static bw_status find_input(Case *subject, JobFile file, Error *error)
{
    const char *folder = subject->folder->path, *name = job_file_kind[file].name;
    char path[JOB_PATH_SIZE] = "", above[JOB_PATH_SIZE] = "";
    int found = 0;
    TRY(format_path(above, error, "%s/..", folder));
    TRY(locate_file(folder, name, path, &found, error));
    if (!found)
        TRY(locate_file(above, name, path, &found, error));
    if (!found)
        TRY(format_path(path, error, "%s/%s", folder, name));
    return job_set_path(&subject->job, file, path, error);
}

bw_status case_read(const CaseFolder *folder, Case *subject, Error *error)
{
    memset(subject, 0, sizeof *subject);
    subject->folder = folder;
    job_default(&subject->job);
    for (JobFile file = FILE_MDIN; file <= FILE_REFC; file++)
        TRY(find_input(subject, file, error));
    Problems problems = {0};
    bw_status status = setup_read(&subject->job, &subject->setup, &problems) ? BW_OK : BW_ERROR_INPUT;
    error_set(error, status, "its input is refused");
    for (int i = problems.kept - 1; i >= 0; i--)
        if (problems.item[i].is_error)
            error_set(error, status, "%s", problems.item[i].message);
    problems_free(&problems);
    if (subject->setup.mdin.disang.path)
        status = FAIL(error, BW_ERROR_UNSUPPORTED,
                      "a case cannot have a DISANG file; move its &rst namelists to the end of mdin. sander "
                      "ignores them there, so run it before that.");
    if (subject->setup.mdin.icfe)
        status = FAIL(error, BW_ERROR_UNSUPPORTED, "a case cannot have icfe=1, since DV/DL is not compared");
    subject->atom_count = subject->setup.start.atom_count;
    subject->has_born_radii = subject->setup.mdin.igb > 0 && subject->setup.mdin.igb != 6;
    return status;
}

static bw_status read_amber_reference(Case *subject, Error *error)
{
    char path[JOB_PATH_SIZE] = "";
    int found = 0;
    TRY(locate_file(subject->folder->path, "mdout", path, &found, error));
    if (!found)
        return BW_OK;
    if (subject->setup.mdin.imin && subject->setup.mdin.ntc > 1)
        return FAIL(
            error, BW_ERROR_INPUT,
            "%s: a minimisation constrains the bonds before its first record. Run it again with ntc=1.",
            path);
    Results *reference = &subject->reference[subject->reference_count++];
    TRY(mdout_read_reference(path, reference, error));
    TRY(locate_file(subject->folder->path, "mdfrc", path, &found, error));
    /* Where the energy is not finite, neither are the forces. */
    if (!found || !isfinite(reference->energy[BW_ENERGY_GB]))
        return BW_OK;
    return mdfrc_read_reference(path, &subject->setup.mdin, subject->atom_count, reference, error);
}

bw_status case_read_references(Case *subject, Error *error)
{
    char path[JOB_PATH_SIZE] = "";
    int found = 0;
    TRY(read_amber_reference(subject, error));
    TRY(locate_file(subject->folder->path, RECORD_FILE, path, &found, error));
    return found ? record_read(path, subject->atom_count, &subject->reference[subject->reference_count++],
                               error)
                 : BW_OK;
}

void case_free(Case *subject)
{
    for (int i = 0; i < subject->reference_count; i++)
        results_free(&subject->reference[i]);
    setup_free(&subject->setup);
}
