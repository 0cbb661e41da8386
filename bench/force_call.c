/* Times the C interface on a periodic system, with the settings of dat/jac/mdin: a force call with host
 * arrays, and steps of the library's own dynamics. From a build folder:
 *
 *     cc -O2 -I$SOURCE/include $SOURCE/bench/force_call.c -Llib -Wl,-rpath,$PWD/lib -lbornwald -o force_call
 *     ./force_call PRMTOP RESTART [cpu | GPU number] [CALLS]
 *
 * A second context, which is not timed, moves the atoms by one real step between calls. So the mean includes
 * the pair-list builds that a host's dynamics would cause. */
#include "host.h"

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

static int wall(void *data, int64_t step, int is_trial, const double *cell, int atom_count,
                const double *positions, double *forces, double *energy)
{
    (void)data, (void)step, (void)is_trial, (void)cell;
    for (int k = 0; k < atom_count; k++) {
        const double depth = positions[3 * k + 2] < 0 ? positions[3 * k + 2] : 0;
        *energy += 0.01 * depth * depth;
        forces[3 * k + 2] -= 0.02 * depth;
    }
    return 0;
}

static void time_steps(const Bench *bench, const char *label)
{
    const int64_t steps = 10 * (int64_t)bench->calls;
    CHECK(bw_context_advance, bench->update, bench->calls, 0);
    const double start = microseconds();
    CHECK(bw_context_advance, bench->update, steps, BW_WANT_ENERGY);
    const double each = (microseconds() - start) / (double)steps;
    printf("%-28s mean %9.1f us, %.1f ns/day\n", label, each, 86400e6 / each * TIME_STEP * 1e-3);
}

int main(int argc, char **argv)
{
    require(argc >= 3, "usage: force_call PRMTOP RESTART [cpu | GPU number] [CALLS]");
    const char *choice = argc > 3 ? argv[3] : "0";
    const int device = strcmp(choice, "cpu") == 0 ? BW_DEVICE_CPU : (int)strtol(choice, NULL, 10);
    Bench bench = bench_open(argv[1], argv[2], device, argc > 4 ? argv[4] : "2000");
    time_calls(&bench, "forces", 0);
    time_calls(&bench, "forces, added", BW_ADD_FORCES);
    time_calls(&bench, "forces and energies", BW_WANT_ENERGY);
    time_calls(&bench, "forces, energies and virial", BW_WANT_ENERGY | BW_WANT_VIRIAL);
    time_steps(&bench, "a step of bw_context_advance");
    const int atoms[10] = {0, 100, 200, 300, 400, 500, 600, 700, 800, 900};
    CHECK(bw_context_set_force_callback, bench.update, 10, atoms, wall, NULL);
    time_steps(&bench, "with a callback on ten atoms");
    bench_close(&bench);
    return 0;
}
