/* A blow-up, as either back end records it. */
#ifndef BW_CORE_FAULT_H
#define BW_CORE_FAULT_H

#include "core/status.h"
#include "core/topology.h"

/* When one step has several faults, the first in this list is the one reported. */
typedef enum FaultKind {
    FAULT_NONE,
    FAULT_LATE,   /* a force call's positions did not reach the GPU in time: the engine repeats the call */
    FAULT_JUMP,   /* the host has moved atoms so far that the GPU sorts them anew */
    FAULT_SPREAD, /* without a cell: atoms have gone far apart, or come together; other kernels take over */
    FAULT_IMAGE,  /* a molecule is bonded to its own image: kernels that take nearest images take over */
    FAULT_HALO,   /* an atom has drifted further than the ranks' halos allow for */
    FAULT_LIST_FULL,   /* a GPU list needs more room: the engine grows it and repeats the steps */
    FAULT_SHORT_SUM,   /* a 32-bit sum of forces could wrap: the engine repeats the steps with 64 bits */
    FAULT_LONG_FORCE,  /* a pair force may be too large for the words in which ranks return forces */
    FAULT_ENDLESS,     /* a molecule is bonded to its own image, by constraints or under a barostat */
    FAULT_CELL,        /* the cell is no longer wider than twice the cutoff */
    FAULT_GRID_CHARGE, /* a node of the PME grid has more charge than a GPU's word is sure to hold */
    FAULT_BORN_RADIUS, /* not positive, or not finite */
    FAULT_FORCE,       /* NaN, or beyond FORCE_LIMIT */
    FAULT_MOTION,      /* a position or velocity is not finite, or an atom moved absurdly far in one step */
    FAULT_CONSTRAINT   /* SHAKE or SETTLE has no solution */
} FaultKind;

/* Whether the engine can remove the cause, and repeat the work. */
BW_INLINE int fault_is_mendable(FaultKind kind)
{
    return kind == FAULT_LATE || kind == FAULT_JUMP || kind == FAULT_SPREAD || kind == FAULT_IMAGE ||
           kind == FAULT_HALO || kind == FAULT_LIST_FULL || kind == FAULT_SHORT_SUM ||
           kind == FAULT_LONG_FORCE;
}

typedef struct Fault {
    FaultKind kind;
    int atom;       /* from 0; -1 if none */
    long long step; /* of this run, from 1; 0 outside dynamics */
} Fault;

BW_BEGIN_C

/* Words the fault with the step, the atom, its nearest neighbour in `position` and the likely cause.
 * `cell` is NULL without periodicity. Returns BW_ERROR_UNSTABLE. */
struct Cell;
bw_status fault_report(Fault fault, const Topology *topology, const DVec *position, const struct Cell *cell,
                       Error *error);

BW_END_C

#endif
