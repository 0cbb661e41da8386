/* The GB kernels, and the order of their launches. */
#include "gb/energy_tiles_cuda.cuh"

#include "gb/surface_cuda.cuh"
#include "gb/tile_list_cuda.cuh"
#include "gb/variants_cuda.cuh"

/* Through a shuffle, which tells the compiler that the whole warp has one value. */
DEVICE_INLINE int warp_index()
{
    return __shfl_sync(ALL_LANES, (int)(blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP), 0);
}

static __global__ void __launch_bounds__(WARP *WARP) gb_boxes(GbDevice gb, DeviceSystem system)
{
    grid_dependency_wait();
    /* The passes clear the sums of their own tiles only. */
    if (own_tile_count(gb) < gb.tile_count && gb.descreening && thread_index() < system.stride)
        gb.descreening[thread_index()] = gb.descreening[system.stride + thread_index()] = 0;
    bound_group(gb, system, (int)blockIdx.x);
}

/* A thread owns an atom. */
static __global__ void gb_remainders(GbDevice gb, DeviceSystem system)
{
    grid_dependency_wait();
    const int atom = thread_index();
    if (atom >= system.atom_count)
        return;
    const float4 local = system.local_position[atom];
    const Vec remainder = vec_between(dvec_sub(system.position[atom], system.status->origin),
                                      dvec((double)local.x, (double)local.y, (double)local.z));
    gb.remainder[atom] = make_float4(remainder.x, remainder.y, remainder.z, 0);
    if (greatest_component(local) > GB_FURTHEST)
        raise_fault(system.status, FAULT_MOTION, atom);
}

/* One block. */
static __global__ void gb_check_spread(DeviceSystem system)
{
    grid_dependency_wait();
    float furthest = 0;
    for (int atom = (int)threadIdx.x; atom < system.atom_count; atom += (int)blockDim.x)
        furthest = fmaxf(furthest, greatest_component(system.local_position[atom]));
    if (!__syncthreads_or(furthest > GB_NEAR_ORIGIN) && threadIdx.x == 0)
        raise_fault(system.status, FAULT_SPREAD, -1);
}

template <bool is_spread> constexpr int BLOCKS_PER_SM = TILE_BLOCKS_PER_SM - is_spread;

template <Medium medium, Detail detail, bool is_spread, bool is_large>
static __global__ void __launch_bounds__(TILE_BLOCK_WARPS *WARP, BLOCKS_PER_SM<is_spread>)
    gb_energy_tiles(GbDevice gb, DeviceSystem system, bool with_energy)
{
    __shared__ StagedTile<AtomOf<PairAtom, is_spread>> staged[TILE_BLOCK_WARPS];
    DYNAMIC_SHARED(float2, shared_table);
    const UnitName name = unit_name(gb, gb.pair_slicing, warp_index());
    if (detail != DETAIL_GENERAL) {
        for (int entry = (int)threadIdx.x; entry < gb.type_count * gb.type_count; entry += (int)blockDim.x)
            shared_table[entry] = gb.lj[entry];
        __syncthreads();
    }
    grid_dependency_wait();
    if (is_in_launch(gb, gb.pair_slicing, name))
        energy_unit<medium, detail, is_spread, is_large>(gb, system, with_energy,
                                                         detail == DETAIL_GENERAL ? gb.lj : shared_table,
                                                         staged[threadIdx.x / WARP], name);
}

template <typename Pass, int blocks_per_sm>
static __global__ void __launch_bounds__(TILE_BLOCK_WARPS *WARP, blocks_per_sm)
    gb_radius_tiles(GbDevice gb, DeviceSystem system)
{
    __shared__ RadiusStage<Pass> staged[TILE_BLOCK_WARPS];
    const UnitName name = unit_name(gb, gb.radius_slicing, warp_index());
    grid_dependency_wait();
    if (is_in_launch(gb, gb.radius_slicing, name))
        radius_unit(gb, system, staged[threadIdx.x / WARP], name);
}

/* A warp takes one pair of tiles at a time. The list is older than the kernel before this one. */
template <typename Pass, int blocks_per_sm>
static __global__ void __launch_bounds__(TILE_BLOCK_WARPS *WARP, blocks_per_sm)
    gb_listed_tiles(GbDevice gb, DeviceSystem system)
{
    __shared__ RadiusStage<Pass> staged[TILE_BLOCK_WARPS];
    const int warps = (int)gridDim.x * TILE_BLOCK_WARPS;
    int place = first_listed(gb, warp_index(), blocks_per_sm);
    TilePair pair = listed_pair(gb, place);
    grid_dependency_wait();
    const RadiusBounds bounds = *gb.bounds;
    BW_KEEP_LOOP
    for (int turn = 2 * warps; place < tile_pair_count(gb); turn += 2 * warps) {
        /* As in warp_index. */
        pair = TilePair{__shfl_sync(ALL_LANES, pair.tile, 0), __shfl_sync(ALL_LANES, pair.other, 0)};
        if (pair.tile >= gb.first_tile && pair.tile < gb.end_tile)
            radius_tile_pair(gb, system, bounds, staged[threadIdx.x / WARP], pair);
        place = turn - 1 - place;
        pair = listed_pair(gb, place);
    }
}

/* A warp owns a pair of tiles. */
static __global__ void gb_weigh_tile_pairs(GbDevice gb, DeviceSystem system)
{
    grid_dependency_wait();
    const int number = warp_index();
    if (number >= tile_pair_count(gb))
        return;
    const int cost = tile_pair_cost(gb, system, numbered_tile_pair(gb, number));
    if (lane_index() == 0)
        gb.tile_pair_cost[number] = cost;
}

static __global__ void gb_sort_tile_pairs(GbDevice gb)
{
    grid_dependency_wait();
    sort_tile_pairs(gb);
}

static __global__ void gb_born(GbDevice gb, DeviceSystem system)
{
    grid_dependency_wait();
    const int atom = thread_index();
    if (atom < system.stride)
        publish_born(gb, system, atom, born_of_atom(gb, atom));
}

static __global__ void __launch_bounds__(SURFACE_BLOCK_WARPS *WARP)
    gb_surface(GbDevice gb, DeviceSystem system, bool with_energy)
{
    __shared__ SurfaceNeighbours lists[SURFACE_BLOCK_WARPS];
    grid_dependency_wait();
    const int atom = gb.first_tile * WARP + warp_index();
    if (atom < min(system.atom_count, gb.end_tile * WARP))
        surface_of_atom(gb, system, with_energy, atom, lists[threadIdx.x / WARP]);
}

template <int radii_blocks_per_sm, bool is_spread = false, bool seeks_remote = false> struct TileFamily {
    template <bool with_neck>
    static constexpr RadiusKernel radii =
        gb_radius_tiles<RadiiPass<with_neck, is_spread, seeks_remote>, radii_blocks_per_sm>;
    template <bool with_neck>
    static constexpr RadiusKernel chain =
        gb_radius_tiles<ChainPass<with_neck, is_spread, seeks_remote>, BLOCKS_PER_SM<is_spread>>;
    template <Medium medium, Detail detail>
    static constexpr EnergyKernel energy = gb_energy_tiles<medium, detail, is_spread, !is_spread>;
};

template <bool seeks_remote> struct ListedFamily {
    template <bool with_neck>
    static constexpr RadiusKernel radii =
        gb_listed_tiles<RadiiPass<with_neck, false, seeks_remote>, TILE_BLOCKS_PER_SM + !seeks_remote>;
    template <bool with_neck>
    static constexpr RadiusKernel chain =
        gb_listed_tiles<ChainPass<with_neck, false, seeks_remote>, TILE_BLOCKS_PER_SM>;
    template <Medium medium, Detail detail>
    static constexpr EnergyKernel energy = gb_energy_tiles<medium, detail, false, false>;
};

static bool takes_listed_pairs(const GbCuda *gb)
{
    return gb->device.tile_list && !gb_cuda_is_spread(gb);
}

static PassKernels kernels_of(const GbCuda *gb, bool with_energy)
{
    if (!gb->is_tiled)
        return gb_row_kernels(gb, with_energy);
    if (gb_cuda_is_spread(gb))
        return kernels_in_detail<TileFamily<BLOCKS_PER_SM<true>, true>, DETAIL_GENERAL>(gb);
    const bool seeks_remote = gb->device.radius_cutoff > REMOTE_RGBMAX;
    if (!gb->is_large)
        return seeks_remote ? choose_kernels<ListedFamily<true>>(gb, with_energy)
                            : choose_kernels<ListedFamily<false>>(gb, with_energy);
    /* Fewer registers make a unit of the radii pass slower, but let more run at once. */
    return seeks_remote ? choose_kernels<TileFamily<TILE_BLOCKS_PER_SM, false, true>>(gb, with_energy)
                        : choose_kernels<TileFamily<TILE_BLOCKS_PER_SM + 1>>(gb, with_energy);
}

static Shape shape_for_warps(long long warps, int block_warps)
{
    return shape_for(warps * WARP, block_warps * WARP);
}

static Shape shape_for_pass(const GbCuda *gb, Slicing slicing)
{
    return gb->is_tiled
               ? shape_for_warps((long long)own_tile_count(gb->device) * slicing.count, TILE_BLOCK_WARPS)
               : shape_for_warps((long long)own_tile_count(gb->device) * WARP
                                     << gb->device.log2_warps_per_atom,
                                 ROW_BLOCK_WARPS);
}

constexpr int CHAIN_ROUNDS = 3; /* a short pass is faster if its warps take several pairs of tiles */

/* Beyond the first round, whole ones, since first_listed turns some of them round. */
static Shape shape_for_list(const GbCuda *gb, GbPass pass)
{
    const int round = gb->device.round_warps, needed = ceil_div(tile_pair_count(gb->device), round);
    const int rounds = pass == PASS_CHAIN && needed <= 2 * CHAIN_ROUNDS ? min(needed, CHAIN_ROUNDS) : needed;
    return shape_for_warps(needed == 1 ? tile_pair_count(gb->device) : rounds * round, TILE_BLOCK_WARPS);
}

static void enqueue_start(const GbCuda *gb, Queue *queue)
{
    if (gb->settings->poison_buffers)
        queue_fill(queue, gb->work, 0xff, gb->work_bytes);
    if (gb_cuda_is_spread(gb))
        launch(queue, gb_remainders, shape_for(gb->system.atom_count, 128), gb->device, gb->system);
    if (!gb->device.tile_box)
        return;
    queue_stage(queue, "tile boxes");
    launch(queue, gb_boxes, shape(ceil_div(gb->device.tile_count, WARP), WARP * WARP), gb->device,
           gb->system);
}

static void enqueue_pass(const GbCuda *gb, GbPass pass, bool with_energy, Queue *queue)
{
    const GbModel &model = gb->model;
    const GbDevice &device = gb->device;
    const PassKernels kernels = kernels_of(gb, with_energy);
    /* A kernel that starts early crowds onto the multiprocessors that are free first. In a pass of a wave or
     * two those then end last. */
    const bool keeps_even = gb->is_tiled && !device.has_born_kernel && queue->overlap_launches &&
                            gb->settings->concurrent_contexts < 2 && !gb_cuda_is_spread(gb);
    if (keeps_even && pass == PASS_CHAIN && model.has_born_radii)
        queue->follows_kernel = 0;
    if (pass != PASS_ENERGY && model.has_born_radii) {
        queue_stage(queue, pass == PASS_RADII ? "Born radii" : "GB chain rule");
        launch(queue, pass == PASS_RADII ? kernels.radii : kernels.chain,
               takes_listed_pairs(gb) ? shape_for_list(gb, pass) : shape_for_pass(gb, device.radius_slicing),
               device, gb->system);
    } else if (pass == PASS_ENERGY && (model.has_born_radii || model.has_coulomb || model.has_lj)) {
        Shape size = shape_for_pass(gb, device.pair_slicing);
        if (gb->is_tiled && !gb->is_general && !gb_cuda_is_spread(gb))
            size.shared_bytes = sizeof(float2) * device.type_count * device.type_count;
        if (keeps_even)
            spread_blocks_evenly(queue, (const void *)kernels.energy, TILE_BLOCKS_PER_SM, &size);
        queue_stage(queue, "non-bonded pairs");
        launch(queue, kernels.energy, size, device, gb->system, with_energy);
    }
}

static void enqueue_surface(const GbCuda *gb, bool with_energy, Queue *queue)
{
    if (!gb->model.has_surface)
        return;
    queue_stage(queue, "surface");
    launch(queue, gb_surface,
           shape_for_warps((long long)own_tile_count(gb->device) * WARP, SURFACE_BLOCK_WARPS), gb->device,
           gb->system, with_energy);
}

void gb_cuda_enqueue_spread_check(const GbCuda *gb, Queue *queue)
{
    if (gb_cuda_is_spread(gb))
        launch(queue, gb_check_spread, shape(1, WARP * WARP), gb->system);
}

void gb_cuda_enqueue_sort(const GbCuda *gb, Queue *queue)
{
    if (!takes_listed_pairs(gb))
        return;
    launch(queue, gb_weigh_tile_pairs, shape_for_warps(tile_pair_count(gb->device), TILE_BLOCK_WARPS),
           gb->device, gb->system);
    launch(queue, gb_sort_tile_pairs, shape(1, WARP * WARP), gb->device);
    queue->follows_kernel = 0; /* the passes read the list before they wait */
}

void gb_cuda_enqueue(const GbCuda *gb, GbPass pass, bool with_energy, Queue *queue)
{
    const GbDevice &device = gb->device;
    if (pass == PASS_RADII && own_tile_count(device) < device.tile_count && gb->model.has_born_radii &&
        !device.tile_box) /* else gb_boxes does it */
        queue_fill(queue, device.descreening, 0, 2 * (size_t)gb->system.stride * sizeof(Fixed));
    if (pass == PASS_RADII)
        enqueue_start(gb, queue);
    if (pass == PASS_ENERGY && gb->model.has_born_radii && device.has_born_kernel)
        launch(queue, gb_born, shape_for(gb->system.stride, 128), device, gb->system);
    if (pass != PASS_CHAIN || device.slow_weight > 0)
        enqueue_pass(gb, pass, with_energy, queue);
    else if (device.descreening) /* which that pass would have cleared */
        queue_fill(queue, device.descreening, 0, (size_t)gb->system.stride * sizeof(Fixed));
    if (pass == PASS_CHAIN && (device.slow_weight > 0 || with_energy))
        enqueue_surface(gb, with_energy, queue);
}
