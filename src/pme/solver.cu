/* The spectrum is [x][y][z], with only z <= size / 2 kept. Our kernels transform two real rows as one complex
 * line, and invert by a forward transform of the complex conjugate, whose real result is the same. */
#include "pme/solver.cuh"

#include <cufft.h>
#include <stdlib.h>

#include "core/fast_math.h"
#include "device/knob.cuh"
#include "pme/ewald.h"
#include "pme/fft.cuh"
#include "pme/pme_math.h"

constexpr int FFT_THREADS = 384;
constexpr int COLUMNS = 16; /* per block: one 128-byte line of each plane */

struct Spectrum {
    float2 *mode;
    int size[3];
    int kept;  /* modes along z */
    int plane; /* modes per x */
    const float *moduli[3];
    float beta;
};

/* Line n of a plane holds row n as its real part and row n + lines, if there is one, as its imaginary part.
 */
struct PlaneKernel {
    FftAxis y, z;
    Divisor lines, kept, z_inner;
    int line_pitch, row_pitch; /* odd, against bank conflicts */
    int buffer;                /* elements in each of the two */
    const float2 *twiddle;
};

struct Solver {
    Spectrum spectrum;
    bool own_kernels;
    PlaneKernel planes;
    Shape plane_shape, column_shape;
    FftAxis x;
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
    Vec m, step;        /* the reciprocal vector at x = 0, and per unit of x */
    float weight;       /* the moduli of y and z, and the modes' unit, over pi V */
    float decay;        /* per M^2, as a power of two */
    float multiplicity; /* the unit again; doubled if the column also stands for its mirror image */
};

/* `unit` is the charge that a mode of size 1 stands for. */
DEVICE_INLINE Column column_at(const Spectrum &spectrum, const Geometry &geometry, int index, float unit)
{
    const int y = index / spectrum.kept, z = index - y * spectrum.kept;
    const float3 a = geometry.reciprocal[0], b = geometry.reciprocal[1], c = geometry.reciprocal[2];
    const float my = (float)pme_frequency(y, spectrum.size[1]);
    return Column{vec(0, my * b.y, my * b.z + (float)z * c.z), vec(a.x, a.y, a.z),
                  unit * spectrum.moduli[1][y] * spectrum.moduli[2][z] / ((float)PI * geometry.volume),
                  -(float)(PI * PI * M_LOG2E) / (spectrum.beta * spectrum.beta),
                  z == 0 || 2 * z == spectrum.size[2] ? unit : 2 * unit};
}

DEVICE_INLINE Vec wave_vector(const Spectrum &spectrum, const Column &column, int x)
{
    const float mx = (float)pme_frequency(x, spectrum.size[0]);
    return vec(__fmul_rn(mx, column.step.x), fmaf(mx, column.step.y, column.m.y),
               fmaf(mx, column.step.z, column.m.z));
}

/* pme_influence, by the special-function unit. */
DEVICE_INLINE PMEFloat influence_at(const Spectrum &spectrum, const Column &column, int x, float modulus)
{
    const PMEFloat m2 = length2_of(wave_vector(spectrum, column, x));
    return m2 == 0 ? 0 : column.weight * modulus * fast_exp2(column.decay * m2) * fast_inverse(m2);
}

DEVICE_INLINE void add_mode(ModeSums &sums, const Spectrum &spectrum, const Column &column, int x,
                            float2 mode, PMEFloat influence)
{
    const Vec m = wave_vector(spectrum, column, x);
    const PMEFloat energy =
        0.5f * column.multiplicity * (influence * mode.x * mode.x + influence * mode.y * mode.y);
    sums.energy += energy;
    add_outer_product(sums.virial, m, vec_scale(m, energy * pme_virial_factor(length2_of(m), spectrum.beta)));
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

template <typename T> DEVICE_INLINE void block_copy(T *to, const T *from, int count)
{
    for (int k = (int)threadIdx.x; k < count; k += (int)blockDim.x)
        to[k] = from[k];
}

/* A block owns a plane. The modes come out times twice the charge scale. */
static __global__ void __launch_bounds__(FFT_THREADS, 2)
    transform_planes(PlaneKernel planes, Mesh mesh, Spectrum spectrum)
{
    DYNAMIC_SHARED(float2, twiddle);
    const FftAxis y = planes.y, z = planes.z;
    float2 *const first = twiddle + y.size + z.size, *const second = first + planes.buffer;
    block_copy(twiddle, planes.twiddle, y.size + z.size);
    __syncthreads();
    await_predecessor();

    const size_t plane = blockIdx.x;
    const int lines = planes.lines.value, pitch = planes.line_pitch, kept = spectrum.kept;
    const int *charge = (const int *)mesh.charge + plane * (size_t)(y.size * z.size);
    const int *partner = charge + lines * z.size;
    fft_pass(
        z.outer, lines, planes.z_inner,
        [&](int line, int n2, int n1) {
            const int node = line * z.size + n2 + n1 * z.inner;
            return make_float2((float)charge[node], line + lines < y.size ? (float)partner[node] : 0);
        },
        [&](int line, int n2, int k1, float2 value) {
            first[n2 * pitch + line + k1 * z.inner * pitch] =
                twiddled(value, twiddle + z.twiddle_offset, k1, n2);
        });
    __syncthreads();
    fft_pass(
        z.inner, z.outer, planes.lines,
        [&](int k1, int line, int n2) { return first[k1 * z.inner * pitch + line + n2 * pitch]; },
        [&](int k1, int line, int k2, float2 value) {
            second[k1 * pitch + line + k2 * z.outer * pitch] = value;
        });
    __syncthreads();
    fft_pass(
        y.outer, y.inner, planes.kept,
        [&](int n2, int kz, int n1) {
            const int row = n2 + n1 * y.inner, line = row < lines ? row : row - lines;
            const float2 a = second[kz * pitch + line], b = second[(kz ? z.size - kz : 0) * pitch + line];
            return row < lines ? make_float2(a.x + b.x, a.y - b.y) : make_float2(a.y + b.y, b.x - a.x);
        },
        [&](int n2, int kz, int k1, float2 value) {
            first[n2 * kept + kz + k1 * y.inner * kept] = twiddled(value, twiddle + y.twiddle_offset, k1, n2);
        });
    __syncthreads();
    float2 *mode = spectrum.mode + plane * (size_t)spectrum.plane;
    fft_pass(
        y.inner, y.outer, planes.kept,
        [&](int k1, int kz, int n2) { return first[k1 * y.inner * kept + kz + n2 * kept]; },
        [&](int k1, int kz, int k2, float2 value) { mode[k1 * kept + kz + k2 * y.outer * kept] = value; });
}

/* A block owns COLUMNS columns along x, and clears a share of the charges. A thread stays with one column. */
static __global__ void __launch_bounds__(FFT_THREADS, 2)
    solve_columns(FftAxis x, const float2 *all_twiddles, Spectrum spectrum, Mesh mesh, DeviceSystem system,
                  const Geometry *geometry, bool with_sums)
{
    DYNAMIC_SHARED(float2, twiddle);
    float2 *const data = twiddle + x.size + threadIdx.x % COLUMNS;
    float *const modulus = (float *)(twiddle + x.size * (1 + 2 * COLUMNS));
    block_copy(twiddle, all_twiddles + x.twiddle_offset, x.size);
    block_copy(modulus, spectrum.moduli[0], x.size);
    const int index = (int)(blockIdx.x * COLUMNS + threadIdx.x % COLUMNS);
    const bool present = index < spectrum.plane;
    /* The cell is older than the kernel before this one. */
    const Column column = column_at(spectrum, *geometry, present ? index : 0, 0.5f / mesh.charge_scale);
    __syncthreads();
    await_predecessor();

    float2 *const mode = spectrum.mode + index;
    const int pitch = spectrum.plane;
    const int rows = present ? x.inner : 0;
    const Divisor columns = {COLUMNS, 0x80000000u / COLUMNS};
    fft_pass(
        x.outer, rows, columns, [&](int n2, int, int n1) { return mode[(n2 + n1 * x.inner) * pitch]; },
        [&](int n2, int, int k1, float2 value) {
            data[(n2 + k1 * x.inner) * COLUMNS] = twiddled(value, twiddle, k1, n2);
        });
    const int nodes = mesh.size[0] * mesh.size[1] * mesh.size[2];
    for (int k = thread_index(); 4 * k < nodes; k += (int)(gridDim.x * blockDim.x))
        ((uint4 *)mesh.charge)[k] = make_uint4(0, 0, 0, 0);
    __syncthreads();

    const int first_k1 = present ? (int)threadIdx.x / COLUMNS : x.outer, k1_step = (int)blockDim.x / COLUMNS;
    if (with_sums) { /* a pass of their own, which keeps the usual one short */
        ModeSums sums = {};
        fft_pass(
            x.inner, present ? x.outer : 0, columns,
            [&](int k1, int, int n2) { return data[(k1 * x.inner + n2) * COLUMNS]; },
            [&](int k1, int, int k2, float2 value) { data[(x.size + k1 + k2 * x.outer) * COLUMNS] = value; });
        __syncthreads();
        for (int k = (int)threadIdx.x / COLUMNS; k < x.size && present; k += k1_step)
            add_mode(sums, spectrum, column, k, data[(x.size + k) * COLUMNS],
                     influence_at(spectrum, column, k, modulus[k]));
        add_mode_sums(system, sums);
    }
    with_radix(x.inner, [&](auto constant) {
        constexpr int RADIX = decltype(constant)::value;
#pragma unroll 1
        for (int k1 = first_k1; k1 < x.outer; k1 += k1_step) {
            float2 v[RADIX];
#pragma unroll
            for (int n2 = 0; n2 < RADIX; n2++)
                v[n2] = data[(k1 * RADIX + n2) * COLUMNS];
            dft(v);
#pragma unroll
            for (int k2 = 0; k2 < RADIX; k2++) {
                const int k = k1 + k2 * x.outer;
                const PMEFloat influence = influence_at(spectrum, column, k, modulus[k]);
                v[k2] = make_float2(influence * v[k2].x, -influence * v[k2].y);
            }
            dft(v);
#pragma unroll
            for (int n2 = 0; n2 < RADIX; n2++)
                data[(k1 * RADIX + n2) * COLUMNS] = twiddled(v[n2], twiddle, n2, k1);
        }
    });
    __syncthreads();
    fft_pass(
        x.outer, rows, columns, [&](int n2, int, int k1) { return data[(n2 + k1 * x.inner) * COLUMNS]; },
        [&](int n2, int, int n1, float2 value) { mode[(n2 + n1 * x.inner) * pitch] = value; });
}

/* The reverse of transform_planes. */
static __global__ void __launch_bounds__(FFT_THREADS, 2)
    invert_planes(PlaneKernel planes, Mesh mesh, Spectrum spectrum)
{
    DYNAMIC_SHARED(float2, twiddle);
    const FftAxis y = planes.y, z = planes.z;
    float2 *const first = twiddle + y.size + z.size, *const second = first + planes.buffer;
    block_copy(twiddle, planes.twiddle, y.size + z.size);
    __syncthreads();
    await_predecessor();

    const size_t plane = blockIdx.x;
    const int lines = planes.lines.value, pitch = planes.line_pitch, kept = spectrum.kept,
              row_pitch = planes.row_pitch;
    const float2 *mode = spectrum.mode + plane * (size_t)spectrum.plane;
    fft_pass(
        y.inner, y.outer, planes.kept,
        [&](int k1, int kz, int k2) { return mode[k1 * kept + kz + k2 * y.outer * kept]; },
        [&](int k1, int kz, int n2, float2 value) {
            first[k1 * y.inner * kept + kz + n2 * kept] = twiddled(value, twiddle + y.twiddle_offset, n2, k1);
        });
    if (y.size % 2) /* the last line's missing row */
        for (int kz = (int)threadIdx.x; kz < kept; kz += (int)blockDim.x)
            second[y.size * row_pitch + kz] = make_float2(0, 0);
    __syncthreads();
    fft_pass(
        y.outer, y.inner, planes.kept,
        [&](int n2, int kz, int k1) { return first[n2 * kept + kz + k1 * y.inner * kept]; },
        [&](int n2, int kz, int n1, float2 value) {
            const bool own_mirror = kz == 0 || 2 * kz == z.size;
            second[n2 * row_pitch + kz + n1 * y.inner * row_pitch] =
                make_float2(value.x, own_mirror ? 0 : value.y);
        });
    __syncthreads();
    fft_pass(
        z.inner, z.outer, planes.lines,
        [&](int k1, int line, int k2) {
            const int k = k1 + k2 * z.outer, kz = min(k, z.size - k);
            const float2 a = second[line * row_pitch + kz], b = second[(line + lines) * row_pitch + kz];
            const float sign = k == kz ? 1 : -1;
            return make_float2(a.x - sign * b.y, b.x + sign * a.y);
        },
        [&](int k1, int line, int n2, float2 value) {
            first[k1 * z.inner * pitch + line + n2 * pitch] =
                twiddled(value, twiddle + z.twiddle_offset, n2, k1);
        });
    __syncthreads();
    float *potential = mesh.potential + plane * (size_t)(y.size * z.size),
          *partner = potential + lines * z.size;
    fft_pass(
        z.outer, lines, planes.z_inner,
        [&](int line, int n2, int k1) { return first[n2 * pitch + line + k1 * z.inner * pitch]; },
        [&](int line, int n2, int n1, float2 value) {
            const int node = line * z.size + n2 + n1 * z.inner;
            potential[node] = value.x;
            if (line + lines < y.size)
                partner[node] = value.y;
        });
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
    const Column column = column_at(spectrum, *geometry, min(index, spectrum.plane - 1), 1);
    ModeSums sums = {};
    for (int x = (int)blockIdx.y; x < spectrum.size[0] && index < spectrum.plane; x += (int)gridDim.y) {
        float2 &mode = spectrum.mode[x * spectrum.plane + index];
        const PMEFloat influence = influence_at(spectrum, column, x, spectrum.moduli[0][x]);
        if (with_sums)
            add_mode(sums, spectrum, column, x, mode, influence);
        mode = make_float2(influence * mode.x, influence * mode.y);
    }
    if (with_sums)
        add_mode_sums(system, sums);
}

/* ---- The host's side */

/* The most even pair of radices, the larger inside. Returns false if there is none. */
static bool plan_axis(FftAxis *axis, int size, int twiddle_offset)
{
    *axis = FftAxis{size, 0, 0, twiddle_offset};
    for (const int outer : FFT_RADICES)
        for (const int inner : FFT_RADICES)
            if (outer * inner == size && outer <= inner)
                *axis = FftAxis{size, outer, inner, twiddle_offset};
    return axis->outer != 0;
}

static int threads_for(int items)
{
    return ceil_div(ceil_div(items, ceil_div(items, FFT_THREADS)), WARP) * WARP;
}

static bool plan_own_kernels(Solver *solver, size_t shared_bytes_limit)
{
    const Spectrum &spectrum = solver->spectrum;
    const int nx = spectrum.size[0], ny = spectrum.size[1], nz = spectrum.size[2], lines = (ny + 1) / 2;
    PlaneKernel &planes = solver->planes;
    if (!plan_axis(&planes.z, nz, 0) || !plan_axis(&planes.y, ny, nz) || !plan_axis(&solver->x, nx, nz + ny))
        return false;
    planes.lines = divisor_of(lines);
    planes.kept = divisor_of(spectrum.kept);
    planes.z_inner = divisor_of(planes.z.inner);
    planes.line_pitch = lines | 1;
    planes.row_pitch = spectrum.kept | 1;
    planes.buffer = max(nz * planes.line_pitch, 2 * lines * planes.row_pitch);
    solver->plane_shape = shape(nx, threads_for(max(lines * planes.z.inner, spectrum.kept * planes.y.inner)),
                                (size_t)(ny + nz + 2 * planes.buffer) * sizeof(float2));
    solver->column_shape = shape(ceil_div(spectrum.plane, COLUMNS), threads_for(COLUMNS * solver->x.inner),
                                 (size_t)nx * ((1 + 2 * COLUMNS) * sizeof(float2) + sizeof(float)));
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
        launch(queue, solve_columns, solver->column_shape, solver->x, solver->planes.twiddle, spectrum, mesh,
               system, sites.geometry, with_sums);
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
