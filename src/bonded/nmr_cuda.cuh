/* NMR restraints on the GPU, in the phases of bonded/nmr_math.h. */
#ifndef BW_BONDED_NMR_CUDA_CUH
#define BW_BONDED_NMR_CUDA_CUH

#include "bonded/nmr_math.h"
#include "core/settings.h"
#include "core/topology.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/system.cuh"

/* Where a block's restraints and their members begin. */
struct NmrBatch {
    int first_restraint, first_member;
};

struct NmrCuda {
    NmrTerms terms;
    int batch_count;
    const NmrBatch *batch; /* and one more, where the last ends */
    Sum *energy;           /* NMR_ENERGIES of them, zero between evaluations */
    /* Per restraint, or NULL: its weight with lambda, and its last energy without that. */
    const double *weight;
    double *whole_energy;
};

/* What one launch does. */
struct NmrWork {
    bool sums_points, evaluates, adds_forces; /* the phases */
    bool with_energy;
    NmrRecording recording;
};

/* Leaves `nmr` zeroed if there are no restraints. */
bw_status nmr_cuda_create(NmrCuda *nmr, const Topology *topology, const Settings *settings, Arena *arena,
                          Error *error);
/* The first and the last phase take the home atoms only. */
void nmr_cuda_enqueue(const NmrCuda &nmr, const DeviceSystem &system, const NmrWork &work, Queue *queue);
/* After an evaluation with energies, adds them to those of the other terms. */
void nmr_cuda_enqueue_total(const NmrCuda &nmr, Energies *energies, Queue *queue);

#endif
