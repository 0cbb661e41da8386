#ifndef BW_CORE_CLOCK_H
#define BW_CORE_CLOCK_H

#include <time.h>

static inline double monotonic_seconds(void)
{
    struct timespec now = {0, 0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
