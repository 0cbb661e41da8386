/* bornwald.MPI. */
#include "bornwald_mpi.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/ranks.h"
#include "cli/multi/multi.h"
#include "comm/mpi/comm_mpi.h"

static bw_status make_team(const Comm *comm, bw_team **team, Error *error)
{
    return bw_team_create_fortran(comm_mpi_handle(comm), team, error);
}

int main(int argc, char **argv)
{
    Comm *world = NULL;
    Error error = {BW_OK, ""};
    if (group_is_asked(argc, argv))
        group_prepare_process();
    if (comm_mpi_start(&argc, &argv, &world, &error) != BW_OK) {
        console_error(error.message);
        return EXIT_REFUSED;
    }
    ranks_make_team = make_team;
    const int exit_status = program_run(argc, argv, world);
    comm_mpi_finish(world);
    return exit_status;
}
