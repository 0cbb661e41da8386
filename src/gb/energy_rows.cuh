/* The energy pass of a small system. A team of warps owns an atom and runs over all others, so each pair is
 * computed twice; in return the team ends with the atom's whole dE/dB, and the chain pass can follow at once.
 */
#ifndef BW_GB_ENERGY_ROWS_CUH
#define BW_GB_ENERGY_ROWS_CUH

#include "gb/pair.cuh"

struct RowSums {
    Vec force;
    float stress;
    PairEnergies energies;
};

/* A lane's atom in a tile, as loaded a tile ahead of its use. */
struct RowEntry {
    float4 position;
    PairAtom atom;
    unsigned excluded;
};

template <Medium medium, Detail detail>
DEVICE_INLINE RowSums sum_row(const GbDevice &gb, const DeviceSystem &system, Share share)
{
    const PairAtom *const atom = medium == MEDIUM_VACUUM ? gb.vacuum_atom : gb.pair_atom;
    const unsigned *const excluded = gb.excluded + share.atom * gb.tile_count;
    const auto load = [&](int tile) {
        const int j = tile * WARP + lane_index();
        return RowEntry{system.local_position[j], atom[j], excluded[tile]};
    };
    const Vec position = vec_of(system.local_position[share.atom]);
    const PairAtom own = atom[share.atom];
    const int row = own.type * gb.type_count, team = 1 << gb.team_shift;
    const unsigned own_bit = 1U << lane_index();
    RowSums sums = {};
    RowEntry other = load(share.member);
    for (int tile = share.member; tile < gb.tile_count; tile += team) {
        const RowEntry next = load(min(tile + team, gb.tile_count - 1));
        const Vec between = vec_sub(position, vec_of(other.position));
        const PairForce pair = pair_force<medium, detail, PAIR_CHECKED>(
            gb, square_length(between), own, other.atom, gb.lj, row + other.atom.type,
            other.excluded & own_bit, sums.energies);
        sums.force = vec_fma(between, pair.scale, sums.force);
        sums.stress = fmaf(pair.stress_weight, pair.stress_area, sums.stress);
        other = next;
    }
    return sums;
}

/* Called like radii_pass. `with_energy` matters only to DETAIL_GENERAL. */
template <Medium medium, Detail detail>
DEVICE_INLINE void energy_rows_pass(const GbDevice &gb, const DeviceSystem &system, bool with_energy,
                                    int warp, int warp_count)
{
    for (int first = 0; first < share_count(gb); first += warp_count) {
        const Share share = share_of(gb, min(first + warp, share_count(gb) - 1));
        const bool counts = first + warp < share_count(gb),
                   is_atom = counts && share.atom < system.atom_count;
        const ChainAtom per_stress = medium == MEDIUM_VACUUM
                                         ? ChainAtom{}
                                         : ChainAtom{gb.screen[share.atom], gb.born_slope[share.atom]};
        const RowSums sums = is_atom ? sum_row<medium, detail>(gb, system, share) : RowSums{};
        const Vec force = warp_sum_vec(sums.force);
        if (medium != MEDIUM_VACUUM) {
            const float stress = team_sum(gb, sums.stress);
            if (counts && share.member == 0 && lane_index() == 0)
                gb.chain_atom[share.atom] = ChainAtom{per_stress.screen, per_stress.factor * stress};
        }
        if (is_atom && lane_index() == 0)
            add_force(system, share.atom, force);
        if (detail != DETAIL_FORCES && with_energy && is_atom)
            add_pair_energies(system, 0.5F * sums.energies.coulomb, 0.5F * sums.energies.lj,
                              0.5F * sums.energies.solvation);
    }
}

#endif
