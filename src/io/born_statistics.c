#include "io/born_statistics.h"

#include <stdlib.h>

bw_status born_statistics_add(BornStatistics *statistics, int atom_count, const double *radii, Error *error)
{
    if (!statistics->atom)
        statistics->atom = allocate((size_t)atom_count, sizeof *statistics->atom, error);
    if (!statistics->atom)
        return BW_ERROR_MEMORY;
    statistics->atom_count = atom_count;
    for (int i = 0; i < atom_count; i++)
        moments_add(&statistics->atom[i], radii[i]);
    return BW_OK;
}

void born_statistics_print(FILE *file, const BornStatistics *statistics)
{
    if (!statistics->atom)
        return;
    (void)fprintf(file, "STATISTICS OF EFFECTIVE BORN RADII OVER %7.0f STEPS\n", statistics->atom->count);
    (void)fputs("ATOMNUM     MAX RAD     MIN RAD     AVE RAD     FLUCT\n", file);
    for (int i = 0; i < statistics->atom_count; i++) {
        const Moments *radius = &statistics->atom[i];
        (void)fprintf(file, "%4d  %12.4f%12.4f%12.4f%12.4f\n", i + 1, radius->greatest, radius->least,
                      radius->mean, moments_deviation(radius));
    }
}

void born_statistics_free(BornStatistics *statistics)
{
    free(statistics->atom);
    *statistics = (BornStatistics){0};
}
