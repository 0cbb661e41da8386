/* The exposed area is an integral along its boundary, which consists of arcs of the caps' rims. By Stokes's
 * theorem it is that of o . (x cross dx) / (1 + o . x), for any unit vector o whose opposite is covered. */
#include "analysis/caps.h"

#include <stdlib.h>

#include "core/units.h"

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
    Arc arc[MAX_CAPS + 1]; /* that are still exposed; a cap adds at most one */
} Rim;

static int larger_first(const void *first, const void *second)
{
    const Cap *a = first, *b = second;
    return a->cosine != b->cosine ? (a->cosine > b->cosine) - (a->cosine < b->cosine) : a->owner - b->owner;
}

/* Lists the sorted caps that lie in no larger one. Returns their number, or 0 if two cover the sphere. */
static int find_outermost(const Cap *cap, int count, const Cap **kept)
{
    int kept_count = 0;
    for (const Cap *a = cap; a < cap + count; a++) {
        int is_inside = 0;
        for (int k = 0; k < kept_count && !is_inside; k++) {
            const Cap *b = kept[k];
            const double dot = dvec_dot(a->axis, b->axis);
            if (a->cosine + b->cosine <= TOUCHING &&
                dot <= a->cosine * b->cosine - a->sine * b->sine + TOUCHING)
                return 0;
            is_inside = dot >= a->cosine * b->cosine + a->sine * b->sine - TOUCHING;
        }
        if (!is_inside)
            kept[kept_count++] = a;
    }
    return kept_count;
}

static void remove_arc(Rim *rim, double from, double to)
{
    for (int k = rim->arc_count - 1; k >= 0; k--) {
        const Arc arc = rim->arc[k];
        if (to <= arc.from || from >= arc.to)
            continue;
        rim->arc[k] = rim->arc[--rim->arc_count];
        if (arc.from < from)
            rim->arc[rim->arc_count++] = (Arc){arc.from, from};
        if (to < arc.to)
            rim->arc[rim->arc_count++] = (Arc){to, arc.to};
    }
}

static void cover(Rim *rim, const Cap *other)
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
    const double middle = atan2(along_v, along_u), half = acos(fmax(-1, fmin(needed / sqrt(swing2), 1)));
    remove_arc(rim, middle - half, middle + half);
    if (fabs(middle) + half > PI)
        remove_arc(rim, middle - half - copysign(2 * PI, middle), middle + half - copysign(2 * PI, middle));
}

/* Perpendicular to the axis, and toward `origin` unless that lies along it. */
static DVec unit_toward(DVec axis, DVec origin)
{
    DVec across = dvec_cross(axis, origin);
    if (dvec_dot(across, across) < 1e-20)
        across = dvec_cross(axis, fabs(axis.x) < 0.5 ? dvec(1, 0, 0) : dvec(0, 1, 0));
    const DVec u = dvec_cross(across, axis);
    return dvec_scale(u, 1 / sqrt(dvec_dot(u, u)));
}

/* The integral along the rim from angle 0 to t. */
static double swept_area(const Rim *rim, DVec origin, double t)
{
    const Cap *cap = rim->cap;
    const double height = dvec_dot(origin, cap->axis);
    const double nearest = 1 + cap->cosine * height + cap->sine * dvec_dot(origin, rim->u);
    return 2 * atan2((cap->cosine + height) * sin(t / 2), nearest * cos(t / 2)) - cap->cosine * t;
}

double caps_exposed_area(Cap *cap, int count)
{
    if (count == 0)
        return 4 * PI;
    qsort(cap, (size_t)count, sizeof *cap, larger_first);
    const Cap *kept[MAX_CAPS];
    const int kept_count = cap[0].cosine > -1 ? find_outermost(cap, count, kept) : 0;
    const DVec origin = dvec_scale(cap[0].axis, -1);
    double area = 0;
    Rim rim; /* too large to clear */
    for (int k = 0; k < kept_count; k++) {
        rim.cap = kept[k];
        rim.u = unit_toward(rim.cap->axis, origin);
        rim.v = dvec_cross(rim.cap->axis, rim.u);
        rim.arc[0] = (Arc){-PI, PI};
        rim.arc_count = 1;
        for (int m = 0; m < kept_count && rim.arc_count > 0; m++)
            if (m != k)
                cover(&rim, kept[m]);
        for (const Arc *arc = rim.arc; arc < rim.arc + rim.arc_count; arc++)
            area += swept_area(&rim, origin, arc->from) - swept_area(&rim, origin, arc->to);
    }
    return fmax(area, 0);
}

/* Fibonacci's spiral. */
void sphere_points_init(SpherePoints *points)
{
    for (int p = 0; p < SPHERE_POINTS; p++) {
        const double z = 1 - (2.0 * p + 1) / SPHERE_POINTS, angle = p * PI * (3 - sqrt(5));
        points->x[p] = sqrt(1 - z * z) * cos(angle);
        points->y[p] = sqrt(1 - z * z) * sin(angle);
        points->z[p] = z;
    }
}

static inline int covers(const Cap *cap, const SpherePoints *points, int p)
{
    return points->x[p] * cap->axis.x + points->y[p] * cap->axis.y + points->z[p] * cap->axis.z > cap->cosine;
}

void caps_shares(const SpherePoints *points, const Cap *cap, int count, double *share)
{
    double weight[SPHERE_POINTS] = {0}, total = 0;
    for (int k = 0; k < count; k++)
#pragma omp simd
        for (int p = 0; p < SPHERE_POINTS; p++)
            weight[p] += covers(&cap[k], points, p) ? 1.0 : 0.0;
    for (int p = 0; p < SPHERE_POINTS; p++)
        weight[p] = weight[p] > 0 ? 1 / weight[p] : 0;
    for (int k = 0; k < count; k++) {
        /* The lanes are spelt out, so that the order of the sum is not the compiler's choice. */
        double lane[4] = {0};
        for (int p = 0; p < SPHERE_POINTS; p += 4)
#pragma omp simd
            for (int l = 0; l < 4; l++) {
                const double value = weight[p + l];
                lane[l] += covers(&cap[k], points, p + l) ? value : 0.0;
            }
        /* A cap that falls between the points still has a share. */
        share[k] = lane[0] + lane[1] + lane[2] + lane[3] + 1e-9 * (1 - cap[k].cosine);
        total += share[k];
    }
    for (int k = 0; k < count; k++)
        share[k] /= total;
}
