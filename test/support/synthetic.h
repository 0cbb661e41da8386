/* Small made-up periodic systems with every kind of term, and ways to evaluate and compare them. A failure
 * here fails the running test.
 *
 *     Synthetic system = synthetic_build((Recipe){.length = {20, 20, 20}, .waters = 100});
 *     system.settings.pme.order = 5;
 *     synthetic_prepare(&system);
 *     Engine *engine = synthetic_engine(&system, device);
 */
#ifndef BW_TEST_SUPPORT_SYNTHETIC_H
#define BW_TEST_SUPPORT_SYNTHETIC_H

#include "md/engine.h"

enum {
    CHAIN_ATOMS = 8
};

/* Molecules come in the order chains, ions, waters. They are placed at random without clashes, and no pair is
 * within 5e-4 A of the cutoff, so neither rounding nor a finite difference carries one across. Up to about
 * one water in 55 A^3 fits. */
typedef struct Recipe {
    unsigned seed;
    double length[3];
    double angle[3];  /* 0: 90 degrees */
    double cutoff;    /* 0: 8 A */
    int chains;       /* each has every bonded term, 1-4 pairs, and hydrogens at its ends */
    int ions;         /* cations and anions in turn, so an odd number leaves a net charge */
    int waters;       /* with three bonds, which constraints can hold rigid */
    int water_points; /* extra points on each: 0 to 2 */
    int r4_term, own_lj14_table;
    int restraints; /* on the first so many atoms */
    double clump;   /* the share of each edge, about a corner of the cell, that holds molecules; 0: all */
    int scatter;    /* molecules are moved by up to this many cells along each edge */
} Recipe;

typedef struct Synthetic {
    Topology given;
    Topology topology; /* from synthetic_prepare */
    Settings settings;
    Cell cell;
    DVec *position;
} Synthetic;

typedef struct Evaluation {
    DVec *force; /* the caller frees it */
    Energies energies;
} Evaluation;

BW_BEGIN_C

/* From 0 to 1. */
double synthetic_uniform(unsigned long long *state);

/* With default settings for one thread, but for the recipe's cutoff and r^-4 term. */
Synthetic synthetic_build(Recipe recipe);
/* After the last change to the settings or to `given`. May be repeated, once its engines are gone. */
void synthetic_prepare(Synthetic *system);
void synthetic_free(Synthetic *system);
/* From atom j to atom i; to its nearest image if that is within half the cell's least width. */
DVec synthetic_separation(const Synthetic *system, int i, int j);

/* At the system's positions and cell. `device` is as in support/backends.h. */
Engine *synthetic_engine(const Synthetic *system, int device);

/* Forces, energies and virials. */
Evaluation evaluate_engine(Engine *engine, int atom_count);
/* The same from a new engine. */
Evaluation synthetic_evaluate(const Synthetic *system, int device);

double total_energy(const Energies *energies);
/* |value - expected| / |expected| over all components; 0 if they are equal. */
double relative_rms(const DVec *value, const DVec *expected, int count);

BW_END_C

#endif
