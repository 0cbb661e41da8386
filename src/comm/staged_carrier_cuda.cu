/* GPU data through a Comm: by way of pinned memory, unless the Comm takes them as they are. */
#include <stdlib.h>

#include "comm/carrier.h"
#include "device/errors.cuh"

struct StagedCarrier {
    Carrier base;
    Comm *comm;
    char *pinned;
    size_t capacity;
};

static bw_status reserve(StagedCarrier *self, size_t bytes, Error *error)
{
    if (bytes <= self->capacity)
        return BW_OK;
    CUDA_TRY(cudaFreeHost(self->pinned));
    self->pinned = NULL;
    self->capacity = 0;
    CUDA_TRY(cudaMallocHost(&self->pinned, bytes + bytes / 8));
    self->capacity = bytes + bytes / 8;
    return BW_OK;
}

/* Nothing on the stream waits for another rank, so neither does this. */
static bw_status copy_and_wait(void *to, const void *from, size_t bytes, void *stream, Error *error)
{
    if (bytes > 0)
        CUDA_TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, (cudaStream_t)stream));
    CUDA_TRY(cudaStreamSynchronize((cudaStream_t)stream));
    return BW_OK;
}

static bw_status exchange(Carrier *carrier, const Parcels *out, const Parcels *in, void *stream, Error *error)
{
    StagedCarrier *self = (StagedCarrier *)carrier;
    Comm *comm = self->comm;
    if (comm->takes_device_memory) {
        CUDA_TRY(cudaStreamSynchronize((cudaStream_t)stream));
        return comm_exchange(comm, out, in, error);
    }
    const size_t out_bytes = out->start[comm->size] + out->overlap, in_bytes = in->start[comm->size];
    TRY(reserve(self, out_bytes + in_bytes, error));
    Parcels host_out = *out, host_in = *in;
    host_out.data = self->pinned;
    host_in.data = self->pinned + out_bytes;
    TRY(copy_and_wait(host_out.data, out->data, out_bytes, stream, error));
    TRY(comm_exchange(comm, &host_out, &host_in, error));
    return copy_and_wait(in->data, host_in.data, in_bytes, stream, error);
}

/* MPI's non-blocking reductions do not take GPU memory. */
static bw_status sum(Carrier *carrier, int64_t *values, size_t count, void *stream, Error *error)
{
    StagedCarrier *self = (StagedCarrier *)carrier;
    const size_t bytes = count * sizeof *values;
    TRY(reserve(self, bytes, error));
    TRY(copy_and_wait(self->pinned, values, bytes, stream, error));
    TRY(comm_sum(self->comm, (int64_t *)self->pinned, count, error));
    return copy_and_wait(values, self->pinned, bytes, stream, error);
}

static void destroy(Carrier *carrier)
{
    (void)cudaFreeHost(((StagedCarrier *)carrier)->pinned);
    free(carrier);
}

bw_status staged_carrier_create(Comm *comm, Carrier **carrier, Error *error)
{
    StagedCarrier *self = (StagedCarrier *)allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    self->base.name =
        comm->takes_device_memory ? "MPI, straight from GPU memory" : "MPI, through pinned host memory";
    self->base.can_be_captured = [](const Carrier *) { return 0; };
    self->base.exchange = exchange;
    self->base.sum = sum;
    self->base.destroy = destroy;
    self->comm = comm;
    *carrier = &self->base;
    return BW_OK;
}
