#include "cli/bench/systems.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "cli/bench/json.h"
#include "cli/common/data_folder.h"

static const char *const FILE_NAMES[BENCH_FILES] = {"mdin", "prmtop", "inpcrd", "refc"};

/* `mdin` is a path below the data folder, whose name has `skip` characters. */
static bw_status add_name(char *mdin, size_t skip, json_t *names, Error *error)
{
    char prmtop[BENCH_PATH_SIZE] = "";
    int found = 0;
    char *slash = strrchr(mdin, '/');
    const char *variant = slash + strlen("/mdin");
    *slash = '\0';
    TRY(locate_file(mdin, FILE_NAMES[BENCH_PRMTOP], prmtop, &found, error));
    if (!found || (*variant && *variant != '.'))
        return BW_OK;
    return json_put(names, NULL,
                    json_sprintf("%s%s%s", mdin + skip + 1, *variant ? ":" : "", variant + (*variant != 0)),
                    error);
}

bw_status bench_list_systems(json_t *names, Error *error)
{
    static const char *const DEPTHS[] = {"*/mdin*", "*/*/mdin*"};
    char data[BENCH_PATH_SIZE] = "", escaped[2 * BENCH_PATH_SIZE] = "", pattern[BENCH_PATH_SIZE] = "";
    TRY(find_data_folder(data, error));
    for (size_t from = 0, to = 0; data[from]; from++) {
        if (strchr("*?[\\", data[from]))
            escaped[to++] = '\\';
        escaped[to++] = data[from];
    }
    for (size_t depth = 0; depth < sizeof DEPTHS / sizeof *DEPTHS; depth++) {
        glob_t matches = {0};
        TRY(format_path(pattern, error, "%s/%s", escaped, DEPTHS[depth]));
        const int outcome = glob(pattern, 0, NULL, &matches);
        bw_status status =
            outcome && outcome != GLOB_NOMATCH ? FAIL(error, BW_ERROR_IO, "%s: cannot list it", data) : BW_OK;
        for (size_t i = 0; status == BW_OK && i < matches.gl_pathc; i++)
            status = add_name(matches.gl_pathv[i], strlen(data), names, error);
        globfree(&matches);
        TRY(status);
    }
    return json_array_size(names) ? BW_OK : FAIL(error, BW_ERROR_INPUT, "%s: holds no system", data);
}

bw_status bench_find_system(const char *name, BenchFiles *files, Error *error)
{
    char given[BENCH_PATH_SIZE] = "", data[BENCH_PATH_SIZE] = "", folder[BENCH_PATH_SIZE] = "";
    const char *colon = is_folder(name) ? NULL : strrchr(name, ':');
    TRY(format_path(given, error, "%.*s", (int)(colon ? (size_t)(colon - name) : strlen(name)), name));
    if (given[0] != '/' && given[0] != '.' && find_data_folder(data, error) == BW_OK)
        TRY(format_path(folder, error, "%s/%s", data, given));
    if (!is_folder(folder))
        memcpy(folder, given, sizeof folder);
    if (!is_folder(folder) && given[0] != '/' && given[0] != '.')
        TRY(find_data_folder(data, error));
    if (!is_folder(folder))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "there is no system or folder \"%s\"; \"bornwald bench --list\" names the systems",
                    given);

    for (int which = BENCH_PRMTOP; which < BENCH_FILES; which++) {
        int found = 0;
        TRY(locate_file(folder, FILE_NAMES[which], files->path[which], &found, error));
        if (!found && which != BENCH_REFC)
            return FAIL(error, BW_ERROR_IO, "%s: has no file %s", folder, FILE_NAMES[which]);
        if (!found)
            TRY(bench_set_path(files, BENCH_REFC, files->path[BENCH_INPCRD], error));
    }
    TRY(format_path(files->path[BENCH_MDIN], error, "%s/mdin%s%s", folder, colon ? "." : "",
                    colon ? colon + 1 : ""));
    if (access(files->path[BENCH_MDIN], R_OK) != 0)
        return FAIL(error, BW_ERROR_IO, "%s: %s", files->path[BENCH_MDIN], strerror(errno));
    return BW_OK;
}

bw_status bench_set_path(BenchFiles *files, BenchFile which, const char *path, Error *error)
{
    return format_path(files->path[which], error, "%s", path);
}
