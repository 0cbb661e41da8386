/* The reciprocal sum among ranks on the GPU: charges to the owners of their planes, the FFT's two transposes,
 * and the potential back to whoever gathers from it. */
#include "domdec/domain_cuda.cuh"

constexpr int ROW_THREADS = 256;

enum RowStage {
    PACK_CHARGES,
    UNPACK_CHARGES,
    PACK_POTENTIAL,
    UNPACK_POTENTIAL
};

/* A warp owns a row of the list. */
template <RowStage STAGE>
static __global__ void __launch_bounds__(ROW_THREADS)
    trade_rows(Mesh mesh, const int *list, int count, unsigned *parcels)
{
    constexpr int BATCH = 4; /* words that a lane has in flight */
    grid_dependency_wait();
    const int entry = thread_index() / WARP, row = entry < count ? list[entry] : -1, size = mesh.size[2];
    if (row < 0)
        return;
    const int held_row = wrapped(row - mesh.first_plane * mesh.size[1], mesh.size[0] * mesh.size[1]);
    unsigned *const node =
        (STAGE <= UNPACK_CHARGES ? mesh.charge : (unsigned *)mesh.potential) + (size_t)held_row * size;
    unsigned *const word = parcels + (size_t)entry * size;
    const bool packs = STAGE == PACK_CHARGES || STAGE == PACK_POTENTIAL;
    for (int first = (int)threadIdx.x % WARP; first < size; first += BATCH * WARP) {
        unsigned value[BATCH] = {};
        BW_UNROLL
        for (int b = 0; b < BATCH; b++)
            value[b] = (packs ? node : word)[min(first + b * WARP, size - 1)];
        BW_UNROLL
        for (int b = 0; b < BATCH; b++) {
            const int z = first + b * WARP;
            if (z < size && STAGE != UNPACK_CHARGES)
                (packs ? word : node)[z] = value[b];
            if (z < size && value[b] != 0 && STAGE == PACK_CHARGES)
                node[z] = 0;
            if (z < size && value[b] != 0 && STAGE == UNPACK_CHARGES && mesh.audits)
                check_node_charge(mesh, add_to_node(node + z, value[b]));
            else if (z < size && value[b] != 0 && STAGE == UNPACK_CHARGES)
                atomicAdd(node + z, value[b]);
        }
    }
}

template <RowStage STAGE>
static void enqueue_rows(const DomainCuda *domain, const HaloSide &side, Queue *queue)
{
    const HaloList &list = side.list[HALO_ROWS];
    const int count = list.first[comm_of(domain->ranks)->size];
    queue_stage(queue, "grid halo");
    launch(queue, trade_rows<STAGE>, shape_for((long long)count * WARP, ROW_THREADS), *domain->parts.mesh,
           list.item, count, (unsigned *)side.row_parcels);
}

static Parcels rows_of(const DomainCuda *domain, const HaloSide &side)
{
    Parcels parcels = {side.row_parcels, {}};
    for (int rank = 0; rank <= comm_of(domain->ranks)->size; rank++)
        parcels.start[rank] =
            (size_t)side.list[HALO_ROWS].first[rank] * domain->parts.mesh->size[2] * sizeof(float);
    return parcels;
}

void grid_enqueue_solve(const DomainCuda *domain, bool with_sums, Queue *queue)
{
    RanksCuda *ranks = domain->ranks;
    const Mesh &mesh = *domain->parts.mesh;
    const Solver &solver = *domain->parts.solver;
    const PlaneModes &modes = solver.of_planes;
    const Parcels imported = rows_of(domain, domain->imports), exported = rows_of(domain, domain->exports);
    Parcels planes = {(char *)modes.mode, {}}, columns = {(char *)solver.of_columns.mode, {}};
    for (int rank = 0; rank < comm_of(ranks)->size; rank++) {
        planes.start[rank + 1] =
            (size_t)rows_of_part(modes, rank).end * modes.planes * modes.pitch * sizeof(float2);
        columns.start[rank + 1] = (size_t)shares_range(ranks->shares, rank, mesh.size[0]).end *
                                  solver.of_columns.plane * sizeof(float2);
    }
    enqueue_rows<PACK_CHARGES>(domain, domain->imports, queue);
    ranks_enqueue_exchange(ranks, imported, exported, queue);
    enqueue_rows<UNPACK_CHARGES>(domain, domain->exports, queue);
    solver_enqueue_planes(solver, mesh, queue);
    ranks_enqueue_exchange(ranks, planes, columns, queue);
    solver_enqueue_columns(solver, mesh, *domain->parts.system, domain->parts.sorted->geometry, with_sums,
                           queue);
    ranks_enqueue_exchange(ranks, columns, planes, queue);
    solver_enqueue_inverse(solver, mesh, queue);
    enqueue_rows<PACK_POTENTIAL>(domain, domain->exports, queue);
    ranks_enqueue_exchange(ranks, exported, imported, queue);
    enqueue_rows<UNPACK_POTENTIAL>(domain, domain->imports, queue);
}
