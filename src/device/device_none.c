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

bw_status device_warm_up(int device, Error *error)
{
    return FAIL(error, BW_ERROR_DEVICE, "no GPU %d: " NO_CUDA, device);
}

int device_toolkit_version(void)
{
    return 0;
}
#endif
