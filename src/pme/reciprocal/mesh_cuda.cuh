/* The reciprocal sum on the GPU: spread charges on a grid, solve for the potential, gather forces. */
#ifndef BW_PME_RECIPROCAL_MESH_CUDA_CUH
#define BW_PME_RECIPROCAL_MESH_CUDA_CUH

#include "core/settings.h"
#include "device/fractional.cuh"
#include "device/launch.cuh"
#include "device/memory.cuh"

/* Grids are [x][y][z]. Planes of constant x are numbered from the one nearest the cell's origin, which is
 * half a cell from sander's first; a convolution does not care.
 *
 * A GPU may own only a run of the planes. It then spreads every atom that it holds onto those alone, and
 * gathers the atoms whose splines begin there, for which it has the potential of order - 1 further planes. */
struct Mesh {
    int size[3];
    float force_scale[3];    /* each size times SHORT_FORCE_SCALE */
    int origin;              /* sander's number of plane 0 */
    int first_plane, planes; /* its own, with which both grids begin */
    int potential_planes;
    bool is_divided;
    Range
        near; /* if so: the sorted indices that may reach its planes, in whole superclusters; they may wrap */
    int order;
    int spread_padding;
    const float *charge_scale; /* counts per unit of charge: a power of two, on the GPU */
    unsigned *charge;          /* fixed point; zero when an evaluation starts */
    float *potential;
    bool sums_net_force;
    bool audits; /* see SumCare */
    Status *status;
};

/* Half of a word's range. The solver tests the charges that it reads, and an audit each sum on its way. */
constexpr unsigned NODE_CHARGE_LIMIT = 1u << 30;

/* Its top bit says that the charge is beyond the limit, so one test serves the OR of many. */
DEVICE_INLINE unsigned node_excess(unsigned counts)
{
    return counts + NODE_CHARGE_LIMIT;
}

DEVICE_INLINE void check_node_charge(const Mesh &mesh, unsigned excess)
{
    if ((int)excess < 0)
        raise_fault(mesh.status, FAULT_GRID_CHARGE, -1);
}

/* Returns the sum's node_excess. */
DEVICE_INLINE unsigned add_to_node(unsigned *node, unsigned counts)
{
    return node_excess(atomicAdd(node, counts) + counts);
}

/* The last node that a coordinate's spline reaches, in sander's numbering. */
DEVICE_INLINE int last_node(unsigned coordinate, int size)
{
    return (int)__umulhi(coordinate ^ 0x80000000u, (unsigned)size);
}

/* For a node less than a period outside the grid. */
BW_INLINE int wrapped(int node, int size)
{
    return node + (node < 0 ? size : node >= size ? -size : 0);
}

/* Counted from the first of the GPU's own planes, around the cell. */
DEVICE_INLINE int plane_of_node(const Mesh &mesh, int node)
{
    const int plane = node - wrapped(mesh.origin + mesh.first_plane, mesh.size[0]);
    return plane < 0 ? plane + mesh.size[0] : plane;
}

/* Where the spline of an x coordinate begins. The GPU gathers the atom if this is below mesh.planes. */
DEVICE_INLINE int first_plane_at(const Mesh &mesh, unsigned coordinate, int order)
{
    const int node = last_node(coordinate, mesh.size[0]) - (order - 1);
    return plane_of_node(mesh, node < 0 ? node + mesh.size[0] : node);
}

static inline size_t mesh_plane_nodes(const Mesh &mesh)
{
    return (size_t)mesh.size[1] * (size_t)mesh.size[2];
}

/* It holds no planes yet. */
bw_status mesh_create(Mesh *mesh, const Topology *topology, const Settings *settings, Status *status,
                      Arena *arena, Error *error);
bw_status mesh_hold(Mesh *mesh, Range planes, Arena *arena, Error *error);

/* Sets charge_scale for the topology's charges. */
bw_status mesh_fit_charges(const Mesh *mesh, const Topology *topology, Arena *arena, Error *error);

void mesh_enqueue_spread(const Mesh &mesh, const SortedAtoms &sorted, Queue *queue);
void mesh_enqueue_gather(const Mesh &mesh, const DeviceSystem &system, const SortedAtoms &sorted,
                         Queue *queue);

#endif
