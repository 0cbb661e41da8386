/* kernels.h for a build without CUDA, where no scene has kernels. */
#include "analysis/kernels.h"

#include "device/device.h"

#ifndef BW_HAVE_CUDA
bw_status kernels_create(int device, AnalysisKernels **kernels, Error *error)
{
    *kernels = NULL;
    return device_warm_up(device, error); /* which words the refusal */
}

void kernels_destroy(AnalysisKernels *kernels)
{
    (void)kernels;
}

size_t kernels_bytes(const AnalysisKernels *kernels)
{
    (void)kernels;
    return 0;
}

bw_status kernels_book(const Scene *scene, const Ledger *ledger, BookedTerms terms, int *is_done,
                       Error *error)
{
    (void)scene, (void)ledger, (void)terms, (void)error;
    *is_done = 0;
    return BW_OK;
}

bw_status kernels_sum_near(const Scene *scene, int count, const DVec *point, Potential *potential,
                           int *is_done, Error *error)
{
    (void)scene, (void)count, (void)point, (void)potential, (void)error;
    *is_done = 0;
    return BW_OK;
}
#endif
