/* The --device flag. */
#ifndef BW_CLI_COMMON_DEVICES_H
#define BW_CLI_COMMON_DEVICES_H

#include <pthread.h>

#include "cli/common/job.h"

/* "auto" gives DEVICE_AUTO, "cpu" BW_DEVICE_CPU, and a number that CUDA ordinal. */
bw_status device_parse(const char *text, int *device, Error *error);
FlagReader flag_device; /* into an int */
/* The same for the first item of a list with commas. Moves `list` to the next, or to NULL after the last. */
bw_status device_parse_next(const char **list, int *device, Error *error);

/* Finds and starts the device on a thread of its own, since CUDA takes as long to start as the files to read.
 */
typedef struct DeviceSearch {
    int device;    /* after device_search_finish: a CUDA ordinal or BW_DEVICE_CPU */
    int fell_back; /* DEVICE_AUTO found no GPU, and `reason` says why */
    Error reason;
    bw_status status;
    int has_thread;
    pthread_t thread;
} DeviceSearch;

/* `search` must not move until device_search_finish, which must follow. */
void device_search_start(DeviceSearch *search, int asked);
bw_status device_search_finish(DeviceSearch *search, Error *error);

/* "CPU", or "GPU 0: NVIDIA H100"; `text` holds BW_TEXT_SIZE characters. */
bw_status device_label(int device, char *text, Error *error);

#endif
