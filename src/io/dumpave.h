/* The DUMPAVE file, in sander's layout. The caller checks the stream for errors. */
#ifndef BW_IO_DUMPAVE_H
#define BW_IO_DUMPAVE_H

#include <stdio.h>

#include "core/nmr_restraint.h"

/* How a restraint is shown. */
typedef struct NmrColumn {
    NmrKind kind;
    int shows_axes;
} NmrColumn;

/* `row` is one of bw_context_take_nmr_log. The second is for jar=1, and shows the first restraint alone. */
void dumpave_row(FILE *file, long long step, const NmrColumn *column, int count, const double *row);
void dumpave_steered_row(FILE *file, const NmrColumn *column, const double *row);

#endif
