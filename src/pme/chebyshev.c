#include "pme/chebyshev.h"

void chebyshev_interpolate(int count, const double *value, double *coefficient)
{
    double previous[CHEBYSHEV_MOST_NODES] = {0}, current[CHEBYSHEV_MOST_NODES] = {1}; /* T(n - 1) and T(n) */
    for (int power = 0; power < count; power++)
        coefficient[power] = 0;
    for (int n = 0; n < count; n++) {
        double amplitude = 0;
        for (int node = 0; node < count; node++)
            amplitude += value[node] * cos(PI * n * (node + 0.5) / count) * (n == 0 ? 1 : 2) / count;
        for (int power = count - 1; power >= 0; power--) {
            coefficient[power] += amplitude * current[power];
            const double next = (power > 0 ? (n == 0 ? 1 : 2) * current[power - 1] : 0) - previous[power];
            previous[power] = current[power];
            current[power] = next;
        }
    }
}
