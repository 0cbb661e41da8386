/* The solver's three kernels for small grids. They transform two real rows as one complex line, and invert by
 * a forward transform of the complex conjugate, whose real result is the same. */
#ifndef BW_PME_RECIPROCAL_SMALL_KERNELS_CUDA_CUH
#define BW_PME_RECIPROCAL_SMALL_KERNELS_CUDA_CUH

#include <type_traits>

#include "pme/reciprocal/fft_cuda.cuh"
#include "pme/reciprocal/influence_cuda.cuh"
#include "pme/reciprocal/mesh_cuda.cuh"

constexpr int FFT_THREADS = 384;
constexpr int SQUARE_PLANE_THREADS = 512; /* whose kernels need fewer registers */
constexpr int COLUMNS = 16;               /* per block: one 128-byte line of each plane */

/* Line n of a plane holds row n as its real part and row n + lines, if there is one, as its imaginary part.
 */
struct AnyPlane {
    FftAxis y, z;
    Divisor lines, kept, z_inner;
};

/* The same at compile time. A pass of a small grid is short, so its index arithmetic and its choice of radix
 * count. */
template <int SIZE> struct SquarePlane {
    FixedAxis<SIZE> y, z;
    Constant<(SIZE + 1) / 2> lines;
    Constant<SIZE / 2 + 1> kept;
    Constant<SIZE / FixedAxis<SIZE>::OUTER> z_inner;
};

template <typename Plane> constexpr int PLANE_THREADS = SQUARE_PLANE_THREADS;
template <> constexpr int PLANE_THREADS<AnyPlane> = FFT_THREADS;

/* Whether a kernel copies its tables to shared memory before it loads its data, and not along with them.
 * Kernels for any size have no registers for the latter. */
template <typename Sizes>
constexpr bool PREPARES_FIRST =
    STARTS_EARLY || std::is_same_v<Sizes, AnyPlane> || std::is_same_v<Sizes, FftAxis>;

/* Both pitches are odd, against bank conflicts. */
struct PlaneBuffers {
    int line_pitch, row_pitch;
    int elements; /* in each of the two */
};

template <typename Plane> BW_INLINE PlaneBuffers buffers_for(const Plane &plane)
{
    const int line_pitch = plane.lines.value | 1, row_pitch = plane.kept.value | 1;
    return PlaneBuffers{line_pitch, row_pitch,
                        max(plane.z.size * line_pitch, 2 * plane.lines.value * row_pitch)};
}

template <typename T> DEVICE_INLINE void block_copy(T *to, const T *from, int count)
{
    for (int k = (int)threadIdx.x; k < count; k += (int)blockDim.x)
        to[k] = from[k];
}

struct PlaneMemory {
    const float2 *z_twiddle, *y_twiddle;
    float2 *first, *second;
};

/* Lays out the block's shared memory, and awaits the kernel before. */
template <typename Plane>
DEVICE_INLINE PlaneMemory begin_plane(const Plane &planes, const float2 *all_twiddles)
{
    DYNAMIC_SHARED(float2, twiddle);
    float2 *const first = twiddle + planes.y.size + planes.z.size;
    if (PREPARES_FIRST<Plane>) {
        block_copy(twiddle, all_twiddles, planes.y.size + planes.z.size);
        __syncthreads();
    }
    grid_dependency_wait();
    float2 *const second = first + buffers_for(planes).elements;
    /* Otherwise the first pass brings the one table of both axes into the cache. */
    return PREPARES_FIRST<Plane> ? PlaneMemory{twiddle, twiddle + planes.z.size, first, second}
                                 : PlaneMemory{all_twiddles, all_twiddles, first, second};
}

/* A block owns a plane. The modes come out times twice the charge scale. */
template <typename Plane>
static __global__ void __launch_bounds__(PLANE_THREADS<Plane>, 2)
    transform_planes(Plane planes, const float2 *all_twiddles, Mesh mesh, Spectrum spectrum)
{
    launch_dependents(); /* so that the columns' blocks find places before the pair kernel has taken all */
    const PlaneMemory memory = begin_plane(planes, all_twiddles);
    float2 *const first = memory.first, *const second = memory.second;
    const auto y = planes.y, z = planes.z;
    const int lines = planes.lines.value, pitch = buffers_for(planes).line_pitch, kept = planes.kept.value;
    const int *charge = (const int *)mesh.charge + blockIdx.x * (unsigned)(y.size * z.size);
    const int *partner = charge + lines * z.size;
    unsigned excess = 0;
    fft_pass(
        z.outer, lines, planes.z_inner,
        [&](int line, int n2, int n1) {
            const int node = line * z.size + n2 + n1 * z.inner;
            const int a = charge[node], b = line + lines < y.size ? partner[node] : 0;
            excess |= node_excess((unsigned)a) | node_excess((unsigned)b);
            return make_float2((float)a, (float)b);
        },
        [&](int line, int n2, int k1, float2 value) {
            first[n2 * pitch + line + k1 * z.inner * pitch] = twiddled(value, memory.z_twiddle, k1, n2);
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
            first[n2 * kept + kz + k1 * y.inner * kept] = twiddled(value, memory.y_twiddle, k1, n2);
        });
    __syncthreads();
    float2 *mode = spectrum.mode + blockIdx.x * (unsigned)spectrum.plane;
    fft_pass(
        y.inner, y.outer, planes.kept,
        [&](int k1, int kz, int n2) { return first[k1 * y.inner * kept + kz + n2 * kept]; },
        [&](int k1, int kz, int k2, float2 value) { mode[k1 * kept + kz + k2 * y.outer * kept] = value; });
    check_node_charge(mesh, excess);
}

/* What column_at needs of the cell, for a kernel that has not yet waited. The cell is older than the two
 * kernels before, but this multiprocessor's cache may hold one older still. */
DEVICE_INLINE Geometry load_cell_early(const Geometry *geometry)
{
    Geometry cell = {};
    BW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const float3 *const row = &geometry->reciprocal[axis];
        cell.reciprocal[axis] = make_float3(__ldcg(&row->x), __ldcg(&row->y), __ldcg(&row->z));
    }
    cell.volume = __ldcg(&geometry->volume);
    return cell;
}

/* A block owns COLUMNS columns along x, and clears a share of the charges. A thread stays with one column. */
template <typename Axis, bool IS_PROLATE>
static __global__ void __launch_bounds__(FFT_THREADS, 2)
    solve_columns(Axis x, const float2 *__restrict__ x_twiddle, Spectrum spectrum, Mesh mesh,
                  DeviceSystem system, const Geometry *geometry, bool with_sums)
{
    spectrum.is_prolate = IS_PROLATE; /* a constant, so no mode has a branch */
    DYNAMIC_SHARED(float2, twiddle);
    float2 *const data = twiddle + x.size + threadIdx.x % COLUMNS;
    float *const modulus = (float *)(twiddle + x.size * (1 + 2 * COLUMNS));
    const Geometry cell = load_cell_early(geometry);
    const int index = (int)(blockIdx.x * COLUMNS + threadIdx.x % COLUMNS);
    const bool present = index < spectrum.plane;
    const int own_x = min((int)threadIdx.x, x.size - 1); /* a block has a thread for each */
    const float2 own_twiddle = x_twiddle[own_x], moduli = column_moduli(spectrum, present ? index : 0);
    const float own_modulus = __ldg(spectrum.moduli[0] + own_x), charge_scale = __ldg(mesh.charge_scale);
    const auto share_tables = [&] {
        if (own_x == (int)threadIdx.x) {
            twiddle[own_x] = own_twiddle;
            modulus[own_x] = own_modulus;
        }
        __syncthreads();
        return column_at(spectrum, cell, present ? index : 0, moduli, 0.5f * fast_inverse(charge_scale));
    };
    Column column = PREPARES_FIRST<Axis> ? share_tables() : Column{};
    grid_dependency_wait();

    float2 *const mode = spectrum.mode + index;
    const int pitch = spectrum.plane;
    const int rows = present ? (int)x.inner : 0;
    const Constant<COLUMNS> columns = {};
    fft_pass(
        x.outer, rows, columns, [&](int n2, int, int n1) { return mode[(n2 + n1 * x.inner) * pitch]; },
        [&](int n2, int, int k1, float2 value) {
            data[(n2 + k1 * x.inner) * COLUMNS] =
                twiddled(value, PREPARES_FIRST<Axis> ? twiddle : x_twiddle, k1, n2);
        });
    const int nodes = mesh.planes * mesh.size[1] * mesh.size[2];
    for (int k = thread_index(); 4 * k < nodes; k += (int)(gridDim.x * blockDim.x))
        ((uint4 *)mesh.charge)[k] = make_uint4(0, 0, 0, 0);
    if (PREPARES_FIRST<Axis>)
        __syncthreads();
    else
        column = share_tables();

    const int first_k1 = present ? (int)threadIdx.x / COLUMNS : (int)x.outer,
              k1_step = (int)blockDim.x / COLUMNS;
    if (with_sums) { /* a pass of their own, which keeps the usual one short */
        ModeSums sums = {};
        fft_pass(
            x.inner, present ? (int)x.outer : 0, columns,
            [&](int k1, int, int n2) { return data[(k1 * x.inner + n2) * COLUMNS]; },
            [&](int k1, int, int k2, float2 value) { data[(x.size + k1 + k2 * x.outer) * COLUMNS] = value; });
        __syncthreads();
        for (int k = (int)threadIdx.x / COLUMNS; k < x.size && present; k += k1_step)
            add_mode(sums, system, spectrum, column, k, data[(x.size + k) * COLUMNS],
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
template <typename Plane>
static __global__ void __launch_bounds__(PLANE_THREADS<Plane>, 2)
    invert_planes(Plane planes, const float2 *all_twiddles, Mesh mesh, Spectrum spectrum)
{
    const PlaneMemory memory = begin_plane(planes, all_twiddles);
    float2 *const first = memory.first, *const second = memory.second;
    const auto y = planes.y, z = planes.z;
    const size_t plane = blockIdx.x;
    const int lines = planes.lines.value, pitch = buffers_for(planes).line_pitch, kept = planes.kept.value,
              row_pitch = buffers_for(planes).row_pitch;
    const float2 *mode = spectrum.mode + plane * (size_t)spectrum.plane;
    fft_pass(
        y.inner, y.outer, planes.kept,
        [&](int k1, int kz, int k2) { return mode[k1 * kept + kz + k2 * y.outer * kept]; },
        [&](int k1, int kz, int n2, float2 value) {
            first[k1 * y.inner * kept + kz + n2 * kept] = twiddled(value, memory.y_twiddle, n2, k1);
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
            first[k1 * z.inner * pitch + line + n2 * pitch] = twiddled(value, memory.z_twiddle, n2, k1);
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

#endif
