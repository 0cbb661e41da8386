/* Each atom's share of every energy term. The shares add up to the terms of an evaluation.
 *
 * A listed term is shared equally among its atoms, and a pair's term between the two. Under PME an atom has
 * half its charge times its potential, which shares out the grid's sum, the self energy, the excluded pairs
 * and the background; and half of its pairs beyond the cutoff in the tail correction. An NMR restraint is
 * shared equally among its points, and a point by mass. */
#ifndef BW_ANALYSIS_SHARES_H
#define BW_ANALYSIS_SHARES_H

#include "analysis/ledger.h"
#include "analysis/scene.h"

/* Under PME the ledger has one column. */
bw_status shares_book(const Scene *scene, const Ledger *ledger, Error *error);

/* `energy` has an entry for each atom, zero at first. */
bw_status shares_of_atoms(const Scene *scene, TermEnergies *energy, Error *error);

/* The whole surface term. */
bw_status shares_total_surface(const Scene *scene, double *energy, Error *error);

#endif
