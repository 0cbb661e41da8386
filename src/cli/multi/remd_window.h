/* What Hamiltonian exchange does to one run. */
#ifndef BW_CLI_MULTI_REMD_WINDOW_H
#define BW_CLI_MULTI_REMD_WINDOW_H

#include "cli/multi/remd_references.h"
#include "cli/multi/remd_replica.h"

/* What travels between replicas, as one block of memory. */
typedef struct Configuration {
    double cell[6];
    /* The positions, and then the velocities in a form that means the same to every replica: at the time of
     * the positions, and times sqrt(mass / temp0). */
    DVec vector[];
} Configuration;

typedef struct Window {
    Replica replica; /* its `velocity` is that with which it would go on from the offer */
    References references;
    size_t configuration_bytes;
    Configuration *own, *offer;
    DVec *force;
} Window;

/* Call window_free whatever the outcome. */
bw_status window_create(Window *window, Run *run, Error *error);
void window_free(Window *window);

/* Equal for two windows if the positions and velocities of one satisfy the other's constraints. It covers the
 * constrained bonds, their lengths, their atoms' masses, and which atoms are extra points. */
bw_status window_constraint_checksum(const Window *window, unsigned long long *checksum, Error *error);

/* Weighs the present configuration, and copies it to window->own. */
bw_status window_read(Window *window, Reading *reading, Error *error);
/* Follows window_read: weighs a partner's configuration, keeps it in window->offer (where it may already be),
 * and puts the run back as it was. */
bw_status window_try(Window *window, const Configuration *offer, Reading *reading, Error *error);
/* Follows a window_try that gave a finite energy: the run goes on from the offer. */
bw_status window_accept(Window *window, Error *error);

#endif
