#include "pme/direct/ewald_polynomial.h"

#include "pme/pme_math.h"

enum {
    N = EWALD_FIT_TERMS,
    CHECK_POINTS = 200
};

/* From values at the N Chebyshev nodes to coefficients by power. */
static void interpolate(const double value[N], double coefficient[N])
{
    double previous[N] = {0}, current[N] = {1}; /* T(n - 1) and T(n), by power */
    for (int n = 0; n < N; n++) {
        double amplitude = 0;
        for (int node = 0; node < N; node++)
            amplitude += value[node] * cos(PI * n * (node + 0.5) / N) * (n == 0 ? 1 : 2) / N;
        for (int power = N - 1; power >= 0; power--) {
            coefficient[power] += amplitude * current[power];
            const double next = (power > 0 ? (n == 0 ? 1 : 2) * current[power - 1] : 0) - previous[power];
            previous[power] = current[power];
            current[power] = next;
        }
    }
}

static double polynomial(const double coefficient[N], double t)
{
    double value = 0;
    for (int power = N - 1; power >= 0; power--)
        value = value * t + coefficient[power];
    return value;
}

EwaldFit ewald_fit(double beta, double cutoff)
{
    EwaldFit fit = {.usable = 1, .t_per_r2 = 2 / (cutoff * cutoff)};
    double energy[N], scale[N];
    for (int node = 0; node < N; node++) {
        const PairTerm term = ewald_excluded_term((cos(PI * (node + 0.5) / N) + 1) / fit.t_per_r2, 1, beta);
        energy[node] = term.energy;
        scale[node] = term.scale;
    }
    interpolate(energy, fit.energy);
    interpolate(scale, fit.scale);

    for (int point = 0; point <= CHECK_POINTS; point++) {
        const double t = cos(PI * point / CHECK_POINTS);
        const PairTerm term = ewald_excluded_term((t + 1) / fit.t_per_r2, 1, beta);
        fit.usable &= fabs(polynomial(fit.energy, t) - term.energy) * cutoff < EWALD_FIT_TOLERANCE &&
                      fabs(polynomial(fit.scale, t) - term.scale) * pow(cutoff, 3) < EWALD_FIT_TOLERANCE;
    }
    return fit;
}
