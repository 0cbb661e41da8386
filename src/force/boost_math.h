/* Boosts, which raise an energy wherever it is below a threshold: accelerated dynamics, by Hamelberg, Mongan
 * and McCammon (2004), and its Gaussian form, by Miao, Feher and McCammon (2015). */
#ifndef BW_FORCE_BOOST_MATH_H
#define BW_FORCE_BOOST_MATH_H

#include "core/moments.h"
#include "core/settings.h"

typedef struct Boost {
    double energy;
    double weight; /* of the boosted energy's forces */
} Boost;

typedef struct GamdStatistics {
    double greatest, least; /* of all steps that count */
    double mean, deviation; /* of the last full window */
    Moments window;
} GamdStatistics;

typedef struct GamdState {
    long long steps;
    GamdStatistics of[BOOSTS];
} GamdState;

BW_INLINE Boost amd_boost(double energy, double threshold, double alpha)
{
    const double depth = fmax(threshold - energy, 0.0), share = alpha / (alpha + depth);
    const Boost boost = {depth * depth / (alpha + depth), share * share};
    return boost;
}

/* The stiffest parabola that keeps the order of energies, and the boost's deviation within `sigma`. */
BW_INLINE Boost gamd_boost(double energy, const GamdStatistics *of, double sigma, int at_upper_bound)
{
    const double range = of->greatest - of->least, ratio = sigma > 0 ? sigma / of->deviation : 0;
    const double at_upper = (1 - ratio) * range / (of->mean - of->least);
    const int is_upper = at_upper_bound && at_upper > 0 && at_upper <= 1;
    const double k0 = is_upper ? at_upper : fmin(1.0, ratio * range / (of->greatest - of->mean));
    const double depth = fmax((is_upper ? of->least + range / k0 : of->greatest) - energy, 0.0);
    const double slope = range > 0 ? k0 * depth / range : 0;
    const Boost boost = {0.5 * slope * depth, 1 - slope};
    return boost;
}

/* `which` is BOOST_TOTAL or BOOST_TORSION, here and below. */
BW_INLINE int is_boosted(const BoostSettings *settings, int which)
{
    return (settings->amd | settings->gamd) >> which & 1;
}

BW_INLINE Boost boost_of(const BoostSettings *settings, const GamdState *gamd, int which, double energy)
{
    const Boost none = {0, 1};
    if (settings->amd >> which & 1)
        return amd_boost(energy, settings->threshold[which], settings->alpha[which]);
    if ((settings->gamd >> which & 1) && gamd->steps >= settings->plain_steps)
        return gamd_boost(energy, &gamd->of[which], settings->sigma[which], settings->at_upper_bound[which]);
    return none;
}

/* Both boosts together, for a configuration with these energies. */
BW_INLINE double boost_energy(const BoostSettings *settings, const GamdState *gamd, double potential,
                              double torsions)
{
    const double of_torsions = boost_of(settings, gamd, BOOST_TORSION, torsions).energy;
    return boost_of(settings, gamd, BOOST_TOTAL, potential + of_torsions).energy + of_torsions;
}

/* Counts a step that had these energies. Windows begin where a stage's statistics do. */
BW_INLINE void gamd_record(const BoostSettings *settings, GamdState *gamd, const double energy[BOOSTS])
{
    const int is_plain = gamd->steps < settings->plain_steps;
    const long long counted = gamd->steps - (is_plain ? settings->plain_skipped
                                                      : settings->plain_steps + settings->adapting_skipped);
    const int counts =
        counted >= 0 && (is_plain || gamd->steps - settings->plain_steps < settings->adapting_steps);
    gamd->steps++;
    BW_UNROLL
    for (int k = 0; k < BOOSTS; k++) {
        if (!counts || !(settings->gamd >> k & 1))
            continue;
        GamdStatistics *of = &gamd->of[k];
        const Moments empty = {0, 0, 0, 0, 0};
        const int is_first = is_plain && counted == 0;
        of->greatest = is_first ? energy[k] : fmax(of->greatest, energy[k]);
        of->least = is_first ? energy[k] : fmin(of->least, energy[k]);
        if (counted % settings->window == 0)
            of->window = empty;
        moments_add(&of->window, energy[k]);
        if ((counted + 1) % settings->window == 0) {
            of->mean = of->window.mean;
            of->deviation = moments_deviation(&of->window);
        }
    }
}

#endif
