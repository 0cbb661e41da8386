/* What the methods of enhanced sampling add to an evaluation on the GPU: the torsions' boost, an electric
 * field and a target. Their energies stay out of ForceSums, and join the totals afterwards. */
#ifndef BW_FORCE_BIAS_CUDA_CUH
#define BW_FORCE_BIAS_CUDA_CUH

#include "bonded/target_cuda.cuh"
#include "device/graph.cuh"
#include "force/boost_math.h"

/* Of the last evaluation. */
struct BiasTotals {
    double torsion_energy; /* only under the torsions' boost */
    Boost boost[BOOSTS];   /* the total one is left to whoever takes the forces */
    double field_energy;
    TargetTotals target;
};

/* They lie among the engine's scalars, and so in its snapshots. */
struct BiasScalars {
    BiasTotals totals;
    GamdState gamd;
};

struct BiasCuda {
    BiasScalars *scalars;
    bool is_boosted; /* the evaluations that are queued from now on; only steps are */
    Sum *torsion_sum, *field_sum;
    const double *charge; /* NULL without a field */
    TargetCuda target;
    Energies *frozen; /* among frozen atoms alone, to be taken from the totals; NULL without them */
    Branch branch;
};

struct ForceCuda;

/* After the other terms have been made, and with `scalars` set. */
bw_status bias_cuda_create(ForceCuda *forces, Error *error);
/* After a change of charges. */
bw_status bias_cuda_reload(const ForceCuda *forces, Error *error);

/* Starts the terms beside the others, once the halo's positions have come. The caller joins the branch. */
void bias_cuda_fork(ForceCuda *forces, unsigned wanted, Queue *queue);
/* The field and the target stay out of a virial, so with one they are added by this, after it is taken. */
void bias_cuda_add_external(const ForceCuda *forces, unsigned wanted, Queue *queue);
/* After the totals of the other terms. */
void bias_cuda_total(const ForceCuda *forces, unsigned wanted, Queue *queue);

/* ---- torsion_boost_cuda.cu */

/* Adds what the boost changes in the torsions' forces. The virial stays as it is without. */
void torsion_boost_enqueue(const ForceCuda *forces, bool with_virial, Queue *queue);

#endif
