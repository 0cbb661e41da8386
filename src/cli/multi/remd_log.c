#include "cli/multi/remd_log.h"

#include <math.h>

#define WIDEST_FIELD 99999999.0

void remd_log_header(FILE *file, const char *name, long long attempts, const char *columns)
{
    (void)fprintf(
        file, "# Replica Exchange log file\n# numexchg is %10lld\n# REMD filenames:\n#   remlog= %s\n# %s\n",
        attempts, name, columns);
}

/* Readers take ten columns for a number, so a large one has fewer decimals, and a blank always precedes it.
 */
void remd_log_fields(FILE *file, const double *value, size_t count)
{
    for (size_t f = 0; f < count; f++) {
        const double size = fmin(fabs(value[f]), WIDEST_FIELD);
        (void)fprintf(file, " %9.*f", size < 99999 ? 2 : size < 999999 ? 1 : 0, copysign(size, value[f]));
    }
}
