/* How a pass over a large system takes each pair of tiles once. A unit of work is one tile with a slice of
 * the tiles that it owns, and belongs to a warp.
 *
 * The warp is four rings of eight lanes. Every ring holds the unit's tile, four atoms to a lane, and takes
 * its own atoms of the other tile from shared memory. So one load serves four pairs. */
#ifndef BW_GB_TILES_CUDA_CUH
#define BW_GB_TILES_CUDA_CUH

#include "gb/boxes_cuda.cuh"

constexpr int RING = 8;
constexpr int HELD = WARP / RING;
/* Atoms that pad a tile stand here on one side of a pair, and opposite on the other, where they do nothing.
 */
constexpr float PADDING_X = 1e9F;

/* The scalar is the descreening sum in the radii pass, and the Born force in the energy pass. */
struct AtomSums {
    Vec force;
    float scalar;
};

/* A tile in shared memory. */
template <typename Atom> struct StagedTile {
    float4 position[WARP]; /* w has a bit for each atom of the unit's tile that the pass leaves out */
    Atom atom[WARP];
};

/* A lane's part of the unit's tile: atoms lane % RING + RING k. */
template <typename Atom> struct HeldAtoms {
    Vec position[HELD];
    Atom atom[HELD];
    AtomSums sums[HELD];
};

/* What follows from a unit's number alone. */
struct UnitName {
    int tile, slice;
    int ahead, end_ahead; /* unless the slicing culls: of the next other tile, and beyond the last */
};

struct Unit : UnitName {
    TileBox box;
    TileSearch search;
};

/* With the tiles in a circle, each owns itself and the half that lies ahead. */
DEVICE_INLINE bool owns_tile_ahead(const GbDevice &gb, int tile, int ahead)
{
    return 2 * ahead < gb.tile_count || (2 * ahead == gb.tile_count && tile < ahead);
}

DEVICE_INLINE int first_ahead(const Slicing &slicing, int slice)
{
    const int long_ones = min(slice, slicing.long_count);
    return long_ones * slicing.run + (slice - long_ones) * slicing.short_run;
}

/* The first slices come first. They hold the pairs that are near in the chain, which take longest. */
DEVICE_INLINE UnitName unit_name(const GbDevice &gb, const Slicing &slicing, int number)
{
    const int slice = number / max(own_tile_count(gb), 1),
              tile = gb.first_tile + number - slice * own_tile_count(gb);
    const int half = gb.tile_count / 2, owned = half + owns_tile_ahead(gb, tile, half);
    return UnitName{tile, slice, first_ahead(slicing, slice),
                    slicing.step == 1 ? min(first_ahead(slicing, slice + 1), owned) : owned};
}

DEVICE_INLINE bool is_in_launch(const GbDevice &gb, const Slicing &slicing, const UnitName &unit)
{
    return unit.slice < slicing.count && unit.tile < gb.end_tile;
}

DEVICE_INLINE Unit unit_of(const DeviceSystem &system, const UnitName &name)
{
    return Unit{name, box_of_tile(system, name.tile), TileSearch{}};
}

DEVICE_INLINE int distance_ahead(const GbDevice &gb, int tile, int other)
{
    return other - tile + (other < tile ? gb.tile_count : 0);
}

/* A tile that holds the end of one molecule and the start of another can have a box as large as the system.
 */
DEVICE_INLINE bool is_near_an_atom(const GbDevice &gb, const DeviceSystem &system, int tile, int group,
                                   float reach2)
{
    const Vec own = vec_of(system.local_position[min(tile * WARP + lane_index(), system.atom_count - 1)]);
    return __any_sync(ALL_LANES, nearest2(gb.group_box[group], box_of_point(own)) <= reach2);
}

DEVICE_INLINE int tile_ahead(const GbDevice &gb, int tile, int ahead)
{
    return tile + ahead < gb.tile_count ? tile + ahead : tile + ahead - gb.tile_count;
}

/* A unit loads this one along with its own, so as not to wait twice for memory. */
DEVICE_INLINE int likely_first_tile(const GbDevice &gb, const Slicing &slicing, const UnitName &name)
{
    return tile_ahead(gb, name.tile, !slicing.culls && name.ahead < name.end_ahead ? name.ahead : 0);
}

/* For a slice of few tiles: a lane tests each, with no walk through the groups. */
DEVICE_INLINE int next_tile_of_slice(Unit &unit, const GbDevice &gb, const DeviceSystem &system, int slices,
                                     float reach2)
{
    TileSearch &search = unit.search; /* its first group counts the slice's tiles */
    const auto ahead_of = [&](int lane) { return unit.slice + (search.first_group + lane) * slices; };
    for (;;) {
        while (!search.tiles) {
            search.first_group += WARP;
            if (!owns_tile_ahead(gb, unit.tile, ahead_of(0)))
                return gb.tile_count;
            const bool is_owned = owns_tile_ahead(gb, unit.tile, ahead_of(lane_index()));
            const int other = tile_ahead(gb, unit.tile, is_owned ? ahead_of(lane_index()) : 0);
            search.tiles =
                __ballot_sync(ALL_LANES, is_owned & (nearest2(gb.tile_box[other], unit.box) <= reach2) &
                                             (nearest2(gb.group_box[other / WARP], unit.box) <= reach2));
        }
        const int other = tile_ahead(gb, unit.tile, ahead_of(take_lowest_bit(search.tiles)));
        if (is_near_an_atom(gb, system, unit.tile, other / WARP, reach2))
            return other;
    }
}

DEVICE_INLINE int next_tile_by_groups(Unit &unit, const GbDevice &gb, const DeviceSystem &system, int slices,
                                      float reach2)
{
    const auto is_owned = [&](int other) {
        return owns_tile_ahead(gb, unit.tile, distance_ahead(gb, unit.tile, other));
    };
    return next_tile(
        unit.search, gb, unit.box, reach2,
        [&](int group) {
            return (group == unit.tile / WARP || is_owned(group * WARP)) &&
                   is_near_an_atom(gb, system, unit.tile, group, reach2);
        },
        [&](int other) {
            return is_owned(other) && (distance_ahead(gb, unit.tile, other) & (slices - 1)) == unit.slice;
        });
}

/* Returns tile_count after the unit's last. */
DEVICE_INLINE int next_other_tile(Unit &unit, const GbDevice &gb, const DeviceSystem &system,
                                  const Slicing &slicing, float reach2)
{
    if (slicing.culls)
        return !gb.walks_groups ? next_tile_of_slice(unit, gb, system, slicing.count, reach2)
                                : next_tile_by_groups(unit, gb, system, slicing.count, reach2);
    if (unit.ahead >= unit.end_ahead)
        return gb.tile_count;
    const int other = tile_ahead(gb, unit.tile, unit.ahead);
    unit.ahead += slicing.step;
    return other;
}

DEVICE_INLINE Vec padded_position(const DeviceSystem &system, int atom, float padding_x)
{
    const Vec position = vec_of(system.local_position[atom]);
    return vec(atom < system.atom_count ? position.x : padding_x, position.y, position.z);
}

template <typename Atom>
DEVICE_INLINE void stage(StagedTile<Atom> &staged, int slot, Vec position, unsigned left_out,
                         const Atom &atom)
{
    __syncwarp();
    staged.position[slot] = make_float4(position.x, position.y, position.z, __uint_as_float(left_out));
    staged.atom[slot] = atom;
    __syncwarp();
}

/* Each lane brings the atom of the unit's tile that has its number. */
template <typename Atom>
DEVICE_INLINE HeldAtoms<Atom> hold(StagedTile<Atom> &staged, const DeviceSystem &system, int tile,
                                   const Atom &atom)
{
    stage(staged, lane_index(), padded_position(system, tile * WARP + lane_index(), PADDING_X), 0, atom);
    HeldAtoms<Atom> held = {};
    BW_UNROLL
    for (int k = 0; k < HELD; k++) {
        held.position[k] = vec_of(staged.position[RING * k + lane_index() % RING]);
        held.atom[k] = staged.atom[RING * k + lane_index() % RING];
    }
    return held;
}

/* The total over the rings, for the held atom that has this lane's number. */
DEVICE_INLINE float ring_total(float k0, float k1, float k2, float k3)
{
    const float even = fold(k0, k2, 2 * RING), odd = fold(k1, k3, 2 * RING);
    return fold(even, odd, RING);
}

DEVICE_INLINE Vec total_force(const AtomSums (&sums)[HELD])
{
    const Vec a = sums[0].force, b = sums[1].force, c = sums[2].force, d = sums[3].force;
    const float x = ring_total(a.x, b.x, c.x, d.x), y = ring_total(a.y, b.y, c.y, d.y);
    return vec(x, y, ring_total(a.z, b.z, c.z, d.z));
}

DEVICE_INLINE float total_scalar(const AtomSums (&sums)[HELD])
{
    return ring_total(sums[0].scalar, sums[1].scalar, sums[2].scalar, sums[3].scalar);
}

/* Scalars are summed in fixed point on the scale of forces. */
DEVICE_INLINE void add_scalar(const DeviceSystem &system, Fixed *sums, int atom, float value,
                              FaultKind if_absurd)
{
    if (!(fabsf(value) <= (float)FORCE_LIMIT))
        raise_fault(system.status, if_absurd, atom);
    else if (fabsf(value) > (float)LARGE_FORCE)
        add_large_term(system.status, &sums[atom], value, if_absurd, atom);
    else if (value != 0)
        atomicAdd(&sums[atom], force_to_fixed(value));
}

DEVICE_INLINE float scalar_from_fixed(Fixed sum)
{
    return (float)(long long)sum * (float)(1 / FORCE_SCALE);
}

#endif
