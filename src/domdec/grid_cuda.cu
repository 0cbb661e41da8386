/* The reciprocal sum among ranks on the GPU: the FFT's two transposes. The second also brings each rank the
 * planes that follow its own, so no charge or potential needs a message of its own. */
#include "domdec/domain_cuda.cuh"

constexpr int REPEAT_THREADS = 256;

/* A thread owns a mode. The planes that follow the last are the first. */
static __global__ void repeat_first_planes(Spectrum spectrum, int modes)
{
    grid_dependency_wait();
    if (thread_index() < modes)
        spectrum.mode[(size_t)spectrum.size[0] * spectrum.plane + thread_index()] =
            spectrum.mode[thread_index()];
}

static Parcels by_rows(const PlaneModes &modes, int ranks)
{
    Parcels parcels = {(char *)modes.mode, {}, 0};
    for (int rank = 0; rank < ranks; rank++)
        parcels.start[rank + 1] =
            (size_t)rows_of_part(modes, rank).end * modes.planes * modes.pitch * sizeof(float2);
    return parcels;
}

static Parcels by_planes(const Spectrum &spectrum, const Shares *shares, int further_planes)
{
    const size_t plane_bytes = spectrum.plane * sizeof(float2);
    Parcels parcels = {(char *)spectrum.mode, {}, further_planes * plane_bytes};
    for (int rank = 0; rank < shares->comm->size; rank++)
        parcels.start[rank + 1] = shares_range(shares, rank, spectrum.size[0]).end * plane_bytes;
    return parcels;
}

void grid_enqueue_solve(const DomainCuda *domain, bool with_sums, Queue *queue)
{
    RanksCuda *ranks = domain->ranks;
    const Mesh &mesh = *domain->parts.mesh;
    const Solver &solver = *domain->parts.solver;
    const Spectrum &columns = solver.of_columns;
    const int size = comm_of(ranks)->size, repeated = (mesh.order - 1) * columns.plane;
    solver_enqueue_planes(solver, mesh, queue);
    ranks_enqueue_exchange(ranks, by_rows(solver.of_planes[0], size), by_planes(columns, ranks->shares, 0),
                           queue);
    solver_enqueue_columns(solver, mesh, *domain->parts.system, domain->parts.sorted->geometry, with_sums,
                           queue);
    launch(queue, repeat_first_planes, shape_for(repeated, REPEAT_THREADS), columns, repeated);
    ranks_enqueue_exchange(ranks, by_planes(columns, ranks->shares, mesh.order - 1),
                           by_rows(solver.of_planes[1], size), queue);
    solver_enqueue_inverse(solver, mesh, queue);
}
