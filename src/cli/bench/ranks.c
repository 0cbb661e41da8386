#include "cli/bench/ranks.h"

#include <math.h>
#include <stdio.h>

#include "cli/bench/load.h"
#include "comm/turns.h"
#include "force/server.h"

static const double LATENCY = 5e-6; /* seconds */
enum {
    DEFAULT_STEPS = 256
};

/* A team's running totals. */
typedef struct Reading {
    double clock;
    double busy[MAX_RANKS], bytes[MAX_RANKS];
} Reading;

static Reading read_team(Turns *turns)
{
    const Team *team = turns_team(turns);
    Reading reading = {.clock = comm_clock(team->comm)};
    for (int rank = 0; rank < team->size; rank++) {
        reading.busy[rank] = turns_busy_seconds(turns, rank);
        reading.bytes[rank] = team->totals[rank].bytes_sent;
    }
    return reading;
}

static void print_row(const Team *team, double link, const Reading *from, const Reading *to, double steps,
                      double dt)
{
    const double step = (to->clock - from->clock) / steps;
    double busy = 0, bytes = 0;
    for (int rank = 1; rank < team->size; rank++) {
        busy = fmax(busy, to->busy[rank] - from->busy[rank]);
        bytes = fmax(bytes, to->bytes[rank] - from->bytes[rank]);
    }
    if (team->size == 1)
        printf("%5d %66s", 1, "");
    else
        printf("%5d %10g %10.1f %10.1f %10.1f %10.3f %10.3f ", team->size, link, 100 * team->balance.share[0],
               1e6 * (to->busy[0] - from->busy[0]) / steps, 1e6 * busy / steps,
               1e-6 * (to->bytes[0] - from->bytes[0]) / steps, 1e-6 * bytes / steps);
    printf("%10.1f %10.2f\n", 1e6 * step, 1e-3 * dt * 86400 / step);
}

static bw_status measure(const BenchPlan *plan, double link, Turns *turns, bw_context *context, Error *error)
{
    const long long steps = plan->steps > 0 ? plan->steps : DEFAULT_STEPS;
    double dt = 0;
    TRY(bw_options_get_real(bw_context_options(context), BW_OPTION_TIME_STEP, &dt, error));
    TRY(bw_context_advance(context, plan->warm_up_steps > 0 ? plan->warm_up_steps : steps, 0, error));
    const Reading from = read_team(turns);
    TRY(bw_context_advance(context, steps, 0, error));
    const Reading to = read_team(turns);
    print_row(turns_team(turns), link, &from, &to, (double)steps, dt);
    (void)fflush(stdout);
    return BW_OK;
}

/* Each row starts afresh, so all of them time the same steps. */
static bw_status project(const BenchPlan *plan, const BenchFiles *files, Tiling tiling, int device, int ranks,
                         double link, Error *error)
{
    Turns *turns = NULL;
    bw_context *context = NULL;
    long long report_interval = 0;
    TRY(turns_start(ranks, device, (Wire){1e9 * link, LATENCY, 1}, server_create, &turns, error));
    bw_status status =
        bench_load(files, tiling, device, turns_team(turns), &context, &report_interval, error);
    if (status == BW_OK)
        status = measure(plan, link, turns, context, error);
    bw_context_destroy(context);
    turns_stop(turns);
    return status;
}

bw_status bench_project(const BenchArguments *arguments, const char *name, const BenchFiles *files,
                        Tiling tiling, int device, Error *error)
{
    printf("%s, %dx%dx%d: a PROJECTION from ranks that took turns on one device; per step\n"
           "%5s %10s %10s %21s %21s %10s\n%5s %10s %10s %10s %10s %10s %10s %10s %10s\n",
           name, tiling.count[0], tiling.count[1], tiling.count[2], "", "Link", "Share (%)", "Busy (us)",
           "Sent (MB)", "Step", "Ranks", "(GB/s)", "rank 0", "rank 0", "others", "rank 0", "others", "(us)",
           "ns/day");
    for (int k = 0; k < arguments->rank_count; k++) {
        const int ranks = (int)arguments->ranks[k];
        for (int link = 0; link < (ranks > 1 ? arguments->link_count : 1); link++)
            TRY(project(&arguments->plan, files, tiling, device, ranks, arguments->link[link], error));
    }
    return BW_OK;
}
