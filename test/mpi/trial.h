/* One of dat/'s systems on a team of threads (comm/local.h), with a digest of all that it computes. */
#ifndef BW__MPI_TRIAL_H
#define BW__MPI_TRIAL_H

#include "bornwald_team.h"
#include "cli/bench/replicate.h"
#include "cli/setup/setup.h"
#include "md/local_team.h"
#include "support/backends.h"

#define OK(call) assert_ok(call, &error)
#define PME "cut=6, "
#define GB "igb=8, saltcon=0.1, "

extern Error error;

typedef struct Trial {
    Setup setup;
    Team *team; /* NULL for one rank */
    bw_context *context;
    int atoms;
    double *vectors;
    uint64_t digest;
    unsigned random;
} Trial;

typedef struct Case {
    const char *system, *cntrl; /* which may go on with "/ &ewald ..." */
    void (*act)(Trial *);
    Tiling tiling;  /* 0 is 1 */
    double stretch; /* of the cell's edges, which leaves a droplet; 0 is 1 */
} Case;

/* With an even number of ranks they have slices, and so use graphs. */
void trial_begin(Trial *trial, const Case *test, int device, int ranks);
uint64_t trial_end(Trial *trial);

void note(Trial *trial, const void *data, size_t bytes);
void note_vectors(Trial *trial, bw_status (*get)(bw_context *, int, double *, int, bw_error *));
void note_state(Trial *trial);
void note_energies(Trial *trial);

double team_figure(const Trial *trial, bw_team_real key, int rank);

#endif
