/* Teams: the ranks that share one system. bornwald_mpi.h makes a team of MPI ranks, and includes this file;
 * nothing here needs MPI.
 *
 * Rank 0 makes a context and calls bornwald.h as a serial host does, and gets the same bits. The other ranks
 * need no input: they call bw_team_serve, in which each moves its own part of the system.
 *
 * If a rank fails, the call on rank 0 ends with BW_ERROR_COMMUNICATION and that rank's message. The context
 * then holds an earlier, good state, which can be read, and the team can be dismissed. If bw_team_serve or
 * bw_team_dismiss fails, messages no longer pass, and the host should call MPI_Abort. */
#ifndef BORNWALD_TEAM_H
#define BORNWALD_TEAM_H

#include "bornwald.h"

#ifdef __cplusplus
extern "C" {
#endif

#define BW_TEAM_MAX_RANKS 64

typedef struct bw_team bw_team;

/* Every rank calls it: rank 0 after bw_team_dismiss, and after it has destroyed the team's context. Takes
 * NULL too. */
BW_API void bw_team_destroy(bw_team *team);

/* On rank 0: a context made with these options is shared with the team, or with none if `team` is NULL. A
 * team works for one context at a time. */
BW_API bw_status bw_options_set_team(bw_options *options, bw_team *team, bw_error *error);

/* On the other ranks: works for rank 0 until that calls bw_team_dismiss. `device` is this rank's GPU, and is
 * used if the context is on a GPU. A rank may serve again later, and finds the system as it left it.
 * Meanwhile rank 0 may read and set the context's state, but neither compute nor set a cell that calls for
 * a new PME grid. */
BW_API bw_status bw_team_serve(bw_team *team, int device, bw_error *error);
/* On rank 0. */
BW_API bw_status bw_team_dismiss(bw_team *team, bw_error *error);

/* For a program that stops on signals; any rank may call it. `get` returns this rank's signal, or 0. At the
 * end of each call that computes, `set` is called with the first that any rank has had. Once rank 0 has one,
 * it soon gives up on a rank that does not answer. With `limits_idling`, bw_team_serve gives up on rank 0
 * too. */
BW_API bw_status bw_team_share_signals(bw_team *team, int (*get)(void), void (*set)(int), int limits_idling,
                                       bw_error *error);

/* Of the last context, as far as it has computed. */
typedef enum bw_team_real {
    BW_TEAM_RANKS,
    BW_TEAM_EVALUATIONS,
    BW_TEAM_SHARE,   /* a rank's, of 1 */
    BW_TEAM_SECONDS, /* that a rank has spent on the work that the shares even out */
    BW_TEAM_BYTES    /* that a rank has sent within evaluations */
} bw_team_real;

BW_API bw_status bw_team_get_real(const bw_team *team, bw_team_real key, int rank, double *value,
                                  bw_error *error);
/* What has carried the messages: a static string. NULL if the system was too small to be divided. */
BW_API const char *bw_team_carrier(const bw_team *team);

/* ---- For benchmarks: a team whose other ranks are threads of this process, on one device. They serve until
 * it is destroyed. With `has_slices` they run side by side, on a GPU each on its own multiprocessors.
 * Without, they are for bw_team_project. */
BW_API bw_status bw_team_create_local(int ranks, int device, int has_slices, bw_team **team, bw_error *error);

/* Projects the seconds that the context's next `steps` would take if each rank had a device of its own, for
 * links of each speed in bytes a second. The ranks take the steps together and record what they receive. Each
 * then takes them again alone, with every round of messages delayed by `latency` seconds and by its size. */
BW_API bw_status bw_team_project(bw_context *context, int64_t steps, double latency, int link_count,
                                 const double *link_speed, double *seconds, bw_error *error);

#ifdef __cplusplus
}
#endif

#endif
