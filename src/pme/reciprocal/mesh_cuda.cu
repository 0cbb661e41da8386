#include "pme/reciprocal/mesh_cuda.cuh"

#include "core/fast_math.h"
#include "pme/pme_math.h"

constexpr int MESH_THREADS = 256;
#if __CUDA_ARCH__ == 750 || __CUDA_ARCH__ >= 1000
constexpr int GATHER_BLOCKS = 4; /* all that a multiprocessor holds, or holds without spilling */
#else
constexpr int GATHER_BLOCKS = 5;
#endif
constexpr int SPREAD_THREADS = 256;
/* Bytes of shared memory that a short block asks for and does not use, on a GPU that has more than
 * AMPLE_SHARED_BYTES. From 12,000 to 24,000 gain JAC 2 to 5% on an H100. */
constexpr int SPREAD_PADDING = 16000, AMPLE_SHARED_BYTES = 200 << 10;

/* 64 atoms of water reach about 3,000 nodes of a 1 A grid, and 256 about 8,000. */
template <int ATOMS> constexpr int NODES_FOR = ATOMS == 64 ? 6144 : 11776;

/* An atom's nodes along one axis. */
struct Stencil {
    int first;
    Spline spline;
};

template <int ORDER> DEVICE_INLINE Stencil stencil_at(unsigned coordinate, int size)
{
    const unsigned centred = coordinate ^ 0x80000000u; /* sander's half-cell shift */
    const int first = last_node(coordinate, size) - (ORDER - 1);
    return Stencil{first < 0 ? first + size : first,
                   spline_at((float)(centred * (unsigned)size) * FRACTIONAL_UNIT, ORDER)};
}

template <int ORDER> DEVICE_INLINE Stencil x_stencil_at(const Mesh &mesh, unsigned coordinate)
{
    return Stencil{first_plane_at(mesh, coordinate, ORDER),
                   stencil_at<ORDER>(coordinate, mesh.size[0]).spline};
}

/* Where a block begins that takes `atoms` sorted indices. */
template <bool IS_DIVIDED>
DEVICE_INLINE int first_index_of_block(const Mesh &mesh, const SortedAtoms &sorted, int atoms)
{
    const int offset = (int)blockIdx.x * atoms;
    return IS_DIVIDED ? wrapped(mesh.near.first + offset, sorted.padded_count) : offset;
}

DEVICE_INLINE int node_of(const Stencil &stencil, int k, int size)
{
    return stencil.first + k - (stencil.first + k >= size ? size : 0);
}

template <int ORDER> DEVICE_INLINE PMEFloat entry_of(const PMEFloat (&values)[PME_MAX_ORDER], int k)
{
    PMEFloat value = 0;
#pragma unroll
    for (int j = 0; j < ORDER; j++)
        value = j == k ? values[j] : value;
    return value;
}

/* The part of the grid that a block's atoms reach, along one axis. */
struct Reach {
    int first, size; /* `first` is a node of the grid; the reach may wrap */
    int own;         /* where this thread's stencil begins in it */
};

/* The nearest image of a stencil's first node, seen from node `origin`. */
DEVICE_INLINE int nodes_from(int origin, int first, int size)
{
    const int offset = first - origin;
    return offset + (2 * offset < -size ? size : 2 * offset > size ? -size : 0);
}

/* With a predicate; the compiler would branch. */
DEVICE_INLINE void add_unless_zero(unsigned *word, unsigned value)
{
#ifdef __CUDA_ARCH__
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p red.global.add.u32 [%0], %1; }"
                 :
                 : "l"(__cvta_generic_to_global(word)), "r"(value));
#else
    if (value)
        atomicAdd(word, value);
#endif
}

/* The same, which returns the word as it was, or 0. */
DEVICE_INLINE unsigned fetch_add_unless_zero(unsigned *word, unsigned value)
{
#ifdef __CUDA_ARCH__
    unsigned old = 0;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p atom.global.add.u32 %0, [%1], %2; }"
                 : "+r"(old)
                 : "l"(__cvta_generic_to_global(word)), "r"(value));
    return old;
#else
    return value ? atomicAdd(word, value) : 0;
#endif
}

/* A block owns a run of sorted indices, and a thread some x layers of an atom's stencil. Atomics in shared
 * memory are several times cheaper than those on the grid, so the block sums its charges in a tile, and adds
 * the tile. An atom that lies outside the largest tile goes straight to the grid: the sums are the same. */
template <int ORDER, bool AUDITS, int SPREAD_ATOMS, bool IS_DIVIDED>
static __global__ void __launch_bounds__(SPREAD_THREADS) spread_charges(Mesh mesh, SortedAtoms sorted)
{
    constexpr int TILE_NODES = NODES_FOR<SPREAD_ATOMS>, NOWHERE = -(1 << 30);
    constexpr int AUDITED_AT_ONCE = ORDER == 4 ? 16 : 8; /* the higher orders would spill */
    const float charge_scale = *mesh.charge_scale;
    __shared__ __align__(16) unsigned tile[TILE_NODES];
    __shared__ int bounds[6];
    for (int k = (int)threadIdx.x; k < TILE_NODES / 4; k += SPREAD_THREADS)
        ((uint4 *)tile)[k] = make_uint4(0, 0, 0, 0);
    if (threadIdx.x < 6)
        bounds[threadIdx.x] = NOWHERE;
    __syncthreads();
    grid_dependency_wait();
    if (thread_index() < 3)
        sorted.geometry->net_force[thread_index()] = 0;

    /* A warp's atoms are spread over the run, so that its lanes seldom meet on one node. */
    const int atoms = sorted.count;
    const int first_index = first_index_of_block<IS_DIVIDED>(mesh, sorted, SPREAD_ATOMS),
              member = (int)threadIdx.x % SPREAD_ATOMS;
    const int sorted_index = first_index + member % WARP * (SPREAD_ATOMS / WARP) + member / WARP;
    const uint4 fractional = sorted.fractional[min(sorted_index, atoms - 1)],
                origin = sorted.fractional[first_index];
    const Stencil stencil[3] = {x_stencil_at<ORDER>(mesh, fractional.x),
                                stencil_at<ORDER>(fractional.y, mesh.size[1]),
                                stencil_at<ORDER>(fractional.z, mesh.size[2])};
    const int origin_node[3] = {x_stencil_at<ORDER>(mesh, origin.x).first,
                                stencil_at<ORDER>(origin.y, mesh.size[1]).first,
                                stencil_at<ORDER>(origin.z, mesh.size[2]).first};
    const int size[3] = {mesh.size[0], mesh.size[1], mesh.size[2]};
    const bool reaches_own = !IS_DIVIDED || stencil[0].first < mesh.planes ||
                             (stencil[0].first + ORDER > size[0] && mesh.planes > 0);
    int offset[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        offset[axis] = nodes_from(origin_node[axis], stencil[axis].first, size[axis]);
        const int below = warp_max(reaches_own ? -offset[axis] : NOWHERE),
                  above = warp_max(reaches_own ? offset[axis] : NOWHERE);
        if (threadIdx.x % WARP < 2 && threadIdx.x < SPREAD_ATOMS)
            atomicMax(&bounds[2 * axis + (int)threadIdx.x % WARP], threadIdx.x % WARP ? above : below);
    }
    __syncthreads();
    if (IS_DIVIDED && bounds[0] == NOWHERE)
        return;
    int below[3], above[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        below[axis] = bounds[2 * axis];
        above[axis] = min(bounds[2 * axis + 1], size[axis] - ORDER - below[axis]);
    }
    const auto side = [&](int axis) { return min(below[axis] + above[axis] + ORDER, 1 << 10); };
    while (side(0) * side(1) * (side(2) | 1) > TILE_NODES) {
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            const int trim = (below[axis] + above[axis]) / 16 + (below[axis] + above[axis] > 0);
            below[axis] -= trim / 2;
            above[axis] -= trim - trim / 2;
        }
    }
    Reach reach[3];
    bool fits = true;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        reach[axis] = Reach{wrapped(origin_node[axis] - below[axis], size[axis]), side(axis),
                            offset[axis] + below[axis]};
        fits &= reach[axis].own >= 0 && reach[axis].own + ORDER <= reach[axis].size;
    }
    const int row = reach[2].size | 1;

    unsigned excess = 0;
    const PMEFloat charge =
        reaches_own && sorted_index < atoms ? __uint_as_float(fractional.w) * charge_scale : 0;
#pragma unroll 1
    for (int i = (int)threadIdx.x / SPREAD_ATOMS; i < ORDER && charge != 0;
         i += SPREAD_THREADS / SPREAD_ATOMS) {
        const int plane = node_of(stencil[0], i, size[0]);
        if (IS_DIVIDED && plane >= mesh.planes)
            continue;
        const PMEFloat layer = charge * entry_of<ORDER>(stencil[0].spline.weight, i);
        const auto add_layer = [&](auto add) {
#pragma unroll
            for (int j = 0; j < ORDER; j++)
#pragma unroll
                for (int k = 0; k < ORDER; k++)
                    add(j, k,
                        (unsigned)__float2int_rn(layer * stencil[1].spline.weight[j] *
                                                 stencil[2].spline.weight[k]));
        };
        const int corner = ((reach[0].own + i) * reach[1].size + reach[1].own) * row + reach[2].own;
        if (fits)
            add_layer([&](int j, int k, unsigned counts) { atomicAdd(&tile[corner + j * row + k], counts); });
        else
            add_layer([&](int j, int k, unsigned counts) {
                const int node =
                    (plane * mesh.size[1] + node_of(stencil[1], j, mesh.size[1])) * mesh.size[2] +
                    node_of(stencil[2], k, mesh.size[2]);
                excess |= add_to_node(mesh.charge + node, counts);
            });
    }
    __syncthreads();

    /* A thread takes one (y, z) at a time, through all x. The tile is zero in other GPUs' planes. */
    const int layer_nodes = reach[1].size * row, plane_nodes = mesh.size[1] * mesh.size[2];
    const int unwrapped = min(reach[0].size, size[0] - reach[0].first);
    for (int place = (int)threadIdx.x; place < layer_nodes; place += SPREAD_THREADS) {
        const int y = (int)(((float)place + 0.5f) * fast_inverse((float)row)), z = place - y * row;
        int node = reach[0].first * plane_nodes + wrapped(reach[1].first + y, mesh.size[1]) * mesh.size[2] +
                   wrapped(reach[2].first + z, mesh.size[2]);
        const auto counts_at = [&](int x) {
            return !AUDITS || x < reach[0].size ? tile[x * layer_nodes + place] : 0;
        };
        const auto add_node = [&](int x, auto add) {
            add(mesh.charge + node, counts_at(x));
            node += x + 1 == unwrapped ? plane_nodes * (1 - size[0]) : plane_nodes;
        };
#pragma unroll 4
        for (int x = 0; !AUDITS && x < reach[0].size; x++)
            add_node(x, [](unsigned *word, unsigned counts) { add_unless_zero(word, counts); });
        for (int first = 0; AUDITS && first < reach[0].size; first += AUDITED_AT_ONCE) {
            unsigned old[AUDITED_AT_ONCE] = {}; /* a use of one would hold up the next atomic */
#pragma unroll
            for (int x = 0; x < AUDITED_AT_ONCE; x++)
                add_node(first + x, [&](unsigned *word, unsigned counts) {
                    old[x] = fetch_add_unless_zero(word, counts);
                });
#pragma unroll
            for (int x = 0; x < AUDITED_AT_ONCE; x++)
                excess |= node_excess(old[x] + counts_at(first + x));
        }
    }
    if (AUDITS)
        check_node_charge(mesh, excess);
}

/* A whole warp adds its atoms' forces, times SHORT_FORCE_SCALE, as add_short_force rounds them. Only every
 * fourth lane has one. Lanes 0 to 2 keep an axis each. */
DEVICE_INLINE void count_net_force(Fixed &net, const Mesh &mesh, Geometry *geometry, Vec force)
{
    const float size = fabsf(force.x) + fabsf(force.y) + fabsf(force.z);
    if (!(size < SHORT_FORCE_LIMIT)) {
        const float part[3] = {force.x, force.y, force.z};
        if (!(size <= (float)FORCE_LIMIT * SHORT_FORCE_SCALE))
            raise_fault(mesh.status, FAULT_FORCE, -1);
        else
            for (int axis = 0; axis < 3; axis++)
                atomicAdd(&geometry->net_force[axis], force_to_fixed(part[axis] / SHORT_FORCE_SCALE));
        force = vec(0, 0, 0);
    }
    const unsigned axis = threadIdx.x % 4;
    const float y = __shfl_up_sync(ALL_LANES, force.y, 1), z = __shfl_up_sync(ALL_LANES, force.z, 2);
    int sum = __float2int_rn(axis == 0 ? force.x : axis == 1 ? y : z); /* each is below 2^28 */
#pragma unroll
    for (int distance = 4; distance < WARP; distance *= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    net += short_force_to_fixed((unsigned)sum);
}

DEVICE_INLINE void add_net_force(Geometry *geometry, Fixed net)
{
    __shared__ Fixed partial[MESH_THREADS / WARP][3];
    if (threadIdx.x % WARP < 3)
        partial[threadIdx.x / WARP][threadIdx.x % WARP] = net;
    __syncthreads();
    if (threadIdx.x >= 3)
        return;
    for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
        net += partial[warp][threadIdx.x];
    if (net != 0)
        atomicAdd(&geometry->net_force[threadIdx.x], net);
}

/* One z layer's share of the force on an atom, in units of the grid. `await` comes before the potential is
 * read. */
template <int ORDER, typename Await>
DEVICE_INLINE Vec layer_force(const Mesh &mesh, uint4 fractional, int layer, Await await)
{
    Stencil x = x_stencil_at<ORDER>(mesh, fractional.x);
    x.first = min(x.first, mesh.planes - 1); /* the force on another GPU's atom is dropped */
    const Stencil y = stencil_at<ORDER>(fractional.y, mesh.size[1]);
    const Stencil z = stencil_at<ORDER>(fractional.z, mesh.size[2]);
    const int z_node = node_of(z, min(layer, ORDER - 1), mesh.size[2]);
    const PMEFloat charge = -__uint_as_float(fractional.w),
                   weight = charge * entry_of<ORDER>(z.spline.weight, layer),
                   slope = charge * entry_of<ORDER>(z.spline.slope, layer);
    await();

    PMEFloat level = 0, by_x = 0, by_y = 0;
#pragma unroll
    for (int i = 0; i < ORDER; i++) {
        const float *plane =
            mesh.potential + (node_of(x, i, mesh.potential_planes) * mesh.size[1] * mesh.size[2] + z_node);
        PMEFloat row = 0, row_by_y = 0;
#pragma unroll
        for (int j = 0; j < ORDER; j++) {
            const PMEFloat potential = plane[(unsigned)(node_of(y, j, mesh.size[1]) * mesh.size[2])];
            row += y.spline.weight[j] * potential;
            row_by_y += y.spline.slope[j] * potential;
        }
        level += x.spline.weight[i] * row;
        by_x += x.spline.slope[i] * row;
        by_y += x.spline.weight[i] * row_by_y;
    }
    return vec(by_x * weight, by_y * weight, level * slope);
}

/* LANES lanes, a power of two, share an atom and take one z node each, so that a warp's loads fall into few
 * sectors. A block takes `rounds` runs of atoms, at most LANES. */
template <int ORDER, int LANES, bool IS_DIVIDED>
static __global__ void __launch_bounds__(MESH_THREADS, ORDER == 4 ? GATHER_BLOCKS : 3)
    gather_forces(Mesh mesh, DeviceSystem system, SortedAtoms sorted, int rounds)
{
    constexpr unsigned RUN = MESH_THREADS / LANES;
    const unsigned first = (unsigned)first_index_of_block<IS_DIVIDED>(mesh, sorted, rounds * (int)RUN);
    unsigned end = min(first + (unsigned)rounds * RUN, (unsigned)sorted.count);
    const int layer = (int)(threadIdx.x % LANES);
    const auto is_own = [&](unsigned x) {
        return !IS_DIVIDED || first_plane_at(mesh, x, ORDER) < mesh.planes;
    };
    /* The fractional positions are older than the kernel before this one, so they can be read at once, if
     * past this multiprocessor's cache. */
    uint4 next = __ldcg(sorted.fractional + first + threadIdx.x / LANES);
    if (IS_DIVIDED) { /* many warps have none of their own, and one load each tells */
        const unsigned index = first + (unsigned)min(layer, rounds - 1) * RUN + threadIdx.x / LANES;
        if (!__any_sync(ALL_LANES, index < end && is_own(__ldcg(&sorted.fractional[index].x)))) {
            end = first;
            grid_dependency_wait();
        }
    }
    Fixed net = 0;
#pragma unroll 1
    for (unsigned run = first; run < end; run += RUN) {
        const unsigned sorted_index = run + threadIdx.x / LANES;
        const uint4 fractional = next;
        if (run + RUN < end)
            next = __ldcg(sorted.fractional + sorted_index + RUN);
        if (IS_DIVIDED && !__any_sync(ALL_LANES, is_own(fractional.x)))
            continue;
        Vec share = layer_force<ORDER>(mesh, fractional, layer, [] { grid_dependency_wait(); });
#pragma unroll
        for (int distance = LANES / 2; distance > 0; distance /= 2)
            share = vec_add(share, vec_from_lane_xor(share, distance));
        const float3 a = sorted.geometry->reciprocal[0], b = sorted.geometry->reciprocal[1],
                     c = sorted.geometry->reciprocal[2];
        const PMEFloat u = share.x * mesh.force_scale[0], v = share.y * mesh.force_scale[1],
                       w = share.z * mesh.force_scale[2];
        const Vec force = layer == 0 && sorted_index < end && is_own(fractional.x)
                              ? vec(u * a.x, u * a.y + v * b.y, u * a.z + v * b.z + w * c.z)
                              : vec(0, 0, 0);
        add_short_force(system, sorted, sorted_index, force);
        if (mesh.sums_net_force)
            count_net_force(net, mesh, sorted.geometry, force);
    }
    if (mesh.sums_net_force)
        add_net_force(sorted.geometry, net);
}

bw_status mesh_fit_charges(const Mesh *mesh, const Topology *topology, Arena *arena, Error *error)
{
    double largest = 1e-6;
    for (int atom = 0; atom < topology->atom_count; atom++)
        largest = fmax(largest, fabs(topology->charge[atom]));
    /* An atom gives a node at most 0.3 of its charge, so a node stays within NODE_CHARGE_LIMIT with over 50
     * of the largest charge on one spot, or 8 times its mean share of the atoms. No tile can wrap. */
    const double per_node = topology->atom_count / ((double)mesh->size[0] * mesh->size[1] * mesh->size[2]);
    const float scale = (float)exp2(floor(log2(2147483648.0 / (largest * fmax(32, 16 * per_node)))));
    return arena_copy(arena, (void *)mesh->charge_scale, &scale, sizeof scale, error);
}

bw_status mesh_create(Mesh *mesh, const Topology *topology, const Settings *settings, Status *status,
                      Arena *arena, Error *error)
{
    size_t nodes = 1;
    for (int axis = 0; axis < 3; axis++) {
        mesh->size[axis] = settings->pme.grid[axis];
        mesh->force_scale[axis] = (float)mesh->size[axis] * SHORT_FORCE_SCALE;
        nodes *= (size_t)mesh->size[axis];
    }
    if (nodes >= 1u << 31)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "the PME grid has %zu nodes; the GPU takes fewer than 2^31",
                    nodes);

    int shared_bytes = 0;
    CUDA_TRY(device_attribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor));
    mesh->spread_padding = shared_bytes > AMPLE_SHARED_BYTES ? SPREAD_PADDING : 0;
    mesh->status = status;
    mesh->order = settings->pme.order;
    mesh->sums_net_force = settings->pme.remove_net_force;
    mesh->origin = mesh->size[0] / 2 - 1;
    TRY(arena_allocate(arena, &mesh->charge_scale, 1, FILL_WORK, error));
    return mesh_fit_charges(mesh, topology, arena, error);
}

bw_status mesh_hold(Mesh *mesh, Range planes, Arena *arena, Error *error)
{
    mesh->first_plane = planes.first;
    if (planes.end - planes.first == mesh->planes)
        return BW_OK;
    mesh->planes = planes.end - planes.first;
    mesh->potential_planes = mesh->planes + (mesh->is_divided && mesh->planes > 0 ? mesh->order - 1 : 0);
    const size_t nodes = mesh_plane_nodes(*mesh);
    const size_t spare = 3; /* the charges are cleared four at a time */
    TRY(arena_replace(arena, &mesh->charge, mesh->planes * nodes + spare, FILL_ZERO, error));
    return arena_replace(arena, &mesh->potential, mesh->potential_planes * nodes, FILL_ZERO, error);
}

using SpreadKernel = void (*)(Mesh, SortedAtoms);

template <bool AUDITS, bool IS_DIVIDED> static SpreadKernel spread_kernel(int order, int atoms)
{
    return atoms == 256 ? spread_charges<4, false, 256, IS_DIVIDED>
           : order == 4 ? spread_charges<4, AUDITS, 64, IS_DIVIDED>
           : order == 5 ? spread_charges<5, AUDITS, 64, IS_DIVIDED>
                        : spread_charges<6, AUDITS, 64, IS_DIVIDED>;
}

template <bool IS_DIVIDED> static auto gather_kernel(int order)
{
    return order == 4   ? gather_forces<4, 4, IS_DIVIDED>
           : order == 5 ? gather_forces<5, 8, IS_DIVIDED>
                        : gather_forces<6, 8, IS_DIVIDED>;
}

/* For so many, fewer and longer blocks are faster. */
static bool has_many_atoms(const SortedAtoms &sorted)
{
    return sorted.own.end - sorted.own.first >= 50000;
}

static int blocks_for(const Mesh &mesh, const SortedAtoms &sorted, int atoms_each)
{
    return ceil_div(mesh.is_divided ? mesh.near.end - mesh.near.first : sorted.count, atoms_each);
}

void mesh_enqueue_spread(const Mesh &mesh, const SortedAtoms &sorted, Queue *queue)
{
    const int atoms = mesh.audits || mesh.order != 4 || !has_many_atoms(sorted) ? 64 : 256;
    const auto kernel_for =
        mesh.audits ? (mesh.is_divided ? spread_kernel<true, true> : spread_kernel<true, false>)
                    : (mesh.is_divided ? spread_kernel<false, true> : spread_kernel<false, false>);
    queue_stage(queue, "spread");
    launch(queue, kernel_for(mesh.order, atoms),
           shape(blocks_for(mesh, sorted, atoms), SPREAD_THREADS, atoms == 64 ? mesh.spread_padding : 0),
           mesh, sorted);
}

void mesh_enqueue_gather(const Mesh &mesh, const DeviceSystem &system, const SortedAtoms &sorted,
                         Queue *queue)
{
    const int run = MESH_THREADS / (mesh.order == 4 ? 4 : 8), rounds = has_many_atoms(sorted) ? 4 : 1;
    if (has_many_atoms(sorted)) /* blocks that start early would take the pair kernel's places */
        queue->follows_kernel = 0;
    queue_stage(queue, "gather");
    if (mesh.planes > 0)
        launch(queue, mesh.is_divided ? gather_kernel<true>(mesh.order) : gather_kernel<false>(mesh.order),
               shape(blocks_for(mesh, sorted, rounds * run), MESH_THREADS), mesh, system, sorted, rounds);
}
