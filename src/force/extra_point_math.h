/* Extra points (ExtraPoint in core/topology.h). The arms run from the parent to frame[0] and to frame[1]. */
#ifndef BW_FORCE_EXTRA_POINT_MATH_H
#define BW_FORCE_EXTRA_POINT_MATH_H

#include "core/vector.h"

/* The zero vector has no direction: both members are then zero. */
typedef struct Direction {
    Vec unit;
    PMEFloat inverse_length;
} Direction;

BW_INLINE Direction direction_of(Vec v)
{
    const PMEFloat length2 = vec_dot(v, v), inverse_length = length2 == 0 ? 0 : real_rsqrt(length2);
    const Direction direction = {vec_scale(v, inverse_length), inverse_length};
    return direction;
}

/* The chain rule through direction_of: from a force on the unit vector to the force on the vector. */
BW_INLINE Vec direction_pull_back(Direction direction, Vec force)
{
    return vec_scale(vec_add_scaled(force, direction.unit, -vec_dot(force, direction.unit)),
                     direction.inverse_length);
}

BW_INLINE DVec unit_or_zero(DVec v)
{
    const double length2 = dvec_dot(v, v);
    return dvec_scale(v, length2 == 0 ? 0 : double_rsqrt(length2));
}

/* From the parent to the extra point. In double, as positions are. */
BW_INLINE DVec extra_point_offset(DVec first_arm, DVec second_arm, double along, double across)
{
    const DVec e1 = unit_or_zero(first_arm), e2 = unit_or_zero(second_arm);
    const DVec in_plane = dvec_scale(unit_or_zero(dvec_add(e1, e2)), along);
    return across == 0 ? in_plane : dvec_add_scaled(in_plane, unit_or_zero(dvec_cross(e2, e1)), across);
}

/* The parent takes the rest: force - first - second. The atomic virial is that of the forces after this
 * hand-over, so it gains -1/2 (first_arm (x) first + second_arm (x) second - offset (x) force). */
typedef struct FrameForces {
    Vec first, second;
} FrameForces;

BW_INLINE FrameForces extra_point_hand_over(Vec first_arm, Vec second_arm, PMEFloat along, PMEFloat across,
                                            Vec force)
{
    const Direction e1 = direction_of(first_arm), e2 = direction_of(second_arm);
    const Vec on_sum = direction_pull_back(direction_of(vec_add(e1.unit, e2.unit)), vec_scale(force, along));
    const Vec on_normal =
        direction_pull_back(direction_of(vec_cross(e2.unit, e1.unit)), vec_scale(force, across));
    const FrameForces forces = {direction_pull_back(e1, vec_add(on_sum, vec_cross(on_normal, e2.unit))),
                                direction_pull_back(e2, vec_add(on_sum, vec_cross(e1.unit, on_normal)))};
    return forces;
}

#endif
