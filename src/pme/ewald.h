/* The parts of an Ewald sum that do not depend on the positions. Both back ends take them from here. */
#ifndef BW_PME_EWALD_H
#define BW_PME_EWALD_H

#include "core/energy.h"
#include "core/settings.h"
#include "core/topology.h"

/* Each is 0 if its term is not asked for. */
typedef struct EwaldConstants {
    double self;       /* kcal/mol */
    double background; /* of the plasma that neutralises a net charge: kcal/mol times the volume */
    double tail;       /* Lennard-Jones beyond the cutoff: kcal/mol times the volume */
} EwaldConstants;

/* Adds to the energies and to the atomic virial. As in sander, the tail counts twice in the virial: once for
 * the volume, and once for the pairs that cross the cutoff. */
BW_INLINE void ewald_constants_add(const EwaldConstants *constants, double volume, Energies *energies)
{
    const double background = constants->background / volume, tail = constants->tail / volume;
    energies->term[ENERGY_COULOMB] += constants->self + background;
    energies->term[ENERGY_LJ] += tail;
    for (int d = XX; d <= ZZ; d++)
        energies->virial[d] -= 0.5 * background + tail;
}

/* `skipped` holds SKIP_ bits. */
BW_INLINE EwaldConstants ewald_constants_less(EwaldConstants constants, unsigned skipped)
{
    if (skipped & SKIP_RECIPROCAL)
        constants.self = constants.background = 0;
    if (skipped & SKIP_DIRECT)
        constants.tail = 0;
    return constants;
}

BW_BEGIN_C

/* For a prepared topology and settings. */
bw_status ewald_constants(const Topology *topology, const Settings *settings, EwaldConstants *constants,
                          Error *error);

/* Writes w(m) of one axis, by FFT index: settings->grid[axis] numbers. */
void pme_moduli(const PmeSettings *settings, int axis, double *moduli);

/* The beta at which erfc(beta cutoff) / cutoff equals the tolerance. */
double ewald_coefficient_for(double cutoff, double tolerance);

/* sander's grid size for an edge of this length in A. */
int pme_default_grid_size(double length, int axis);

/* A size of at least this, on which the FFT is fast. */
int pme_prolate_grid_size(double least);

BW_END_C

#endif
