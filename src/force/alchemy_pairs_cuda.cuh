/* The pairs that have a perturbed atom, on the GPU. Those within the cutoff are found anew at each step,
 * which costs less than the launches that a list would need. */
#ifndef BW_FORCE_ALCHEMY_PAIRS_CUDA_CUH
#define BW_FORCE_ALCHEMY_PAIRS_CUDA_CUH

#include "force/alchemy_work_cuda.cuh"

constexpr int SEARCH_GROUP = 8;   /* perturbed atoms that search together */
constexpr int SLICE_ATOMS = 2048; /* at most */
constexpr int SEARCH_BATCH = 8;   /* atoms that a thread has in flight */

/* A pair's terms that are weighed with an end state. One that is not soft has no softness. */
struct MixedPair {
    int side;
    bool is_soft;
    float r2, charge_product;
    float2 lj;
};

DEVICE_INLINE Occupant occupant_of(const AlchemyTables &tables, int particle, int side)
{
    return tables.occupant[REGIONS * particle + side];
}

DEVICE_INLINE float2 lj_between(const AlchemyTables &tables, Occupant a, Occupant b)
{
    return tables.lj[a.lj_type * tables.lj_types + b.lj_type];
}

/* A whole warp calls this. Returns the pair's PairTerm.scale. */
template <bool SUMS> DEVICE_INLINE float add_mixed_pair(const AlchemyWork &work, const MixedPair &pair)
{
    const AlchemyTables &tables = work.tables;
    const float lj_softness = pair.is_soft ? tables.lj_softness : 0,
                coulomb_softness = pair.is_soft ? tables.coulomb_softness : 0;
    const PairTerm screened = screened_charges(pair.r2, pair.charge_product, tables.beta);
    SoftTerm lj = {}, coulomb = {};
    /* Returns the weight. */
    const auto evaluate_at = [&](double progress) {
        const double fading = alchemy_fading(progress, pair.side);
        lj = soft_lj_term(pair.r2, pair.lj.x, pair.lj.y, lj_softness, (float)fading);
        coulomb = soft_coulomb_term(pair.r2, screened, coulomb_softness, (float)fading);
        return (float)(1 - fading);
    };
    const float weight = evaluate_at(tables.weights->progress);
    const float scale = weighed(weight, lj.term.scale + coulomb.term.scale);
    if (!SUMS || !work.with_energy)
        return scale;

    static_assert(ENERGY_COULOMB == ENERGY_LJ + 1, "their sums are in a row");
    const float energy[2] = {weighed(weight, lj.term.energy), weighed(weight, coulomb.term.energy)};
    add_each(&block_sums(work.system)->energy[ENERGY_LJ], energy);
    const float slope = (float)alchemy_fading_slope(pair.side), whole = lj.term.energy + coulomb.term.energy;
    add_each(&tables.sums->linear, pair.is_soft ? 0 : -slope * whole);
    if (!__any_sync(ALL_LANES, pair.is_soft))
        return scale;
    const float soft_weight = pair.is_soft ? weight : 0, own = weighed(soft_weight, whole);
    add_each(&tables.sums->soft_weight, pair.is_soft ? -slope * whole : 0);
    add_each(&tables.sums->soft_lj, slope * weighed(soft_weight, lj.slope));
    add_each(&tables.sums->soft_coulomb, slope * weighed(soft_weight, coulomb.slope));
    BW_KEEP_LOOP
    for (int k = 0; k < tables.weights->state_count; k++) {
        const float there = evaluate_at(tables.weights->state_progress[k]);
        add_each(&tables.sums->soft_change[k],
                 weighed(pair.is_soft ? there : 0, lj.term.energy + coulomb.term.energy) - own);
    }
    return scale;
}

/* A whole warp calls this. */
DEVICE_INLINE void add_pair_virial(const AlchemyWork &work, Vec between, Vec force)
{
    float virial[TENSOR_SIZE] = {};
    add_outer_product(virial, between, force);
    add_each_virial(block_sums(work.system), virial, -0.5f);
}

/* A thread owns a listed pair. */
template <bool SUMS> DEVICE_INLINE void add_listed_pair(const AlchemyWork &work, int index)
{
    const AlchemyTables &tables = work.tables;
    const ListedPair pair = tables.pairs.item[min(index, tables.pairs.count - 1)];
    const Occupant own = occupant_of(tables, pair.particle, pair.side),
                   other = occupant_of(tables, pair.other, pair.side);
    const Vec between = vector_between(work, pair.particle, pair.other, work.sorted.fractional != NULL);
    const bool is_there = index < tables.pairs.count, joins_soft = is_there && !pair.is_excluded;
    const bool is_softened = joins_soft && coulomb_mixing(2, tables.mixed_soft_terms) == MIXING_SOFT;
    const float r2 = length2_of(between), product = is_there ? own.charge * other.charge : 0;
    const float2 ab = lj_between(tables, own, other);

    PairTerm lj = {}, coulomb = {}, from_grid = {};
    if (joins_soft && (ab.x != 0 || ab.y != 0))
        lj = lj_term(1 / r2, ab.x, ab.y);
    if (joins_soft && !is_softened && product != 0) {
        coulomb.energy = product * real_rsqrt(r2);
        coulomb.scale = coulomb.energy / r2;
    }
    /* What is left of a pair in the reciprocal sum belongs to the end state. */
    if (!is_softened && tables.beta > 0)
        from_grid = ewald_excluded_term(r2, product, tables.beta);
    const float weight = (float)(1 - alchemy_fading(tables.weights->progress, pair.side));
    float scale = lj.scale + coulomb.scale + weight * from_grid.scale;
    if (__any_sync(ALL_LANES, is_softened)) {
        const bool is_in_range = is_softened && r2 < tables.cutoff * tables.cutoff;
        scale += add_mixed_pair<SUMS>(work, MixedPair{pair.side, true, r2, is_in_range ? product : 0, {}});
    }
    const Vec force = vec_scale(between, scale);
    if (is_there) {
        add_force(work.system, pair.particle, force);
        add_force(work.system, pair.other, vec_scale(force, -1));
    }
    if (SUMS && work.with_virial)
        add_pair_virial(work, between, force);
    if (!SUMS || !work.with_energy)
        return;
    const float unmixed[2] = {lj.energy, coulomb.energy};
    Sum *const energy = block_sums(work.system)->energy;
    add_each(energy + ENERGY_LJ, unmixed);
    add_each(energy + ENERGY_COULOMB, weight * from_grid.energy);
    add_each(&tables.sums->linear, -(float)alchemy_fading_slope(pair.side) * from_grid.energy);
    BW_KEEP_LOOP
    for (int side = 0; side < REGIONS; side++) {
        const float of_side[2] = {side == pair.side ? lj.energy : 0, side == pair.side ? coulomb.energy : 0};
        add_each(&tables.sums->unmixed[side][ENERGY_LJ], of_side);
    }
}

/* ---- The search */

struct SearchMemory {
    uint4 place[SEARCH_GROUP];
    int count;
    unsigned short candidate[SLICE_ATOMS]; /* by their numbers in the slice */
};

/* Slices take runs of 32 sorted indices in turn, so each has its share of those near the region. */
DEVICE_INLINE int index_in_slice(const AlchemyWork &work, int slice, int number)
{
    return work.sorted.own.first + (number / WARP * work.slices + slice) * WARP + number % WARP;
}

/* Lists the slice's atoms that are within the cutoff of any of the group. `place` is this thread's atom's. */
DEVICE_INLINE void find_candidates(const AlchemyWork &work, int slice, uint4 place, SearchMemory &memory)
{
    const SortedAtoms &sorted = work.sorted;
    const Geometry &geometry = *sorted.geometry;
    const Edges edges = geometry.edges;
    const uint4 centre = memory.place[SEARCH_GROUP / 2];
    const float radius2 =
        __int_as_float(warp_max(__float_as_int(length2_of(separation(edges, place, centre)))));
    const float cutoff = work.tables.cutoff, reach = 1.001f * (cutoff + sqrtf(radius2));
    /* Beyond half a width, a wrapped difference need not be the nearest image. */
    const bool has_sphere = 2 * reach < fminf(geometry.width[0], fminf(geometry.width[1], geometry.width[2]));
    const float reach2 = has_sphere ? reach * reach : INFINITY;
    BW_KEEP_LOOP
    for (int first = (int)threadIdx.x; index_in_slice(work, slice, first) < sorted.own.end;
         first += SEARCH_BATCH * ALCHEMY_THREADS) {
        unsigned in_sphere = 0;
        BW_UNROLL
        for (int b = 0; b < SEARCH_BATCH; b++) {
            const int index = index_in_slice(work, slice, first + b * ALCHEMY_THREADS);
            const uint4 other = sorted.fractional[min(index, sorted.own.end - 1)];
            in_sphere |=
                (unsigned)((index < sorted.own.end) & (length2_of(separation(edges, other, centre)) < reach2))
                << b;
        }
        for (; in_sphere; in_sphere &= in_sphere - 1) {
            const int number = first + (__ffs((int)in_sphere) - 1) * ALCHEMY_THREADS;
            const uint4 other = sorted.fractional[index_in_slice(work, slice, number)];
            float least = INFINITY;
            BW_UNROLL
            for (int k = 0; k < SEARCH_GROUP; k++)
                least = fminf(least, length2_of(separation(edges, memory.place[k], other)));
            if (least < cutoff * cutoff)
                memory.candidate[atomicAdd(&memory.count, 1)] = (unsigned short)number;
        }
    }
}

/* Whether the pair is this atom's to find, in range or not. */
DEVICE_INLINE bool is_searched(const AlchemyTables &tables, const PerturbedAtom &atom, Occupant own,
                               int particle, Occupant other)
{
    bool counts = other.presence == PRESENCE_COMMON ||
                  (other.presence != PRESENCE_NONE && particle > atom.particle &&
                   (own.presence != PRESENCE_SOFT || other.presence != PRESENCE_SOFT));
    if (counts && particle >= atom.span.first && particle < atom.span.end)
        for (int k = atom.excluded.first; k < atom.excluded.end; k++)
            counts &= tables.pairs.item[k].other != particle;
    return counts;
}

/* As the plain pairs do, since ranks return the sorted atoms' words and no others. */
DEVICE_INLINE void push_candidate(const AlchemyWork &work, int index, Vec force)
{
    const Vec scaled = vec_scale(force, SHORT_FORCE_SCALE);
    if (!work.sorted.fractional)
        add_force(work.system, index, force);
    else if (work.care.audits || work.care.widens)
        add_short_force<true>(work.system, work.sorted, (unsigned)index, scaled,
                              work.care.widens ? 0.5f : SHORT_FORCE_LIMIT);
    else
        add_short_force(work.system, work.sorted, (unsigned)index, scaled);
}

/* A block owns a group of perturbed atoms and a slice of all atoms. A thread stays with one of the group, and
 * the group's threads meet one candidate at a time. Without a cell the whole slice is candidates. */
template <bool SUMS> DEVICE_INLINE void search_pairs(const AlchemyWork &work, int block)
{
    __shared__ SearchMemory memory;
    const AlchemyTables &tables = work.tables;
    const DeviceSystem &system = work.system;
    const SortedAtoms &sorted = work.sorted;
    const int slice = block % work.slices, member = (int)threadIdx.x % SEARCH_GROUP,
              entry = block / work.slices * SEARCH_GROUP + member;
    const PerturbedAtom atom = tables.atoms.item[min(entry, tables.atoms.count - 1)];
    const Occupant own = occupant_of(tables, atom.particle, atom.side);
    uint4 place = {};
    int count = (sorted.own.end + work.slices * WARP - 1) / (work.slices * WARP) * WARP;
    if (sorted.fractional) {
        place = fractional_of(system, atom.particle);
        if (threadIdx.x < SEARCH_GROUP)
            memory.place[member] = place;
        if (threadIdx.x == 0)
            memory.count = 0;
        __syncthreads();
        find_candidates(work, slice, place, memory);
        __syncthreads();
        count = memory.count;
    }

    FixedForce total = {};
    const int in_warp = (int)threadIdx.x % WARP / SEARCH_GROUP;
    BW_KEEP_LOOP
    for (int k = (int)threadIdx.x / SEARCH_GROUP; k - in_warp < count; k += ALCHEMY_THREADS / SEARCH_GROUP) {
        const int listed =
            index_in_slice(work, slice, sorted.fractional ? memory.candidate[min(k, count - 1)] : k);
        const bool is_there = k < count && listed < sorted.own.end;
        const int index = min(listed, sorted.own.end - 1),
                  particle = sorted.fractional ? sorted.atom_of[index] : index;
        const Vec between = sorted.fractional
                                ? separation(sorted.geometry->edges, place, sorted.fractional[index])
                                : vector_between(work, atom.particle, particle, false);
        const Occupant other = occupant_of(tables, particle, atom.side);
        const float r2 = length2_of(between);
        MixedPair pair = {atom.side, false, 1, 0, {}};
        if (is_there && entry < tables.atoms.count && r2 < tables.cutoff * tables.cutoff &&
            is_searched(tables, atom, own, particle, other))
            pair = MixedPair{atom.side, own.presence == PRESENCE_SOFT || other.presence == PRESENCE_SOFT, r2,
                             own.charge * other.charge, lj_between(tables, own, other)};
        const Vec force = vec_scale(between, add_mixed_pair<SUMS>(work, pair));
        if (SUMS && work.with_virial)
            add_pair_virial(work, between, force);
        if (fabsf(force.x) + fabsf(force.y) + fabsf(force.z) <= (float)LARGE_FORCE)
            total = FixedForce{total.x + force_to_fixed(force.x), total.y + force_to_fixed(force.y),
                               total.z + force_to_fixed(force.z)};
        else
            add_force(system, atom.particle, force);
        Vec reaction = vec_scale(force, -1);
        BW_UNROLL
        for (int distance = SEARCH_GROUP / 2; distance > 0; distance /= 2)
            reaction = vec_add(reaction, vec_from_lane_xor(reaction, distance));
        if (member == 0 && is_there)
            push_candidate(work, index, reaction);
    }
    const Fixed component[3] = {total.x, total.y, total.z};
    BW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        Fixed sum = component[axis];
        BW_UNROLL
        for (int distance = SEARCH_GROUP; distance < WARP; distance *= 2)
            sum += __shfl_xor_sync(ALL_LANES, sum, distance);
        if (in_warp == 0 && sum != 0)
            atomicAdd(system.force + axis * system.stride + atom.particle, sum);
    }
}

#endif
