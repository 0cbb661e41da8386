/* The direct Ewald sum and Lennard-Jones in a periodic cell on the CPU. A work unit is a cluster of
 * pme/direct/pairsearch_cpu.h with its later neighbours, or the excluded pairs of a run of atoms. */
#ifndef BW_PME_DIRECT_DIRECT_CPU_H
#define BW_PME_DIRECT_DIRECT_CPU_H

#include "core/accumulator_cpu.h"
#include "core/settings.h"
#include "core/topology.h"
#include "pme/direct/kernel_cpu.h"

typedef struct Direct {
    const Topology *topology;
    int with_coulomb;
    unsigned char *type_has_lj; /* all 0 unless TERM_LJ */
    Splitting splitting;
    PairConstants constants;
    PairKernel *kernel;
    Columns columns; /* the caller sorts the atoms before each evaluation */
} Direct;

/* The topology and settings are prepared, and the topology outlives the result. After a failure too, it is to
 * be freed. */
bw_status direct_init(Direct *direct, const Topology *topology, const Settings *settings, Error *error);
/* After a change of the Lennard-Jones tables. */
void direct_load_types(Direct *direct, const Settings *settings);
void direct_free(Direct *direct);

/* `scratch` is the calling thread's own: a byte per atom and one more, zero before and after. */
void direct_run(const Direct *direct, int cluster, unsigned wanted, unsigned char *scratch,
                ForceAccumulator *accumulator);

/* The atoms of the excluded pairs that belong to `atom`. Returns their number. */
size_t direct_excluded_partners(const Direct *direct, int atom, const int **partner);
/* Takes the pairs that belong to the atoms from `first` to before `end` out of the reciprocal sum. Unless
 * `cell` is NULL, in their nearest images. */
void direct_correct_exclusions(const Direct *direct, int first, int end, const DVec *position,
                               const Cell *cell, unsigned wanted, ForceAccumulator *accumulator);

#endif
