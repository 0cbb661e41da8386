#include "comm/mpi/comm_mpi.h"

#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

/* MPI counts in int. */
static const size_t PIECE_BYTES = (size_t)1 << 30;

/* In the order of posting. */
typedef struct Pending {
    MPI_Request *request;
    long long *number; /* of the message that each is a piece of */
    int count, capacity;
} Pending;

typedef struct MpiComm {
    Comm base;
    MPI_Comm handle;
    double alert_seconds; /* for which a wait does not sleep */
    Pending pending;
} MpiComm;

static bw_status checked(int code, Error *error)
{
    if (code == MPI_SUCCESS)
        return BW_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (MPI_Error_string(code, text, &length) != MPI_SUCCESS)
        return FAIL(error, BW_ERROR_COMMUNICATION, "MPI failed with code %d", code);
    return FAIL(error, BW_ERROR_COMMUNICATION, "MPI failed: %s", text);
}

static size_t piece(size_t bytes, size_t done)
{
    return bytes - done < PIECE_BYTES ? bytes - done : PIECE_BYTES;
}

/* MPI's own waits spin. This one gives way to other processes, and sleeps once it has lasted for longer than
 * a step does, or soon if ranks outnumber cores. */
static bw_status complete(Comm *comm, MPI_Request *requests, int count, Error *error)
{
    static const struct timespec NAP = {0, 100000};
    const double start = MPI_Wtime();
    const int had_failed = comm->has_failed;
    comm->has_failed = 1;
    for (;;) {
        int is_done = 0;
        TRY(checked(MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE), error));
        if (is_done)
            break;
        const double waited = MPI_Wtime() - start;
        if (comm->timeout > 0 && waited > comm->timeout)
            return FAIL(error, BW_ERROR_COMMUNICATION,
                        "a rank has not answered for %g s, so it or its network has failed. "
                        "BORNWALD_MPI_TIMEOUT sets this limit.",
                        comm->timeout);
        if (comm->timeout > 0 && waited > comm->grace && comm->is_stopping && comm->is_stopping())
            return FAIL(error, BW_ERROR_COMMUNICATION,
                        "a rank has died or does not answer, and the job is being stopped");
        if (waited < ((const MpiComm *)comm)->alert_seconds)
            sched_yield();
        else
            nanosleep(&NAP, NULL);
    }
    comm->has_failed = had_failed;
    return BW_OK;
}

/* The analyser takes only MPI_Wait as the end of a request. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
static bw_status broadcast(Comm *comm, void *data, size_t bytes, int root, Error *error)
{
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        MPI_Request request = MPI_REQUEST_NULL;
        TRY(checked(MPI_Ibcast((char *)data + done, (int)piece(bytes, done), MPI_BYTE, root,
                               ((MpiComm *)comm)->handle, &request),
                    error));
        TRY(complete(comm, &request, 1, error));
    }
    return BW_OK;
}

static bw_status sum(Comm *comm, int64_t *values, size_t count, Error *error)
{
    const size_t bytes = count * sizeof *values;
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        MPI_Request request = MPI_REQUEST_NULL;
        TRY(checked(MPI_Iallreduce(MPI_IN_PLACE, (char *)values + done,
                                   (int)(piece(bytes, done) / sizeof *values), MPI_UINT64_T, MPI_SUM,
                                   ((MpiComm *)comm)->handle, &request),
                    error));
        TRY(complete(comm, &request, 1, error));
    }
    return BW_OK;
}

static bw_status barrier(Comm *comm, Error *error)
{
    MPI_Request request = MPI_REQUEST_NULL;
    TRY(checked(MPI_Ibarrier(((MpiComm *)comm)->handle, &request), error));
    return complete(comm, &request, 1, error);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static bw_status reserve_request(Pending *pending, Error *error)
{
    if (pending->count < pending->capacity)
        return BW_OK;
    const int capacity = 2 * pending->capacity + 64;
    MPI_Request *request = realloc((void *)pending->request, (size_t)capacity * sizeof(MPI_Request));
    if (request)
        pending->request = request;
    long long *number = request ? realloc(pending->number, (size_t)capacity * sizeof *number) : NULL;
    if (!number)
        return FAIL(error, BW_ERROR_MEMORY, "out of memory for %d messages", capacity);
    pending->number = number;
    pending->capacity = capacity;
    return BW_OK;
}

static bw_status post(Comm *comm, const Message *message, Error *error)
{
    MpiComm *self = (MpiComm *)comm;
    Pending *pending = &self->pending;
    for (size_t done = 0; done < message->bytes; done += PIECE_BYTES) {
        TRY(reserve_request(pending, error));
        char *data = (char *)message->data + done;
        const int bytes = (int)piece(message->bytes, done);
        MPI_Request *request = &pending->request[pending->count];
        TRY(checked(message->is_send
                        ? MPI_Isend(data, bytes, MPI_BYTE, message->peer, 0, self->handle, request)
                        : MPI_Irecv(data, bytes, MPI_BYTE, message->peer, 0, self->handle, request),
                    error));
        pending->number[pending->count++] = comm->posted;
    }
    return BW_OK;
}

static int count_before(const Pending *pending, long long number)
{
    int count = 0;
    while (count < pending->count && pending->number[count] < number)
        count++;
    return count;
}

static bw_status wait_for(Comm *comm, Batch batch, Error *error)
{
    Pending *pending = &((MpiComm *)comm)->pending;
    const int first = count_before(pending, batch.first), count = count_before(pending, batch.end) - first;
    if (count == 0)
        return BW_OK;
    const bw_status status = complete(comm, pending->request + first, count, error);
    pending->count -= count;
    for (int k = first; k < pending->count; k++) {
        pending->request[k] = pending->request[k + count];
        pending->number[k] = pending->number[k + count];
    }
    return status;
}

/* Requests that this completes become null, and a wait for them returns at once. */
static bw_status progress(Comm *comm, int *is_done, Error *error)
{
    const Pending *pending = &((MpiComm *)comm)->pending;
    if (pending->count == 0)
        return BW_OK;
    return checked(MPI_Testall(pending->count, pending->request, is_done, MPI_STATUSES_IGNORE), error);
}

static void abort_job(Comm *comm, int exit_status, const char *message)
{
    (void)comm;
    if (message)
        (void)fprintf(stderr, "bornwald: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, exit_status);
    _Exit(exit_status);
}

static void destroy(Comm *comm)
{
    MpiComm *self = (MpiComm *)comm;
    int is_over = 1;
    if (MPI_Finalized(&is_over) == MPI_SUCCESS && !is_over && !comm->has_failed)
        (void)MPI_Comm_free(&self->handle);
    free((void *)self->pending.request);
    free(self->pending.number);
    free(self);
}

static bw_status split(Comm *comm, int colour, Comm **part, Error *error);

static const CommOps OPS = {destroy, split, broadcast, sum, post, wait_for, progress, NULL, abort_job};

/* Takes over `handle`. */
static bw_status wrap(MPI_Comm handle, const Comm *place, Comm **comm, Error *error)
{
    MpiComm *self = allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    self->base = *place;
    self->base.ops = &OPS;
    self->handle = handle;
    self->alert_seconds = place->node_size > sysconf(_SC_NPROCESSORS_ONLN) ? 2e-4 : 2e-2;
    bw_status status = checked(MPI_Comm_set_errhandler(handle, MPI_ERRORS_RETURN), error);
    if (status == BW_OK)
        status = checked(MPI_Comm_rank(handle, &self->base.rank), error);
    if (status == BW_OK)
        status = checked(MPI_Comm_size(handle, &self->base.size), error);
    if (status == BW_OK)
        *comm = &self->base;
    else
        destroy(&self->base);
    return status;
}

static bw_status split(Comm *comm, int colour, Comm **part, Error *error)
{
    MPI_Comm handle = MPI_COMM_NULL;
    TRY(barrier(comm, error));
    TRY(checked(MPI_Comm_split(((MpiComm *)comm)->handle, colour, comm->rank, &handle), error));
    return wrap(handle, comm, part, error);
}

/* BORNWALD_MPI_DEVICE_BUFFERS is for a library that cannot be asked, or whose support is slow. */
static int takes_device_memory(void)
{
    const char *wish = getenv("BORNWALD_MPI_DEVICE_BUFFERS");
    if (wish && *wish)
        return strcmp(wish, "0") != 0;
#ifdef MPIX_CUDA_AWARE_SUPPORT
    return MPIX_Query_cuda_support();
#else
    return 0;
#endif
}

static bw_status adopt(MPI_Comm theirs, Comm **comm, Error *error)
{
    Comm place = {.takes_device_memory = takes_device_memory()};
    MPI_Comm node = MPI_COMM_NULL, handle = MPI_COMM_NULL;
    TRY(checked(MPI_Comm_split_type(theirs, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node), error));
    TRY(checked(MPI_Comm_rank(node, &place.node_rank), error));
    TRY(checked(MPI_Comm_size(node, &place.node_size), error));
    TRY(checked(MPI_Comm_free(&node), error));
    TRY(checked(MPI_Comm_dup(theirs, &handle), error));
    return wrap(handle, &place, comm, error);
}

bw_status comm_mpi_check_running(Error *error)
{
    int has_started = 0, is_over = 0;
    TRY(checked(MPI_Initialized(&has_started), error));
    TRY(checked(MPI_Finalized(&is_over), error));
    if (!has_started || is_over)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "MPI is not running: call this between MPI_Init and MPI_Finalize");
    return BW_OK;
}

bw_status comm_mpi_adopt(int handle, Comm **comm, Error *error)
{
    TRY(comm_mpi_check_running(error));
    MPI_Comm theirs = MPI_Comm_f2c(handle);
    if (theirs == MPI_COMM_NULL || !theirs)
        return FAIL(error, BW_ERROR_ARGUMENT, "the communicator is MPI_COMM_NULL or not valid");
    return adopt(theirs, comm, error);
}

bw_status comm_mpi_start(int *argc, char ***argv, Comm **world, Error *error)
{
    int provided = 0;
    TRY(checked(MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided), error));
    return adopt(MPI_COMM_WORLD, world, error);
}

void comm_mpi_finish(Comm *world)
{
    Error error = {BW_OK, ""};
    if (barrier(world, &error) != BW_OK)
        abort_job(world, EXIT_FAILURE, error.message);
    destroy(world);
    if (MPI_Finalize() != MPI_SUCCESS)
        (void)fputs("bornwald: warning: MPI did not end cleanly\n", stderr);
}
