#include "analysis/caps.h"

#include <stdlib.h>

static int larger_first(const void *first, const void *second)
{
    const Cap *a = first, *b = second;
    return cap_precedes(b->cosine, b->owner, a->cosine, a->owner) -
           cap_precedes(a->cosine, a->owner, b->cosine, b->owner);
}

/* Lists the sorted caps that lie in no larger one. Returns their number, or 0 if two cover the sphere. */
static int find_outermost(const Cap *cap, int count, const Cap **kept)
{
    int kept_count = 0;
    for (const Cap *a = cap; a < cap + count; a++) {
        int is_inside = 0;
        for (int k = 0; k < kept_count && !is_inside; k++) {
            if (caps_cover_sphere(a, kept[k]))
                return 0;
            is_inside = cap_is_inside(a, kept[k]);
        }
        if (!is_inside)
            kept[kept_count++] = a;
    }
    return kept_count;
}

double caps_exposed_area(Cap *cap, int count)
{
    if (count == 0)
        return 4 * PI;
    qsort(cap, (size_t)count, sizeof *cap, larger_first);
    const Cap *kept[MAX_CAPS];
    const int kept_count = cap[0].cosine > -1 ? find_outermost(cap, count, kept) : 0;
    Arc arc[MAX_CAPS + 1];
    double area = 0;
    for (int k = 0; k < kept_count; k++)
        area += rim_area(kept, kept_count, k, arc, MAX_CAPS + 1);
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

void caps_shares(const SpherePoints *points, const Cap *cap, int count, double *share)
{
    double weight[SPHERE_POINTS] = {0}, total = 0;
    for (int k = 0; k < count; k++)
#pragma omp simd
        for (int p = 0; p < SPHERE_POINTS; p++)
            weight[p] += cap_covers(&cap[k], points, p) ? 1.0 : 0.0;
    for (int p = 0; p < SPHERE_POINTS; p++)
        weight[p] = weight[p] > 0 ? 1 / weight[p] : 0;
    for (int k = 0; k < count; k++) {
        /* The lanes are spelt out, so that the order of the sum is not the compiler's choice. */
        double lane[4] = {0};
        for (int p = 0; p < SPHERE_POINTS; p += 4)
#pragma omp simd
            for (int l = 0; l < 4; l++) {
                const double value = weight[p + l];
                lane[l] += cap_covers(&cap[k], points, p + l) ? value : 0.0;
            }
        share[k] = lane[0] + lane[1] + lane[2] + lane[3] + cap_least_share(&cap[k]);
        total += share[k];
    }
    for (int k = 0; k < count; k++)
        share[k] /= total;
}
