/* The temperatures of replica exchange, who holds each, and the Metropolis test. Every process keeps the same
 * ladder, since each decides from the same numbers. */
#ifndef BW_CLI_MULTI_REMD_LADDER_H
#define BW_CLI_MULTI_REMD_LADDER_H

#include "cli/multi/remd_log.h"
#include "core/status.h"

typedef struct Rung {
    double temperature;
    int holder;
    long long attempts, accepts; /* with the next rung up */
} Rung;

typedef struct Ladder {
    int count;
    Rung *rung;        /* from the coldest */
    int *place;        /* each replica's rung */
    int *place_before; /* its rung before the last attempt */
} Ladder;

/* Replica r begins at temperature[r]. Call ladder_free whatever the outcome. */
bw_status ladder_create(Ladder *ladder, int count, const double *temperature, Error *error);
void ladder_free(Ladder *ladder);

/* Moves each replica to the rung of wanted[r], if each rung is wanted once. Returns whether that is so. */
int ladder_resume(Ladder *ladder, const double *wanted);

/* Tries every other pair of neighbours: from the coldest in an even round, from the next in an odd one. With
 * an even count the hottest is the coldest's neighbour, as in AMBER. */
void ladder_attempt(Ladder *ladder, const Reading *reading, unsigned long long seed, long long round);

void ladder_log_attempt(FILE *file, const Ladder *ladder, const Reading *reading);

#endif
