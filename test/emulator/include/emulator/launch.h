/* Kernel launches, and what the emulated libraries need to queue work of their own. */
#ifndef BW_EMULATOR_LAUNCH_H
#define BW_EMULATOR_LAUNCH_H

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "emulator/api.h"

enum cudaLaunchAttributeID {
    cudaLaunchAttributeIgnore,
    cudaLaunchAttributePriority,
    cudaLaunchAttributeProgrammaticStreamSerialization,
    cudaLaunchAttributeClusterDimension
};

union cudaLaunchAttributeValue {
    int priority;
    int programmaticStreamSerializationAllowed;
    uint3 clusterDim;
};

struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    cudaLaunchAttributeValue val;
};

struct cudaKernelNodeParams {
    void *func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
};

struct cudaMemsetParams {
    void *dst;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
};

struct cudaGraphEdgeData {
    unsigned char from_port, to_port, type;
};

enum {
    cudaGraphKernelNodePortProgrammatic = 1,
    cudaGraphDependencyTypeProgrammatic = 1
};

typedef struct CUgraphNode_st *cudaGraphNode_t;

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize,
    cudaFuncAttributePreferredSharedMemoryCarveout
};

enum {
    cudaSharedmemCarveoutMaxL1 = 0,
    cudaSharedmemCarveoutMaxShared = 100
};

namespace emulator
{

using Work = std::function<void()>;

/* Stands in for the GPU's clock. */
unsigned long long nanoseconds();

/* Does the work now, or records it if the stream is capturing. */
cudaError_t enqueue(cudaStream_t stream, Work work);

/* Whether the bytes lie in one device or pinned allocation. */
bool device_reaches(const void *pointer, size_t bytes);

cudaError_t launch(const cudaLaunchConfig_t &config, const void *kernel, Work thread);
cudaError_t set_attribute(const void *kernel, cudaFuncAttribute attribute, int value);
cudaError_t occupancy(int *blocks, int threads, size_t shared_bytes);
void check_argument(const void *pointer);

template <typename T> void check_parameter(const T &value)
{
    static_assert(std::is_trivially_copyable_v<T>, "a kernel's parameters are copied as bytes");
    if constexpr (std::is_pointer_v<T>)
        check_argument((const void *)value);
}

} // namespace emulator

/* The whole grid sleeps, since one thread of the host runs it. */
void __nanosleep(unsigned nanoseconds);

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments &&...arguments)
{
    static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a kernel takes at most 4 KiB of parameters");
    return [&](Parameters... values) {
        (emulator::check_parameter(values), ...);
        return emulator::launch(*config, (const void *)kernel, [=] { kernel(values...); });
    }(arguments...);
}

namespace emulator
{

/* Launches a kernel whose arguments are given by their addresses. */
using Launcher = cudaError_t (*)(const cudaLaunchConfig_t *, const void *kernel, void **arguments);
void note_launcher(const void *kernel, Launcher launcher);

template <typename... Parameters, size_t... place>
Launcher launcher_of(void (*)(Parameters...), std::index_sequence<place...>)
{
    return [](const cudaLaunchConfig_t *config, const void *kernel, [[maybe_unused]] void **arguments) {
        return cudaLaunchKernelEx(config, (void (*)(Parameters...))kernel,
                                  *(Parameters *)arguments[place]...);
    };
}

} // namespace emulator

template <typename... Parameters> void *kernel_address(void (*kernel)(Parameters...))
{
    emulator::note_launcher((const void *)kernel,
                            emulator::launcher_of(kernel, std::index_sequence_for<Parameters...>()));
    return (void *)kernel;
}

/* These take what kernel_address has returned. */
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **arguments);
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const cudaKernelNodeParams *call);

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags);
cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const cudaMemsetParams *fill);
cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                            const cudaLaunchAttributeValue *value);
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *edges, size_t count);

template <typename T> cudaError_t cudaFuncSetAttribute(T *kernel, cudaFuncAttribute attribute, int value)
{
    return emulator::set_attribute((const void *)kernel, attribute, value);
}

template <typename T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, T, int threads, size_t shared_bytes)
{
    return emulator::occupancy(blocks, threads, shared_bytes);
}

#endif
