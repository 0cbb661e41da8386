/* The GPU engine's parts. All that a step reads or decides lives on the GPU, so that the host only replays
 * graphs. */
#ifndef BW_MD_ENGINE_CUDA_CUH
#define BW_MD_ENGINE_CUDA_CUH

#include "device/stage_timer.cuh"
#include "force/alchemy_cuda.cuh"
#include "force/force_cuda.cuh"
#include "md/barostat_math.h"
#include "md/constraint_groups.h"
#include "md/coupled_sets_cuda.cuh"
#include "md/integrator_math.h"
#include "md/minimiser_math.h"
#include "md/thermostat_math.h"

struct KineticSums {
    Sum whole, after, before;
};

/* An update's place among its neighbours; see md/step_scalars_cuda.cuh. */
struct StepRole {
    int sums; /* which of Scalars.kinetic_sums it adds to */
    bool is_reported, finds_open, leaves_open;
};

/* The calls of a host's callback in one step, in their order. */
enum Question {
    QUESTION_BEFORE_TRIAL,
    QUESTION_IN_TRIAL,
    QUESTION_STEP,
    QUESTIONS
};

struct Scalars {
    Status status;
    DynamicsState state;
    double temperature;    /* outside all ramps */
    double target;         /* of the coming step */
    double velocity_scale; /* the thermostat's last factor, which the next step applies as it loads */

    ForceTotals totals;
    double kinetic, last_target;

    unsigned finished_blocks;
    KineticSums kinetic_sums[2]; /* zero between runs of steps */
    BussiNoise bussi_noise[2];   /* of the step that has those sums */

    Cell unscaled_cell;
    DVec cell_scale;
    bool cell_has_collapsed; /* in the last step, under Berendsen's barostat */
    int bad_atom;            /* see GivenVectors */

    BiasScalars bias;
    double callback_energy[QUESTIONS];
};

/* A block of the update holds SHAKE clusters, or waters, or free atoms. */
constexpr int UPDATE_THREADS = 96;
constexpr int BLOCK_SHAKE_CLUSTERS = UPDATE_THREADS / (1 + SHAKE_CLUSTER_PARTNERS),
              BLOCK_WATERS = UPDATE_THREADS / 3;

/* What the update kernels take. */
struct Integrator {
    Atoms atoms;
    DVec *velocity;
    DVec *force; /* of the last evaluation or reported step */
    const double *inverse_mass;
    Scalars *scalars;

    Leapfrog leapfrog;
    Rescaling rescaling;
    Thermostat thermostat;
    unsigned long long seed;
    double tolerance;
    const Ramp *ramp;
    int ramp_count; /* 0 unless all are straight ramps of the temperature; others have kernels of their own */
    bool has_forces_aside; /* in `force`, when a step is reported; see force/exclusions_cuda.cuh */
    bool publishes;        /* else more kernels move atoms in a step, and the last of them publishes */

    ConstraintGroups groups; /* its arrays are on the GPU */
    int blocks, shake_cluster_blocks;
    const int *member;               /* each thread's atom, or -1 */
    const ExtraPoint *carried_point; /* see md/carried_points_cuda.cuh */
    int points_per_water;            /* 0 unless the update carries the extra points */
    CoupledSets coupled_sets;
    const int *shake_cluster_of, *water_of; /* if not NULL: the group that each solver takes, or -1 */
    DVec *move;                             /* for coupled sets; see coupled_velocities too */
};

struct StateCopy {
    DVec *position, *velocity, *reference;
    Scalars *scalars;
    bool is_compact; /* it has the home atoms only, in the order of their list */
};

struct BarostatCuda {
    PressureControl control;
    const DVec *from_centre; /* per restraint */
    struct VolumeTrialState *trial;
    DVec *position, *reference; /* before a trial */
    FixedForce *force;
};

struct MinimiserCuda {
    struct MinimiserScalars *scalars;
    DVec *best_position, *best_force, *direction;
    MinimiserSums *partial;
    const CoupledConstraints *coupled;
    const ShakeConstraint *constraint;
    int coupled_count;
};

struct FrozenCuda {
    const int *is_frozen; /* NULL without frozen atoms */
    struct FrozenEnergy *alone;
    unsigned
        wanted; /* of the evaluations for which BiasCuda.frozen holds; 0 if the host may have moved them */
};

struct PersistentPlan {
    Shape shape;
    int update_groups;   /* 0: steps are ordinary ones */
    double step_seconds; /* in the last kernel */
};

/* Where a step gets a callback's answer from. */
enum Answer {
    ANSWER_NONE, /* the step is to be discarded */
    ANSWER_NEW,
    ANSWER_LOGGED
};

struct CallbackArrays {
    int count, logged_steps;
    const struct CallbackAtom *atom;
    DVec *position;
    const DVec *answer; /* see md/callback.h */
    Vec *logged_force;
    double *logged_energy;
};

struct CallbackCuda {
    CallbackArrays arrays; /* its positions and answer are those of the host or of the GPU */
    DVec *host_position, *host_answer, *device_position, *device_answer;
    struct Posting *posting;
    Branch branch;
    Answer queued_answer; /* of the work that is queued from now on */
    long long answered;   /* the log has the questions before this, counted from the run's first step */
    bool has_stopped;     /* by a fault or a failure; no more steps are to be queued */
    Error failure;
    long long failed_step;
};

/* The parts of a step under a callback, in their order within a graph. Each but the first ends with a
 * question. */
enum StepPart {
    PART_MOVE = 1,
    PART_FORCES = 2,
    PART_TRIAL = 4,
    PART_VERDICT = 8
};

/* What one graph does, and so its key in the cache. `enqueue` learns nothing of the call but this. */
struct StepWorkload {
    void (*enqueue)(struct EngineCuda *, const StepWorkload &, Queue *);
    const int *crossing_count; /* Images.count, if an evaluation begins with enqueue_staged_positions */
    long long steps;
    long long fast_steps; /* before the first that has the slow forces of nrespa, at most `steps` */
    unsigned wanted;      /* by an evaluation: WANT_ENERGY, WANT_VIRIAL */
    unsigned skipped;     /* by an evaluation: SKIP_ bits */
    Publishing publishes; /* positions that the host has changed, before an evaluation */
    int leaves_forces;    /* an evaluation leaves them in the accumulators */
    int parts;            /* StepPart bits, under a callback */
    Answer answer;
    int sends_forces;     /* an evaluation sends them to the host, and the scalars */
    int is_reported;      /* a single step */
    int tries_volume;     /* a single step */
    SumCare care;         /* run_workload sets `widens` */
    int sums_long_forces; /* see DomainCuda; run_workload sets it */
};

/* A force call's forces go to the host in pieces, which so many blocks take in turn. */
constexpr int SENDING_BLOCKS = 16;

/* Its positions come from the host in the same way. Reads of one line of host memory queue, for a microsecond
 * each, so each block watches a line of its own. */
constexpr int FETCHING_BLOCKS = 12;

struct alignas(128) StagedPieces {
    int count;
};

/* Pinned, so that copies need not wait. */
struct alignas(256) HostMirror { /* so that the staging after it begins with a whole line */
    Scalars scalars;             /* current between calls */
    unsigned long long polled_fault[2];
    volatile int has_given_nan;                  /* a deferred force call has; the GPU sets it */
    alignas(64) int sent_pieces[SENDING_BLOCKS]; /* by each block */
    StagedPieces staged[FETCHING_BLOCKS];
};

/* A host's force call in two halves. */
struct ForceCall {
    unsigned wanted;
    bool may_defer, leaves_forces, sends_forces, has_staged_positions, was_as_given, was_unpublished;
    bool launches_first;  /* the evaluation, before the positions are staged */
    const DVec *position; /* the host's, in case they are late */
    int cautious_calls;   /* still to come that do not launch first, after a FAULT_LATE */
    bool is_ready;        /* the lists and kernels have been fitted to deferred calls */
    bool is_unawaited;    /* deferred calls may still be running */
};

struct EngineCuda {
    Engine base;
    const Topology *topology;
    const Settings *settings;
    int device;
    RanksCuda ranks; /* its shares are NULL unless other ranks have engines too */
    Arena arena;
    Queue queue;
    GraphCache<StepWorkload> graphs;
    ForceCuda forces;
    Integrator integrator;
    const Selection *home_groups; /* with a domain: SHAKE clusters, waters, free atoms */
    PersistentPlan persistent;
    StateCopy snapshot;
    int snapshot_atoms;
    BarostatCuda barostat;
    MinimiserCuda minimiser;
    FrozenCuda frozen;
    CallbackCuda callback;
    Sum *motion_sums;

    HostMirror *host;
    DVec *staging; /* pinned; one vector per atom, of floats if it has the forces */
    bool staging_is_busy, staging_has_forces, host_gives_positions;
    ForceCall call;
    cudaStream_t host_stream;
    cudaEvent_t host_mark, sleeper[2];
    bool wakes_early; /* sleeper[0] lies shortly before the end of the queued steps */

    int sort_interval;
    int steps_since_sort;       /* sort_interval when a sort and a snapshot are due */
    int evaluations_since_sort; /* of positions that the host gave */
    bool unpublished;           /* the host has changed the positions or the cell */
    int widened_sorts;          /* still to come, after a FAULT_SHORT_SUM */
    bool needs_audit;           /* no evaluation has audited its sums since the forces may have leapt */
    bool is_as_given;           /* the positions are those joined from forces.images.given */
    bool is_divided;            /* only the home atoms' state is known */
    bool needs_drawing;         /* the domains, in the present order */
    DVec *pinned_force;         /* with a domain, integrator.force lies here unless it minimises */
    bool minimising, validated;
};

static inline EngineCuda *engine_cuda(Engine *engine)
{
    return (EngineCuda *)engine;
}

static inline size_t vector_bytes(int count)
{
    return (size_t)count * sizeof(DVec);
}

static inline size_t number_count(const EngineCuda *gpu)
{
    return 3 * (size_t)gpu->topology->atom_count;
}

static inline Velocities velocities_of(const EngineCuda *gpu)
{
    return Velocities{gpu->integrator.velocity, &gpu->integrator.scalars->velocity_scale};
}

static inline Fault fault_of(const EngineCuda *gpu)
{
    return unpack_fault(gpu->host->scalars.status.fault);
}

/* The next step starts from a new sort and snapshot, as a new engine would. */
static inline void break_continuity(EngineCuda *gpu)
{
    gpu->steps_since_sort = gpu->sort_interval;
}

static inline void change_energy_surface(EngineCuda *gpu)
{
    break_continuity(gpu);
    gpu->minimising = false;
    gpu->frozen.wanted = 0;
    gpu->unpublished = gpu->needs_audit = true;
}

/* After an import of positions. */
static inline void follow_given_positions(EngineCuda *gpu, Memory memory)
{
    change_energy_surface(gpu);
    gpu->is_as_given = gpu->forces.images.tree != NULL;
    gpu->host_gives_positions = memory == MEMORY_HOST;
}

/* Writes a force into a host's array on the GPU, or adds it there. */
struct ForceArray {
    void *data;
    bool is_single;
    Delivery delivery;
};

template <typename Real> DEVICE_INLINE void deliver_number(Real *to, double exact, Delivery delivery)
{
    const Real value = delivery.may_round ? (Real)(float)exact : (Real)exact;
    *to = delivery.adds ? *to + value : value;
}

DEVICE_INLINE void deliver_force(const ForceArray &array, int atom, DVec force)
{
    const auto deliver = [&](auto *numbers) {
        deliver_number(numbers, force.x, array.delivery);
        deliver_number(numbers + 1, force.y, array.delivery);
        deliver_number(numbers + 2, force.z, array.delivery);
    };
    if (array.is_single)
        deliver((float *)array.data + 3 * (size_t)atom);
    else
        deliver((double *)array.data + 3 * (size_t)atom);
}

static inline bool has_ramp(const EngineCuda *gpu, RampQuantity quantity)
{
    return is_ramped(gpu->settings->dynamics.ramp, gpu->settings->dynamics.ramp_count, quantity);
}

/* Whether a kernel after the update takes its kinetic energy: ranks must first add theirs up, and the update
 * knows only one time constant. */
static inline bool closes_apart(const EngineCuda *gpu)
{
    return gpu->forces.domain || has_ramp(gpu, RAMP_TEMPERATURE_TIME);
}

/* ---- transfer_cuda.cu */

void enqueue_copy(EngineCuda *gpu, void *to, const void *from, size_t bytes);
bw_status wait_for_queue(EngineCuda *gpu, Error *error);
/* Sends the scalars to the host's mirror, and the forces to the staging. It counts in sent_pieces. */
void enqueue_pieces(EngineCuda *gpu, Queue *queue);
/* Delivers those to a host's array as they come, unless there is a fault. The counts must have been zero. */
bw_status receive_pieces(EngineCuda *gpu, DVec *to, Delivery delivery, Error *error);
/* Waits for all queued work, and brings the scalars to the host. */
bw_status finish_work(EngineCuda *gpu, Error *error);
/* The same after this many steps or cycles; for many it sleeps at once. Ranks do it together, and each gets
 * the first of their faults. */
bw_status finish_together(EngineCuda *gpu, long long rounds, Error *error);
bw_status engine_cuda_gather(Engine *engine, int with_forces, Error *error);
bw_status upload_scalars(EngineCuda *gpu, Error *error);
/* Refuses an array that is not in the engine's GPU. */
bw_status check_device_array(const EngineCuda *gpu, const void *pointer, Error *error);
/* The same, and then the engine's work waits for what the host's stream has. */
bw_status follow_host_stream(EngineCuda *gpu, const void *pointer, Error *error);
/* The GPU's address of a host's vectors, if they lie in page-locked memory; else NULL. */
bw_status find_page_locked(const EngineCuda *gpu, const DVec *vectors, DVec **mapped, Error *error);
/* Makes the work that `later` gets from now on wait for what `earlier` has. */
bw_status order_streams(EngineCuda *gpu, cudaStream_t earlier, cudaStream_t later, Error *error);
/* Has the GPU write an evaluation's forces into a host's array, if that is page-locked and there is no fault.
 */
bw_status enqueue_direct_forces(EngineCuda *gpu, DVec *to, Delivery delivery, bool *is_queued, Error *error);
bw_status export_vectors(EngineCuda *gpu, const DVec *from, DVec *to, Memory memory, Error *error);
bw_status export_forces(EngineCuda *gpu, DVec *to, Memory memory, Delivery delivery, Error *error);
/* Words a fault, with the present positions. */
bw_status report_fault(EngineCuda *gpu, Fault fault, Error *error);

/* ---- import_cuda.cu */

/* Positions or velocities. An array on the GPU is read on `queue`, and refuse_bad_atom must follow. One that
 * `is_page_locked` is read until the next wait. */
bw_status enqueue_import(EngineCuda *gpu, const DVec *from, Memory memory, DVec *to, Publishing publishing,
                         bool is_page_locked, Queue *queue, Error *error);
/* With the scalars on the host: refuses the import into `to` if it was not finite. */
bw_status refuse_bad_atom(EngineCuda *gpu, const DVec *to, Error *error);
/* The same after a wait of its own. */
bw_status check_import(EngineCuda *gpu, const DVec *to, Error *error);
bw_status import_vectors(EngineCuda *gpu, const DVec *from, Memory memory, DVec *to, Error *error);
/* The import of positions from an ordinary host array. The CPU stages them, and a graph fetches them as they
 * come, joins the molecules and publishes. It may be launched once the staging is open. If the positions stop
 * coming, as refused ones do, it takes none and has a FAULT_LATE. */
bw_status open_staging(EngineCuda *gpu, Error *error);
bw_status stage_positions(EngineCuda *gpu, const DVec *from, Error *error);
void enqueue_staged_positions(const EngineCuda *gpu, Queue *queue);

/* ---- update_cuda.cu */

bw_status integrator_create(EngineCuda *gpu, Error *error);
/* After the domains have been drawn; `has_changed` is as from domain_draw. */
bw_status integrator_follow_domain(EngineCuda *gpu, bool has_changed, Error *error);
/* Sets the target temperature of the coming step, where the update does not. */
void enqueue_target(const EngineCuda *gpu, Queue *queue);
/* Takes the forces, and moves the atoms. */
void enqueue_update(const EngineCuda *gpu, StepRole role, Queue *queue);

/* ---- update_methods_cuda.cu */

/* The kernels of enqueue_update under a boost, or for the middle integrator. */
void enqueue_method_update(const EngineCuda *gpu, StepRole role, Queue *queue);
/* Weighs the forces that an evaluation with energies has exported. */
void enqueue_total_boost(const EngineCuda *gpu, Queue *queue);

/* ---- frozen_cuda.cu; without frozen atoms these do nothing */

/* At first, and after a change of parameters. */
bw_status frozen_cuda_load(EngineCuda *gpu, Error *error);
void frozen_cuda_destroy(FrozenCuda *frozen);
/* Before evaluations that want this, from all positions: finds the energies among frozen atoms alone. */
bw_status frozen_cuda_prepare(EngineCuda *gpu, unsigned wanted, Error *error);
/* Zeroes their forces or velocities. */
void enqueue_frozen_clearing(const EngineCuda *gpu, DVec *vectors, Queue *queue);

/* ---- persistent_cuda.cu */

/* Sets gpu->persistent, if the system allows it and it pays. */
bw_status persistent_plan(EngineCuda *gpu, Error *error);
/* Takes steps that are not reported, and waits for them. */
bw_status take_steps_persistent(EngineCuda *gpu, int steps, Error *error);

/* ---- velocity_cuda.cu */

constexpr int MOTION_SUMS = sizeof(MotionSums) / sizeof(double);
void enqueue_velocity_scale(const EngineCuda *gpu, Queue *queue);
void enqueue_net_motion_removal(EngineCuda *gpu, const StepWorkload &, Queue *queue);

/* ---- barostat_cuda.cu */

bw_status barostat_create(EngineCuda *gpu, Error *error);
/* The rest of a step under Berendsen's barostat, after force_cuda_add_terms with the virial. */
void enqueue_coupled_update(EngineCuda *gpu, StepRole role, unsigned wanted, Queue *queue);
/* These three in turn, after an evaluation with energies, leave the winner's forces and totals. */
void enqueue_volume_trial(EngineCuda *gpu, Queue *queue);
void enqueue_trial_energy(EngineCuda *gpu, Queue *queue);
void enqueue_trial_verdict(EngineCuda *gpu, Queue *queue);

/* ---- callback_cuda.cu */

bw_status callback_cuda_create(EngineCuda *gpu, Error *error);
/* Before a start or an advance. */
void callback_begin_run(EngineCuda *gpu);
/* Posts the present positions, on a branch that the caller joins. */
void callback_enqueue_question(EngineCuda *gpu, Queue *queue);
/* Waits for that, and calls the host if it must. */
bw_status callback_answer(EngineCuda *gpu, Question question, Answer *answer, Error *error);
/* Takes the energy, and for QUESTION_STEP the forces. That needs the totals under a total boost. */
void callback_enqueue_answer(const EngineCuda *gpu, Question question, Queue *queue);
/* After an evaluation. */
bw_status callback_add_at_start(EngineCuda *gpu, Error *error);

/* ---- sort_cuda.cu */

bw_status run_workload(EngineCuda *gpu, const StepWorkload &workload, Error *error);
bw_status snapshot_create(EngineCuda *gpu, Error *error);
/* Sorts the atoms, and divides them among the ranks.  */
bw_status sort_atoms(EngineCuda *gpu, bool takes_snapshot, Error *error);
/* The next evaluation builds a longer list. */
bw_status grow_list(EngineCuda *gpu, double factor, Error *error);
/* Clears the fault, and removes its cause if it is mendable. The atoms keep their order unless they have
 * jumped. */
bw_status clear_fault(EngineCuda *gpu, FaultKind kind, Error *error);
/* Before forces are computed without a sort. */
bw_status redraw_if_needed(EngineCuda *gpu, Error *error);
/* Goes back to the snapshot, and clears the fault. */
bw_status roll_back(EngineCuda *gpu, FaultKind kind, Error *error);

/* ---- evaluate_cuda.cu */

constexpr unsigned WANT_BOOST = 1u << 31; /* of engine_cuda_evaluate, which leaves boosts out otherwise */
bw_status engine_cuda_evaluate(Engine *engine, unsigned wanted, Energies *energies, Error *error);

/* Its parts. `publishing` is for positions that are still unpublished after any sort. */
bw_status queue_evaluation(EngineCuda *gpu, unsigned wanted, Publishing publishing, const ForceCall &call,
                           Error *error);
bw_status await_evaluation(EngineCuda *gpu, Error *error);
/* After a wait: mends what can be, and evaluates again. */
bw_status conclude_evaluation(EngineCuda *gpu, unsigned wanted, Energies *energies, Error *error);
/* For an evaluation that has left its forces in the accumulators. */
void enqueue_export(EngineCuda *gpu, Queue *queue);
/* Before new positions are evaluated. */
bool sort_is_due(const EngineCuda *gpu);

/* ---- force_call_cuda.cu */

bw_status engine_cuda_begin_forces(Engine *engine, const DVec *position, Memory memory, unsigned wanted,
                                   int may_defer, Error *error);
bw_status engine_cuda_finish_forces(Engine *engine, DVec *force, Memory memory, Delivery delivery,
                                    Energies *energies, Error *error);
bw_status engine_cuda_await_forces(Engine *engine, Error *error);

/* ---- run_cuda.cu */

bw_status engine_cuda_start(Engine *engine, StepReport *report, Error *error);
bw_status engine_cuda_advance(Engine *engine, long long steps, StepReport *last, Error *error);
bw_status engine_cuda_time_stages(Engine *engine, long long steps, StageTimes *times, Error *error);

/* ---- minimise_cuda.cu */

bw_status engine_cuda_minimise(Engine *engine, long long cycles, MinimiserReport *report, Error *error);

#endif
