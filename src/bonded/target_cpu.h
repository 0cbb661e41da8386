/* Targeted dynamics on the CPU: a spring on the rmsd from the topology's target structure. */
#ifndef BW_BONDED_TARGET_CPU_H
#define BW_BONDED_TARGET_CPU_H

#include "core/accumulator_cpu.h"
#include "core/topology.h"

/* Refuses a target whose counted atoms, or whose fitted ones, have no mass. */
bw_status target_validate(const Topology *topology, int has_barostat, Error *error);

/* From the positions of all atoms. Returns the rmsd. */
double target_add(const Topology *topology, const DVec *position, double force_constant, double target_rmsd,
                  ForceAccumulator *accumulator);

#endif
