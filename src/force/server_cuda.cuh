/* An evaluation shared among GPUs, as the ranks above 0 run it. */
#ifndef BW_FORCE_SERVER_CUDA_CUH
#define BW_FORCE_SERVER_CUDA_CUH

#include "comm/courier.cuh"
#include "force/server.h"
#include "force/team_cuda.cuh"

/* What server_create_cuda makes. */
struct ServerCuda {
    Server base;
    Team *team;
    int device;
    Arena arena;
    Queue queue;
    ForceCuda forces;

    /* For PME. */
    Courier courier;
    Region region;
    char *parcel, *results; /* with room for the whole system */
};

#endif
