/* A stable counting sort. */
#ifndef BW_CORE_BUCKETS_H
#define BW_CORE_BUCKETS_H

#include <string.h>

/* Afterwards the items whose key is b are member[start[b] .. start[b + 1]), ascending. `start` has
 * bucket_count + 1 entries. */
static inline void sort_into_buckets(const int *key, int count, int bucket_count, int *start, int *member)
{
    memset(start, 0, ((size_t)bucket_count + 1) * sizeof *start);
    for (int item = 0; item < count; item++)
        start[key[item]]++;
    for (int bucket = 0; bucket < bucket_count; bucket++)
        start[bucket + 1] += start[bucket];
    for (int item = count - 1; item >= 0; item--)
        member[--start[key[item]]] = item;
}

#endif
