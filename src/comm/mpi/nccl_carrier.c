#include "comm/mpi/nccl_carrier.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/device.h"

#ifdef BW_HAVE_NCCL
#include <nccl.h>

typedef struct NcclCarrier {
    Carrier base;
    const Comm *comm;
    ncclComm_t handle;
} NcclCarrier;

static bw_status checked(ncclResult_t result, Error *error)
{
    if (result == ncclSuccess)
        return BW_OK;
    if (result == ncclRemoteError)
        return FAIL(error, BW_ERROR_COMMUNICATION, "a rank has died, or its network has failed (NCCL: %s)",
                    ncclGetErrorString(result));
    return FAIL(error, BW_ERROR_COMMUNICATION,
                "NCCL failed: %s. NCCL_DEBUG=WARN shows more, and BORNWALD_CARRIER=mpi runs without it.",
                ncclGetErrorString(result));
}

static ncclResult_t post(const NcclCarrier *self, const Parcels *out, const Parcels *in, cudaStream_t stream)
{
    ncclResult_t result = ncclSuccess;
    for (int peer = 0; peer < self->comm->size && result == ncclSuccess; peer++) {
        if (parcel_bytes(out, peer) > 0)
            result = ncclSend(out->data + out->start[peer], parcel_bytes(out, peer), ncclChar, peer,
                              self->handle, stream);
        if (parcel_bytes(in, peer) > 0 && result == ncclSuccess)
            result = ncclRecv(in->data + in->start[peer], parcel_bytes(in, peer), ncclChar, peer,
                              self->handle, stream);
    }
    return result;
}

static bw_status exchange(Carrier *carrier, const Parcels *out, const Parcels *in, void *stream, Error *error)
{
    TRY(checked(ncclGroupStart(), error));
    const ncclResult_t posted = post((NcclCarrier *)carrier, out, in, stream), ended = ncclGroupEnd();
    return checked(posted != ncclSuccess ? posted : ended, error);
}

static bw_status sum(Carrier *carrier, int64_t *values, size_t count, void *stream, Error *error)
{
    return checked(
        ncclAllReduce(values, values, count, ncclUint64, ncclSum, ((NcclCarrier *)carrier)->handle, stream),
        error);
}

static bw_status check(Carrier *carrier, Error *error)
{
    ncclResult_t result = ncclSuccess;
    TRY(checked(ncclCommGetAsyncError(((NcclCarrier *)carrier)->handle, &result), error));
    return checked(result, error);
}

/* ncclCommDestroy would wait for the other ranks, which may be dead, or not serving. */
static void destroy(Carrier *carrier)
{
    (void)ncclCommAbort(((NcclCarrier *)carrier)->handle);
    free(carrier);
}

static bw_status connect_ranks(Comm *comm, int is_required, Carrier **carrier, Error *error)
{
    ncclUniqueId id = {{0}};
    TRY(comm_agree(comm, comm->rank == 0 ? checked(ncclGetUniqueId(&id), error) : BW_OK, error));
    TRY(comm_broadcast(comm, &id, sizeof id, 0, error));
    ncclComm_t handle = NULL;
    const ncclResult_t result = ncclCommInitRank(&handle, comm->size, id, comm->rank);
    if (result == ncclInvalidUsage && !is_required)
        return BW_OK; /* every rank gets this if their versions of NCCL differ */
    TRY(checked(result, error));
    NcclCarrier *self = allocate(1, sizeof *self, error);
    if (!self) {
        (void)ncclCommAbort(handle);
        return BW_ERROR_MEMORY;
    }
    *self = (NcclCarrier){
        {.name = "NCCL", .exchange = exchange, .sum = sum, .check = check, .destroy = destroy}, comm, handle};
    *carrier = &self->base;
    return BW_OK;
}
#else
static bw_status connect_ranks(Comm *comm, int is_required, Carrier **carrier, Error *error)
{
    (void)comm, (void)carrier;
    return is_required ? FAIL(error, BW_ERROR_UNSUPPORTED,
                              "BORNWALD_CARRIER is \"nccl\", but this bornwald was built without NCCL")
                       : BW_OK;
}
#endif

/* What NCCL tells GPUs apart by. */
typedef struct GpuAddress {
    _Alignas(int64_t) char host[256];
    char pci_bus_id[32];
} GpuAddress;

static bw_status find_own_gpu(GpuAddress *address, Error *error)
{
    DeviceInfo info;
    TRY(device_describe_current(&info, error));
    (void)snprintf(address->pci_bus_id, sizeof address->pci_bus_id, "%s", info.pci_bus_id);
    const char *alias = getenv("NCCL_HOSTID");
    if (alias)
        (void)snprintf(address->host, sizeof address->host, "%s", alias);
    else if (gethostname(address->host, sizeof address->host - 1) != 0)
        return FAIL(error, BW_ERROR_COMMUNICATION, "cannot learn the name of this host");
    return BW_OK;
}

bw_status nccl_carrier_create(Comm *comm, Carrier **carrier, Error *error)
{
    /* Rank 0's wish holds, since a launcher may not pass a variable on to other hosts. */
    char wish[40] = "";
    const char *text = getenv("BORNWALD_CARRIER");
    (void)snprintf(wish, sizeof wish, "%s", text ? text : "");
    TRY(comm_broadcast(comm, wish, sizeof wish, 0, error));
    if (strcmp(wish, "mpi") == 0)
        return BW_OK;
    if (*wish && strcmp(wish, "nccl") != 0)
        return FAIL(error, BW_ERROR_ARGUMENT, "BORNWALD_CARRIER is \"%s\"; it must be nccl or mpi", wish);

    /* NCCL would refuse only the ranks that share a GPU, and leave the others waiting for them. */
    GpuAddress gpus[MAX_RANKS] = {0};
    TRY(comm_agree(comm, find_own_gpu(&gpus[comm->rank], error), error));
    TRY(comm_share(comm, gpus, sizeof *gpus, error));
    for (int second = 1; second < comm->size; second++)
        for (int first = 0; first < second; first++)
            if (memcmp(&gpus[first], &gpus[second], sizeof *gpus) == 0)
                return !*wish
                           ? BW_OK
                           : FAIL(error, BW_ERROR_ARGUMENT,
                                  "BORNWALD_CARRIER is \"nccl\", which needs a GPU for each rank, but ranks "
                                  "%d and %d share the GPU at %s on %s",
                                  first, second, gpus[first].pci_bus_id, gpus[first].host);
    return connect_ranks(comm, *wish != 0, carrier, error);
}
