/* The public interface: teams of MPI ranks. */
#include <stdlib.h>

#include "bornwald_mpi.h"
#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "comm/mpi/comm_mpi.h"
#include "force/server.h"

bw_status bw_team_create_fortran(int communicator, bw_team **team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    *team = NULL;
    Comm *comm = NULL;
    TRY(comm_mpi_adopt(communicator, &comm, error));
    Team *made = allocate(1, sizeof *made, error);
    const bw_status status = comm_agree(comm, made ? team_init(made, comm, error) : BW_ERROR_MEMORY, error);
    if (status == BW_OK) {
        *team = made;
    } else {
        free(made);
        comm_destroy(comm);
    }
    return status;
}

bw_status bw_team_create(MPI_Comm communicator, bw_team **team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    *team = NULL;
    TRY(comm_mpi_check_running(error));
    return bw_team_create_fortran(MPI_Comm_c2f(communicator), team, error);
}

void bw_team_destroy(bw_team *team)
{
    if (!team)
        return;
    team_free(team);
    comm_destroy(team->comm);
    free(team);
}

static bw_status check_role(const char *call, const Team *team, int is_for_first, Error *error)
{
    if ((team->rank == 0) == is_for_first)
        return BW_OK;
    return FAIL(error, BW_ERROR_ORDER, "%s: this is rank %d of the team, and the call is for %s", call,
                team->rank, is_for_first ? "rank 0" : "the others");
}

bw_status bw_options_set_team(bw_options *options, bw_team *team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(options);
    if (team)
        TRY(check_role(__func__, team, 1, error));
    options->team = team;
    return BW_OK;
}

bw_status bw_team_serve(bw_team *team, int device, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    TRY(check_role(__func__, team, 0, error));
    return team_serve(team, server_create, device, error);
}

bw_status bw_team_dismiss(bw_team *team, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(team);
    TRY(check_role(__func__, team, 1, error));
    return team_dismiss(team, error);
}
