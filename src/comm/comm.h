/* Messages between the ranks of a job. The library sees only this table of functions; a NULL Comm is one
 * rank alone, and every function below takes it. One thread at a time may use a Comm. */
#ifndef BW_COMM_COMM_H
#define BW_COMM_COMM_H

#include <stdint.h>

#include "core/status.h"

enum {
    MAX_RANKS = 64 /* that share one system */
};

/* A buffer cut into one parcel for each rank: that of rank r is the bytes from start[r] to start[r + 1]. */
typedef struct Parcels {
    char *data;
    size_t start[MAX_RANKS + 1];
    size_t overlap; /* bytes beyond those, in each parcel that has any; only for parcels that are sent */
} Parcels;

typedef struct Comm Comm;
struct Carrier;

typedef struct CommOps {
    void (*destroy)(Comm *);
    bw_status (*split)(Comm *, int colour, Comm **part, Error *);
    bw_status (*broadcast)(Comm *, void *data, size_t bytes, int root, Error *);
    bw_status (*sum)(Comm *, int64_t *values, size_t count, Error *);
    bw_status (*exchange)(Comm *, const Parcels *out, const Parcels *in, Error *);
    /* Tells the other ranks of this one's failure, without waiting for them. */
    void (*announce)(Comm *, const Error *);
    /* Returns whether another rank has announced a failure, and gives it. */
    int (*hear)(Comm *, Error *);
    void (*abort)(Comm *, int exit_status, const char *message);
    /* Every rank calls it, with its GPU current. It leaves *carrier NULL if it has none to offer. */
    bw_status (*make_carrier)(Comm *, struct Carrier **carrier, Error *);
} CommOps;

struct Comm {
    const CommOps *ops;
    const char *name; /* of what carries its messages; a static string */
    int rank, size;
    int node_rank, node_size; /* among the ranks of the unsplit communicator that share this host */
    int takes_device_memory;  /* parcels may lie in GPU memory */
    int is_rehearsed;         /* its steps will be replayed, so that nothing may follow measured times */
    double timeout;           /* seconds after which a wait fails; 0: never */
    /* Once stop_signal, if set, returns one, a wait that has a limit fails after `grace` seconds. */
    int (*stop_signal)(void);
    double grace, longest_wait;
    double bytes_sent; /* to other ranks, ever */
    Error failure;     /* the first; after it no message passes */
    int has_lost_rank; /* the failure is that a rank has died or does not answer */
};

BW_BEGIN_C

int comm_rank(const Comm *comm);
int comm_size(const Comm *comm);

/* Every rank of `comm` calls each of these, in the same order. A rank that waits for long sleeps. */

/* Ranks of one colour (0 or more) get a Comm of their own, in their present order. NULL gives NULL. */
bw_status comm_split(Comm *comm, int colour, Comm **part, Error *error);
void comm_destroy(Comm *comm);
bw_status comm_broadcast(Comm *comm, void *data, size_t bytes, int root, Error *error);
/* In place, modulo 2^64: the order of the sum cannot matter. */
bw_status comm_sum(Comm *comm, int64_t *values, size_t count, Error *error);
/* `table` has a row of `row_bytes`, a multiple of 8, for each rank. Each fills its own, and gets all. */
bw_status comm_share(Comm *comm, void *table, size_t row_bytes, Error *error);
/* Gives every rank the status and the message of the first rank that failed. */
bw_status comm_agree(Comm *comm, bw_status status, Error *error);
/* Sends each rank, this one included, its parcel. A parcel has the same size at both ends. */
bw_status comm_exchange(Comm *comm, const Parcels *out, const Parcels *in, Error *error);

/* One rank calls each of these. */

/* For a rank that cannot go on: the others' waits end with its message. */
void comm_fail(Comm *comm, const Error *error);
/* Whatever waits for other ranks calls this now and then. It fails if one of them has, or if the wait has
 * lasted too long. */
bw_status comm_watch(Comm *comm, double waited, Error *error);
/* The last resort of a program, when the ranks can no longer agree: prints the message, if any, and ends
 * every rank of the job. It returns only if `comm` is NULL, having done nothing. */
void comm_abort(Comm *comm, int exit_status, const char *message);

BW_END_C

static inline size_t parcel_bytes(const Parcels *parcels, int rank)
{
    const size_t bytes = parcels->start[rank + 1] - parcels->start[rank];
    return bytes > 0 ? bytes + parcels->overlap : 0;
}

static inline size_t bytes_for_others(const Parcels *parcels, const Comm *comm)
{
    size_t bytes = 0;
    for (int rank = 0; rank < comm->size; rank++)
        bytes += rank == comm->rank ? 0 : parcel_bytes(parcels, rank);
    return bytes;
}

/* What a rank sends in a sum, as a reduce-scatter and an all-gather. */
static inline double bytes_of_sum(const Comm *comm, size_t count)
{
    return 2.0 * (double)(count * sizeof(int64_t)) * (comm->size - 1) / comm->size;
}

#endif
