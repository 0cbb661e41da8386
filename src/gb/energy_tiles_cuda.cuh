/* The energy pass over tiles. Each tile takes the shortest of three loops that is right for all its pairs. */
#ifndef BW_GB_ENERGY_TILES_CUDA_CUH
#define BW_GB_ENERGY_TILES_CUDA_CUH

#include "gb/descreening_cuda.cuh"
#include "gb/pair_cuda.cuh"
#include "gb/tiles_cuda.cuh"

DEVICE_INLINE float from_next_in_ring(float value)
{
    return __shfl_sync(ALL_LANES, value, lane_index() + 1, RING);
}

/* Each ring takes a quarter of the staged atoms, which go round it with their sums in eight steps. Returns
 * the sums of the one that has this lane's number. The type of a staged atom is the start of its row in the
 * table. */
template <Medium medium, Detail detail, PairKind kind, typename Atom>
DEVICE_INLINE AtomSums sweep_pairs(const GbDevice &gb, const float2 *table, const StagedTile<Atom> &staged,
                                   HeldAtoms<Atom> &held, PairEnergies &energies)
{
    constexpr bool with_born_force = medium != MEDIUM_VACUUM && kind != PAIR_FAR;
    const int lane = lane_index(), place = lane % RING;
    AtomSums sums = {};
    BW_KEEP_LOOP
    for (int step = 0; step < RING; step++) {
        const int j = lane - place + ((lane + step) & (RING - 1));
        const float4 position = staged.position[j];
        const Atom other = staged.atom[j];
        const unsigned excluded = __float_as_uint(position.w) >> place;
        BW_UNROLL
        for (int k = 0; k < HELD; k++) {
            const Vec between = between_atoms(held.position[k], held.atom[k], vec_of(position), other);
            const PairForce pair = pair_force<medium, detail, kind>(
                gb, square_length(between), held.atom[k], other, table, other.type + held.atom[k].type,
                excluded & 1U << RING * k, energies);
            held.sums[k].force = vec_fma(between, pair.scale, held.sums[k].force);
            sums.force = vec_fma(between, -pair.scale, sums.force);
            if (with_born_force) {
                held.sums[k].scalar = fmaf(pair.born_force_weight, pair.born_force_area, held.sums[k].scalar);
                sums.scalar = fmaf(pair.born_force_weight, pair.born_force_area, sums.scalar);
            }
        }
        const float x = from_next_in_ring(sums.force.x), y = from_next_in_ring(sums.force.y);
        sums.force = vec(x, y, from_next_in_ring(sums.force.z));
        if (with_born_force)
            sums.scalar = from_next_in_ring(sums.scalar);
    }
    return sums;
}

template <Medium medium>
DEVICE_INLINE void add_atom_sums(const GbDevice &gb, const DeviceSystem &system, int atom, AtomSums sums)
{
    if (atom >= system.atom_count)
        return;
    add_force(system, atom, sums.force);
    if (medium != MEDIUM_VACUUM)
        add_scalar(system, gb.born_force, atom, sums.scalar, FAULT_FORCE);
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

DEVICE_INLINE Born born_of_atom(const GbDevice &gb, int atom)
{
    return born_from_sum(gb, born_recipe(gb, atom), scalar_from_fixed(gb.descreening[atom]));
}

/* An atom as it is in memory. Loading stands apart from the arithmetic, so that a unit's first loads are all
 * under way at once. */
struct LoadedAtom {
    BornRecipe recipe; /* only its atom, if that has its radius already */
    Fixed descreening;
};

template <Medium medium, bool is_large> DEVICE_INLINE LoadedAtom load_atom(const GbDevice &gb, int atom)
{
    const bool needs_radius = medium != MEDIUM_VACUUM && !is_large && !gb.has_born_kernel;
    const PairAtom *const atoms = medium == MEDIUM_VACUUM || needs_radius ? gb.vacuum_atom : gb.pair_atom;
    return LoadedAtom{{needs_radius ? gb.rescaling[atom] : make_float4(0, 0, 0, 0), atoms[atom]},
                      needs_radius ? gb.descreening[atom] : 0};
}

template <Medium medium, bool is_large>
DEVICE_INLINE PairAtom with_radius(const GbDevice &gb, const DeviceSystem &system, int atom,
                                   const LoadedAtom &loaded, bool publishes)
{
    if (medium == MEDIUM_VACUUM || is_large || gb.has_born_kernel)
        return loaded.recipe.atom;
    const Born born = born_from_sum(gb, loaded.recipe, scalar_from_fixed(loaded.descreening));
    if (publishes)
        publish_born(gb, system, atom, born);
    return born.atom;
}

/* A lane's atom of the other tile. */
struct PairVisitor {
    int tile;
    Vec position;
    LoadedAtom atom;
    unsigned excluded; /* unless they must be searched for */
};

template <Medium medium, bool is_large>
DEVICE_INLINE PairVisitor load_pair_visitor(const GbDevice &gb, const DeviceSystem &system, int tile,
                                            int other)
{
    const int j = other * WARP + lane_index();
    return PairVisitor{other, padded_position(system, j, -PADDING_X), load_atom<medium, is_large>(gb, j),
                       is_large || gb.excluded_start ? 0 : gb.excluded[tile * system.stride + j]};
}

/* `table` is gb.lj or a copy of it. Without `is_large` it serves any system, and loads its first tile ahead,
 * since a small system's unit is short. With it, the loop over many tiles leaves out what only those need. */
template <Medium medium, Detail detail, bool is_spread, bool is_large>
DEVICE_INLINE void energy_unit(const GbDevice &gb, const DeviceSystem &system, bool with_energy,
                               const float2 *table, StagedTile<AtomOf<PairAtom, is_spread>> &staged,
                               UnitName name)
{
    const int i = name.tile * WARP + lane_index();
    const LoadedAtom loaded = load_atom<medium, is_large>(gb, i);
    PairVisitor visitor = {};
    if (!is_large)
        visitor = load_pair_visitor<medium, false>(gb, system, name.tile,
                                                   likely_first_tile(gb, gb.pair_slicing, name));
    const int first_entry = gb.excluded_start ? gb.excluded_start[name.tile] : 0,
              end_entry = gb.excluded_start ? gb.excluded_start[name.tile + 1] : 0;
    Unit unit = unit_of(system, name);
    const auto own = with_remainder<is_spread>(
        gb, i, with_radius<medium, is_large>(gb, system, i, loaded, unit.slice == 0));
    const float far2_per_born = FAR_PAIR * warp_max(own.born);
    const float reach2 = search_reach2(gb.cutoff2, is_spread);
    auto held = hold(staged, system, unit.tile, own);
    double coulomb = 0, lj = 0, solvation = 0;

    for (int other = 0; (other = next_other_tile(unit, gb, system, gb.pair_slicing, reach2)) < gb.tile_count;
         visitor = PairVisitor{-1, {}, {}, 0}) { /* which frees its registers for the sweep */
        if (is_large || other != visitor.tile)
            visitor = load_pair_visitor<medium, is_large>(gb, system, unit.tile, other);
        const int j = other * WARP + lane_index();
        const Vec position = visitor.position;
        auto atom = with_remainder<is_spread>(
            gb, j, with_radius<medium, is_large>(gb, system, j, visitor.atom, false));
        const unsigned excluded = visitor.excluded | exclusions_between(gb, first_entry, end_entry, other);
        const float least2 = nearest2(unit.box, box_of_point(position));
        if (__all_sync(ALL_LANES, least2 > reach2))
            continue;
        const bool needs_checks =
            excluded || (j < system.atom_count && furthest2(unit.box, position) > gb.cutoff2);
        atom.type *= gb.type_count;
        stage(staged, lane_index(), position, excluded, atom);

        PairEnergies energies = {};
        AtomSums sums = {};
        if (detail == DETAIL_GENERAL || __any_sync(ALL_LANES, needs_checks))
            sums = sweep_pairs<medium, detail, PAIR_CHECKED>(gb, table, staged, held, energies);
        else if (medium == MEDIUM_VACUUM || __all_sync(ALL_LANES, least2 >= far2_per_born * atom.born))
            sums = sweep_pairs<medium, detail, PAIR_FAR>(gb, table, staged, held, energies);
        else
            sums = sweep_pairs<medium, detail, PAIR_PLAIN>(gb, table, staged, held, energies);
        /* A tile with itself meets each pair twice, and the held atoms have the whole of it. */
        if (other != unit.tile)
            add_atom_sums<medium>(gb, system, j, sums);
        const float weight = other == unit.tile ? 0.5F : 1;
        coulomb += (double)(weight * energies.coulomb);
        lj += (double)(weight * energies.lj);
        solvation += (double)(weight * energies.solvation);
    }
    const Vec force = total_force(held.sums);
    add_atom_sums<medium>(gb, system, i,
                          AtomSums{force, medium == MEDIUM_VACUUM ? 0 : total_scalar(held.sums)});
    if (detail != DETAIL_FORCES && with_energy)
        add_pair_energies(system, coulomb, lj, solvation);
}

#endif
