#include "pme/reciprocal/fft_cpu.h"

#include <fftw3.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct FftPlans {
    fftw_plan plane[2], slice[2]; /* by FftDirection */
} FftPlans;

/* New in FFTW 3.3.9; an older one cannot tell how many threads the host has asked for. */
extern int fftw_planner_nthreads(void) __attribute__((weak));

/* FFTW has one planner for the whole process. Its own lock keeps our plans and the host's apart, and must be
 * in place before either plans. Ours covers the thread count too, and a host that links FFTW's OpenMP
 * library, in which the first does nothing. */
static pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_planner(void)
{
    pthread_mutex_lock(&planner_lock);
}

static void unlock_planner(void)
{
    pthread_mutex_unlock(&planner_lock);
}

__attribute__((constructor)) static void share_planner(void)
{
    fftw_make_planner_thread_safe();
    (void)pthread_atfork(lock_planner, unlock_planner, unlock_planner);
}

/* FFTW_ESTIMATE times nothing, so every run gets the same plan and the same bits. */
static void make_plans(const FftGrid *grid)
{
    FftPlans *plans = grid->plans;
    const int *size = grid->size;
    fftw_complex *modes = (fftw_complex *)grid->value;
    plans->plane[FFT_FORWARD] = fftw_plan_dft_r2c_2d(size[1], size[2], grid->value, modes, FFTW_ESTIMATE);
    plans->plane[FFT_BACKWARD] = fftw_plan_dft_c2r_2d(size[1], size[2], modes, grid->value, FFTW_ESTIMATE);
    const int stride = (int)(grid->plane_stride / 2), columns = (int)(grid->row_stride / 2);
    for (int direction = FFT_FORWARD; direction <= FFT_BACKWARD; direction++)
        plans->slice[direction] =
            fftw_plan_many_dft(1, size, columns, modes, NULL, stride, 1, modes, NULL, stride, 1,
                               direction == FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD, FFTW_ESTIMATE);
}

/* Our threads each take whole planes, so a plan must not start more. */
static void make_serial_plans(const FftGrid *grid)
{
    const int host_threads = fftw_planner_nthreads ? fftw_planner_nthreads() : 1;
    if (host_threads > 1)
        fftw_plan_with_nthreads(1);
    make_plans(grid);
    if (host_threads > 1)
        fftw_plan_with_nthreads(host_threads);
}

bw_status fft_grid_init(FftGrid *grid, const int size[3], Error *error)
{
    *grid = (FftGrid){.size = {size[0], size[1], size[2]}, .row_stride = 2 * (size_t)(size[2] / 2 + 1)};
    grid->plane_stride = grid->row_stride * size[1];
    grid->plans = allocate(1, sizeof *grid->plans, error);
    grid->value = fftw_alloc_real(grid->plane_stride * size[0]);
    if (!grid->plans || !grid->value)
        return FAIL(error, BW_ERROR_MEMORY, "no memory for a PME grid of %d x %d x %d", size[0], size[1],
                    size[2]);
    lock_planner();
    make_serial_plans(grid);
    unlock_planner();
    for (int direction = FFT_FORWARD; direction <= FFT_BACKWARD; direction++)
        if (!grid->plans->plane[direction] || !grid->plans->slice[direction])
            return FAIL(error, BW_ERROR_UNSUPPORTED, "FFTW has no plan for a PME grid of %d x %d x %d",
                        size[0], size[1], size[2]);
    return BW_OK;
}

void fft_grid_free(FftGrid *grid)
{
    lock_planner();
    for (int direction = FFT_FORWARD; grid->plans && direction <= FFT_BACKWARD; direction++) {
        if (grid->plans->plane[direction])
            fftw_destroy_plan(grid->plans->plane[direction]);
        if (grid->plans->slice[direction])
            fftw_destroy_plan(grid->plans->slice[direction]);
    }
    unlock_planner();
    free(grid->plans);
    fftw_free(grid->value);
    *grid = (FftGrid){0};
}

/* Planes and slices start at whole complex numbers, which is all the alignment that FFTW's plans assume. */
void fft_plane(const FftGrid *grid, int x, FftDirection direction)
{
    double *plane = grid->value + x * grid->plane_stride;
    if (direction == FFT_FORWARD)
        fftw_execute_dft_r2c(grid->plans->plane[direction], plane, (fftw_complex *)plane);
    else
        fftw_execute_dft_c2r(grid->plans->plane[direction], (fftw_complex *)plane, plane);
}

void fft_slice(const FftGrid *grid, int y, FftDirection direction)
{
    fftw_complex *slice = (fftw_complex *)(grid->value + y * grid->row_stride);
    fftw_execute_dft(grid->plans->slice[direction], slice, slice);
}
