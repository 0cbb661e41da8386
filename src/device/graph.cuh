/* Work as CUDA graphs: a sequence of launches is captured once, under a number, and replayed from then on. */
#ifndef BW_DEVICE_GRAPH_CUH
#define BW_DEVICE_GRAPH_CUH

#include "device/runtime.cuh"

constexpr int GRAPH_SLOTS = 32;

struct GraphCache {
    cudaGraphExec_t graph[GRAPH_SLOTS];
    bool is_bypassed; /* for work that cannot be captured: it is launched anew each time */
};

/* Call it when anything changes that a kernel takes by value. */
void graph_cache_clear(GraphCache *cache);

/* Reports and clears the first error since the last check. */
bw_status queue_check(Queue *queue, Error *error);

bw_status graph_begin(Queue *queue, Error *error);
bw_status graph_end(Queue *queue, cudaGraphExec_t *graph, Error *error);

/* Queues graph `slot`; `record` is called to make it, the first time. */
template <typename Record>
bw_status graph_run(GraphCache *cache, int slot, Queue *queue, Record record, Error *error)
{
    if (cache->is_bypassed) {
        queue->follows_kernel = 0;
        record();
        return queue_check(queue, error);
    }
    if (!cache->graph[slot]) {
        TRY(graph_begin(queue, error));
        record();
        TRY(graph_end(queue, &cache->graph[slot], error));
    }
    return cuda_status(cudaGraphLaunch(cache->graph[slot], queue->stream), "cudaGraphLaunch", error);
}

/* A side stream, for work that runs beside a queue's. */
struct Branch {
    Queue queue;
    cudaEvent_t mark;
};

/* Whether the current GPU runs code for sm_90 or later. */
bw_status launches_can_overlap(bool *can, Error *error);

bw_status queue_create(Queue *queue, bool urgent, Error *error);
void queue_destroy(Queue *queue);

bw_status branch_create(Branch *branch, Error *error);
void branch_destroy(Branch *branch);
/* Returns the queue for the side work: `main` itself while stages are timed, or if the branch was never
 * created. */
Queue *branch_fork(Branch *branch, Queue *main);
void branch_join(Branch *branch, Queue *main);

#endif
