/* A group, from its command line to its exit status. */
#include "cli/multi/multi.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/common/help.h"
#include "cli/common/ranks.h"
#include "cli/multi/remd.h"

void group_prepare_process(void)
{
    /* CUDA's default of 8 hardware queues makes the streams of different members wait for each other. Both
     * settings only help, so their failure is no error. */
    (void)setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    struct rlimit files = {0, 0};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* Rank 0 prints the problems. Other ranks print theirs only if it has no error, as when one node lacks a
 * file. */
static int settle_plan(Group *group, GroupPlan *plan)
{
    const int is_first = group->is_first;
    Problems problems = {0};
    plan_read_members(plan, &problems);
    if (is_first && problems.error_count == 0) {
        plan_check_paths(plan, &problems);
        if (plan->rem)
            exchange_check(plan, &problems);
    }
    const int first_is_content = group_agree(group, !is_first || problems.error_count == 0);
    if (is_first || first_is_content)
        console_problems(&problems, is_first);
    const int is_good = group_agree(group, problems.error_count == 0);
    problems_free(&problems);
    return is_good;
}

static int check_members(const GroupPlan *plan)
{
    int exit_status = EXIT_SUCCESS;
    for (int m = 0; m < plan->count; m++) {
        (void)printf("%s: line %d:\n", plan->file, plan->member[m].line);
        (void)fflush(stdout);
        if (check_job(&plan->member[m].job) != EXIT_SUCCESS)
            exit_status = EXIT_REFUSED;
    }
    return exit_status;
}

static void run_alone(void *argument, int local)
{
    Group *group = argument;
    Member *member = &group->member[local];
    Run *run = &member->run;
    if (!member->is_ready)
        return;
    member_begin(member);
    if (member->status == BW_OK)
        member->status = run->setup.mdin.imin ? run_minimisation(run, &member->error)
                                              : run_dynamics(run, run->setup.mdin.nstlim, &member->error);
    member_end(group, member);
}

/* A failure outranks a signal, so that a script which resubmits after a signal does not miss it. */
static int severity(int exit_status)
{
    return exit_status >= EXIT_SIGNAL ? 1 : 2 * exit_status;
}

static int conclude(Group *group)
{
    const int count = group->plan->count;
    int64_t outcome[MAX_MEMBERS + 1] = {0}; /* the last counts the group's own failures */
    for (int m = 0; m < group->count && comm_rank(group->team) == 0; m++)
        outcome[group->member[m].index] = group->member[m].exit_status;
    outcome[count] = group->failed;
    if (!group_merge(group, outcome, ((size_t)count + 1) * sizeof *outcome))
        return EXIT_REFUSED;
    int worst = outcome[count] ? EXIT_REFUSED : EXIT_SUCCESS, unfinished = 0;
    for (int m = 0; m < count; m++) {
        unfinished += outcome[m] != EXIT_SUCCESS;
        worst = severity((int)outcome[m]) > severity(worst) ? (int)outcome[m] : worst;
    }
    if (unfinished > 0 && group->is_first)
        (void)fprintf(stderr, "bornwald: %d of %d members did not finish\n", unfinished, count);
    return worst;
}

static void lead(Group *group)
{
    int prints = 0;
    for (int m = 0; m < group->count; m++)
        prints |= job_prints_to_stdout(&group->member[m].job);
    group->member[0].job.show_progress = comm_size(group->world) == 1 && !prints && isatty(STDERR_FILENO);
    const int all_are_ready = members_prepare(group);
    /* Signals are caught from here on. During set-up there is nothing to save, so they end the process at
     * once. */
    console_catch_signals();
    if (!group->plan->rem)
        thread_pool_do(group->pool, run_alone, group);
    else if (group_agree(group, all_are_ready))
        exchange_run(group);
    members_release(group);
}

static int run_members(Group *group)
{
    group->peers = group->team ? group->leaders : group->world;
    if (comm_rank(group->team) == 0)
        lead(group);
    else
        ranks_follow(group->team, group->member[0].job.team, &group->member[0].job);
    group->peers = group->world;
    return conclude(group);
}

static int carry_out(Group *group, GroupPlan *plan)
{
    const int is_first = group->is_first;
    if (plan->common.help || plan->common.version) {
        if (is_first && plan->common.help)
            print_help();
        else if (is_first)
            print_version();
        return EXIT_SUCCESS;
    }
    if (!settle_plan(group, plan))
        return EXIT_REFUSED;
    if (plan->common.check)
        return group_agree(group, !is_first || check_members(plan) == EXIT_SUCCESS) ? EXIT_SUCCESS
                                                                                    : EXIT_REFUSED;
    return members_place(group) ? run_members(group) : EXIT_REFUSED;
}

int group_command(int argc, char *const *argv, Comm *world)
{
    Error error = {BW_OK, ""};
    GroupPlan plan = {0};
    Group group = {.plan = &plan, .world = world, .peers = world, .is_first = comm_rank(world) == 0};
    if (plan_parse_command(&plan, argc, argv, &error) != BW_OK) {
        if (group.is_first)
            console_error(error.message);
        return EXIT_USAGE;
    }
    const int exit_status = carry_out(&group, &plan);
    members_free(&group);
    plan_free(&plan);
    return exit_status;
}
