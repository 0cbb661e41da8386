/* What moves data between GPUs, in the order of a stream: NCCL, MPI, or the ranks of one process. */
#ifndef BW_COMM_CARRIER_H
#define BW_COMM_CARRIER_H

#include "comm/comm.h"

/* `stream` is a cudaStream_t, and the data are in GPU memory. Every rank makes the same calls. */
typedef struct Carrier Carrier;
struct Carrier {
    const char *name;                        /* a static string */
    void *stream;                            /* that the rank must use, and no other; or NULL */
    int (*can_be_captured)(const Carrier *); /* in a CUDA graph; NULL: always */
    /* As comm_exchange and comm_sum. */
    bw_status (*exchange)(Carrier *, const Parcels *out, const Parcels *in, void *stream, Error *);
    bw_status (*sum)(Carrier *, int64_t *values, size_t count, void *stream, Error *);
    /* Called before and after the launch of a graph; or NULL. */
    bw_status (*guard_launch)(Carrier *, Error *);
    /* Called while the host waits for the stream; or NULL. */
    bw_status (*check)(Carrier *, Error *);
    /* Also ends what is still queued. The graphs that hold its work must have been destroyed. */
    void (*destroy)(Carrier *);
};

BW_BEGIN_C

/* Only if BW_HAVE_CUDA. It waits for the stream and calls the Comm, so any Comm will do. */
bw_status staged_carrier_create(Comm *comm, Carrier **carrier, Error *error);

BW_END_C

#endif
