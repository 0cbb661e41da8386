#include "force/server_cuda.cuh"

#include <stdlib.h>
#include <string.h>

#include "gb/gb_team.cuh"

static void enqueue_upload(void *to, const void *from, size_t bytes, Queue *queue)
{
    queue_note(queue, cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, queue->stream));
}

/* Rank 0 decides when lists grow, so that they overflow at the same step for any number of ranks. */
static bw_status follow_capacity(ServerCuda *self, int capacity, Error *error)
{
    ClusterList &list = self->forces.pme.list;
    return list.capacity == capacity ? BW_OK : cluster_list_resize(&list, capacity, &self->arena, error);
}

static void evaluate_region(ServerCuda *self, const Briefing &briefing, unsigned wanted)
{
    ForceCuda &forces = self->forces;
    Queue *queue = &self->queue;
    const bool is_new = briefing.geometry.rebuilding;
    self->region.supercluster_count = briefing.supercluster_count;
    self->region.atom_count = briefing.atom_count;
    courier_receive(&self->courier, 0, self->parcel, parcel_bytes(whole_of(&forces), self->region, is_new));
    courier_exchange(&self->courier, queue);
    Error error;
    team_note(self->team, follow_capacity(self, briefing.list_capacity, &error), &error);
    if (!team_is_working(self->team))
        return;

    const Range own = team_own_span(self->team, forces.pme.list.superclusters);
    cluster_list_own(&forces.pme.list, own.first, own.end);
    const Whole whole = whole_of(&forces);
    enqueue_upload(whole.sorted.geometry, &briefing.geometry, sizeof briefing.geometry, queue);
    parcel_enqueue_unpack(whole, self->region, is_new, self->parcel, queue);
    if (is_new)
        cluster_list_enqueue_build(whole.list, whole.system, whole.sorted, queue);
    cluster_pairs_enqueue(forces.pme.pairs, whole.list, whole.system, whole.sorted, wanted, queue);
    if (briefing.atom_count > 0)
        bonded_cuda_enqueue(whole.bonded, whole.system, BONDED_CMAP, BONDED_RESTRAINT, wanted != 0, queue);
}

static void evaluate_open(Server *server)
{
    ServerCuda *self = (ServerCuda *)server;
    queue_note(&self->queue, cudaSetDevice(self->device));
    gb_team_serve(self->forces.gb, &self->queue);
}

static void evaluate_periodic(Server *server)
{
    ServerCuda *self = (ServerCuda *)server;
    Team *team = self->team;
    Queue *queue = &self->queue;
    const double start = comm_clock(team->comm);
    Briefing briefing = {};
    memcpy(&briefing, team->order.detail, sizeof briefing);
    queue_note(queue, cudaSetDevice(self->device));
    enqueue_upload(self->forces.atoms.system.status, &briefing.status, sizeof briefing.status, queue);
    evaluate_region(self, briefing, team->order.wanted);

    int records = 0;
    if (team_is_working(team)) {
        results_enqueue_take(whole_of(&self->forces), self->region, self->results, queue);
        queue_note(queue, cudaMemcpyAsync(&records, self->results + offsetof(ResultsHead, records),
                                          sizeof records, cudaMemcpyDeviceToHost, queue->stream));
    }
    queue_note(queue, cudaStreamSynchronize(queue->stream));
    const size_t bytes = results_bytes(self->region, records);
    courier_send(&self->courier, 0, self->results, bytes);
    courier_stage(&self->courier, queue);
    queue_note(queue, cudaStreamSynchronize(queue->stream));
    Error error;
    team_note(team, queue_check(queue, &error), &error);
    /* The parcel's passage is part of a rank's time. */
    if (team_report(team, comm_clock(team->comm) - start, records, bytes))
        courier_post(&self->courier, queue);
    courier_finish(&self->courier, queue);
}

static void destroy(Server *server)
{
    ServerCuda *self = (ServerCuda *)server;
    if (cudaSetDevice(self->device) == cudaSuccess && self->queue.stream)
        (void)cudaStreamSynchronize(self->queue.stream);
    courier_destroy(&self->courier);
    force_cuda_destroy(&self->forces);
    arena_free(&self->arena);
    queue_destroy(&self->queue);
    free(self);
}

static bw_status make_room_for_regions(ServerCuda *self, Error *error)
{
    Bonded &bonded = self->forces.bonded;
    Region &region = self->region;
    region.supercluster_count = self->forces.pme.list.superclusters;
    region.atom_count = self->forces.atoms.system.atom_count;
    bonded.rank = self->team->rank;
    TRY(arena_allocate(&self->arena, &bonded.warp_owner, (size_t)bonded.end[BONDED_KINDS - 1] / WARP,
                       FILL_WORK, error));
    TRY(arena_allocate(&self->arena, &region.supercluster, (size_t)region.supercluster_count, FILL_WORK,
                       error));
    TRY(arena_allocate(&self->arena, &region.atom, (size_t)region.atom_count, FILL_WORK, error));
    TRY(arena_allocate(&self->arena, &self->results, results_bytes(region, region.atom_count), FILL_WORK,
                       error));
    return arena_allocate(&self->arena, &self->parcel, parcel_bytes(whole_of(&self->forces), region, true),
                          FILL_WORK, error);
}

bw_status server_create_cuda(Team *team, const TeamSystem *system, int device, Server **server, Error *error)
{
    CUDA_TRY(cudaSetDevice(device));
    ServerCuda *self = (ServerCuda *)allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    *server = &self->base;
    self->base =
        Server{system->settings->solvent == SOLVENT_PME ? evaluate_periodic : evaluate_open, destroy};
    self->team = self->courier.team = team;
    self->device = device;
    TRY(queue_create(&self->queue, true, error));
    self->arena.waiter.stream = self->queue.stream;
    self->arena.poison = system->settings->poison_buffers;
    Status *status = NULL;
    TRY(arena_allocate(&self->arena, &status, 1, FILL_ZERO, error));
    TRY(force_cuda_create(&self->forces, system->topology, system->settings, &system->cell, status, NULL,
                          &self->arena, error));
    return self->forces.gb ? gb_team_join(self->forces.gb, team, error) : make_room_for_regions(self, error);
}
