/* The parameters of AMBER's GB models, resolved for one system. */
#ifndef BW_GB_MODEL_H
#define BW_GB_MODEL_H

#include "core/settings.h"
#include "core/topology.h"

enum {
    NECK_RADII = 21 /* the neck tables hold radii of 1 + 0.05 k A */
};

#define SLOW_DISTANCE 8.0 /* A; under nrespa, pairs further apart are slow */

/* [atom that is descreened][its neighbour] */
extern const float NECK_PEAK[NECK_RADII][NECK_RADII];   /* A */
extern const float NECK_HEIGHT[NECK_RADII][NECK_RADII]; /* 1/A */

typedef struct GbModel {
    int has_born_radii; /* and so a GB energy */
    int has_surface, has_coulomb, has_lj;
    int rescales; /* Born radii through a tanh */
    int screens_by_element;
    double offset;
    double neck_scale; /* 0: no neck term */
    double radius_cutoff;
    double charge_scale;     /* 1 / sqrt(solute dielectric) */
    double dielectric_ratio; /* solute / solvent */
    double kappa;            /* 1/A */
} GbModel;

typedef struct GbAtom {
    double radius; /* intrinsic */
    double core;   /* less the offset */
    double screen; /* the core times the screening factor; may be negative */
    double alpha, beta, gamma;
    int neck_row;
} GbAtom;

BW_BEGIN_C

GbModel gb_model(const Settings *settings);

/* -1 if the neck tables do not hold this radius. */
int gb_neck_row(double radius);

/* The topology has the arrays that the model reads: gb_check_radii sees to that. */
GbAtom gb_atom(const Topology *topology, const Settings *settings, int atom);

BW_END_C

#endif
