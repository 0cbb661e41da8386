/* Atoms as the PME kernels see them.
 *
 * A fractional position is an atom's fractional coordinates as three 32-bit integers, with its charge.
 * Integer subtraction wraps, so a difference is already the nearest image, to 2^-32 of the cell, anywhere in
 * any cell. The atoms are sorted so that each cluster of 8 and each supercluster of 256 is compact in space.
 * The order bears on speed and rounding only: no result relies on it being fresh. */
#ifndef BW_DEVICE_FRACTIONAL_CUH
#define BW_DEVICE_FRACTIONAL_CUH

#include "core/range.h"
#include "device/system.cuh"

constexpr int CLUSTER = 8;
constexpr int SUPERCLUSTER = CLUSTER * WARP;
constexpr int INDEX_BITS = 24;
constexpr float FRACTIONAL_UNIT = 1.0f / 4294967296.0f;

/* Most force terms are small, and go into 32-bit words by sorted index, which halves the atomic traffic.
 * Those words hold +-16384 kcal/mol/A. A term above the limit goes to the system's 64-bit words instead. */
constexpr int SHORT_FORCE_BITS = 17;
constexpr float SHORT_FORCE_SCALE = 1 << SHORT_FORCE_BITS;
constexpr float SHORT_FORCE_LIMIT = 256 * SHORT_FORCE_SCALE;

/* A sum of 2048 kcal/mol/A or more is a FAULT_SHORT_SUM. Every sum is tested when it is read, which catches a
 * force that grows from step to step. An evaluation that audits also tests each sum on its way, so that it is
 * right from any positions: no term can leap over the values that are refused. */
constexpr unsigned SHORT_SUM_LIMIT = 2048u << SHORT_FORCE_BITS;

/* How an evaluation treats its 32-bit sums. Neither bears on a bit of its results. */
struct SumCare {
    int audits; /* the forces' and the charge grid's */
    int widens; /* all pair forces go to the 64-bit words */
};

DEVICE_INLINE void check_short_sums(Status *status, unsigned x, unsigned y, unsigned z)
{
    if (((x + SHORT_SUM_LIMIT) | (y + SHORT_SUM_LIMIT) | (z + SHORT_SUM_LIMIT)) >= 2 * SHORT_SUM_LIMIT)
        raise_fault(status, FAULT_SHORT_SUM, -1);
}

/* The cell's edges per integer unit of a fractional position: a = (ax, 0, 0), b = (bx, by, 0), c = (cx, cy,
 * cz). */
struct Edges {
    float ax, bx, by, cx, cy, cz;
};

/* What follows from the cell, and the state of the pair list. */
struct Geometry {
    Edges edges;
    float width[3];
    float skew; /* a squared distance is at least this times the sum of squared gaps across the three faces */
    float3 reciprocal[3];
    float volume;

    float list_radius;
    float
        stretch;  /* no distance has shrunk with the cell by more than this factor since the list was built */
    float slack2; /* the list is stale once moved2 exceeds this */
    float moved2; /* the greatest squared displacement of any atom since then */
    int rebuilding;
    int has_long_force;      /* a term went to the 64-bit words; whoever needs to know clears this */
    DVec list_reciprocal[3]; /* of the cell in which the list was built */

    Fixed net_force[3]; /* of the reciprocal sum, the only term that has one */
};

/* A GPU may hold only a part of the order: all but one run of whole superclusters, the gap. Sorted indices
 * count what it holds. */
struct SortedAtoms {
    Range gap;             /* of places in the whole order */
    int count;             /* atoms held */
    int padded_count;      /* whole superclusters; the indices from `count` on are empty */
    Range own;             /* the indices whose pairs are this GPU's work */
    double cutoff;         /* A */
    uint4 *fractional;     /* w: the bits of the charge */
    uint4 *list_reference; /* the same when the list was built */
    unsigned short *lj_type;
    int *atom_of;
    int *sorted_index_of; /* per atom; beyond all indices for one that is not held */
    unsigned *force;      /* [axis * padded_count + sorted index] */
    Geometry *geometry;
};

BW_INLINE int sorted_index_at(Range gap, int place)
{
    return place < gap.first ? place : place - (gap.end - gap.first);
}

BW_INLINE int place_in_order(Range gap, int sorted_index)
{
    return sorted_index < gap.first ? sorted_index : sorted_index + (gap.end - gap.first);
}

/* Times 2^32, which is added to the exponent since most cards multiply slowly in double. */
DEVICE_INLINE unsigned fractional_counts(double turns)
{
    const unsigned long long bits = (unsigned long long)__double_as_longlong(turns) + (32ull << 52);
    return (unsigned)__double2ll_rn(__longlong_as_double((long long)bits));
}

DEVICE_INLINE uint4 fractional_at(const DVec *reciprocal, DVec r, unsigned charge_bits)
{
    const DVec a = reciprocal[0], b = reciprocal[1], c = reciprocal[2];
    return make_uint4(fractional_counts(fma(a.x, r.x, fma(a.y, r.y, a.z * r.z))),
                      fractional_counts(fma(b.y, r.y, b.z * r.z)), fractional_counts(c.z * r.z), charge_bits);
}

/* a - b in A. It is the nearest image if any image is nearer than half the cell's least width. */
DEVICE_INLINE Vec separation(const Edges &e, uint4 a, uint4 b)
{
    const float u = (float)(int)(a.x - b.x), v = (float)(int)(a.y - b.y), w = (float)(int)(a.z - b.z);
    return vec(fmaf(e.ax, u, fmaf(e.bx, v, __fmul_rn(e.cx, w))), fmaf(e.by, v, __fmul_rn(e.cy, w)),
               __fmul_rn(e.cz, w));
}

DEVICE_INLINE float length2_of(Vec v)
{
    return fmaf(v.x, v.x, fmaf(v.y, v.y, __fmul_rn(v.z, v.z)));
}

/* The sums that an audit has yet to test. A test of what an atomic has just returned would wait for it. */
struct PendingSums {
    unsigned x, y, z;
};

DEVICE_INLINE void check_pending(Status *status, const PendingSums &pending)
{
    check_short_sums(status, pending.x, pending.y, pending.z);
}

/* `force` and `limit` are already times SHORT_FORCE_SCALE. A lower limit bears on no bit of the total, since
 * what goes to the 64-bit words is rounded alike. Only audits heed it: it would slow the plain pair kernel.
 */
template <bool AUDITS = false>
DEVICE_INLINE void add_short_force(const DeviceSystem &system, const SortedAtoms &sorted,
                                   unsigned sorted_index, Vec force, float limit = SHORT_FORCE_LIMIT,
                                   PendingSums *pending = NULL)
{
    if (AUDITS && pending)
        check_pending(system.status, *pending);
    const float size = fabsf(force.x) + fabsf(force.y) + fabsf(force.z);
    if (!(size < (AUDITS ? limit : SHORT_FORCE_LIMIT))) {
        force = vec(rintf(force.x), rintf(force.y), rintf(force.z));
        sorted.geometry->has_long_force = 1;
        add_force(system, sorted.atom_of[sorted_index], vec_scale(force, 1 / SHORT_FORCE_SCALE));
    } else if (size != 0) {
        unsigned *word = sorted.force + sorted_index;
        const unsigned x = atomicAdd(word, (unsigned)__float2int_rn(force.x));
        const unsigned y = atomicAdd(word + sorted.padded_count, (unsigned)__float2int_rn(force.y));
        const unsigned z = atomicAdd(word + 2 * sorted.padded_count, (unsigned)__float2int_rn(force.z));
        if (AUDITS && pending)
            *pending = PendingSums{x, y, z};
        else if (AUDITS)
            check_short_sums(system.status, x, y, z);
    }
}

DEVICE_INLINE Fixed short_force_to_fixed(unsigned word)
{
    return (Fixed)(long long)(int)word << (32 - SHORT_FORCE_BITS);
}

/* A pair that was beyond the list's radius stays beyond the cutoff while the strained radius, less both
 * atoms' displacements, exceeds it. The Frobenius norm bounds the strain. */
DEVICE_INLINE void geometry_set_slack(Geometry *geometry, const Cell &cell, double cutoff)
{
    double strain2 = 0;
    BW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const DVec unit = dvec(axis == 0, axis == 1, axis == 2);
        const DVec *old = geometry->list_reciprocal;
        const DVec s = dvec(dvec_dot(old[0], unit), dvec_dot(old[1], unit), dvec_dot(old[2], unit));
        const DVec moved = dvec_sub(cell_to_cartesian(&cell, s), unit);
        strain2 += dvec_dot(moved, moved);
    }
    const double shrink = 1 - sqrt(strain2), slack = 0.5 * (shrink * geometry->list_radius - cutoff);
    geometry->stretch = (float)(1 / shrink);
    geometry->slack2 = slack > 0 ? (float)(slack * slack) : -1;
}

/* One thread calls this after every change of the cell. */
DEVICE_INLINE void geometry_follow_cell(const SortedAtoms &sorted, const Cell &cell)
{
    Geometry *geometry = sorted.geometry;
    const double unit = FRACTIONAL_UNIT;
    geometry->edges =
        Edges{(float)(unit * cell.edge[0].x), (float)(unit * cell.edge[1].x), (float)(unit * cell.edge[1].y),
              (float)(unit * cell.edge[2].x), (float)(unit * cell.edge[2].y), (float)(unit * cell.edge[2].z)};
    double largest_row = 0; /* bounds the largest eigenvalue of the face normals' Gram matrix */
    BW_UNROLL
    for (int i = 0; i < 3; i++) {
        const DVec r = cell.reciprocal[i];
        geometry->width[i] = (float)cell.width[i];
        geometry->reciprocal[i] = make_float3((float)r.x, (float)r.y, (float)r.z);
        double row = 0;
        BW_UNROLL
        for (int j = 0; j < 3; j++)
            row += fabs(dvec_dot(r, cell.reciprocal[j])) * cell.width[i] * cell.width[j];
        largest_row = fmax(largest_row, row);
    }
    geometry->skew = (float)(1 / largest_row);
    geometry->volume = (float)cell.volume;
    geometry_set_slack(geometry, cell, sorted.cutoff);
}

#endif
