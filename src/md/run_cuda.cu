/* Evaluations and runs of steps on the GPU.
 *
 * The host queues graphs of many steps and never waits for a single one. At a fixed interval the atoms are
 * sorted and the state is copied to a snapshot. A fault only sets a word on the GPU and stops further
 * snapshots; when the host sees it, it goes back to the snapshot, and either repeats the steps with a larger
 * pair list or reports. */
#include <limits.h>

#include "md/dynamics.h"
#include "md/step_scalars_cuda.cuh"

constexpr int POLL_STEPS = 128;      /* between looks at the fault word; two such batches are in flight */
constexpr int GRAPH_MOST_STEPS = 32; /* longer graphs gain nothing, and take longer to make */
constexpr int COPY_THREADS = 256;

static StateCopy live_state(const EngineCuda *gpu)
{
    return StateCopy{gpu->forces.atoms.system.position, gpu->integrator.velocity,
                     gpu->forces.bonded.reference, gpu->integrator.scalars};
}

/* A thread owns an atom and a restraint. A state with a fault is not copied. */
static __global__ void copy_state(StateCopy from, StateCopy to, int atoms, int restraints)
{
    grid_dependency_wait();
    if (from.scalars->status.fault != NO_FAULT)
        return;
    const int index = thread_index();
    if (index < atoms) {
        to.position[index] = from.position[index];
        to.velocity[index] = from.velocity[index];
    }
    if (index < restraints)
        to.reference[index] = from.reference[index];
    static_assert(sizeof(Scalars) <= COPY_THREADS * sizeof(double), "one block copies the scalars");
    if (index < (int)(sizeof(Scalars) / sizeof(Fixed)))
        ((Fixed *)to.scalars)[index] = ((const Fixed *)from.scalars)[index];
}

static void enqueue_state_copy(const EngineCuda *gpu, StateCopy from, StateCopy to, Queue *queue)
{
    const int atoms = gpu->topology->atom_count, restraints = gpu->topology->restraint_count;
    launch(queue, copy_state, shape_for(max(atoms, restraints), COPY_THREADS), from, to, atoms, restraints);
}

bw_status snapshot_create(EngineCuda *gpu, Error *error)
{
    StateCopy &snapshot = gpu->snapshot;
    TRY(arena_allocate(&gpu->arena, &snapshot.position, (size_t)gpu->topology->atom_count, FILL_WORK, error));
    TRY(arena_allocate(&gpu->arena, &snapshot.velocity, (size_t)gpu->topology->atom_count, FILL_WORK, error));
    TRY(arena_allocate(&gpu->arena, &snapshot.reference, (size_t)gpu->topology->restraint_count, FILL_WORK,
                       error));
    return arena_allocate(&gpu->arena, &snapshot.scalars, 1, FILL_WORK, error);
}

bw_status run_workload(EngineCuda *gpu, const StepWorkload &workload, Error *error)
{
    const auto record = [&] {
        workload.enqueue(gpu, workload, &gpu->queue);
        queue_stages_end(&gpu->queue);
    };
    return graph_run(&gpu->graphs, workload, &gpu->queue, record, error);
}

static Fault fault_of(const EngineCuda *gpu)
{
    return unpack_fault(gpu->host->scalars.status.fault);
}

bw_status clear_fault(EngineCuda *gpu, bool grow_list, Error *error)
{
    gpu->host->scalars.status.fault = NO_FAULT;
    gpu->steps_since_sort = gpu->evaluations_since_sort = gpu->sort_interval;
    gpu->unpublished = true;
    TRY(upload_scalars(gpu, error));
    if (!grow_list || gpu->forces.gb)
        return BW_OK;
    graph_cache_clear(&gpu->graphs);
    return cluster_list_grow(&gpu->forces.pme.list, &gpu->arena, error);
}

static void enqueue_sort(EngineCuda *gpu, const StepWorkload &workload, Queue *queue)
{
    if (workload.takes_snapshot) {
        queue_stage(queue, "sort");
        enqueue_state_copy(gpu, live_state(gpu), gpu->snapshot, queue);
    }
    force_cuda_sort(&gpu->forces, queue);
}

bw_status sort_atoms(EngineCuda *gpu, Error *error)
{
    gpu->evaluations_since_sort = 0;
    gpu->steps_since_sort = gpu->sort_interval;
    gpu->unpublished = false;
    StepWorkload workload = {};
    workload.enqueue = enqueue_sort;
    return run_workload(gpu, workload, error);
}

/* ---- One evaluation */

static void enqueue_evaluation(EngineCuda *gpu, const StepWorkload &workload, Queue *queue)
{
    if (workload.publishes)
        force_cuda_publish(&gpu->forces, true, queue);
    force_cuda_evaluate(&gpu->forces, workload.wanted, velocities_of(gpu), queue);
    force_cuda_export(&gpu->forces, gpu->integrator.force, queue);
}

static bw_status evaluate_once(EngineCuda *gpu, unsigned wanted, Error *error)
{
    StepWorkload workload = {};
    workload.enqueue = enqueue_evaluation;
    workload.wanted = wanted;
    workload.publishes = gpu->unpublished;
    gpu->unpublished = false;
    gpu->evaluations_since_sort += workload.publishes;
    TRY(run_workload(gpu, workload, error));
    /* A host that gave its positions will ask for the forces: fetch them within the same wait. */
    gpu->staging_has_forces = gpu->host_gives_positions;
    if (gpu->staging_has_forces)
        CUDA_TRY(cudaMemcpyAsync(gpu->staging, gpu->integrator.force, vector_bytes(gpu->topology->atom_count),
                                 cudaMemcpyDeviceToHost, gpu->queue.stream));
    return finish_work(gpu, error);
}

/* Within a run the atoms keep their order, on which the rounding of the steps to come depends. */
static bw_status grow_list_within_run(EngineCuda *gpu, Error *error)
{
    const int steps = gpu->steps_since_sort, evaluations = gpu->evaluations_since_sort;
    const float stale = INFINITY;
    TRY(clear_fault(gpu, true, error));
    TRY(arena_copy(&gpu->arena, &gpu->forces.atoms.sorted.geometry->moved2, &stale, sizeof stale, error));
    gpu->steps_since_sort = steps;
    gpu->evaluations_since_sort = evaluations;
    gpu->unpublished = false;
    return BW_OK;
}

bw_status engine_cuda_evaluate(Engine *engine, unsigned wanted, Energies *energies, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    for (;;) {
        const bool sorts =
            gpu->unpublished && (gpu->forces.gb || gpu->evaluations_since_sort >= gpu->sort_interval);
        if (sorts)
            TRY(sort_atoms(gpu, error));
        TRY(evaluate_once(gpu, wanted & (WANT_ENERGY | WANT_VIRIAL), error));
        Fault fault = fault_of(gpu);
        if (fault.kind == FAULT_NONE)
            break;
        if (fault.kind == FAULT_LIST_FULL && gpu->steps_since_sort < gpu->sort_interval) {
            TRY(grow_list_within_run(gpu, error));
            continue;
        }
        TRY(clear_fault(gpu, fault.kind == FAULT_LIST_FULL && sorts, error));
        fault.step = 0;
        if (!fault_is_mendable(fault.kind))
            return report_fault(gpu, fault, error);
    }
    if (energies)
        *energies = wanted ? gpu->host->scalars.totals.energies : Energies{};
    return BW_OK;
}

/* ---- Steps */

static unsigned wanted_in_step(const EngineCuda *gpu, bool with_energy)
{
    return (with_energy ? WANT_ENERGY : 0) |
           (gpu->settings->dynamics.barostat == BAROSTAT_BERENDSEN ? WANT_VIRIAL : 0);
}

static void enqueue_step(EngineCuda *gpu, StepRole role, bool tries_volume, Queue *queue)
{
    const unsigned wanted = wanted_in_step(gpu, role.is_reported || tries_volume);
    if (gpu->settings->dynamics.barostat == BAROSTAT_BERENDSEN) {
        force_cuda_add_terms(&gpu->forces, wanted, velocities_of(gpu), queue);
        enqueue_coupled_update(gpu, role, wanted, queue);
        return;
    }
    force_cuda_evaluate(&gpu->forces, wanted, velocities_of(gpu), queue);
    if (tries_volume)
        enqueue_volume_trial(gpu, queue);
    enqueue_update(gpu, role, queue);
    if (!gpu->integrator.publishes)
        force_cuda_follow_moves(&gpu->forces, queue);
}

static long long steps_to_multiple(long long step, long long interval)
{
    return interval > 0 ? interval - step % interval : LLONG_MAX;
}

static void enqueue_run(EngineCuda *gpu, const StepWorkload &workload, Queue *queue)
{
    /* The virial comes with the molecules' kinetic energy, which needs the thermostat's factor. */
    const bool stands_alone = wanted_in_step(gpu, false) & WANT_VIRIAL;
    for (int step = 0; step < workload.steps; step++) {
        StepRole role = stands_alone ? StepRole{} : role_in_run(gpu->integrator, step, workload.steps);
        role.is_reported = workload.is_reported;
        enqueue_step(gpu, role, workload.tries_volume, queue);
    }
}

/* Queues from one to `most` steps, and tells how many. */
static bw_status enqueue_plain_steps(EngineCuda *gpu, int most, int *count, Error *error)
{
    if (gpu->persistent.update_groups && !gpu->queue.timer) {
        *count = most;
        return take_steps_persistent(gpu, most, error);
    }
    StepWorkload workload = {};
    workload.enqueue = enqueue_run;
    workload.steps = 1;
    while (2 * workload.steps <= min(most, GRAPH_MOST_STEPS))
        workload.steps *= 2;
    *count = workload.steps;
    return run_workload(gpu, workload, error);
}

/* Queues the next graph's worth of the `left` steps that follow step `chain_step`, and tells how many that
 * was. */
static bw_status enqueue_some_steps(EngineCuda *gpu, long long chain_step, long long left, bool reports_last,
                                    int *count, Error *error)
{
    if (gpu->steps_since_sort >= gpu->sort_interval) {
        StepWorkload sort = {};
        sort.enqueue = enqueue_sort;
        sort.takes_snapshot = true;
        TRY(run_workload(gpu, sort, error));
        gpu->steps_since_sort = gpu->evaluations_since_sort = 0;
        gpu->unpublished = false;
    }
    const DynamicsSettings &dynamics = gpu->settings->dynamics;
    const int volume_interval = dynamics.barostat == BAROSTAT_MONTE_CARLO ? dynamics.volume_interval : 0;
    const long long motion_interval = net_motion_interval(gpu->topology, gpu->settings);
    const bool tries_volume = volume_interval && volume_trial_due(volume_interval, chain_step);
    const bool reported = reports_last && left == 1;

    const int plain = (int)min(
        min(left - reports_last, (long long)(gpu->sort_interval - gpu->steps_since_sort)),
        min(steps_to_multiple(chain_step, volume_interval), steps_to_multiple(chain_step, motion_interval)));
    if (reported || tries_volume) {
        StepWorkload step = {};
        step.enqueue = enqueue_run;
        step.steps = *count = 1;
        step.is_reported = reported;
        step.tries_volume = tries_volume;
        TRY(run_workload(gpu, step, error));
    } else {
        TRY(enqueue_plain_steps(gpu, plain, count, error));
    }
    gpu->steps_since_sort += *count;
    if (!net_motion_due(motion_interval, chain_step + *count))
        return BW_OK;
    StepWorkload removal = {};
    removal.enqueue = enqueue_net_motion_removal;
    return run_workload(gpu, removal, error);
}

/* Asks for the fault word after the batch just queued, and sleeps until the batch before it is done. */
static bw_status poll_fault(EngineCuda *gpu, long long batch, bool *faulted, Error *error)
{
    unsigned long long *word = gpu->host->polled_fault;
    CUDA_TRY(cudaMemcpyAsync(&word[batch % 2], &gpu->integrator.scalars->status.fault, sizeof *word,
                             cudaMemcpyDeviceToHost, gpu->queue.stream));
    CUDA_TRY(cudaEventRecord(gpu->sleeper[batch % 2], gpu->queue.stream));
    if (batch > 0) {
        CUDA_TRY(cudaEventSynchronize(gpu->sleeper[(batch - 1) % 2]));
        *faulted = word[(batch - 1) % 2] != NO_FAULT;
    }
    return BW_OK;
}

/* Stops early if it sees a fault. */
static bw_status enqueue_steps(EngineCuda *gpu, long long steps, bool reports_last, Error *error)
{
    const long long chain_start = gpu->host->scalars.state.step;
    const bool had_team = team_is_working(gpu->team);
    bool faulted = false;
    for (long long done = 0, polled = 0, batch = 0; done < steps && !faulted;) {
        int count = 0;
        TRY(enqueue_some_steps(gpu, chain_start + done, steps - done, reports_last, &count, error));
        done += count;
        if (had_team && !team_is_working(gpu->team))
            break;
        if (done - polled >= POLL_STEPS && done < steps) {
            TRY(poll_fault(gpu, batch++, &faulted, error));
            polled = done;
        }
    }
    return BW_OK;
}

static bw_status roll_back(EngineCuda *gpu, bool grow_list, Error *error)
{
    enqueue_state_copy(gpu, gpu->snapshot, live_state(gpu), &gpu->queue);
    force_cuda_follow_cell(&gpu->forces, &gpu->queue);
    enqueue_velocity_scale(gpu, &gpu->queue);
    TRY(finish_work(gpu, error));
    return clear_fault(gpu, grow_list, error);
}

/* Runs until `target` steps of this run are finished, or until it sees a fault. */
static bw_status run_to(EngineCuda *gpu, long long target, bool reports_last, Error *error)
{
    const long long steps = target - gpu->host->scalars.status.step;
    const bw_status status = enqueue_steps(gpu, steps, reports_last, error);
    gpu->queue.follows_kernel = 0;
    enqueue_velocity_scale(gpu, &gpu->queue);
    if (status == BW_OK)
        return finish_rounds(gpu, steps, error);
    /* A graph could not be made, but the steps before it still run: the host needs their count and cell. */
    Error ignored;
    if (finish_work(gpu, &ignored) == BW_OK && fault_of(gpu).kind != FAULT_NONE)
        (void)roll_back(gpu, false, &ignored);
    return status;
}

/* Repeats the steps before the fault, so that the engine and the message have the positions that led to it.
 */
static bw_status stop_before(EngineCuda *gpu, Fault fault, Error *error)
{
    TRY(roll_back(gpu, false, error));
    TRY(run_to(gpu, fault.step, false, error));
    if (fault_of(gpu).kind != FAULT_NONE)
        TRY(roll_back(gpu, false, error));
    TRY(team_status(gpu->team, error));
    fault.step++;
    return report_fault(gpu, fault, error);
}

static bw_status begin_dynamics(EngineCuda *gpu, Error *error)
{
    if (!gpu->validated)
        TRY(dynamics_validate(gpu->topology, gpu->settings, error));
    gpu->validated = true;
    gpu->minimising = gpu->staging_has_forces = gpu->host_gives_positions = false;
    return BW_OK;
}

static StepReport report_of(const Scalars &scalars, double kinetic, double target)
{
    const double *molecular = scalars.totals.molecular_kinetic;
    return StepReport{scalars.totals.energies,
                      kinetic,
                      {molecular[0], molecular[1], molecular[2]},
                      scalars.totals.volume,
                      target};
}

bw_status engine_cuda_advance(Engine *engine, long long steps, StepReport *last, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    TRY(begin_dynamics(gpu, error));
    const Scalars &scalars = gpu->host->scalars;
    const long long target = scalars.status.step + steps;
    TRY(team_status(gpu->team, error));
    for (;;) {
        TRY(run_to(gpu, target, last != NULL, error));
        const Fault fault = fault_of(gpu);
        if (fault.kind == FAULT_NONE)
            break;
        if (fault.kind != FAULT_LIST_FULL)
            return stop_before(gpu, fault, error);
        TRY(roll_back(gpu, true, error));
    }
    if (last && steps > 0)
        *last = report_of(scalars, scalars.kinetic, scalars.last_target);
    return BW_OK;
}

/* A thread owns an atom. */
static __global__ void step_back_half(const __grid_constant__ Integrator integrator)
{
    grid_dependency_wait();
    const int atom = thread_index();
    double kinetic = 0;
    if (atom < integrator.atoms.system.atom_count) {
        const DVec velocity = integrator.velocity[atom];
        kinetic = kinetic_energy(integrator.atoms.mass[atom], velocity);
        integrator.velocity[atom] = leapfrog_half_step_back(
            &integrator.leapfrog, velocity, integrator.force[atom], integrator.inverse_mass[atom]);
    }
    warp_sum_add(&integrator.scalars->kinetic_sums[0].whole, kinetic);
}

bw_status engine_cuda_start(Engine *engine, StepReport *report, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    TRY(begin_dynamics(gpu, error));
    TRY(engine_cuda_evaluate(engine, wanted_in_step(gpu, true), NULL, error));
    launch(&gpu->queue, step_back_half, shape_for(gpu->topology->atom_count, COPY_THREADS), gpu->integrator);
    TRY(finish_work(gpu, error));
    Scalars &scalars = gpu->host->scalars;
    *report = report_of(scalars, sum_value(scalars.kinetic_sums[0].whole), scalars.target);
    scalars.kinetic_sums[0].whole = Sum{};
    scalars.state.previous_kinetic = -1;
    gpu->steps_since_sort = gpu->sort_interval;
    return upload_scalars(gpu, error);
}

bw_status engine_cuda_time_stages(Engine *engine, long long steps, StageTimes *times, Error *error)
{
    static_assert(TIMER_STAGES <= MAX_STAGES, "every stage can be reported");
    EngineCuda *gpu = engine_cuda(engine);
    StageTimer timer = {};
    TRY(stage_timer_create(&timer, &gpu->arena, error));
    const int overlap_launches = gpu->queue.overlap_launches;
    graph_cache_clear(&gpu->graphs);
    gpu->queue.timer = &timer;
    gpu->queue.overlap_launches = 0;
    const bw_status status = engine_cuda_advance(engine, steps, NULL, error);
    gpu->queue.timer = NULL;
    gpu->queue.overlap_launches = overlap_launches;
    graph_cache_clear(&gpu->graphs);
    TRY(status);

    *times = StageTimes{};
    TRY(stage_timer_finish(&timer, &gpu->arena, times->microseconds, error));
    for (; times->count < timer.count; times->count++) {
        times->name[times->count] = timer.name[times->count];
        times->microseconds[times->count] /= (double)steps;
    }
    return BW_OK;
}
