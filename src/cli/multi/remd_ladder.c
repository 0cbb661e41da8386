#include "cli/multi/remd_ladder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/random.h"

/* Relative. An ASCII restart holds eight digits, and a converter may have passed them through a float. */
#define SAME_TEMPERATURE 1e-6

static int by_temperature(const void *first, const void *second)
{
    const double a = ((const Rung *)first)->temperature, b = ((const Rung *)second)->temperature;
    return (a > b) - (a < b);
}

bw_status ladder_create(Ladder *ladder, int count, const double *temperature, Error *error)
{
    *ladder =
        (Ladder){count, allocate((size_t)count, sizeof(Rung), error),
                 allocate((size_t)count, sizeof(int), error), allocate((size_t)count, sizeof(int), error)};
    if (!ladder->rung || !ladder->place || !ladder->place_before)
        return BW_ERROR_MEMORY;
    for (int r = 0; r < count; r++)
        ladder->rung[r] = (Rung){.temperature = temperature[r], .holder = r};
    qsort(ladder->rung, (size_t)count, sizeof(Rung), by_temperature);
    for (int k = 0; k < count; k++)
        ladder->place[ladder->rung[k].holder] = k;
    return BW_OK;
}

void ladder_free(Ladder *ladder)
{
    free(ladder->rung);
    free(ladder->place);
    free(ladder->place_before);
}

/* The replica that wants rung k's temperature; -1 if none or several do. */
static int find_taker(const Ladder *ladder, const double *wanted, int k)
{
    const double temperature = ladder->rung[k].temperature;
    int taker = -1, takers = 0;
    for (int r = 0; r < ladder->count; r++)
        if (fabs(wanted[r] - temperature) <= fmin(SAME_TEMPERATURE * temperature, 0.001)) {
            taker = r;
            takers++;
        }
    return takers == 1 ? taker : -1;
}

static void seat(Ladder *ladder, int replica, int k)
{
    ladder->rung[k].holder = replica;
    ladder->place[replica] = k;
}

int ladder_resume(Ladder *ladder, const double *wanted)
{
    int *rung_of = ladder->place_before;
    for (int r = 0; r < ladder->count; r++)
        rung_of[r] = -1;
    for (int k = 0; k < ladder->count; k++) {
        const int taker = find_taker(ladder, wanted, k);
        if (taker < 0 || rung_of[taker] >= 0)
            return 0;
        rung_of[taker] = k;
    }
    for (int r = 0; r < ladder->count; r++)
        seat(ladder, r, rung_of[r]);
    return 1;
}

void ladder_attempt(Ladder *ladder, const Reading *reading, unsigned long long seed, long long round)
{
    const int count = ladder->count, pair_count = count - count % 2;
    memcpy(ladder->place_before, ladder->place, (size_t)count * sizeof(int));
    for (int k = (int)(round % 2); k < pair_count; k += 2) {
        const int next = (k + 1) % count, a = ladder->rung[k].holder, b = ladder->rung[next].holder;
        const double beta_gap =
            (1 / ladder->rung[k].temperature - 1 / ladder->rung[next].temperature) / BOLTZMANN;
        const double uniform = random_uniform(random_bits(random_key(seed, RANDOM_EXCHANGE, round), k).v[0]);
        ladder->rung[k].attempts++;
        if (log(uniform) < beta_gap * (reading[a].enthalpy - reading[b].enthalpy)) {
            ladder->rung[k].accepts++;
            seat(ladder, a, next);
            seat(ladder, b, k);
        }
    }
}

void ladder_log_attempt(FILE *file, const Ladder *ladder, const Reading *reading)
{
    for (int r = 0; r < ladder->count; r++) {
        const Rung *from = &ladder->rung[ladder->place_before[r]], *to = &ladder->rung[ladder->place[r]];
        const double field[] = {from == to ? -1 : sqrt(to->temperature / from->temperature),
                                reading[r].temperature,
                                reading[r].potential,
                                from->temperature,
                                to->temperature,
                                from->attempts > 0 ? (double)from->accepts / (double)from->attempts : 0};
        (void)fprintf(file, "%2d", r + 1);
        remd_log_fields(file, field, sizeof field / sizeof *field);
        (void)fputs("      -1\n", file); /* no reservoir */
    }
}
