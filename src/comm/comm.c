#include "comm/comm.h"

#include "core/clock.h"

int comm_rank(const Comm *comm)
{
    return comm ? comm->rank : 0;
}

int comm_size(const Comm *comm)
{
    return comm ? comm->size : 1;
}

double comm_clock(const Comm *comm)
{
    return comm && comm->ops->clock ? comm->ops->clock(comm) : monotonic_seconds();
}

bw_status comm_split(Comm *comm, int colour, Comm **part, Error *error)
{
    *part = NULL;
    return comm ? comm->ops->split(comm, colour, part, error) : BW_OK;
}

void comm_destroy(Comm *comm)
{
    if (comm)
        comm->ops->destroy(comm);
}

bw_status comm_broadcast(Comm *comm, void *data, size_t bytes, int root, Error *error)
{
    return comm_size(comm) > 1 && bytes > 0 ? comm->ops->broadcast(comm, data, bytes, root, error) : BW_OK;
}

bw_status comm_sum(Comm *comm, int64_t *values, size_t count, Error *error)
{
    return comm_size(comm) > 1 && count > 0 ? comm->ops->sum(comm, values, count, error) : BW_OK;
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

bw_status comm_post(Comm *comm, Message message, Error *error)
{
    if (!comm || message.bytes == 0)
        return BW_OK;
    TRY(comm->ops->post(comm, &message, error));
    comm->posted++;
    return BW_OK;
}

bw_status comm_wait(Comm *comm, Batch batch, Error *error)
{
    return comm && batch.first < batch.end ? comm->ops->wait(comm, batch, error) : BW_OK;
}

bw_status comm_progress(Comm *comm, int *is_done, Error *error)
{
    *is_done = 1;
    return comm ? comm->ops->progress(comm, is_done, error) : BW_OK;
}

void comm_abort(Comm *comm, int exit_status, const char *message)
{
    if (comm)
        comm->ops->abort(comm, exit_status, message);
}
