/* The perturbed atoms of an alchemical system on the CPU.
 *
 * The plain routines see a topology in which these atoms have no charge, Lennard-Jones term or listed term,
 * and under PME the plain pair search leaves them out. They come back here: in pairs of their own, as listed
 * terms in four sets, and on the grid. A second grid holds the difference D of force/alchemy_parts.h.
 *
 * Every rank has all positions. An evaluation is begin; the plain routines, with read_mixed_grid; add; then
 * on every rank the restraints, and end. */
#ifndef BW_FORCE_ALCHEMY_CPU_H
#define BW_FORCE_ALCHEMY_CPU_H

#include "bonded/bonded_cpu.h"
#include "force/alchemy_parts.h"
#include "force/force_cpu.h"
#include "force/threads_cpu.h"
#include "pme/direct/pairsearch_cpu.h"
#include "pme/reciprocal/mesh_cpu.h"

typedef struct AlchemyCpu {
    AlchemyParts parts;
    Threads *threads;
    Topology mixed, difference; /* own their charges alone */

    int *common;        /* work space for each atom */
    DVec *parked;       /* the same, without a cell */
    Columns columns;    /* of all atoms, under PME */
    int has_difference; /* in the charges on the grid */
    Mesh difference_mesh;
    BondedCpu *set[TERM_SETS];
    Fixed *set_force; /* zero between sets */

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

/* ---- alchemy_pairs_cpu.c */

void alchemy_cpu_add_pairs(AlchemyCpu *alchemy, Range perturbed);

/* ---- alchemy_mesh_cpu.c */

/* Beside the gather of plane x, on its thread. */
void alchemy_cpu_read_mixed_grid(const AlchemyCpu *alchemy, const Mesh *mesh, int x);
void alchemy_cpu_add_difference_grid(AlchemyCpu *alchemy);

/* ---- alchemy_terms_cpu.c */

void alchemy_cpu_add_sets(AlchemyCpu *alchemy, Range sets);
/* In place of restraints_add and nmr_cpu_add, for all restraints. */
void alchemy_cpu_add_restraints(AlchemyCpu *alchemy);
void alchemy_cpu_add_nmr(AlchemyCpu *alchemy, const NmrTerms *terms, double energy[NMR_ENERGIES]);

#endif
