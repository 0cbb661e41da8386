/* The mean and variance of a correlated series, with errors from the scatter of its blocks. */
#ifndef BW_TEST_MD_STATISTICS_H
#define BW_TEST_MD_STATISTICS_H

enum {
    BLOCKS = 25
};

/* Fails if the mean or the variance is more than four standard errors off, or if the series is too short to
 * give the mean to `precision` (relative) and the variance to ten times that. `count` is a multiple of
 * BLOCKS. */
void assert_moments(const double *series, int count, double mean, double variance, double precision);

#endif
