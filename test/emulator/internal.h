/* What the emulator's source files share. */
#ifndef BW_EMULATOR_INTERNAL_H
#define BW_EMULATOR_INTERNAL_H

#include <cuda_runtime.h>

namespace emulator
{

constexpr int MAX_THREADS = 1024;

/* Keeps the error for cudaGetLastError, and returns it. */
cudaError_t fail(cudaError_t error);

/* BORNWALD_EMULATOR_ORDER=reverse runs lanes, warps, blocks and a graph's branches last to first. */
bool order_is_reversed();

/* BORNWALD_EMULATOR_MEMORY, in bytes. */
size_t memory_limit();

/* Fails if this host thread has a capture open, as calls that synchronise do. */
cudaError_t forbid_capture();

void run_grid(dim3 blocks, dim3 threads, size_t shared_bytes, const Work &thread);

} // namespace emulator

#define EMULATOR_TRY(call)                                                                                   \
    do {                                                                                                     \
        if (const cudaError_t try_result = (call))                                                           \
            return try_result;                                                                               \
    } while (0)

#endif
