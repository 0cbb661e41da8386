/* `bornwald bench`. Results are gathered in the JSON document that --json prints; the tables and the
 * comparison are both made from it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bench/arguments.h"
#include "cli/bench/compare.h"
#include "cli/bench/json.h"
#include "cli/bench/load.h"
#include "cli/bench/machine.h"
#include "cli/bench/ranks.h"
#include "cli/bench/table.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/devices.h"

enum {
    EXIT_SLOWER = 4
};

typedef struct Bench {
    BenchArguments arguments;
    int device;
    Sensors *sensors;
    json_t *names; /* of the systems to run */
    json_t *report, *earlier;
    int compared_count, slower_count;
} Bench;

/* A system's own files, or sander's default names, with those of the command line in their place. */
static bw_status find_files(const BenchArguments *arguments, const char *name, BenchFiles *files,
                            Error *error)
{
    static const char *const DEFAULTS[BENCH_FILES] = {"mdin", "prmtop", "inpcrd", ""};
    const int is_named = arguments->system_count > 0 || !arguments->has_files;
    if (is_named)
        TRY(bench_find_system(name, files, error));
    for (int which = 0; which < BENCH_FILES; which++)
        if (arguments->file[which] || !is_named)
            TRY(bench_set_path(files, (BenchFile)which,
                               arguments->file[which] ? arguments->file[which] : DEFAULTS[which], error));
    return BW_OK;
}

static bw_status choose_systems(Bench *bench, Error *error)
{
    const BenchArguments *arguments = &bench->arguments;
    bench->names = json_array();
    if (arguments->list || (arguments->system_count == 0 && !arguments->has_files))
        return bench_list_systems(bench->names, error);
    if (arguments->system_count == 0)
        return json_put(bench->names, NULL,
                        json_string(arguments->file[BENCH_MDIN] ? arguments->file[BENCH_MDIN] : "mdin"),
                        error);
    for (int i = 0; i < arguments->system_count; i++) {
        BenchFiles files = {0};
        TRY(find_files(arguments, arguments->system[i], &files,
                       error)); /* a wrong name fails before any run */
        TRY(json_put(bench->names, NULL, json_string(arguments->system[i]), error));
    }
    return BW_OK;
}

static bw_status measure(const Bench *bench, BenchFiles *files, Tiling tiling, int ranks, json_t *result,
                         Error *error)
{
    bw_team *team = NULL;
    bw_context *context = NULL;
    long long report_interval = 0;
    const double began = console_clock();
    if (ranks > 1)
        TRY(bw_team_create_local(ranks, bench->device, 1, &team, error));
    bw_status status = bench_load(files, tiling, bench->device, team, &context, &report_interval, error);
    if (status == BW_OK)
        status = bench_measure(context, &bench->arguments.plan, report_interval, began, result, error);
    bw_context_destroy(context);
    bw_team_destroy(team);
    return status;
}

static bw_status compare(Bench *bench, json_t *result, Error *error)
{
    const char *name = text_at(result, "name");
    const json_t *earlier = bench_find(json_object_get(bench->earlier, "systems"), name);
    if (!earlier) {
        fprintf(stderr, "bornwald bench: warning: %s has no result for %s\n", bench->arguments.compare, name);
        return BW_OK;
    }
    bench->compared_count++;
    TRY(bench_compare(earlier, result, bench->arguments.tolerance, &bench->slower_count, error));
    const json_t *rows = json_object_get(result, "comparison");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(text_at(row, "verdict"), "slower") == 0)
            fprintf(stderr,
                    "bornwald bench: %s: %s has slowed from %.2f to %.2f us a step; the limit was %.2f\n",
                    name, text_at(row, "name"), number_at(row, "earlier"), number_at(row, "now"),
                    number_at(row, "limit"));
    }
    return BW_OK;
}

static json_t *title_of(const char *name, Tiling tiling, int slices)
{
    const int *count = tiling.count;
    char tiles[64] = "", ranks[32] = "";
    if (tiling_copies(tiling) > 1)
        (void)snprintf(tiles, sizeof tiles, " %dx%dx%d", count[0], count[1], count[2]);
    if (slices > 1)
        (void)snprintf(ranks, sizeof ranks, " on %d slices", slices);
    return json_sprintf("%s%s%s", name, tiles, ranks);
}

static bw_status time_system(Bench *bench, const char *name, Tiling tiling, int ranks, Error *error)
{
    BenchFiles files = {0};
    json_t *result = json_pack("{so si}", "name", title_of(name, tiling, ranks), "ranks", ranks);
    bw_status status = find_files(&bench->arguments, name, &files, error);
    if (status == BW_OK)
        status = measure(bench, &files, tiling, ranks, result, error);
    if (status == BW_OK)
        status = json_put(json_object_get(bench->report, "systems"), NULL, json_incref(result), error);
    if (status == BW_OK) {
        if (bench->earlier)
            status = compare(bench, result, error);
        if (!bench->arguments.json)
            bench_print_system(result);
    }
    if (status != BW_OK)
        error_prefix(error, "%s", text_at(result, "name"));
    json_decref(result);
    return status;
}

static bw_status project_system(Bench *bench, const char *name, Tiling tiling, Error *error)
{
    BenchFiles files = {0};
    if (!json_object_get(bench->report, "projections"))
        TRY(json_put(bench->report, "projections", json_array(), error));
    json_t *title = title_of(name, tiling, 1);
    bw_status status = find_files(&bench->arguments, name, &files, error);

    if (status == BW_OK)
        status = bench_project(&bench->arguments, title ? json_string_value(title) : name, &files, tiling,
                               bench->device, json_object_get(bench->report, "projections"), error);

    json_decref(title);
    return status;
}

static bw_status run_system(Bench *bench, const char *name, Tiling tiling, Error *error)
{
    const BenchArguments *arguments = &bench->arguments;
    if (arguments->rank_count == 0)
        return time_system(bench, name, tiling, 1, error);
    if (!arguments->slices)
        return project_system(bench, name, tiling, error);
    for (int k = 0; k < arguments->rank_count; k++)
        TRY(time_system(bench, name, tiling, (int)arguments->ranks[k], error));
    return BW_OK;
}

static bw_status start(Bench *bench, Error *error)
{
    const double began = console_clock();
    DeviceSearch search = {0};
    bench->report = json_pack("{si}", "format", BENCH_FORMAT);
    /* Ranks on slices wait for each other in kernels, so no two may share one of the GPU's queues. */
    if (bench->arguments.slices && setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1) != 0)
        return FAIL(error, BW_ERROR_MEMORY, "cannot set CUDA_DEVICE_MAX_CONNECTIONS");
    device_search_start(&search, bench->arguments.device);
    TRY(device_search_finish(&search, error));
    if (search.fell_back)
        fprintf(stderr, "bornwald bench: warning: running on the CPU: %s\n", search.reason.message);
    bench->device = search.device;
    TRY(bench_start_machine(bench->device, began, bench->report, &bench->sensors, error));
    bench->arguments.plan.sensors = bench->sensors;
    if (bench->arguments.plan.sustained && bench->device != BW_DEVICE_CPU && !bench->sensors)
        fprintf(stderr, "bornwald bench: warning: NVML (libnvidia-ml.so.1) gives no readings for this GPU\n");

    const char *now = text_at(json_object_get(bench->report, "machine"), "device");
    const char *before = text_at(json_object_get(bench->earlier, "machine"), "device");
    if (bench->earlier && strcmp(now, before) != 0)
        fprintf(stderr, "bornwald bench: warning: %s was measured on %s, and this is %s\n",
                bench->arguments.compare, before, now);
    if (!bench->arguments.json) {
        bench_print_machine("", bench->report);
        if (bench->earlier)
            bench_print_machine("earlier: ", bench->earlier);
    }
    return json_put(bench->report, "systems", json_array(), error);
}

static bw_status run_systems(Bench *bench, Error *error)
{
    for (size_t i = 0; i < json_array_size(bench->names); i++) {
        for (int t = 0; t < bench->arguments.tiling_count; t++) {
            (void)fflush(stdout);
            TRY(run_system(bench, json_string_value(json_array_get(bench->names, i)),
                           bench->arguments.tiling[t], error));
        }
    }
    if (bench->earlier && bench->compared_count == 0)
        return FAIL(error, BW_ERROR_INPUT, "%s: has none of these systems, so nothing was compared",
                    bench->arguments.compare);
    return BW_OK;
}

static bw_status run(Bench *bench, Error *error)
{
    TRY(choose_systems(bench, error));
    if (bench->arguments.list) {
        for (size_t i = 0; i < json_array_size(bench->names); i++)
            puts(json_string_value(json_array_get(bench->names, i)));
        return BW_OK;
    }
    if (bench->arguments.compare)
        TRY(bench_read_earlier(bench->arguments.compare, &bench->earlier, error));
    TRY(start(bench, error));

    /* The systems that finished are reported even if a later one fails. */
    const bw_status status = run_systems(bench, error);
    const json_t *systems = json_object_get(bench->report, "systems");
    if (bench->arguments.json) {
        if ((json_dumpf(bench->report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) != 0 ||
             puts("") < 0) &&
            status == BW_OK)
            return FAIL(error, BW_ERROR_IO, "cannot write to standard output");
    } else if (json_array_size(systems) > 1) {
        bench_print_summary(systems);
    }
    return status;
}

int bench_command(int argc, char **argv)
{
    Bench bench = {0};
    Error error = {0};
    int exit_status = 0;
    if (bench_parse_arguments(argc, argv, &bench.arguments, &error) != BW_OK)
        exit_status = EXIT_USAGE;
    else if (bench.arguments.help)
        fputs(BENCH_HELP, stdout);
    else if (run(&bench, &error) != BW_OK)
        exit_status = error.status == BW_ERROR_UNSTABLE ? EXIT_UNSTABLE : EXIT_REFUSED;
    if ((fflush(stdout) != 0 || ferror(stdout)) && exit_status == 0) {
        error_set(&error, BW_ERROR_IO, "cannot write to standard output");
        exit_status = EXIT_REFUSED;
    }
    if (exit_status != 0)
        fprintf(stderr, "bornwald bench: %s\n", error.message);
    sensors_close(bench.sensors);
    json_decref(bench.names);
    json_decref(bench.report);
    json_decref(bench.earlier);
    return exit_status == 0 && bench.slower_count > 0 ? EXIT_SLOWER : exit_status;
}
