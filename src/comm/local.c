#include "comm/local.h"

#include <stdlib.h>
#include <string.h>

#include "core/clock.h"

struct Recording {
    Recording *next;
    char received[];
};

static bw_status post(LocalComm *self, const void *data, Error *error)
{
    self->hub->posted[self->base.rank] = data;
    return local_meet(self, error);
}

static void erase_tape(LocalComm *self)
{
    for (Recording *last = self->tape; self->tape;) {
        Recording *first = last->next;
        last->next = first->next;
        self->tape = first == last ? NULL : last;
        free(first);
    }
}

static bw_status record(LocalComm *self, const void *received, size_t bytes, Error *error)
{
    const int was_recording = self->is_recording;
    self->is_recording = self->whole->playing == PLAYING_RECORD;
    if (!self->is_recording)
        return BW_OK;
    if (!was_recording)
        erase_tape(self);
    Recording *entry = allocate(1, sizeof *entry + bytes, error);
    if (!entry)
        return BW_ERROR_MEMORY;
    if (bytes > 0)
        memcpy(entry->received, received, bytes);
    entry->next = self->tape ? self->tape->next : entry;
    if (self->tape)
        self->tape->next = entry;
    self->tape = self->place = entry;
    return BW_OK;
}

/* A rank's turn lasts from the first entry of its tape to the last. */
static bw_status replay(LocalComm *self, void *received, size_t bytes, double traffic, Error *error)
{
    if (self->place == self->tape) {
        TRY(hub_await_turn(self->hub, self->base.rank, error));
        self->turn_began = monotonic_seconds();
        self->delay = 0;
    }
    self->place = self->place->next;
    if (bytes > 0)
        memcpy(received, self->place->received, bytes);
    self->delay += self->hub->link.latency + traffic / self->hub->link.bytes_per_second;
    if (self->place == self->tape) {
        self->hub->seconds[self->base.rank] = monotonic_seconds() - self->turn_began + self->delay;
        hub_give_turn(self->hub, self->base.rank + 1);
    }
    return BW_OK;
}

static bw_status broadcast(Comm *comm, void *data, size_t bytes, int root, Error *error)
{
    LocalComm *self = (LocalComm *)comm;
    TRY(post(self, data, error));
    if (comm->rank != root)
        memcpy(data, self->hub->posted[root], bytes);
    self->whole->playing = self->hub->playing;
    return local_meet(self, error);
}

/* Each rank adds up a part of the words, for all. */
static bw_status sum(Comm *comm, int64_t *values, size_t count, Error *error)
{
    LocalComm *self = (LocalComm *)comm;
    if (self->whole->playing == PLAYING_REPLAY)
        return replay(self, values, count * sizeof *values, bytes_of_sum(comm, count), error);
    TRY(post(self, values, error));
    const void *const *posted = self->hub->posted;
    for (size_t k = count * comm->rank / comm->size; k < count * (comm->rank + 1) / comm->size; k++) {
        uint64_t total = 0;
        for (int rank = 0; rank < comm->size; rank++)
            total += ((const uint64_t *)posted[rank])[k];
        for (int rank = 0; rank < comm->size; rank++)
            ((uint64_t *)posted[rank])[k] = total;
    }
    TRY(local_meet(self, error));
    return record(self, values, count * sizeof *values, error);
}

static bw_status exchange(Comm *comm, const Parcels *out, const Parcels *in, Error *error)
{
    LocalComm *self = (LocalComm *)comm;
    if (self->whole->playing == PLAYING_REPLAY)
        return replay(self, in->data, in->start[comm->size], exchange_traffic(comm, out, in), error);
    TRY(post(self, out, error));
    for (int rank = 0; rank < comm->size; rank++) {
        const Parcels *theirs = self->hub->posted[rank];
        if (parcel_bytes(in, rank) > 0)
            memcpy(in->data + in->start[rank], theirs->data + theirs->start[comm->rank],
                   parcel_bytes(in, rank));
    }
    TRY(local_meet(self, error));
    return record(self, in->data, in->start[comm->size], error);
}

static void destroy(Comm *comm)
{
    erase_tape((LocalComm *)comm);
    free(comm);
}

static bw_status split(Comm *comm, int colour, Comm **part, Error *error)
{
    (void)colour;
    LocalComm *self = (LocalComm *)comm;
    TRY(local_meet(self, error));
    if (comm->rank == 0)
        self->hub->barrier[1] = (Barrier){0};
    TRY(local_meet(self, error));
    TRY(local_comm_create(self->hub, comm->rank, part, error));
    ((LocalComm *)*part)->whole = self;
    ((LocalComm *)*part)->barrier = &self->hub->barrier[1];
    return BW_OK;
}

bw_status local_comm_create(Hub *hub, int rank, Comm **comm, Error *error)
{
    static const CommOps OPS = {.destroy = destroy,
                                .split = split,
                                .broadcast = broadcast,
                                .sum = sum,
                                .exchange = exchange,
                                .announce = local_announce,
                                .hear = local_hear,
#ifdef BW_HAVE_CUDA
                                .make_carrier = local_carrier_create
#endif
    };
    LocalComm *self = allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    self->base = (Comm){.ops = &OPS,
                        .name = "copies within one process",
                        .rank = rank,
                        .size = hub->ranks,
                        .node_rank = rank,
                        .node_size = hub->ranks,
                        .is_rehearsed = !hub->has_slices};
    self->hub = hub;
    self->barrier = &hub->barrier[0];
    self->whole = self;
    *comm = &self->base;
    return BW_OK;
}
