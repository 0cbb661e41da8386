/* Non-bonded forces without a periodic cell on the CPU: Coulomb, Lennard-Jones, GB and the surface term.
 * 1-4 pairs are not among them. For SOLVENT_GB and SOLVENT_VACUUM. */
#ifndef BW_GB_GB_CPU_H
#define BW_GB_GB_CPU_H

#include "comm/team.h"
#include "core/energy.h"
#include "core/fault.h"
#include "core/fixed.h"
#include "core/settings.h"

typedef struct GbCpu GbCpu;

BW_BEGIN_C

/* The topology and settings have been through force/prepare.h, and outlive the result. Refuses what
 * gb_check_radii refuses. */
bw_status gb_cpu_create(const Topology *topology, const Settings *settings, GbCpu **gb, Error *error);
void gb_cpu_destroy(GbCpu *gb);

/* After a change of charges, radii or screening factors in the topology. A refusal changes nothing. */
bw_status gb_cpu_reload(GbCpu *gb, Error *error);

/* Adds to force[3 * atom + axis] and to energy[EnergyTerm], with Settings.threads threads. The bits do not
 * depend on their number. Returns FAULT_NONE, FAULT_BORN_RADIUS or FAULT_FORCE, with step 0. After
 * FAULT_FORCE the sums are complete, with the offending forces clipped. With a team, every rank calls this,
 * and adds its own share. */
Fault gb_cpu_evaluate(GbCpu *gb, Team *team, const DVec *position, Fixed *force, Sum *energy);

/* Of the last evaluation, into radii[atom_count]. Zeros if the model has no Born radii. */
void gb_cpu_get_born_radii(const GbCpu *gb, double *radii);

BW_END_C

#endif
