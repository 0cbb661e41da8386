/* Where the analyses' kernels add up. The sums are in fixed point, so the order of the atomics changes no
 * bit. They resolve 2^-40, since an analysis is held to the rounding of doubles. */
#ifndef BW_ANALYSIS_SUMS_CUDA_CUH
#define BW_ANALYSIS_SUMS_CUDA_CUH

#include "analysis/ledger.h"
#include "device/system.cuh"

struct FineSum {
    Fixed low, high; /* counts of FINE_UNIT and of COARSE_UNIT */
};

constexpr double FINE_UNIT = 0x1p-40, COARSE_UNIT = 64;
constexpr double FINE_TERM_LIMIT = 1e15; /* either word then holds 2^18 terms of the greatest size */

struct FineSums {
    FineSum *sum;
    int *needs_host; /* in the host's memory; see analysis/kernels.h */
};

DEVICE_INLINE void fine_add(const FineSums &sums, size_t index, double value)
{
    if (!(fabs(value) < FINE_TERM_LIMIT)) {
        *sums.needs_host = 1;
        return;
    }
    const double high = rint(value * (1 / COARSE_UNIT));
    if (value != 0)
        atomicAdd(&sums.sum[index].low, (Fixed)llrint((value - high * COARSE_UNIT) * (1 / FINE_UNIT)));
    if (high != 0)
        atomicAdd(&sums.sum[index].high, (Fixed)llrint(high));
}

DEVICE_INLINE double fine_value(FineSum sum)
{
    return (double)(long long)sum.high * COARSE_UNIT + (double)(long long)sum.low * FINE_UNIT;
}

/* `entry` is from ledger_index. */
DEVICE_INLINE void book_share(const FineSums &sums, size_t entry, EnergyTerm term, double value)
{
    fine_add(sums, entry * ENERGY_TERMS + term, value);
}

/* A thread owns a sum. `value` is in the host's memory. */
static __global__ void export_sums(const FineSum *sum, size_t count, double *value)
{
    grid_dependency_wait();
    const size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        value[index] = fine_value(sum[index]);
}

#endif
