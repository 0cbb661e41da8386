/* An alchemical system taken apart, for either back end: what the plain routines see, the listed terms that
 * lambda bears on, the weights, and the sums from which the report follows.
 *
 * One pass gives the energy at every state, since only soft pairs are not linear in the progress w. The
 * reciprocal energy E is quadratic in the charges. With the mixed charges Q = (1 - w) Q1 + w Q2 and their
 * difference D = Q2 - Q1,
 *     (1 - w) E(Q1) + w E(Q2) = E(Q) + w (1 - w) E(D),
 *     E(Q2) - E(Q1) = sum of D times the potential of Q + (1 - 2 w) E(D).
 * So the plain grid takes Q, and only the perturbed atoms have a part in E(D). */
#ifndef BW_FORCE_ALCHEMY_PARTS_H
#define BW_FORCE_ALCHEMY_PARTS_H

#include "core/fixed.h"
#include "force/alchemy.h"
#include "force/alchemy_math.h"
#include "pme/ewald.h"

/* What an evaluation adds up for the report. Word by word addition adds two. */
typedef struct AlchemySums {
    Sum linear;                /* dU/dw of all but the soft pairs */
    Sum soft_weight;           /* the soft pairs' dU/dw through their weights, */
    Sum soft_lj, soft_coulomb; /* and through their softness */
    Sum unmixed[REGIONS][ENERGY_TERMS];
    Sum unmixed_nmr[REGIONS][NMR_ENERGIES];
    Sum soft_change[MAX_LAMBDA_STATES]; /* their energy at each state less that at the run's own */
} AlchemySums;

/* All that follows from the lambdas. */
typedef struct AlchemyWeights {
    double progress;
    double progress_slope;    /* dw / dlambda */
    EwaldConstants constants; /* mixed */
    int state_count;
    double state_progress[MAX_LAMBDA_STATES];
} AlchemyWeights;

/* A set has the listed terms of one region that are mixed, or those that are not. */
enum {
    TERM_SETS = 2 * REGIONS
};

BW_INLINE AlchemyClass class_of_set(int set)
{
    const AlchemyClass touched = {set / 2 + 1, set % 2 == 0};
    return touched;
}

/* Of a listed term or a restraint. */
BW_INLINE double alchemy_weight_of(AlchemyClass touched, double progress)
{
    return touched.region == 0 || touched.soft_atoms ? 1 : 1 - alchemy_fading(progress, touched.region - 1);
}

typedef struct AlchemyParts {
    const Topology *whole;
    const Settings *settings;
    /* In it the perturbed atoms have no charge, a last Lennard-Jones type without terms, and no listed terms
     * but restraints. */
    Topology plain;
    Topology set[TERM_SETS];         /* own their lists of terms alone */
    int perturbed_count, *perturbed; /* ascending */
    EwaldConstants end_constants[REGIONS];
    AlchemyWeights weights;
} AlchemyParts;

BW_BEGIN_C

/* `parts` starts zeroed, and needs alchemy_parts_free even after a failure. The arguments outlive it. */
bw_status alchemy_parts_init(AlchemyParts *parts, const Topology *topology, const Settings *settings,
                             Error *error);
void alchemy_parts_free(AlchemyParts *parts);
void alchemy_parts_set_lambdas(AlchemyParts *parts, const Lambdas *lambdas);

/* A perturbed atom's part of Q, and of D. */
double alchemy_mixed_charge(const AlchemyParts *parts, int atom);
double alchemy_charge_difference(const AlchemyParts *parts, int atom);

/* Writes all but the kinetic energies. The volume counts only under PME. */
void alchemy_write_report(const AlchemyParts *parts, const AlchemySums *sums, double volume,
                          AlchemyReport *report);

BW_END_C

#endif
