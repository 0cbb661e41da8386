/* A system without boxes has only a wave or two of pairs of tiles, and in the radii pass and the chain pass
 * one pair may take ten times as long as another. So these passes take the pairs from a list that has the
 * costliest first, and deal them out back and forth. A pair's sums are added in fixed point, so the order of
 * the list changes no result. */
#ifndef BW_GB_TILE_LIST_CUDA_CUH
#define BW_GB_TILE_LIST_CUDA_CUH

#include "gb/radius_tiles_cuda.cuh"

constexpr int MOST_PAIR_COST = 2 * RING;

/* The steps that meet_tile takes; one with the general formula counts twice. A whole warp calls it. */
DEVICE_INLINE int tile_pair_cost(const GbDevice &gb, const DeviceSystem &system, TilePair pair)
{
    const RadiusBounds bounds = *gb.bounds;
    const int lane = lane_index();
    const Vec own = padded_position(system, pair.tile * WARP + lane, PADDING_X);
    const Vec other = padded_position(system, pair.other * WARP + lane, -PADDING_X);
    const unsigned in_reach = __ballot_sync(
        ALL_LANES, nearest2(box_of_tile(system, pair.tile), box_of_point(other)) <= bounds.reach2);
    bool is_near = false;
    for (int distance = 0; distance < WARP && in_reach; distance++)
        is_near |= square_length(vec_sub(vec_from_lane_xor(own, distance), other)) < bounds.near2;
    const int own_step = __popc(in_reach & ((1U << lane) - 1)) / HELD;
    int cost = (__popc(in_reach) + HELD - 1) / HELD;
    for (int step = 0; step < RING; step++)
        cost += __any_sync(ALL_LANES, is_near && own_step == step) != 0;
    return cost;
}

/* One block sorts the pairs by their costs. */
DEVICE_INLINE void sort_tile_pairs(const GbDevice &gb)
{
    __shared__ int count[MOST_PAIR_COST + 1], next[MOST_PAIR_COST + 1];
    const int thread = (int)threadIdx.x;
    if (thread <= MOST_PAIR_COST)
        count[thread] = 0;
    __syncthreads();
    for (int number = thread; number < tile_pair_count(gb); number += (int)blockDim.x)
        atomicAdd(&count[gb.tile_pair_cost[number]], 1);
    __syncthreads();
    if (thread == 0)
        for (int cost = MOST_PAIR_COST, before = 0; cost >= 0; before += count[cost--])
            next[cost] = before;
    __syncthreads();
    for (int number = thread; number < tile_pair_count(gb); number += (int)blockDim.x)
        gb.tile_list[atomicAdd(&next[gb.tile_pair_cost[number]], 1)] = numbered_tile_pair(gb, number);
}

/* Where in the list a warp begins. Blocks go to the multiprocessors in turn, so every second round of the
 * first wave runs backwards. */
DEVICE_INLINE int first_listed(const GbDevice &gb, int warp, int wave_rounds)
{
    const int round = warp / gb.round_warps;
    return round % 2 && round < wave_rounds ? (2 * round + 1) * gb.round_warps - 1 - warp : warp;
}

/* Past the L1 cache, which may hold an older list until the kernel has waited. */
DEVICE_INLINE TilePair listed_pair(const GbDevice &gb, int place)
{
    const int2 pair =
        place < tile_pair_count(gb) ? __ldcg((const int2 *)gb.tile_list + place) : make_int2(-1, -1);
    return TilePair{pair.x, pair.y};
}

template <typename Pass>
DEVICE_INLINE void radius_tile_pair(const GbDevice &gb, const DeviceSystem &system,
                                    const RadiusBounds &bounds, RadiusStage<Pass> &shared, TilePair pair)
{
    const int i = pair.tile * WARP + lane_index();
    const typename Pass::Atom own = Pass::load(gb, i);
    const Visitor<Pass> visitor = load_visitor<Pass>(gb, system, pair.other);
    const Unit unit = unit_of(system, UnitName{pair.tile, 0, 0, 0});
    HeldAtoms<typename Pass::Atom> held = hold(shared.tile, system, pair.tile, own);
    if (meet_tile(gb, system, bounds, unit, Pass::screen_of(own), visitor, shared, held))
        hand_over_held<Pass>(gb, system, i, held);
    if (pair.other == pair.tile)
        Pass::sums_to_clear(gb)[i] = 0;
}

#endif
