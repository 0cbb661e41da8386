#include "gb/gb_team.cuh"

#include "comm/courier.cuh"

/* Up to this traffic, ranks send each other whole arrays of sums. Beyond it they first add up a slice each,
 * which takes another round of messages but keeps a rank's traffic from growing with their number. */
constexpr size_t DIRECT_BYTES = 1 << 21;
constexpr int MOST_DIRECT_RANKS = 8;
constexpr int SLICE_THREADS = 256;

bw_status gb_cuda_join(GbCuda *gb, Courier *courier, Error *error)
{
    gb->courier = courier;
    const size_t stride = (size_t)gb->system.stride;
    return arena_allocate(gb->arena, &gb->inbox, MOST_DIRECT_RANKS * (stride + MAX_RANKS), FILL_WORK, error);
}

void gb_cuda_share(GbCuda *gb, bool is_shared)
{
    const Span own = team_own_span(is_shared ? gb->courier->team : NULL, gb->device.tile_count);
    gb->is_shared = is_shared;
    gb->device.first_tile = own.first;
    gb->device.end_tile = own.end;
}

/* Has each rank send its span of an array to all others. */
template <typename T, typename SpanOf> static void add_gathering(Courier *courier, T *array, SpanOf span_of)
{
    const Team *team = courier->team;
    for (int owner = 0; owner < team->size; owner++) {
        const Span span = span_of(owner);
        const size_t bytes = (size_t)(span.end - span.first) * sizeof(T);
        if (owner != team->rank)
            courier_receive(courier, owner, array + span.first, bytes);
        for (int step = 1; owner == team->rank && step < team->size; step++)
            courier_send(courier, (owner + step) % team->size, array + span.first, bytes);
    }
}

/* For an array that each rank has written for the atoms of its own tiles. */
template <typename T> static void add_own_atoms(const GbCuda *gb, T *array)
{
    add_gathering(gb->courier, array, [&](int rank) {
        const Span tiles = team_span(gb->courier->team, rank, gb->device.tile_count);
        return Span{tiles.first * WARP, tiles.end * WARP};
    });
}

/* A thread owns a word. Outside this rank's slice it has gone to another rank. */
static __global__ void add_slices(Fixed *sums, int rows, int stride, Span own, const Fixed *inbox, int peers)
{
    await_predecessor();
    const int index = thread_index(), row = index / stride, atom = index % stride,
              width = own.end - own.first;
    if (row >= rows)
        return;
    const bool is_own = atom >= own.first && atom < own.end;
    Fixed total = is_own ? sums[index] : 0;
    for (int peer = 0; is_own && peer < peers; peer++)
        total += inbox[(peer * rows + row) * width + atom - own.first];
    sums[index] = total;
}

/* Leaves each rank from `first_rank` on with the total of its slice of each row of per-atom sums. */
template <typename SliceOf>
static void sum_slices(const GbCuda *gb, Fixed *sums, int rows, int first_rank, SliceOf slice_of,
                       Queue *queue)
{
    Courier *courier = gb->courier;
    const int stride = gb->system.stride, ranks = courier->team->size - first_rank;
    const Span own = slice_of(courier->team->rank);
    const int width = own.end - own.first;
    for (int step = 1; step < ranks; step++) {
        const int peer = first_rank + (courier->team->rank - first_rank + step) % ranks;
        const Span theirs = slice_of(peer);
        for (int row = 0; row < rows; row++)
            courier_send(courier, peer, sums + row * stride + theirs.first,
                         (size_t)(theirs.end - theirs.first) * sizeof(Fixed));
        for (int row = 0; row < rows; row++)
            courier_receive(courier, peer, gb->inbox + ((step - 1) * rows + row) * width,
                            (size_t)width * sizeof(Fixed));
    }
    courier_exchange(courier, queue);
    launch(queue, add_slices, shape_for(rows * stride, SLICE_THREADS), sums, rows, stride, own, gb->inbox,
           ranks - 1);
}

static Span even_slice(const GbCuda *gb, int part, int parts)
{
    const long long stride = gb->system.stride;
    return Span{(int)(stride * part / parts), (int)(stride * (part + 1) / parts)};
}

static bool goes_direct(const GbCuda *gb, int words_per_atom)
{
    const int ranks = gb->courier->team->size;
    const size_t bytes =
        (size_t)(ranks - 1) * (size_t)gb->system.stride * (size_t)words_per_atom * sizeof(Fixed);
    return ranks <= 2 || (ranks <= MOST_DIRECT_RANKS && bytes <= DIRECT_BYTES);
}

/* Gives every rank the total of per-atom sums. */
static void sum_everywhere(const GbCuda *gb, Fixed *sums, Queue *queue)
{
    const int ranks = gb->courier->team->size;
    const auto slice_of = [&](int rank) {
        return goes_direct(gb, 1) ? even_slice(gb, 0, 1) : even_slice(gb, rank, ranks);
    };
    sum_slices(gb, sums, 1, 0, slice_of, queue);
    if (goes_direct(gb, 1))
        return;
    add_gathering(gb->courier, sums, slice_of);
    courier_exchange(gb->courier, queue);
}

/* A pass clears sums only for its own tiles. */
static void clear_sums(const GbCuda *gb, Fixed *sums, Queue *queue)
{
    queue_note(queue, cudaMemsetAsync(sums, 0, (size_t)gb->system.stride * sizeof *sums, queue->stream));
}

void gb_team_after_radii(GbCuda *gb, Queue *queue)
{
    const GbDevice &device = gb->device;
    if (!gb->is_shared)
        return;
    if (gb->is_tiled) {
        clear_sums(gb, device.stress, queue);
        sum_everywhere(gb, device.descreening, queue);
        return;
    }
    add_own_atoms(gb, device.pair_atom);
    add_own_atoms(gb, device.born);
    courier_exchange(gb->courier, queue);
}

void gb_team_after_energy(GbCuda *gb, Queue *queue)
{
    const GbDevice &device = gb->device;
    if (!gb->is_shared)
        return;
    if (!gb->is_tiled) {
        add_own_atoms(gb, device.chain_factor);
        courier_exchange(gb->courier, queue);
        return;
    }
    if (!device.has_born_kernel) {
        add_own_atoms(gb, device.born);
        add_own_atoms(gb, device.factor_per_stress);
    }
    clear_sums(gb, device.descreening, queue);
    sum_everywhere(gb, device.stress, queue);
}

void gb_cuda_pool_forces(GbCuda *gb, Queue *queue)
{
    const Team *team = gb->courier->team;
    if (gb->is_tiled && !goes_direct(gb, 2))
        sum_slices(
            gb, gb->system.force, 3, 1, [&](int rank) { return even_slice(gb, rank - 1, team->size - 1); },
            queue);
}
