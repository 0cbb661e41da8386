/* The emulated card: its properties, its limits on launches, and errors. */
#include <stdio.h>

#include <map>
#include <mutex>
#include <utility>

#include "internal.h"

using emulator::fail;

constexpr int MULTIPROCESSORS = 4;
constexpr int THREADS_PER_MULTIPROCESSOR = 2048;
constexpr size_t SHARED_BYTES = 48 << 10;
constexpr size_t SHARED_BYTES_OPT_IN = 163 << 10;
constexpr size_t SHARED_BYTES_PER_MULTIPROCESSOR = 164 << 10;

static thread_local cudaError_t last_error = cudaSuccess;
static std::mutex attribute_lock;
static std::map<const void *, size_t> shared_limits;

cudaError_t emulator::fail(cudaError_t error)
{
    return last_error = error;
}

bool emulator::order_is_reversed()
{
    const char *order = getenv("BORNWALD_EMULATOR_ORDER");
    return order && strcmp(order, "reverse") == 0;
}

cudaError_t cudaGetLastError()
{
    return std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaPeekAtLastError()
{
    return last_error;
}

#define NAME_IF_EQUAL(name, number, text) error == name ? #name:
#define TEXT_IF_EQUAL(name, number, text) error == name ? text:

const char *cudaGetErrorName(cudaError_t error)
{
    return EMULATOR_ERRORS(NAME_IF_EQUAL) "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error)
{
    return EMULATOR_ERRORS(TEXT_IF_EQUAL) "unrecognized error code";
}

cudaError_t cudaGetDeviceCount(int *count)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = !visible || visible[0] == '0';
    return *count ? cudaSuccess : fail(cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device)
{
    int count = 0;
    EMULATOR_TRY(cudaGetDeviceCount(&count));
    return device == 0 ? cudaSuccess : fail(cudaErrorInvalidDevice);
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSetDevice(0);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device)
{
    EMULATOR_TRY(cudaSetDevice(device));
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "CUDA emulator");
    properties->totalGlobalMem = emulator::memory_limit();
    properties->sharedMemPerBlock = SHARED_BYTES;
    properties->sharedMemPerBlockOptin = SHARED_BYTES_OPT_IN;
    properties->sharedMemPerMultiprocessor = SHARED_BYTES_PER_MULTIPROCESSOR;
    properties->major = getenv("BORNWALD_EMULATOR_DRIVER") ? 9 : 8;
    properties->multiProcessorCount = MULTIPROCESSORS;
    properties->warpSize = warpSize;
    properties->maxThreadsPerBlock = emulator::MAX_THREADS;
    properties->maxThreadsPerMultiProcessor = THREADS_PER_MULTIPROCESSOR;
    properties->l2CacheSize = 4 << 20;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device)
{
    cudaDeviceProp card = {};
    EMULATOR_TRY(cudaGetDeviceProperties(&card, device));
    const std::map<cudaDeviceAttr, size_t> values = {
        {cudaDevAttrMultiProcessorCount, card.multiProcessorCount},
        {cudaDevAttrComputeCapabilityMajor, card.major},
        {cudaDevAttrComputeCapabilityMinor, card.minor},
        {cudaDevAttrMaxThreadsPerBlock, card.maxThreadsPerBlock},
        {cudaDevAttrMaxThreadsPerMultiProcessor, card.maxThreadsPerMultiProcessor},
        {cudaDevAttrMaxSharedMemoryPerBlock, card.sharedMemPerBlock},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, card.sharedMemPerBlockOptin},
        {cudaDevAttrMaxSharedMemoryPerMultiprocessor, card.sharedMemPerMultiprocessor},
        {cudaDevAttrWarpSize, card.warpSize},
        {cudaDevAttrL2CacheSize, card.l2CacheSize}};
    *value = (int)values.at(attribute);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device)
{
    snprintf(text, size, "0000:00:00.0");
    return cudaSetDevice(device);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = -5;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    const char *given = getenv("BORNWALD_EMULATOR_DRIVER");
    *version = given ? (int)strtol(given, nullptr, 10) : CUDART_VERSION;
    return cudaSuccess;
}

static std::map<const void *, emulator::Launcher> launchers;

void emulator::note_launcher(const void *kernel, Launcher launcher)
{
    const std::lock_guard<std::mutex> guard(attribute_lock);
    launchers[kernel] = launcher;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **arguments)
{
    std::unique_lock<std::mutex> guard(attribute_lock);
    const emulator::Launcher launcher = launchers.at(kernel);
    guard.unlock();
    return launcher(config, kernel, arguments);
}

cudaError_t emulator::set_attribute(const void *kernel, cudaFuncAttribute attribute, int value)
{
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
        return cudaSuccess;
    if ((size_t)value > SHARED_BYTES_OPT_IN)
        return fail(cudaErrorInvalidValue);
    const std::lock_guard<std::mutex> guard(attribute_lock);
    shared_limits[kernel] = value;
    return cudaSuccess;
}

static size_t shared_limit(const void *kernel)
{
    const std::lock_guard<std::mutex> guard(attribute_lock);
    return shared_limits.emplace(kernel, SHARED_BYTES).first->second;
}

cudaError_t emulator::occupancy(int *blocks, int threads, size_t shared_bytes)
{
    if (threads < 1)
        return fail(cudaErrorInvalidValue);
    /* As for a kernel of 64 registers. */
    *blocks = std::min(MAX_THREADS / threads, (int)(SHARED_BYTES_PER_MULTIPROCESSOR / (shared_bytes + 1024)));
    *blocks = std::min(*blocks, 32);
    return cudaSuccess;
}

cudaError_t emulator::launch(const cudaLaunchConfig_t &config, const void *kernel, Work thread)
{
    const dim3 blocks = config.gridDim, threads = config.blockDim;
    const size_t shared_bytes = config.dynamicSmemBytes;
    const size_t thread_count = (size_t)threads.x * threads.y * threads.z;
    if (thread_count < 1 || thread_count > MAX_THREADS || threads.z > 64 || blocks.x < 1 ||
        blocks.x > INT_MAX || blocks.y < 1 || blocks.y > 65535 || blocks.z < 1 || blocks.z > 65535)
        return fail(cudaErrorInvalidConfiguration);
    if (shared_bytes > shared_limit(kernel))
        return fail(cudaErrorInvalidValue);
    return enqueue(config.stream,
                   [=, body = std::move(thread)] { run_grid(blocks, threads, shared_bytes, body); });
}
