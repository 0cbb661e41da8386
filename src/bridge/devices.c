/* The public interface: this build and the GPUs that it sees. */
#include <stdio.h>

#include "bridge/arguments.h"
#include "build_info.h"
#include "device/device.h"

const char *bw_version(void)
{
    return BW_BUILD_VERSION;
}

int bw_cuda_version(void)
{
    return device_toolkit_version();
}

int bw_device_count(bw_error *why_none)
{
    ALLOW_NULL(why_none);
    return device_count(why_none);
}

bw_status bw_device_get_int(int device, bw_device_int key, int64_t *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(value);
    DeviceInfo info = {0};
    TRY(device_describe(device, &info, error));
    switch (key) {
    case BW_DEVICE_COMPUTE_CAPABILITY:
        *value = info.compute_capability;
        return BW_OK;
    case BW_DEVICE_MULTIPROCESSORS:
        *value = info.multiprocessors;
        return BW_OK;
    case BW_DEVICE_MEMORY_BYTES:
        *value = (int64_t)info.memory_bytes;
        return BW_OK;
    case BW_DEVICE_DRIVER_VERSION:
        *value = info.driver_version;
        return BW_OK;
    }
    return UNKNOWN_KEY(key);
}

bw_status bw_device_get_text(int device, bw_device_text key, char *text, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(text);
    if (key != BW_DEVICE_NAME && key != BW_DEVICE_PCI_BUS_ID)
        return UNKNOWN_KEY(key);
    DeviceInfo info = {0};
    TRY(device_describe(device, &info, error));
    (void)snprintf(text, BW_TEXT_SIZE, "%s", key == BW_DEVICE_NAME ? info.name : info.pci_bus_id);
    return BW_OK;
}

bw_status bw_device_warm_up(int device, bw_error *error)
{
    ALLOW_NULL(error);
    if (device == BW_DEVICE_CPU || device == BW_DEVICE_NONE)
        return BW_OK;
    DeviceInfo info = {0};
    TRY(device_describe(device, &info, error));
    return device_warm_up(device, error);
}
