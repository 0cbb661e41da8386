/* Smooth particle-mesh Ewald; Essmann and others (1995). `beta` is the Ewald coefficient. */
#ifndef BW_PME_PME_MATH_H
#define BW_PME_PME_MATH_H

#include "core/lj_math.h"
#include "core/units.h"

#define TWO_OVER_SQRT_PI 1.12837916709551257390

enum {
    PME_MAX_ORDER = 6
};

/* q q erfc(beta r) / r */
BW_INLINE PairTerm ewald_direct_term(PMEFloat r2, PMEFloat charge_product, PMEFloat beta)
{
    const PMEFloat inverse_r = real_rsqrt(r2), x = beta * r2 * inverse_r;
    const PMEFloat energy = charge_product * real_erfc(x) * inverse_r;
    const PMEFloat gaussian = charge_product * REAL(TWO_OVER_SQRT_PI) * beta * real_exp(-x * x);
    return pair_term(energy, (energy + gaussian) * inverse_r * inverse_r);
}

/* -q q erf(beta r) / r, which takes an excluded pair out of the reciprocal sum. It has no cutoff. The closed
 * form of the force cancels at short range, where a Taylor series in (beta r)^2 takes over. */
BW_INLINE PairTerm ewald_excluded_term(PMEFloat r2, PMEFloat charge_product, PMEFloat beta)
{
    const PMEFloat z = beta * beta * r2, contact = charge_product * REAL(TWO_OVER_SQRT_PI) * beta;
    if (z < REAL(0.5)) {
        PMEFloat value = 0, slope = 0;
        BW_UNROLL
        for (int n = sizeof(PMEFloat) == sizeof(float) ? 8 : 14; n >= 0; n--) {
            const PMEFloat ratio = z * REAL(-1.0 / (n + 1));
            value = value * ratio + REAL(1.0 / (2 * n + 1));
            slope = slope * ratio + REAL(2.0 / (2 * n + 3));
        }
        return pair_term(-contact * value, -contact * beta * beta * slope);
    }
    const PMEFloat inverse_r = real_rsqrt(r2);
    const PMEFloat energy = -charge_product * real_erf(beta * r2 * inverse_r) * inverse_r;
    return pair_term(energy, (energy + contact * real_exp(-z)) * inverse_r * inverse_r);
}

/* An atom's B-spline weights along one axis. With u = K (fractional coordinate + 1/2), entry j belongs to
 * grid node floor(u) - (order - 1) + j, modulo K. */
typedef struct Spline {
    PMEFloat weight[PME_MAX_ORDER];
    PMEFloat slope[PME_MAX_ORDER]; /* d weight / du */
} Spline;

/* `fraction` is u - floor(u). Give a constant order, and the arrays stay in registers. */
BW_INLINE Spline spline_at(PMEFloat fraction, int order)
{
    Spline spline = {{1, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0}};
    BW_UNROLL
    for (int degree = 1; degree < PME_MAX_ORDER; degree++) {
        if (degree >= order)
            break;
        BW_UNROLL
        for (int j = PME_MAX_ORDER - 1; j >= 0; j--) {
            if (j > degree)
                continue;
            const PMEFloat below = j > 0 ? spline.weight[j - 1] : 0, here = spline.weight[j];
            const PMEFloat rising = j > 0 ? (fraction + (PMEFloat)(degree - j)) * below : 0;
            const PMEFloat falling = j < degree ? ((PMEFloat)(j + 1) - fraction) * here : 0;
            spline.slope[j] = below - here;
            spline.weight[j] = (rising + falling) * REAL(1.0 / degree);
        }
    }
    return spline;
}

/* The signed frequency m of an FFT's index. */
BW_INLINE int pme_frequency(int index, int size)
{
    return 2 * index <= size ? index : index - size;
}

/* For the reciprocal vector M = sum of m_d reciprocal[d], given m2 = M^2 and moduli = w(m1) w(m2) w(m3).
 * The energy is 1/2 sum influence |FFT(Q)|^2, and the potential on the grid is the unnormalised inverse FFT
 * of influence FFT(Q). */
BW_INLINE PMEFloat pme_influence(PMEFloat m2, PMEFloat moduli, PMEFloat beta, PMEFloat volume)
{
    return m2 == 0 ? 0 : moduli * real_exp(-REAL(PI * PI) / (beta * beta) * m2) / (REAL(PI) * volume * m2);
}

/* A mode of energy E adds E (factor M_a M_b - delta_ab / 2) to component ab of AMBER's virial. */
BW_INLINE PMEFloat pme_virial_factor(PMEFloat m2, PMEFloat beta)
{
    return m2 == 0 ? 0 : 1 / m2 + REAL(PI * PI) / (beta * beta);
}

#endif
