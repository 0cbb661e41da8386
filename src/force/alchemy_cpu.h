/* The perturbed atoms of an alchemical system on the CPU.
 *
 * The plain routines see a topology in which these atoms have no charge, Lennard-Jones term or listed term,
 * and under PME the plain pair search leaves them out. They come back here: in pairs of their own, as listed
 * terms in four sets, and on the grid. One pass gives the energy at every state, since only soft pairs are
 * not linear in the progress w.
 *
 * The reciprocal energy E is quadratic in the charges. With the mixed charges Q = (1 - w) Q1 + w Q2 and their
 * difference D = Q2 - Q1,
 *     (1 - w) E(Q1) + w E(Q2) = E(Q) + w (1 - w) E(D),
 *     E(Q2) - E(Q1) = sum of D times the potential of Q + (1 - 2 w) E(D).
 * So the plain grid takes Q, and a second grid holds only the perturbed atoms.
 *
 * Every rank has all positions. An evaluation is begin; the plain routines, with read_mixed_grid; add; then
 * on every rank the restraints, and end. */
#ifndef BW_FORCE_ALCHEMY_CPU_H
#define BW_FORCE_ALCHEMY_CPU_H

#include "bonded/bonded_cpu.h"
#include "force/alchemy_math.h"
#include "force/force_cpu.h"
#include "force/threads_cpu.h"
#include "pme/direct/pairsearch_cpu.h"
#include "pme/ewald.h"
#include "pme/reciprocal/mesh_cpu.h"

/* What a thread adds up for the report. Word by word addition adds two. */
typedef struct AlchemySums {
    Sum linear;                /* dU/dw of all but the soft pairs */
    Sum soft_weight;           /* the soft pairs' dU/dw through their weights, */
    Sum soft_lj, soft_coulomb; /* and through their softness */
    Sum unmixed[REGIONS][ENERGY_TERMS];
    Sum unmixed_nmr[REGIONS][NMR_ENERGIES];
    Sum soft_change[MAX_LAMBDA_STATES]; /* their energy at each state less that at the run's own */
} AlchemySums;

/* The listed terms of one region that are mixed, or those that are not. */
typedef struct TermSet {
    Topology topology; /* owns its lists of terms alone */
    BondedCpu *bonded;
} TermSet;

enum {
    TERM_SETS = 2 * REGIONS /* 2 side + whether it is mixed */
};

typedef struct AlchemyCpu {
    const Topology *whole;
    const Settings *settings;
    Threads *threads;
    Topology plain;
    Topology mixed, difference; /* own their charges alone */

    int perturbed_count, *perturbed; /* ascending */
    int *common;                     /* work space for each atom */
    DVec *parked;                    /* the same, without a cell */
    Columns columns;                 /* of all atoms, under PME */
    int has_difference;              /* in the charges on the grid */
    Mesh difference_mesh;
    TermSet set[TERM_SETS];
    Fixed *set_force; /* zero between sets */
    EwaldConstants end_constants[REGIONS];

    Lambdas lambdas;
    double progress, state_progress[MAX_LAMBDA_STATES];
    EwaldConstants constants; /* mixed */

    ForceInput input;  /* of the present evaluation */
    int takes_images;  /* in its listed terms */
    AlchemySums *sums; /* per thread; the first ends up with the totals */
    AlchemyReport report;
} AlchemyCpu;

/* The arguments outlive the result, which is to be destroyed after a failure too. */
bw_status alchemy_cpu_create(const Topology *topology, const Settings *settings, Threads *threads,
                             AlchemyCpu **alchemy, Error *error);
void alchemy_cpu_destroy(AlchemyCpu *alchemy);
void alchemy_cpu_set_lambdas(AlchemyCpu *alchemy, const Lambdas *lambdas);

void alchemy_cpu_begin(AlchemyCpu *alchemy, const ForceInput *input, int takes_images);
/* Those of the `count` atoms listed, or of all if `atom` is NULL, that are not perturbed. */
const int *alchemy_cpu_common_atoms(AlchemyCpu *alchemy, const int *atom, int *count);
/* Without a cell the plain loop cannot leave atoms out, and a pair in one place would give it 0 / 0. So it
 * gets these positions, which have the perturbed atoms far from all others. */
const DVec *alchemy_cpu_parked_positions(AlchemyCpu *alchemy);
/* This rank's share of the perturbed terms, into the threads' accumulators. `shares` may be NULL. */
bw_status alchemy_cpu_add(AlchemyCpu *alchemy, const Shares *shares, Error *error);
/* Writes the report. */
void alchemy_cpu_end(AlchemyCpu *alchemy);

/* Of the calling thread. */
static inline AlchemySums *alchemy_cpu_sums(const AlchemyCpu *alchemy)
{
    return alchemy->sums + (threads_own(alchemy->threads) - alchemy->threads->thread);
}

/* Of the terms of an end state. */
static inline double alchemy_cpu_weight(const AlchemyCpu *alchemy, int side)
{
    return 1 - alchemy_fading(alchemy->progress, side);
}

/* ---- alchemy_pairs_cpu.c */

void alchemy_cpu_add_pairs(AlchemyCpu *alchemy, Range perturbed);

/* ---- alchemy_mesh_cpu.c */

/* Beside the gather of plane x, on its thread. */
void alchemy_cpu_read_mixed_grid(const AlchemyCpu *alchemy, const Mesh *mesh, int x);
void alchemy_cpu_add_difference_grid(AlchemyCpu *alchemy);

/* ---- alchemy_terms_cpu.c */

/* Moves the listed terms that touch a region from the plain topology to the sets. */
bw_status alchemy_cpu_make_sets(AlchemyCpu *alchemy, Error *error);
void alchemy_cpu_free_sets(AlchemyCpu *alchemy);
void alchemy_cpu_add_sets(AlchemyCpu *alchemy, Range sets);
/* In place of restraints_add and nmr_cpu_add, for all restraints. */
void alchemy_cpu_add_restraints(AlchemyCpu *alchemy);
void alchemy_cpu_add_nmr(AlchemyCpu *alchemy, const NmrTerms *terms, double energy[NMR_ENERGIES]);

#endif
