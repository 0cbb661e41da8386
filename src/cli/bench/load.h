/* From a benchmark's files to a context that is ready for its first step. */
#ifndef BW_CLI_BENCH_LOAD_H
#define BW_CLI_BENCH_LOAD_H

#include "bornwald_team.h"
#include "cli/bench/replicate.h"
#include "cli/bench/systems.h"

/* The files are plain ones. Warnings, and every error but the one returned, go to standard error.
 * *report_interval is mdin's ntpr. `team` may be NULL. The caller destroys *context whatever the outcome. */
bw_status bench_load(const BenchFiles *files, Tiling tiling, int device, bw_team *team, bw_context **context,
                     long long *report_interval, Error *error);

#endif
