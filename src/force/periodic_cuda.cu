#include "force/periodic_cuda.cuh"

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
    exclusions_init(&pme->exclusions, topology);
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
    cluster_list_enqueue_boxes(pme->list, system, pme->sorted, queue);
    cluster_list_enqueue_build(pme->list, system, pme->sorted, queue);
    queue->priority = priority;
}

void periodic_cuda_enqueue_pairs(const PeriodicCuda *pme, const DeviceSystem &system, unsigned wanted,
                                 Queue *queue)
{
    cluster_pairs_enqueue(pme->pairs, pme->turns, pme->list, system, pme->sorted, wanted, pme->care, queue);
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
    exclusions_enqueue(pme->exclusions, pme->pairs, pme->list, pme->sorter.charge, system, with_sums, images,
                       queue);
}
