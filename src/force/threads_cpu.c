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

bw_status threads_init(Threads *threads, int atom_count, const Settings *settings, Error *error)
{
    const size_t atoms = (size_t)atom_count;
    const int has_born_force = settings->solvent != SOLVENT_PME;
    *threads = (Threads){.count = threads_count(atom_count, settings), .words = (3 + has_born_force) * atoms};
    threads->thread = allocate(threads->count, sizeof *threads->thread, error);
    if (!threads->thread)
        return BW_ERROR_MEMORY;
    for (Thread *thread = threads->thread; thread < threads->thread + threads->count; thread++) {
        thread->accumulator.force = allocate(threads->words, sizeof(Fixed), error);
        thread->scratch = allocate(atoms + 1, 1, error);
        if (!thread->accumulator.force || !thread->scratch)
            return BW_ERROR_MEMORY;
        thread->accumulator.born_force = has_born_force ? thread->accumulator.force + 3 * atoms : NULL;
    }
    return BW_OK;
}

void threads_free(Threads *threads)
{
    for (int t = 0; threads->thread && t < threads->count; t++) {
        free(threads->thread[t].accumulator.force);
        free(threads->thread[t].scratch);
    }
    free(threads->thread);
    *threads = (Threads){0};
}

void threads_clear_forces(Threads *threads)
{
    memset(threads_total(threads)->force, 0, threads->words * sizeof(Fixed));
}

void threads_clear_sums(Threads *threads)
{
    for (int t = 0; t < threads->count; t++) {
        ForceAccumulator *accumulator = &threads->thread[t].accumulator;
        *accumulator = (ForceAccumulator){.force = accumulator->force,
                                          .born_force = accumulator->born_force,
                                          .clipped_atom = NO_CLIPPED_ATOM};
    }
}

Thread *threads_own(const Threads *threads)
{
    return &threads->thread[omp_get_thread_num()];
}

void threads_run(Threads *threads, Range units, int chunk, Task *task, void *context)
{
    if (units.first == units.end)
        return;
#pragma omp parallel for schedule(dynamic) num_threads(threads->count)
    for (int first = units.first; first < units.end; first += chunk) {
        Thread *thread = threads_own(threads);
        for (int unit = first; unit < units.end && unit - first < chunk; unit++)
            task(context, unit, thread);
    }
}

void threads_merge_forces(Threads *threads)
{
    if (threads->count == 1)
        return;
    Fixed *total = threads_total(threads)->force;
    const size_t words = threads->words;
#pragma omp parallel num_threads(threads->count)
    for (int t = 1; t < threads->count; t++) {
        Fixed *part = threads->thread[t].accumulator.force;
        /* A static schedule gives a thread the same words each time. */
#pragma omp for schedule(static) nowait
        for (size_t word = 0; word < words; word++) {
            total[word] += part[word];
            part[word] = 0;
        }
    }
}

void threads_multiply_forces(Threads *threads, int factor)
{
    if (factor == 1)
        return;
    threads_merge_forces(threads);
    for (size_t word = 0; word < threads->words; word++)
        threads_total(threads)->force[word] *= (Fixed)factor;
}

void threads_merge_sums(Threads *threads)
{
    for (int t = 1; t < threads->count; t++)
        accumulator_merge_sums(threads_total(threads), &threads->thread[t].accumulator);
}
