#include "pme/reciprocal/solver_cuda.cuh"

#include <stdlib.h>

#include "pme/ewald.h"
#include "pme/reciprocal/grids_cuda.cuh"

constexpr int SECTOR_MODES = 4; /* a large grid's rows begin on whole sectors of memory */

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

bw_status solver_create(Solver *solver, const Mesh &mesh, const Settings *settings, Arena *arena,
                        Error *error)
{
    Spectrum &spectrum = solver->of_columns;
    for (int axis = 0; axis < 3; axis++) {
        spectrum.size[axis] = mesh.size[axis];
        TRY(upload_moduli(&spectrum, settings, axis, arena, error));
    }
    spectrum.pitch = spectrum.kept = mesh.size[2] / 2 + 1;
    spectrum_set_splitting(&spectrum, settings);
    TRY(small_grid_create(mesh.size, arena, &solver->small, error));
    if (solver->small)
        return BW_OK;
    spectrum.pitch = ceil_div(spectrum.kept, SECTOR_MODES) * SECTOR_MODES;
    return large_grid_create(mesh.size, arena, &solver->large, error);
}

void solver_destroy(Solver *solver)
{
    free(solver->small);
    free(solver->large);
}

bw_status solver_hold(Solver *solver, const Mesh &mesh, int part, int parts, Arena *arena, Error *error)
{
    Spectrum &spectrum = solver->of_columns;
    PlaneModes &modes = solver->of_planes[1];
    if (modes.mode && modes.planes == mesh.potential_planes)
        return BW_OK;
    modes = PlaneModes{modes.mode, mesh.potential_planes, spectrum.size[1], ceil_div(spectrum.size[1], parts),
                       spectrum.pitch};
    const Range rows = rows_of_part(modes, part);
    spectrum.first_row = rows.first < rows.end ? rows.first : 0;
    spectrum.plane = (rows.end - rows.first) * spectrum.pitch;
    TRY(arena_replace(arena, &modes.mode, (size_t)modes.planes * modes.rows * modes.pitch, FILL_ZERO, error));
    solver->of_planes[0] = modes;
    solver->of_planes[0].planes = mesh.planes;
    if (parts == 1)
        spectrum.mode = modes.mode;
    else if (!spectrum.mode)
        TRY(arena_allocate(arena, &spectrum.mode,
                           (size_t)(spectrum.size[0] + mesh.order - 1) * spectrum.plane, FILL_ZERO, error));
    return solver->small ? small_grid_hold(solver->small, modes, arena, error) : BW_OK;
}

static void enqueue_planes(const Solver &solver, const Mesh &mesh, bool is_inverse, Queue *queue)
{
    if (mesh.planes == 0)
        return;
    queue_stage(queue, "FFT and solve");
    (solver.small ? small_grid_enqueue_planes : large_grid_enqueue_planes)(solver, mesh, is_inverse, queue);
}

void solver_enqueue_planes(const Solver &solver, const Mesh &mesh, Queue *queue)
{
    enqueue_planes(solver, mesh, false, queue);
}

void solver_enqueue_columns(const Solver &solver, const Mesh &mesh, const DeviceSystem &system,
                            const Geometry *geometry, bool with_sums, Queue *queue)
{
    queue_stage(queue, "FFT and solve");
    (solver.small ? small_grid_enqueue_columns : large_grid_enqueue_columns)(solver, mesh, system, geometry,
                                                                             with_sums, queue);
}

void solver_enqueue_inverse(const Solver &solver, const Mesh &mesh, Queue *queue)
{
    enqueue_planes(solver, mesh, true, queue);
}
