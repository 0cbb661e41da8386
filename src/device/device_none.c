/* device.h for a build without CUDA. */
#include "device/device.h"

#ifndef BW_HAVE_CUDA
#define NO_CUDA "this bornwald was built without CUDA; install the CUDA toolkit and run configure again"

int device_count(Error *why_none)
{
    error_set(why_none, BW_ERROR_DEVICE, NO_CUDA);
    return 0;
}

bw_status device_describe(int device, DeviceInfo *info, Error *error)
{
    (void)info;
    return FAIL(error, BW_ERROR_DEVICE, "no GPU %d: " NO_CUDA, device);
}

bw_status device_describe_current(DeviceInfo *info, Error *error)
{
    return device_describe(0, info, error);
}

bw_status device_warm_up(int device, Error *error)
{
    return FAIL(error, BW_ERROR_DEVICE, "no GPU %d: " NO_CUDA, device);
}

bw_status device_finish(int device, Error *error)
{
    return device_warm_up(device, error);
}

bw_status device_copy(int device, void *to, const void *from, size_t bytes, Error *error)
{
    (void)to, (void)from, (void)bytes;
    return device_warm_up(device, error);
}

int device_toolkit_version(void)
{
    return 0;
}
#endif
