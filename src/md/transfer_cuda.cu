/* Moving state between the GPU engine and its host program. */
#include <stdio.h>
#include <string.h>

#include "md/engine_cuda.cuh"
#include "md/host_passes.h"

constexpr int SLEEP_ROUNDS = 16; /* for fewer, waking a thread would cost a good part of their time */
constexpr int TRANSFER_THREADS = 256;
constexpr int TRANSFER_CHUNK = 8192; /* atoms; the bus moves one chunk while the CPU checks the next */

/* A thread owns an atom. */
static __global__ void check_vectors(GivenVectors from, int count)
{
    grid_dependency_wait();
    if (thread_index() < count)
        check_given_vector(from, thread_index(), given_vector(from, thread_index()));
}

/* A thread owns an atom. */
static __global__ void take_vectors(GivenVectors from, DVec *to, int count)
{
    grid_dependency_wait();
    if (thread_index() < count && *from.bad_atom == NO_BAD_ATOM)
        to[thread_index()] = given_vector(from, thread_index());
}

/* A thread owns an atom. */
static __global__ void copy_forces(const DVec *force, ForceArray to, int count)
{
    grid_dependency_wait();
    if (thread_index() < count)
        deliver_force(to, thread_index(), force[thread_index()]);
}

/* A thread owns a word of each. The copies are pinned host memory: the copy engine takes longer to start. */
static __global__ void send_to_host(const Scalars *scalars, Scalars *scalars_copy, const DVec *force,
                                    float *force_copy, size_t force_words)
{
    grid_dependency_wait();
    const size_t word = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    static_assert(sizeof(Scalars) <= TRANSFER_THREADS * sizeof(Fixed), "one block copies the scalars");
    if (word < sizeof(Scalars) / sizeof(Fixed))
        ((Fixed *)scalars_copy)[word] = ((const Fixed *)scalars)[word];
    if (word < force_words)
        force_copy[word] = (float)((const double *)force)[word];
}

/* A thread owns a word, so that the bus carries whole lines. After a fault it leaves the host's array alone.
 */
static __global__ void send_forces_directly(const Scalars *scalars, const DVec *force, double *to,
                                            size_t words, Delivery delivery)
{
    grid_dependency_wait();
    const size_t word = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (word >= words || scalars->status.fault != NO_FAULT)
        return;
    deliver_number(to + word, ((const double *)force)[word], delivery);
}

static bw_status wait_for_queue(EngineCuda *gpu, Error *error)
{
    TRY(queue_check(&gpu->queue, error));
    gpu->queue.follows_kernel = 0;
    TRY(wait_for_stream(gpu->arena.waiter, NULL, error));
    gpu->staging_is_busy = false;
    return BW_OK;
}

static void enqueue_copy(EngineCuda *gpu, void *to, const void *from, size_t bytes)
{
    queue_note(&gpu->queue, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->queue.stream));
}

void enqueue_send(EngineCuda *gpu, bool with_forces, Queue *queue)
{
    const size_t words = with_forces ? 3 * (size_t)gpu->topology->atom_count : 0;
    launch(queue, send_to_host, shape_for((long long)words, TRANSFER_THREADS), gpu->integrator.scalars,
           &gpu->host->scalars, gpu->integrator.force, (float *)gpu->staging, words);
}

bw_status await_sent_forces(EngineCuda *gpu, const DVec *destination, Error *error)
{
    numbers_warm((const double *)destination, 3 * (size_t)gpu->topology->atom_count);
    TRY(wait_for_queue(gpu, error));
    gpu->staging_has_forces = true;
    return BW_OK;
}

static bw_status finish_rounds(EngineCuda *gpu, long long rounds, Error *error)
{
    gpu->queue.follows_kernel = 0;
    enqueue_send(gpu, gpu->staging_has_forces, &gpu->queue);
    const bool wakes_early = gpu->wakes_early;
    gpu->wakes_early = false;
    if (rounds >= SLEEP_ROUNDS && wakes_early) {
        CUDA_TRY(cudaEventSynchronize(gpu->sleeper[0]));
    } else if (rounds >= SLEEP_ROUNDS) {
        Waiter sleeping = gpu->arena.waiter;
        sleeping.spin_seconds = 0;
        TRY(wait_for_stream(sleeping, NULL, error));
    }
    return wait_for_queue(gpu, error);
}

bw_status finish_work(EngineCuda *gpu, Error *error)
{
    return finish_rounds(gpu, 0, error);
}

bw_status finish_together(EngineCuda *gpu, long long rounds, Error *error)
{
    RanksCuda *ranks = gpu->forces.ranks;
    TRY(finish_rounds(gpu, ranks ? 0 : rounds, error));
    return ranks ? ranks_compare(ranks, &gpu->arena, &gpu->host->scalars.status.fault, error) : BW_OK;
}

bw_status engine_cuda_gather(Engine *engine, int with_forces, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    const DeviceSystem &system = gpu->forces.atoms.system;
    if (gpu->is_divided) {
        queue_stage(&gpu->queue, "sort");
        ranks_enqueue_gather(&gpu->ranks, system, system.position, NULL, &gpu->queue);
        ranks_enqueue_gather(&gpu->ranks, system, gpu->integrator.velocity, NULL, &gpu->queue);
    }
    gpu->is_divided = false;
    if (with_forces && gpu->forces.domain)
        ranks_enqueue_gather(&gpu->ranks, system, gpu->integrator.force, system.force, &gpu->queue);
    return gpu->forces.domain ? wait_for_queue(gpu, error) : BW_OK;
}

bw_status upload_scalars(EngineCuda *gpu, Error *error)
{
    const DynamicsSettings &dynamics = gpu->settings->dynamics;
    Scalars &scalars = gpu->host->scalars;
    scalars.target = ramped_value(dynamics.ramp, dynamics.ramp_count, RAMP_TEMPERATURE, scalars.temperature,
                                  scalars.status.step);
    enqueue_copy(gpu, gpu->integrator.scalars, &scalars, sizeof scalars);
    enqueue_target(gpu, &gpu->queue); /* the host's logarithm may differ in its last bit */
    return wait_for_queue(gpu, error);
}

bw_status check_device_array(const EngineCuda *gpu, const void *pointer, Error *error)
{
    cudaPointerAttributes attributes = {};
    CUDA_TRY(cudaPointerGetAttributes(&attributes, pointer));
    if (attributes.type != cudaMemoryTypeManaged &&
        (attributes.type != cudaMemoryTypeDevice || attributes.device != gpu->device))
        return FAIL(error, BW_ERROR_ARGUMENT, "the array at %p is not in the memory of GPU %d", pointer,
                    gpu->device);
    return BW_OK;
}

/* The GPU's address of a host's vectors, if they lie in page-locked memory; else NULL. */
static bw_status find_page_locked(const EngineCuda *gpu, const DVec *vectors, DVec **mapped, Error *error)
{
    const size_t last = vector_bytes(gpu->topology->atom_count) - 1;
    cudaPointerAttributes first = {}, end = {};
    CUDA_TRY(cudaPointerGetAttributes(&first, vectors));
    const bool begins = first.type == cudaMemoryTypeHost && first.devicePointer;
    if (begins)
        CUDA_TRY(cudaPointerGetAttributes(&end, (const char *)vectors + last));
    *mapped = begins && end.devicePointer == (char *)first.devicePointer + last ? (DVec *)first.devicePointer
                                                                                : NULL;
    return BW_OK;
}

bw_status enqueue_direct_forces(EngineCuda *gpu, DVec *to, Delivery delivery, bool *is_queued, Error *error)
{
    DVec *mapped = NULL;
    TRY(find_page_locked(gpu, to, &mapped, error));
    const size_t words = 3 * (size_t)gpu->topology->atom_count;
    *is_queued = mapped != NULL;
    if (mapped)
        launch(&gpu->queue, send_forces_directly, shape_for((long long)words, TRANSFER_THREADS),
               gpu->integrator.scalars, gpu->integrator.force, (double *)mapped, words, delivery);
    return BW_OK;
}

bw_status order_streams(EngineCuda *gpu, cudaStream_t earlier, cudaStream_t later, Error *error)
{
    gpu->queue.follows_kernel = 0;
    CUDA_TRY(cudaEventRecord(gpu->host_mark, earlier));
    CUDA_TRY(cudaStreamWaitEvent(later, gpu->host_mark, 0));
    return BW_OK;
}

static bw_status follow_host_stream(EngineCuda *gpu, const void *pointer, Error *error)
{
    TRY(check_device_array(gpu, pointer, error));
    return order_streams(gpu, gpu->host_stream, gpu->queue.stream, error);
}

static bw_status refuse_vector(const EngineCuda *gpu, const DVec *to, int atom, const char *value,
                               Error *error)
{
    return FAIL(error, BW_ERROR_ARGUMENT, "the %s of %s is %s; it must be finite.",
                to == gpu->integrator.velocity ? "velocity" : "position",
                topology_describe_atom(gpu->topology, atom).text, value);
}

bw_status refuse_bad_atom(EngineCuda *gpu, const DVec *to, Error *error)
{
    const int atom = gpu->host->scalars.bad_atom;
    if (atom == NO_BAD_ATOM)
        return BW_OK;
    gpu->host->scalars.bad_atom = NO_BAD_ATOM;
    TRY(upload_scalars(gpu, error));
    return refuse_vector(gpu, to, atom, "infinite or NaN", error);
}

bw_status check_import(EngineCuda *gpu, const DVec *to, Error *error)
{
    gpu->staging_has_forces = false;
    TRY(finish_work(gpu, error));
    return refuse_bad_atom(gpu, to, error);
}

static bw_status refuse_host_vectors(EngineCuda *gpu, const DVec *from, const DVec *to, Error *error)
{
    TRY(wait_for_queue(gpu, error));
    int bad = 0;
    while (isfinite(from[bad].x) && isfinite(from[bad].y) && isfinite(from[bad].z))
        bad++;
    char value[96] = "";
    (void)snprintf(value, sizeof value, "(%g, %g, %g)", from[bad].x, from[bad].y, from[bad].z);
    return refuse_vector(gpu, to, bad, value, error);
}

static bw_status upload_finite(EngineCuda *gpu, const DVec *from, bool will_wait, DVec *scratch,
                               const DVec *to, Error *error)
{
    const int atoms = gpu->topology->atom_count, chunk = max(TRANSFER_CHUNK, atoms / 8);
    DVec *mapped = NULL;
    gpu->staging_has_forces = false;
    if (will_wait)
        TRY(find_page_locked(gpu, from, &mapped, error));
    if (mapped) {
        enqueue_copy(gpu, scratch, from, vector_bytes(atoms));
        return numbers_are_finite((const double *)from, 3 * (size_t)atoms)
                   ? BW_OK
                   : refuse_host_vectors(gpu, from, to, error);
    }
    if (gpu->staging_is_busy)
        TRY(wait_for_queue(gpu, error));
    gpu->staging_is_busy = true;
    for (int first = 0; first < atoms; first += chunk) {
        const int count = min(chunk, atoms - first);
        if (!numbers_copy_finite((double *)(gpu->staging + first), (const double *)(from + first),
                                 3 * (size_t)count))
            return refuse_host_vectors(gpu, from, to, error);
        enqueue_copy(gpu, scratch + first, gpu->staging + first, vector_bytes(count));
    }
    return BW_OK;
}

static void enqueue_take(EngineCuda *gpu, GivenVectors from, bool is_checked, DVec *to, Publishing publishing,
                         Queue *queue)
{
    ForceCuda &forces = gpu->forces;
    const int atoms = gpu->topology->atom_count;
    if (to == forces.atoms.system.position && forces.images.tree) {
        images_enqueue_join(&forces.images, forces.atoms, from, forces.bonded.reference, publishing, queue);
        return;
    }
    if (!is_checked)
        launch(queue, check_vectors, shape_for(atoms, TRANSFER_THREADS), from, atoms);
    launch(queue, take_vectors, shape_for(atoms, TRANSFER_THREADS), from, to, atoms);
    queue->follows_kernel = 0;
}

bw_status enqueue_import(EngineCuda *gpu, const DVec *from, Memory memory, DVec *to, Publishing publishing,
                         bool will_wait, Queue *queue, Error *error)
{
    int *const bad_atom = &gpu->integrator.scalars->bad_atom;
    break_continuity(gpu);
    if (memory != MEMORY_HOST) {
        enqueue_take(gpu, GivenVectors{from, memory == MEMORY_DEVICE_SINGLE, bad_atom}, false, to, publishing,
                     queue);
        return queue_check(queue, error);
    }
    /* By way of other memory, so that refused values replace nothing. The next step takes a new snapshot. */
    DVec *scratch =
        gpu->snapshot.is_compact ? (DVec *)gpu->forces.atoms.system.force : gpu->snapshot.position;
    const bw_status status = upload_finite(gpu, from, will_wait, scratch, to, error);
    if (status == BW_OK)
        enqueue_take(gpu, GivenVectors{scratch, false, bad_atom}, true, to, publishing, &gpu->queue);
    if (gpu->snapshot.is_compact)
        queue_fill(&gpu->queue, scratch, 0, vector_bytes(gpu->topology->atom_count));
    return status == BW_OK ? queue_check(&gpu->queue, error) : status;
}

bw_status import_vectors(EngineCuda *gpu, const DVec *from, Memory memory, DVec *to, Error *error)
{
    if (memory != MEMORY_HOST)
        TRY(follow_host_stream(gpu, from, error));
    TRY(enqueue_import(gpu, from, memory, to, PUBLISH_NOTHING, false, &gpu->queue, error));
    return memory == MEMORY_HOST ? BW_OK : check_import(gpu, to, error);
}

static bw_status stage_vectors(EngineCuda *gpu, const DVec *from, Error *error)
{
    gpu->staging_has_forces = false;
    enqueue_copy(gpu, gpu->staging, from, vector_bytes(gpu->topology->atom_count));
    TRY(wait_for_queue(gpu, error));
    twins_copy(gpu->topology, gpu->staging);
    return BW_OK;
}

bw_status export_vectors(EngineCuda *gpu, const DVec *from, DVec *to, Memory memory, Error *error)
{
    const size_t bytes = vector_bytes(gpu->topology->atom_count);
    if (memory == MEMORY_HOST) {
        TRY(stage_vectors(gpu, from, error));
        memcpy(to, gpu->staging, bytes);
        return BW_OK;
    }
    TRY(follow_host_stream(gpu, to, error));
    enqueue_copy(gpu, to, from, bytes);
    alchemy_cuda_copy_twins(&gpu->forces, from, to, &gpu->queue);
    return wait_for_queue(gpu, error);
}

bw_status export_forces(EngineCuda *gpu, DVec *to, Memory memory, Delivery delivery, Error *error)
{
    const int atoms = gpu->topology->atom_count;
    if (!gpu->staging_has_forces)
        alchemy_cuda_copy_twins(&gpu->forces, gpu->integrator.force, gpu->integrator.force, &gpu->queue);
    if (memory != MEMORY_HOST) {
        TRY(follow_host_stream(gpu, to, error));
        launch(&gpu->queue, copy_forces, shape_for(atoms, TRANSFER_THREADS), gpu->integrator.force,
               ForceArray{to, memory == MEMORY_DEVICE_SINGLE, delivery}, atoms);
        return wait_for_queue(gpu, error);
    }
    if (!delivery.may_round) {
        TRY(stage_vectors(gpu, gpu->integrator.force, error));
        numbers_deliver((double *)to, (const double *)gpu->staging, 3 * (size_t)atoms, delivery.adds);
        return BW_OK;
    }
    if (!gpu->staging_has_forces) {
        gpu->staging_has_forces = true;
        const bw_status status = finish_work(gpu, error);
        gpu->staging_has_forces = status == BW_OK;
        TRY(status);
    }
    numbers_deliver_floats((double *)to, (const float *)gpu->staging, 3 * (size_t)atoms, delivery.adds);
    return BW_OK;
}

bw_status report_fault(EngineCuda *gpu, Fault fault, Error *error)
{
    gpu->staging_has_forces = false;
    TRY(engine_cuda_gather(&gpu->base, false, error));
    TRY(arena_copy(&gpu->arena, gpu->staging, gpu->forces.atoms.system.position,
                   vector_bytes(gpu->topology->atom_count), error));
    return fault_report(fault, gpu->topology, gpu->staging,
                        gpu->forces.gb ? NULL : &gpu->host->scalars.status.cell, error);
}
