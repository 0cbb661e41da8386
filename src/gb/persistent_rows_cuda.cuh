/* The row passes inside a kernel that takes whole steps. Each block keeps all atoms in shared memory, and a
 * warp owns several consecutive rows at a time, so that one load serves several pairs. */
#ifndef BW_GB_PERSISTENT_ROWS_CUDA_CUH
#define BW_GB_PERSISTENT_ROWS_CUDA_CUH

#include "device/cluster.cuh"
#include "gb/plan_cuda.cuh"
#include "gb/rows_cuda.cuh"
#include "gb/tiles_cuda.cuh"

constexpr int ROWS_AT_ONCE = 4;

BW_INLINE int row_groups(int atom_count)
{
    return (atom_count + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE;
}

struct PersistentRows {
    GbDevice gb;
    Medium medium;
};

static inline bool rows_can_persist(const GbCuda *gb)
{
    return !gb->is_tiled && !gb->is_general && !gb->model.has_surface && gb->device.tile_count <= WARP;
}

/* A block's copies of the arrays of the same names. */
struct StagedRows {
    float4 *local_position;
    Sphere *sphere;
    PairAtom *pair_atom;
    float *chain_factor;
    float2 *lj;
};

BW_INLINE size_t staged_rows_bytes(const GbDevice &gb)
{
    return (size_t)gb.tile_count * WARP *
               (sizeof(float4) + sizeof(Sphere) + sizeof(PairAtom) + sizeof(float)) +
           (size_t)gb.type_count * gb.type_count * sizeof(float2);
}

/* Lays them out in shared memory, and fills in what no step changes. */
DEVICE_INLINE StagedRows stage_rows(const PersistentRows &rows, float4 *memory)
{
    const GbDevice &gb = rows.gb;
    const int stride = gb.tile_count * WARP;
    float *const chain_factor = (float *)(memory + 3 * stride);
    const StagedRows staged = {memory, (Sphere *)(memory + stride), (PairAtom *)(memory + 2 * stride),
                               chain_factor, (float2 *)(chain_factor + stride)};
    for (int atom = (int)threadIdx.x; atom < stride; atom += (int)blockDim.x) {
        if (rows.medium != MEDIUM_VACUUM)
            staged.sphere[atom] = gb.sphere[atom];
        staged.pair_atom[atom] = gb.vacuum_atom[atom];
        staged.chain_factor[atom] = 0;
    }
    for (int entry = (int)threadIdx.x; entry < gb.type_count * gb.type_count; entry += (int)blockDim.x)
        staged.lj[entry] = gb.lj[entry];
    return staged;
}

template <typename T> DEVICE_INLINE void stage_array(T *to, const T *from, int count)
{
    for (int atom = (int)threadIdx.x; atom < count; atom += (int)blockDim.x)
        to[atom] = from[atom];
    __syncthreads();
}

/* Gives each of ROWS_AT_ONCE equal groups of lanes the total of one row, with the bits of warp_sum. */
DEVICE_INLINE float total_by_row(float (&value)[ROWS_AT_ONCE])
{
    constexpr int group = WARP / ROWS_AT_ONCE;
    BW_UNROLL
    for (int half = ROWS_AT_ONCE / 2; half > 0; half /= 2) {
        BW_UNROLL
        for (int k = 0; k < half; k++)
            value[k] = fold(value[k], value[k + half], half * group);
    }
    BW_UNROLL
    for (int distance = group / 2; distance > 0; distance /= 2)
        value[0] += __shfl_xor_sync(ALL_LANES, value[0], distance);
    return value[0];
}

/* `near` is `gb` with the staged arrays. */
template <typename Pass>
DEVICE_INLINE void run_rows_from(Pass &pass, const GbDevice &gb, const GbDevice &near,
                                 const DeviceSystem &system, const float4 *position, int first)
{
    const int lane = lane_index(), warps_per_atom = 1 << gb.log2_warps_per_atom,
              finished = first + lane / (WARP / ROWS_AT_ONCE);
    const typename Pass::Ending ending = Pass::load_ending(gb, finished);
    Row<Pass> row[ROWS_AT_ONCE] = {};
    unsigned excluded[ROWS_AT_ONCE] = {}; /* in the tile with this lane's number */
    BW_UNROLL
    for (int k = 0; k < ROWS_AT_ONCE; k++) {
        row[k].atom = Pass::load(near, first + k);
        row[k].position = vec_of(position[first + k]);
        if (Pass::HAS_EXCLUSIONS && first + k < system.atom_count && lane < gb.tile_count)
            excluded[k] = gb.excluded[(first + k) * gb.tile_count + lane];
    }
    float whole[Pass::SUMS][ROWS_AT_ONCE] = {};
    BW_KEEP_LOOP
    for (int part = 0; part < warps_per_atom; part++) {
        BW_KEEP_LOOP
        for (int tile = part; tile < gb.tile_count; tile += warps_per_atom) {
            const int j = tile * WARP + lane;
            BW_UNROLL
            for (int k = 0; k < ROWS_AT_ONCE; k++)
                row[k].leaves_out = Pass::HAS_EXCLUSIONS
                                        ? (__shfl_sync(ALL_LANES, excluded[k], tile) & 1U << lane) != 0
                                        : j == first + k || j >= system.atom_count;
            pass.meet(near, row, vec_of(position[j]), Pass::load(near, j));
        }
        BW_UNROLL
        for (int k = 0; k < ROWS_AT_ONCE; k++) {
            BW_UNROLL
            for (int s = 0; s < Pass::SUMS; s++) {
                whole[s][k] += row[k].sum[s];
                row[k].sum[s] = 0;
            }
        }
    }
    float total[Pass::SUMS] = {};
    BW_UNROLL
    for (int s = 0; s < Pass::SUMS; s++)
        total[s] = total_by_row(whole[s]);
    if (lane % (WARP / ROWS_AT_ONCE) == 0 && finished < system.atom_count)
        Pass::finish(gb, system, finished, ending, total);
}

template <typename Pass>
DEVICE_INLINE void run_rows(Pass pass, const GbDevice &gb, const DeviceSystem &system,
                            const StagedRows &staged)
{
    GbDevice near = gb;
    near.sphere = staged.sphere;
    near.vacuum_atom = near.pair_atom = staged.pair_atom;
    near.chain_factor = staged.chain_factor;
    near.lj = staged.lj;
    BW_KEEP_LOOP
    for (int first = cluster_warp() * ROWS_AT_ONCE; first < system.atom_count;
         first += cluster_warp_count() * ROWS_AT_ONCE)
        run_rows_from(pass, gb, near, system, staged.local_position, first);
}

template <template <bool, bool> typename Pass>
DEVICE_INLINE void run_radius_rows(const GbDevice &gb, const DeviceSystem &system, const StagedRows &staged)
{
    if (gb.neck)
        run_rows(Pass<true, false>{*gb.bounds}, gb, system, staged);
    else
        run_rows(Pass<false, false>{*gb.bounds}, gb, system, staged);
}

/* The whole cluster calls this, once it has all finished the pass before. */
DEVICE_INLINE void run_persistent_pass(int pass, const PersistentRows &rows, const DeviceSystem &system,
                                       const StagedRows &staged)
{
    const GbDevice &gb = rows.gb;
    if (pass == PASS_RADII)
        stage_array(staged.local_position, system.local_position, system.stride);
    if (rows.medium == MEDIUM_VACUUM) {
        if (pass == PASS_ENERGY)
            run_rows(EnergyRows<MEDIUM_VACUUM, DETAIL_FORCES>{}, gb, system, staged);
    } else if (pass == PASS_RADII) {
        run_radius_rows<RadiiRows>(gb, system, staged);
    } else if (pass == PASS_ENERGY) {
        stage_array(staged.pair_atom, gb.pair_atom, system.atom_count);
        if (rows.medium == MEDIUM_SALT)
            run_rows(EnergyRows<MEDIUM_SALT, DETAIL_FORCES>{}, gb, system, staged);
        else
            run_rows(EnergyRows<MEDIUM_WATER, DETAIL_FORCES>{}, gb, system, staged);
    } else {
        stage_array(staged.chain_factor, gb.chain_factor, system.atom_count);
        run_radius_rows<ChainRows>(gb, system, staged);
    }
}

#endif
