/* What the GPU's solver of coupled constraints needs besides their groups. A member is an atom's place in its
 * set. */
#ifndef BW_MD_COUPLED_SETS_CUDA_CUH
#define BW_MD_COUPLED_SETS_CUDA_CUH

#include "device/launch.cuh"
#include "device/memory.cuh"
#include "md/constraint_groups.h"

/* A ShakeConstraint in floats. */
struct alignas(16) MemberConstraint {
    int member[2];
    float share; /* of the first */
    float length2;
};

struct CoupledSets {
    int count, most_atoms;
    int shared_atoms;                   /* a set with no more keeps its moves in shared memory */
    int shared_limit;                   /* bytes that a block may ask for */
    const MemberConstraint *constraint; /* beside ConstraintGroups.constraint, as is the next */
    float4 *bond;                       /* before the step; w is what its squared length lacks */
    float3 *move;                       /* beside ConstraintGroups.coupled_atom, for the larger sets */
};

bw_status coupled_sets_create(CoupledSets *sets, const ConstraintGroups &groups, int atom_count, Arena *arena,
                              Error *error);

/* A block for each set. It allows the kernel the shared memory that this takes. */
Shape coupled_sets_shape(const CoupledSets &sets, const void *kernel, int most_threads, Queue *queue);

#endif
