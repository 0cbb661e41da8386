/* Launch settings under trial. */
#ifndef BW_DEVICE_KNOB_CUH
#define BW_DEVICE_KNOB_CUH
#include <stdlib.h>
static inline int knob(const char *name, int fallback)
{
    const char *text = getenv(name);
    return text ? atoi(text) : fallback;
}
#endif
