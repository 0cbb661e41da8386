/* What the radii pass and the chain pass compute for a pair, and for an atom between the passes. */
#ifndef BW_GB_DESCREENING_CUDA_CUH
#define BW_GB_DESCREENING_CUDA_CUH

#include "gb/arrays_cuda.cuh"
#include "gb/gb_math.h"
#include "gb/model.h"

struct Separation {
    float r, inverse_r;
};

DEVICE_INLINE Separation separation(float r2)
{
    const float inverse_r = fast_rsqrt(r2);
    return Separation{r2 * inverse_r, inverse_r};
}

/* gb_descreening for r > 4 s, without branches. The value comes times r, and the slope times r^2.
 * A sphere that rgbmax slices spans v = (r - s) / rgbmax to 1, and clamping v to 1 makes the formula vanish
 * for a sphere beyond. */
template <bool may_slice> DEVICE_INLINE Sloped distant_descreening(const GbDevice &gb, Separation d, float s)
{
    const Sloped whole = descreening_terms(s * d.inverse_r);
    if (!may_slice)
        return whole;
    const float scaled_r = d.r * gb.inverse_radius_cutoff, scaled_s = s * gb.inverse_radius_cutoff;
    const float v = __saturatef(scaled_r - scaled_s), u = 1 - v;
    const float inverse_v = fast_inverse(v), logarithm = REAL(LN_2 / 4) * fast_log2(v);
    const float value = fmaf(u, fmaf(u, fmaf(0.25F * scaled_s, inverse_v, 0.125F), 0.25F), logarithm);
    const float spread = fmaf(-0.125F * scaled_r, scaled_r, -0.125F * scaled_s * scaled_s);
    const float slope = fmaf(spread, fmaf(inverse_v, inverse_v, -1), -logarithm);
    const bool sliced = scaled_r > 1 - fabsf(scaled_s);
    return sloped(sliced ? value : whole.value, sliced ? slope : whole.slope);
}

/* From r = REMOTE_SCREENS s on, two terms of the series are right to 2e-5 of a share that is itself under
 * 1e-4 of an atom's sum. They need no root: the value is (leading + next / r^2) / r^4. */
constexpr float REMOTE_SCREENS = 16;

struct RemoteSphere {
    float leading, next;
};

DEVICE_INLINE RemoteSphere remote_sphere(float s)
{
    return RemoteSphere{s * s * s * (1.0F / 3), s * s * s * (s * s) * (2.0F / 5)};
}

/* What j takes from i at any distance. */
template <bool with_neck>
DEVICE_INLINE Sloped general_descreening(const GbDevice &gb, Separation d, const Sphere &i, const Sphere &j)
{
    const Sloped sphere = gb_descreening(d.r, d.inverse_r, i.core, j.screen, gb.radius_cutoff);
    if (!with_neck)
        return sphere;
    const float2 shape = gb.neck[i.neck_row * NECK_RADII + j.neck_row];
    const bool has_neck = d.r < i.radius + j.radius + REAL(NECK_REACH) && d.r <= gb.radius_cutoff + j.screen;
    const Sloped neck = gb_neck(d.r, shape.x, shape.y);
    return sloped(sphere.value + (has_neck ? neck.value : 0), sphere.slope + (has_neck ? neck.slope : 0));
}

/* The scale, as in PairTerm, of the force through the radii of two atoms with these chain factors. */
template <bool may_slice>
DEVICE_INLINE float distant_chain_scale(const GbDevice &gb, Separation d, float screen_i, float factor_i,
                                        float screen_j, float factor_j)
{
    return (factor_i * distant_descreening<may_slice>(gb, d, screen_j).slope +
            factor_j * distant_descreening<may_slice>(gb, d, screen_i).slope) *
           (d.inverse_r * d.inverse_r * -d.inverse_r);
}

/* `from_j` is what j takes from i. */
DEVICE_INLINE float chain_scale(Separation d, float factor_i, Sloped from_j, float factor_j, Sloped from_i)
{
    return fmaf(factor_i, from_j.slope, factor_j * from_i.slope) * -d.inverse_r;
}

template <bool with_neck>
DEVICE_INLINE float general_chain_scale(const GbDevice &gb, Separation d, const Sphere &i, float factor_i,
                                        const Sphere &j, float factor_j)
{
    return chain_scale(d, factor_i, general_descreening<with_neck>(gb, d, i, j), factor_j,
                       general_descreening<with_neck>(gb, d, j, i));
}

/* What turns an atom's descreening sum into its entry for the energy pass. */
struct BornRecipe {
    float4 rescaling; /* alpha, beta, gamma, core */
    PairAtom atom;
};

struct Born {
    PairAtom atom; /* with a radius of 1 if the true one is unusable */
    float radius;
    float factor_per_born_force;
    bool is_usable;
};

DEVICE_INLINE BornRecipe born_recipe(const GbDevice &gb, int atom)
{
    return BornRecipe{gb.rescaling[atom], gb.vacuum_atom[atom]};
}

DEVICE_INLINE Born born_from_sum(const GbDevice &gb, const BornRecipe &recipe, float sum)
{
    const float4 shape = recipe.rescaling;
    const Sloped exact = gb.rescales
                             ? born_radius_rescaled(sum, shape.w, gb.offset, shape.x, shape.y, shape.z)
                             : born_radius_plain(sum, shape.w);
    const bool is_usable = exact.value > 0 && exact.value < INFINITY;
    const Sloped born = is_usable ? exact : sloped(1, 0);
    const float inverse = fast_inverse(born.value);
    const float decay = REAL(0.6005612043932249) * inverse; /* sqrt(log2(e) / 4) */
    return Born{PairAtom{recipe.atom.charge, born.value, decay, recipe.atom.type}, exact.value,
                0.5F * born.slope * inverse, is_usable};
}

/* Once for each atom in an evaluation. */
DEVICE_INLINE void publish_born(const GbDevice &gb, const DeviceSystem &system, int atom, const Born &born)
{
    gb.pair_atom[atom] = born.atom;
    gb.born[atom] = born.radius;
    gb.factor_per_born_force[atom] = born.factor_per_born_force;
    if (!born.is_usable)
        raise_fault(system.status, FAULT_BORN_RADIUS, atom);
}

#endif
