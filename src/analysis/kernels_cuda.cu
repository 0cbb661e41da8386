/* The analyses on a GPU: what they keep there, and their launches. They have a stream of their own, and each
 * call waits for it once. */
#define BW_DOUBLE_KERNELS
#include "analysis/kernels.h"

#include <stdlib.h>

#include <memory>

#include "device/driver.cuh"
#include "device/graph.cuh"

#include "analysis/caps.h"
#include "analysis/listed_cuda.cuh"
#include "analysis/pairs_cuda.cuh"
#include "analysis/surface.h"
#include "analysis/surface_cuda.cuh"
#include "bonded/cmap.h"

constexpr double SPIN_SECONDS = 3e-3; /* as an engine's */

/* An array of the topology that may change between calls, and what the GPU last got of it. */
struct Mirror {
    double *on_gpu, *sent;
};

/* Memory that grows to the largest call. */
template <typename T> struct Grown {
    T *item;
    size_t capacity;
};

enum MirroredArray {
    CHARGES,
    LJ_A,
    LJ_B,
    LJ_C,
    LJ14_A,
    LJ14_B,
    GB_RADII,
    GB_SCREENS,
    MIRRORED_ARRAYS
};

struct AnalysisKernels {
    int device;
    Queue queue;
    Arena arena;
    bool has_topology, has_spheres;

    AtomTiles tiles;
    int *host_order; /* in a cell: the tiles' order, and then its inverse */
    int *lj_type;
    Mirror mirror[MIRRORED_ARRAYS];
    ListedInput listed;
    int longest_list;
    BornInput born_input;
    double *born;
    SurfaceInput surface;

    int *ledger_atoms; /* row_of, residue_of and column_of */
    Grown<DVec> point;
    Grown<FineSum> sum;   /* each atom's descreening, and then the call's results */
    Grown<double> result; /* pinned */
    int *needs_host;      /* pinned */
};

template <typename T> using Owned = std::unique_ptr<T[], decltype(&free)>;

template <typename T> static Owned<T> host_array(size_t count, Error *error)
{
    return Owned<T>((T *)allocate(count, sizeof(T), error), free);
}

/* The host's array stays as it is until the call's end. */
template <typename T> static void send(AnalysisKernels *gpu, const T *to, const T *from, size_t count)
{
    queue_note(&gpu->queue,
               cudaMemcpyAsync((void *)to, from, count * sizeof(T), cudaMemcpyDefault, gpu->queue.stream));
}

/* ---- The topology */

static bw_status upload_cmaps(AnalysisKernels *gpu, const Topology *topology, Error *error)
{
    const Owned<CmapPatches> map = host_array<CmapPatches>(topology->cmap_grid_count, error);
    if (!map)
        return BW_ERROR_MEMORY;
    for (int m = 0; m < topology->cmap_grid_count; m++) {
        const size_t resolution = map[m].resolution = topology->cmap_grid[m].resolution;
        const size_t count = resolution * resolution * CMAP_PATCH_SIZE;
        const Owned<double> patches = host_array<double>(count, error);
        if (!patches)
            return BW_ERROR_MEMORY;
        TRY(cmap_build_patches(&topology->cmap_grid[m], patches.get(), error));
        TRY(arena_upload(&gpu->arena, &map[m].patches, patches.get(), count, error));
    }
    return arena_upload(&gpu->arena, &gpu->listed.map, map.get(), topology->cmap_grid_count, error);
}

static bw_status upload_listed_terms(AnalysisKernels *gpu, const Topology *topology, Error *error)
{
    ListedKind kind[BONDED_RESTRAINT] = {};
    for (int k = 0; k < BONDED_RESTRAINT; k++) {
        const TermList list = topology_terms(topology, k);
        kind[k] = ListedKind{NULL, list.row->size, list.count};
        if (list.count > 0)
            TRY(arena_upload(&gpu->arena, &kind[k].terms, (const char *)list.terms,
                             list.count * list.row->size, error));
        gpu->longest_list = max(gpu->longest_list, list.count);
    }
    TRY(arena_upload(&gpu->arena, &gpu->listed.kind, kind, BONDED_RESTRAINT, error));
    return upload_cmaps(gpu, topology, error);
}

static bw_status allocate_spheres(AnalysisKernels *gpu, const GbModel &model, size_t atoms, Error *error)
{
    Arena *arena = &gpu->arena;
    if (model.has_born_radii) {
        TRY(arena_allocate(arena, &gpu->born_input.atom, atoms, FILL_WORK, error));
        TRY(arena_allocate(arena, &gpu->born, atoms, FILL_WORK, error));
        TRY(arena_upload(arena, &gpu->born_input.neck_peak, *NECK_PEAK, NECK_RADII * NECK_RADII, error));
        TRY(arena_upload(arena, &gpu->born_input.neck_height, *NECK_HEIGHT, NECK_RADII * NECK_RADII, error));
    }
    if (!model.has_surface)
        return BW_OK;
    SpherePoints points = {};
    sphere_points_init(&points);
    TRY(arena_upload(arena, &gpu->surface.points, &points, 1, error));
    return arena_allocate(arena, &gpu->surface.atom, atoms, FILL_WORK, error);
}

/* Frees all but the queue. */
static void forget_topology(AnalysisKernels *gpu)
{
    arena_free(&gpu->arena);
    for (const Mirror &mirror : gpu->mirror)
        free(mirror.sent);
    free(gpu->host_order);
    AnalysisKernels bare = {};
    bare.device = gpu->device;
    bare.queue = gpu->queue;
    bare.arena = gpu->arena;
    *gpu = bare;
}

static bw_status upload_topology(AnalysisKernels *gpu, const Scene *scene, Error *error)
{
    const Topology *topology = scene->topology;
    const size_t atoms = topology->atom_count;
    forget_topology(gpu); /* what an earlier try has left */
    Arena *arena = &gpu->arena;
    AtomTiles &tiles = gpu->tiles;
    arena->poison = scene->settings->poison_buffers;
    arena->waiter.spin_seconds = scene->settings->concurrent_contexts > 1 ? 0 : SPIN_SECONDS;
    tiles.atom_count = topology->atom_count;
    tiles.count = ceil_div(topology->atom_count, WARP);
    TRY(arena_allocate_pinned(arena, (void **)&gpu->needs_host, sizeof(int), error));
    TRY(arena_allocate(arena, &tiles.position, atoms, FILL_WORK, error));
    TRY(arena_allocate(arena, &tiles.box, tiles.count, FILL_WORK, error));
    TRY(arena_allocate(arena, &gpu->ledger_atoms, 3 * atoms, FILL_WORK, error));
    TRY(arena_upload(arena, &tiles.exclusion_start, topology->exclusion_start, atoms + 1, error));
    TRY(arena_upload(arena, &tiles.exclusion, topology->exclusion, topology->exclusion_start[atoms], error));
    TRY(arena_upload(arena, &gpu->lj_type, topology->lj_type, atoms, error));
    if (scene->cell) {
        gpu->host_order = (int *)allocate(2 * atoms, sizeof(int), error);
        if (!gpu->host_order)
            return BW_ERROR_MEMORY;
        TRY(arena_allocate(arena, &tiles.order, 2 * atoms, FILL_WORK, error));
        tiles.place_of = tiles.order + atoms;
    }
    TRY(upload_listed_terms(gpu, topology, error));
    TRY(allocate_spheres(gpu, gb_model(scene->settings), atoms, error));
    gpu->has_topology = true;
    return BW_OK;
}

/* What follows from the GB radii and screening factors. */
static bw_status upload_spheres(AnalysisKernels *gpu, const Scene *scene, Error *error)
{
    const GbModel model = gb_model(scene->settings);
    const size_t atoms = scene->topology->atom_count;
    const Owned<GbAtom> atom = host_array<GbAtom>(model.has_born_radii ? atoms : 0, error);
    const Owned<LcpoAtom> sphere = host_array<LcpoAtom>(model.has_surface ? atoms : 0, error);
    if (!atom || !sphere)
        return BW_ERROR_MEMORY;
    if (model.has_born_radii) {
        gpu->born_input.reach = model.radius_cutoff;
        for (size_t i = 0; i < atoms; i++) {
            atom[i] = gb_atom(scene->topology, scene->settings, (int)i);
            gpu->born_input.reach = fmax(gpu->born_input.reach, model.radius_cutoff + atom[i].screen);
        }
        TRY(arena_copy(&gpu->arena, (void *)gpu->born_input.atom, atom.get(), atoms * sizeof(GbAtom), error));
    }
    if (model.has_surface) {
        TRY(surface_assign(scene, sphere.get(), &gpu->surface.reach, error));
        TRY(arena_copy(&gpu->arena, (void *)gpu->surface.atom, sphere.get(), atoms * sizeof(LcpoAtom),
                       error));
    }
    gpu->has_spheres = true;
    return BW_OK;
}

static bw_status refresh_mirror(AnalysisKernels *gpu, MirroredArray which, const double *array, size_t count,
                                Error *error)
{
    Mirror &mirror = gpu->mirror[which];
    if (!array || (mirror.sent && memcmp(mirror.sent, array, count * sizeof *array) == 0))
        return BW_OK;
    gpu->has_spheres &= which != GB_RADII && which != GB_SCREENS;
    free(mirror.sent);
    mirror.sent = NULL;
    if (!mirror.on_gpu)
        TRY(arena_allocate(&gpu->arena, &mirror.on_gpu, count, FILL_WORK, error));
    TRY(arena_copy(&gpu->arena, mirror.on_gpu, array, count * sizeof *array, error));
    mirror.sent = (double *)duplicate(array, count, sizeof *array, error);
    return mirror.sent ? BW_OK : BW_ERROR_MEMORY;
}

static bw_status refresh_topology(AnalysisKernels *gpu, const Scene *scene, Error *error)
{
    const Topology *topology = scene->topology;
    const size_t atoms = topology->atom_count,
                 pairs = (size_t)topology->lj_type_count * topology->lj_type_count;
    if (!gpu->has_topology)
        TRY(upload_topology(gpu, scene, error));
    TRY(refresh_mirror(gpu, CHARGES, topology->charge, atoms, error));
    TRY(refresh_mirror(gpu, LJ_A, topology->lj_a, pairs, error));
    TRY(refresh_mirror(gpu, LJ_B, topology->lj_b, pairs, error));
    TRY(refresh_mirror(gpu, LJ_C, topology->lj_c, pairs, error));
    TRY(refresh_mirror(gpu, LJ14_A, topology->lj14_a, pairs, error));
    TRY(refresh_mirror(gpu, LJ14_B, topology->lj14_b, pairs, error));
    TRY(refresh_mirror(gpu, GB_RADII, topology->gb_radius, atoms, error));
    TRY(refresh_mirror(gpu, GB_SCREENS, topology->gb_screen, atoms, error));
    gpu->listed.lj14_a = gpu->mirror[topology->lj14_a ? LJ14_A : LJ_A].on_gpu;
    gpu->listed.lj14_b = gpu->mirror[topology->lj14_b ? LJ14_B : LJ_B].on_gpu;
    return gpu->has_spheres ? BW_OK : upload_spheres(gpu, scene, error);
}

/* ---- A call */

template <typename T>
static bw_status grow(Arena *arena, Grown<T> *array, size_t count, bool is_pinned, Error *error)
{
    if (count <= array->capacity)
        return BW_OK;
    T *old = array->item;
    *array = Grown<T>{};
    TRY(arena_release(arena, old, error));
    void *memory = NULL;
    TRY(is_pinned ? arena_allocate_pinned(arena, &memory, count * sizeof(T), error)
                  : arena_allocate_bytes(arena, &memory, count * sizeof(T), FILL_WORK, error));
    *array = Grown<T>{(T *)memory, count};
    return BW_OK;
}

/* Queues the positions and their tiles, and clears the sums for this many results. */
static bw_status begin_call(AnalysisKernels *gpu, const Scene *scene, size_t results, Error *error)
{
    const int atoms = scene->topology->atom_count;
    TRY(grow(&gpu->arena, &gpu->sum, atoms + results, false, error));
    TRY(grow(&gpu->arena, &gpu->result, results, true, error));
    *gpu->needs_host = 0;
    if (scene->cell) {
        TRY(scene_spatial_order(scene, gpu->host_order, error));
        for (int place = 0; place < atoms; place++)
            gpu->host_order[atoms + gpu->host_order[place]] = place;
        send(gpu, gpu->tiles.order, gpu->host_order, 2 * (size_t)atoms);
        gpu->tiles.cell = *scene->cell;
    }
    send(gpu, gpu->tiles.position, scene->position, atoms);
    queue_fill(&gpu->queue, gpu->sum.item, 0, (atoms + results) * sizeof(FineSum));
    launch(&gpu->queue, bound_atom_tiles, shape_for(atoms, TILE_THREADS), gpu->tiles);
    return BW_OK;
}

static FineSums result_sums(const AnalysisKernels *gpu)
{
    return FineSums{gpu->sum.item + gpu->tiles.atom_count, gpu->needs_host};
}

/* The scene's, with the GPU's arrays. It queues the Born radii. */
static PairModel enqueue_pair_model(AnalysisKernels *gpu, const Scene *scene)
{
    PairModel model = scene_pair_model(scene);
    model.lj_type = gpu->lj_type;
    model.charge = gpu->mirror[CHARGES].on_gpu;
    model.lj_a = gpu->mirror[LJ_A].on_gpu;
    model.lj_b = gpu->mirror[LJ_B].on_gpu;
    model.lj_c = gpu->mirror[LJ_C].on_gpu;
    model.born = gpu->born;
    if (model.gb.has_born_radii) {
        const int atoms = gpu->tiles.atom_count;
        const FineSums sums = {gpu->sum.item, gpu->needs_host};
        launch(&gpu->queue, sum_descreening, shape_for_centres(atoms, gpu->tiles.count), gpu->tiles, model.gb,
               gpu->born_input, sums);
        launch(&gpu->queue, finish_born_radii, shape_for(atoms, TILE_THREADS), atoms, model.gb,
               gpu->born_input, sums, gpu->born);
    }
    return model;
}

/* Leaves the sums in gpu->result. */
static bw_status end_call(AnalysisKernels *gpu, size_t results, int *is_done, Error *error)
{
    launch(&gpu->queue, export_sums, shape_for((long long)results, TILE_THREADS), result_sums(gpu).sum,
           results, gpu->result.item);
    const bw_status waited = wait_for_stream(gpu->arena.waiter, NULL, error);
    TRY(queue_check(&gpu->queue, error));
    TRY(waited);
    *is_done = !*gpu->needs_host;
    return BW_OK;
}

/* With only what ledger_index reads. */
static Ledger send_ledger(AnalysisKernels *gpu, const Ledger *ledger)
{
    const size_t atoms = gpu->tiles.atom_count;
    Ledger sent = {};
    sent.column_count = ledger->column_count;
    send(gpu, sent.row_of = gpu->ledger_atoms, ledger->row_of, atoms);
    if (ledger->residue_of) {
        send(gpu, sent.residue_of = gpu->ledger_atoms + atoms, ledger->residue_of, atoms);
        send(gpu, sent.column_of = gpu->ledger_atoms + 2 * atoms, ledger->column_of, atoms);
    }
    return sent;
}

static bw_status book(AnalysisKernels *gpu, const Scene *scene, const Ledger *ledger, BookedTerms terms,
                      int *is_done, Error *error)
{
    const Settings *settings = scene->settings;
    const size_t entries = (size_t)ledger->row_count * ledger->column_count;
    TRY(refresh_topology(gpu, scene, error));
    TRY(begin_call(gpu, scene, entries * ENERGY_TERMS, error));
    const AtomTiles &tiles = gpu->tiles;
    const Ledger sent = send_ledger(gpu, ledger);
    const FineSums sums = result_sums(gpu);
    if (terms == BOOK_ALL) {
        const PairModel model = enqueue_pair_model(gpu, scene);
        launch(&gpu->queue, book_atom_pairs, shape_for_centres(tiles.atom_count, tiles.count), tiles, model,
               settings->cutoff, sent, sums);
        gpu->listed.takes_images = scene_cell_of_terms(scene) != NULL;
        const dim3 blocks(shape_for(gpu->longest_list, TILE_THREADS).blocks.x, BONDED_RESTRAINT);
        launch(&gpu->queue, book_listed_terms, shape(blocks, TILE_THREADS), tiles, model, gpu->listed, sent,
               sums);
    }
    gpu->surface.tension = settings->gb.surface_tension;
    if (gb_model(settings).has_surface)
        launch(&gpu->queue, settings->gb.surface == SURFACE_EXACT ? book_exact_areas : book_lcpo_areas,
               shape(tiles.atom_count, WARP), tiles, gpu->surface, sent, sums);
    TRY(end_call(gpu, entries * ENERGY_TERMS, is_done, error));
    const double *found = gpu->result.item;
    for (size_t entry = 0; entry < (*is_done ? entries : 0); entry++)
        for (double &energy : ledger->entry[entry])
            energy += *found++;
    return BW_OK;
}

static bw_status sum_near(AnalysisKernels *gpu, const Scene *scene, int count, const DVec *point,
                          Potential *potential, int *is_done, Error *error)
{
    TRY(refresh_topology(gpu, scene, error));
    TRY(grow(&gpu->arena, &gpu->point, point ? count : 0, false, error));
    TRY(begin_call(gpu, scene, count * POTENTIAL_WORDS, error));
    if (point)
        send(gpu, gpu->point.item, point, count);
    const PairModel model = enqueue_pair_model(gpu, scene);
    launch(&gpu->queue, sum_near_potentials, shape_for_centres(count, gpu->tiles.count), gpu->tiles, model,
           scene->settings->cutoff, point ? gpu->point.item : NULL, count, result_sums(gpu));
    TRY(end_call(gpu, count * POTENTIAL_WORDS, is_done, error));
    if (*is_done)
        memcpy(potential, gpu->result.item, count * sizeof *potential);
    return BW_OK;
}

/* ---- The interface */

/* Leaves the calling thread's choice of GPU as it was. */
template <typename Work> static bw_status on_gpu(int device, Error *error, Work work)
{
    int previous = 0;
    CUDA_TRY(cudaGetDevice(&previous));
    CUDA_TRY(cudaSetDevice(device));
    const bw_status status = work();
    if (previous != device && device_is_in_use(previous))
        CUDA_TRY(cudaSetDevice(previous));
    return status;
}

bw_status kernels_create(int device, AnalysisKernels **kernels, Error *error)
{
    AnalysisKernels *gpu = (AnalysisKernels *)allocate(1, sizeof *gpu, error);
    if (!gpu)
        return BW_ERROR_MEMORY;
    gpu->device = device;
    const bw_status status = on_gpu(device, error, [&] { return queue_create(&gpu->queue, false, error); });
    gpu->arena.waiter.stream = gpu->queue.stream;
    if (status == BW_OK)
        *kernels = gpu;
    else
        kernels_destroy(gpu);
    return status;
}

void kernels_destroy(AnalysisKernels *kernels)
{
    if (!kernels)
        return;
    Error ignored;
    (void)on_gpu(kernels->device, &ignored, [&] {
        forget_topology(kernels);
        queue_destroy(&kernels->queue);
        return BW_OK;
    });
    free(kernels);
}

size_t kernels_bytes(const AnalysisKernels *kernels)
{
    return kernels ? kernels->arena.bytes : 0;
}

bw_status kernels_book(const Scene *scene, const Ledger *ledger, BookedTerms terms, int *is_done,
                       Error *error)
{
    AnalysisKernels *gpu = scene->kernels;
    return on_gpu(gpu->device, error, [&] { return book(gpu, scene, ledger, terms, is_done, error); });
}

bw_status kernels_sum_near(const Scene *scene, int count, const DVec *point, Potential *potential,
                           int *is_done, Error *error)
{
    AnalysisKernels *gpu = scene->kernels;
    return on_gpu(gpu->device, error,
                  [&] { return sum_near(gpu, scene, count, point, potential, is_done, error); });
}
