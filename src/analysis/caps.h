/* The part of the unit sphere that lies outside a set of caps. */
#ifndef BW_ANALYSIS_CAPS_H
#define BW_ANALYSIS_CAPS_H

#include "core/vector.h"

enum {
    MAX_CAPS = 1024,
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

void sphere_points_init(SpherePoints *points);

/* Exact. It sorts the caps, of which there are at most MAX_CAPS. */
double caps_exposed_area(Cap *cap, int count);

/* Each cap's share of the covered area, where a point belongs equally to all caps over it. It is a
 * quadrature, but the shares add up to 1. */
void caps_shares(const SpherePoints *points, const Cap *cap, int count, double *share);

#endif
