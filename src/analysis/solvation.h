/* A scene's pair model with its Born radii, on the host. */
#ifndef BW_ANALYSIS_SOLVATION_H
#define BW_ANALYSIS_SOLVATION_H

#include "analysis/scene.h"
#include "gb/gb_cpu.h"

/* Must not move between solvation_init and solvation_free. */
typedef struct Solvation {
    PairModel model;
    GbCpu *gb; /* with the Born radii; NULL if the model has none */
    Settings settings;
} Solvation;

/* After a failure too, it is to be freed. */
bw_status solvation_init(Solvation *solvation, const Scene *scene, Error *error);
void solvation_free(Solvation *solvation);

#endif
