#include "md/local_team.h"

#include <stdlib.h>

#define ENGINE(operation, ...) engine->ops->operation(engine, __VA_ARGS__)

static void *serve(void *argument)
{
    LocalTeam *local = (LocalTeam *)((LocalComm *)argument)->hub;
    Team *team = NULL;
    Error error = {BW_OK, ""};
    if (team_create(argument, &team, &error) == BW_OK) {
        local->member[team->comm->rank] = team;
        (void)team_serve(team, local->hub.device, &error);
        team_destroy(team);
    }
    return NULL;
}

static void end_threads(LocalTeam *local)
{
    for (int rank = 1; rank <= local->started; rank++)
        pthread_join(local->thread[rank], NULL);
    hub_free(&local->hub);
    free(local);
}

static bw_status start_threads(LocalTeam *local, Error *error)
{
    for (int rank = 1; rank < local->hub.ranks; rank++) {
        TRY(local_comm_create(&local->hub, rank, &local->comm[rank], error));
        if (pthread_create(&local->thread[rank], NULL, serve, local->comm[rank]) != 0) {
            comm_destroy(local->comm[rank]);
            return FAIL(error, BW_ERROR_MEMORY, "cannot start a thread for rank %d", rank);
        }
        local->started = rank;
    }
    return BW_OK;
}

bw_status local_team_create(int ranks, int device, int has_slices, Team **team, Error *error)
{
    LocalTeam *local = allocate(1, sizeof *local, error);
    if (!local || hub_init(&local->hub, ranks, device, has_slices, error) != BW_OK) {
        free(local);
        return BW_ERROR_MEMORY;
    }
    bw_status status = local_comm_create(&local->hub, 0, &local->comm[0], error);
    if (status == BW_OK && (status = start_threads(local, error)) != BW_OK) {
        comm_fail(local->comm[0], error);
        comm_destroy(local->comm[0]);
    }
    if (status == BW_OK)
        status = team_create(local->comm[0], team, error);
    if (status != BW_OK) {
        end_threads(local);
        return status;
    }
    (*team)->local = local;
    local->member[0] = *team;
    return BW_OK;
}

/* A failure on the Comm of orders ends the others' service, whatever state they are in. */
void local_team_destroy(Team *team)
{
    LocalTeam *local = team->local;
    comm_fail(team->comm, &(Error){BW_ERROR_ORDER, "the team is being destroyed"});
    team_destroy(team);
    end_threads(local);
}

typedef struct Saved {
    DVec *position, *velocity, *reference;
    Cell cell;
    DynamicsState state;
} Saved;

static bw_status play(Team *team, Engine *engine, const Saved *saved, long long steps, Playing playing,
                      Error *error)
{
    TRY(ENGINE(set_positions, saved->position, MEMORY_HOST, error));
    TRY(ENGINE(set_velocities, saved->velocity, MEMORY_HOST, error));
    TRY(ENGINE(set_references, saved->reference, error));
    if (saved->cell.volume > 0)
        TRY(ENGINE(set_cell, &saved->cell, error));
    TRY(ENGINE(set_state, &saved->state, error));
    TRY(ENGINE(advance, 0, NULL, error)); /* which hands that state to the others */
    team->local->hub.playing = playing;
    const bw_status status = ENGINE(advance, steps, NULL, error);
    team->local->hub.playing = PLAYING_LIVE;
    return status;
}

/* A first run lets every buffer reach its size, and a first replay behind each link makes the graphs. */
static bw_status project(Team *team, Engine *engine, Saved *saved, long long steps, double latency,
                         int link_count, const double *link_speed, double *seconds, Error *error)
{
    TRY(ENGINE(get_positions, saved->position, MEMORY_HOST, error));
    TRY(ENGINE(get_velocities, saved->velocity, MEMORY_HOST, error));
    TRY(ENGINE(get_references, saved->reference, error));
    TRY(ENGINE(get_cell, &saved->cell, error));
    TRY(ENGINE(get_state, &saved->state, error));
    TRY(play(team, engine, saved, steps, PLAYING_LIVE, error));
    TRY(play(team, engine, saved, steps, PLAYING_RECORD, error));
    for (int k = 0; k < 2 * link_count; k++) {
        team->local->hub.link = (Link){link_speed[k / 2], latency};
        TRY(play(team, engine, saved, steps, PLAYING_REPLAY, error));
        TRY(hub_await_replay(&team->local->hub, &seconds[k / 2], error));
    }
    return BW_OK;
}

bw_status local_team_project(Team *team, Engine *engine, long long steps, double latency, int link_count,
                             const double *link_speed, double *seconds, Error *error)
{
    const size_t atoms = (size_t)team->topology->atom_count;
    DVec *vectors = allocate(2 * atoms + (size_t)team->topology->restraint_count, sizeof(DVec), error);
    if (!vectors)
        return BW_ERROR_MEMORY;
    Saved saved = {.position = vectors, .velocity = vectors + atoms, .reference = vectors + 2 * atoms};
    const bw_status status =
        project(team, engine, &saved, steps, latency, link_count, link_speed, seconds, error);
    free(vectors);
    return status;
}
