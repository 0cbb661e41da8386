/* Made-up systems without a cell, and the ways in which the GB tests run them. */
#ifndef BW_TEST_GB_CLUSTER_H
#define BW_TEST_GB_CLUSTER_H

#include "support/backends.h"
#include "support/synthetic.h"

/* Atoms of six elements and `types` Lennard-Jones types, in a row of cubes of 27 that fold into a block. Each
 * is jittered about a lattice of 2.6 A, and excludes the next two and now and then a remote one. */
Synthetic cluster_build(int atoms, int types, int model, unsigned seed);

/* The kernel families that a device has: one on the CPU; on a GPU rows, tiles, and tiles with boxes, searched
 * by slice or by group. */
int family_count(int device);

/* Prepares the system for one of them. The caller destroys the engine. */
Engine *cluster_engine(Synthetic *system, int device, int family);

typedef struct Outcome {
    bw_status status;
    Error error;
    Energies energies;
    DVec *force;
    double *born; /* NULL in vacuum */
} Outcome;

/* Of an evaluation at the system's positions, which may fail. */
Outcome outcome_of(Engine *engine, const Synthetic *system);
/* The same from a new engine. */
Outcome cluster_run(Synthetic *system, int device, int family);
void outcome_free(Outcome *outcome);

/* Holds energies, forces and radii to `tolerance`, relative to their size. */
void assert_same_outcome(const Outcome *outcome, const Outcome *expected, int atoms, double tolerance);

#endif
