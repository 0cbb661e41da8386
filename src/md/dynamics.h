/* What follows from a prepared topology and its settings for dynamics, on either back end. */
#ifndef BW_MD_DYNAMICS_H
#define BW_MD_DYNAMICS_H

#include "md/engine.h"

BW_BEGIN_C

/* Refuses what has forces but no dynamics: an atom without mass, a thermostat with nothing to act on. */
bw_status dynamics_validate(const Topology *topology, const Settings *settings, Error *error);

/* Refuses GaMD that has no statistics and gathers none. */
bw_status gamd_validate(const BoostSettings *settings, const GamdState *gamd, Error *error);

/* Steps between removals of net motion. 0 where friction or restraints act, since they do not conserve it. */
long long net_motion_interval(const Topology *topology, const Settings *settings);

double degrees_of_freedom(const Topology *topology, const Settings *settings);

/* K; 0 if there is no degree of freedom. */
double temperature_of(double kinetic, double freedom);

/* bar, of a report made under the Berendsen barostat. */
double pressure_of(const StepReport *report);

/* amu */
double total_mass(const Topology *topology);

/* g/cm^3 */
double density_of(double mass, double volume);

/* Writes 1 / mass per atom, and 0 for extra points and other atoms without mass. */
void inverse_masses(const Topology *topology, double *inverse_mass);

/* Draws Maxwell-Boltzmann velocities in internal units. As in sander, they are neither rescaled nor projected
 * on the constraints. */
void draw_velocities(const Topology *topology, double temperature, unsigned long long seed, DVec *velocity);

/* Writes max_gradient, the largest component in size, and max_atom. */
void find_max_gradient(const DVec *force, int atom_count, MinimiserReport *report);

/* Sets each restraint's from_centre, by which a barostat moves its reference; call it before an engine is
 * made. `structure` holds the reference position of every atom. If it is NULL, a molecule's centre is that of
 * its restrained atoms' references. */
bw_status restraints_anchor(Topology *topology, const DVec *structure, Error *error);

BW_END_C

#endif
