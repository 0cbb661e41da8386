#include "comm/comm.h"

#include <math.h>
#include <string.h>

int comm_rank(const Comm *comm)
{
    return comm ? comm->rank : 0;
}

int comm_size(const Comm *comm)
{
    return comm ? comm->size : 1;
}

static bw_status earlier_failure(const Comm *comm, Error *error)
{
    if (comm->failure.status != BW_OK)
        *error = comm->failure;
    return comm->failure.status;
}

static bw_status noted(Comm *comm, bw_status status, const Error *error)
{
    if (status != BW_OK)
        comm_fail(comm, error);
    return status;
}

bw_status comm_split(Comm *comm, int colour, Comm **part, Error *error)
{
    *part = NULL;
    if (!comm)
        return BW_OK;
    TRY(earlier_failure(comm, error));
    return noted(comm, comm->ops->split(comm, colour, part, error), error);
}

void comm_destroy(Comm *comm)
{
    if (comm)
        comm->ops->destroy(comm);
}

bw_status comm_broadcast(Comm *comm, void *data, size_t bytes, int root, Error *error)
{
    if (comm_size(comm) == 1 || bytes == 0)
        return BW_OK;
    TRY(earlier_failure(comm, error));
    return noted(comm, comm->ops->broadcast(comm, data, bytes, root, error), error);
}

bw_status comm_sum(Comm *comm, int64_t *values, size_t count, Error *error)
{
    if (comm_size(comm) == 1 || count == 0)
        return BW_OK;
    TRY(earlier_failure(comm, error));
    comm->bytes_sent += bytes_of_sum(comm, count);
    return noted(comm, comm->ops->sum(comm, values, count, error), error);
}

bw_status comm_share(Comm *comm, void *table, size_t row_bytes, Error *error)
{
    for (int rank = 0; rank < comm_size(comm); rank++)
        if (rank != comm_rank(comm))
            memset((char *)table + (size_t)rank * row_bytes, 0, row_bytes);
    return comm_sum(comm, table, (size_t)comm_size(comm) * row_bytes / sizeof(int64_t), error);
}

bw_status comm_agree(Comm *comm, bw_status status, Error *error)
{
    int64_t failures = status != BW_OK;
    TRY(comm_sum(comm, &failures, 1, error));
    if (failures == 0 || comm_size(comm) == 1)
        return status;
    for (int rank = 0; rank < comm->size; rank++) {
        Error theirs = {BW_OK, ""};
        if (rank == comm->rank && status != BW_OK) {
            theirs = *error;
            theirs.status = status;
        }
        TRY(comm_broadcast(comm, &theirs, sizeof theirs, rank, error));
        if (theirs.status == BW_OK)
            continue;
        *error = theirs;
        if (failures < comm->size)
            error_prefix(error, "rank %d", rank);
        return theirs.status;
    }
    return status;
}

bw_status comm_exchange(Comm *comm, const Parcels *out, const Parcels *in, Error *error)
{
    TRY(earlier_failure(comm, error));
    comm->bytes_sent += (double)bytes_for_others(out, comm);
    return noted(comm, comm->ops->exchange(comm, out, in, error), error);
}

void comm_fail(Comm *comm, const Error *error)
{
    if (comm->failure.status != BW_OK)
        return;
    comm->failure = *error;
    comm->has_lost_rank = error->status == BW_ERROR_COMMUNICATION;
    Error notice = *error;
    if (!comm->has_lost_rank)
        error_prefix(&notice, "rank %d", comm->rank);
    comm->ops->announce(comm, &notice);
}

bw_status comm_watch(Comm *comm, double waited, Error *error)
{
    comm->longest_wait = fmax(comm->longest_wait, waited);
    if (comm->failure.status == BW_OK && comm->ops->hear(comm, &comm->failure)) {
        comm->has_lost_rank = comm->failure.status == BW_ERROR_COMMUNICATION;
        comm->failure.status = BW_ERROR_COMMUNICATION;
    }
    TRY(earlier_failure(comm, error));
    if (comm->timeout > 0 && waited > comm->timeout)
        error_set(error, BW_ERROR_COMMUNICATION,
                  "a rank has not answered for %g s, so it or its network has failed. "
                  "BORNWALD_MPI_TIMEOUT sets this limit.",
                  comm->timeout);
    else if (comm->timeout > 0 && waited > comm->grace && comm->stop_signal && comm->stop_signal())
        error_set(error, BW_ERROR_COMMUNICATION,
                  "a rank has died or does not answer, and the job is being stopped");
    else
        return BW_OK;
    return noted(comm, BW_ERROR_COMMUNICATION, error);
}

void comm_abort(Comm *comm, int exit_status, const char *message)
{
    if (comm)
        comm->ops->abort(comm, exit_status, message);
}
