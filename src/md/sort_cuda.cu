/* What happens between steps on the GPU: sorts, snapshots, the division among ranks, and the way back from a
 * fault. */
#include "md/engine_cuda.cuh"

constexpr int COPY_THREADS = 256;
constexpr int WIDENED_SORTS = 8; /* then the 32-bit words get another try */

static StateCopy live_state(const EngineCuda *gpu)
{
    return StateCopy{gpu->forces.atoms.system.position, gpu->integrator.velocity,
                     gpu->forces.bonded.reference, gpu->integrator.scalars, false};
}

/* A thread owns a home atom and a restraint. A state with a fault is not copied. */
static __global__ void copy_state(StateCopy from, StateCopy to, DeviceSystem system, int restraints)
{
    grid_dependency_wait();
    if (from.scalars->status.fault != NO_FAULT)
        return;
    const int index = thread_index(), atom = thread_home_atom(system);
    if (atom >= 0) {
        const int source = from.is_compact ? index : atom, target = to.is_compact ? index : atom;
        to.position[target] = from.position[source];
        to.velocity[target] = from.velocity[source];
    }
    if (index < restraints)
        to.reference[index] = from.reference[index];
    static_assert(sizeof(Scalars) <= COPY_THREADS * sizeof(double), "one block copies the scalars");
    if (index < (int)(sizeof(Scalars) / sizeof(Fixed)))
        ((Fixed *)to.scalars)[index] = ((const Fixed *)from.scalars)[index];
}

static void enqueue_state_copy(const EngineCuda *gpu, StateCopy from, StateCopy to, Queue *queue)
{
    const DeviceSystem &system = gpu->forces.atoms.system;
    const int restraints = gpu->topology->restraint_count;
    launch(queue, copy_state, shape_for(max(system.home_count, restraints), COPY_THREADS), from, to, system,
           restraints);
}

static bw_status hold_snapshot(EngineCuda *gpu, int atoms, Error *error)
{
    gpu->snapshot_atoms = atoms;
    if (gpu->barostat.trial) { /* a volume trial keeps a copy of its own */
        TRY(arena_replace(&gpu->arena, &gpu->barostat.position, (size_t)atoms, FILL_WORK, error));
        TRY(arena_replace(&gpu->arena, &gpu->barostat.force, (size_t)atoms, FILL_WORK, error));
    }
    TRY(arena_replace(&gpu->arena, &gpu->snapshot.position, (size_t)atoms, FILL_WORK, error));
    return arena_replace(&gpu->arena, &gpu->snapshot.velocity, (size_t)atoms, FILL_WORK, error);
}

bw_status snapshot_create(EngineCuda *gpu, Error *error)
{
    StateCopy &snapshot = gpu->snapshot;
    snapshot.is_compact = gpu->forces.domain != NULL;
    TRY(hold_snapshot(gpu, snapshot.is_compact ? 0 : gpu->topology->atom_count, error));
    TRY(arena_allocate(&gpu->arena, &snapshot.reference, (size_t)gpu->topology->restraint_count, FILL_WORK,
                       error));
    return arena_allocate(&gpu->arena, &snapshot.scalars, 1, FILL_WORK, error);
}

bw_status run_workload(EngineCuda *gpu, const StepWorkload &workload, Error *error)
{
    RanksCuda *ranks = gpu->forces.ranks;
    Queue *queue = &gpu->queue;
    StepWorkload key = workload;
    key.sums_long_forces = gpu->forces.domain && gpu->forces.domain->long_force_sorts > 0;
    key.care.widens = gpu->widened_sorts > 0;
    const auto record = [&] {
        gpu->forces.skipped = key.skipped;
        periodic_cuda_take_care(&gpu->forces.pme, key.care);
        key.enqueue(gpu, key, queue);
        queue_stages_end(queue);
    };
    if (ranks && !ranks_can_be_captured(ranks)) {
        queue->follows_kernel = 0;
        record();
        return queue_check(queue, error);
    }
    cudaGraphExec_t graph = NULL;
    TRY(graph_find(&gpu->graphs, key, queue, ranks != NULL, record, &graph, error));
    queue->follows_kernel = 0;
    return ranks ? ranks_launch(ranks, graph, queue, error)
                 : cuda_status(cudaGraphLaunch(graph, queue->stream), "cudaGraphLaunch", error);
}

static bw_status divide(EngineCuda *gpu, bool sorts, Error *error)
{
    bool has_changed = false;
    gpu->needs_drawing = false;
    TRY(force_cuda_divide(&gpu->forces, sorts, gpu->host->scalars.status.cell, &gpu->queue, &has_changed,
                          error));
    if (has_changed)
        graph_cache_clear(&gpu->graphs);
    if (!gpu->forces.domain)
        return BW_OK;
    /* Without a sort the home atoms are the same, and so the snapshot stays good. */
    if (gpu->snapshot_atoms != gpu->forces.atoms.system.home_count)
        TRY(hold_snapshot(gpu, gpu->forces.atoms.system.home_count, error));
    return integrator_follow_domain(gpu, has_changed, error);
}

bw_status sort_atoms(EngineCuda *gpu, bool takes_snapshot, Error *error)
{
    gpu->evaluations_since_sort = 0;
    gpu->steps_since_sort = takes_snapshot ? 0 : gpu->sort_interval;
    gpu->unpublished = false;
    if (gpu->widened_sorts > 0 && --gpu->widened_sorts == 0)
        gpu->needs_audit = true;
    if (gpu->forces.ranks) {
        /* A projection's runs start from a whole state, but are to pay for this as any other. */
        gpu->is_divided |= takes_snapshot && gpu->forces.domain;
        TRY(engine_cuda_gather(&gpu->base, false, error));
    }
    DVec *const position = gpu->forces.atoms.system.position;
    alchemy_cuda_copy_twins(&gpu->forces, position, position, &gpu->queue);
    if (gpu->forces.ranks)
        TRY(divide(gpu, true, error));
    /* Not as a graph, since CUB can only queue its sort on a stream. */
    Queue *queue = &gpu->queue;
    queue->follows_kernel = 0;
    if (takes_snapshot) {
        queue_stage(queue, "sort");
        enqueue_state_copy(gpu, live_state(gpu), gpu->snapshot, queue);
    }
    if (!gpu->forces.domain)
        force_cuda_sort(&gpu->forces, queue);
    queue_stages_end(queue);
    queue->follows_kernel = 0;
    return queue_check(queue, error);
}

bw_status redraw_if_needed(EngineCuda *gpu, Error *error)
{
    return gpu->needs_drawing ? divide(gpu, false, error) : BW_OK;
}

bw_status grow_list(EngineCuda *gpu, double factor, Error *error)
{
    PeriodicCuda &pme = gpu->forces.pme;
    const float stale = INFINITY;
    graph_cache_clear(&gpu->graphs);
    cluster_list_grow(&pme.list, factor, gpu->topology->atom_count);
    if (gpu->forces.domain)
        return BW_OK;
    TRY(periodic_cuda_hold_list(&pme, &gpu->arena, &gpu->queue, error));
    return arena_copy(&gpu->arena, &pme.sorted.geometry->moved2, &stale, sizeof stale, error);
}

bw_status clear_fault(EngineCuda *gpu, FaultKind kind, Error *error)
{
    DomainCuda *domain = gpu->forces.domain;
    gpu->host->scalars.status.fault = NO_FAULT;
    gpu->needs_audit = true;
    if (kind == FAULT_LATE) { /* as if that evaluation had never been */
        gpu->host->scalars.bad_atom = NO_BAD_ATOM;
        gpu->evaluations_since_sort--;
        gpu->unpublished = gpu->call.was_unpublished;
    }
    if (kind == FAULT_SHORT_SUM)
        gpu->widened_sorts = WIDENED_SORTS;
    if (kind == FAULT_IMAGE) {
        graph_cache_clear(&gpu->graphs);
        gpu->forces.images.images_terms = true;
    }
    if (kind == FAULT_SPREAD) {
        graph_cache_clear(&gpu->graphs);
        TRY(gb_cuda_switch_spread(gpu->forces.gb, error));
    }
    /* A FAULT_IMAGE may have cut a list's build short. */
    if (kind == FAULT_JUMP || kind == FAULT_SPREAD || kind == FAULT_IMAGE || !fault_is_mendable(kind)) {
        gpu->steps_since_sort = gpu->evaluations_since_sort = gpu->sort_interval;
        gpu->unpublished = true;
    }
    /* Each growth costs the steps since the last sort, but ranks are often there to save memory. */
    if (kind == FAULT_LIST_FULL)
        TRY(grow_list(gpu, domain ? 1.15 : 1.5, error));
    if (domain) {
        domain_mend(domain, kind, &gpu->queue);
        gpu->needs_drawing |= kind != FAULT_LONG_FORCE;
    }
    return upload_scalars(gpu, error);
}

bw_status roll_back(EngineCuda *gpu, FaultKind kind, Error *error)
{
    enqueue_state_copy(gpu, gpu->snapshot, live_state(gpu), &gpu->queue);
    force_cuda_follow_cell(&gpu->forces, &gpu->queue);
    enqueue_velocity_scale(gpu, &gpu->queue);
    TRY(finish_work(gpu, error));
    gpu->is_divided = gpu->forces.domain != NULL;
    gpu->steps_since_sort = gpu->evaluations_since_sort = gpu->sort_interval;
    gpu->unpublished = true;
    return clear_fault(gpu, kind, error);
}
