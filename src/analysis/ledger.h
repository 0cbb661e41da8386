/* Where an analysis books each atom's shares of the energy terms. Atoms are gathered into rows, and a row has
 * columns that say with whom a term is shared. A host thread takes a whole row, in the order of its atoms. */
#ifndef BW_ANALYSIS_LEDGER_H
#define BW_ANALYSIS_LEDGER_H

#include <stddef.h>

#include "core/energy.h"
#include "core/precision.h"

typedef double TermEnergies[ENERGY_TERMS];

typedef struct Ledger {
    int row_count, column_count;
    const int *row_of;    /* per atom */
    const int *row_start; /* row r has the atoms member[row_start[r] .. row_start[r + 1]) */
    const int *member;
    const int *residue_of; /* per atom; NULL if there is one column */
    const int
        *column_of; /* per atom: for terms with it from another residue. Those within one have column 0 */
    TermEnergies *entry; /* [row][column], zero at first */
} Ledger;

/* The entry for the share of atom i in a term with atom j. */
BW_INLINE size_t ledger_index(const Ledger *ledger, int i, int j)
{
    const int is_apart = ledger->residue_of && ledger->residue_of[i] != ledger->residue_of[j];
    return (size_t)ledger->row_of[i] * ledger->column_count + (is_apart ? ledger->column_of[j] : 0);
}

static inline double *ledger_entry(const Ledger *ledger, int i, int j)
{
    return ledger->entry[ledger_index(ledger, i, j)];
}

/* An atom books a term that spans residues with the term's first atom in another residue than its own. */
BW_INLINE int ledger_partner(const Ledger *ledger, const int *atom, int count, int i)
{
    for (int k = 0; ledger->residue_of && k < count; k++)
        if (ledger->residue_of[atom[k]] != ledger->residue_of[i])
            return atom[k];
    return i;
}

#endif
