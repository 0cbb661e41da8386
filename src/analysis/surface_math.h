/* What a neighbour does to an atom's surface. `atom` has an entry for each atom of the system. */
#ifndef BW_ANALYSIS_SURFACE_MATH_H
#define BW_ANALYSIS_SURFACE_MATH_H

#include "analysis/caps_math.h"
#include "analysis/pair_math.h"
#include "gb/lcpo.h"

BW_INLINE int spheres_meet(const LcpoAtom *atom, int i, const NearAtom *j)
{
    const double radius = atom[j->atom].radius, contact = atom[i].radius + radius;
    return radius > 0 && j->r2 < contact * contact;
}

/* Atom i's term with j, one of the `count` whose spheres meet its own. gb/lcpo.h has the formula. */
BW_INLINE double lcpo_share(const LcpoAtom *atom, int i, const NearAtom *j, const NearAtom *near, int count)
{
    const LcpoAtom *own = &atom[i];
    const double radius = atom[j->atom].radius;
    double shared = 0;
    for (const NearAtom *k = near; k < near + count; k++) {
        const DVec between = dvec_sub(j->apart, k->apart);
        const double r2 = dvec_dot(between, between), other = atom[k->atom].radius;
        if (k != j && r2 < (radius + other) * (radius + other))
            shared += lcpo_overlap(r2, radius, other).value;
    }
    const double overlap = lcpo_overlap(j->r2, own->radius, radius).value;
    return own->pair * overlap + (own->triple + own->product * overlap) * shared;
}

/* The part of atom i's sphere that lies in j's; none if its cosine is 1. Of two equal spheres in one place,
 * the first keeps the area. */
BW_INLINE Cap cap_of(const LcpoAtom *atom, int i, const NearAtom *j)
{
    const double own = atom[i].radius, other = atom[j->atom].radius, r = sqrt(j->r2);
    Cap cap = {{0, 0, 1}, other > own || (other == own && j->atom < i) ? -1.0 : 1.0, 0, j->atom};
    if (r == 0)
        return cap;
    cap.axis = dvec_scale(j->apart, -1 / r);
    cap.cosine = fmax(-1.0, fmin(((own - other) * (own + other) + j->r2) / (2 * own * r), 1.0));
    cap.sine = sqrt(1 - cap.cosine * cap.cosine);
    return cap;
}

#endif
