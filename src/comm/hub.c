/* Where the ranks of one process wait for each other. */
#include <math.h>

#include "comm/local.h"

bw_status hub_init(Hub *hub, int ranks, int device, int has_slices, Error *error)
{
    *hub = (Hub){.ranks = ranks, .device = device, .has_slices = has_slices};
    if (pthread_mutex_init(&hub->lock, NULL) != 0 || pthread_cond_init(&hub->changed, NULL) != 0)
        return FAIL(error, BW_ERROR_MEMORY, "cannot make a lock for the ranks' threads");
    return BW_OK;
}

void hub_free(Hub *hub)
{
    pthread_cond_destroy(&hub->changed);
    pthread_mutex_destroy(&hub->lock);
}

/* Takes the lock as held, and gives it up. */
static bw_status leave(Hub *hub, const Barrier *barrier, int has_passed, Error *error)
{
    const bw_status status =
        has_passed ? BW_OK : FAIL(error, BW_ERROR_COMMUNICATION, "%s", barrier->failure.message);
    pthread_mutex_unlock(&hub->lock);
    return status;
}

bw_status hub_await_turn(Hub *hub, int turn, Error *error)
{
    const Barrier *barrier = &hub->barrier[1];
    pthread_mutex_lock(&hub->lock);
    while (hub->turn != turn && barrier->failure.status == BW_OK)
        pthread_cond_wait(&hub->changed, &hub->lock);
    return leave(hub, barrier, hub->turn == turn, error);
}

void hub_give_turn(Hub *hub, int turn)
{
    pthread_mutex_lock(&hub->lock);
    hub->turn = turn;
    pthread_cond_broadcast(&hub->changed);
    pthread_mutex_unlock(&hub->lock);
}

bw_status hub_await_replay(Hub *hub, double *seconds, Error *error)
{
    TRY(hub_await_turn(hub, hub->ranks, error));
    hub_give_turn(hub, 0);
    *seconds = 0;
    for (int rank = 0; rank < hub->ranks; rank++)
        *seconds = fmax(*seconds, hub->seconds[rank]);
    return BW_OK;
}

bw_status local_meet(LocalComm *self, Error *error)
{
    Hub *hub = self->hub;
    Barrier *barrier = self->barrier;
    pthread_mutex_lock(&hub->lock);
    const long long round = barrier->round;
    if (barrier->failure.status == BW_OK && ++barrier->arrived == hub->ranks) {
        barrier->arrived = 0;
        barrier->round++;
        pthread_cond_broadcast(&hub->changed);
    }
    while (barrier->round == round && barrier->failure.status == BW_OK)
        pthread_cond_wait(&hub->changed, &hub->lock);
    return leave(hub, barrier, barrier->round != round, error);
}

void local_announce(Comm *comm, const Error *error)
{
    LocalComm *self = (LocalComm *)comm;
    pthread_mutex_lock(&self->hub->lock);
    if (self->barrier->failure.status == BW_OK)
        self->barrier->failure = *error;
    pthread_cond_broadcast(&self->hub->changed);
    pthread_mutex_unlock(&self->hub->lock);
}

int local_hear(Comm *comm, Error *error)
{
    LocalComm *self = (LocalComm *)comm;
    pthread_mutex_lock(&self->hub->lock);
    return leave(self->hub, self->barrier, self->barrier->failure.status == BW_OK, error) != BW_OK;
}
