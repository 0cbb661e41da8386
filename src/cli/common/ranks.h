/* One run on several ranks. Rank 0 does all that a serial run does, with Job.comm set; the others read and
 * write no file. */
#ifndef BW_CLI_COMMON_RANKS_H
#define BW_CLI_COMMON_RANKS_H

#include <stdio.h>

#include "cli/common/job.h"
#include "comm/team.h"

/* Sets job->device for this rank: by its place on its host, among the job's list or else all GPUs. */
void ranks_choose_device(Job *job, const Comm *comm);

/* Unless the user has chosen, gives each rank an even part of its host's cores. */
void ranks_share_cores(Job *job, const Comm *comm);

/* For the ranks of `comm` above 0: computes forces on job->device until rank 0 calls ranks_dismiss. Returns
 * the exit status, which is 0 even if the run fails: rank 0 reports that. */
int ranks_follow(Comm *comm, const Job *job);

/* For rank 0: contexts made with these options use the other ranks. Free *team, which is NULL for one rank,
 * after the context. */
bw_status ranks_lead(Comm *comm, bw_options *options, Team **team, Error *error);

/* Each rank's share, time and traffic, for mdout. Takes NULL too. */
void ranks_print(FILE *file, const Team *team);

/* For rank 0, after its last run. If a rank no longer answers, this ends the job. */
void ranks_dismiss(Comm *comm);

#endif
