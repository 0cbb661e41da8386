#include "cli/common/ranks.h"

#include <stdlib.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_num_procs() 1
#endif

#include "cli/common/console.h"

bw_status (*ranks_make_team)(const Comm *comm, bw_team **team, Error *error);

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

bw_status ranks_join(const Comm *comm, int is_alone, bw_team **team, Error *error)
{
    *team = NULL;
    if (comm_size(comm) == 1)
        return BW_OK;
    TRY(ranks_make_team(comm, team, error));
    return bw_team_share_signals(*team, console_signal, console_note_signal, is_alone, error);
}

void ranks_follow(Comm *comm, bw_team *team, const Job *job)
{
    Error error = {BW_OK, ""};
    /* Rank 0 needs this rank to reach a step that it can save. */
    console_catch_signals();
    if (bw_team_serve(team, job->device, &error) != BW_OK) {
        error_prefix(&error, "rank %d", comm->rank);
        comm_abort(comm, EXIT_REFUSED, error.message);
    }
    bw_team_destroy(team);
}

static double figure(const bw_team *team, bw_team_real key, int rank)
{
    double value = 0;
    return bw_team_get_real(team, key, rank, &value, NULL) == BW_OK ? value : 0;
}

void ranks_print(FILE *file, const bw_team *team)
{
    const double evaluations = figure(team, BW_TEAM_EVALUATIONS, 0);
    if (team && !bw_team_carrier(team))
        (void)fputs(
            "|  Ranks: the system is too small to be divided among GPUs, so each rank did all the work.\n|\n",
            file);
    if (evaluations == 0)
        return;
    (void)fprintf(file, "|  Ranks: the last share of the divided work, and means per force evaluation\n"
                        "|     Rank    Share (%%)    Time (ms)    Sent (kB)\n");
    for (int rank = 0; rank < (int)figure(team, BW_TEAM_RANKS, 0); rank++)
        (void)fprintf(file, "|  %7d %12.1f %12.3f %12.1f\n", rank, 100 * figure(team, BW_TEAM_SHARE, rank),
                      1e3 * figure(team, BW_TEAM_SECONDS, rank) / evaluations,
                      1e-3 * figure(team, BW_TEAM_BYTES, rank) / evaluations);
    (void)fprintf(file, "|  Messages went by %s.\n|\n", bw_team_carrier(team));
}

void ranks_dismiss(Comm *comm, bw_team *team)
{
    if (team && bw_team_dismiss(team, NULL) != BW_OK)
        comm_abort(comm, EXIT_REFUSED, NULL); /* the run has said why, or has ended well */
    bw_team_destroy(team);
}
