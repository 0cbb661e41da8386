/* A thread for each member of a group, which sleeps between tasks. */
#ifndef BW_CLI_MULTI_THREAD_POOL_H
#define BW_CLI_MULTI_THREAD_POOL_H

#include "core/status.h"

typedef struct Crew Crew;
typedef void CrewTask(void *argument, int index);

bw_status crew_start(int count, Crew **crew, Error *error);
/* Runs the task for every index at once, index 0 on the calling thread, and returns when all are done. */
void crew_do(Crew *crew, CrewTask *task, void *argument);
/* Takes NULL. */
void crew_stop(Crew *crew);

#endif
