/* Positions from their owners to the ranks that need them, and forces back, on the GPU.
 *
 * A rank's parcel is a header, three 64-bit words for each exact atom, and three 32-bit words for each sorted
 * one. Every rank gets a header from all, itself included. */
#include "domdec/domain_cuda.cuh"

constexpr int HALO_THREADS = 256;
constexpr int BATCH = HALO_GRAIN / WARP; /* sorted atoms that a lane has in flight */

struct alignas(16) Header {
    Fixed net_force[3]; /* on the way back */
    float moved2;       /* on the way out */
};

enum Stage {
    PACK_POSITIONS,
    UNPACK_POSITIONS,
    PACK_FORCES,
    UNPACK_FORCES
};

BW_INLINE size_t parcel_start(const HaloSide &side, int rank)
{
    return rank * sizeof(Header) + 3 * (side.list[HALO_EXACT].first[rank] * sizeof(Fixed) +
                                        side.list[HALO_SORTED].first[rank] * sizeof(unsigned));
}

size_t halo_parcel_start(const HaloSide &side, int rank)
{
    return parcel_start(side, rank);
}

struct Trade {
    HaloSide side;
    DeviceSystem system;
    SortedAtoms sorted;
    int ranks;
    Stopwatch *stopwatch;
    const DriftLimits *limits;
    bool sums_long_forces;
};

template <Stage STAGE> DEVICE_INLINE void trade_exact(const DeviceSystem &system, int atom, Fixed *word)
{
    Fixed *const position = (Fixed *)(system.position + atom), *const force = system.force + atom;
    BW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (STAGE == PACK_POSITIONS) {
            word[axis] = position[axis];
        } else if (STAGE == UNPACK_POSITIONS) {
            position[axis] = word[axis];
        } else if (STAGE == PACK_FORCES) {
            word[axis] = force[axis * system.stride];
            force[axis * system.stride] = 0;
        } else if (word[axis] != 0) {
            atomicAdd(force + axis * system.stride, word[axis]);
        }
    }
}

/* Moves what large terms have left in an imported atom's 64-bit words to its 32-bit words, if it fits there.
 */
DEVICE_INLINE void shorten_force(const DeviceSystem &system, const SortedAtoms &sorted, int index)
{
    for (int axis = 0; axis < 3; axis++) {
        Fixed &wide = system.force[axis * system.stride + sorted.atom_of[index]];
        unsigned &word = sorted.force[axis * sorted.padded_count + index];
        const Fixed total = wide + short_force_to_fixed(word);
        const unsigned counts = (unsigned)(total >> (32 - SHORT_FORCE_BITS));
        if (short_force_to_fixed(counts) != total || counts + SHORT_SUM_LIMIT >= 2 * SHORT_SUM_LIMIT)
            raise_fault(system.status, FAULT_LONG_FORCE, -1);
        word = counts;
        wide = 0;
    }
}

/* A lane takes every 32nd of a grain's items and words. The parcel has all x, then all y, then all z,
 * `stride` words apart. */
template <Stage STAGE>
DEVICE_INLINE void trade_sorted(const Trade &trade, const int *item, unsigned *word, int stride)
{
    const SortedAtoms &sorted = trade.sorted;
    const bool shortens = STAGE == PACK_FORCES && sorted.geometry->has_long_force && !trade.sums_long_forces;
    BW_KEEP_LOOP
    for (int k = 0; shortens && k < HALO_GRAIN; k += WARP)
        if (item[k] >= 0 && !(item[k] & ALSO_EXACT))
            shorten_force(trade.system, sorted, sorted_index_at(sorted.gap, item[k]));
    int index[BATCH];
    uint4 value[BATCH];
    BW_UNROLL
    for (int b = 0; b < BATCH; b++) {
        index[b] = item[b * WARP] < 0 ? -1 : sorted_index_at(sorted.gap, item[b * WARP] & ~ALSO_EXACT);
        const int held = max(index[b], 0), step = STAGE == PACK_FORCES ? sorted.padded_count : stride;
        const unsigned *const from = STAGE == PACK_FORCES ? sorted.force + held : word + b * WARP;
        value[b] = STAGE == PACK_POSITIONS
                       ? sorted.fractional[held]
                       : make_uint4(from[0], from[step], from[2 * step],
                                    STAGE == UNPACK_POSITIONS ? sorted.fractional[held].w : 0);
    }
    BW_UNROLL
    for (int b = 0; b < BATCH; b++) {
        if (index[b] < 0)
            continue;
        if (STAGE == UNPACK_POSITIONS)
            sorted.fractional[index[b]] = value[b];
        const unsigned part[3] = {value[b].x, value[b].y, value[b].z};
        BW_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            unsigned *const force = sorted.force + axis * sorted.padded_count + index[b];
            if (STAGE == PACK_POSITIONS || STAGE == PACK_FORCES)
                word[axis * stride + b * WARP] = part[axis];
            if (STAGE == PACK_FORCES && part[axis] != 0)
                *force = 0;
            if (STAGE == UNPACK_FORCES && part[axis] != 0)
                atomicAdd(force, part[axis]);
        }
    }
}

/* One warp; a lane owns every 32nd rank. */
template <Stage STAGE> DEVICE_INLINE void trade_headers(const Trade &trade, int lane)
{
    Geometry &geometry = *trade.sorted.geometry;
    Fixed net[3] = {};
    int moved2 = 0; /* floats that are not negative are ordered as their bits are */
    for (int rank = lane; rank < trade.ranks; rank += WARP) {
        Header &header = *(Header *)(trade.side.parcels + parcel_start(trade.side, rank));
        if (STAGE == PACK_POSITIONS || STAGE == PACK_FORCES)
            header = Header{{geometry.net_force[0], geometry.net_force[1], geometry.net_force[2]},
                            geometry.moved2};
        moved2 = max(moved2, __float_as_int(header.moved2));
        for (int axis = 0; axis < 3; axis++)
            net[axis] += header.net_force[axis];
    }
    moved2 = warp_max(moved2);
    for (Fixed &part : net)
        part = warp_sum(part);
    if (lane > 0)
        return;
    if (STAGE == UNPACK_POSITIONS) {
        geometry.moved2 = __int_as_float(moved2);
        stopwatch_start(trade.stopwatch);
    } else if (STAGE == PACK_FORCES) {
        stopwatch_stop(trade.stopwatch);
    } else if (STAGE == UNPACK_FORCES) {
        geometry.has_long_force = 0;
        for (int axis = 0; axis < 3; axis++)
            geometry.net_force[axis] = net[axis];
    }
}

/* A new pair list is right only if the halo has all atoms within its radius, and the grid only if it has all
 * that reach its planes before the next. */
DEVICE_INLINE void check_drift(const Trade &trade)
{
    const SortedAtoms &sorted = trade.sorted;
    const DriftLimits limits = *trade.limits;
    const auto distance = [](unsigned a, unsigned b) { return min(a - b, b - a); };
    bool is_beyond = sorted.geometry->width[0] < limits.least_width[0] ||
                     sorted.geometry->width[1] < limits.least_width[1];
    for (int k = thread_index(); k < sorted.own.end - sorted.own.first; k += (int)(gridDim.x * blockDim.x)) {
        const uint4 now = sorted.fractional[sorted.own.first + k];
        const uint2 then = limits.drawn_at[k];
        is_beyond |= distance(now.x, then.x) > limits.drift[0] || distance(now.y, then.y) > limits.drift[1];
    }
    if (is_beyond)
        raise_fault(trade.system.status, FAULT_HALO, -1);
}

/* The first warp owns the headers, then each thread an exact atom, and then each warp a grain of the sorted
 * ones. */
template <Stage STAGE>
static __global__ void __launch_bounds__(HALO_THREADS) trade_atoms(const __grid_constant__ Trade trade)
{
    const HaloList &exact = trade.side.list[HALO_EXACT], &sorted = trade.side.list[HALO_SORTED];
    const int entry = thread_index() - WARP, beyond = entry - exact.first[trade.ranks];
    const int sorted_entry = beyond / WARP * HALO_GRAIN + beyond % WARP;
    grid_dependency_wait();
    if (entry < 0) {
        trade_headers<STAGE>(trade, (int)threadIdx.x);
    } else if (beyond < 0) {
        const int rank = rank_of_entry(exact.first, entry), atom = exact.item[entry];
        Fixed *const words = (Fixed *)(trade.side.parcels + parcel_start(trade.side, rank) + sizeof(Header));
        if (atom >= 0)
            trade_exact<STAGE>(trade.system, atom, words + 3 * (entry - exact.first[rank]));
    } else if (sorted_entry < sorted.first[trade.ranks]) {
        const int rank = rank_of_entry(sorted.first, sorted_entry);
        const int count = sorted.first[rank + 1] - sorted.first[rank];
        unsigned *const words =
            (unsigned *)(trade.side.parcels + parcel_start(trade.side, rank + 1)) - 3 * count;
        trade_sorted<STAGE>(trade, sorted.item + sorted_entry, words + (sorted_entry - sorted.first[rank]),
                            count);
    }
    if (STAGE == PACK_FORCES && trade.sorted.geometry->rebuilding)
        check_drift(trade);
}

template <Stage STAGE> static void enqueue_stage(const DomainCuda *domain, const HaloSide &side, Queue *queue)
{
    const int ranks = comm_of(domain->ranks)->size;
    const Trade trade = {
        side,           *domain->parts.system,       *domain->parts.sorted, ranks, domain->ranks->stopwatch,
        domain->limits, domain->long_force_sorts > 0};
    const long long entries =
        (long long)WARP + side.list[HALO_EXACT].first[ranks] + side.list[HALO_SORTED].first[ranks] / BATCH;
    queue_stage(queue, "halo");
    launch(queue, trade_atoms<STAGE>, shape_for(entries, HALO_THREADS), trade);
}

static Parcels parcels_of(const DomainCuda *domain, const HaloSide &side)
{
    Parcels parcels = {side.parcels, {}, 0};
    for (int rank = 0; rank <= comm_of(domain->ranks)->size; rank++)
        parcels.start[rank] = parcel_start(side, rank);
    return parcels;
}

void halo_enqueue_forward(const DomainCuda *domain, Queue *queue)
{
    enqueue_stage<PACK_POSITIONS>(domain, domain->exports, queue);
    ranks_enqueue_exchange(domain->ranks, parcels_of(domain, domain->exports),
                           parcels_of(domain, domain->imports), queue);
    enqueue_stage<UNPACK_POSITIONS>(domain, domain->imports, queue);
}

/* A thread owns an atom. */
static __global__ void keep_home_forces(DeviceSystem system)
{
    grid_dependency_wait();
    const int atom = thread_index();
    for (int axis = 0; axis < 3 && atom < system.atom_count && !is_home(system.home, atom); axis++)
        system.force[axis * system.stride + atom] = 0;
}

void halo_enqueue_reverse(const DomainCuda *domain, Queue *queue)
{
    const DeviceSystem &system = *domain->parts.system;
    enqueue_stage<PACK_FORCES>(domain, domain->imports, queue);
    ranks_enqueue_exchange(domain->ranks, parcels_of(domain, domain->imports),
                           parcels_of(domain, domain->exports), queue);
    enqueue_stage<UNPACK_FORCES>(domain, domain->exports, queue);
    if (domain->long_force_sorts == 0)
        return;
    ranks_enqueue_sum(domain->ranks, system.force, 3 * (size_t)system.stride * sizeof(Fixed), queue);
    launch(queue, keep_home_forces, shape_for(system.atom_count, HALO_THREADS), system);
}
