/* GB from its definition, by numerical quadrature and plain loops. It takes the atoms' parameters from the
 * library, and shares no formula with it. */
#ifndef BW_CLI_REGRESS_QUADRATURE_H
#define BW_CLI_REGRESS_QUADRATURE_H

#include "cli/regress/case.h"

/* All zero is one that has been freed. */
typedef struct Quadrature {
    int atom_count, model;
    const DVec *position;
    double cutoff, radius_cutoff, kappa, solute_dielectric, solvent_dielectric;
    double alpb_share, solute_size;                       /* the first is 0 without alpb */
    double *charge, *radius, *parameter[BW_GB_GAMMA + 1]; /* per atom; the last by bw_gb_parameter */
    double *born;
    double *sander_born; /* with sander's formula for an engulfed atom */
} Quadrature;

/* Computes the Born radii of a case that has them, for a context of it on any device. Call quadrature_free
 * whatever the outcome. */
bw_status quadrature_compute(const Case *subject, const bw_context *context, Quadrature *quadrature,
                             Error *error);
void quadrature_free(Quadrature *quadrature);

/* EGB with these Born radii. */
double quadrature_energy(const Quadrature *quadrature, const double *born);

#endif
