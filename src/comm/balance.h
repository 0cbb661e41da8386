/* Shares of divisible work, from the times that the ranks took. */
#ifndef BW_COMM_BALANCE_H
#define BW_COMM_BALANCE_H

#include "core/status.h"

enum {
    MAX_RANKS = 64 /* that share one system */
};

typedef struct Balance {
    int ranks;
    double share[MAX_RANKS];   /* they add up to 1 */
    double seconds[MAX_RANKS]; /* since the shares last changed */
    int samples;
} Balance;

BW_BEGIN_C

/* Rank 0 starts with `first_weight` times the share of each other rank. */
void balance_init(Balance *balance, int ranks, double first_weight);

/* Notes each rank's time for one evaluation with the present shares. It may include work of a fixed size. */
void balance_record(Balance *balance, const double *seconds);

/* Moves the shares towards equal times, if there are enough samples. Rank 0's may fall to nothing; every
 * other rank keeps a little, so that its speed stays known. */
void balance_revise(Balance *balance);

BW_END_C

#endif
