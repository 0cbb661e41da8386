/* A Comm over MPI. */
#ifndef BW_COMM_MPI_COMM_MPI_H
#define BW_COMM_MPI_COMM_MPI_H

#include "comm/comm.h"

/* For a program: starts MPI and gives a Comm of all ranks. Only the calling thread may use MPI. */
bw_status comm_mpi_start(int *argc, char ***argv, Comm **world, Error *error);
/* Waits for every rank, destroys `world` and ends MPI. */
void comm_mpi_finish(Comm *world);

bw_status comm_mpi_check_running(Error *error);
/* For a host, which has started MPI: a Comm over a duplicate of the communicator with this Fortran handle. */
bw_status comm_mpi_adopt(int handle, Comm **comm, Error *error);

/* The Fortran handle of a Comm that was made here. */
int comm_mpi_handle(const Comm *comm);

#endif
