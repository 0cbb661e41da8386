/* An evaluation by a team on the CPU. Rank 0 orders; a division passes its messages and computes; each rank
 * above 0 ends with its energies and its report. */
#ifndef BW_FORCE_TEAM_CPU_H
#define BW_FORCE_TEAM_CPU_H

#include "force/terms_cpu.h"

/* A way to share the work. Each one's struct begins with this one. */
typedef struct Division {
    /* On rank 0: sends each rank its order, and leaves the forces of all ranks in the workers' accumulators.
     * Returns the seconds of its own share. */
    double (*lead)(ForceCpu *);
    /* On the others: fills `position` as far as the share needs it, computes, and sends the forces. */
    void (*follow)(ForceCpu *, DVec *position);
    void (*destroy)(struct Division *);
    ForceAccumulator sums[MAX_RANKS]; /* on rank 0: the others', without their arrays */
} Division;

typedef struct ServerCpu {
    Server base;
    Team *team;
    ForceCpu *forces;
    DVec *position; /* per atom; only those that this rank needs are filled */
} ServerCpu;

/* These set forces->division, even if they fail. */
bw_status divide_by_slabs(ForceCpu *forces, Team *team, Error *error);
bw_status divide_by_tiles(ForceCpu *forces, Team *team, Error *error);

/* Leaves the totals of forces->input in the first worker's accumulator, unless the team fails. */
void team_cpu_lead(ForceCpu *forces);

#endif
