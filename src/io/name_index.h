/* Which atoms, or residues, have each name. With it a mask's time grows with the atoms plus its names, not
 * with their product. */
#ifndef BW_IO_NAME_INDEX_H
#define BW_IO_NAME_INDEX_H

#include "core/topology.h"
#include "io/text.h"

typedef struct NameEntry {
    Label name; /* in capitals, padded with NULs */
    int first;  /* item of that name */
    int mark;   /* the caller's */
} NameEntry;

/* All zero is an index that has not been built. */
typedef struct NameIndex {
    int count; /* of different names */
    NameEntry *entry;
    int *next; /* per item: another of the same name, or -1 */
    size_t slot_count;
    int *slot; /* a hash table of entries, counting from 1 */
} NameIndex;

/* Makes room for this many items. Call name_index_free whatever the outcome. */
bw_status name_index_create(NameIndex *index, int item_count, Error *error);
void name_index_add(NameIndex *index, int item, const char *name);
/* Ignores letter case. NULL if no item has the name. */
NameEntry *name_index_find(const NameIndex *index, Span name);
void name_index_free(NameIndex *index);

#endif
