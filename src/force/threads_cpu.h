/* The threads of a rank on the CPU, each with an accumulator of its own. */
#ifndef BW_FORCE_THREADS_CPU_H
#define BW_FORCE_THREADS_CPU_H

#include "core/accumulator_cpu.h"
#include "core/range.h"
#include "core/settings.h"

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
    Thread *thread; /* the first is the calling thread, and its accumulator ends up with the totals */
} Threads;

/* How many threads compute the forces. */
int threads_count(int atom_count, const Settings *settings);

/* After a failure too, the threads are to be freed. */
bw_status threads_init(Threads *threads, int atom_count, const Settings *settings, Error *error);
void threads_free(Threads *threads);

static inline ForceAccumulator *threads_total(const Threads *threads)
{
    return &threads->thread[0].accumulator;
}

/* Zeroes the first accumulator's forces and Born force. The others are left zero by a merge. */
void threads_clear_forces(Threads *threads);
void threads_clear_sums(Threads *threads);

typedef void Task(void *context, int unit, Thread *thread);
/* A thread takes `chunk` units at a time. */
void threads_run(Threads *threads, Range units, int chunk, Task *task, void *context);
/* The calling thread's, within a parallel region. */
Thread *threads_own(const Threads *threads);

/* Moves the others' forces and Born force to the first accumulator. */
void threads_merge_forces(Threads *threads);
/* Of the forces that have been added so far. */
void threads_multiply_forces(Threads *threads, int factor);
/* Adds all else to the first accumulator, once in an evaluation. */
void threads_merge_sums(Threads *threads);

#endif
