/* Handing a system to a team's other ranks, and their loop over orders. They read no file. */
#include <stdlib.h>
#include <string.h>

#include "comm/team.h"

/* Rank 0's share at first, over another's, where it also has the reciprocal sum. */
static const double PME_FIRST_WEIGHT = 0.3;

typedef struct Manifest {
    Settings settings;
    Cell cell;
    int on_gpu;
} Manifest;

static bw_status read_timeout(Team *team, Error *error)
{
    const char *text = getenv("BORNWALD_MPI_TIMEOUT");
    if (!text || !*text)
        return BW_OK;
    char *end = NULL;
    const double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "BORNWALD_MPI_TIMEOUT is \"%.40s\"; it must be a number of seconds, or 0 for no limit",
                    text);
    team->timeout = seconds;
    return BW_OK;
}

/* Every rank calls this, with its own outcome of making room for `packed`. */
static bw_status pass_system(Team *team, bw_status status, Manifest *manifest, void *packed, Error *error)
{
    TRY(comm_agree(team->comm, status, error));
    TRY(comm_broadcast(team->comm, manifest, sizeof *manifest, 0, error));
    return comm_broadcast(team->comm, packed, team->order.detail[0], 0, error);
}

static bw_status send_system(Team *team, const TeamSystem *system, void *packed, Error *error)
{
    Manifest manifest = {*system->settings, system->cell, system->on_gpu};
    team->order.kind = ORDER_LOAD;
    team->order.detail[0] = topology_pack(system->topology, packed);
    for (int rank = 1; rank < team->size; rank++)
        team_order(team, rank, &team->order);
    team_wait(team);
    TRY(team_status(team, error));
    TRY(pass_system(team, BW_OK, &manifest, packed, error));
    return comm_agree(team->comm, BW_OK, error);
}

bw_status team_load(Team *team, const TeamSystem *system, Error *error)
{
    if (team->size == 1)
        return BW_OK;
    TRY(team_status(team, error));
    TRY(read_timeout(team, error));
    team->comm->grace = team->timeout; /* until an evaluation has been timed */
    void *packed = allocate(topology_pack(system->topology, NULL), 1, error);
    if (!packed)
        return BW_ERROR_MEMORY;
    const bw_status status = send_system(team, system, packed, error);
    free(packed);
    team->is_broken |= status == BW_ERROR_COMMUNICATION;
    if (team->has_context || team->is_broken) {
        team_note(team, status, error); /* the others have dropped the terms that the context relies on */
    } else {
        balance_init(&team->balance, team->size,
                     system->settings->solvent == SOLVENT_PME ? PME_FIRST_WEIGHT : 1);
        memset(team->totals, 0, sizeof team->totals);
        team->evaluations = 0;
    }
    team->on_gpu = system->on_gpu;
    team->bytes = 0;
    team_rebalance(team);
    return status;
}

static bw_status receive_system(Team *team, ServerFactory *make_server, int device, Error *error)
{
    Manifest manifest = {0};
    team_free(team);
    team->failure.status = BW_OK;
    team->packed = allocate(team->order.detail[0], 1, error);
    TRY(pass_system(team, team->packed ? BW_OK : BW_ERROR_MEMORY, &manifest, team->packed, error));
    topology_unpack(team->packed, &team->topology);
    team->settings = manifest.settings;
    const TeamSystem system = {&team->topology, &team->settings, manifest.cell, manifest.on_gpu};
    return comm_agree(team->comm, make_server(team, &system, device, &team->server, error), error);
}

bw_status team_serve(Team *team, ServerFactory *make_server, int device, Error *error)
{
    for (;;) {
        team_receive(team, 0, &team->order, sizeof team->order);
        team_wait(team);
        team->bytes = 0;
        if (team->is_broken)
            return team_status(team, error);
        if (team->order.kind == ORDER_DISMISS)
            return BW_OK;
        if (team->order.kind == ORDER_EVALUATE)
            team->server->evaluate(team->server);
        else if (receive_system(team, make_server, device, error) == BW_ERROR_COMMUNICATION)
            return BW_ERROR_COMMUNICATION; /* of any other failure, rank 0 has been told */
    }
}
