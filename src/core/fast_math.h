/* Functions that a GPU has as one instruction, good to about two units in the last place. Denormal numbers
 * count as zero. Elsewhere they are the C library's. */
#ifndef BW_CORE_FAST_MATH_H
#define BW_CORE_FAST_MATH_H

#include "core/precision.h"

#define LN_2 0.69314718055994530942
#define LOG2_E 1.44269504088896340736

#if defined(__CUDA_ARCH__) && !defined(BW_DOUBLE_KERNELS)
#define DEFINE_FAST(name, instruction, portable)                                                             \
    BW_INLINE PMEFloat name(PMEFloat x)                                                                      \
    {                                                                                                        \
        PMEFloat y = 0;                                                                                      \
        asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));                                       \
        return y;                                                                                            \
    }
#else
#define DEFINE_FAST(name, instruction, portable)                                                             \
    BW_INLINE PMEFloat name(PMEFloat x)                                                                      \
    {                                                                                                        \
        return portable;                                                                                     \
    }
#endif

DEFINE_FAST(fast_inverse, "rcp", 1 / x)
DEFINE_FAST(fast_rsqrt, "rsqrt", 1 / real_sqrt(x))
DEFINE_FAST(fast_exp2, "ex2", REAL_FUNCTION(exp2)(x))
/* Near 1 its error is absolute: 2^-22. */
DEFINE_FAST(fast_log2, "lg2", REAL_FUNCTION(log2)(x))

BW_INLINE PMEFloat fast_exp(PMEFloat x)
{
    return fast_exp2(REAL(LOG2_E) * x);
}

BW_INLINE PMEFloat fast_log(PMEFloat x)
{
    return REAL(LN_2) * fast_log2(x);
}

#endif
