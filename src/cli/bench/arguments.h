/* The command line of `bornwald bench`. */
#ifndef BW_CLI_BENCH_ARGUMENTS_H
#define BW_CLI_BENCH_ARGUMENTS_H

#include "cli/bench/measure.h"
#include "cli/bench/replicate.h"
#include "cli/bench/systems.h"

enum {
    MAX_BENCH_SYSTEMS = 256,
    MAX_BENCH_TILINGS = 32,
    MAX_BENCH_PROJECTIONS = 16
};

/* The texts point into argv. */
typedef struct BenchArguments {
    const char *system[MAX_BENCH_SYSTEMS];
    int system_count;
    const char *file[BENCH_FILES]; /* NULL if not given */
    int has_files;
    Tiling tiling[MAX_BENCH_TILINGS];
    int tiling_count; /* at least 1 */
    BenchPlan plan;
    int device; /* as from device_parse */
    const char *compare;
    double tolerance; /* a share */
    long long ranks[MAX_BENCH_PROJECTIONS];
    double link[MAX_BENCH_PROJECTIONS]; /* GB/s */
    int rank_count, link_count;         /* of those two lists */
    int slices, json, list, help;
} BenchArguments;

extern const char BENCH_HELP[];

bw_status bench_parse_arguments(int argc, char **argv, BenchArguments *arguments, Error *error);

#endif
