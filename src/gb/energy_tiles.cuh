/* The energy pass of a large system, which takes each pair of tiles once. A unit of work is one tile with a
 * slice of the tiles that it owns, and belongs to a warp.
 *
 * The warp is four rings of eight lanes. Every ring holds the unit's tile, four atoms to a lane, and a
 * quarter of the other tile. In eight steps each of those atoms goes round its ring with its sums, so one
 * load and one shuffle of sums serve four pairs. */
#ifndef BW_GB_ENERGY_TILES_CUH
#define BW_GB_ENERGY_TILES_CUH

#include "gb/boxes.cuh"
#include "gb/pair.cuh"

constexpr int RING = 8;
constexpr int ATOMS_PER_LANE = WARP / RING;
/* Atoms that pad a tile stand here on one side of a pair, and opposite on the other, where they do nothing.
 */
constexpr float PADDING_X = 1e9F;

struct AtomSums {
    Vec force;
    float stress;
};

/* A lane's part of the unit's tile: atoms lane % RING + RING k. */
struct HeldAtoms {
    Vec position[ATOMS_PER_LANE];
    PairAtom atom[ATOMS_PER_LANE];
    AtomSums sums[ATOMS_PER_LANE];
};

/* The other tile, in shared memory. */
struct StagedTile {
    float4 position[WARP]; /* w has a bit for each atom of the unit's tile that is excluded */
    PairAtom atom[WARP];   /* `type` is the start of its row in the Lennard-Jones table */
};

/* Returns the sums of the staged atom that has this lane's number. */
template <Medium medium, Detail detail, PairKind kind>
DEVICE_INLINE AtomSums sweep_tile(const GbDevice &gb, const float2 *table, const StagedTile &staged,
                                  HeldAtoms &held, PairEnergies &energies)
{
    constexpr bool with_stress = medium != MEDIUM_VACUUM && kind != PAIR_FAR;
    const int lane = lane_index(), place = lane % RING;
    AtomSums sums = {};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int step = 0; step < RING; step++) {
        const int j = lane - place + (place + step) % RING;
        const float4 position = staged.position[j];
        const PairAtom other = staged.atom[j];
        const unsigned excluded = __float_as_uint(position.w) >> place;
        BW_UNROLL
        for (int k = 0; k < ATOMS_PER_LANE; k++) {
            const Vec between = vec_sub(held.position[k], vec_of(position));
            const PairForce pair = pair_force<medium, detail, kind>(
                gb, square_length(between), held.atom[k], other, table, other.type + held.atom[k].type,
                excluded & 1U << RING * k, energies);
            held.sums[k].force = vec_fma(between, pair.scale, held.sums[k].force);
            sums.force = vec_fma(between, -pair.scale, sums.force);
            if (with_stress) {
                held.sums[k].stress = fmaf(pair.stress_weight, pair.stress_area, held.sums[k].stress);
                sums.stress = fmaf(pair.stress_weight, pair.stress_area, sums.stress);
            }
        }
        sums.force = vec(__shfl_sync(ALL_LANES, sums.force.x, lane + 1, RING),
                         __shfl_sync(ALL_LANES, sums.force.y, lane + 1, RING),
                         __shfl_sync(ALL_LANES, sums.force.z, lane + 1, RING));
        if (with_stress)
            sums.stress = __shfl_sync(ALL_LANES, sums.stress, lane + 1, RING);
    }
    return sums;
}

DEVICE_INLINE void add_atom_sums(const GbDevice &gb, const DeviceSystem &system, int atom, AtomSums sums)
{
    if (atom >= system.atom_count)
        return;
    add_force(system, atom, sums.force);
    if (!(fabsf(sums.stress) <= (float)FORCE_LIMIT))
        raise_fault(system.status, FAULT_FORCE, atom);
    else if (sums.stress != 0)
        atomicAdd(&gb.stress[atom], force_to_fixed(sums.stress));
}

/* The totals over the rings, of the held atom that has this lane's number. */
DEVICE_INLINE AtomSums gather_held_sums(const HeldAtoms &held)
{
    AtomSums own = {};
    BW_UNROLL
    for (int k = 0; k < ATOMS_PER_LANE; k++) {
        AtomSums sums = held.sums[k];
        for (int distance = RING; distance < WARP; distance *= 2) {
            const Vec force = vec_from_lane_xor(sums.force, distance);
            sums.force = vec_add(sums.force, force);
            sums.stress += __shfl_xor_sync(ALL_LANES, sums.stress, distance);
        }
        if (lane_index() / RING == k)
            own = sums;
    }
    return own;
}

/* Of the tiles up to itself a tile owns those of its own parity, and of those beyond it the others: so one of
 * each two in turn, and this is the n-th. */
DEVICE_INLINE int owned_tile(int tile, int n)
{
    const int other = 2 * n + tile % 2;
    return other > tile ? other - 1 : other;
}

DEVICE_INLINE bool slice_holds(const GbDevice &gb, int tile, int slice, int other)
{
    return (tile + other) % 2 == (other > tile) && other / 2 % gb.slices == slice;
}

/* The tile's atoms that this lane's atom of the other tile excludes. */
DEVICE_INLINE unsigned exclusions_between(const GbDevice &gb, int first_entry, int end_entry, int other)
{
    for (int first = first_entry; first < end_entry; first += WARP) {
        const int entry = first + lane_index();
        const unsigned found =
            __ballot_sync(ALL_LANES, entry < end_entry && gb.excluded_tile[entry] == other);
        if (found)
            return gb.excluded[(size_t)(first + __ffs((int)found) - 1) * WARP + lane_index()];
    }
    return 0;
}

DEVICE_INLINE Vec padded_position(const DeviceSystem &system, int atom, float padding_x)
{
    const Vec position = vec_of(system.local_position[atom]);
    return vec(atom < system.atom_count ? position.x : padding_x, position.y, position.z);
}

template <Medium medium, Detail detail>
DEVICE_INLINE void energy_unit(const GbDevice &gb, const DeviceSystem &system, bool with_energy,
                               const float2 *table, StagedTile &staged, int unit)
{
    const PairAtom *const atom = medium == MEDIUM_VACUUM ? gb.vacuum_atom : gb.pair_atom;
    const int lane = lane_index(), tile = unit / gb.slices, slice = unit % gb.slices;
    HeldAtoms held = {};
    BW_UNROLL
    for (int k = 0; k < ATOMS_PER_LANE; k++) {
        const int i = tile * WARP + RING * k + lane % RING;
        held.position[k] = padded_position(system, i, PADDING_X);
        held.atom[k] = atom[i];
    }
    const int first_entry = gb.excluded_start[tile], end_entry = gb.excluded_start[tile + 1];
    const TileBox box = box_of_tile(system, tile);
    const float far2_per_born =
        medium == MEDIUM_VACUUM ? 0 : FAR_PAIR * warp_max(atom[tile * WARP + lane].born);
    const auto is_wanted = [&](int other) { return slice_holds(gb, tile, slice, other); };
    double coulomb = 0, lj = 0, solvation = 0;

    TileSearch search;
    for (int n = slice;; n += gb.slices) {
        const int other =
            gb.culls_pairs ? next_tile(search, gb, box, gb.cutoff2, is_wanted) : owned_tile(tile, n);
        if (other >= gb.tile_count)
            break;
        const int j = other * WARP + lane;
        const Vec position = padded_position(system, j, -PADDING_X);
        PairAtom own = atom[j];
        const unsigned excluded = exclusions_between(gb, first_entry, end_entry, other);
        const float least2 = nearest2(box, box_of_point(position));
        if (__all_sync(ALL_LANES, least2 > gb.cutoff2))
            continue;
        const bool needs_checks =
            excluded || (j < system.atom_count && furthest2(box, position) > gb.cutoff2);
        own.type *= gb.type_count;
        __syncwarp();
        staged.position[lane] = make_float4(position.x, position.y, position.z, __uint_as_float(excluded));
        staged.atom[lane] = own;
        __syncwarp();

        PairEnergies energies = {};
        AtomSums sums = {};
        if (detail == DETAIL_GENERAL || __any_sync(ALL_LANES, needs_checks))
            sums = sweep_tile<medium, detail, PAIR_CHECKED>(gb, table, staged, held, energies);
        else if (medium == MEDIUM_VACUUM || __all_sync(ALL_LANES, least2 >= far2_per_born * own.born))
            sums = sweep_tile<medium, detail, PAIR_FAR>(gb, table, staged, held, energies);
        else
            sums = sweep_tile<medium, detail, PAIR_PLAIN>(gb, table, staged, held, energies);
        /* A tile with itself meets each pair twice, and the held atoms have the whole of it. */
        if (other != tile)
            add_atom_sums(gb, system, j, sums);
        const float weight = other == tile ? 0.5F : 1;
        coulomb += (double)(weight * energies.coulomb);
        lj += (double)(weight * energies.lj);
        solvation += (double)(weight * energies.solvation);
    }
    add_atom_sums(gb, system, tile * WARP + lane, gather_held_sums(held));
    if (detail != DETAIL_FORCES && with_energy)
        add_pair_energies(system, coulomb, lj, solvation);
}

/* Turns an atom's stress into its chain factor, and clears it for the next evaluation. */
DEVICE_INLINE void finish_stress(const GbDevice &gb, int atom)
{
    const float stress = (float)force_from_fixed(gb.stress[atom]);
    gb.chain_atom[atom] = ChainAtom{gb.screen[atom], gb.born_slope[atom] * stress};
    gb.stress[atom] = 0;
}

#endif
