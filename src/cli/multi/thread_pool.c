#include "cli/multi/thread_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct Hand {
    Crew *crew;
    int index;
    pthread_t thread;
} Hand;

struct Crew {
    pthread_mutex_t lock;
    pthread_cond_t posted, finished;
    long long round; /* counts the tasks posted */
    CrewTask *task;  /* NULL: go home */
    void *argument;
    int busy, hand_count;
    Hand hand[];
};

static void *work(void *argument)
{
    const Hand *hand = argument;
    Crew *crew = hand->crew;
    for (long long done = 0;; done++) {
        pthread_mutex_lock(&crew->lock);
        while (crew->round == done)
            pthread_cond_wait(&crew->posted, &crew->lock);
        pthread_mutex_unlock(&crew->lock);
        if (!crew->task)
            return NULL;
        crew->task(crew->argument, hand->index);
        pthread_mutex_lock(&crew->lock);
        if (--crew->busy == 0)
            pthread_cond_signal(&crew->finished);
        pthread_mutex_unlock(&crew->lock);
    }
}

static void post(Crew *crew, CrewTask *task, void *argument)
{
    pthread_mutex_lock(&crew->lock);
    crew->task = task;
    crew->argument = argument;
    crew->busy = crew->hand_count;
    crew->round++;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->posted);
}

bw_status crew_start(int count, Crew **crew, Error *error)
{
    Crew *made = allocate(1, sizeof *made + (size_t)count * sizeof(Hand), error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    made->posted = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    made->finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (int index = 1; index < count; index++) {
        Hand *hand = &made->hand[index - 1];
        *hand = (Hand){.crew = made, .index = index};
        const int code = pthread_create(&hand->thread, NULL, work, hand);
        if (code != 0) {
            crew_stop(made);
            return FAIL(error, BW_ERROR_MEMORY, "cannot start a thread for each of %d members: %s", count,
                        strerror(code));
        }
        made->hand_count++;
    }
    *crew = made;
    return BW_OK;
}

void crew_do(Crew *crew, CrewTask *task, void *argument)
{
    post(crew, task, argument);
    task(argument, 0);
    pthread_mutex_lock(&crew->lock);
    while (crew->busy > 0)
        pthread_cond_wait(&crew->finished, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

void crew_stop(Crew *crew)
{
    if (!crew)
        return;
    post(crew, NULL, NULL);
    for (int h = 0; h < crew->hand_count; h++)
        pthread_join(crew->hand[h].thread, NULL);
    pthread_cond_destroy(&crew->posted);
    pthread_cond_destroy(&crew->finished);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}
