#include "cli/common/ranks.h"

#include <stdlib.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_num_procs() 1
#endif

#include "bridge/handles.h"
#include "cli/common/console.h"
#include "force/server.h"

void ranks_choose_device(Job *job, const Comm *comm)
{
    const int place = comm ? comm->node_rank : 0;
    if (job->device_count > 1) {
        job->device = job->device_list[place % job->device_count];
    } else if (job->device == DEVICE_AUTO) {
        const int count = bw_device_count(NULL);
        job->device = count > 0 ? place % count : DEVICE_AUTO;
    }
}

void ranks_share_cores(Job *job, const Comm *comm)
{
    if (job->threads > 0 || getenv("OMP_NUM_THREADS") || !comm || comm->node_size == 1)
        return;
    const int even = (int)(sysconf(_SC_NPROCESSORS_ONLN) / comm->node_size), bound = omp_get_num_procs();
    job->threads = even < 1 ? 1 : even < bound ? even : bound;
}

int ranks_follow(Comm *comm, const Job *job)
{
    Team team;
    Error error = {BW_OK, ""};
    /* A scheduler signals every rank, and rank 0 needs this one to reach a step that it can save. */
    console_catch_signals();
    if (team_init(&team, comm, &error) != BW_OK)
        return EXIT_SUCCESS;
    if (team_serve(&team, server_create, job->device, &error) != BW_OK) {
        error_prefix(&error, "rank %d", comm->rank);
        comm_abort(comm, EXIT_REFUSED, error.message);
    }
    team_free(&team);
    return EXIT_SUCCESS;
}

bw_status ranks_lead(Comm *comm, bw_options *options, Team **team, Error *error)
{
    if (comm_size(comm) == 1)
        return BW_OK;
    comm->is_stopping = console_signal;
    options->team = *team = allocate(1, sizeof **team, error);
    return *team ? team_init(*team, comm, error) : BW_ERROR_MEMORY;
}

void ranks_print(FILE *file, const Team *team)
{
    if (!team || team->evaluations == 0)
        return;
    const double evaluations = (double)team->evaluations;
    (void)fprintf(file, "|  Ranks: the last share of the divided work, and means per force evaluation\n"
                        "|     Rank    Share (%%)    Time (ms)    Sent (kB)\n");
    for (int rank = 0; rank < team->size; rank++)
        (void)fprintf(file, "|  %7d %12.1f %12.3f %12.1f\n", rank, 100 * team->balance.share[rank],
                      1e3 * team->totals[rank].seconds / evaluations,
                      1e-3 * team->totals[rank].bytes_sent / evaluations);
    if (team->on_gpu)
        (void)fprintf(file, "|  Messages went %s.\n",
                      team->comm->takes_device_memory ? "straight from GPU memory"
                                                      : "through pinned host memory");
    (void)fputs("|\n", file);
}

void ranks_dismiss(Comm *comm)
{
    Team team;
    Error error = {BW_OK, ""};
    if (comm && comm->has_failed)
        comm_abort(comm, EXIT_REFUSED, NULL); /* the run has said why */
    if (team_init(&team, comm, &error) == BW_OK && team_dismiss(&team, &error) != BW_OK)
        comm_abort(comm, EXIT_REFUSED, error.message);
}
