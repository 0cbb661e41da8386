/* GPU memory with an owner. */
#ifndef BW_DEVICE_MEMORY_CUH
#define BW_DEVICE_MEMORY_CUH

#include "device/wait.cuh"

/* Owns GPU allocations, and frees them together. Transfers go through the waiter's stream, never the default
 * stream, so that contexts on other threads are not held up. */
struct Arena {
    struct ArenaBlock *blocks;
    size_t bytes;
    Waiter waiter;
    int poison; /* fill work buffers with 0xff bytes, which are NaN as floats */
};

enum Fill {
    FILL_ZERO, /* an accumulator, or padding that is read */
    FILL_WORK  /* written before it is read */
};

bw_status arena_allocate_bytes(Arena *arena, void **pointer, size_t bytes, Fill fill, Error *error);
/* Zeros in host memory that kernels can reach, slowly. */
bw_status arena_allocate_pinned(Arena *arena, void **pointer, size_t bytes, Error *error);
/* Frees one allocation early. NULL is allowed. */
bw_status arena_release(Arena *arena, void *pointer, Error *error);
void arena_free(Arena *arena);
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

/* Frees *pointer first, if it is not NULL. */
template <typename T>
bw_status arena_replace(Arena *arena, T **pointer, size_t count, Fill fill, Error *error)
{
    void *old = (void *)*pointer;
    *pointer = NULL;
    TRY(arena_release(arena, old, error));
    return arena_allocate(arena, pointer, count, fill, error);
}

template <typename T, typename Host>
bw_status arena_upload(Arena *arena, T **pointer, const Host *host, size_t count, Error *error)
{
    static_assert(sizeof(T) == sizeof(Host), "the host and the device hold the same type");
    TRY(arena_allocate(arena, pointer, count, FILL_WORK, error));
    return arena_copy(arena, (void *)*pointer, host, count * sizeof(T), error);
}

#endif
