/* One run on several ranks. Rank 0 does all that a serial run does, with Job.team set; the others read and
 * write no file. */
#ifndef BW_CLI_COMMON_RANKS_H
#define BW_CLI_COMMON_RANKS_H

#include <stdio.h>

#include "bornwald_team.h"
#include "cli/common/job.h"
#include "comm/comm.h"

/* bornwald.MPI sets it to what makes a team of a Comm's ranks. */
extern bw_status (*ranks_make_team)(const Comm *comm, bw_team **team, Error *error);

/* Sets job->device for this rank: by its place on its host, among the job's list or else all GPUs. */
void ranks_choose_device(Job *job, const Comm *comm);

/* Unless the user has chosen, gives each rank an even part of its host's cores. */
void ranks_share_cores(Job *job, const Comm *comm);

/* Every rank of `comm` calls it. *team is NULL for one rank. `is_alone`: rank 0 never waits for other runs.
 */
bw_status ranks_join(const Comm *comm, int is_alone, bw_team **team, Error *error);

/* For the ranks above 0: works on job->device until rank 0 calls ranks_dismiss, and destroys the team. If a
 * run fails, rank 0 reports that. */
void ranks_follow(Comm *comm, bw_team *team, const Job *job);

/* Each rank's share, time and traffic, for mdout. Takes NULL too. */
void ranks_print(FILE *file, const bw_team *team);

/* For rank 0, after its last run; it destroys the team, which may be NULL. If a rank no longer answers, this
 * ends the job. */
void ranks_dismiss(Comm *comm, bw_team *team);

#endif
