/* NMR restraints on the CPU, in the phases of bonded/nmr_math.h. */
#ifndef BW_BONDED_NMR_CPU_H
#define BW_BONDED_NMR_CPU_H

#include "bonded/nmr_math.h"
#include "core/accumulator_cpu.h"
#include "core/home.h"
#include "core/settings.h"
#include "core/topology.h"

BW_BEGIN_C

/* The topology and settings outlive the terms. Call nmr_cpu_free whatever the outcome. */
bw_status nmr_cpu_init(NmrTerms *terms, const Topology *topology, const Settings *settings, Error *error);
void nmr_cpu_free(NmrTerms *terms);

/* Adds the home atoms to their points. */
void nmr_cpu_sum_points(const NmrTerms *terms, const Topology *topology, Home home, const DVec *position);
/* From whole points: adds the forces on the home atoms, and sets the energies of all restraints. */
void nmr_cpu_add(const NmrTerms *terms, const Topology *topology, Home home, long long step,
                 NmrRecording recording, ForceAccumulator *accumulator, double energy[NMR_ENERGIES]);

BW_END_C

#endif
