/* A host's force callback on the GPU.
 *
 * A step is cut into graphs wherever it needs an answer. Each graph posts the callback's positions as soon as
 * they are known, so the host answers, and launches the next graph, while the GPU still computes forces. No
 * kernel waits for the host, so a callback may use CUDA as it likes.
 *
 * A call may leave a trace, such as a hill, so steps that are repeated after a fault must not call again. The
 * GPU keeps the answers since the last snapshot. */
#include <stdlib.h>
#include <string.h>

#include <atomic>

#include "md/callback.h"
#include "md/engine_cuda.cuh"

constexpr int CALLBACK_THREADS = 128;

/* Pinned. */
struct Posting {
    Status status;
    long long chain_step;
    volatile int is_posted;
};

/* Where the force on one of the callback's atoms goes. */
struct CallbackAtom {
    int atom;        /* whose position it has */
    int extra_point; /* its number, or -1 */
    int is_frozen;
};

/* A thread owns one of the callback's atoms. Those of other ranks get zero bits. */
static __global__ void collect_positions(CallbackArrays arrays, DeviceSystem system)
{
    grid_dependency_wait();
    if (thread_index() >= arrays.count)
        return;
    const int atom = arrays.atom[thread_index()].atom;
    arrays.position[thread_index()] = is_home(system.home, atom) ? system.position[atom] : dvec(0, 0, 0);
}

static __global__ void post_question(const Scalars *scalars, Posting *posting)
{
    grid_dependency_wait();
    posting->status = scalars->status;
    posting->chain_step = scalars->state.step;
    __threadfence_system();
    posting->is_posted = 1;
}

DEVICE_INLINE void push_atom(const DeviceSystem &system, const ExtraPoint *points, CallbackAtom target,
                             Vec force)
{
    if (target.extra_point < 0)
        add_force(system, target.atom, force);
    else
        add_force_through_frame(system, points[target.extra_point], force);
}

/* A thread owns one of the callback's atoms, and the first also the energy. The update multiplies all forces
 * by the weight of any total boost, which the callback's are not to feel. */
static __global__ void take_answer(CallbackArrays arrays, DeviceSystem system, const ExtraPoint *points,
                                   const __grid_constant__ BoostSettings boost, Question question,
                                   Answer answer, Scalars *scalars)
{
    const int k = thread_index();
    const bool has_force = k < arrays.count && question == QUESTION_STEP;
    const CallbackAtom target = has_force ? arrays.atom[k] : CallbackAtom{};
    const DVec given = has_force && answer == ANSWER_NEW ? arrays.answer[k] : dvec(0, 0, 0);
    const double given_energy = k == 0 && answer == ANSWER_NEW ? arrays.answer[arrays.count].x : 0;
    grid_dependency_wait();
    if (answer == ANSWER_NONE)
        return;
    const size_t row = (size_t)(scalars->status.step % arrays.logged_steps);
    if (k == 0) {
        double &logged = arrays.logged_energy[row * QUESTIONS + question];
        scalars->callback_energy[question] = logged = answer == ANSWER_NEW ? given_energy : logged;
        if (question == QUESTION_STEP && !isfinite(logged))
            raise_fault(system.status, FAULT_FORCE, -1);
    }
    if (!has_force)
        return;
    Vec &logged = arrays.logged_force[row * (size_t)arrays.count + (size_t)k];
    if (answer == ANSWER_NEW)
        logged = vec((float)given.x, (float)given.y, (float)given.z);
    /* Every rank logs all atoms, since another may own one when the step is repeated. */
    if (target.is_frozen || !is_home(system.home, target.atom))
        return;
    double weight = 1;
    if (is_boosted(&boost, BOOST_TOTAL))
        weight = boost_of(&boost, &scalars->bias.gamd, BOOST_TOTAL,
                          potential_energy(&scalars->totals.energies) +
                              scalars->bias.totals.boost[BOOST_TORSION].energy)
                     .weight;
    push_atom(system, points, target, vec_scale(logged, (float)(1 / weight)));
}

/* A thread owns an atom, and adds what its accumulators hold to its exported force. */
static __global__ void add_to_exported(Atoms atoms, DVec *force)
{
    grid_dependency_wait();
    const int atom = thread_home_atom(atoms.system);
    if (atom < 0)
        return;
    const int sorted_index = sorted_index_of(atoms, atom);
    force[atom] = dvec_add(force[atom], force_value(read_force(atoms, atom, sorted_index)));
    write_force(atoms, atom, sorted_index, FixedForce{});
}

static bw_status upload_atoms(EngineCuda *gpu, Error *error)
{
    const Topology *topology = gpu->topology;
    const size_t count = (size_t)topology->callback_count;
    CallbackAtom *atom = (CallbackAtom *)allocate(count, sizeof *atom, error);
    int *point_after = (int *)allocate((size_t)topology->atom_count, sizeof *point_after, error);
    for (int e = 0; point_after && e < topology->extra_point_count; e++)
        point_after[topology->extra_point[e].atom] = e + 1;
    for (size_t k = 0; atom && point_after && k < count; k++) {
        const int particle = particle_of(topology, topology->callback_atom[k]);
        atom[k] = CallbackAtom{particle, point_after[particle] - 1, atom_is_frozen(topology, particle)};
    }
    const bw_status status = atom && point_after
                                 ? arena_upload(&gpu->arena, &gpu->callback.arrays.atom, atom, count, error)
                                 : BW_ERROR_MEMORY;
    free(point_after);
    free(atom);
    return status;
}

bw_status callback_cuda_create(EngineCuda *gpu, Error *error)
{
    if (!gpu->settings->callback)
        return BW_OK;
    CallbackCuda &callback = gpu->callback;
    CallbackArrays &arrays = callback.arrays;
    Arena *arena = &gpu->arena;
    const size_t count = (size_t)(arrays.count = gpu->topology->callback_count),
                 bytes = callback_answer_bytes(gpu->topology);
    const bool is_on_device = gpu->settings->callback_is_on_device, is_shared = gpu->ranks.shares;
    arrays.logged_steps = gpu->sort_interval;
    TRY(upload_atoms(gpu, error));
    TRY(arena_allocate(arena, &arrays.logged_force, count * (size_t)arrays.logged_steps, FILL_WORK, error));
    TRY(arena_allocate(arena, &arrays.logged_energy, QUESTIONS * (size_t)arrays.logged_steps, FILL_WORK,
                       error));
    TRY(arena_allocate_pinned(arena, (void **)&callback.posting, sizeof(Posting), error));
    TRY(arena_allocate_pinned(arena, (void **)&callback.host_position, 2 * bytes, error));
    TRY(arena_allocate(arena, &callback.device_position, 2 * (count + 1), FILL_ZERO, error));
    callback.host_answer = callback.host_position + count + 1;
    callback.device_answer = callback.device_position + count + 1;
    arrays.position = is_on_device || is_shared ? callback.device_position : callback.host_position;
    arrays.answer = is_on_device && !is_shared ? callback.device_answer : callback.host_answer;
    return is_shared ? BW_OK : branch_create(&callback.branch, error);
}

void callback_enqueue_question(EngineCuda *gpu, Queue *queue)
{
    CallbackCuda &callback = gpu->callback;
    Queue *const side = branch_fork(&callback.branch, queue);
    queue_stage(side, "callback");
    side->priority = queue->priority;
    launch(side, collect_positions, shape_for(callback.arrays.count, CALLBACK_THREADS), callback.arrays,
           gpu->forces.atoms.system);
    if (gpu->forces.domain && callback.arrays.count > 0)
        ranks_enqueue_sum(gpu->forces.ranks, callback.arrays.position, vector_bytes(callback.arrays.count),
                          queue);
    launch(side, post_question, shape(1, 1), gpu->integrator.scalars, callback.posting);
}

static void enqueue_answer(const EngineCuda *gpu, Question question, Answer answer,
                           const BoostSettings &boost, Queue *queue)
{
    const CallbackArrays &arrays = gpu->callback.arrays;
    queue_stage(queue, "callback");
    launch(queue, take_answer, shape_for(arrays.count, CALLBACK_THREADS), arrays, gpu->forces.atoms.system,
           gpu->forces.extra_point, boost, question, answer, gpu->integrator.scalars);
}

void callback_enqueue_answer(const EngineCuda *gpu, Question question, Queue *queue)
{
    if (gpu->settings->callback)
        enqueue_answer(gpu, question, gpu->callback.queued_answer, gpu->settings->boost, queue);
}

/* Returns with the posting whole, and any fault of an earlier step in it. */
static bw_status await_question(EngineCuda *gpu, Error *error)
{
    Posting &posting = *gpu->callback.posting;
    if (gpu->ranks.shares || gpu->settings->concurrent_contexts > 1) {
        TRY(finish_together(gpu, 0, error));
        posting.status.fault = gpu->host->scalars.status.fault;
    }
    while (!posting.is_posted) {
        const cudaError_t result = cudaStreamQuery(gpu->queue.stream);
        if (result != cudaErrorNotReady)
            TRY(cuda_status(result, "cudaStreamQuery", error));
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    posting.is_posted = 0;
    return BW_OK;
}

/* Leaves the answer where the kernels read it, and the callback's result in the host's copy. */
static bw_status call_host(EngineCuda *gpu, CallbackQuestion question, Error *error)
{
    const CallbackCuda &callback = gpu->callback;
    const size_t bytes = callback_answer_bytes(gpu->topology);
    double &result = callback.host_answer[callback.arrays.count].y;
    if (!gpu->settings->callback_is_on_device) {
        if (callback.arrays.position != callback.host_position)
            TRY(arena_copy(&gpu->arena, callback.host_position, callback.arrays.position, bytes, error));
        memset(callback.host_answer, 0, bytes);
        question.position = callback.host_position;
        result = callback_ask(gpu->topology, gpu->settings, &question, callback.host_answer);
        return cuda_status(cudaSetDevice(gpu->device), "cudaSetDevice", error);
    }
    CUDA_TRY(cudaMemsetAsync(callback.device_answer, 0, bytes, gpu->host_stream));
    question.position = callback.device_position;
    const int returned = callback_ask(gpu->topology, gpu->settings, &question, callback.device_answer);
    CUDA_TRY(cudaSetDevice(gpu->device));
    TRY(order_streams(gpu, gpu->host_stream, gpu->queue.stream, error));
    if (callback.arrays.answer == callback.host_answer)
        TRY(arena_copy(&gpu->arena, callback.host_answer, callback.device_answer, bytes, error));
    result = returned;
    return BW_OK;
}

/* A failure of the callback's own is kept in gpu->callback, and not returned. */
static bw_status get_answer(EngineCuda *gpu, bool is_trial, bool drives, Error *error)
{
    CallbackCuda &callback = gpu->callback;
    const Posting &posting = *callback.posting;
    const CallbackQuestion question = {posting.chain_step, posting.status.step + 1, is_trial,
                                       gpu->forces.gb ? NULL : &posting.status.cell, NULL};
    Comm *comm = gpu->ranks.shares ? comm_of(&gpu->ranks) : NULL;
    if (!comm || comm->rank == 0)
        TRY(call_host(gpu, question, error));
    if (comm)
        TRY(comm_broadcast(comm, callback.host_answer, callback_answer_bytes(gpu->topology), 0, error));
    callback.failed_step = posting.status.step;
    if (callback_check_result(&question, callback.host_answer[callback.arrays.count].y, &callback.failure) ==
            BW_OK &&
        drives && callback.arrays.answer == callback.host_answer)
        (void)callback_check_forces(gpu->topology, &question, callback.host_answer, &callback.failure);
    return BW_OK;
}

bw_status callback_answer(EngineCuda *gpu, Question question, Answer *answer, Error *error)
{
    CallbackCuda &callback = gpu->callback;
    TRY(await_question(gpu, error));
    const long long number = callback.posting->status.step * QUESTIONS + question;
    callback.has_stopped |= status_is_lost(callback.posting->status);
    *answer = number < callback.answered ? ANSWER_LOGGED : ANSWER_NEW;
    if (!callback.has_stopped && *answer == ANSWER_NEW) {
        TRY(get_answer(gpu, question != QUESTION_STEP, question == QUESTION_STEP, error));
        callback.has_stopped = callback.failure.status != BW_OK;
        callback.answered = number + !callback.has_stopped;
    }
    if (callback.has_stopped)
        *answer = ANSWER_NONE;
    return BW_OK;
}

void callback_begin_run(EngineCuda *gpu)
{
    gpu->callback.answered = gpu->host->scalars.status.step * QUESTIONS;
    gpu->callback.failure.status = BW_OK;
}

bw_status callback_add_at_start(EngineCuda *gpu, Error *error)
{
    CallbackCuda &callback = gpu->callback;
    if (!gpu->settings->callback)
        return BW_OK;
    callback_enqueue_question(gpu, &gpu->queue);
    branch_join(&callback.branch, &gpu->queue);
    TRY(queue_check(&gpu->queue, error));
    TRY(await_question(gpu, error));
    TRY(get_answer(gpu, true, true, error));
    if (callback.failure.status != BW_OK)
        return (*error = callback.failure).status;
    gpu->queue.follows_kernel = 0;
    enqueue_answer(gpu, QUESTION_STEP, ANSWER_NEW, BoostSettings{}, &gpu->queue);
    launch(&gpu->queue, add_to_exported, shape_for(gpu->forces.atoms.system.home_count, CALLBACK_THREADS),
           gpu->forces.atoms, gpu->integrator.force);
    TRY(engine_cuda_gather(&gpu->base, true, error));
    TRY(finish_together(gpu, 0, error));
    const Fault fault = fault_of(gpu);
    if (fault.kind == FAULT_NONE)
        return BW_OK;
    TRY(clear_fault(gpu, fault.kind, error));
    return report_fault(gpu, Fault{fault.kind, fault.atom, 0}, error);
}
