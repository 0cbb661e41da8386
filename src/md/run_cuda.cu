/* Runs of steps on the GPU.
 *
 * The host queues graphs of many steps and never waits for a single one. At a fixed interval the atoms are
 * sorted and the state is copied to a snapshot. A fault only sets a word on the GPU and stops further
 * snapshots; when the host sees it, it goes back to the snapshot, and either removes the cause and
 * repeats the steps, or reports. */
#include <limits.h>

#include "md/dynamics.h"
#include "md/step_scalars_cuda.cuh"

constexpr int POLL_STEPS = 128;      /* between looks at the fault word; two such batches are in flight */
constexpr int GRAPH_MOST_STEPS = 64; /* longer graphs gain nothing, and take longer to make */
constexpr int RANKS_MOST_STEPS = 4;  /* their steps are longer, and their graphs are made again more often */
constexpr int WAKING_STEPS = 8;      /* the last of a run, during which a sleeping host can wake */
constexpr int COPY_THREADS = 256;

static unsigned wanted_in_step(const EngineCuda *gpu, bool with_energy)
{
    return (with_energy || is_boosted(&gpu->settings->boost, BOOST_TOTAL) ? WANT_ENERGY : 0) |
           (gpu->settings->dynamics.barostat == BAROSTAT_BERENDSEN ? WANT_VIRIAL : 0);
}

/* The first half of step `index` of a workload. */
static void enqueue_forces(EngineCuda *gpu, const StepWorkload &workload, int index, Queue *queue)
{
    ForceCuda &forces = gpu->forces;
    const int slow_interval = gpu->settings->dynamics.slow_interval;
    const unsigned wanted = wanted_in_step(gpu, workload.is_reported || workload.tries_volume);
    const NmrRecording recording = {&gpu->integrator.scalars->state.steering, workload.is_reported};
    const bool is_slow = index >= workload.fast_steps && (index - workload.fast_steps) % slow_interval == 0;
    forces.slow_weight = is_slow ? slow_interval : 0;
    forces.pme.exclusions.set_aside = workload.is_reported ? gpu->integrator.force : NULL;
    if (workload.is_reported)
        alchemy_cuda_note_velocities(&forces, velocities_of(gpu), queue);
    if (gpu->settings->dynamics.barostat == BAROSTAT_BERENDSEN)
        force_cuda_add_terms(&forces, wanted, recording, velocities_of(gpu), queue);
    else
        force_cuda_evaluate(&forces, wanted, recording, velocities_of(gpu), queue);
}

/* The second half. */
static void enqueue_move(EngineCuda *gpu, const StepWorkload &workload, StepRole role, Queue *queue)
{
    role.is_reported = workload.is_reported;
    if (gpu->settings->dynamics.barostat == BAROSTAT_BERENDSEN) {
        enqueue_coupled_update(gpu, role, wanted_in_step(gpu, role.is_reported), queue);
    } else {
        callback_enqueue_answer(gpu, QUESTION_STEP, queue);
        enqueue_update(gpu, role, queue);
        if (!gpu->integrator.publishes)
            force_cuda_follow_moves(&gpu->forces, queue);
    }
    if (workload.is_reported)
        alchemy_cuda_sum_kinetic(&gpu->forces, gpu->integrator.velocity,
                                 0.25 * gpu->integrator.leapfrog.kinetic_factor, queue);
}

static long long steps_to_multiple(long long step, long long interval)
{
    return interval > 0 ? interval - step % interval : LLONG_MAX;
}

/* Evaluations between these two are those of steps. */
static void begin_steps(EngineCuda *gpu)
{
    gpu->forces.bias.is_boosted = gpu->forces.pme.exclusions.omits_rigid = true;
    gpu->forces.leaves_points = gpu->integrator.points_per_water > 0;
}

static void end_steps(EngineCuda *gpu)
{
    gpu->forces.bias.is_boosted = gpu->forces.leaves_points = false;
    gpu->forces.slow_weight = 1;
    gpu->forces.pme.exclusions.omits_rigid = false;
    gpu->forces.pme.exclusions.set_aside = NULL;
}

static void enqueue_run(EngineCuda *gpu, const StepWorkload &workload, Queue *queue)
{
    /* The virial comes with the molecules' kinetic energy, which needs the thermostat's factor. */
    const bool stands_alone = wanted_in_step(gpu, false) & WANT_VIRIAL || closes_apart(gpu);
    begin_steps(gpu);
    for (int step = 0; step < workload.steps; step++) {
        enqueue_forces(gpu, workload, step, queue);
        if (workload.tries_volume) {
            enqueue_volume_trial(gpu, queue);
            enqueue_trial_energy(gpu, queue);
            enqueue_trial_verdict(gpu, queue);
        }
        enqueue_move(gpu, workload,
                     stands_alone ? StepRole{} : role_in_run(gpu->integrator, step, workload.steps), queue);
    }
    end_steps(gpu);
}

static void enqueue_parts(EngineCuda *gpu, const StepWorkload &workload, Queue *queue)
{
    begin_steps(gpu);
    gpu->forces.slow_weight = workload.fast_steps ? 0 : gpu->settings->dynamics.slow_interval;
    gpu->callback.queued_answer = workload.answer;
    if (workload.parts & PART_MOVE)
        enqueue_move(gpu, workload, StepRole{}, queue);
    if (workload.parts & PART_TRIAL) {
        callback_enqueue_answer(gpu, QUESTION_BEFORE_TRIAL, queue);
        enqueue_volume_trial(gpu, queue);
    }
    if (workload.parts & PART_VERDICT) {
        callback_enqueue_answer(gpu, QUESTION_IN_TRIAL, queue);
        enqueue_trial_verdict(gpu, queue);
    }
    if (workload.parts != PART_MOVE)
        callback_enqueue_question(gpu, queue);
    if (workload.parts & PART_FORCES)
        enqueue_forces(gpu, workload, 0, queue);
    if (workload.parts & PART_TRIAL)
        enqueue_trial_energy(gpu, queue);
    if (workload.parts != PART_MOVE)
        branch_join(&gpu->callback.branch, queue);
    end_steps(gpu);
}

/* Of so many steps that follow step `chain_step`. */
static long long count_fast_steps(const EngineCuda *gpu, long long chain_step, long long steps)
{
    return min(steps_to_multiple(chain_step, gpu->settings->dynamics.slow_interval) - 1, steps);
}

/* Takes workload.steps steps under a callback, or fewer if it stops them. A graph holds one step's move and
 * the next one's forces. */
static bw_status take_called_steps(EngineCuda *gpu, long long chain_step, StepWorkload workload, int *count,
                                   Error *error)
{
    const long long steps = workload.steps;
    workload.enqueue = enqueue_parts;
    workload.steps = 1;
    const auto run_to_question = [&](int parts, Question question) {
        workload.parts = parts;
        TRY(run_workload(gpu, workload, error));
        return callback_answer(gpu, question, &workload.answer, error);
    };
    for (*count = 0; *count < steps && !gpu->callback.has_stopped; ++*count) {
        workload.fast_steps = count_fast_steps(gpu, chain_step + *count, 1);
        TRY(run_to_question(PART_FORCES | (*count ? PART_MOVE : 0),
                            workload.tries_volume ? QUESTION_BEFORE_TRIAL : QUESTION_STEP));
        if (workload.tries_volume) {
            TRY(run_to_question(PART_TRIAL, QUESTION_IN_TRIAL));
            TRY(run_to_question(PART_VERDICT, QUESTION_STEP));
        }
    }
    workload.parts = PART_MOVE;
    return run_workload(gpu, workload, error);
}

/* Queues from one to `most` steps, and tells how many. */
static bw_status enqueue_plain_steps(EngineCuda *gpu, long long chain_step, int most, int *count,
                                     Error *error)
{
    StepWorkload workload = {};
    workload.steps = most;
    if (gpu->settings->callback)
        return take_called_steps(gpu, chain_step, workload, count, error);
    if (gpu->persistent.update_groups && !gpu->queue.timer && !gb_cuda_is_spread(gpu->forces.gb)) {
        *count = most;
        return take_steps_persistent(gpu, most, error);
    }
    workload.enqueue = enqueue_run;
    workload.steps = 1;
    while (2 * workload.steps <= min(most, gpu->forces.ranks ? RANKS_MOST_STEPS : GRAPH_MOST_STEPS))
        workload.steps *= 2;
    *count = workload.steps;
    workload.fast_steps = count_fast_steps(gpu, chain_step, workload.steps);
    return run_workload(gpu, workload, error);
}

/* Queues the next graph's worth of the `left` steps that follow step `chain_step`, and tells how many that
 * was. */
static bw_status enqueue_some_steps(EngineCuda *gpu, long long chain_step, long long left, bool reports_last,
                                    int *count, Error *error)
{
    if (gpu->steps_since_sort >= gpu->sort_interval)
        TRY(sort_atoms(gpu, true, error));
    const DynamicsSettings &dynamics = gpu->settings->dynamics;
    const int volume_interval = dynamics.barostat == BAROSTAT_MONTE_CARLO ? dynamics.volume_interval : 0;
    const long long motion_interval = net_motion_interval(gpu->topology, gpu->settings);
    const bool tries_volume = volume_interval && volume_trial_due(volume_interval, chain_step);
    const bool reported = reports_last && left == 1;

    const int plain = (int)min(
        min(left - reports_last, (long long)(gpu->sort_interval - gpu->steps_since_sort)),
        min(steps_to_multiple(chain_step, volume_interval), steps_to_multiple(chain_step, motion_interval)));
    gpu->is_divided = gpu->forces.domain != NULL;
    const bool audits = gpu->needs_audit && !gpu->forces.gb;
    gpu->needs_audit = false;
    if (reported || tries_volume || audits) {
        StepWorkload step = {};
        step.enqueue = enqueue_run;
        step.steps = *count = 1;
        step.fast_steps = count_fast_steps(gpu, chain_step, 1);
        step.is_reported = reported;
        step.tries_volume = tries_volume;
        step.care.audits = audits;
        TRY(gpu->settings->callback ? take_called_steps(gpu, chain_step, step, count, error)
                                    : run_workload(gpu, step, error));
    } else {
        TRY(enqueue_plain_steps(gpu, chain_step, plain, count, error));
    }
    gpu->steps_since_sort += *count;
    if (!net_motion_due(motion_interval, chain_step + *count))
        return BW_OK;
    TRY(engine_cuda_gather(&gpu->base, false, error));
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

/* Stops early if it sees a fault. Ranks look for one together, before each sort. */
static bw_status enqueue_steps(EngineCuda *gpu, long long steps, bool reports_last, Error *error)
{
    const long long chain_start = gpu->host->scalars.state.step;
    const bool has_ranks = gpu->forces.ranks != NULL;
    bool faulted = false;
    gpu->callback.has_stopped = false;
    for (long long done = 0, polled = 0, batch = 0; done < steps && !faulted && !gpu->callback.has_stopped;) {
        if (has_ranks && gpu->steps_since_sort >= gpu->sort_interval) {
            TRY(finish_together(gpu, 0, error));
            if (fault_of(gpu).kind != FAULT_NONE)
                break;
        }
        if (!has_ranks && gpu->arena.waiter.spin_seconds > 0 && !gpu->wakes_early && done > WAKING_STEPS &&
            steps - done <= WAKING_STEPS) {
            CUDA_TRY(cudaEventRecord(gpu->sleeper[0], gpu->queue.stream));
            gpu->wakes_early = true;
        }
        int count = 0;
        TRY(enqueue_some_steps(gpu, chain_start + done, steps - done, reports_last, &count, error));
        done += count;
        if (!has_ranks && !gpu->settings->callback && done - polled >= POLL_STEPS && done < steps) {
            TRY(poll_fault(gpu, batch++, &faulted, error));
            polled = done;
        }
    }
    return BW_OK;
}

/* Runs until `target` steps of this run are finished, or until it sees a fault. */
static bw_status run_to(EngineCuda *gpu, long long target, bool reports_last, Error *error)
{
    const long long steps = target - gpu->host->scalars.status.step;
    const bw_status status = enqueue_steps(gpu, steps, reports_last, error);
    gpu->queue.follows_kernel = 0;
    enqueue_velocity_scale(gpu, &gpu->queue);
    if (status == BW_OK)
        return finish_together(gpu, steps, error);
    if (gpu->forces.ranks)
        return status;
    /* A graph could not be made, but the steps before it still run: the host needs their count and cell. */
    Error ignored;
    if (finish_work(gpu, &ignored) == BW_OK && fault_of(gpu).kind != FAULT_NONE)
        (void)roll_back(gpu, fault_of(gpu).kind, &ignored);
    return status;
}

/* Repeats the steps before a fault, so that the engine and the message have the positions that led to it. */
static bw_status return_to(EngineCuda *gpu, long long step, Error *error)
{
    TRY(roll_back(gpu, fault_of(gpu).kind, error));
    TRY(run_to(gpu, step, false, error));
    return fault_of(gpu).kind == FAULT_NONE ? BW_OK : roll_back(gpu, fault_of(gpu).kind, error);
}

static bw_status stop_before_callback(EngineCuda *gpu, Error *error)
{
    const Error failure = gpu->callback.failure;
    gpu->callback.failure.status = BW_OK;
    TRY(return_to(gpu, gpu->callback.failed_step, error));
    return (*error = failure).status;
}

static bw_status stop_before(EngineCuda *gpu, Fault fault, Error *error)
{
    TRY(return_to(gpu, fault.step, error));
    fault.step++;
    return report_fault(gpu, fault, error);
}

static bw_status begin_dynamics(EngineCuda *gpu, Error *error)
{
    if (!gpu->validated)
        TRY(dynamics_validate(gpu->topology, gpu->settings, error));
    gpu->validated = true;
    gpu->minimising = gpu->staging_has_forces = gpu->host_gives_positions = false;
    callback_begin_run(gpu);
    TRY(gamd_validate(&gpu->settings->boost, &gpu->host->scalars.bias.gamd, error));
    return frozen_cuda_prepare(gpu, WANT_ENERGY, error);
}

/* `step` counts those of the run that were finished before it. */
static StepReport report_of(const EngineCuda *gpu, long long step, double kinetic, double target)
{
    const Scalars &scalars = gpu->host->scalars;
    const double *molecular = scalars.totals.molecular_kinetic;
    BiasReport bias = {};
    bias.rmsd = scalars.bias.totals.target.rmsd;
    bias.callback_energy = scalars.callback_energy[QUESTION_STEP];
    bias.target_rmsd = target_rmsd_at(gpu->settings, step);
    for (int k = 0; k < BOOSTS && settings_have_boost(gpu->settings); k++)
        bias.boost[k] = scalars.bias.totals.boost[k];
    return StepReport{scalars.totals.energies, kinetic, {molecular[0], molecular[1], molecular[2]},
                      scalars.totals.volume,   target,  bias};
}

bw_status engine_cuda_advance(Engine *engine, long long steps, StepReport *last, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    TRY(begin_dynamics(gpu, error));
    gpu->is_as_given = false;
    const Scalars &scalars = gpu->host->scalars;
    const long long target = scalars.status.step + steps;

    for (;;) {
        TRY(run_to(gpu, target, last != NULL, error));
        const Fault fault = fault_of(gpu);
        if (gpu->callback.failure.status != BW_OK)
            return stop_before_callback(gpu, error);
        if (fault.kind == FAULT_NONE)
            break;
        if (!fault_is_mendable(fault.kind))
            return stop_before(gpu, fault, error);
        TRY(roll_back(gpu, fault.kind, error));
    }
    if (last && steps > 0)
        *last = report_of(gpu, target - 1, scalars.kinetic, scalars.last_target);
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
    const unsigned boost = settings_have_boost(gpu->settings) ? WANT_BOOST : 0;
    TRY(engine_cuda_evaluate(engine, wanted_in_step(gpu, true) | boost, NULL, error));
    TRY(callback_add_at_start(gpu, error));
    alchemy_cuda_note_velocities(&gpu->forces, velocities_of(gpu), &gpu->queue);
    alchemy_cuda_sum_kinetic(&gpu->forces, gpu->integrator.velocity, 0.25, &gpu->queue);
    launch(&gpu->queue, step_back_half, shape_for(gpu->topology->atom_count, COPY_THREADS), gpu->integrator);
    TRY(finish_work(gpu, error));
    Scalars &scalars = gpu->host->scalars;
    *report = report_of(gpu, scalars.status.step, sum_value(scalars.kinetic_sums[0].whole), scalars.target);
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
