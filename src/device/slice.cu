#include "device/slice.cuh"

#include "device/driver.cuh"

#if defined(__NVCC__) && CUDART_VERSION >= 12050
#include <cuda.h>

#define DRIVER(name) ((decltype(&name))driver_entry(#name, CUDART_VERSION))
#define DRIVER_TRY(name, ...)                                                                                \
    do {                                                                                                     \
        const auto call = DRIVER(name);                                                                      \
        const CUresult result = call ? call(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED;                         \
        if (result != CUDA_SUCCESS)                                                                          \
            return FAIL(error, BW_ERROR_DEVICE, "cannot cut the GPU into %d slices: %s gives error %d",      \
                        count, #name, (int)result);                                                          \
    } while (0)

bw_status slice_create(Slice *slice, int index, int count, Error *error)
{
    /* With more, two might share one of the GPU's 32 queues, and a kernel of one wait for ever for the other.
     */
    constexpr int MOST_SLICES = 16;
    if (count > MOST_SLICES)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "a GPU has at most %d slices, not %d", MOST_SLICES, count);
    int device = 0;
    CUDA_TRY(cudaGetDevice(&device));
    CUdevResource all = {}, part[MOST_SLICES] = {};
    DRIVER_TRY(cuDeviceGetDevResource, device, &all, CU_DEV_RESOURCE_TYPE_SM);
    /* Multiprocessors come in pairs. Without the flag they would come in eights, and some go unused. */
    unsigned made = (unsigned)count;
    DRIVER_TRY(cuDevSmResourceSplitByCount, part, &made, &all, NULL,
               CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING,
               max(all.sm.smCount / (unsigned)count / 2 * 2, 2u));
    if ((int)made < count)
        return FAIL(error, BW_ERROR_DEVICE, "this GPU can be cut into %u slices, not %d", made, count);
    CUdevResourceDesc description = NULL;
    DRIVER_TRY(cuDevResourceGenerateDesc, &description, part + index, 1);
    DRIVER_TRY(cuGreenCtxCreate, (CUgreenCtx *)&slice->context, description, device,
               CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER_TRY(cuGreenCtxStreamCreate, &slice->stream, (CUgreenCtx)slice->context, CU_STREAM_NON_BLOCKING, 0);
    return BW_OK;
}

static void destroy_context(void *context)
{
    if (const auto destroy = DRIVER(cuGreenCtxDestroy))
        (void)destroy((CUgreenCtx)context);
}
#else
bw_status slice_create([[maybe_unused]] Slice *slice, int, int, Error *error)
{
#ifdef BW_CUDA_EMULATOR
    return cuda_status(cudaStreamCreate(&slice->stream), "cudaStreamCreate", error);
#else
    return FAIL(error, BW_ERROR_UNSUPPORTED, "slices of a GPU need a build with CUDA 12.5 or later");
#endif
}

static void destroy_context(void *)
{
}
#endif

void slice_destroy(Slice *slice)
{
    if (slice->stream)
        (void)cudaStreamDestroy(slice->stream);
    if (slice->context)
        destroy_context(slice->context);
}
