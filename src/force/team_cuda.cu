#include "force/team_cuda.cuh"

#include <stdlib.h>
#include <string.h>

#include "comm/courier.cuh"
#include "gb/gb_team.cuh"

/* Pinned. */
struct Readings {
    Briefing briefing;
    RegionSizes sizes;
};

struct TeamCuda {
    Team *team;
    bool is_shared; /* the present evaluation */

    /* The rest is for PME. GB has its own exchanges, in gb/gb_team.cuh. */
    Courier courier;
    Branch transfers; /* so that copies run beside this rank's own kernels */
    Queue *transfer_queue;
    Buffer outbox, inbox;
    Division division;
    Readings *readings;
    Order order[MAX_RANKS];
    bool has_posted; /* the present orders and parcels */

    /* Rank 0's own time, by events, which are read at the next evaluation. */
    cudaEvent_t own_start, own_end;
    bool owes_account;
};

static __global__ void ask_for_repeat(Status *status)
{
    grid_dependency_wait();
    raise_fault(status, FAULT_RANK_LOST, -1);
}

bw_status team_cuda_create(ForceCuda *forces, Team *team, Error *error)
{
    TeamCuda *hub = forces->team_cuda = (TeamCuda *)allocate(1, sizeof *hub, error);
    if (!hub)
        return BW_ERROR_MEMORY;
    hub->team = hub->courier.team = team;
    if (forces->gb)
        return gb_team_join(forces->gb, team, error);
    TRY(branch_create(&hub->transfers, error));
    CUDA_TRY(cudaEventCreate(&hub->own_start));
    CUDA_TRY(cudaEventCreate(&hub->own_end));
    void *pinned = NULL;
    CUDA_TRY(cudaMallocHost(&pinned, sizeof(Readings)));
    hub->readings = (Readings *)memset(pinned, 0, sizeof(Readings));
    TRY(division_create(&hub->division, whole_of(forces), team->size, forces->arena, error));
    forces->bonded.warp_owner = hub->division.warp_owner;
    return BW_OK;
}

void team_cuda_destroy(TeamCuda *hub)
{
    if (!hub)
        return;
    courier_destroy(&hub->courier);
    branch_destroy(&hub->transfers);
    const cudaEvent_t events[] = {hub->own_start, hub->own_end};
    for (const cudaEvent_t event : events)
        if (event)
            (void)cudaEventDestroy(event);
    if (hub->readings)
        (void)cudaFreeHost(hub->readings);
    free(hub);
}

static void enqueue_reading(void *to, const void *from, size_t bytes, Queue *queue)
{
    queue_note(queue, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, queue->stream));
}

static bool wait_for(Queue *queue)
{
    queue_note(queue, cudaStreamSynchronize(queue->stream));
    return queue->result == cudaSuccess;
}

/* Returns false if the evaluation is of no use: CUDA has failed, or the engine is bound to go back. */
static bool read_state(const ForceCuda *forces, Queue *queue)
{
    Briefing &briefing = forces->team_cuda->readings->briefing;
    const DeviceSystem &system = forces->atoms.system;
    cluster_list_enqueue_boxes(forces->pme.list, system, forces->atoms.sorted, queue);
    enqueue_reading(&briefing.geometry, forces->atoms.sorted.geometry, sizeof briefing.geometry, queue);
    briefing.list_capacity = forces->pme.list.capacity;
    enqueue_reading(&briefing.status, system.status, sizeof briefing.status, queue);
    return wait_for(queue) && !status_is_lost(briefing.status);
}

static void settle_account(TeamCuda *hub, Queue *queue)
{
    float milliseconds = 0;
    if (!hub->owes_account)
        return;
    queue_note(queue, cudaEventElapsedTime(&milliseconds, hub->own_start, hub->own_end));
    team_account(hub->team, 1e-3 * milliseconds);
    hub->owes_account = false;
}

static Region region_of(const ForceCuda *forces, int rank)
{
    const TeamCuda *hub = forces->team_cuda;
    return division_region(hub->division, whole_of(forces), hub->readings->sizes, rank);
}

static bool draw_regions(ForceCuda *forces, Queue *queue)
{
    TeamCuda *hub = forces->team_cuda;
    team_rebalance(hub->team);
    const Range own = team_own_span(hub->team, forces->pme.list.superclusters);
    cluster_list_own(&forces->pme.list, own.first, own.end);
    division_enqueue(hub->division, whole_of(forces), hub->team, queue);
    enqueue_reading(&hub->readings->sizes, hub->division.sizes, sizeof(RegionSizes), queue);
    return wait_for(queue);
}

static bool pack_parcels(ForceCuda *forces, Queue *queue)
{
    TeamCuda *hub = forces->team_cuda;
    const bool is_new = hub->readings->briefing.geometry.rebuilding;
    if (is_new && !draw_regions(forces, queue))
        return false;
    const Whole whole = whole_of(forces);
    size_t offset[MAX_RANKS + 1] = {};
    for (int rank = 1; rank < hub->team->size; rank++)
        offset[rank + 1] = offset[rank] + parcel_bytes(whole, region_of(forces, rank), is_new);
    Error error;
    team_note(hub->team, buffer_reserve(&hub->outbox, offset[hub->team->size], forces->arena, &error),
              &error);
    for (int rank = 1; rank < hub->team->size && team_is_working(hub->team); rank++) {
        char *parcel = hub->outbox.data + offset[rank];
        parcel_enqueue_pack(whole, region_of(forces, rank), is_new, parcel, queue);
        courier_send(&hub->courier, rank, parcel, offset[rank + 1] - offset[rank]);
    }
    return team_is_working(hub->team);
}

static void post_orders(const ForceCuda *forces)
{
    TeamCuda *hub = forces->team_cuda;
    Briefing briefing = hub->readings->briefing;
    for (int rank = 1; rank < hub->team->size; rank++) {
        briefing.supercluster_count = region_of(forces, rank).supercluster_count;
        briefing.atom_count = region_of(forces, rank).atom_count;
        hub->order[rank] = hub->team->order;
        memcpy(hub->order[rank].detail, &briefing, sizeof briefing);
        team_order(hub->team, rank, &hub->order[rank]);
    }
    courier_post(&hub->courier, hub->transfer_queue);
    hub->has_posted = true;
}

static bool begin_periodic(ForceCuda *forces, Queue *queue)
{
    TeamCuda *hub = forces->team_cuda;
    if (!read_state(forces, queue))
        return false;
    settle_account(hub, queue);
    if (!pack_parcels(forces, queue))
        return false;
    hub->transfer_queue = branch_fork(&hub->transfers, queue);
    courier_stage(&hub->courier, hub->transfer_queue);
    /* While parcels are copied out, the host has time to queue this rank's own kernels. */
    hub->has_posted = false;
    if (hub->team->comm->takes_device_memory)
        post_orders(forces);
    queue_note(queue, cudaEventRecord(hub->own_start, queue->stream));
    return true;
}

void team_cuda_begin(ForceCuda *forces, unsigned wanted, Queue *queue)
{
    TeamCuda *hub = forces->team_cuda;
    queue_stage(queue, "other ranks");
    hub->team->order.kind = ORDER_EVALUATE;
    hub->team->order.wanted = wanted;
    hub->is_shared = team_is_working(hub->team) &&
                     (forces->gb ? gb_team_lead(forces->gb, queue) : begin_periodic(forces, queue));
}

static void collect_results(ForceCuda *forces, Queue *queue)
{
    TeamCuda *hub = forces->team_cuda;
    Team *team = hub->team;
    team_hear_reports(team);
    size_t offset[MAX_RANKS + 1] = {};
    for (int rank = 1; rank < team->size; rank++) {
        const Report &report = team->report[rank];
        offset[rank + 1] =
            offset[rank] +
            (report.status == BW_OK ? results_bytes(region_of(forces, rank), report.count) : 0);
    }
    Error error;
    if (!team->is_broken)
        team_break(team, buffer_reserve(&hub->inbox, offset[team->size], forces->arena, &error), &error);
    for (int rank = 1; rank < team->size && !team->is_broken; rank++)
        courier_receive(&hub->courier, rank, hub->inbox.data + offset[rank], offset[rank + 1] - offset[rank]);
    courier_exchange(&hub->courier, hub->transfer_queue);
    branch_join(&hub->transfers, queue);
    for (int rank = 1; rank < team->size && team_is_working(team); rank++)
        results_enqueue_add(whole_of(forces), region_of(forces, rank), team->report[rank].count,
                            hub->inbox.data + offset[rank], queue);
}

static void go_on_alone(ForceCuda *forces, Queue *queue)
{
    launch(queue, ask_for_repeat, shape(1, 1), forces->atoms.system.status);
    wait_for(queue);
    if (forces->gb)
        gb_team_leave(forces->gb, queue);
    else
        cluster_list_own(&forces->pme.list, 0, forces->pme.list.superclusters);
    forces->bonded.warp_owner = NULL;
    team_cuda_destroy(forces->team_cuda);
    forces->team_cuda = NULL;
}

void team_cuda_finish(ForceCuda *forces, Queue *queue)
{
    TeamCuda *hub = forces->team_cuda;
    queue_stage(queue, "other ranks");
    if (hub->is_shared && forces->gb) {
        gb_team_collect(forces->gb, queue);
    } else if (hub->is_shared) {
        queue_note(queue, cudaEventRecord(hub->own_end, queue->stream));
        if (!hub->has_posted)
            post_orders(forces);
        courier_finish(&hub->courier, hub->transfer_queue);
        collect_results(forces, queue);
        hub->owes_account = true;
    }
    if (!team_is_working(hub->team))
        go_on_alone(forces, queue);
}
