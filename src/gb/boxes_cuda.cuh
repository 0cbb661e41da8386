/* Bounding boxes of tiles and of groups of 32 tiles, and a warp's search through them. Atoms stay in the
 * topology's order, in which those of a tile are a few residues of one chain. */
#ifndef BW_GB_BOXES_CUDA_CUH
#define BW_GB_BOXES_CUDA_CUH

#include "gb/arrays_cuda.cuh"

/* Maps the bits of floats to integers in the same order, and back. */
DEVICE_INLINE int flip_negative(int bits)
{
    return bits ^ (bits >> 31 & 0x7fffffff);
}

DEVICE_INLINE float warp_max(float value)
{
    return __int_as_float(flip_negative(warp_max(flip_negative(__float_as_int(value)))));
}

/* The box around every lane's box. */
DEVICE_INLINE TileBox warp_box(Vec low, Vec high)
{
    const Vec top = vec(warp_max(high.x), warp_max(high.y), warp_max(high.z));
    const Vec bottom = vec(-warp_max(-low.x), -warp_max(-low.y), -warp_max(-low.z));
    const Vec centre = vec_scale(vec_add(top, bottom), 0.5F), half = vec_scale(vec_sub(top, bottom), 0.5F);
    return TileBox{make_float4(centre.x, centre.y, centre.z, 0), make_float4(half.x, half.y, half.z, 0)};
}

DEVICE_INLINE TileBox box_of_tile(const DeviceSystem &system, int tile)
{
    const Vec own = vec_of(system.local_position[min(tile * WARP + lane_index(), system.atom_count - 1)]);
    return warp_box(own, own);
}

DEVICE_INLINE TileBox box_of_point(Vec point)
{
    return TileBox{make_float4(point.x, point.y, point.z, 0), make_float4(0, 0, 0, 0)};
}

/* The least square distance between points of two boxes. */
DEVICE_INLINE float nearest2(const TileBox &a, const TileBox &b)
{
    return square_length(vec(fmaxf(fabsf(a.centre.x - b.centre.x) - a.half.x - b.half.x, 0),
                             fmaxf(fabsf(a.centre.y - b.centre.y) - a.half.y - b.half.y, 0),
                             fmaxf(fabsf(a.centre.z - b.centre.z) - a.half.z - b.half.z, 0)));
}

DEVICE_INLINE float furthest2(const TileBox &box, Vec point)
{
    return square_length(vec(fabsf(box.centre.x - point.x) + box.half.x,
                             fabsf(box.centre.y - point.y) + box.half.y,
                             fabsf(box.centre.z - point.z) + box.half.z));
}

/* A block of 32 warps bounds one group. */
DEVICE_INLINE void bound_group(const GbDevice &gb, const DeviceSystem &system, int group)
{
    __shared__ TileBox box[WARP];
    const int warp = (int)threadIdx.x / WARP, tile = group * WARP + warp;
    const TileBox own = box_of_tile(system, tile);
    if (lane_index() == 0) {
        box[warp] = own;
        if (tile < gb.tile_count)
            gb.tile_box[tile] = own;
    }
    __syncthreads();
    if (warp > 0)
        return;
    const Vec centre = vec_of(box[lane_index()].centre), half = vec_of(box[lane_index()].half);
    const TileBox whole = warp_box(vec_sub(centre, half), vec_add(centre, half));
    if (lane_index() == 0)
        gb.group_box[group] = whole;
}

/* Where a search stands: a bit for each group, and each tile of the present group, that is still to come. */
struct TileSearch {
    int first_group = -WARP, first_tile = 0;
    unsigned groups = 0, tiles = 0;
};

DEVICE_INLINE int take_lowest_bit(unsigned &bits)
{
    const int lowest = __ffs((int)bits) - 1;
    bits &= bits - 1;
    return lowest;
}

/* The next tile that is wanted, in a wanted group, and within reach of the box, in ascending order;
 * tile_count after the last. The whole warp asks about a group, and a lane about a tile. */
template <typename GroupFilter, typename Filter>
DEVICE_INLINE int next_tile(TileSearch &search, const GbDevice &gb, const TileBox &box, float reach2,
                            GroupFilter group_is_wanted, Filter wanted)
{
    while (!search.tiles) {
        while (!search.groups) {
            search.first_group += WARP;
            if (search.first_group * WARP >= gb.tile_count)
                return gb.tile_count;
            const int group = search.first_group + lane_index();
            search.groups = __ballot_sync(ALL_LANES, group * WARP < gb.tile_count &&
                                                         nearest2(gb.group_box[group], box) <= reach2);
        }
        const int group = search.first_group + take_lowest_bit(search.groups);
        if (!group_is_wanted(group))
            continue;
        search.first_tile = group * WARP;
        const int tile = search.first_tile + lane_index();
        search.tiles = __ballot_sync(ALL_LANES, tile < gb.tile_count && wanted(tile) &&
                                                    nearest2(gb.tile_box[tile], box) <= reach2);
    }
    return search.first_tile + take_lowest_bit(search.tiles);
}

DEVICE_INLINE int next_tile(TileSearch &search, const GbDevice &gb, const TileBox &box, float reach2)
{
    return next_tile(
        search, gb, box, reach2, [](int) { return true; }, [](int) { return true; });
}

#endif
