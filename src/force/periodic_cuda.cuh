/* All non-bonded terms of a periodic system on the GPU. */
#ifndef BW_FORCE_PERIODIC_CUDA_CUH
#define BW_FORCE_PERIODIC_CUDA_CUH

#include "domdec/domain_cuda.cuh"
#include "force/exclusions_cuda.cuh"
#include "pme/direct/spatial_sort_cuda.cuh"
#include "pme/ewald.h"
#include "pme/reciprocal/solver_cuda.cuh"

struct PeriodicCuda {
    SortedAtoms sorted;
    Sorter sorter;
    ClusterList list;
    PairParameters pairs;
    PairTurns turns;
    Mesh mesh;
    Solver solver;
    void *sort_scratch;        /* NULL until periodic_cuda_hold_all */
    EwaldConstants *constants; /* on the GPU */
    Exclusions exclusions;
    SumCare care;
};

/* `pme` starts zeroed, and needs periodic_cuda_destroy even after a failure. It holds no atoms and no planes
 * yet. */
bw_status periodic_cuda_create(PeriodicCuda *pme, const Topology *topology, const Settings *settings,
                               const Cell *cell, Status *status, Arena *arena, Error *error);
void periodic_cuda_destroy(PeriodicCuda *pme);

/* For a GPU that works alone: makes room for the whole system, or for a pair list that has grown. */
bw_status periodic_cuda_hold_all(PeriodicCuda *pme, int atom_count, Arena *arena, Queue *queue, Error *error);
bw_status periodic_cuda_hold_list(PeriodicCuda *pme, Arena *arena, Queue *queue, Error *error);

/* After a change of charges or Lennard-Jones tables. A sort must follow. */
bw_status periodic_cuda_reload(PeriodicCuda *pme, const Topology *topology, const Settings *settings,
                               Arena *arena, Error *error);

/* For the evaluations that are queued from now on. */
static inline void periodic_cuda_take_care(PeriodicCuda *pme, SumCare care)
{
    pme->care = care;
    pme->mesh.audits = care.audits;
}

/* The three parts of an evaluation, which may run side by side. The first is the list and then the pairs. */
void periodic_cuda_enqueue_list(const PeriodicCuda *pme, const DeviceSystem &system, Queue *queue);
void periodic_cuda_enqueue_pairs(const PeriodicCuda *pme, const DeviceSystem &system, unsigned wanted,
                                 Queue *queue);
/* `domain` is NULL for a GPU that works alone. The forces count `weight` times. */
void periodic_cuda_enqueue_reciprocal(const PeriodicCuda *pme, const DomainCuda *domain,
                                      const DeviceSystem &system, bool with_sums, int weight, Queue *queue);
void periodic_cuda_enqueue_exclusions(const PeriodicCuda *pme, const DeviceSystem &system, bool with_sums,
                                      bool images, Queue *queue);

#endif
