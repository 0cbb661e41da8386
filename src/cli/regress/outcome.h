/* What came of one case on one device: a row of the report. */
#ifndef BW_CLI_REGRESS_OUTCOME_H
#define BW_CLI_REGRESS_OUTCOME_H

#include "core/status.h"

/* From best to worst. */
typedef enum Verdict {
    VERDICT_PASSED,
    VERDICT_DEPARTS, /* passed, but for a known departure from sander */
    VERDICT_FAILED,
    VERDICT_ERROR, /* could not be run */
    VERDICTS
} Verdict;

typedef struct Outcome {
    const char *name;
    int device, atom_count;
    int is_sweep, draws;
    Verdict verdict;
    double energy, force,
        radius; /* the largest differences that no departure explains; NaN if none was taken */
    double seconds;
    char notes[8192]; /* whole lines */
} Outcome;

Outcome outcome_begin(const char *name, int device, int atom_count);

/* Adds a line, and makes the verdict at least this bad. */
void outcome_note(Outcome *outcome, Verdict verdict, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
