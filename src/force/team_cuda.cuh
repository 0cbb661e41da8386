/* An evaluation shared among GPUs, as rank 0 runs it. These calls wait for the GPU and for other ranks, so
 * they cannot be captured in a graph. If another rank fails they raise FAULT_RANK_LOST, on which the engine
 * repeats its steps; from then on it does all the work. */
#ifndef BW_FORCE_TEAM_CUDA_CUH
#define BW_FORCE_TEAM_CUDA_CUH

#include "force/force_cuda.cuh"
#include "force/results.cuh"

/* Order.detail under PME */
struct Briefing {
    Status status;
    Geometry geometry; /* if it is rebuilding, the region is new */
    int list_capacity;
    int supercluster_count, atom_count; /* of the region */
};

static_assert(sizeof(Briefing) <= sizeof(Order::detail), "an order holds a briefing");

static inline Whole whole_of(const ForceCuda *forces)
{
    return Whole{forces->atoms.system, forces->atoms.sorted, forces->pme.list, forces->bonded};
}

/* Sets forces->team_cuda, which needs team_cuda_destroy even after a failure. */
bw_status team_cuda_create(ForceCuda *forces, Team *team, Error *error);
void team_cuda_destroy(TeamCuda *hub);

/* Before rank 0 queues its own part, which this call decides. */
void team_cuda_begin(ForceCuda *forces, unsigned wanted, Queue *queue);
/* After that, and while it runs: adds the others' results to the accumulators. */
void team_cuda_finish(ForceCuda *forces, Queue *queue);

#endif
