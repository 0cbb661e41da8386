#include "force/periodic_cuda.cuh"

#include "pme/pme_math.h"

DEVICE_INLINE PairTerm excluded_term(PMEFloat r2, PMEFloat charge_product, float beta)
{
    return ewald_excluded_term(r2, charge_product, beta);
}

DEVICE_INLINE PairTerm excluded_term(PMEFloat r2, PMEFloat charge_product, const ProlatePairs &prolate)
{
    return prolate_excluded_term(r2, charge_product, &prolate);
}

#if __CUDA_ARCH__ == 750
constexpr int EXCLUSION_BLOCKS = 8; /* all that a multiprocessor holds */
#else
constexpr int EXCLUSION_BLOCKS = 9;
#endif

/* A thread owns an atom and meets each of its excluded partners, so that a pair is computed twice but costs
 * no atomics of its own. */
template <bool IMAGES, typename Split>
static __global__ void __launch_bounds__(128, IMAGES ? 4 : EXCLUSION_BLOCKS)
    cancel_exclusions(DeviceSystem system, ClusterList list, const float *charge, Split split, bool with_sums)
{
    const int own = thread_home_atom(system), atom = max(own, 0);
    const int first = list.exclusion_start[atom];
    const int last = own >= 0 ? list.exclusion_start[atom + 1] : first;
    const PMEFloat own_charge = charge[atom];
    grid_dependency_wait();

    const DVec here = system.position[atom];
    Vec force = vec(0, 0, 0);
    PMEFloat energy = 0;
    float virial[TENSOR_SIZE] = {};
#pragma unroll 2
    for (int k = first; k < last; k++) {
        const int other = list.exclusion[k];
        const DVec there = system.position[other];
        const Vec r = vec_between(here, IMAGES ? cell_image_near(&system.status->cell, there, here) : there);
        const PairTerm term = excluded_term(vec_dot(r, r), own_charge * charge[other], split);
        force = vec_add_scaled(force, r, term.scale);
        energy += term.energy;
        add_outer_product(virial, r, vec_scale(r, term.scale));
    }
    if (last > first)
        add_force(system, atom, force);
    if (with_sums) {
        add_each(&block_sums(system)->energy[ENERGY_COULOMB], 0.5f * energy);
        add_each_virial(block_sums(system), virial, -0.25f);
    }
}

static bw_status load_constants(const PeriodicCuda *pme, const Topology *topology, const Settings *settings,
                                Arena *arena, Error *error)
{
    EwaldConstants constants = {};
    TRY(ewald_constants(topology, settings, &constants, error));
    return arena_copy(arena, pme->constants, &constants, sizeof constants, error);
}

bw_status periodic_cuda_create(PeriodicCuda *pme, const Topology *topology, const Settings *settings,
                               const Cell *cell, Status *status, Arena *arena, Error *error)
{
    pme->has_exclusions = topology->exclusion_start[topology->atom_count] > 0;
    TRY(arena_allocate(arena, &pme->constants, 1, FILL_WORK, error));
    TRY(load_constants(pme, topology, settings, arena, error));
    TRY(sorter_create(&pme->sorter, &pme->sorted, topology, settings, arena, error));
    TRY(cluster_list_create(&pme->list, topology, settings->cutoff, cell, pme->sorter.lj_type, arena, error));
    TRY(cluster_pairs_create(&pme->pairs, topology, settings, arena, error));
    TRY(mesh_create(&pme->mesh, topology, settings, status, arena, error));
    return solver_create(&pme->solver, pme->mesh, settings, arena, error);
}

bw_status periodic_cuda_hold_list(PeriodicCuda *pme, Arena *arena, Queue *queue, Error *error)
{
    TRY(cluster_list_reserve(&pme->list, pme->list.clusters, 0, arena, error));
    cluster_list_enqueue_clear(pme->list, queue);
    return BW_OK;
}

bw_status periodic_cuda_hold_all(PeriodicCuda *pme, int atom_count, Arena *arena, Queue *queue, Error *error)
{
    const int superclusters = ceil_div(atom_count, SUPERCLUSTER), planes = pme->mesh.size[0];
    TRY(arena_allocate_bytes(arena, &pme->sort_scratch, sorter_scratch_bytes(pme->sorter, atom_count),
                             FILL_WORK, error));
    TRY(sorted_atoms_hold(&pme->sorted, atom_count, superclusters, Range{}, Range{0, superclusters}, arena,
                          error));
    TRY(cluster_list_hold(&pme->list, pme->sorted, arena, error));
    TRY(mesh_hold(&pme->mesh, Range{0, planes}, arena, error));
    TRY(solver_hold(&pme->solver, pme->mesh, 0, 1, arena, error));
    return periodic_cuda_hold_list(pme, arena, queue, error);
}

void periodic_cuda_destroy(PeriodicCuda *pme)
{
    solver_destroy(&pme->solver);
}

bw_status periodic_cuda_reload(PeriodicCuda *pme, const Topology *topology, const Settings *settings,
                               Arena *arena, Error *error)
{
    TRY(mesh_fit_charges(&pme->mesh, topology, arena, error));
    TRY(load_constants(pme, topology, settings, arena, error));
    TRY(cluster_pairs_load_lj(&pme->pairs, topology, settings, arena, error));
    TRY(sorter_load_types(&pme->sorter, topology, arena, error));
    return sorter_load_charges(&pme->sorter, topology, settings, arena, error);
}

void periodic_cuda_enqueue_list(const PeriodicCuda *pme, const DeviceSystem &system, Queue *queue)
{
    /* The pairs wait for the list, so it does not yield to the reciprocal sum as they do. */
    const int priority = queue->priority;
    queue->priority = queue->urgent_priority;
    cluster_list_enqueue_boxes(pme->list, pme->sorted, queue);
    cluster_list_enqueue_build(pme->list, system, pme->sorted, queue);
    queue->priority = priority;
}

void periodic_cuda_enqueue_pairs(const PeriodicCuda *pme, const DeviceSystem &system, unsigned wanted,
                                 Queue *queue)
{
    cluster_pairs_enqueue(pme->pairs, pme->list, system, pme->sorted, wanted, pme->care, queue);
}

void periodic_cuda_enqueue_reciprocal(const PeriodicCuda *pme, const DomainCuda *domain,
                                      const DeviceSystem &system, bool with_sums, int weight, Queue *queue)
{
    mesh_enqueue_spread(pme->mesh, pme->sorted, queue);
    if (domain) {
        grid_enqueue_solve(domain, with_sums, queue);
    } else {
        solver_enqueue_planes(pme->solver, pme->mesh, queue);
        solver_enqueue_columns(pme->solver, pme->mesh, system, pme->sorted.geometry, with_sums, queue);
        solver_enqueue_inverse(pme->solver, pme->mesh, queue);
    }
    for (int k = 0; k < weight; k++)
        mesh_enqueue_gather(pme->mesh, system, pme->sorted, queue);
}

void periodic_cuda_enqueue_exclusions(const PeriodicCuda *pme, const DeviceSystem &system, bool with_sums,
                                      bool images, Queue *queue)
{
    if (!pme->has_exclusions)
        return;
    queue_stage(queue, "exclusions");
    const auto launch_with = [&](auto split) {
        using Split = decltype(split);
        launch(queue, images ? cancel_exclusions<true, Split> : cancel_exclusions<false, Split>,
               shape_for(system.home_count, 128), system, pme->list, pme->sorter.charge, split, with_sums);
    };
    if (pme->pairs.is_prolate)
        launch_with(pme->pairs.prolate);
    else
        launch_with(pme->pairs.beta);
}
