/* GPU data between the ranks of comm/local.h. Each rank fetches its parcels from the others' buffers, between
 * two meetings of all. On slices the ranks meet in kernels, and otherwise on the host. */
#include <stdlib.h>

#include "comm/local.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/slice.cuh"
#include "device/system.cuh"

constexpr int COPY_THREADS = 256;
#ifdef BW_CUDA_EMULATOR
constexpr int COPY_BLOCKS = 3;
#else
constexpr int COPY_BLOCKS = 128;
#endif

/* In rank 0's GPU memory. */
struct Board {
    unsigned long long arrivals;
    Parcels posted[MAX_RANKS];
};

/* What a rank has received in one call, after this header. The recordings form a ring. */
struct alignas(16) DeviceRecording {
    DeviceRecording *next;
};

struct Cursor {
    unsigned long long meetings, began;
    Link link;
    DeviceRecording *place; /* the one last replayed */
};

struct LocalCarrier {
    Carrier base;
    LocalComm *comm;
    Slice slice;
    Arena arena, tape;
    Board *board;
    Cursor *cursor;
    DeviceRecording *first, *last;
    Link link; /* as the cursor has it */
    bool is_recording;
    int *is_ended; /* pinned; it ends the kernels' waits */
};

/* One warp posts this rank's parcels, and waits for `ranks` ranks to have come as often as this one. */
static __global__ void meet(Board *board, Cursor *cursor, const __grid_constant__ Parcels out, int rank,
                            int ranks, const volatile int *is_ended)
{
    for (int k = (int)threadIdx.x; out.data && k <= MAX_RANKS; k += WARP) {
        board->posted[rank].data = out.data;
        board->posted[rank].start[k] = out.start[k];
    }
    __threadfence();
    __syncwarp();
    if (threadIdx.x > 0 || ranks == 0)
        return;
    const unsigned long long wanted = ++cursor->meetings * (unsigned)ranks;
    atomicAdd(&board->arrivals, 1ull);
    for (unsigned looks = 1; *(volatile unsigned long long *)&board->arrivals < wanted; looks++) {
        if (looks % 1024 == 0 && *is_ended)
            return;
        __nanosleep(100);
    }
    __threadfence();
}

template <typename Word> DEVICE_INLINE void copy_words(char *to, const char *from, size_t bytes)
{
    constexpr int BATCH = 4; /* words that a thread has in flight */
    const size_t count = bytes / sizeof(Word);
    for (size_t first = threadIdx.x; first < count; first += BATCH * COPY_THREADS) {
        Word word[BATCH];
        BW_UNROLL
        for (int b = 0; b < BATCH; b++)
            word[b] = ((const Word *)from)[min(first + b * COPY_THREADS, count - 1)];
        BW_UNROLL
        for (int b = 0; b < BATCH; b++)
            if (first + b * COPY_THREADS < count)
                ((Word *)to)[first + b * COPY_THREADS] = word[b];
    }
}

/* Each block has an equal run of the `total` bytes at `to`, and fills what it has of those from `first` to
 * `end` with the bytes at source(). Parcels are made of 32-bit words. */
template <typename Source>
DEVICE_INLINE void copy_share(char *to, size_t total, size_t first, size_t end, Source source)
{
    const size_t each = (total / gridDim.x / sizeof(uint4) + 1) * sizeof(uint4);
    const size_t low = max(first, blockIdx.x * each), high = min(end, (blockIdx.x + 1) * each);
    if (low >= high)
        return;
    const char *const from = source() + (low - first);
    if (((size_t)(to + low) | (size_t)from | (high - low)) % sizeof(uint4) == 0)
        copy_words<uint4>(to + low, from, high - low);
    else
        copy_words<unsigned>(to + low, from, high - low);
}

static __global__ void fetch_parcels(const Board *board, const __grid_constant__ Parcels in, int rank,
                                     int ranks)
{
    for (int peer = 0; peer < ranks; peer++)
        copy_share(in.data, in.start[ranks], in.start[peer], in.start[peer + 1],
                   [&] { return board->posted[peer].data + board->posted[peer].start[rank]; });
}

/* A thread owns every so many words of this rank's part, and adds them up for all. */
static __global__ void add_part(const Board *board, size_t first, size_t end, int ranks)
{
    for (size_t k = first + (size_t)thread_index(); k < end; k += gridDim.x * blockDim.x) {
        Fixed total = 0;
#pragma unroll 4
        for (int rank = 0; rank < ranks; rank++)
            total += ((const Fixed *)board->posted[rank].data)[k];
        for (int rank = 0; rank < ranks; rank++)
            ((Fixed *)board->posted[rank].data)[k] = total;
    }
}

static __global__ void begin_replay(Cursor *cursor)
{
    cursor->began = device_nanoseconds();
    cursor->place = cursor->place->next;
}

static __global__ void copy_recording(const Cursor *cursor, char *to, size_t bytes)
{
    copy_share(to, bytes, 0, bytes, [&] { return (const char *)(cursor->place + 1); });
}

/* The link is read when the kernel runs, so that one graph serves all links. */
static __global__ void end_replay(const Cursor *cursor, double bytes)
{
    const auto nanoseconds =
        (unsigned long long)(1e9 * cursor->link.latency + 1e9 * bytes / cursor->link.bytes_per_second);
    while (device_nanoseconds() - cursor->began < nanoseconds)
        __nanosleep(100);
}

static Playing playing(const Carrier *carrier)
{
    return ((const LocalCarrier *)carrier)->comm->whole->playing;
}

static Queue urgent_queue(void *stream)
{
    Queue queue = {};
    int least = 0;
    queue.stream = (cudaStream_t)stream;
    queue_note(&queue, cudaDeviceGetStreamPriorityRange(&least, &queue.priority));
    return queue;
}

/* The rank that replays is alone on the GPU. */
static bw_status follow_link(LocalCarrier *self, Error *error)
{
    const Link link = self->comm->hub->link;
    if (link.latency == self->link.latency && link.bytes_per_second == self->link.bytes_per_second)
        return BW_OK;
    self->link = link;
    TRY(arena_copy(&self->arena, &self->cursor->link, &link, sizeof link, error));
    return BW_OK;
}

/* A thread that frees or loads anything waits for the whole GPU, and holds up the other threads' launches. So
 * no rank may be elsewhere while a kernel that waits for it is being launched. */
static bw_status guard_launch(Carrier *carrier, Error *error)
{
    LocalCarrier *self = (LocalCarrier *)carrier;
    if (self->slice.stream)
        return local_meet(self->comm, error);
    return follow_link(self, error);
}

static bw_status enqueue_meeting(LocalCarrier *self, const Parcels &out, Queue *queue, Error *error)
{
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    CUDA_TRY(cudaStreamIsCapturing(queue->stream, &capture));
    const bool in_kernel = capture != cudaStreamCaptureStatusNone;
    launch(queue, meet, shape(1, WARP), self->board, self->cursor, out, self->comm->base.rank,
           in_kernel ? self->comm->base.size : 0, self->is_ended);
    if (in_kernel)
        return BW_OK;
    CUDA_TRY(cudaStreamSynchronize(queue->stream));
    return local_meet(self->comm, error);
}

static bw_status record(LocalCarrier *self, const void *received, size_t bytes, cudaStream_t stream,
                        Error *error)
{
    const bool was_recording = self->is_recording;
    self->is_recording = playing(&self->base) == PLAYING_RECORD;
    if (!self->is_recording)
        return BW_OK;
    if (!was_recording) {
        arena_free(&self->tape);
        self->first = NULL;
    }
    DeviceRecording *entry = NULL;
    self->tape.waiter.stream = stream;
    TRY(arena_allocate(&self->tape, &entry, 2 + bytes / sizeof *entry, FILL_WORK, error));
    if (!self->first)
        self->first = self->last = entry;
    TRY(arena_copy(&self->tape, entry + 1, received, bytes, error));
    TRY(arena_copy(&self->tape, &self->last->next, &entry, sizeof entry, error));
    TRY(arena_copy(&self->tape, &entry->next, &self->first, sizeof entry, error));
    self->last = entry;
    return arena_copy(&self->tape, &self->cursor->place, &entry, sizeof entry, error);
}

/* Queues `fetch` between two meetings; or in a replay, what it brought, no sooner than the link would. */
template <typename Fetch>
static bw_status carry(LocalCarrier *self, const Parcels &out, char *received, size_t bytes, double traffic,
                       void *stream, Fetch fetch, Error *error)
{
    Queue queue = urgent_queue(stream);
    if (playing(&self->base) == PLAYING_REPLAY) {
        TRY(follow_link(self, error));
        launch(&queue, begin_replay, shape(1, 1), self->cursor);
        launch(&queue, copy_recording, shape(COPY_BLOCKS, COPY_THREADS), self->cursor, received, bytes);
        launch(&queue, end_replay, shape(1, 1), self->cursor, traffic);
    } else {
        TRY(enqueue_meeting(self, out, &queue, error));
        fetch(&queue);
        TRY(enqueue_meeting(self, Parcels{}, &queue, error));
        TRY(record(self, received, bytes, queue.stream, error));
    }
    return cuda_status(queue.result, "a kernel launch", error);
}

static bw_status exchange(Carrier *carrier, const Parcels *out, const Parcels *in, void *stream, Error *error)
{
    LocalCarrier *self = (LocalCarrier *)carrier;
    const Comm *comm = &self->comm->base;
    const auto fetch = [&](Queue *queue) {
        launch(queue, fetch_parcels, shape(COPY_BLOCKS, COPY_THREADS), self->board, *in, comm->rank,
               comm->size);
    };
    return carry(self, *out, in->data, in->start[comm->size], exchange_traffic(comm, out, in), stream, fetch,
                 error);
}

static bw_status sum(Carrier *carrier, int64_t *values, size_t count, void *stream, Error *error)
{
    LocalCarrier *self = (LocalCarrier *)carrier;
    const Comm *comm = &self->comm->base;
    const auto fetch = [&](Queue *queue) {
        launch(queue, add_part, shape(COPY_BLOCKS, COPY_THREADS), self->board,
               count * comm->rank / comm->size, count * (comm->rank + 1) / comm->size, comm->size);
    };
    return carry(self, Parcels{(char *)values, {}, 0}, (char *)values, count * sizeof *values,
                 bytes_of_sum(comm, count), stream, fetch, error);
}

static void destroy(Carrier *carrier)
{
    LocalCarrier *self = (LocalCarrier *)carrier;
    if (self->is_ended)
        *self->is_ended = 1;
    arena_free(&self->tape);
    arena_free(&self->arena);
    (void)cudaFreeHost(self->is_ended);
    slice_destroy(&self->slice);
    free(self);
}

static bw_status set_up(LocalCarrier *self, Error *error)
{
    Comm *comm = &self->comm->base;
    if (self->comm->hub->has_slices)
        TRY(slice_create(&self->slice, comm->rank, comm->size, error));
    self->base.stream = self->slice.stream;
    CUDA_TRY(cudaMallocHost(&self->is_ended, sizeof(int)));
    *self->is_ended = 0;
    TRY(arena_allocate(&self->arena, &self->cursor, 1, FILL_ZERO, error));
    if (comm->rank == 0)
        TRY(arena_allocate(&self->arena, &self->board, 1, FILL_ZERO, error));
    TRY(wait_for_stream(self->arena.waiter, NULL, error));
    return comm_broadcast(comm, &self->board, sizeof self->board, 0, error);
}

bw_status local_carrier_create(Comm *comm, Carrier **carrier, Error *error)
{
    LocalCarrier *self = (LocalCarrier *)allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    self->base.name = "copies within one GPU";
    self->base.can_be_captured = [](const Carrier *own) -> int {
        return own->stream || playing(own) == PLAYING_REPLAY;
    };
    self->base.exchange = exchange;
    self->base.sum = sum;
    self->base.guard_launch = guard_launch;
    self->base.destroy = destroy;
    self->comm = (LocalComm *)comm;
    *carrier = &self->base;
    return set_up(self, error);
}
