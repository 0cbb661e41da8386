#include "cli/multi/thread_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct Hand {
    ThreadPool *pool;
    int index;
    pthread_t thread;
} Hand;

struct ThreadPool {
    pthread_mutex_t lock;
    pthread_cond_t posted, finished;
    long long round;      /* counts the tasks posted */
    ThreadPoolTask *task; /* NULL: go home */
    void *argument;
    int busy, hand_count;
    Hand hand[];
};

static void *work(void *argument)
{
    const Hand *hand = argument;
    ThreadPool *pool = hand->pool;
    for (long long done = 0;; done++) {
        pthread_mutex_lock(&pool->lock);
        while (pool->round == done)
            pthread_cond_wait(&pool->posted, &pool->lock);
        pthread_mutex_unlock(&pool->lock);
        if (!pool->task)
            return NULL;
        pool->task(pool->argument, hand->index);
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
    pool->busy = pool->hand_count;
    pool->round++;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->posted);
}

bw_status thread_pool_start(int count, ThreadPool **pool, Error *error)
{
    ThreadPool *made = allocate(1, sizeof *made + (size_t)count * sizeof(Hand), error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    made->posted = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    made->finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (int index = 1; index < count; index++) {
        Hand *hand = &made->hand[index - 1];
        *hand = (Hand){.pool = made, .index = index};
        const int code = pthread_create(&hand->thread, NULL, work, hand);
        if (code != 0) {
            thread_pool_stop(made);
            return FAIL(error, BW_ERROR_MEMORY, "cannot start a thread for each of %d members: %s", count,
                        strerror(code));
        }
        made->hand_count++;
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
    for (int h = 0; h < pool->hand_count; h++)
        pthread_join(pool->hand[h].thread, NULL);
    pthread_cond_destroy(&pool->posted);
    pthread_cond_destroy(&pool->finished);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
