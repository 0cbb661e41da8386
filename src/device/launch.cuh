/* Kernel launches and their shapes. */
#ifndef BW_DEVICE_LAUNCH_CUH
#define BW_DEVICE_LAUNCH_CUH

#include "device/errors.cuh"

/* A graph that is being written, and the nodes that a queue's next one follows. */
struct Draft {
    static constexpr int MOST_TAILS = 8;
    cudaGraph_t graph; /* NULL: work goes to the stream */
    long long number;  /* of the graph, since a handle may be used again */
    cudaGraphNode_t tail[MOST_TAILS];
    int tail_count;
    bool has_grown; /* since the fork, if it is a branch's */
};

/* Where kernels go. Launching never fails loudly: the first error stays in `result`, which whoever owns the
 * queue checks after a run of launches. */
struct Queue {
    cudaStream_t stream;
    Draft draft;
    int is_borrowed; /* the stream is destroyed by someone else */
    int priority, urgent_priority;
    /* Programmatic dependent launch (sm_90): a kernel may start while the one before it still runs, and so
     * calls grid_dependency_wait() before it touches anything that a kernel of the step writes. */
    int overlap_launches;
    int runs_beside;    /* the next kernel needs nothing from the one before, and need not wait for it */
    int follows_kernel; /* the last thing queued was a kernel of ours */
    /* If not 0, the kernels ask for this share of a multiprocessor's memory as shared memory. The split
     * cannot change under a running block, so kernels that are to share a multiprocessor must agree on it. */
    int shared_percent;
    struct StageTimer *timer; /* NULL unless stages are being timed */
    long long launches;
    cudaError_t result;
};

struct Shape {
    dim3 blocks, threads;
    size_t shared_bytes;
    bool is_cluster; /* all blocks form one; see device/cluster.cuh */
};

static inline Shape shape(dim3 blocks, dim3 threads, size_t shared_bytes = 0)
{
    return Shape{blocks, threads, shared_bytes, false};
}

static inline int ceil_div(long long count, int size)
{
    return (int)((count + size - 1) / size);
}

/* One thread per item, and at least one block. */
static inline Shape shape_for(long long items, int threads)
{
    return shape(items > 0 ? ceil_div(items, threads) : 1, threads);
}

static inline void queue_keep(Queue *queue, cudaError_t result)
{
    if (queue->result == cudaSuccess)
        queue->result = result;
    queue->follows_kernel = 0;
}

/* Keeps the result of other work on the queue's stream. A draft cannot hold such work. */
static inline void queue_note(Queue *queue, cudaError_t result)
{
    queue_keep(queue, queue->draft.graph ? cudaErrorStreamCaptureUnsupported : result);
}

void queue_fill(Queue *queue, void *memory, int byte, size_t bytes);

/* Names the stage that the next launches belong to, for time_stages. `name` is a static string. */
void queue_stage(Queue *queue, const char *name);

/* Of the current GPU. */
cudaError_t device_attribute(int *value, cudaDeviceAttr attribute);

/* If the grid would leave places empty, asks for so much shared memory that no multiprocessor takes more than
 * its share of the blocks. */
void spread_blocks_evenly(Queue *queue, const void *kernel, int blocks_per_sm, Shape *size);

/* `arguments` has the address of each. */
void launch_untyped(Queue *queue, void *kernel, Shape size, void **arguments);

#ifndef BW_CUDA_EMULATOR /* whose own also notes the types of the parameters */
template <typename Kernel> void *kernel_address(Kernel *kernel)
{
    return (void *)kernel;
}
#endif

template <typename... Parameters, typename... Arguments>
void launch(Queue *queue, void (*kernel)(Parameters...), Shape size, const Arguments &...arguments)
{
    [&](Parameters... values) {
        void *addresses[] = {&values..., NULL};
        launch_untyped(queue, kernel_address(kernel), size, addresses);
    }(arguments...);
}

#endif
