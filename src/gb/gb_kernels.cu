/* The GB kernels, and the order of their launches. */
#include "gb/energy_tiles.cuh"
#include "gb/gb_plan.cuh"
#include "gb/gb_team.cuh"
#include "gb/radius_tiles.cuh"
#include "gb/surface.cuh"
#include "gb/variants.cuh"

/* Through a shuffle, which tells the compiler that the whole warp has one value. */
DEVICE_INLINE int warp_index()
{
    return __shfl_sync(ALL_LANES, (int)(blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP), 0);
}

static __global__ void __launch_bounds__(WARP *WARP) gb_boxes(GbDevice gb, DeviceSystem system)
{
    await_predecessor();
    bound_group(gb, system, (int)blockIdx.x);
}

template <Medium medium, Detail detail>
static __global__ void __launch_bounds__(TILE_BLOCK_WARPS *WARP, TILE_BLOCKS_PER_SM)
    gb_energy_tiles(GbDevice gb, DeviceSystem system, bool with_energy)
{
    __shared__ StagedTile<PairAtom> staged[TILE_BLOCK_WARPS];
    DYNAMIC_SHARED(float2, shared_table);
    if (detail != DETAIL_GENERAL) {
        for (int entry = (int)threadIdx.x; entry < gb.type_count * gb.type_count; entry += (int)blockDim.x)
            shared_table[entry] = gb.lj[entry];
        __syncthreads();
    }
    await_predecessor();
    const int unit = warp_index();
    if (unit < own_tile_count(gb) * gb.pair_slicing.count)
        energy_unit<medium, detail>(gb, system, with_energy, detail == DETAIL_GENERAL ? gb.lj : shared_table,
                                    staged[threadIdx.x / WARP], unit);
}

template <bool with_neck>
static __global__ void __launch_bounds__(TILE_BLOCK_WARPS *WARP, TILE_BLOCKS_PER_SM)
    gb_radii_tiles(GbDevice gb, DeviceSystem system)
{
    __shared__ RadiusStage<RadiiPass<with_neck>> staged[TILE_BLOCK_WARPS];
    await_predecessor();
    const int unit = warp_index();
    if (unit < own_tile_count(gb) * gb.radius_slicing.count)
        radii_unit<with_neck>(gb, system, staged[threadIdx.x / WARP], unit);
}

template <bool with_neck>
static __global__ void __launch_bounds__(TILE_BLOCK_WARPS *WARP, TILE_BLOCKS_PER_SM)
    gb_chain_tiles(GbDevice gb, DeviceSystem system)
{
    __shared__ RadiusStage<ChainPass<with_neck>> staged[TILE_BLOCK_WARPS];
    await_predecessor();
    const int unit = warp_index();
    if (unit < own_tile_count(gb) * gb.radius_slicing.count)
        chain_unit<with_neck>(gb, system, staged[threadIdx.x / WARP], unit);
}

static __global__ void gb_born(GbDevice gb, DeviceSystem system)
{
    await_predecessor();
    const int atom = thread_index();
    if (atom < system.stride)
        publish_born(gb, system, atom, born_of_atom(gb, atom));
}

static __global__ void __launch_bounds__(SURFACE_BLOCK_WARPS *WARP)
    gb_surface(GbDevice gb, DeviceSystem system, bool with_energy)
{
    __shared__ SurfaceNeighbours lists[SURFACE_BLOCK_WARPS];
    await_predecessor();
    const int atom = gb.first_tile * WARP + warp_index();
    if (atom < min(system.atom_count, gb.end_tile * WARP))
        surface_of_atom(gb, system, with_energy, atom, lists[threadIdx.x / WARP]);
}

struct TileFamily {
    template <bool with_neck> static constexpr RadiusKernel radii = gb_radii_tiles<with_neck>;
    template <bool with_neck> static constexpr RadiusKernel chain = gb_chain_tiles<with_neck>;
    template <Medium medium, Detail detail>
    static constexpr EnergyKernel energy = gb_energy_tiles<medium, detail>;
};

static Shape shape_for_warps(long long warps, int block_warps)
{
    return shape_for(warps * WARP, block_warps * WARP);
}

static Shape shape_for_pass(const GbCuda *gb, Slicing slicing)
{
    return gb->is_tiled
               ? shape_for_warps((long long)own_tile_count(gb->device) * slicing.count, TILE_BLOCK_WARPS)
               : shape_for_warps((long long)own_tile_count(gb->device) * WARP << gb->device.team_shift,
                                 ROW_BLOCK_WARPS);
}

void gb_cuda_enqueue(GbCuda *gb, Queue *queue, bool with_energy)
{
    const GbDevice &device = gb->device;
    const DeviceSystem &system = gb->system;
    const bool has_radii = gb->model.has_born_radii;
    const PassKernels pass =
        gb->is_tiled ? choose_kernels<TileFamily>(gb, with_energy) : gb_row_kernels(gb, with_energy);
    const Shape radius_shape = shape_for_pass(gb, device.radius_slicing);
    Shape pair_shape = shape_for_pass(gb, device.pair_slicing);
    if (gb->is_tiled && !gb->is_general)
        pair_shape.shared_bytes = sizeof(float2) * device.type_count * device.type_count;

    if (gb->settings->poison_buffers)
        queue_note(queue, cudaMemsetAsync(gb->work, 0xff, gb->work_bytes, queue->stream));
    if (device.tile_box) {
        queue_stage(queue, "tile boxes");
        launch(queue, gb_boxes, shape(ceil_div(device.tile_count, WARP), WARP * WARP), device, system);
    }
    if (has_radii) {
        queue_stage(queue, "Born radii");
        launch(queue, pass.radii, radius_shape, device, system);
        gb_team_after_radii(gb, queue);
        if (device.has_born_kernel)
            launch(queue, gb_born, shape_for(system.stride, 128), device, system);
    }
    if (has_radii || gb->model.has_coulomb || gb->model.has_lj) {
        queue_stage(queue, "non-bonded pairs");
        launch(queue, pass.energy, pair_shape, device, system, with_energy);
    }
    if (has_radii) {
        gb_team_after_energy(gb, queue);
        queue_stage(queue, "GB chain rule");
        launch(queue, pass.chain, radius_shape, device, system);
    }
    if (gb->model.has_surface) {
        queue_stage(queue, "surface");
        launch(queue, gb_surface,
               shape_for_warps((long long)own_tile_count(gb->device) * WARP, SURFACE_BLOCK_WARPS), device,
               system, with_energy);
    }
}
