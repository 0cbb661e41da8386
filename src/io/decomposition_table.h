/* The tables of idecomp in mdout, in sander's layout, which MMPBSA.py reads by columns. */
#ifndef BW_IO_DECOMPOSITION_TABLE_H
#define BW_IO_DECOMPOSITION_TABLE_H

#include <stdio.h>

#include "core/status.h"

/* What bw_context_decompose takes and gives. */
typedef struct DecompositionTable {
    int scheme, residue_count;
    const int *role;
    double (*row)[2][BW_DECOMPOSED_COUNT];
    double sum[BW_SUM_COUNT][BW_DECOMPOSED_COUNT];
} DecompositionTable;

/* The caller checks the stream for errors. */
void decomposition_table_print(FILE *file, const DecompositionTable *table);

#endif
