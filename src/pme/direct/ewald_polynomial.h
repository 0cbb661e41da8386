/* Polynomials that stand in for erf and exp in the CPU's pair loop, where they vectorise. With
 * t = r^2 t_per_r2 - 1, which runs from -1 to 1 inside the cutoff, a pair's direct Ewald term has
 *     energy = q q (1/r + energy(t)),   scale = q q (1/r^3 + scale(t)).
 * Both are entire functions of r^2, so Chebyshev interpolation converges fast. */
#ifndef BW_PME_DIRECT_EWALD_POLYNOMIAL_H
#define BW_PME_DIRECT_EWALD_POLYNOMIAL_H

#include "pme/splitting.h"

enum {
    EWALD_FIT_TERMS = 20
};

/* A fit is used if its error is below this share of the bare Coulomb energy and force at the cutoff. */
#define EWALD_FIT_TOLERANCE 1e-9

typedef struct EwaldFit {
    int usable; /* not for beta cutoff above about 3.7, a direct-sum tolerance of 2e-8 */
    double t_per_r2;
    double energy[EWALD_FIT_TERMS], scale[EWALD_FIT_TERMS]; /* by power of t */
} EwaldFit;

EwaldFit ewald_fit(double beta, double cutoff);

/* The prolate splitting is a polynomial already, so this is exact and always usable. */
EwaldFit ewald_fit_prolate(const ExactProlatePairs *pairs);

#endif
