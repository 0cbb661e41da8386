#include "domdec/shares.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static const double TOLERANCE = 0.02;    /* by which the slowest rank may exceed the mean */
static const double GAIN = 0.7;          /* of the correction that is made at once: times are noisy */
static const double LEAST_OF_EVEN = 0.3; /* bounds on a share, over an even one */
static const double MOST_OF_EVEN = 2;

void shares_init(Shares *shares, Comm *comm)
{
    *shares = (Shares){.comm = comm, .carrier = comm->name};
    for (int rank = 0; rank <= comm->size; rank++)
        shares->cut[rank] = (double)rank / comm->size;
}

Range shares_range(const Shares *shares, int rank, int units)
{
    return (Range){(int)lround(shares->cut[rank] * units), (int)lround(shares->cut[rank + 1] * units)};
}

Range shares_own(const Shares *shares, int units)
{
    return shares ? shares_range(shares, shares->comm->rank, units) : (Range){0, units};
}

static void add_effort(Effort *sum, Effort part)
{
    *sum =
        (Effort){sum->evaluations + part.evaluations, sum->seconds + part.seconds, sum->bytes + part.bytes};
}

bw_status shares_compare(Shares *shares, Effort own, unsigned long long *fault, Error *error)
{
    struct {
        Effort effort;
        unsigned long long word;
    } row[MAX_RANKS];
    row[shares->comm->rank].effort = own;
    row[shares->comm->rank].word = *fault;
    TRY(comm_share(shares->comm, row, sizeof *row, error));
    for (int rank = 0; rank < shares->comm->size; rank++)
        *fault = row[rank].word < *fault ? row[rank].word : *fault;
    for (int rank = 0; rank < shares->comm->size; rank++) {
        /* The first evaluations pay for loading kernels and touching memory. */
        if (shares->total[rank].evaluations > 0 && *fault == ULLONG_MAX)
            add_effort(&shares->recent[rank], row[rank].effort);
        add_effort(&shares->total[rank], row[rank].effort);
    }
    return BW_OK;
}

int shares_revise(Shares *shares, int evaluations, double cost)
{
    const int ranks = shares->comm->size;
    if (shares->comm->is_rehearsed || shares->recent[0].evaluations < evaluations)
        return 0;
    double mean = 0, longest = 0, share[MAX_RANKS] = {0}, total = 0;
    for (int rank = 0; rank < ranks; rank++) {
        mean += shares->recent[rank].seconds / ranks;
        longest = fmax(longest, shares->recent[rank].seconds);
    }
    const int is_uneven = longest > (1 + TOLERANCE) * mean;
    if (is_uneven && longest - mean < cost)
        return 0;
    for (int rank = 0; is_uneven && rank < ranks; rank++) {
        const double gain = 1 + GAIN * (mean / fmax(shares->recent[rank].seconds, 0.5 * mean) - 1);
        share[rank] = fmin(fmax(gain * (shares->cut[rank + 1] - shares->cut[rank]), LEAST_OF_EVEN / ranks),
                           MOST_OF_EVEN / ranks);
        total += share[rank];
    }
    for (int rank = 1; is_uneven && rank < ranks; rank++)
        shares->cut[rank] = shares->cut[rank - 1] + share[rank - 1] / total;
    memset(shares->recent, 0, sizeof shares->recent);
    return is_uneven;
}
