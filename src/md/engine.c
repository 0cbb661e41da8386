#include "md/engine.h"

#include "device/device.h"

bw_status engine_create(const EngineInput *input, Engine **engine, Error *error)
{
    *engine = NULL;
    if (input->device == BW_DEVICE_CPU)
        return engine_create_cpu(input, engine, error);
    DeviceInfo info = {0};
    TRY(device_describe(input->device, &info, error));
#ifdef BW_HAVE_CUDA
    TRY(engine_create_cuda(input, engine, error));
#endif
    return BW_OK;
}
