/* What one evaluation of a case gave, here or in another program. */
#ifndef BW_CLI_REGRESS_RESULTS_H
#define BW_CLI_REGRESS_RESULTS_H

#include "core/status.h"
#include "core/vector.h"

/* A term's name in mdout's records of dynamics. It is also its name in a recorded reference, so it never
 * changes. */
extern const char *const TERM_NAME[BW_ENERGY_COUNT];

typedef struct Results {
    const char *source; /* for messages: "sander", "the CPU" */
    int is_single;      /* computed in single precision, or with tables that are no better */
    int is_foreign;     /* from sander or pmemd, to which the known departures apply */
    int stopped;        /* the evaluation ended in a fault, and has at most Born radii */
    double energy[BW_ENERGY_COUNT];
    DVec *force;                      /* or NULL */
    double *born;                     /* or NULL */
    double energy_digit, force_digit; /* the last that a file of text holds; otherwise 0 */
} Results;

void results_free(Results *results);

/* Evaluates the context. A fault is no error: it sets `stopped`, and leaves its message in `error`. `results`
 * is all zero, or comes from an earlier call for the same case. */
bw_status results_compute(bw_context *context, int has_born_radii, Results *results, Error *error);

int results_have_same_bits(const Results *first, const Results *second, int atom_count);

#endif
