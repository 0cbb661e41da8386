/* The GPU's direct sum takes the Ewald term as q q / r less a smooth part, which a ratio of polynomials in
 * r^2 gives with no exponential or error function. With s = (beta r)^2 and u from 0 to 1:
 *
 *     erf(beta r) / r           = beta   2/sqrt(pi) integral of exp(-s u^2) du
 *     -d/dr of that, over r     = beta^3 4/sqrt(pi) integral of u^2 exp(-s u^2) du
 *
 * The coefficients are minimax fits (Lawson's iteration) up to RATIONAL_RANGE; the second is weighted by
 * sqrt(s), as a force is. */
#ifndef BW_PME_DIRECT_EWALD_RATIONAL_H
#define BW_PME_DIRECT_EWALD_RATIONAL_H

#include "core/fast_math.h"

/* The largest beta r covered: enough for dsum_tol = 1e-6 at any cutoff from 5 A. */
#define RATIONAL_RANGE 3.25

/* Lowest power of r^2 first. Each denominator's leading coefficient is 1, and left out. */
typedef struct EwaldRationals {
    float force_numerator[5], force_denominator[4];
    float energy_numerator[5], energy_denominator[5];
} EwaldRationals;

static inline EwaldRationals ewald_rationals(double beta)
{
    const double force_numerator[5] = {7.522522577255e-01, -3.319847479180e-02, 1.579947526003e-02,
                                       -2.449846775240e-04, 8.083231802339e-06};
    const double force_denominator[5] = {1, 5.558461411441e-01, 1.403330776671e-01, 2.010993273890e-02,
                                         1.736974586411e-03};
    const double energy_numerator[5] = {1.128379152155e+00, 2.082925538330e-01, 5.207799241765e-02,
                                        4.020442658820e-03, 1.775982140763e-04};
    const double energy_denominator[6] = {1,
                                          5.179272756836e-01,
                                          1.187986726152e-01,
                                          1.517134665897e-02,
                                          1.046589368876e-03,
                                          1.257414579948e-05};
    EwaldRationals ratio;
    for (int n = 0; n < 5; n++) {
        const double force_scale = pow(beta, 2 * n - 8) / force_denominator[4];
        const double energy_scale = pow(beta, 2 * n - 10) / energy_denominator[5];
        ratio.force_numerator[n] = (float)(beta * beta * beta * force_numerator[n] * force_scale);
        if (n < 4)
            ratio.force_denominator[n] = (float)(force_denominator[n] * force_scale);
        ratio.energy_numerator[n] = (float)(beta * energy_numerator[n] * energy_scale);
        ratio.energy_denominator[n] = (float)(energy_denominator[n] * energy_scale);
    }
    return ratio;
}

BW_INLINE float quartic(const float c[5], float x)
{
    return fmaf(fmaf(fmaf(fmaf(c[4], x, c[3]), x, c[2]), x, c[1]), x, c[0]);
}

/* PairTerm.scale of erfc(beta r) / r, given 1/r^3. */
BW_INLINE float rational_ewald_scale(const EwaldRationals *ratio, float r2, float inverse_r3)
{
    const float *d = ratio->force_denominator;
    const float denominator = fmaf(fmaf(fmaf(r2 + d[3], r2, d[2]), r2, d[1]), r2, d[0]);
    return fmaf(-quartic(ratio->force_numerator, r2), fast_inverse(denominator), inverse_r3);
}

/* erfc(beta r) / r, given 1/r. */
BW_INLINE float rational_ewald_energy(const EwaldRationals *ratio, float r2, float inverse_r)
{
    const float *d = ratio->energy_denominator;
    const float denominator = fmaf(fmaf(fmaf(fmaf(r2 + d[4], r2, d[3]), r2, d[2]), r2, d[1]), r2, d[0]);
    return fmaf(-quartic(ratio->energy_numerator, r2), fast_inverse(denominator), inverse_r);
}

#endif
