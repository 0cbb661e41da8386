/* What a benchmark ran on. */
#ifndef BW_CLI_BENCH_MACHINE_H
#define BW_CLI_BENCH_MACHINE_H

#include "cli/bench/nvml.h"

/* Opens the sensors of a device that has been started, if it has any, and adds "build" and "machine" to the
 * report. `began` is console_clock() from before the first call to CUDA. */
bw_status bench_start_machine(int device, double began, json_t *report, Sensors **sensors, Error *error);

#endif
