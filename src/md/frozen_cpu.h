/* The Coulomb and Lennard-Jones terms among frozen atoms alone. The pair loops take them with all the others,
 * and this takes them off again: they are a constant until the host moves such an atom or changes the cell.
 */
#ifndef BW_MD_FROZEN_CPU_H
#define BW_MD_FROZEN_CPU_H

#include "force/force_cpu.h"

typedef struct FrozenCpu FrozenCpu;

/* The topology has frozen atoms. It and the settings outlive the result, and a change of either needs a new
 * one. */
bw_status frozen_cpu_create(const Topology *topology, const Settings *settings, FrozenCpu **frozen,
                            Error *error);
/* Takes NULL too. */
void frozen_cpu_destroy(FrozenCpu *frozen);

/* The frozen atoms or the cell have changed. */
void frozen_cpu_forget(FrozenCpu *frozen);

/* Corrects what `whole` gave for this input, and zeroes the frozen atoms' forces. */
bw_status frozen_cpu_correct(FrozenCpu *frozen, const ForceCpu *whole, const ForceInput *input, DVec *force,
                             Energies *energies, Error *error);

#endif
