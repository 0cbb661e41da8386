/* The CPU engine's state, shared by the files that make up that engine. */
#ifndef BW_MD_ENGINE_CPU_H
#define BW_MD_ENGINE_CPU_H

#include "force/finish_cpu.h"
#include "force/force_cpu.h"
#include "md/barostat_math.h"
#include "md/constraint_groups.h"
#include "md/engine.h"
#include "md/frozen_energy.h"
#include "md/middle_math.h"
#include "md/minimiser_math.h"
#include "md/thermostat_math.h"

/* All that the energy depends on, and so all that a barostat changes. */
typedef struct Configuration {
    DVec *position, *reference;
    Cell cell;
} Configuration;

typedef struct MinimiserCpu {
    Minimiser state;
    ConstraintGroups groups;
    DVec *best_force, *direction; /* NULL until the first minimisation */
    Energies energies;
} MinimiserCpu;

/* Work space for a boost or a callback; NULL without. */
typedef struct BiasCpu {
    ForceAccumulator accumulator;
    DVec *position, *force; /* of the callback's atoms; after the forces come its energy and its answer */
} BiasCpu;

typedef struct EngineCpu {
    Engine base;
    DVec *given;     /* the host's last positions, in a cell */
    int is_as_given; /* no step or minimisation has come since */
    const Topology *topology;
    const Settings *settings;
    int periodic, threads;
    ForceCpu *forces;
    FrozenEnergy *frozen; /* NULL without frozen atoms */
    Shares *shares;       /* or NULL */
    Home home;       /* the atoms whose state is known; all of them unless ranks share a periodic system */
    Home force_home; /* the same for `force` */
    long long evaluations_to_division, division_interval;

    /* A step writes only `next`, `next_velocity` and `trial`, and swaps when it has succeeded. */
    Configuration now, next, trial;
    DVec *velocity, *next_velocity;
    DVec *force, *trial_force;
    DVec *move; /* x(n + 1) - x(n) */
    DynamicsState state;
    GamdState gamd;
    BiasCpu bias;
    AlchemyReport alchemy; /* goes with the energies last reported */
    long long run_steps;   /* finished in this run */
    double temperature;    /* the target outside ramps */

    double *inverse_mass;
    ConstraintGroups groups;
    Leapfrog leapfrog;
    ConstraintGroups velocity_groups; /* these two serve the middle integrator alone */
    DVec *thermal_change;
    double freedom; /* degrees of freedom */
    PressureControl pressure;
    MinimiserCpu minimiser;
} EngineCpu;

static inline EngineCpu *engine_cpu(Engine *engine)
{
    return (EngineCpu *)engine;
}

static inline void swap_vectors(DVec **a, DVec **b)
{
    DVec *const kept = *a;
    *a = *b;
    *b = kept;
}

static inline void swap_configurations(Configuration *a, Configuration *b)
{
    const Configuration kept = *a;
    *a = *b;
    *b = kept;
}

/* Takes the last evaluation, which had energies, as the one that will be reported. */
static inline void keep_alchemy_report(EngineCpu *cpu)
{
    if (cpu->topology->ti_region)
        cpu->alchemy = *force_cpu_alchemy(cpu->forces);
}

/* What an evaluation is to give. */
typedef struct Request {
    unsigned wanted;
    NmrRecording recording;
    SlowWeight slow;
} Request;

/* configuration_cpu.c */
void configuration_copy(const EngineCpu *cpu, const Configuration *from, Configuration *to);
bw_status configuration_evaluate(EngineCpu *cpu, const Configuration *configuration, Request request,
                                 DVec *force, Energies *energies, Fault *fault, Error *error);
/* For ranks that share a system: divides it anew if that is due, from a whole configuration. */
Fault configuration_divide(EngineCpu *cpu, const Configuration *configuration);
bw_status engine_cpu_gather(Engine *engine, int with_forces, Error *error);
/* Words a fault of this step of the run (0 outside dynamics); BW_OK for FAULT_NONE. */
bw_status engine_cpu_fault(EngineCpu *cpu, Fault fault, long long step, Error *error);

/* bias_cpu.c: boosts and the host's forces, which need the positions of all atoms. */
bw_status bias_init(EngineCpu *cpu, Error *error);
void bias_free(BiasCpu *bias);
/* What they add to these energies of a configuration. It leaves no trace. */
bw_status bias_energy(EngineCpu *cpu, const Configuration *configuration, const Energies *energies,
                      double *energy, Error *error);
/* Adds them to cpu->force and the report, which are those of the configuration. `gamd` counts the step; it is
 * NULL if there is none. */
bw_status bias_apply(EngineCpu *cpu, const Configuration *configuration, GamdState *gamd, StepReport *report,
                     Error *error);

/* move_cpu.c: from cpu->next's positions and cpu->force, writes next_velocity and the new positions. */
Fault move_atoms(EngineCpu *cpu, double temperature);

/* step_cpu.c */
bw_status engine_cpu_start(Engine *engine, StepReport *report, Error *error);
bw_status engine_cpu_advance(Engine *engine, long long steps, StepReport *last, Error *error);

/* barostat_cpu.c */
DVec molecular_kinetic(const EngineCpu *cpu, const DVec *velocity);
/* Leaves extra points to be placed. Returns 0 if the cell becomes too small. */
int configuration_scale(const EngineCpu *cpu, Configuration *configuration, DVec scale);
/* Takes cpu->next with its forces and energies, and replaces all three if the trial is accepted. */
bw_status volume_trial(EngineCpu *cpu, DynamicsState *state, StepReport *report, Error *error);

/* minimise_cpu.c */
bw_status engine_cpu_minimise(Engine *engine, long long cycles, MinimiserReport *report, Error *error);

#endif
