/* What the two layouts of AMBER's rem.log share. The caller checks the stream for errors. */
#ifndef BW_CLI_MULTI_REMD_LOG_H
#define BW_CLI_MULTI_REMD_LOG_H

#include <stdio.h>

#include "io/file_output.h"

/* What a replica tells the others of a configuration. */
typedef struct Reading {
    double potential;   /* kcal/mol; infinite for a partner's configuration that has no finite energy here */
    double enthalpy;    /* with the target pressure times the volume, under a barostat */
    double temperature; /* kinetic; only for the log of -rem 1 */
} Reading;

void remd_log_header(FILE *file, const char *name, long long attempts, const char *columns);
/* For a log that gets `attempts` more: adds those that it has to *earlier, and puts the sum in its header. */
bw_status remd_log_resume(const char *path, const OpenFile *file, long long attempts, long long *earlier,
                          Error *error);
void remd_log_exchange(FILE *file, long long number);
void remd_log_fields(FILE *file, const double *value, size_t count);

#endif
