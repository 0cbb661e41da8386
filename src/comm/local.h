/* Ranks as threads of one process, on one device. They can run side by side, each on a slice of a GPU. They
 * can also record what each receives, and then replay it one at a time, each with the whole device and behind
 * a modelled link: that projects what separate devices would do. */
#ifndef BW_COMM_LOCAL_H
#define BW_COMM_LOCAL_H

#include <pthread.h>

#include "comm/carrier.h"

typedef enum Playing {
    PLAYING_LIVE,
    PLAYING_RECORD,
    PLAYING_REPLAY /* the calls that were recorded, again; broadcasts stay live */
} Playing;

/* A rank's connection, in each direction. */
typedef struct Link {
    double bytes_per_second;
    double latency; /* seconds for a round of messages */
} Link;

typedef struct Barrier {
    int arrived;
    long long round;
    Error failure; /* that a rank has announced */
} Barrier;

/* What the ranks share. Rank 0 sets `playing` and `link`, and they hold from its next broadcast on. */
typedef struct Hub {
    int ranks, device, has_slices;
    Playing playing;
    Link link;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Barrier barrier[2]; /* of the first Comm, and of the one last split from it */
    const void *posted[MAX_RANKS];
    int turn;                  /* the rank that is replaying; `ranks` after the last */
    double seconds[MAX_RANKS]; /* that each one's replay took */
} Hub;

typedef struct Recording Recording;

typedef struct LocalComm {
    Comm base;
    Hub *hub;
    Barrier *barrier;
    struct LocalComm *whole; /* that it was split from, or itself */
    Playing playing;         /* kept in `whole` */
    Recording *tape, *place; /* a ring: its last entry, and the one last replayed */
    int is_recording;
    double turn_began, delay;
} LocalComm;

BW_BEGIN_C

bw_status hub_init(Hub *hub, int ranks, int device, int has_slices, Error *error);
void hub_free(Hub *hub);
/* Returns the longest time that a rank's replay took, once all have ended. */
bw_status hub_await_replay(Hub *hub, double *seconds, Error *error);
bw_status hub_await_turn(Hub *hub, int turn, Error *error);
void hub_give_turn(Hub *hub, int turn);
/* Returns when every rank has called it. */
bw_status local_meet(LocalComm *self, Error *error);
/* As in CommOps. */
void local_announce(Comm *comm, const Error *error);
int local_hear(Comm *comm, Error *error);

/* It can be split only into one part of all its ranks. */
bw_status local_comm_create(Hub *hub, int rank, Comm **comm, Error *error);
/* Only if BW_HAVE_CUDA. As CommOps.make_carrier. */
bw_status local_carrier_create(Comm *comm, Carrier **carrier, Error *error);

BW_END_C

/* The bytes that set an exchange's time. */
static inline double exchange_traffic(const Comm *comm, const Parcels *out, const Parcels *in)
{
    const size_t sent = bytes_for_others(out, comm), received = bytes_for_others(in, comm);
    return (double)(sent > received ? sent : received);
}

#endif
