/* Counter-based random numbers (Philox; Salmon et al. 2011). A draw is a pure function of the seed, its
 * purpose, the step and an index, so there is no generator state to store and no order of threads to keep. */
#ifndef BW_CORE_RANDOM_H
#define BW_CORE_RANDOM_H

#include "core/units.h"
#include "core/vector.h"

#if defined(__CUDACC__) && !defined(R123_CUDA_DEVICE)
#define R123_CUDA_DEVICE __host__ __device__
#endif
#include <Random123/philox.h>

/* Append only: the values decide what a seed gives. */
typedef enum RandomPurpose {
    RANDOM_VELOCITY,
    RANDOM_LANGEVIN,
    RANDOM_BUSSI,
    RANDOM_BUSSI_GAMMA,
    RANDOM_VOLUME,
    RANDOM_EXCHANGE,
    RANDOM_RADII
} RandomPurpose;

typedef struct RandomKey {
    unsigned long long seed;
    long long step;
    RandomPurpose purpose;
} RandomKey;

typedef philox4x32_ctr_t RandomBits; /* four words, v[0] to v[3] */

BW_INLINE RandomKey random_key(unsigned long long seed, RandomPurpose purpose, long long step)
{
    const RandomKey key = {seed, step, purpose};
    return key;
}

/* `index` is the atom, or counts the draws of a step. */
BW_INLINE RandomBits random_bits(RandomKey key, int index)
{
    const unsigned long long step = (unsigned long long)key.step;
    const philox4x32_ctr_t counter = {
        {(uint32_t)index, (uint32_t)key.purpose, (uint32_t)step, (uint32_t)(step >> 32)}};
    const philox4x32_key_t words = {{(uint32_t)key.seed, (uint32_t)(key.seed >> 32)}};
    return philox4x32(counter, words);
}

/* In (0, 1), and the same bits on both back ends. */
BW_INLINE double random_uniform(uint32_t word)
{
    return (word + 0.5) * (1 / 4294967296.0);
}

/* Two standard normal numbers by Box and Muller's method, as x and y. The tails end at 6.7. */
BW_INLINE Vec random_normal_pair(uint32_t first, uint32_t second)
{
    const PMEFloat uniform = ((PMEFloat)first + REAL(0.5)) * REAL(1 / 4294967296.0);
    const PMEFloat radius = real_sqrt(-2 * real_log(uniform));
    const PMEFloat angle = (PMEFloat)(int32_t)second * REAL(PI / 2147483648.0);
#ifdef __CUDA_ARCH__
    return vec(radius * __cosf(angle), radius * __sinf(angle), 0); /* good to 2^-21 between -pi and pi */
#else
    return vec(radius * real_cos(angle), radius * real_sin(angle), 0);
#endif
}

/* Three standard normal numbers. */
BW_INLINE Vec random_normal_vec(RandomKey key, int index)
{
    const RandomBits bits = random_bits(key, index);
    const Vec pair = random_normal_pair(bits.v[0], bits.v[1]);
    return vec(pair.x, pair.y, random_normal_pair(bits.v[2], bits.v[3]).x);
}

/* Gamma-distributed with unit scale, for shape >= 1; Marsaglia and Tsang (2000). Over 95% of the attempts
 * succeed. */
BW_INLINE double random_gamma(RandomKey key, double shape)
{
    const double d = shape - 1.0 / 3, c = double_rsqrt(9 * d);
    for (int attempt = 0; attempt < 64; attempt++) {
        const RandomBits bits = random_bits(key, attempt);
        const double x = random_normal_pair(bits.v[0], bits.v[1]).x, u = random_uniform(bits.v[2]);
        const double root = 1 + c * x, v = root * root * root;
        if (root > 0 && (u < 1 - 0.0331 * x * x * x * x || log(u) < 0.5 * x * x + d * (1 - v + log(v))))
            return d * v;
    }
    return shape;
}

/* The sum of the squares of `count` standard normal numbers. */
BW_INLINE double random_chi_squared(RandomKey key, double count)
{
    if (count >= 2)
        return 2 * random_gamma(key, count / 2);
    const double x = count >= 1 ? random_normal_vec(key, 0).x : 0;
    return x * x;
}

#endif
