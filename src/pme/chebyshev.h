/* Interpolation of a smooth function of t, from -1 to 1, by a polynomial. */
#ifndef BW_PME_CHEBYSHEV_H
#define BW_PME_CHEBYSHEV_H

#include <math.h>

#include "core/units.h"

enum {
    CHEBYSHEV_MOST_NODES = 20
};

static inline double chebyshev_node(int node, int count)
{
    return cos(PI * (node + 0.5) / count);
}

/* From values at the nodes to as many coefficients by power of t. */
void chebyshev_interpolate(int count, const double *value, double *coefficient);

#endif
