/* One pair in the energy pass: gb_pair and lj_term, arranged for few instructions. On the way to a force no
 * product feeds a plain sum, so the compiler fuses nothing and variants with and without energies round
 * alike. */
#ifndef BW_GB_PAIR_CUDA_CUH
#define BW_GB_PAIR_CUDA_CUH

#include "gb/arrays_cuda.cuh"
#include "gb/gb_math.h"
#include "gb/model.h"

/* From r^2 = FAR_PAIR Bi Bj on, GB's effective distance is r to a relative 7e-8. */
constexpr float FAR_PAIR = 48;

enum PairKind {
    PAIR_CHECKED, /* may be excluded, or beyond the cutoff */
    PAIR_PLAIN,
    PAIR_FAR /* plain, and independent of the Born radii */
};

struct PairEnergies {
    float coulomb, lj, solvation;
};

struct PairForce {
    float scale; /* as in PairTerm */
    /* The pair's Born force is their product, which the caller fuses into its sums. */
    float born_force_weight, born_force_area;
};

/* The solvent's share of a field at distance f, and the same share of its force. */
struct Screening {
    float energy, force;
};

template <Medium medium> DEVICE_INLINE Screening screening_at(const GbDevice &gb, float f)
{
    if (medium != MEDIUM_SALT)
        return Screening{gb.dielectric_ratio, 1};
    return Screening{fast_exp2(fmaf(f, gb.kappa * REAL(-LOG2_E), gb.log2_dielectric_ratio)),
                     fmaf(f, gb.kappa, 1)};
}

DEVICE_INLINE PairTerm general_lj(const GbDevice &gb, float inverse_r, float2 lj, int entry)
{
    const float a = lj.x * (1.0F / 12), b = lj.y * (1.0F / 6), inverse_r2 = inverse_r * inverse_r;
    PairTerm term = lj_term(inverse_r2, a, b);
    if (gb.has_force_switch && inverse_r > 0)
        term = lj_switched_term(inverse_r, a, b, gb.force_switch);
    return gb.lj_c ? pair_term_add(term, lj_r4_term(inverse_r2, gb.lj_c[entry])) : term;
}

/* `table` is gb.lj or a copy of it, and `entry` the pair's place there. */
template <Medium medium, Detail detail, PairKind kind>
DEVICE_INLINE PairForce pair_force(const GbDevice &gb, float r2, const PairAtom &i, const PairAtom &j,
                                   const float2 *table, int entry, bool excluded, PairEnergies &energies)
{
    const bool beyond = kind == PAIR_CHECKED && r2 > gb.cutoff2;
    const float qq = beyond ? 0 : i.charge * j.charge;
    const float inverse_r = beyond || (kind == PAIR_CHECKED && excluded) ? 0 : fast_rsqrt(r2);
    const float inverse_r2 = inverse_r * inverse_r, inverse_r6 = inverse_r2 * inverse_r2 * inverse_r2;
    const float coulomb = detail == DETAIL_GENERAL ? gb.coulomb_weight * qq * inverse_r : qq * inverse_r;
    const float2 lj = table[entry];
    PairForce result = {0, 0, 0};
    float field = coulomb; /* r^2 times the scale of the forces that depend on r alone */

    if constexpr (medium != MEDIUM_VACUUM && kind == PAIR_FAR) {
        const Screening screening = screening_at<medium>(gb, r2 * inverse_r);
        field = coulomb * (screening.energy * screening.force);
        if (detail != DETAIL_FORCES)
            energies.solvation = fmaf(coulomb, screening.energy - 1, energies.solvation);
    } else if constexpr (medium != MEDIUM_VACUUM) {
        const float born_product = i.born * j.born, damping = fast_exp2(r2 * i.decay * -j.decay);
        const float f2 = fmaf(born_product, damping, r2), inverse_f = fast_rsqrt(f2);
        const Screening screening = screening_at<medium>(gb, f2 * inverse_f);
        const float bare = qq * inverse_f;
        float slope = bare * fmaf(-screening.energy, screening.force, 1) * (inverse_f * inverse_f);
        if constexpr (detail == DETAIL_GENERAL) { /* what alpb_pair adds */
            slope = fmaf(bare * screening.energy, -gb.alpb_shift * gb.kappa, slope);
            energies.solvation = fmaf(qq * gb.alpb_shift, screening.energy - 1, energies.solvation);
        }
        result.born_force_weight = slope * damping;
        result.born_force_area = fmaf(r2, 0.25F, born_product);
        result.scale = fmaf(result.born_force_weight, 0.25F, -slope);
        if (detail != DETAIL_FORCES)
            energies.solvation = fmaf(bare, screening.energy - 1, energies.solvation);
    }

    if constexpr (detail == DETAIL_GENERAL) {
        const PairTerm term = general_lj(gb, inverse_r, lj, entry);
        energies.coulomb += coulomb;
        energies.lj += term.energy;
        result.scale += fmaf(field, inverse_r2, term.scale);
        result.scale *= r2 > REAL(SLOW_DISTANCE * SLOW_DISTANCE) ? gb.slow_weight : 1;
        result.born_force_weight *= gb.slow_weight;
    } else {
        field = fmaf(fmaf(lj.x, inverse_r6, -lj.y), inverse_r6, field);
        result.scale = medium == MEDIUM_VACUUM || kind == PAIR_FAR ? field * inverse_r2
                                                                   : fmaf(field, inverse_r2, result.scale);
        if (detail == DETAIL_ENERGIES) {
            energies.coulomb = __fadd_rn(energies.coulomb, coulomb);
            energies.lj =
                fmaf(fmaf(lj.x * (1.0F / 12), inverse_r6, lj.y * (-1.0F / 6)), inverse_r6, energies.lj);
        }
    }
    return result;
}

/* Adds a whole warp's. */
DEVICE_INLINE void add_pair_energies(const DeviceSystem &system, double coulomb, double lj, double solvation)
{
    Sum *const energy = block_sums(system)->energy;
    warp_sum_add(&energy[ENERGY_COULOMB], coulomb);
    warp_sum_add(&energy[ENERGY_LJ], lj);
    warp_sum_add(&energy[ENERGY_GB], solvation);
}

#endif
