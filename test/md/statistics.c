#include "statistics.h"

#include <math.h>

#include "support/backends.h"

static void assert_moment(const double *series, int count, double centre, int power, double expected,
                          double precision)
{
    const int length = count / BLOCKS;
    double sum = 0, sum2 = 0;
    for (int block = 0; block < BLOCKS; block++) {
        double mean = 0;
        for (int k = 0; k < length; k++)
            mean += pow(series[block * length + k] - centre, power) / length;
        sum += mean;
        sum2 += mean * mean;
    }
    const double standard_error = sqrt((sum2 - sum * sum / BLOCKS) / (BLOCKS * (BLOCKS - 1)));
    assert_close(sum / BLOCKS, expected, 4 * standard_error);
    assert_close(standard_error, 0, precision * expected);
}

void assert_moments(const double *series, int count, double mean, double variance, double precision)
{
    assert_moment(series, count, 0, 1, mean, precision);
    assert_moment(series, count, mean, 2, variance, 10 * precision);
}
