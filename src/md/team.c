/* A team's orders, as every rank carries them out. The ranks above 0 read no file. */
#include "md/team.h"

#include <math.h>
#include <stdlib.h>

#define ENGINE(operation, ...) team->engine->ops->operation(team->engine, __VA_ARGS__)

static const double DEFAULT_TIMEOUT = 600; /* seconds */
/* Open MPI signals the survivors a second after a rank dies, and kills them a second later. */
static const double LEAST_GRACE = 0.7;

bw_status team_create(Comm *comm, Team **team, Error *error)
{
    bw_status status = BW_OK;
    *team = NULL;
    if (comm->size > MAX_RANKS)
        status = FAIL(error, BW_ERROR_UNSUPPORTED, "one system can use at most %d ranks, not %d", MAX_RANKS,
                      comm->size);
    else if (!(*team = allocate(1, sizeof **team, error)))
        status = BW_ERROR_MEMORY;
    status = comm_agree(comm, status, error);
    if (status == BW_OK && *team) {
        (*team)->comm = comm;
        return BW_OK;
    }
    free(*team);
    *team = NULL;
    comm_destroy(comm);
    return status;
}

static void unload(Team *team)
{
    if (team->engine)
        team->engine->ops->destroy(team->engine);
    comm_destroy(team->work);
    free(team->position);
    free(team->packed);
    team->engine = NULL;
    team->work = NULL;
    team->position = team->packed = NULL;
}

void team_destroy(Team *team)
{
    unload(team);
    comm_destroy(team->comm);
    free(team);
}

/* Ends a call on every rank. A failure that this rank may have alone ends the others' waits. */
static bw_status conclude(Team *team, bw_status status, Error *error)
{
    Comm *work = team->work;
    if (status == BW_ERROR_DEVICE || status == BW_ERROR_MEMORY || status == BW_ERROR_COMMUNICATION)
        comm_fail(work, error);
    struct {
        int64_t signal, device_bytes;
    } row[MAX_RANKS];
    Error failure = {BW_OK, ""};
    row[work->rank].signal = team->stop_signal ? team->stop_signal() : 0;
    row[work->rank].device_bytes = team->engine ? (int64_t)team->engine->ops->device_bytes(team->engine) : 0;
    if (comm_share(work, row, sizeof *row, &failure) != BW_OK) {
        *error = failure;
        return failure.status;
    }
    team->device_bytes = 0;
    for (int rank = 0; rank < work->size; rank++) {
        if (row[rank].signal && team->heed_signal)
            team->heed_signal((int)row[rank].signal);
        if ((size_t)row[rank].device_bytes > team->device_bytes)
            team->device_bytes = (size_t)row[rank].device_bytes;
    }
    return status;
}

static bw_status make_engine(Team *team, const Order *order, EngineInput input, Error *error)
{
    const int is_first = input.settings != NULL;
    team->packed = allocate((size_t)order->count, 1, error);
    if (!team->packed)
        return BW_ERROR_MEMORY;
    if (is_first) {
        topology_pack(input.topology, team->packed);
        team->settings = *input.settings;
    }
    TRY(comm_broadcast(team->work, &team->settings, sizeof team->settings, 0, error));
    TRY(comm_broadcast(team->work, team->packed, (size_t)order->count, 0, error));
    if (is_first) {
        free(team->packed);
        team->packed = NULL;
    } else {
        if (order->flags && input.device < 0)
            return FAIL(error, BW_ERROR_DEVICE, "this rank has no GPU, and rank 0 runs on one");
        topology_unpack(team->packed, &team->unpacked);
        input = (EngineInput){.topology = &team->unpacked,
                              .settings = &team->settings,
                              .cell = team->settings.solvent == SOLVENT_PME ? &order->cell : NULL,
                              .device = order->flags ? input.device : BW_DEVICE_CPU};
    }
    const size_t atoms = (size_t)input.topology->atom_count;
    team->topology = input.topology;
    team->position = allocate(2 * atoms + (size_t)input.topology->restraint_count, sizeof(DVec), error);
    if (!team->position)
        return BW_ERROR_MEMORY;
    team->velocity = team->position + atoms;
    team->reference = team->velocity + atoms;
    input.shares = &team->shares;
    return engine_create(&input, &team->engine, error);
}

static bw_status load(Team *team, const Order *order, const EngineInput *input, Error *error)
{
    unload(team);
    TRY(comm_split(team->comm, 0, &team->work, error));
    Comm *work = team->work;
    /* Rank 0 gives up first, since it has a state to save. */
    team->timeout = order->timeout * (work->rank == 0 ? 1 : 2);
    work->timeout = work->grace = team->timeout;
    work->stop_signal = work->rank == 0 ? team->stop_signal : NULL;
    shares_init(&team->shares, work);
    return conclude(team, make_engine(team, order, *input, error), error);
}

static bw_status read_timeout(double *seconds, Error *error)
{
    const char *text = getenv("BORNWALD_MPI_TIMEOUT");
    char *end = NULL;
    *seconds = text && *text ? strtod(text, &end) : DEFAULT_TIMEOUT;
    if ((end && *end) || !(*seconds >= 0))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "BORNWALD_MPI_TIMEOUT is \"%.40s\"; it must be a number of seconds, or 0 for no limit",
                    text);
    return BW_OK;
}

static bw_status send_order(Team *team, Order *order, Error *error)
{
    if (team->work && team->work->has_lost_rank)
        return FAIL(error, BW_ERROR_COMMUNICATION, "%s", team->work->failure.message);
    team->comm->timeout = team->timeout;
    team->comm->grace = team->work ? team->work->grace : team->timeout;
    team->comm->stop_signal = team->stop_signal;
    return comm_broadcast(team->comm, order, sizeof *order, 0, error);
}

bw_status team_load(Team *team, const EngineInput *input, Error *error)
{
    Order order = {.call = CALL_LOAD,
                   .count = (long long)topology_pack(input->topology, NULL),
                   .flags = input->device >= 0};
    if (input->cell)
        order.cell = *input->cell;
    TRY(read_timeout(&order.timeout, error));
    TRY(send_order(team, &order, error));
    return load(team, &order, input, error);
}

static bw_status pass_parameters(Team *team, Error *error)
{
    const Topology *topology = team->topology;
    double *const arrays[] = {topology->charge, topology->gb_radius, topology->gb_screen};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        if (arrays[k])
            TRY(comm_broadcast(team->work, arrays[k], (size_t)topology->atom_count * sizeof(double), 0,
                               error));
    const size_t entries = (size_t)topology->lj_type_count * (size_t)topology->lj_type_count;
    double *const tables[] = {topology->lj_a, topology->lj_b, topology->lj_c, topology->lj14_a,
                              topology->lj14_b};
    for (size_t k = 0; k < sizeof tables / sizeof *tables; k++)
        if (tables[k])
            TRY(comm_broadcast(team->work, tables[k], entries * sizeof(double), 0, error));
    if (topology->restraint_count == 0)
        return BW_OK;
    return comm_broadcast(team->work, topology->restraint,
                          (size_t)topology->restraint_count * sizeof(Restraint), 0, error);
}

static bw_status pass_changes(Team *team, const Order *order, Error *error)
{
    const size_t bytes = (size_t)team->topology->atom_count * sizeof(DVec);
    const unsigned changed = order->changed;
    TRY(comm_broadcast(team->work, team->position, changed & CHANGED_POSITIONS ? bytes : 0, 0, error));
    TRY(comm_broadcast(team->work, team->velocity, changed & CHANGED_VELOCITIES ? bytes : 0, 0, error));
    if (changed & CHANGED_REFERENCES)
        TRY(comm_broadcast(team->work, team->reference,
                           (size_t)team->topology->restraint_count * sizeof(DVec), 0, error));
    if (changed & CHANGED_LAMBDAS)
        TRY(comm_broadcast(team->work, &team->settings.alchemy.lambdas, sizeof(Lambdas), 0, error));
    return changed & CHANGED_PARAMETERS ? pass_parameters(team, error) : BW_OK;
}

static bw_status apply_changes(Team *team, const Order *order, Error *error)
{
    const unsigned changed = order->changed;
    if (changed & CHANGED_CELL)
        TRY(ENGINE(set_cell, &order->cell, error));
    if (changed & CHANGED_POSITIONS)
        TRY(ENGINE(set_positions, team->position, MEMORY_HOST, error));
    if (changed & CHANGED_VELOCITIES)
        TRY(ENGINE(set_velocities, team->velocity, MEMORY_HOST, error));
    if (changed & CHANGED_REFERENCES)
        TRY(ENGINE(set_references, team->reference, error));
    if (changed & CHANGED_STATE)
        TRY(ENGINE(set_state, &order->state, error));
    if (changed & CHANGED_GAMD)
        TRY(ENGINE(set_gamd, &order->gamd, error));
    if (changed & CHANGED_LAMBDAS)
        TRY(ENGINE(set_lambdas, &team->settings.alchemy.lambdas, error));
    if (changed & CHANGED_PARAMETERS)
        TRY(ENGINE(reload_parameters, error));
    if (changed & CHANGED_TEMPERATURE)
        TRY(ENGINE(set_temperature, order->temperature, error));
    return changed & CHANGED_CHECKPOINT ? ENGINE(checkpoint, error) : BW_OK;
}

static bw_status make_call(Team *team, const Order *order, Outcome *outcome, Error *error)
{
    TRY(pass_changes(team, order, error));
    if (team->comm->rank > 0)
        TRY(apply_changes(team, order, error));
    switch (order->call) {
    case CALL_GATHER:
        return ENGINE(gather, (int)order->flags, error);
    case CALL_EVALUATE:
        return ENGINE(evaluate, order->flags, &outcome->energies, error);
    case CALL_START:
        return ENGINE(start, &outcome->step, error);
    case CALL_ADVANCE:
        return ENGINE(advance, order->count, order->flags ? &outcome->step : NULL, error);
    case CALL_MINIMISE:
        return ENGINE(minimise, order->count, &outcome->minimum, error);
    case CALL_TIME_STAGES:
        return ENGINE(time_stages, order->count, &outcome->stages, error);
    case CALL_LOAD:
    case CALL_DISMISS:
        break;
    }
    return BW_OK;
}

bw_status team_order(Team *team, Order *order, Outcome *outcome, Error *error)
{
    Comm *work = team->work;
    work->longest_wait = 0;
    const bw_status sent = send_order(team, order, error);
    TRY(conclude(team, sent == BW_OK ? make_call(team, order, outcome, error) : sent, error));
    /* How long a sound rank may keep this one waiting is known only from the calls so far. */
    if (order->call != CALL_GATHER)
        work->grace = fmax(fmax(LEAST_GRACE, 3 * work->longest_wait),
                           work->grace < team->timeout ? 0.5 * work->grace : 0);
    return BW_OK;
}

/* The order to stop is answered, so that rank 0 does not go on to wait for a lost rank without a limit. */
static bw_status take_leave(Team *team, Error *error)
{
    int64_t nothing = 0;
    return comm_sum(team->comm, &nothing, 1, error);
}

bw_status team_dismiss(Team *team, Error *error)
{
    Order order = {.call = CALL_DISMISS};
    TRY(send_order(team, &order, error));
    return take_leave(team, error);
}

bw_status team_serve(Team *team, int device, Error *error)
{
    for (;;) {
        Order order = {0};
        Outcome outcome;
        const int has_limit = team->expects_orders || (team->work && team->work->has_lost_rank);
        team->comm->timeout = has_limit ? team->timeout : 0;
        TRY(comm_broadcast(team->comm, &order, sizeof order, 0, error));
        if (order.call == CALL_DISMISS)
            return take_leave(team, error);
        /* Rank 0 learns of any failure, and reports it. */
        if (order.call == CALL_LOAD)
            (void)load(team, &order, &(EngineInput){.device = device}, error);
        else if (team->work)
            (void)conclude(team, make_call(team, &order, &outcome, error), error);
    }
}
