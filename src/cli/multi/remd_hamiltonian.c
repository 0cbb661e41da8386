/* -rem 3: neighbours in the group file trade configurations. */
#include <stdlib.h>

#include "cli/multi/remd_links.h"
#include "cli/multi/remd_pairs.h"
#include "cli/multi/remd_scheme.h"
#include "cli/multi/remd_window.h"

typedef struct Trading {
    Pairs pairs;
    Links links;
    Window *window; /* of this process's members */
} Trading;

static bw_status create(Exchange *exchange, Error *error)
{
    const Group *group = exchange->group;
    const GroupPlan *plan = group->plan;
    Trading *trading = exchange->state;
    trading->window = allocate((size_t)group->count, sizeof(Window), error);
    if (!trading->window)
        return BW_ERROR_MEMORY;
    for (int m = 0; m < group->count; m++) {
        Run *run = &group->member[m].run;
        Origin *origin = &exchange->origin[group->member[m].index];
        const Restart *start = &run->setup.start;
        TRY(window_create(&trading->window[m], run, error));
        TRY(window_constraint_checksum(&trading->window[m], &origin->constraints, error));
        origin->cell = restart_checksum(restart_checksum(0, start->cell_length, 3), start->cell_angle, 3);
    }
    const int is_ring = plan->count % 2 == 0 && !plan->member[0].mdin.gremd_acyc;
    TRY(pairs_create(&trading->pairs, plan->count, is_ring, error));
    for (int r = 0; r < plan->count; r++)
        trading->pairs.seat[r].temperature = plan->member[r].mdin.temp0;
    return BW_OK;
}

static void destroy(Exchange *exchange)
{
    Trading *trading = exchange->state;
    for (int m = 0; trading->window && m < exchange->group->count; m++)
        window_free(&trading->window[m]);
    free(trading->window);
    links_free(&trading->links);
    pairs_free(&trading->pairs);
}

static int begin(Exchange *exchange)
{
    Group *group = exchange->group;
    const GroupPlan *plan = group->plan;
    Trading *trading = exchange->state;
    Error error = {BW_OK, ""};
    int cells_differ = 0;
    for (int r = 1; r < plan->count; r++) {
        cells_differ |= exchange->origin[r].cell != exchange->origin[0].cell;
        if (exchange->origin[r].constraints == exchange->origin[0].constraints)
            continue;
        error_set(&error, BW_ERROR_INPUT,
                  "%s: the topologies or noshakemasks of lines %d and %d differ in a constrained bond, its "
                  "length, the mass "
                  "of one of its atoms or an extra point. Under -rem 3 these must agree, since each replica "
                  "takes the other's coordinates as they are.",
                  plan->file, plan->member[0].line, plan->member[r].line);
        if (group->is_first)
            group_fail(group, &error);
        return 0;
    }
    if (cells_differ && plan->member[0].mdin.ntb == 1)
        group_warn(group, "the replicas' cells differ, and no barostat changes them. A cell travels with its "
                          "coordinates, so each replica will sample a mixture of these volumes.");
    if (links_create(&trading->links, group->peers, &error) == BW_OK)
        return 1;
    group_fail(group, &error);
    return 0;
}

static bw_status read_window(const Exchange *exchange, int local, Reading *reading, Error *error)
{
    const Trading *trading = exchange->state;
    return window_read(&trading->window[local], reading, error);
}

/* A process has consecutive members, so only its first and its last can have a partner on another. */
static void offer(Exchange *exchange)
{
    Group *group = exchange->group;
    Trading *trading = exchange->state;
    const Window *first = &trading->window[0], *last = &trading->window[group->count - 1];
    Error error = {BW_OK, ""};
    Trade trade[SIDES] = {{0}};
    if (pairs_side(&trading->pairs, group->member[0].index, exchange->round) == SIDE_LEFT)
        trade[SIDE_LEFT] = (Trade){first->own, first->offer};
    if (pairs_side(&trading->pairs, group->member[group->count - 1].index, exchange->round) == SIDE_RIGHT)
        trade[SIDE_RIGHT] = (Trade){last->own, last->offer};
    if (links_trade(&trading->links, trade, first->configuration_bytes, &error) != BW_OK)
        group_fail(group, &error);
}

static bw_status try_offer(const Exchange *exchange, int local, Reading *reading, Error *error)
{
    const Group *group = exchange->group;
    const Trading *trading = exchange->state;
    Window *window = &trading->window[local];
    const int partner = pairs_partner(&trading->pairs, group->member[local].index, exchange->round);
    if (partner < 0)
        return BW_OK;
    const int place = partner - group->member[0].index, is_here = place >= 0 && place < group->count;
    return window_try(window, is_here ? trading->window[place].own : window->offer, reading, error);
}

static void decide(Exchange *exchange)
{
    Trading *trading = exchange->state;
    pairs_attempt(&trading->pairs, exchange->reading, exchange->offered,
                  (unsigned long long)exchange->origin[0].seed, exchange->round);
}

static void log_attempt(const Exchange *exchange, FILE *file)
{
    const Trading *trading = exchange->state;
    pairs_log_attempt(file, &trading->pairs, exchange->reading, exchange->offered, exchange->round);
}

static bw_status settle(const Exchange *exchange, int local, Error *error)
{
    const Trading *trading = exchange->state;
    const int trades = trading->pairs.seat[exchange->group->member[local].index].trades;
    return trades ? window_accept(&trading->window[local], error) : BW_OK;
}

const Scheme hamiltonian_scheme = {
    .state_size = sizeof(Trading),
    .columns = "Rep#, Neibr#, Temp0, PotE(x_1), PotE(x_2), left_fe, right_fe, Success, Success rate (i,i+1)",
    .create = create,
    .destroy = destroy,
    .begin = begin,
    .read = read_window,
    .offer = offer,
    .try_offer = try_offer,
    .decide = decide,
    .log = log_attempt,
    .settle = settle};
