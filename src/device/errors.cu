#include "device/errors.cuh"

bw_status cuda_status(cudaError_t result, const char *call, Error *error)
{
    if (result == cudaSuccess)
        return BW_OK;
    (void)cudaGetLastError(); /* so that the host program does not trip over our error */
    if (result == cudaErrorMemoryAllocation)
        return FAIL(error, BW_ERROR_MEMORY, "out of GPU memory in %s; free the GPU or choose another", call);
    if (result == cudaErrorNoKernelImageForDevice)
        return FAIL(error, BW_ERROR_DEVICE,
                    "this build has no code for this GPU; configure with --with-cuda-arch set to its compute "
                    "capability");
    return FAIL(error, BW_ERROR_DEVICE, "CUDA failed in %s: %s", call, cudaGetErrorString(result));
}
