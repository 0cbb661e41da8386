/* From a mesh's charges to its potential: FFT, influence function, inverse FFT. It goes in three stages: the
 * planes along z and y; the columns along x, with the influence function and their inverse; the planes again.
 *
 * A small grid takes one kernel a stage, since launches bound its time. Any other takes one kernel an axis.
 * Each line has the same operations wherever it is transformed, so GPUs may share out the planes, and the
 * columns by rows of y, and pass the modes between the stages. */
#ifndef BW_PME_RECIPROCAL_SOLVER_CUDA_CUH
#define BW_PME_RECIPROCAL_SOLVER_CUDA_CUH

#include "pme/reciprocal/influence_cuda.cuh"
#include "pme/reciprocal/mesh_cuda.cuh"

/* The modes of this GPU's planes, as one block [x][y][z] for each part of the rows. */
struct PlaneModes {
    float2 *mode;
    int planes, rows, part_rows, pitch;
};

BW_INLINE Range rows_of_part(const PlaneModes &modes, int part)
{
    return Range{min(part * modes.part_rows, modes.rows), min((part + 1) * modes.part_rows, modes.rows)};
}

/* Row y of a plane begins at mode[first + plane * per_plane]. */
struct RowPlace {
    int first, per_plane;
};

DEVICE_INLINE RowPlace row_place(const PlaneModes &modes, int y)
{
    const Range rows = y < modes.part_rows ? Range{0, modes.part_rows} /* which spares one GPU the division */
                                           : rows_of_part(modes, y / modes.part_rows);
    return RowPlace{(rows.first * modes.planes + y - rows.first) * modes.pitch,
                    (rows.end - rows.first) * modes.pitch};
}

struct Solver {
    PlaneModes of_planes[2]; /* the charges' and the potential's, in the same memory */
    Spectrum of_columns;     /* with one part, the same memory */
    struct SmallGrid *small; /* one of these two is NULL */
    struct LargeGrid *large;
};

/* `solver` starts zeroed, and needs solver_destroy even after a failure. It holds no planes yet. */
bw_status solver_create(Solver *solver, const Mesh &mesh, const Settings *settings, Arena *arena,
                        Error *error);
void solver_destroy(Solver *solver);

/* Makes room for the mesh's planes, and for one of `parts` of the rows. With several parts, the columns are
 * followed by room for order - 1 more planes. */
bw_status solver_hold(Solver *solver, const Mesh &mesh, int part, int parts, Arena *arena, Error *error);

/* Together they leave the charges of those planes zero. `with_sums`: the reciprocal energy and virial too. */
void solver_enqueue_planes(const Solver &solver, const Mesh &mesh, Queue *queue);
void solver_enqueue_columns(const Solver &solver, const Mesh &mesh, const DeviceSystem &system,
                            const Geometry *geometry, bool with_sums, Queue *queue);
void solver_enqueue_inverse(const Solver &solver, const Mesh &mesh, Queue *queue);

#endif
