/* `bornwald bench --ranks`: a projection of the speed on several GPUs, from measurements on one. */
#ifndef BW_CLI_BENCH_RANKS_H
#define BW_CLI_BENCH_RANKS_H

#include "cli/bench/arguments.h"

/* Prints a table for one system, whose files are plain ones. */
bw_status bench_project(const BenchArguments *arguments, const char *name, const BenchFiles *files,
                        Tiling tiling, int device, Error *error);

#endif
