#include "device/driver.cuh"

void *driver_entry([[maybe_unused]] const char *name, [[maybe_unused]] int version)
{
    void *entry = NULL;
#if defined(__NVCC__) && CUDART_VERSION >= 12050
    (void)cudaGetDriverEntryPointByVersion(name, &entry, (unsigned)version, cudaEnableDefault);
#elif defined(__NVCC__)
    (void)cudaGetDriverEntryPoint(name, &entry, cudaEnableDefault);
#endif
    return entry;
}

bool device_is_in_use(int device)
{
    const auto get_state = (int (*)(int, unsigned *, int *))driver_entry("cuDevicePrimaryCtxGetState", 12000);
    unsigned flags = 0;
    int active = 1;
    return !get_state || get_state(device, &flags, &active) != 0 || active;
}
