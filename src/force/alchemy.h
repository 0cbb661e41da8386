/* Alchemy's set-up and results, on either back end. docs/alchemy.md gives the Hamiltonian.
 *
 * End state 1 has the common atoms and region 1, and end state 2 the common atoms and region 2. An atom of a
 * region is "perturbed": either soft, or one of two twins. Arrays with an entry per region count from 0. */
#ifndef BW_FORCE_ALCHEMY_H
#define BW_FORCE_ALCHEMY_H

#include "core/cell.h"
#include "core/settings.h"
#include "core/topology.h"

enum {
    REGIONS = 2,
    BOTH_REGIONS = 3
};

/* What goes with an evaluation's energies, which are those of the whole potential U. */
typedef struct AlchemyReport {
    double dvdl;
    double soft_lj_dvdl, soft_coulomb_dvdl; /* its parts through the softness */
    double unmixed[REGIONS][ENERGY_TERMS];  /* the part of the energies that does not depend on lambda */
    double unmixed_nmr[REGIONS][NMR_ENERGIES];
    double soft_kinetic[REGIONS];     /* of a reported step */
    double change[MAX_LAMBDA_STATES]; /* U at each state less U */
} AlchemyReport;

/* What the atoms of a term have between them. */
typedef struct AlchemyClass {
    int region; /* 0 if all are common, 1, 2 or BOTH_REGIONS */
    int soft_atoms;
} AlchemyClass;

typedef struct SoftCounts {
    int atoms[REGIONS], freedom[REGIONS];
} SoftCounts;

BW_BEGIN_C

AlchemyClass alchemy_class_of(const Topology *topology, const int *atom, int count);
AlchemyClass alchemy_class_of_nmr(const Topology *topology, int restraint);
SoftCounts alchemy_count_soft(const Topology *topology);

/* The steps of topology_prepare, in this order. They do nothing to a topology without regions. */
bw_status derive_twins(Topology *topology, Error *error);
/* Moves the constraints of second twins to the first. One that both end states have is kept once. */
bw_status merge_twin_constraints(Topology *topology, Error *error);
void merge_twin_masses(Topology *topology);
/* Refuses, by name, a method that does not go with alchemy. */
bw_status alchemy_check_methods(const Topology *topology, const Settings *settings, Error *error);

/* Refuses twins in different places. `cell` may be NULL. */
bw_status twins_check_positions(const Topology *topology, const Cell *cell, const DVec *position,
                                Error *error);
/* The first twin for a second one, and else the atom itself. */
int particle_of(const Topology *topology, int atom);
/* Gives each second twin the vector of the first. */
void twins_copy(const Topology *topology, DVec *vector);

BW_END_C

#endif
