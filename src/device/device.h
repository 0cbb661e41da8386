/* Which GPUs there are. Callable from C in every build: without CUDA there are none. */
#ifndef BW_DEVICE_DEVICE_H
#define BW_DEVICE_DEVICE_H

#include "core/status.h"

typedef struct DeviceInfo {
    char name[256];
    char pci_bus_id[32];
    int compute_capability; /* 90 for sm_90 */
    int multiprocessors;
    size_t memory_bytes;
    int driver_version; /* the newest CUDA that the driver runs, as 13000 */
} DeviceInfo;

BW_BEGIN_C

/* GPUs that CUDA_VISIBLE_DEVICES leaves. If there are none, `why_none` says why. */
int device_count(Error *why_none);

bw_status device_describe(int device, DeviceInfo *info, Error *error);
bw_status device_describe_current(DeviceInfo *info, Error *error);

/* Creates the GPU's primary CUDA context, from any thread. */
bw_status device_warm_up(int device, Error *error);

/* Makes the GPU current, and waits for all that this process has queued on it. */
bw_status device_finish(int device, Error *error);
/* Between any memory of the host or that GPU; complete after device_finish. */
bw_status device_copy(int device, void *to, const void *from, size_t bytes, Error *error);

/* The toolkit of this build, as 13000; 0 without CUDA. */
int device_toolkit_version(void);

BW_END_C

#endif
