/* The CPU's pair arithmetic: one atom against a batch of neighbours, in loops that the compiler vectorises.
 */
#ifndef BW_PME_DIRECT_KERNEL_CPU_H
#define BW_PME_DIRECT_KERNEL_CPU_H

#include "core/lj_math.h"
#include "pme/direct/ewald_polynomial.h"
#include "pme/direct/pairsearch_cpu.h"

enum {
    PAIR_PADDING = 16 /* floats in the widest vector */
};

typedef struct PairConstants {
    double cutoff2, beta;
    EwaldFit fit;
    int switched, has_r4_term;
    ForceSwitch force_switch;
} PairConstants;

typedef struct PairBatch {
    Neighbours neighbours;
    int count; /* neighbours.count, padded to a multiple of PAIR_PADDING with entries that all atoms skip */
    _Alignas(64) double charge[NEIGHBOUR_CAPACITY];
    long long skip[NEIGHBOUR_CAPACITY]; /* a bit for each atom of the cluster that ignores this neighbour */
    double a[NEIGHBOUR_CAPACITY], b[NEIGHBOUR_CAPACITY], c[NEIGHBOUR_CAPACITY]; /* with the present atom */
    double force_x[NEIGHBOUR_CAPACITY], force_y[NEIGHBOUR_CAPACITY], force_z[NEIGHBOUR_CAPACITY];
    /* Scratch. A pair that is skipped or out of range has r2 = cutoff2 and inverse_r = 0. */
    double r2[NEIGHBOUR_CAPACITY], inverse_r[NEIGHBOUR_CAPACITY], scale[NEIGHBOUR_CAPACITY];
} PairBatch;

/* One atom of the cluster, and its sums. */
typedef struct PairAtom {
    Vec position; /* relative to the batch's centre */
    double charge;
    long long bit;
    int has_lj, with_energy;
    Vec force;
    double coulomb, lj;
} PairAtom;

/* Adds to the atom's sums and to the batch's forces. */
typedef void PairKernel(const PairConstants *constants, PairAtom *atom, PairBatch *batch);

typedef enum InstructionSet {
    INSTRUCTIONS_BASELINE,
    INSTRUCTIONS_AVX2,
    INSTRUCTIONS_AVX512
} InstructionSet;

/* The widest that this CPU has. It has all the narrower ones too. Their results differ in the last bits. */
InstructionSet widest_instruction_set(void);
PairKernel *pair_kernel_for(InstructionSet instructions);

#endif
