/* The radii pass and the chain pass. A team of warps owns an atom, and each lane one other atom at a time.
 * The warp votes on each tile: most are skipped or take a short formula without branches, and only a tile
 * with a close atom takes the general one. */
#ifndef BW_GB_RADIUS_PASSES_CUH
#define BW_GB_RADIUS_PASSES_CUH

#include "gb/boxes.cuh"
#include "gb/gb_math.h"
#include "gb/model.h"

/* Gives coincident atoms a distance, at which the descreening function has its limit. */
constexpr float LEAST_R2 = 1e-30F;

struct Separation {
    Vec between; /* own atom less the other */
    float r2, r, inverse_r;
};

/* gb_descreening for r > 4 s. A sphere that rgbmax slices spans v = (r - s) / rgbmax to 1, and clamping v to
 * 1 makes the formula vanish for a sphere beyond. The value comes times r, and the slope times r^2. */
template <Reach reach>
DEVICE_INLINE Sloped distant_descreening(const GbDevice &gb, const Separation &d, float s)
{
    const Sloped whole = descreening_terms(s * d.inverse_r);
    if (reach == REACH_FAR)
        return whole;
    const float scaled_r = d.r * gb.inverse_radius_cutoff, scaled_s = s * gb.inverse_radius_cutoff;
    const float v = __saturatef(scaled_r - scaled_s), u = 1 - v;
    const float inverse_v = fast_inverse(v), log2_v = fast_log2(v);
    const float value = 0.25F * u * (1 + u * (0.5F + scaled_s * inverse_v)) + REAL(LN_2 / 4) * log2_v;
    const float spread = -0.125F * scaled_r * scaled_r - 0.125F * scaled_s * scaled_s;
    const float slope = spread * (inverse_v * inverse_v - 1) - REAL(LN_2 / 4) * log2_v;
    const bool sliced = scaled_r > 1 - fabsf(scaled_s);
    return sloped(sliced ? value : whole.value, sliced ? slope : whole.slope);
}

/* What j takes from i at any distance. */
template <bool with_neck>
DEVICE_INLINE Sloped general_descreening(const GbDevice &gb, const Separation &d, const Sphere &i,
                                         const Sphere &j)
{
    const Sloped sphere = gb_descreening(d.r, d.inverse_r, i.core, j.screen, gb.radius_cutoff);
    if (!with_neck)
        return sphere;
    const float2 shape = gb.neck[i.neck_row * NECK_RADII + j.neck_row];
    const bool has_neck = d.r < i.radius + j.radius + REAL(NECK_REACH) && d.r <= gb.radius_cutoff + j.screen;
    const Sloped neck = gb_neck(d.r, shape.x, has_neck ? shape.y : 0);
    return sloped(sphere.value + neck.value, sphere.slope + neck.slope);
}

/* Calls close(j, separation, source[j]) or distant(separation, source[j]) for each atom j of the share's
 * tiles that are in reach. Only the first is ever called for the atom itself. */
template <Reach reach, typename Source, typename Close, typename Distant>
DEVICE_INLINE void visit_neighbours(const GbDevice &gb, const DeviceSystem &system, Share share,
                                    const Source *source, Close close, Distant distant)
{
    const Vec own = vec_of(system.local_position[share.atom]);
    const RadiusBounds bounds = *gb.bounds;
    const auto visit = [&](int j, float4 position, Source other) {
        const Vec between = vec_sub(own, vec_of(position));
        const float r2 = square_length(between, LEAST_R2);
        if (reach != REACH_FAR && !__any_sync(ALL_LANES, r2 < bounds.reach2))
            return;
        const float inverse_r = fast_rsqrt(r2);
        const Separation d = {between, r2, r2 * inverse_r, inverse_r};
        if (__any_sync(ALL_LANES, r2 < bounds.near2 || (reach == REACH_FAR && r2 > bounds.whole2)))
            close(j, d, other);
        else
            distant(d, other);
    };
    if constexpr (reach == REACH_CULLED) {
        TileSearch search;
        for (int tile = 0;
             (tile = next_tile(search, gb, box_of_point(own), bounds.reach2)) < gb.tile_count;) {
            const int j = tile * WARP + lane_index();
            visit(j, system.local_position[j], source[j]);
        }
    } else {
        /* There are few warps to hide a load, so each is issued a tile ahead. */
        const int step = WARP << gb.team_shift;
        int j = share.member * WARP + lane_index();
        float4 position = system.local_position[j];
        Source other = source[j];
        for (int left = gb.tile_count - share.member; left > 0; left -= 1 << gb.team_shift, j += step) {
            const int ahead = left > 1 << gb.team_shift ? j + step : j;
            const float4 next_position = system.local_position[ahead];
            const Source next_other = source[ahead];
            visit(j, position, other);
            position = next_position;
            other = next_other;
        }
    }
}

DEVICE_INLINE void store_born_radius(const GbDevice &gb, const DeviceSystem &system, int atom, Sloped born,
                                     PairAtom pair_atom)
{
    gb.born[atom] = born.value;
    if (!(born.value > 0 && born.value < INFINITY)) {
        raise_fault(system.status, FAULT_BORN_RADIUS, atom);
        born = sloped(1, 0);
    }
    const float inverse = fast_inverse(born.value);
    pair_atom.born = born.value;
    pair_atom.decay = REAL(0.6005612043932249) * inverse; /* sqrt(log2(e) / 4) */
    gb.pair_atom[atom] = pair_atom;
    gb.born_slope[atom] = 0.5F * born.slope * inverse;
}

/* Every warp of a grid calls a pass, with its number and theirs. A block holds whole teams. */
template <Reach reach, bool with_neck>
DEVICE_INLINE void radii_pass(const GbDevice &gb, const DeviceSystem &system, int warp, int warp_count)
{
    for (int first = 0; first < share_count(gb); first += warp_count) {
        const Share share = share_of(gb, min(first + warp, share_count(gb) - 1));
        const bool counts = first + warp < share_count(gb);
        const Sphere own = gb.sphere[share.atom];
        const float4 rescaling = gb.rescaling[share.atom];
        const PairAtom pair_atom = gb.vacuum_atom[share.atom];
        float sum = 0;
        if (counts && share.atom < system.atom_count)
            visit_neighbours<reach>(
                gb, system, share, gb.screen,
                [&](int j, const Separation &d, float screen) {
                    const Sphere other = with_neck ? gb.sphere[j] : Sphere{0, screen, 0, 0};
                    const float value = general_descreening<with_neck>(gb, d, own, other).value;
                    sum += j != share.atom && j < system.atom_count ? value : 0;
                },
                [&](const Separation &d, float screen) {
                    sum += distant_descreening<reach>(gb, d, screen).value * d.inverse_r;
                });
        sum = team_sum(gb, sum);
        if (counts && share.member == 0 && lane_index() == 0) {
            const Sloped born = gb.rescales ? born_radius_rescaled(sum, own.core, gb.offset, rescaling.x,
                                                                   rescaling.y, rescaling.z)
                                            : born_radius_plain(sum, own.core);
            store_born_radius(gb, system, share.atom, born, pair_atom);
        }
    }
}

template <Reach reach, bool with_neck>
DEVICE_INLINE void chain_pass(const GbDevice &gb, const DeviceSystem &system, int warp, int warp_count)
{
    for (int item = warp; item < system.atom_count << gb.team_shift; item += warp_count) {
        const Share share = share_of(gb, item);
        const Sphere own = gb.sphere[share.atom];
        const float own_factor = gb.chain_atom[share.atom].factor;
        Vec gradient = vec(0, 0, 0);
        visit_neighbours<reach>(
            gb, system, share, gb.chain_atom,
            [&](int j, const Separation &d, ChainAtom other) {
                const Sphere sphere = gb.sphere[j];
                const float slope = own_factor * general_descreening<with_neck>(gb, d, own, sphere).slope +
                                    other.factor * general_descreening<with_neck>(gb, d, sphere, own).slope;
                const bool is_pair = j != share.atom && j < system.atom_count;
                gradient = vec_fma(d.between, is_pair ? slope * d.inverse_r : 0, gradient);
            },
            [&](const Separation &d, ChainAtom other) {
                const float slope = own_factor * distant_descreening<reach>(gb, d, other.screen).slope +
                                    other.factor * distant_descreening<reach>(gb, d, own.screen).slope;
                gradient = vec_fma(d.between, slope * (d.inverse_r * d.inverse_r * d.inverse_r), gradient);
            });
        gradient = warp_sum_vec(gradient);
        if (lane_index() == 0)
            add_force(system, share.atom, vec_scale(gradient, -1));
    }
}

#endif
