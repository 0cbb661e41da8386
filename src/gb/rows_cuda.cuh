/* The three passes over a small system. An atom's row is its pairs with all atoms, of which a lane takes one
 * in each tile. So each pair is computed twice; in return a row ends with its atom's whole sums.
 *
 * A row is 2^log2_warps_per_atom parts, each with every 2^log2_warps_per_atom-th tile. A lane adds up each
 * part, then the parts in their order; the lanes are added last, as warp_sum does. gb/row_kernels_cuda.cu
 * gives a part to a warp, and gb/persistent_rows_cuda.cuh several rows. Both keep that order and are compiled
 * without contraction, and no vote here bears on a bit, so they agree exactly. */
#ifndef BW_GB_ROWS_CUDA_CUH
#define BW_GB_ROWS_CUDA_CUH

#include "gb/descreening_cuda.cuh"
#include "gb/pair_cuda.cuh"

/* What a lane has of one row at one tile. */
template <typename Pass> struct Row {
    typename Pass::Atom atom;
    Vec position;
    bool leaves_out; /* this pair: an exclusion in the energy pass, else the atom itself or padding */
    float sum[Pass::SUMS];
};

template <typename Pass> DEVICE_INLINE void add_row_force(Row<Pass> &row, Vec between, float scale)
{
    row.sum[0] = fmaf(between.x, scale, row.sum[0]);
    row.sum[1] = fmaf(between.y, scale, row.sum[1]);
    row.sum[2] = fmaf(between.z, scale, row.sum[2]);
}

/* Calls add(row, between, separation, left_out, descreening) for each row. `descreening(i, j)` is the series
 * alone if that serves all pairs of the warp, which it never does where a row meets its own atom. */
template <bool with_neck, typename Pass, int ROWS, typename Add>
DEVICE_INLINE void descreen_rows(const GbDevice &gb, const RadiusBounds &bounds, Row<Pass> (&row)[ROWS],
                                 Vec position, const typename Pass::Atom &other, Add add)
{
    Vec between[ROWS] = {};
    Separation d[ROWS] = {};
    bool all_distant = true;
    BW_UNROLL
    for (int k = 0; k < ROWS; k++) {
        between[k] = between_atoms(row[k].position, row[k].atom, position, other);
        const float r2 = square_length(between[k], LEAST_R2);
        d[k] = separation(r2);
        all_distant &= r2 >= bounds.near2 && r2 <= bounds.whole2;
    }
    if (__all_sync(ALL_LANES, all_distant)) {
        BW_UNROLL
        for (int k = 0; k < ROWS; k++)
            add(row[k], between[k], d[k], false, [&](const Sphere &, const Sphere &j) {
                return descreening_series(d[k].inverse_r, j.screen);
            });
        return;
    }
    BW_UNROLL
    for (int k = 0; k < ROWS; k++)
        add(row[k], between[k], d[k], row[k].leaves_out,
            [&](const Sphere &i, const Sphere &j) { return general_descreening<with_neck>(gb, d[k], i, j); });
}

/* A pass has: Atom, what it loads for either side of a pair; Ending, what it needs to finish a row; and SUMS
 * totals in a row. */
template <bool with_neck, bool is_spread = false> struct RadiiRows {
    using Atom = AtomOf<Sphere, is_spread>;
    using Ending = BornRecipe;
    static constexpr int SUMS = 1;
    static constexpr bool HAS_EXCLUSIONS = false;
    RadiusBounds bounds;

    DEVICE_INLINE Atom load(const GbDevice &gb, int atom)
    {
        return with_remainder<is_spread>(gb, atom, gb.sphere[atom]);
    }

    DEVICE_INLINE Ending load_ending(const GbDevice &gb, int atom)
    {
        return born_recipe(gb, atom);
    }

    template <int ROWS>
    __device__ __forceinline__ void meet(const GbDevice &gb, Row<RadiiRows> (&rows)[ROWS], Vec position,
                                         const Atom &other)
    {
        descreen_rows<with_neck>(gb, bounds, rows, position, other,
                                 [&](Row<RadiiRows> &row, Vec, Separation, bool left_out, auto descreening) {
                                     const float term = descreening(row.atom, other).value;
                                     row.sum[0] += left_out ? 0 : term;
                                 });
    }

    DEVICE_INLINE void finish(const GbDevice &gb, const DeviceSystem &system, int atom, const Ending &recipe,
                              const float (&total)[SUMS])
    {
        publish_born(gb, system, atom, born_from_sum(gb, recipe, total[0]));
    }
};

template <Medium medium, Detail detail, bool is_spread = false> struct EnergyRows {
    using Atom = AtomOf<PairAtom, is_spread>;
    using Ending = float;
    static constexpr int SUMS = medium == MEDIUM_VACUUM ? 3 : 4; /* the force, and the Born force */
    static constexpr bool HAS_EXCLUSIONS = true;
    PairEnergies energies;

    DEVICE_INLINE Atom load(const GbDevice &gb, int atom)
    {
        return with_remainder<is_spread>(gb, atom,
                                         medium == MEDIUM_VACUUM ? gb.vacuum_atom[atom] : gb.pair_atom[atom]);
    }

    DEVICE_INLINE Ending load_ending(const GbDevice &gb, int atom)
    {
        return medium == MEDIUM_VACUUM ? 0 : gb.factor_per_born_force[atom];
    }

    template <int ROWS>
    __device__ __forceinline__ void meet(const GbDevice &gb, Row<EnergyRows> (&rows)[ROWS], Vec position,
                                         const Atom &other)
    {
        BW_UNROLL
        for (Row<EnergyRows> &row : rows) {
            const Vec between = between_atoms(row.position, row.atom, position, other);
            const PairForce term = pair_force<medium, detail, PAIR_CHECKED>(
                gb, square_length(between), row.atom, other, gb.lj,
                row.atom.type * gb.type_count + other.type, row.leaves_out, energies);
            add_row_force(row, between, term.scale);
            if constexpr (medium != MEDIUM_VACUUM)
                row.sum[3] = fmaf(term.born_force_weight, term.born_force_area, row.sum[3]);
        }
    }

    DEVICE_INLINE void finish(const GbDevice &gb, const DeviceSystem &system, int atom,
                              Ending factor_per_born_force, const float (&total)[SUMS])
    {
        if constexpr (medium != MEDIUM_VACUUM)
            gb.chain_factor[atom] = factor_per_born_force * total[3];
        if (atom < system.atom_count)
            add_force(system, atom, vec(total[0], total[1], total[2]));
    }
};

template <bool with_neck, bool is_spread = false> struct ChainRows {
    using Atom = AtomOf<ChainAtom, is_spread>;
    struct Ending {
    };
    static constexpr int SUMS = 3;
    static constexpr bool HAS_EXCLUSIONS = false;
    RadiusBounds bounds;

    DEVICE_INLINE Atom load(const GbDevice &gb, int atom)
    {
        return with_remainder<is_spread>(gb, atom, ChainAtom{gb.sphere[atom], gb.chain_factor[atom]});
    }

    DEVICE_INLINE Ending load_ending(const GbDevice &, int)
    {
        return Ending{};
    }

    template <int ROWS>
    __device__ __forceinline__ void meet(const GbDevice &gb, Row<ChainRows> (&rows)[ROWS], Vec position,
                                         const Atom &other)
    {
        descreen_rows<with_neck>(
            gb, bounds, rows, position, other,
            [&](Row<ChainRows> &row, Vec between, Separation d, bool left_out, auto descreening) {
                const float scale =
                    chain_scale(d, row.atom.factor, descreening(row.atom.sphere, other.sphere), other.factor,
                                descreening(other.sphere, row.atom.sphere));
                add_row_force(row, between, left_out ? 0 : scale);
            });
    }

    DEVICE_INLINE void finish(const GbDevice &, const DeviceSystem &system, int atom, Ending,
                              const float (&total)[SUMS])
    {
        if (atom < system.atom_count)
            add_force(system, atom, vec(total[0], total[1], total[2]));
    }
};

#endif
