/* Distance constraints. Each solver takes the bond vectors before the step and the atoms' free moves, and
 * corrects the moves along those bonds, so that momentum and angular momentum are kept. A solver that returns
 * 0 has found no solution: the fault is FAULT_CONSTRAINT. */
#ifndef BW_MD_CONSTRAINT_MATH_H
#define BW_MD_CONSTRAINT_MATH_H

#include "core/vector.h"

enum {
    SHAKE_CLUSTER_PARTNERS = 3,
    SHAKE_CLUSTER_MAX_ITERATIONS = 25,
    SHAKE_MAX_SWEEPS = 3000
};

/* The least relative error in a squared length that double precision is sure to reach. */
#define CONSTRAINT_TOLERANCE_FLOOR 1e-14

/* A rigid water by the scalar products of its two legs. */
typedef struct WaterLengths {
    double oxygen_weight; /* its inverse mass over a hydrogen's */
    double leg2, legs_product;
} WaterLengths;

/* An isosceles triangle about its centre of mass: the oxygen at (0, apex), the hydrogens at (-+half_base,
 * -base). */
typedef struct WaterShape {
    double hydrogen_share; /* of the mass, each */
    double apex, base, half_base;
    double inverse_apex, inverse_width;
    WaterLengths lengths;
} WaterShape;

BW_INLINE WaterShape water_shape(double oxygen_mass, double hydrogen_mass, double oh_length, double hh_length)
{
    const double share = hydrogen_mass / (oxygen_mass + 2 * hydrogen_mass);
    const double height = sqrt(oh_length * oh_length - 0.25 * hh_length * hh_length),
                 apex = 2 * share * height;
    const double leg2 = oh_length * oh_length;
    const WaterLengths lengths = {hydrogen_mass / oxygen_mass, leg2, leg2 - 0.5 * hh_length * hh_length};
    const WaterShape shape = {share, apex, height - apex, 0.5 * hh_length, 1 / apex, 1 / hh_length, lengths};
    return shape;
}

BW_INLINE DVec from_frame(DVec origin, DVec ex, DVec ey, DVec ez, DVec r)
{
    return dvec_add_scaled(dvec_add_scaled(dvec_add_scaled(origin, ez, r.z), ex, r.x), ey, r.y);
}

/* SETTLE; Miyamoto and Kollman (1992). bond1 and bond2 run from the oxygen to the hydrogens. */
BW_INLINE int settle(const WaterShape *shape, DVec bond1, DVec bond2, DVec *move_o, DVec *move_h1,
                     DVec *move_h2)
{
    /* The freely moved atoms a, b, c about their centre of mass, which constraint forces do not shift. */
    const DVec arm1 = dvec_add(bond1, dvec_sub(*move_h1, *move_o));
    const DVec arm2 = dvec_add(bond2, dvec_sub(*move_h2, *move_o));
    const DVec a = dvec_scale(dvec_add(arm1, arm2), -shape->hydrogen_share);
    const DVec b = dvec_add(a, arm1), c = dvec_add(a, arm2);

    /* z is normal to the old plane, in which the constraint forces lie; a has no x. */
    const DVec normal = dvec_cross(bond1, bond2), across = dvec_cross(a, normal);
    const DVec ez = dvec_scale(normal, double_rsqrt(dvec_dot(normal, normal)));
    const DVec ex = dvec_scale(across, double_rsqrt(dvec_dot(across, across)));
    const DVec ey = dvec_cross(ez, ex);

    /* Two tilts give the rigid triangle the atoms' heights above that plane. */
    const double az = dvec_dot(a, ez), bz = dvec_dot(b, ez), cz = dvec_dot(c, ez);
    const double sin_phi = az * shape->inverse_apex, cos2_phi = 1 - sin_phi * sin_phi;
    const double secant_phi = double_rsqrt(cos2_phi), cos_phi = cos2_phi * secant_phi;
    const double sin_psi = (bz - cz) * shape->inverse_width * secant_phi, cos2_psi = 1 - sin_psi * sin_psi;
    const double ay = shape->apex * cos_phi, bx = -shape->half_base * cos2_psi * double_rsqrt(cos2_psi);
    const double skew = shape->half_base * sin_psi * sin_phi;
    const double by = -shape->base * cos_phi - skew, cy = -shape->base * cos_phi + skew;

    /* The turn about z leaves no torque: alpha sin + beta cos = gamma. */
    const double x1 = dvec_dot(bond1, ex), y1 = dvec_dot(bond1, ey);
    const double x2 = dvec_dot(bond2, ex), y2 = dvec_dot(bond2, ey);
    const double alpha = bx * (x1 - x2) + y1 * by + y2 * cy, beta = bx * (y2 - y1) + x1 * by + x2 * cy;
    const double gamma = dvec_dot(dvec_add(dvec_cross(bond1, b), dvec_cross(bond2, c)), ez);
    const double norm2 = alpha * alpha + beta * beta, root2 = norm2 - gamma * gamma;
    const double root = root2 * double_rsqrt(root2), inverse = 1 / norm2;
    const double sine = (alpha * gamma - beta * root) * inverse,
                 cosine = (beta * gamma + alpha * root) * inverse;

    const DVec centre = dvec_sub(*move_o, a); /* from the old oxygen */
    *move_o = from_frame(centre, ex, ey, ez, dvec(-ay * sine, ay * cosine, az));
    *move_h1 = from_frame(dvec_sub(centre, bond1), ex, ey, ez,
                          dvec(bx * cosine - by * sine, bx * sine + by * cosine, bz));
    *move_h2 = from_frame(dvec_sub(centre, bond2), ex, ey, ez,
                          dvec(-bx * cosine - cy * sine, cy * cosine - bx * sine, cz));
    return root2 > 0; /* NaN if a tilt had no solution */
}

/* A centre with one to three partners. x, y and z stand for the partners; an absent one has zeros. */
typedef struct ShakeClusterShape {
    double centre_weight; /* inverse masses */
    DVec weight;
    DVec length2;
} ShakeClusterShape;

/* One vector per partner. */
typedef struct ShakeClusterVectors {
    DVec a, b, c;
} ShakeClusterVectors;

/* Half the derivative of one squared bond length by the three multipliers; `own` marks that bond. */
BW_INLINE DVec shake_cluster_row(const ShakeClusterShape *shape, const ShakeClusterVectors *bond, DVec moved,
                                 DVec own)
{
    const DVec weight =
        dvec(shape->centre_weight + own.x * shape->weight.x, shape->centre_weight + own.y * shape->weight.y,
             shape->centre_weight + own.z * shape->weight.z);
    return dvec(weight.x * dvec_dot(moved, bond->a), weight.y * dvec_dot(moved, bond->b),
                weight.z * dvec_dot(moved, bond->c));
}

/* Newton's method on the three multipliers. `bond` runs from the centre to the partners; for an absent
 * partner it is zero, and the move is any finite vector. Newton's error always lengthens a bond, which would
 * make the energy drift, so it goes on to a thousandth of the tolerance: two iterations as a rule. */
BW_INLINE int shake_cluster_solve(const ShakeClusterShape *shape, const ShakeClusterVectors *bond,
                                  double tolerance, DVec *move_centre, ShakeClusterVectors *move)
{
    const double limit = fmax(1e-3 * tolerance, CONSTRAINT_TOLERANCE_FLOOR);
    const DVec length2 = shape->length2;
    const int has_b = length2.y > 0, has_c = length2.z > 0;
    for (int iteration = 0; iteration < SHAKE_CLUSTER_MAX_ITERATIONS; iteration++) {
        const DVec a = dvec_add(bond->a, dvec_sub(move->a, *move_centre));
        const DVec b = dvec_add(bond->b, dvec_sub(move->b, *move_centre));
        const DVec c = dvec_add(bond->c, dvec_sub(move->c, *move_centre));
        const DVec lack = dvec(length2.x - dvec_dot(a, a), has_b ? length2.y - dvec_dot(b, b) : 0,
                               has_c ? length2.z - dvec_dot(c, c) : 0);
        const DVec row_a = shake_cluster_row(shape, bond, a, dvec(1, 0, 0));
        const DVec row_b = has_b ? shake_cluster_row(shape, bond, b, dvec(0, 1, 0)) : dvec(0, 1, 0);
        const DVec row_c = has_c ? shake_cluster_row(shape, bond, c, dvec(0, 0, 1)) : dvec(0, 0, 1);
        if (fabs(lack.x) <= limit * length2.x && fabs(lack.y) <= limit * length2.y &&
            fabs(lack.z) <= limit * length2.z)
            return row_a.x > 0 && row_b.y > 0 && row_c.z > 0; /* no bond has turned round */

        const DVec bc = dvec_cross(row_b, row_c), ca = dvec_cross(row_c, row_a),
                   ab = dvec_cross(row_a, row_b);
        const DVec multiplier =
            dvec_scale(from_frame(dvec(0, 0, 0), bc, ca, ab, lack), 0.5 / dvec_dot(row_a, bc));
        move->a = dvec_add_scaled(move->a, bond->a, multiplier.x * shape->weight.x);
        move->b = dvec_add_scaled(move->b, bond->b, multiplier.y * shape->weight.y);
        move->c = dvec_add_scaled(move->c, bond->c, multiplier.z * shape->weight.z);
        *move_centre = from_frame(*move_centre, bond->a, bond->b, bond->c,
                                  dvec_scale(multiplier, -shape->centre_weight));
    }
    return 0;
}

/* Solves three equations with a symmetric matrix of these rows. */
BW_INLINE DVec solve_symmetric(DVec row_a, DVec row_b, DVec row_c, DVec right)
{
    const DVec bc = dvec_cross(row_b, row_c), ca = dvec_cross(row_c, row_a), ab = dvec_cross(row_a, row_b);
    return dvec_scale(from_frame(dvec(0, 0, 0), bc, ca, ab, right), 1 / dvec_dot(row_a, bc));
}

/* These two take from a group's velocities the part that would stretch its constraints, as
 * constraints_project does, but in closed form. Their arguments are as for the solvers above. */
BW_INLINE void water_project(const WaterShape *shape, DVec bond1, DVec bond2, DVec *oxygen, DVec *first,
                             DVec *second)
{
    /* In proportion to the inverse masses. */
    const double heavy = shape->hydrogen_share, light = 1 - 2 * heavy;
    const DVec base = dvec_sub(bond2, bond1);
    const double legs = heavy * dvec_dot(bond1, bond2), corner1 = -light * dvec_dot(bond1, base),
                 corner2 = light * dvec_dot(bond2, base);
    const DVec pull = solve_symmetric(dvec((heavy + light) * dvec_dot(bond1, bond1), legs, corner1),
                                      dvec(legs, (heavy + light) * dvec_dot(bond2, bond2), corner2),
                                      dvec(corner1, corner2, 2 * light * dvec_dot(base, base)),
                                      dvec(dvec_dot(bond1, dvec_sub(*oxygen, *first)),
                                           dvec_dot(bond2, dvec_sub(*oxygen, *second)),
                                           dvec_dot(base, dvec_sub(*first, *second))));
    *oxygen = dvec_add_scaled(dvec_add_scaled(*oxygen, bond1, -heavy * pull.x), bond2, -heavy * pull.y);
    *first = dvec_add_scaled(dvec_add_scaled(*first, bond1, light * pull.x), base, -light * pull.z);
    *second = dvec_add_scaled(dvec_add_scaled(*second, bond2, light * pull.y), base, light * pull.z);
}

BW_INLINE void shake_cluster_project(const ShakeClusterShape *shape, const ShakeClusterVectors *bond,
                                     DVec *centre, ShakeClusterVectors *partner)
{
    const DVec pull = solve_symmetric(
        shake_cluster_row(shape, bond, bond->a, dvec(1, 0, 0)),
        shape->length2.y > 0 ? shake_cluster_row(shape, bond, bond->b, dvec(0, 1, 0)) : dvec(0, 1, 0),
        shape->length2.z > 0 ? shake_cluster_row(shape, bond, bond->c, dvec(0, 0, 1)) : dvec(0, 0, 1),
        dvec(dvec_dot(bond->a, dvec_sub(*centre, partner->a)),
             dvec_dot(bond->b, dvec_sub(*centre, partner->b)),
             dvec_dot(bond->c, dvec_sub(*centre, partner->c))));
    partner->a = dvec_add_scaled(partner->a, bond->a, pull.x * shape->weight.x);
    partner->b = dvec_add_scaled(partner->b, bond->b, pull.y * shape->weight.y);
    partner->c = dvec_add_scaled(partner->c, bond->c, pull.z * shape->weight.z);
    *centre = from_frame(*centre, bond->a, bond->b, bond->c, dvec_scale(pull, -shape->centre_weight));
}

/* A constraint of a general coupled set. */
typedef struct ShakeConstraint {
    int atom[2];
    double share[2]; /* of a correction that each atom takes; they add up to 1 */
    double length2;
} ShakeConstraint;

/* Ordered, so that the greatest outcome of a sweep is the sweep's. */
typedef enum ShakeOutcome {
    SHAKE_SATISFIED,
    SHAKE_CORRECTED,
    SHAKE_FAILED
} ShakeOutcome;

/* One update of SHAKE; Ryckaert, Ciccotti and Berendsen (1977). `bond` runs from atom 0 to atom 1. Sweep a
 * coupled set's constraints until all are satisfied, at most SHAKE_MAX_SWEEPS times. */
BW_INLINE ShakeOutcome shake_update(const ShakeConstraint *constraint, DVec bond, double tolerance,
                                    DVec *move0, DVec *move1)
{
    const DVec moved = dvec_add(bond, dvec_sub(*move1, *move0));
    const double lack = constraint->length2 - dvec_dot(moved, moved), overlap = dvec_dot(moved, bond);
    if (!(overlap > 1e-6 * constraint->length2))
        return SHAKE_FAILED;
    if (fabs(lack) <= fmax(tolerance, CONSTRAINT_TOLERANCE_FLOOR) * constraint->length2)
        return SHAKE_SATISFIED;
    const double multiplier = 0.5 * lack / overlap;
    *move0 = dvec_add_scaled(*move0, bond, -multiplier * constraint->share[0]);
    *move1 = dvec_add_scaled(*move1, bond, multiplier * constraint->share[1]);
    return SHAKE_CORRECTED;
}

/* Gives a coupled set's constraints their lengths, by moves along the present bonds. Returns 0 if it cannot.
 */
BW_INLINE int constraints_restore(const ShakeConstraint *constraint, int count, DVec *position)
{
    for (int sweep = 0; sweep < SHAKE_MAX_SWEEPS; sweep++) {
        int satisfied = 1;
        for (int k = 0; k < count; k++) {
            DVec *from = &position[constraint[k].atom[0]], *to = &position[constraint[k].atom[1]];
            const DVec bond = dvec_sub(*to, *from);
            const double stretch = sqrt(constraint[k].length2 / dvec_dot(bond, bond)) - 1;
            if (!(stretch < INFINITY))
                return 0;
            *from = dvec_add_scaled(*from, bond, -constraint[k].share[0] * stretch);
            *to = dvec_add_scaled(*to, bond, constraint[k].share[1] * stretch);
            satisfied &= fabs(stretch) < 1e-10;
        }
        if (satisfied)
            return 1;
    }
    return 0;
}

/* Takes from two atoms' forces, or velocities, the part that would stretch their constraint. */
BW_INLINE ShakeOutcome constraint_project(const ShakeConstraint *constraint, DVec bond, DVec *force0,
                                          DVec *force1)
{
    const double pull = 0.5 * dvec_dot(dvec_sub(*force1, *force0), bond) / constraint->length2;
    *force0 = dvec_add_scaled(*force0, bond, 2 * constraint->share[0] * pull);
    *force1 = dvec_add_scaled(*force1, bond, -2 * constraint->share[1] * pull);
    return pull * pull > 1e-16 * (1 + dvec_dot(*force0, *force0)) ? SHAKE_CORRECTED : SHAKE_SATISFIED;
}

/* The same for a coupled set. */
BW_INLINE void constraints_project(const ShakeConstraint *constraint, int count, const DVec *position,
                                   DVec *force)
{
    for (int sweep = 0; sweep < SHAKE_MAX_SWEEPS; sweep++) {
        int satisfied = 1;
        for (int k = 0; k < count; k++) {
            const int i = constraint[k].atom[0], j = constraint[k].atom[1];
            satisfied &= constraint_project(&constraint[k], dvec_sub(position[j], position[i]), &force[i],
                                            &force[j]) == SHAKE_SATISFIED;
        }
        if (satisfied)
            return;
    }
}

#endif
