/* The scheduler. Blocks run one after another. A thread runs until it must wait, and then hands over to a
 * lane of its own warp if one can go on; so one warp gets as far ahead as it may, which exposes missing
 * barriers. */
#include <stdarg.h>
#include <stdio.h>

#include <memory>
#include <vector>

#include "fiber.h"
#include "internal.h"

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;

#define FOR_LANES(lane, lanes)                                                                               \
    for (unsigned lane##_rest = (lanes), lane = 0; lane##_rest && (lane = __builtin_ctz(lane##_rest), true); \
         lane##_rest &= lane##_rest - 1)

namespace emulator
{

__thread void *dynamic_shared;

namespace
{

struct Lane {
    Fiber fiber;
    uint3 index;
    /* What it waits for. */
    Site site;
    Collective kind;
    unsigned mask;
    int source;
    uint64_t value, result;
};

struct Warp {
    unsigned alive, ready, in_collective; /* the other living lanes wait at the barrier */
    Lane lanes[warpSize];
};

struct Block {
    Fiber host;
    Warp warps[MAX_THREADS / warpSize];
    int warp_count;
    int warp, lane; /* of the running thread */
    int alive;
    bool reversed;
    Votes arriving, released;
    Site barrier_site;
    const Work *kernel;
};

__thread Block *running;

[[noreturn]] void report_deadlock(const Block &block)
{
    for (int w = 0; w < block.warp_count; w++) {
        const Warp &warp = block.warps[w];
        for (unsigned left = warp.alive; left;) {
            const int lane = __builtin_ctz(left);
            const Lane &first = warp.lanes[lane];
            unsigned group = 0;
            FOR_LANES (l, left) {
                group |= (unsigned)(warp.lanes[l].site.line == first.site.line) << l;
            }
            fprintf(stderr, "warp %d, lanes %08x wait at %s:%d", w, group, first.site.file, first.site.line);
            fprintf(stderr, warp.in_collective >> lane & 1 ? " for lanes %08x\n" : " for the block\n",
                    first.mask);
            left &= ~group;
        }
    }
    fatal("deadlock: the threads wait at different barriers");
}

/* The fiber that goes on: a thread's, or the host's once all have exited. */
inline Fiber &choose_next(Block &block)
{
    for (int tried = 0; !block.warps[block.warp].ready; tried++) {
        if (block.alive == 0)
            return block.host;
        if (tried == block.warp_count)
            report_deadlock(block);
        block.warp = (block.warp + (block.reversed ? block.warp_count - 1 : 1)) % block.warp_count;
    }
    Warp &warp = block.warps[block.warp];
    block.lane = block.reversed ? 31 - __builtin_clz(warp.ready) : __builtin_ctz(warp.ready);
    warp.ready &= ~(1u << block.lane);
    threadIdx = warp.lanes[block.lane].index;
    return warp.lanes[block.lane].fiber;
}

inline void suspend(Block &block, Lane &self)
{
    Fiber &next = choose_next(block);
    if (&next != &self.fiber)
        self.fiber.switch_to(next);
}

uint64_t combine(Collective kind, int64_t a, int64_t b)
{
    switch (kind) {
    case Collective::min:
        return std::min(a, b);
    case Collective::max:
        return std::max(a, b);
    case Collective::bit_or:
        return a | b;
    case Collective::bit_and:
        return a & b;
    default:
        return a + b;
    }
}

void deal_results(Lane *lanes, unsigned members, Collective kind)
{
    if (kind == Collective::shuffle) {
        FOR_LANES (l, members) {
            lanes[l].result = members >> lanes[l].source & 1 ? lanes[lanes[l].source].value : ~0ull;
        }
    } else if (kind == Collective::match) {
        FOR_LANES (l, members) {
            lanes[l].result = 0;
            FOR_LANES (other, members) {
                lanes[l].result |= (uint64_t)(lanes[other].value == lanes[l].value) << other;
            }
        }
    } else if (kind != Collective::sync) {
        uint64_t total = 0;
        FOR_LANES (l, members) {
            const uint64_t term = kind == Collective::ballot ? lanes[l].value << l : lanes[l].value;
            total = members & ((1u << l) - 1) ? combine(kind, total, term) : term;
        }
        FOR_LANES (l, members) {
            lanes[l].result = total;
        }
    }
}

/* Ends the collective that `lane` waits in, if all of its lanes are there. */
inline void try_collective(Warp &warp, int lane)
{
    const Lane &self = warp.lanes[lane];
    const unsigned members = self.mask & warp.alive;
    if (members & ~warp.in_collective)
        return;
    FOR_LANES (l, members) {
        if (warp.lanes[l].kind != self.kind || warp.lanes[l].mask != self.mask)
            return;
    }
    deal_results(warp.lanes, members, self.kind);
    warp.in_collective &= ~members;
    warp.ready |= members;
}

void try_barrier(Block &block)
{
    if (block.alive == 0 || block.arriving.cast < block.alive)
        return;
    block.released = block.arriving;
    block.arriving = {0, 0};
    for (int w = 0; w < block.warp_count; w++)
        block.warps[w].ready = block.warps[w].alive;
    block.warp = block.reversed ? block.warp_count - 1 : 0;
}

/* A fiber serves as the same thread of every block. */
[[noreturn]] void run_threads()
{
    Block &block = *running;
    Warp &warp = block.warps[block.warp];
    const int lane = block.lane;
    for (;;) {
        (*block.kernel)();
        warp.alive &= ~(1u << lane);
        block.alive--;
        FOR_LANES (l, warp.in_collective) {
            if (warp.in_collective >> l & 1)
                try_collective(warp, l);
        }
        try_barrier(block);
        suspend(block, warp.lanes[lane]);
    }
}

void run_block(Block &block, int threads)
{
    for (int w = 0; w < block.warp_count; w++) {
        const int lanes = std::min(threads - w * warpSize, warpSize);
        block.warps[w].alive = block.warps[w].ready = ~0u >> (warpSize - lanes);
    }
    block.alive = threads;
    block.warp = block.reversed ? block.warp_count - 1 : 0;
    block.host.switch_to(choose_next(block));
}

uint3 unflatten(size_t index, dim3 size)
{
    return {(unsigned)(index % size.x), (unsigned)(index / size.x % size.y),
            (unsigned)(index / size.x / size.y)};
}

} // namespace

void fatal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("CUDA emulator: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    if (running)
        fprintf(stderr, " (block %u,%u,%u, thread %u,%u,%u)", blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x,
                threadIdx.y, threadIdx.z);
    fputs("\n", stderr);
    abort();
}

uint64_t warp_collective(Collective kind, unsigned mask, uint64_t value, int source, Site site)
{
    Block &block = *running;
    Warp &warp = block.warps[block.warp];
    Lane &self = warp.lanes[block.lane];
    if (!(mask >> block.lane & 1))
        fatal("%s:%d: lane %d is not in its own mask, %08x", site.file, site.line, block.lane, mask);
    self.site = site;
    self.kind = kind;
    self.mask = mask;
    self.source = source;
    self.value = value;
    warp.in_collective |= 1u << block.lane;
    try_collective(warp, block.lane);
    suspend(block, self);
    return self.result;
}

Votes block_barrier(bool vote, Site site)
{
    Block &block = *running;
    Lane &self = block.warps[block.warp].lanes[block.lane];
    if (block.arriving.cast > 0 && site.line != block.barrier_site.line)
        fatal("%s:%d: divergent barrier: other threads wait at %s:%d", site.file, site.line,
              block.barrier_site.file, block.barrier_site.line);
    self.site = block.barrier_site = site;
    block.arriving.cast++;
    block.arriving.yes += vote;
    try_barrier(block);
    suspend(block, self);
    return block.released;
}

void run_grid(dim3 blocks, dim3 threads, size_t shared_bytes, const Work &thread)
{
    static thread_local const std::unique_ptr<Block> owner(new Block());
    Block &block = *owner;
    const int thread_count = (int)(threads.x * threads.y * threads.z);
    const size_t block_count = (size_t)blocks.x * blocks.y * blocks.z;
    block.kernel = &thread;
    block.reversed = order_is_reversed();
    block.warp_count = (thread_count + warpSize - 1) / warpSize;
    for (int t = 0; t < thread_count; t++) {
        Lane &lane = block.warps[t / warpSize].lanes[t % warpSize];
        lane.fiber.prepare(run_threads);
        lane.index = unflatten(t, threads);
    }

    std::vector<unsigned char> shared(shared_bytes);
    dynamic_shared = shared.data();
    gridDim = {blocks.x, blocks.y, blocks.z};
    blockDim = {threads.x, threads.y, threads.z};
    running = &block;
    for (size_t b = 0; b < block_count; b++) {
        blockIdx = unflatten(block.reversed ? block_count - 1 - b : b, blocks);
        std::fill(shared.begin(), shared.end(), 0xff);
        run_block(block, thread_count);
    }
    running = nullptr;
}

} // namespace emulator
