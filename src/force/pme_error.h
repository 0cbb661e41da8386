/* How far PME's forces are expected to lie from those of a converged Ewald sum.
 *
 * The estimate is exact for charges at random places. Then the errors of all pairs add in squares, and the
 * mean square for one pair follows from the Fourier series of its force: Kolafa and Perram (1992) for the
 * pairs beyond the cutoff, and Hockney and Eastwood's sum over aliases for the grid. Within a molecule,
 * opposite charges cancel each other's long waves, and so most of the error. A form factor takes that into
 * account. Under the prolate splitting, the waves beyond its band stand where the pairs beyond the cutoff
 * do. */
#ifndef BW_FORCE_PME_ERROR_H
#define BW_FORCE_PME_ERROR_H

#include "core/cell.h"
#include "core/settings.h"
#include "core/topology.h"

/* Each is the rms over atoms of the length of the error, in kcal/mol/A. */
typedef struct PmeError {
    double direct, reciprocal, total;
} PmeError;

enum {
    FORM_FACTOR_POINTS = 64
};

/* By wave number, the share of the charges' power that their excluded neighbours cancel. All zero is a system
 * of free charges. */
typedef struct FormFactor {
    double cancelled[FORM_FACTOR_POINTS];
} FormFactor;

/* Both are for a prepared topology and settings. */
FormFactor pme_form_factor(const Topology *topology, const Cell *cell, const DVec *position);
bw_status pme_error_estimate(const Topology *topology, const Settings *settings, const Cell *cell,
                             const FormFactor *form, PmeError *estimate, Error *error);

#endif
