/* Finds what has slowed since an earlier benchmark. */
#ifndef BW_CLI_BENCH_COMPARE_H
#define BW_CLI_BENCH_COMPARE_H

#include <jansson.h>

#include "core/status.h"

/* Reads and checks the output of an earlier `bornwald bench --json`. */
bw_status bench_read_earlier(const char *path, json_t **earlier, Error *error);

/* The entry of that name in an array of systems or stages; NULL if there is none. */
const json_t *bench_find(const json_t *array, const char *name);

/* Adds "comparison" to one system's result, and the times that have slowed to *slower_count. `tolerance` is a
 * share of the earlier time. Fails if the two results are not of the same work. */
bw_status bench_compare(const json_t *earlier, json_t *system, double tolerance, int *slower_count,
                        Error *error);

#endif
