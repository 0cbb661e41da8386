/* Bonded terms, 1-4 pairs and restraints on the CPU. A work unit is a run of terms of one kind. */
#ifndef BW_BONDED_BONDED_CPU_H
#define BW_BONDED_BONDED_CPU_H

#include "core/settings.h"
#include "core/tally.h"
#include "core/topology.h"

typedef struct BondedCpu BondedCpu;

/* The topology is prepared, and outlives the result. */
bw_status bonded_cpu_create(const Topology *topology, const Settings *settings, BondedCpu **bonded,
                            Error *error);
void bonded_cpu_destroy(BondedCpu *bonded);

/* Restraints are not among the units: they count neither in the virial nor in the net force. */
int bonded_cpu_unit_count(const BondedCpu *bonded);
void bonded_cpu_run(const BondedCpu *bonded, int unit, const DVec *position, Tally *tally);

/* `reference` has one entry per restraint, or is NULL for the topology's own. */
void restraints_add(const Topology *topology, const DVec *position, const DVec *reference, Tally *tally);

#endif
