/* The public interface: distributed contexts. Each has a team of its own. In a call, rank 0 collects the
 * atoms and makes a serial host's call, which the others serve. It then tells them the outcome, and hands the
 * forces out. */
#include <stdlib.h>
#include <string.h>

#include "bornwald_team.h"
#include "bridge/arguments.h"
#include "bridge/handles.h"

/* What every rank learns of a call. */
typedef struct Reply {
    Error error;
    int atom_count;
    int known; /* BW_WANT_ENERGY and BW_WANT_VIRIAL */
    double energies[BW_ENERGY_COUNT], virial[9];
} Reply;

struct bw_distributed {
    Team *team;
    int device;
    Reply reply;
    DVec *passed; /* positions or forces in the host's order: this rank's, and on rank 0 all ranks' */

    /* On rank 0. */
    bw_context *context;
    int *passed_atom;
    int *holder; /* in the system's order, as are the next two: the rank that passed the atom */
    DVec *position, *force;
};

/* What a rank brings to a call. */
typedef struct Request {
    int64_t flags, count;
} Request;

/* The flags of a request that is not for forces. */
static const int64_t SETS_CELL = -1;

static const char COMPUTE[] = "bw_distributed_compute";

/* Begins a call that `status` says whether this rank can make, and gives it all ranks' requests. */
static bw_status meet(bw_distributed *self, const char *call, bw_status status, Request *request,
                      Error *error)
{
    Comm *comm = self->team->comm;
    self->reply.known = 0;
    comm->timeout = 0; /* the host's own work may take any time */
    TRY(comm_agree(comm, status, error));
    comm->timeout = self->team->timeout;
    TRY(comm_share(comm, request, sizeof *request, error));
    for (int rank = 1; rank < comm->size; rank++) {
        if ((request[rank].flags == SETS_CELL) != (request[0].flags == SETS_CELL))
            return FAIL(
                error, BW_ERROR_ORDER,
                "of ranks 0 and %d, one calls bw_distributed_set_cell and the other %s; all must make "
                "the same calls",
                rank, COMPUTE);
        if (request[rank].flags != request[0].flags)
            return FAIL(error, BW_ERROR_ARGUMENT,
                        "%s: flags is %d on rank 0 and %d on rank %d, without BW_ADD_FORCES; only that bit "
                        "may differ",
                        call, (int)request[0].flags, (int)request[rank].flags, rank);
    }
    return BW_OK;
}

/* Rank 0 calls it after its work, which ended with `status`, and the others at once. All return that status.
 */
static bw_status serve_and_reply(bw_distributed *self, bw_status status, Error *error)
{
    Team *team = self->team;
    Reply *reply = &self->reply;
    if (status != BW_OK)
        reply->error = *error;
    reply->error.status = status;
    status = team->comm->rank == 0 ? bw_team_dismiss(team, error) : bw_team_serve(team, self->device, error);
    if (status == BW_OK)
        status = comm_broadcast(team->comm, reply, sizeof *reply, 0, error);
    if (status != BW_OK) {
        reply->known = 0;
        comm_fail(team->comm, error); /* which ends the others' waits */
        return status;
    }
    if (reply->error.status != BW_OK)
        *error = reply->error;
    return reply->error.status;
}

static bw_status create_context(bw_distributed *self, const bw_system *system, const bw_options *options,
                                const double *cell, Error *error)
{
    if (!system || !options)
        return FAIL(error, BW_ERROR_ARGUMENT, "bw_distributed_create: %s is NULL on rank 0",
                    system ? "options" : "system");
    bw_options shared = *options;
    shared.team = self->team;
    self->reply.atom_count = system->topology.atom_count;
    return bw_context_create(system, &shared, cell, self->device, &self->context, error);
}

/* With room for one atom too many; see collect. */
static bw_status allocate_arrays(bw_distributed *self, Error *error)
{
    const size_t atoms = (size_t)self->reply.atom_count + 1;
    if (!(self->passed = allocate(self->context ? 3 * atoms : atoms, sizeof(DVec), error)))
        return BW_ERROR_MEMORY;
    if (!self->context)
        return BW_OK;
    if (!(self->passed_atom = allocate(2 * atoms, sizeof(int), error)))
        return BW_ERROR_MEMORY;
    self->holder = self->passed_atom + atoms;
    self->position = self->passed + atoms;
    self->force = self->position + atoms;
    return BW_OK;
}

static bw_status set_up(bw_distributed *self, Comm *parent, const bw_system *system,
                        const bw_options *options, const double *cell, Error *error)
{
    Comm *comm = NULL;
    TRY(comm_split(parent, 0, &comm, error));
    TRY(team_create(comm, &self->team, error));
    self->team->expects_orders = 1; /* it serves only within calls */
    TRY(serve_and_reply(self, comm->rank == 0 ? create_context(self, system, options, cell, error) : BW_OK,
                        error));
    return comm_agree(comm, allocate_arrays(self, error), error);
}

bw_status bw_distributed_create(bw_team *team, const bw_system *system, const bw_options *options,
                                const double *cell, int device, bw_distributed **distributed, bw_error *error)
{
    ALLOW_NULL(error);
    if (distributed)
        *distributed = NULL;
    REQUIRE(team);
    if (team->local)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: the team must be one of MPI ranks, not a local one",
                    __func__);
    bw_distributed *self = NULL;
    bw_status status = BW_OK;
    if (!distributed)
        status = FAIL(error, BW_ERROR_ARGUMENT, "%s: distributed is NULL", __func__);
    else if (!(self = allocate(1, sizeof *self, error)))
        status = BW_ERROR_MEMORY;
    team->comm->timeout = 0;
    status = comm_agree(team->comm, status, error);
    if (status == BW_OK && self) {
        self->device = device;
        status = set_up(self, team->comm, system, options, cell, error);
    }
    if (status == BW_OK && self)
        *distributed = self;
    else
        bw_distributed_destroy(self);
    return status;
}

void bw_distributed_destroy(bw_distributed *distributed)
{
    if (!distributed)
        return;
    bw_context_destroy(distributed->context);
    bw_team_destroy(distributed->team);
    free(distributed->passed);
    free(distributed->passed_atom);
    free(distributed);
}

bw_status bw_distributed_set_cell(bw_distributed *distributed, const double *cell, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(distributed);
    Request request[MAX_RANKS];
    request[distributed->team->comm->rank] = (Request){SETS_CELL, 0};
    TRY(meet(distributed, __func__, BW_OK, request, error));
    bw_context *context = distributed->context;
    return serve_and_reply(distributed, context ? bw_context_set_cell(context, cell, error) : BW_OK, error);
}

/* The atoms that one rank passes. Their numbers count from `first`. */
typedef struct HostAtoms {
    int count, first;
    const int *atom;
    const DVec *position;
    DVec *force;
} HostAtoms;

static bw_status check_atoms(const HostAtoms *own, int atom_count, int flags, Error *error)
{
    if (flags < 0 || (flags & BW_ON_DEVICE))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: flags is %d; it takes those of bw_context_compute, less BW_ON_DEVICE", COMPUTE,
                    flags);
    if (own->count < 0)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: count is %d; it cannot be negative", COMPUTE, own->count);
    if (own->count > 0 && !(own->atom && own->position && own->force))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: count is %d, but atoms, positions or forces is NULL",
                    COMPUTE, own->count);
    for (int k = 0; k < own->count; k++) {
        const DVec *position = &own->position[k];
        if (own->atom[k] < own->first || own->atom[k] - own->first >= atom_count)
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: there is no atom %d; the numbers go from %d to %d",
                        COMPUTE, own->atom[k], own->first, atom_count - 1 + own->first);
        if (!isfinite(position->x) || !isfinite(position->y) || !isfinite(position->z))
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: atom %d is at %g, %g, %g; a position must be finite",
                        COMPUTE, own->atom[k], position->x, position->y, position->z);
    }
    return BW_OK;
}

typedef enum Direction {
    TO_RANK_0,
    FROM_RANK_0
} Direction;

/* Moves items between each rank's `own` and rank 0's `all`, where those of rank r begin at start[r]. */
static bw_status pass(Comm *comm, Direction direction, const size_t *start, size_t item_bytes,
                      const void *own, void *all, Error *error)
{
    Parcels mine = {.data = (char *)own}, whole = {.data = all};
    for (int rank = 1; rank <= comm->size; rank++) {
        mine.start[rank] = (start[comm->rank + 1] - start[comm->rank]) * item_bytes;
        whole.start[rank] = comm->rank == 0 ? start[rank] * item_bytes : 0;
    }
    return direction == TO_RANK_0 ? comm_exchange(comm, &mine, &whole, error)
                                  : comm_exchange(comm, &whole, &mine, error);
}

/* Fills `start`. It leaves out all but the first of any atoms too many, since one is enough to show a repeat.
 */
static bw_status collect(bw_distributed *self, const HostAtoms *own, const Request *request, size_t *start,
                         Error *error)
{
    Comm *comm = self->team->comm;
    const size_t room = (size_t)self->reply.atom_count + 1;
    for (int rank = 0; rank < comm->size; rank++) {
        const size_t end = start[rank] + (size_t)request[rank].count;
        start[rank + 1] = end < room ? end : room;
    }
    TRY(pass(comm, TO_RANK_0, start, sizeof(int), own->atom, self->passed_atom, error));
    return pass(comm, TO_RANK_0, start, sizeof(DVec), own->position, self->passed, error);
}

/* On rank 0. */
static bw_status put_in_order(bw_distributed *self, const size_t *start, int first, Error *error)
{
    const int atom_count = self->reply.atom_count;
    for (int atom = 0; atom < atom_count; atom++)
        self->holder[atom] = -1;
    for (int rank = 0; rank < self->team->comm->size; rank++)
        for (size_t k = start[rank]; k < start[rank + 1]; k++) {
            const int atom = self->passed_atom[k] - first;
            if (self->holder[atom] >= 0)
                return FAIL(error, BW_ERROR_ARGUMENT,
                            "%s: atom %d is passed by rank %d and again by rank %d; pass each atom once, and "
                            "no ghosts",
                            COMPUTE, atom + first, self->holder[atom], rank);
            self->holder[atom] = rank;
            self->position[atom] = self->passed[k];
        }
    for (int atom = 0; atom < atom_count; atom++)
        if (self->holder[atom] < 0)
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: no rank passes atom %d; they have %zu of the %d atoms",
                        COMPUTE, atom + first, start[self->team->comm->size], atom_count);
    return BW_OK;
}

/* On rank 0. Leaves the forces in `passed`. */
static bw_status evaluate(bw_distributed *self, const size_t *start, int first, int flags, Error *error)
{
    Reply *reply = &self->reply;
    TRY(put_in_order(self, start, first, error));
    TRY(bw_context_compute(self->context, reply->atom_count, (const double *)self->position,
                           (double *)self->force, flags, error));
    if (flags & BW_WANT_ENERGY)
        TRY(bw_context_get_energies(self->context, BW_ENERGY_COUNT, reply->energies, error));
    if (flags & BW_WANT_VIRIAL)
        TRY(bw_context_get_virial(self->context, reply->virial, error));
    reply->known = flags & (BW_WANT_ENERGY | BW_WANT_VIRIAL);
    for (int k = 0; k < reply->atom_count; k++)
        self->passed[k] = self->force[self->passed_atom[k] - first];
    return BW_OK;
}

static bw_status compute(bw_distributed *self, const HostAtoms *own, int flags, Error *error)
{
    Comm *comm = self->team->comm;
    const int shared_flags = flags & ~BW_ADD_FORCES;
    Request request[MAX_RANKS];
    size_t start[MAX_RANKS + 1] = {0};
    request[comm->rank] = (Request){shared_flags, own->count};
    TRY(meet(self, COMPUTE, check_atoms(own, self->reply.atom_count, flags, error), request, error));
    TRY(collect(self, own, request, start, error));
    TRY(serve_and_reply(self, self->context ? evaluate(self, start, own->first, shared_flags, error) : BW_OK,
                        error));
    DVec *force = self->context ? self->force : self->passed;
    TRY(pass(comm, FROM_RANK_0, start, sizeof(DVec), force, self->passed, error));
    for (int k = 0; k < own->count; k++)
        own->force[k] = flags & BW_ADD_FORCES ? dvec_add(own->force[k], force[k]) : force[k];
    return BW_OK;
}

bw_status bw_distributed_compute(bw_distributed *distributed, int count, const int *atoms,
                                 const double *positions, double *forces, int flags, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(distributed);
    return compute(distributed, &(HostAtoms){count, 0, atoms, (const DVec *)positions, (DVec *)forces}, flags,
                   error);
}

bw_status bw_distributed_compute_fortran(bw_distributed *distributed, int count, const int *atoms,
                                         const double *positions, double *forces, int flags, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(distributed);
    return compute(distributed, &(HostAtoms){count, 1, atoms, (const DVec *)positions, (DVec *)forces}, flags,
                   error);
}

#define REQUIRE_WANTED(flag)                                                                                 \
    do {                                                                                                     \
        if (!(distributed->reply.known & (flag)))                                                            \
            return FAIL(error, BW_ERROR_ORDER, "%s: call %s with %s first", __func__, COMPUTE, #flag);       \
    } while (0)

bw_status bw_distributed_get_energies(const bw_distributed *distributed, int count, double *energies,
                                      bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(distributed);
    REQUIRE(energies);
    REQUIRE_RELEASED_COUNT(count, FIRST_ENERGY_COUNT, BW_ENERGY_COUNT);
    REQUIRE_WANTED(BW_WANT_ENERGY);
    memcpy(energies, distributed->reply.energies, (size_t)count * sizeof *energies);
    return BW_OK;
}

bw_status bw_distributed_get_virial(const bw_distributed *distributed, double *virial, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(distributed);
    REQUIRE(virial);
    REQUIRE_WANTED(BW_WANT_VIRIAL);
    memcpy(virial, distributed->reply.virial, sizeof distributed->reply.virial);
    return BW_OK;
}

bw_status bw_distributed_get_context(const bw_distributed *distributed, bw_context **context, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(distributed);
    REQUIRE(context);
    *context = distributed->context;
    if (!*context)
        return FAIL(error, BW_ERROR_ORDER, "%s: this is rank %d of the team, and the call is for rank 0",
                    __func__, distributed->team->comm->rank);
    return BW_OK;
}
