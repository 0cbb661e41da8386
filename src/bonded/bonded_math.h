/* Bonded terms, as functions of difference vectors. Nothing here calls sin, cos or acos: they lose precision
 * or need a stack frame in float. */
#ifndef BW_BONDED_BONDED_MATH_H
#define BW_BONDED_BONDED_MATH_H

#include "core/lj_math.h"
#include "core/units.h"
#include "core/vector.h"

/* k (r - length)^2 of a bond or a Urey-Bradley term. Atoms that coincide feel no force. */
BW_INLINE PairTerm bond_term(PMEFloat r2, PMEFloat k, PMEFloat length)
{
    const PMEFloat r = real_sqrt(r2), stretch = r - length;
    return pair_term(k * stretch * stretch, r2 == 0 ? 0 : -2 * k * stretch / r);
}

/* weight r^2, where r runs from the reference to the atom. */
BW_INLINE PairTerm restraint_term(PMEFloat r2, PMEFloat weight)
{
    return pair_term(weight * r2, -2 * weight);
}

typedef struct Pair14Term {
    PMEFloat coulomb, lj;
    PMEFloat scale; /* as in PairTerm */
} Pair14Term;

/* The 1-4 scale factors are folded into charge_product, a and b. There is no cutoff and no switch. */
BW_INLINE Pair14Term pair14_term(PMEFloat r2, PMEFloat charge_product, PMEFloat a, PMEFloat b)
{
    const PMEFloat inverse_r = real_rsqrt(r2), inverse_r2 = inverse_r * inverse_r;
    const PMEFloat coulomb = charge_product * inverse_r;
    const PairTerm lj = lj_term(inverse_r2, a, b);
    const Pair14Term term = {coulomb, lj.energy, coulomb * inverse_r2 + lj.scale};
    return term;
}

/* The force on the middle atom is -(first + last). */
typedef struct AngleTerm {
    PMEFloat energy;
    Vec first, last;
} AngleTerm;

/* AMBER clamps an angle's cosine here, in the energy and in the force. */
#define ANGLE_COSINE_LIMIT 0.999
#define ANGLE_SINE_LIMIT 0.044710177812216315 /* sqrt(1 - 0.999^2) */

/* k (theta - angle)^2. The arms run from the middle atom to the first and to the last. */
BW_INLINE AngleTerm angle_term(Vec first_arm, Vec last_arm, PMEFloat k, PMEFloat angle)
{
    const PMEFloat first2 = vec_dot(first_arm, first_arm), last2 = vec_dot(last_arm, last_arm);
    const PMEFloat inverse_first = first2 == 0 ? 0 : real_rsqrt(first2);
    const PMEFloat inverse_last = last2 == 0 ? 0 : real_rsqrt(last2);
    const Vec u = vec_scale(first_arm, inverse_first), v = vec_scale(last_arm, inverse_last);
    const Vec normal = vec_cross(u, v);
    PMEFloat cosine = vec_dot(u, v), sine = real_sqrt(vec_dot(normal, normal));
    if (sine < REAL(ANGLE_SINE_LIMIT)) {
        cosine = cosine < 0 ? -REAL(ANGLE_COSINE_LIMIT) : REAL(ANGLE_COSINE_LIMIT);
        sine = REAL(ANGLE_SINE_LIMIT);
    }
    const PMEFloat bend = real_atan2(sine, cosine) - angle, pull = 2 * k * bend / sine;
    const AngleTerm term = {k * bend * bend, vec_scale(vec_add_scaled(v, u, -cosine), pull * inverse_first),
                            vec_scale(vec_add_scaled(u, v, -cosine), pull * inverse_last)};
    return term;
}

/* A dihedral angle with the IUPAC sign, and its gradient with respect to each of the four atoms. */
typedef struct Dihedral {
    PMEFloat cosine, sine;
    Vec gradient[4];
} Dihedral;

/* Three atoms count as collinear when the cross product of their two bonds, squared, is below this (A^4). */
#define DIHEDRAL_COLLINEAR 1e-6

/* b1, b2 and b3 run from each atom to the next. With three atoms collinear there is no angle: it is then
 * taken as 90 degrees, with no gradient. Blondel and Karplus (1996). */
BW_INLINE Dihedral dihedral_of(Vec b1, Vec b2, Vec b3)
{
    const Vec m = vec_cross(b1, b2), n = vec_cross(b2, b3);
    const PMEFloat m2 = vec_dot(m, m), n2 = vec_dot(n, n), axis2 = vec_dot(b2, b2);
    const int collinear = m2 < REAL(DIHEDRAL_COLLINEAR) || n2 < REAL(DIHEDRAL_COLLINEAR);
    const PMEFloat inverse_m = collinear ? 0 : real_rsqrt(m2), inverse_n = collinear ? 0 : real_rsqrt(n2);
    const PMEFloat inverse_axis = collinear ? 0 : real_rsqrt(axis2), axis = axis2 * inverse_axis;

    const Vec first = vec_scale(m, -axis * inverse_m * inverse_m);
    const Vec last = vec_scale(n, axis * inverse_n * inverse_n);
    const Vec lever = vec_scale(vec_sub(vec_scale(last, vec_dot(b3, b2)), vec_scale(first, vec_dot(b1, b2))),
                                inverse_axis * inverse_axis);
    const Dihedral dihedral = {vec_dot(m, n) * inverse_m * inverse_n,
                               collinear ? 1 : axis * vec_dot(b1, n) * inverse_m * inverse_n,
                               {first, vec_sub(lever, first), vec_scale(vec_add(lever, last), -1), last}};
    return dihedral;
}

/* From -pi to pi. */
BW_INLINE PMEFloat dihedral_angle(Dihedral dihedral)
{
    return real_atan2(dihedral.sine, dihedral.cosine);
}

/* The force on atom i is torque times the dihedral's gradient[i], so torque = -dE/dphi. */
typedef struct TorsionTerm {
    PMEFloat energy, torque;
} TorsionTerm;

/* k (1 + cos(periodicity phi - phase)), for periodicity >= 0. */
BW_INLINE TorsionTerm torsion_term(Dihedral dihedral, int periodicity, PMEFloat k, PMEFloat cos_phase,
                                   PMEFloat sin_phase)
{
    PMEFloat cosine = cos_phase, sine = -sin_phase;
    for (int turn = 0; turn < periodicity; turn++) {
        const PMEFloat turned = cosine * dihedral.cosine - sine * dihedral.sine;
        sine = sine * dihedral.cosine + cosine * dihedral.sine;
        cosine = turned;
    }
    const TorsionTerm term = {k * (1 + cosine), k * (PMEFloat)periodicity * sine};
    return term;
}

/* k (phi - angle)^2. As in sander, the difference is not wrapped. */
BW_INLINE TorsionTerm improper_term(Dihedral dihedral, PMEFloat k, PMEFloat angle)
{
    const PMEFloat twist = dihedral_angle(dihedral) - angle;
    const TorsionTerm term = {k * twist * twist, -2 * k * twist};
    return term;
}

enum {
    CMAP_PATCH_SIZE = 16
};

/* Where an angle lies on one axis of a map. */
typedef struct CmapPlace {
    int interval;      /* 0 to resolution - 1, even for NaN */
    PMEFloat fraction; /* of that interval */
} CmapPlace;

BW_INLINE CmapPlace cmap_place(Dihedral dihedral, int resolution)
{
    const PMEFloat u = (dihedral_angle(dihedral) * REAL(0.5 / PI) + REAL(0.5)) * (PMEFloat)resolution;
    const int interval = (int)real_min(real_max(u, REAL(0)), (PMEFloat)(resolution - 1));
    const CmapPlace place = {interval, u - (PMEFloat)interval};
    return place;
}

typedef struct CmapTerm {
    PMEFloat energy;
    PMEFloat phi_torque, psi_torque; /* as in TorsionTerm */
} CmapTerm;

/* `patches` is one map as cmap_build_patches (bonded/cmap.h) leaves it, in this file's precision. Phi is the
 * dihedral of atoms 0 to 3, and psi that of atoms 1 to 4. */
BW_INLINE CmapTerm cmap_term(Dihedral phi, Dihedral psi, const PMEFloat *patches, int resolution)
{
    const CmapPlace row = cmap_place(phi, resolution), column = cmap_place(psi, resolution);
    const int patch_start = (row.interval * resolution + column.interval) * CMAP_PATCH_SIZE;
    const PMEFloat t = row.fraction, u = column.fraction;
    PMEFloat energy = 0, by_t = 0, by_u = 0;
    BW_UNROLL
    for (int power = 3; power >= 0; power--) {
        const int start = patch_start + 4 * power;
        const PMEFloat *c = patches + start;
        by_t = by_t * t + energy;
        energy = energy * t + ((c[3] * u + c[2]) * u + c[1]) * u + c[0];
        by_u = by_u * t + (3 * c[3] * u + 2 * c[2]) * u + c[1];
    }
    const PMEFloat per_radian = (PMEFloat)resolution * REAL(0.5 / PI);
    const CmapTerm term = {energy, -by_t * per_radian, -by_u * per_radian};
    return term;
}

#endif
