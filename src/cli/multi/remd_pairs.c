#include "cli/multi/remd_pairs.h"

#include <math.h>
#include <stdlib.h>

#include "core/random.h"

bw_status pairs_create(Pairs *pairs, int count, int is_ring, Error *error)
{
    *pairs = (Pairs){count, is_ring, allocate((size_t)count, sizeof(Seat), error)};
    for (int r = 0; pairs->seat && r < count; r++)
        pairs->seat[r].with[SIDE_LEFT].log_sum = pairs->seat[r].with[SIDE_RIGHT].log_sum = -HUGE_VAL;
    return pairs->seat ? BW_OK : BW_ERROR_MEMORY;
}

void pairs_free(Pairs *pairs)
{
    free(pairs->seat);
}

Side pairs_side(const Pairs *pairs, int replica, long long round)
{
    if ((replica + round) % 2 == 1)
        return pairs->is_ring || replica < pairs->count - 1 ? SIDE_RIGHT : SIDE_NONE;
    return pairs->is_ring || replica > 0 ? SIDE_LEFT : SIDE_NONE;
}

int pairs_partner(const Pairs *pairs, int replica, long long round)
{
    const Side side = pairs_side(pairs, replica, round);
    return side == SIDE_NONE ? -1 : (replica + pairs->count + (side == SIDE_RIGHT ? 1 : -1)) % pairs->count;
}

static double in_kt(const Seat *seat, double energy)
{
    return energy / (BOLTZMANN * seat->temperature);
}

/* ln(exp(a) + exp(b)) */
static double log_add(double a, double b)
{
    return isinf(a) || isinf(b) ? fmax(a, b) : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static void record(Seat *seat, Side side, int trades, double enthalpy_gap)
{
    Meetings *meetings = &seat->with[side];
    seat->trades = trades;
    meetings->attempts++;
    meetings->accepts += trades;
    meetings->log_sum = log_add(meetings->log_sum, -in_kt(seat, enthalpy_gap));
}

void pairs_attempt(Pairs *pairs, const Reading *own, const Reading *offered, unsigned long long seed,
                   long long round)
{
    for (int r = 0; r < pairs->count; r++)
        pairs->seat[r].trades = 0;
    for (int i = 0; i < pairs->count; i++) {
        if (pairs_side(pairs, i, round) != SIDE_RIGHT)
            continue;
        const int j = pairs_partner(pairs, i, round);
        Seat *left = &pairs->seat[i], *right = &pairs->seat[j];
        const double cost = in_kt(left, offered[i].enthalpy - own[i].enthalpy) +
                            in_kt(right, offered[j].enthalpy - own[j].enthalpy);
        const int trades =
            log(random_uniform(random_bits(random_key(seed, RANDOM_EXCHANGE, round), i).v[0])) < -cost;
        record(left, SIDE_RIGHT, trades, offered[j].enthalpy - own[i].enthalpy);
        record(right, SIDE_LEFT, trades, offered[i].enthalpy - own[j].enthalpy);
    }
}

/* With AMBER's sign: the replica's free energy less its neighbour's, by Zwanzig's formula. */
static double free_energy(const Seat *seat, Side side)
{
    const Meetings *meetings = &seat->with[side];
    return meetings->attempts > 0
               ? BOLTZMANN * seat->temperature * (meetings->log_sum - log((double)meetings->attempts))
               : 0;
}

void pairs_log_attempt(FILE *file, const Pairs *pairs, const Reading *own, const Reading *offered,
                       long long round)
{
    for (int r = 0; r < pairs->count; r++) {
        const Seat *seat = &pairs->seat[r];
        const Meetings *next = &seat->with[SIDE_RIGHT];
        const int partner = pairs_partner(pairs, r, round);
        const double field[] = {seat->temperature, own[r].potential, offered[r].potential,
                                free_energy(seat, SIDE_LEFT), free_energy(seat, SIDE_RIGHT)};
        (void)fprintf(file, "%6d%6d", r + 1, partner < 0 ? -1 : partner + 1);
        remd_log_fields(file, field, sizeof field / sizeof *field);
        (void)fprintf(file, "    %c  %10.2f\n", seat->trades ? 'T' : 'F',
                      next->attempts > 0 ? (double)next->accepts / (double)next->attempts : 0);
    }
}
