#include "pme/direct/ewald_polynomial.h"

#include "pme/chebyshev.h"

enum {
    N = EWALD_FIT_TERMS,
    CHECK_POINTS = 200
};
_Static_assert((int)N <= (int)CHEBYSHEV_MOST_NODES, "the interpolation has room");

EwaldFit ewald_fit(double beta, double cutoff)
{
    EwaldFit fit = {.usable = 1, .t_per_r2 = 2 / (cutoff * cutoff)};
    double energy[N], scale[N];
    for (int node = 0; node < N; node++) {
        const PairTerm term = ewald_excluded_term((chebyshev_node(node, N) + 1) / fit.t_per_r2, 1, beta);
        energy[node] = term.energy;
        scale[node] = term.scale;
    }
    chebyshev_interpolate(N, energy, fit.energy);
    chebyshev_interpolate(N, scale, fit.scale);

    for (int point = 0; point <= CHECK_POINTS; point++) {
        const double t = cos(PI * point / CHECK_POINTS);
        const PairTerm term = ewald_excluded_term((t + 1) / fit.t_per_r2, 1, beta);
        fit.usable &= fabs(horner(fit.energy, N, t) - term.energy) * cutoff < EWALD_FIT_TOLERANCE &&
                      fabs(horner(fit.scale, N, t) - term.scale) * pow(cutoff, 3) < EWALD_FIT_TOLERANCE;
    }
    return fit;
}

EwaldFit ewald_fit_prolate(const ExactProlatePairs *pairs)
{
    EwaldFit fit = {.usable = 1, .t_per_r2 = 2 / pairs->cutoff2};
    double energy[PROLATE_TERMS], scale[PROLATE_TERMS];
    for (int node = 0; node < PROLATE_TERMS; node++) {
        const PairTerm term =
            prolate_smooth_term(pairs, (chebyshev_node(node, PROLATE_TERMS) + 1) / fit.t_per_r2);
        energy[node] = term.energy;
        scale[node] = term.scale;
    }
    chebyshev_interpolate(PROLATE_TERMS, energy, fit.energy);
    chebyshev_interpolate(PROLATE_TERMS, scale, fit.scale);
    return fit;
}
