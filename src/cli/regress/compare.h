/* Holds a result against another, within limits that follow from the precision of both. */
#ifndef BW_CLI_REGRESS_COMPARE_H
#define BW_CLI_REGRESS_COMPARE_H

#include "cli/regress/outcome.h"
#include "cli/regress/quadrature.h"

/* What comparisons of one case need, on any device. */
typedef struct Judge {
    const Case *subject;
    double tolerance;      /* multiplies every limit */
    int *departure;        /* per atom, its BW_DEPARTURE_ bits */
    double pme_error;      /* which bounds the departure on a coarse grid */
    Quadrature quadrature; /* if the case has Born radii */
} Judge;

void compare_with_reference(const Judge *judge, const Results *ours, const Results *reference,
                            Outcome *outcome);

/* The Born radii, and EGB given those. */
void compare_with_quadrature(const Judge *judge, const Results *ours, Outcome *outcome);

/* Whether the model has no answer here, to within the precision of `ours`: a Born radius is not positive. */
int stop_is_due(const Judge *judge, const Results *ours);

#endif
