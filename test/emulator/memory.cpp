/* Device memory is heap memory of the exact size, filled with 0xff, so that AddressSanitizer checks kernels.
 */
#include <map>
#include <mutex>

#include "internal.h"

using emulator::fail;

struct Allocation {
    size_t bytes;
    cudaMemoryType type;
    bool owned; /* false for memory that the host only registered */
};

static std::mutex lock;
/* Keyed by the negated address, so that LeakSanitizer sees no reference here. */
static std::map<uintptr_t, Allocation> allocations;
static size_t device_bytes = 0;

static uintptr_t key_of(const void *pointer)
{
    return ~(uintptr_t)pointer;
}

static cudaMemoryType type_of(const void *pointer, size_t bytes)
{
    const std::lock_guard<std::mutex> guard(lock);
    const auto below = allocations.lower_bound(key_of(pointer));
    if (below == allocations.end() || below->first - key_of(pointer) + bytes > below->second.bytes)
        return cudaMemoryTypeUnregistered;
    return below->second.type;
}

size_t emulator::memory_limit()
{
    const char *limit = getenv("BORNWALD_EMULATOR_MEMORY");
    return limit ? strtoull(limit, nullptr, 10) : 8ull << 30;
}

bool emulator::device_reaches(const void *pointer, size_t bytes)
{
    return type_of(pointer, bytes) != cudaMemoryTypeUnregistered;
}

void emulator::check_argument(const void *pointer)
{
    if (pointer && !device_reaches(pointer, 0))
        fatal("a kernel's argument %p points to neither device nor pinned memory", pointer);
}

static cudaError_t allocate(void **pointer, size_t bytes, cudaMemoryType type)
{
    *pointer = nullptr;
    EMULATOR_TRY(emulator::forbid_capture());
    if (bytes == 0)
        return cudaSuccess;
    const std::lock_guard<std::mutex> guard(lock);
    const size_t counted = type == cudaMemoryTypeDevice ? bytes : 0;
    const size_t limit = emulator::memory_limit();
    if (counted > limit - std::min(device_bytes, limit) || posix_memalign(pointer, 256, bytes) != 0)
        return fail(cudaErrorMemoryAllocation);
    memset(*pointer, 0xff, bytes);
    allocations[key_of(*pointer)] = {bytes, type, true};
    device_bytes += counted;
    return cudaSuccess;
}

static cudaError_t release(void *pointer, cudaMemoryType type, bool owned)
{
    EMULATOR_TRY(emulator::forbid_capture());
    if (!pointer)
        return cudaSuccess;
    const std::lock_guard<std::mutex> guard(lock);
    const auto found = allocations.find(key_of(pointer));
    if (found == allocations.end() || found->second.type != type || found->second.owned != owned)
        return fail(cudaErrorInvalidValue);
    if (type == cudaMemoryTypeDevice)
        device_bytes -= found->second.bytes;
    allocations.erase(found);
    if (owned)
        free(pointer);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes)
{
    return allocate(pointer, bytes, cudaMemoryTypeDevice);
}

cudaError_t cudaFree(void *pointer)
{
    return release(pointer, cudaMemoryTypeDevice, true);
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned)
{
    return allocate(pointer, bytes, cudaMemoryTypeHost);
}

cudaError_t cudaFreeHost(void *pointer)
{
    return release(pointer, cudaMemoryTypeHost, true);
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned)
{
    if (emulator::device_reaches(pointer, 1))
        return fail(cudaErrorHostMemoryAlreadyRegistered);
    const std::lock_guard<std::mutex> guard(lock);
    allocations[key_of(pointer)] = {bytes, cudaMemoryTypeHost, false};
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *pointer)
{
    return release(pointer, cudaMemoryTypeHost, false);
}

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned)
{
    *device = host;
    return type_of(host, 1) == cudaMemoryTypeHost ? cudaSuccess : fail(cudaErrorInvalidValue);
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    const std::lock_guard<std::mutex> guard(lock);
    *total_bytes = emulator::memory_limit();
    *free_bytes = *total_bytes - std::min(device_bytes, *total_bytes);
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer)
{
    const cudaMemoryType type = type_of(pointer, 1);
    const bool known = type != cudaMemoryTypeUnregistered;
    void *const address = (void *)pointer;
    *attributes = {type, known ? 0 : -2, known ? address : nullptr,
                   type == cudaMemoryTypeDevice ? nullptr : address};
    return cudaSuccess;
}

static bool suits_copy(const void *pointer, size_t bytes, cudaMemcpyKind kind, bool on_device)
{
    const cudaMemoryType type = type_of(pointer, 1);
    if (!pointer || (type != cudaMemoryTypeUnregistered && type_of(pointer, bytes) != type))
        return false;
    return kind == cudaMemcpyDefault ||
           type != (on_device ? cudaMemoryTypeUnregistered : cudaMemoryTypeDevice);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    if (bytes == 0)
        return cudaSuccess;
    const bool both = kind == cudaMemcpyDeviceToDevice;
    if (!suits_copy(to, bytes, kind, both || kind == cudaMemcpyHostToDevice) ||
        !suits_copy(from, bytes, kind, both || kind == cudaMemcpyDeviceToHost))
        return fail(cudaErrorInvalidValue);
    return emulator::enqueue(stream, [=] { memcpy(to, from, bytes); });
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind)
{
    EMULATOR_TRY(emulator::forbid_capture());
    return cudaMemcpyAsync(to, from, bytes, kind);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream)
{
    if (bytes == 0)
        return cudaSuccess;
    if (!emulator::device_reaches(to, bytes))
        return fail(cudaErrorInvalidValue);
    return emulator::enqueue(stream, [=] { memset(to, value, bytes); });
}

cudaError_t cudaMemset(void *to, int value, size_t bytes)
{
    EMULATOR_TRY(emulator::forbid_capture());
    return cudaMemsetAsync(to, value, bytes);
}
