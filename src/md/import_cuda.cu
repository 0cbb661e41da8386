/* Taking a host's positions and velocities into the GPU engine. Values that are refused replace nothing. */
#include <stdio.h>

#include "md/engine_cuda.cuh"
#include "md/host_passes.h"

constexpr int IMPORT_THREADS = 256;
constexpr int IMPORT_CHUNK = 12288; /* atoms; the bus moves one chunk while the CPU checks the next */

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

/* A thread owns a word. `from` is pinned host memory. */
static __global__ void fetch_words(const double *from, double *to, int count)
{
    grid_dependency_wait();
    if (thread_index() < count)
        to[thread_index()] = from[thread_index()];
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

/* By way of the staging. From atom `end` on, the vectors stay there. */
static bw_status upload_finite(EngineCuda *gpu, const DVec *from, int end, DVec *scratch, const DVec *to,
                               Error *error)
{
    const int atoms = gpu->topology->atom_count, chunk = max(IMPORT_CHUNK, atoms / 8);
    if (gpu->staging_is_busy)
        TRY(wait_for_queue(gpu, error));
    gpu->staging_is_busy = true;
    for (int first = 0; first < end; first += chunk) {
        const int count = min(chunk, end - first);
        if (!numbers_copy_finite((double *)(gpu->staging + first), (const double *)(from + first),
                                 3 * (size_t)count))
            return refuse_host_vectors(gpu, from, to, error);
        enqueue_copy(gpu, scratch + first, gpu->staging + first, vector_bytes(count));
    }
    return numbers_stream_finite((double *)(gpu->staging + end), (const double *)(from + end),
                                 3 * (size_t)(atoms - end))
               ? BW_OK
               : refuse_host_vectors(gpu, from, to, error);
}

static bw_status upload_page_locked(EngineCuda *gpu, const DVec *from, DVec *scratch, const DVec *to,
                                    Error *error)
{
    const int atoms = gpu->topology->atom_count;
    enqueue_copy(gpu, scratch, from, vector_bytes(atoms));
    return numbers_are_finite((const double *)from, 3 * (size_t)atoms)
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
    const bw_status status = is_page_locked
                                 ? upload_page_locked(gpu, from, scratch, to, error)
                                 : upload_finite(gpu, from, gpu->topology->atom_count, scratch, to, error);
    if (status == BW_OK)
        enqueue_take(gpu, GivenVectors{scratch, false, bad_atom}, true, to, publishing, &gpu->queue);
    if (gpu->snapshot.is_compact)
        queue_fill(&gpu->queue, scratch, 0, vector_bytes(gpu->topology->atom_count));
    return status == BW_OK ? queue_check(&gpu->queue, error) : status;
}

/* It begins a cache line. The forces come back in the staging's first half, so the CPU's cache holds
 * none of the second, and writing past it is cheap. */
static int first_fetched_atom(const EngineCuda *gpu)
{
    const int atoms = gpu->topology->atom_count;
    return max(atoms / 2, atoms - IMPORT_CHUNK) / 16 * 16;
}

bw_status stage_positions(EngineCuda *gpu, const DVec *from, Error *error)
{
    break_continuity(gpu);
    gpu->staging_has_forces = false;
    return upload_finite(gpu, from, first_fetched_atom(gpu), gpu->snapshot.position,
                         gpu->forces.atoms.system.position, error);
}

void enqueue_staged_positions(const EngineCuda *gpu, Queue *queue)
{
    const ForceCuda &forces = gpu->forces;
    const int first = first_fetched_atom(gpu), count = 3 * (gpu->topology->atom_count - first);
    DVec *const scratch = gpu->snapshot.position;
    launch(queue, fetch_words, shape_for(count, IMPORT_THREADS), (const double *)(gpu->staging + first),
           (double *)(scratch + first), count);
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
