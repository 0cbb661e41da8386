/* Calls of the CUDA driver. They are looked up at run time, so that nothing links against it. */
#ifndef BW_DEVICE_DRIVER_CUH
#define BW_DEVICE_DRIVER_CUH

#include "device/errors.cuh"

/* The call as CUDA `version` (12000 for 12.0) defines it, or NULL if the driver has none. */
void *driver_entry(const char *name, int version);

/* Whether this process has a context on the GPU. A thread that never chose a GPU has GPU 0 current, and
 * making that current again would create a context there. */
bool device_is_in_use(int device);

#endif
