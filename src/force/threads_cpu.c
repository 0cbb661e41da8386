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

bw_status workers_init(Workers *workers, int atom_count, const Settings *settings, Error *error)
{
    const size_t atoms = (size_t)atom_count;
    const int useful = atom_count / ATOMS_PER_THREAD + 1, has_stress = settings->solvent != SOLVENT_PME;
    const int asked = settings->threads > 0 ? settings->threads : omp_get_max_threads();
    *workers = (Workers){.count = asked < useful ? asked : useful, .words = (3 + has_stress) * atoms};
    workers->worker = allocate(workers->count, sizeof *workers->worker, error);
    if (!workers->worker)
        return BW_ERROR_MEMORY;
    for (Worker *worker = workers->worker; worker < workers->worker + workers->count; worker++) {
        worker->tally.force = allocate(workers->words, sizeof(Fixed), error);
        worker->scratch = allocate(atoms + 1, 1, error);
        if (!worker->tally.force || !worker->scratch)
            return BW_ERROR_MEMORY;
        worker->tally.stress = has_stress ? worker->tally.force + 3 * atoms : NULL;
    }
    return BW_OK;
}

void workers_free(Workers *workers)
{
    for (int thread = 0; workers->worker && thread < workers->count; thread++) {
        free(workers->worker[thread].tally.force);
        free(workers->worker[thread].scratch);
    }
    free(workers->worker);
    *workers = (Workers){0};
}

void workers_clear_forces(Workers *workers)
{
    memset(workers_total(workers)->force, 0, workers->words * sizeof(Fixed));
}

void workers_clear_sums(Workers *workers)
{
    for (int thread = 0; thread < workers->count; thread++) {
        Tally *tally = &workers->worker[thread].tally;
        *tally = (Tally){.force = tally->force, .stress = tally->stress, .clipped_atom = NO_CLIPPED_ATOM};
    }
}

Worker *workers_own(const Workers *workers)
{
    return &workers->worker[omp_get_thread_num()];
}

/* MPI may give the core away for a while, which says nothing of this rank's speed. */
void workers_poll(const Workers *workers)
{
    Team *team = workers->team;
    if (!team || omp_get_thread_num() > 0)
        return;
    const double start = comm_clock(team->comm);
    (void)team_progress(team);
    team->waited += comm_clock(team->comm) - start;
}

void workers_run(Workers *workers, Span units, int chunk, Task *task, void *context)
{
    /* After a break, what was to arrive is not there, and the results are of no use. */
    if (units.first == units.end || (workers->team && workers->team->is_broken))
        return;
#pragma omp parallel for schedule(dynamic) num_threads(workers->count)
    for (int first = units.first; first < units.end; first += chunk) {
        Worker *worker = workers_own(workers);
        for (int unit = first; unit < units.end && unit - first < chunk; unit++)
            task(context, unit, worker);
        workers_poll(workers);
    }
}

void workers_merge_forces(Workers *workers)
{
    if (workers->count == 1)
        return;
    Fixed *total = workers_total(workers)->force;
    const size_t words = workers->words;
#pragma omp parallel num_threads(workers->count)
    for (int thread = 1; thread < workers->count; thread++) {
        Fixed *part = workers->worker[thread].tally.force;
        /* A static schedule gives a thread the same words each time. */
#pragma omp for schedule(static) nowait
        for (size_t word = 0; word < words; word++) {
            total[word] += part[word];
            part[word] = 0;
        }
    }
}

void workers_take_forces(Workers *workers, const int *atom, int count, Fixed *force)
{
#pragma omp parallel for schedule(static) num_threads(workers->count)
    for (int k = 0; k < count; k++) {
        Fixed sum[3] = {0, 0, 0};
        for (int thread = 0; thread < workers->count; thread++) {
            Fixed *part = workers->worker[thread].tally.force + 3 * (size_t)atom[k];
            for (int axis = 0; axis < 3; axis++) {
                sum[axis] += part[axis];
                part[axis] = 0;
            }
        }
        memcpy(force + 3 * (size_t)k, sum, sizeof sum);
    }
}

void workers_merge_sums(Workers *workers)
{
    for (int thread = 1; thread < workers->count; thread++)
        tally_merge_sums(workers_total(workers), &workers->worker[thread].tally);
}
