/* CUDA's keywords and vector types. */
#ifndef BW_EMULATOR_TYPES_H
#define BW_EMULATOR_TYPES_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))
/* A host thread runs one block at a time. */
#define __shared__ thread_local

/* The alignments are CUDA's, so that UBSan finds a misaligned vector access. */
#define EMULATOR_VECTORS(name, Scalar)                                                                       \
    struct alignas(2 * sizeof(Scalar)) name##2                                                               \
    {                                                                                                        \
        Scalar x, y;                                                                                         \
    };                                                                                                       \
    struct name##3                                                                                           \
    {                                                                                                        \
        Scalar x, y, z;                                                                                      \
    };                                                                                                       \
    struct alignas(sizeof(Scalar) < 4 ? 4 * sizeof(Scalar) : 16) name##4                                     \
    {                                                                                                        \
        Scalar x, y, z, w;                                                                                   \
    };                                                                                                       \
    inline name##2 make_##name##2(Scalar x, Scalar y)                                                        \
    {                                                                                                        \
        return {x, y};                                                                                       \
    }                                                                                                        \
    inline name##3 make_##name##3(Scalar x, Scalar y, Scalar z)                                              \
    {                                                                                                        \
        return {x, y, z};                                                                                    \
    }                                                                                                        \
    inline name##4 make_##name##4(Scalar x, Scalar y, Scalar z, Scalar w)                                    \
    {                                                                                                        \
        return {x, y, z, w};                                                                                 \
    }

EMULATOR_VECTORS(char, signed char)
EMULATOR_VECTORS(uchar, unsigned char)
EMULATOR_VECTORS(short, short)
EMULATOR_VECTORS(ushort, unsigned short)
EMULATOR_VECTORS(int, int)
EMULATOR_VECTORS(uint, unsigned)
EMULATOR_VECTORS(longlong, long long)
EMULATOR_VECTORS(ulonglong, unsigned long long)
EMULATOR_VECTORS(float, float)
EMULATOR_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) : x(nx), y(ny), z(nz)
    {
    }
};

namespace emulator
{

template <typename To, typename From> inline To bit_cast(From from)
{
    static_assert(sizeof(To) <= 8 && sizeof(From) <= 8, "a register pair holds 8 bytes");
    To to{};
    memcpy((void *)&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

/* A parameter of this type takes no part in deduction, and so converts as with CUDA's overloads. */
template <typename T> struct Identity {
    using Type = T;
};
template <typename T> using Same = typename Identity<T>::Type;

} // namespace emulator

#endif
