/* GB from its definition, by quadrature and plain loops. It shares no formula with src/gb. */
#ifndef BW_TEST_GB_ORACLE_H
#define BW_TEST_GB_ORACLE_H

#include "support/synthetic.h"

/* The integral of 1/(4 pi x^4) over a sphere of radius s at distance r, outside radius a and inside the
 * cutoff. A distant sphere (r > 4 s) counts whole, and a negative one is AMBER's series. */
double oracle_descreening(double r, double a, double s, double cutoff);

/* 1/B for igb = 1, 2 or 5, with the default offset. `size`, if not NULL, gets the scale of its rounding
 * errors: the sum of |H| + r |dH/dr| over its terms H. */
double oracle_inverse_born(const Synthetic *system, int atom, double *size);

/* The GB energy with these Born radii. */
double oracle_energy(const Synthetic *system, const double *born);

#endif
