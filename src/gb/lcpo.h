/* Parameters of the surface term: linear combinations of pairwise overlaps (LCPO), after Weiser, Shenkin and
 * Still (1999). With A_ij the area of sphere i inside sphere j, and T_ij the sum of A_jk over the neighbours
 * k that i and j share, atom i has the energy
 *
 *     alone + sum over neighbours j of (pair A_ij + triple T_ij + product A_ij T_ij),
 *
 * or none if it has no neighbours. */
#ifndef BW_GB_LCPO_H
#define BW_GB_LCPO_H

#include "core/settings.h"
#include "core/topology.h"

enum {
    /* More heavy atoms than diamond packs within reach of one. Beyond it the system has collapsed, which is
     * reported as FAULT_FORCE. */
    LCPO_MAX_NEIGHBOURS = 256
};

#define LCPO_MAX_RADIUS 3.3

/* The weights include the surface tension. */
typedef struct LcpoAtom {
    double radius; /* with the probe; 0 for an atom that takes no part, such as a hydrogen */
    double alone, pair, triple, product;
} LcpoAtom;

BW_BEGIN_C

/* Fills atom[atom_count]. The topology holds all its bonds, whether or not they have an energy. */
bw_status lcpo_assign(const Topology *topology, const Settings *settings, LcpoAtom *atom, Error *error);

BW_END_C

#endif
