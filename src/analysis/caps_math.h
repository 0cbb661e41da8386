/* Caps on the unit sphere. The area outside them is an integral along its boundary, which consists of arcs of
 * the caps' rims. By Stokes's theorem it is that of o . (x cross dx) / (1 + o . x), for any unit vector o
 * whose opposite is covered. */
#ifndef BW_ANALYSIS_CAPS_MATH_H
#define BW_ANALYSIS_CAPS_MATH_H

#include "core/units.h"
#include "core/vector.h"

enum {
    SPHERE_POINTS = 256
};

/* The points x with x . axis > cosine. */
typedef struct Cap {
    DVec axis;
    double cosine, sine; /* of its half angle; cosine is from -1 to below 1 */
    int owner;           /* the caller's, and different for each */
} Cap;

/* Spread evenly over the sphere. */
typedef struct SpherePoints {
    double x[SPHERE_POINTS], y[SPHERE_POINTS], z[SPHERE_POINTS];
} SpherePoints;

/* Rims that touch to within this, in a cosine, do not cross. */
#define TOUCHING 1e-12

/* Angles along a rim, from -pi to pi. */
typedef struct Arc {
    double from, to;
} Arc;

/* Its point at angle t is cosine axis + sine (u cos t + v sin t). */
typedef struct Rim {
    const Cap *cap;
    DVec u, v;
    int arc_count;
    Arc *arc; /* that are still exposed; a cap adds at most one */
} Rim;

/* The order in which caps are taken. */
BW_INLINE int cap_precedes(double cosine, int owner, double other_cosine, int other_owner)
{
    return cosine != other_cosine ? cosine < other_cosine : owner < other_owner;
}

BW_INLINE int caps_cover_sphere(const Cap *a, const Cap *b)
{
    return a->cosine + b->cosine <= TOUCHING &&
           dvec_dot(a->axis, b->axis) <= a->cosine * b->cosine - a->sine * b->sine + TOUCHING;
}

BW_INLINE int cap_is_inside(const Cap *a, const Cap *larger)
{
    return dvec_dot(a->axis, larger->axis) >= a->cosine * larger->cosine + a->sine * larger->sine - TOUCHING;
}

BW_INLINE void remove_arc(Rim *rim, double from, double to)
{
    for (int k = rim->arc_count - 1; k >= 0; k--) {
        const Arc arc = rim->arc[k], before = {arc.from, from}, after = {to, arc.to};
        if (to <= arc.from || from >= arc.to)
            continue;
        rim->arc[k] = rim->arc[--rim->arc_count];
        if (arc.from < from)
            rim->arc[rim->arc_count++] = before;
        if (to < arc.to)
            rim->arc[rim->arc_count++] = after;
    }
}

BW_INLINE void cover_rim(Rim *rim, const Cap *other)
{
    const Cap *cap = rim->cap;
    const double along_u = cap->sine * dvec_dot(other->axis, rim->u),
                 along_v = cap->sine * dvec_dot(other->axis, rim->v);
    const double needed = other->cosine - cap->cosine * dvec_dot(other->axis, cap->axis);
    const double swing2 = along_u * along_u + along_v * along_v;
    if (needed * needed >= swing2) {
        rim->arc_count = needed < 0 ? 0 : rim->arc_count;
        return;
    }
    const double middle = atan2(along_v, along_u), half = acos(fmax(-1.0, fmin(needed / sqrt(swing2), 1.0)));
    remove_arc(rim, middle - half, middle + half);
    if (fabs(middle) + half > PI)
        remove_arc(rim, middle - half - copysign(2 * PI, middle), middle + half - copysign(2 * PI, middle));
}

/* Perpendicular to the axis, and toward `origin` unless that lies along it. */
BW_INLINE DVec unit_toward(DVec axis, DVec origin)
{
    DVec across = dvec_cross(axis, origin);
    if (dvec_dot(across, across) < 1e-20)
        across = dvec_cross(axis, fabs(axis.x) < 0.5 ? dvec(1, 0, 0) : dvec(0, 1, 0));
    const DVec u = dvec_cross(across, axis);
    return dvec_scale(u, 1 / sqrt(dvec_dot(u, u)));
}

/* The integral along the rim from angle 0 to t. */
BW_INLINE double swept_area(const Rim *rim, DVec origin, double t)
{
    const Cap *cap = rim->cap;
    const double height = dvec_dot(origin, cap->axis);
    const double nearest = 1 + cap->cosine * height + cap->sine * dvec_dot(origin, rim->u);
    return 2 * atan2((cap->cosine + height) * sin(t / 2), nearest * cos(t / 2)) - cap->cosine * t;
}

/* What the rim of cap k adds to the exposed area. The caps are in order, and none lies inside another. `arc`
 * has room for `capacity` arcs; the result is NaN if that may not do. */
BW_INLINE double rim_area(const Cap *const *cap, int count, int k, Arc *arc, int capacity)
{
    const DVec origin = dvec_scale(cap[0]->axis, -1), u = unit_toward(cap[k]->axis, origin);
    Rim rim = {cap[k], u, dvec_cross(cap[k]->axis, u), 1, arc};
    arc[0].from = -PI;
    arc[0].to = PI;
    for (int m = 0; m < count && rim.arc_count > 0; m++) {
        if (rim.arc_count == capacity)
            return NAN;
        if (m != k)
            cover_rim(&rim, cap[m]);
    }
    double area = 0;
    for (int a = 0; a < rim.arc_count; a++)
        area += swept_area(&rim, origin, arc[a].from) - swept_area(&rim, origin, arc[a].to);
    return area;
}

BW_INLINE int cap_covers(const Cap *cap, const SpherePoints *points, int p)
{
    return points->x[p] * cap->axis.x + points->y[p] * cap->axis.y + points->z[p] * cap->axis.z > cap->cosine;
}

/* In points. So a cap that falls between the points still has a share. */
BW_INLINE double cap_least_share(const Cap *cap)
{
    return 1e-9 * (1 - cap->cosine);
}

#endif
