/* A radix sort lays the atoms along a path that winds through columns one supercluster wide, so that each run
 * of 256 is about a cube. Each such supercluster is then halved five times across its longest side. */
#include "pme/direct/spatial_sort_cuda.cuh"

#include <stdlib.h>

#include <cub/device/device_radix_sort.cuh>

DEVICE_INLINE float fraction_of(unsigned counts)
{
    return (float)counts * FRACTIONAL_UNIT;
}

/* How far through a turn an atom is that lies `past` the turn's first face and `before` its last. The path
 * pivots about their common edge. If it went on straight, a supercluster could end with a thin slice of the
 * next column, whose clusters have lists of twice the usual length. */
DEVICE_INLINE float turned(float past, float before)
{
    return past / (past + before + 1e-9f);
}

/* A thread owns an atom. */
static __global__ void place_on_path(DeviceSystem system, int key_bits, unsigned *key, int *number)
{
    grid_dependency_wait();
    const int atom = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    if (atom >= system.atom_count)
        return;
    const Cell &cell = system.status->cell;
    const float side = cbrtf((float)cell.volume * SUPERCLUSTER / (float)system.atom_count);
    const unsigned slabs = (unsigned)fminf(fmaxf(rintf((float)cell.width[0] / side), 1), 1024);
    const unsigned rows = (unsigned)fminf(fmaxf(rintf((float)cell.length[1] / side), 1), 1024);

    const uint4 fractional = fractional_at(cell.reciprocal, system.position[atom], 0);
    const unsigned slab = __umulhi(fractional.x, slabs), across = slab % 2 ? ~fractional.y : fractional.y;
    const unsigned row = __umulhi(across, rows), column = slab * rows + row;
    /* Within the column, in the path's directions. */
    const float x = fraction_of(fractional.x * slabs), y = fraction_of(across * rows);
    float z = fraction_of(column % 2 ? ~fractional.z : fractional.z);
    const float turn = fminf(side / (float)cell.length[2], 0.5f), leaving = (z - 1) / turn + 1;
    if (leaving > 0 && column + 1 == slabs * rows) /* it ends in a corner */
        z = 1 - turn + turn * (leaving + x + y) / 3;
    else if (leaving > 0)
        z = 1 - turn + turn * turned(leaving, 1 - (row + 1 == rows ? x : y));
    else if (z < turn && column > 0)
        z = turn * turned(row == 0 ? x : y, 1 - z / turn);
    const unsigned long long along =
        (unsigned long long)column << 32 | (unsigned)(fminf(z, 0.9999999f) / FRACTIONAL_UNIT);
    key[atom] = (unsigned)((along / (slabs * rows)) >> (32 - key_bits));
    number[atom] = atom;
}

/* The sides of the box around each run of `size` threads' points. */
DEVICE_INLINE Vec run_extent(Vec r, bool present, int size)
{
    __shared__ float corners[SUPERCLUSTER / WARP][6];
    float corner[6] = {r.x, r.y, r.z, -r.x, -r.y, -r.z};
    const int warp = (int)threadIdx.x / WARP;
    BW_UNROLL
    for (int k = 0; k < 6; k++) {
        corner[k] = present ? corner[k] : -1e30f;
        for (int distance = min(size, WARP) / 2; distance > 0; distance /= 2)
            corner[k] = fmaxf(corner[k], __shfl_xor_sync(ALL_LANES, corner[k], distance));
        if (threadIdx.x % WARP == 0)
            corners[warp][k] = corner[k];
    }
    __syncthreads();
    for (int other = 1; other < size / WARP; other++) {
        BW_UNROLL
        for (int k = 0; k < 6; k++)
            corner[k] = fmaxf(corner[k], corners[warp ^ other][k]);
    }
    return vec(corner[0] + corner[3], corner[1] + corner[4], corner[2] + corner[5]);
}

/* Sorts each run of `size` threads' points by a key of 24 bits; ties keep their order. */
DEVICE_INLINE float4 sort_runs(float4 point, unsigned key, int size)
{
    __shared__ uint4 keys[SUPERCLUSTER / 4];
    __shared__ float4 points[SUPERCLUSTER];
    const unsigned mine = key << 8 | threadIdx.x;
    ((unsigned *)keys)[threadIdx.x] = mine;
    __syncthreads();
    const int first = (int)threadIdx.x & -size;
    int place = first;
    for (int k = first / 4; k < (first + size) / 4; k++) {
        const uint4 four = keys[k];
        place += (four.x < mine) + (four.y < mine) + (four.z < mine) + (four.w < mine);
    }
    points[place] = point;
    __syncthreads();
    return points[threadIdx.x];
}

/* A block owns a supercluster, and a thread one of its sorted indices. */
static __global__ void __launch_bounds__(SUPERCLUSTER)
    split_superclusters(DeviceSystem system, const Geometry *geometry, Sorter sorter)
{
    grid_dependency_wait();
    const Cell &cell = system.status->cell;
    const int first = (int)blockIdx.x * SUPERCLUSTER, sorted_index = first + (int)threadIdx.x;
    const bool present =
        sorted_index < system.atom_count; /* empty sorted indices sort last, and so stay where they are */
    int atom = sorter.order[present ? sorted_index : first];
    const uint4 origin = fractional_at(cell.reciprocal, system.position[sorter.order[first]], 0);
    const Vec offset =
        separation(geometry->edges, fractional_at(cell.reciprocal, system.position[atom], 0), origin);
    float4 point = make_float4(offset.x, offset.y, offset.z, __int_as_float(atom));

    const unsigned last = 0xffffff;
    for (int size = SUPERCLUSTER; size > CLUSTER; size /= 2) {
        const Vec side = run_extent(vec(point.x, point.y, point.z), present, size);
        const float along = side.x >= fmaxf(side.y, side.z) ? point.x : side.y >= side.z ? point.y : point.z;
        const unsigned key = (unsigned)fminf(fmaxf(along * 1024 + 8388608, 0), (float)last);
        point = sort_runs(point, present ? key : last, size);
    }
    /* The pair kernel skips Lennard-Jones work for the second half of a cluster when it can. */
    point = sort_runs(point, present ? sorter.lj_type[__float_as_int(point.w)] < 0 : last, CLUSTER);

    sorter.order[sorted_index] = __float_as_int(point.w);
}

/* A thread owns a sorted index. */
static __global__ void fill_sorted_atoms(DeviceSystem system, SortedAtoms sorted, Sorter sorter)
{
    grid_dependency_wait();
    const Cell &cell = system.status->cell;
    const int sorted_index = thread_index(), atom = sorter.order[place_in_order(sorted.gap, sorted_index)];
    const bool present = sorted_index < sorted.count;
    const int type = sorter.lj_type[atom];
    const uint4 fractional = fractional_at(cell.reciprocal, system.position[atom],
                                           present ? __float_as_uint(sorter.charge[atom]) : 0);
    sorted.fractional[sorted_index] = fractional;
    sorted.list_reference[sorted_index] = fractional;
    sorted.lj_type[sorted_index] = (unsigned short)(type < 0 ? ~type : type);
    sorted.atom_of[sorted_index] = atom;
    if (present)
        sorted.sorted_index_of[atom] = sorted_index;
    if (sorted_index == 0)
        sorted.geometry->moved2 = INFINITY;
}

static bool type_has_lj(const Topology *topology, int type)
{
    const size_t count = (size_t)topology->lj_type_count;
    for (size_t k = (size_t)type * count; k < (size_t)(type + 1) * count; k++)
        if (topology->lj_a[k] != 0 || topology->lj_b[k] != 0 || (topology->lj_c && topology->lj_c[k] != 0))
            return true;
    return false;
}

bw_status sorter_load_types(const Sorter *sorter, const Topology *topology, Arena *arena, Error *error)
{
    const int atoms = topology->atom_count;
    int *type = (int *)allocate((size_t)atoms + (size_t)topology->lj_type_count, sizeof *type, error);
    if (!type)
        return BW_ERROR_MEMORY;
    int *marked = type + atoms;
    for (int t = 0; t < topology->lj_type_count; t++)
        marked[t] = type_has_lj(topology, t) ? t : ~t;
    for (int atom = 0; atom < atoms; atom++)
        type[atom] = marked[topology->lj_type[atom]];
    const bw_status status =
        arena_copy(arena, (void *)sorter->lj_type, type, (size_t)atoms * sizeof *type, error);
    free(type);
    return status;
}

bw_status sorter_load_charges(const Sorter *sorter, const Topology *topology, const Settings *settings,
                              Arena *arena, Error *error)
{
    const size_t atoms = (size_t)topology->atom_count;
    float *charge = (float *)allocate(atoms, sizeof *charge, error);
    if (!charge)
        return BW_ERROR_MEMORY;
    for (size_t atom = 0; atom < atoms && settings->terms & TERM_COULOMB; atom++)
        charge[atom] = (float)topology->charge[atom];
    const bw_status status = arena_copy(arena, sorter->charge, charge, atoms * sizeof *charge, error);
    free(charge);
    return status;
}

bw_status sorted_atoms_hold(SortedAtoms *sorted, int atom_count, int superclusters, Range gap, Range own,
                            Arena *arena, Error *error)
{
    const int held = superclusters * SUPERCLUSTER;
    sorted->gap = Range{gap.first * SUPERCLUSTER, gap.end * SUPERCLUSTER};
    sorted->count = held - max(place_in_order(sorted->gap, held - 1) + 1 - atom_count, 0);
    sorted->own = Range{};
    if (own.first < own.end) {
        sorted->own.first = sorted_index_at(sorted->gap, own.first * SUPERCLUSTER);
        sorted->own.end = min(sorted->own.first + (own.end - own.first) * SUPERCLUSTER, sorted->count);
    }
    if (held == sorted->padded_count)
        return BW_OK;
    sorted->padded_count = held;
    TRY(arena_replace(arena, &sorted->fractional, (size_t)held, FILL_WORK, error));
    TRY(arena_replace(arena, &sorted->list_reference, (size_t)held, FILL_WORK, error));
    TRY(arena_replace(arena, &sorted->lj_type, (size_t)held, FILL_WORK, error));
    TRY(arena_replace(arena, &sorted->atom_of, (size_t)held, FILL_WORK, error));
    return arena_replace(arena, &sorted->force, 3 * (size_t)held, FILL_ZERO, error);
}

static size_t padded(int atom_count)
{
    return (size_t)ceil_div(atom_count, SUPERCLUSTER) * SUPERCLUSTER;
}

bw_status sorter_create(Sorter *sorter, SortedAtoms *sorted, const Topology *topology,
                        const Settings *settings, Arena *arena, Error *error)
{
    const size_t atoms = (size_t)topology->atom_count;
    if (atoms > 1u << INDEX_BITS || topology->lj_type_count > 1 << 15)
        return FAIL(
            error, BW_ERROR_UNSUPPORTED,
            "the system has %zu atoms of %d Lennard-Jones types; PME on the GPU takes at most %u of %d",
            atoms, topology->lj_type_count, 1u << INDEX_BITS, 1 << 15);
    sorted->cutoff = settings->cutoff;
    TRY(arena_allocate(arena, &sorted->sorted_index_of, atoms, FILL_ZERO, error));
    TRY(arena_allocate(arena, &sorted->geometry, 1, FILL_ZERO, error));

    sorter->key_bits = atoms <= 1u << 19 ? 16 : 24; /* whole radix passes, and at most 8 atoms a key */
    TRY(arena_allocate(arena, &sorter->order, padded(topology->atom_count), FILL_WORK, error));
    unsigned *const no_keys = NULL;
    CUDA_TRY(cub::DeviceRadixSort::SortPairs(NULL, sorter->library_bytes, no_keys, no_keys, sorter->order,
                                             sorter->order, topology->atom_count, 0, sorter->key_bits,
                                             arena->waiter.stream));
    TRY(arena_allocate(arena, &sorter->charge, atoms, FILL_WORK, error));
    TRY(arena_allocate(arena, &sorter->lj_type, atoms, FILL_WORK, error));
    TRY(sorter_load_types(sorter, topology, arena, error));
    return sorter_load_charges(sorter, topology, settings, arena, error);
}

size_t sorter_scratch_bytes(const Sorter &sorter, int atom_count)
{
    return 3 * padded(atom_count) * sizeof(int) + sorter.library_bytes;
}

void sorter_enqueue(const Sorter &sorter, const DeviceSystem &system, const Geometry *geometry, void *scratch,
                    Queue *queue)
{
    const size_t count = padded(system.atom_count);
    unsigned *const key = (unsigned *)scratch, *const sorted_key = key + count;
    int *const number = (int *)(sorted_key + count);
    size_t bytes = sorter.library_bytes;
    queue_stage(queue, "sort");
    launch(queue, place_on_path, shape_for(system.atom_count, 128), system, sorter.key_bits, key, number);
    queue_note(queue,
               cub::DeviceRadixSort::SortPairs(number + count, bytes, key, sorted_key, number, sorter.order,
                                               system.atom_count, 0, sorter.key_bits, queue->stream));
    launch(queue, split_superclusters, shape_for((long long)count, SUPERCLUSTER), system, geometry, sorter);
}

void sorter_enqueue_fill(const Sorter &sorter, const DeviceSystem &system, const SortedAtoms &sorted,
                         Queue *queue)
{
    if (sorted.count < system.atom_count)
        queue_fill(queue, sorted.sorted_index_of, 0x7f, (size_t)system.atom_count * sizeof(int));
    launch(queue, fill_sorted_atoms, shape_for(sorted.padded_count, SUPERCLUSTER), system, sorted, sorter);
}
