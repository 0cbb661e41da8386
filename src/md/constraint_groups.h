/* Splits a topology's atoms into groups that share no constraint, so that each can take its step alone. Every
 * atom but the extra points is in exactly one group. Groups of a kind are in the order of their atoms. */
#ifndef BW_MD_CONSTRAINT_GROUPS_H
#define BW_MD_CONSTRAINT_GROUPS_H

#include "core/topology.h"
#include "md/constraint_math.h"

/* Any rigid triangle with two equal legs that end in equal masses. */
typedef struct Water {
    int atom[3]; /* the oxygen first */
    int shape;
} Water;

typedef struct ShakeCluster {
    int centre;
    int partner[SHAKE_CLUSTER_PARTNERS]; /* -1 after the last */
    ShakeClusterShape shape;
} ShakeCluster;

/* Any other connected set of constraints, or one with a frozen atom. Colour c is constraint[colour_start[c]
 * .. colour_start[c + 1]), and no two of its constraints share an atom. The colours of a coupled set, and so
 * its constraints, lie side by side. */
typedef struct CoupledConstraints {
    int first_atom, atom_count; /* in coupled_atom */
    int first_colour, colour_count;
    int first_constraint, constraint_count;
} CoupledConstraints;

typedef struct ConstraintGroups {
    int free_count, water_count, water_shape_count, shake_cluster_count;
    int coupled_count, coupled_atom_count, colour_count, constraint_count;
    int *free_atom;
    Water *water;
    WaterShape *water_shape;
    ShakeCluster *shake_cluster;
    CoupledConstraints *coupled;
    int *coupled_atom;
    int *colour_start; /* colour_count + 1 entries */
    ShakeConstraint *constraint;
} ConstraintGroups;

typedef enum Grouping {
    GROUPS_FOR_DYNAMICS,
    GROUPS_FOR_VELOCITIES, /* no waters and no SHAKE clusters: all are coupled sets */
    GROUPS_FOR_MINIMISER   /* the same, with equal masses */
} Grouping;

BW_BEGIN_C

/* Call constraint_groups_free afterwards, also on failure. */
bw_status constraint_groups_create(const Topology *topology, Grouping grouping, ConstraintGroups *groups,
                                   Error *error);
void constraint_groups_free(ConstraintGroups *groups);

BW_END_C

#endif
