/* The outcomes on standard output: a table that grows as they come, or one JUnit document at the end. */
#ifndef BW_CLI_REGRESS_REPORT_H
#define BW_CLI_REGRESS_REPORT_H

#include <stdio.h>

#include "cli/regress/case.h"
#include "cli/regress/outcome.h"

/* Must not move between report_begin and report_end. */
typedef struct Report {
    int name_width;
    int count[VERDICTS];
    double seconds;
    FILE *junit; /* collects the test cases in `junit_text`; NULL for a table */
    char *junit_text;
    size_t junit_size;
} Report;

bw_status report_begin(Report *report, const CaseList *cases, int is_junit, Error *error);
void report_add(Report *report, const Outcome *outcome);
bw_status report_end(Report *report, Error *error);

#endif
