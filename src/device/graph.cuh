/* Work as CUDA graphs: a sequence of launches is recorded once, under a key, and replayed from then on.
 *
 * A graph is written node by node, and so holds only launch() and queue_fill(). Capturing a stream takes any
 * work, but while it lasts cudaDeviceSynchronize fails on every thread of the host, and spoils the capture.
 * Only ranks capture, since NCCL has no other way into a graph. */
#ifndef BW_DEVICE_GRAPH_CUH
#define BW_DEVICE_GRAPH_CUH

#include <string.h>

#include <type_traits>

#include "device/launch.cuh"
#include "device/memory.cuh"

/* A key is a struct that says all that a sequence depends on, and is compared as bytes. */
template <typename Key> struct GraphCache {
    static_assert(std::has_unique_object_representations_v<Key>, "a key has no padding");
    static constexpr int CAPACITY = 32;
    Key key[CAPACITY];
    cudaGraphExec_t graph[CAPACITY];
    int count;
};

/* Call it when anything changes that a kernel takes by value. */
template <typename Key> void graph_cache_clear(GraphCache<Key> *cache)
{
    while (cache->count > 0)
        (void)cudaGraphExecDestroy(cache->graph[--cache->count]);
}

/* Reports and clears the first error since the last check. */
bw_status queue_check(Queue *queue, Error *error);

bw_status graph_begin(Queue *queue, bool captures, Error *error);
bw_status graph_end(Queue *queue, cudaGraphExec_t *graph, Error *error);

/* Gives the key's graph; `record` is called to make it, the first time. */
template <typename Key, typename Record>
bw_status graph_find(GraphCache<Key> *cache, const Key &key, Queue *queue, bool captures, Record record,
                     cudaGraphExec_t *graph, Error *error)
{
    int place = 0;
    while (place < cache->count && memcmp(&cache->key[place], &key, sizeof key) != 0)
        place++;
    if (place == cache->count) {
        if (place == cache->CAPACITY)
            graph_cache_clear(cache);
        place = cache->count;
        TRY(graph_begin(queue, captures, error));
        record();
        TRY(graph_end(queue, &cache->graph[place], error));
        cache->key[cache->count++] = key;
    }
    *graph = cache->graph[place];
    return BW_OK;
}

/* A side stream, for work that runs beside a queue's. */
struct Branch {
    Queue queue;
    cudaEvent_t mark;
};

/* Whether the current GPU runs code for sm_90 or later, under CUDA 12.3 or later. */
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
