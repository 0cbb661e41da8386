/* What a thread does alone: memory access, atomics, bits, conversions and mathematics. */
#ifndef BW_EMULATOR_INTRINSICS_H
#define BW_EMULATOR_INTRINSICS_H

#include <math.h>

#include <algorithm>
#include <limits>
#include <type_traits>

#include "emulator/types.h"

/* Threads change only at barriers and collectives, so every access is atomic and ordered. */
#define __threadfence() ((void)0)
#define __threadfence_block() ((void)0)
#define __threadfence_system() ((void)0)
#define __builtin_assume(condition) ((void)0)

template <typename T> inline T __ldg(const T *address)
{
    return *address;
}
#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#define __ldcv __ldg

template <typename T> inline void __stcg(T *address, emulator::Same<T> value)
{
    *address = value;
}
#define __stcs __stcg
#define __stwt __stcg

/* Truly atomic, since the kernels of ranks run on several host threads and meet on one counter. */
#define EMULATOR_ATOMIC(name, updated)                                                                       \
    template <typename T> inline T name(T *address, emulator::Same<T> value)                                 \
    {                                                                                                        \
        T old = *address, next = (updated);                                                                  \
        while (!__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))   \
            next = (updated);                                                                                \
        return old;                                                                                          \
    }
EMULATOR_ATOMIC(atomicAdd, old + value)
EMULATOR_ATOMIC(atomicSub, old - value)
EMULATOR_ATOMIC(atomicExch, value)
EMULATOR_ATOMIC(atomicMin, std::min(old, value))
EMULATOR_ATOMIC(atomicMax, std::max(old, value))
EMULATOR_ATOMIC(atomicAnd, (old & value))
EMULATOR_ATOMIC(atomicOr, old | value)
EMULATOR_ATOMIC(atomicXor, old ^ value)
EMULATOR_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
EMULATOR_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#define atomicAdd_block atomicAdd

template <typename T> inline T atomicCAS(T *address, emulator::Same<T> expected, emulator::Same<T> value)
{
    __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    return expected;
}

template <typename A, typename B> inline std::common_type_t<A, B> min(A a, B b)
{
    using T = std::common_type_t<A, B>;
    return (T)a < (T)b || b != b ? a : b;
}

template <typename A, typename B> inline std::common_type_t<A, B> max(A a, B b)
{
    using T = std::common_type_t<A, B>;
    return (T)a > (T)b || b != b ? a : b;
}

namespace emulator
{

/* A GPU's conversions saturate, and give 0 for a float NaN. */
template <typename To> inline To saturate(double whole)
{
    using Limits = std::numeric_limits<To>;
    if (whole != whole)
        return 0;
    return whole <= (double)Limits::min()   ? Limits::min()
           : whole >= (double)Limits::max() ? Limits::max()
                                            : (To)whole;
}

template <typename T> inline void sine_cosine_pi(T x, T *sine, T *cosine)
{
    const double angle = M_PI * remainder((double)x, 2.0);
    *sine = (T)sin(angle);
    *cosine = (T)cos(angle);
}

} // namespace emulator

#define EMULATOR_FUNCTION(Result, name, parameters, value)                                                   \
    inline Result name parameters                                                                            \
    {                                                                                                        \
        return (Result)(value);                                                                              \
    }

#define EMULATOR_ROUNDINGS(name, From, To)                                                                   \
    EMULATOR_FUNCTION(To, name##_rn, (From x), emulator::saturate<To>(rint(x)))                              \
    EMULATOR_FUNCTION(To, name##_rd, (From x), emulator::saturate<To>(floor(x)))                             \
    EMULATOR_FUNCTION(To, name##_ru, (From x), emulator::saturate<To>(ceil(x)))                              \
    EMULATOR_FUNCTION(To, name##_rz, (From x), emulator::saturate<To>(trunc(x)))

/* The C library declares some of CUDA's names, depending on its release. */
#define rsqrt emulated_rsqrt
#define rsqrtf emulated_rsqrtf
#define sinpi emulated_sinpi
#define cospi emulated_cospi
#define sinpif(x) ((float)sinpi(x))
#define cospif(x) ((float)cospi(x))
#define sincospi emulator::sine_cosine_pi<double>
#define sincospif emulator::sine_cosine_pi<float>
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __sincosf sincosf
#define __fmaf_rn fmaf
#define __fma_rn fma
#define __fsqrt_rn sqrtf
#define __dsqrt_rn sqrt
#define __frsqrt_rn rsqrtf
#define __fdividef __fdiv_rn

// clang-format off
EMULATOR_FUNCTION(double, rsqrt, (double x), 1 / sqrt(x))
EMULATOR_FUNCTION(float, rsqrtf, (float x), 1 / sqrt((double)x))
EMULATOR_FUNCTION(double, sinpi, (double x), sin(M_PI * remainder(x, 2.0)))
EMULATOR_FUNCTION(double, cospi, (double x), cos(M_PI * remainder(x, 2.0)))
EMULATOR_FUNCTION(float, __saturatef, (float x), fminf(fmaxf(x, 0), 1))
EMULATOR_FUNCTION(float, __fadd_rn, (float a, float b), a + b)
EMULATOR_FUNCTION(float, __fsub_rn, (float a, float b), a - b)
EMULATOR_FUNCTION(float, __fmul_rn, (float a, float b), a * b)
EMULATOR_FUNCTION(float, __fdiv_rn, (float a, float b), a / b)
EMULATOR_FUNCTION(float, __frcp_rn, (float x), 1 / x)
EMULATOR_FUNCTION(double, __dadd_rn, (double a, double b), a + b)
EMULATOR_FUNCTION(double, __dsub_rn, (double a, double b), a - b)
EMULATOR_FUNCTION(double, __dmul_rn, (double a, double b), a * b)
EMULATOR_FUNCTION(double, __drcp_rn, (double x), 1 / x)

EMULATOR_ROUNDINGS(__float2int, float, int)
EMULATOR_ROUNDINGS(__float2uint, float, unsigned)
EMULATOR_ROUNDINGS(__float2ll, float, long long)
EMULATOR_ROUNDINGS(__float2ull, float, unsigned long long)
EMULATOR_ROUNDINGS(__double2int, double, int)
EMULATOR_ROUNDINGS(__double2uint, double, unsigned)
EMULATOR_ROUNDINGS(__double2ll, double, long long)
EMULATOR_ROUNDINGS(__double2ull, double, unsigned long long)
EMULATOR_FUNCTION(float, __int2float_rn, (int x), x)
EMULATOR_FUNCTION(float, __uint2float_rn, (unsigned x), x)
EMULATOR_FUNCTION(float, __ll2float_rn, (long long x), x)
EMULATOR_FUNCTION(float, __double2float_rn, (double x), x)
EMULATOR_FUNCTION(double, __int2double_rn, (int x), x)
EMULATOR_FUNCTION(double, __ll2double_rn, (long long x), x)

EMULATOR_FUNCTION(int, __float_as_int, (float x), emulator::bit_cast<int>(x))
EMULATOR_FUNCTION(unsigned, __float_as_uint, (float x), emulator::bit_cast<unsigned>(x))
EMULATOR_FUNCTION(float, __int_as_float, (int x), emulator::bit_cast<float>(x))
EMULATOR_FUNCTION(float, __uint_as_float, (unsigned x), emulator::bit_cast<float>(x))
EMULATOR_FUNCTION(long long, __double_as_longlong, (double x), emulator::bit_cast<long long>(x))
EMULATOR_FUNCTION(double, __longlong_as_double, (long long x), emulator::bit_cast<double>(x))
EMULATOR_FUNCTION(int, __double2loint, (double x), __double_as_longlong(x))
EMULATOR_FUNCTION(int, __double2hiint, (double x), __double_as_longlong(x) >> 32)

EMULATOR_FUNCTION(int, __popc, (unsigned x), __builtin_popcount(x))
EMULATOR_FUNCTION(int, __popcll, (unsigned long long x), __builtin_popcountll(x))
EMULATOR_FUNCTION(int, __ffs, (int x), __builtin_ffs(x))
EMULATOR_FUNCTION(int, __ffsll, (long long x), __builtin_ffsll(x))
EMULATOR_FUNCTION(int, __clz, (int x), x ? __builtin_clz(x) : 32)
EMULATOR_FUNCTION(int, __clzll, (long long x), x ? __builtin_clzll(x) : 64)
EMULATOR_FUNCTION(int, __mulhi, (int a, int b), (int64_t)a * b >> 32)
EMULATOR_FUNCTION(unsigned, __umulhi, (unsigned a, unsigned b), (uint64_t)a * b >> 32)
EMULATOR_FUNCTION(uint64_t, __umul64hi, (uint64_t a, uint64_t b), (unsigned __int128)a * b >> 64)
EMULATOR_FUNCTION(unsigned, __funnelshift_l, (unsigned low, unsigned high, unsigned shift),
                  ((uint64_t)high << 32 | low) << (shift % 32) >> 32)
EMULATOR_FUNCTION(unsigned, __funnelshift_r, (unsigned low, unsigned high, unsigned shift),
                  ((uint64_t)high << 32 | low) >> (shift % 32))
// clang-format on

inline unsigned __brev(unsigned x)
{
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit++)
        reversed |= (x >> bit & 1) << (31 - bit);
    return reversed;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    const uint64_t bytes = (uint64_t)high << 32 | low;
    unsigned result = 0;
    for (int byte = 0; byte < 4; byte++)
        result |= (unsigned)(bytes >> 8 * (selector >> 4 * byte & 7) & 0xff) << 8 * byte;
    return result;
}

#endif
