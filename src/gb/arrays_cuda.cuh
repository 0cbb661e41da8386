/* What the GB kernels share. An evaluation is three passes over pairs of atoms:
 *
 *   1. radii   sums each atom's descreening, and turns the sum into a Born radius;
 *   2. energy  adds Coulomb, Lennard-Jones and GB forces at fixed radii, and sums dE/dB;
 *   3. chain   adds the forces that act through the radii.
 *
 * A tile is 32 consecutive atoms. There are two families of kernels, each with one kernel a pass:
 *
 *   rows   (gb/rows_cuda.cuh) spread a small system over the whole GPU, in short chains of dependent steps;
 *   tiles  (gb/tiles_cuda.cuh) do half the arithmetic, and pass sums on in fixed point.
 *
 * In the largest systems two short kernels join in: one for the tiles' bounding boxes, and one that computes
 * each Born radius once, rather than wherever its tile is loaded.
 *
 * Sums in floating point have an order that depends only on the number of atoms. */
#ifndef BW_GB_ARRAYS_CUDA_CUH
#define BW_GB_ARRAYS_CUDA_CUH

#include <type_traits>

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
    /* Energies always, and what is rare: a force switch, an r^-4 term, no Coulomb term, very many types,
     * alpb, and a weight on the slow forces. */
    DETAIL_GENERAL
};

/* Gives coincident atoms a distance, at which the descreening function has its limit. */
constexpr float LEAST_R2 = 1e-30F;

/* How the tiles that a tile owns are cut into units of work. */
struct Slicing {
    int count;
    int culls; /* tiles are found through their boxes; then count is a power of two */
    /* Otherwise slices start `run` tiles apart, or `short_run` after the first `long_count`. With a `step` of
     * 1 each has the tiles up to the next; with one of `count`, tiles are dealt out in turn. */
    int step, run, long_count, short_run;
};

struct alignas(8) TilePair {
    int tile, other; /* which that tile owns */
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

struct ChainAtom {
    Sphere sphere;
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
    float near2;      /* beyond this r^2 every sphere is distant, and there is no neck */
    float whole2;     /* within it rgbmax slices no sphere */
    float reach2;     /* beyond it nothing descreens */
    float neck_reach; /* 0 without the term */
};

/* A; it covers rounding, and keeps each atom close to itself. */
constexpr float BOUNDS_MARGIN = 1e-3F;

/* Among atoms with no greater screen than this. */
BW_INLINE float near2_for(float screen, float neck_reach)
{
    const float near = fmaxf(4 * screen, neck_reach) + BOUNDS_MARGIN;
    return near * near;
}

/* Passed to kernels by value. Arrays by atom fill whole tiles; the atoms that pad the last have no charge and
 * no screen. */
struct GbDevice {
    int tile_count;
    int first_tile, end_tile; /* whose work this GPU does */

    int log2_warps_per_atom; /* rows: 2^log2_warps_per_atom warps share an atom */
    Slicing radius_slicing, pair_slicing;
    TilePair *tile_list; /* see gb/tile_list_cuda.cuh; NULL if the passes take slices */
    int *tile_pair_cost; /* by the pair's number */
    int round_warps;     /* a block for each multiprocessor */
    int has_born_kernel;
    int walks_groups; /* a culled slice has too many tiles to test each */

    int rescales;
    float offset, radius_cutoff, inverse_radius_cutoff;
    const RadiusBounds *bounds;
    const Sphere *sphere;
    const float4 *rescaling; /* alpha, beta, gamma, core */
    const float2 *neck;      /* peak and scaled height; NULL without the term */

    float cutoff2, kappa, dielectric_ratio, log2_dielectric_ratio;
    float coulomb_weight; /* 0 or 1 */
    int has_force_switch;
    ForceSwitch force_switch;
    int type_count;
    const PairAtom *vacuum_atom; /* with a Born radius of 1 */
    const float2 *lj;            /* 12 a and 6 b */
    const float *lj_c;           /* NULL without the term */
    /* Rows: [atom * tile_count + tile] has a bit for each atom of that tile which is excluded, is
     * the atom itself, or pads. Tiles: [tile * stride + atom] has them, but for padding. Large systems,
     * which alone have the next two: entries excluded_start[tile] .. excluded_start[tile + 1] each name a
     * tile, and [entry * WARP + atom of that tile] has the bits of this tile's atoms. */
    const unsigned *excluded;
    const int *excluded_start, *excluded_tile;

    const float *surface_radius; /* 0 for atoms that take no part */
    const SurfaceWeights *surface_weights;

    /* Written in each evaluation. */
    TileBox *tile_box, *group_box; /* a group is 32 tiles; NULL in a small system */
    float4 *remainder; /* of each position, less local_position; NULL unless the system is spread */
    PairAtom *pair_atom;
    float *born; /* as computed, even if unusable */
    float *factor_per_born_force;
    float *chain_factor; /* rows: dE / d(descreening sum) */
    /* Tiles: the sums of the first two passes, in one piece. The last pass clears the one, and the first the
     * other. */
    Fixed *descreening, *born_force;

    float alpb_shift;  /* 0 without that term */
    float slow_weight; /* of the forces through the Born radii, of the surface, and beyond SLOW_DISTANCE */
};

BW_INLINE int own_tile_count(const GbDevice &gb)
{
    return gb.end_tile - gb.first_tile;
}

BW_INLINE int tile_pair_count(const GbDevice &gb)
{
    return gb.tile_count * (gb.tile_count + 1) / 2;
}

/* With the tiles in a circle: each with itself, then each with the next, and so on. */
BW_INLINE TilePair numbered_tile_pair(const GbDevice &gb, int number)
{
    const int tile = number % gb.tile_count;
    return TilePair{tile, (tile + number / gb.tile_count) % gb.tile_count};
}

DEVICE_INLINE int lane_index()
{
    return (int)(threadIdx.x % WARP);
}

DEVICE_INLINE Vec vec_of(float4 v)
{
    return vec(v.x, v.y, v.z);
}

/* What a pass has of an atom, in a spread system with the remainder of its position. */
template <typename Atom> struct SpreadAtom : Atom {
    Vec remainder;
};

template <typename Atom, bool is_spread> using AtomOf = std::conditional_t<is_spread, SpreadAtom<Atom>, Atom>;

template <bool is_spread, typename Atom>
DEVICE_INLINE AtomOf<Atom, is_spread> with_remainder(const GbDevice &gb, int index, const Atom &atom)
{
    if constexpr (is_spread)
        return SpreadAtom<Atom>{atom, vec_of(gb.remainder[index])};
    else
        return atom;
}

/* From atom j to atom i. */
template <typename Atom> DEVICE_INLINE Vec between_atoms(Vec at_i, const Atom &, Vec at_j, const Atom &)
{
    return vec_sub(at_i, at_j);
}

template <typename Atom>
DEVICE_INLINE Vec between_atoms(Vec at_i, const SpreadAtom<Atom> &i, Vec at_j, const SpreadAtom<Atom> &j)
{
    return vec_add(vec_sub(at_i, at_j), vec_sub(i.remainder, j.remainder));
}

/* Boxes know nothing of the remainders, so in a spread system a search reaches further. The margin covers
 * their rounding out to GB_FURTHEST, beyond which an atom is a FAULT_MOTION. */
constexpr float GB_FURTHEST = 1 << 22, SPREAD_MARGIN = 4; /* A */

DEVICE_INLINE float search_reach2(float reach2, bool is_spread)
{
    const float reach = sqrtf(reach2) + SPREAD_MARGIN;
    return is_spread ? reach * reach : reach2;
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

#endif
