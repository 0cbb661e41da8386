#include "pme/splitting.h"

#include "pme/chebyshev.h"

enum {
    LEGENDRE_TERMS = 20, /* of even order; the next is below rounding at any bandwidth in range */
    HALVINGS = 52
};

/* At the cutoff, the Gaussian leaves 2 b exp(-b^2) / sqrt(pi) of Coulomb's force, with b = beta cutoff, and
 * the prolate function sqrt(8) c exp(-c). This c makes them about equal, so the energy drifts alike. */
double prolate_bandwidth(const Settings *settings)
{
    const double reach = settings->pme.ewald_coefficient * settings->cutoff;
    return reach * reach + 2.15;
}

/* Near its peak the prolate window is the Gaussian of beta cutoff = sqrt(c / 2). Its spectrum then falls
 * faster, which the factor stands for; it comes from the true errors of solvated proteins. */
double splitting_coarseness(const Settings *settings)
{
    if (!settings->pme.prolate)
        return 1;
    return 1.08 * settings->pme.ewald_coefficient * settings->cutoff / sqrt(prolate_bandwidth(settings) / 2);
}

/* The prolate equation is a three-term recurrence for the function's even Legendre coefficients. Writes each
 * over the one before, and returns a residue that is positive below the least eigenvalue. */
static double legendre_ratios(double c, double eigenvalue, double ratio[LEGENDRE_TERMS + 1])
{
    ratio[LEGENDRE_TERMS] = 0;
    double pivot = 1;
    for (int n = LEGENDRE_TERMS - 1; n >= 0 && pivot > 0; n--) {
        const double l = 2 * n, below = c * c * l * (l - 1) / ((2 * l - 3) * (2 * l - 1));
        const double here = l * (l + 1) + c * c * (2 * l * (l + 1) - 1) / ((2 * l - 1) * (2 * l + 3));
        const double above = c * c * (l + 1) * (l + 2) / ((2 * l + 3) * (2 * l + 5));
        pivot = here - eigenvalue + above * ratio[n + 1];
        ratio[n] = -below / pivot;
    }
    return pivot;
}

static double prolate_function(const double ratio[LEGENDRE_TERMS + 1], double x)
{
    double sum = 1, coefficient = 1, previous = 1, legendre = x;
    for (int l = 2; l < 2 * LEGENDRE_TERMS; l++) {
        const double next = ((2 * l - 1) * x * legendre - (l - 1) * previous) / l;
        previous = legendre;
        legendre = next;
        if (l % 2 == 0) {
            coefficient *= ratio[l / 2];
            sum += coefficient * legendre;
        }
    }
    return sum;
}

/* By power of x^2, with any norm. */
static void fit_window(double c, double window[PROLATE_TERMS])
{
    double ratio[LEGENDRE_TERMS + 1] = {0}, low = 0, high = c;
    for (int halving = 0; halving < HALVINGS; halving++) {
        const double middle = 0.5 * (low + high);
        *(legendre_ratios(c, middle, ratio) > 0 ? &low : &high) = middle;
    }
    legendre_ratios(c, low, ratio);
    double value[PROLATE_TERMS], by_t[PROLATE_TERMS];
    for (int node = 0; node < PROLATE_TERMS; node++) {
        value[node] = prolate_function(ratio, sqrt((chebyshev_node(node, PROLATE_TERMS) + 1) / 2));
        window[node] = 0;
    }
    chebyshev_interpolate(PROLATE_TERMS, value, by_t);
    for (int n = PROLATE_TERMS - 1; n >= 0; n--) /* Horner's rule, with t = 2 x^2 - 1 */
        for (int power = PROLATE_TERMS - 1; power >= 0; power--)
            window[power] = (power > 0 ? 2 * window[power - 1] : by_t[n]) - window[power];
}

static ExactProlatePairs fit_pairs(double c, double cutoff)
{
    double window[PROLATE_TERMS], integral = 0;
    fit_window(c, window);
    for (int n = 0; n < PROLATE_TERMS; n++)
        integral += window[n] / (2 * n + 1);
    ExactProlatePairs pairs = {.cutoff2 = cutoff * cutoff};
    for (int n = 0; n < PROLATE_TERMS; n++)
        pairs.energy[n] = -window[n] / (integral * (2 * n + 1) * pow(cutoff, 2 * n + 1));
    for (int n = 1; n < PROLATE_TERMS; n++)
        pairs.scale[n - 1] = -2 * n * pairs.energy[n];
    return pairs;
}

/* The integral of x^(2 n) cos(phase x) from 0 to 1, given that for n - 1. Integration by parts cancels at a
 * small phase, where the Taylor series takes over. */
static double cosine_moment(int n, double phase, double before)
{
    if (phase > 6)
        return sin(phase) / phase + 2 * n * (cos(phase) - (2 * n - 1) * before) / (phase * phase);
    double sum = 0, term = 1;
    for (int power = 0; power < 44; power += 2) {
        sum += term / (2 * n + power + 1);
        term *= -phase * phase / ((power + 1) * (power + 2));
    }
    return sum;
}

double prolate_whole_spectrum(const ExactProlatePairs *pairs, double wave_number)
{
    const double cutoff = sqrt(pairs->cutoff2);
    double sum = 0, moment = 0, power = cutoff;
    for (int n = 0; n < PROLATE_TERMS; n++) {
        moment = cosine_moment(n, wave_number * cutoff, moment);
        sum -= (2 * n + 1) * pairs->energy[n] * power * moment;
        power *= pairs->cutoff2;
    }
    return sum;
}

/* The band ends at a zero, so the energy does not jump when a change of the cell takes a mode out of it. */
static ExactProlateBand fit_band(const ExactProlatePairs *pairs)
{
    double edge = 0, step = 0.25 / sqrt(pairs->cutoff2);
    while (prolate_whole_spectrum(pairs, edge + step) > 0)
        edge += step;
    for (int halving = 0; halving < HALVINGS; halving++) {
        step /= 2;
        edge += prolate_whole_spectrum(pairs, edge + step) > 0 ? step : 0;
    }
    ExactProlateBand band = {.t_per_m2 = 2 * pow(2 * PI / edge, 2)};
    double value[PROLATE_BAND_TERMS];
    for (int node = 0; node < PROLATE_BAND_TERMS; node++) {
        const double t = chebyshev_node(node, PROLATE_BAND_TERMS);
        value[node] = prolate_whole_spectrum(pairs, edge * sqrt((1 - t) / 2)) / (1 + t);
    }
    chebyshev_interpolate(PROLATE_BAND_TERMS, value, band.shape);
    return band;
}

Splitting splitting_of(const Settings *settings)
{
    Splitting splitting = {.is_prolate = settings->solvent == SOLVENT_PME && settings->pme.prolate,
                           .beta = settings->pme.ewald_coefficient};
    if (splitting.is_prolate) {
        splitting.pairs = fit_pairs(prolate_bandwidth(settings), settings->cutoff);
        splitting.band = fit_band(&splitting.pairs);
        splitting.beta = -splitting.pairs.energy[0] / TWO_OVER_SQRT_PI;
    }
    return splitting;
}

/* Minus the charges times the integral of the direct term over all space, over the volume. */
double splitting_background(const Splitting *splitting, double net, double charge, double volume)
{
    if (!splitting->is_prolate)
        return -PI * net * charge / (splitting->beta * splitting->beta * volume);
    const ExactProlatePairs *pairs = &splitting->pairs;
    double integral = pairs->cutoff2 / 2;
    for (int n = 0; n < PROLATE_TERMS; n++)
        integral += pairs->energy[n] * pow(pairs->cutoff2, n + 1.5) / (2 * n + 3);
    return -4 * PI * net * charge * integral / volume;
}
