/* Messages between the ranks of a job. The library sees only this table of functions; a NULL Comm is one
 * rank alone, and every function below takes it. One thread at a time may use a Comm. */
#ifndef BW_COMM_COMM_H
#define BW_COMM_COMM_H

#include <stdint.h>

#include "core/status.h"

typedef struct Comm Comm;

/* Between two ranks, messages match in the order in which they were posted. */
typedef struct Message {
    void *data;
    size_t bytes; /* the same at both ends; a message of 0 bytes is skipped */
    int peer;
    int is_send;
} Message;

/* A rank numbers its messages as it posts them. These are the ones from `first` to before `end`. */
typedef struct Batch {
    long long first, end;
} Batch;

typedef struct CommOps {
    void (*destroy)(Comm *);
    bw_status (*split)(Comm *, int colour, Comm **part, Error *);
    bw_status (*broadcast)(Comm *, void *data, size_t bytes, int root, Error *);
    bw_status (*sum)(Comm *, int64_t *values, size_t count, Error *);
    bw_status (*post)(Comm *, const Message *, Error *);
    bw_status (*wait)(Comm *, Batch, Error *);
    bw_status (*progress)(Comm *, int *is_done, Error *);
    double (*clock)(const Comm *); /* NULL: real time */
    void (*abort)(Comm *, int exit_status, const char *message);
} CommOps;

struct Comm {
    const CommOps *ops;
    int rank, size;
    int node_rank, node_size; /* among the ranks of the unsplit communicator that share this host */
    int takes_device_memory;  /* a Message may point into GPU memory */
    double timeout;           /* seconds after which a wait fails; 0: never */
    /* Once is_stopping, if set, returns true, a wait that has a limit fails after `grace` seconds. */
    int (*is_stopping)(void);
    double grace;
    long long posted; /* the number of the next message */
    int has_failed;   /* in passing a message: only comm_abort is of use now */
};

BW_BEGIN_C

int comm_rank(const Comm *comm);
int comm_size(const Comm *comm);
/* Seconds, as this rank counts them. */
double comm_clock(const Comm *comm);

/* Every rank of `comm` calls each of these, in the same order. A rank that waits for long sleeps. */

/* Ranks of one colour (0 or more) get a Comm of their own, in their present order. NULL gives NULL. */
bw_status comm_split(Comm *comm, int colour, Comm **part, Error *error);
void comm_destroy(Comm *comm);
bw_status comm_broadcast(Comm *comm, void *data, size_t bytes, int root, Error *error);
/* In place, modulo 2^64: the order of the sum cannot matter. */
bw_status comm_sum(Comm *comm, int64_t *values, size_t count, Error *error);
/* Gives every rank the status and the message of the first rank that failed. */
bw_status comm_agree(Comm *comm, bw_status status, Error *error);

/* Starts a send or a receive with another rank. Its memory is in use until a wait has covered it. */
bw_status comm_post(Comm *comm, Message message, Error *error);
/* Ends the messages of a batch, unless they have been ended before. All others stay under way. */
bw_status comm_wait(Comm *comm, Batch batch, Error *error);
/* Returns at once. MPI moves a large message only within its own calls, so a rank that computes while
 * messages are under way calls this now and then. If it sets `is_done`, no wait would have to block. */
bw_status comm_progress(Comm *comm, int *is_done, Error *error);

/* The last resort of a program, when the ranks can no longer agree: prints the message, if any, and ends
 * every rank of the job. One rank calls it. It returns only if `comm` is NULL, having done nothing. */
void comm_abort(Comm *comm, int exit_status, const char *message);

BW_END_C

#endif
