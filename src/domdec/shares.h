/* Each rank's share of one system's work, which follows the times that the ranks take. */
#ifndef BW_DOMDEC_SHARES_H
#define BW_DOMDEC_SHARES_H

#include "comm/comm.h"
#include "core/range.h"

/* What a rank has done in some evaluations. */
typedef struct Effort {
    double evaluations;
    double seconds; /* of the work that a share governs, without waits */
    double bytes;   /* sent */
} Effort;

/* The same on every rank. */
typedef struct Shares {
    Comm *comm;
    const char *carrier;       /* of the messages, for the user */
    double cut[MAX_RANKS + 1]; /* rank r has the work from cut[r] to cut[r + 1], of 0 to 1 */
    Effort total[MAX_RANKS];
    Effort recent[MAX_RANKS]; /* since the shares were last revised */
} Shares;

BW_BEGIN_C

/* Even ones. */
void shares_init(Shares *shares, Comm *comm);

/* A rank's part of `units`. */
Range shares_range(const Shares *shares, int rank, int units);
/* This rank's; all of them if `shares` is NULL. */
Range shares_own(const Shares *shares, int units);

/* Every rank calls it, with its effort since the last call. `fault` returns as the least of all ranks';
 * unless it has all bits set, the efforts do not bear on the shares, since a step with a fault skips work. */
bw_status shares_compare(Shares *shares, Effort own, unsigned long long *fault, Error *error);

/* Moves the shares towards equal times, once that many evaluations have shown them to be uneven, and that has
 * lost `cost` seconds. Returns whether they moved. */
int shares_revise(Shares *shares, int evaluations, double cost);

BW_END_C

#endif
