#include "io/name_index.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bw_status name_index_create(NameIndex *index, int item_count, Error *error)
{
    const size_t count = (size_t)item_count;
    *index = (NameIndex){.entry = allocate(count, sizeof(NameEntry), error),
                         .next = allocate(count, sizeof(int), error),
                         .slot_count = 2 * count + 1,
                         .slot = allocate(2 * count + 1, sizeof(int), error)};
    return index->entry && index->next && index->slot ? BW_OK : BW_ERROR_MEMORY;
}

static Label in_capitals(Span name)
{
    Label label = {""};
    for (size_t i = 0; i < name.size && i < sizeof label.text; i++)
        label.text[i] = to_upper(name.text[i]);
    return label;
}

/* The slot that holds the name, or the empty one where it belongs. */
static int *find_slot(const NameIndex *index, Label name)
{
    uint64_t bits = 0;
    _Static_assert(sizeof name == sizeof bits, "a name is hashed as one word");
    memcpy(&bits, name.text, sizeof bits);
    size_t place = (size_t)((bits * 0x9E3779B97F4A7C15ULL) >> 32) % index->slot_count;
    while (index->slot[place] &&
           memcmp(index->entry[index->slot[place] - 1].name.text, name.text, sizeof name.text) != 0)
        place = (place + 1) % index->slot_count;
    return &index->slot[place];
}

void name_index_add(NameIndex *index, int item, const char *name)
{
    const Label label = in_capitals(span_of(name));
    int *slot = find_slot(index, label);
    if (!*slot) {
        index->entry[index->count] = (NameEntry){label, -1, 0};
        *slot = ++index->count;
    }
    NameEntry *entry = &index->entry[*slot - 1];
    index->next[item] = entry->first;
    entry->first = item;
}

NameEntry *name_index_find(const NameIndex *index, Span name)
{
    const int number = name.size < sizeof(Label) ? *find_slot(index, in_capitals(name)) : 0;
    return number ? &index->entry[number - 1] : NULL;
}

void name_index_free(NameIndex *index)
{
    free(index->entry);
    free(index->next);
    free(index->slot);
    *index = (NameIndex){0};
}
