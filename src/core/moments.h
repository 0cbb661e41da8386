/* The range, mean and spread of a series of numbers, kept as they come. */
#ifndef BW_CORE_MOMENTS_H
#define BW_CORE_MOMENTS_H

#include "core/precision.h"

/* All zero is empty. */
typedef struct Moments {
    double count, least, greatest, mean;
    double squares; /* of the deviations from the mean */
} Moments;

/* Welford's update: the spread of an energy is far smaller than its square can resolve. */
BW_INLINE void moments_add(Moments *moments, double value)
{
    const double deviation = value - moments->mean;
    moments->least = moments->count > 0 ? fmin(moments->least, value) : value;
    moments->greatest = moments->count > 0 ? fmax(moments->greatest, value) : value;
    moments->count++;
    moments->mean += deviation / moments->count;
    moments->squares += deviation * (value - moments->mean);
}

/* The rms deviation from the mean. */
BW_INLINE double moments_deviation(const Moments *moments)
{
    return sqrt(fmax(0.0, moments->squares) / moments->count);
}

#endif
