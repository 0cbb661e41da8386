/* One force evaluation on the CPU. The result is a function of its arguments alone: it has the same bits for
 * any number of threads or ranks, whatever was evaluated before, and the forces do not depend on `wanted`. */
#ifndef BW_FORCE_FORCE_CPU_H
#define BW_FORCE_FORCE_CPU_H

#include "bonded/nmr_math.h"
#include "core/accumulator_cpu.h"
#include "core/cell.h"
#include "core/energy.h"
#include "core/fault.h"
#include "core/home.h"
#include "core/settings.h"
#include "core/topology.h"
#include "domdec/shares.h"
#include "force/alchemy.h"

typedef struct ForceCpu ForceCpu;

/* For multiple time steps. Under PME the reciprocal sum is slow. Without a cell it is all that passes through
 * the Born radii, the surface term, and the pairs beyond SLOW_DISTANCE. Energies count whole. */
typedef struct SlowWeight {
    int is_used;
    int weight; /* of the slow forces */
} SlowWeight;

typedef struct ForceInput {
    DVec *position;        /* anywhere in space, with molecules joined and extra points placed */
    const Cell *cell;      /* NULL unless SOLVENT_PME */
    const DVec *reference; /* one per restraint; NULL: the topology's own */
    unsigned wanted;       /* WANT_ and SKIP_ bits */
    /* Only the home atoms' positions are known, and only their forces are wanted. The halo's positions are
     * then written. It goes neither with WANT_VIRIAL, a target nor alchemy. */
    int home_only;
    long long step; /* finished in this run */
    NmrRecording recording;
    SlowWeight slow;
} ForceInput;

typedef enum ForceStage {
    FORCE_STAGE_BONDED,
    FORCE_STAGE_PAIR_LIST,
    FORCE_STAGE_PAIRS,
    FORCE_STAGE_SPREAD,
    FORCE_STAGE_SOLVE,
    FORCE_STAGE_GATHER,
    FORCE_STAGE_GB,
    FORCE_STAGE_PERTURBED,
    FORCE_STAGE_FINISH,
    FORCE_STAGE_MESSAGES,
    FORCE_STAGES
} ForceStage;

BW_BEGIN_C

/* The topology and settings have been through force/prepare.h, and outlive the result. */
bw_status force_cpu_create(const Topology *topology, const Settings *settings, ForceCpu **forces,
                           Error *error);
/* Takes NULL too. */
void force_cpu_destroy(ForceCpu *forces);

/* Writes one force per atom, with those of extra points handed to their frames and then zero. `energies` may
 * be NULL if nothing is wanted; what is not wanted is zero. A blow-up is no error here: it sets `fault`, with
 * step 0, and FAULT_NONE says that there was none.
 * - FAULT_FORCE: forces are clipped and finite, and the energies still rank one clash against another.
 * - FAULT_ENDLESS, FAULT_CELL, FAULT_MOTION (a position that is not finite), FAULT_BORN_RADIUS: the results
 * mean nothing. */
bw_status force_cpu_evaluate(ForceCpu *forces, const ForceInput *input, DVec *force, Energies *energies,
                             Fault *fault, Error *error);

/* From now on every rank makes the same calls. The shares outlive `forces`. */
bw_status force_cpu_join(ForceCpu *forces, Shares *shares, Error *error);
/* Lets the shares follow the ranks' times, and under PME gives each atom a home, from all positions. It must
 * come before the first evaluation. If the input has a fault, it returns that and does nothing. */
Fault force_cpu_divide(ForceCpu *forces, const ForceInput *input);
/* Tells every rank of the others' efforts so far, and of the first among their faults. */
bw_status force_cpu_compare(ForceCpu *forces, Fault *fault, Error *error);
Home force_cpu_home(const ForceCpu *forces);

/* Takes what find_endless_molecule says of the positions to come. */
void force_cpu_set_endless(ForceCpu *forces, const RingClosure *closure);
/* Leaves all other atoms out of PME's pair search. Not with shares. The list outlives `forces`. */
void force_cpu_pair_only(ForceCpu *forces, const int *atom, int count);

/* After a change of parameters in the topology; see EngineOps.reload_parameters. */
bw_status force_cpu_reload(ForceCpu *forces, Error *error);

/* Of the last evaluation. An error unless SOLVENT_GB. */
bw_status force_cpu_get_born_radii(const ForceCpu *forces, double *radii, Error *error);

/* The forces of ENERGY_TORSION alone, from the positions of all atoms. */
void force_cpu_add_torsions(const ForceCpu *forces, const DVec *position, const Cell *cell,
                            ForceAccumulator *accumulator);

/* Of an alchemical system. The report is of the last evaluation with energies, and lacks kinetic ones. */
void force_cpu_set_lambdas(ForceCpu *forces, const Lambdas *lambdas);
const AlchemyReport *force_cpu_alchemy(const ForceCpu *forces);

/* From the target, in the last evaluation. */
double force_cpu_rmsd(const ForceCpu *forces);

const NmrTerms *force_cpu_nmr(const ForceCpu *forces);

/* Wall time spent in a stage by all evaluations so far; 0 for a stage that this system does not have. */
double force_cpu_stage_seconds(const ForceCpu *forces, ForceStage stage);
/* A static string. */
const char *force_stage_name(ForceStage stage);

BW_END_C

#endif
