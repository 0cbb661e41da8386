/* The threads of a rank on the CPU, each with a tally of its own. */
#ifndef BW_FORCE_THREADS_CPU_H
#define BW_FORCE_THREADS_CPU_H

#include "comm/team.h"
#include "core/accumulator_cpu.h"

enum {
    CACHE_LINE = 64
};

typedef struct Worker {
    Tally tally;
    unsigned char *scratch; /* for direct_run */
    char apart[CACHE_LINE];
} Worker;

typedef struct Workers {
    int count;
    size_t words;   /* of a tally's forces, and of the stress that follows them under GB */
    Worker *worker; /* the first is the calling thread, and its tally ends up with the totals */
    Team *team;     /* whose messages are kept moving; or NULL */
} Workers;

/* After a failure too, the workers are to be freed. */
bw_status workers_init(Workers *workers, int atom_count, const Settings *settings, Error *error);
void workers_free(Workers *workers);

static inline Tally *workers_total(const Workers *workers)
{
    return &workers->worker[0].tally;
}

/* Zeroes the first tally's forces and stress. The others are left zero by a merge. */
void workers_clear_forces(Workers *workers);
void workers_clear_sums(Workers *workers);

typedef void Task(void *context, int unit, Worker *worker);
/* A thread takes `chunk` units at a time. */
void workers_run(Workers *workers, Span units, int chunk, Task *task, void *context);
/* The calling thread's, within a parallel region. */
Worker *workers_own(const Workers *workers);
/* Any thread may call this between its units. The first one lets messages move. */
void workers_poll(const Workers *workers);

/* Moves the others' forces and stress to the first tally. */
void workers_merge_forces(Workers *workers);
/* Moves the forces on these atoms out of all tallies, into force[3 * count]. */
void workers_take_forces(Workers *workers, const int *atom, int count, Fixed *force);
/* Adds all else to the first tally, once in an evaluation. */
void workers_merge_sums(Workers *workers);

#endif
