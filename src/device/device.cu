#include "device/device.h"

#include <stdio.h>

#include "device/driver.cuh"

int device_count(Error *why_none)
{
    int count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    int driver = 0;
    const bool has_gpu = result == cudaSuccess && count > 0 && cudaDriverGetVersion(&driver) == cudaSuccess;
    if (has_gpu && driver >= 12000) /* for the priorities of launches */
        return count;
    (void)cudaGetLastError();
    if (has_gpu)
        error_set(why_none, BW_ERROR_DEVICE,
                  "the NVIDIA driver is for CUDA %d.%d; bornwald needs one for 12.0 (release 525) or later",
                  driver / 1000, driver % 1000 / 10);
    else if (result == cudaErrorInsufficientDriver)
        error_set(why_none, BW_ERROR_DEVICE, "no NVIDIA driver for CUDA %d.%d is installed",
                  CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    else
        error_set(why_none, BW_ERROR_DEVICE,
                  "CUDA sees no GPU (%s); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                  cudaGetErrorString(result));
    return 0;
}

bw_status device_describe(int device, DeviceInfo *info, Error *error)
{
    const int count = device_count(error);
    if (count == 0) {
        error_prefix(error, "no GPU %d", device);
        return BW_ERROR_DEVICE;
    }
    if (device < 0 || device >= count)
        return FAIL(error, BW_ERROR_DEVICE, "no GPU %d: the visible GPUs are numbered 0 to %d", device,
                    count - 1);
    cudaDeviceProp properties;
    CUDA_TRY(cudaGetDeviceProperties(&properties, device));
    (void)snprintf(info->name, sizeof info->name, "%s", properties.name);
    CUDA_TRY(cudaDeviceGetPCIBusId(info->pci_bus_id, sizeof info->pci_bus_id, device));
    CUDA_TRY(cudaDriverGetVersion(&info->driver_version));
    info->compute_capability = 10 * properties.major + properties.minor;
    info->multiprocessors = properties.multiProcessorCount;
    info->memory_bytes = properties.totalGlobalMem;
    return BW_OK;
}

bw_status device_describe_current(DeviceInfo *info, Error *error)
{
    int device = 0;
    CUDA_TRY(cudaGetDevice(&device));
    return device_describe(device, info, error);
}

bw_status device_finish(int device, Error *error)
{
    CUDA_TRY(cudaSetDevice(device));
    CUDA_TRY(cudaDeviceSynchronize());
    return BW_OK;
}

bw_status device_copy(int device, void *to, const void *from, size_t bytes, Error *error)
{
    CUDA_TRY(cudaSetDevice(device));
    CUDA_TRY(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
    return BW_OK;
}

int device_toolkit_version(void)
{
    return CUDART_VERSION;
}

bw_status device_warm_up(int device, Error *error)
{
    int previous = 0;
    CUDA_TRY(cudaGetDevice(&previous));
    CUDA_TRY(cudaSetDevice(device));
    CUDA_TRY(cudaFree(NULL));
    if (previous != device && device_is_in_use(previous))
        CUDA_TRY(cudaSetDevice(previous));
    return BW_OK;
}
