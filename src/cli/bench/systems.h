/* Where a benchmark's input files are: the systems of dat/, which may be compressed. */
#ifndef BW_CLI_BENCH_SYSTEMS_H
#define BW_CLI_BENCH_SYSTEMS_H

#include <jansson.h>

#include "cli/common/job.h"

enum {
    BENCH_PATH_SIZE = JOB_PATH_SIZE
};

typedef enum BenchFile {
    BENCH_MDIN,
    BENCH_PRMTOP,
    BENCH_INPCRD,
    BENCH_REFC,
    BENCH_FILES
} BenchFile;

typedef struct BenchFiles {
    char path[BENCH_FILES][BENCH_PATH_SIZE];
} BenchFiles;

/* Appends the name of every system in dat/ to a JSON array: "jac" for jac/mdin, "jac:npt" for jac/mdin.npt.
 */
bw_status bench_list_systems(json_t *names, Error *error);

/* `name` is FOLDER or FOLDER:VARIANT, with the folder in dat/ or anywhere else. */
bw_status bench_find_system(const char *name, BenchFiles *files, Error *error);

bw_status bench_set_path(BenchFiles *files, BenchFile which, const char *path, Error *error);

#endif
