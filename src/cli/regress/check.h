/* All the checks of a case, with its radii as they now are. */
#ifndef BW_CLI_REGRESS_CHECK_H
#define BW_CLI_REGRESS_CHECK_H

#include "cli/regress/compare.h"

typedef struct Rigour {
    double tolerance; /* multiplies every limit */
    int repeats;      /* with poisoned buffers */
} Rigour;

/* What is computed once for all devices. */
typedef struct Baseline {
    Judge judge;
    Results cpu;
    Error cpu_fault; /* if the CPU stopped */
} Baseline;

/* Call baseline_free whatever the outcome. */
bw_status baseline_compute(Case *subject, Rigour rigour, Baseline *baseline, Error *error);
void baseline_free(Baseline *baseline);

/* On outcome->device: against the case's references, the quadrature, the CPU, and itself with poisoned
 * buffers. */
void check_on_device(Case *subject, const Baseline *baseline, Rigour rigour, Outcome *outcome);

#endif
