#include "cli/bench/table.h"

#include <stdio.h>

#include "cli/bench/json.h"

/* A dash for what was not measured. */
static void print_cell(int width, int decimals, double value)
{
    if (isfinite(value))
        printf(" %*.*f", width, decimals, value);
    else
        printf(" %*s", width, "-");
}

void bench_print_machine(const char *label, const json_t *report)
{
    const json_t *build = json_object_get(report, "build"), *machine = json_object_get(report, "machine");
    printf("%sbornwald %s, commit %s, %s\n", label, text_at(build, "version"), text_at(build, "commit"),
           text_at(build, "compiler"));
    if (json_object_get(machine, "threads"))
        printf("%s%s, threads: %.0f\n", label, text_at(machine, "device"), number_at(machine, "threads"));
    else
        printf("%s%s, driver %s (CUDA %s), toolkit %s; CUDA started in %.2f s\n", label,
               text_at(machine, "device"), text_at(machine, "driver"), text_at(machine, "driver_cuda"),
               text_at(build, "cuda_toolkit"), number_at(machine, "start_seconds"));
}

static void print_work(const json_t *system)
{
    const json_t *work = json_object_get(system, "work"), *grid = json_object_get(work, "grid");
    printf("\n%s: %.0f atoms, %s", text_at(system, "name"), number_at(work, "atoms"),
           text_at(work, "solvent"));
    for (size_t d = 0; d < json_array_size(grid); d++)
        printf("%s%.0f", d ? "x" : " ", json_number_value(json_array_get(grid, d)));
    if (isfinite(number_at(work, "cutoff")))
        printf(", cutoff %g A", number_at(work, "cutoff"));
    printf(", %s, %g fs\n", text_at(work, "ensemble"), 1000 * number_at(work, "time_step"));
}

static void print_figures(const json_t *system)
{
    const json_t *speed = json_object_get(system, "ns_per_day"), *drift = json_object_get(system, "drift");
    printf(
        "  speed        %.2f +- %.2f ns/day (%.2f to %.2f); %.0f steps in %.0f laps after %.0f to warm up\n",
        number_at(speed, "mean"), number_at(speed, "deviation"), number_at(speed, "least"),
        number_at(speed, "greatest"), number_at(system, "steps"), number_at(speed, "count"),
        number_at(system, "warm_up_steps"));
    if (json_is_object(drift))
        printf("  drift        %.2e +- %.1e kT/ns per degree of freedom, over %.0f ps\n",
               number_at(drift, "rate"), number_at(drift, "standard_error"), number_at(drift, "picoseconds"));
    else if (drift)
        printf("  drift        the run is too short: the fit begins after 20 ps\n");
    printf("  temperature  %.1f K\n", number_at(system, "kelvin"));
    printf("  start-up     %.2f s to read the files, set up and take a step\n",
           number_at(system, "start_seconds"));
    if (number_at(system, "device_bytes") > 0)
        printf("  GPU memory   %.1f MB\n", number_at(system, "device_bytes") / 1e6);
}

static void print_time(const char *name, const json_t *entry, const json_t *comparison)
{
    const json_t *time = json_object_get(entry, "microseconds");
    printf("  %-26s", name);
    print_cell(12, 2, number_at(time, "mean"));
    print_cell(10, 2, number_at(time, "deviation"));
    if (comparison) {
        print_cell(12, 2, number_at(comparison, "earlier"));
        print_cell(12, 2, number_at(comparison, "limit"));
        printf("  %s", text_at(comparison, "verdict"));
    }
    printf("\n");
}

static void print_stages(const json_t *system)
{
    const json_t *stages = json_object_get(system, "stages"), *rows = json_object_get(system, "comparison");
    const size_t count = json_array_size(stages);
    printf("\n  %-26s %12s %10s%s\n", "stage, running alone", "us/step", "+-",
           rows ? "      earlier        limit" : "");
    /* A comparison lists the whole step, these stages, and then those that have gone. */
    for (size_t i = 0; i < count; i++)
        print_time(text_at(json_array_get(stages, i), "name"), json_array_get(stages, i),
                   json_array_get(rows, i + 1));
    for (size_t i = count + 1; i < json_array_size(rows); i++)
        print_time(text_at(json_array_get(rows, i), "name"), NULL, json_array_get(rows, i));
    print_time("whole step", system, json_array_get(rows, 0));
}

static void print_laps(const json_t *laps)
{
    printf("\n   seconds     ns/day  core MHz memory MHz    watts  celsius  throttled by\n");
    for (size_t i = 0; i < json_array_size(laps); i++) {
        const json_t *lap = json_array_get(laps, i), *reasons = json_object_get(lap, "throttle");
        print_cell(9, 1, number_at(lap, "seconds"));
        print_cell(10, 2, number_at(lap, "ns_per_day"));
        print_cell(9, 0, number_at(lap, "core_mhz"));
        print_cell(10, 0, number_at(lap, "memory_mhz"));
        print_cell(8, 0, number_at(lap, "watts"));
        print_cell(8, 0, number_at(lap, "celsius"));
        for (size_t k = 0; k < json_array_size(reasons); k++)
            printf("%s%s", k ? ", " : "  ", json_string_value(json_array_get(reasons, k)));
        if (json_array_size(reasons) == 0)
            printf("  %s", json_is_array(reasons) ? "nothing" : "-");
        printf("\n");
    }
}

void bench_print_system(const json_t *system)
{
    print_work(system);
    print_figures(system);
    print_stages(system);
    if (json_object_get(system, "sustained"))
        print_laps(json_object_get(system, "sustained"));
}

void bench_print_summary(const json_t *systems)
{
    printf("\n%-28s %9s %10s %8s %11s %11s %9s\n", "system", "atoms", "ns/day", "+-", "us/step", "ns/atom",
           "GPU MB");
    for (size_t i = 0; i < json_array_size(systems); i++) {
        const json_t *system = json_array_get(systems, i), *speed = json_object_get(system, "ns_per_day");
        const double atoms = number_at(json_object_get(system, "work"), "atoms");
        const double step = number_at(json_object_get(system, "microseconds"), "mean");
        const double bytes = number_at(system, "device_bytes");
        printf("%-28s", text_at(system, "name"));
        print_cell(9, 0, atoms);
        print_cell(10, 2, number_at(speed, "mean"));
        print_cell(8, 2, number_at(speed, "deviation"));
        print_cell(11, 2, step);
        print_cell(11, 3, 1000 * step / atoms);
        print_cell(9, 1, bytes > 0 ? bytes / 1e6 : NAN);
        printf("\n");
    }
}
