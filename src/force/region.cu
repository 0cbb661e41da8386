#include "force/region.cuh"

#include "bonded/terms_cuda.cuh"

constexpr int REGION_THREADS = 256;
constexpr float REGION_MARGIN = 0.05f; /* A; more than a build's own margin and all rounding of boxes */

/* Rank r owns the superclusters from first[r] to before first[r + 1]. */
struct Cuts {
    int ranks;
    int first[MAX_RANKS + 1];
};

BW_INLINE int bonded_warps(const Whole &whole)
{
    return whole.bonded.end[BONDED_KINDS - 1] / WARP;
}

/* A cluster's box lies in its supercluster's, so this holds wherever the build's test of a cluster does. */
DEVICE_INLINE bool superclusters_are_near(const Geometry &geometry, float radius, const Box &a, const Box &b)
{
    const auto gap = [&](unsigned difference, int axis, float reach) {
        return fmaxf(fabsf((float)(int)difference) * FRACTIONAL_UNIT * geometry.width[axis] - reach, 0);
    };
    const Vec gaps = vec(gap(a.centre.x - b.centre.x, 0, a.half.x + b.half.x),
                         gap(a.centre.y - b.centre.y, 1, a.half.y + b.half.y),
                         gap(a.centre.z - b.centre.z, 2, a.half.z + b.half.z));
    return fmaxf(gaps.x, fmaxf(gaps.y, gaps.z)) < radius &&
           geometry.skew * length2_of(gaps) < radius * radius;
}

/* A warp owns a supercluster and a rank above 0, and its lanes run over that rank's own superclusters. */
static __global__ void find_superclusters(Division division, Whole whole, const __grid_constant__ Cuts cuts)
{
    grid_dependency_wait();
    const int superclusters = whole.list.superclusters, item = thread_index() / WARP,
              lane = (int)threadIdx.x % WARP;
    const int supercluster = item % superclusters, rank = 1 + item / superclusters;
    if (rank >= cuts.ranks)
        return;
    const Box box = whole.list.supercluster_box[supercluster];
    const float radius = (float)whole.sorted.cutoff + whole.list.skin + REGION_MARGIN;
    bool near = false;
    for (int own = cuts.first[rank] + lane; own < cuts.first[rank + 1] && !near; own += WARP)
        near = superclusters_are_near(*whole.sorted.geometry, radius, box, whole.list.supercluster_box[own]);
    if (__any_sync(ALL_LANES, near) && lane == 0)
        division.supercluster[rank * superclusters + atomicAdd(&division.sizes->superclusters[rank], 1)] =
            supercluster;
}

/* A thread owns a bonded term. Restraints stay with rank 0, which has their references. */
static __global__ void find_atoms(Division division, const __grid_constant__ Whole whole,
                                  const __grid_constant__ Cuts cuts)
{
    grid_dependency_wait();
    const Bonded &bonded = whole.bonded;
    const int index = thread_index();
    if (index >= bonded.end[BONDED_KINDS - 1])
        return;
    const int kind = bonded_kind_at(bonded, index);
    const int home = whole.sorted.sorted_index_of[bonded.term[index - index % WARP].atom.x] / SUPERCLUSTER;
    int rank = 0;
    while (kind != BONDED_RESTRAINT && home >= cuts.first[rank + 1])
        rank++;
    if (index % WARP == 0)
        division.warp_owner[index / WARP] = (unsigned char)rank;
    const BondedTerm term = bonded.term[index];
    if (rank == 0 || term.atom.x < 0)
        return;
    const int atom[5] = {term.atom.x, term.atom.y, term.atom.z, term.atom.w,
                         __float_as_int(term.parameter.x)};
    BW_UNROLL
    for (int k = 0; k < 5; k++)
        if (k < listed_atom_count(kind) &&
            !(atomicOr(&division.needed_by[atom[k]], 1ull << rank) >> rank & 1))
            division.atom[(size_t)rank * (size_t)whole.system.atom_count +
                          (size_t)atomicAdd(&division.sizes->atoms[rank], 1)] = atom[k];
}

bw_status division_create(Division *division, const Whole &whole, int ranks, Arena *arena, Error *error)
{
    const size_t atoms = (size_t)whole.system.atom_count;
    TRY(arena_allocate(arena, &division->supercluster, (size_t)ranks * (size_t)whole.list.superclusters,
                       FILL_WORK, error));
    TRY(arena_allocate(arena, &division->atom, (size_t)ranks * atoms, FILL_WORK, error));
    TRY(arena_allocate(arena, &division->sizes, 1, FILL_WORK, error));
    TRY(arena_allocate(arena, &division->needed_by, atoms, FILL_WORK, error));
    return arena_allocate(arena, &division->warp_owner, (size_t)bonded_warps(whole), FILL_ZERO, error);
}

void division_enqueue(const Division &division, const Whole &whole, const Team *team, Queue *queue)
{
    Cuts cuts = {team->size, {}};
    for (int rank = 0; rank < team->size; rank++)
        cuts.first[rank + 1] = team_span(team, rank, whole.list.superclusters).end;
    queue_note(queue, cudaMemsetAsync(division.sizes, 0, sizeof *division.sizes, queue->stream));
    queue_note(queue,
               cudaMemsetAsync(division.needed_by, 0,
                               (size_t)whole.system.atom_count * sizeof *division.needed_by, queue->stream));
    launch(queue, find_superclusters,
           shape_for((long long)(team->size - 1) * whole.list.superclusters * WARP, REGION_THREADS), division,
           whole, cuts);
    launch(queue, find_atoms, shape_for(bonded_warps(whole) * WARP, REGION_THREADS), division, whole, cuts);
}

Region division_region(const Division &division, const Whole &whole, const RegionSizes &sizes, int rank)
{
    return Region{sizes.superclusters[rank], sizes.atoms[rank],
                  division.supercluster + rank * whole.list.superclusters,
                  division.atom + (size_t)rank * (size_t)whole.system.atom_count};
}

/* ---- Parcels */

/* Offsets in bytes. Those after `fractional position` are there only for a new region. */
struct ParcelLayout {
    size_t position, fractional; /* [axis * sorted indices + sorted index] */
    size_t charge, atom_of, lj_type, cluster_box, supercluster, atom, supercluster_box, group_box, warp_owner;
    size_t bytes;
};

static ParcelLayout layout_of(const Whole &whole, const Region &region, bool is_new)
{
    ParcelLayout layout = {};
    const auto take = [&](int count, size_t size) {
        const size_t offset = layout.bytes;
        layout.bytes += ((size_t)count * size + alignof(Box) - 1) / alignof(Box) * alignof(Box);
        return offset;
    };
    const int padded_count = region.supercluster_count * SUPERCLUSTER;
    layout.position = take(region.atom_count, sizeof(DVec));
    layout.fractional = take(padded_count, 3 * sizeof(unsigned));
    if (!is_new)
        return layout;
    layout.charge = take(padded_count, sizeof(unsigned));
    layout.atom_of = take(padded_count, sizeof(int));
    layout.lj_type = take(padded_count, sizeof *whole.sorted.lj_type);
    layout.cluster_box = take(padded_count / CLUSTER, sizeof(Box));
    layout.supercluster = take(region.supercluster_count, sizeof(int));
    layout.atom = take(region.atom_count, sizeof(int));
    layout.supercluster_box = take(whole.list.superclusters, sizeof(Box));
    layout.group_box = take(whole.list.groups, sizeof(Box));
    layout.warp_owner = take(bonded_warps(whole), 1);
    return layout;
}

template <bool PACKS, typename T> DEVICE_INLINE void carry(T &own, char *array, int index)
{
    if (PACKS)
        ((T *)array)[index] = own;
    else
        own = ((const T *)array)[index];
}

/* A thread owns one item of each of the parcel's arrays, and a block therefore a supercluster. */
template <bool PACKS>
static __global__ void __launch_bounds__(SUPERCLUSTER)
    carry_parcel(Whole whole, Region region, bool is_new, ParcelLayout layout, char *parcel)
{
    grid_dependency_wait();
    const int index = thread_index(), padded_count = region.supercluster_count * SUPERCLUSTER;
    const SortedAtoms &sorted = whole.sorted;
    const bool reads_lists = is_new && !PACKS;
    if (index < region.atom_count) {
        if (is_new)
            carry<PACKS>(region.atom[index], parcel + layout.atom, index);
        carry<PACKS>(whole.system.position[region.atom[index]], parcel + layout.position, index);
    }
    if (index < padded_count) {
        const int supercluster =
            (reads_lists ? (const int *)(parcel + layout.supercluster) : region.supercluster)[blockIdx.x];
        const int sorted_index = supercluster * SUPERCLUSTER + (int)threadIdx.x;
        carry<PACKS>(sorted.fractional[sorted_index].x, parcel + layout.fractional, index);
        carry<PACKS>(sorted.fractional[sorted_index].y, parcel + layout.fractional, padded_count + index);
        carry<PACKS>(sorted.fractional[sorted_index].z, parcel + layout.fractional, 2 * padded_count + index);
        if (is_new) {
            carry<PACKS>(sorted.fractional[sorted_index].w, parcel + layout.charge, index);
            carry<PACKS>(sorted.atom_of[sorted_index], parcel + layout.atom_of, index);
            carry<PACKS>(sorted.lj_type[sorted_index], parcel + layout.lj_type, index);
        }
        if (is_new && sorted_index % CLUSTER == 0)
            carry<PACKS>(whole.list.cluster_box[sorted_index / CLUSTER], parcel + layout.cluster_box,
                         index / CLUSTER);
        if (reads_lists)
            sorted.list_reference[sorted_index] = sorted.fractional[sorted_index];
        if (reads_lists && sorted_index < whole.system.atom_count)
            sorted.sorted_index_of[sorted.atom_of[sorted_index]] = sorted_index;
    }
    if (!is_new)
        return;
    if (index < region.supercluster_count)
        carry<PACKS>(region.supercluster[index], parcel + layout.supercluster, index);
    if (index < whole.list.superclusters)
        carry<PACKS>(whole.list.supercluster_box[index], parcel + layout.supercluster_box, index);
    if (index < whole.list.groups)
        carry<PACKS>(whole.list.group_box[index], parcel + layout.group_box, index);
    if (index < bonded_warps(whole))
        carry<PACKS>(whole.bonded.warp_owner[index], parcel + layout.warp_owner, index);
}

size_t parcel_bytes(const Whole &whole, const Region &region, bool is_new)
{
    return layout_of(whole, region, is_new).bytes;
}

static Shape parcel_shape(const Whole &whole, const Region &region, bool is_new)
{
    const int lists = is_new ? max(whole.list.superclusters, bonded_warps(whole)) : 0;
    return shape_for(max(max(region.supercluster_count * SUPERCLUSTER, region.atom_count), lists),
                     SUPERCLUSTER);
}

void parcel_enqueue_pack(const Whole &whole, const Region &region, bool is_new, char *parcel, Queue *queue)
{
    launch(queue, carry_parcel<true>, parcel_shape(whole, region, is_new), whole, region, is_new,
           layout_of(whole, region, is_new), parcel);
}

void parcel_enqueue_unpack(const Whole &whole, const Region &region, bool is_new, char *parcel, Queue *queue)
{
    if (is_new) {
        /* An atom outside the region gets a sorted index beyond all others, so that excluding it does
         * nothing. */
        queue_note(queue, cudaMemsetAsync(whole.sorted.sorted_index_of, 0x7f,
                                          (size_t)whole.system.atom_count * sizeof(int), queue->stream));
        queue_note(queue,
                   cudaMemsetAsync(whole.sorted.force, 0,
                                   3 * (size_t)whole.sorted.padded_count * sizeof(unsigned), queue->stream));
    }
    launch(queue, carry_parcel<false>, parcel_shape(whole, region, is_new), whole, region, is_new,
           layout_of(whole, region, is_new), parcel);
}
