/* Times a context's dynamics. */
#ifndef BW_CLI_BENCH_MEASURE_H
#define BW_CLI_BENCH_MEASURE_H

#include "cli/bench/nvml.h"

/* A count of 0 steps is chosen from the time instead. */
typedef struct BenchPlan {
    double seconds;
    long long steps, warm_up_steps, stage_steps;
    long long laps;
    int sustained; /* record each lap with a reading of the sensors */
    const Sensors *sensors;
} BenchPlan;

/* Adds the measurements to `result`. Energies are computed every `report_interval` steps, as they are in a
 * real run. `began` is console_clock() from before the files were read. */
bw_status bench_measure(bw_context *context, const BenchPlan *plan, long long report_interval, double began,
                        json_t *result, Error *error);

#endif
