/* Errors: a status and a message that gives the place, the value, the rule and the way out. */
#ifndef BW_CORE_STATUS_H
#define BW_CORE_STATUS_H

#include <stddef.h>

#include "bornwald.h"

#ifdef __cplusplus
#define BW_BEGIN_C extern "C" {
#define BW_END_C }
#else
#define BW_BEGIN_C
#define BW_END_C
#endif

BW_BEGIN_C

enum {
    ERROR_MESSAGE_SIZE = BW_MESSAGE_SIZE
};

typedef bw_error Error;

/* Records the status and the message. */
void error_set(Error *error, bw_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Puts "<prefix>: " before the message, as a caller does that knows the file. */
void error_prefix(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Zeroed memory for count items, never NULL for count 0. On failure: NULL, with error set. */
void *allocate(size_t count, size_t size, Error *error);

/* A copy of count items. On failure: NULL, with error set. */
void *duplicate(const void *items, size_t count, size_t size, Error *error);

BW_END_C

/* `return FAIL(error, BW_ERROR_INPUT, "...")`. A macro, so that analysers see which status comes back. */
#define FAIL(error, status, ...) (error_set((error), (status), __VA_ARGS__), (status))

/* Returns from the calling function if the call fails. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const bw_status try_status = (call);                                                                 \
        if (try_status != BW_OK)                                                                             \
            return try_status;                                                                               \
    } while (0)

#endif
