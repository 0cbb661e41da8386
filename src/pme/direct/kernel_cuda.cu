/* A warp owns a cluster, and each lane keeps all eight of its atoms in registers. A lane takes one neighbour
 * at a time and meets the eight with it: no shuffle in the loop, eight independent chains to hide latency,
 * and three atomics for eight pairs. Every operation on a force is written out as a product or an fma, so
 * that the compiler cannot round the variants differently. */
#include "pme/direct/kernel_cuda.cuh"

#include <stdlib.h>

#include "pme/splitting.h"

constexpr int PAIR_WARPS = 4;
constexpr int PAIR_BLOCKS = 5;
constexpr int PRUNED_AT_ONCE = 5;        /* chunks whose loads are in flight together */
constexpr float PROBE_SHRINK = 0.99999f; /* of squared lengths, which covers their rounding */
constexpr int PAIR_WARPS_WANTED =
    2000; /* a system with fewer clusters deals each list out to several warps */
constexpr int MOST_TAIL_CLUSTERS = 640;
/* Of PairTurns, for each multiprocessor. The work is atoms times the cubed cutoff; JAC on an H100 has 91,000.
 */
constexpr double BLOCKS_IN_TURNS = 3, MOST_WORK_IN_TURNS = 100000;
constexpr int SHARED_BYTES_IN_TURNS = 100 << 10;

enum Totals {
    NO_TOTALS,
    VIRIAL_ONLY,
    ENERGY_ONLY, /* which a boost needs in every step */
    ALL_TOTALS = VIRIAL_ONLY | ENERGY_ONLY
};

enum Variant {
    PLAIN,
    SWITCHED, /* plain, but for a force switch */
    GENERAL,
    PROLATE,        /* plain, but for the splitting */
    PROLATE_GENERAL /* with a force switch or an r^-4 term */
};

template <Variant VARIANT> constexpr bool IS_GENERAL = VARIANT == GENERAL || VARIANT == PROLATE_GENERAL;

/* All times SHORT_FORCE_SCALE. */
struct PairSums {
    float coulomb, lj;         /* the second also times 12 */
    float virial[TENSOR_SIZE]; /* sum of r (x) f */
    PendingSums pending;
};

/* PairTerm.scale times SHORT_FORCE_SCALE, and each energy of PairSums as two factors. */
struct ScaledPair {
    PMEFloat scale;
    float2 coulomb, lj;
};

/* Not inlined, so that its rounding is the same in every kernel. */
static __device__ __attribute__((noinline)) PairTerm exact_ewald_term(PMEFloat r2, PMEFloat beta)
{
    return ewald_direct_term(r2, 1, beta);
}

template <Totals TOTALS, Variant VARIANT>
DEVICE_INLINE ScaledPair pair_of(const PairParameters &parameters, PMEFloat r2, PMEFloat charge_product,
                                 bool has_lj, unsigned lj_index)
{
    const PMEFloat inverse_r = fast_rsqrt(r2), inverse_r2 = __fmul_rn(inverse_r, inverse_r);
    const PMEFloat inverse_r3 = __fmul_rn(inverse_r2, inverse_r);
    ScaledPair pair = {
        __fmul_rn(charge_product, rational_ewald_scale(&parameters.rationals, r2, inverse_r3)),
        make_float2(charge_product, rational_ewald_energy(&parameters.rationals, r2, inverse_r)),
        {}};
    if (VARIANT == PROLATE || VARIANT == PROLATE_GENERAL) {
        const PairTerm smooth = prolate_smooth_term(&parameters.prolate, r2);
        pair.coulomb.y = inverse_r + smooth.energy;
        pair.scale = __fmul_rn(charge_product, fmaf(inverse_r2, inverse_r, smooth.scale));
    }
    if (VARIANT == GENERAL && parameters.beyond_rationals) {
        const PairTerm exact = exact_ewald_term(r2, parameters.beta);
        pair.coulomb.y = exact.energy;
        pair.scale = __fmul_rn(charge_product, exact.scale);
    }
    if (!has_lj)
        return pair;

    const float2 lj = __ldg(parameters.lj + lj_index);
    /* A minimiser needs a finite force in any clash. The cap acts below 0.05 A, where dynamics has a fault
     * anyway. */
    const PMEFloat inverse_r6 = TOTALS & ENERGY_ONLY ? fminf(__fmul_rn(inverse_r3, inverse_r3), 6.4e7f)
                                                     : __fmul_rn(inverse_r3, inverse_r3);
    const PMEFloat balance = fmaf(lj.x, inverse_r6, -lj.y);
    PMEFloat pull = __fmul_rn(balance, inverse_r6); /* -r dE/dr */
    pair.lj = make_float2(__fsub_rn(balance, lj.y), inverse_r6);
    if (VARIANT == SWITCHED || (IS_GENERAL<VARIANT> && parameters.switched)) {
        const ForceSwitch &s = parameters.force_switch;
        pair.lj = make_float2(lj_switched_term(inverse_r, lj.x, 2 * lj.y, s).energy, 1);
        /* Each switched factor is the lesser from where the switch begins. */
        const PMEFloat repulsion =
            __fmul_rn(lj.x, fminf(inverse_r6, fmaf(s.gain12, inverse_r6, -parameters.switch_offset12)));
        const PMEFloat attraction =
            __fmul_rn(lj.y, fminf(inverse_r3, fmaf(s.gain6, inverse_r3, -parameters.switch_offset6)));
        pull = __fmul_rn(fmaf(repulsion, inverse_r3, -attraction), inverse_r3);
    }
    if (IS_GENERAL<VARIANT> && parameters.lj_c) {
        const PMEFloat induced =
            __fmul_rn(__fmul_rn(__ldg(parameters.lj_c + lj_index), inverse_r2), inverse_r2);
        pair.lj = make_float2(fmaf(pair.lj.x, pair.lj.y, -12 * induced), 1);
        pull = fmaf(-4.0f, induced, pull);
    }
    pair.scale = fmaf(pull, inverse_r2, pair.scale);
    return pair;
}

DEVICE_INLINE Vec fused_add_scaled(Vec sum, Vec r, float scale)
{
    return vec(fmaf(scale, r.x, sum.x), fmaf(scale, r.y, sum.y), fmaf(scale, r.z, sum.z));
}

/* The value for a pair that has its bit and is in range, else 0. Left to itself, the compiler spends five
 * instructions on this, not three. */
DEVICE_INLINE float if_paired(float value, float r2, float cutoff2, unsigned bit)
{
#ifdef __CUDA_ARCH__
    asm("{ .reg .pred p; setp.ne.u32 p, %3, 0; setp.lt.and.f32 p, %1, %2, p; selp.f32 %0, %0, 0f00000000, p; "
        "}"
        : "+f"(value)
        : "f"(r2), "f"(cutoff2), "r"(bit));
    return value;
#else
    return bit && r2 < cutoff2 ? value : 0;
#endif
}

/* Adds such a pair's force to one atom and takes it from the other, with no instruction to select. */
DEVICE_INLINE void add_if_paired(Vec &to, Vec &from, Vec r, float scale, float r2, float cutoff2,
                                 unsigned bit)
{
#ifdef __CUDA_ARCH__
    asm("{ .reg .pred p; .reg .f32 n; setp.ne.u32 p, %12, 0; setp.lt.and.f32 p, %10, %11, p; neg.f32 n, %9;"
        "@p fma.rn.f32 %0, %9, %6, %0; @p fma.rn.f32 %1, %9, %7, %1; @p fma.rn.f32 %2, %9, %8, %2;"
        "@p fma.rn.f32 %3, n, %6, %3; @p fma.rn.f32 %4, n, %7, %4; @p fma.rn.f32 %5, n, %8, %5; }"
        : "+f"(to.x), "+f"(to.y), "+f"(to.z), "+f"(from.x), "+f"(from.y), "+f"(from.z)
        : "f"(r.x), "f"(r.y), "f"(r.z), "f"(scale), "f"(r2), "f"(cutoff2), "r"(bit));
#else
    if (bit && r2 < cutoff2) {
        to = fused_add_scaled(to, r, scale);
        from = fused_add_scaled(from, r, -scale);
    }
#endif
}

DEVICE_INLINE void add_product_if_paired(float &sum, float2 factors, float r2, float cutoff2, unsigned bit)
{
#ifdef __CUDA_ARCH__
    asm("{ .reg .pred p; setp.ne.u32 p, %5, 0; setp.lt.and.f32 p, %3, %4, p; @p fma.rn.f32 %0, %1, %2, %0; }"
        : "+f"(sum)
        : "f"(factors.x), "f"(factors.y), "f"(r2), "f"(cutoff2), "r"(bit));
#else
    sum = bit && r2 < cutoff2 ? fmaf(factors.x, factors.y, sum) : sum;
#endif
}

DEVICE_INLINE float root_of(float square)
{
    return square * fast_rsqrt(square + 1e-12f);
}

/* A cluster's atoms in shared memory, and what is left of its outer shells. */
struct OwnAtoms {
    float4 atom[CLUSTER];  /* about the centre, or the fractional position's bits if wide; w: charge times
                              SHORT_FORCE_SCALE */
    float4 probe[CLUSTER]; /* -2 r, and r^2 less the squared cutoff */
    unsigned lj_row[CLUSTER];
    unsigned kept[OUTER_ENTRIES + 4 * WARP];
};

/* A lane's entries: first those of the inner shell, and then those that were kept. */
struct Entries {
    const unsigned *listed, *kept;
    unsigned stride_bytes, inner, chunks;
};

DEVICE_INLINE unsigned listed_entry(const Entries &entries, unsigned chunk)
{
    return *(const unsigned *)((const char *)entries.listed + (size_t)chunk * entries.stride_bytes);
}

/* Up to two chunks beyond the last. */
DEVICE_INLINE unsigned entry_at(const Entries &entries, unsigned chunk)
{
    return chunk < entries.inner ? listed_entry(entries, chunk)
                                 : entries.kept[(chunk - entries.inner) * WARP];
}

/* Of the chunks after the inner shell's, keeps the entries that have one of our atoms in range. The test
 * takes a sixth of the instructions of a meeting. It errs on the side of keeping. `spare` pads the last
 * chunk. */
DEVICE_INLINE void prune(Entries &entries, const SortedAtoms &sorted, const Edges &edges, uint4 header,
                         unsigned spare, OwnAtoms &own)
{
    const unsigned lane = threadIdx.x % WARP, lanes_below = (1u << lane) - 1;
    unsigned count = 0;
#pragma unroll 1
    for (unsigned first = entries.inner; first < entries.chunks; first += PRUNED_AT_ONCE) {
        unsigned entry[PRUNED_AT_ONCE];
        uint4 fractional[PRUNED_AT_ONCE];
#pragma unroll
        for (int b = 0; b < PRUNED_AT_ONCE; b++)
            entry[b] = listed_entry(entries, min(first + b, entries.chunks - 1));
#pragma unroll
        for (int b = 0; b < PRUNED_AT_ONCE; b++)
            fractional[b] = sorted.fractional[entry[b] & ENTRY_INDEX];
        __syncwarp(); /* or the compiler would put off each load until its use */
        float4 probe[CLUSTER];
#pragma unroll
        for (int i = 0; i < CLUSTER; i++)
            probe[i] = own.probe[i];
#pragma unroll
        for (int b = 0; b < PRUNED_AT_ONCE; b++) {
            if (first + b >= entries.chunks)
                break;
            const Vec r = separation(edges, fractional[b], header);
            const auto at = [&](float4 p) { return fmaf(p.x, r.x, fmaf(p.y, r.y, fmaf(p.z, r.z, p.w))); };
            float least = at(probe[0]);
#pragma unroll
            for (int i = 1; i < CLUSTER; i++)
                least = fminf(least, at(probe[i]));
            const bool keeps = (fmaf(length2_of(r), PROBE_SHRINK, least) < 0) & (entry[b] > ENTRY_INDEX);
            const unsigned lanes = __ballot_sync(ALL_LANES, keeps);
            if (keeps)
                own.kept[count + __popc(lanes & lanes_below)] = entry[b];
            count += __popc(lanes);
        }
    }
    own.kept[count + lane] = own.kept[count + WARP + lane] = own.kept[count + 2 * WARP + lane] = spare;
    __syncwarp();
    entries.chunks = entries.inner + (count + WARP - 1) / WARP;
}

struct Neighbour {
    unsigned entry, lj_type;
    uint4 fractional;
};

DEVICE_INLINE Neighbour load_neighbour(const SortedAtoms &sorted, unsigned entry)
{
    return Neighbour{entry, sorted.lj_type[entry & ENTRY_INDEX], sorted.fractional[entry & ENTRY_INDEX]};
}

template <Totals TOTALS, Variant VARIANT, bool AUDITS, bool WIDE, int LJ_ATOMS>
DEVICE_INLINE void sweep(const PairParameters &parameters, const DeviceSystem &system,
                         const SortedAtoms &sorted, const Edges &edges, uint4 header, const Entries &entries,
                         Neighbour next, const OwnAtoms &own, Vec (&own_force)[CLUSTER], PairSums &sums)
{
    unsigned entry_after = entry_at(entries, 1);
#pragma unroll 1
    for (unsigned chunk = 0; chunk < entries.chunks; chunk++) {
        const Neighbour other = next;
        const Vec there = separation(edges, other.fractional, header);
        next = load_neighbour(sorted, entry_after);
        entry_after = entry_at(entries, chunk + 2);

        Vec other_force = vec(0, 0, 0);
#pragma unroll
        for (int i = 0; i < CLUSTER; i++) {
            const float4 atom = own.atom[i];
            const Vec r = WIDE ? separation(edges,
                                            make_uint4(__float_as_uint(atom.x), __float_as_uint(atom.y),
                                                       __float_as_uint(atom.z), 0),
                                            other.fractional)
                               : vec(__fsub_rn(atom.x, there.x), __fsub_rn(atom.y, there.y),
                                     __fsub_rn(atom.z, there.z));
            const PMEFloat r2 = length2_of(r);
            const ScaledPair pair = pair_of<TOTALS, VARIANT>(
                parameters, r2, __fmul_rn(atom.w, __uint_as_float(other.fractional.w)), i < LJ_ATOMS,
                own.lj_row[i] + other.lj_type);
            const unsigned bit = other.entry & 1u << (INDEX_BITS + i);
            const PMEFloat scale = if_paired(pair.scale, r2, parameters.cutoff2, bit);
            if (i == 0) {
                own_force[i] = fused_add_scaled(own_force[i], r, scale);
                other_force = fused_add_scaled(other_force, r, -scale);
            } else {
                add_if_paired(own_force[i], other_force, r, pair.scale, r2, parameters.cutoff2, bit);
            }
            if (TOTALS & ENERGY_ONLY)
                add_product_if_paired(sums.coulomb, pair.coulomb, r2, parameters.cutoff2, bit);
            if (TOTALS & ENERGY_ONLY && i < LJ_ATOMS)
                add_product_if_paired(sums.lj, pair.lj, r2, parameters.cutoff2, bit);
            if (TOTALS & VIRIAL_ONLY && WIDE)
                add_outer_product(sums.virial, r, vec_scale(r, scale));
        }
        if (TOTALS & VIRIAL_ONLY && !WIDE) /* each atom has one place, so the virial is a sum over atoms */
            add_outer_product(sums.virial, there, other_force);
        add_short_force<AUDITS>(system, sorted, other.entry & ENTRY_INDEX, other_force,
                                parameters.short_limit, &sums.pending);
    }
}

/* Sums each atom's force over the warp, halving the atoms that a lane holds as it goes. Lanes 4 i to 4 i + 3
 * end with the force on atom i. */
DEVICE_INLINE Vec sum_own_forces(Vec (&force)[CLUSTER], int lane)
{
#pragma unroll
    for (int held = CLUSTER / 2; held > 0; held /= 2) {
        const bool upper = lane & 4 * held;
#pragma unroll
        for (int i = 0; i < CLUSTER / 2; i++) {
            if (i >= held)
                continue;
            const Vec low = force[i], high = force[i + held];
            force[i] = vec_add(upper ? high : low, vec_from_lane_xor(upper ? low : high, 4 * held));
        }
    }
    const Vec pair = vec_add(force[0], vec_from_lane_xor(force[0], 2));
    return vec_add(pair, vec_from_lane_xor(pair, 1));
}

/* A whole warp takes a cluster's list, or its part of one: that of the warp so far `ahead` of it. */
template <Totals TOTALS, Variant VARIANT, bool AUDITS>
DEVICE_INLINE void sum_list(const PairParameters &parameters, const ClusterList &list,
                            const DeviceSystem &system, const SortedAtoms &sorted, int ahead)
{
    DYNAMIC_SHARED(OwnAtoms, shared);
    OwnAtoms &own = shared[threadIdx.x / WARP];
    const int lane = (int)threadIdx.x % WARP;
    const Edges edges = sorted.geometry->edges;
    const float cutoff = (float)sorted.cutoff, stretch = sorted.geometry->stretch;
    const float reach = cutoff + root_of(sorted.geometry->moved2);
    const Shells shells = shells_between(cutoff, sorted.geometry->list_radius);

    const int warp = thread_index() / WARP + ahead, is_tail = warp >= parameters.tail_warp;
    const int split_bits = parameters.split_bits + is_tail,
              unit = warp + (is_tail ? parameters.tail_warp : 0);
    const int cluster = list.first + (unit >> split_bits), part = unit & ((1 << split_bits) - 1);
    if (cluster >= list.end)
        return;
    const unsigned *listed =
        list.entry + (size_t)(cluster - list.first) * (size_t)list.capacity + part * WARP + lane;
    const unsigned sorted_index = (unsigned)(cluster * CLUSTER + lane / 4), first_entry = *listed;
    const uint4 header = list.header[cluster], fractional = sorted.fractional[sorted_index];
    const unsigned lj_row = sorted.lj_type[sorted_index] * (unsigned)parameters.lj_types;
    const uint4 list_reference = sorted.list_reference[sorted_index];
    const unsigned shell_chunks = list.shell_chunks[cluster * SHELLS + lane % SHELLS];
    Neighbour first = load_neighbour(sorted, first_entry);

    /* A pair has closed in by no more than our own greatest displacement and the greatest of all. */
    const float moved2 =
        sorted_index < (unsigned)sorted.count ? length2_of(separation(edges, fractional, list_reference)) : 0;
    const float radius = (reach + root_of(__int_as_float(warp_max(__float_as_int(moved2))))) * stretch;
    const auto chunks_through = [&](int shell) {
        return (__shfl_sync(ALL_LANES, shell_chunks, shell) + (1u << split_bits) - 1 - (unsigned)part) >>
               split_bits;
    };
    Entries entries = {listed, own.kept + lane, (unsigned)(WARP * sizeof(unsigned)) << split_bits,
                       chunks_through(0), chunks_through(outer_shell_at(shells, radius * radius))};
    const Vec r = header.w & HEADER_WIDE ? vec(__uint_as_float(fractional.x), __uint_as_float(fractional.y),
                                               __uint_as_float(fractional.z))
                                         : separation(edges, fractional, header);
    if (lane % 4 == 0) {
        own.atom[lane / 4] = make_float4(r.x, r.y, r.z, __uint_as_float(fractional.w) * SHORT_FORCE_SCALE);
        own.lj_row[lane / 4] = lj_row;
        own.probe[lane / 4] =
            header.w & HEADER_WIDE
                ? make_float4(0, 0, 0, -INFINITY)
                : make_float4(-2 * r.x, -2 * r.y, -2 * r.z,
                              fmaf(length2_of(r), PROBE_SHRINK, parameters.cutoff2 * (PROBE_SHRINK - 2)));
    }
    __syncwarp();
    prune(entries, sorted, edges, header, sorted_index, own);
    if (entries.chunks == 0)
        return;
    if (entries.inner == 0)
        first = load_neighbour(sorted, *entries.kept);

    Vec force[CLUSTER] = {};
    PairSums sums = {};
    if (header.w & HEADER_WIDE)
        sweep<TOTALS, VARIANT, AUDITS, true, CLUSTER>(parameters, system, sorted, edges, header, entries,
                                                      first, own, force, sums);
    else if (header.w & HEADER_HALF_LJ)
        sweep<TOTALS, VARIANT, AUDITS, false, CLUSTER / 2>(parameters, system, sorted, edges, header, entries,
                                                           first, own, force, sums);
    else
        sweep<TOTALS, VARIANT, AUDITS, false, CLUSTER>(parameters, system, sorted, edges, header, entries,
                                                       first, own, force, sums);

    const Vec total = sum_own_forces(force, lane);
    if (lane % 4 == 0 && sorted_index < (unsigned)sorted.count)
        add_short_force<AUDITS>(system, sorted, sorted_index, total, parameters.short_limit, &sums.pending);
    if (AUDITS)
        check_pending(system.status, sums.pending);
    ForceSums *totals = block_sums(system);
    if (TOTALS & ENERGY_ONLY) {
        warp_sum_add(&totals->energy[ENERGY_COULOMB], sums.coulomb / SHORT_FORCE_SCALE);
        warp_sum_add(&totals->energy[ENERGY_LJ], sums.lj * (1.0 / 12 / SHORT_FORCE_SCALE));
    }
    if (TOTALS & VIRIAL_ONLY) {
        if (lane % 4 == 0 && !(header.w & HEADER_WIDE))
            add_outer_product(sums.virial, r, total);
        add_virial(totals, sums.virial, -0.5f / SHORT_FORCE_SCALE);
    }
}

/* As many blocks as a multiprocessor holds without spilling registers. */
template <Totals TOTALS, Variant VARIANT, bool AUDITS>
constexpr int RESIDENT_BLOCKS = PAIR_BLOCKS -
                                (TOTALS & VIRIAL_ONLY || IS_GENERAL<VARIANT> ||
                                 (AUDITS && VARIANT != PLAIN)) -
                                (TOTALS == ALL_TOTALS);

template <Totals TOTALS, Variant VARIANT, bool AUDITS>
static __global__ void __launch_bounds__(PAIR_WARPS *WARP, (RESIDENT_BLOCKS<TOTALS, VARIANT, AUDITS>))
    sum_pairs(const __grid_constant__ PairParameters parameters, ClusterList list, DeviceSystem system,
              SortedAtoms sorted)
{
    grid_dependency_wait();
    sum_list<TOTALS, VARIANT, AUDITS>(parameters, list, system, sorted, 0);
}

/* Does the work of so many warps with fewer. Each list is followed by one draw, so the last leaves 0. */
static __global__ void __launch_bounds__(PAIR_WARPS *WARP, PAIR_BLOCKS)
    sum_pairs_in_turns(const __grid_constant__ PairParameters parameters, ClusterList list,
                       DeviceSystem system, SortedAtoms sorted, int warps, PairTurns turns)
{
    grid_dependency_wait();
    const unsigned blocks = sorted.geometry->rebuilding ? gridDim.x : (unsigned)turns.blocks;
    if (blockIdx.x >= blocks)
        return;
    BW_KEEP_LOOP
    for (int warp = thread_index() / WARP; warp < warps;) {
        sum_list<NO_TOTALS, PLAIN, false>(parameters, list, system, sorted, warp - thread_index() / WARP);
        __syncwarp();
        const unsigned turn = threadIdx.x % WARP ? 0 : atomicInc(turns.taken, (unsigned)warps - 1);
        warp = (int)(blocks * PAIR_WARPS + __shfl_sync(ALL_LANES, turn, 0));
    }
}

bw_status cluster_pairs_load_lj(const PairParameters *parameters, const Topology *topology,
                                const Settings *settings, Arena *arena, Error *error)
{
    const size_t count = (size_t)topology->lj_type_count * (size_t)topology->lj_type_count;
    const double scale = settings->terms & TERM_LJ ? SHORT_FORCE_SCALE : 0;
    float2 *table = (float2 *)allocate(count, sizeof *table, error);
    if (!table)
        return BW_ERROR_MEMORY;
    for (size_t k = 0; k < count; k++)
        table[k] =
            make_float2((float)(12 * scale * topology->lj_a[k]), (float)(6 * scale * topology->lj_b[k]));
    bw_status status = arena_copy(arena, parameters->lj, table, count * sizeof *table, error);
    if (status == BW_OK && topology->lj_c) {
        float *r4 = (float *)table;
        for (size_t k = 0; k < count; k++)
            r4[k] = (float)(scale * topology->lj_c[k]);
        status = arena_copy(arena, parameters->lj_c, r4, count * sizeof *r4, error);
    }
    free(table);
    return status;
}

bw_status cluster_pairs_create(PairParameters *parameters, const Topology *topology, const Settings *settings,
                               Arena *arena, Error *error)
{
    const double beta = settings->pme.ewald_coefficient;
    parameters->cutoff2 = (float)(settings->cutoff * settings->cutoff);
    parameters->rationals = ewald_rationals(beta);
    parameters->lj_types = topology->lj_type_count;

    const int clusters = ceil_div(topology->atom_count, CLUSTER);
    while (parameters->split_bits < 2 && clusters << parameters->split_bits < PAIR_WARPS_WANTED)
        parameters->split_bits++;
    parameters->tail_cluster =
        clusters - (parameters->split_bits ? 0 : min(clusters / 9, MOST_TAIL_CLUSTERS));
    parameters->beta = (float)beta;
    parameters->is_prolate = settings->pme.prolate;
    parameters->prolate = prolate_rounded(splitting_of(settings).pairs);
    parameters->beyond_rationals = beta * settings->cutoff > RATIONAL_RANGE;
    parameters->switched = settings->force_switch > 0;
    if (parameters->switched) {
        const ForceSwitch &s = parameters->force_switch =
            force_switch_between(settings->force_switch, settings->cutoff);
        parameters->switch_offset12 = s.gain12 * s.inverse_off6;
        parameters->switch_offset6 = s.gain6 * s.inverse_off3;
    }
    parameters->general = parameters->beyond_rationals || topology->lj_c;
    const size_t count = (size_t)topology->lj_type_count * (size_t)topology->lj_type_count;
    TRY(arena_allocate(arena, &parameters->lj, count, FILL_WORK, error));
    if (topology->lj_c)
        TRY(arena_allocate(arena, &parameters->lj_c, count, FILL_WORK, error));
    return cluster_pairs_load_lj(parameters, topology, settings, arena, error);
}

bw_status cluster_pairs_plan_turns(PairTurns *turns, const PairParameters &parameters, int atom_count,
                                   Arena *arena, Error *error)
{
    int multiprocessors = 0, shared_bytes = 0;
    CUDA_TRY(device_attribute(&multiprocessors, cudaDevAttrMultiProcessorCount));
    CUDA_TRY(device_attribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor));
    const double work = atom_count * pow(parameters.cutoff2, 1.5) / multiprocessors;
    if (parameters.general || parameters.switched || parameters.is_prolate || work > MOST_WORK_IN_TURNS)
        return BW_OK;
    turns->blocks = (int)(BLOCKS_IN_TURNS * multiprocessors);
    turns->all_blocks = PAIR_BLOCKS * multiprocessors;
    turns->shared_percent = min(ceil_div(100 * SHARED_BYTES_IN_TURNS, shared_bytes), 100);
    return arena_allocate(arena, &turns->taken, 1, FILL_ZERO, error);
}

template <Variant VARIANT> static auto kernel_for(unsigned wanted, bool audits)
{
    /* Its energies must have the bits of ALL_TOTALS, which the other variants' contraction may not give. */
    if (VARIANT == PLAIN && wanted == WANT_ENERGY && !audits)
        return sum_pairs<ENERGY_ONLY, PLAIN, false>;
    if (!wanted)
        return audits ? sum_pairs<NO_TOTALS, VARIANT, true> : sum_pairs<NO_TOTALS, VARIANT, false>;
    if constexpr (VARIANT != PROLATE_GENERAL) /* which would spill */
        if (!(wanted & WANT_ENERGY) && !audits)
            return sum_pairs<VIRIAL_ONLY, VARIANT, false>;
    return sum_pairs<ALL_TOTALS, VARIANT, true>;
}

void cluster_pairs_enqueue(PairParameters parameters, const PairTurns &turns, const ClusterList &list,
                           const DeviceSystem &system, const SortedAtoms &sorted, unsigned wanted,
                           SumCare care, Queue *queue)
{
    /* What is under half a count rounds to nothing. */
    parameters.short_limit = care.widens ? 0.5f : SHORT_FORCE_LIMIT;
    const bool audits = care.audits || care.widens;
    auto kernel = parameters.general    ? kernel_for<GENERAL>(wanted, audits)
                  : parameters.switched ? kernel_for<SWITCHED>(wanted, audits)
                                        : kernel_for<PLAIN>(wanted, audits);
    if (parameters.is_prolate)
        kernel = parameters.general || parameters.switched ? kernel_for<PROLATE_GENERAL>(wanted, audits)
                                                           : kernel_for<PROLATE>(wanted, audits);
    const int clusters = list.end - list.first,
              first = place_in_order(sorted.gap, sorted.own.first) / CLUSTER;
    const int before_tail = min(max(parameters.tail_cluster - first, 0), clusters);
    parameters.tail_warp = before_tail << parameters.split_bits;
    const int blocks = ceil_div(max(2 * clusters - before_tail, 1) << parameters.split_bits, PAIR_WARPS);
    queue_stage(queue, "pairs");
    const bool takes_turns = turns.blocks > 0 && turns.blocks < blocks && !wanted && !audits;
    const Shape size =
        shape(takes_turns ? turns.all_blocks : blocks, PAIR_WARPS * WARP, PAIR_WARPS * sizeof(OwnAtoms));
    if (takes_turns)
        launch(queue, sum_pairs_in_turns, size, parameters, list, system, sorted, blocks * PAIR_WARPS, turns);
    else
        launch(queue, kernel, size, parameters, list, system, sorted);
}
