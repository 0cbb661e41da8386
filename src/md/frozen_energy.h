/* The Coulomb and Lennard-Jones terms among frozen atoms alone. The pair loops take them with all the others,
 * and this takes them off again: they are a constant until the host moves such an atom or changes the cell.
 * So it is worked out on the host, for either back end. */
#ifndef BW_MD_FROZEN_ENERGY_H
#define BW_MD_FROZEN_ENERGY_H

#include "core/cell.h"
#include "core/energy.h"
#include "core/settings.h"
#include "core/topology.h"

typedef struct FrozenEnergy FrozenEnergy;

BW_BEGIN_C

/* The topology has frozen atoms. It and the settings outlive the result, and a change of either needs a new
 * one. */
bw_status frozen_energy_create(const Topology *topology, const Settings *settings, FrozenEnergy **frozen,
                               Error *error);
/* Takes NULL too. */
void frozen_energy_destroy(FrozenEnergy *frozen);

/* What is to be taken from an evaluation of the whole system. It is worked out anew only if a frozen atom or
 * the cell has changed, or for a virial. `cell` is NULL without one. */
bw_status frozen_energy_find(FrozenEnergy *frozen, DVec *position, const Cell *cell, unsigned wanted,
                             Energies *energies, Error *error);

/* Takes that from these energies, and zeroes the frozen atoms' forces. */
bw_status frozen_energy_correct(FrozenEnergy *frozen, DVec *position, const Cell *cell, unsigned wanted,
                                DVec *force, Energies *energies, Error *error);

BW_END_C

#endif
