/* One force evaluation on the GPU: which terms, and on which streams. Nothing here waits for the GPU, so all
 * of it can be captured in a graph, unless other ranks take part (force/team_cuda.cuh). */
#ifndef BW_FORCE_FORCE_CUDA_CUH
#define BW_FORCE_FORCE_CUDA_CUH

#include "bonded/bonded_cuda.cuh"
#include "device/graph.cuh"
#include "force/atoms_cuda.cuh"
#include "force/molecules_cuda.cuh"
#include "force/periodic_cuda.cuh"
#include "gb/gb_cuda.cuh"

/* What an evaluation leaves on the GPU if anything is wanted. */
struct ForceTotals {
    Energies energies;
    double molecular_kinetic[3];
    double volume;
};

struct ForceCuda {
    const Topology *topology;
    const Settings *settings;
    Arena *arena;
    Atoms atoms;
    Molecules molecules;
    const ExtraPoint *extra_point;
    const bool *is_extra_point; /* per atom */
    ForceTotals *totals;
    Bonded bonded;
    PeriodicCuda pme;
    GbCuda *gb; /* NULL under PME */
    Branch direct_branch, bonded_branch;
    struct TeamCuda *team_cuda; /* NULL unless other ranks share the work */
};

/* `forces` starts zeroed, and needs force_cuda_destroy even after a failure. `status` and `totals` are on the
 * GPU. */
bw_status force_cuda_create(ForceCuda *forces, const Topology *topology, const Settings *settings,
                            const Cell *cell, Status *status, ForceTotals *totals, Arena *arena,
                            Error *error);
void force_cuda_destroy(ForceCuda *forces);

/* After a change of charges or radii. A sort must follow, and graphs must go. */
bw_status force_cuda_reload(ForceCuda *forces, Error *error);

/* After the host has changed Status.cell. */
void force_cuda_follow_cell(const ForceCuda *forces, Queue *queue);

void force_cuda_place_extra_points(const ForceCuda *forces, Queue *queue);

/* Either of these two makes new positions known to the kernels. After a sort, the forces owe nothing to
 * earlier positions. With `refuse_jumps`, atoms too far from where the pair list saw them raise
 * FAULT_JUMP. */
void force_cuda_sort(const ForceCuda *forces, Queue *queue);
void force_cuda_publish(const ForceCuda *forces, bool refuse_jumps, Queue *queue);

/* After a kernel has moved atoms without publishing them: places the extra points, and publishes all. */
void force_cuda_follow_moves(const ForceCuda *forces, Queue *queue);

/* Leaves the forces in the accumulators (force/atoms_cuda.cuh); whoever takes them clears them. `wanted`
 * holds WANT_ENERGY and WANT_VIRIAL. */
void force_cuda_evaluate(ForceCuda *forces, unsigned wanted, Velocities velocities, Queue *queue);

/* Its two halves. The second, for when anything is wanted, needs no force, so it may run beside whoever takes
 * them. */
void force_cuda_add_terms(ForceCuda *forces, unsigned wanted, Velocities velocities, Queue *queue);
void force_cuda_total(const ForceCuda *forces, unsigned wanted, Queue *queue);

/* Takes the forces into an array. */
void force_cuda_export(const ForceCuda *forces, DVec *force, Queue *queue);

#endif
