/* What has to be found out about an MPI library, and about the way in which the job was started. */
#ifndef BW_COMM_MPI_PROBES_H
#define BW_COMM_MPI_PROBES_H

#include "core/status.h"

/* Whether MPI may be handed GPU memory. */
int mpi_takes_device_memory(void);

/* Refuses a process that MPI takes for a job of one rank, though its launcher has started several. */
bw_status mpi_check_launcher(int world_size, Error *error);

#endif
