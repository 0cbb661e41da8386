/* Small made-up systems, and an engine on them, for the tests of dynamics. Any failure fails the test. */
#ifndef BW_TEST_MD_FIXTURE_H
#define BW_TEST_MD_FIXTURE_H

#include "md/dynamics.h"
#include "support/backends.h"
#include "support/synthetic.h"

enum {
    MAX_ATOMS = 256
};

typedef struct Snapshot {
    DVec position[MAX_ATOMS], velocity[MAX_ATOMS], reference[MAX_ATOMS];
    Cell cell;
    DynamicsState state;
    GamdState gamd;
} Snapshot;

/* Molecules on a cubic lattice, turned at random, with velocities for 300 K. `pattern` names the species, and
 * repeats:  w water  e water with an extra point  f with two  d HDO  a argon  1 OH  2 NH2  3 NH3  4 CH4  r a
 * ring of four carbons with a hydrogen each. */
typedef struct Layout {
    const char *pattern;
    int molecule_count;
    double spacing;
    Solvent solvent;
} Layout;

/* A test may change `given`, `settings` and `start` before it begins a run. */
typedef struct System {
    Topology given;
    Settings settings;
    Snapshot start;
} System;

typedef struct Run {
    Topology topology;
    Settings settings;
    Engine *engine;
    Error error;
} Run;

BW_BEGIN_C

/* The settings: 1 fs steps, bonds to hydrogen constrained, net motion kept. */
System *system_create(Layout layout);
/* 27 molecules of every species under PME. */
System *system_mixture(void);
void system_restrain(System *system, int first_atom, int count);
void system_destroy(System *system);

Run *run_begin(const System *system, int device);
void run_end(Run *run);
StepReport run_advance(Run *run, long long steps);
void run_save(Run *run, Snapshot *snapshot);
/* A whole run, of which only the end is kept. */
StepReport simulate(const System *system, int device, long long steps, Snapshot *end);

/* Calls an operation that takes arguments, and gives its status. */
#define CALL(run, operation, ...) (run)->engine->ops->operation((run)->engine, __VA_ARGS__, &(run)->error)
#define MUST(run, operation, ...) assert_ok(CALL(run, operation, __VA_ARGS__), &(run)->error)

double distance(DVec a, DVec b);
double greatest_distance(const DVec *a, const DVec *b, int count);
/* The greatest relative error of a squared length. */
double constraint_error(const Topology *topology, const DVec *position);
void assert_same_bits(const Snapshot *a, const Snapshot *b);

BW_END_C

#endif
