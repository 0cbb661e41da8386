#include "cli/multi/remd_replica.h"

#include <math.h>
#include <stdlib.h>

#include "core/units.h"

bw_status replica_create(Replica *replica, Run *run, Error *error)
{
    const int atoms = run->setup.start.atom_count;
    *replica = (Replica){run, run->setup.mdin.temp0, allocate((size_t)atoms, sizeof(double), error),
                         allocate((size_t)atoms, sizeof(DVec), error)};
    if (!replica->mass || !replica->velocity)
        return BW_ERROR_MEMORY;
    return bw_context_get_masses(run->context, atoms, replica->mass, error);
}

void replica_free(Replica *replica)
{
    free(replica->mass);
    free(replica->velocity);
}

double replica_stored_temperature(const Run *run)
{
    return run->setup.mdin.irest ? run->setup.start.temperature : 0;
}

static bw_status kinetic_temperature(Replica *replica, double *temperature, Error *error)
{
    bw_context *context = replica->run->context;
    const int atoms = replica->run->setup.start.atom_count;
    int64_t freedoms = 0;
    double twice_kinetic = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_DEGREES_OF_FREEDOM, &freedoms, error));
    TRY(bw_context_get_velocities(context, atoms, (double *)replica->velocity, 0, error));
    for (int i = 0; i < atoms; i++) {
        const DVec v = replica->velocity[i];
        twice_kinetic += replica->mass[i] * (v.x * v.x + v.y * v.y + v.z * v.z);
    }
    *temperature = freedoms > 0 ? twice_kinetic / (BOLTZMANN * (double)freedoms) : 0;
    return BW_OK;
}

/* In an alchemical run the potential is more than mdout's EPtot: it has the soft atoms' own terms too. */
bw_status replica_weigh(const Replica *replica, Reading *reading, Error *error)
{
    bw_context *context = replica->run->context;
    const Mdin *mdin = &replica->run->setup.mdin;
    double volume = 0;
    /* A step reports the energy before its move, but the exchange needs that of the present positions. */
    TRY(bw_context_evaluate(context, BW_WANT_ENERGY, error));
    TRY(bw_context_get_result(context, BW_RESULT_POTENTIAL_ENERGY, &reading->potential, error));
    if (mdin->ntp > 0)
        TRY(bw_context_get_result(context, BW_RESULT_VOLUME, &volume, error));
    reading->enthalpy = reading->potential + mdin->pres0 * volume / BAR_PER_PRESSURE_UNIT;
    return BW_OK;
}

bw_status replica_read(Replica *replica, Reading *reading, Error *error)
{
    TRY(replica_weigh(replica, reading, error));
    return kinetic_temperature(replica, &reading->temperature, error);
}

static bw_status scale_kinetic_energy(Replica *replica, double ratio, Error *error)
{
    bw_context *context = replica->run->context;
    const int atoms = replica->run->setup.start.atom_count;
    const double factor = sqrt(ratio);
    double state[BW_STATE_COUNT] = {0}, *component = (double *)replica->velocity;
    TRY(bw_context_get_state(context, BW_STATE_COUNT, state, error));
    TRY(bw_context_get_velocities(context, atoms, component, 0, error));
    for (size_t n = 0; n < 3 * (size_t)atoms; n++)
        component[n] *= factor;
    if (state[BW_STATE_PREVIOUS_KINETIC] > 0)
        state[BW_STATE_PREVIOUS_KINETIC] *= ratio;
    TRY(bw_context_set_velocities(context, atoms, component, 0, error));
    return bw_context_set_state(context, BW_STATE_COUNT, state, error);
}

bw_status replica_set_temperature(Replica *replica, double temperature, Error *error)
{
    ReplicaLabel *label = &replica->run->replica;
    if (temperature != label->temperature)
        TRY(scale_kinetic_energy(replica, temperature / label->temperature, error));
    label->temperature = temperature;
    if (temperature != replica->target)
        TRY(bw_context_set_temperature(replica->run->context, temperature, error));
    replica->target = temperature;
    return BW_OK;
}
