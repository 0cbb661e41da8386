/* The three passes over a small system. A team of warps owns an atom, and each lane one other atom at a time.
 * So each pair is computed twice; in return a team ends with its atom's whole sum, and finishes the atom
 * itself.
 *
 * Every warp of a grid calls a pass, with its number and theirs. A block holds whole teams. */
#ifndef BW_GB_ROWS_CUH
#define BW_GB_ROWS_CUH

#include "gb/descreening.cuh"
#include "gb/pair.cuh"

/* There are too few warps to hide a load, so each loads this many tiles before it uses one. */
constexpr int ROW_BATCH = 3;

/* One warp's share of an atom: every 2^team_shift-th tile, from `member`. */
struct Share {
    int atom, member;
    bool is_idle; /* the warp has no share, and only keeps its block company */
};

DEVICE_INLINE int first_share(const GbDevice &gb)
{
    return gb.first_tile * WARP << gb.team_shift;
}

DEVICE_INLINE int end_share(const GbDevice &gb)
{
    return gb.end_tile * WARP << gb.team_shift;
}

DEVICE_INLINE Share share_of(const GbDevice &gb, int item)
{
    const bool is_idle = item >= end_share(gb);
    return Share{is_idle ? 0 : item >> gb.team_shift, item & ((1 << gb.team_shift) - 1), is_idle};
}

DEVICE_INLINE bool finishes_atom(Share share)
{
    return !share.is_idle && share.member == 0 && lane_index() == 0;
}

/* The total over a team's lanes. The whole block calls it. */
DEVICE_INLINE float team_sum(const GbDevice &gb, float value)
{
    __shared__ float partial[WARP];
    value = warp_sum(value);
    if (gb.team_shift == 0)
        return value;
    const int warp = (int)(threadIdx.x / WARP);
    if (lane_index() == 0)
        partial[warp] = value;
    __syncthreads();
    for (int distance = 1; distance < 1 << gb.team_shift; distance++)
        value += partial[warp ^ distance];
    __syncthreads();
    return value;
}

/* Calls pair(j, own position - that of j, load(j)) for each atom j of the share's tiles, padding included. */
template <typename Load, typename Pair>
DEVICE_INLINE void run_row(const GbDevice &gb, const DeviceSystem &system, Share share, Load load, Pair pair)
{
    const Vec own = vec_of(system.local_position[share.atom]);
    const int team = 1 << gb.team_shift;
    for (int first = share.member; first < gb.tile_count; first += ROW_BATCH * team) {
        float4 position[ROW_BATCH] = {};
        decltype(load(0)) other[ROW_BATCH] = {};
        BW_UNROLL
        for (int b = 0; b < ROW_BATCH; b++) {
            const int j = min(first + b * team, gb.tile_count - 1) * WARP + lane_index();
            position[b] = system.local_position[j];
            other[b] = load(j);
        }
        BW_UNROLL
        for (int b = 0; b < ROW_BATCH; b++)
            if (first + b * team < gb.tile_count)
                pair((first + b * team) * WARP + lane_index(), vec_sub(own, vec_of(position[b])), other[b]);
    }
}

/* Whether the series alone serves every lane. It never does in the tile of the atom itself. */
DEVICE_INLINE bool all_distant_and_whole(const RadiusBounds &bounds, float r2)
{
    return __all_sync(ALL_LANES, r2 >= bounds.near2 && r2 <= bounds.whole2);
}

template <bool with_neck>
DEVICE_INLINE void radii_rows_pass(const GbDevice &gb, const DeviceSystem &system, int warp, int warp_count)
{
    const RadiusBounds bounds = *gb.bounds;
    for (int first = first_share(gb); first < end_share(gb); first += warp_count) {
        const Share share = share_of(gb, first + warp);
        const Sphere own = gb.sphere[share.atom];
        const BornRecipe recipe = born_recipe(gb, share.atom);
        float sum = 0;
        const auto pair = [&](int j, Vec between, const Sphere &other) {
            const float r2 = square_length(between, LEAST_R2);
            const Separation d = separation(r2);
            if (all_distant_and_whole(bounds, r2))
                sum += distant_descreening<false>(gb, d, other.screen).value * d.inverse_r;
            else if (j != share.atom && j < system.atom_count)
                sum += general_descreening<with_neck>(gb, d, own, other).value;
        };
        if (!share.is_idle && share.atom < system.atom_count)
            run_row(
                gb, system, share, [&](int j) { return gb.sphere[j]; }, pair);
        sum = team_sum(gb, sum);
        if (finishes_atom(share))
            publish_born(gb, system, share.atom, born_from_sum(gb, recipe, sum));
    }
}

struct RowAtom {
    PairAtom atom;
    unsigned excluded;
};

/* `with_energy` matters only to DETAIL_GENERAL. */
template <Medium medium, Detail detail>
DEVICE_INLINE void energy_rows_pass(const GbDevice &gb, const DeviceSystem &system, bool with_energy,
                                    int warp, int warp_count)
{
    const PairAtom *const atom = medium == MEDIUM_VACUUM ? gb.vacuum_atom : gb.pair_atom;
    for (int first = first_share(gb); first < end_share(gb); first += warp_count) {
        const Share share = share_of(gb, first + warp);
        const bool is_atom = !share.is_idle && share.atom < system.atom_count;
        const PairAtom own = atom[share.atom];
        const float factor_per_stress = medium == MEDIUM_VACUUM ? 0 : gb.factor_per_stress[share.atom];
        Vec force = vec(0, 0, 0);
        float stress = 0;
        PairEnergies energies = {};
        const auto load = [&](int j) {
            return RowAtom{atom[j], gb.excluded[share.atom * gb.tile_count + (unsigned)j / WARP]};
        };
        const auto pair = [&](int, Vec between, const RowAtom &other) {
            const PairForce term = pair_force<medium, detail, PAIR_CHECKED>(
                gb, square_length(between), own, other.atom, gb.lj,
                own.type * gb.type_count + other.atom.type, other.excluded >> lane_index() & 1, energies);
            force = vec_fma(between, term.scale, force);
            stress = fmaf(term.stress_weight, term.stress_area, stress);
        };
        if (is_atom)
            run_row(gb, system, share, load, pair);
        force = warp_sum_vec(force);
        if (medium != MEDIUM_VACUUM) {
            stress = team_sum(gb, stress);
            if (finishes_atom(share))
                gb.chain_factor[share.atom] = factor_per_stress * stress;
        }
        if (is_atom && lane_index() == 0)
            add_force(system, share.atom, force);
        if (detail != DETAIL_FORCES && with_energy && is_atom)
            add_pair_energies(system, (double)energies.coulomb / 2, (double)energies.lj / 2,
                              (double)energies.solvation / 2);
    }
}

struct RowSphere {
    Sphere sphere;
    float factor;
};

template <bool with_neck>
DEVICE_INLINE void chain_rows_pass(const GbDevice &gb, const DeviceSystem &system, int warp, int warp_count)
{
    const RadiusBounds bounds = *gb.bounds;
    const auto load = [&](int j) { return RowSphere{gb.sphere[j], gb.chain_factor[j]}; };
    for (int item = first_share(gb) + warp;
         item < min(system.atom_count, gb.end_tile * WARP) << gb.team_shift; item += warp_count) {
        const Share share = share_of(gb, item);
        const RowSphere own = load(share.atom);
        Vec force = vec(0, 0, 0);
        run_row(gb, system, share, load, [&](int j, Vec between, const RowSphere &other) {
            const float r2 = square_length(between, LEAST_R2);
            const Separation d = separation(r2);
            float scale = 0;
            if (all_distant_and_whole(bounds, r2))
                scale = distant_chain_scale<false>(gb, d, own.sphere.screen, own.factor, other.sphere.screen,
                                                   other.factor);
            else if (j != share.atom && j < system.atom_count)
                scale =
                    general_chain_scale<with_neck>(gb, d, own.sphere, own.factor, other.sphere, other.factor);
            force = vec_fma(between, scale, force);
        });
        force = warp_sum_vec(force);
        if (lane_index() == 0)
            add_force(system, share.atom, force);
    }
}

#endif
