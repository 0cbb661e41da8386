/* bornwald.MPI. */
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/multi/multi.h"
#include "comm/mpi/comm_mpi.h"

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
    const int exit_status = program_run(argc, argv, world);
    comm_mpi_finish(world);
    return exit_status;
}
