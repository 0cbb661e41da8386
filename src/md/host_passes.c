#include "md/host_passes.h"

#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    LINE = 8,             /* doubles in a cache line */
    AHEAD = 16 * LINE,    /* of the line that is written, the one that is fetched */
    MOST_WARMED = 1 << 17 /* a megabyte, which a core's cache can keep */
};

typedef uint64_t Bits __attribute__((vector_size(16))); /* of two doubles */

/* Adding 1 to an exponent of all ones carries into the sign. */
#define SIGN_UNLESS_FINITE(bits) ((0x7ff0000000000000ULL & (bits)) + 0x0010000000000000ULL)

int numbers_are_finite(const double *numbers, size_t count)
{
    uint64_t signs = 0;
    for (size_t k = 0; k < count; k++) {
        uint64_t bits = 0;
        memcpy(&bits, numbers + k, sizeof bits);
        signs |= SIGN_UNLESS_FINITE(bits);
    }
    return signs >> 63 == 0;
}

/* The GPU has read the lines that a copy writes, so a plain prefetch would not own them. */
#ifdef __x86_64__
#define PREFETCHES_TO_OWN __attribute__((target("prfchw")))
#else
#define PREFETCHES_TO_OWN
#endif

/* Returns the numbers' SIGN_UNLESS_FINITE. */
static inline Bits copy_line(double *restrict to, const double *restrict from, int is_streamed)
{
    Bits signs = {0, 0};
    for (size_t k = 0; k < LINE; k += 2) {
        Bits bits = {0, 0};
        memcpy(&bits, from + k, sizeof bits);
        signs |= SIGN_UNLESS_FINITE(bits);
#ifdef __x86_64__
        if (is_streamed) {
            _mm_stream_si128((__m128i *)(to + k), (__m128i)bits);
            continue;
        }
#endif
        (void)is_streamed;
        memcpy(to + k, &bits, sizeof bits);
    }
    return signs;
}

PREFETCHES_TO_OWN int numbers_copy_finite(double *restrict to, const double *restrict from, size_t count)
{
    Bits signs = {0, 0};
    size_t done = 0;
    for (; done + AHEAD < count; done += LINE) {
        __builtin_prefetch(to + done + AHEAD, 1);
        signs |= copy_line(to + done, from + done, 0);
    }
    memcpy(to + done, from + done, (count - done) * sizeof *to);
    return (signs[0] | signs[1]) >> 63 == 0 && numbers_are_finite(from + done, count - done);
}

/* Line by line in turn, since the one copy then goes on while the other waits for memory. */
PREFETCHES_TO_OWN int numbers_copy_two_finite(double *restrict to, const double *restrict from, size_t count,
                                              size_t apart, size_t streamed)
{
    Bits signs = {0, 0};
    size_t done = 0;
    for (; done + LINE <= streamed; done += LINE) {
        if (done + AHEAD < count)
            __builtin_prefetch(to + done + AHEAD, 1);
        signs |= copy_line(to + done, from + done, 0);
        signs |= copy_line(to + apart + done, from + apart + done, 1);
    }
#ifdef __x86_64__
    _mm_sfence();
#endif
    int are_finite = numbers_copy_finite(to + done, from + done, count - done);
    if (done < streamed)
        are_finite &= numbers_copy_finite(to + apart + done, from + apart + done, streamed - done);
    return are_finite && (signs[0] | signs[1]) >> 63 == 0;
}

void numbers_deliver(double *restrict to, const double *restrict from, size_t count, int adds)
{
    for (size_t k = 0; k < count; k++)
        to[k] = adds ? to[k] + from[k] : from[k];
}

void numbers_deliver_floats(double *restrict to, const float *restrict from, size_t count, int adds)
{
    for (size_t k = 0; k < count; k++)
        to[k] = adds ? to[k] + (double)from[k] : (double)from[k];
}

void numbers_warm(const double *numbers, size_t count)
{
    for (size_t k = 0; k < count && k < MOST_WARMED; k += LINE)
        (void)*(const volatile char *)(numbers + k);
}
