/* bornwald on several MPI ranks. Link with libbornwald_mpi in the place of libbornwald.
 *
 * A team is the ranks of a communicator; bornwald_team.h has the calls that use one.
 * A call on a team's context is an MPI call, as far as MPI's levels of thread support go. */
#ifndef BORNWALD_MPI_H
#define BORNWALD_MPI_H

#include <mpi.h>

#include "bornwald_team.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Every rank of the communicator calls one of these two. The team works on a duplicate of it. */
BW_API bw_status bw_team_create(MPI_Comm communicator, bw_team **team, bw_error *error);
BW_API bw_status bw_team_create_fortran(int communicator, bw_team **team, bw_error *error);

#ifdef __cplusplus
}
#endif

#endif
