/* Moving state between the GPU engine and its host program. */
#include <string.h>

#include "md/engine_cuda.cuh"

constexpr int SLEEP_ROUNDS = 16; /* for fewer, waking a thread would cost a good part of their time */
constexpr int TRANSFER_THREADS = 256;
constexpr int TRANSFER_CHUNK = 8192; /* atoms; the bus moves one chunk while the CPU checks the next */

/* A thread owns an atom. */
static __global__ void find_bad_vector(const DVec *vectors, int count, int *bad_atom)
{
    grid_dependency_wait();
    const int atom = thread_index();
    if (atom < count &&
        !(isfinite(vectors[atom].x) && isfinite(vectors[atom].y) && isfinite(vectors[atom].z)))
        atomicMin(bad_atom, atom);
}

/* A thread owns an atom. */
static __global__ void add_vectors(const DVec *from, DVec *to, int count)
{
    grid_dependency_wait();
    if (thread_index() < count)
        to[thread_index()] = dvec_add(to[thread_index()], from[thread_index()]);
}

/* A thread owns a word of each. The copies are pinned host memory: the copy engine takes longer to start. */
static __global__ void send_to_host(const Scalars *scalars, Scalars *scalars_copy, const DVec *force,
                                    DVec *force_copy, size_t force_words)
{
    grid_dependency_wait();
    const size_t word = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    static_assert(sizeof(Scalars) <= TRANSFER_THREADS * sizeof(Fixed), "one block copies the scalars");
    if (word < sizeof(Scalars) / sizeof(Fixed))
        ((Fixed *)scalars_copy)[word] = ((const Fixed *)scalars)[word];
    if (word < force_words)
        ((double *)force_copy)[word] = ((const double *)force)[word];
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

static bw_status finish_rounds(EngineCuda *gpu, long long rounds, Error *error)
{
    const size_t words = gpu->staging_has_forces ? 3 * (size_t)gpu->topology->atom_count : 0;
    gpu->queue.follows_kernel = 0;
    launch(&gpu->queue, send_to_host, shape_for((long long)words, TRANSFER_THREADS), gpu->integrator.scalars,
           &gpu->host->scalars, gpu->integrator.force, gpu->staging, words);
    if (rounds >= SLEEP_ROUNDS) {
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

/* Checks a pointer that the host says is on the GPU, and queues our work behind what its stream holds. */
static bw_status follow_host_stream(EngineCuda *gpu, const void *pointer, Error *error)
{
    cudaPointerAttributes attributes = {};
    CUDA_TRY(cudaPointerGetAttributes(&attributes, pointer));
    if (attributes.type != cudaMemoryTypeManaged &&
        (attributes.type != cudaMemoryTypeDevice || attributes.device != gpu->device))
        return FAIL(error, BW_ERROR_ARGUMENT, "the array at %p is not in the memory of GPU %d", pointer,
                    gpu->device);
    CUDA_TRY(cudaEventRecord(gpu->host_mark, gpu->host_stream));
    queue_note(&gpu->queue, cudaStreamWaitEvent(gpu->queue.stream, gpu->host_mark, 0));
    return BW_OK;
}

static bw_status refuse_vector(const EngineCuda *gpu, const char *name, int atom, DVec v, Error *error)
{
    return FAIL(error, BW_ERROR_ARGUMENT, "the %s of %s is (%g, %g, %g); it must be finite.", name,
                topology_describe_atom(gpu->topology, atom).text, v.x, v.y, v.z);
}

static bw_status import_from_device(EngineCuda *gpu, const char *name, const DVec *from, DVec *scratch,
                                    Error *error)
{
    const int atoms = gpu->topology->atom_count;
    TRY(follow_host_stream(gpu, from, error));
    queue_note(&gpu->queue, cudaMemsetAsync(gpu->bad_atom, 0x7f, sizeof(int), gpu->queue.stream));
    enqueue_copy(gpu, scratch, from, vector_bytes(atoms));
    launch(&gpu->queue, find_bad_vector, shape_for(atoms, TRANSFER_THREADS), scratch, atoms, gpu->bad_atom);
    enqueue_copy(gpu, &gpu->host->bad_atom, gpu->bad_atom, sizeof(int));
    TRY(wait_for_queue(gpu, error));
    const int bad = gpu->host->bad_atom;
    if (bad >= atoms)
        return BW_OK;
    DVec value = dvec(0, 0, 0);
    TRY(arena_copy(&gpu->arena, &value, scratch + bad, sizeof value, error));
    return refuse_vector(gpu, name, bad, value, error);
}

/* Copies, and tells whether all are finite: adding 1 to an exponent of all ones carries into the sign. */
static bool copy_finite(double *to, const double *from, size_t count)
{
    unsigned long long carries = 0;
    for (size_t k = 0; k < count; k++) {
        unsigned long long bits = 0;
        memcpy(&bits, from + k, sizeof bits);
        carries |= (bits & 0x7ff0000000000000ull) + 0x0010000000000000ull;
        memcpy(to + k, &bits, sizeof bits);
    }
    return carries >> 63 == 0;
}

static bw_status import_from_host(EngineCuda *gpu, const char *name, const DVec *from, DVec *scratch,
                                  Error *error)
{
    const int atoms = gpu->topology->atom_count, chunk = max(TRANSFER_CHUNK, atoms / 8);
    if (gpu->staging_is_busy)
        TRY(wait_for_queue(gpu, error));
    gpu->staging_is_busy = true;
    gpu->staging_has_forces = false;
    for (int first = 0; first < atoms; first += chunk) {
        const int count = min(chunk, atoms - first);
        if (!copy_finite((double *)(gpu->staging + first), (const double *)(from + first),
                         3 * (size_t)count)) {
            int bad = first;
            while (isfinite(from[bad].x) && isfinite(from[bad].y) && isfinite(from[bad].z))
                bad++;
            return refuse_vector(gpu, name, bad, from[bad], error);
        }
        enqueue_copy(gpu, scratch + first, gpu->staging + first, vector_bytes(count));
    }
    return BW_OK;
}

bw_status import_vectors(EngineCuda *gpu, const char *name, const DVec *from, Memory memory, DVec *to,
                         Error *error)
{
    /* By way of other memory, so that refused values replace nothing. The next step takes a new snapshot. */
    const size_t bytes = vector_bytes(gpu->topology->atom_count);
    DVec *scratch =
        gpu->snapshot.is_compact ? (DVec *)gpu->forces.atoms.system.force : gpu->snapshot.position;
    gpu->steps_since_sort = gpu->sort_interval;
    const bw_status status = memory == MEMORY_HOST ? import_from_host(gpu, name, from, scratch, error)
                                                   : import_from_device(gpu, name, from, scratch, error);
    ForceCuda &forces = gpu->forces;
    if (status == BW_OK && to == forces.atoms.system.position && forces.images.tree)
        images_enqueue_join(&forces.images, forces.atoms.system, scratch, forces.bonded.reference,
                            &gpu->queue);
    else if (status == BW_OK)
        enqueue_copy(gpu, to, scratch, bytes);
    if (gpu->snapshot.is_compact)
        queue_fill(&gpu->queue, scratch, 0, bytes);
    return status == BW_OK ? queue_check(&gpu->queue, error) : status;
}

bw_status export_vectors(EngineCuda *gpu, const DVec *from, DVec *to, Memory memory, bool add, Error *error)
{
    const int atoms = gpu->topology->atom_count;
    if (memory == MEMORY_DEVICE) {
        TRY(follow_host_stream(gpu, to, error));
        if (add)
            launch(&gpu->queue, add_vectors, shape_for(atoms, TRANSFER_THREADS), from, to, atoms);
        else
            enqueue_copy(gpu, to, from, vector_bytes(atoms));
        return wait_for_queue(gpu, error);
    }
    if (!(gpu->staging_has_forces && from == gpu->integrator.force)) {
        gpu->staging_has_forces = false;
        enqueue_copy(gpu, gpu->staging, from, vector_bytes(atoms));
        TRY(wait_for_queue(gpu, error));
    }
    if (!add)
        memcpy(to, gpu->staging, vector_bytes(atoms));
    for (int atom = 0; add && atom < atoms; atom++)
        to[atom] = dvec_add(to[atom], gpu->staging[atom]);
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
