/* A GPU's dealings with the other ranks' GPUs. Every rank queues the same sums and exchanges, in the same
 * order and on its main stream. */
#ifndef BW_DOMDEC_RANKS_CUDA_CUH
#define BW_DOMDEC_RANKS_CUDA_CUH

#include "comm/carrier.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/system.cuh"
#include "domdec/shares.h"

/* Times the work that a share governs, on the GPU's clock. */
struct Stopwatch {
    unsigned long long began, nanoseconds, laps;
};

DEVICE_INLINE void stopwatch_start(Stopwatch *watch)
{
    watch->began = device_nanoseconds();
}

DEVICE_INLINE void stopwatch_stop(Stopwatch *watch)
{
    watch->nanoseconds += device_nanoseconds() - watch->began;
    watch->laps++;
}

struct RanksCuda {
    Shares *shares;
    Carrier *carrier;
    Stopwatch *stopwatch;
    Stopwatch compared;  /* as it was when the ranks last compared theirs */
    double queued_bytes; /* sent by what has been queued or captured, ever */
    double bytes_per_lap;
};

/* Every rank calls it, with its GPU current and before it has a stream: the carrier may bring one. `ranks`
 * starts zeroed, and needs ranks_cuda_destroy even after a failure. */
bw_status ranks_cuda_create(RanksCuda *ranks, Shares *shares, Error *error);
/* Once there is a stream. The arena's waits then end if a rank fails. */
bw_status ranks_cuda_connect(RanksCuda *ranks, Arena *arena, Queue *queue, Error *error);
/* After the graphs have gone. */
void ranks_cuda_destroy(RanksCuda *ranks);

static inline Comm *comm_of(const RanksCuda *ranks)
{
    return ranks->shares->comm;
}

bool ranks_can_be_captured(const RanksCuda *ranks);
bw_status ranks_launch(RanksCuda *ranks, cudaGraphExec_t graph, Queue *queue, Error *error);

void ranks_enqueue_sum(RanksCuda *ranks, void *words, size_t bytes, Queue *queue);
void ranks_enqueue_exchange(RanksCuda *ranks, const Parcels &out, const Parcels &in, Queue *queue);
/* Gives every rank the sums of all, and the first of their faults. The copies of the sums must be followed by
 * a word for each rank. */
void ranks_enqueue_totals(RanksCuda *ranks, const DeviceSystem &system, Queue *queue);
/* Gives every rank all atoms' vectors from their homes. They pass through `zeros`, if it is not NULL, which
 * is as long and is left zero. */
void ranks_enqueue_gather(RanksCuda *ranks, const DeviceSystem &system, DVec *vectors, Fixed *zeros,
                          Queue *queue);
void ranks_enqueue_stopwatch(RanksCuda *ranks, bool starts, Queue *queue);

/* With the stream idle: the ranks compare their times, and `fault` returns as the first of theirs. */
bw_status ranks_compare(RanksCuda *ranks, const Arena *arena, unsigned long long *fault, Error *error);

#endif
