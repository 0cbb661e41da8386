#include "cli/bench/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Values from the NVML reference manual. Each of its calls returns 0 on success. */
enum {
    NVML_CLOCK_CORE = 1,
    NVML_CLOCK_MEMORY = 2,
    NVML_SENSOR_DIE = 0,
    NVML_VERSION_SIZE = 80
};

/* By bit. */
static const char *const THROTTLE_REASONS[] = {
    "idle",          "application clocks", "power cap",   "hardware slowdown", "sync boost",
    "software heat", "hardware heat",      "power brake", "display clocks",
};

struct Sensors {
    void *library, *card;
    char driver[NVML_VERSION_SIZE];
    int (*shut_down)(void);
    int (*clock)(void *card, int kind, unsigned *megahertz);
    int (*power)(void *card, unsigned *milliwatts);
    int (*temperature)(void *card, int sensor, unsigned *celsius);
    int (*throttle)(void *card, unsigned long long *reasons);
};

/* ISO C has no cast from dlsym's result to a function pointer. */
static int find(void *library, const char *name, void *function_pointer)
{
    void *address = dlsym(library, name);
    memcpy(function_pointer, (const void *)&address, sizeof address);
    return address != NULL;
}
#define FIND(name, function) find(sensors->library, name, (void *)&(function))

Sensors *sensors_open(const char *pci_bus_id)
{
    int (*start)(void) = NULL, (*shut_down)(void) = NULL;
    int (*find_card)(const char *, void **) = NULL, (*driver)(char *, unsigned) = NULL;
    Sensors *sensors = calloc(1, sizeof *sensors);
    if (!sensors)
        return NULL;
    sensors->library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (sensors->library && FIND("nvmlInit_v2", start) && FIND("nvmlShutdown", shut_down) && start() == 0)
        sensors->shut_down = shut_down;
    if (!sensors->shut_down || !FIND("nvmlDeviceGetHandleByPciBusId_v2", find_card) ||
        find_card(pci_bus_id, &sensors->card) != 0) {
        sensors_close(sensors);
        return NULL;
    }
    if (!FIND("nvmlSystemGetDriverVersion", driver) || driver(sensors->driver, NVML_VERSION_SIZE) != 0)
        sensors->driver[0] = '\0';
    FIND("nvmlDeviceGetClockInfo", sensors->clock);
    FIND("nvmlDeviceGetPowerUsage", sensors->power);
    FIND("nvmlDeviceGetTemperature", sensors->temperature);
    if (!FIND("nvmlDeviceGetCurrentClocksEventReasons", sensors->throttle))
        FIND("nvmlDeviceGetCurrentClocksThrottleReasons", sensors->throttle);
    return sensors;
}

void sensors_close(Sensors *sensors)
{
    if (!sensors)
        return;
    if (sensors->shut_down)
        sensors->shut_down();
    if (sensors->library)
        dlclose(sensors->library);
    free(sensors);
}

const char *sensors_driver(const Sensors *sensors)
{
    return sensors && sensors->driver[0] ? sensors->driver : NULL;
}

SensorReading sensors_read(const Sensors *sensors)
{
    SensorReading reading = {NAN, NAN, NAN, NAN, 0, 0};
    unsigned value = 0;
    if (!sensors)
        return reading;
    if (sensors->clock && sensors->clock(sensors->card, NVML_CLOCK_CORE, &value) == 0)
        reading.core_megahertz = value;
    if (sensors->clock && sensors->clock(sensors->card, NVML_CLOCK_MEMORY, &value) == 0)
        reading.memory_megahertz = value;
    if (sensors->power && sensors->power(sensors->card, &value) == 0)
        reading.watts = value / 1000.0;
    if (sensors->temperature && sensors->temperature(sensors->card, NVML_SENSOR_DIE, &value) == 0)
        reading.celsius = value;
    reading.has_throttle = sensors->throttle && sensors->throttle(sensors->card, &reading.throttle) == 0;
    return reading;
}

static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *throttle_json(unsigned long long bits)
{
    const unsigned known = sizeof THROTTLE_REASONS / sizeof *THROTTLE_REASONS;
    json_t *names = json_array();
    int failed = bits >> known && json_array_append_new(names, json_string("other")) != 0;
    for (unsigned bit = 0; bit < known; bit++)
        failed |= (bits >> bit & 1) && json_array_append_new(names, json_string(THROTTLE_REASONS[bit])) != 0;
    if (!failed)
        return names;
    json_decref(names);
    return NULL;
}

json_t *sensor_reading_json(const SensorReading *reading)
{
    return json_pack("{so so so so so}", "core_mhz", number_or_null(reading->core_megahertz), "memory_mhz",
                     number_or_null(reading->memory_megahertz), "watts", number_or_null(reading->watts),
                     "celsius", number_or_null(reading->celsius), "throttle",
                     reading->has_throttle ? throttle_json(reading->throttle) : json_null());
}
