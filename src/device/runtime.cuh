/* Host-side CUDA: checked calls, owned memory and kernel launches. */
#ifndef BW_DEVICE_RUNTIME_CUH
#define BW_DEVICE_RUNTIME_CUH

#include <cuda_runtime.h>

#include "core/status.h"

bw_status cuda_status(cudaError_t result, const char *call, Error *error);

/* Returns from the calling function, which has an `Error *error`, if a CUDA call fails. */
#define CUDA_TRY(call) TRY(cuda_status((call), #call, error))

/* Whether this process has a context on the GPU. A thread that never chose a GPU has GPU 0 current, and
 * making that current again would create a context there. */
bool device_is_in_use(int device);

/* Waits for a stream without queueing anything, by looking at it between naps. `seconds` comes as the time
 * expected, or 0, and returns as the time for which the stream was seen busy. */
cudaError_t poll_stream(cudaStream_t stream, double *seconds);

/* Owns GPU allocations, and frees them together. Transfers go through `stream`, never the default stream,
 * so that contexts on other threads are not held up. */
struct Arena {
    struct ArenaBlock *blocks;
    size_t bytes;
    cudaStream_t stream;
    /* A wait spins for this long, since waking a thread takes time, and then sleeps on the event. Without one
     * it only spins. */
    double spin_seconds;
    cudaEvent_t sleeper;
    int poison; /* fill work buffers with 0xff bytes, which are NaN as floats */
};

enum Fill {
    FILL_ZERO, /* an accumulator, or padding that is read */
    FILL_WORK  /* written before it is read */
};

bw_status arena_allocate_bytes(Arena *arena, void **pointer, size_t bytes, Fill fill, Error *error);
/* Frees one allocation early. NULL is allowed. */
bw_status arena_release(Arena *arena, void *pointer, Error *error);
void arena_free(Arena *arena);
/* For all the work on its stream. */
bw_status arena_wait(const Arena *arena, Error *error);
/* The same without a spin. It needs the event. */
bw_status arena_sleep(const Arena *arena, Error *error);
/* Copies in either direction on the arena's stream, and waits. */
bw_status arena_copy(const Arena *arena, void *to, const void *from, size_t bytes, Error *error);

template <typename T>
bw_status arena_allocate(Arena *arena, T **pointer, size_t count, Fill fill, Error *error)
{
    void *memory = NULL;
    TRY(arena_allocate_bytes(arena, &memory, count * sizeof(T), fill, error));
    *pointer = (T *)memory;
    return BW_OK;
}

template <typename T, typename Host>
bw_status arena_upload(Arena *arena, T **pointer, const Host *host, size_t count, Error *error)
{
    static_assert(sizeof(T) == sizeof(Host), "the host and the device hold the same type");
    TRY(arena_allocate(arena, pointer, count, FILL_WORK, error));
    return arena_copy(arena, (void *)*pointer, host, count * sizeof(T), error);
}

/* Where kernels go. Launching never fails loudly: the first error stays in `result`, which whoever owns the
 * queue checks after a run of launches. */
struct Queue {
    cudaStream_t stream;
    int priority, urgent_priority;
    /* Programmatic dependent launch (sm_90): a kernel may start while the one before it still runs, and so
     * calls grid_dependency_wait() before it touches anything that a kernel of the step writes. */
    int overlap_launches;
    int runs_beside;    /* the next kernel needs nothing from the one before, and need not wait for it */
    int follows_kernel; /* the last thing queued was a kernel of ours */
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

/* Keeps the result of a stream operation other than launch(). */
static inline void queue_note(Queue *queue, cudaError_t result)
{
    if (queue->result == cudaSuccess)
        queue->result = result;
    queue->follows_kernel = 0;
}

/* Names the stage that the next launches belong to, for time_stages. `name` is a static string. */
void queue_stage(Queue *queue, const char *name);

/* If the grid would leave places empty, asks for so much shared memory that no multiprocessor takes more than
 * its share of the blocks. */
void spread_blocks_evenly(Queue *queue, const void *kernel, int blocks_per_sm, Shape *size);

constexpr int LAUNCH_ATTRIBUTES = 3;
cudaLaunchConfig_t launch_config(const Queue *queue, Shape size, cudaLaunchAttribute *attributes);

template <typename... Parameters, typename... Arguments>
void launch(Queue *queue, void (*kernel)(Parameters...), Shape size, const Arguments &...arguments)
{
    cudaLaunchAttribute attributes[LAUNCH_ATTRIBUTES] = {};
    const cudaLaunchConfig_t config = launch_config(queue, size, attributes);
    queue_note(queue, cudaLaunchKernelEx(&config, kernel, arguments...));
    queue->follows_kernel = 1;
    queue->launches++;
}

#endif
