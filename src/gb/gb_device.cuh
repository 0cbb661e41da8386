/* What the GB kernels share. An evaluation is three passes over pairs of atoms:
 *
 *   1. radii   sums each atom's descreening, and turns the sum into a Born radius;
 *   2. energy  adds Coulomb, Lennard-Jones and GB forces at fixed radii, and sums dE/dB;
 *   3. chain   adds the forces that act through the radii.
 *
 * A tile is 32 consecutive atoms. Passes 1 and 3 give each atom to a team of warps, whose lanes run over the
 * other atoms a tile at a time; so does pass 2 in a small system. That needs no atomic sums between passes,
 * and so three kernels in all. In a large system pass 2 takes each pair of tiles once, and two short kernels
 * join in: one for the tiles' bounding boxes, and one that finishes dE/dB.
 *
 * Sums in floating point have an order that depends only on the number of atoms. */
#ifndef BW_GB_GB_DEVICE_CUH
#define BW_GB_GB_DEVICE_CUH

#include "core/lj_math.h"
#include "device/system.cuh"

/* Which variant of the energy pass runs. */
enum Medium {
    MEDIUM_VACUUM,
    MEDIUM_WATER,
    MEDIUM_SALT
};

enum Detail {
    DETAIL_FORCES,
    DETAIL_ENERGIES,
    /* Energies always, and what is rare: a force switch, an r^-4 term, no Coulomb term, very many types. */
    DETAIL_GENERAL
};

/* Which variant of the other two passes runs. */
enum Reach {
    REACH_FAR,       /* rgbmax is too long to matter often */
    REACH_TRUNCATED, /* every tile is looked at */
    REACH_CULLED     /* tiles are found through their boxes */
};

struct alignas(16) Sphere {
    float core, screen, radius;
    int neck_row;
};

struct alignas(16) PairAtom {
    float charge; /* over the root of the solute's dielectric */
    float born;
    float decay; /* exp(-r^2 / (4 Bi Bj)) = 2^(-r^2 decay_i decay_j) */
    int type;
};

struct alignas(8) ChainAtom {
    float screen;
    float factor; /* dE / d(descreening sum) */
};

struct alignas(16) TileBox {
    float4 centre, half;
};

struct alignas(16) SurfaceWeights {
    float alone, pair, triple, product;
};

/* What depends on the radii. It lives on the GPU, so that a captured graph stays valid when they change. */
struct alignas(16) RadiusBounds {
    float near2;  /* beyond this r^2 every sphere is distant, and there is no neck */
    float whole2; /* within it rgbmax slices no sphere */
    float reach2; /* beyond it nothing descreens */
    float unused;
};

/* Passed to kernels by value. Arrays by atom fill whole tiles; the atoms that pad the last have no charge and
 * no screen. */
struct GbDevice {
    int tile_count;
    int team_shift; /* 2^team_shift warps share an atom */
    int slices;     /* units of work per tile in a large system's energy pass */

    int rescales;
    float offset, radius_cutoff, inverse_radius_cutoff;
    const RadiusBounds *bounds;
    const Sphere *sphere;
    const float *screen;
    const float4 *rescaling; /* alpha, beta, gamma */
    const float2 *neck;      /* peak and scaled height; NULL without the term */

    float cutoff2, kappa, dielectric_ratio, log2_dielectric_ratio;
    float coulomb_weight; /* 0 or 1 */
    int has_force_switch;
    ForceSwitch force_switch;
    int culls_pairs; /* the energy pass finds tiles through their boxes */
    int type_count;
    const PairAtom *vacuum_atom; /* with a Born radius of 1 */
    const float2 *lj;            /* 12 a and 6 b */
    const float *lj_c;           /* NULL without the term */
    /* Small systems: [atom * tile_count + tile] has a bit for each atom of that tile which is excluded, is
     * the atom itself, or pads. Large systems: entries excluded_start[tile] .. excluded_start[tile + 1] each
     * name a tile, and [entry * WARP + atom of that tile] has the bits of this tile's atoms. */
    const unsigned *excluded;
    const int *excluded_start, *excluded_tile;

    const float *surface_radius; /* 0 for atoms that take no part */
    const SurfaceWeights *surface_weights;

    /* Written in each evaluation. */
    TileBox *tile_box, *group_box; /* a group is 32 tiles; NULL in a small system */
    PairAtom *pair_atom;
    float *born;       /* as computed, even if unusable */
    float *born_slope; /* dB / d(descreening sum), over 2 B */
    ChainAtom *chain_atom;
    Fixed *stress; /* large systems: 2 B dE/dB on the scale of forces; zero between evaluations */
};

DEVICE_INLINE int lane_index()
{
    return (int)threadIdx.x % WARP;
}

DEVICE_INLINE Vec vec_of(float4 v)
{
    return vec(v.x, v.y, v.z);
}

/* The compiler has no choice of how to round this. */
DEVICE_INLINE float square_length(Vec v, float least = 0)
{
    return fmaf(v.z, v.z, fmaf(v.y, v.y, fmaf(v.x, v.x, least)));
}

DEVICE_INLINE Vec vec_fma(Vec v, float scale, Vec sum)
{
    return vec(fmaf(v.x, scale, sum.x), fmaf(v.y, scale, sum.y), fmaf(v.z, scale, sum.z));
}

DEVICE_INLINE Vec warp_sum_vec(Vec v)
{
    return vec(warp_sum(v.x), warp_sum(v.y), warp_sum(v.z));
}

/* One warp's share of an atom: every 2^team_shift-th tile, from `member`. */
struct Share {
    int atom, member;
};

DEVICE_INLINE Share share_of(const GbDevice &gb, int item)
{
    return Share{item >> gb.team_shift, item & ((1 << gb.team_shift) - 1)};
}

DEVICE_INLINE int share_count(const GbDevice &gb)
{
    return gb.tile_count * WARP << gb.team_shift;
}

/* The total over a team's lanes. The whole block calls it; a team is consecutive warps of one block. */
DEVICE_INLINE float team_sum(const GbDevice &gb, float value)
{
    __shared__ float partial[WARP];
    value = warp_sum(value);
    if (gb.team_shift == 0)
        return value;
    const int warp = (int)threadIdx.x / WARP;
    if (lane_index() == 0)
        partial[warp] = value;
    __syncthreads();
    for (int distance = 1; distance < 1 << gb.team_shift; distance++)
        value += partial[warp ^ distance];
    __syncthreads();
    return value;
}

#endif
