/* rbornstat=1: each atom's Born radius over the steps of a run, as mdout gives it. */
#ifndef BW_IO_BORN_STATISTICS_H
#define BW_IO_BORN_STATISTICS_H

#include <stdio.h>

#include "core/moments.h"
#include "core/status.h"

/* All zero is empty. */
typedef struct BornStatistics {
    int atom_count;
    Moments *atom;
} BornStatistics;

bw_status born_statistics_add(BornStatistics *statistics, int atom_count, const double *radii, Error *error);
/* Prints nothing if there was no step. */
void born_statistics_print(FILE *file, const BornStatistics *statistics);
void born_statistics_free(BornStatistics *statistics);

#endif
