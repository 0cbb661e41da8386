#include "device/wait.cuh"

#include <math.h>
#include <time.h>

#include "core/clock.h"

static void nap(double expected, double waited)
{
    constexpr double FIRST_SHARE = 0.9, LATER_SHARE = 0.04; /* of the time expected, and of that passed */
    constexpr double SHORTEST = 2e-4, LONGEST = 1e-2;
    const double seconds = fmax(fmax(FIRST_SHARE * expected - waited, LATER_SHARE * waited), SHORTEST);
    const timespec length = {0, (long)(1e9 * fmin(seconds, LONGEST))};
    (void)nanosleep(&length, NULL); /* a signal only shortens it */
}

bw_status wait_for_stream(const Waiter &waiter, double *busy_seconds, Error *error)
{
    const double start = monotonic_seconds();
    for (;;) {
        const cudaError_t result = cudaStreamQuery(waiter.stream);
        if (result != cudaErrorNotReady)
            return cuda_status(result, "cudaStreamQuery", error);
        const double waited = monotonic_seconds() - start;
        if (busy_seconds)
            *busy_seconds = waited;
        if (waiter.watch)
            TRY(waiter.watch(waiter.context, waited, error));
        if (waited < waiter.spin_seconds)
            continue;
        if (waiter.sleeper) {
            CUDA_TRY(cudaEventRecord(waiter.sleeper, waiter.stream));
            CUDA_TRY(cudaEventSynchronize(waiter.sleeper));
        } else {
            nap(waiter.expected_seconds, waited);
        }
    }
}
