/* How the Ewald sum splits 1/r between the pairs and the grid: by a Gaussian (pme/pme_math.h) or by a prolate
 * function (pme/prolate_math.h). */
#ifndef BW_PME_SPLITTING_H
#define BW_PME_SPLITTING_H

#include "core/settings.h"
#include "core/status.h"
#include "pme/pme_math.h"
#include "pme/prolate_math.h"

/* The largest beta times the cutoff whose force at the cutoff a window of degree 14 can match: that of
 * dsum_tol = 1e-6 at any cutoff from 5 A. */
#define PROLATE_RANGE 3.25
#define PROLATE_LEAST_RANGE 1.5 /* below it, prolate_bandwidth does not hold */

typedef struct Splitting {
    int is_prolate;
    double beta;             /* of the Gaussian; if prolate, of the one with the same self term */
    ExactProlatePairs pairs; /* these two are zero unless it is prolate */
    ExactProlateBand band;
} Splitting;

BW_BEGIN_C

/* These take prepared settings. */
Splitting splitting_of(const Settings *settings);

/* The prolate function's c. */
double prolate_bandwidth(const Settings *settings);

/* How many times coarser than the Gaussian's the grid may be, for the same force error. */
double splitting_coarseness(const Settings *settings);

/* The potential of the plasma that neutralises this net charge, in a cell of this volume, times `charge`. */
double splitting_background(const Splitting *splitting, double net, double charge, double volume);

/* The window's spectrum, also beyond the band, at a wave number in 1/A. */
double prolate_whole_spectrum(const ExactProlatePairs *pairs, double wave_number);

BW_END_C

/* The wave number at which the band ends, in 1/A. */
static inline double prolate_band_edge(const ExactProlateBand *band)
{
    return 2 * PI * sqrt(2 / band->t_per_m2);
}

#if !defined(__CUDACC__) || defined(BW_DOUBLE_KERNELS)

BW_INLINE PairTerm splitting_direct_term(const Splitting *splitting, double r2, double charge_product)
{
    return splitting->is_prolate ? prolate_direct_term(r2, charge_product, &splitting->pairs)
                                 : ewald_direct_term(r2, charge_product, splitting->beta);
}

BW_INLINE PairTerm splitting_excluded_term(const Splitting *splitting, double r2, double charge_product)
{
    return splitting->is_prolate ? prolate_excluded_term(r2, charge_product, &splitting->pairs)
                                 : ewald_excluded_term(r2, charge_product, splitting->beta);
}

BW_INLINE double splitting_influence(const Splitting *splitting, double m2, double moduli, double volume)
{
    if (!splitting->is_prolate)
        return pme_influence(m2, moduli, splitting->beta, volume);
    return m2 == 0 ? 0 : moduli * prolate_spectrum(m2, &splitting->band) / (PI * volume * m2);
}

BW_INLINE double splitting_virial_factor(const Splitting *splitting, double m2)
{
    return splitting->is_prolate ? prolate_virial_factor(m2, &splitting->band)
                                 : pme_virial_factor(m2, splitting->beta);
}

#endif

#endif
