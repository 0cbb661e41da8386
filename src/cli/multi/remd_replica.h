/* What replica exchange does to one run. */
#ifndef BW_CLI_MULTI_REMD_REPLICA_H
#define BW_CLI_MULTI_REMD_REPLICA_H

#include "cli/multi/remd_log.h"
#include "cli/run/run.h"

typedef struct Replica {
    Run *run;
    double target; /* the thermostat's temperature */
    double *mass;
    DVec *velocity;
} Replica;

/* Call replica_free whatever the outcome. */
bw_status replica_create(Replica *replica, Run *run, Error *error);
void replica_free(Replica *replica);

/* The replica temperature in the restart that the run goes on from; 0 if there is none. */
double replica_stored_temperature(const Run *run);

/* Evaluates the present positions, which also leaves their forces in the context. */
bw_status replica_weigh(const Replica *replica, Reading *reading, Error *error);
/* The same, with the kinetic temperature. */
bw_status replica_read(Replica *replica, Reading *reading, Error *error);

/* Sets the thermostat, and scales the velocities from run->replica.temperature to the new one. */
bw_status replica_set_temperature(Replica *replica, double temperature, Error *error);

#endif
