/* Fixed-point sums. Integer addition is associative, so a sum has the same bits whichever threads or ranks
 * add its terms, in whatever order. Words are unsigned so that they may wrap on the way to the total. */
#ifndef BW_CORE_FIXED_H
#define BW_CORE_FIXED_H

#include "core/precision.h"

typedef unsigned long long Fixed;

#define FORCE_SCALE 4294967296.0 /* 2^32 counts per kcal/mol/A */
/* 2^26 kcal/mol/A. A larger term is clipped and reported as FAULT_FORCE, which only a minimiser tolerates. */
#define FORCE_LIMIT 67108864.0
/* A word holds 32 terms of that size. So a term above LARGE_FORCE is added with a look at the sum, which is
 * a FAULT_FORCE too from 2^28 kcal/mol/A. It would take 2^17 smaller terms to make a word wrap. */
#define LARGE_FORCE 16384.0

BW_INLINE int force_sum_is_too_large(Fixed sum)
{
    return (sum + (1ULL << 60)) >> 61 != 0;
}

/* The caller has checked |force| <= FORCE_LIMIT. */
BW_INLINE Fixed force_to_fixed(PMEFloat force)
{
    return (Fixed)REAL_FUNCTION(llrint)(force * REAL(FORCE_SCALE));
}

BW_INLINE double force_from_fixed(Fixed force)
{
    return (double)(long long)force * (1 / FORCE_SCALE);
}

/* An energy or another scalar total. Two words give a resolution of 2^-30 and room for the energy of a clash.
 * Word by word addition adds two sums. */
typedef struct Sum {
    Fixed low;  /* counts of 2^-30 */
    Fixed high; /* counts of 2^16 */
} Sum;

#define SUM_TERM_LIMIT 1e20

/* Clips at SUM_TERM_LIMIT; NaN becomes +SUM_TERM_LIMIT. */
BW_INLINE Sum sum_term(double value)
{
    const double clipped = fmax(fmin(value, SUM_TERM_LIMIT), -SUM_TERM_LIMIT);
    const double high = rint(clipped * (1.0 / 65536));
    const Sum term = {(Fixed)llrint((clipped - high * 65536) * 1073741824.0), (Fixed)llrint(high)};
    return term;
}

/* The same value, with `low` at most half a count of `high`. That leaves room for 2^18 more terms. */
BW_INLINE Sum sum_carried(Sum sum)
{
    const Fixed carry = (Fixed)((long long)(sum.low + (1ULL << 45)) >> 46);
    const Sum carried = {sum.low - (carry << 46), sum.high + carry};
    return carried;
}

BW_INLINE void sum_add(Sum *sum, double value)
{
    const Sum term = sum_term(value);
    const Sum total = {sum->low + term.low, sum->high + term.high};
    *sum = sum_carried(total);
}

BW_INLINE double sum_value(Sum sum)
{
    const Sum carried = sum_carried(sum);
    return (double)(long long)carried.high * 65536 + (double)(long long)carried.low * (1 / 1073741824.0);
}

#endif
