/* The reciprocal sum on the GPU: spread charges on a grid, solve for the potential, gather forces. */
#ifndef BW_PME_RECIPROCAL_MESH_CUDA_CUH
#define BW_PME_RECIPROCAL_MESH_CUDA_CUH

#include "core/settings.h"
#include "device/fractional.cuh"
#include "device/launch.cuh"
#include "device/memory.cuh"

/* Grids are [x][y][z]. */
struct Mesh {
    int size[3];
    int order;
    float charge_scale; /* counts per unit of charge */
    unsigned *charge;   /* fixed point; zero when an evaluation starts */
    float *potential;
    bool sums_net_force;
};

bw_status mesh_create(Mesh *mesh, const Topology *topology, const Settings *settings, Arena *arena,
                      Error *error);

/* Sets charge_scale for the topology's charges. */
void mesh_fit_charges(Mesh *mesh, const Topology *topology);

void mesh_enqueue_spread(const Mesh &mesh, const DeviceSystem &system, const SortedAtoms &sorted,
                         Queue *queue);
void mesh_enqueue_gather(const Mesh &mesh, const DeviceSystem &system, const SortedAtoms &sorted,
                         Queue *queue);

#endif
