/* The public interface: teams, whatever their ranks are. */
#include <omp.h>
#include <stdlib.h>

#include "bornwald_team.h"
#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "md/local_team.h"

_Static_assert(BW_TEAM_MAX_RANKS == MAX_RANKS, "the header gives the limit");

void bw_team_destroy(bw_team *team)
{
    if (team)
        (team->local ? local_team_destroy : team_destroy)(team);
}

static bw_status check_role(const char *call, const Team *team, int is_for_first, Error *error)
{
    if ((team->comm->rank == 0) == is_for_first)
        return BW_OK;
    return FAIL(error, BW_ERROR_ORDER, "%s: this is rank %d of the team, and the call is for %s", call,
                team->comm->rank, is_for_first ? "rank 0" : "the others");
}

bw_status bw_options_set_team(bw_options *options, bw_team *team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    if (team)
        TRY(check_role(__func__, team, 1, error));
    options->team = team;
    return BW_OK;
}

bw_status bw_team_serve(bw_team *team, int device, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    TRY(check_role(__func__, team, 0, error));
    USE_OPENMP_THREADS(omp_get_max_threads());
    return team_serve(team, device, error);
}

bw_status bw_team_dismiss(bw_team *team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    TRY(check_role(__func__, team, 1, error));
    /* A rank that has failed in a way that it could announce can still be dismissed. */
    Error ignored = {BW_OK, ""};
    (void)team_engine_gather(team, &ignored);
    return team->local ? BW_OK : team_dismiss(team, error);
}

bw_status bw_team_share_signals(bw_team *team, int (*get)(void), void (*set)(int), int limits_idling,
                                bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    team->stop_signal = get;
    team->heed_signal = set;
    team->expects_orders = limits_idling;
    return BW_OK;
}

bw_status bw_team_get_real(const bw_team *team, bw_team_real key, int rank, double *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    REQUIRE(value);
    if (rank < 0 || rank >= team->comm->size)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: rank is %d; the team has %d", __func__, rank,
                    team->comm->size);
    const Shares *shares = &team->shares;
    const double values[] = {[BW_TEAM_RANKS] = team->comm->size,
                             [BW_TEAM_EVALUATIONS] = shares->total[rank].evaluations,
                             [BW_TEAM_SHARE] = shares->cut[rank + 1] - shares->cut[rank],
                             [BW_TEAM_SECONDS] = shares->total[rank].seconds,
                             [BW_TEAM_BYTES] = shares->total[rank].bytes};
    if ((size_t)key >= sizeof values / sizeof values[0])
        return UNKNOWN_KEY(key);
    *value = values[key];
    return BW_OK;
}

const char *bw_team_carrier(const bw_team *team)
{
    return team ? team->shares.carrier : NULL;
}

bw_status bw_team_create_local(int ranks, int device, int has_slices, bw_team **team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    *team = NULL;
    if (ranks < 1 || ranks > MAX_RANKS)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: ranks is %d; it must be from 1 to %d", __func__, ranks,
                    MAX_RANKS);
    return local_team_create(ranks, device, has_slices != 0, team, error);
}

bw_status bw_team_project(bw_context *context, int64_t steps, double latency, int link_count,
                          const double *link_speed, double *seconds, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    REQUIRE_MASSES(context);
    REQUIRE(link_speed);
    REQUIRE(seconds);
    Team *team = context->options.team;
    if (!team || !team->local || team->comm->size == 1 || !team->comm->is_rehearsed)
        return FAIL(error, BW_ERROR_ORDER,
                    "%s: the context needs a local team of several ranks, without slices", __func__);
    int is_sound = steps > 0 && latency >= 0 && latency < 1 && link_count > 0;
    for (int k = 0; k < link_count; k++)
        is_sound &= link_speed[k] >= 1;
    if (!is_sound)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: it needs steps, links of at least a byte a second, and a latency from 0 to 1 s",
                    __func__);
    context->results.known = 0;
    context->volume = 0;
    TRY(local_team_project(team, context->engine, steps, latency, link_count, link_speed, seconds, error));
    context->step += steps;
    context->run_steps += steps;
    return BW_OK;
}
