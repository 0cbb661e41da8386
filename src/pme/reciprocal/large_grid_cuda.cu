/* The solver's kernels for a grid of any size: one for each axis, each block with a few lines. As the small
 * grids' do, they transform two real rows as one complex line, which doubles the modes, and invert by a
 * forward transform of the complex conjugate. */
#include <stdlib.h>

#include "pme/reciprocal/grids_cuda.cuh"
#include "pme/reciprocal/line_fft_cuda.cuh"

constexpr int LINE_BLOCKS = 3;                  /* that a multiprocessor must hold */
constexpr int MOST_LINE_BITS = 4;               /* 16 lines make 128 bytes of each row */
constexpr size_t LINE_SHARED_WANTED = 48 << 10; /* what every GPU has room for twice, or nearly */

struct LargeGrid {
    LinePlan axis[3];
};

/* Line k along z is rows 2 j and 2 j + 1 of a plane. */
struct RowPair {
    bool has_first, has_second;
    size_t node;            /* of the first row, in the mesh */
    float2 *first, *second; /* the rows' modes */
};

DEVICE_INLINE RowPair row_pair(const LinePlan &plan, const PlaneModes &modes, int line)
{
    const int pairs = (modes.rows + 1) / 2, number = ((int)blockIdx.x << plan.line_bits) + line;
    const int plane = number / pairs, y = 2 * (number - plane * pairs);
    const bool has_first = plane < modes.planes, has_second = has_first && y + 1 < modes.rows;
    const RowPlace first = row_place(modes, y), second = row_place(modes, y + has_second);
    const int held = has_first ? plane : 0;
    return RowPair{has_first, has_second, (size_t)(held * modes.rows + y) * (size_t)plan.size,
                   modes.mode + first.first + held * first.per_plane,
                   modes.mode + second.first + held * second.per_plane};
}

/* A warp moves one line at a time between the grids and shared memory. */
template <typename Move>
DEVICE_INLINE void for_each_line(const LinePlan &plan, const PlaneModes &modes, Move move)
{
    BW_KEEP_LOOP
    for (int line = (int)threadIdx.x / WARP; line < 1 << plan.line_bits; line += LINE_THREADS / WARP) {
        const RowPair pair = row_pair(plan, modes, line);
        if (pair.has_first)
            move(line, pair);
    }
}

DEVICE_INLINE Lines begin_rows(const LinePlan &plan)
{
    const Lines lines = begin_lines(plan, true);
    for (int k = (int)threadIdx.x; k < plan.size; k += LINE_THREADS)
        lines.table[k] = plan.place_of[k] * lines.pitch;
    return lines;
}

/* It clears the charges that it has read. */
static __global__ void __launch_bounds__(LINE_THREADS, LINE_BLOCKS)
    transform_z_lines(const __grid_constant__ LinePlan plan, Mesh mesh, PlaneModes modes)
{
    const Lines lines = begin_rows(plan);
    const int size = plan.size, lane = (int)threadIdx.x % WARP;
    grid_dependency_wait();
    for_each_line(plan, modes, [&](int line, const RowPair &pair) {
        const int *charge = (const int *)mesh.charge + pair.node;
        unsigned excess = 0;
#pragma unroll 8
        for (int z = lane; z < size; z += WARP) {
            const int a = charge[z], b = pair.has_second ? charge[size + z] : 0;
            lines.data[z * lines.pitch + line] = make_float2((float)a, (float)b);
            excess |= node_excess((unsigned)a) | node_excess((unsigned)b);
        }
        check_node_charge(mesh, excess);
    });
    __syncthreads();
    transform_lines<false>(plan, lines, row_pair(plan, modes, lines.line).has_first, in_shared_memory(),
                           in_shared_memory());
    for_each_line(plan, modes, [&](int line, const RowPair &pair) {
        for (int z = lane; z < (1 + pair.has_second) * size; z += WARP)
            mesh.charge[pair.node + (size_t)z] = 0;
        for (int k = lane; 2 * k <= size; k += WARP) {
            const float2 a = lines.data[lines.table[k] + line],
                         b = lines.data[lines.table[k ? size - k : 0] + line];
            pair.first[k] = make_float2(a.x + b.x, a.y - b.y);
            if (pair.has_second)
                pair.second[k] = make_float2(a.y + b.y, b.x - a.x);
        }
    });
}

static __global__ void __launch_bounds__(LINE_THREADS, LINE_BLOCKS)
    invert_z_lines(const __grid_constant__ LinePlan plan, Mesh mesh, PlaneModes modes)
{
    const Lines lines = begin_rows(plan);
    const int size = plan.size, lane = (int)threadIdx.x % WARP;
    __syncthreads();
    grid_dependency_wait();
    for_each_line(plan, modes, [&](int line, const RowPair &pair) {
#pragma unroll 4
        for (int k = lane; 2 * k <= size; k += WARP) {
            const float2 a = pair.first[k], b = pair.has_second ? pair.second[k] : make_float2(0, 0);
            const bool own_mirror = k == 0 || 2 * k == size;
            lines.data[lines.table[k] + line] =
                own_mirror ? make_float2(a.x, b.x) : make_float2(a.x - b.y, b.x + a.y);
            if (!own_mirror)
                lines.data[lines.table[size - k] + line] = make_float2(a.x + b.y, b.x - a.y);
        }
    });
    __syncthreads();
    transform_lines<true>(plan, lines, row_pair(plan, modes, lines.line).has_first, in_shared_memory(),
                          in_shared_memory());
    for_each_line(plan, modes, [&](int line, const RowPair &pair) {
        float *potential = mesh.potential + pair.node;
        for (int z = lane; z < size; z += WARP) {
            const float2 value = lines.data[z * lines.pitch + line];
            potential[z] = value.x;
            if (pair.has_second)
                potential[size + z] = value.y;
        }
    });
}

/* In place, with the modes in their natural order before and after. A block's lines lie in one plane. */
template <bool IS_BACKWARD>
static __global__ void __launch_bounds__(LINE_THREADS, LINE_BLOCKS)
    transform_y_lines(const __grid_constant__ LinePlan plan, PlaneModes modes, int kept)
{
    const Lines lines = begin_lines(plan, false);
    const int plane = (int)blockIdx.y, z = ((int)blockIdx.x << plan.line_bits) + lines.line;
    /* Unpadded lines leave room for a second table. */
    int *const natural = lines.table, *const scrambled = (int *)(lines.data + plan.size * lines.pitch);
    for (int y = (int)threadIdx.x; y < plan.size; y += LINE_THREADS) {
        const RowPlace place = row_place(modes, y);
        natural[y] = scrambled[plan.place_of[y]] = place.first + plane * place.per_plane;
    }
    __syncthreads();
    grid_dependency_wait();
    const int *const from = IS_BACKWARD ? scrambled : natural, *const to = IS_BACKWARD ? natural : scrambled;
    transform_lines<IS_BACKWARD>(plan, lines, z < kept,
                                 global_line(
                                     modes.mode + z, [&](int n) { return from[n]; }),
                                 global_line(
                                     modes.mode + z, [&](int n) { return to[n]; }));
}

static __global__ void __launch_bounds__(LINE_THREADS, LINE_BLOCKS)
    solve_x_lines(const __grid_constant__ LinePlan plan, Spectrum spectrum, float unit, DeviceSystem system,
                  const Geometry *geometry, bool with_sums)
{
    const Lines lines = begin_lines(plan, false);
    float *const modulus = (float *)(lines.data + plan.size * lines.pitch);
    for (int k = (int)threadIdx.x; k < plan.size; k += LINE_THREADS) {
        lines.table[k] = plan.mode_at[k];
        modulus[k] = spectrum.moduli[0][plan.mode_at[k]];
    }
    const int index = ((int)blockIdx.x << plan.line_bits) + lines.line;
    const bool is_present = index < spectrum.plane && index % spectrum.pitch < spectrum.kept;
    const auto column_line =
        global_line(spectrum.mode + (is_present ? index : 0), [&](int x) { return x * spectrum.plane; });
    __syncthreads();
    grid_dependency_wait();
    transform_lines<false>(plan, lines, is_present, column_line, in_shared_memory());

    const Column column = column_at(spectrum, *geometry, is_present ? index : 0, unit);
    ModeSums sums = {};
    for (int k = lines.first; k < plan.size && is_present; k += lines.step) {
        float2 &mode = lines.data[k * lines.pitch + lines.line];
        const PMEFloat influence = influence_at(spectrum, column, lines.table[k], modulus[k]);
        if (with_sums)
            add_mode(sums, spectrum, column, lines.table[k], mode, influence);
        mode = make_float2(influence * mode.x, -influence * mode.y);
    }
    if (with_sums)
        add_mode_sums(system, sums);
    __syncthreads();
    transform_lines<true>(plan, lines, is_present, in_shared_memory(), column_line);
}

/* ---- The host's side */

/* Looks for at most `passes` radices, none above `greatest`, with this product. The most even come first. */
static bool find_radices(int product, int passes, int greatest, int *radix)
{
    if (passes == 0)
        return product == 1;
    for (int k = sizeof LINE_RADICES / sizeof(int) - 1; k >= 0 && LINE_RADICES[k] <= greatest; k--) {
        *radix = LINE_RADICES[k];
        if (product % *radix == 0 && find_radices(product / *radix, passes - 1, *radix, radix + 1))
            return true;
    }
    return false;
}

static bool plan_passes(LinePlan *plan, int size, size_t shared_limit)
{
    plan->size = plan->other_factor = size;
    for (const int radix : LINE_RADICES)
        while (plan->other_factor % radix == 0)
            plan->other_factor /= radix;
    while (!find_radices(size / plan->other_factor, plan->passes, LINE_RADICES[0], plan->radix))
        if (++plan->passes > MOST_PASSES)
            return false;
    for (int pass = 0, stride = size; pass < plan->passes; pass++)
        plan->stride[pass] = divisor_of(stride /= plan->radix[pass]);
    for (plan->line_bits = MOST_LINE_BITS;
         plan->line_bits > 0 && line_shared_bytes(*plan) > LINE_SHARED_WANTED;)
        plan->line_bits--;
    return line_shared_bytes(*plan) <= shared_limit;
}

static bw_status upload_tables(LinePlan *plan, Arena *arena, Error *error)
{
    const size_t size = (size_t)plan->size;
    float2 *twiddle = (float2 *)allocate(size, sizeof(float2) + 2 * sizeof(int), error);
    if (!twiddle)
        return BW_ERROR_MEMORY;
    int *const mode_at = (int *)(twiddle + size), *const place_of = mode_at + size;
    fill_twiddles(twiddle, plan->size);
    for (int mode = 0; mode < plan->size; mode++) {
        int rest = mode;
        for (int pass = 0; pass < plan->passes; rest /= plan->radix[pass++])
            place_of[mode] += rest % plan->radix[pass] * plan->stride[pass].value;
        mode_at[place_of[mode] += rest] = mode;
    }
    const float2 *tables = NULL;
    const bw_status status = arena_upload(arena, &tables, twiddle, 2 * size, error);
    free(twiddle);
    TRY(status);
    plan->twiddle = tables;
    plan->mode_at = (const int *)(tables + size);
    plan->place_of = plan->mode_at + size;
    return BW_OK;
}

bw_status large_grid_create(const int size[3], Arena *arena, LargeGrid **grid, Error *error)
{
    LargeGrid planned = {};
    int limit = 0;
    TRY(shared_memory_limit(&limit, error));
    for (int axis = 0; axis < 3; axis++) {
        if (!plan_passes(&planned.axis[axis], size[axis], (size_t)limit))
            return FAIL(error, BW_ERROR_UNSUPPORTED,
                        "a line of %d nodes of the PME grid does not fit in this GPU's shared memory; choose "
                        "a coarser grid",
                        size[axis]);
        TRY(upload_tables(&planned.axis[axis], arena, error));
    }
    const void *const kernels[] = {(const void *)transform_z_lines, (const void *)invert_z_lines,
                                   (const void *)transform_y_lines<false>,
                                   (const void *)transform_y_lines<true>, (const void *)solve_x_lines};
    for (const void *kernel : kernels)
        CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit));
    *grid = (LargeGrid *)duplicate(&planned, 1, sizeof planned, error);
    return *grid ? BW_OK : BW_ERROR_MEMORY;
}

static Shape shape_for_lines(const LinePlan &plan, long long lines, int planes = 1)
{
    return shape(dim3(ceil_div(lines, 1 << plan.line_bits), planes), LINE_THREADS, line_shared_bytes(plan));
}

void large_grid_enqueue_planes(const Solver &solver, const Mesh &mesh, bool is_inverse, Queue *queue)
{
    const LinePlan &y = solver.large->axis[1], &z = solver.large->axis[2];
    const PlaneModes &modes = solver.of_planes;
    const int kept = solver.of_columns.kept;
    const Shape rows = shape_for_lines(z, (long long)modes.planes * ((modes.rows + 1) / 2));
    if (!is_inverse)
        launch(queue, transform_z_lines, rows, z, mesh, modes);
    launch(queue, is_inverse ? transform_y_lines<true> : transform_y_lines<false>,
           shape_for_lines(y, kept, modes.planes), y, modes, kept);
    if (is_inverse)
        launch(queue, invert_z_lines, rows, z, mesh, modes);
}

void large_grid_enqueue_columns(const Solver &solver, const Mesh &mesh, const DeviceSystem &system,
                                const Geometry *geometry, bool with_sums, Queue *queue)
{
    const LinePlan &x = solver.large->axis[0];
    if (solver.of_columns.plane > 0)
        launch(queue, solve_x_lines, shape_for_lines(x, solver.of_columns.plane), x, solver.of_columns,
               0.5f / mesh.charge_scale, system, geometry, with_sums);
}
