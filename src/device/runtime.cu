#include "device/runtime.cuh"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "core/clock.h"

struct ArenaBlock {
    ArenaBlock *next;
    void *pointer;
    size_t bytes;
};

bw_status cuda_status(cudaError_t result, const char *call, Error *error)
{
    if (result == cudaSuccess)
        return BW_OK;
    (void)cudaGetLastError(); /* so that the host program does not trip over our error */
    if (result == cudaErrorMemoryAllocation)
        return FAIL(error, BW_ERROR_MEMORY, "out of GPU memory in %s; free the GPU or choose another", call);
    if (result == cudaErrorNoKernelImageForDevice)
        return FAIL(error, BW_ERROR_DEVICE,
                    "this build has no code for this GPU; configure with --with-cuda-arch set to its compute "
                    "capability");
    return FAIL(error, BW_ERROR_DEVICE, "CUDA failed in %s: %s", call, cudaGetErrorString(result));
}

bool device_is_in_use(int device)
{
    /* The driver's cuDevicePrimaryCtxGetState, looked up so that nothing links against the driver. */
    void *entry = NULL;
#if defined(__NVCC__) && CUDART_VERSION >= 12050
    (void)cudaGetDriverEntryPointByVersion("cuDevicePrimaryCtxGetState", &entry, 12000, cudaEnableDefault);
#elif defined(__NVCC__)
    (void)cudaGetDriverEntryPoint("cuDevicePrimaryCtxGetState", &entry, cudaEnableDefault);
#endif
    if (!entry)
        return true;
    unsigned flags = 0;
    int active = 1;
    return ((int (*)(int, unsigned *, int *))entry)(device, &flags, &active) != 0 || active;
}

cudaError_t poll_stream(cudaStream_t stream, double *seconds)
{
    constexpr double FIRST_SHARE = 0.9, LATER_SHARE = 0.04; /* of the time expected, and of that passed */
    constexpr double SHORTEST_NAP = 2e-4, LONGEST_NAP = 1e-2;
    const double start = monotonic_seconds(), first = FIRST_SHARE * *seconds;
    for (*seconds = 0;;) {
        const cudaError_t result = cudaStreamQuery(stream);
        if (result != cudaErrorNotReady)
            return result;
        *seconds = monotonic_seconds() - start;
        const double nap = fmax(fmax(first - *seconds, LATER_SHARE * *seconds), SHORTEST_NAP);
        const timespec length = {0, (long)(1e9 * fmin(nap, LONGEST_NAP))};
        (void)nanosleep(&length, NULL); /* a signal only shortens it */
    }
}

bw_status arena_allocate_bytes(Arena *arena, void **pointer, size_t bytes, Fill fill, Error *error)
{
    ArenaBlock *block = (ArenaBlock *)allocate(1, sizeof *block, error);
    if (!block)
        return BW_ERROR_MEMORY;
    block->bytes = bytes ? bytes : 1;
    const cudaError_t result = cudaMalloc(&block->pointer, block->bytes);
    if (result != cudaSuccess) {
        free(block);
        const bw_status status = cuda_status(result, "cudaMalloc", error);
        error_prefix(error, "asking for %.1f MB beyond %.1f MB", (double)bytes / 1e6,
                     (double)arena->bytes / 1e6);
        return status;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->bytes += block->bytes;
    *pointer = block->pointer;
    if (fill == FILL_ZERO || arena->poison)
        CUDA_TRY(cudaMemsetAsync(block->pointer, fill == FILL_ZERO ? 0 : 0xff, block->bytes, arena->stream));
    return BW_OK;
}

bw_status arena_release(Arena *arena, void *pointer, Error *error)
{
    for (ArenaBlock **link = &arena->blocks; *link; link = &(*link)->next) {
        ArenaBlock *block = *link;
        if (block->pointer != pointer)
            continue;
        *link = block->next;
        arena->bytes -= block->bytes;
        free(block);
        return cuda_status(cudaFree(pointer), "cudaFree", error);
    }
    return BW_OK;
}

void arena_free(Arena *arena)
{
    Error ignored; /* nothing can be done about a failure here */
    while (arena->blocks)
        (void)arena_release(arena, arena->blocks->pointer, &ignored);
}

bw_status arena_sleep(const Arena *arena, Error *error)
{
    CUDA_TRY(cudaEventRecord(arena->sleeper, arena->stream));
    CUDA_TRY(cudaEventSynchronize(arena->sleeper));
    return BW_OK;
}

bw_status arena_wait(const Arena *arena, Error *error)
{
    const double start = monotonic_seconds();
    do {
        const cudaError_t result = cudaStreamQuery(arena->stream);
        if (result != cudaErrorNotReady)
            return cuda_status(result, "cudaStreamQuery", error);
    } while (!arena->sleeper || monotonic_seconds() - start < arena->spin_seconds);
    return arena_sleep(arena, error);
}

bw_status arena_copy(const Arena *arena, void *to, const void *from, size_t bytes, Error *error)
{
    if (bytes == 0)
        return BW_OK;
    TRY(arena_wait(arena, error)); /* a copy with ordinary host memory would spin meanwhile */
    CUDA_TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, arena->stream));
    CUDA_TRY(cudaStreamSynchronize(arena->stream));
    return BW_OK;
}

void spread_blocks_evenly(Queue *queue, const void *kernel, int blocks_per_sm, Shape *size)
{
    int device = 0, multiprocessors = 1, bytes = 0;
    cudaError_t result = cudaGetDevice(&device);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device);
    const int share = ceil_div(size->blocks.x, multiprocessors);
    if (result == cudaSuccess && share < blocks_per_sm &&
        size->shared_bytes < (size_t)(bytes / (share + 1))) {
        /* The same limit for all, since the contexts on a GPU share it. */
        result = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes / 2);
        size->shared_bytes = (size_t)(bytes / (share + 1)); /* and each block has a little of its own */
    }
    if (result != cudaSuccess)
        queue_note(queue, result);
}

cudaLaunchConfig_t launch_config(const Queue *queue, Shape size, cudaLaunchAttribute *attributes)
{
    cudaLaunchAttribute *next = attributes;
    next->id = cudaLaunchAttributePriority;
    next++->val.priority = queue->priority;
    if ((queue->overlap_launches || queue->runs_beside) && queue->follows_kernel) {
        next->id = cudaLaunchAttributeProgrammaticStreamSerialization;
        next++->val.programmaticStreamSerializationAllowed = 1;
    }
    if (size.is_cluster) {
        next->id = cudaLaunchAttributeClusterDimension;
        next++->val.clusterDim = {size.blocks.x, size.blocks.y, size.blocks.z};
    }
    return cudaLaunchConfig_t{size.blocks,   size.threads, size.shared_bytes,
                              queue->stream, attributes,   (unsigned)(next - attributes)};
}
