/* Waiting for the GPU engine, and handing its state to the host program. */
#include <string.h>

#include "core/clock.h"
#include "md/engine_cuda.cuh"
#include "md/host_passes.h"

constexpr int SLEEP_ROUNDS = 16; /* for fewer, waking a thread would cost a good part of their time */
constexpr int TRANSFER_THREADS = 256;
constexpr int PIECE = 4 * TRANSFER_THREADS; /* numbers */

/* A thread owns an atom. */
static __global__ void copy_forces(const DVec *force, ForceArray to, int count)
{
    grid_dependency_wait();
    if (thread_index() < count)
        deliver_force(to, thread_index(), force[thread_index()]);
}

/* The blocks take pieces of the forces in turn, and the first takes the scalars before them. The copies are
 * pinned host memory: the copy engine takes longer to start. `sent_pieces` may be NULL. */
static __global__ void send_to_host(const Scalars *scalars, Scalars *scalars_copy, const DVec *force,
                                    float *force_copy, size_t count, volatile int *sent_pieces)
{
    grid_dependency_wait();
    static_assert(sizeof(Scalars) <= TRANSFER_THREADS * sizeof(Fixed), "one block copies the scalars");
    if (thread_index() < (int)(sizeof(Scalars) / sizeof(Fixed)))
        ((Fixed *)scalars_copy)[thread_index()] = ((const Fixed *)scalars)[thread_index()];
    int sent = 0;
    for (size_t first = (size_t)blockIdx.x * PIECE; first < count; first += (size_t)gridDim.x * PIECE) {
        constexpr int EACH = PIECE / TRANSFER_THREADS;
        const size_t own = first + threadIdx.x;
        double number[EACH] = {};
#pragma unroll
        for (int k = 0; k < EACH; k++)
            number[k] = ((const double *)force)[min(own + k * TRANSFER_THREADS, count - 1)];
#pragma unroll
        for (int k = 0; k < EACH; k++)
            if (own + k * TRANSFER_THREADS < count)
                force_copy[own + k * TRANSFER_THREADS] = (float)number[k];
        __syncthreads();
        if (sent_pieces && threadIdx.x == 0) {
            __threadfence_system();
            sent_pieces[blockIdx.x] = ++sent;
        }
    }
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

bw_status wait_for_queue(EngineCuda *gpu, Error *error)
{
    TRY(queue_check(&gpu->queue, error));
    gpu->queue.follows_kernel = 0;
    TRY(wait_for_stream(gpu->arena.waiter, NULL, error));
    gpu->staging_is_busy = false;
    return BW_OK;
}

void enqueue_copy(EngineCuda *gpu, void *to, const void *from, size_t bytes)
{
    queue_note(&gpu->queue, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->queue.stream));
}

void enqueue_pieces(EngineCuda *gpu, Queue *queue)
{
    launch(queue, send_to_host, shape(SENDING_BLOCKS, TRANSFER_THREADS), gpu->integrator.scalars,
           &gpu->host->scalars, gpu->integrator.force, (float *)gpu->staging, number_count(gpu),
           +gpu->host->sent_pieces);
}

/* A long wait ends as any other does, which also learns of a GPU's failure. */
static bw_status await_piece(EngineCuda *gpu, int piece, Error *error)
{
    const int *const sent = &gpu->host->sent_pieces[piece % SENDING_BLOCKS];
    for (double start = -1; __atomic_load_n(sent, __ATOMIC_ACQUIRE) <= piece / SENDING_BLOCKS;) {
        const double now = monotonic_seconds();
        start = start < 0 ? now : start;
        if (now - start >= gpu->arena.waiter.spin_seconds)
            return wait_for_queue(gpu, error);
    }
    return BW_OK;
}

bw_status receive_pieces(EngineCuda *gpu, DVec *to, Delivery delivery, Error *error)
{
    const size_t count = number_count(gpu);
    numbers_warm((const double *)to, count);
    for (size_t first = 0; first < count; first += PIECE) {
        TRY(await_piece(gpu, (int)(first / PIECE), error));
        if (fault_of(gpu).kind != FAULT_NONE)
            return wait_for_queue(gpu, error);
        numbers_deliver_floats((double *)to + first, (const float *)gpu->staging + first,
                               min((size_t)PIECE, count - first), delivery.adds);
    }
    gpu->staging_is_busy = false; /* the last piece ends the graph's work */
    gpu->staging_has_forces = true;
    return BW_OK;
}

static bw_status finish_rounds(EngineCuda *gpu, long long rounds, Error *error)
{
    gpu->queue.follows_kernel = 0;
    const size_t count = gpu->staging_has_forces ? number_count(gpu) : 0;
    launch(&gpu->queue, send_to_host, shape(max(ceil_div((long long)count, PIECE), 1), TRANSFER_THREADS),
           gpu->integrator.scalars, &gpu->host->scalars, gpu->integrator.force, (float *)gpu->staging, count,
           (int *)NULL);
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

bw_status find_page_locked(const EngineCuda *gpu, const DVec *vectors, DVec **mapped, Error *error)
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
    const size_t words = number_count(gpu);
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

bw_status follow_host_stream(EngineCuda *gpu, const void *pointer, Error *error)
{
    TRY(check_device_array(gpu, pointer, error));
    return order_streams(gpu, gpu->host_stream, gpu->queue.stream, error);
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
        numbers_deliver((double *)to, (const double *)gpu->staging, number_count(gpu), delivery.adds);
        return BW_OK;
    }
    if (!gpu->staging_has_forces) {
        gpu->staging_has_forces = true;
        const bw_status status = finish_work(gpu, error);
        gpu->staging_has_forces = status == BW_OK;
        TRY(status);
    }
    numbers_deliver_floats((double *)to, (const float *)gpu->staging, number_count(gpu), delivery.adds);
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
