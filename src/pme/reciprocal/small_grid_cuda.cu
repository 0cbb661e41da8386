/* The launches for a grid whose y-z plane is one block's work, and whose sizes are products of two radices.
 */
#include <stdlib.h>
#include <type_traits>

#include "pme/reciprocal/grids_cuda.cuh"
#include "pme/reciprocal/small_kernels_cuda.cuh"

/* More blocks than this, if they start early, cost the pair kernel more by their places than they gain. */
constexpr unsigned EARLY_COLUMN_BLOCKS = 200;

struct SmallGrid {
    AnyPlane planes;
    FftAxis x;
    const float2 *twiddle;           /* of z, y and x */
    Shape plane_shape, column_shape; /* but for the number of blocks */
    float2 *whole_planes;            /* the plane kernels' modes, if the rows are in several parts */
};

/* A warp owns a row, and moves it into its part's block, or back. */
static __global__ void regroup_rows(PlaneModes modes, float2 *whole_planes, bool is_inverse)
{
    grid_dependency_wait();
    const int row = thread_index() / WARP;
    if (row >= modes.planes * modes.rows)
        return;
    const RowPlace place = row_place(modes, row % modes.rows);
    float2 *const whole = whole_planes + row * modes.pitch, *const part = modes.mode + place.first +
                                                                          row / modes.rows * place.per_plane;
    for (int z = (int)threadIdx.x % WARP; z < modes.pitch; z += WARP)
        (is_inverse ? whole : part)[z] = (is_inverse ? part : whole)[z];
}

/* Sizes with kernels of their own: those of systems up to about 100,000 atoms, beyond which no pass is short.
 */
constexpr int FIXED_SIZES[] = {48, 54, 60, 64, 72, 80, 90, 96};

/* Calls use(Fixed<size>()) if there is such a type, or else use(any). */
template <template <int> typename Fixed, int INDEX = 0, typename Any, typename Use>
static void with_size(int size, const Any &any, Use use)
{
    if constexpr (INDEX == sizeof FIXED_SIZES / sizeof(int))
        use(any);
    else if (size == FIXED_SIZES[INDEX])
        use(Fixed<FIXED_SIZES[INDEX]>());
    else
        with_size<Fixed, INDEX + 1>(size, any, use);
}

template <typename Use> static void with_plane(const SmallGrid *grid, Use use)
{
    const AnyPlane &any = grid->planes;
    with_size<SquarePlane>(any.y.size == any.z.size ? any.y.size : 0, any, use);
}

template <typename Use> static void with_x_axis(const SmallGrid *grid, Use use)
{
    with_size<FixedAxis>(grid->x.size, grid->x, use);
}

/* Returns false if no pair of radices fits. */
static bool plan_axis(FftAxis *axis, int size)
{
    const int outer = outer_radix(size);
    *axis = FftAxis{size, outer, outer ? size / outer : 0};
    return outer != 0;
}

static int threads_for(int items, int most)
{
    return ceil_div(ceil_div(items, ceil_div(items, most)), WARP) * WARP;
}

static bool plan_kernels(SmallGrid *grid, const int size[3], size_t shared_bytes_limit)
{
    const int nx = size[0], ny = size[1], nz = size[2], lines = (ny + 1) / 2, kept = nz / 2 + 1;
    AnyPlane &planes = grid->planes;
    if (!plan_axis(&planes.z, nz) || !plan_axis(&planes.y, ny) || !plan_axis(&grid->x, nx))
        return false;
    int most_threads = 0;
    with_plane(grid, [&](auto plane) { most_threads = PLANE_THREADS<decltype(plane)>; });
    planes.lines = divisor_of(lines);
    planes.kept = divisor_of(kept);
    planes.z_inner = divisor_of(planes.z.inner);
    grid->plane_shape =
        shape(1, threads_for(max(lines * planes.z.inner, kept * planes.y.inner), most_threads),
              (size_t)(ny + nz + 2 * buffers_for(planes).elements) * sizeof(float2));
    grid->column_shape = shape(1, threads_for(COLUMNS * grid->x.inner, FFT_THREADS),
                               (size_t)nx * ((1 + 2 * COLUMNS) * sizeof(float2) + sizeof(float)));
    return grid->plane_shape.shared_bytes <= shared_bytes_limit &&
           grid->column_shape.shared_bytes <= shared_bytes_limit;
}

static bw_status upload_twiddles(SmallGrid *grid, const int size[3], Arena *arena, Error *error)
{
    const size_t count = (size_t)size[0] + (size_t)size[1] + (size_t)size[2];
    float2 *twiddle = (float2 *)allocate(count, sizeof *twiddle, error);
    if (!twiddle)
        return BW_ERROR_MEMORY;
    for (int axis = 2, next = 0; axis >= 0; next += size[axis--])
        fill_twiddles(twiddle + next, size[axis]);
    const bw_status status = arena_upload(arena, &grid->twiddle, twiddle, count, error);
    free(twiddle);
    return status;
}

bw_status small_grid_create(const int size[3], Arena *arena, SmallGrid **grid, Error *error)
{
    SmallGrid planned = {};
    int limit = 0;
    TRY(shared_memory_limit(&limit, error));
    if (!plan_kernels(&planned, size, (size_t)limit))
        return BW_OK;
    cudaError_t result = cudaSuccess;
    const auto allow = [&](auto kernel) {
        if (result == cudaSuccess)
            result = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit);
    };
    with_plane(&planned, [&](auto plane) {
        allow(transform_planes<decltype(plane)>);
        allow(invert_planes<decltype(plane)>);
    });
    with_x_axis(&planned, [&](auto x) {
        allow(solve_columns<decltype(x), false>);
        allow(solve_columns<decltype(x), true>);
    });
    TRY(cuda_status(result, "cudaFuncSetAttribute", error));
    TRY(upload_twiddles(&planned, size, arena, error));
    *grid = (SmallGrid *)duplicate(&planned, 1, sizeof planned, error);
    return *grid ? BW_OK : BW_ERROR_MEMORY;
}

bw_status small_grid_hold(SmallGrid *grid, const PlaneModes &modes, Arena *arena, Error *error)
{
    if (modes.part_rows >= modes.rows)
        return BW_OK;
    return arena_replace(arena, &grid->whole_planes, (size_t)modes.planes * modes.rows * modes.pitch,
                         FILL_WORK, error);
}

void small_grid_enqueue_planes(const Solver &solver, const Mesh &mesh, bool is_inverse, Queue *queue)
{
    const SmallGrid *grid = solver.small;
    const PlaneModes &modes = solver.of_planes[is_inverse];
    const auto regroup = [&] {
        launch(queue, regroup_rows, shape_for((long long)modes.planes * modes.rows * WARP, 256), modes,
               grid->whole_planes, is_inverse);
    };
    Spectrum spectrum = solver.of_columns;
    spectrum.mode = grid->whole_planes ? grid->whole_planes : modes.mode;
    spectrum.plane = modes.rows * modes.pitch;
    Shape size = grid->plane_shape;
    size.blocks = modes.planes;
    if (grid->whole_planes && is_inverse)
        regroup();
    with_plane(grid, [&](auto plane) {
        launch(queue, is_inverse ? invert_planes<decltype(plane)> : transform_planes<decltype(plane)>, size,
               plane, grid->twiddle, mesh, spectrum);
    });
    if (grid->whole_planes && !is_inverse)
        regroup();
}

void small_grid_enqueue_columns(const Solver &solver, const Mesh &mesh, const DeviceSystem &system,
                                const Geometry *geometry, bool with_sums, Queue *queue)
{
    const SmallGrid *grid = solver.small;
    Shape size = grid->column_shape;
    size.blocks = max(ceil_div(solver.of_columns.plane, COLUMNS), 1);
    if (size.blocks.x > EARLY_COLUMN_BLOCKS)
        queue->follows_kernel = 0;
    with_x_axis(grid, [&](auto x) {
        launch(queue,
               solver.of_columns.is_prolate ? solve_columns<decltype(x), true>
                                            : solve_columns<decltype(x), false>,
               size, x, grid->twiddle + mesh.size[1] + mesh.size[2], solver.of_columns, mesh, system,
               geometry, with_sums);
    });
}
