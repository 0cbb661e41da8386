/* What a force evaluation yields besides forces. */
#ifndef BW_CORE_ENERGY_H
#define BW_CORE_ENERGY_H

#include "core/nmr_restraint.h"

typedef enum EnergyTerm {
    ENERGY_BOND,
    ENERGY_ANGLE,
    ENERGY_TORSION,
    ENERGY_UREY_BRADLEY,
    ENERGY_IMPROPER, /* CHARMM's harmonic form; AMBER's impropers are torsions */
    ENERGY_CMAP,
    ENERGY_LJ_14,
    ENERGY_COULOMB_14,
    ENERGY_LJ,      /* with the tail correction and the r^-4 term */
    ENERGY_COULOMB, /* under PME the whole Ewald sum */
    ENERGY_GB,
    ENERGY_SURFACE,
    ENERGY_RESTRAINT,
    ENERGY_TERMS
} EnergyTerm;

enum {
    XX,
    YY,
    ZZ,
    XY,
    XZ,
    YZ,
    TENSOR_SIZE
};

/* Bits of an evaluation's `wanted`. Forces are always computed. */
enum {
    WANT_ENERGY = 1,
    WANT_VIRIAL = 2,
    /* Under PME, for an engine's evaluate alone. The reciprocal part has the excluded pairs, and the direct
     * part all terms that are not Ewald's. */
    SKIP_DIRECT = 4,
    SKIP_RECIPROCAL = 8,
    SKIP_BITS = SKIP_DIRECT | SKIP_RECIPROCAL
};

typedef struct Energies {
    double term[ENERGY_TERMS];
    /* Periodic systems only. The atomic virial with AMBER's sign and factor, -1/2 sum r (x) f, over all terms
     * but restraints, with the Lennard-Jones tail as sander counts it. */
    double virial[TENSOR_SIZE];
    /* Its diagonal with molecules taken as rigid: virial + 1/2 sum (r - centre of mass) f. NaN if a molecule
     * is bonded to its own image. */
    double molecular_virial[3];
    double nmr[NMR_ENERGIES]; /* the parts of ENERGY_RESTRAINT that NMR restraints make up */
} Energies;

BW_INLINE double potential_energy(const Energies *energies)
{
    double sum = 0;
    for (int term = 0; term < ENERGY_TERMS; term++)
        sum += energies->term[term];
    return sum;
}

#endif
