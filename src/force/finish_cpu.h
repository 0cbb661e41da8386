/* What follows the sum over all work units, on one thread. */
#ifndef BW_FORCE_FINISH_CPU_H
#define BW_FORCE_FINISH_CPU_H

#include "core/accumulator_cpu.h"
#include "core/home.h"
#include "core/settings.h"
#include "core/topology.h"

/* Here a second twin counts as an extra point, whose frame is the first. */

/* Puts each extra point where its frame says. */
void extra_points_place(const Topology *topology, Home home, DVec *position);

/* Moves the forces on extra points to their frames, and corrects the virial to match. */
void extra_points_hand_over(const Topology *topology, Home home, const DVec *position,
                            ForceAccumulator *accumulator);

/* That for the twins alone. */
void twins_hand_over(const Topology *topology, ForceAccumulator *accumulator);

/* Adds up the forces on all atoms. */
void sum_net_force(const Topology *topology, const ForceAccumulator *accumulator, Fixed net[3]);
/* Subtracts the mean force from every atom but the extra points, which have handed theirs over. */
void remove_net_force(const Topology *topology, const Fixed net[3], ForceAccumulator *accumulator);

/* Writes energies->molecular_virial, from energies->virial and the forces that it stands for. */
void derive_molecular_virial(const Topology *topology, const DVec *position,
                             const ForceAccumulator *accumulator, Energies *energies);

/* Returns the energy in the electric field, and adds its forces unless `accumulator` is NULL. */
Sum field_add(const Topology *topology, const Settings *settings, Home home, const DVec *position,
              ForceAccumulator *accumulator);

#endif
