/* The CPU's three-dimensional real FFT, in place and in pieces that threads may run side by side. Transforms
 * are not normalised. fft_cpu.c is the only file that uses FFTW. */
#ifndef BW_PME_RECIPROCAL_FFT_CPU_H
#define BW_PME_RECIPROCAL_FFT_CPU_H

#include "core/status.h"

typedef enum FftDirection {
    FFT_FORWARD,
    FFT_BACKWARD
} FftDirection;

/* Node (x, y, z) is value[x * plane_stride + y * row_stride + z]. After a forward transform a row holds
 * size[2] / 2 + 1 complex numbers, each as its real and its imaginary part. */
typedef struct FftGrid {
    int size[3];
    size_t row_stride, plane_stride;
    double *value;
    struct FftPlans *plans;
} FftGrid;

/* After a failure too, the grid is to be freed. */
bw_status fft_grid_init(FftGrid *grid, const int size[3], Error *error);
void fft_grid_free(FftGrid *grid);

/* Along y and z, in the plane at x. */
void fft_plane(const FftGrid *grid, int x, FftDirection direction);
/* Along x, for all z at y. */
void fft_slice(const FftGrid *grid, int y, FftDirection direction);

#endif
