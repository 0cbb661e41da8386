#include "force/server.h"

#include "device/device.h"

bw_status server_create(Team *team, const TeamSystem *system, int device, Server **server, Error *error)
{
    if (!system->on_gpu)
        return server_create_cpu(team, system, device, server, error);
    if (device < 0)
        return FAIL(error, BW_ERROR_DEVICE, "this rank has no GPU, and rank 0 runs on one");
    DeviceInfo info = {0};
    TRY(device_describe(device, &info, error));
#ifdef BW_HAVE_CUDA
    TRY(server_create_cuda(team, system, device, server, error));
#endif
    return BW_OK;
}
