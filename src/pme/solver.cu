/* The spectrum is [x][y][z], with only z <= size / 2 kept. Our kernels transform two real rows as one complex
 * line, and invert by a forward transform of the complex conjugate, whose real result is the same. */
#include "pme/solver.cuh"

#include <cufft.h>
#include <stdlib.h>

#include "device/knob.cuh"
#include "pme/ewald.h"
#include "pme/fft.cuh"
#include "pme/pme_math.h"

constexpr int FFT_THREADS = 512;
constexpr int COLUMNS = 16;   /* per block: one 128-byte line of each plane */
constexpr int LOAD_BATCH = 8; /* loads that a thread has in flight */

struct Spectrum {
    float2 *mode;
    int size[3];
    int kept;  /* modes along z */
    int plane; /* modes per x */
    const float *moduli[3];
    float beta;
};

struct PlaneKernel {
    FftPlan plan[2]; /* along z, along y */
    Divisor row, kept;
    int row_pairs;
    int buffer; /* elements in each of the two */
    const float2 *twiddle;
    int twiddles;
};

struct Solver {
    Spectrum spectrum;
    bool own_kernels;
    PlaneKernel planes;
    Shape plane_shape, column_shape;
    FftPlan column_plan;
    const float2 *column_twiddle;
    int library_plans; /* made so far */
    cufftHandle library_plan[2];
};

/* ---- The influence function */

struct ModeSums {
    float energy;
    float virial[TENSOR_SIZE];
};

/* What a column of modes along x has in common. */
struct Column {
    Vec m, step; /* the reciprocal vector at x = 0, and per unit of x */
    float moduli, volume;
    float multiplicity; /* 2 if the column also stands for its mirror image */
};

DEVICE_INLINE Column column_at(const Spectrum &spectrum, const Geometry &geometry, int index)
{
    const int y = index / spectrum.kept, z = index - y * spectrum.kept;
    const float3 a = geometry.reciprocal[0], b = geometry.reciprocal[1], c = geometry.reciprocal[2];
    const float my = (float)pme_frequency(y, spectrum.size[1]);
    return Column{vec(0, my * b.y, my * b.z + (float)z * c.z), vec(a.x, a.y, a.z),
                  spectrum.moduli[1][y] * spectrum.moduli[2][z], geometry.volume,
                  z == 0 || 2 * z == spectrum.size[2] ? 1.0f : 2.0f};
}

DEVICE_INLINE Vec wave_vector(const Spectrum &spectrum, const Column &column, int x)
{
    return vec_add_scaled(column.m, column.step, (float)pme_frequency(x, spectrum.size[0]));
}

DEVICE_INLINE PMEFloat influence_at(const Spectrum &spectrum, const Column &column, int x)
{
    const Vec m = wave_vector(spectrum, column, x);
    return pme_influence(vec_dot(m, m), column.moduli * spectrum.moduli[0][x], spectrum.beta, column.volume);
}

DEVICE_INLINE void add_mode(ModeSums &sums, const Spectrum &spectrum, const Column &column, int x,
                            float2 mode, PMEFloat influence)
{
    const Vec m = wave_vector(spectrum, column, x);
    const PMEFloat energy = 0.5f * column.multiplicity * influence * (mode.x * mode.x + mode.y * mode.y);
    sums.energy += energy;
    add_outer_product(sums.virial, m, vec_scale(m, energy * pme_virial_factor(vec_dot(m, m), spectrum.beta)));
}

DEVICE_INLINE void add_mode_sums(const DeviceSystem &system, ModeSums &sums)
{
    sums.virial[XX] -= 0.5f * sums.energy;
    sums.virial[YY] -= 0.5f * sums.energy;
    sums.virial[ZZ] -= 0.5f * sums.energy;
    warp_sum_add(&block_sums(system)->energy[ENERGY_COULOMB], sums.energy);
    add_virial(block_sums(system), sums.virial, 1);
}

/* ---- Our own transforms */

/* Moves `count` values, a batch of loads at a time. */
template <typename Load, typename Store> DEVICE_INLINE void block_move(int count, Load load, Store store)
{
#pragma unroll 1
    for (int first = (int)threadIdx.x; first < count; first += LOAD_BATCH * (int)blockDim.x) {
        float2 value[LOAD_BATCH];
#pragma unroll
        for (int k = 0; k < LOAD_BATCH; k++)
            value[k] = load(min(first + k * (int)blockDim.x, count - 1));
#pragma unroll
        for (int k = 0; k < LOAD_BATCH; k++)
            if (first + k * (int)blockDim.x < count)
                store(first + k * (int)blockDim.x, value[k]);
    }
}

DEVICE_INLINE void load_twiddles(float2 *to, const float2 *from, int count)
{
    for (int k = (int)threadIdx.x; k < count; k += (int)blockDim.x)
        to[k] = from[k];
}

/* Line n of a plane holds row n as its real part and row n + row_pairs, if there is one, as its imaginary
 * part. A block owns a plane. */
static __global__ void __launch_bounds__(FFT_THREADS, 2)
    transform_planes(const __grid_constant__ PlaneKernel planes, Mesh mesh, Spectrum spectrum)
{
    DYNAMIC_SHARED(float2, shared);
    float2 *data = shared + planes.twiddles, *spare = data + planes.buffer;
    load_twiddles(shared, planes.twiddle, planes.twiddles);
    await_predecessor();

    const int length = mesh.size[2], nodes = mesh.size[1] * length, half = planes.row_pairs * length;
    const int line_stride = planes.plan[0].line_stride, paired_modes = planes.row_pairs * spectrum.kept;
    unsigned *charge = mesh.charge + (size_t)blockIdx.x * (size_t)nodes;
    const float unit = 1 / mesh.charge_scale;
    block_move(
        half,
        [&](int k) {
            return make_float2((float)(int)charge[k], k + half < nodes ? (float)(int)charge[k + half] : 0);
        },
        [&](int k, float2 value) { data[k + divide(k, planes.row) * (line_stride - length)] = value; });
#pragma unroll 1
    for (int axis = 0; axis < 2; axis++) {
        fft_lines(planes.plan[axis], shared, data, spare);
        if (axis == 1)
            break;
        for (int k = (int)threadIdx.x; k < paired_modes; k += (int)blockDim.x) {
            const int line = divide(k, planes.kept), z = k - line * spectrum.kept;
            const float2 a = data[line * line_stride + z],
                         b = data[line * line_stride + (z ? length - z : 0)];
            spare[k] = make_float2(0.5f * unit * (a.x + b.x), 0.5f * unit * (a.y - b.y));
            spare[k + paired_modes] = make_float2(0.5f * unit * (a.y + b.y), 0.5f * unit * (b.x - a.x));
        }
        float2 *const rows = spare;
        spare = data;
        data = rows;
    }
    float2 *mode = spectrum.mode + (size_t)blockIdx.x * (size_t)spectrum.plane;
    for (int k = (int)threadIdx.x; k < spectrum.plane; k += (int)blockDim.x)
        mode[k] = data[k];
}

/* A block owns COLUMNS columns along x, and clears a share of the charges. */
static __global__ void __launch_bounds__(FFT_THREADS, 2)
    solve_columns(const __grid_constant__ FftPlan plan, const float2 *twiddle, Spectrum spectrum, Mesh mesh,
                  DeviceSystem system, const Geometry *geometry, bool with_sums)
{
    DYNAMIC_SHARED(float2, shared);
    const int count = plan.size * COLUMNS;
    float2 *data = shared + plan.size, *spare = data + count;
    float *influence = (float *)(spare + count);
    load_twiddles(shared, twiddle, plan.size);
    const int index = (int)(blockIdx.x * COLUMNS + threadIdx.x % COLUMNS);
    const bool present = index < spectrum.plane;
    const Column column =
        column_at(spectrum, *geometry, present ? index : 0); /* the cell is not the predecessor's */
    for (int k = (int)threadIdx.x; k < count; k += (int)blockDim.x)
        influence[k] = present ? influence_at(spectrum, column, k / COLUMNS) : 0;
    await_predecessor();

    float2 *mode = spectrum.mode + (present ? index : 0);
    block_move(
        count, [&](int k) { return present ? mode[k / COLUMNS * spectrum.plane] : make_float2(0, 0); },
        [&](int k, float2 value) { data[k] = value; });
    const int nodes = mesh.size[0] * mesh.size[1] * mesh.size[2];
    for (int k = (int)(blockIdx.x * blockDim.x + threadIdx.x); 4 * k < nodes;
         k += (int)(gridDim.x * blockDim.x))
        ((uint4 *)mesh.charge)[k] = make_uint4(0, 0, 0, 0);
#pragma unroll 1
    for (int direction = 0; direction < 2; direction++) {
        fft_lines(plan, shared, data, spare);
        if (direction == 1)
            break;
        if (with_sums) {
            ModeSums sums = {};
            for (int k = (int)threadIdx.x; k < count; k += (int)blockDim.x)
                add_mode(sums, spectrum, column, k / COLUMNS, data[k], influence[k]);
            add_mode_sums(system, sums);
        }
        for (int k = (int)threadIdx.x; k < count; k += (int)blockDim.x)
            data[k] = make_float2(influence[k] * data[k].x, -influence[k] * data[k].y);
    }
    for (int k = (int)threadIdx.x; k < count && present; k += (int)blockDim.x)
        mode[k / COLUMNS * spectrum.plane] = data[k];
}

/* The reverse of transform_planes. */
static __global__ void __launch_bounds__(FFT_THREADS, 2)
    invert_planes(const __grid_constant__ PlaneKernel planes, Mesh mesh, Spectrum spectrum)
{
    DYNAMIC_SHARED(float2, shared);
    float2 *data = shared + planes.twiddles, *spare = data + planes.buffer;
    load_twiddles(shared, planes.twiddle, planes.twiddles);
    await_predecessor();

    const int length = mesh.size[2], nodes = mesh.size[1] * length, half = planes.row_pairs * length;
    const int line_stride = planes.plan[0].line_stride, paired_modes = planes.row_pairs * spectrum.kept;
    const float2 *mode = spectrum.mode + (size_t)blockIdx.x * (size_t)spectrum.plane;
    block_move(
        spectrum.plane, [&](int k) { return mode[k]; }, [&](int k, float2 value) { data[k] = value; });
#pragma unroll 1
    for (int axis = 1; axis >= 0; axis--) {
        fft_lines(planes.plan[axis], shared, data, spare);
        if (axis == 0)
            break;
        for (int k = (int)threadIdx.x; k < paired_modes; k += (int)blockDim.x) {
            const int line = divide(k, planes.kept), z = k - line * spectrum.kept;
            const float2 a = data[k],
                         b = k + paired_modes < spectrum.plane ? data[k + paired_modes] : make_float2(0, 0);
            const bool real = z == 0 || 2 * z == length;
            spare[line * line_stride + z] = real ? make_float2(a.x, b.x) : make_float2(a.x - b.y, a.y + b.x);
            if (!real)
                spare[line * line_stride + length - z] = make_float2(a.x + b.y, b.x - a.y);
        }
        float2 *const lines = spare;
        spare = data;
        data = lines;
    }
    float *potential = mesh.potential + (size_t)blockIdx.x * (size_t)nodes;
    for (int k = (int)threadIdx.x; k < half; k += (int)blockDim.x) {
        const float2 value = data[k + divide(k, planes.row) * (line_stride - length)];
        potential[k] = value.x;
        if (k + half < nodes)
            potential[k + half] = value.y;
    }
}

/* ---- Around cuFFT */

/* A thread owns a node. */
static __global__ void take_charges(Mesh mesh)
{
    await_predecessor();
    const int node = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    if (node >= mesh.size[0] * mesh.size[1] * mesh.size[2])
        return;
    mesh.potential[node] = (float)(int)mesh.charge[node] / mesh.charge_scale;
    mesh.charge[node] = 0;
}

/* A thread owns every gridDim.y-th mode of a column. */
static __global__ void apply_influence(Spectrum spectrum, DeviceSystem system, const Geometry *geometry,
                                       bool with_sums)
{
    await_predecessor();
    const int index = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    const Column column = column_at(spectrum, *geometry, min(index, spectrum.plane - 1));
    ModeSums sums = {};
    for (int x = (int)blockIdx.y; x < spectrum.size[0] && index < spectrum.plane; x += (int)gridDim.y) {
        float2 &mode = spectrum.mode[x * spectrum.plane + index];
        const PMEFloat influence = influence_at(spectrum, column, x);
        if (with_sums)
            add_mode(sums, spectrum, column, x, mode, influence);
        mode = make_float2(influence * mode.x, influence * mode.y);
    }
    if (with_sums)
        add_mode_sums(system, sums);
}

/* ---- The host's side */

/* The factors of `size` among FFT_RADICES, `count` of them and with the least sum. Returns that sum, or 0. */
static int factorise(int size, int count, int *factor)
{
    if (count == 0)
        return size == 1;
    int best = 0;
    for (const int radix : FFT_RADICES) {
        int rest[FFT_MAX_PASSES] = {};
        const int sum = size % radix ? 0 : factorise(size / radix, count - 1, rest);
        if (!sum || (best && sum + radix > best))
            continue;
        best = sum + radix;
        factor[0] = radix;
        for (int k = 1; k < count; k++)
            factor[k] = rest[k - 1];
    }
    return best;
}

/* Returns the butterflies of the widest pass, or 0 if there is no plan for this size. */
static int plan_lines(FftPlan *plan, int size, int lines, int line_stride, int stride, int twiddle_offset)
{
    int factor[FFT_MAX_PASSES] = {}, passes = 1, widest = 0;
    while (passes <= FFT_MAX_PASSES && !factorise(size, passes, factor))
        passes++;
    if (passes > FFT_MAX_PASSES)
        return 0;
    *plan = FftPlan{size, passes, {}, divisor_of(lines), line_stride, stride, twiddle_offset};
    for (int p = 0, span = 1; p < passes; span *= factor[p++]) {
        plan->pass[p] = FftPass{factor[p], size / factor[p], divisor_of(span), size / (span * factor[p])};
        widest = max(widest, lines * size / factor[p]);
    }
    return widest;
}

static int threads_for(int butterflies)
{
    return ceil_div(ceil_div(butterflies, ceil_div(butterflies, FFT_THREADS)), WARP) * WARP;
}

static bool plan_own_kernels(Solver *solver, size_t shared_bytes_limit)
{
    const Spectrum &spectrum = solver->spectrum;
    const int nx = spectrum.size[0], ny = spectrum.size[1], nz = spectrum.size[2];
    const int pairs = (ny + 1) / 2, line_stride = nz | 1; /* odd, against bank conflicts */
    PlaneKernel &planes = solver->planes;
    planes = PlaneKernel{
        {},   divisor_of(nz), divisor_of(spectrum.kept), pairs, pairs * max(line_stride, 2 * spectrum.kept),
        NULL, nz + ny};
    const int along_z = plan_lines(&planes.plan[0], nz, pairs, line_stride, 1, 0);
    const int along_y = plan_lines(&planes.plan[1], ny, spectrum.kept, 1, spectrum.kept, nz);
    const int along_x = plan_lines(&solver->column_plan, nx, COLUMNS, 1, COLUMNS, 0);
    if (!along_x || !along_y || !along_z)
        return false;
    solver->plane_shape = shape(nx, knob("PLANE_THREADS", threads_for(max(along_y, along_z))),
                                (size_t)(planes.twiddles + 2 * planes.buffer) * sizeof(float2));
    solver->column_shape =
        shape(ceil_div(spectrum.plane, COLUMNS), knob("COLUMN_THREADS", threads_for(along_x)),
              (size_t)nx * ((1 + 2 * COLUMNS) * sizeof(float2) + COLUMNS * sizeof(float)));
    return solver->plane_shape.shared_bytes <= shared_bytes_limit &&
           solver->column_shape.shared_bytes <= shared_bytes_limit && !knob("CUFFT", 0);
}

static bw_status set_up_own_kernels(Solver *solver, size_t shared_bytes_limit, Arena *arena, Error *error)
{
    const int *size = solver->spectrum.size;
    const size_t count = (size_t)size[0] + (size_t)size[1] + (size_t)size[2];
    float2 *twiddle = (float2 *)allocate(count, sizeof *twiddle, error);
    if (!twiddle)
        return BW_ERROR_MEMORY;
    for (int axis = 2, next = 0; axis >= 0; axis--)
        for (int k = 0; k < size[axis]; k++)
            twiddle[next++] =
                make_float2((float)cos(2 * PI * k / size[axis]), (float)-sin(2 * PI * k / size[axis]));
    const bw_status status = arena_upload(arena, &solver->planes.twiddle, twiddle, count, error);
    free(twiddle);
    TRY(status);
    solver->column_twiddle = solver->planes.twiddle + solver->planes.twiddles;

    /* The limit, not this solver's need: the attribute is shared by all contexts on the GPU. */
    const int limit = (int)shared_bytes_limit;
    CUDA_TRY(cudaFuncSetAttribute(transform_planes, cudaFuncAttributeMaxDynamicSharedMemorySize, limit));
    CUDA_TRY(cudaFuncSetAttribute(solve_columns, cudaFuncAttributeMaxDynamicSharedMemorySize, limit));
    CUDA_TRY(cudaFuncSetAttribute(invert_planes, cudaFuncAttributeMaxDynamicSharedMemorySize, limit));
    return BW_OK;
}

static bw_status set_up_library(Solver *solver, Error *error)
{
    const int *size = solver->spectrum.size;
    for (; solver->library_plans < 2; solver->library_plans++) {
        const cufftResult result = cufftPlan3d(&solver->library_plan[solver->library_plans], size[0], size[1],
                                               size[2], solver->library_plans ? CUFFT_C2R : CUFFT_R2C);
        if (result != CUFFT_SUCCESS)
            return FAIL(
                error, result == CUFFT_ALLOC_FAILED ? BW_ERROR_MEMORY : BW_ERROR_DEVICE,
                "cuFFT could not plan a grid of %d x %d x %d (its error %d); is the GPU out of memory?",
                size[0], size[1], size[2], (int)result);
    }
    return BW_OK;
}

static bw_status upload_moduli(Spectrum *spectrum, const Settings *settings, int axis, Arena *arena,
                               Error *error)
{
    const size_t size = (size_t)spectrum->size[axis];
    double *exact = (double *)allocate(size, sizeof(double) + sizeof(float), error);
    if (!exact)
        return BW_ERROR_MEMORY;
    float *rounded = (float *)(exact + size);
    pme_moduli(&settings->pme, axis, exact);
    for (size_t k = 0; k < size; k++)
        rounded[k] = (float)exact[k];
    const bw_status status = arena_upload(arena, &spectrum->moduli[axis], rounded, size, error);
    free(exact);
    return status;
}

bw_status solver_create(const Mesh &mesh, const Settings *settings, size_t shared_bytes_limit, Arena *arena,
                        Solver **result, Error *error)
{
    Solver *solver = *result = (Solver *)allocate(1, sizeof *solver, error);
    if (!solver)
        return BW_ERROR_MEMORY;
    Spectrum &spectrum = solver->spectrum;
    for (int axis = 0; axis < 3; axis++) {
        spectrum.size[axis] = mesh.size[axis];
        TRY(upload_moduli(&spectrum, settings, axis, arena, error));
    }
    spectrum.kept = mesh.size[2] / 2 + 1;
    spectrum.plane = mesh.size[1] * spectrum.kept;
    spectrum.beta = (float)settings->pme.ewald_coefficient;
    TRY(arena_allocate(arena, &spectrum.mode, (size_t)mesh.size[0] * (size_t)spectrum.plane, FILL_WORK,
                       error));
    solver->own_kernels = plan_own_kernels(solver, shared_bytes_limit);
    return solver->own_kernels ? set_up_own_kernels(solver, shared_bytes_limit, arena, error)
                               : set_up_library(solver, error);
}

void solver_destroy(Solver *solver)
{
    while (solver && solver->library_plans > 0)
        (void)cufftDestroy(solver->library_plan[--solver->library_plans]);
    free(solver);
}

static void note_library(Queue *queue, cufftResult result)
{
    queue_note(queue, result == CUFFT_SUCCESS ? cudaSuccess : cudaErrorUnknown);
}

void solver_enqueue(const Solver *solver, const Mesh &mesh, const DeviceSystem &system, const Sites &sites,
                    bool with_sums, Queue *queue)
{
    const Spectrum &spectrum = solver->spectrum;
    queue_stage(queue, "FFT and solve");
    if (solver->own_kernels) {
        launch(queue, transform_planes, solver->plane_shape, solver->planes, mesh, spectrum);
        launch(queue, solve_columns, solver->column_shape, solver->column_plan, solver->column_twiddle,
               spectrum, mesh, system, sites.geometry, with_sums);
        launch(queue, invert_planes, solver->plane_shape, solver->planes, mesh, spectrum);
        return;
    }
    const cufftHandle forward = solver->library_plan[0], backward = solver->library_plan[1];
    launch(queue, take_charges, shape_for((long long)mesh.size[0] * mesh.size[1] * mesh.size[2], 256), mesh);
    note_library(queue, cufftSetStream(forward, queue->stream));
    note_library(queue, cufftExecR2C(forward, mesh.potential, spectrum.mode));
    launch(queue, apply_influence, shape(dim3(ceil_div(spectrum.plane, 256), ceil_div(mesh.size[0], 8)), 256),
           spectrum, system, sites.geometry, with_sums);
    note_library(queue, cufftSetStream(backward, queue->stream));
    note_library(queue, cufftExecC2R(backward, spectrum.mode, mesh.potential));
}
