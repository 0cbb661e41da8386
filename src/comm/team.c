/* A team's messages, orders and reports. */
#include "comm/team.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double DEFAULT_TIMEOUT = 600; /* seconds */
/* Open MPI signals the survivors a second after a rank dies, and kills them a second later. */
static const double LEAST_GRACE = 0.7;

bw_status team_init(Team *team, Comm *comm, Error *error)
{
    memset(team, 0, sizeof *team);
    team->comm = comm;
    team->rank = comm_rank(comm);
    team->size = comm_size(comm);
    team->timeout = DEFAULT_TIMEOUT;
    if (team->size > MAX_RANKS)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "one system can use at most %d ranks, not %d", MAX_RANKS,
                    team->size);
    balance_init(&team->balance, team->size, 1);
    return BW_OK;
}

void team_free(Team *team)
{
    if (team->server)
        team->server->destroy(team->server);
    free(team->packed);
    team->server = NULL;
    team->packed = NULL;
}

int team_is_working(const Team *team)
{
    return team && team->size > 1 && team->failure.status == BW_OK;
}

bw_status team_status(const Team *team, Error *error)
{
    if (!team || team->failure.status == BW_OK)
        return BW_OK;
    return FAIL(error, BW_ERROR_COMMUNICATION, "%s", team->failure.message);
}

void team_note(Team *team, bw_status status, const Error *error)
{
    if (status != BW_OK && team->failure.status == BW_OK)
        error_set(&team->failure, status, "%s", error->message);
}

Range team_span(const Team *team, int rank, int units)
{
    const float *cut = team->order.cut;
    return (Range){(int)lround((double)cut[rank] * units), (int)lround((double)cut[rank + 1] * units)};
}

Range team_own_span(const Team *team, int units)
{
    return team ? team_span(team, team->rank, units) : (Range){0, units};
}

double team_clock(const Team *team)
{
    return comm_clock(team->comm) - team->waited;
}

void team_break(Team *team, bw_status status, const Error *error)
{
    team_note(team, status, error);
    if (status != BW_OK)
        team->is_broken = team->comm->has_failed = 1;
}

static void post(Team *team, Message message)
{
    Error error;
    if (!team->is_broken)
        team_break(team, comm_post(team->comm, message, &error), &error);
}

void team_send(Team *team, int peer, const void *data, size_t bytes)
{
    team->bytes += (double)bytes;
    post(team, (Message){(void *)data, bytes, peer, 1});
}

Batch team_receive(Team *team, int peer, void *data, size_t bytes)
{
    const long long first = team_mark(team);
    post(team, (Message){data, bytes, peer, 0});
    return (Batch){first, team_mark(team)};
}

long long team_mark(const Team *team)
{
    return team->comm->posted;
}

void team_wait_for(Team *team, Batch batch)
{
    Error error;
    const double start = comm_clock(team->comm);
    /* Only rank 0 gives up on the others: it has a state to save. */
    team->comm->timeout = team->rank == 0 ? team->timeout : 0;
    if (!team->is_broken)
        team_break(team, comm_wait(team->comm, batch, &error), &error);
    team->comm->timeout = 0;
    team->waited += comm_clock(team->comm) - start;
}

void team_wait(Team *team)
{
    team_wait_for(team, (Batch){0, team_mark(team)});
}

int team_progress(Team *team)
{
    Error error;
    int is_done = 0;
    if (!team->is_broken)
        team_break(team, comm_progress(team->comm, &is_done, &error), &error);
    return is_done || team->is_broken;
}

void team_rebalance(Team *team)
{
    balance_revise(&team->balance);
    double below = 0;
    for (int rank = 0; rank < team->size; rank++) {
        team->order.cut[rank] = (float)fmin(below, 1);
        below += team->balance.share[rank];
    }
    team->order.cut[team->size] = 1;
}

void team_order(Team *team, int peer, const Order *order)
{
    team_send(team, peer, order, sizeof *order);
}

void team_hear_reports(Team *team)
{
    for (int rank = 1; rank < team->size; rank++)
        team_receive(team, rank, &team->report[rank], sizeof(Report));
    team_wait(team);
    for (int rank = 1; rank < team->size && !team->is_broken; rank++) {
        if (team->report[rank].status == BW_OK)
            continue;
        team_receive(team, rank, &team->heard, sizeof team->heard);
        team_wait(team);
        error_prefix(&team->heard, "rank %d", rank);
        team_note(team, team->report[rank].status, &team->heard);
    }
}

void team_account(Team *team, double own_seconds)
{
    double seconds[MAX_RANKS];
    team->report[0] = (Report){BW_OK, 0, own_seconds, team->pacing_seconds, team->bytes};
    team->bytes = team->pacing_seconds = 0;
    team->comm->grace = LEAST_GRACE;
    for (int rank = 0; rank < team->size; rank++) {
        const Report *report = &team->report[rank];
        seconds[rank] = report->pacing_seconds > 0 ? report->pacing_seconds : report->seconds;
        team->comm->grace = fmax(team->comm->grace, 3 * report->seconds);
        team->totals[rank].seconds += report->seconds;
        team->totals[rank].bytes_sent += report->bytes;
    }
    /* The first evaluation pays for loading kernels and touching memory. */
    if (team->evaluations++ > 0)
        balance_record(&team->balance, seconds);
}

int team_report(Team *team, double seconds, int count, size_t result_bytes)
{
    Report *report = &team->report[team->rank];
    *report = (Report){team->failure.status, count, seconds, team->pacing_seconds,
                       team->bytes + (double)(sizeof *report + result_bytes)};
    team->pacing_seconds = 0;
    team_send(team, 0, report, sizeof *report);
    if (report->status != BW_OK)
        team_send(team, 0, &team->failure, sizeof team->failure);
    return report->status == BW_OK;
}

bw_status team_dismiss(Team *team, Error *error)
{
    team->order.kind = ORDER_DISMISS;
    for (int rank = 1; rank < team->size; rank++)
        team_order(team, rank, &team->order);
    if (team->size > 1)
        team_wait(team);
    return team->is_broken ? team_status(team, error) : BW_OK;
}
