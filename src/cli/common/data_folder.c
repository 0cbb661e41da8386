#include "cli/common/data_folder.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "build_info.h"

bw_status format_path(char *path, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, JOB_PATH_SIZE, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= JOB_PATH_SIZE)
        return FAIL(error, BW_ERROR_ARGUMENT, "a path is longer than %d characters: %.80s...",
                    JOB_PATH_SIZE - 1, path);
    return BW_OK;
}

int is_folder(const char *path)
{
    struct stat status = {0};
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A program in its build folder takes the source tree's systems, and not those of an older installation. */
bw_status find_data_folder(char *folder, Error *error)
{
    char program[JOB_PATH_SIZE] = "";
    const char *chosen = getenv("BORNWALD_DATA");
    if (chosen && *chosen) {
        if (!is_folder(chosen))
            return FAIL(error, BW_ERROR_IO, "BORNWALD_DATA is \"%s\", which is not a folder", chosen);
        return format_path(folder, error, "%s", chosen);
    }
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0 && strrchr(program, '/')) {
        *strrchr(program, '/') = '\0';
        TRY(format_path(folder, error, "%s/../share/bornwald/dat", program));
        if (is_folder(folder))
            return BW_OK;
    }
    TRY(format_path(folder, error, "%s",
                    is_folder(BW_BUILD_SOURCE "/dat") ? BW_BUILD_SOURCE "/dat" : BW_BUILD_INSTALLED_DATA));
    if (!is_folder(folder))
        return FAIL(error, BW_ERROR_IO, "cannot find the systems in %s; set BORNWALD_DATA to their folder",
                    folder);
    return BW_OK;
}

bw_status locate_file(const char *folder, const char *name, char *path, int *found, Error *error)
{
    TRY(format_path(path, error, "%s/%s", folder, name));
    if (access(path, F_OK) != 0)
        TRY(format_path(path, error, "%s/%s.xz", folder, name));
    *found = access(path, F_OK) == 0;
    return BW_OK;
}
