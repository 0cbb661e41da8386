/* Times the C interface on a periodic system, with the settings of dat/jac/mdin: a force call with host
 * arrays, and steps of the library's own dynamics. From a build folder:
 *
 *     cc -O2 -I$SOURCE/include $SOURCE/bench/force_call.c -Llib -Wl,-rpath,$PWD/lib -lbornwald -o force_call
 *     ./force_call PRMTOP RESTART [cpu | GPU number] [CALLS]
 *
 * A second context, which is not timed, moves the atoms by one real step between calls. So the mean includes
 * the pair-list builds that a host's dynamics would cause. */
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

static void require(int condition, const char *message)
{
    if (condition)
        return;
    (void)fprintf(stderr, "force_call: %s\n", message);
    exit(1);
}

#define CHECK(function, ...) require(function(__VA_ARGS__, &error) == BW_OK, error.message)

static double microseconds(void)
{
    struct timespec now = {0, 0};
    require(clock_gettime(CLOCK_MONOTONIC, &now) == 0, "there is no clock");
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void time_calls(const Bench *bench, const char *label, int flags)
{
    double sum = 0;
    for (int call = -bench->calls / 10; call < bench->calls; call++) { /* a tenth more, to warm up */
        CHECK(bw_context_advance, bench->update, 1, 0);
        CHECK(bw_context_get_positions, bench->update, bench->atoms, bench->positions, 0);
        const double start = microseconds();
        CHECK(bw_context_compute, bench->timed, bench->atoms, bench->positions, bench->forces, flags);
        if (call >= 0)
            sum += bench->times[call] = microseconds() - start;
    }
    qsort(bench->times, (size_t)bench->calls, sizeof *bench->times, ascending);
    printf("%-28s mean %9.1f us, median %9.1f, 99th percentile %9.1f\n", label, sum / bench->calls,
           bench->times[bench->calls / 2], bench->times[bench->calls - 1 - bench->calls / 100]);
}

static void time_steps(const Bench *bench)
{
    const int64_t steps = 10 * (int64_t)bench->calls;
    CHECK(bw_context_advance, bench->update, bench->calls, 0);
    const double start = microseconds();
    CHECK(bw_context_advance, bench->update, steps, BW_WANT_ENERGY);
    const double each = (microseconds() - start) / (double)steps;
    printf("%-28s mean %9.1f us, %.1f ns/day\n", "a step of bw_context_advance", each,
           86400e6 / each * TIME_STEP * 1e-3);
}

int main(int argc, char **argv)
{
    require(argc >= 3, "usage: force_call PRMTOP RESTART [cpu | GPU number] [CALLS]");
    const char *choice = argc > 3 ? argv[3] : "0";
    const int device = strcmp(choice, "cpu") == 0 ? BW_DEVICE_CPU : (int)strtol(choice, NULL, 10);
    Bench bench = {.calls = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 2000};
    require(bench.calls > 0, "CALLS must be positive");

    bw_system *system = NULL;
    CHECK(bw_system_read_prmtop, argv[1], &system);
    CHECK(bw_system_get_int, system, BW_SYSTEM_ATOMS, &bench.atoms);
    const size_t length = 3 * (size_t)bench.atoms;
    bench.positions = calloc(3 * length + (size_t)bench.calls, sizeof(double));
    require(bench.positions != NULL, "out of memory");
    bench.velocities = bench.positions + length;
    bench.forces = bench.velocities + length;
    bench.times = bench.forces + length;
    double cell[6] = {0};
    require(read_inpcrd(argv[2], bench.atoms, bench.positions, bench.velocities, cell),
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
    time_calls(&bench, "forces", 0);
    time_calls(&bench, "forces, added", BW_ADD_FORCES);
    time_calls(&bench, "forces and energies", BW_WANT_ENERGY);
    time_calls(&bench, "forces, energies and virial", BW_WANT_ENERGY | BW_WANT_VIRIAL);
    time_steps(&bench);

    bw_context_destroy(bench.update);
    bw_context_destroy(bench.timed);
    bw_options_destroy(options);
    bw_system_destroy(system);
    free(bench.positions);
    return 0;
}
