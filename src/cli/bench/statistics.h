/* Running means and line fits, by Welford's updates. A zeroed struct is empty. */
#ifndef BW_CLI_BENCH_STATISTICS_H
#define BW_CLI_BENCH_STATISTICS_H

typedef struct Spread {
    long long count;
    double mean, squares; /* the sum of squared deviations */
    double least, greatest;
} Spread;

void spread_add(Spread *spread, double value);
/* The sample standard deviation; 0 for fewer than two values. */
double spread_deviation(const Spread *spread);

/* Total energy against time. */
typedef struct DriftFit {
    Spread time, energy;
    double products;
} DriftFit;

typedef struct Drift {
    double rate, standard_error; /* kT/ns per degree of freedom, at 300 K */
    double picoseconds;          /* that the fit spans */
} Drift;

/* Leaves out the first 20 ps, in which a system settles to the integrator. */
void drift_add(DriftFit *fit, double picoseconds, double energy);
/* Returns 0 if there are too few points for a slope and its error. */
int drift_of(const DriftFit *fit, long long degrees_of_freedom, Drift *drift);

#endif
