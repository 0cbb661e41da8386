#include "md/engine.h"

#include "device/device.h"

bw_status engine_check_back_end(const Topology *topology, const Settings *settings, int device, Error *error)
{
    const struct {
        int is_used;
        const char *name;
    } cpu_only[] = {
        {settings->callback != NULL, "force callbacks, and so PLUMED"},
    };
    for (size_t k = 0; device >= 0 && k < sizeof cpu_only / sizeof *cpu_only; k++)
        if (cpu_only[k].is_used)
            return FAIL(error, BW_ERROR_UNSUPPORTED,
                        "only the CPU back end has %s. Choose it with --device cpu, or BW_DEVICE_CPU.",
                        cpu_only[k].name);
    return BW_OK;
}

bw_status engine_create(const EngineInput *input, Engine **engine, Error *error)
{
    *engine = NULL;
    if (input->device == BW_DEVICE_CPU)
        return engine_create_cpu(input, engine, error);
    TRY(engine_check_back_end(input->topology, input->settings, input->device, error));
    DeviceInfo info = {0};
    TRY(device_describe(input->device, &info, error));
#ifdef BW_HAVE_CUDA
    TRY(engine_create_cuda(input, engine, error));
#endif
    return BW_OK;
}
