/* A Comm over MPI. */
#ifndef BW_COMM_MPI_COMM_MPI_H
#define BW_COMM_MPI_COMM_MPI_H

#include "comm/comm.h"

/* For a program: starts MPI and gives a Comm of all ranks. Threads may use different Comms at once if
 * *is_threaded comes back true; otherwise one thread at a time may use any. */
bw_status comm_mpi_start(int *argc, char ***argv, Comm **world, int *is_threaded, Error *error);
/* Waits for every rank, destroys `world` and ends MPI. */
void comm_mpi_finish(Comm *world);

/* For a host, which has started MPI: a Comm over a duplicate of the communicator with this Fortran handle. */
bw_status comm_mpi_adopt(int handle, Comm **comm, Error *error);

#endif
