/* What the public interface's opaque handles hold. */
#ifndef BW_BRIDGE_HANDLES_H
#define BW_BRIDGE_HANDLES_H

#include "bridge/warnings.h"

#include "force/pme_error.h"
#include "md/team.h"

struct bw_system {
    Topology topology;
    DVec *reference_structure; /* per atom, or NULL */
    int has_masses;            /* until then each atom has mass 1, which only tells it from an extra point */
};

struct bw_options {
    Settings settings;
    Team *team;            /* or NULL */
    int grid_is_chosen[3]; /* of a context's options: by us, so that it may change, also in a context made
                              from them */
};

/* Bits of Results.known. */
enum {
    KNOWN_FORCES = 1 << 0,
    KNOWN_BORN_RADII = 1 << 1,
    KNOWN_ENERGIES = 1 << 2,
    KNOWN_VIRIAL = 1 << 3,
    KNOWN_STEP = 1 << 4,
    KNOWN_PRESSURE = 1 << 5,
    KNOWN_MINIMUM = 1 << 6
};

/* What the last call computed. */
typedef struct Results {
    unsigned known;
    StepReport step; /* its energies and volume serve every kind of call */
    MinimiserReport minimum;
    AlchemyReport alchemy; /* goes with the energies */
} Results;

/* A force call in two halves. */
typedef struct ForceCallState {
    int is_open;      /* it has begun, and not finished */
    int is_in_engine; /* the engine has begun it; otherwise it only has the positions */
    int flags;
    int is_unawaited; /* the engine may have deferred some */
    DVec *widened;    /* a host's floats as doubles; NULL until needed */
} ForceCallState;

struct bw_context {
    bw_options options; /* prepared */
    Topology topology;  /* prepared */
    int device;
    Engine *engine;             /* NULL on BW_DEVICE_NONE */
    Settings engine_settings;   /* the options' in the engine's terms; see context_create_engine */
    void *stream;               /* the host's */
    bw_force_callback callback; /* kept out of the options, from which a host may make other contexts */
    void *callback_data;
    int callback_is_on_device;
    int has_masses, has_positions;
    ForceCallState call;
    Cell host_cell; /* the last that the host gave, or for which a grid was chosen */
    double total_mass;
    double volume;          /* of the engine's cell; 0 if a barostat may have changed it */
    double first_length[3]; /* of each edge, when it got its grid */
    long long step;         /* the engine's, in the chain of runs */
    long long run_steps;    /* taken by this context */
    int thread_count;       /* the most that a call may use */
    int *departure;         /* per atom, the BW_DEPARTURE_ bits that do not depend on positions */
    FormFactor form_factor; /* from the first positions */
    int has_form_factor;
    Warnings warnings;
    Results results;
    StageTimes stages;
    struct AnalysisKernels *analysis_kernels; /* on a GPU, from the first analysis on */
    unsigned char *is_backbone;               /* per atom, from the first decomposition on */
    double *nmr_log;                          /* the rows that the host has yet to take */
    int nmr_rows;
};

/* Refuses a context without an engine, or between the halves of a force call. */
bw_status context_check_engine(const char *call, const bw_context *context, Error *error);

/* Returns from the public function unless the context can run, and has no deferred force call that failed. */
#define REQUIRE_ENGINE(context)                                                                              \
    do {                                                                                                     \
        REQUIRE(context);                                                                                    \
        TRY(context_check_engine(__func__, context, error));                                                 \
        if ((context)->call.is_unawaited)                                                                    \
            TRY(context_await_forces(context, error));                                                       \
    } while (0)

bw_status context_await_forces(bw_context *context, Error *error);

#define REQUIRE_POSITIONS(context)                                                                           \
    do {                                                                                                     \
        REQUIRE_ENGINE(context);                                                                             \
        if (!(context)->has_positions)                                                                       \
            return FAIL(error, BW_ERROR_ORDER, "%s: call bw_context_set_positions first", __func__);         \
    } while (0)

#define REQUIRE_MASSES(context)                                                                              \
    do {                                                                                                     \
        if (!(context)->has_masses)                                                                          \
            return FAIL(error, BW_ERROR_ORDER,                                                               \
                        "%s: the system has no masses; set BW_ATOM_MASS before you create the context",      \
                        __func__);                                                                           \
    } while (0)

#define REQUIRE_ALCHEMY(context)                                                                             \
    do {                                                                                                     \
        if (!(context)->topology.ti_region)                                                                  \
            return FAIL(                                                                                     \
                error, BW_ERROR_ARGUMENT,                                                                    \
                "%s: the system is not alchemical; set BW_ATOM_TI_REGION before you create the context",     \
                __func__);                                                                                   \
    } while (0)

/* Returns from a public function that knows of only one end state. */
#define REFUSE_ALCHEMY(context)                                                                              \
    do {                                                                                                     \
        if ((context)->topology.ti_region)                                                                   \
            return FAIL(error, BW_ERROR_UNSUPPORTED,                                                         \
                        "%s does not work on an alchemical system (BW_ATOM_TI_REGION)", __func__);           \
    } while (0)

/* Calls one of the EngineOps. */
#define ENGINE(context, operation, ...) (context)->engine->ops->operation((context)->engine, __VA_ARGS__)

/* Every engine comes from here, the first and any that replaces it. It starts without positions. */
bw_status context_create_engine(bw_context *context, const Cell *cell, Error *error);
void context_destroy_engine(bw_context *context);

/* Before and after an engine takes a host's positions. */
bw_status context_check_positions(const bw_context *context, const DVec *positions, Memory memory,
                                  Error *error);
bw_status context_follow_positions(bw_context *context, Memory memory, Error *error);

/* Refuses GB radii that the model cannot take, in this topology or a trial copy; otherwise renews their
 * warnings. */
bw_status context_check_radii(bw_context *context, const Topology *topology, Error *error);

/* With the first positions, adds a warning if PME's estimated force error is poor. */
bw_status context_warn_of_pme_error(bw_context *context, const DVec *position, Error *error);

/* An engine's rms gradient is over the atoms that move. Times this it is sander's, over extra points too. */
static inline double context_gradient_scale(const bw_context *context)
{
    return sqrt(1 - (double)context->topology.extra_point_count / context->topology.atom_count);
}

static inline int context_is_periodic(const bw_context *context)
{
    return context->options.settings.solvent == SOLVENT_PME;
}

static inline Memory memory_of(int flags)
{
    return (flags & BW_ON_DEVICE) ? MEMORY_DEVICE : MEMORY_HOST;
}

/* Refuses flags that are not among `allowed`, or that this context cannot honour. */
bw_status context_check_flags(const char *call, const bw_context *context, int flags, int allowed,
                              Error *error);

/* From a host's six numbers. */
bw_status cell_from_host(const char *call, const double *numbers, Cell *cell, Error *error);

/* Refuses one that is not finite and symmetric. */
bw_status check_lj_table(const char *call, const char *name, const double *table, int type_count,
                         Error *error);

/* Checks a host's values, and returns a new array of them in the library's unit. */
bw_status atom_reals_from_host(const char *call, bw_atom_real key, int atom_count, const double *values,
                               double **copy, Error *error);

#endif
