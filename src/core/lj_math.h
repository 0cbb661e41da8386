/* Lennard-Jones pair terms. Each takes 1/r^2, which its caller has at hand. */
#ifndef BW_CORE_LJ_MATH_H
#define BW_CORE_LJ_MATH_H

#include "core/precision.h"

/* A central force: on atom i it is scale (r_i - r_j), so scale = -(dE/dr) / r. */
typedef struct PairTerm {
    PMEFloat energy, scale;
} PairTerm;

BW_INLINE PairTerm pair_term(PMEFloat energy, PMEFloat scale)
{
    const PairTerm term = {energy, scale};
    return term;
}

BW_INLINE PairTerm pair_term_add(PairTerm a, PairTerm b)
{
    return pair_term(a.energy + b.energy, a.scale + b.scale);
}

/* a/r^12 - b/r^6 */
BW_INLINE PairTerm lj_term(PMEFloat inverse_r2, PMEFloat a, PMEFloat b)
{
    const PMEFloat inverse_r6 = inverse_r2 * inverse_r2 * inverse_r2;
    const PMEFloat repulsion = a * inverse_r6;
    return pair_term((repulsion - b) * inverse_r6, (12 * repulsion - 6 * b) * inverse_r6 * inverse_r2);
}

/* -c/r^4, the ion-induced dipole term of Li and Merz (2014). It is truncated and never switched. */
BW_INLINE PairTerm lj_r4_term(PMEFloat inverse_r2, PMEFloat c)
{
    const PMEFloat energy = -c * inverse_r2 * inverse_r2;
    return pair_term(energy, 4 * energy * inverse_r2);
}

/* Constants of CHARMM's force switch; Steinbach and Brooks (1994). It holds PMEFloat, so a .c file and a .cu
 * file each make their own. */
typedef struct ForceSwitch {
    PMEFloat inverse_on2;
    PMEFloat inverse_off3, inverse_off6;
    PMEFloat gain6, gain12;   /* between the two radii */
    PMEFloat shift6, shift12; /* inside the inner one */
} ForceSwitch;

/* 0 < on < off, and off is finite. */
BW_INLINE ForceSwitch force_switch_between(double on, double off)
{
    const double on3 = on * on * on, off3 = off * off * off;
    const ForceSwitch constants = {REAL(1 / (on * on)),
                                   REAL(1 / off3),
                                   REAL(1 / (off3 * off3)),
                                   REAL(off3 / (off3 - on3)),
                                   REAL(off3 * off3 / (off3 * off3 - on3 * on3)),
                                   REAL(1 / (on3 * off3)),
                                   REAL(1 / (on3 * on3 * off3 * off3))};
    return constants;
}

/* The 12-6 term with its force taken smoothly to zero at the outer radius, which r does not exceed. */
BW_INLINE PairTerm lj_switched_term(PMEFloat inverse_r, PMEFloat a, PMEFloat b, ForceSwitch constants)
{
    const PMEFloat inverse_r2 = inverse_r * inverse_r;
    const PMEFloat inverse_r3 = inverse_r2 * inverse_r, inverse_r6 = inverse_r3 * inverse_r3;
    const int switching = inverse_r2 < constants.inverse_on2;
    const PMEFloat gap3 = inverse_r3 - (switching ? constants.inverse_off3 : 0);
    const PMEFloat gap6 = inverse_r6 - (switching ? constants.inverse_off6 : 0);
    const PMEFloat attraction = b * gap3 * (switching ? constants.gain6 : 1);
    const PMEFloat repulsion = a * gap6 * (switching ? constants.gain12 : 1);
    const PMEFloat shift = b * constants.shift6 - a * constants.shift12;
    return pair_term(repulsion * gap6 - attraction * gap3 + (switching ? 0 : shift),
                     (12 * repulsion * inverse_r6 - 6 * attraction * inverse_r3) * inverse_r2);
}

#endif
