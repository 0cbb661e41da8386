#include "cli/common/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bw_status device_parse(const char *text, int *device, Error *error)
{
    const size_t digits = strspn(text, "0123456789");
    if (strcmp(text, "auto") == 0)
        *device = DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        *device = BW_DEVICE_CPU;
    else if (digits > 0 && digits < 6 && text[digits] == 0)
        *device = (int)strtol(text, NULL, 10);
    else
        return FAIL(error, BW_ERROR_ARGUMENT, "--device takes auto, cpu or a GPU's number from 0, not \"%s\"",
                    text);
    return BW_OK;
}

bw_status flag_device(const Flag *flag, const char *value, Error *error)
{
    return device_parse(value, flag->target, error);
}

bw_status device_parse_next(const char **list, int *device, Error *error)
{
    char text[BW_TEXT_SIZE] = "";
    const size_t length = strcspn(*list, ",");
    (void)snprintf(text, sizeof text, "%.*s", (int)length, *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return device_parse(text, device, error);
}

static void *search_now(void *argument)
{
    DeviceSearch *search = argument;
    if (search->device == DEVICE_AUTO) {
        search->fell_back = bw_device_count(&search->reason) == 0;
        search->device = search->fell_back ? BW_DEVICE_CPU : 0;
    }
    if (search->device >= 0)
        search->status = bw_device_warm_up(search->device, &search->reason);
    return NULL;
}

void device_search_start(DeviceSearch *search, int asked)
{
    *search = (DeviceSearch){.device = asked, .status = BW_OK};
    search->has_thread = pthread_create(&search->thread, NULL, search_now, search) == 0;
    if (!search->has_thread)
        search_now(search);
}

bw_status device_search_finish(DeviceSearch *search, Error *error)
{
    if (search->has_thread)
        pthread_join(search->thread, NULL);
    search->has_thread = 0;
    if (search->status != BW_OK)
        *error = search->reason;
    return search->status;
}

bw_status device_label(int device, char *text, Error *error)
{
    char name[BW_TEXT_SIZE] = "";
    if (device < 0) {
        (void)snprintf(text, BW_TEXT_SIZE, "CPU");
        return BW_OK;
    }
    TRY(bw_device_get_text(device, BW_DEVICE_NAME, name, error));
    (void)snprintf(text, BW_TEXT_SIZE, "GPU %d: %.200s", device, name);
    return BW_OK;
}
