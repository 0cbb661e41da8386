/* The force terms on the CPU, and the parts of an evaluation. */
#ifndef BW_FORCE_TERMS_CPU_H
#define BW_FORCE_TERMS_CPU_H

#include "bonded/bonded_cpu.h"
#include "bonded/nmr_cpu.h"
#include "core/clock.h"
#include "domdec/domain_cpu.h"
#include "force/alchemy_cpu.h"
#include "force/force_cpu.h"
#include "force/threads_cpu.h"
#include "gb/gb_cpu.h"
#include "pme/direct/direct_cpu.h"
#include "pme/ewald.h"
#include "pme/reciprocal/mesh_cpu.h"

struct ForceCpu {
    const Topology *topology; /* with `alchemy`, its plain part */
    AlchemyCpu *alchemy;      /* or NULL */
    const Settings *settings;
    Threads threads;
    BondedCpu *bonded;
    NmrTerms nmr;
    double rmsd;
    GbCpu *gb; /* without a cell */
    Direct direct;
    unsigned char *group_size; /* per atom; 0 unless it is the first of its group */
    const int *paired;         /* the atoms that the direct sum takes; NULL for all */
    int paired_count, with_mesh;
    const RingClosure *endless; /* across the cell, or NULL */
    Mesh mesh;
    EwaldConstants constants;
    ForceInput input;  /* of the present evaluation */
    unsigned skipped;  /* its SKIP_ bits, which input.wanted lacks */
    Shares *shares;    /* NULL unless other ranks share the work */
    DomainCpu *domain; /* NULL unless they share a periodic system */
    Effort effort;     /* since the ranks last compared theirs */
    double stage_start, stage_seconds[FORCE_STAGES];
};

static inline void end_stage(ForceCpu *forces, ForceStage stage)
{
    const double now = monotonic_seconds();
    forces->stage_seconds[stage] += now - forces->stage_start;
    forces->stage_start = now;
}

static inline int slow_weight(const ForceCpu *forces)
{
    return forces->input.slow.is_used ? forces->input.slow.weight : 1;
}

/* Whether the slow terms have to be computed. */
static inline int needs_slow_terms(const ForceCpu *forces)
{
    return slow_weight(forces) > 0 || forces->input.wanted;
}

/* ---- PME */

/* Whether bonded terms and excluded pairs must look for the nearest image. */
static inline int takes_images(const ForceCpu *forces)
{
    return forces->endless || forces->topology->has_remote_terms;
}

/* Bonded terms and excluded pairs come in groups of a few atoms that follow one another in a molecule, and so
 * lie close together. A group is a unit of work, and goes wherever its first atom does. */
bw_status periodic_make_groups(ForceCpu *forces, Error *error);
/* This rank's share of all terms but the restraints, into the threads' accumulators. */
bw_status periodic_add_all(ForceCpu *forces, Error *error);

/* ---- Without a cell: the same */

bw_status isolated_add_all(ForceCpu *forces, Error *error);

#endif
