/* The generalized-Born term of a scene. */
#ifndef BW_ANALYSIS_SOLVATION_H
#define BW_ANALYSIS_SOLVATION_H

#include "analysis/scene.h"
#include "gb/gb_cpu.h"

/* Must not move between solvation_init and solvation_free. */
typedef struct Solvation {
    GbCpu *gb; /* with the Born radii; NULL if the model has none */
    Settings settings;
} Solvation;

/* After a failure too, it is to be freed. */
bw_status solvation_init(Solvation *solvation, const Scene *scene, Error *error);
void solvation_free(Solvation *solvation);

/* The pair's term at fixed Born radii, divided by the charge of i. With j = i and r2 = 0, it has twice the
 * self energy. Every analysis takes the GB energy from here. */
static inline PairTerm solvation_term(const Solvation *solvation, int i, int j, double r2)
{
    const GbCpu *gb = solvation->gb;
    const GbModel *model = &gb->model;
    const double charge =
        gb->topology->charge[j] * model->charge_scale * model->charge_scale * gb->alpb.charge_factor;
    return gb_cpu_pair(gb, r2, charge, gb->born[i] * gb->born[j]).term;
}

#endif
