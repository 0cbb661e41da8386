/* Teams: the ranks that share one system. bornwald_mpi.h makes a team of MPI ranks, and includes this file;
 * nothing here needs MPI.
 *
 * Rank 0 makes a context and calls bornwald.h as a serial host does, and gets the same bits. The other ranks
 * need no input: they call bw_team_serve, in which each moves its own part of the system. A host that divides
 * the atoms itself makes a bw_distributed instead, and calls that on every rank.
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
 * Meanwhile rank 0 may read and set the context's state, but not compute, set a force callback, or set a
 * cell that calls for a new PME grid. */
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

/* ---- Distributed contexts: for a host whose ranks each have some of the atoms.
 *
 * Every rank makes the same calls in the same order, apart from the three that only get. Whichever rank is at
 * fault, all get the same status and message. A rank that passes a NULL team or handle cannot tell the
 * others. BW_ERROR_COMMUNICATION is final, and may reach the ranks one call apart: the host should call
 * MPI_Abort. */
typedef struct bw_distributed bw_distributed;

/* As bw_context_create. `system`, `options` and `cell` are read on rank 0 alone, and `device` is each rank's
 * own. A team may have any number of these at once; they leave it free, and may outlive it. */
BW_API bw_status bw_distributed_create(bw_team *team, const bw_system *system, const bw_options *options,
                                       const double *cell, int device, bw_distributed **distributed,
                                       bw_error *error);
BW_API void bw_distributed_destroy(bw_distributed *distributed);

/* As bw_context_set_cell. `cell` is read on rank 0 alone. */
BW_API bw_status bw_distributed_set_cell(bw_distributed *distributed, const double *cell, bw_error *error);

/* As bw_context_compute, with the same bits, for this rank's `count` atoms; the arrays may be NULL if it has
 * none. `atoms` has their indices in the system, in any order, and each atom must be on exactly one rank. The
 * arrays are in host memory. Of the flags, only BW_ADD_FORCES may differ between ranks. */
BW_API bw_status bw_distributed_compute(bw_distributed *distributed, int count, const int *atoms,
                                        const double *positions, double *forces, int flags, bw_error *error);
/* The same with atoms that count from 1. */
BW_API bw_status bw_distributed_compute_fortran(bw_distributed *distributed, int count, const int *atoms,
                                                const double *positions, double *forces, int flags,
                                                bw_error *error);

/* On any rank: the whole system's, from the last call if that computed them. As for a context. */
BW_API bw_status bw_distributed_get_energies(const bw_distributed *distributed, int count, double *energies,
                                             bw_error *error);
BW_API bw_status bw_distributed_get_virial(const bw_distributed *distributed, double *virial,
                                           bw_error *error);

/* On rank 0: the context within, for its warnings and other results, and to change its parameters. Do not
 * compute with it, set its cell or its state, or destroy it. */
BW_API bw_status bw_distributed_get_context(const bw_distributed *distributed, bw_context **context,
                                            bw_error *error);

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
