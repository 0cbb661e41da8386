/* What follows the sum over all work units, on one thread. */
#ifndef BW_FORCE_FINISH_CPU_H
#define BW_FORCE_FINISH_CPU_H

#include "core/accumulator_cpu.h"
#include "core/topology.h"

/* Moves the forces on extra points to their frames, and corrects the virial to match. */
void extra_points_hand_over(const Topology *topology, const DVec *position, ForceAccumulator *accumulator);

/* Subtracts the mean force from every atom but the extra points, which have handed theirs over. */
void remove_net_force(const Topology *topology, ForceAccumulator *accumulator);

/* Writes energies->molecular_virial, from energies->virial and the forces that it stands for. */
void derive_molecular_virial(const Topology *topology, const DVec *position,
                             const ForceAccumulator *accumulator, Energies *energies);

#endif
