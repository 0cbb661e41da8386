/* The generalized-Born formulas. Atom i has a core of radius a (its intrinsic radius less the offset), and
 * atom j descreens it as a sphere of radius s (its core times its screening factor) at distance r. */
#ifndef BW_GB_GB_MATH_H
#define BW_GB_GB_MATH_H

#include "core/fast_math.h"
#include "core/lj_math.h"

/* The neck term ends this far beyond contact, in A. */
#define NECK_REACH 6.8

/* The lanes of a warp take different cases, and do better to compute all and choose. */
#ifdef __CUDACC__
#define SELECT_WITHOUT_BRANCHES 1
#else
#define SELECT_WITHOUT_BRANCHES 0
#endif

/* A function of one variable, and its derivative. */
typedef struct Sloped {
    PMEFloat value, slope;
} Sloped;

BW_INLINE Sloped sloped(PMEFloat value, PMEFloat slope)
{
    const Sloped result = {value, slope};
    return result;
}

BW_INLINE PMEFloat quartic(PMEFloat t, double c0, double c1, double c2, double c3, double c4)
{
    return real_mul_add(real_mul_add(real_mul_add(real_mul_add(c4, t, c3), t, c2), t, c1), t, c0);
}

/* Five terms in (s/r)^2 of the integral over a whole sphere, for r > 4 s. The value comes times r, and the
 * slope times r^2. */
BW_INLINE Sloped descreening_terms(PMEFloat s_over_r)
{
    const PMEFloat t = s_over_r * s_over_r, leading = s_over_r * t;
    return sloped(leading * quartic(t, 1.0 / 3, 2.0 / 5, 3.0 / 7, 4.0 / 9, 5.0 / 11),
                  leading * quartic(t, -4.0 / 3, -12.0 / 5, -24.0 / 7, -40.0 / 9, -60.0 / 11));
}

BW_INLINE Sloped descreening_series(PMEFloat inverse_r, PMEFloat s)
{
    const Sloped terms = descreening_terms(s * inverse_r);
    return sloped(terms.value * inverse_r, terms.slope * (inverse_r * inverse_r));
}

/* The integral of 1/(4 pi x^4) over the part of the sphere whose distance x from i lies between a and
 * radius_cutoff. The sphere covers a share (s^2 - (x - r)^2) / (4 r x) of each shell between |r - s| and r +
 * s, and the whole of each shell inside s - r. That share is continuous wherever a limit moves with r, so the
 * limits add nothing to the slope. */
BW_INLINE Sloped descreening_exact(PMEFloat r, PMEFloat inverse_r, PMEFloat a, PMEFloat s,
                                   PMEFloat radius_cutoff)
{
    const PMEFloat lower = real_max(a, real_abs(r - s));
    const PMEFloat upper = real_max(lower, real_min(r + s, radius_cutoff));
    const PMEFloat inverse_product = fast_inverse(lower * upper);
    const PMEFloat first = (upper - lower) * inverse_product;                      /* of dx / x^2 */
    const PMEFloat second = REAL(0.5) * first * (upper + lower) * inverse_product; /* of dx / x^3 */
    const PMEFloat logarithm = fast_log(upper > lower ? lower * lower * inverse_product : 1);
    const PMEFloat inside = real_mul_add(-upper, inverse_product, fast_inverse(a));
    const PMEFloat whole_shells = s - r > a ? inside : 0;
    const PMEFloat quarter = REAL(0.25) * inverse_r;
    return sloped(real_mul_add(quarter, real_mul_add((s - r) * (s + r), second, logarithm),
                               real_mul_add(0.5, first, whole_shells)),
                  -quarter * inverse_r * real_mul_add(real_mul_add(s, s, r * r), second, logarithm));
}

/* What j takes from i's inverse Born radius; Hawkins, Cramer and Truhlar (1996). Total for r > 0, a > 0 and
 * any s. As in AMBER, whose parameters were fitted that way, a distant sphere (r > 4 s) counts whole even if
 * it reaches into i's core, and so does one of negative radius, with a negative sign. */
BW_INLINE Sloped gb_descreening(PMEFloat r, PMEFloat inverse_r, PMEFloat a, PMEFloat s,
                                PMEFloat radius_cutoff)
{
    const int within = r <= radius_cutoff + s;
    const int distant = r > 4 * s && r <= radius_cutoff - s;
    const Sloped series = descreening_series(inverse_r, s);
    Sloped exact = {0, 0};
    if (SELECT_WITHOUT_BRANCHES || !distant)
        exact = descreening_exact(r, inverse_r, a, s, radius_cutoff);
    const PMEFloat value = distant ? series.value : exact.value;
    const PMEFloat slope = distant ? series.slope : exact.slope;
    return sloped(within ? value : 0, within ? slope : 0);
}

/* The neck between two atoms, which peaks at `height` for r = `peak`; Mongan et al. (2007). */
BW_INLINE Sloped gb_neck(PMEFloat r, PMEFloat peak, PMEFloat height)
{
    const PMEFloat u = r - peak, u2 = u * u, u4 = u2 * u2;
    const PMEFloat inverse = fast_inverse(real_mul_add(real_mul_add(0.3, u4, 1), u2, 1));
    const PMEFloat value = height * inverse;
    return sloped(value, -value * inverse * u * real_mul_add(1.8, u4, 2));
}

/* The Born radius as a function of the descreening sum, for igb=1. It may come out negative. */
BW_INLINE Sloped born_radius_plain(PMEFloat sum, PMEFloat a)
{
    const PMEFloat born = a * fast_inverse(real_mul_add(-a, sum, 1));
    return sloped(born, born * born);
}

/* 1/B = 1/a - tanh(alpha psi - beta psi^2 + gamma psi^3) / (a + offset), with psi = a sum; Onufriev, Bashford
 * and Case (2004). Written in 1 - tanh, so that nothing cancels for a buried atom. */
BW_INLINE Sloped born_radius_rescaled(PMEFloat sum, PMEFloat a, PMEFloat offset, PMEFloat alpha,
                                      PMEFloat beta, PMEFloat gamma)
{
    const PMEFloat psi = a * sum;
    const PMEFloat rest = 2 * fast_inverse(1 + fast_exp(2 * psi * (alpha - psi * (beta - gamma * psi))));
    const PMEFloat inverse = fast_inverse(offset + a * rest);
    const PMEFloat born = a * (a + offset) * inverse;
    const PMEFloat steepness = alpha - psi * (2 * beta - 3 * gamma * psi);
    return sloped(born, born * a * a * inverse * rest * (2 - rest) * steepness);
}

typedef struct GbPair {
    PairTerm term;
    PMEFloat born_force; /* 2 B dE/dB, which is the same for either atom */
} GbPair;

/* -qq (1 - dielectric_ratio exp(-kappa f)) / f; Still et al. (1990), with the salt term of Srinivasan et al.
 * (1999). qq is divided by the solute's dielectric. At r = 0 the energy is twice an atom's self energy, and
 * the Born force is the self term's. */
BW_INLINE GbPair gb_pair(PMEFloat r2, PMEFloat qq, PMEFloat born_product, PMEFloat kappa,
                         PMEFloat dielectric_ratio)
{
    const PMEFloat damping = real_exp(-r2 / (4 * born_product));
    const PMEFloat f2 = r2 + born_product * damping, inverse_f = real_rsqrt(f2);
    const PMEFloat kappa_f = kappa * f2 * inverse_f;
    const PMEFloat screened = kappa > 0 ? dielectric_ratio * real_exp(-kappa_f) : dielectric_ratio;
    const PMEFloat slope = qq * (1 - screened * (1 + kappa_f)) * inverse_f * inverse_f * inverse_f; /* E'/f */
    const GbPair pair = {pair_term(-qq * (1 - screened) * inverse_f, -slope * (1 - damping / 4)),
                         slope * damping * (born_product + r2 / 4)};
    return pair;
}

/* The area of sphere i that lies inside sphere j; Weiser, Shenkin and Still (1999). The slope is divided by
 * r. */
BW_INLINE Sloped lcpo_overlap(PMEFloat r2, PMEFloat radius_i, PMEFloat radius_j)
{
    const PMEFloat inverse_r = real_rsqrt(r2), rim = REAL(3.14159265358979323846) * radius_i;
    const PMEFloat shift = (radius_i * radius_i - radius_j * radius_j) * inverse_r;
    return sloped(rim * (2 * radius_i - r2 * inverse_r - shift), rim * (shift * inverse_r - 1) * inverse_r);
}

#endif
