/* What one CPU thread has added up. Work is cut into units that do not depend on the number of threads or
 * ranks; a unit sums in floating point, in a fixed order, and hands its totals to an accumulator in fixed
 * point. */
#ifndef BW_CORE_ACCUMULATOR_CPU_H
#define BW_CORE_ACCUMULATOR_CPU_H

#include <limits.h>
#include <stddef.h>

#include "core/energy.h"
#include "core/fixed.h"
#include "core/vector.h"

enum {
    NO_CLIPPED_ATOM = INT_MAX
};

typedef struct ForceAccumulator {
    Fixed *force;      /* [3 * atom + axis] */
    Fixed *born_force; /* GB: 2 B dE/dB per atom, on the scale of forces */
    Sum energy[ENERGY_TERMS];
    Sum virial[TENSOR_SIZE];
    int clipped_atom; /* the lowest whose force was NaN or beyond FORCE_LIMIT */
} ForceAccumulator;

/* A force beyond the limit keeps its direction; one that is not finite is dropped. */
static inline void accumulate_force(ForceAccumulator *accumulator, int atom, Vec force)
{
    const double size = fabs(force.x) + fabs(force.y) + fabs(force.z);
    const int is_clipped = !(size <= FORCE_LIMIT);
    if (is_clipped)
        force = isfinite(size) ? vec_scale(force, FORCE_LIMIT / size) : vec(0, 0, 0);
    Fixed *total = accumulator->force + 3 * (size_t)atom;
    total[0] += force_to_fixed(force.x);
    total[1] += force_to_fixed(force.y);
    total[2] += force_to_fixed(force.z);
    if (size <= LARGE_FORCE || atom >= accumulator->clipped_atom)
        return;
    if (is_clipped || force_sum_is_too_large(total[0]) || force_sum_is_too_large(total[1]) ||
        force_sum_is_too_large(total[2]))
        accumulator->clipped_atom = atom;
}

static inline Vec accumulated_force(const ForceAccumulator *accumulator, int atom)
{
    const Fixed *total = accumulator->force + 3 * (size_t)atom;
    return vec(force_from_fixed(total[0]), force_from_fixed(total[1]), force_from_fixed(total[2]));
}

static inline void sums_merge(Sum *total, const Sum *part, int count)
{
    for (int i = 0; i < count; i++) {
        total[i].low += part[i].low;
        total[i].high += part[i].high;
    }
}

/* Adds all but the forces. */
static inline void accumulator_merge_sums(ForceAccumulator *total, const ForceAccumulator *part)
{
    sums_merge(total->energy, part->energy, ENERGY_TERMS);
    sums_merge(total->virial, part->virial, TENSOR_SIZE);
    if (part->clipped_atom < total->clipped_atom)
        total->clipped_atom = part->clipped_atom;
}

/* Adds -1/2 r (x) force to a unit's own sum. */
static inline void virial_add(double virial[TENSOR_SIZE], Vec r, Vec force)
{
    virial[XX] -= 0.5 * r.x * force.x;
    virial[YY] -= 0.5 * r.y * force.y;
    virial[ZZ] -= 0.5 * r.z * force.z;
    virial[XY] -= 0.5 * r.x * force.y;
    virial[XZ] -= 0.5 * r.x * force.z;
    virial[YZ] -= 0.5 * r.y * force.z;
}

static inline void accumulate_virial(ForceAccumulator *accumulator, const double virial[TENSOR_SIZE])
{
    for (int c = 0; c < TENSOR_SIZE; c++)
        sum_add(&accumulator->virial[c], virial[c]);
}

#endif
