/* How a pass over a large system takes each pair of tiles once. A unit of work is one tile with a slice of
 * the tiles that it owns, and belongs to a warp.
 *
 * The warp is four rings of eight lanes. Every ring holds the unit's tile, four atoms to a lane, and a
 * quarter of the other tile. In eight steps each of those atoms goes round its ring with its sums, so one
 * load and one shuffle of sums serve four pairs. */
#ifndef BW_GB_TILES_CUH
#define BW_GB_TILES_CUH

#include "gb/boxes.cuh"

constexpr int RING = 8;
constexpr int HELD = WARP / RING;
/* Atoms that pad a tile stand here on one side of a pair, and opposite on the other, where they do nothing.
 */
constexpr float PADDING_X = 1e9F;

/* The scalar is the descreening sum in the radii pass, and the stress in the energy pass. */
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

/* Yields a unit's other tiles. Of the tiles up to itself a tile owns those of its own parity, and of those
 * beyond it the rest: so one of each two in turn. These are dealt out to its slices. */
struct Unit {
    int tile, slice;
    TileBox box;
    int turn;
    TileSearch search;
};

DEVICE_INLINE Unit unit_of(const DeviceSystem &system, Slicing slicing, int number)
{
    const int tile = number / slicing.count, slice = number - tile * slicing.count;
    return Unit{tile, slice, box_of_tile(system, tile), slice, TileSearch{}};
}

/* Returns tile_count or more after the last. */
DEVICE_INLINE int next_other_tile(Unit &unit, const GbDevice &gb, Slicing slicing, float reach2)
{
    if (slicing.culls)
        return next_tile(unit.search, gb, unit.box, reach2, [&](int other) {
            return ((unit.tile ^ other) & 1) == (other > unit.tile) &&
                   (other >> 1 & (slicing.count - 1)) == unit.slice;
        });
    const int other = 2 * unit.turn + (unit.tile & 1);
    unit.turn += slicing.count;
    return other > unit.tile ? other - 1 : other;
}

DEVICE_INLINE Vec padded_position(const DeviceSystem &system, int atom, float padding_x)
{
    const Vec position = vec_of(system.local_position[atom]);
    return vec(atom < system.atom_count ? position.x : padding_x, position.y, position.z);
}

template <typename Atom>
DEVICE_INLINE void stage(StagedTile<Atom> &staged, Vec position, unsigned left_out, const Atom &atom)
{
    __syncwarp();
    staged.position[lane_index()] =
        make_float4(position.x, position.y, position.z, __uint_as_float(left_out));
    staged.atom[lane_index()] = atom;
    __syncwarp();
}

/* Each lane brings the atom of the unit's tile that has its number. */
template <typename Atom>
DEVICE_INLINE HeldAtoms<Atom> hold(StagedTile<Atom> &staged, const DeviceSystem &system, int tile,
                                   const Atom &atom)
{
    stage(staged, padded_position(system, tile * WARP + lane_index(), PADDING_X), 0, atom);
    HeldAtoms<Atom> held = {};
    BW_UNROLL
    for (int k = 0; k < HELD; k++) {
        held.position[k] = vec_of(staged.position[RING * k + lane_index() % RING]);
        held.atom[k] = staged.atom[RING * k + lane_index() % RING];
    }
    return held;
}

/* The pairs of a lane's held atoms with one other. */
template <typename Atom> struct Step {
    Atom other;
    unsigned left_out; /* bit RING k is held atom k's */
    float r2[HELD];
    float scale[HELD]; /* for the pass to set, as in PairTerm */
    float scalar;      /* the other's, for the pass to add to, as it does to those of the held atoms */
};

template <typename Atom> DEVICE_INLINE bool is_left_out(const Step<Atom> &step, int k)
{
    return step.left_out & 1U << RING * k;
}

/* Calls pairs(step) eight times. Returns the sums of the staged atom that has this lane's number. */
template <bool with_force, bool with_scalar, typename Atom, typename Pairs>
DEVICE_INLINE AtomSums sweep(const StagedTile<Atom> &staged, HeldAtoms<Atom> &held, Pairs pairs)
{
    const int lane = lane_index(), place = lane % RING;
    AtomSums sums = {};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int turn = 0; turn < RING; turn++) {
        const int j = lane - place + ((lane + turn) & (RING - 1));
        const float4 position = staged.position[j];
        Step<Atom> step = {staged.atom[j], __float_as_uint(position.w) >> place, {}, {}, sums.scalar};
        Vec between[HELD] = {};
        BW_UNROLL
        for (int k = 0; k < HELD; k++) {
            between[k] = vec_sub(held.position[k], vec_of(position));
            step.r2[k] = square_length(between[k], LEAST_R2);
        }
        pairs(step);
        if (with_scalar)
            sums.scalar = __shfl_sync(ALL_LANES, step.scalar, lane + 1, RING);
        if constexpr (with_force) {
            BW_UNROLL
            for (int k = 0; k < HELD; k++) {
                held.sums[k].force = vec_fma(between[k], step.scale[k], held.sums[k].force);
                sums.force = vec_fma(between[k], -step.scale[k], sums.force);
            }
            sums.force = vec(__shfl_sync(ALL_LANES, sums.force.x, lane + 1, RING),
                             __shfl_sync(ALL_LANES, sums.force.y, lane + 1, RING),
                             __shfl_sync(ALL_LANES, sums.force.z, lane + 1, RING));
        }
    }
    return sums;
}

/* Of two lanes `distance` apart, the lower gets their total of `low` and the upper that of `high`. */
DEVICE_INLINE float fold(float low, float high, int distance)
{
    const bool is_upper = lane_index() & distance;
    return (is_upper ? high : low) + __shfl_xor_sync(ALL_LANES, is_upper ? low : high, distance);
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
    else if (value != 0)
        atomicAdd(&sums[atom], force_to_fixed(value));
}

DEVICE_INLINE float scalar_from_fixed(Fixed sum)
{
    return (float)(long long)sum * (float)(1 / FORCE_SCALE);
}

#endif
