/* The direct Ewald sum and Lennard-Jones terms over a cluster list. */
#ifndef BW_PME_DIRECT_KERNEL_CUDA_CUH
#define BW_PME_DIRECT_KERNEL_CUDA_CUH

#include "core/lj_math.h"
#include "core/settings.h"
#include "pme/direct/ewald_rational.h"
#include "pme/direct/pairlist_cuda.cuh"
#include "pme/prolate_math.h"

struct PairParameters {
    float cutoff2;
    EwaldRationals rationals;
    int lj_types;
    float2 *lj;     /* 12 a and 6 b, times SHORT_FORCE_SCALE */
    int split_bits; /* log2 of the warps that share a list */
    /* From this cluster of the whole order on, twice as many do, so that the kernel's last blocks are short.
     */
    int tail_cluster;
    int tail_warp;     /* the first of those in a launch */
    float short_limit; /* of a term that goes to the 32-bit words */

    /* A force switch has a kernel of its own, and the rarer terms have the general one. */
    bool general;
    bool beyond_rationals, switched;
    float beta;
    ForceSwitch force_switch;
    float switch_offset12, switch_offset6; /* each gain times its power of the cutoff */
    float *lj_c;                           /* times SHORT_FORCE_SCALE; NULL without an r^-4 term */

    bool is_prolate;
    ProlatePairs prolate;
};

/* Where kernels cannot start early, the pairs' blocks take every place, and the FFT's wait for them to end.
 * In a small system the reciprocal sum is the longer chain. So there a step's pairs run on a few blocks,
 * whose warps take the lists in turn. No bit depends on it. */
struct PairTurns {
    int blocks;         /* 0: a warp for each list */
    int all_blocks;     /* take part after a build of the lists, when the FFT is over */
    int shared_percent; /* for the Queue of all kernels that run beside them */
    unsigned *taken;    /* zero between launches */
};

bw_status cluster_pairs_create(PairParameters *parameters, const Topology *topology, const Settings *settings,
                               Arena *arena, Error *error);

/* Sets `turns`, if that pays. */
bw_status cluster_pairs_plan_turns(PairTurns *turns, const PairParameters &parameters, int atom_count,
                                   Arena *arena, Error *error);

/* After a change of the tables. */
bw_status cluster_pairs_load_lj(const PairParameters *parameters, const Topology *topology,
                                const Settings *settings, Arena *arena, Error *error);

/* Neither the forces nor the virial change a bit with what else is wanted. */
void cluster_pairs_enqueue(PairParameters parameters, const PairTurns &turns, const ClusterList &list,
                           const DeviceSystem &system, const SortedAtoms &sorted, unsigned wanted,
                           SumCare care, Queue *queue);

#endif
