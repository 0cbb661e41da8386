/* The ranks that share one system. Each has an engine. The host's calls reach rank 0 alone, which has the
 * others make the same calls by an order; within a call no rank is special.
 *
 * Orders have one Comm and the engines another. So after a rank has announced its failure in the middle of a
 * step, all of them still hear the order to stop. */
#ifndef BW_MD_TEAM_H
#define BW_MD_TEAM_H

#include "domdec/shares.h"
#include "md/engine.h"

typedef enum Call {
    CALL_LOAD,
    CALL_DISMISS,
    CALL_GATHER,
    CALL_EVALUATE,
    CALL_START,
    CALL_ADVANCE,
    CALL_MINIMISE,
    CALL_TIME_STAGES
} Call;

/* What the host has changed on rank 0 since the last order. The other ranks may not have been serving then.
 */
enum {
    CHANGED_POSITIONS = 1 << 0,
    CHANGED_VELOCITIES = 1 << 1,
    CHANGED_REFERENCES = 1 << 2,
    CHANGED_CELL = 1 << 3,
    CHANGED_STATE = 1 << 4,
    CHANGED_PARAMETERS = 1 << 5,
    CHANGED_TEMPERATURE = 1 << 6,
    CHANGED_CHECKPOINT = 1 << 7,
    CHANGED_GAMD = 1 << 8,
    CHANGED_LAMBDAS = 1 << 9 /* in the team's settings */
};

/* With the team's arrays, a whole state. */
typedef struct Order {
    Call call;
    long long count; /* steps, cycles, or the bytes of a topology */
    unsigned flags;  /* `wanted`, with_forces, whether the last step is reported, or whether on a GPU */
    unsigned changed;
    Cell cell;
    DynamicsState state;
    GamdState gamd;
    double temperature, timeout;
} Order;

/* What a call returns. */
typedef struct Outcome {
    Energies energies;
    StepReport step;
    MinimiserReport minimum;
    StageTimes stages;
} Outcome;

typedef struct bw_team {
    Comm *comm, *work;
    Shares shares;
    Engine *engine;
    const Topology *topology;
    DVec *position, *velocity, *reference;
    double timeout;            /* seconds; from BORNWALD_MPI_TIMEOUT on rank 0 */
    int (*stop_signal)(void);  /* of this rank; or NULL */
    void (*heed_signal)(int);  /* of any rank; or NULL */
    size_t device_bytes;       /* the most that a rank holds */
    int expects_orders;        /* so that a wait for one has a time limit too */
    struct TeamEngine *leader; /* on rank 0, while a context uses the team */
    struct LocalTeam *local;   /* on rank 0, if the others are its threads */

    /* On the other ranks. */
    void *packed;
    Topology unpacked; /* its arrays lie in `packed` */
    Settings settings;
} Team;

BW_BEGIN_C

/* Every rank calls it. It takes over `comm`, also if it fails. */
bw_status team_create(Comm *comm, Team **team, Error *error);
void team_destroy(Team *team);

/* Rank 0. The engine has the interface of one that works alone. Only its calls that compute need the other
 * ranks. If one of those fails, so does the call, and the engine then holds an earlier, good state. */
bw_status team_engine_create(Team *team, const EngineInput *input, Engine **engine, Error *error);
/* Rank 0, before it dismisses the others: fetches what the engine, if there is one, may be asked for. */
bw_status team_engine_gather(Team *team, Error *error);
/* Rank 0: makes team_serve return. */
bw_status team_dismiss(Team *team, Error *error);
/* The others: carries out orders until it is dismissed. It fails only if a rank is lost. */
bw_status team_serve(Team *team, int device, Error *error);

/* For team_engine.c: makes all ranks' engines, or has them carry out an order. */
bw_status team_load(Team *team, const EngineInput *input, Error *error);
bw_status team_order(Team *team, Order *order, Outcome *outcome, Error *error);

BW_END_C

#endif
