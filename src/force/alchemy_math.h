/* Alchemy's weights and soft pairs; Steinbrecher, Joung and Case (2011).
 *
 * Lambda gives a progress w from 0 to 1. An end state has faded by t, which is w for the first and 1 - w for
 * the second: its terms weigh 1 - t, and its soft pairs are softened by t. */
#ifndef BW_FORCE_ALCHEMY_MATH_H
#define BW_FORCE_ALCHEMY_MATH_H

#include "pme/pme_math.h"

BW_INLINE double alchemy_progress(double lambda, int has_smoothstep)
{
    return has_smoothstep ? lambda * lambda * lambda * (10 + lambda * (6 * lambda - 15)) : lambda;
}

/* dw / dlambda */
BW_INLINE double alchemy_progress_slope(double lambda, int has_smoothstep)
{
    return has_smoothstep ? 30 * lambda * lambda * (1 - lambda) * (1 - lambda) : 1;
}

/* `side` is 0 for the first end state, and 1 for the second. */
BW_INLINE double alchemy_fading(double progress, int side)
{
    return side == 0 ? progress : 1 - progress;
}

/* dt / dw */
BW_INLINE double alchemy_fading_slope(int side)
{
    return side == 0 ? 1 : -1;
}

/* What becomes of a term that touches a perturbed atom. */
typedef enum Mixing {
    MIXING_NONE,   /* whole at every lambda */
    MIXING_LINEAR, /* weighed with its end state */
    MIXING_SOFT    /* weighed and softened */
} Mixing;

/* Each takes the number of soft atoms in the pair, and gti_add_sc. */

BW_INLINE Mixing lj_mixing(int soft_atoms)
{
    return soft_atoms == 0 ? MIXING_LINEAR : soft_atoms == 1 ? MIXING_SOFT : MIXING_NONE;
}

BW_INLINE Mixing coulomb_mixing(int soft_atoms, int mixed_soft_terms)
{
    return soft_atoms == 2 && mixed_soft_terms == 2 ? MIXING_SOFT : lj_mixing(soft_atoms);
}

BW_INLINE Mixing lj14_mixing(int soft_atoms, int mixed_soft_terms)
{
    return soft_atoms < 2 && soft_atoms <= mixed_soft_terms ? MIXING_LINEAR : MIXING_NONE;
}

BW_INLINE Mixing coulomb14_mixing(int soft_atoms, int mixed_soft_terms)
{
    return soft_atoms <= mixed_soft_terms ? MIXING_LINEAR : MIXING_NONE;
}

typedef struct SoftTerm {
    PairTerm term;
    PMEFloat slope; /* dE / dt */
} SoftTerm;

/* a/R^12 - b/R^6, with R^6 = r^6 + softness t a/b. A pair without attraction has no sigma to soften by. */
BW_INLINE SoftTerm soft_lj_term(PMEFloat r2, PMEFloat a, PMEFloat b, PMEFloat softness, PMEFloat fading)
{
    SoftTerm soft = {{0, 0}, 0};
    if (a == 0 && b == 0)
        return soft;
    const PMEFloat shift = b > 0 ? softness * a / b : 0;
    const PMEFloat inverse = 1 / (r2 * r2 * r2 + shift * fading);
    const PMEFloat fall = (2 * a * inverse - b) * inverse * inverse; /* -dE / dR^6 */
    soft.term = pair_term((a * inverse - b) * inverse, 6 * r2 * r2 * fall);
    soft.slope = -shift * fall;
    return soft;
}

/* q q erfc(beta r), which does not depend on lambda. Without a cell beta is 0. At r = 0 it has a cusp, and is
 * given no force. */
BW_INLINE PairTerm screened_charges(PMEFloat r2, PMEFloat charge_product, PMEFloat beta)
{
    const PMEFloat r = real_sqrt(r2), x = beta * r;
    const PMEFloat fall = charge_product * REAL(TWO_OVER_SQRT_PI) * beta * real_exp(-x * x);
    return pair_term(charge_product * real_erfc(x), r > 0 ? fall / r : 0);
}

/* That over D, with D^2 = r^2 + softness t. */
BW_INLINE SoftTerm soft_coulomb_term(PMEFloat r2, PairTerm screened, PMEFloat softness, PMEFloat fading)
{
    SoftTerm soft = {{0, 0}, 0};
    if (screened.energy == 0)
        return soft;
    const PMEFloat inverse = real_rsqrt(r2 + softness * fading);
    const PMEFloat energy = screened.energy * inverse, fall = energy * inverse * inverse;
    soft.term = pair_term(energy, screened.scale * inverse + fall);
    soft.slope = REAL(-0.5) * softness * fall;
    return soft;
}

#endif
