/* A thread for each member of a group, which sleeps between tasks. */
#ifndef BW_CLI_MULTI_THREAD_POOL_H
#define BW_CLI_MULTI_THREAD_POOL_H

#include "core/status.h"

typedef struct ThreadPool ThreadPool;
typedef void ThreadPoolTask(void *argument, int index);

bw_status thread_pool_start(int count, ThreadPool **pool, Error *error);
/* Runs the task for every index at once, index 0 on the calling thread, and returns when all are done. */
void thread_pool_do(ThreadPool *pool, ThreadPoolTask *task, void *argument);
/* Takes NULL. */
void thread_pool_stop(ThreadPool *pool);

#endif
