/* The radii pass and the chain pass over tiles. Most pairs of two tiles may be out of reach, and few are
 * close, so these passes keep each step's pairs together in space: the other tile's atoms that are in reach
 * are packed, and each ring takes one of them at a time. The warp then votes for the shortest formula that
 * serves the step. */
#ifndef BW_GB_RADIUS_TILES_CUDA_CUH
#define BW_GB_RADIUS_TILES_CUDA_CUH

#include "gb/descreening_cuda.cuh"
#include "gb/tiles_cuda.cuh"

enum Formula {
    FORMULA_SERIES,
    FORMULA_SLICED,
    FORMULA_GENERAL
};

struct alignas(16) RemoteAtom {
    RemoteSphere sphere;
    float factor; /* in the chain pass */
};

/* What the two passes differ in. Partial is a lane's share of the sum of an atom of the other tile. Remote
 * tiles are sought only where rgbmax is long enough to leave many. */
template <bool with_neck, bool is_spread, bool seeks_remote> struct RadiiPass {
    static constexpr bool HAS_NECK = with_neck, IS_SPREAD = is_spread, SEEKS_REMOTE = seeks_remote;
    using Atom = AtomOf<Sphere, is_spread>;
    using Partial = float;

    DEVICE_INLINE float screen_of(const Atom &atom)
    {
        return atom.screen;
    }

    DEVICE_INLINE Atom load(const GbDevice &gb, int atom)
    {
        return with_remainder<is_spread>(gb, atom, gb.sphere[atom]);
    }

    template <Formula formula>
    DEVICE_INLINE void add_pair(const GbDevice &gb, Vec, float r2, bool is_self, const Atom &i, const Atom &j,
                                AtomSums &i_sums, Partial &j_sum)
    {
        const Separation d = separation(r2);
        if constexpr (formula == FORMULA_GENERAL) {
            const float from_j = general_descreening<with_neck>(gb, d, i, j).value;
            i_sums.scalar += is_self ? 0 : from_j;
            j_sum += general_descreening<with_neck>(gb, d, j, i).value;
        } else {
            i_sums.scalar +=
                distant_descreening<formula == FORMULA_SLICED>(gb, d, j.screen).value * d.inverse_r;
            j_sum += distant_descreening<formula == FORMULA_SLICED>(gb, d, i.screen).value * d.inverse_r;
        }
    }

    DEVICE_INLINE RemoteAtom remote(const Atom &atom)
    {
        return RemoteAtom{remote_sphere(atom.screen), 0};
    }

    DEVICE_INLINE void add_remote_pair(Vec, float inverse_r2, const RemoteAtom &i, const RemoteAtom &j,
                                       AtomSums &i_sums, Partial &j_sum)
    {
        const float inverse_r4 = inverse_r2 * inverse_r2;
        i_sums.scalar = fmaf(fmaf(j.sphere.next, inverse_r2, j.sphere.leading), inverse_r4, i_sums.scalar);
        j_sum = fmaf(fmaf(i.sphere.next, inverse_r2, i.sphere.leading), inverse_r4, j_sum);
    }

    DEVICE_INLINE void add_partial(AtomSums &sums, Partial partial)
    {
        sums.scalar += partial;
    }

    DEVICE_INLINE AtomSums total(const AtomSums (&held)[HELD])
    {
        return AtomSums{vec(0, 0, 0), total_scalar(held)};
    }

    DEVICE_INLINE void hand_over(const GbDevice &gb, const DeviceSystem &system, int atom, AtomSums sums)
    {
        add_scalar(system, gb.descreening, atom, sums.scalar, FAULT_BORN_RADIUS);
    }

    DEVICE_INLINE Fixed *sums_to_clear(const GbDevice &gb)
    {
        return gb.born_force;
    }
};

template <bool with_neck, bool is_spread, bool seeks_remote> struct ChainPass {
    static constexpr bool HAS_NECK = with_neck, IS_SPREAD = is_spread, SEEKS_REMOTE = seeks_remote;
    using Atom = AtomOf<ChainAtom, is_spread>;
    using Partial = float4;

    DEVICE_INLINE float screen_of(const Atom &atom)
    {
        return atom.sphere.screen;
    }

    DEVICE_INLINE Atom load(const GbDevice &gb, int atom)
    {
        const float factor = gb.factor_per_born_force[atom] * scalar_from_fixed(gb.born_force[atom]);
        return with_remainder<is_spread>(gb, atom, ChainAtom{gb.sphere[atom], factor});
    }

    template <Formula formula>
    DEVICE_INLINE void add_pair(const GbDevice &gb, Vec between, float r2, bool is_self, const Atom &i,
                                const Atom &j, AtomSums &i_sums, Partial &j_sum)
    {
        const Separation d = separation(r2);
        float scale = 0;
        if constexpr (formula == FORMULA_GENERAL) {
            scale = general_chain_scale<with_neck>(gb, d, i.sphere, i.factor, j.sphere, j.factor);
            scale = is_self ? 0 : scale;
        } else {
            scale = distant_chain_scale<formula == FORMULA_SLICED>(gb, d, i.sphere.screen, i.factor,
                                                                   j.sphere.screen, j.factor);
        }
        i_sums.force = vec_fma(between, scale, i_sums.force);
        const Vec force = vec_fma(between, -scale, vec_of(j_sum));
        j_sum = make_float4(force.x, force.y, force.z, 0);
    }

    /* Its terms are those of -slope / r, over 1/r^6. */
    DEVICE_INLINE RemoteAtom remote(const Atom &atom)
    {
        const RemoteSphere sphere = remote_sphere(atom.sphere.screen);
        return RemoteAtom{{4 * sphere.leading, 6 * sphere.next}, atom.factor};
    }

    DEVICE_INLINE void add_remote_pair(Vec between, float inverse_r2, const RemoteAtom &i,
                                       const RemoteAtom &j, AtomSums &i_sums, Partial &j_sum)
    {
        const float scale = fmaf(i.factor, fmaf(j.sphere.next, inverse_r2, j.sphere.leading),
                                 j.factor * fmaf(i.sphere.next, inverse_r2, i.sphere.leading)) *
                            (inverse_r2 * inverse_r2 * inverse_r2);
        i_sums.force = vec_fma(between, scale, i_sums.force);
        const Vec force = vec_fma(between, -scale, vec_of(j_sum));
        j_sum = make_float4(force.x, force.y, force.z, 0);
    }

    DEVICE_INLINE void add_partial(AtomSums &sums, Partial partial)
    {
        sums.force = vec_add(sums.force, vec_of(partial));
    }

    DEVICE_INLINE AtomSums total(const AtomSums (&held)[HELD])
    {
        return AtomSums{total_force(held), 0};
    }

    DEVICE_INLINE void hand_over(const GbDevice &, const DeviceSystem &system, int atom, AtomSums sums)
    {
        add_force(system, atom, sums.force);
    }

    DEVICE_INLINE Fixed *sums_to_clear(const GbDevice &gb)
    {
        return gb.descreening;
    }
};

/* A warp's shared memory. */
template <typename Pass> struct RadiusStage {
    StagedTile<typename Pass::Atom> tile;
    RemoteAtom remote[WARP];
    typename Pass::Partial partial[WARP][RING + 1]; /* one more, against bank conflicts */
};

/* The lane's held atoms with the staged atom in this slot. */
template <typename Pass>
DEVICE_INLINE typename Pass::Partial radius_step(const GbDevice &gb, const RadiusBounds &bounds,
                                                 const StagedTile<typename Pass::Atom> &staged, int slot,
                                                 HeldAtoms<typename Pass::Atom> &held)
{
    const float4 position = staged.position[slot];
    const typename Pass::Atom other = staged.atom[slot];
    Vec between[HELD] = {};
    float r2[HELD] = {};
    BW_UNROLL
    for (int k = 0; k < HELD; k++) {
        between[k] = between_atoms(held.position[k], held.atom[k], vec_of(position), other);
        r2[k] = square_length(between[k], LEAST_R2);
    }
    typename Pass::Partial sum = {};
    const auto add_pairs = [&](auto formula) {
        const unsigned self = __float_as_uint(position.w) >> lane_index() % RING;
        BW_UNROLL
        for (int k = 0; k < HELD; k++)
            Pass::template add_pair<decltype(formula)::value>(gb, between[k], r2[k], self & 1U << RING * k,
                                                              held.atom[k], other, held.sums[k], sum);
    };
    const float least = fminf(fminf(r2[0], r2[1]), fminf(r2[2], r2[3]));
    const float most = fmaxf(fmaxf(r2[0], r2[1]), fmaxf(r2[2], r2[3]));
    if (__any_sync(ALL_LANES, least < bounds.near2))
        add_pairs(std::integral_constant<Formula, FORMULA_GENERAL>());
    else if (__all_sync(ALL_LANES, most <= bounds.whole2))
        add_pairs(std::integral_constant<Formula, FORMULA_SERIES>());
    else if (__any_sync(ALL_LANES, least < bounds.reach2))
        add_pairs(std::integral_constant<Formula, FORMULA_SLICED>());
    return sum;
}

/* For a staged tile whose atoms are all remote from the held ones, and within rgbmax. */
template <typename Pass>
DEVICE_INLINE void meet_remote_tile(RadiusStage<Pass> &shared, HeldAtoms<typename Pass::Atom> &held)
{
    const int lane = lane_index();
    RemoteAtom own[HELD] = {};
    BW_UNROLL
    for (int k = 0; k < HELD; k++)
        own[k] = Pass::remote(held.atom[k]);
#pragma unroll Pass::HAS_NECK ? 2 : 4
    for (int first = 0; first < WARP; first += HELD) {
        const int slot = first + lane / RING;
        const Vec position = vec_of(shared.tile.position[slot]);
        const RemoteAtom other = shared.remote[slot];
        typename Pass::Partial sum = {};
        BW_UNROLL
        for (int k = 0; k < HELD; k++) {
            const Vec between =
                between_atoms(held.position[k], held.atom[k], position, shared.tile.atom[slot]);
            Pass::add_remote_pair(between, fast_inverse(square_length(between)), own[k], other, held.sums[k],
                                  sum);
        }
        shared.partial[slot][lane % RING] = sum;
    }
}

/* A lane's atom of the other tile. */
template <typename Pass> struct Visitor {
    int tile;
    Vec position;
    typename Pass::Atom atom;
};

template <typename Pass>
DEVICE_INLINE Visitor<Pass> load_visitor(const GbDevice &gb, const DeviceSystem &system, int tile)
{
    const int j = tile * WARP + lane_index();
    return Visitor<Pass>{tile, padded_position(system, j, -PADDING_X), Pass::load(gb, j)};
}

/* Returns whether any atom of the other tile was in reach. */
template <typename Pass>
DEVICE_INLINE bool meet_tile(const GbDevice &gb, const DeviceSystem &system, RadiusBounds bounds,
                             const Unit &unit, float own_screen, const Visitor<Pass> &visitor,
                             RadiusStage<Pass> &shared, HeldAtoms<typename Pass::Atom> &held)
{
    const int lane = lane_index(), other = visitor.tile, j = other * WARP + lane;
    const float least2 = nearest2(unit.box, box_of_point(visitor.position));
    const bool in_reach = j < system.atom_count && !(least2 > search_reach2(bounds.reach2, Pass::IS_SPREAD));
    const unsigned wanted = __ballot_sync(ALL_LANES, in_reach);
    if (!wanted)
        return false;
    /* The others follow, and fill the last step harmlessly. */
    const int count = __popc(wanted), before = __popc(wanted & ((1U << lane) - 1));
    const int own_slot = in_reach ? before : count + lane - before;
    stage(shared.tile, own_slot, visitor.position, other == unit.tile ? 1U << lane : 0, visitor.atom);
    /* Few tiles have an atom as large as the system's largest. */
    const float screen = __int_as_float(
        warp_max(__float_as_int(fmaxf(fabsf(own_screen), fabsf(Pass::screen_of(visitor.atom))))));
    bounds.near2 = near2_for(screen, bounds.neck_reach);
    if (Pass::SEEKS_REMOTE &&
        __all_sync(ALL_LANES,
                   least2 > fmaxf(REMOTE_SCREENS * REMOTE_SCREENS * screen * screen, bounds.near2) &&
                       furthest2(unit.box, visitor.position) <= bounds.whole2)) {
        shared.remote[own_slot] = Pass::remote(visitor.atom);
        __syncwarp();
        meet_remote_tile(shared, held);
    } else {
        BW_KEEP_LOOP
        for (int first = 0; first < count; first += HELD) {
            const int slot = first + lane / RING;
            shared.partial[slot][lane % RING] = radius_step<Pass>(gb, bounds, shared.tile, slot, held);
        }
    }
    __syncwarp();
    /* A tile with itself meets each pair twice, and the held atoms have the whole of it. */
    if (in_reach && other != unit.tile) {
        AtomSums sums = {};
        BW_UNROLL
        for (int place = 0; place < RING; place++)
            Pass::add_partial(sums, shared.partial[own_slot][place]);
        Pass::hand_over(gb, system, j, sums);
    }
    return true;
}

/* `atom` is the one of the unit's tile that has this lane's number. */
template <typename Pass>
DEVICE_INLINE void hand_over_held(const GbDevice &gb, const DeviceSystem &system, int atom,
                                  const HeldAtoms<typename Pass::Atom> &held)
{
    const AtomSums sums = Pass::total(held.sums);
    if (atom < system.atom_count)
        Pass::hand_over(gb, system, atom, sums);
}

template <typename Pass>
DEVICE_INLINE void radius_unit(const GbDevice &gb, const DeviceSystem &system, RadiusStage<Pass> &shared,
                               UnitName name)
{
    const Slicing &slicing = gb.radius_slicing;
    const RadiusBounds bounds = *gb.bounds;
    const int i = name.tile * WARP + lane_index();
    const typename Pass::Atom own = Pass::load(gb, i);
    Visitor<Pass> visitor = load_visitor<Pass>(gb, system, likely_first_tile(gb, slicing, name));
    Unit unit = unit_of(system, name);
    HeldAtoms<typename Pass::Atom> held = hold(shared.tile, system, unit.tile, own);
    const float reach2 = search_reach2(bounds.reach2, Pass::IS_SPREAD);
    bool has_met_any = false;
    int other = next_other_tile(unit, gb, system, slicing, reach2);
    if (other != visitor.tile && other < gb.tile_count)
        visitor = load_visitor<Pass>(gb, system, other);
    while (other < gb.tile_count) {
        has_met_any |= meet_tile(gb, system, bounds, unit, Pass::screen_of(own), visitor, shared, held);
        other = next_other_tile(unit, gb, system, slicing, reach2);
        if (other >= gb.tile_count)
            break;
        visitor = load_visitor<Pass>(gb, system, other);
    }
    if (has_met_any)
        hand_over_held<Pass>(gb, system, i, held);
    if (unit.slice == 0)
        Pass::sums_to_clear(gb)[i] = 0;
}

#endif
