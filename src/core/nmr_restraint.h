/* NMR restraints: flat-bottomed wells on distances, angles and torsions. A restraint joins points, and a
 * point is the centre of mass of its members. Each has points and members of its own, which follow those of
 * the restraint before it. */
#ifndef BW_CORE_NMR_RESTRAINT_H
#define BW_CORE_NMR_RESTRAINT_H

#include "core/precision.h"

typedef enum NmrKind {
    NMR_DISTANCE,
    NMR_ANGLE,
    NMR_TORSION,
    NMR_DISTANCE_SUM, /* of up to NMR_MOST_PAIRS pairs of points, each with a weight */
    NMR_R6_DISTANCE   /* between two sets of points, each of one atom */
} NmrKind;

enum {
    NMR_MOST_PAIRS = 4,
    NMR_ENERGIES = 4, /* one for each kind; an r^-6 distance counts as a distance */
    NMR_COLUMNS = 4,  /* of a restraint in a row of the log */
    NMR_MOST_LOG_ROWS = 1024,
    NMR_MOST_LOG_BYTES = 16 << 20
};

/* Bits of NmrRestraint.flags. */
enum {
    NMR_WITHOUT_X = 1 << 0,
    NMR_WITHOUT_Y = 1 << 1,
    NMR_WITHOUT_Z = 1 << 2,
    NMR_LEVELS_OFF = 1 << 3,
    NMR_GEOMETRIC = 1 << 4,
    NMR_STEERED = 1 << 5,
    NMR_WITHOUT_AXES = NMR_WITHOUT_X | NMR_WITHOUT_Y | NMR_WITHOUT_Z
};

/* It is flat from r2 to r3, a parabola out to r1 and to r4, and straight beyond them. */
typedef struct NmrWell {
    double r1, r2, r3, r4, k2, k3;
} NmrWell;

typedef struct NmrRestraint {
    NmrKind kind;
    int flags;
    int first_member, first_point, point_count;
    int first_set; /* of an r^-6 distance: how many of the points are on its first side */
    double weight[NMR_MOST_PAIRS];
    /* It acts over these steps, in which its well runs to last_well as the value of a Ramp does. */
    long long first_step, last_step, stride;
    NmrWell well, last_well;
} NmrRestraint;

typedef struct NmrMember {
    int atom, point;
    double share; /* of the point's mass; derived by topology_prepare */
} NmrMember;

/* What steering has done in this run, up to and including the forces of the last step. */
typedef struct Steering {
    double work, target, force;
} Steering;

/* An engine logs the restraints in a ring of so many rows. One more row holds the last evaluation with
 * energies. */
BW_INLINE int nmr_log_capacity(int restraint_count, long long interval)
{
    if (restraint_count == 0 || interval == 0)
        return 0;
    const int fit = NMR_MOST_LOG_BYTES / (NMR_COLUMNS * (int)sizeof(double)) / restraint_count;
    return fit < 1 ? 1 : fit < NMR_MOST_LOG_ROWS ? fit : NMR_MOST_LOG_ROWS;
}

BW_INLINE int nmr_well_is_ordered(const NmrWell *well)
{
    return well->r1 <= well->r2 && well->r2 <= well->r3 && well->r3 <= well->r4;
}

#endif
