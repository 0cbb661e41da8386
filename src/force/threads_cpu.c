#include "force/threads_cpu.h"

#include <stdlib.h>
#include <string.h>

#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#endif

enum {
    ATOMS_PER_THREAD = 64 /* with fewer, a thread costs more than it gives */
};

int threads_count(int atom_count, const Settings *settings)
{
    const int useful = atom_count / ATOMS_PER_THREAD + 1;
    const int asked = settings->threads > 0 ? settings->threads : omp_get_max_threads();
    return asked < useful ? asked : useful;
}

bw_status threads_init(Threads *workers, int atom_count, const Settings *settings, Error *error)
{
    const size_t atoms = (size_t)atom_count;
    const int has_born_force = settings->solvent != SOLVENT_PME;
    *workers = (Threads){.count = threads_count(atom_count, settings), .words = (3 + has_born_force) * atoms};
    workers->worker = allocate(workers->count, sizeof *workers->worker, error);
    if (!workers->worker)
        return BW_ERROR_MEMORY;
    for (Thread *worker = workers->worker; worker < workers->worker + workers->count; worker++) {
        worker->accumulator.force = allocate(workers->words, sizeof(Fixed), error);
        worker->scratch = allocate(atoms + 1, 1, error);
        if (!worker->accumulator.force || !worker->scratch)
            return BW_ERROR_MEMORY;
        worker->accumulator.born_force = has_born_force ? worker->accumulator.force + 3 * atoms : NULL;
    }
    return BW_OK;
}

void threads_free(Threads *workers)
{
    for (int thread = 0; workers->worker && thread < workers->count; thread++) {
        free(workers->worker[thread].accumulator.force);
        free(workers->worker[thread].scratch);
    }
    free(workers->worker);
    *workers = (Threads){0};
}

void threads_clear_forces(Threads *workers)
{
    memset(threads_total(workers)->force, 0, workers->words * sizeof(Fixed));
}

void threads_clear_sums(Threads *workers)
{
    for (int thread = 0; thread < workers->count; thread++) {
        ForceAccumulator *accumulator = &workers->worker[thread].accumulator;
        *accumulator = (ForceAccumulator){.force = accumulator->force,
                                          .born_force = accumulator->born_force,
                                          .clipped_atom = NO_CLIPPED_ATOM};
    }
}

Thread *threads_own(const Threads *workers)
{
    return &workers->worker[omp_get_thread_num()];
}

/* MPI may give the core away for a while, which says nothing of this rank's speed. */
void threads_poll(const Threads *workers)
{
    Team *team = workers->team;
    if (!team || omp_get_thread_num() > 0)
        return;
    const double start = comm_clock(team->comm);
    (void)team_progress(team);
    team->waited += comm_clock(team->comm) - start;
}

void threads_run(Threads *workers, Range units, int chunk, Task *task, void *context)
{
    /* After a break, what was to arrive is not there, and the results are of no use. */
    if (units.first == units.end || (workers->team && workers->team->is_broken))
        return;
#pragma omp parallel for schedule(dynamic) num_threads(workers->count)
    for (int first = units.first; first < units.end; first += chunk) {
        Thread *worker = threads_own(workers);
        for (int unit = first; unit < units.end && unit - first < chunk; unit++)
            task(context, unit, worker);
        threads_poll(workers);
    }
}

void threads_merge_forces(Threads *workers)
{
    if (workers->count == 1)
        return;
    Fixed *total = threads_total(workers)->force;
    const size_t words = workers->words;
#pragma omp parallel num_threads(workers->count)
    for (int thread = 1; thread < workers->count; thread++) {
        Fixed *part = workers->worker[thread].accumulator.force;
        /* A static schedule gives a thread the same words each time. */
#pragma omp for schedule(static) nowait
        for (size_t word = 0; word < words; word++) {
            total[word] += part[word];
            part[word] = 0;
        }
    }
}

void threads_take_forces(Threads *workers, const int *atom, int count, Fixed *force)
{
#pragma omp parallel for schedule(static) num_threads(workers->count)
    for (int k = 0; k < count; k++) {
        Fixed sum[3] = {0, 0, 0};
        for (int thread = 0; thread < workers->count; thread++) {
            Fixed *part = workers->worker[thread].accumulator.force + 3 * (size_t)atom[k];
            for (int axis = 0; axis < 3; axis++) {
                sum[axis] += part[axis];
                part[axis] = 0;
            }
        }
        memcpy(force + 3 * (size_t)k, sum, sizeof sum);
    }
}

void threads_merge_sums(Threads *workers)
{
    for (int thread = 1; thread < workers->count; thread++)
        accumulator_merge_sums(threads_total(workers), &workers->worker[thread].accumulator);
}
