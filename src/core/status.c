#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void error_set(Error *error, bw_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
}

void error_prefix(Error *error, const char *format, ...)
{
    const Error cause = *error;
    char prefix[ERROR_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    error_set(error, cause.status, "%s: %s", prefix, cause.message);
}

void *allocate(size_t count, size_t size, Error *error)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        error_set(error, BW_ERROR_MEMORY, "out of memory for %zu items of %zu bytes", count, size);
    return memory;
}

void *duplicate(const void *items, size_t count, size_t size, Error *error)
{
    void *copy = allocate(count, size, error);
    if (copy && count)
        memcpy(copy, items, count * size);
    return copy;
}
