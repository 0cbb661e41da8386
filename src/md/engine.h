/* An engine holds one system's state on one back end, and evaluates, integrates or minimises it.
 * Calls return when their work is done. The caller has checked arguments and the order of calls.
 *
 * Engines with Shares work together, one on each rank: all get the same calls, and compute at the same time.
 * After advance or time_stages, each knows only its own atoms. No call but those two and gather may follow.
 */
#ifndef BW_MD_ENGINE_H
#define BW_MD_ENGINE_H

#include "core/cell.h"
#include "core/energy.h"
#include "core/settings.h"
#include "core/topology.h"
#include "force/alchemy.h"
#include "force/boost_math.h"

typedef enum Memory {
    MEMORY_HOST,
    MEMORY_DEVICE,       /* the engine's GPU; ordered on the stream given to set_stream */
    MEMORY_DEVICE_SINGLE /* the same, but the array holds floats */
} Memory;

/* How forces reach a caller's array. */
typedef struct Delivery {
    int adds;
    int may_round; /* a GPU then rounds them to floats, which halves what crosses the bus */
} Delivery;

/* With positions, velocities, the cell and the restraints' references, all that exact continuation needs. */
typedef struct DynamicsState {
    long long step;          /* since the first run of a chain; keys random numbers and periodic events */
    double previous_kinetic; /* Berendsen's K-, kcal/mol; negative: take it from the velocities */
    double volume_step[3];   /* Monte Carlo step per kind of move, as a share of the volume; 0: the default */
    int volume_trials[3], volume_accepts[3]; /* since that step last changed */
    Steering steering;                       /* of this run alone, so it is in no restart */
} DynamicsState;

/* Of the methods of enhanced sampling. */
typedef struct BiasReport {
    double rmsd, target_rmsd;
    double callback_energy;
    Boost boost[BOOSTS]; /* only with a boost */
} BiasReport;

/* What sander prints for step n: the potential at x(n-1), and the kinetic energy at that time. */
typedef struct StepReport {
    Energies energies; /* virials only under the Berendsen barostat */
    double kinetic;
    double molecular_kinetic[3]; /* of the centres of mass, per axis; only under the Berendsen barostat */
    double volume;               /* at x(n-1) */
    double target_temperature;
    BiasReport bias;
} StepReport;

typedef struct MinimiserReport {
    Energies energies; /* at the engine's positions, the best so far */
    long long cycles;  /* force evaluations so far */
    double rms_gradient, max_gradient;
    int max_atom;
    int finished; /* converged, or no lower energy can be found */
} MinimiserReport;

enum {
    MAX_STAGES = 24
};

typedef struct StageTimes {
    int count;
    const char *name[MAX_STAGES];    /* static strings */
    double microseconds[MAX_STAGES]; /* mean per step, each stage running alone */
} StageTimes;

typedef struct Engine Engine;

typedef struct EngineOps {
    void (*destroy)(Engine *);

    /* Positions are never wrapped, but molecules are joined (force/images.h). Extra points are placed by the
     * engine. Velocities are in internal units, half a step behind, and zero at first. A value that is not
     * finite is BW_ERROR_ARGUMENT, and replaces nothing. */
    bw_status (*set_positions)(Engine *, const DVec *, Memory, Error *);
    bw_status (*get_positions)(Engine *, DVec *, Memory, Error *);
    /* As the host gave them, unless atoms have moved since. */
    bw_status (*get_given_positions)(Engine *, DVec *, Error *);
    bw_status (*set_velocities)(Engine *, const DVec *, Memory, Error *);
    bw_status (*get_velocities)(Engine *, DVec *, Memory, Error *);
    /* The caller has checked that the cell is wider than twice the cutoff. Atoms do not move, but those that
     * are still where the host put them are joined anew. */
    bw_status (*set_cell)(Engine *, const Cell *, Error *);
    bw_status (*get_cell)(Engine *, Cell *, Error *);
    /* One position per restraint. A barostat moves them with the cell. */
    bw_status (*set_references)(Engine *, const DVec *, Error *);
    bw_status (*get_references)(Engine *, DVec *, Error *);
    bw_status (*set_state)(Engine *, const DynamicsState *, Error *);
    bw_status (*get_state)(Engine *, DynamicsState *, Error *);

    /* The caller has changed charges, GB radii or screens, Lennard-Jones tables or restraint weights in the
     * engine's topology. */
    bw_status (*reload_parameters)(Engine *, Error *);
    bw_status (*set_temperature)(Engine *, double kelvin, Error *);
    bw_status (*set_stream)(Engine *, void *cuda_stream, Error *);

    /* Forces at the present positions. `energies` may be NULL if `wanted` is 0. It may have a SKIP_ bit. */
    bw_status (*evaluate)(Engine *, unsigned wanted, Energies *energies, Error *);
    /* Of the last evaluate, start or reported step, with extra points' forces handed to their frames. */
    bw_status (*get_forces)(Engine *, DVec *, Memory, Delivery, Error *);
    bw_status (*get_born_radii)(Engine *, double *, Error *);
    /* Rows of the log of NMR restraints, by their places in its ring (core/nmr_restraint.h). */
    bw_status (*get_nmr_rows)(Engine *, int first, int count, double *rows, Error *);

    /* Takes the velocities as v(0), reports step 0, and moves them back half a step (sander's irest=0). */
    bw_status (*start)(Engine *, StepReport *, Error *);
    /* Takes `steps` steps; reports the last unless `last` is NULL. The trajectory depends neither on how a
     * run is cut into calls nor on which steps are reported. After BW_ERROR_UNSTABLE or _CALLBACK the engine
     * holds a state from before the fault, and get_state tells its step. */
    bw_status (*advance)(Engine *, long long steps, StepReport *last, Error *);
    /* Gives every engine that has Shares the whole state, and if asked the last reported step's forces. */
    bw_status (*gather)(Engine *, int with_forces, Error *);
    /* Forgets atom orders and pair lists, so that from here on the engine gives the same bits as a new one
     * that is handed this state. */
    bw_status (*checkpoint)(Engine *, Error *);

    /* Goes on with a minimisation for at most `cycles` evaluations; set_positions begins a new one. */
    bw_status (*minimise)(Engine *, long long cycles, MinimiserReport *, Error *);

    /* Takes `steps` steps with a timer around each stage. */
    bw_status (*time_stages)(Engine *, long long steps, StageTimes *, Error *);
    /* Bytes of GPU memory held; 0 on the CPU. */
    size_t (*device_bytes)(const Engine *);

    /* Called only under GaMD. */
    bw_status (*set_gamd)(Engine *, const GamdState *, Error *);
    bw_status (*get_gamd)(Engine *, GamdState *, Error *);

    /* Called only for an alchemical system. */
    bw_status (*set_lambdas)(Engine *, const Lambdas *, Error *);
    /* Goes with the energies of the last evaluate, start, reported step or minimise. */
    bw_status (*get_alchemy_report)(Engine *, AlchemyReport *, Error *);

    /* NULL unless the engine can work while its caller does. These two are set_positions, evaluate and
     * get_forces, for an engine that has had positions before; no call comes between them. With `may_defer`,
     * forces alone between GPU arrays are only queued. A failure then gives NaN, and a later call reports it.
     * Without it, the positions stay as they are until the second half, and the first refuses bad ones.
     */
    bw_status (*begin_forces)(Engine *, const DVec *, Memory, unsigned wanted, int may_defer, Error *);
    bw_status (*finish_forces)(Engine *, DVec *, Memory, Delivery, Energies *, Error *);
    /* Waits for deferred calls. It must come between those and any call but the two above. */
    bw_status (*await_forces)(Engine *, Error *);
} EngineOps;

/* Each back end's struct begins with this one. */
struct Engine {
    const EngineOps *ops;
};

/* The topology and settings have been through force/prepare.h, and outlive the engine. */
typedef struct EngineInput {
    const Topology *topology;
    const Settings *settings;
    const Cell *cell;      /* NULL unless SOLVENT_PME */
    int device;            /* the CUDA ordinal, or BW_DEVICE_CPU */
    struct Shares *shares; /* NULL for an engine that works alone */
} EngineInput;

BW_BEGIN_C

/* On the back end that input->device names. */
bw_status engine_create(const EngineInput *input, Engine **engine, Error *error);
bw_status engine_create_cpu(const EngineInput *input, Engine **engine, Error *error);
/* Only if BW_HAVE_CUDA. */
bw_status engine_create_cuda(const EngineInput *input, Engine **engine, Error *error);

BW_END_C

#endif
