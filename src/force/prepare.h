/* Set-up that both back ends share: from what a user gave to exactly what is computed. */
#ifndef BW_FORCE_PREPARE_H
#define BW_FORCE_PREPARE_H

#include "core/cell.h"
#include "core/settings.h"
#include "core/topology.h"

BW_BEGIN_C

/* Validates the settings and replaces each "0: default" by its value: the cutoff (INFINITY for none), the
 * Ewald coefficient and the grid. A force switch turns the tail correction off, as in sander. Checks the
 * cell, which is NULL unless SOLVENT_PME, against the cutoff. */
bw_status settings_prepare(Settings *settings, const Cell *cell, Error *error);

/* Makes the topology that a back end takes as it stands. In `prepared`:
 * - extra points, constraints and molecules are derived;
 * - exclusions and 1-4 pairs follow sander's rules for this solvent, extra points included;
 * - bonded terms that are not asked for, are omitted, have k = 0, involve extra points or join only frozen
 *   atoms are gone; but GB's surface term counts bonds, so with it such bonds between real atoms stay,
 *   with k = 0;
 * - twins are one particle (force/alchemy.h), and terms that join the two regions are gone;
 * - a restraint on an extra point stays, with weight 0;
 * - lj_c is NULL unless the r^-4 term is used, which a prmtop's is not under GB;
 * - charges are as topology_prepare_charges leaves them.
 * The back ends still obey TERM_LJ, TERM_COULOMB, TERM_GB and TERM_SURFACE, and GB's solute dielectric. */
bw_status topology_prepare(const Topology *given, const Settings *settings, Topology *prepared, Error *error);

/* Writes prepared->charge: without GB, the dielectric is folded in, and a net charge under 0.01 e is removed
 * if the settings ask for that and the system is not alchemical.
 */
void topology_prepare_charges(const double *given, const Settings *settings, Topology *prepared);

BW_END_C

#endif
