#include "cli/multi/remd.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/console.h"
#include "cli/multi/remd_ladder.h"
#include "cli/multi/remd_replica.h"

/* One replica's row of the table that the ranks merge before an attempt. */
typedef struct Report {
    Reading reading;
    int64_t stops;
    int64_t signal; /* that its process has caught */
} Report;

/* One replica's row of the table that the ranks merge once, before the first step. */
typedef struct Origin {
    double temperature; /* in its restart; 0 if it does not go on from one that has it */
    long long seed, step, atoms;
} Origin;

typedef struct Exchange {
    Group *group;
    Ladder ladder;
    Replica *replica; /* of this process's members */
    Report *report;   /* `report`, `reading` and `origin` have an entry for every replica */
    Reading *reading;
    Origin *origin;
    FILE *log;
    long long attempt; /* from 1 */
    long long attempts, interval;
} Exchange;

static void fail(Exchange *exchange, const Error *error)
{
    console_error(error->message);
    exchange->group->failed = 1;
}

static void fail_on_log(Exchange *exchange)
{
    Error error = {BW_OK, ""};
    (void)file_blame(exchange->group->plan->remlog, file_error("write", &error), &error);
    if (!exchange->group->failed)
        fail(exchange, &error);
}

static double temperature_of(const Exchange *exchange, const Member *member)
{
    return exchange->ladder.rung[exchange->ladder.place[member->index]].temperature;
}

static bw_status allocate_parts(Exchange *exchange, Error *error)
{
    const Group *group = exchange->group;
    const GroupPlan *plan = group->plan;
    const size_t count = (size_t)plan->count;
    exchange->replica = allocate((size_t)group->count, sizeof(Replica), error);
    exchange->report = allocate(count, sizeof(Report), error);
    exchange->reading = allocate(count, sizeof(Reading), error);
    exchange->origin = allocate(count, sizeof(Origin), error);
    if (!exchange->replica || !exchange->report || !exchange->reading || !exchange->origin)
        return BW_ERROR_MEMORY;
    for (int m = 0; m < group->count; m++) {
        Member *member = &group->member[m];
        Origin *origin = &exchange->origin[member->index];
        int64_t seed = 0;
        TRY(replica_create(&exchange->replica[m], &member->run, error));
        TRY(bw_options_get_int(member->run.setup.options, BW_OPTION_SEED, &seed, error));
        *origin = (Origin){replica_stored_temperature(&member->run), seed, member->run.setup.first_step,
                           member->run.setup.start.atom_count};
    }
    double temperature[MAX_MEMBERS] = {0};
    for (size_t r = 0; r < count; r++) {
        if (!plan->member[r].mdin_is_good) /* the replica's own rank could read it, but this one cannot */
            return FAIL(error, BW_ERROR_INPUT,
                        "%s: rank %d cannot read it; under -rem 1 every rank needs every mdin",
                        plan->member[r].job.path[FILE_MDIN], comm_rank(group->world));
        temperature[r] = plan->member[r].mdin.temp0;
    }
    return ladder_create(&exchange->ladder, plan->count, temperature, error);
}

/* Replicas go on at the temperatures in their restarts. */
static void resume(Exchange *exchange)
{
    static const char warning[] =
        "the temperatures in the restarts are not those of the mdin files, one each; every replica starts at "
        "its own temp0, with its velocities scaled to that";
    Group *group = exchange->group;
    double wanted[MAX_MEMBERS] = {0};
    for (int r = 0; r < group->plan->count; r++) {
        const double stored = exchange->origin[r].temperature;
        wanted[r] = stored > 0 ? stored : group->plan->member[r].mdin.temp0;
    }
    const int resumes = ladder_resume(&exchange->ladder, wanted);
    if (!resumes && group->is_first)
        (void)fprintf(stderr, "bornwald: warning: %s\n", warning);
    for (int m = 0; m < group->count; m++) {
        Member *member = &group->member[m];
        member->run.replica =
            (ReplicaLabel){.number = member->index + 1,
                           .temperature = resumes ? temperature_of(exchange, member) : wanted[member->index]};
        if (!resumes)
            problems_warning(&member->problems, NULL, 0, "%s", warning);
    }
}

/* On rank 0: checks that the replicas are of one size, then opens rem.log, before any other file is changed.
 */
static void open_log(Exchange *exchange)
{
    const GroupPlan *plan = exchange->group->plan;
    for (int r = 1; r < plan->count; r++)
        if (exchange->origin[r].atoms != exchange->origin[0].atoms) {
            Error error = {BW_OK, ""};
            error_set(
                &error, BW_ERROR_INPUT,
                "%s: line %d has %lld atoms and line %d has %lld; replicas must be copies of one system",
                plan->file, plan->member[0].line, exchange->origin[0].atoms, plan->member[r].line,
                exchange->origin[r].atoms);
            fail(exchange, &error);
            return;
        }
    Error error = {BW_OK, ""};
    OpenFile file = {0};
    const int appends = plan->member[0].job.append;
    bw_status status = file_open(plan->remlog, 1, &file, &error);
    const int has_header = appends && file_has_content(&file);
    if (status == BW_OK)
        status = file_begin_stream(&file, appends, &exchange->log, &error);
    file_abandon(plan->remlog, &file);
    if (file_blame(plan->remlog, status, &error) != BW_OK) {
        fail(exchange, &error);
        return;
    }
    if (!has_header)
        ladder_log_header(exchange->log, plan->remlog, exchange->attempts);
    if (fflush(exchange->log) != 0)
        fail_on_log(exchange);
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

static int set_up(Exchange *exchange)
{
    Group *group = exchange->group;
    Error error = {BW_OK, ""};
    const bw_status status = allocate_parts(exchange, &error);
    if (status != BW_OK)
        fail(exchange, &error);
    if (!group_agree(group, status == BW_OK) || status != BW_OK ||
        !group_merge(group, exchange->origin, (size_t)group->plan->count * sizeof(Origin)))
        return 0;
    resume(exchange);
    if (!open_everywhere(group))
        return 0;
    if (group->is_first)
        open_log(exchange);
    return group_agree(group, !group->failed);
}

/* Sets a replica's temperature, runs it to the next exchange attempt and reads its energy. Attempt 0 takes no
 * steps. */
static bw_status take_leg(const Exchange *exchange, Member *member, Replica *replica)
{
    Run *run = &member->run;
    const long long last_step = exchange->attempt * exchange->interval;
    TRY(replica_set_temperature(replica, temperature_of(exchange, member), &member->error));
    run->replica.exchange = exchange->attempt;
    TRY(exchange->attempt > 0 ? run_dynamics(run, last_step, &member->error) : BW_OK);
    Report *report = &exchange->report[member->index];
    report->stops = run->step < last_step;
    if (!report->stops && exchange->attempt < exchange->attempts)
        TRY(replica_read(replica, &report->reading, &member->error));
    return BW_OK;
}

static void advance(void *argument, int local)
{
    const Exchange *exchange = argument;
    Member *member = &exchange->group->member[local];
    if (exchange->attempt == 0)
        member_begin(member);
    if (member->status == BW_OK)
        member->status = take_leg(exchange, member, &exchange->replica[local]);
    exchange->report[member->index].stops |= member->status != BW_OK;
}

/* Returns whether all can go on. A signal that one process caught becomes every process's. */
static int share_reports(Exchange *exchange)
{
    Group *group = exchange->group;
    Report *own = &exchange->report[group->member[0].index];
    own->stops |= group->failed;
    own->signal = console_signal();
    int stops = !group_merge(group, exchange->report, (size_t)group->plan->count * sizeof(Report));
    for (int r = 0; r < group->plan->count; r++) {
        const Report *report = &exchange->report[r];
        exchange->reading[r] = report->reading;
        stops |= report->stops || report->signal;
        if (report->signal && !console_signal())
            (void)raise((int)report->signal);
    }
    return !stops;
}

static void end(void *argument, int local)
{
    const Exchange *exchange = argument;
    member_end(exchange->group, &exchange->group->member[local]);
}

static void run_attempts(Exchange *exchange)
{
    Group *group = exchange->group;
    /* Rounds count along the chain of runs, so that two legs make the attempts that one would. */
    const long long first_round = exchange->origin[0].step / exchange->interval;
    for (;;) {
        memset(exchange->report, 0, (size_t)group->plan->count * sizeof(Report));
        thread_pool_do(group->pool, advance, exchange);
        if (exchange->attempt == exchange->attempts || !share_reports(exchange))
            break;
        ladder_attempt(&exchange->ladder, exchange->reading, (unsigned long long)exchange->origin[0].seed,
                       first_round + exchange->attempt++);
        if (!exchange->log)
            continue;
        ladder_log_attempt(exchange->log, &exchange->ladder, exchange->reading, exchange->attempt);
        if (fflush(exchange->log) != 0 || ferror(exchange->log))
            fail_on_log(exchange);
    }
    thread_pool_do(group->pool, end, exchange);
}

void exchange_run(Group *group)
{
    const Mdin *mdin = &group->plan->member[0].mdin;
    Exchange exchange = {.group = group, .attempts = mdin->numexchg, .interval = mdin->nstlim};
    if (set_up(&exchange))
        run_attempts(&exchange);
    if (exchange.log && fclose(exchange.log) != 0)
        fail_on_log(&exchange);
    for (int m = 0; exchange.replica && m < group->count; m++)
        replica_free(&exchange.replica[m]);
    free(exchange.replica);
    free(exchange.report);
    free(exchange.reading);
    free(exchange.origin);
    ladder_free(&exchange.ladder);
}
