/* Checks of what a host passes. `call` is the public function's name, with which each message begins. */
#ifndef BW_BRIDGE_ARGUMENTS_H
#define BW_BRIDGE_ARGUMENTS_H

#include <math.h>

#include "bridge/host_thread.h"
#include "core/status.h"

/* The first statement of a public function. The layers below always have somewhere to leave a message, and
 * the default floating-point environment. */
#define ALLOW_NULL(error)                                                                                    \
    USE_DEFAULT_FENV();                                                                                      \
    (error) = (error) ? (error) : &(Error)                                                                   \
    {                                                                                                        \
        BW_OK, ""                                                                                            \
    }

/* Returns from the public function if the pointer is NULL. */
#define REQUIRE(pointer)                                                                                     \
    do {                                                                                                     \
        if (!(pointer))                                                                                      \
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: %s is NULL", __func__, #pointer);                     \
    } while (0)

/* The same for an array, which may be NULL if it is empty. */
#define REQUIRE_ARRAY(pointer, count)                                                                        \
    do {                                                                                                     \
        if ((count) < 0)                                                                                     \
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: %s is %d; it cannot be negative", __func__, #count,   \
                        count);                                                                              \
        if ((count) > 0)                                                                                     \
            REQUIRE(pointer);                                                                                \
    } while (0)

#define REQUIRE_COUNT(count, expected)                                                                       \
    do {                                                                                                     \
        if ((count) != (expected))                                                                           \
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: %s is %d, but there are %d", __func__, #count, count, \
                        expected);                                                                           \
    } while (0)

/* For a _COUNT that grows: a host passes that of the header that it was built with. */
#define REQUIRE_RELEASED_COUNT(count, first, present)                                                        \
    TRY(check_released_count(__func__, count, first, present, #present, error))

#define REQUIRE_FINITE(values, count) TRY(check_finite(__func__, #values, values, (size_t)(count), error))

/* Every entry is from 0 to limit - 1. */
#define REQUIRE_INDICES(values, count, limit)                                                                \
    TRY(check_indices(__func__, #values, values, (size_t)(count), limit, error))

#define UNKNOWN_KEY(key)                                                                                     \
    FAIL(error, BW_ERROR_ARGUMENT, "%s: this call takes no key %d in bornwald %s", __func__, (int)(key),     \
         bw_version())

/* The counts of the first release. */
enum {
    FIRST_ENERGY_COUNT = 13,
    FIRST_STATE_COUNT = 11
};

static inline bw_status check_released_count(const char *call, int count, int first, int present,
                                             const char *name, Error *error)
{
    if (count >= first && count <= present)
        return BW_OK;
    return FAIL(error, BW_ERROR_ARGUMENT, "%s: count is %d; pass %s, which is %d in bornwald %s%s", call,
                count, name, present, bw_version(),
                count > present ? ". A host built with a later header needs a later library" : "");
}

static inline bw_status check_finite(const char *call, const char *name, const double *values, size_t count,
                                     Error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: %s[%zu] is %g; it must be finite", call, name, i,
                        values[i]);
    return BW_OK;
}

static inline bw_status check_indices(const char *call, const char *name, const int *values, size_t count,
                                      int limit, Error *error)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] < 0 || values[i] >= limit)
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: %s[%zu] is %d; it must be from 0 to %d", call, name, i,
                        values[i], limit - 1);
    return BW_OK;
}

#endif
