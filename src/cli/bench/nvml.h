/* A GPU's clocks, power and temperature, from the driver's NVML library, which is loaded if it is there. */
#ifndef BW_CLI_BENCH_NVML_H
#define BW_CLI_BENCH_NVML_H

#include <jansson.h>

#include "core/status.h"

typedef struct Sensors Sensors;

/* NaN marks what the card does not report. */
typedef struct SensorReading {
    double core_megahertz, memory_megahertz, watts, celsius;
    int has_throttle;
    unsigned long long throttle; /* NVML's bits */
} SensorReading;

/* NULL without the library or the card. The other calls accept NULL, and then report nothing. */
Sensors *sensors_open(const char *pci_bus_id);
void sensors_close(Sensors *sensors);

/* The driver's release, as "580.65.06"; NULL if it is unknown. */
const char *sensors_driver(const Sensors *sensors);
SensorReading sensors_read(const Sensors *sensors);

/* NULL if memory runs out. */
json_t *sensor_reading_json(const SensorReading *reading);

#endif
