#include "domdec/ranks_cuda.cuh"

#include "device/graph.cuh"

constexpr int GATHER_THREADS = 256;
/* A rank keeps its core while it waits, since the others' GPUs stand still if it is late. */
constexpr double RANK_SPIN_SECONDS = 0.2;

/* One block each; a thread owns a rank. Words that start as zero hold the complements. */
static __global__ void post_fault(const Status *status, Fixed *word, int rank)
{
    grid_dependency_wait();
    word[threadIdx.x] = (int)threadIdx.x == rank ? ~status->fault : 0;
}

static __global__ void take_faults(Status *status, const Fixed *word)
{
    grid_dependency_wait();
    if (word[threadIdx.x])
        atomicMin(&status->fault, ~word[threadIdx.x]);
}

/* A thread owns an atom. The other ranks add zero bits to its vector. */
static __global__ void keep_home_vectors(DeviceSystem system, const DVec *from, DVec *to)
{
    grid_dependency_wait();
    const int atom = thread_index();
    if (atom >= system.atom_count)
        return;
    if (!is_home(system.home, atom))
        to[atom] = dvec(0, 0, 0);
    else if (to != from)
        to[atom] = from[atom];
}

static __global__ void press_stopwatch(Stopwatch *watch, bool starts)
{
    grid_dependency_wait();
    starts ? stopwatch_start(watch) : stopwatch_stop(watch);
}

bw_status ranks_cuda_create(RanksCuda *ranks, Shares *shares, Error *error)
{
    Comm *comm = shares->comm;
    ranks->shares = shares;
    /* A library that connects the GPUs would wait for ever for a rank that has already failed. */
    TRY(comm_agree(comm, BW_OK, error));
    if (comm->ops->make_carrier)
        TRY(comm->ops->make_carrier(comm, &ranks->carrier, error));
    if (!ranks->carrier)
        TRY(staged_carrier_create(comm, &ranks->carrier, error));
    shares->carrier = ranks->carrier->name;
    return BW_OK;
}

static bw_status watch(void *context, double waited, Error *error)
{
    RanksCuda *ranks = (RanksCuda *)context;
    TRY(comm_watch(comm_of(ranks), waited, error));
    return ranks->carrier->check ? ranks->carrier->check(ranks->carrier, error) : BW_OK;
}

/* NCCL connects two ranks when they first exchange, without a time limit. That is done here, for all. */
bw_status ranks_cuda_connect(RanksCuda *ranks, Arena *arena, Queue *queue, Error *error)
{
    constexpr size_t GREETING = 16; /* bytes */
    arena->waiter.sleeper = NULL;
    arena->waiter.spin_seconds = RANK_SPIN_SECONDS;
    arena->waiter.watch = watch;
    arena->waiter.context = ranks;
    Parcels out = {}, in = {};
    TRY(arena_allocate(arena, &ranks->stopwatch, 1, FILL_ZERO, error));
    TRY(arena_allocate(arena, &out.data, 2 * MAX_RANKS * GREETING, FILL_ZERO, error));
    in.data = out.data + MAX_RANKS * GREETING;
    for (int rank = 0; rank <= MAX_RANKS; rank++)
        out.start[rank] = in.start[rank] = rank * GREETING;
    ranks_enqueue_exchange(ranks, out, in, queue);
    ranks_enqueue_sum(ranks, out.data, GREETING, queue);
    TRY(queue_check(queue, error));
    return wait_for_stream(arena->waiter, NULL, error);
}

void ranks_cuda_destroy(RanksCuda *ranks)
{
    if (ranks->carrier)
        ranks->carrier->destroy(ranks->carrier);
    ranks->carrier = NULL;
}

bool ranks_can_be_captured(const RanksCuda *ranks)
{
    return !ranks->carrier->can_be_captured || ranks->carrier->can_be_captured(ranks->carrier);
}

bw_status ranks_launch(RanksCuda *ranks, cudaGraphExec_t graph, Queue *queue, Error *error)
{
    Carrier *carrier = ranks->carrier;
    if (carrier->guard_launch)
        TRY(carrier->guard_launch(carrier, error));
    CUDA_TRY(cudaGraphLaunch(graph, queue->stream));
    return carrier->guard_launch ? carrier->guard_launch(carrier, error) : BW_OK;
}

/* The Comm keeps the message of a failure, and the queue only the fact. */
template <typename Call> static void carry(RanksCuda *ranks, double bytes, Queue *queue, Call call)
{
    Comm *comm = comm_of(ranks);
    Error error = {};
    queue_stage(queue, "messages");
    if (comm->failure.status == BW_OK && call(&error) != BW_OK)
        comm_fail(comm, &error);
    queue_note(queue, comm->failure.status == BW_OK ? cudaSuccess : cudaErrorUnknown);
    ranks->queued_bytes += bytes;
}

void ranks_enqueue_sum(RanksCuda *ranks, void *words, size_t bytes, Queue *queue)
{
    const size_t count = bytes / sizeof(Fixed);
    carry(ranks, bytes_of_sum(comm_of(ranks), count), queue, [&](Error *error) {
        return ranks->carrier->sum(ranks->carrier, (int64_t *)words, count, queue->stream, error);
    });
}

void ranks_enqueue_exchange(RanksCuda *ranks, const Parcels &out, const Parcels &in, Queue *queue)
{
    carry(ranks, (double)bytes_for_others(&out, comm_of(ranks)), queue, [&](Error *error) {
        return ranks->carrier->exchange(ranks->carrier, &out, &in, queue->stream, error);
    });
}

void ranks_enqueue_totals(RanksCuda *ranks, const DeviceSystem &system, Queue *queue)
{
    const Comm *comm = comm_of(ranks);
    Fixed *const fault = (Fixed *)(system.sums + SUM_COPIES);
    launch(queue, post_fault, shape(1, comm->size), system.status, fault, comm->rank);
    ranks_enqueue_sum(ranks, system.sums, SUM_COPIES * sizeof(ForceSums) + comm->size * sizeof *fault, queue);
    launch(queue, take_faults, shape(1, comm->size), system.status, fault);
}

void ranks_enqueue_gather(RanksCuda *ranks, const DeviceSystem &system, DVec *vectors, Fixed *zeros,
                          Queue *queue)
{
    const size_t bytes = (size_t)system.atom_count * sizeof(DVec);
    DVec *const summed = zeros ? (DVec *)zeros : vectors;
    launch(queue, keep_home_vectors, shape_for(system.atom_count, GATHER_THREADS), system, vectors, summed);
    ranks_enqueue_sum(ranks, summed, bytes, queue);
    if (!zeros)
        return;
    queue_note(queue, cudaMemcpyAsync(vectors, zeros, bytes, cudaMemcpyDefault, queue->stream));
    queue_fill(queue, zeros, 0, bytes);
}

void ranks_enqueue_stopwatch(RanksCuda *ranks, bool starts, Queue *queue)
{
    launch(queue, press_stopwatch, shape(1, 1), ranks->stopwatch, starts);
}

bw_status ranks_compare(RanksCuda *ranks, const Arena *arena, unsigned long long *fault, Error *error)
{
    const Stopwatch before = ranks->compared;
    TRY(arena_copy(arena, &ranks->compared, ranks->stopwatch, sizeof before, error));
    const double laps = (double)(ranks->compared.laps - before.laps);
    const Effort effort = {laps, 1e-9 * (double)(ranks->compared.nanoseconds - before.nanoseconds),
                           laps * ranks->bytes_per_lap};
    return shares_compare(ranks->shares, effort, fault, error);
}
