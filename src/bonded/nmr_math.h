/* NMR restraints, on either back end. An evaluation has three phases:
 * 1. each member adds its share of its position to its point, in fixed point, so that threads and ranks may
 *    add in any order;
 * 2. each restraint turns its points into a force on each;
 * 3. each member takes its share of that force.
 * Nothing is imaged. */
#ifndef BW_BONDED_NMR_MATH_H
#define BW_BONDED_NMR_MATH_H

#include "bonded/bonded_math.h"
#include "core/fixed.h"
#include "core/nmr_restraint.h"
#include "core/ramp.h"

#define NMR_POINT_SCALE 68719476736.0 /* 2^36 counts per A */

typedef struct NmrPoint {
    Fixed x, y, z;
} NmrPoint;

/* All that an evaluation reads and writes, in the memory of its back end. */
typedef struct NmrTerms {
    int count;
    const NmrRestraint *restraint;
    const NmrMember *member;
    NmrPoint *point; /* zero between evaluations */
    DVec *force;     /* per point */
    int ramp_count;
    const Ramp *ramp;
    long long log_interval;
    int log_capacity;
    double *log; /* [log_capacity + 1][count][NMR_COLUMNS] */
} NmrTerms;

/* What an evaluation leaves behind. A barostat's or a minimiser's trial leaves nothing. */
typedef struct NmrRecording {
    Steering *steering; /* NULL unless these are the forces that a step begins with; they alone are logged */
    int is_shown;       /* the values go to the log's extra row */
} NmrRecording;

BW_INLINE NmrPoint nmr_member_moment(DVec position, double share)
{
    const double scale = share * NMR_POINT_SCALE;
    const NmrPoint moment = {(Fixed)llrint(position.x * scale), (Fixed)llrint(position.y * scale),
                             (Fixed)llrint(position.z * scale)};
    return moment;
}

BW_INLINE Vec nmr_member_force(const NmrTerms *terms, NmrMember member)
{
    return vec_between(dvec_scale(terms->force[member.point], member.share), dvec(0, 0, 0));
}

/* Point a less point b. */
BW_INLINE DVec nmr_between(const NmrPoint *point, int a, int b)
{
    return dvec_scale(dvec((double)(long long)(point[a].x - point[b].x),
                           (double)(long long)(point[a].y - point[b].y),
                           (double)(long long)(point[a].z - point[b].z)),
                      1 / NMR_POINT_SCALE);
}

/* ---- Coordinates. Each function returns one, and writes its gradient at each point; where it has none, 0.
 */

/* Along one axis alone, a distance has a sign. */
BW_INLINE double nmr_distance(DVec whole, int flags, double weight, DVec *gradient)
{
    const DVec kept =
        dvec(flags & NMR_WITHOUT_X ? 0 : 1, flags & NMR_WITHOUT_Y ? 0 : 1, flags & NMR_WITHOUT_Z ? 0 : 1);
    const DVec r = dvec(whole.x * kept.x, whole.y * kept.y, whole.z * kept.z);
    const int has_sign = kept.x + kept.y + kept.z == 1;
    const double distance = has_sign ? r.x + r.y + r.z : sqrt(dvec_dot(r, r));
    gradient[0] = has_sign ? dvec_scale(kept, weight) : dvec_scale(r, distance > 0 ? weight / distance : 0);
    gradient[1] = dvec_scale(gradient[0], -1);
    return weight * distance;
}

BW_INLINE double nmr_angle(const NmrPoint *point, DVec *gradient)
{
    const DVec u = nmr_between(point, 0, 1), v = nmr_between(point, 2, 1), normal = dvec_cross(u, v);
    const double area = sqrt(dvec_dot(normal, normal));
    gradient[0] = dvec_scale(dvec_cross(u, normal), area > 0 ? 1 / (area * dvec_dot(u, u)) : 0);
    gradient[2] = dvec_scale(dvec_cross(normal, v), area > 0 ? 1 / (area * dvec_dot(v, v)) : 0);
    gradient[1] = dvec_scale(dvec_add(gradient[0], gradient[2]), -1);
    return atan2(area, dvec_dot(u, v));
}

/* Within half a turn of `middle`. */
BW_INLINE double nmr_torsion(const NmrPoint *point, double middle, DVec *gradient)
{
    const DVec origin = dvec(0, 0, 0);
    const Dihedral dihedral = dihedral_of(vec_between(nmr_between(point, 1, 0), origin),
                                          vec_between(nmr_between(point, 2, 1), origin),
                                          vec_between(nmr_between(point, 3, 2), origin));
    BW_UNROLL
    for (int p = 0; p < 4; p++)
        gradient[p] = dvec(dihedral.gradient[p].x, dihedral.gradient[p].y, dihedral.gradient[p].z);
    const double angle = dihedral_angle(dihedral);
    return angle + 2 * PI * rint((middle - angle) / (2 * PI));
}

/* The mean of r^-6 over pairs, to the power -1/6. */
BW_INLINE double nmr_r6_distance(const NmrPoint *point, int first_set, int count, DVec *gradient)
{
    double sum = 0;
    for (int p = 0; p < count; p++)
        gradient[p] = dvec(0, 0, 0);
    for (int i = 0; i < first_set; i++)
        for (int j = first_set; j < count; j++) {
            const DVec r = nmr_between(point, i, j);
            const double inverse2 = 1 / fmax(dvec_dot(r, r), 1e-20),
                         inverse6 = inverse2 * inverse2 * inverse2;
            sum += inverse6;
            gradient[i] = dvec_add_scaled(gradient[i], r, inverse6 * inverse2);
            gradient[j] = dvec_add_scaled(gradient[j], r, -inverse6 * inverse2);
        }
    const double distance = sqrt(cbrt((double)first_set * (count - first_set) / sum));
    for (int p = 0; p < count; p++)
        gradient[p] = dvec_scale(gradient[p], distance / sum);
    return distance;
}

BW_INLINE double nmr_coordinate(const NmrRestraint *restraint, const NmrWell *well, const NmrPoint *point,
                                DVec *gradient)
{
    double sum = 0;
    switch (restraint->kind) {
    case NMR_ANGLE:
        return nmr_angle(point, gradient);
    case NMR_TORSION:
        return nmr_torsion(point, 0.5 * (well->r2 + well->r3), gradient);
    case NMR_R6_DISTANCE:
        return nmr_r6_distance(point, restraint->first_set, restraint->point_count, gradient);
    case NMR_DISTANCE:
    case NMR_DISTANCE_SUM:
        for (int p = 0; p < restraint->point_count; p += 2)
            sum += nmr_distance(nmr_between(point, p, p + 1), restraint->flags, restraint->weight[p / 2],
                                gradient + p);
        break;
    }
    return sum;
}

/* ---- Wells */

typedef struct WellTerm {
    double energy, slope;
} WellTerm;

BW_INLINE WellTerm well_term(double energy, double slope)
{
    const WellTerm term = {energy, slope};
    return term;
}

BW_INLINE WellTerm nmr_well_term(const NmrWell *well, int levels_off, double value)
{
    const int is_below = value < well->r2;
    if (!is_below && value <= well->r3)
        return well_term(0, 0);
    const double k = is_below ? well->k2 : well->k3, edge = is_below ? well->r2 : well->r3;
    const double offset = value - edge, reach = (is_below ? well->r1 : well->r4) - edge;
    if (levels_off && is_below)
        return well_term(k * offset * offset * offset * offset, 4 * k * offset * offset * offset);
    if (fabs(offset) <= fabs(reach))
        return well_term(k * offset * offset, 2 * k * offset);
    if (levels_off)
        return well_term(k * reach * reach * (3 - 2 * reach / offset),
                         2 * k * reach * reach * reach / (offset * offset));
    return well_term(k * reach * (2 * offset - reach), 2 * k * reach);
}

BW_INLINE double nmr_ramped(Ramp ramp, double from, double to, long long step)
{
    ramp.from = from;
    ramp.to = to;
    return from == to ? from : ramp_value(&ramp, step);
}

/* Only the force constants can be geometric. */
BW_INLINE NmrWell nmr_well_at(const NmrRestraint *restraint, Ramp ramp, long long step)
{
    const NmrWell *from = &restraint->well, *to = &restraint->last_well;
    NmrWell well = {nmr_ramped(ramp, from->r1, to->r1, step),
                    nmr_ramped(ramp, from->r2, to->r2, step),
                    nmr_ramped(ramp, from->r3, to->r3, step),
                    nmr_ramped(ramp, from->r4, to->r4, step),
                    0,
                    0};
    ramp.is_geometric = restraint->flags & NMR_GEOMETRIC;
    well.k2 = nmr_ramped(ramp, from->k2, to->k2, step);
    well.k3 = nmr_ramped(ramp, from->k3, to->k3, step);
    return well;
}

/* ---- The second phase */

/* The work is summed by the trapezoid rule. Returns the target, the force and the work, for the log. */
BW_INLINE DVec nmr_steer(Steering *past, int has_begun, double target, double force)
{
    if (!past)
        return dvec(target, force, 0);
    if (has_begun)
        past->work += 0.5 * (force + past->force) * (target - past->target);
    past->target = target;
    past->force = force;
    return dvec(target, force, past->work);
}

BW_INLINE void nmr_log(const NmrTerms *terms, long long row, int index, double value, DVec details)
{
    double *column = terms->log + (row * terms->count + index) * NMR_COLUMNS;
    column[0] = value;
    column[1] = details.x;
    column[2] = details.y;
    column[3] = details.z;
}

BW_INLINE int nmr_energy_slot(NmrKind kind)
{
    return kind == NMR_R6_DISTANCE ? NMR_DISTANCE : kind;
}

/* Takes and clears one restraint's points, and writes the forces on them after so many steps of the run.
 * Returns its energy. */
BW_INLINE double nmr_evaluate(const NmrTerms *terms, int index, long long step, NmrRecording recording)
{
    const NmrRestraint *restraint = terms->restraint + index;
    NmrPoint *point = terms->point + restraint->first_point;
    DVec *force = terms->force + restraint->first_point;
    const Ramp steps = {restraint->first_step, restraint->last_step, 0, 0, restraint->stride, 0,
                        RAMP_NMR_WEIGHT};
    const int acts = ramp_covers(&steps, step);
    double value = 0;
    DVec details = dvec(0, 0, 0);
    WellTerm term = well_term(0, 0);
    if (acts) {
        const NmrWell well = nmr_well_at(restraint, steps, step);
        const double weight = ramped_value(terms->ramp, terms->ramp_count, RAMP_NMR_WEIGHT, 1, step);
        value = nmr_coordinate(restraint, &well, point, force);
        term = nmr_well_term(&well, restraint->flags & NMR_LEVELS_OFF, value);
        term = well_term(weight * term.energy, weight * term.slope);
        if (restraint->flags & NMR_STEERED)
            details = nmr_steer(recording.steering, step > restraint->first_step, well.r2, -term.slope);
        else if (restraint->kind == NMR_DISTANCE)
            details = nmr_between(point, 0, 1);
    }
    for (int p = 0; p < restraint->point_count; p++) {
        force[p] = acts ? dvec_scale(force[p], -term.slope) : dvec(0, 0, 0);
        point[p].x = point[p].y = point[p].z = 0;
    }
    if (recording.steering && terms->log_capacity > 0 && step % terms->log_interval == 0)
        nmr_log(terms, step / terms->log_interval % terms->log_capacity, index, value, details);
    if (recording.is_shown)
        nmr_log(terms, terms->log_capacity, index, value, details);
    return term.energy;
}

#endif
