/* Sorting integers: a stable counting sort, and an order for qsort. */
#ifndef BW_CORE_BUCKETS_H
#define BW_CORE_BUCKETS_H

#include <string.h>

/* Sorts the `count` items that `item` lists in ascending order, or 0 to count - 1 if it is NULL. Afterwards
 * those whose key is b are member[start[b] .. start[b + 1]), ascending. `start` has bucket_count + 1 entries.
 */
static inline void sort_some_into_buckets(const int *key, const int *item, int count, int bucket_count,
                                          int *start, int *member)
{
    memset(start, 0, ((size_t)bucket_count + 1) * sizeof *start);
    for (int k = 0; k < count; k++)
        start[key[item ? item[k] : k]]++;
    for (int bucket = 0; bucket < bucket_count; bucket++)
        start[bucket + 1] += start[bucket];
    for (int k = count - 1; k >= 0; k--)
        member[--start[key[item ? item[k] : k]]] = item ? item[k] : k;
}

static inline void sort_into_buckets(const int *key, int count, int bucket_count, int *start, int *member)
{
    sort_some_into_buckets(key, NULL, count, bucket_count, start, member);
}

/* For qsort. */
static inline int compare_ints(const void *a, const void *b)
{
    const int x = *(const int *)a, y = *(const int *)b;
    return (x > y) - (x < y);
}

#endif
