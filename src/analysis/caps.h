/* The part of the unit sphere that lies outside a set of caps. */
#ifndef BW_ANALYSIS_CAPS_H
#define BW_ANALYSIS_CAPS_H

#include "analysis/caps_math.h"
#include "core/status.h"

enum {
    MAX_CAPS = 1024
};

BW_BEGIN_C

void sphere_points_init(SpherePoints *points);

/* Exact. It sorts the caps, of which there are at most MAX_CAPS. */
double caps_exposed_area(Cap *cap, int count);

/* Each cap's share of the covered area, where a point belongs equally to all caps over it. It is a
 * quadrature, but the shares add up to 1. */
void caps_shares(const SpherePoints *points, const Cap *cap, int count, double *share);

BW_END_C

#endif
