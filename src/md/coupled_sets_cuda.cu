#include "md/coupled_sets_cuda.cuh"

#include <stdlib.h>

#include "device/system.cuh"

constexpr int STATIC_SHARED_BYTES = 1024; /* left for the kernels' other uses */

static void list_by_members(const ConstraintGroups &groups, int *member_of, MemberConstraint *listed)
{
    for (int n = 0; n < groups.coupled_count; n++)
        for (int k = 0; k < groups.coupled[n].atom_count; k++)
            member_of[groups.coupled_atom[groups.coupled[n].first_atom + k]] = k;
    for (int k = 0; k < groups.constraint_count; k++) {
        const ShakeConstraint &constraint = groups.constraint[k];
        listed[k] = MemberConstraint{{member_of[constraint.atom[0]], member_of[constraint.atom[1]]},
                                     (float)constraint.share[0],
                                     (float)constraint.length2};
    }
}

bw_status coupled_sets_create(CoupledSets *sets, const ConstraintGroups &groups, int atom_count, Arena *arena,
                              Error *error)
{
    *sets = CoupledSets{};
    CUDA_TRY(device_attribute(&sets->shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin));
    sets->shared_limit -= STATIC_SHARED_BYTES;
    sets->count = groups.coupled_count;
    for (int n = 0; n < groups.coupled_count; n++) {
        const int atoms = groups.coupled[n].atom_count;
        sets->most_atoms = max(sets->most_atoms, atoms);
        if (atoms <= sets->shared_limit / (int)sizeof(float3))
            sets->shared_atoms = max(sets->shared_atoms, atoms);
    }
    const size_t constraints = (size_t)groups.constraint_count;
    if (sets->most_atoms > sets->shared_atoms)
        TRY(arena_allocate(arena, &sets->move, (size_t)groups.coupled_atom_count, FILL_WORK, error));
    TRY(arena_allocate(arena, &sets->bond, constraints, FILL_WORK, error));

    int *member_of = (int *)allocate((size_t)atom_count, sizeof *member_of, error);
    MemberConstraint *listed = (MemberConstraint *)allocate(constraints, sizeof *listed, error);
    bw_status status = BW_ERROR_MEMORY;
    if (member_of && listed) {
        list_by_members(groups, member_of, listed);
        status = arena_upload(arena, &sets->constraint, listed, constraints, error);
    }
    free(member_of);
    free(listed);
    return status;
}

Shape coupled_sets_shape(const CoupledSets &sets, const void *kernel, int most_threads, Queue *queue)
{
    /* The same limit for all, since the contexts on a GPU share it. */
    const cudaError_t result =
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sets.shared_limit);
    if (result != cudaSuccess)
        queue_keep(queue, result);
    /* A thread for two atoms is at least one for each constraint of a colour. */
    return shape(sets.count, min(ceil_div(sets.most_atoms, 2 * WARP) * WARP, most_threads),
                 sets.shared_atoms * sizeof(float3));
}
