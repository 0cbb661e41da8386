/* The cycle of minimiser_math.h on the GPU. While it runs, the system's positions are the trial. Ranks share
 * only the forces: each takes the cycle for all atoms. */
#include "md/dynamics.h"
#include "md/engine_cuda.cuh"

constexpr int MINIMISER_THREADS = 128;
constexpr int MINIMISER_BLOCKS = 128; /* fixed, and with it the order of the sums */

struct MinimiserScalars {
    Minimiser state;
    Energies energies; /* at the best point */
    int decided;       /* in this cycle: not once finished, or while a fault waits for the host */
};

/* A thread owns an atom. */
static __global__ void place_trial(MinimiserCuda minimiser, DVec *position, int atoms)
{
    grid_dependency_wait();
    const int atom = thread_index();
    if (atom < atoms)
        position[atom] = dvec_add_scaled(minimiser.best_position[atom], minimiser.direction[atom],
                                         minimiser.scalars->state.step);
}

/* A thread owns a coupled set. */
static __global__ void restore_constraints(MinimiserCuda minimiser, DeviceSystem system)
{
    grid_dependency_wait();
    if (thread_index() >= minimiser.coupled_count)
        return;
    const CoupledConstraints coupled = minimiser.coupled[thread_index()];
    const ShakeConstraint *constraints = minimiser.constraint + coupled.first_constraint;
    if (!constraints_restore(constraints, coupled.constraint_count, system.position))
        raise_fault(system.status, FAULT_CONSTRAINT, constraints[0].atom[0]);
}

/* A thread owns a coupled set. */
static __global__ void project_forces(MinimiserCuda minimiser, const DVec *position, DVec *force)
{
    grid_dependency_wait();
    if (thread_index() >= minimiser.coupled_count)
        return;
    const CoupledConstraints coupled = minimiser.coupled[thread_index()];
    constraints_project(minimiser.constraint + coupled.first_constraint, coupled.constraint_count, position,
                        force);
}

/* Thread 0 gets the block's sums. */
DEVICE_INLINE MinimiserSums reduce_sums(MinimiserSums sums)
{
    __shared__ MinimiserSums all[MINIMISER_THREADS];
    for (unsigned half = MINIMISER_THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half)
            all[threadIdx.x] = sums;
        __syncthreads();
        if (threadIdx.x < half)
            minimiser_sums_add(&sums, &all[threadIdx.x + half]);
    }
    return sums;
}

static __global__ void __launch_bounds__(MINIMISER_THREADS)
    measure_trial(MinimiserCuda minimiser, const DVec *force, int atoms)
{
    grid_dependency_wait();
    MinimiserSums sums = {};
    for (int atom = thread_index(); atom < atoms; atom += MINIMISER_BLOCKS * MINIMISER_THREADS) {
        const MinimiserSums terms =
            minimiser_terms(force[atom], minimiser.best_force[atom], minimiser.direction[atom]);
        minimiser_sums_add(&sums, &terms);
    }
    sums = reduce_sums(sums);
    if (threadIdx.x == 0)
        minimiser.partial[blockIdx.x] = sums;
}

static __global__ void __launch_bounds__(MINIMISER_THREADS)
    decide(MinimiserCuda minimiser, Scalars *scalars, MinimiserSettings settings, double components)
{
    grid_dependency_wait();
    MinimiserSums sums = reduce_sums(minimiser.partial[threadIdx.x]);
    if (threadIdx.x != 0)
        return;
    MinimiserScalars &own = *minimiser.scalars;
    const FaultKind fault = unpack_fault(scalars->status.fault).kind;
    /* Any fault but a clash makes a trial worthless, and at the start leaves nothing to go back to. */
    const bool usable = fault == FAULT_NONE || fault == FAULT_FORCE;
    const bool needs_host = fault_is_mendable(fault) || (!usable && own.state.cycles == 0);
    own.decided = !needs_host && !own.state.finished;
    if (!needs_host)
        scalars->status.fault = NO_FAULT;
    if (!own.decided)
        return;
    if (usable) {
        minimiser_set_energy(&sums, &scalars->totals.energies);
    } else {
        sums = MinimiserSums{};
        sums.energy = INFINITY;
    }
    sums.clipped = fault == FAULT_FORCE;
    minimiser_decide(&own.state, &sums, &settings, components);
    if (own.state.accept)
        own.energies = scalars->totals.energies;
}

/* A thread owns an atom. */
static __global__ void turn(MinimiserCuda minimiser, const DVec *position, const DVec *force, int atoms)
{
    grid_dependency_wait();
    const int atom = thread_index();
    if (atom >= atoms || !minimiser.scalars->decided)
        return;
    const Minimiser *state = &minimiser.scalars->state;
    if (state->accept) {
        minimiser.best_position[atom] = position[atom];
        minimiser.best_force[atom] = force[atom];
    }
    minimiser.direction[atom] =
        minimiser_direction(state, minimiser.direction[atom], minimiser.best_force[atom]);
}

static void enqueue_cycle(EngineCuda *gpu, const StepWorkload &, Queue *queue)
{
    const MinimiserCuda &minimiser = gpu->minimiser;
    const DeviceSystem &system = gpu->forces.atoms.system;
    DVec *force = gpu->integrator.force;
    const int atoms = system.atom_count;
    const Shape per_atom = shape_for(atoms, MINIMISER_THREADS),
                per_coupled = shape_for(minimiser.coupled_count, WARP);
    launch(queue, place_trial, per_atom, minimiser, system.position, atoms);
    if (minimiser.coupled_count)
        launch(queue, restore_constraints, per_coupled, minimiser, system);
    force_cuda_place_extra_points(&gpu->forces, queue);
    force_cuda_publish(&gpu->forces, false, queue);
    force_cuda_evaluate(&gpu->forces, WANT_ENERGY, NmrRecording{}, velocities_of(gpu), queue);
    force_cuda_export(&gpu->forces, force, queue);
    enqueue_frozen_clearing(gpu, force, queue);
    if (minimiser.coupled_count)
        launch(queue, project_forces, per_coupled, minimiser, system.position, force);
    launch(queue, measure_trial, shape(MINIMISER_BLOCKS, MINIMISER_THREADS), minimiser, force, atoms);
    launch(queue, decide, shape(1, MINIMISER_THREADS), minimiser, gpu->integrator.scalars,
           gpu->settings->minimiser, 3.0 * (atoms - gpu->topology->extra_point_count));
    alchemy_cuda_judge_trial(&gpu->forces, &minimiser.scalars->decided, &minimiser.scalars->state.accept,
                             queue);
    launch(queue, turn, per_atom, minimiser, system.position, force, atoms);
}

static bw_status upload_coupled(EngineCuda *gpu, Error *error)
{
    MinimiserCuda &minimiser = gpu->minimiser;
    ConstraintGroups groups = {};
    bw_status status = constraint_groups_create(gpu->topology, GROUPS_FOR_MINIMISER, &groups, error);
    minimiser.coupled_count = groups.coupled_count;
    if (status == BW_OK)
        status = arena_upload(&gpu->arena, &minimiser.coupled, groups.coupled, (size_t)groups.coupled_count,
                              error);
    if (status == BW_OK)
        status = arena_upload(&gpu->arena, &minimiser.constraint, groups.constraint,
                              (size_t)groups.constraint_count, error);
    constraint_groups_free(&groups);
    return status;
}

static bw_status begin(EngineCuda *gpu, Error *error)
{
    MinimiserCuda &minimiser = gpu->minimiser;
    const int atoms = gpu->topology->atom_count;
    if (!minimiser.scalars) {
        TRY(upload_coupled(gpu, error));
        if (gpu->pinned_force) {
            graph_cache_clear(&gpu->graphs);
            TRY(arena_allocate(&gpu->arena, &gpu->integrator.force, (size_t)atoms, FILL_ZERO, error));
        }
        TRY(arena_allocate(&gpu->arena, &minimiser.best_position, (size_t)atoms, FILL_WORK, error));
        TRY(arena_allocate(&gpu->arena, &minimiser.best_force, (size_t)atoms, FILL_WORK, error));
        TRY(arena_allocate(&gpu->arena, &minimiser.direction, (size_t)atoms, FILL_WORK, error));
        TRY(arena_allocate(&gpu->arena, &minimiser.partial, MINIMISER_BLOCKS, FILL_WORK, error));
        TRY(arena_allocate(&gpu->arena, &minimiser.scalars, 1, FILL_WORK, error));
    }
    CUDA_TRY(cudaMemsetAsync(minimiser.scalars, 0, sizeof *minimiser.scalars, gpu->queue.stream));
    CUDA_TRY(cudaMemsetAsync(minimiser.best_force, 0, vector_bytes(atoms), gpu->queue.stream));
    CUDA_TRY(cudaMemsetAsync(minimiser.direction, 0, vector_bytes(atoms), gpu->queue.stream));
    TRY(arena_copy(&gpu->arena, minimiser.best_position, gpu->forces.atoms.system.position,
                   vector_bytes(atoms), error));
    gpu->minimising = true;
    return BW_OK;
}

constexpr long long MOST_QUEUED_CYCLES = 128; /* those after the last are wasted */

/* Leaves the best point as the system's positions. Atoms are sorted whenever the count of cycles is a
 * multiple of the interval, so the result does not depend on how the host cuts the work. */
static bw_status run_cycles(EngineCuda *gpu, long long cycles, MinimiserScalars *own, Error *error)
{
    const long long to_next_sort = gpu->sort_interval - own->state.cycles % gpu->sort_interval;
    if (to_next_sort == gpu->sort_interval || gpu->evaluations_since_sort >= gpu->sort_interval)
        TRY(sort_atoms(gpu, false, error));
    TRY(redraw_if_needed(gpu, error));
    const long long count = min(min(cycles, to_next_sort), MOST_QUEUED_CYCLES);
    StepWorkload workload = {};
    workload.enqueue = enqueue_cycle;
    workload.care.audits = true;
    for (long long cycle = 0; cycle < count; cycle++)
        TRY(run_workload(gpu, workload, error));
    TRY(finish_together(gpu, count, error));
    TRY(arena_copy(&gpu->arena, own, gpu->minimiser.scalars, sizeof *own, error));
    gpu->unpublished = gpu->needs_audit = true;
    gpu->steps_since_sort = gpu->sort_interval;
    return arena_copy(&gpu->arena, gpu->forces.atoms.system.position, gpu->minimiser.best_position,
                      vector_bytes(gpu->topology->atom_count), error);
}

bw_status engine_cuda_minimise(Engine *engine, long long cycles, MinimiserReport *report, Error *error)
{
    static_assert(MINIMISER_BLOCKS == MINIMISER_THREADS, "one block adds the partial sums");
    EngineCuda *gpu = engine_cuda(engine);
    if (!gpu->minimising)
        TRY(begin(gpu, error));
    gpu->staging_has_forces = gpu->is_as_given = false;
    TRY(frozen_cuda_prepare(gpu, WANT_ENERGY, error));
    MinimiserScalars own = {};
    TRY(arena_copy(&gpu->arena, &own, gpu->minimiser.scalars, sizeof own, error));
    for (const long long first = own.state.cycles;
         own.state.cycles - first < cycles && !own.state.finished;) {
        TRY(run_cycles(gpu, cycles - (own.state.cycles - first), &own, error));
        Fault fault = unpack_fault(gpu->host->scalars.status.fault);
        if (fault.kind == FAULT_NONE)
            continue;
        TRY(clear_fault(gpu, fault.kind, error));
        fault.step = 0;
        if (!fault_is_mendable(fault.kind))
            return report_fault(gpu, fault, error);
    }

    const size_t bytes = vector_bytes(gpu->topology->atom_count);
    TRY(arena_copy(&gpu->arena, gpu->integrator.force, gpu->minimiser.best_force, bytes, error));
    TRY(arena_copy(&gpu->arena, gpu->staging, gpu->minimiser.best_force, bytes, error));
    *report =
        MinimiserReport{own.energies, own.state.cycles, own.state.rms_gradient, 0, 0, own.state.finished};
    find_max_gradient(gpu->staging, gpu->topology->atom_count, report);
    /* A clash that cannot be opened, such as two atoms in one place, has no energy worth reporting. */
    return own.state.finished && own.state.clipped ? engine_cuda_evaluate(engine, 0, NULL, error) : BW_OK;
}
