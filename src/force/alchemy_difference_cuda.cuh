/* E(D) without an FFT. The grid's potential is its charges convolved with that of a unit charge at node 0,
 * which changes only with the cell. Two splines of order 4 have 7 offsets between their nodes along an axis,
 * so a pair's energy is a sum over 7 x 7 x 7 entries of that table. It is what a grid gives, to rounding. */
#ifndef BW_FORCE_ALCHEMY_DIFFERENCE_CUDA_CUH
#define BW_FORCE_ALCHEMY_DIFFERENCE_CUDA_CUH

#include "force/alchemy_work_cuda.cuh"

constexpr int TABLE_ORDER = 4, TABLE_OFFSETS = 2 * TABLE_ORDER - 1;
constexpr int PAIR_LANES = 8; /* that share a pair, with one offset along z each */

/* Each charge meets itself and the half of the others that follow it in a ring. */
BW_INLINE int partners_in_ring(int charges)
{
    return charges / 2 + 1;
}

/* Two charges along one axis. */
struct SplinePair {
    Spline first, second;
    int least_offset, size;
};

DEVICE_INLINE SplinePair spline_pair(unsigned first, unsigned second, int size)
{
    return SplinePair{spline_of(first, size, TABLE_ORDER), spline_of(second, size, TABLE_ORDER),
                      wrapped(last_node(first, size) - last_node(second, size), size) - (TABLE_ORDER - 1),
                      size};
}

/* The summed products of the weights at one offset, and its slopes in either charge's coordinate. */
struct Overlap {
    float value, by_first, by_second;
};

DEVICE_INLINE Overlap overlap_at(const SplinePair &pair, int offset)
{
    Overlap sum = {};
    BW_UNROLL
    for (int a = 0; a < TABLE_ORDER; a++) {
        BW_UNROLL
        for (int b = 0; b < TABLE_ORDER; b++)
            if (a - b + TABLE_ORDER - 1 == offset)
                sum = Overlap{fmaf(pair.first.weight[a], pair.second.weight[b], sum.value),
                              fmaf(pair.first.slope[a], pair.second.weight[b], sum.by_first),
                              fmaf(pair.first.weight[a], pair.second.slope[b], sum.by_second)};
    }
    return sum;
}

DEVICE_INLINE int node_at(const SplinePair &pair, int offset)
{
    return wrapped(pair.least_offset + offset, pair.size);
}

DEVICE_INLINE Overlap add_overlap(Overlap sum, Overlap overlap, float entry)
{
    return Overlap{fmaf(overlap.value, entry, sum.value), fmaf(overlap.by_first, entry, sum.by_first),
                   fmaf(overlap.by_second, entry, sum.by_second)};
}

/* PAIR_LANES threads own a pair. */
template <bool SUMS> DEVICE_INLINE void add_difference_pair(const AlchemyWork &work, int thread)
{
    const AlchemyTables &tables = work.tables;
    const Mesh &table = work.table;
    const double w = tables.weights->progress;
    const float weight = (float)(w * (1 - w));
    if (weight == 0 && !(SUMS && work.with_energy))
        return;
    const int charges = tables.differences.count, lane = thread % PAIR_LANES;
    const int own = thread / PAIR_LANES / partners_in_ring(charges),
              ahead = thread / PAIR_LANES % partners_in_ring(charges);
    const ChargeDifference first = tables.differences.item[own % charges],
                           second = tables.differences.item[(own + ahead) % charges];
    const bool counts_half = ahead == 0 || 2 * ahead == charges;
    const float product = own < charges ? (counts_half ? 0.5f : 1) * first.charge * second.charge : 0;
    const uint4 here = fractional_of(work.system, first.particle),
                there = fractional_of(work.system, second.particle);
    const SplinePair x = spline_pair(here.x, there.x, table.size[0]),
                     y = spline_pair(here.y, there.y, table.size[1]),
                     z = spline_pair(here.z, there.z, table.size[2]);
    const Overlap along_z = overlap_at(z, lane);
    const float *column = table.potential + node_at(z, min(lane, TABLE_OFFSETS - 1));

    Overlap along_x = {}; /* of the rows' values */
    float first_by_y = 0, second_by_y = 0;
    BW_UNROLL
    for (int i = 0; i < TABLE_OFFSETS; i++) {
        Overlap row = {};
        BW_UNROLL
        for (int j = 0; j < TABLE_OFFSETS; j++)
            row =
                add_overlap(row, overlap_at(y, j), column[(node_at(x, i) * y.size + node_at(y, j)) * z.size]);
        const Overlap layer = overlap_at(x, i);
        along_x = add_overlap(along_x, layer, row.value);
        first_by_y = fmaf(layer.value, row.by_first, first_by_y);
        second_by_y = fmaf(layer.value, row.by_second, second_by_y);
    }
    /* The lower half of the lanes ends with the first charge's slopes, and the upper with the second's. */
    constexpr int HALF = PAIR_LANES / 2;
    Vec slope = vec(fold(along_x.by_first * along_z.value, along_x.by_second * along_z.value, HALF),
                    fold(first_by_y * along_z.value, second_by_y * along_z.value, HALF),
                    fold(along_x.value * along_z.by_first, along_x.value * along_z.by_second, HALF));
    BW_UNROLL
    for (int distance = HALF / 2; distance > 0; distance /= 2)
        slope = vec_add(slope, vec_from_lane_xor(slope, distance));
    if (lane % HALF == 0 && own < charges)
        add_force(work.system, lane == 0 ? first.particle : second.particle,
                  force_from_slopes(table, *work.sorted.geometry, vec_scale(slope, weight * product)));
    if (SUMS && work.with_energy)
        add_difference_energy(tables, work.system, product * along_x.value * along_z.value);
}

#endif
