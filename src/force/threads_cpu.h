/* The threads of a rank on the CPU, each with an accumulator of its own. */
#ifndef BW_FORCE_THREADS_CPU_H
#define BW_FORCE_THREADS_CPU_H

#include "comm/team.h"
#include "core/accumulator_cpu.h"

enum {
    CACHE_LINE = 64
};

typedef struct Thread {
    ForceAccumulator accumulator;
    unsigned char *scratch; /* for direct_run */
    char apart[CACHE_LINE];
} Thread;

typedef struct Threads {
    int count;
    size_t words;   /* of an accumulator's forces, and of the Born force that follows them under GB */
    Thread *worker; /* the first is the calling thread, and its accumulator ends up with the totals */
    Team *team;     /* whose messages are kept moving; or NULL */
} Threads;

/* How many threads compute the forces. */
int threads_count(int atom_count, const Settings *settings);

/* After a failure too, the workers are to be freed. */
bw_status threads_init(Threads *workers, int atom_count, const Settings *settings, Error *error);
void threads_free(Threads *workers);

static inline ForceAccumulator *threads_total(const Threads *workers)
{
    return &workers->worker[0].accumulator;
}

/* Zeroes the first accumulator's forces and Born force. The others are left zero by a merge. */
void threads_clear_forces(Threads *workers);
void threads_clear_sums(Threads *workers);

typedef void Task(void *context, int unit, Thread *worker);
/* A thread takes `chunk` units at a time. */
void threads_run(Threads *workers, Range units, int chunk, Task *task, void *context);
/* The calling thread's, within a parallel region. */
Thread *threads_own(const Threads *workers);
/* Any thread may call this between its units. The first one lets messages move. */
void threads_poll(const Threads *workers);

/* Moves the others' forces and Born force to the first accumulator. */
void threads_merge_forces(Threads *workers);
/* Moves the forces on these atoms out of all accumulators, into force[3 * count]. */
void threads_take_forces(Threads *workers, const int *atom, int count, Fixed *force);
/* Adds all else to the first accumulator, once in an evaluation. */
void threads_merge_sums(Threads *workers);

#endif
