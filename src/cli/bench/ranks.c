#include "cli/bench/ranks.h"

#include <stdio.h>

#include "cli/bench/load.h"
#include "cli/common/console.h"

static const double LATENCY = 10e-6; /* seconds for a round of messages */
enum {
    DEFAULT_STEPS = 64 /* one interval between sorts under PME. All that the ranks receive in them is kept. */
};

typedef struct Projection {
    const BenchArguments *arguments;
    const char *name;
    int ranks;
    long long steps;
    double seconds[MAX_BENCH_PROJECTIONS]; /* for each link */
    double bytes;                          /* in an evaluation, of the rank that sends the most */
} Projection;

static bw_status take_steps(Projection *projection, bw_team *team, bw_context *context, Error *error)
{
    const BenchArguments *arguments = projection->arguments;
    const long long warm_up = arguments->plan.warm_up_steps;
    TRY(bw_context_advance(context, warm_up > 0 ? warm_up : projection->steps, 0, error));
    if (!team) {
        /* Once to make the graphs, as the ranks do. */
        TRY(bw_context_advance(context, projection->steps, 0, error));
        const double began = console_clock();
        TRY(bw_context_advance(context, projection->steps, 0, error));
        projection->seconds[0] = console_clock() - began;
        return BW_OK;
    }
    if (!bw_team_carrier(team))
        return FAIL(error, BW_ERROR_UNSUPPORTED, "%s is too small to be divided among GPUs",
                    projection->name);
    double speed[MAX_BENCH_PROJECTIONS];
    for (int k = 0; k < arguments->link_count; k++)
        speed[k] = 1e9 * arguments->link[k];
    TRY(bw_team_project(context, projection->steps, LATENCY, arguments->link_count, speed,
                        projection->seconds, error));
    for (int rank = 0; rank < projection->ranks; rank++) {
        double bytes = 0, evaluations = 0;
        TRY(bw_team_get_real(team, BW_TEAM_BYTES, rank, &bytes, error));
        TRY(bw_team_get_real(team, BW_TEAM_EVALUATIONS, rank, &evaluations, error));
        projection->bytes = fmax(projection->bytes, bytes / evaluations);
    }
    return BW_OK;
}

static bw_status report(const Projection *projection, const bw_context *context, json_t *rows, Error *error)
{
    const BenchArguments *arguments = projection->arguments;
    const int is_alone = projection->ranks == 1;
    double dt = 0;
    int64_t held = 0;
    TRY(bw_options_get_real(bw_context_options(context), BW_OPTION_TIME_STEP, &dt, error));
    TRY(bw_context_get_int(context, BW_CONTEXT_DEVICE_BYTES, &held, error));
    for (int k = 0; k < (is_alone ? 1 : arguments->link_count); k++) {
        const double step = projection->seconds[k] / (double)projection->steps,
                     speed = 1e-3 * dt * 86400 / step;
        char link[32] = "";
        if (!is_alone)
            (void)snprintf(link, sizeof link, "%g", arguments->link[k]);
        if (!arguments->json)
            printf("%5d %10s %10.3f %10.1f %10.1f %10.2f\n", projection->ranks, link,
                   1e-6 * projection->bytes, 1e-6 * (double)held, 1e6 * step, speed);
        TRY(json_put(rows, NULL,
                     json_pack("{ss si so sf sI sf sf}", "name", projection->name, "ranks", projection->ranks,
                               "link_gb_per_second", is_alone ? json_null() : json_real(arguments->link[k]),
                               "sent_bytes", projection->bytes, "device_bytes", (json_int_t)held,
                               "microseconds", 1e6 * step, "ns_per_day", speed),
                     error));
    }
    (void)fflush(stdout);
    return BW_OK;
}

/* Each number of ranks starts afresh, so all of them time the same steps. */
static bw_status project(Projection *projection, const BenchFiles *files, Tiling tiling, int device,
                         json_t *rows, Error *error)
{
    bw_team *team = NULL;
    bw_context *context = NULL;
    long long report_interval = 0;
    if (projection->ranks > 1)
        TRY(bw_team_create_local(projection->ranks, device, 0, &team, error));
    bw_status status = bench_load(files, tiling, device, team, &context, &report_interval, error);
    if (status == BW_OK)
        status = take_steps(projection, team, context, error);
    if (status == BW_OK)
        status = report(projection, context, rows, error);
    bw_context_destroy(context);
    bw_team_destroy(team);
    return status;
}

bw_status bench_project(const BenchArguments *arguments, const char *name, const BenchFiles *files,
                        Tiling tiling, int device, json_t *rows, Error *error)
{
    if (!arguments->json)
        printf("%s: a PROJECTION from ranks that were replayed one at a time on one device; per step\n%5s "
               "%10s %10s %10s %10s\n%5s %10s %10s %10s %10s %10s\n",
               name, "", "Link", "Sent", "Memory", "Step", "Ranks", "(GB/s)", "(MB)", "(MB)", "(us)",
               "ns/day");
    for (int k = 0; k < arguments->rank_count; k++) {
        Projection projection = {.arguments = arguments,
                                 .name = name,
                                 .ranks = (int)arguments->ranks[k],
                                 .steps = arguments->plan.steps > 0 ? arguments->plan.steps : DEFAULT_STEPS};
        TRY(project(&projection, files, tiling, device, rows, error));
    }
    return BW_OK;
}
