#include "cli/multi/members.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/common/ranks.h"

#define SEED_MASK 0x7fffffffU /* a seed must be a legal ig */

void group_fail(Group *group, const Error *error)
{
    console_error(error->message);
    group->failed = 1;
}

void group_warn(Group *group, const char *warning)
{
    if (group->is_first)
        (void)fprintf(stderr, "bornwald: warning: %s\n", warning);
    for (int m = 0; m < group->count; m++)
        problems_warning(&group->member[m].problems, NULL, 0, "%s", warning);
}

int group_merge(Group *group, void *table, size_t size)
{
    Error error = {BW_OK, ""};
    if (comm_sum(group->peers, table, size / sizeof(int64_t), &error) == BW_OK)
        return 1;
    group_fail(group, &error);
    return 0;
}

int group_agree(Group *group, int yes)
{
    int64_t objects = !yes;
    return group_merge(group, &objects, sizeof objects) && !objects;
}

/* Cuts `items` into `parts` stretches that differ by at most one; this is where a stretch begins. */
static int stretch_start(int items, int parts, int part)
{
    return (int)(((long long)items * part + parts - 1) / parts);
}

/* The devices are dealt out to the ranks of a node, and to a rank's members in turn. */
static int choose_device(const Group *group, int local)
{
    const GroupPlan *plan = group->plan;
    const int node_rank = group->world ? group->world->node_rank : 0;
    const int node_size = group->world ? group->world->node_size : 1;
    const int device = plan->device[(node_rank + local * node_size) % plan->device_count];
    const int gpus = device == DEVICE_AUTO ? bw_device_count(NULL) : 0;
    return gpus > 0 ? node_rank % gpus : device;
}

static void share_threads(Group *group)
{
    /* Ranks that mpirun has not bound to cores of their own all see the whole node. */
    const int sees_node =
        group->world && !getenv("OMP_NUM_THREADS") && omp_get_num_procs() == sysconf(_SC_NPROCESSORS_ONLN);
    const int threads = omp_get_max_threads() / (sees_node ? group->world->node_size : 1);
    int on_cpu = 0;
    for (int m = 0; m < group->count; m++)
        on_cpu += group->member[m].job.device < 0;
    const int share = on_cpu > 0 && threads > on_cpu ? threads / on_cpu : 1;
    for (int m = 0; m < group->count; m++)
        if (group->member[m].job.threads == 0)
            group->member[m].job.threads = share;
}

static void count_concurrent_jobs(Group *group)
{
    for (int m = 0; m < group->count; m++)
        for (int other = 0; other < group->count; other++)
            group->member[m].job.concurrent_jobs +=
                group->member[other].job.device == group->member[m].job.device;
}

static bw_status list_members(Group *group, Error *error)
{
    const GroupPlan *plan = group->plan;
    const int rank = comm_rank(group->world), ranks = comm_size(group->world), shares = ranks > plan->count;
    const int first =
        shares ? (int)((long long)rank * plan->count / ranks) : stretch_start(plan->count, ranks, rank);
    const int count = shares ? 1 : stretch_start(plan->count, ranks, rank + 1) - first;
    group->member = allocate((size_t)count, sizeof *group->member, error);
    if (!group->member)
        return BW_ERROR_MEMORY;
    group->count = count;
    for (int m = 0; m < count; m++) {
        Member *member = &group->member[m];
        member->index = first + m;
        member->exit_status = EXIT_REFUSED;
        member->job = plan->member[member->index].job;
        if (!plan->member[member->index].names_device)
            member->job.device = choose_device(group, m);
    }
    share_threads(group);
    count_concurrent_jobs(group);
    return thread_pool_start(count, &group->pool, error);
}

/* Rank 0 draws one seed and each member adds its index, so that no two seeds are equal. */
static int hand_out_seeds(Group *group)
{
    Error error = {BW_OK, ""};
    uint64_t first = 0;
    const int has_seed = !group->is_first || getrandom(&first, sizeof first, 0) == (ssize_t)sizeof first;
    if (!has_seed) {
        error_set(&error, BW_ERROR_IO, "cannot draw a seed for ig=-1: %s", strerror(errno));
        console_error(error.message);
    }
    if (!group_agree(group, has_seed) || !group_merge(group, &first, sizeof first))
        return 0;
    for (int m = 0; m < group->count; m++)
        group->member[m].job.seed = (long long)((first + (uint64_t)group->member[m].index) & SEED_MASK);
    return 1;
}

static int succeeds_everywhere(Group *group, bw_status status, const Error *error)
{
    if (status != BW_OK)
        console_error(error->message);
    return group_agree(group, status == BW_OK);
}

static bw_status form_teams(Group *group, Error *error)
{
    if (comm_size(group->world) <= group->plan->count)
        return BW_OK;
    Member *member = &group->member[0];
    TRY(comm_split(group->world, member->index, &group->team, error));
    TRY(ranks_join(group->team, 0, &member->job.team, error));
    return comm_split(group->world, comm_rank(group->team) > 0, &group->leaders, error);
}

int members_place(Group *group)
{
    Error error = {BW_OK, ""};
    return succeeds_everywhere(group, list_members(group, &error), &error) && hand_out_seeds(group) &&
           succeeds_everywhere(group, form_teams(group, &error), &error);
}

static void say(const Group *group, const Member *member, const char *kind, const char *message)
{
    Error line = {BW_OK, ""};
    error_set(&line, BW_OK, "%s%s: line %d: %s", kind, group->plan->file,
              group->plan->member[member->index].line, message);
    console_error(line.message);
}

static int has_problem(const Problems *problems, const char *message)
{
    for (int i = 0; i < problems->kept; i++)
        if (strcmp(problems->item[i].message, message) == 0)
            return 1;
    return 0;
}

/* A warning that the previous member also has is not printed again. Each mdout still has all of its own. */
static void show_problems(const Group *group, int local)
{
    const Member *member = &group->member[local];
    for (int i = 0; i < member->problems.kept; i++) {
        const Problem *problem = &member->problems.item[i];
        if (problem->is_error || local == 0 || !has_problem(&member[-1].problems, problem->message))
            say(group, member, problem->is_error ? "" : "warning: ", problem->message);
    }
}

static void prepare(void *argument, int local)
{
    Member *member = &((Group *)argument)->member[local];
    member->is_ready = run_prepare(&member->run, &member->job, &member->problems);
}

int members_prepare(Group *group)
{
    int all_are_ready = 1;
    thread_pool_do(group->pool, prepare, group);
    for (int m = 0; m < group->count; m++) {
        show_problems(group, m);
        all_are_ready = all_are_ready && group->member[m].is_ready;
    }
    return all_are_ready;
}

void member_begin(Member *member)
{
    member->status = run_begin(&member->run, &member->problems, &member->error);
}

void member_end(const Group *group, Member *member)
{
    member->exit_status = run_end(&member->run, member->status, &member->error);
    if (member->exit_status != EXIT_SUCCESS)
        say(group, member, "", member->error.message);
}

/* Called only when every member has ended, since freeing GPU memory stalls the other members. */
void members_release(Group *group)
{
    for (int m = 0; m < group->count; m++) {
        run_free(&group->member[m].run);
        problems_free(&group->member[m].problems);
    }
    if (group->team)
        ranks_dismiss(group->team, group->member[0].job.team);
}

void members_free(Group *group)
{
    thread_pool_stop(group->pool);
    comm_destroy(group->team);
    comm_destroy(group->leaders);
    free(group->member);
}
