/* The perturbed atoms on PME's grids, on the GPU; alchemy_parts.h has the formulas. A second grid either
 * holds the table of alchemy_difference_cuda.cuh, or takes D itself at each step. */
#include "force/alchemy_difference_cuda.cuh"

/* The pairs of more charges would be more work than an FFT. */
constexpr int TABLE_MOST_CHARGES = 160;
constexpr unsigned UNIT_COUNTS = NODE_CHARGE_LIMIT / 2;

/* A spline at one of its nodes. */
struct NodeWeight {
    int node;
    float weight, slope;
};

DEVICE_INLINE NodeWeight node_weight(unsigned coordinate, int size, int order, int k)
{
    const Spline spline = spline_of(coordinate, size, order);
    NodeWeight at = {wrapped(last_node(coordinate, size) - (order - 1) + k, size), 0, 0};
    BW_UNROLL
    for (int j = 0; j < PME_MAX_ORDER; j++)
        at = NodeWeight{at.node, fmaf((float)(j == k), spline.weight[j], at.weight),
                        fmaf((float)(j == k), spline.slope[j], at.slope)};
    return at;
}

DEVICE_INLINE NodeWeight weight_from_lane(NodeWeight own, int lane)
{
    return NodeWeight{__shfl_sync(ALL_LANES, own.node, lane), __shfl_sync(ALL_LANES, own.weight, lane),
                      __shfl_sync(ALL_LANES, own.slope, lane)};
}

/* The lanes of a warp share a charge's nodes, and call visit(node, weight, slopes) for each. Each lane first
 * works out one node of one axis. */
template <typename Visit> DEVICE_INLINE void for_each_node(const Mesh &mesh, uint4 place, Visit visit)
{
    const int order = mesh.order, nodes = order * order * order, lane = (int)threadIdx.x % WARP,
              axis = lane / order;
    const NodeWeight own = node_weight(axis == 0   ? place.x
                                       : axis == 1 ? place.y
                                                   : place.z,
                                       axis == 0   ? mesh.size[0]
                                       : axis == 1 ? mesh.size[1]
                                                   : mesh.size[2],
                                       order, lane % order);
    BW_KEEP_LOOP
    for (int k = lane; k - lane < nodes; k += WARP) {
        const NodeWeight x = weight_from_lane(own, k / (order * order)),
                         y = weight_from_lane(own, order + k / order % order),
                         z = weight_from_lane(own, 2 * order + k % order);
        if (k >= nodes)
            break;
        const int plane =
            wrapped(first_plane_at(mesh, place.x, order) + k / (order * order), mesh.potential_planes);
        visit(
            (plane * mesh.size[1] + y.node) * mesh.size[2] + z.node, x.weight * y.weight * z.weight,
            vec(x.slope * y.weight * z.weight, x.weight * y.slope * z.weight, x.weight * y.weight * z.slope));
    }
}

static __global__ void place_unit_charge(Mesh mesh)
{
    grid_dependency_wait();
    *mesh.charge = UNIT_COUNTS;
}

/* A warp owns a charge. */
static __global__ void spread_differences(Mesh mesh, DeviceSystem system,
                                          DeviceList<ChargeDifference> differences)
{
    grid_dependency_wait();
    if (thread_index() / WARP >= differences.count)
        return;
    const ChargeDifference own = differences.item[thread_index() / WARP];
    for_each_node(mesh, fractional_of(system, own.particle), [&](int node, float weight, Vec) {
        const int counts = __float2int_rn(own.charge * *mesh.charge_scale * weight);
        check_node_charge(mesh, add_to_node(mesh.charge + node, (unsigned)counts));
    });
}

/* One warp. It adds the virial that the solver has left in `sums`, and clears them. */
DEVICE_INLINE void move_virial(const DeviceSystem &system, ForceSums *sums, double weight)
{
    static_assert(SUM_COPIES == WARP, "a lane owns a copy");
    ForceSums &copy = sums[threadIdx.x];
    copy.energy[ENERGY_COULOMB] = Sum{};
    BW_KEEP_LOOP
    for (int k = 0; k < TENSOR_SIZE; k++) {
        const Sum carried = sum_carried(copy.virial[k]),
                  total = {warp_sum(carried.low), warp_sum(carried.high)};
        copy.virial[k] = Sum{};
        if (threadIdx.x == 0)
            atomic_sum_add(&system.sums->virial[k], weight * sum_value(total));
    }
}

/* A warp owns one of the first `charges`. `solver_sums` is NULL without a virial. */
static __global__ void gather_differences(const __grid_constant__ AlchemyTables tables, Mesh mesh,
                                          Atoms atoms, int charges, bool with_energy, ForceSums *solver_sums)
{
    grid_dependency_wait();
    const double w = tables.weights->progress;
    if (solver_sums && thread_index() < WARP)
        move_virial(atoms.system, solver_sums, w * (1 - w));
    if (thread_index() / WARP >= charges)
        return;
    const ChargeDifference own = tables.differences.item[thread_index() / WARP];
    float potential = 0;
    Vec slope = vec(0, 0, 0);
    for_each_node(mesh, fractional_of(atoms.system, own.particle), [&](int node, float weight, Vec slopes) {
        potential += weight * mesh.potential[node];
        slope = vec_add_scaled(slope, slopes, mesh.potential[node]);
    });
    slope = vec_scale(vec(warp_sum(slope.x), warp_sum(slope.y), warp_sum(slope.z)),
                      (float)(w * (1 - w)) * own.charge);
    if (threadIdx.x % WARP == 0)
        add_force(atoms.system, own.particle, force_from_slopes(mesh, *atoms.sorted.geometry, slope));
    if (with_energy)
        add_difference_energy(tables, atoms.system, 0.5f * own.charge * potential);
}

/* A warp owns a charge, if this rank gathers it. */
static __global__ void read_mixed_potential(Mesh mesh, SortedAtoms sorted,
                                            DeviceList<ChargeDifference> differences, AlchemySums *sums)
{
    grid_dependency_wait();
    if (thread_index() / WARP >= differences.count)
        return;
    const ChargeDifference own = differences.item[thread_index() / WARP];
    const int sorted_index = sorted.sorted_index_of[own.particle];
    if (sorted_index >= sorted.count ||
        first_plane_at(mesh, sorted.fractional[sorted_index].x, mesh.order) >= mesh.planes)
        return;
    float potential = 0;
    for_each_node(mesh, sorted.fractional[sorted_index],
                  [&](int node, float weight, Vec) { potential += weight * mesh.potential[node]; });
    add_each(&sums->linear, own.charge * potential);
}

bw_status difference_grid_create(const ForceCuda *forces, Error *error)
{
    AlchemyCuda *alchemy = forces->alchemy;
    DifferenceGrid &grid = alchemy->grid;
    const Settings *settings = forces->settings;
    const int charges = alchemy->tables.differences.count, planes = settings->pme.grid[0];
    if (charges == 0 || !alchemy->is_first_rank)
        return BW_OK;
    grid.is_table = charges <= TABLE_MOST_CHARGES && settings->pme.order == TABLE_ORDER &&
                    settings->dynamics.barostat != BAROSTAT_BERENDSEN;
    TRY(mesh_create(&grid.mesh, alchemy->parts.whole, settings, forces->atoms.system.status, forces->arena,
                    error));
    const float unit_counts = UNIT_COUNTS;
    TRY(arena_upload(forces->arena, &grid.unit_scale, &unit_counts, 1, error));
    TRY(solver_create(&grid.solver, grid.mesh, settings, forces->arena, error));
    TRY(mesh_hold(&grid.mesh, Range{0, planes}, forces->arena, error));
    TRY(solver_hold(&grid.solver, grid.mesh, 0, 1, forces->arena, error));
    return arena_allocate(forces->arena, &grid.sums, SUM_COPIES, FILL_ZERO, error);
}

/* To the modes of the potential. */
static void enqueue_solve(const ForceCuda *forces, const Mesh &mesh, bool with_sums, Queue *queue)
{
    const DifferenceGrid &grid = forces->alchemy->grid;
    DeviceSystem system = forces->atoms.system;
    system.sums = grid.sums;
    solver_enqueue_planes(grid.solver, mesh, queue);
    solver_enqueue_columns(grid.solver, mesh, system, forces->atoms.sorted.geometry, with_sums, queue);
}

void alchemy_cuda_follow_cell(const ForceCuda *forces, Queue *queue)
{
    if (!forces->alchemy || !forces->alchemy->grid.is_table)
        return;
    Mesh mesh = forces->alchemy->grid.mesh;
    mesh.charge_scale = forces->alchemy->grid.unit_scale;
    launch(queue, place_unit_charge, shape(1, 1), mesh);
    enqueue_solve(forces, mesh, false, queue);
    solver_enqueue_inverse(forces->alchemy->grid.solver, mesh, queue);
}

static Shape warp_per_charge(int charges)
{
    return shape_for((long long)charges * WARP, ALCHEMY_THREADS);
}

void difference_grid_enqueue(const ForceCuda *forces, unsigned wanted, Queue *queue)
{
    const AlchemyTables &tables = forces->alchemy->tables;
    const DifferenceGrid &grid = forces->alchemy->grid;
    const bool with_virial = wanted & WANT_VIRIAL;
    if (grid.mesh.planes == 0 || (grid.is_table && !with_virial))
        return;
    launch(queue, spread_differences, warp_per_charge(tables.differences.count), grid.mesh,
           forces->atoms.system, tables.differences);
    enqueue_solve(forces, grid.mesh, with_virial, queue);
    if (!grid.is_table)
        solver_enqueue_inverse(grid.solver, grid.mesh, queue);
    const int gathered = grid.is_table ? 0 : tables.differences.count;
    queue_stage(queue, "perturbed atoms");
    launch(queue, gather_differences, warp_per_charge(gathered), tables, grid.mesh, forces->atoms, gathered,
           (wanted & WANT_ENERGY) != 0, with_virial ? grid.sums : nullptr);
}

void enqueue_mixed_potential(const ForceCuda *forces, Queue *queue)
{
    const AlchemyTables &tables = forces->alchemy->tables;
    if (tables.differences.count > 0)
        launch(queue, read_mixed_potential, warp_per_charge(tables.differences.count), forces->pme.mesh,
               forces->atoms.sorted, tables.differences, tables.sums);
}
