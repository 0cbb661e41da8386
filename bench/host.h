/* What the timed hosts share: two contexts with the settings of dat/jac/mdin. One moves the atoms. */
#ifndef BW_BENCH_HOST_H
#define BW_BENCH_HOST_H

#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#include <bornwald.h>
#include <string.h>
#include <time.h>

#include "../examples/inpcrd.h"

#define TIME_STEP 0.004 /* ps */

typedef struct Bench {
    int atoms, calls;
    double *positions, *velocities, *forces, *times;
    bw_context *update, *timed;
} Bench;

static bw_error error;

static inline void require(int condition, const char *message)
{
    if (condition)
        return;
    (void)fprintf(stderr, "%s\n", message);
    exit(1);
}

#define CHECK(function, ...) require(function(__VA_ARGS__, &error) == BW_OK, error.message)

static inline double microseconds(void)
{
    struct timespec now = {0, 0};
    require(clock_gettime(CLOCK_MONOTONIC, &now) == 0, "there is no clock");
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static inline void print_mean(const char *label, double mean)
{
    printf("%-36s mean %9.1f us\n", label, mean);
}

static inline Bench bench_open(const char *prmtop, const char *restart, int device, const char *calls)
{
    Bench bench = {0, (int)strtol(calls, NULL, 10), NULL, NULL, NULL, NULL, NULL, NULL};
    require(bench.calls > 0, "CALLS must be positive");
    bw_system *system = NULL;
    CHECK(bw_system_read_prmtop, prmtop, &system);
    CHECK(bw_system_get_int, system, BW_SYSTEM_ATOMS, &bench.atoms);
    const size_t length = 3 * (size_t)bench.atoms;
    bench.positions = (double *)calloc(3 * length + (size_t)bench.calls, sizeof(double));
    require(bench.positions != NULL, "out of memory");
    bench.velocities = bench.positions + length;
    bench.forces = bench.velocities + length;
    bench.times = bench.forces + length;
    double cell[6] = {0};
    require(read_inpcrd(restart, bench.atoms, bench.positions, bench.velocities, cell),
            "RESTART must be an ASCII restart of this system, with velocities and a box");

    bw_options *options = NULL;
    CHECK(bw_options_create, &options);
    CHECK(bw_options_set_int, options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN);
    CHECK(bw_options_set_int, options, BW_OPTION_OMITTED_BONDS, BW_BONDS_WITH_HYDROGEN);
    CHECK(bw_options_set_real, options, BW_OPTION_TIME_STEP, TIME_STEP);
    CHECK(bw_options_set_real, options, BW_OPTION_CONSTRAINT_TOLERANCE, 1e-6);
    CHECK(bw_options_set_real, options, BW_OPTION_PME_DIRECT_TOLERANCE, 1e-6);
    CHECK(bw_context_create, system, options, cell, device, &bench.update);
    CHECK(bw_context_create, system, options, cell, device, &bench.timed);
    CHECK(bw_context_set_positions, bench.update, bench.atoms, bench.positions, 0);
    CHECK(bw_context_set_velocities, bench.update, bench.atoms, bench.velocities, 0);

    char name[BW_TEXT_SIZE] = "the CPU";
    if (device >= 0)
        CHECK(bw_device_get_text, device, BW_DEVICE_NAME, name);
    printf("bornwald %s, %d atoms on %s, %d calls\n", bw_version(), bench.atoms, name, bench.calls);
    bw_options_destroy(options);
    bw_system_destroy(system);
    return bench;
}

static inline void bench_close(Bench *bench)
{
    bw_context_destroy(bench->update);
    bw_context_destroy(bench->timed);
    free(bench->positions);
}

#endif
