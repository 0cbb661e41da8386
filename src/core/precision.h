/* PMEFloat is the type of pair arithmetic: float in .cu files, double in .c files. So a struct that both
 * kinds of file share never holds a PMEFloat. Formulas in *_math.h use the real_* functions and REAL()
 * constants, and so stay in one precision on either back end. */
#ifndef BW_CORE_PRECISION_H
#define BW_CORE_PRECISION_H

#include <math.h>

#ifdef __CUDACC__
#define BW_INLINE static __host__ __device__ __forceinline__
#else
#define BW_INLINE static inline
#endif

/* A .cu file that defines BW_DOUBLE_KERNELS before its first include has the formulas in double. */
#if defined(__CUDACC__) && !defined(BW_DOUBLE_KERNELS)
typedef float PMEFloat;
#define REAL_FUNCTION(name) name##f
#else
typedef double PMEFloat;
#define REAL_FUNCTION(name) name
#endif

/* Before a short loop of known length, so that its arrays stay in registers and its constants fold. */
#if defined(__CUDA_ARCH__) && defined(__NVCC__)
#define BW_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define BW_UNROLL
#else
#define BW_UNROLL _Pragma("GCC unroll 32")
#endif

/* Before a loop with a long body, which unrolling would only push out of a GPU's instruction cache. */
#if defined(__CUDA_ARCH__) && defined(__NVCC__)
#define BW_KEEP_LOOP _Pragma("unroll 1")
#else
#define BW_KEEP_LOOP
#endif

#define REAL(constant) ((PMEFloat)(constant))

#define real_abs REAL_FUNCTION(fabs)
#define real_atan2 REAL_FUNCTION(atan2)
#define real_cos REAL_FUNCTION(cos)
#define real_erf REAL_FUNCTION(erf)
#define real_erfc REAL_FUNCTION(erfc)
#define real_exp REAL_FUNCTION(exp)
#define real_log REAL_FUNCTION(log)
#define real_max REAL_FUNCTION(fmax)
#define real_min REAL_FUNCTION(fmin)
#define real_sin REAL_FUNCTION(sin)
#define real_sqrt REAL_FUNCTION(sqrt)

/* a b + c, as one instruction on a GPU even where the compiler may not contract. */
#ifdef __CUDA_ARCH__
#define mul_add(Type, a, b, c) fma((Type)(a), (Type)(b), (Type)(c))
#else
#define mul_add(Type, a, b, c) ((Type)(a) * (Type)(b) + (Type)(c))
#endif
#define real_mul_add(a, b, c) mul_add(PMEFloat, a, b, c)

BW_INLINE PMEFloat real_rsqrt(PMEFloat x)
{
#ifdef __CUDA_ARCH__
    return REAL_FUNCTION(rsqrt)(x);
#else
    return 1 / real_sqrt(x);
#endif
}

/* 1/sqrt(x) in double, which a GPU has as one short sequence. */
BW_INLINE double double_rsqrt(double x)
{
#ifdef __CUDA_ARCH__
    return rsqrt(x);
#else
    return 1 / sqrt(x);
#endif
}

#endif
