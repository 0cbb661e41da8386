/* -ng N -groupfile FILE: many runs at once, each on its own thread, in one process or over several. */
#ifndef BW_CLI_MULTI_MULTI_H
#define BW_CLI_MULTI_MULTI_H

#include "comm/comm.h"

/* Whether the command line has one of a group's flags. */
int group_is_asked(int argc, char *const *argv);

/* Sets what many runs need of the environment. Call it before CUDA or any thread starts. */
void group_prepare_process(void);

/* `world` is NULL for a process alone; only the calling thread uses it. Returns the exit status, the same on
 * every process. */
int group_command(int argc, char *const *argv, Comm *world);

#endif
