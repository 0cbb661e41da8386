#include "pme/reciprocal/solver_cuda.cuh"

#include <cufft.h>
#include <stdlib.h>

#include "pme/ewald.h"
#include "pme/reciprocal/solver_kernels_cuda.cuh"

struct Solver {
    Spectrum spectrum;
    bool own_kernels;
    AnyPlane planes;
    const float2 *twiddle; /* of z, y and x */
    Shape plane_shape, column_shape;
    FftAxis x;
    int library_plans; /* made so far */
    cufftHandle library_plan[2];
};

/* ---- Around cuFFT */

/* A thread owns a node. */
static __global__ void take_charges(Mesh mesh)
{
    grid_dependency_wait();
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
    grid_dependency_wait();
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

template <typename Use> static void with_plane(const Solver *solver, Use use)
{
    const AnyPlane &any = solver->planes;
    with_size<SquarePlane>(any.y.size == any.z.size ? any.y.size : 0, any, use);
}

template <typename Use> static void with_x_axis(const Solver *solver, Use use)
{
    with_size<FixedAxis>(solver->x.size, solver->x, use);
}

/* Returns false if no pair of radices fits. */
static bool plan_axis(FftAxis *axis, int size)
{
    const int outer = outer_radix(size);
    *axis = FftAxis{size, outer, outer ? size / outer : 0};
    return outer != 0;
}

static int threads_for(int items)
{
    return ceil_div(ceil_div(items, ceil_div(items, FFT_THREADS)), WARP) * WARP;
}

static bool plan_own_kernels(Solver *solver, size_t shared_bytes_limit)
{
    const Spectrum &spectrum = solver->spectrum;
    const int nx = spectrum.size[0], ny = spectrum.size[1], nz = spectrum.size[2], lines = (ny + 1) / 2;
    AnyPlane &planes = solver->planes;
    if (!plan_axis(&planes.z, nz) || !plan_axis(&planes.y, ny) || !plan_axis(&solver->x, nx))
        return false;
    planes.lines = divisor_of(lines);
    planes.kept = divisor_of(spectrum.kept);
    planes.z_inner = divisor_of(planes.z.inner);
    solver->plane_shape = shape(nx, threads_for(max(lines * planes.z.inner, spectrum.kept * planes.y.inner)),
                                (size_t)(ny + nz + 2 * buffers_for(planes).elements) * sizeof(float2));
    solver->column_shape = shape(ceil_div(spectrum.plane, COLUMNS), threads_for(COLUMNS * solver->x.inner),
                                 (size_t)nx * ((1 + 2 * COLUMNS) * sizeof(float2) + sizeof(float)));
    return solver->plane_shape.shared_bytes <= shared_bytes_limit &&
           solver->column_shape.shared_bytes <= shared_bytes_limit;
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
    const bw_status status = arena_upload(arena, &solver->twiddle, twiddle, count, error);
    free(twiddle);
    TRY(status);

    /* The limit, not this solver's need: the attribute is shared by all contexts on the GPU. */
    cudaError_t result = cudaSuccess;
    const auto allow = [&](auto kernel) {
        if (result == cudaSuccess)
            result = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          (int)shared_bytes_limit);
    };
    with_plane(solver, [&](auto plane) {
        allow(transform_planes<decltype(plane)>);
        allow(invert_planes<decltype(plane)>);
    });
    with_x_axis(solver, [&](auto x) { allow(solve_columns<decltype(x)>); });
    return cuda_status(result, "cudaFuncSetAttribute", error);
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

void solver_enqueue(const Solver *solver, const Mesh &mesh, const DeviceSystem &system,
                    const SortedAtoms &sorted, bool with_sums, Queue *queue)
{
    const Spectrum &spectrum = solver->spectrum;
    queue_stage(queue, "FFT and solve");
    if (solver->own_kernels) {
        with_plane(solver, [&](auto plane) {
            launch(queue, transform_planes<decltype(plane)>, solver->plane_shape, plane, solver->twiddle,
                   mesh, spectrum);
        });
        with_x_axis(solver, [&](auto x) {
            launch(queue, solve_columns<decltype(x)>, solver->column_shape, x,
                   solver->twiddle + mesh.size[1] + mesh.size[2], spectrum, mesh, system, sorted.geometry,
                   with_sums);
        });
        with_plane(solver, [&](auto plane) {
            launch(queue, invert_planes<decltype(plane)>, solver->plane_shape, plane, solver->twiddle, mesh,
                   spectrum);
        });
        return;
    }
    const cufftHandle forward = solver->library_plan[0], backward = solver->library_plan[1];
    launch(queue, take_charges, shape_for((long long)mesh.size[0] * mesh.size[1] * mesh.size[2], 256), mesh);
    note_library(queue, cufftSetStream(forward, queue->stream));
    note_library(queue, cufftExecR2C(forward, mesh.potential, spectrum.mode));
    launch(queue, apply_influence, shape(dim3(ceil_div(spectrum.plane, 256), ceil_div(mesh.size[0], 8)), 256),
           spectrum, system, sorted.geometry, with_sums);
    note_library(queue, cufftSetStream(backward, queue->stream));
    note_library(queue, cufftExecC2R(backward, spectrum.mode, mesh.potential));
}
