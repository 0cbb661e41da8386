/* All non-bonded terms of a periodic system on the GPU. */
#ifndef BW_FORCE_PERIODIC_CUDA_CUH
#define BW_FORCE_PERIODIC_CUDA_CUH

#include "pme/direct/kernel_cuda.cuh"
#include "pme/direct/spatial_sort_cuda.cuh"
#include "pme/ewald.h"
#include "pme/reciprocal/solver_cuda.cuh"

struct PmeCuda {
    Sites sites;
    Sorter sorter;
    ClusterList list;
    PairParameters pairs;
    Mesh mesh;
    Solver *solver;
    EwaldConstants constants;
    bool has_exclusions;
};

/* `pme` starts zeroed, and needs pme_cuda_destroy even after a failure. */
bw_status pme_cuda_create(PmeCuda *pme, const Topology *topology, const Settings *settings, const Cell *cell,
                          Arena *arena, Error *error);
void pme_cuda_destroy(PmeCuda *pme);

/* After a change of charges. A sort must follow, and graphs must go. */
bw_status pme_cuda_reload(PmeCuda *pme, const Topology *topology, const Settings *settings, Arena *arena,
                          Error *error);

/* The three parts of an evaluation, which may run side by side. */
void pme_cuda_enqueue_direct(const PmeCuda *pme, const DeviceSystem &system, unsigned wanted, Queue *queue);
void pme_cuda_enqueue_reciprocal(const PmeCuda *pme, const DeviceSystem &system, bool with_sums,
                                 Queue *queue);
void pme_cuda_enqueue_exclusions(const PmeCuda *pme, const DeviceSystem &system, bool with_sums,
                                 Queue *queue);

#endif
