/* Which output files a run writes, and whether writing them would lose anything. */
#ifndef BW_CLI_COMMON_PATHS_H
#define BW_CLI_COMMON_PATHS_H

#include "cli/common/job.h"
#include "io/mdin.h"

enum {
    NUMBERED_PATH_SIZE = JOB_PATH_SIZE + 32
};

/* Gives the job the paths that mdin names. */
void paths_follow_mdin(Job *job, const Mdin *mdin);

/* Whether a run of this mdin reads or writes the file. */
int paths_in_use(const Mdin *mdin, JobFile file);

/* Refuses outputs that exist without -O or -A, fall on an input or on each other, or cannot be written.
 * Changes no file. Returns whether mdinfo may be written: one that is in the way or cannot be written is left
 * alone, with a warning. */
int paths_check(const Job *job, const Mdin *mdin, Problems *problems);

/* Whether there is a file that writing to this path would replace. */
int paths_is_in_the_way(const char *path);

/* The restart's name with "_STEP" after it. */
void paths_numbered_restart(const Job *job, long long step, char path[NUMBERED_PATH_SIZE]);

#endif
