/* Steepest descent and conjugate gradients (Polak and Ribiere) as a state machine. A back end keeps three
 * vectors per atom, zero at first but for the position: the best position, the force there, and the
 * direction. One cycle is:
 *
 *  1. trial = best + minimiser.step * direction; constraints_restore on each coupled set; extra points are
 * placed
 *  2. the energy and forces at the trial; FAULT_FORCE only sets MinimiserSums.clipped
 *  3. constraints_project on each coupled set's forces
 *  4. the sums of minimiser_terms over the atoms, then minimiser_decide
 *  5. if minimiser.accept, the trial and its force become the best; direction = minimiser_direction
 *
 * Constraints hold, with equal masses (GROUPS_FOR_MINIMISER). */
#ifndef BW_MD_MINIMISER_MATH_H
#define BW_MD_MINIMISER_MATH_H

#include "core/energy.h"
#include "core/settings.h"
#include "md/constraint_math.h"

/* kcal/mol/A. A direction is built from forces cut down to this size, so that all clashes open at once and
 * the worst one does not hold up the rest of the system. */
#define MINIMISER_FORCE_CAP 300.0
#define MINIMISER_MAX_MOVE 0.25 /* A, of any atom in one cycle */
#define MINIMISER_MIN_MOVE 1e-9
/* Energies closer than this share of the terms' sizes may differ by single-precision rounding alone. */
#define MINIMISER_ENERGY_NOISE 3e-7
/* kcal/mol. Coulomb pairs of about this size cancel within a term, and their rounding errors add at random.
 */
#define MINIMISER_HIDDEN_ENERGY 100.0

/* With f the trial's force, p = capped_force(f), d the direction. */
typedef struct MinimiserSums {
    double force2, force_capped, force_best_capped; /* f.f, f.p, f.capped_force(best force) */
    double slope;                                   /* f.d, positive downhill */
    double capped2, capped_direction, direction2;   /* p.p, p.d, d.d */
    double max_capped2, max_direction2;             /* not sums: the greatest p.p and d.d of any atom */
    double energy, energy_size;                     /* see minimiser_set_energy */
    int clipped;
} MinimiserSums;

/* All zero before the first cycle. */
typedef struct Minimiser {
    long long cycles;
    int accept, finished;
    double keep, renew, step; /* see minimiser_direction */

    double energy, rms_gradient; /* at the best point */
    int clipped;
    double force_capped, capped2, max_capped;

    double lowest_energy;
    double slope, max_step; /* at the start of the present line */
    int line_trials, line_is_steepest;
} Minimiser;

BW_INLINE DVec capped_force(DVec force)
{
    const double size2 = dvec_dot(force, force);
    return size2 > MINIMISER_FORCE_CAP * MINIMISER_FORCE_CAP
               ? dvec_scale(force, MINIMISER_FORCE_CAP * double_rsqrt(size2))
               : force;
}

/* Near convergence the terms are far below the resolution of a Sum: add them as doubles in a fixed order. */
BW_INLINE MinimiserSums minimiser_terms(DVec force, DVec best_force, DVec direction)
{
    const DVec capped = capped_force(force);
    const double capped2 = dvec_dot(capped, capped), direction2 = dvec_dot(direction, direction);
    const MinimiserSums terms = {dvec_dot(force, force),
                                 dvec_dot(force, capped),
                                 dvec_dot(force, capped_force(best_force)),
                                 dvec_dot(force, direction),
                                 capped2,
                                 dvec_dot(capped, direction),
                                 direction2,
                                 capped2,
                                 direction2,
                                 0,
                                 0,
                                 0};
    return terms;
}

BW_INLINE void minimiser_sums_add(MinimiserSums *sums, const MinimiserSums *terms)
{
    sums->force2 += terms->force2;
    sums->force_capped += terms->force_capped;
    sums->force_best_capped += terms->force_best_capped;
    sums->slope += terms->slope;
    sums->capped2 += terms->capped2;
    sums->capped_direction += terms->capped_direction;
    sums->direction2 += terms->direction2;
    sums->max_capped2 = fmax(sums->max_capped2, terms->max_capped2);
    sums->max_direction2 = fmax(sums->max_direction2, terms->max_direction2);
}

BW_INLINE void minimiser_set_energy(MinimiserSums *sums, const Energies *energies)
{
    sums->energy = sums->energy_size = 0;
    for (int t = 0; t < ENERGY_TERMS; t++) {
        sums->energy += energies->term[t];
        sums->energy_size += fabs(energies->term[t]);
    }
}

BW_INLINE DVec minimiser_direction(const Minimiser *minimiser, DVec direction, DVec best_force)
{
    return dvec_add_scaled(dvec_scale(direction, minimiser->keep), capped_force(best_force),
                           minimiser->renew);
}

/* Where the slope vanishes if it is linear in the step; infinite if it does not fall. */
BW_INLINE double line_secant(const Minimiser *minimiser, double trial_slope)
{
    const double fall = minimiser->slope - trial_slope;
    return fall > 0 ? minimiser->step * minimiser->slope / fall : (double)INFINITY;
}

BW_INLINE void line_begin(Minimiser *minimiser, double keep, double slope, double longest, double step)
{
    minimiser->keep = keep;
    minimiser->renew = 1;
    minimiser->slope = slope;
    minimiser->max_step = longest > 0 ? MINIMISER_MAX_MOVE / longest : 0;
    minimiser->step = fmin(step, minimiser->max_step);
    minimiser->line_trials = 0;
    minimiser->line_is_steepest = keep == 0;
}

BW_INLINE void line_continue(Minimiser *minimiser, double step)
{
    minimiser->keep = 1;
    minimiser->renew = 0;
    minimiser->step = fmin(step, minimiser->max_step);
    minimiser->line_trials++;
}

/* From an accepted trial. The first step assumes the curvature that the last line had; in steepest descent it
 * is Barzilai and Borwein's (1988) short step. */
BW_INLINE void line_turn(Minimiser *minimiser, const MinimiserSums *sums, int conjugate)
{
    double keep = conjugate ? (sums->force_capped - sums->force_best_capped) / minimiser->force_capped : 0;
    if (!(keep > 0 && keep * sums->slope > -0.8 * sums->force_capped) || sums->clipped)
        keep = 0;
    const double slope = sums->force_capped + keep * sums->slope;
    const double length2 = sums->capped2 + keep * (2 * sums->capped_direction + keep * sums->direction2);
    const double bend = (minimiser->slope - sums->slope) * minimiser->step; /* move . change of gradient */
    const double move2 = minimiser->step * minimiser->step * sums->direction2;
    const double change2 = sums->force_capped - 2 * sums->force_best_capped + minimiser->force_capped;
    const int clash = sums->force2 > 4 * sums->capped2; /* its curvature falls as it opens */
    double step = 3 * sqrt(move2 / length2);
    if (bend > 0 && change2 > 0 && !clash)
        step = conjugate ? slope * move2 / (bend * length2) : bend / change2;
    line_begin(minimiser, keep, slope, sqrt(sums->max_capped2) + keep * sqrt(sums->max_direction2), step);
}

/* From a trial that went uphill: nearer, then down the gradient, and at last no more. */
BW_INLINE void line_retreat(Minimiser *minimiser, const MinimiserSums *sums,
                            const MinimiserSettings *settings)
{
    const double step = minimiser->step, gain = minimiser->slope * step;
    const double parabola = 0.5 * step * gain / (sums->energy - minimiser->energy + gain);
    const double shorter = fmin(fmax(parabola, 0.1 * step), 0.6 * step);
    const int vanished = shorter * MINIMISER_MAX_MOVE < MINIMISER_MIN_MOVE * minimiser->max_step;
    if (!minimiser->line_is_steepest && (vanished || minimiser->line_trials >= 4))
        line_begin(minimiser, 0, minimiser->force_capped, minimiser->max_capped,
                   settings->first_step / sqrt(minimiser->capped2));
    else
        line_continue(minimiser, shorter);
    minimiser->finished = vanished && minimiser->renew == 0;
}

/* `components` is three times the number of atoms that are not extra points. */
BW_INLINE void minimiser_decide(Minimiser *minimiser, const MinimiserSums *sums,
                                const MinimiserSettings *settings, double components)
{
    const int first = minimiser->cycles++ == 0;
    const int conjugate = settings->method == MINIMISER_CONJUGATE_GRADIENT ||
                          (settings->method == MINIMISER_DESCENT_THEN_CONJUGATE &&
                           minimiser->cycles > settings->descent_cycles);

    /* Where rounding hides the change of energy, the mean of the two slopes tells its sign. */
    const double size = sums->energy_size + MINIMISER_HIDDEN_ENERGY * sqrt(components);
    const int lower = sums->energy < minimiser->energy ||
                      (sums->energy <= minimiser->lowest_energy + MINIMISER_ENERGY_NOISE * size &&
                       minimiser->slope + sums->slope > 0);
    minimiser->accept = 0;
    if (!first && (!lower || (sums->clipped && !minimiser->clipped))) {
        line_retreat(minimiser, sums, settings);
        return;
    }
    /* Conjugate directions need a point near the line's minimum: spend one more trial on it. */
    if (!first && conjugate && minimiser->line_trials == 0 && fabs(sums->slope) > 0.3 * minimiser->slope &&
        !minimiser->clipped && (sums->slope < 0 || minimiser->step < minimiser->max_step)) {
        line_continue(minimiser, fmin(line_secant(minimiser, sums->slope), 10 * minimiser->step));
        return;
    }

    if (first)
        line_begin(minimiser, 0, sums->force_capped, sqrt(sums->max_capped2),
                   settings->first_step / sqrt(sums->capped2));
    else
        line_turn(minimiser, sums, conjugate);
    minimiser->accept = 1;
    minimiser->energy = sums->energy;
    minimiser->lowest_energy = first ? sums->energy : fmin(minimiser->lowest_energy, sums->energy);
    minimiser->clipped = sums->clipped;
    minimiser->force_capped = sums->force_capped;
    minimiser->capped2 = sums->capped2;
    minimiser->max_capped = sqrt(sums->max_capped2);
    minimiser->rms_gradient = sqrt(sums->force2 / components);
    minimiser->finished = !(minimiser->rms_gradient > settings->gradient_tolerance);
}

#endif
