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

#ifdef __x86_64__
__attribute__((target("prfchw"))) /* the GPU has read these lines, so a plain prefetch would not own them */
#endif
int numbers_copy_finite(double *restrict to, const double *restrict from, size_t count)
{
    Bits signs = {0, 0};
    size_t done = 0;
    for (; done + AHEAD < count; done += LINE) {
        __builtin_prefetch(to + done + AHEAD, 1);
        for (size_t k = 0; k < LINE; k += 2) {
            Bits bits = {0, 0};
            memcpy(&bits, from + done + k, sizeof bits);
            memcpy(to + done + k, &bits, sizeof bits);
            signs |= SIGN_UNLESS_FINITE(bits);
        }
    }
    memcpy(to + done, from + done, (count - done) * sizeof *to);
    return (signs[0] | signs[1]) >> 63 == 0 && numbers_are_finite(from + done, count - done);
}

int numbers_stream_finite(double *restrict to, const double *restrict from, size_t count)
{
    Bits signs = {0, 0};
    size_t done = 0;
#ifdef __x86_64__
    for (; done + LINE <= count; done += LINE)
        for (size_t k = 0; k < LINE; k += 2) {
            Bits bits = {0, 0};
            memcpy(&bits, from + done + k, sizeof bits);
            _mm_stream_si128((__m128i *)(to + done + k), (__m128i)bits);
            signs |= SIGN_UNLESS_FINITE(bits);
        }
    _mm_sfence();
#endif
    return numbers_copy_finite(to + done, from + done, count - done) && (signs[0] | signs[1]) >> 63 == 0;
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
