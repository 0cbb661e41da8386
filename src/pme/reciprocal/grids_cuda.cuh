/* The solver's two families of kernels. */
#ifndef BW_PME_RECIPROCAL_GRIDS_CUDA_CUH
#define BW_PME_RECIPROCAL_GRIDS_CUDA_CUH

#include "pme/reciprocal/solver_cuda.cuh"

/* Leaves *grid NULL if the grid is not a small one. */
bw_status small_grid_create(const int size[3], Arena *arena, SmallGrid **grid, Error *error);
bw_status small_grid_hold(SmallGrid *grid, const PlaneModes &modes, Arena *arena, Error *error);
void small_grid_enqueue_planes(const Solver &solver, const Mesh &mesh, bool is_inverse, Queue *queue);
/* This one also clears the charges. */
void small_grid_enqueue_columns(const Solver &solver, const Mesh &mesh, const DeviceSystem &system,
                                const Geometry *geometry, bool with_sums, Queue *queue);

bw_status large_grid_create(const int size[3], Arena *arena, LargeGrid **grid, Error *error);
void large_grid_enqueue_planes(const Solver &solver, const Mesh &mesh, bool is_inverse, Queue *queue);
void large_grid_enqueue_columns(const Solver &solver, const Mesh &mesh, const DeviceSystem &system,
                                const Geometry *geometry, bool with_sums, Queue *queue);

/* exp(-2 pi i k / size) */
static inline float2 root_of_unity(int k, int size)
{
    return make_float2((float)cos(2 * PI * k / size), (float)-sin(2 * PI * k / size));
}

/* All of them, into `size` places on the host. */
static inline void fill_twiddles(float2 *twiddle, int size)
{
    for (int k = 0; k < size; k++)
        twiddle[k] = root_of_unity(k, size);
}

/* The most that a block may ask for on the current GPU. A kernel is allowed that, not one solver's need,
 * since all contexts on the GPU share the setting. */
static inline bw_status shared_memory_limit(int *bytes, Error *error)
{
    CUDA_TRY(device_attribute(bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin));
    return BW_OK;
}

#endif
