#include "md/dynamics.h"

#include <stdlib.h>

#include "core/random.h"
#include "md/barostat_math.h"

static int needs_no_mass(const Topology *topology, int atom)
{
    for (int t = 0; t < topology->twin_count; t++)
        if (topology->twins[t].atom[1] == atom)
            return 1;
    for (int e = 0; e < topology->extra_point_count; e++)
        if (topology->extra_point[e].atom == atom)
            return 1;
    return 0;
}

bw_status dynamics_validate(const Topology *topology, const Settings *settings, Error *error)
{
    int massless = 0;
    for (int i = 0; i < topology->atom_count; i++)
        massless += !(topology->mass[i] > 0);
    for (int e = 0; e < topology->extra_point_count; e++) {
        const int atom = topology->extra_point[e].atom;
        if (topology->mass[atom] != 0)
            return FAIL(error, BW_ERROR_INPUT,
                        "%s is an extra point with mass %g; dynamics needs it to be 0.",
                        topology_describe_atom(topology, atom).text, topology->mass[atom]);
    }
    for (int i = 0; massless > topology->atom_count - particle_count(topology) && i < topology->atom_count;
         i++)
        if (!(topology->mass[i] > 0) && !needs_no_mass(topology, i))
            return FAIL(error, BW_ERROR_INPUT,
                        "%s has mass %g; dynamics needs a positive mass for every atom but extra points.",
                        topology_describe_atom(topology, i).text, topology->mass[i]);
    const Thermostat thermostat = settings->dynamics.thermostat;
    if ((thermostat == THERMOSTAT_BERENDSEN || thermostat == THERMOSTAT_BUSSI) &&
        degrees_of_freedom(topology, settings) < 1)
        return FAIL(error, BW_ERROR_INPUT,
                    "the thermostat has no degree of freedom to act on once constraints and net motion are "
                    "taken away. Keep the net motion (nscm=0) or use Langevin dynamics (ntt=3).");
    return BW_OK;
}

bw_status gamd_validate(const BoostSettings *settings, const GamdState *gamd, Error *error)
{
    for (int k = 0; k < BOOSTS && settings->plain_steps == 0; k++)
        if ((settings->gamd >> k & 1) && !(gamd->of[k].greatest > gamd->of[k].least))
            return FAIL(error, BW_ERROR_ORDER,
                        "GaMD takes no plain steps (ntcmd=0), and was given no range of the %s energy.",
                        k == BOOST_TOTAL ? "total" : "torsion");
    return BW_OK;
}

long long net_motion_interval(const Topology *topology, const Settings *settings)
{
    const DynamicsSettings *dynamics = &settings->dynamics;
    const int has_friction = dynamics->thermostat == THERMOSTAT_LANGEVIN && dynamics->friction > 0;
    return has_friction || topology->restraint_count > 0 || topology->is_frozen ? 0
                                                                                : dynamics->momentum_interval;
}

double degrees_of_freedom(const Topology *topology, const Settings *settings)
{
    double freedom = 3.0 * (particle_count(topology) - topology->frozen_count) - topology->constraint_count;
    if (net_motion_interval(topology, settings) > 0)
        freedom -= settings->solvent == SOLVENT_PME ? 3 : 6;
    return fmax(freedom, 0);
}

double temperature_of(double kinetic, double freedom)
{
    return freedom > 0 ? 2 * kinetic / (freedom * BOLTZMANN) : 0;
}

double pressure_of(const StepReport *report)
{
    const DVec pressure = reported_pressure(report);
    return (pressure.x + pressure.y + pressure.z) / 3;
}

double total_mass(const Topology *topology)
{
    double mass = 0;
    for (int i = 0; i < topology->atom_count; i++)
        mass += topology->mass[i];
    return mass;
}

double density_of(double mass, double volume)
{
    return DENSITY_FACTOR * mass / volume;
}

void inverse_masses(const Topology *topology, double *inverse_mass)
{
    for (int i = 0; i < topology->atom_count; i++)
        inverse_mass[i] = topology->mass[i] > 0 && !atom_is_frozen(topology, i) ? 1 / topology->mass[i] : 0;
}

void draw_velocities(const Topology *topology, double temperature, unsigned long long seed, DVec *velocity)
{
    for (int i = 0; i < topology->atom_count; i++) {
        const double mass = topology->mass[i];
        const Vec normal = random_normal_vec(random_key(seed, RANDOM_VELOCITY, 0), i);
        velocity[i] = mass > 0 && temperature > 0 ? dvec_scale(dvec(normal.x, normal.y, normal.z),
                                                               sqrt(BOLTZMANN * temperature / mass))
                                                  : dvec(0, 0, 0);
    }
}

void find_max_gradient(const DVec *force, int atom_count, MinimiserReport *report)
{
    report->max_gradient = 0;
    report->max_atom = 0;
    for (int i = 0; i < atom_count; i++) {
        const double size = fmax(fabs(force[i].x), fmax(fabs(force[i].y), fabs(force[i].z)));
        if (size > report->max_gradient) {
            report->max_gradient = size;
            report->max_atom = i;
        }
    }
}

typedef struct Centre {
    DVec moment;
    double mass;
} Centre;

static void centre_add(Centre *centres, const Topology *topology, int atom, DVec position)
{
    Centre *centre = &centres[topology->molecule_of[atom]];
    centre->moment = dvec_add_scaled(centre->moment, position, topology->mass[atom]);
    centre->mass += topology->mass[atom];
}

bw_status restraints_anchor(Topology *topology, const DVec *structure, Error *error)
{
    Centre *centres = allocate((size_t)topology->molecule_count, sizeof *centres, error);
    if (!centres)
        return BW_ERROR_MEMORY;
    for (int i = 0; structure && i < topology->atom_count; i++)
        centre_add(centres, topology, i, structure[i]);
    for (int r = 0; !structure && r < topology->restraint_count; r++)
        centre_add(centres, topology, topology->restraint[r].atom, topology->restraint[r].reference);
    for (int r = 0; r < topology->restraint_count; r++) {
        Restraint *restraint = &topology->restraint[r];
        const Centre centre = centres[topology->molecule_of[restraint->atom]];
        restraint->from_centre = centre.mass > 0
                                     ? dvec_add_scaled(restraint->reference, centre.moment, -1 / centre.mass)
                                     : dvec(0, 0, 0);
    }
    free(centres);
    return BW_OK;
}
