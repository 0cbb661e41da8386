/* What a kernel's threads do together: indices, barriers and warp collectives. */
#ifndef BW_EMULATOR_THREADS_H
#define BW_EMULATOR_THREADS_H

#include <type_traits>

#include "emulator/types.h"

extern __thread uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

namespace emulator
{

extern __thread void *dynamic_shared;

/* Prints the message with the running thread's place, and aborts. */
[[noreturn]] void fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct Site {
    const char *file;
    int line;
    Site(const char *caller_file = __builtin_FILE(), int caller_line = __builtin_LINE())
        : file(caller_file), line(caller_line)
    {
    }
};

enum class Collective {
    sync,
    shuffle,
    ballot,
    match,
    add,
    min,
    max,
    bit_or,
    bit_and
};

/* Waits for the lanes of `mask` that have not exited, and returns this lane's result. A shuffle from a lane
 * that takes no part gives all ones, which is NaN as a float. */
uint64_t warp_collective(Collective kind, unsigned mask, uint64_t value, int source, Site site);

struct Votes {
    int yes, cast;
};
Votes block_barrier(bool vote, Site site);

inline int lane()
{
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

template <typename T> inline T shuffle(unsigned mask, T value, int source, int width, Site site)
{
    static_assert(std::is_arithmetic_v<T> || std::is_enum_v<T>, "CUDA shuffles numbers only");
    if (width < 1 || width > warpSize || (width & (width - 1)))
        fatal("%s:%d: a shuffle's width is %d, not a power of two up to 32", site.file, site.line, width);
    return bit_cast<T>(warp_collective(Collective::shuffle, mask, bit_cast<uint64_t>(value), source, site));
}

template <typename T> inline T reduce(Collective kind, unsigned mask, T value, Site site)
{
    static_assert(std::is_integral_v<T> && sizeof(T) == 4, "CUDA reduces int and unsigned only");
    return (T)warp_collective(kind, mask, (uint64_t)(int64_t)value, 0, site);
}

} // namespace emulator

#define DYNAMIC_SHARED(Type, name) Type *const name = (Type *)emulator::dynamic_shared

inline void __syncthreads(emulator::Site site = {})
{
    emulator::block_barrier(false, site);
}

inline int __syncthreads_count(int vote, emulator::Site site = {})
{
    return emulator::block_barrier(vote, site).yes;
}

inline int __syncthreads_or(int vote, emulator::Site site = {})
{
    return __syncthreads_count(vote, site) != 0;
}

inline int __syncthreads_and(int vote, emulator::Site site = {})
{
    const emulator::Votes votes = emulator::block_barrier(vote, site);
    return votes.yes == votes.cast;
}

inline void __syncwarp(unsigned mask = ~0u, emulator::Site site = {})
{
    emulator::warp_collective(emulator::Collective::sync, mask, 0, 0, site);
}

template <typename T>
inline T __shfl_sync(unsigned mask, T value, int source, int width = warpSize, emulator::Site site = {})
{
    return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)), width, site);
}

template <typename T>
inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize,
                        emulator::Site site = {})
{
    const int lane = emulator::lane();
    const int source = lane - (int)(delta % warpSize);
    return emulator::shuffle(mask, value, source < (lane & -width) ? lane : source, width, site);
}

template <typename T>
inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize,
                          emulator::Site site = {})
{
    const int lane = emulator::lane();
    const int source = lane + (int)(delta % warpSize);
    return emulator::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source, width, site);
}

template <typename T>
inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize, emulator::Site site = {})
{
    const int lane = emulator::lane();
    const int source = (lane ^ flip) & (warpSize - 1);
    return emulator::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source, width, site);
}

inline unsigned __ballot_sync(unsigned mask, int vote, emulator::Site site = {})
{
    return (unsigned)emulator::warp_collective(emulator::Collective::ballot, mask, vote != 0, 0, site);
}

inline int __any_sync(unsigned mask, int vote, emulator::Site site = {})
{
    return __ballot_sync(mask, vote, site) != 0;
}

inline int __all_sync(unsigned mask, int vote, emulator::Site site = {})
{
    return __ballot_sync(mask, !vote, site) == 0;
}

template <typename T> inline unsigned __match_any_sync(unsigned mask, T value, emulator::Site site = {})
{
    return (unsigned)emulator::warp_collective(emulator::Collective::match, mask,
                                               emulator::bit_cast<uint64_t>(value), 0, site);
}

#define EMULATOR_REDUCTION(name, kind)                                                                       \
    template <typename T> inline T name(unsigned mask, T value, emulator::Site site = {})                    \
    {                                                                                                        \
        return emulator::reduce(emulator::Collective::kind, mask, value, site);                              \
    }
EMULATOR_REDUCTION(__reduce_add_sync, add)
EMULATOR_REDUCTION(__reduce_min_sync, min)
EMULATOR_REDUCTION(__reduce_max_sync, max)
EMULATOR_REDUCTION(__reduce_or_sync, bit_or)
EMULATOR_REDUCTION(__reduce_and_sync, bit_and)

/* The least that CUDA promises. */
inline unsigned __activemask()
{
    return 1u << emulator::lane();
}

[[noreturn]] inline void __trap(emulator::Site site = {})
{
    emulator::fatal("%s:%d: __trap()", site.file, site.line);
}

#endif
