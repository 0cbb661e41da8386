#include "io/dumpave.h"

#include "core/units.h"

static double unit_of(NmrKind kind)
{
    return kind == NMR_ANGLE || kind == NMR_TORSION ? 180 / PI : 1;
}

void dumpave_row(FILE *file, long long step, const NmrColumn *column, int count, const double *row)
{
    (void)fprintf(file, "%8lld ", step);
    for (int r = 0; r < count; r++, row += NMR_COLUMNS) {
        const double x = row[1], y = row[2], z = row[3];
        /* As in sander, a distance is shown whole, whichever axes are restrained. */
        const double value =
            column[r].kind == NMR_DISTANCE ? sqrt(x * x + y * y + z * z) : row[0] * unit_of(column[r].kind);
        if (column[r].shows_axes)
            (void)fprintf(file, "    x: %8.3f    y: %9.3f    z: %9.3f    ", x, y, z);
        (void)fprintf(file, "%9.3f ", value);
    }
    (void)fputc('\n', file);
}

void dumpave_steered_row(FILE *file, const NmrColumn *column, const double *row)
{
    const double unit = unit_of(column->kind);
    (void)fprintf(file, "%12.5f  %12.5f  %12.5f  %12.5f  \n", row[1] * unit, row[0] * unit, row[2] / unit,
                  row[3]);
}
