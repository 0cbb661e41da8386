#include "comm/mpi/probes.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#ifdef MPIX_CUDA_AWARE_SUPPORT
/* Open MPI 4 answers MPIX_Query_cuda_support by how it was built, even if this switch is off. */
static int cuda_support_is_off(void)
{
    int provided = 0, index = 0, count = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    long long value = 0; /* room for a bool or an int */
    if (MPI_T_init_thread(MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return 1;
    const int has_switch = MPI_T_cvar_get_index("opal_cuda_support", &index) == MPI_SUCCESS;
    if (has_switch && MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS) {
        if (MPI_T_cvar_read(handle, &value) != MPI_SUCCESS)
            value = 0;
        (void)MPI_T_cvar_handle_free(&handle);
    }
    (void)MPI_T_finalize();
    return has_switch && value == 0;
}
#endif

/* BORNWALD_MPI_DEVICE_BUFFERS is for a library that cannot be asked, or whose support is slow. */
int mpi_takes_device_memory(void)
{
    const char *wish = getenv("BORNWALD_MPI_DEVICE_BUFFERS");
    if (wish && *wish)
        return strcmp(wish, "0") != 0;
#ifdef MPIX_CUDA_AWARE_SUPPORT
    return MPIX_Query_cuda_support() && !cuda_support_is_off();
#else
    return 0;
#endif
}

bw_status mpi_check_launcher(int world_size, Error *error)
{
    /* Of MPICH's and Intel's mpiexec, of Open MPI's, and of srun. SLURM_NTASKS is not among them, since a
     * batch script has it too, and may run one process. */
    static const char *const SIZES[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t k = 0; world_size == 1 && k < sizeof SIZES / sizeof *SIZES; k++) {
        const char *text = getenv(SIZES[k]);
        const long size = text ? strtol(text, NULL, 10) : 0;
        if (size == 1)
            break; /* mpirun -np 1 within a larger step of Slurm's */
        if (size > 1)
            return FAIL(
                error, BW_ERROR_COMMUNICATION,
                "the launcher has started %ld processes (%s), but MPI sees only this one, so that each "
                "would run alone and write the same files. Use the mpirun of the MPI library that "
                "bornwald.MPI was built with, or srun --mpi=pmix.",
                size, SIZES[k]);
    }
    return BW_OK;
}
