/* Taking a host's positions and velocities into the GPU engine. Values that are refused replace nothing. */
#include <stdio.h>

#include "md/engine_cuda.cuh"
#include "md/host_passes.h"

constexpr int IMPORT_THREADS = 256;
constexpr int IMPORT_CHUNK = 12288; /* atoms; the bus moves one chunk while the CPU checks the next */
constexpr int FETCH_THREADS = 1024;
constexpr size_t STAGED_RUN =
    3 * FETCH_THREADS; /* numbers; a piece is a run from each half of the positions */
constexpr unsigned long long PATIENCE = 1000000; /* ns that a block waits for a piece */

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

/* Whether the CPU's count has passed `pieces` in time. */
DEVICE_INLINE bool await_staged(const int *count, int pieces)
{
    const unsigned long long start = device_nanoseconds();
    int seen = 0;
    for (bool has_time = true; has_time && seen <= pieces;) {
        has_time = device_nanoseconds() - start < PATIENCE;
#ifdef __CUDA_ARCH__ /* a fence after the load would take microseconds */
        asm volatile("ld.acquire.sys.s32 %0, [%1];" : "=r"(seen) : "l"(count) : "memory");
#else
        seen = __atomic_load_n(count, __ATOMIC_ACQUIRE);
#endif
    }
    return seen > pieces;
}

/* The blocks take pieces in turn. `from` and `staged` are pinned host memory. */
static __global__ void __launch_bounds__(FETCH_THREADS)
    fetch_pieces(const double *from, const StagedPieces *staged, double *to, size_t half, size_t count,
                 Scalars *scalars)
{
    grid_dependency_wait();
    int fetched = 0;
    for (size_t first = blockIdx.x * STAGED_RUN; first < half; first += gridDim.x * STAGED_RUN) {
        if (__syncthreads_or(threadIdx.x == 0 && !await_staged(&staged[blockIdx.x].count, fetched++))) {
            raise_fault(&scalars->status, FAULT_LATE, -1);
            scalars->bad_atom = 0; /* so that no position is taken */
            return;
        }
        constexpr int EACH = 2 * STAGED_RUN / FETCH_THREADS;
        const auto index = [&](int k) { return first + k / 2 * FETCH_THREADS + threadIdx.x + k % 2 * half; };
        const auto exists = [&](int k) { return index(k) < (k % 2 ? count : half); };
        double number[EACH] = {};
#pragma unroll
        for (int k = 0; k < EACH; k++)
            if (exists(k))
                number[k] = __ldcv(from + index(k));
#pragma unroll
        for (int k = 0; k < EACH; k++)
            if (exists(k))
                to[index(k)] = number[k];
    }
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

bw_status open_staging(EngineCuda *gpu, Error *error)
{
    if (gpu->staging_is_busy)
        TRY(wait_for_queue(gpu, error));
    gpu->staging_is_busy = true;
    gpu->staging_has_forces = false;
    for (StagedPieces &staged : gpu->host->staged)
        staged.count = 0;
    return BW_OK;
}

static bw_status upload_finite(EngineCuda *gpu, const DVec *from, DVec *scratch, const DVec *to, Error *error)
{
    const int atoms = gpu->topology->atom_count, chunk = max(IMPORT_CHUNK, atoms / 8);
    TRY(open_staging(gpu, error));
    for (int first = 0; first < atoms; first += chunk) {
        const int count = min(chunk, atoms - first);
        if (!numbers_copy_finite((double *)(gpu->staging + first), (const double *)(from + first),
                                 3 * (size_t)count))
            return refuse_host_vectors(gpu, from, to, error);
        enqueue_copy(gpu, scratch + first, gpu->staging + first, vector_bytes(count));
    }
    return BW_OK;
}

static bw_status upload_page_locked(EngineCuda *gpu, const DVec *from, DVec *scratch, const DVec *to,
                                    Error *error)
{
    enqueue_copy(gpu, scratch, from, vector_bytes(gpu->topology->atom_count));
    return numbers_are_finite((const double *)from, number_count(gpu))
               ? BW_OK
               : refuse_host_vectors(gpu, from, to, error);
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
        launch(queue, check_vectors, shape_for(atoms, IMPORT_THREADS), from, atoms);
    launch(queue, take_vectors, shape_for(atoms, IMPORT_THREADS), from, to, atoms);
    queue->follows_kernel = 0;
}

bw_status enqueue_import(EngineCuda *gpu, const DVec *from, Memory memory, DVec *to, Publishing publishing,
                         bool is_page_locked, Queue *queue, Error *error)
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
    gpu->staging_has_forces = false;
    const bw_status status = is_page_locked ? upload_page_locked(gpu, from, scratch, to, error)
                                            : upload_finite(gpu, from, scratch, to, error);
    if (status == BW_OK)
        enqueue_take(gpu, GivenVectors{scratch, false, bad_atom}, true, to, publishing, &gpu->queue);
    if (gpu->snapshot.is_compact)
        queue_fill(&gpu->queue, scratch, 0, vector_bytes(gpu->topology->atom_count));
    return status == BW_OK ? queue_check(&gpu->queue, error) : status;
}

/* In numbers, up to a cache line's end. The forces come back in the staging's first half, so the CPU's cache
 * holds none of the second, and writing past it is cheap. */
static size_t first_half(const EngineCuda *gpu)
{
    return min((number_count(gpu) + 31) / 32 * 16, number_count(gpu));
}

bw_status stage_positions(EngineCuda *gpu, const DVec *from, Error *error)
{
    const size_t half = first_half(gpu), rest = number_count(gpu) - half;
    for (size_t first = 0, piece = 0; first < half; first += STAGED_RUN, piece++) {
        if (!numbers_copy_two_finite((double *)gpu->staging + first, (const double *)from + first,
                                     min(STAGED_RUN, half - first), half,
                                     first < rest ? min(STAGED_RUN, rest - first) : 0))
            return refuse_host_vectors(gpu, from, gpu->forces.atoms.system.position, error);
        __atomic_store_n(&gpu->host->staged[piece % FETCHING_BLOCKS].count,
                         (int)(piece / FETCHING_BLOCKS) + 1, __ATOMIC_RELEASE);
    }
    return BW_OK;
}

void enqueue_staged_positions(const EngineCuda *gpu, Queue *queue)
{
    const ForceCuda &forces = gpu->forces;
    DVec *const scratch = gpu->snapshot.position;
    launch(queue, fetch_pieces, shape(FETCHING_BLOCKS, FETCH_THREADS), (const double *)gpu->staging,
           +gpu->host->staged, (double *)scratch, first_half(gpu), number_count(gpu),
           gpu->integrator.scalars);
    images_enqueue_join_kernels(forces.images, forces.atoms,
                                GivenVectors{scratch, false, &gpu->integrator.scalars->bad_atom},
                                forces.bonded.reference, PUBLISH_REFUSING_JUMPS, queue);
}

bw_status import_vectors(EngineCuda *gpu, const DVec *from, Memory memory, DVec *to, Error *error)
{
    if (memory != MEMORY_HOST)
        TRY(follow_host_stream(gpu, from, error));
    TRY(enqueue_import(gpu, from, memory, to, PUBLISH_NOTHING, false, &gpu->queue, error));
    return memory == MEMORY_HOST ? BW_OK : check_import(gpu, to, error);
}
