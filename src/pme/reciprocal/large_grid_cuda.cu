/* The solver's kernels for a grid of any size: one for each axis, each block with a few lines. As the small
 * grids' do, they transform two real rows as one complex line, which doubles the modes, and invert by a
 * forward transform of the complex conjugate. */
#include <stdlib.h>

#include "pme/reciprocal/grids_cuda.cuh"
#include "pme/reciprocal/line_fft_cuda.cuh"

constexpr int MOST_LINE_THREADS = 256;
constexpr int LINE_BLOCKS = 3;    /* that a multiprocessor must hold */
constexpr int Z_LINE_BLOCKS = 4;  /* along z the loads pass through registers, so more threads must wait */
constexpr int MOST_LINE_BITS = 4; /* 16 lines make 128 bytes of each row */
constexpr size_t LINE_SHARED_WANTED = 48 << 10; /* what every GPU has room for twice, or nearly */
constexpr int MOST_SHORT_ROW = 128;             /* nodes along z for which a line takes 8 threads, not 16 */

struct LargeGrid {
    LinePlan axis[3];
};

/* A line along z is rows 2 j and 2 j + 1 of a plane; an odd last row stands for both. Planes go from the last
 * to the first, against the order along y, so that each kernel begins with what is still in the L2 cache. */
struct RowPair {
    bool is_present;
    int lane;
    float2 *line;    /* in shared memory */
    size_t node[2];  /* where the rows begin in the mesh */
    float2 *mode[2]; /* and among the modes */
};

/* ROW_LANES threads move a line. */
template <int ROW_LANES>
DEVICE_INLINE RowPair row_pair(const LinePlan &plan, const Lines &lines, const PlaneModes &modes)
{
    const int group = (int)threadIdx.x / ROW_LANES, plane = modes.planes - 1 - (int)blockIdx.y;
    /* Two lines that share half a warp lie eight elements apart, against bank conflicts. */
    const int line = ROW_LANES == 8 ? group / 2 + (group % 2 << (plan.line_bits - 1)) : group;
    const int first = 2 * (((int)blockIdx.x << plan.line_bits) + line);
    RowPair pair = {first < modes.rows, (int)threadIdx.x % ROW_LANES, lines.data + line, {}, {}};
    BW_UNROLL
    for (int k = 0; k < 2; k++) {
        const int y = min(first + k, modes.rows - 1);
        const RowPlace place = row_place(modes, y);
        pair.node[k] = (size_t)(plane * modes.rows + y) * (size_t)plan.size;
        pair.mode[k] = modes.mode + (place.first + plane * place.per_plane);
    }
    return pair;
}

/* Asks for the rest of a row in the L2 cache, so that only a thread's first loads wait for the memory. */
template <int ROW_LANES, typename T>
DEVICE_INLINE void prefetch_row([[maybe_unused]] const T *row, int first, int end, int lane)
{
    constexpr int APART = 64 / sizeof(T);
    BW_KEEP_LOOP
    for (int k = first + lane * APART; k < end; k += ROW_LANES * APART) {
#ifdef __CUDA_ARCH__
        asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(row + k)));
#endif
    }
}

/* It clears the charges that it has read. */
template <int ROW_LANES>
DEVICE_INLINE void load_charges(const LinePlan &plan, const Mesh &mesh, const RowPair &pair)
{
    constexpr int AT_ONCE = 96 / ROW_LANES;
    int *const first_row = (int *)mesh.charge + pair.node[0], *const second_row =
                                                                  (int *)mesh.charge + pair.node[1];
    prefetch_row<ROW_LANES>(first_row, AT_ONCE * ROW_LANES, plan.size, pair.lane);
    prefetch_row<ROW_LANES>(second_row, AT_ONCE * ROW_LANES, plan.size, pair.lane);
    unsigned excess = 0;
    BW_KEEP_LOOP
    for (int z = pair.lane; z < plan.size; z += AT_ONCE * ROW_LANES) {
        int *const first = first_row + z, *const second = second_row + z;
        int a[AT_ONCE] = {}, b[AT_ONCE] = {};
        BW_UNROLL
        for (int k = 0; k < AT_ONCE; k++)
            if (k * ROW_LANES < plan.size - z) {
                a[k] = __ldcg(first + k * ROW_LANES);
                b[k] = __ldcg(second + k * ROW_LANES);
            }
        BW_UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            excess |= node_excess((unsigned)a[k]) | node_excess((unsigned)b[k]);
            if (k * ROW_LANES < plan.size - z) {
                pair.line[point_place(plan, z + k * ROW_LANES)] = make_float2((float)a[k], (float)b[k]);
                first[k * ROW_LANES] = second[k * ROW_LANES] = 0;
            }
        }
    }
    check_node_charge(mesh, excess);
}

template <int ROW_LANES>
static __global__ void __launch_bounds__(MOST_LINE_THREADS, Z_LINE_BLOCKS)
    transform_z_lines(const __grid_constant__ LinePlan plan, Mesh mesh, PlaneModes modes)
{
    const Lines lines = begin_lines(plan);
    const RowPair pair = row_pair<ROW_LANES>(plan, lines, modes);
    grid_dependency_wait();
    if (pair.is_present)
        load_charges<ROW_LANES>(plan, mesh, pair);
    finish_copies();
    transform_lines<false>(plan, lines);
    if (!pair.is_present)
        return;
#pragma unroll 2
    for (int k = pair.lane; k <= plan.size / 2; k += ROW_LANES) {
        const float2 a = pair.line[lines.mode_place[k]],
                     b = pair.line[lines.mode_place[k ? plan.size - k : 0]];
        pair.mode[0][k] = make_float2(a.x + b.x, a.y - b.y);
        pair.mode[1][k] = make_float2(a.y + b.y, b.x - a.x);
    }
}

/* In their natural order. */
template <int ROW_LANES> DEVICE_INLINE void load_row_modes(const LinePlan &plan, const RowPair &pair)
{
    constexpr int AT_ONCE = ROW_LANES == 8 ? 6 : 4;
    const int kept = plan.size / 2 + 1;
    prefetch_row<ROW_LANES>(pair.mode[0], AT_ONCE * ROW_LANES, kept, pair.lane);
    prefetch_row<ROW_LANES>(pair.mode[1], AT_ONCE * ROW_LANES, kept, pair.lane);
    BW_KEEP_LOOP
    for (int first = pair.lane; first < kept; first += AT_ONCE * ROW_LANES) {
        float2 a[AT_ONCE] = {}, b[AT_ONCE] = {};
        BW_UNROLL
        for (int n = 0; n < AT_ONCE; n++)
            if (n * ROW_LANES < kept - first) {
                a[n] = __ldcg(pair.mode[0] + first + n * ROW_LANES);
                b[n] = __ldcg(pair.mode[1] + first + n * ROW_LANES);
            }
        BW_UNROLL
        for (int n = 0; n < AT_ONCE; n++) {
            const int k = first + n * ROW_LANES;
            const bool has_mirror = k > 0 && 2 * k < plan.size;
            const float a_y = has_mirror ? a[n].y : 0, b_y = has_mirror ? b[n].y : 0;
            if (k < kept)
                pair.line[point_place(plan, k)] = make_float2(a[n].x - b_y, b[n].x + a_y);
            if (has_mirror)
                pair.line[point_place(plan, plan.size - k)] = make_float2(a[n].x + b_y, b[n].x - a_y);
        }
    }
}

template <int ROW_LANES>
static __global__ void __launch_bounds__(MOST_LINE_THREADS, Z_LINE_BLOCKS)
    invert_z_lines(const __grid_constant__ LinePlan plan, Mesh mesh, PlaneModes modes)
{
    const Lines lines = begin_lines(plan);
    const RowPair pair = row_pair<ROW_LANES>(plan, lines, modes);
    grid_dependency_wait();
    if (pair.is_present)
        load_row_modes<ROW_LANES>(plan, pair);
    finish_copies();
    transform_lines<false>(plan, lines);
    if (!pair.is_present)
        return;
    float *const first = mesh.potential + pair.node[0], *const second = mesh.potential + pair.node[1];
#pragma unroll 4
    for (int z = pair.lane; z < plan.size; z += ROW_LANES) {
        const float2 value = pair.line[lines.mode_place[z]];
        first[z] = value.x;
        second[z] = value.y;
    }
}

/* Along y and x, a thread moves two neighbouring lines at a time, at points first, first + step... */
struct LineMover {
    int line; /* the first of the two, among all the kernel's */
    float2 *data;
    int first, step;
};

DEVICE_INLINE LineMover line_mover(const LinePlan &plan, const Lines &lines)
{
    const int line = 2 * (int)threadIdx.x & ((1 << plan.line_bits) - 1);
    return LineMover{((int)blockIdx.x << plan.line_bits) + line, lines.data + line,
                     2 * (int)threadIdx.x >> plan.line_bits, 2 * lines.step};
}

/* Calls move(point, its address) for the thread's share of these points, which lie `pitch` apart. */
template <typename Move>
DEVICE_INLINE void for_each_point(const LineMover &mover, Range points, float2 *first, int pitch, Move move)
{
    float2 *mode = first + mover.first * pitch;
#pragma unroll 4
    for (int point = points.first + mover.first; point < points.end; point += mover.step) {
        move(point, (float4 *)mode);
        mode += mover.step * pitch;
    }
}

/* In place, with the modes in their natural order before and after. It serves both directions. */
static __global__ void __launch_bounds__(MOST_LINE_THREADS, LINE_BLOCKS)
    transform_y_lines(const __grid_constant__ LinePlan plan, PlaneModes modes)
{
    const Lines lines = begin_lines(plan);
    const LineMover mover = line_mover(plan, lines);
    const int plane = mover.line / modes.pitch, z = mover.line - plane * modes.pitch;
    const auto for_each_row = [&](auto move) {
        BW_KEEP_LOOP
        for (int first = 0; first < modes.rows && plane < modes.planes; first += modes.part_rows) {
            const int rows = min(modes.part_rows, modes.rows - first);
            for_each_point(mover, Range{first, first + rows},
                           modes.mode + ((first * modes.planes + plane * rows) * modes.pitch + z),
                           modes.pitch, move);
        }
    };
    grid_dependency_wait();
    for_each_row([&](int y, float4 *mode) { begin_copy((float4 *)(mover.data + y * plan.pitch), mode); });
    finish_copies();
    transform_lines<false>(plan, lines);
    for_each_row([&](int y, float4 *mode) { *mode = *(float4 *)(mover.data + lines.mode_place[y]); });
}

template <bool IS_PROLATE>
static __global__ void __launch_bounds__(MOST_LINE_THREADS, LINE_BLOCKS - IS_PROLATE)
    solve_x_lines(const __grid_constant__ LinePlan plan, Spectrum spectrum, const float *charge_scale,
                  DeviceSystem system, const Geometry *geometry, bool with_sums)
{
    spectrum.is_prolate = IS_PROLATE; /* a constant, so no mode has a branch */
    const Lines lines = begin_lines(plan);
    const LineMover mover = line_mover(plan, lines);
    const auto for_each_plane = [&](auto move) {
        if (mover.line < spectrum.plane)
            for_each_point(mover, Range{0, plan.size}, spectrum.mode + mover.line, spectrum.plane, move);
    };
    const int index = ((int)blockIdx.x << plan.line_bits) + lines.line;
    const bool is_present = index < spectrum.plane && index % spectrum.pitch < spectrum.kept;
    grid_dependency_wait();
    for_each_plane([&](int x, float4 *mode) { begin_copy((float4 *)(mover.data + x * plan.pitch), mode); });
    const int own = is_present ? index : 0;
    const Column column =
        column_at(spectrum, *geometry, own, column_moduli(spectrum, own), 0.5f * fast_inverse(*charge_scale));
    float *const modulus = lines.own;
    BW_KEEP_LOOP
    for (int x = (int)threadIdx.x; x < plan.size; x += plan.threads)
        modulus[x] = spectrum.moduli[0][x];
    finish_copies();
    transform_lines<false>(plan, lines);

    float2 *const line = lines.data + lines.line;
    const int end = is_present ? plan.size : 0;
    if (with_sums) { /* a loop of their own, which keeps the usual one short */
        ModeSums sums = {};
        BW_KEEP_LOOP
        for (int x = lines.first; x < end; x += lines.step)
            add_mode(sums, system, spectrum, column, x, line[lines.mode_place[x]],
                     influence_at(spectrum, column, x, modulus[x]));
        add_mode_sums(system, sums);
    }
#pragma unroll 4
    for (int x = lines.first; x < end; x += lines.step) {
        float2 &mode = line[lines.mode_place[x]];
        const PMEFloat influence = influence_at(spectrum, column, x, modulus[x]);
        mode = make_float2(influence * mode.x, -influence * mode.y);
    }
    __syncthreads();
    transform_lines<true>(plan, lines);
    for_each_plane([&](int x, float4 *mode) { *mode = *(float4 *)(mover.data + x * plan.pitch); });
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

/* And the places of the tables. */
static bool plan_passes(LinePlan *plan, int size)
{
    int radix[MOST_PASSES] = {};
    plan->size = plan->other_factor = size;
    for (const int candidate : LINE_RADICES)
        while (plan->other_factor % candidate == 0)
            plan->other_factor /= candidate;
    while (!find_radices(size / plan->other_factor, plan->passes, LINE_RADICES[0], radix))
        if (++plan->passes > MOST_PASSES)
            return false;
    for (int pass = 0, stride = size; pass < plan->passes; pass++) {
        stride /= radix[pass];
        plan->pass[pass] = LinePass{radix[pass], size / radix[pass], divisor_of(stride), 0, plan->roots};
        plan->roots += stride * (radix[pass] / 2);
    }
    plan->mode_places = plan->roots + ceil_div(plan->other_factor, 2);
    plan->table_words = plan->mode_places + ceil_div(size, 4);
    return true;
}

/* Along z, neighbouring threads also take neighbouring points or modes of one line. Against bank conflicts,
 * both then lie an odd number of elements apart. */
static void lay_out_lines(LinePlan *plan, int line_bits, bool is_along_z)
{
    plan->line_bits = line_bits;
    const int lanes = is_along_z && plan->size <= MOST_SHORT_ROW ? 8 : 16;
    plan->threads = max(lanes << line_bits, WARP);
    plan->pitch = (1 << line_bits) + is_along_z;
    const bool pads = is_along_z && plan->passes > 0 && plan->pass[0].stride.value % 2 == 0;
    plan->pad_every = pads ? plan->pass[0].stride : Divisor{0, 0};
    plan->elements = plan->size * plan->pitch + (pads ? plan->pass[0].radix : 0);
    for (int pass = 0; pass < plan->passes; pass++)
        plan->pass[pass].gap = plan->pass[pass].stride.value * plan->pitch + (pads && pass == 0);
}

static bool plan_lines(LinePlan *plan, int size, bool is_along_z, size_t shared_limit)
{
    if (!plan_passes(plan, size))
        return false;
    int line_bits = MOST_LINE_BITS;
    do
        lay_out_lines(plan, line_bits, is_along_z);
    while (--line_bits > 0 && line_shared_bytes(*plan) > LINE_SHARED_WANTED);
    return line_shared_bytes(*plan) <= shared_limit;
}

static bw_status upload_tables(LinePlan *plan, Arena *arena, Error *error)
{
    float4 *const tables = (float4 *)allocate((size_t)plan->table_words, sizeof(float4), error);
    if (!tables)
        return BW_ERROR_MEMORY;
    for (const LinePass &pass : plan->pass)
        for (int within = 0; within < pass.stride.value; within++) {
            float2 *const twiddle = (float2 *)(tables + pass.twiddles + within * (pass.radix / 2));
            for (int r = 1; r < pass.radix; r++)
                twiddle[r - 1] = root_of_unity(r * within, pass.radix * pass.stride.value);
        }
    fill_twiddles((float2 *)(tables + plan->roots), plan->other_factor);
    int *const mode_place = (int *)(tables + plan->mode_places);
    for (int mode = 0; mode < plan->size; mode++) {
        int rest = mode;
        for (int pass = 0; pass < plan->passes; rest /= plan->pass[pass++].radix)
            mode_place[mode] += rest % plan->pass[pass].radix * plan->pass[pass].gap;
        mode_place[mode] += rest * plan->pitch;
    }
    const bw_status status = arena_upload(arena, &plan->tables, tables, (size_t)plan->table_words, error);
    free(tables);
    return status;
}

static auto z_kernel(const LinePlan &z, bool is_inverse)
{
    if (z.threads >> z.line_bits == 8)
        return is_inverse ? invert_z_lines<8> : transform_z_lines<8>;
    return is_inverse ? invert_z_lines<16> : transform_z_lines<16>;
}

bw_status large_grid_create(const int size[3], Arena *arena, LargeGrid **grid, Error *error)
{
    LargeGrid planned = {};
    int limit = 0;
    TRY(shared_memory_limit(&limit, error));
    for (int axis = 0; axis < 3; axis++) {
        if (!plan_lines(&planned.axis[axis], size[axis], axis == 2, (size_t)limit))
            return FAIL(error, BW_ERROR_UNSUPPORTED,
                        "a line of %d nodes of the PME grid does not fit in this GPU's shared memory; choose "
                        "a coarser grid",
                        size[axis]);
        TRY(upload_tables(&planned.axis[axis], arena, error));
    }
    const void *const kernels[] = {(const void *)z_kernel(planned.axis[2], false),
                                   (const void *)z_kernel(planned.axis[2], true),
                                   (const void *)transform_y_lines, (const void *)solve_x_lines<false>,
                                   (const void *)solve_x_lines<true>};
    for (const void *kernel : kernels)
        CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit));
    *grid = (LargeGrid *)duplicate(&planned, 1, sizeof planned, error);
    return *grid ? BW_OK : BW_ERROR_MEMORY;
}

static Shape shape_for_lines(const LinePlan &plan, long long lines, int planes = 1)
{
    return shape(dim3(ceil_div(lines, 1 << plan.line_bits), planes), plan.threads, line_shared_bytes(plan));
}

void large_grid_enqueue_planes(const Solver &solver, const Mesh &mesh, bool is_inverse, Queue *queue)
{
    const LinePlan &y = solver.large->axis[1], &z = solver.large->axis[2];
    const PlaneModes &modes = solver.of_planes[is_inverse];
    const Shape rows = shape_for_lines(z, (modes.rows + 1) / 2, modes.planes);
    if (!is_inverse)
        launch(queue, z_kernel(z, false), rows, z, mesh, modes);
    launch(queue, transform_y_lines, shape_for_lines(y, (long long)modes.planes * modes.pitch), y, modes);
    if (is_inverse)
        launch(queue, z_kernel(z, true), rows, z, mesh, modes);
}

void large_grid_enqueue_columns(const Solver &solver, const Mesh &mesh, const DeviceSystem &system,
                                const Geometry *geometry, bool with_sums, Queue *queue)
{
    const LinePlan &x = solver.large->axis[0];
    if (solver.of_columns.plane > 0)
        launch(queue, solver.of_columns.is_prolate ? solve_x_lines<true> : solve_x_lines<false>,
               shape_for_lines(x, solver.of_columns.plane), x, solver.of_columns, mesh.charge_scale, system,
               geometry, with_sums);
}
