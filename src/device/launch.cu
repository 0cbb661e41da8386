#include "device/launch.cuh"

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
