#include "bonded/cmap.h"

#include <stdlib.h>

#include "bonded/bonded_math.h"

/* Slopes, per grid interval, at n periodic values that lie `stride` apart. As in CHARMM and sander, they are
 * those of a natural cubic spline through 2n points: the data, and half as much again at each end. */
static void spline_slopes(const double *value, size_t n, size_t stride, double *slope, double *work)
{
    const size_t count = 2 * n, lead = n / 2;
    double *y = work, *curvature = y + count, *pivot = curvature + count;
    for (size_t k = 0; k < count; k++)
        y[k] = value[(k + n - lead) % n * stride];

    curvature[0] = curvature[count - 1] = pivot[0] = 0;
    for (size_t k = 1; k + 1 < count; k++) {
        pivot[k] = 1 / (4 - pivot[k - 1]);
        curvature[k] = (6 * (y[k + 1] - 2 * y[k] + y[k - 1]) - curvature[k - 1]) * pivot[k];
    }
    for (size_t k = count - 2; k > 0; k--)
        curvature[k] -= pivot[k] * curvature[k + 1];

    for (size_t i = 0, k = lead; i < n; i++, k++)
        slope[i * stride] = y[k + 1] - y[k] - (2 * curvature[k] + curvature[k + 1]) / 6;
}

/* The energy and its derivatives at the nodes: [order in phi][order in psi][node]. */
typedef struct NodeData {
    const double *derivative[2][2];
    size_t resolution;
} NodeData;

static void fill_patch(const NodeData *nodes, size_t row, size_t column, double *patch)
{
    /* The cubic Hermite basis, as [end][order of derivative][power]. */
    static const double hermite[2][2][4] = {{{1, 0, -3, 2}, {0, 1, -2, 1}}, {{0, 0, 3, -2}, {0, 0, -1, 1}}};
    const size_t n = nodes->resolution;
    for (int c = 0; c < CMAP_PATCH_SIZE; c++)
        patch[c] = 0;
    for (size_t corner = 0; corner < 4; corner++) {
        const size_t phi_end = corner / 2, psi_end = corner % 2;
        const size_t node = (row + phi_end) % n * n + (column + psi_end) % n;
        for (int phi_order = 0; phi_order < 2; phi_order++)
            for (int psi_order = 0; psi_order < 2; psi_order++)
                for (int c = 0; c < CMAP_PATCH_SIZE; c++)
                    patch[c] += nodes->derivative[phi_order][psi_order][node] *
                                hermite[phi_end][phi_order][c / 4] * hermite[psi_end][psi_order][c % 4];
    }
}

bw_status cmap_build_patches(const CmapGrid *grid, double *patches, Error *error)
{
    const size_t n = (size_t)grid->resolution;
    double *by_phi = allocate(3 * n * n + 6 * n, sizeof *by_phi, error);
    if (!by_phi)
        return BW_ERROR_MEMORY;
    double *by_psi = by_phi + n * n, *by_both = by_psi + n * n, *work = by_both + n * n;
    for (size_t i = 0; i < n; i++) {
        spline_slopes(grid->energy + i, n, n, by_phi + i, work);
        spline_slopes(grid->energy + i * n, n, 1, by_psi + i * n, work);
    }
    for (size_t i = 0; i < n; i++)
        spline_slopes(by_psi + i, n, n, by_both + i, work);

    const NodeData nodes = {{{grid->energy, by_psi}, {by_phi, by_both}}, n};
    for (size_t patch = 0; patch < n * n; patch++)
        fill_patch(&nodes, patch / n, patch % n, patches + patch * CMAP_PATCH_SIZE);
    free(by_phi);
    return BW_OK;
}
