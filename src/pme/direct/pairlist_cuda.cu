#include "pme/direct/pairlist_cuda.cuh"

constexpr float SKIN = 3;                        /* A; speed is flat from 2.8 to 3.8 */
constexpr int BUILD_WARPS = 4, BUILD_BLOCKS = 6; /* that a multiprocessor holds */
constexpr int CANDIDATES = 160; /* clusters that a warp queues before it looks at their atoms */
constexpr int BATCH = 4;        /* atoms that a lane has in flight */
constexpr int FLAT_SUPERCLUSTERS = 256;
constexpr float ROUNDING_MARGIN = 1e-3f; /* A */

/* After a step with a fault the fractional positions may be anything, and a build could take for ever. */
DEVICE_INLINE bool build_is_due(const DeviceSystem &system, const SortedAtoms &sorted)
{
    return sorted.geometry->rebuilding & !status_is_lost(*system.status);
}

DEVICE_INLINE unsigned *entries_of(const ClusterList &list, int cluster)
{
    return list.entry + (size_t)(cluster - list.first) * (size_t)list.capacity;
}

/* A warp's shared memory. */
struct Workspace {
    int candidate[CANDIDATES];  /* clusters, ascending */
    uint2 partners[CANDIDATES]; /* a byte for each of their atoms, a bit for each of ours */
    unsigned outer[OUTER_ENTRIES];
    unsigned char shell[OUTER_ENTRIES];
    Range exclusions[CLUSTER];
    Shells shells; /* moved outward by a margin for rounding */
    float inner2;  /* where the inner shell ends */
    uint4 fractional[CLUSTER];
    float4 own[CLUSTER]; /* -2 r and r^2, about the centre */
};

struct Search {
    int cluster, lane;
    Box box;
    Edges edges;
    Vec width;
    float radius, skew;
    bool wide, overflows;
    int queued, listed, outer;
};

DEVICE_INLINE bool boxes_are_near(const Search &search, const Box &other)
{
    const Vec s = fractional_offset(other.centre, search.box.centre);
    const Vec reach = vec_add(half_of(search.box), half_of(other));
    const Vec gap =
        vec(fmaxf(fabsf(s.x) * search.width.x - reach.x, 0), fmaxf(fabsf(s.y) * search.width.y - reach.y, 0),
            fmaxf(fabsf(s.z) * search.width.z - reach.z, 0));
    return fmaxf(gap.x, fmaxf(gap.y, gap.z)) < search.radius &&
           search.skew * length2_of(gap) < search.radius * search.radius;
}

/* Whether all that is within the radius of a box this large lies in one period around its centre. */
DEVICE_INLINE bool has_one_image(const Search &search, Vec half)
{
    const Vec room = vec_add_scaled(vec_scale(half, -1), search.width, 0.5f);
    return fminf(room.x, fminf(room.y, room.z)) > search.radius;
}

/* Of two clusters, the lower lists the higher if their numbers differ in parity, and else the higher the
 * lower. So every list is about equally long, and a cluster looks at one of each couple (2 k, 2 k + 1). In
 * its own couple that is itself, and an even cluster takes its odd mate as well. */
DEVICE_INLINE int ours_of_couple(int cluster, int couple)
{
    return 2 * couple + ((cluster & 1) ^ (couple > cluster / 2));
}

DEVICE_INLINE bool is_candidate(const Search &search, const ClusterList &list, int other)
{
    const Box box = list.cluster_box[other];
    bool near = (other < list.clusters) & boxes_are_near(search, box);
    if (search.skew < 0.9f) { /* the faces of a skewed cell bound a distance poorly */
        const float reach =
            search.radius + __uint_as_float(search.box.centre.w) + __uint_as_float(box.centre.w);
        near &= length2_of(separation(search.edges, box.centre, search.box.centre)) < reach * reach ||
                !has_one_image(search, vec_add(half_of(search.box), half_of(box)));
    }
    return near;
}

/* A bit for each pair of one of our atoms and one of a candidate's, in byte (candidate's atom), bit (our
 * atom). */
DEVICE_INLINE uint2 all_pairs(int cluster, int other, int atom_count)
{
    const int ours = min(atom_count - cluster * CLUSTER, CLUSTER), theirs = atom_count - other * CLUSTER;
    unsigned long long pairs = 0x0101010101010101ull * ((1u << ours) - 1);
    if (other == cluster)
        pairs &= 0x7f3f1f0f07030100ull;
    if (theirs < CLUSTER)
        pairs &= (1ull << CLUSTER * max(theirs, 0)) - 1;
    return make_uint2((unsigned)pairs, (unsigned)(pairs >> 32));
}

/* Takes from those the pairs with an atom of the masked type. */
DEVICE_INLINE void mask_pairs(uint2 &pairs, const SortedAtoms &sorted, int cluster, int other,
                              int masked_type)
{
    const uint4 *types = (const uint4 *)sorted.lj_type;
    const uint4 a = types[cluster], b = types[other];
    const unsigned ours[] = {a.x, a.y, a.z, a.w}, theirs[] = {b.x, b.y, b.z, b.w};
    unsigned long long masked = 0;
    BW_UNROLL
    for (int k = 0; k < CLUSTER; k++) {
        const auto is_masked = [&](unsigned two) { return (int)(two >> k % 2 * 16 & 0xffff) == masked_type; };
        masked |= (is_masked(ours[k / 2]) ? 0x0101010101010101ull << k : 0) |
                  (is_masked(theirs[k / 2]) ? 0xffull << CLUSTER * k : 0);
    }
    pairs = make_uint2(pairs.x & ~(unsigned)masked, pairs.y & ~(unsigned)(masked >> 32));
}

/* Pads the candidates to whole batches, and finds which pairs count. Four lanes share each of our atoms'
 * exclusions, and look each up among the candidates. */
DEVICE_INLINE void mark_partners(const Search &search, Workspace &work, const SortedAtoms &sorted,
                                 const ClusterList &list)
{
    __syncwarp();
    for (int k = search.lane; k < min(search.queued + BATCH * WARP / CLUSTER, CANDIDATES); k += WARP) {
        if (k >= search.queued)
            work.candidate[k] = search.cluster;
        work.partners[k] =
            k < search.queued ? all_pairs(search.cluster, work.candidate[k], sorted.count) : make_uint2(0, 0);
    }
    BW_KEEP_LOOP
    for (int k = search.lane; list.masked_type && k < search.queued; k += WARP)
        mask_pairs(work.partners[k], sorted, search.cluster, work.candidate[k], list.masked_type);
    __syncwarp();
    const Range exclusions = work.exclusions[search.lane / 4];
    for (int k = exclusions.first + search.lane % 4; k < exclusions.end; k += 4) {
        const int sorted_index = sorted.sorted_index_of[list.exclusion[k]];
        int place = 0;
        BW_UNROLL
        for (int stride = 128; stride > 0; stride /= 2)
            if (place + stride < search.queued && work.candidate[place + stride] <= sorted_index / CLUSTER)
                place += stride;
        const int byte = place * CLUSTER + sorted_index % CLUSTER;
        if (work.candidate[place] == sorted_index / CLUSTER)
            atomicAnd((unsigned *)work.partners + byte / 4, ~(1u << (byte % 4 * 8 + search.lane / 4)));
    }
    __syncwarp();
}

/* The squared distance from each fractional position to the nearest of our atoms. */
DEVICE_INLINE void find_nearest(const Search &search, const Workspace &work, const uint4 (&fractional)[BATCH],
                                float (&least)[BATCH])
{
    Vec r[BATCH] = {};
    BW_UNROLL
    for (int b = 0; b < BATCH; b++) {
        r[b] = separation(search.edges, fractional[b], search.box.centre);
        least[b] = INFINITY;
    }
    if (search.wide) {
#pragma unroll 1
        for (int i = 0; i < CLUSTER; i++) {
            BW_UNROLL
            for (int b = 0; b < BATCH; b++)
                least[b] =
                    fminf(least[b], length2_of(separation(search.edges, fractional[b], work.fractional[i])));
        }
        return;
    }
    BW_UNROLL
    for (int i = 0; i < CLUSTER; i++) {
        const float4 own = work.own[i];
        BW_UNROLL
        for (int b = 0; b < BATCH; b++)
            least[b] = fminf(least[b], fmaf(own.x, r[b].x, fmaf(own.y, r[b].y, fmaf(own.z, r[b].z, own.w))));
    }
    BW_UNROLL
    for (int b = 0; b < BATCH; b++)
        least[b] += length2_of(r[b]);
}

/* Appends the candidates' atoms that are in range: the inner shell to the list, the others to the workspace.
 */
DEVICE_INLINE void list_candidates(Search &search, Workspace &work, const SortedAtoms &sorted,
                                   const ClusterList &list)
{
    unsigned *entries = entries_of(list, search.cluster);
    const unsigned lanes_below = (1u << search.lane) - 1;
#pragma unroll 1
    for (int k = search.lane; k - search.lane < search.queued * CLUSTER; k += BATCH * WARP) {
        unsigned entry[BATCH];
        uint4 fractional[BATCH];
        float distance2[BATCH];
        BW_UNROLL
        for (int b = 0; b < BATCH; b++) {
            const unsigned sorted_index =
                (unsigned)(work.candidate[k / CLUSTER + b * (WARP / CLUSTER)] * CLUSTER +
                           search.lane % CLUSTER);
            fractional[b] = sorted.fractional[sorted_index];
            entry[b] =
                (unsigned)((const unsigned char *)work.partners)[k + b * WARP] << INDEX_BITS | sorted_index;
        }
        find_nearest(search, work, fractional, distance2);
        const bool has_room = search.listed + BATCH * WARP <= list.capacity;
        search.overflows |= !has_room;
        BW_UNROLL
        for (int b = 0; b < BATCH; b++) {
            const bool keep =
                (distance2[b] < search.radius * search.radius) & (entry[b] > ENTRY_INDEX) & has_room;
            /* Which entries find no room among the outer ones must not depend on where the batches begin. */
            const bool far = keep & (distance2[b] > work.inner2);
            const int place = search.outer + __popc(__ballot_sync(ALL_LANES, far) & lanes_below);
            const bool outer = far & (place < OUTER_ENTRIES), inner = keep & !outer;
            const unsigned inner_lanes = __ballot_sync(ALL_LANES, inner),
                           outer_lanes = __ballot_sync(ALL_LANES, outer);
            if (inner)
                entries[search.listed + __popc(inner_lanes & lanes_below)] = entry[b];
            if (outer) {
                work.outer[place] = entry[b];
                work.shell[place] = (unsigned char)outer_shell_at(work.shells, distance2[b]);
            }
            search.listed += __popc(inner_lanes);
            search.outer += __popc(outer_lanes);
        }
    }
    __syncwarp();
}

/* Appends the outer entries by shell, in a counting sort: lane s counts for shell s. */
DEVICE_INLINE void list_outer_shells(Search &search, Workspace &work, const ClusterList &list)
{
    static_assert(SHELLS == 8, "three ballots tell the shells apart");
    const auto lanes_in = [](int wanted, int shell) {
        unsigned lanes = ALL_LANES;
        BW_UNROLL
        for (int bit = 1; bit < SHELLS; bit *= 2)
            lanes &= __ballot_sync(ALL_LANES, shell & bit) ^ (wanted & bit ? 0 : ALL_LANES);
        return lanes;
    };
    int count = 0;
    for (int k = search.lane; k - search.lane < search.outer; k += WARP)
        count += __popc(lanes_in(search.lane, k < search.outer ? work.shell[k] : 0));
    count = search.lane % SHELLS ? count : search.listed;
    int end = count;
    BW_UNROLL
    for (int distance = 1; distance < SHELLS; distance *= 2) {
        const int below = __shfl_up_sync(ALL_LANES, end, distance, SHELLS);
        end += search.lane % SHELLS >= distance ? below : 0;
    }
    if (search.lane < SHELLS)
        list.shell_chunks[search.cluster * SHELLS + search.lane] =
            (unsigned)(end + (search.lane ? WARP - 1 : 0)) / WARP;

    unsigned *entries = entries_of(list, search.cluster);
    int next = end - count;
    for (int k = search.lane; k - search.lane < search.outer; k += WARP) {
        const int shell = k < search.outer ? work.shell[k] : 0;
        const unsigned counted = lanes_in(search.lane, shell), alike = __shfl_sync(ALL_LANES, counted, shell);
        const int place = __shfl_sync(ALL_LANES, next, shell) + __popc(alike & ((1u << search.lane) - 1));
        if (shell)
            entries[place] = work.outer[k];
        next += __popc(counted);
    }
    search.listed += search.outer;
}

/* Walks the tree, and stops with a supercluster in which the cluster may have neighbours; -1 after the last.
 */
struct Walk {
    int next_groups, group_base, supercluster_base;
    unsigned groups, superclusters; /* near ones that are still to be visited */
};

DEVICE_INLINE int next_supercluster(Walk &walk, const Search &search, const ClusterList &list)
{
    while (!walk.superclusters) {
        while (!walk.groups) {
            if (walk.next_groups * WARP >= list.superclusters)
                return -1;
            walk.group_base = walk.next_groups;
            walk.next_groups += WARP;
            const int group = walk.group_base + search.lane;
            const bool near = group * WARP < list.superclusters &&
                              (!list.groups || boxes_are_near(search, list.group_box[group]));
            walk.groups = __ballot_sync(ALL_LANES, near);
        }
        walk.supercluster_base = (walk.group_base + __ffs((int)walk.groups) - 1) * WARP;
        walk.groups &= walk.groups - 1;
        const int supercluster = walk.supercluster_base + search.lane;
        walk.superclusters =
            __ballot_sync(ALL_LANES, supercluster < list.superclusters &&
                                         boxes_are_near(search, list.supercluster_box[supercluster]));
    }
    const int supercluster = walk.supercluster_base + __ffs((int)walk.superclusters) - 1;
    walk.superclusters &= walk.superclusters - 1;
    return supercluster;
}

/* Within half the cell's width, a wrapped difference is the only image there is to find. */
DEVICE_INLINE float list_radius_of(const SortedAtoms &sorted, const ClusterList &list)
{
    const float *const width = sorted.geometry->width;
    return fminf((float)sorted.cutoff + list.skin, 0.5f * fminf(width[0], fminf(width[1], width[2])));
}

/* A whole warp calls it. */
DEVICE_INLINE void build_list(const DeviceSystem &system, const SortedAtoms &sorted, const ClusterList &list,
                              int cluster, Workspace &work)
{
    const int lane = (int)threadIdx.x % WARP;
    const Geometry &geometry = *sorted.geometry;
    const float cutoff = (float)sorted.cutoff, radius = list_radius_of(sorted, list);
    Shells shells = shells_between(cutoff, radius);
    shells.cutoff2 += 2 * radius * ROUNDING_MARGIN;
    Search search = {cluster,
                     lane,
                     list.cluster_box[cluster],
                     geometry.edges,
                     vec(geometry.width[0], geometry.width[1], geometry.width[2]),
                     radius + ROUNDING_MARGIN,
                     geometry.skew,
                     false,
                     false,
                     0,
                     0,
                     0};
    search.wide = !has_one_image(search, half_of(search.box));

    const int sorted_index = min(cluster * CLUSTER + lane / 4, sorted.count - 1),
              atom = sorted.atom_of[sorted_index];
    const uint4 fractional = sorted.fractional[sorted_index];
    const Vec r = separation(search.edges, fractional, search.box.centre);
    if (lane % 4 == 0) {
        work.fractional[lane / 4] = fractional;
        work.own[lane / 4] = make_float4(-2 * r.x, -2 * r.y, -2 * r.z, length2_of(r));
        work.exclusions[lane / 4] = Range{list.exclusion_start[atom], list.exclusion_start[atom + 1]};
    }
    const unsigned with_lj = __ballot_sync(ALL_LANES, list.marked_lj_type[atom] >= 0);
    if (lane == 0) {
        work.shells = shells;
        work.inner2 = cutoff * cutoff;
        list.header[cluster] =
            make_uint4(search.box.centre.x, search.box.centre.y, search.box.centre.z,
                       (with_lj >> WARP / 2 ? 0 : HEADER_HALF_LJ) | (search.wide ? HEADER_WIDE : 0));
    }

    Walk walk = {};
    for (bool more = true; more && !search.overflows;) {
        search.queued = 0;
        while (more && search.queued < CANDIDATES - WARP) {
            /* Each half of the warp takes a supercluster. */
            int supercluster[2] = {-1, -1};
#pragma unroll 1
            for (int half = 0; half < 2 && more; half++) {
                supercluster[0] = supercluster[1];
                supercluster[1] = next_supercluster(walk, search, list);
                more = supercluster[1] >= 0;
            }
            const int mine = lane < WARP / 2 ? supercluster[0] : supercluster[1];
            const int other = ours_of_couple(cluster, max(mine, 0) * (WARP / 2) + lane % (WARP / 2));
            const bool near = (mine >= 0) & is_candidate(search, list, other),
                       with_mate = near & (other == cluster) & (cluster % 2 == 0);
            const unsigned found = __ballot_sync(ALL_LANES, near),
                           mates = __ballot_sync(ALL_LANES, with_mate);
            const unsigned lanes_below = (1u << lane) - 1;
            const int place = search.queued + __popc(found & lanes_below) + ((mates & lanes_below) != 0);
            if (near)
                work.candidate[place] = other;
            if (with_mate)
                work.candidate[place + 1] = other + 1;
            search.queued += __popc(found) + (mates != 0);
        }
        if (search.queued == 0)
            break;
        mark_partners(search, work, sorted, list);
        list_candidates(search, work, sorted, list);
    }

    if (search.overflows || search.listed + search.outer > list.capacity) {
        raise_fault(system.status, FAULT_LIST_FULL, -1);
        search.listed = search.outer = 0;
    }
    list_outer_shells(search, work, list);
    const int chunks = (search.listed + WARP - 1) / WARP;
    if (search.listed + lane < chunks * WARP) /* the last chunk's spare entries have no partners */
        entries_of(list, cluster)[search.listed + lane] = (unsigned)sorted_index;
}

/* A warp takes a cluster at a time. */
static __global__ void __launch_bounds__(BUILD_WARPS *WARP, BUILD_BLOCKS)
    build_lists(DeviceSystem system, SortedAtoms sorted, ClusterList list)
{
    __shared__ Workspace workspaces[BUILD_WARPS];
    grid_dependency_wait();
    if (!__all_sync(ALL_LANES, build_is_due(system, sorted)))
        return;
    if (thread_index() == 0) {
        Geometry &geometry = *sorted.geometry;
        geometry.list_radius = list_radius_of(sorted, list);
        geometry.moved2 = 0;
        for (int axis = 0; axis < 3; axis++)
            geometry.list_reciprocal[axis] = system.status->cell.reciprocal[axis];
        geometry_set_slack(&geometry, system.status->cell, sorted.cutoff);
    }
    BW_KEEP_LOOP
    for (int cluster = list.first + thread_index() / WARP; cluster < list.end;) {
        build_list(system, sorted, list, cluster, workspaces[threadIdx.x / WARP]);
        cluster = list.first + (int)gridDim.x * BUILD_WARPS;
        if (cluster < list.end)
            cluster += __shfl_sync(ALL_LANES, threadIdx.x % WARP ? 0 : atomicAdd(list.turns_taken, 1), 0);
    }
}

/* A block owns a cluster. The pair kernel loads the start of a list before it knows the length, and a
 * cluster whose build is cut short by a fault has no chunks. */
static __global__ void clear_lists(ClusterList list)
{
    grid_dependency_wait();
    const int cluster = list.first + (int)blockIdx.x;
    entries_of(list, cluster)[threadIdx.x] = 0;
    if (threadIdx.x < SHELLS)
        list.shell_chunks[cluster * SHELLS + threadIdx.x] = 0;
}

/* ---- The host's side */

static void set_capacity(ClusterList *list, double wanted, int atom_count)
{
    list->capacity = (ceil_div((long long)fmin(wanted, atom_count + CLUSTER), WARP) + BATCH) * WARP;
}

bw_status cluster_list_create(ClusterList *list, const Topology *topology, double cutoff, const Cell *cell,
                              const int *marked_lj_type, Arena *arena, Error *error)
{
    const size_t atoms = (size_t)topology->atom_count;
    int multiprocessors = 0;
    CUDA_TRY(device_attribute(&multiprocessors, cudaDevAttrMultiProcessorCount));
    list->most_blocks = multiprocessors * BUILD_BLOCKS;
    TRY(arena_allocate(arena, &list->turns_taken, 1, FILL_WORK, error));
    list->skin = SKIN;
    list->marked_lj_type = marked_lj_type;
    /* Half a sphere around a cluster that has spread out, with room for dense regions. */
    const double reach = cutoff + list->skin + 3, density = (double)atoms / cell->volume;
    set_capacity(list, 1.6 * (2 * PI / 3) * reach * reach * reach * density + WARP, topology->atom_count);
    TRY(arena_upload(arena, &list->exclusion_start, topology->exclusion_start, atoms + 1, error));
    return arena_upload(arena, &list->exclusion, topology->exclusion,
                        (size_t)topology->exclusion_start[atoms], error);
}

bw_status cluster_list_hold(ClusterList *list, const SortedAtoms &sorted, Arena *arena, Error *error)
{
    const size_t clusters = (size_t)sorted.padded_count / CLUSTER;
    list->clusters = ceil_div(sorted.count, CLUSTER);
    list->first = sorted.own.first / CLUSTER;
    list->end = ceil_div(sorted.own.end, CLUSTER);
    if (list->superclusters == sorted.padded_count / SUPERCLUSTER)
        return BW_OK;
    list->superclusters = sorted.padded_count / SUPERCLUSTER;
    list->groups = list->superclusters > FLAT_SUPERCLUSTERS ? ceil_div(list->superclusters, WARP) : 0;
    TRY(arena_replace(arena, &list->cluster_box, clusters, FILL_WORK, error));
    TRY(arena_replace(arena, &list->supercluster_box, (size_t)list->superclusters, FILL_WORK, error));
    TRY(arena_replace(arena, &list->group_box, (size_t)list->groups, FILL_WORK, error));
    TRY(arena_replace(arena, &list->header, clusters, FILL_ZERO, error));
    return arena_replace(arena, &list->shell_chunks, clusters * SHELLS, FILL_WORK, error);
}

void cluster_list_grow(ClusterList *list, double factor, int atom_count)
{
    set_capacity(list, factor * list->capacity, atom_count);
}

double cluster_list_ample_factor(const ClusterList &list, double cutoff, double atoms_per_volume)
{
    const double reach = cutoff + list.skin, density = fmax(1.4 * atoms_per_volume, 0.14);
    return CLUSTER * (2 * PI / 3) * reach * reach * reach * density / list.capacity;
}

bw_status cluster_list_reserve(ClusterList *list, int clusters, size_t least_bytes, Arena *arena,
                               Error *error)
{
    const size_t words = max((size_t)clusters * (size_t)list->capacity, least_bytes / sizeof(unsigned) + 1);
    if (words * sizeof(unsigned) == list->entry_bytes)
        return BW_OK;
    list->entry_bytes = 0;
    TRY(arena_replace(arena, &list->entry, words, FILL_WORK, error));
    list->entry_bytes = words * sizeof(unsigned);
    return BW_OK;
}

void cluster_list_enqueue_clear(const ClusterList &list, Queue *queue)
{
    if (list.end > list.first)
        launch(queue, clear_lists, shape(list.end - list.first, BATCH * WARP), list);
}

void cluster_list_enqueue_build(const ClusterList &list, const DeviceSystem &system,
                                const SortedAtoms &sorted, Queue *queue)
{
    const int blocks = min(max(ceil_div(list.end - list.first, BUILD_WARPS), 1), list.most_blocks);
    launch(queue, build_lists, shape(blocks, BUILD_WARPS * WARP), system, sorted, list);
}
