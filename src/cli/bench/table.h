/* A benchmark's report as text, on standard output. */
#ifndef BW_CLI_BENCH_TABLE_H
#define BW_CLI_BENCH_TABLE_H

#include <jansson.h>

/* The build and the machine, after the label. */
void bench_print_machine(const char *label, const json_t *report);
void bench_print_system(const json_t *system);
/* One line for each system. */
void bench_print_summary(const json_t *systems);

#endif
