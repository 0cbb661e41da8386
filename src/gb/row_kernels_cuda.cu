/* The row kernels. Several warps own an atom, each a part of its row. A block holds whole atoms.
 */
#include "gb/rows_cuda.cuh"
#include "gb/variants_cuda.cuh"

/* There are too few warps to hide a load, so each loads this many tiles before it uses one. */
constexpr int ROW_BATCH = 3;

template <typename Pass>
DEVICE_INLINE void run_part(Pass &pass, const GbDevice &gb, const DeviceSystem &system, int atom, int part,
                            Row<Pass> (&row)[1])
{
    const int warps_per_atom = 1 << gb.log2_warps_per_atom;
    for (int first = part; first < gb.tile_count; first += ROW_BATCH * warps_per_atom) {
        float4 position[ROW_BATCH] = {};
        typename Pass::Atom other[ROW_BATCH] = {};
        unsigned excluded[ROW_BATCH] = {};
        BW_UNROLL
        for (int b = 0; b < ROW_BATCH; b++) {
            const int tile = min(first + b * warps_per_atom, gb.tile_count - 1);
            position[b] = system.local_position[tile * WARP + lane_index()];
            other[b] = Pass::load(gb, tile * WARP + lane_index());
            if (Pass::HAS_EXCLUSIONS)
                excluded[b] = gb.excluded[atom * gb.tile_count + tile];
        }
        BW_UNROLL
        for (int b = 0; b < ROW_BATCH; b++) {
            const int tile = first + b * warps_per_atom, j = tile * WARP + lane_index();
            row[0].leaves_out =
                Pass::HAS_EXCLUSIONS ? excluded[b] >> lane_index() & 1 : j == atom || j >= system.atom_count;
            if (tile < gb.tile_count)
                pass.meet(gb, row, vec_of(position[b]), other[b]);
        }
    }
}

/* The whole block calls it. */
template <typename Pass>
DEVICE_INLINE void run_row(Pass &pass, const GbDevice &gb, const DeviceSystem &system)
{
    __shared__ float partial[ROW_BLOCK_WARPS][Pass::SUMS][WARP];
    const int warp = (int)threadIdx.x / WARP, warps_per_atom = 1 << gb.log2_warps_per_atom;
    const int number = __shfl_sync(ALL_LANES, (int)blockIdx.x * ROW_BLOCK_WARPS + warp, 0);
    const int atom = gb.first_tile * WARP + (number >> gb.log2_warps_per_atom),
              part = number & (warps_per_atom - 1);
    if (own_tile_count(gb) == 0)
        return;
    Row<Pass> row[1] = {{Pass::load(gb, atom), vec_of(system.local_position[atom]), false, {}}};
    const typename Pass::Ending ending = Pass::load_ending(gb, atom);
    if (atom < system.atom_count)
        run_part(pass, gb, system, atom, part, row);
    BW_UNROLL
    for (int s = 0; s < Pass::SUMS; s++)
        partial[warp][s][lane_index()] = row[0].sum[s];
    __syncthreads();
    if (part > 0)
        return;
    BW_UNROLL
    for (int s = 0; s < Pass::SUMS; s++) {
        BW_UNROLL
        for (int later = 1; later < ROW_BLOCK_WARPS; later++)
            if (later < warps_per_atom)
                row[0].sum[s] += partial[warp + later][s][lane_index()];
        row[0].sum[s] = warp_sum(row[0].sum[s]);
    }
    if (lane_index() == 0)
        Pass::finish(gb, system, atom, ending, row[0].sum);
}

template <typename Pass>
static __global__ void __launch_bounds__(ROW_BLOCK_WARPS *WARP)
    gb_radius_rows(GbDevice gb, DeviceSystem system)
{
    Pass pass = {*gb.bounds};
    grid_dependency_wait();
    run_row(pass, gb, system);
}

/* `with_energy` matters only to DETAIL_GENERAL. Without a bound on blocks, sm_100 would spill if spread. */
template <Medium medium, Detail detail, bool is_spread>
static __global__ void __launch_bounds__(ROW_BLOCK_WARPS *WARP, is_spread ? 5 : 0)
    gb_energy_rows(GbDevice gb, DeviceSystem system, bool with_energy)
{
    EnergyRows<medium, detail, is_spread> pass = {};
    grid_dependency_wait();
    run_row(pass, gb, system);
    if (detail != DETAIL_FORCES && with_energy)
        add_pair_energies(system, (double)pass.energies.coulomb / 2, (double)pass.energies.lj / 2,
                          (double)pass.energies.solvation / 2);
}

template <bool is_spread> struct RowFamily {
    template <bool with_neck>
    static constexpr RadiusKernel radii = gb_radius_rows<RadiiRows<with_neck, is_spread>>;
    template <bool with_neck>
    static constexpr RadiusKernel chain = gb_radius_rows<ChainRows<with_neck, is_spread>>;
    template <Medium medium, Detail detail>
    static constexpr EnergyKernel energy = gb_energy_rows<medium, detail, is_spread>;
};

PassKernels gb_row_kernels(const GbCuda *gb, bool with_energy)
{
    return gb_cuda_is_spread(gb) ? kernels_in_detail<RowFamily<true>, DETAIL_GENERAL>(gb)
                                 : choose_kernels<RowFamily<false>>(gb, with_energy);
}
