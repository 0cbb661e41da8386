#include "cli/multi/remd.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/console.h"
#include "cli/multi/remd_log.h"
#include "cli/multi/remd_scheme.h"

/* One replica's row of the table that the ranks merge before an attempt. */
typedef struct Report {
    Reading reading;
    int64_t stops;
    int64_t signal; /* that its process has caught */
} Report;

typedef struct Rounds {
    Exchange exchange;
    const Scheme *scheme;
    Report *report; /* for every replica */
    FILE *log;
    long long logged;  /* attempts of earlier runs in it */
    long long attempt; /* of this run, from 1 */
    long long attempts, interval;
} Rounds;

static void fail_on_log(Group *group)
{
    Error error = {BW_OK, ""};
    (void)file_blame(group->plan->remlog, file_error("write", &error), &error);
    if (!group->failed)
        group_fail(group, &error);
}

static bw_status allocate_parts(Rounds *rounds, Error *error)
{
    Exchange *exchange = &rounds->exchange;
    const Group *group = exchange->group;
    const GroupPlan *plan = group->plan;
    const size_t count = (size_t)plan->count;
    rounds->report = allocate(count, sizeof(Report), error);
    exchange->state = allocate(1, rounds->scheme->state_size, error);
    exchange->origin = allocate(count, sizeof(Origin), error);
    exchange->reading = allocate(count, sizeof(Reading), error);
    exchange->offered = allocate(count, sizeof(Reading), error);
    if (!rounds->report || !exchange->state || !exchange->origin || !exchange->reading || !exchange->offered)
        return BW_ERROR_MEMORY;
    for (Member *member = group->member; member < group->member + group->count; member++) {
        const Setup *setup = &member->run.setup;
        int64_t seed = 0;
        TRY(bw_options_get_int(setup->options, BW_OPTION_SEED, &seed, error));
        exchange->origin[member->index] =
            (Origin){.seed = seed, .step = setup->first_step, .atoms = setup->start.atom_count};
        member->run.replica = (ReplicaLabel){.number = member->index + 1, .temperature = setup->mdin.temp0};
    }
    for (size_t r = 0; r < count; r++)
        if (!plan->member[r].mdin_is_good) /* the replica's own rank could read it, but this one cannot */
            return FAIL(error, BW_ERROR_INPUT,
                        "%s: rank %d cannot read it; under -rem %d every rank needs every mdin",
                        plan->member[r].job.path[FILE_MDIN], comm_rank(group->world), plan->rem);
    return rounds->scheme->create(exchange, error);
}

static int are_of_one_size(const Exchange *exchange)
{
    Group *group = exchange->group;
    const GroupPlan *plan = group->plan;
    for (int r = 1; r < plan->count; r++)
        if (exchange->origin[r].atoms != exchange->origin[0].atoms) {
            Error error = {BW_OK, ""};
            error_set(&error, BW_ERROR_INPUT,
                      "%s: line %d has %lld atoms and line %d has %lld; replicas must have the same atoms",
                      plan->file, plan->member[0].line, exchange->origin[0].atoms, plan->member[r].line,
                      exchange->origin[r].atoms);
            if (group->is_first)
                group_fail(group, &error);
            return 0;
        }
    return 1;
}

/* On rank 0, before any other file is changed. */
static void open_log(Rounds *rounds)
{
    Group *group = rounds->exchange.group;
    const GroupPlan *plan = group->plan;
    Error error = {BW_OK, ""};
    OpenFile file = {0};
    const int appends = plan->member[0].job.append;
    bw_status status = file_open(plan->remlog, 1, &file, &error);
    const int has_header = appends && file_has_content(&file);
    if (status == BW_OK && has_header)
        status = remd_log_resume(plan->remlog, &file, rounds->attempts, &rounds->logged, &error);
    if (status == BW_OK)
        status = file_begin_stream(&file, appends, &rounds->log, &error);
    file_abandon(plan->remlog, &file);
    if (file_blame(plan->remlog, status, &error) != BW_OK) {
        group_fail(group, &error);
        return;
    }
    if (!has_header)
        remd_log_header(rounds->log, plan->remlog, rounds->attempts, rounds->scheme->columns);
    if (fflush(rounds->log) != 0)
        fail_on_log(group);
}

static void open_files(void *argument, int local)
{
    Member *member = &((Group *)argument)->member[local];
    member->status = run_open(&member->run, &member->error);
}

/* If one replica cannot open its files none runs, so none may empty its own before that is known. */
static int open_everywhere(Group *group)
{
    int all_are_open = 1;
    thread_pool_do(group->pool, open_files, group);
    for (Member *member = group->member; member < group->member + group->count; member++)
        if (member->status != BW_OK) {
            member_end(group, member);
            all_are_open = 0;
        }
    return group_agree(group, all_are_open);
}

static int set_up(Rounds *rounds)
{
    Exchange *exchange = &rounds->exchange;
    Group *group = exchange->group;
    Error error = {BW_OK, ""};
    const bw_status status = allocate_parts(rounds, &error);
    if (status != BW_OK)
        group_fail(group, &error);
    if (!group_agree(group, status == BW_OK) || status != BW_OK ||
        !group_merge(group, exchange->origin, (size_t)group->plan->count * sizeof(Origin)) ||
        !are_of_one_size(exchange) || !group_agree(group, rounds->scheme->begin(exchange)) ||
        !open_everywhere(group))
        return 0;
    if (group->is_first)
        open_log(rounds);
    return group_agree(group, !group->failed);
}

/* Carries out the last attempt's decision, runs a replica to the next attempt and reads its energy. Before
 * the first attempt it takes no steps. */
static bw_status take_leg(const Rounds *rounds, int local, Error *error)
{
    const Exchange *exchange = &rounds->exchange;
    Member *member = &exchange->group->member[local];
    Run *run = &member->run;
    const long long last_step = rounds->attempt * rounds->interval;
    TRY(rounds->scheme->settle(exchange, local, error));
    run->replica.exchange = rounds->attempt;
    TRY(rounds->attempt > 0 ? run_dynamics(run, last_step, error) : BW_OK);
    Report *report = &rounds->report[member->index];
    report->stops = run->step < last_step;
    if (!report->stops && rounds->attempt < rounds->attempts)
        TRY(rounds->scheme->read(exchange, local, &report->reading, error));
    return BW_OK;
}

static void advance(void *argument, int local)
{
    const Rounds *rounds = argument;
    Member *member = &rounds->exchange.group->member[local];
    if (rounds->attempt == 0)
        member_begin(member);
    if (member->status == BW_OK)
        member->status = take_leg(rounds, local, &member->error);
    rounds->report[member->index].stops |= member->status != BW_OK;
}

static void try_offer(void *argument, int local)
{
    const Rounds *rounds = argument;
    Member *member = &rounds->exchange.group->member[local];
    Report *report = &rounds->report[member->index];
    member->status = rounds->scheme->try_offer(&rounds->exchange, local, &report->reading, &member->error);
    report->stops = member->status != BW_OK;
}

/* Gives every process all the readings, and clears the reports. Returns whether all can go on. A signal that
 * one process caught becomes every process's. */
static int share_reports(Rounds *rounds, Reading *reading)
{
    Group *group = rounds->exchange.group;
    const size_t bytes = (size_t)group->plan->count * sizeof(Report);
    Report *own = &rounds->report[group->member[0].index];
    own->stops |= group->failed;
    own->signal = console_signal();
    int stops = !group_merge(group, rounds->report, bytes);
    for (int r = 0; r < group->plan->count; r++) {
        const Report *report = &rounds->report[r];
        reading[r] = report->reading;
        stops |= report->stops || report->signal;
        if (report->signal && !console_signal())
            (void)raise((int)report->signal);
    }
    memset(rounds->report, 0, bytes);
    return !stops;
}

/* Returns whether all can go on. */
static int attempt(Rounds *rounds)
{
    Exchange *exchange = &rounds->exchange;
    Group *group = exchange->group;
    const Scheme *scheme = rounds->scheme;
    /* Rounds count along the chain of runs, so that two legs make the attempts that one would. */
    exchange->round = exchange->origin[0].step / rounds->interval + rounds->attempt;
    if (!share_reports(rounds, exchange->reading))
        return 0;
    if (scheme->offer) {
        scheme->offer(exchange);
        if (!group->failed)
            thread_pool_do(group->pool, try_offer, rounds);
        if (!share_reports(rounds, exchange->offered))
            return 0;
    }
    scheme->decide(exchange);
    rounds->attempt++;
    if (!rounds->log)
        return 1;
    remd_log_exchange(rounds->log, rounds->logged + rounds->attempt);
    scheme->log(exchange, rounds->log);
    if (fflush(rounds->log) != 0 || ferror(rounds->log))
        fail_on_log(group);
    return 1;
}

static void end(void *argument, int local)
{
    const Group *group = argument;
    member_end(group, &group->member[local]);
}

void exchange_run(Group *group)
{
    const Mdin *mdin = &group->plan->member[0].mdin;
    Rounds rounds = {.exchange = {.group = group},
                     .scheme =
                         group->plan->rem == REM_HAMILTONIAN ? &hamiltonian_scheme : &temperature_scheme,
                     .attempts = mdin->numexchg,
                     .interval = mdin->nstlim};
    Exchange *exchange = &rounds.exchange;
    if (set_up(&rounds)) {
        do
            thread_pool_do(group->pool, advance, &rounds);
        while (rounds.attempt < rounds.attempts && attempt(&rounds));
        thread_pool_do(group->pool, end, group);
    }
    if (rounds.log && fclose(rounds.log) != 0)
        fail_on_log(group);
    if (exchange->state)
        rounds.scheme->destroy(exchange);
    free(exchange->state);
    free(exchange->origin);
    free(exchange->reading);
    free(exchange->offered);
    free(rounds.report);
}
