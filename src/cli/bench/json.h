/* Short ways to read and extend a Jansson document. */
#ifndef BW_CLI_BENCH_JSON_H
#define BW_CLI_BENCH_JSON_H

#include <jansson.h>
#include <math.h>

#include "core/status.h"

enum {
    BENCH_FORMAT = 1 /* goes up if a field of the document changes its meaning */
};

/* NaN if the object has no such number. */
static inline double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "unknown";
}

/* Hands `value` to an object, or with key NULL to an array. A NULL value is a failure to make it. */
static inline bw_status json_put(json_t *container, const char *key, json_t *value, Error *error)
{
    if ((key ? json_object_set_new(container, key, value) : json_array_append_new(container, value)) != 0)
        return FAIL(error, BW_ERROR_MEMORY, "cannot record a result: out of memory, or a name is not UTF-8");
    return BW_OK;
}

#endif
