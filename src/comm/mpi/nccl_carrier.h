/* NCCL as the carrier between the GPUs of a job that MPI has started. */
#ifndef BW_COMM_MPI_NCCL_CARRIER_H
#define BW_COMM_MPI_NCCL_CARRIER_H

#include "comm/carrier.h"

/* As CommOps.make_carrier. It offers none in a build without NCCL, if ranks share a GPU, or if
 * BORNWALD_CARRIER is "mpi". */
bw_status nccl_carrier_create(Comm *comm, Carrier **carrier, Error *error);

#endif
