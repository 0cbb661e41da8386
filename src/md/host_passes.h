/* The CPU's passes over a host's arrays, on their way to a GPU and back. Memory's latency bounds them all. */
#ifndef BW_MD_HOST_PASSES_H
#define BW_MD_HOST_PASSES_H

#include <stddef.h>

#include "core/status.h"

BW_BEGIN_C

/* None raises a floating-point exception. A copy takes all numbers, finite or not. */
int numbers_are_finite(const double *numbers, size_t count);
int numbers_copy_finite(double *to, const double *from, size_t count);
/* Also copies the `streamed` numbers that lie `apart` further on in both, which are no more than `count`.
 * They bypass the caches, so that a GPU reads them faster, and their place in `to` is aligned to 16 bytes. */
int numbers_copy_two_finite(double *to, const double *from, size_t count, size_t apart, size_t streamed);

/* Each writes to `to`, or adds there. */
void numbers_deliver(double *to, const double *from, size_t count, int adds);
void numbers_deliver_floats(double *to, const float *from, size_t count, int adds);

/* Brings the start of an array into this core's cache, for a CPU that would only wait. */
void numbers_warm(const double *numbers, size_t count);

BW_END_C

#endif
