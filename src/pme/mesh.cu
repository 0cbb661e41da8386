/* In both kernels neighbouring lanes share an atom and take one z node each, so that a warp's accesses fall
 * into few memory sectors. */
#include "pme/mesh.cuh"

#include "device/knob.cuh"
#include "pme/pme_math.h"

constexpr int MESH_THREADS = 256;

/* An atom's nodes along one axis. */
struct Stencil {
    int first;
    Spline spline;
};

template <int ORDER> DEVICE_INLINE Stencil stencil_at(unsigned coordinate, int size)
{
    const unsigned centred = coordinate ^ 0x80000000u; /* sander's half-cell shift */
    const int first = (int)__umulhi(centred, (unsigned)size) - (ORDER - 1);
    return Stencil{first < 0 ? first + size : first,
                   spline_at((float)(centred * (unsigned)size) * SITE_UNIT, ORDER)};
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

template <int ORDER>
static __global__ void __launch_bounds__(MESH_THREADS) spread_charges(Mesh mesh, Sites sites)
{
    await_predecessor();
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    const int slot = (int)(thread / ORDER), layer = (int)(thread % ORDER);
    if (thread < 3)
        sites.geometry->net_force[thread] = 0;
    if (slot >= sites.slots)
        return;
    const uint4 site = sites.site[slot];
    if (__uint_as_float(site.w) == 0)
        return;
    const Stencil x = stencil_at<ORDER>(site.x, mesh.size[0]), y = stencil_at<ORDER>(site.y, mesh.size[1]);
    const Stencil z = stencil_at<ORDER>(site.z, mesh.size[2]);
    const PMEFloat charge =
        __uint_as_float(site.w) * mesh.charge_scale * entry_of<ORDER>(z.spline.weight, layer);
    const int z_node = node_of(z, layer, mesh.size[2]);
#pragma unroll
    for (int i = 0; i < ORDER; i++) {
        const int plane = node_of(x, i, mesh.size[0]) * mesh.size[1] * mesh.size[2] + z_node;
#pragma unroll
        for (int j = 0; j < ORDER; j++)
            atomicAdd(mesh.charge + (plane + node_of(y, j, mesh.size[1]) * mesh.size[2]),
                      (unsigned)__float2int_rn(charge * x.spline.weight[i] * y.spline.weight[j]));
    }
}

/* Adds the forces of a block, of which each lane holds a share. */
DEVICE_INLINE void add_net_force(Geometry *geometry, Vec force)
{
    __shared__ float partial[MESH_THREADS / WARP][3];
    const Vec total = vec(warp_sum(force.x), warp_sum(force.y), warp_sum(force.z));
    const unsigned lane = threadIdx.x % WARP;
    if (lane < 3)
        partial[threadIdx.x / WARP][lane] = lane == 0 ? total.x : lane == 1 ? total.y : total.z;
    __syncthreads();
    if (threadIdx.x >= 3)
        return;
    float sum = 0;
    for (unsigned warp = 0; warp < blockDim.x / WARP; warp++)
        sum += partial[warp][lane];
    atomicAdd(&geometry->net_force[lane],
              force_to_fixed(fminf(fmaxf(sum, -(float)FORCE_LIMIT), (float)FORCE_LIMIT)));
}

/* LANES, a power of two, share an atom. */
template <int ORDER, int LANES>
static __global__ void __launch_bounds__(MESH_THREADS)
    gather_forces(Mesh mesh, DeviceSystem system, Sites sites)
{
    /* The sites and the cell are older than the kernel before this one, so they can be read at once. */
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, slot = thread / LANES;
    const int layer = (int)(thread % LANES);
    const uint4 site = sites.site[slot];
    const Stencil x = stencil_at<ORDER>(site.x, mesh.size[0]), y = stencil_at<ORDER>(site.y, mesh.size[1]);
    const Stencil z = stencil_at<ORDER>(site.z, mesh.size[2]);
    const int z_node = node_of(z, min(layer, ORDER - 1), mesh.size[2]);
    const float3 a = sites.geometry->reciprocal[0], b = sites.geometry->reciprocal[1],
                 c = sites.geometry->reciprocal[2];
    await_predecessor();

    PMEFloat level = 0, by_x = 0, by_y = 0;
#pragma unroll
    for (int i = 0; i < ORDER; i++) {
        const int plane = node_of(x, i, mesh.size[0]) * mesh.size[1] * mesh.size[2] + z_node;
        PMEFloat row = 0, row_by_y = 0;
#pragma unroll
        for (int j = 0; j < ORDER; j++) {
            const PMEFloat potential = mesh.potential[plane + node_of(y, j, mesh.size[1]) * mesh.size[2]];
            row += y.spline.weight[j] * potential;
            row_by_y += y.spline.slope[j] * potential;
        }
        level += x.spline.weight[i] * row;
        by_x += x.spline.slope[i] * row;
        by_y += x.spline.weight[i] * row_by_y;
    }
    const PMEFloat charge = -__uint_as_float(site.w),
                   weight = charge * entry_of<ORDER>(z.spline.weight, layer);
    const PMEFloat u = by_x * weight * (float)mesh.size[0], v = by_y * weight * (float)mesh.size[1];
    const PMEFloat w = level * charge * entry_of<ORDER>(z.spline.slope, layer) * (float)mesh.size[2];
    const Vec share = vec(u * a.x, u * a.y + v * b.y, u * a.z + v * b.z + w * c.z);

    Vec force = share;
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        force = vec_add(force, vec_from_lane_xor(force, distance));
    if (layer == 0 && slot < (unsigned)system.atom_count)
        add_site_force(system, sites, slot, vec_scale(force, SITE_FORCE_SCALE));
    if (mesh.sums_net_force)
        add_net_force(sites.geometry, share);
}

void mesh_fit_charges(Mesh *mesh, const Topology *topology)
{
    double largest = 1e-6;
    for (int atom = 0; atom < topology->atom_count; atom++)
        largest = fmax(largest, fabs(topology->charge[atom]));
    /* An atom gives a node at most 0.3 of its charge, so a node has room for over 100 of the largest charge
     * on one spot, or for 16 times its mean share of the atoms. */
    const double per_node = topology->atom_count / ((double)mesh->size[0] * mesh->size[1] * mesh->size[2]);
    mesh->charge_scale = (float)exp2(floor(log2(2147483648.0 / (largest * fmax(32, 16 * per_node)))));
}

bw_status mesh_create(Mesh *mesh, const Topology *topology, const Settings *settings, Arena *arena,
                      Error *error)
{
    size_t nodes = 1;
    for (int axis = 0; axis < 3; axis++) {
        mesh->size[axis] = settings->pme.grid[axis];
        nodes *= (size_t)mesh->size[axis];
    }
    if (nodes >= 1u << 31)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "the PME grid has %zu nodes; the GPU takes fewer than 2^31",
                    nodes);
    mesh->order = settings->pme.order;
    mesh->sums_net_force = settings->pme.remove_net_force;
    mesh_fit_charges(mesh, topology);
    TRY(arena_allocate(arena, &mesh->charge, nodes + 3, FILL_ZERO, error)); /* cleared four at a time */
    return arena_allocate(arena, &mesh->potential, nodes, FILL_WORK, error);
}

void mesh_enqueue_spread(const Mesh &mesh, const DeviceSystem &system, const Sites &sites, Queue *queue)
{
    const auto kernel = mesh.order == 4   ? spread_charges<4>
                        : mesh.order == 5 ? spread_charges<5>
                                          : spread_charges<6>;
    queue_stage(queue, "spread");
    launch(queue, kernel, shape_for((long long)system.atom_count * mesh.order, knob("SPREAD_THREADS", 128)),
           mesh, sites);
}

void mesh_enqueue_gather(const Mesh &mesh, const DeviceSystem &system, const Sites &sites, Queue *queue)
{
    const auto kernel = mesh.order == 4   ? gather_forces<4, 4>
                        : mesh.order == 5 ? gather_forces<5, 8>
                                          : gather_forces<6, 8>;
    queue_stage(queue, "gather");
    launch(queue, kernel,
           shape_for((long long)system.atom_count * (mesh.order == 4 ? 4 : 8), knob("GATHER_THREADS", 256)),
           mesh, system, sites);
}
