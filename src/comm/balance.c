#include "comm/balance.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLES_WANTED = 6,
    BISECTIONS = 50
};

static const double LEAST_OF_EVEN = 0.1; /* the least share of ranks above 0, over an even share */
static const double GAIN = 0.5;          /* of the correction that is made at once: times are noisy */

void balance_init(Balance *balance, int ranks, double first_weight)
{
    memset(balance, 0, sizeof *balance);
    balance->ranks = ranks;
    for (int rank = 0; rank < ranks; rank++)
        balance->share[rank] = (rank == 0 ? first_weight : 1) / (first_weight + ranks - 1);
}

void balance_record(Balance *balance, const double *seconds)
{
    for (int rank = 0; rank < balance->ranks; rank++)
        balance->seconds[rank] += seconds[rank];
    balance->samples++;
}

/* The share with which a rank should take `target`. All of its time is taken to grow with its share, which
 * understates the change where some is fixed; rank 0, whose share may be nothing, counts as having half of an
 * even one. */
static double share_for(const Balance *balance, int rank, double target)
{
    const double even = 1.0 / balance->ranks, share = balance->share[rank];
    const double basis = rank == 0 ? fmax(share, 0.5 * even) : share;
    return fmax(share + basis * (target / balance->seconds[rank] - 1), rank == 0 ? 0 : LEAST_OF_EVEN * even);
}

static double total_for(const Balance *balance, double target)
{
    double total = 0;
    for (int rank = 0; rank < balance->ranks; rank++)
        total += share_for(balance, rank, target);
    return total;
}

void balance_revise(Balance *balance)
{
    if (balance->samples < SAMPLES_WANTED)
        return;
    double low = 0, high = 0;
    for (int rank = 0; rank < balance->ranks; rank++) {
        if (!(balance->seconds[rank] > 0))
            return;
        high = fmax(high, balance->seconds[rank]);
    }
    for (int round = 0; round < BISECTIONS; round++) {
        const double middle = 0.5 * (low + high);
        *(total_for(balance, middle) < 1 ? &low : &high) = middle;
    }
    const double total = total_for(balance, high);
    for (int rank = 0; rank < balance->ranks; rank++) {
        balance->share[rank] += GAIN * (share_for(balance, rank, high) / total - balance->share[rank]);
        balance->seconds[rank] = 0;
    }
    balance->samples = 0;
}
