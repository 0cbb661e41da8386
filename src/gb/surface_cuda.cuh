/* The LCPO surface term; gb/lcpo.h has the formula. A warp owns a heavy atom. It lists the atom's neighbours
 * in shared memory, and then each lane takes one neighbour at a time and runs over the rest. */
#ifndef BW_GB_SURFACE_CUDA_CUH
#define BW_GB_SURFACE_CUDA_CUH

#include "gb/boxes_cuda.cuh"
#include "gb/gb_math.h"
#include "gb/lcpo.h"

struct SurfaceNeighbours {
    float4 sphere[LCPO_MAX_NEIGHBOURS]; /* place from the central atom, and radius */
    float weight[LCPO_MAX_NEIGHBOURS];  /* dE / dT */
    int atom[LCPO_MAX_NEIGHBOURS];
};

/* Returns their number, which may be more than were stored. */
DEVICE_INLINE int list_neighbours(const GbDevice &gb, const DeviceSystem &system, int atom,
                                  SurfaceNeighbours &list)
{
    const Vec own = vec_of(system.local_position[atom]);
    const float radius = gb.surface_radius[atom],
                reach = radius + REAL(LCPO_MAX_RADIUS) + (gb.remainder ? SPREAD_MARGIN : 0);
    const SurfaceWeights weights = gb.surface_weights[atom];
    TileSearch search;
    int count = 0;
    for (int n = 0;; n++) {
        const int tile = gb.tile_box ? next_tile(search, gb, box_of_point(own), reach * reach) : n;
        if (tile >= gb.tile_count)
            return count;
        const int j = tile * WARP + lane_index();
        Vec place = vec_sub(vec_of(system.local_position[j]), own);
        if (gb.remainder)
            place = vec_add(place, vec_sub(vec_of(gb.remainder[j]), vec_of(gb.remainder[atom])));
        const float other = gb.surface_radius[j], r2 = square_length(place);
        const bool touches = j != atom && other > 0 && r2 < (radius + other) * (radius + other);
        const unsigned found = __ballot_sync(ALL_LANES, touches);
        const int slot = count + __popc(found & ((1U << lane_index()) - 1));
        if (touches && slot < LCPO_MAX_NEIGHBOURS) {
            list.sphere[slot] = make_float4(place.x, place.y, place.z, other);
            list.weight[slot] = weights.triple + weights.product * lcpo_overlap(r2, radius, other).value;
            list.atom[slot] = j;
        }
        count += __popc(found);
    }
}

DEVICE_INLINE void surface_of_atom(const GbDevice &gb, const DeviceSystem &system, bool with_energy, int atom,
                                   SurfaceNeighbours &list)
{
    const float radius = gb.surface_radius[atom];
    const int count = radius > 0 ? list_neighbours(gb, system, atom, list) : 0;
    if (count > LCPO_MAX_NEIGHBOURS)
        raise_fault(system.status, FAULT_FORCE, atom);
    if (count == 0 || count > LCPO_MAX_NEIGHBOURS)
        return;
    __syncwarp();
    const SurfaceWeights weights = gb.surface_weights[atom];
    float energy = lane_index() == 0 ? weights.alone : 0;
    Vec own_force = vec(0, 0, 0);
    for (int j = lane_index(); j < count; j += WARP) {
        const float4 sphere = list.sphere[j];
        const float weight = list.weight[j];
        float shared = 0;
        Vec force = vec(0, 0, 0);
        for (int k = 0; k < count; k++) {
            const float4 other = list.sphere[k];
            const Vec between = vec_sub(vec_of(sphere), vec_of(other));
            const float r2 = square_length(between);
            if (k == j || !(r2 < (sphere.w + other.w) * (sphere.w + other.w)))
                continue;
            const Sloped jk = lcpo_overlap(r2, sphere.w, other.w), kj = lcpo_overlap(r2, other.w, sphere.w);
            shared += jk.value;
            force = vec_fma(between, -(weight * jk.slope + list.weight[k] * kj.slope), force);
        }
        const Sloped overlap = lcpo_overlap(square_length(vec_of(sphere)), radius, sphere.w);
        const Vec pull = vec_scale(vec_of(sphere), (weights.pair + weights.product * shared) * overlap.slope);
        energy += weights.pair * overlap.value + weight * shared;
        own_force = vec_add(own_force, pull);
        add_force(system, list.atom[j], vec_scale(vec_sub(force, pull), gb.slow_weight));
    }
    own_force = warp_sum_vec(own_force);
    if (lane_index() == 0)
        add_force(system, atom, vec_scale(own_force, gb.slow_weight));
    if (with_energy)
        warp_sum_add(&block_sums(system)->energy[ENERGY_SURFACE], (double)energy);
}

#endif
