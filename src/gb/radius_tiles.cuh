/* The radii pass and the chain pass over tiles. The warp votes at each step, and unless one of its pairs is
 * close all take the short formula for distant spheres. */
#ifndef BW_GB_RADIUS_TILES_CUH
#define BW_GB_RADIUS_TILES_CUH

#include "gb/descreening.cuh"
#include "gb/tiles.cuh"

struct ChainSphere {
    Sphere sphere;
    float factor;
};

/* An atom is close to itself. */
DEVICE_INLINE bool all_distant(const float (&r2)[HELD], float near2)
{
    return __all_sync(ALL_LANES, fminf(fminf(r2[0], r2[1]), fminf(r2[2], r2[3])) >= near2);
}

template <bool may_slice, bool with_neck>
DEVICE_INLINE AtomSums sweep_radii(const GbDevice &gb, float near2, const StagedTile<Sphere> &staged,
                                   HeldAtoms<Sphere> &held)
{
    return sweep<false, true>(staged, held, [&](Step<Sphere> &step) {
        if (all_distant(step.r2, near2)) {
            BW_UNROLL
            for (int k = 0; k < HELD; k++) {
                const Separation d = separation(step.r2[k]);
                held.sums[k].scalar +=
                    distant_descreening<may_slice>(gb, d, step.other.screen).value * d.inverse_r;
                step.scalar += distant_descreening<may_slice>(gb, d, held.atom[k].screen).value * d.inverse_r;
            }
            return;
        }
        BW_UNROLL
        for (int k = 0; k < HELD; k++) {
            const Separation d = separation(step.r2[k]);
            const float from_other = general_descreening<with_neck>(gb, d, held.atom[k], step.other).value;
            held.sums[k].scalar += is_left_out(step, k) ? 0 : from_other;
            step.scalar += general_descreening<with_neck>(gb, d, step.other, held.atom[k]).value;
        }
    });
}

template <bool may_slice, bool with_neck>
DEVICE_INLINE AtomSums sweep_chain(const GbDevice &gb, float near2, const StagedTile<ChainSphere> &staged,
                                   HeldAtoms<ChainSphere> &held)
{
    return sweep<true, false>(staged, held, [&](Step<ChainSphere> &step) {
        const ChainSphere &j = step.other;
        if (all_distant(step.r2, near2)) {
            BW_UNROLL
            for (int k = 0; k < HELD; k++)
                step.scale[k] =
                    distant_chain_scale<may_slice>(gb, separation(step.r2[k]), held.atom[k].sphere.screen,
                                                   held.atom[k].factor, j.sphere.screen, j.factor);
            return;
        }
        BW_UNROLL
        for (int k = 0; k < HELD; k++) {
            const float scale = general_chain_scale<with_neck>(
                gb, separation(step.r2[k]), held.atom[k].sphere, held.atom[k].factor, j.sphere, j.factor);
            step.scale[k] = is_left_out(step, k) ? 0 : scale;
        }
    });
}

/* Stages each of the unit's tiles that is in reach, and calls visit(whether rgbmax may slice a sphere, the
 * lane's atom there). That atom is -1 if its sums are not wanted: it pads, or the tile is the unit's own,
 * whose held atoms meet every pair. */
template <typename Atom, typename Load, typename Visit>
DEVICE_INLINE void for_tiles_in_reach(const GbDevice &gb, const DeviceSystem &system,
                                      const RadiusBounds &bounds, Unit &unit, StagedTile<Atom> &staged,
                                      Load load, Visit visit)
{
    for (int other = 0;
         (other = next_other_tile(unit, gb, gb.radius_slicing, bounds.reach2)) < gb.tile_count;) {
        const int j = other * WARP + lane_index();
        const Vec position = padded_position(system, j, -PADDING_X);
        const Atom atom = load(j);
        if (__all_sync(ALL_LANES, nearest2(unit.box, box_of_point(position)) > bounds.reach2))
            continue;
        stage(staged, position, other == unit.tile ? 1U << lane_index() : 0, atom);
        visit(__any_sync(ALL_LANES, j < system.atom_count && furthest2(unit.box, position) > bounds.whole2),
              other != unit.tile && j < system.atom_count ? j : -1);
    }
}

template <bool with_neck>
DEVICE_INLINE void radii_unit(const GbDevice &gb, const DeviceSystem &system, StagedTile<Sphere> &staged,
                              int number)
{
    const RadiusBounds bounds = *gb.bounds;
    const auto load = [&](int atom) { return gb.sphere[atom]; };
    Unit unit = unit_of(system, gb.radius_slicing, number);
    const int i = unit.tile * WARP + lane_index();
    HeldAtoms<Sphere> held = hold(staged, system, unit.tile, load(i));
    for_tiles_in_reach(gb, system, bounds, unit, staged, load, [&](bool may_slice, int j) {
        const AtomSums sums = may_slice ? sweep_radii<true, with_neck>(gb, bounds.near2, staged, held)
                                        : sweep_radii<false, with_neck>(gb, bounds.near2, staged, held);
        if (j >= 0)
            add_scalar(system, gb.descreening, j, sums.scalar, FAULT_BORN_RADIUS);
    });
    const float sum = total_scalar(held.sums);
    if (i < system.atom_count)
        add_scalar(system, gb.descreening, i, sum, FAULT_BORN_RADIUS);
    if (unit.slice == 0)
        gb.stress[i] = 0;
}

template <bool with_neck>
DEVICE_INLINE void chain_unit(const GbDevice &gb, const DeviceSystem &system, StagedTile<ChainSphere> &staged,
                              int number)
{
    const RadiusBounds bounds = *gb.bounds;
    const auto load = [&](int atom) {
        return ChainSphere{gb.sphere[atom], gb.factor_per_stress[atom] * scalar_from_fixed(gb.stress[atom])};
    };
    Unit unit = unit_of(system, gb.radius_slicing, number);
    const int i = unit.tile * WARP + lane_index();
    HeldAtoms<ChainSphere> held = hold(staged, system, unit.tile, load(i));
    bool has_met_any = false;
    for_tiles_in_reach(gb, system, bounds, unit, staged, load, [&](bool may_slice, int j) {
        const AtomSums sums = may_slice ? sweep_chain<true, with_neck>(gb, bounds.near2, staged, held)
                                        : sweep_chain<false, with_neck>(gb, bounds.near2, staged, held);
        if (j >= 0)
            add_force(system, j, sums.force);
        has_met_any = true;
    });
    if (unit.slice == 0)
        gb.descreening[i] = 0;
    if (!has_met_any)
        return;
    const Vec force = total_force(held.sums);
    if (i < system.atom_count)
        add_force(system, i, force);
}

#endif
