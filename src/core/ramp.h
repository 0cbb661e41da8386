/* Values that change in the course of a run. A step is named by the number of steps finished before it. */
#ifndef BW_CORE_RAMP_H
#define BW_CORE_RAMP_H

#include "core/precision.h"

typedef enum RampQuantity {
    RAMP_TEMPERATURE,
    RAMP_TEMPERATURE_TIME,
    RAMP_NMR_WEIGHT, /* multiplies the energy of every NMR restraint */
    RAMP_TARGET_RMSD,
    RAMP_QUANTITIES
} RampQuantity;

/* A value runs from `from` to `to` over these steps of the run. With last_step 0 it stays at `from`, and has
 * no end. */
typedef struct Ramp {
    long long first_step, last_step;
    double from, to;
    long long stride; /* steps between changes; 0 is 1 */
    int is_geometric; /* each change is by one factor, not by one amount */
    RampQuantity quantity;
} Ramp;

enum {
    MAX_RAMPS = 64
};

BW_INLINE int ramp_covers(const Ramp *ramp, long long step)
{
    return step >= ramp->first_step && (ramp->last_step == 0 || step <= ramp->last_step);
}

BW_INLINE int ramp_is_straight(const Ramp *ramp)
{
    return ramp->stride <= 1 && !ramp->is_geometric;
}

/* Whether factors can lead from one value to the other. */
BW_INLINE int can_be_geometric(double from, double to)
{
    return from == to || (from > 0 && to > 0);
}

/* These two are for a step that the ramp covers. The first takes it as straight. */
BW_INLINE double straight_ramp_value(const Ramp *ramp, long long step)
{
    const long long first = ramp->first_step, last = ramp->last_step;
    return last <= first
               ? ramp->from
               : ramp->from + (ramp->to - ramp->from) * (double)(step - first) / (double)(last - first);
}

BW_INLINE double ramp_value(const Ramp *ramp, long long step)
{
    const long long stride = ramp->stride > 1 ? ramp->stride : 1,
                    changes = (step - ramp->first_step) / stride,
                    all_changes = (ramp->last_step - ramp->first_step) / stride;
    if (!ramp->is_geometric || ramp->from == ramp->to || all_changes <= 0)
        return straight_ramp_value(ramp, ramp->first_step + changes * stride);
    return ramp->from * exp(log(ramp->to / ramp->from) * (double)changes / (double)all_changes);
}

/* As in sander, the last ramp that covers the step decides. NULL if none does. */
BW_INLINE const Ramp *ramp_in_force(const Ramp *ramp, int count, RampQuantity quantity, long long step)
{
    for (int r = count - 1; r >= 0; r--)
        if (ramp[r].quantity == quantity && ramp_covers(ramp + r, step))
            return ramp + r;
    return 0;
}

/* Outside all ramps it is `otherwise`. */
BW_INLINE double ramped_value(const Ramp *ramp, int count, RampQuantity quantity, double otherwise,
                              long long step)
{
    const Ramp *in_force = ramp_in_force(ramp, count, quantity, step);
    return in_force ? ramp_value(in_force, step) : otherwise;
}

BW_INLINE int is_ramped(const Ramp *ramp, int count, RampQuantity quantity)
{
    for (int r = 0; r < count; r++)
        if (ramp[r].quantity == quantity)
            return 1;
    return 0;
}

#endif
