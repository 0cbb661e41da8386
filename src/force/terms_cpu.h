/* The force terms on the CPU, in the steps of which one rank, or a team, makes an evaluation. */
#ifndef BW_FORCE_TERMS_CPU_H
#define BW_FORCE_TERMS_CPU_H

#include "bonded/bonded_cpu.h"
#include "core/clock.h"
#include "force/force_cpu.h"
#include "force/threads_cpu.h"
#include "gb/gb_cpu.h"
#include "pme/direct/direct_cpu.h"
#include "pme/ewald.h"
#include "pme/reciprocal/mesh_cpu.h"

struct ForceCpu {
    const Topology *topology;
    const Settings *settings;
    Threads workers;
    BondedCpu *bonded;
    GbCpu *gb; /* without a cell */
    Direct direct;
    unsigned char *group_size; /* per atom; 0 unless it is the first of its group */
    int with_mesh;
    Mesh mesh;
    EwaldConstants constants;
    ForceInput input;          /* of the present evaluation */
    struct Division *division; /* NULL unless a team shares the work */
    double stage_start, stage_seconds[FORCE_STAGES];
};

static inline void end_stage(ForceCpu *forces, ForceStage stage)
{
    const double now = monotonic_seconds();
    forces->stage_seconds[stage] += now - forces->stage_start;
    forces->stage_start = now;
}

/* ---- PME */

enum {
    SORT_COLUMNS = 1,
    SORT_MESH = 2
};

/* Bonded terms and excluded pairs come in groups of a few atoms that follow one another in a molecule, and so
 * lie close together. A group is a unit of work, and goes wherever its first atom does. */
bw_status periodic_make_groups(ForceCpu *forces, Error *error);
void periodic_begin(ForceCpu *forces);
/* Of all atoms. */
void periodic_sort(ForceCpu *forces, unsigned sorts);
/* With the excluded pairs: of the groups whose first atoms are in these sorted indices. */
void periodic_add_bonded(ForceCpu *forces, Range sorted_indices);
void periodic_add_pairs(ForceCpu *forces, Range clusters);
void periodic_add_reciprocal(ForceCpu *forces);
/* All but the restraints, into the workers' accumulators. */
void periodic_add_all(ForceCpu *forces);

/* ---- Without a cell */

/* Begins an evaluation for which every position is at hand. */
void isolated_begin(ForceCpu *forces);
void isolated_run_pass(ForceCpu *forces, GbPass *pass, Range tiles, Range arc);
/* With the surface term. */
void isolated_add_bonded(ForceCpu *forces, Range tiles);
/* All but the restraints, into the workers' accumulators. */
void isolated_add_all(ForceCpu *forces);

#endif
