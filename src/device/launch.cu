#include "device/launch.cuh"

cudaError_t device_attribute(int *value, cudaDeviceAttr attribute)
{
    int device = 0;
    const cudaError_t result = cudaGetDevice(&device);
    return result == cudaSuccess ? cudaDeviceGetAttribute(value, attribute, device) : result;
}

void spread_blocks_evenly(Queue *queue, const void *kernel, int blocks_per_sm, Shape *size)
{
    int multiprocessors = 1, bytes = 0;
    cudaError_t result = device_attribute(&multiprocessors, cudaDevAttrMultiProcessorCount);
    if (result == cudaSuccess)
        result = device_attribute(&bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    const int share = ceil_div(size->blocks.x, multiprocessors);
    if (result == cudaSuccess && share < blocks_per_sm &&
        size->shared_bytes < (size_t)(bytes / (share + 1))) {
        /* The same limit for all, since the contexts on a GPU share it. */
        result = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes / 2);
        size->shared_bytes = (size_t)(bytes / (share + 1)); /* and each block has a little of its own */
    }
    if (result != cudaSuccess)
        queue_keep(queue, result);
}

/* Makes the node follow the draft's tails, in whose place it then stands. */
static cudaError_t append(Draft *draft, cudaGraphNode_t node, [[maybe_unused]] bool overlaps)
{
    cudaError_t result = cudaSuccess;
    for (int k = 0; k < draft->tail_count && result == cudaSuccess; k++) {
#if CUDART_VERSION >= 12030
        cudaGraphEdgeData edge = {};
        edge.from_port = cudaGraphKernelNodePortProgrammatic;
        edge.type = cudaGraphDependencyTypeProgrammatic;
#endif
#if CUDART_VERSION >= 13000
        result = cudaGraphAddDependencies(draft->graph, &draft->tail[k], &node, overlaps ? &edge : NULL, 1);
#elif CUDART_VERSION >= 12030
        result = overlaps ? cudaGraphAddDependencies_v2(draft->graph, &draft->tail[k], &node, &edge, 1)
                          : cudaGraphAddDependencies(draft->graph, &draft->tail[k], &node, 1);
#else
        result = cudaGraphAddDependencies(draft->graph, &draft->tail[k], &node, 1);
#endif
    }
    draft->tail[0] = node;
    draft->tail_count = 1;
    draft->has_grown = true;
    return result;
}

static cudaError_t draft_fill(Draft *draft, void *memory, int byte, size_t bytes)
{
    cudaGraphNode_t node = NULL;
    const cudaMemsetParams fill = {memory, 0, (unsigned)byte, 1, bytes, 1};
    const cudaError_t result = cudaGraphAddMemsetNode(&node, draft->graph, NULL, 0, &fill);
    return result == cudaSuccess ? append(draft, node, false) : result;
}

void queue_fill(Queue *queue, void *memory, int byte, size_t bytes)
{
    if (bytes > 0)
        queue_keep(queue, queue->draft.graph ? draft_fill(&queue->draft, memory, byte, bytes)
                                             : cudaMemsetAsync(memory, byte, bytes, queue->stream));
}

static cudaError_t draft_kernel(Draft *draft, const cudaLaunchConfig_t &config, void *kernel,
                                void **arguments, bool overlaps)
{
    cudaGraphNode_t node = NULL;
    const cudaKernelNodeParams call = {
        kernel, config.gridDim, config.blockDim, (unsigned)config.dynamicSmemBytes, arguments, NULL};
    cudaError_t result = cudaGraphAddKernelNode(&node, draft->graph, NULL, 0, &call);
    for (unsigned k = 0; k < config.numAttrs && result == cudaSuccess; k++)
        result = cudaGraphKernelNodeSetAttribute(node, config.attrs[k].id, &config.attrs[k].val);
    return result == cudaSuccess ? append(draft, node, overlaps) : result;
}

void launch_untyped(Queue *queue, void *kernel, Shape size, void **arguments)
{
    const bool overlaps = (queue->overlap_launches || queue->runs_beside) && queue->follows_kernel;
    if (queue->shared_percent)
        queue_keep(queue, cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                               queue->shared_percent));
    cudaLaunchAttribute attributes[3] = {}, *next = attributes;
    next->id = cudaLaunchAttributePriority;
    next++->val.priority = queue->priority;
    if (overlaps && !queue->draft.graph) {
        next->id = cudaLaunchAttributeProgrammaticStreamSerialization;
        next++->val.programmaticStreamSerializationAllowed = 1;
    }
    if (size.is_cluster) {
        next->id = cudaLaunchAttributeClusterDimension;
        next++->val.clusterDim = {size.blocks.x, size.blocks.y, size.blocks.z};
    }
    const cudaLaunchConfig_t config = {size.blocks,   size.threads, size.shared_bytes,
                                       queue->stream, attributes,   (unsigned)(next - attributes)};
    queue_keep(queue, queue->draft.graph ? draft_kernel(&queue->draft, config, kernel, arguments, overlaps)
                                         : cudaLaunchKernelExC(&config, kernel, arguments));
    queue->follows_kernel = 1;
    queue->launches++;
}
