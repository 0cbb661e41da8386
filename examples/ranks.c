/* A C host on several MPI ranks: rank 0 takes 10 steps of GB dynamics, and the others compute forces for it.
 *
 *     mpirun -np 4 ranks PRMTOP RESTART [cpu | GPUs per host] */
#include <bornwald_mpi.h>

#include "inpcrd.h"

static bw_error error;

static void stop(const char *message)
{
    (void)fprintf(stderr, "ranks: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(bw_status status)
{
    if (status != BW_OK)
        stop(error.message);
}

static void run(bw_team *team, const char *prmtop, const char *restart, int device)
{
    bw_system *system = NULL;
    bw_options *options = NULL;
    bw_context *context = NULL;
    int atoms = 0;
    check(bw_system_read_prmtop(prmtop, &system, &error));
    check(bw_system_get_int(system, BW_SYSTEM_ATOMS, &atoms, &error));
    double *positions = calloc(6 * (size_t)atoms, sizeof *positions);
    if (!positions)
        stop("out of memory");
    double *velocities = positions + 3 * (size_t)atoms, energy = 0;
    if (!read_inpcrd(restart, atoms, positions, velocities, NULL))
        stop("RESTART must be an ASCII restart of this system, with velocities");

    check(bw_options_create(&options, &error));
    check(bw_options_set_int(options, BW_OPTION_SOLVENT, BW_SOLVENT_GB, &error));
    check(bw_options_set_int(options, BW_OPTION_GB_MODEL, 5, &error));
    check(bw_options_set_team(options, team, &error));
    check(bw_context_create(system, options, NULL, device, &context, &error));
    check(bw_context_set_positions(context, atoms, positions, 0, &error));
    check(bw_context_set_velocities(context, atoms, velocities, 0, &error));
    check(bw_context_advance(context, 10, BW_WANT_ENERGY, &error));
    check(bw_context_get_result(context, BW_RESULT_POTENTIAL_ENERGY, &energy, &error));
    printf("potential %.17g kcal/mol\n", energy);

    bw_context_destroy(context);
    bw_options_destroy(options);
    bw_system_destroy(system);
    free(positions);
}

int main(int argc, char **argv)
{
    int rank = 0;
    bw_team *team = NULL;
    if (MPI_Init(&argc, &argv) != MPI_SUCCESS || MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS)
        return 1;
    if (argc < 3)
        stop("usage: ranks PRMTOP RESTART [cpu | GPUs per host]");
    const int gpus = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 1;
    const int device = gpus > 0 ? rank % gpus : BW_DEVICE_CPU;

    check(bw_team_create(MPI_COMM_WORLD, &team, &error));
    if (rank == 0) {
        run(team, argv[1], argv[2], device);
        check(bw_team_dismiss(team, &error));
    } else {
        check(bw_team_serve(team, device, &error));
    }
    bw_team_destroy(team);
    return MPI_Finalize() != MPI_SUCCESS;
}
