/* A whole team in one process and on one device, for measuring what several would do. Each rank above 0 is a
 * thread, and only one rank runs at a time, until it waits. A rank's clock counts the time that it ran, with
 * its kernels, and is put forward to when its messages would have come over a given link. */
#ifndef BW_COMM_TURNS_H
#define BW_COMM_TURNS_H

#include "comm/team.h"

/* Each rank's connection, in each direction. */
typedef struct Wire {
    double bytes_per_second;
    double latency; /* seconds */
    int takes_device_memory;
} Wire;

typedef struct Turns Turns;

BW_BEGIN_C

/* The calling thread becomes rank 0. `device` is a CUDA ordinal or BW_DEVICE_CPU. */
bw_status turns_start(int ranks, int device, Wire wire, ServerFactory *make_server, Turns **turns,
                      Error *error);
/* Takes NULL too. */
void turns_stop(Turns *turns);

/* Rank 0's. */
Team *turns_team(Turns *turns);
/* Seconds that a rank has run. */
double turns_busy_seconds(const Turns *turns, int rank);

BW_END_C

#endif
