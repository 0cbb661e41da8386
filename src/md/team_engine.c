/* Rank 0's face of a team: an engine that turns calls into orders, and keeps a copy of a recent state in case
 * a rank is lost with its atoms. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "md/team.h"

#define OWN(operation, ...) self->team->engine->ops->operation(self->team->engine, __VA_ARGS__)

/* The state is copied this often, or as much less often as keeps the cost within this share of the time. */
static const double BACKUP_SECONDS = 1, BACKUP_SHARE = 0.005;

typedef struct TeamEngine {
    Engine base;
    Team *team;
    Order next;                    /* its cell and state, with the team's arrays, are the copy */
    double copy_due;               /* on the monotonic clock */
    int lacks_state, lacks_forces; /* of other ranks' atoms */
} TeamEngine;

static TeamEngine *team_engine(const Engine *engine)
{
    return (TeamEngine *)engine;
}

static int has_failed(const TeamEngine *self)
{
    return self->team->work->failure.status != BW_OK;
}

static bw_status failure(const TeamEngine *self, Error *error)
{
    if (has_failed(self))
        *error = self->team->work->failure;
    return self->team->work->failure.status;
}

static bw_status gather(Engine *engine, int with_forces, Error *error)
{
    TeamEngine *self = team_engine(engine);
    Order order = {.call = CALL_GATHER, .flags = with_forces && self->lacks_forces};
    TRY(failure(self, error));
    if (self->lacks_state || order.flags)
        TRY(team_order(self->team, &order, NULL, error));
    self->lacks_state = 0;
    self->lacks_forces &= !with_forces;
    return BW_OK;
}

bw_status team_engine_gather(Team *team, Error *error)
{
    return team->leader && !has_failed(team->leader) ? gather(&team->leader->base, 1, error) : BW_OK;
}

static bw_status copy_state(TeamEngine *self, Error *error)
{
    const double start = monotonic_seconds();
    if (start < self->copy_due)
        return BW_OK;
    TRY(gather(&self->base, 0, error));
    TRY(OWN(get_positions, self->team->position, MEMORY_HOST, error));
    TRY(OWN(get_velocities, self->team->velocity, MEMORY_HOST, error));
    TRY(OWN(get_references, self->team->reference, error));
    TRY(OWN(get_cell, &self->next.cell, error));
    TRY(OWN(get_state, &self->next.state, error));
    if (self->team->settings.boost.gamd)
        TRY(OWN(get_gamd, &self->next.gamd, error));
    const double now = monotonic_seconds();
    self->copy_due = now + fmax(BACKUP_SECONDS, (now - start) / BACKUP_SHARE);
    return BW_OK;
}

static bw_status compute(Engine *engine, Call call, long long count, unsigned flags, Outcome *outcome,
                         Error *error)
{
    TeamEngine *self = team_engine(engine);
    const int takes_steps = call == CALL_ADVANCE || call == CALL_TIME_STAGES;
    TRY(takes_steps ? failure(self, error) : gather(engine, 0, error));
    TRY(copy_state(self, error));
    Order order = self->next;
    order.call = call;
    order.count = count;
    order.flags = flags;
    self->next.changed = 0;
    self->lacks_state |= takes_steps && count > 0;
    self->lacks_forces = call == CALL_ADVANCE && flags;
    if (call == CALL_START)
        self->copy_due = 0; /* the copy's velocities are half a step ahead of those that steps begin with */
    return team_order(self->team, &order, outcome, error);
}

/* The others hear of a change with the next order, by way of a new copy. */
static bw_status changed(TeamEngine *self, unsigned what, bw_status status)
{
    /* Even a refused array makes a GPU sort its atoms anew, as a new state does. */
    self->next.changed |= status == BW_OK ? what : CHANGED_STATE;
    self->copy_due = 0;
    return status;
}

#define CHANGE(what, operation, ...)                                                                         \
    TeamEngine *self = team_engine(engine);                                                                  \
    TRY(gather(engine, 0, error));                                                                           \
    return changed(self, what, OWN(operation, __VA_ARGS__))

static bw_status set_positions(Engine *engine, const DVec *position, Memory memory, Error *error)
{
    CHANGE(CHANGED_POSITIONS, set_positions, position, memory, error);
}

static bw_status set_velocities(Engine *engine, const DVec *velocity, Memory memory, Error *error)
{
    CHANGE(CHANGED_VELOCITIES, set_velocities, velocity, memory, error);
}

static bw_status set_cell(Engine *engine, const Cell *cell, Error *error)
{
    /* Wrapped atoms may be joined anew. */
    CHANGE(CHANGED_CELL | CHANGED_POSITIONS, set_cell, cell, error);
}

static bw_status set_references(Engine *engine, const DVec *reference, Error *error)
{
    CHANGE(CHANGED_REFERENCES, set_references, reference, error);
}

static bw_status set_state(Engine *engine, const DynamicsState *state, Error *error)
{
    CHANGE(CHANGED_STATE, set_state, state, error);
}

static bw_status set_gamd(Engine *engine, const GamdState *gamd, Error *error)
{
    CHANGE(CHANGED_GAMD, set_gamd, gamd, error);
}

static bw_status set_lambdas(Engine *engine, const Lambdas *lambdas, Error *error)
{
    TeamEngine *self = team_engine(engine);
    TRY(gather(engine, 0, error));
    self->team->settings.alchemy.lambdas = *lambdas;
    return changed(self, CHANGED_LAMBDAS, OWN(set_lambdas, lambdas, error));
}

static bw_status reload_parameters(Engine *engine, Error *error)
{
    CHANGE(CHANGED_PARAMETERS, reload_parameters, error);
}

static bw_status set_temperature(Engine *engine, double kelvin, Error *error)
{
    team_engine(engine)->next.temperature = kelvin;
    CHANGE(CHANGED_TEMPERATURE, set_temperature, kelvin, error);
}

static bw_status checkpoint(Engine *engine, Error *error)
{
    if (has_failed(team_engine(engine)))
        return BW_OK;
    CHANGE(CHANGED_CHECKPOINT, checkpoint, error);
}

static bw_status set_stream(Engine *engine, void *cuda_stream, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    return OWN(set_stream, cuda_stream, error);
}

static bw_status read_copy(const TeamEngine *self, const DVec *copy, DVec *to, Memory memory, Error *error)
{
    if (memory != MEMORY_HOST)
        return failure(self, error);
    memcpy(to, copy, (size_t)self->team->topology->atom_count * sizeof *to);
    return BW_OK;
}

static bw_status get_positions(Engine *engine, DVec *position, Memory memory, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    if (has_failed(self))
        return read_copy(self, self->team->position, position, memory, error);
    TRY(gather(engine, 0, error));
    return OWN(get_positions, position, memory, error);
}

static bw_status get_given_positions(Engine *engine, DVec *position, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    TRY(gather(engine, 0, error));
    return OWN(get_given_positions, position, error);
}

static bw_status get_velocities(Engine *engine, DVec *velocity, Memory memory, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    if (has_failed(self))
        return read_copy(self, self->team->velocity, velocity, memory, error);
    TRY(gather(engine, 0, error));
    return OWN(get_velocities, velocity, memory, error);
}

/* Every rank has the references, the cell, the scalars, the Born radii and the NMR log whole. */
static bw_status get_references(Engine *engine, DVec *reference, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    for (int r = 0; has_failed(self) && r < self->team->topology->restraint_count; r++)
        reference[r] = self->team->reference[r];
    return has_failed(self) ? BW_OK : OWN(get_references, reference, error);
}

static bw_status get_cell(Engine *engine, Cell *cell, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    *cell = self->next.cell;
    return has_failed(self) ? BW_OK : OWN(get_cell, cell, error);
}

static bw_status get_state(Engine *engine, DynamicsState *state, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    *state = self->next.state;
    return has_failed(self) ? BW_OK : OWN(get_state, state, error);
}

static bw_status get_gamd(Engine *engine, GamdState *gamd, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    *gamd = self->next.gamd;
    return has_failed(self) ? BW_OK : OWN(get_gamd, gamd, error);
}

static bw_status get_alchemy_report(Engine *engine, AlchemyReport *report, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    TRY(failure(self, error));
    return OWN(get_alchemy_report, report, error);
}

static bw_status get_born_radii(Engine *engine, double *radii, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    TRY(failure(self, error));
    return OWN(get_born_radii, radii, error);
}

static bw_status get_nmr_rows(Engine *engine, int first, int count, double *rows, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    TRY(failure(self, error));
    return OWN(get_nmr_rows, first, count, rows, error);
}

static bw_status get_forces(Engine *engine, DVec *force, Memory memory, Delivery delivery, Error *error)
{
    const TeamEngine *self = team_engine(engine);
    TRY(gather(engine, 1, error));
    return OWN(get_forces, force, memory, delivery, error);
}

static bw_status evaluate(Engine *engine, unsigned wanted, Energies *energies, Error *error)
{
    Outcome outcome = {0};
    TRY(compute(engine, CALL_EVALUATE, 0, wanted, &outcome, error));
    if (energies)
        *energies = outcome.energies;
    return BW_OK;
}

static bw_status start(Engine *engine, StepReport *report, Error *error)
{
    Outcome outcome = {0};
    TRY(compute(engine, CALL_START, 0, 0, &outcome, error));
    *report = outcome.step;
    return BW_OK;
}

static bw_status advance(Engine *engine, long long steps, StepReport *last, Error *error)
{
    Outcome outcome = {0};
    TRY(compute(engine, CALL_ADVANCE, steps, last != NULL, &outcome, error));
    if (last)
        *last = outcome.step;
    return BW_OK;
}

static bw_status minimise(Engine *engine, long long cycles, MinimiserReport *report, Error *error)
{
    Outcome outcome = {0};
    TRY(compute(engine, CALL_MINIMISE, cycles, 0, &outcome, error));
    *report = outcome.minimum;
    return BW_OK;
}

static bw_status time_stages(Engine *engine, long long steps, StageTimes *times, Error *error)
{
    Outcome outcome = {0};
    TRY(compute(engine, CALL_TIME_STAGES, steps, 0, &outcome, error));
    *times = outcome.stages;
    return BW_OK;
}

static size_t device_bytes(const Engine *engine)
{
    return team_engine(engine)->team->device_bytes;
}

/* The other ranks keep their engines until the next load, since they may not be serving. */
static void destroy(Engine *engine)
{
    Team *team = team_engine(engine)->team;
    if (team->engine)
        team->engine->ops->destroy(team->engine);
    team->engine = NULL;
    team->leader = NULL;
    free(engine);
}

bw_status team_engine_create(Team *team, const EngineInput *input, Engine **engine, Error *error)
{
    static const EngineOps OPS = {.destroy = destroy,
                                  .set_positions = set_positions,
                                  .get_positions = get_positions,
                                  .get_given_positions = get_given_positions,
                                  .set_velocities = set_velocities,
                                  .get_velocities = get_velocities,
                                  .set_cell = set_cell,
                                  .get_cell = get_cell,
                                  .set_references = set_references,
                                  .get_references = get_references,
                                  .set_state = set_state,
                                  .get_state = get_state,
                                  .reload_parameters = reload_parameters,
                                  .set_temperature = set_temperature,
                                  .set_stream = set_stream,
                                  .evaluate = evaluate,
                                  .get_forces = get_forces,
                                  .get_born_radii = get_born_radii,
                                  .get_nmr_rows = get_nmr_rows,
                                  .start = start,
                                  .advance = advance,
                                  .gather = gather,
                                  .checkpoint = checkpoint,
                                  .minimise = minimise,
                                  .time_stages = time_stages,
                                  .device_bytes = device_bytes,
                                  .set_gamd = set_gamd,
                                  .get_gamd = get_gamd,
                                  .set_lambdas = set_lambdas,
                                  .get_alchemy_report = get_alchemy_report};
    *engine = NULL;
    if (team->leader)
        return FAIL(error, BW_ERROR_ORDER, "a team works for one context at a time; destroy the other first");
    TeamEngine *self = team->leader = allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    *self = (TeamEngine){.base = {&OPS}, .team = team};
    const bw_status status = team_load(team, input, error);
    if (status == BW_OK)
        *engine = &self->base;
    else
        destroy(&self->base);
    return status;
}
