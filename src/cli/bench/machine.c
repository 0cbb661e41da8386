#include "cli/bench/machine.h"

#include <stdio.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "build_info.h"
#include "cli/bench/json.h"
#include "cli/common/console.h"

static json_t *cuda_version_json(int64_t version)
{
    return version ? json_sprintf("%d.%d", (int)(version / 1000), (int)(version % 1000 / 10)) : json_null();
}

static json_t *processor_name(void)
{
    char line[BW_TEXT_SIZE] = "";
    json_t *name = NULL;
    FILE *file = fopen("/proc/cpuinfo", "r");
    while (file && !name && fgets(line, sizeof line, file)) {
        const char *colon = strstr(line, ": ");
        if (colon && strncmp(line, "model name", strlen("model name")) == 0)
            name = json_stringn(colon + 2, strcspn(colon + 2, "\n"));
    }
    if (file)
        (void)fclose(file);
    return name ? name : json_string("CPU");
}

static int thread_count(void)
{
#ifdef _OPENMP
    return omp_get_max_threads();
#else
    return 1;
#endif
}

static bw_status start_gpu(int device, double began, json_t *report, Sensors **sensors, Error *error)
{
    char name[BW_TEXT_SIZE] = "", bus[BW_TEXT_SIZE] = "";
    int64_t capability = 0, memory = 0, driver_cuda = 0;
    const double seconds = console_clock() - began;
    TRY(bw_device_get_text(device, BW_DEVICE_NAME, name, error));
    TRY(bw_device_get_text(device, BW_DEVICE_PCI_BUS_ID, bus, error));
    TRY(bw_device_get_int(device, BW_DEVICE_COMPUTE_CAPABILITY, &capability, error));
    TRY(bw_device_get_int(device, BW_DEVICE_MEMORY_BYTES, &memory, error));
    TRY(bw_device_get_int(device, BW_DEVICE_DRIVER_VERSION, &driver_cuda, error));
    *sensors = sensors_open(bus);
    return json_put(report, "machine",
                    json_pack("{ss ss sI sI ss? so so sf}", "back_end", "cuda", "device", name,
                              "compute_capability", (json_int_t)capability, "memory_bytes",
                              (json_int_t)memory, "driver", sensors_driver(*sensors), "driver_cuda",
                              cuda_version_json(driver_cuda), "host", processor_name(), "start_seconds",
                              seconds),
                    error);
}

bw_status bench_start_machine(int device, double began, json_t *report, Sensors **sensors, Error *error)
{
    TRY(json_put(report, "build",
                 json_pack("{ss ss ss so}", "version", bw_version(), "commit", BW_BUILD_COMMIT, "compiler",
                           BW_BUILD_COMPILER, "cuda_toolkit", cuda_version_json(bw_cuda_version())),
                 error));
    if (device != BW_DEVICE_CPU)
        return start_gpu(device, began, report, sensors, error);
    return json_put(
        report, "machine",
        json_pack("{ss so si}", "back_end", "cpu", "device", processor_name(), "threads", thread_count()),
        error);
}
