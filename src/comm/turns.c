#include "comm/turns.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/clock.h"
#include "device/device.h"

enum {
    MAX_POSTED = 16 * MAX_RANKS
};

static const double NEVER = INFINITY;
static const double MESSAGE_SECONDS = 1e-6; /* of the link's time, for a message of any size */

typedef struct Posted {
    Message message;
    long long number;  /* among all of its rank's */
    long long ordinal; /* among those with the same peer and direction: its other end has the same */
    int is_awaited;
    atomic_int is_done;
    double departure; /* of its last byte, on the sender's clock; NEVER until that is known */
    double end;       /* on its own rank's clock; likewise */
} Posted;

typedef struct Player {
    Comm comm;
    Turns *turns;
    Team team;
    pthread_t thread;
    pthread_cond_t has_mail;
    double clock, busy; /* until `resumed` */
    double resumed;     /* in real time */
    double sending_until, receiving_until;
    long long ordinal[MAX_RANKS][2]; /* [peer][is_send] */
    int count;
    Posted posted[MAX_POSTED];
} Player;

struct Turns {
    pthread_mutex_t baton; /* held by the rank that runs */
    int ranks, started, device;
    int spins; /* as real ranks do, if there are cores enough: a thread that has slept runs slowly at first */
    Wire wire;
    ServerFactory *make_server;
    Player player[];
};

static double read_clock(const Comm *comm)
{
    const Player *self = (const Player *)comm;
    return self->clock + monotonic_seconds() - self->resumed;
}

static double passage(const Turns *turns, const Posted *posted)
{
    return MESSAGE_SECONDS + (double)posted->message.bytes / turns->wire.bytes_per_second;
}

static bw_status post(Comm *comm, const Message *message, Error *error)
{
    Player *self = (Player *)comm;
    if (self->count == MAX_POSTED)
        return FAIL(error, BW_ERROR_COMMUNICATION, "more than %d messages at once", MAX_POSTED);
    Posted *posted = &self->posted[self->count++];
    *posted = (Posted){.message = *message,
                       .number = comm->posted,
                       .ordinal = self->ordinal[message->peer][message->is_send]++,
                       .departure = NEVER,
                       .end = NEVER};
    if (message->is_send)
        posted->end = posted->departure = self->sending_until =
            fmax(self->sending_until, read_clock(comm)) + passage(self->turns, posted);
    return BW_OK;
}

static bw_status deliver(const Turns *turns, Posted *sent, Posted *received, Error *error)
{
    const size_t bytes = sent->message.bytes;
    sent->is_done = received->is_done = 1;
    if (bytes != received->message.bytes)
        return FAIL(error, BW_ERROR_COMMUNICATION, "%zu bytes were sent where %zu were due", bytes,
                    received->message.bytes);
    if (turns->device >= 0)
        return device_copy(turns->device, received->message.data, sent->message.data, bytes, error);
    memcpy(received->message.data, sent->message.data, bytes);
    return BW_OK;
}

/* NULL until it has been posted. */
static Posted *other_end(const Player *self, const Posted *own)
{
    Player *peer = &self->turns->player[own->message.peer];
    for (Posted *other = peer->posted; other < peer->posted + peer->count; other++)
        if (other->message.peer == self->comm.rank && other->message.is_send != own->message.is_send &&
            other->ordinal == own->ordinal)
            return other;
    return NULL;
}

/* Bytes move only when one end waits for them, the latest that MPI allows. So a rank that reads a message
 * before its wait, or changes one that is under way, gets wrong results. */
static bw_status match(Player *self, Error *error)
{
    for (Posted *own = self->posted; own < self->posted + self->count; own++) {
        Posted *other = own->is_done ? NULL : other_end(self, own);
        if (!other)
            continue;
        Posted *sent = own->message.is_send ? own : other, *received = own->message.is_send ? other : own;
        received->departure = sent->departure;
        if (!own->is_awaited && !other->is_awaited)
            continue;
        pthread_cond_signal(&self->turns->player[own->message.peer].has_mail);
        TRY(deliver(self->turns, sent, received, error));
    }
    return BW_OK;
}

static int by_departure(const void *a, const void *b)
{
    const double x = ((const Posted *)a)->departure, y = ((const Posted *)b)->departure;
    return (x > y) - (x < y);
}

/* Forgets the awaited messages, and returns when the last of them ended. Messages come in one after another,
 * so one that left earlier takes the link first, awaited or not. */
static double retire_awaited(Player *self)
{
    double completion = 0;
    qsort(self->posted, (size_t)self->count, sizeof *self->posted, by_departure);
    int last = self->count - 1, kept = 0;
    while (last >= 0 && (!self->posted[last].is_awaited || self->posted[last].message.is_send))
        last--;
    for (int k = 0; k < self->count; k++) {
        Posted *posted = &self->posted[k];
        if (k <= last && posted->end == NEVER)
            posted->end = self->receiving_until = fmax(self->receiving_until + passage(self->turns, posted),
                                                       posted->departure + self->turns->wire.latency);
        if (posted->is_awaited)
            completion = fmax(completion, posted->end);
        else
            self->posted[kept++] = *posted;
    }
    self->count = kept;
    return completion;
}

static bw_status settle(const Turns *turns, Error *error)
{
    return turns->device >= 0 ? device_finish(turns->device, error) : BW_OK;
}

static void await_turn(Player *self, const Posted *posted)
{
    Turns *turns = self->turns;
    if (!turns->spins) {
        pthread_cond_wait(&self->has_mail, &turns->baton);
        return;
    }
    pthread_mutex_unlock(&turns->baton);
    while (!posted->is_done || pthread_mutex_trylock(&turns->baton) != 0)
        sched_yield();
}

static bw_status wait_for(Comm *comm, Batch batch, Error *error)
{
    Player *self = (Player *)comm;
    TRY(settle(self->turns, error));
    const double now = read_clock(comm);
    self->busy += now - self->clock;
    for (Posted *posted = self->posted; posted < self->posted + self->count; posted++)
        posted->is_awaited = batch.first <= posted->number && posted->number < batch.end;
    TRY(match(self, error));
    TRY(settle(self->turns, error));
    for (const Posted *posted = self->posted; posted < self->posted + self->count; posted++)
        while (posted->is_awaited && !posted->is_done)
            await_turn(self, posted);
    self->clock = fmax(now, retire_awaited(self));
    self->resumed = monotonic_seconds();
    return BW_OK;
}

/* These links work by themselves. */
static bw_status progress(Comm *comm, int *is_done, Error *error)
{
    (void)error;
    *is_done = ((const Player *)comm)->count == 0;
    return BW_OK;
}

static bw_status pass(Comm *comm, Message message, Error *error)
{
    TRY(comm_post(comm, message, error));
    return wait_for(comm, (Batch){comm->posted - 1, comm->posted}, error);
}

static bw_status broadcast(Comm *comm, void *data, size_t bytes, int root, Error *error)
{
    if (comm->rank != root)
        return pass(comm, (Message){data, bytes, root, 0}, error);
    const long long first = comm->posted;
    for (int peer = 0; peer < comm->size; peer++)
        if (peer != root)
            TRY(comm_post(comm, (Message){data, bytes, peer, 1}, error));
    return wait_for(comm, (Batch){first, comm->posted}, error);
}

static bw_status sum(Comm *comm, int64_t *values, size_t count, Error *error)
{
    const size_t bytes = count * sizeof *values;
    uint64_t *part = allocate(count, sizeof *part, error);
    if (!part)
        return BW_ERROR_MEMORY;
    bw_status status = comm->rank > 0 ? pass(comm, (Message){values, bytes, 0, 1}, error) : BW_OK;
    for (int peer = 1; comm->rank == 0 && peer < comm->size && status == BW_OK; peer++) {
        status = pass(comm, (Message){part, bytes, peer, 0}, error);
        for (size_t k = 0; k < count; k++)
            values[k] = (int64_t)((uint64_t)values[k] + part[k]);
    }
    free(part);
    TRY(status);
    return broadcast(comm, values, bytes, 0, error);
}

/* All that a team calls. */
static const CommOps OPS = {.broadcast = broadcast,
                            .sum = sum,
                            .post = post,
                            .wait = wait_for,
                            .progress = progress,
                            .clock = read_clock};

static void *play(void *argument)
{
    Player *self = argument;
    Turns *turns = self->turns;
    Error error = {BW_OK, ""};
    pthread_mutex_lock(&turns->baton);
    self->resumed = monotonic_seconds();
    (void)team_serve(&self->team, turns->make_server, turns->device, &error);
    team_free(&self->team);
    pthread_mutex_unlock(&turns->baton);
    return NULL;
}

static bw_status start_players(Turns *turns, Error *error)
{
    for (int rank = 0; rank < turns->ranks; rank++) {
        Player *player = &turns->player[rank];
        TRY(team_init(&player->team, &player->comm, error));
        if (rank > 0 && pthread_create(&player->thread, NULL, play, player) != 0)
            return FAIL(error, BW_ERROR_MEMORY, "cannot start a thread for rank %d", rank);
        turns->started++;
    }
    return BW_OK;
}

bw_status turns_start(int ranks, int device, Wire wire, ServerFactory *make_server, Turns **turns,
                      Error *error)
{
    Turns *made = allocate(1, sizeof *made + (size_t)ranks * sizeof(Player), error);
    if (!made)
        return BW_ERROR_MEMORY;
    *made = (Turns){.baton = PTHREAD_MUTEX_INITIALIZER,
                    .ranks = ranks,
                    .device = device,
                    .wire = wire,
                    .make_server = make_server};
    for (int rank = 0; rank < ranks; rank++)
        made->player[rank] = (Player){.comm = {.ops = &OPS,
                                               .rank = rank,
                                               .size = ranks,
                                               .takes_device_memory = wire.takes_device_memory},
                                      .turns = made,
                                      .has_mail = PTHREAD_COND_INITIALIZER,
                                      .resumed = monotonic_seconds()};
    made->spins = device >= 0 && ranks <= sysconf(_SC_NPROCESSORS_ONLN);
    pthread_mutex_lock(&made->baton);
    const bw_status status = start_players(made, error);
    if (status == BW_OK)
        *turns = made;
    else
        turns_stop(made);
    return status;
}

void turns_stop(Turns *turns)
{
    if (!turns)
        return;
    Error error = {BW_OK, ""};
    turns_team(turns)->size = turns->started;
    /* A rank that cannot be told to stop stays asleep, and keeps its memory. */
    if (team_dismiss(turns_team(turns), &error) != BW_OK)
        return;
    pthread_mutex_unlock(&turns->baton);
    for (int rank = 1; rank < turns->started; rank++)
        pthread_join(turns->player[rank].thread, NULL);
    free(turns);
}

Team *turns_team(Turns *turns)
{
    return &turns->player[0].team;
}

double turns_busy_seconds(const Turns *turns, int rank)
{
    return turns->player[rank].busy;
}
