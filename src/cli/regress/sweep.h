/* Runs a case with many random sets of radii. A draw is a function of the seed, its number and the case
 * alone. */
#ifndef BW_CLI_REGRESS_SWEEP_H
#define BW_CLI_REGRESS_SWEEP_H

#include "cli/regress/check.h"

typedef struct Sweep {
    int draws;
    long long seed;
    double least_radius, most_radius; /* NaN: as far as the model allows */
    const char *folder;               /* for the draws that fail */
} Sweep;

/* Fills one outcome for each device. The case has Born radii; it loses its references, and keeps the last
 * draw. */
bw_status sweep_run(Case *subject, const Sweep *sweep, Rigour rigour, Outcome *outcome, int device_count,
                    Error *error);

#endif
