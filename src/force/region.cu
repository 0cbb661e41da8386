#include "force/region.cuh"

#include "bonded/terms_cuda.cuh"

constexpr int REGION_THREADS = 256;
constexpr float REGION_MARGIN = 0.05f; /* A; more than a build's own margin and all rounding of boxes */

/* Rank r owns the bricks from first[r] to before first[r + 1]. */
struct Cuts {
    int ranks;
    int first[MAX_RANKS + 1];
};

BW_INLINE int bonded_warps(const Whole &whole)
{
    return whole.bonded.end[BONDED_KINDS - 1] / WARP;
}

/* A cluster's box lies in its brick's, so this holds wherever the build's test of a cluster does. */
DEVICE_INLINE bool bricks_are_near(const Geometry &geometry, float radius, const Box &a, const Box &b)
{
    const auto gap = [&](unsigned difference, int axis, float reach) {
        return fmaxf(fabsf((float)(int)difference) * SITE_UNIT * geometry.width[axis] - reach, 0);
    };
    const Vec gaps = vec(gap(a.centre.x - b.centre.x, 0, a.half.x + b.half.x),
                         gap(a.centre.y - b.centre.y, 1, a.half.y + b.half.y),
                         gap(a.centre.z - b.centre.z, 2, a.half.z + b.half.z));
    return fmaxf(gaps.x, fmaxf(gaps.y, gaps.z)) < radius &&
           geometry.skew * length2_of(gaps) < radius * radius;
}

/* A warp owns a brick and a rank above 0, and its lanes run over that rank's own bricks. */
static __global__ void find_bricks(Division division, Whole whole, const __grid_constant__ Cuts cuts)
{
    await_predecessor();
    const int bricks = whole.list.bricks, item = thread_index() / WARP, lane = (int)threadIdx.x % WARP;
    const int brick = item % bricks, rank = 1 + item / bricks;
    if (rank >= cuts.ranks)
        return;
    const Box box = whole.list.brick_box[brick];
    const float radius = (float)whole.sites.cutoff + whole.list.skin + REGION_MARGIN;
    bool near = false;
    for (int own = cuts.first[rank] + lane; own < cuts.first[rank + 1] && !near; own += WARP)
        near = bricks_are_near(*whole.sites.geometry, radius, box, whole.list.brick_box[own]);
    if (__any_sync(ALL_LANES, near) && lane == 0)
        division.brick[rank * bricks + atomicAdd(&division.sizes->bricks[rank], 1)] = brick;
}

/* A thread owns a bonded term. Restraints stay with rank 0, which has their references. */
static __global__ void find_atoms(Division division, const __grid_constant__ Whole whole,
                                  const __grid_constant__ Cuts cuts)
{
    await_predecessor();
    const Bonded &bonded = whole.bonded;
    const int index = thread_index();
    if (index >= bonded.end[BONDED_KINDS - 1])
        return;
    const int kind = bonded_kind_at(bonded, index);
    const int home = whole.sites.slot_of[bonded.term[index - index % WARP].atom.x] / BRICK;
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
        if (k < atoms_in(kind) && !(atomicOr(&division.needed_by[atom[k]], 1ull << rank) >> rank & 1))
            division.atom[(size_t)rank * (size_t)whole.system.atom_count +
                          (size_t)atomicAdd(&division.sizes->atoms[rank], 1)] = atom[k];
}

bw_status division_create(Division *division, const Whole &whole, int ranks, Arena *arena, Error *error)
{
    const size_t atoms = (size_t)whole.system.atom_count;
    TRY(arena_allocate(arena, &division->brick, (size_t)ranks * (size_t)whole.list.bricks, FILL_WORK, error));
    TRY(arena_allocate(arena, &division->atom, (size_t)ranks * atoms, FILL_WORK, error));
    TRY(arena_allocate(arena, &division->sizes, 1, FILL_WORK, error));
    TRY(arena_allocate(arena, &division->needed_by, atoms, FILL_WORK, error));
    return arena_allocate(arena, &division->warp_owner, (size_t)bonded_warps(whole), FILL_ZERO, error);
}

void division_enqueue(const Division &division, const Whole &whole, const Team *team, Queue *queue)
{
    Cuts cuts = {team->size, {}};
    for (int rank = 0; rank < team->size; rank++)
        cuts.first[rank + 1] = team_span(team, rank, whole.list.bricks).end;
    queue_note(queue, cudaMemsetAsync(division.sizes, 0, sizeof *division.sizes, queue->stream));
    queue_note(queue,
               cudaMemsetAsync(division.needed_by, 0,
                               (size_t)whole.system.atom_count * sizeof *division.needed_by, queue->stream));
    launch(queue, find_bricks,
           shape_for((long long)(team->size - 1) * whole.list.bricks * WARP, REGION_THREADS), division, whole,
           cuts);
    launch(queue, find_atoms, shape_for(bonded_warps(whole) * WARP, REGION_THREADS), division, whole, cuts);
}

Region division_region(const Division &division, const Whole &whole, const RegionSizes &sizes, int rank)
{
    return Region{sizes.bricks[rank], sizes.atoms[rank], division.brick + rank * whole.list.bricks,
                  division.atom + (size_t)rank * (size_t)whole.system.atom_count};
}

/* ---- Parcels */

/* Offsets in bytes. Those after `site` are there only for a new region. */
struct ParcelLayout {
    size_t position, site; /* [axis * slots + slot] */
    size_t charge, atom_of, lj_type, cluster_box, brick, atom, brick_box, group_box, warp_owner;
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
    const int slots = region.brick_count * BRICK;
    layout.position = take(region.atom_count, sizeof(DVec));
    layout.site = take(slots, 3 * sizeof(unsigned));
    if (!is_new)
        return layout;
    layout.charge = take(slots, sizeof(unsigned));
    layout.atom_of = take(slots, sizeof(int));
    layout.lj_type = take(slots, sizeof *whole.sites.lj_type);
    layout.cluster_box = take(slots / CLUSTER, sizeof(Box));
    layout.brick = take(region.brick_count, sizeof(int));
    layout.atom = take(region.atom_count, sizeof(int));
    layout.brick_box = take(whole.list.bricks, sizeof(Box));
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

/* A thread owns one item of each of the parcel's arrays, and a block therefore a brick. */
template <bool PACKS>
static __global__ void __launch_bounds__(BRICK)
    carry_parcel(Whole whole, Region region, bool is_new, ParcelLayout layout, char *parcel)
{
    await_predecessor();
    const int index = thread_index(), slots = region.brick_count * BRICK;
    const Sites &sites = whole.sites;
    const bool reads_lists = is_new && !PACKS;
    if (index < region.atom_count) {
        if (is_new)
            carry<PACKS>(region.atom[index], parcel + layout.atom, index);
        carry<PACKS>(whole.system.position[region.atom[index]], parcel + layout.position, index);
    }
    if (index < slots) {
        const int brick = (reads_lists ? (const int *)(parcel + layout.brick) : region.brick)[blockIdx.x];
        const int slot = brick * BRICK + (int)threadIdx.x;
        carry<PACKS>(sites.site[slot].x, parcel + layout.site, index);
        carry<PACKS>(sites.site[slot].y, parcel + layout.site, slots + index);
        carry<PACKS>(sites.site[slot].z, parcel + layout.site, 2 * slots + index);
        if (is_new) {
            carry<PACKS>(sites.site[slot].w, parcel + layout.charge, index);
            carry<PACKS>(sites.atom_of[slot], parcel + layout.atom_of, index);
            carry<PACKS>(sites.lj_type[slot], parcel + layout.lj_type, index);
        }
        if (is_new && slot % CLUSTER == 0)
            carry<PACKS>(whole.list.cluster_box[slot / CLUSTER], parcel + layout.cluster_box,
                         index / CLUSTER);
        if (reads_lists)
            sites.anchor[slot] = sites.site[slot];
        if (reads_lists && slot < whole.system.atom_count)
            sites.slot_of[sites.atom_of[slot]] = slot;
    }
    if (!is_new)
        return;
    if (index < region.brick_count)
        carry<PACKS>(region.brick[index], parcel + layout.brick, index);
    if (index < whole.list.bricks)
        carry<PACKS>(whole.list.brick_box[index], parcel + layout.brick_box, index);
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
    const int lists = is_new ? max(whole.list.bricks, bonded_warps(whole)) : 0;
    return shape_for(max(max(region.brick_count * BRICK, region.atom_count), lists), BRICK);
}

void parcel_enqueue_pack(const Whole &whole, const Region &region, bool is_new, char *parcel, Queue *queue)
{
    launch(queue, carry_parcel<true>, parcel_shape(whole, region, is_new), whole, region, is_new,
           layout_of(whole, region, is_new), parcel);
}

void parcel_enqueue_unpack(const Whole &whole, const Region &region, bool is_new, char *parcel, Queue *queue)
{
    if (is_new) {
        /* An atom outside the region gets a slot beyond all others, so that excluding it does nothing. */
        queue_note(queue, cudaMemsetAsync(whole.sites.slot_of, 0x7f,
                                          (size_t)whole.system.atom_count * sizeof(int), queue->stream));
        queue_note(queue, cudaMemsetAsync(whole.sites.force, 0,
                                          3 * (size_t)whole.sites.slots * sizeof(unsigned), queue->stream));
    }
    launch(queue, carry_parcel<false>, parcel_shape(whole, region, is_new), whole, region, is_new,
           layout_of(whole, region, is_new), parcel);
}
