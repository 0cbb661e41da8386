/* Fixed-point sums. Integer addition is associative, so a sum has the same bits whichever threads or ranks
 * add its terms, in whatever order. Words are unsigned so that they may wrap on the way to the total. */
#ifndef BW_CORE_FIXED_H
#define BW_CORE_FIXED_H

#include "core/precision.h"

typedef unsigned long long Fixed;

#define FORCE_SCALE 4294967296.0 /* 2^32 counts per kcal/mol/A */
/* 2^26 kcal/mol/A. A larger term is clipped and reported as FAULT_FORCE, which only a minimiser tolerates. */
#define FORCE_LIMIT 67108864.0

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

BW_INLINE void sum_add(Sum *sum, double value)
{
    const Sum term = sum_term(value);
    sum->low += term.low;
    sum->high += term.high;
}

BW_INLINE double sum_value(Sum sum)
{
    return (double)(long long)sum.high * 65536 + (double)(long long)sum.low * (1 / 1073741824.0);
}

#endif
