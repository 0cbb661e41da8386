/* The kernels' search for neighbours. Atoms are cut into tiles of a warp's size: in a cell in a spatial
 * order, and otherwise in the topology's, which keeps residues together. A warp skips the tiles whose boxes
 * are out of its reach. */
#ifndef BW_ANALYSIS_NEAR_CUDA_CUH
#define BW_ANALYSIS_NEAR_CUDA_CUH

#include "analysis/pair_math.h"
#include "device/system.cuh"

constexpr int TILE_THREADS = 128;
constexpr int TILE_BLOCKS =
    5; /* to a multiprocessor, for kernels that ptxas would else make spill for more */

/* In a cell, in fractional coordinates. */
struct TileBox {
    DVec centre, half;
};

struct AtomTiles {
    int atom_count, count;
    const DVec *position;
    const int *order, *place_of; /* NULL without a cell */
    const int *exclusion_start, *exclusion;
    TileBox *box;
    Cell cell;
};

DEVICE_INLINE int lane_of_thread()
{
    return (int)threadIdx.x % WARP;
}

DEVICE_INLINE int atom_in_place(const AtomTiles &tiles, int place)
{
    return tiles.order ? tiles.order[place] : place;
}

DEVICE_INLINE DVec whole_cells(DVec s)
{
    return dvec(rint(s.x), rint(s.y), rint(s.z));
}

/* Of two places in a box's coordinates. */
DEVICE_INLINE DVec box_offset(const AtomTiles &tiles, DVec a, DVec b)
{
    const DVec offset = dvec_sub(a, b);
    return tiles.order ? dvec_sub(offset, whole_cells(offset)) : offset;
}

/* The cell is wider than twice any reach, so rounding finds the only image that may be within it. */
DEVICE_INLINE NearAtom near_atom_of(const AtomTiles &tiles, DVec point, int atom)
{
    DVec apart = dvec_sub(point, tiles.position[atom]);
    if (tiles.order)
        apart = dvec_sub(apart,
                         cell_to_cartesian(&tiles.cell, whole_cells(cell_to_fractional(&tiles.cell, apart))));
    return NearAtom{apart, dvec_dot(apart, apart), atom, 0};
}

DEVICE_INLINE double warp_greatest(double value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = fmax(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

DEVICE_INLINE DVec warp_greatest(DVec v)
{
    const double x = warp_greatest(v.x), y = warp_greatest(v.y), z = warp_greatest(v.z);
    return dvec(x, y, z);
}

/* Around the points of a warp's lanes. */
DEVICE_INLINE TileBox box_of_warp(const AtomTiles &tiles, DVec point)
{
    const DVec own = tiles.order ? cell_to_fractional(&tiles.cell, point) : point;
    const DVec first = {__shfl_sync(ALL_LANES, own.x, 0), __shfl_sync(ALL_LANES, own.y, 0),
                        __shfl_sync(ALL_LANES, own.z, 0)};
    const DVec offset = box_offset(tiles, own, first);
    const DVec up = warp_greatest(offset), down = warp_greatest(dvec_scale(offset, -1));
    return TileBox{dvec_add_scaled(first, dvec_sub(up, down), 0.5), dvec_scale(dvec_add(up, down), 0.5)};
}

/* A warp owns a tile. */
static __global__ void __launch_bounds__(TILE_THREADS) bound_atom_tiles(AtomTiles tiles)
{
    grid_dependency_wait();
    const int tile = thread_index() / WARP;
    if (tile >= tiles.count)
        return;
    const TileBox box =
        box_of_warp(tiles, tiles.position[atom_in_place(tiles, min(thread_index(), tiles.atom_count - 1))]);
    if (lane_of_thread() == 0)
        tiles.box[tile] = box;
}

DEVICE_INLINE bool boxes_may_meet(const AtomTiles &tiles, const TileBox &a, const TileBox &b, double reach)
{
    constexpr double ROUNDING = 1e-4; /* A; more than that of any position that a scene takes */
    const DVec offset = box_offset(tiles, a.centre, b.centre), half = dvec_add(a.half, b.half);
    const DVec unit =
        tiles.order ? dvec(tiles.cell.width[0], tiles.cell.width[1], tiles.cell.width[2]) : dvec(1, 1, 1);
    const double gap = fmax(fmax((fabs(offset.x) - half.x) * unit.x, (fabs(offset.y) - half.y) * unit.y),
                            (fabs(offset.z) - half.z) * unit.z);
    return gap <= reach + ROUNDING;
}

/* A whole warp visits, of the tiles first, first + step and so on, those that may be in reach of the box. */
template <typename Visit>
DEVICE_INLINE void for_tiles_near(const AtomTiles &tiles, const TileBox &box, double reach, int first,
                                  int step, Visit visit)
{
    for (int base = first; base < tiles.count; base += WARP * step) {
        const int tile = base + lane_of_thread() * step;
        unsigned found = __ballot_sync(ALL_LANES, tile < tiles.count &&
                                                      boxes_may_meet(tiles, box, tiles.box[tile], reach));
        for (; found; found &= found - 1)
            visit(base + (__ffs((int)found) - 1) * step);
    }
}

/* In a launch of this shape a lane owns an atom or a point, and a warp every gridDim.y-th tile around its
 * lanes. The shape depends on the counts alone, and so do the sums that a lane takes in floating point. */
static Shape shape_for_centres(int centres, int tile_count)
{
    constexpr int ENOUGH_WARPS = 8192;
    const int slices = ceil_div(ENOUGH_WARPS, ceil_div(centres, WARP));
    return shape(dim3(ceil_div(centres, TILE_THREADS), slices < tile_count ? slices : tile_count),
                 TILE_THREADS);
}

/* What a lane of such a launch owns. Lanes past the end copy the last, and visit nothing. */
struct Centre {
    DVec point;
    int index; /* of the atom or the point */
    int atom;  /* -1 at a point */
    bool is_real;
};

/* `point` is NULL for the atoms. */
DEVICE_INLINE Centre centre_of_lane(const AtomTiles &tiles, const DVec *point, int count)
{
    const int place = min(thread_index(), count - 1), atom = point ? -1 : atom_in_place(tiles, place);
    return Centre{point ? point[place] : tiles.position[atom], point ? place : atom, atom,
                  thread_index() < count};
}

DEVICE_INLINE unsigned excluded_in_tile(const AtomTiles &tiles, int atom, int tile)
{
    unsigned bits = 0;
    for (int e = tiles.exclusion_start[atom]; e < tiles.exclusion_start[atom + 1]; e++) {
        const int place = tiles.order ? tiles.place_of[tiles.exclusion[e]] : tiles.exclusion[e];
        bits |= place / WARP == tile ? 1u << place % WARP : 0;
    }
    return bits;
}

/* Gives `visit` each NearAtom of the warp's tiles, but not the centre's own atom. */
template <typename Visit>
DEVICE_INLINE void for_atoms_near(const AtomTiles &tiles, const Centre &centre, double reach, Visit visit)
{
    const int last_tile = tiles.count - 1;
    const TileBox box =
        centre.atom < 0 ? box_of_warp(tiles, centre.point) : tiles.box[min(thread_index() / WARP, last_tile)];
    for_tiles_near(tiles, box, reach, (int)blockIdx.y, (int)gridDim.y, [&](int tile) {
        const unsigned excluded = centre.atom < 0 ? 0 : excluded_in_tile(tiles, centre.atom, tile);
        const int count = centre.is_real ? min(WARP, tiles.atom_count - tile * WARP) : 0;
        BW_KEEP_LOOP
        for (int k = 0; k < count; k++) {
            NearAtom near = near_atom_of(tiles, centre.point, atom_in_place(tiles, tile * WARP + k));
            near.is_excluded = (int)(excluded >> k & 1);
            if (near.atom != centre.atom && is_in_reach(near.r2, reach, tiles.order != NULL))
                visit(near);
        }
    });
}

#endif
