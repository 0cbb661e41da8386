/* The prolate splitting of the Ewald sum; Liang and others (2025), arXiv:2505.09727.
 *
 * The grid takes the smooth part of 1/r: 1/r times the integral of a window from 0 to x = r / cutoff. Ewald's
 * window is a Gaussian. This one ends at x = 1, where its integral is 1, and is the prolate spheroidal wave
 * function, whose spectrum is the narrowest of any such. Our window is its interpolant of degree 14, so the
 * smooth part is a polynomial in r^2 inside the cutoff, and 1/r beyond. Its band is the window's spectrum up
 * to the first zero, and the grid leaves out the rest. */
#ifndef BW_PME_PROLATE_MATH_H
#define BW_PME_PROLATE_MATH_H

#include "core/lj_math.h"
#include "core/units.h"

enum {
    PROLATE_TERMS = 8,
    PROLATE_BAND_TERMS = 12
};

/* A .cu file of float kernels has types of its own, and prolate_rounded fills them. */
#define PROLATE_TYPES(Real, Pairs, Band)                                                                     \
    typedef struct Pairs {                                                                                   \
        Real cutoff2;                                                                                        \
        Real energy[PROLATE_TERMS], scale[PROLATE_TERMS - 1]; /* minus the smooth part, by power of r^2 */   \
    } Pairs;                                                                                                 \
    /* With t = 1 - t_per_m2 M^2, the spectrum is (1 + t) shape(t) above t = -1, and 0 below. */             \
    typedef struct Band {                                                                                    \
        Real t_per_m2;                                                                                       \
        Real shape[PROLATE_BAND_TERMS];                                                                      \
    } Band

PROLATE_TYPES(double, ExactProlatePairs, ExactProlateBand);

#if defined(__CUDACC__) && !defined(BW_DOUBLE_KERNELS)
PROLATE_TYPES(float, RoundedProlatePairs, RoundedProlateBand);
typedef RoundedProlatePairs ProlatePairs;
typedef RoundedProlateBand ProlateBand;

static inline ProlatePairs prolate_rounded(const ExactProlatePairs &exact)
{
    ProlatePairs pairs = {(float)exact.cutoff2, {}, {}};
    for (int n = 0; n < PROLATE_TERMS; n++)
        pairs.energy[n] = (float)exact.energy[n];
    for (int n = 0; n < PROLATE_TERMS - 1; n++)
        pairs.scale[n] = (float)exact.scale[n];
    return pairs;
}

static inline ProlateBand prolate_rounded(const ExactProlateBand &exact)
{
    ProlateBand band = {(float)exact.t_per_m2, {}};
    for (int n = 0; n < PROLATE_BAND_TERMS; n++)
        band.shape[n] = (float)exact.shape[n];
    return band;
}
#else
typedef ExactProlatePairs ProlatePairs;
typedef ExactProlateBand ProlateBand;
#endif

/* Give a constant count, and the loop unrolls. */
BW_INLINE PMEFloat horner(const PMEFloat *coefficient, int count, PMEFloat x)
{
    PMEFloat value = coefficient[count - 1];
    BW_UNROLL
    for (int power = count - 2; power >= 0; power--)
        value = real_mul_add(value, x, coefficient[power]);
    return value;
}

/* Minus the smooth part for unit charges, inside the cutoff. */
BW_INLINE PairTerm prolate_smooth_term(const ProlatePairs *pairs, PMEFloat r2)
{
    return pair_term(horner(pairs->energy, PROLATE_TERMS, r2), horner(pairs->scale, PROLATE_TERMS - 1, r2));
}

/* Takes an excluded pair out of the reciprocal sum, at any distance. */
BW_INLINE PairTerm prolate_excluded_term(PMEFloat r2, PMEFloat charge_product, const ProlatePairs *pairs)
{
    if (r2 < pairs->cutoff2) {
        const PairTerm smooth = prolate_smooth_term(pairs, r2);
        return pair_term(charge_product * smooth.energy, charge_product * smooth.scale);
    }
    const PMEFloat inverse_r = real_rsqrt(r2), energy = -charge_product * inverse_r;
    return pair_term(energy, energy * inverse_r * inverse_r);
}

/* Inside the cutoff. */
BW_INLINE PairTerm prolate_direct_term(PMEFloat r2, PMEFloat charge_product, const ProlatePairs *pairs)
{
    const PairTerm smooth = prolate_smooth_term(pairs, r2);
    const PMEFloat inverse_r = real_rsqrt(r2);
    return pair_term(charge_product * (inverse_r + smooth.energy),
                     charge_product * (inverse_r * inverse_r * inverse_r + smooth.scale));
}

/* In place of exp(-pi^2 M^2 / beta^2). */
BW_INLINE PMEFloat prolate_spectrum(PMEFloat m2, const ProlateBand *band)
{
    const PMEFloat t = real_max(real_mul_add(-band->t_per_m2, m2, 1), REAL(-1));
    return (1 + t) * horner(band->shape, PROLATE_BAND_TERMS, t);
}

/* As pme_virial_factor: minus the logarithmic derivative of the influence function by M^2. */
BW_INLINE PMEFloat prolate_virial_factor(PMEFloat m2, const ProlateBand *band)
{
    const PMEFloat t = real_max(real_mul_add(-band->t_per_m2, m2, 1), REAL(-1));
    PMEFloat shape = band->shape[PROLATE_BAND_TERMS - 1], slope = 0;
    BW_UNROLL
    for (int power = PROLATE_BAND_TERMS - 2; power >= 0; power--) {
        slope = real_mul_add(slope, t, shape);
        shape = real_mul_add(shape, t, band->shape[power]);
    }
    const PMEFloat spectrum = (1 + t) * shape;
    return m2 == 0 || spectrum == 0 ? 0 : 1 / m2 + band->t_per_m2 * (shape + (1 + t) * slope) / spectrum;
}

#endif
