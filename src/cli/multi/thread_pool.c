#include "cli/multi/thread_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct Worker {
    ThreadPool *pool;
    int index;
    pthread_t thread;
} Worker;

struct ThreadPool {
    pthread_mutex_t lock;
    pthread_cond_t posted, finished;
    long long round;      /* counts the tasks posted */
    ThreadPoolTask *task; /* NULL tells the workers to exit */
    void *argument;
    int busy, worker_count;
    Worker worker[];
};

static void *work(void *argument)
{
    const Worker *worker = argument;
    ThreadPool *pool = worker->pool;
    for (long long done = 0;; done++) {
        pthread_mutex_lock(&pool->lock);
        while (pool->round == done)
            pthread_cond_wait(&pool->posted, &pool->lock);
        pthread_mutex_unlock(&pool->lock);
        if (!pool->task)
            return NULL;
        pool->task(pool->argument, worker->index);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->finished);
        pthread_mutex_unlock(&pool->lock);
    }
}

static void post(ThreadPool *pool, ThreadPoolTask *task, void *argument)
{
    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->argument = argument;
    pool->busy = pool->worker_count;
    pool->round++;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->posted);
}

bw_status thread_pool_start(int count, ThreadPool **pool, Error *error)
{
    ThreadPool *made = allocate(1, sizeof *made + (size_t)count * sizeof(Worker), error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    made->posted = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    made->finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (int index = 1; index < count; index++) {
        Worker *worker = &made->worker[index - 1];
        *worker = (Worker){.pool = made, .index = index};
        const int code = pthread_create(&worker->thread, NULL, work, worker);
        if (code != 0) {
            thread_pool_stop(made);
            return FAIL(error, BW_ERROR_MEMORY, "cannot start a thread for each of %d members: %s", count,
                        strerror(code));
        }
        made->worker_count++;
    }
    *pool = made;
    return BW_OK;
}

void thread_pool_do(ThreadPool *pool, ThreadPoolTask *task, void *argument)
{
    post(pool, task, argument);
    task(argument, 0);
    pthread_mutex_lock(&pool->lock);
    while (pool->busy > 0)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void thread_pool_stop(ThreadPool *pool)
{
    if (!pool)
        return;
    post(pool, NULL, NULL);
    for (int w = 0; w < pool->worker_count; w++)
        pthread_join(pool->worker[w].thread, NULL);
    pthread_cond_destroy(&pool->posted);
    pthread_cond_destroy(&pool->finished);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
