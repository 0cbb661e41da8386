/* Who meets whom in Hamiltonian exchange, the Metropolis test, and its rows of rem.log. Every process keeps
 * the same tallies, since each decides from the same numbers. */
#ifndef BW_CLI_MULTI_REMD_PAIRS_H
#define BW_CLI_MULTI_REMD_PAIRS_H

#include "cli/multi/remd_links.h"
#include "cli/multi/remd_log.h"

/* A replica's attempts with one neighbour. */
typedef struct Meetings {
    long long attempts, accepts;
    double log_sum; /* ln of the sum of exp(-(the neighbour's enthalpy less its own) / kT) at its positions */
} Meetings;

typedef struct Seat {
    double temperature;
    int trades; /* the last attempt's outcome */
    Meetings with[SIDES];
} Seat;

typedef struct Pairs {
    int count;
    int is_ring; /* the last is the first's neighbour, which needs an even count */
    Seat *seat;
} Pairs;

/* The caller then sets the temperatures. Call pairs_free whatever the outcome. */
bw_status pairs_create(Pairs *pairs, int count, int is_ring, Error *error);
void pairs_free(Pairs *pairs);

/* As in AMBER, an even round pairs the second replica with the third and so on, and an odd round the first
 * with the second. A replica that is left over has SIDE_NONE and the partner -1. */
Side pairs_side(const Pairs *pairs, int replica, long long round);
int pairs_partner(const Pairs *pairs, int replica, long long round);

/* own[r] and offered[r] are what replica r makes of its own configuration and of its partner's. */
void pairs_attempt(Pairs *pairs, const Reading *own, const Reading *offered, unsigned long long seed,
                   long long round);
void pairs_log_attempt(FILE *file, const Pairs *pairs, const Reading *own, const Reading *offered,
                       long long round);

#endif
