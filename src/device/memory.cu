#include "device/memory.cuh"

#include <stdlib.h>
#include <string.h>

struct ArenaBlock {
    ArenaBlock *next;
    void *pointer;
    size_t bytes; /* 0 for pinned host memory */
};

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
        CUDA_TRY(cudaMemsetAsync(block->pointer, fill == FILL_ZERO ? 0 : 0xff, block->bytes,
                                 arena->waiter.stream));
    return BW_OK;
}

bw_status arena_allocate_pinned(Arena *arena, void **pointer, size_t bytes, Error *error)
{
    CUDA_TRY(cudaMallocHost(pointer, bytes));
    ArenaBlock *block = (ArenaBlock *)allocate(1, sizeof *block, error);
    if (!block) {
        (void)cudaFreeHost(*pointer);
        return BW_ERROR_MEMORY;
    }
    *block = ArenaBlock{arena->blocks, memset(*pointer, 0, bytes), 0};
    arena->blocks = block;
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
        const bool is_pinned = block->bytes == 0;
        free(block);
        return cuda_status(is_pinned ? cudaFreeHost(pointer) : cudaFree(pointer), "cudaFree", error);
    }
    return BW_OK;
}

void arena_free(Arena *arena)
{
    Error ignored; /* nothing can be done about a failure here */
    while (arena->blocks)
        (void)arena_release(arena, arena->blocks->pointer, &ignored);
}

bw_status arena_copy(const Arena *arena, void *to, const void *from, size_t bytes, Error *error)
{
    if (bytes == 0)
        return BW_OK;
    TRY(wait_for_stream(arena->waiter, NULL,
                        error)); /* a copy with ordinary host memory would spin meanwhile */
    CUDA_TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, arena->waiter.stream));
    CUDA_TRY(cudaStreamSynchronize(arena->waiter.stream));
    return BW_OK;
}
