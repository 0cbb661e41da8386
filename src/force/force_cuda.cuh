/* One force evaluation on the GPU: which terms, and on which streams. Whatever only queues work can be
 * captured in a graph. */
#ifndef BW_FORCE_FORCE_CUDA_CUH
#define BW_FORCE_FORCE_CUDA_CUH

#include "bonded/bonded_cuda.cuh"
#include "bonded/nmr_cuda.cuh"
#include "device/graph.cuh"
#include "force/atoms_cuda.cuh"
#include "force/bias_cuda.cuh"
#include "force/images_cuda.cuh"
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
    Images images;
    const ExtraPoint *extra_point;
    const bool *is_extra_point; /* per atom */
    ForceTotals *totals;
    Bonded bonded, own_bonded; /* all terms, and this rank's */
    NmrCuda nmr;
    BiasCuda bias;
    PeriodicCuda pme;
    GbCuda *gb; /* NULL under PME */
    /* NULL unless the system is alchemical; `topology` is then its plain part. */
    struct AlchemyCuda *alchemy;
    Branch direct_branch, bonded_branch, nmr_branch;
    Branch exclusion_branch; /* only with PairTurns; else the exclusions precede the bonded terms */
    unsigned skipped;        /* the SKIP_ bits of the evaluations that are queued from now on */
    bool stays_spread;       /* GB atoms that come together again raise no FAULT_SPREAD */
    int slow_weight;         /* of their slow forces, as in SlowWeight of force/force_cpu.h */
    bool leaves_points;      /* their forces on extra points stay there, for the update to hand over */
    RanksCuda *ranks;        /* NULL unless other ranks share the work */
    DomainCuda *domain;      /* NULL unless they share a periodic system */
};

/* `forces` starts zeroed but for its first three members, `totals`, `bias.scalars` and `ranks`, and needs
 * force_cuda_destroy even after a failure. `status` and `totals` are on the GPU. A GB system that is too
 * small to be shared sets `ranks` to NULL. */
bw_status force_cuda_create(ForceCuda *forces, const Cell *cell, Status *status, Queue *queue, Error *error);
void force_cuda_destroy(ForceCuda *forces);

/* Before the first virial or barostat. */
bw_status force_cuda_need_molecules(ForceCuda *forces, Error *error);

/* After a change of parameters. A sort must follow. Graphs stay good. */
bw_status force_cuda_reload(ForceCuda *forces, Error *error);

/* After the host has changed Status.cell. */
void force_cuda_follow_cell(const ForceCuda *forces, Queue *queue);

/* All of them, from all positions. */
void force_cuda_place_extra_points(const ForceCuda *forces, Queue *queue);

/* Either of these two makes new positions known to the kernels. After a sort, the forces owe nothing to
 * earlier positions. With `refuse_jumps`, atoms too far from where the pair list saw them raise
 * FAULT_JUMP. */
void force_cuda_sort(const ForceCuda *forces, Queue *queue); /* with a domain, force_cuda_divide */
void force_cuda_publish(const ForceCuda *forces, bool refuse_jumps, Queue *queue);

/* For ranks that share the work, from all positions: as domain_draw. Without a cell only the shares may
 * change. */
bw_status force_cuda_divide(ForceCuda *forces, bool sorts, const Cell &cell, Queue *queue, bool *has_changed,
                            Error *error);

/* Finds the molecules' centres, for a barostat. */
void force_cuda_find_centres(const ForceCuda *forces, Queue *queue);

/* After a kernel has moved atoms without publishing them: places the extra points, and publishes all. */
void force_cuda_follow_moves(const ForceCuda *forces, Queue *queue);

/* Leaves the forces in the accumulators (force/atoms_cuda.cuh); whoever takes them clears them. `wanted`
 * holds WANT_ENERGY and WANT_VIRIAL. */
void force_cuda_evaluate(ForceCuda *forces, unsigned wanted, NmrRecording recording, Velocities velocities,
                         Queue *queue);

/* Its two halves. The second, for when anything is wanted, needs no force, so it may run beside whoever takes
 * them. */
void force_cuda_add_terms(ForceCuda *forces, unsigned wanted, NmrRecording recording, Velocities velocities,
                          Queue *queue);
void force_cuda_total(const ForceCuda *forces, unsigned wanted, Queue *queue);

/* Takes the forces on all atoms into an array. */
void force_cuda_export(const ForceCuda *forces, DVec *force, Queue *queue);

#endif
