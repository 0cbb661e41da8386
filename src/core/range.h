#ifndef BW_CORE_RANGE_H
#define BW_CORE_RANGE_H

/* The items from `first` to before `end`. */
typedef struct Range {
    int first, end;
} Range;

#endif
