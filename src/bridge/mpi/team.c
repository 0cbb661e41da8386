/* The public interface: teams of MPI ranks. */

#include "bornwald_mpi.h"
#include "bridge/arguments.h"

#include "comm/mpi/comm_mpi.h"
#include "md/team.h"

bw_status bw_team_create_fortran(int communicator, bw_team **team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    *team = NULL;
    Comm *comm = NULL;
    TRY(comm_mpi_adopt(communicator, &comm, error));
    return team_create(comm, team, error);
}

bw_status bw_team_create(MPI_Comm communicator, bw_team **team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    *team = NULL;
    TRY(comm_mpi_check_running(error));
    return bw_team_create_fortran(MPI_Comm_c2f(communicator), team, error);
}
