/* Bonded terms, 1-4 pairs and restraints on the CPU. A term belongs to its first atom, and a work unit is the
 * terms of the atoms from `first` to before `end`. */
#ifndef BW_BONDED_BONDED_CPU_H
#define BW_BONDED_BONDED_CPU_H

#include "core/accumulator_cpu.h"
#include "core/cell.h"
#include "core/home.h"
#include "core/settings.h"
#include "core/topology.h"

typedef struct BondedCpu BondedCpu;

/* The topology is prepared, and outlives the result. */
bw_status bonded_cpu_create(const Topology *topology, const Settings *settings, BondedCpu **bonded,
                            Error *error);
void bonded_cpu_destroy(BondedCpu *bonded);

/* Restraints are not among the terms: they count neither in the virial nor in the net force. Unless `cell` is
 * NULL, each atom of a term is taken in the image nearest the one before it. */
void bonded_cpu_run(const BondedCpu *bonded, int first, int end, const DVec *position, const Cell *cell,
                    unsigned wanted, ForceAccumulator *accumulator);

/* The same for one term, whose energies it writes. */
void bonded_cpu_term(const BondedCpu *bonded, int kind, int index, const DVec *position, const Cell *cell,
                     ForceAccumulator *accumulator, double energy[ENERGY_TERMS]);

/* The other atoms of a unit's terms, with repeats. Returns their number. */
size_t bonded_cpu_partners(const BondedCpu *bonded, int first, int end, const int **partner);

/* `reference` has one entry per restraint, or is NULL for the topology's own. */
void restraints_add(const Topology *topology, Home home, const DVec *position, const DVec *reference,
                    ForceAccumulator *accumulator);

#endif
