/* bornwald on several MPI ranks. Link with libbornwald_mpi in the place of libbornwald.
 *
 * A team is the ranks of a communicator. Its rank 0 makes a context and calls bornwald.h as a serial host
 * does, and gets the same bits. The other ranks need no input: they call bw_team_serve, in which they compute
 * their share of each force evaluation.
 *
 * If another rank fails, the call on rank 0 ends with BW_ERROR_COMMUNICATION and that rank's message. The
 * context then holds a good state, which can be read, and the team can be dismissed. If bw_team_serve or
 * bw_team_dismiss fails, messages no longer pass, and the host should call MPI_Abort.
 * A call on a team's context is an MPI call, as far as MPI's levels of thread support go. */
#ifndef BORNWALD_MPI_H
#define BORNWALD_MPI_H

#include <mpi.h>

#include "bornwald.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bw_team bw_team;

/* Every rank of the communicator calls one of these two. The team works on a duplicate of it. */
BW_API bw_status bw_team_create(MPI_Comm communicator, bw_team **team, bw_error *error);
BW_API bw_status bw_team_create_fortran(int communicator, bw_team **team, bw_error *error);
/* Every rank calls it: rank 0 after bw_team_dismiss, and after it has destroyed the team's context. Takes
 * NULL too. */
BW_API void bw_team_destroy(bw_team *team);

/* On rank 0: a context made with these options shares its forces with the team, or with none if `team` is
 * NULL. A team works for one context at a time. */
BW_API bw_status bw_options_set_team(bw_options *options, bw_team *team, bw_error *error);

/* On the other ranks: works for rank 0 until that calls bw_team_dismiss. `device` is this rank's GPU, and is
 * used if the context is on a GPU. A rank may serve again later, and finds the system as it left it. */
BW_API bw_status bw_team_serve(bw_team *team, int device, bw_error *error);
/* On rank 0. */
BW_API bw_status bw_team_dismiss(bw_team *team, bw_error *error);

#ifdef __cplusplus
}
#endif

#endif
