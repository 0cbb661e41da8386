/* `bench --ranks` without --slices: projects the speed on several devices from one. */
#ifndef BW_CLI_BENCH_RANKS_H
#define BW_CLI_BENCH_RANKS_H

#include "cli/bench/arguments.h"
#include "cli/bench/json.h"

/* Adds a row to `rows` for each number of ranks and each link, and prints it unless JSON is wanted.  */
bw_status bench_project(const BenchArguments *arguments, const char *name, const BenchFiles *files,
                        Tiling tiling, int device, json_t *rows, Error *error);

#endif
