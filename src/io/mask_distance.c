/* The selected atoms are sorted by the cube they lie in, so each atom searches only the cubes around its own.
 */
#include "io/mask_distance.h"

#include <stdlib.h>

enum {
    AXIS_BITS = 20,
    AXIS_MIDDLE = 1 << (AXIS_BITS - 1)
};

typedef struct Source {
    long long cube;
    DVec position;
} Source;

/* Far atoms share the outermost cubes, which costs only time. */
static long long axis_index(double x, double edge)
{
    return AXIS_MIDDLE + (long long)fmax(fmin(floor(x / edge), AXIS_MIDDLE - 2), 2 - AXIS_MIDDLE);
}

static long long cube_key(long long x, long long y, long long z)
{
    return (x * (1 << AXIS_BITS) + y) * (1 << AXIS_BITS) + z;
}

static long long cube_of(DVec r, double edge)
{
    return cube_key(axis_index(r.x, edge), axis_index(r.y, edge), axis_index(r.z, edge));
}

static int compare_cubes(const void *a, const void *b)
{
    const long long x = ((const Source *)a)->cube, y = ((const Source *)b)->cube;
    return (x > y) - (x < y);
}

static size_t first_from(const Source *source, size_t count, long long cube)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (source[middle].cube < cube)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static int is_near(const Source *source, size_t count, DVec r, double distance, double edge)
{
    static const int offset[] = {0, -1, 1};
    for (int row = 0; row < 9; row++) {
        const long long middle = cube_of(r, edge) + cube_key(offset[row / 3], offset[row % 3], 0);
        for (size_t s = first_from(source, count, middle - 1); s < count && source[s].cube <= middle + 1;
             s++) {
            const DVec d = dvec_sub(source[s].position, r);
            if (dvec_dot(d, d) < distance * distance)
                return 1;
        }
    }
    return 0;
}

bw_status mask_select_near(int atom_count, const DVec *position, double distance, unsigned char *selected,
                           Error *error)
{
    Source *source = allocate((size_t)atom_count, sizeof *source, error);
    if (!source)
        return BW_ERROR_MEMORY;
    const double edge = distance + 0.5; /* the margin covers rounding, and a distance of 0 */
    size_t count = 0;
    for (int i = 0; i < atom_count; i++)
        if (selected[i])
            source[count++] = (Source){cube_of(position[i], edge), position[i]};
    qsort(source, count, sizeof *source, compare_cubes);
    for (int i = 0; i < atom_count; i++)
        selected[i] = (unsigned char)is_near(source, count, position[i], distance, edge);
    free(source);
    return BW_OK;
}
