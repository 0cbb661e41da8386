/* The members of a group that this process runs, and the stages of their lives. */
#ifndef BW_CLI_MULTI_MEMBERS_H
#define BW_CLI_MULTI_MEMBERS_H

#include "cli/multi/groupfile.h"
#include "cli/multi/multi.h"
#include "cli/multi/thread_pool.h"
#include "cli/run/run.h"
#include "comm/comm.h"

typedef struct Member {
    int index; /* in the plan */
    Job job;
    Run run;
    Problems problems;
    int is_ready;
    bw_status status; /* of the last call on the run, which `error` explains */
    Error error;
    int exit_status; /* EXIT_REFUSED until it has run */
} Member;

typedef struct Group {
    const GroupPlan *plan;
    Comm *world;
    int is_first; /* this is rank 0, which prints the group's messages */
    /* With more ranks than members, each member has a team, whose first rank runs it and is a leader. */
    Comm *team, *leaders;
    Comm *peers; /* the world; while teams run their members, the leaders */
    int count;
    Member *member;
    ThreadPool *pool;
    int failed; /* something failed that belongs to no one member */
} Group;

/* Prints a failure that belongs to no one member, and notes it. */
void group_fail(Group *group, const Error *error);
/* Every process calls it before its members begin. The warning is printed once, and stands in each mdout. */
void group_warn(Group *group, const char *warning);

/* Collective: sums a table of 8-byte words over the peers. Each word is set by one peer and 0 on the rest, so
 * all get the whole table. A failure is printed and noted in group->failed. Returns whether it succeeded. */
int group_merge(Group *group, void *table, size_t size);
/* Collective: whether `yes` is true on every peer. */
int group_agree(Group *group, int yes);

/* Chooses this process's members, with their devices, threads and seeds. Returns whether every process could.
 */
int members_place(Group *group);
/* Reads their input, makes their contexts and prints their problems. Returns whether all here are ready. */
int members_prepare(Group *group);
/* Follows members_prepare: frees the runs, and lets the rest of the team go. */
void members_release(Group *group);
void members_free(Group *group);

void member_begin(Member *member);
/* Closes the files, and prints why the member is unfinished if it is. */
void member_end(const Group *group, Member *member);

#endif
