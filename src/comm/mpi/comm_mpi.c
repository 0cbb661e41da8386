#include "comm/mpi/comm_mpi.h"

#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "comm/mpi/nccl_carrier.h"
#include "comm/mpi/probes.h"

/* MPI counts in int. */
static const size_t PIECE_BYTES = (size_t)1 << 30;

enum {
    TAG_PARCEL,
    TAG_FAILURE
};

typedef struct MpiComm {
    Comm base;
    MPI_Comm handle;
    double alert_seconds; /* for which a wait does not sleep */
    Error notice;         /* of this rank's failure; sends that nobody waits for read it */
    /* Sums pass through it, since a collective that is given up cannot be cancelled. */
    int64_t *words;
    size_t word_capacity;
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
    for (const double start = MPI_Wtime();;) {
        int is_done = 0;
        TRY(checked(MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE), error));
        if (is_done)
            return BW_OK;
        const double waited = MPI_Wtime() - start;
        TRY(comm_watch(comm, waited, error));
        if (waited < ((const MpiComm *)comm)->alert_seconds)
            sched_yield();
        else
            nanosleep(&NAP, NULL);
    }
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
    MpiComm *self = (MpiComm *)comm;
    const size_t bytes = count * sizeof *values;
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        const size_t words = piece(bytes, done) / sizeof *values;
        if (words > self->word_capacity) {
            free(self->words);
            self->words = allocate(words, sizeof *values, error);
            self->word_capacity = self->words ? words : 0;
        }
        if (!self->words)
            return BW_ERROR_MEMORY;
        MPI_Request request = MPI_REQUEST_NULL;
        memcpy(self->words, (char *)values + done, words * sizeof *values);
        TRY(checked(MPI_Iallreduce(MPI_IN_PLACE, self->words, (int)words, MPI_UINT64_T, MPI_SUM, self->handle,
                                   &request),
                    error));
        TRY(complete(comm, &request, 1, error));
        memcpy((char *)values + done, self->words, words * sizeof *values);
    }
    return BW_OK;
}

static bw_status barrier(Comm *comm, Error *error)
{
    MPI_Request request = MPI_REQUEST_NULL;
    TRY(checked(MPI_Ibarrier(((MpiComm *)comm)->handle, &request), error));
    return complete(comm, &request, 1, error);
}

/* Posts the piece of each parcel that begins `done` bytes into it. */
static bw_status post_pieces(MpiComm *self, const Parcels *parcels, int is_out, size_t done,
                             MPI_Request *request, int *count, Error *error)
{
    for (int ahead = 0; ahead < self->base.size; ahead++) {
        const int peer = (self->base.rank + ahead) % self->base.size;
        if (parcel_bytes(parcels, peer) <= done)
            continue;
        char *data = parcels->data + parcels->start[peer] + done;
        const int bytes = (int)piece(parcel_bytes(parcels, peer), done);
        TRY(checked(is_out
                        ? MPI_Isend(data, bytes, MPI_BYTE, peer, TAG_PARCEL, self->handle, &request[*count])
                        : MPI_Irecv(data, bytes, MPI_BYTE, peer, TAG_PARCEL, self->handle, &request[*count]),
                    error));
        ++*count;
    }
    return BW_OK;
}

static bw_status exchange(Comm *comm, const Parcels *out, const Parcels *in, Error *error)
{
    for (size_t done = 0;; done += PIECE_BYTES) {
        MPI_Request request[2 * MAX_RANKS];
        int count = 0;
        bw_status status = post_pieces((MpiComm *)comm, in, 0, done, request, &count, error);
        const int receives = count;
        if (status == BW_OK)
            status = post_pieces((MpiComm *)comm, out, 1, done, request, &count, error);
        if (status == BW_OK)
            status = complete(comm, request, count, error);
        /* A late parcel must not land in memory that has been freed by then. */
        for (int k = 0; status != BW_OK && k < receives; k++)
            if (request[k] != MPI_REQUEST_NULL && MPI_Cancel(&request[k]) == MPI_SUCCESS)
                (void)MPI_Request_free(&request[k]);
        if (status != BW_OK || count == 0)
            return status;
    }
}

/* A rank that cannot be told finds out by its time limit. */
static void announce(Comm *comm, const Error *error)
{
    MpiComm *self = (MpiComm *)comm;
    self->notice = *error;
    for (int peer = 0; peer < comm->size; peer++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (peer != comm->rank && MPI_Isend(&self->notice, sizeof self->notice, MPI_BYTE, peer, TAG_FAILURE,
                                            self->handle, &request) == MPI_SUCCESS)
            (void)MPI_Request_free(&request);
    }
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static int hear(Comm *comm, Error *error)
{
    MPI_Comm handle = ((MpiComm *)comm)->handle;
    int has_come = 0;
    return MPI_Iprobe(MPI_ANY_SOURCE, TAG_FAILURE, handle, &has_come, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
           has_come &&
           MPI_Recv(error, sizeof *error, MPI_BYTE, MPI_ANY_SOURCE, TAG_FAILURE, handle, MPI_STATUS_IGNORE) ==
               MPI_SUCCESS;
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
    if (MPI_Finalized(&is_over) == MPI_SUCCESS && !is_over) {
        if (comm->failure.status != BW_OK)
            return; /* unfinished requests may still use its memory */
        (void)MPI_Comm_free(&self->handle);
    }
    free(self->words);
    free(self);
}

static bw_status split(Comm *comm, int colour, Comm **part, Error *error);

static const CommOps OPS = {destroy, split,     broadcast,          sum, exchange, announce,
                            hear,    abort_job, nccl_carrier_create};

/* Takes over `handle`. */
static bw_status wrap(MPI_Comm handle, const Comm *place, Comm **comm, Error *error)
{
    MpiComm *self = allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    self->base = (Comm){.ops = &OPS,
                        .name = "MPI",
                        .node_rank = place->node_rank,
                        .node_size = place->node_size,
                        .takes_device_memory = place->takes_device_memory};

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

static bw_status adopt(MPI_Comm theirs, Comm **comm, Error *error)
{
    Comm place = {.takes_device_memory = mpi_takes_device_memory()};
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

int comm_mpi_handle(const Comm *comm)
{
    return MPI_Comm_c2f(((const MpiComm *)comm)->handle);
}

bw_status comm_mpi_start(int *argc, char ***argv, Comm **world, Error *error)
{
    int provided = 0;
    TRY(checked(MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided), error));
    int size = 0;
    TRY(checked(MPI_Comm_size(MPI_COMM_WORLD, &size), error));
    TRY(mpi_check_launcher(size, error));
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
