/* How the host waits for a stream. */
#ifndef BW_DEVICE_WAIT_CUH
#define BW_DEVICE_WAIT_CUH

#include "device/errors.cuh"

/* A wait spins at first, since waking a thread takes time. Then it sleeps on the event. Without an event it
 * queues nothing, and looks at the stream between naps. */
struct Waiter {
    cudaStream_t stream;
    double spin_seconds;
    cudaEvent_t sleeper;     /* made with cudaEventBlockingSync; or NULL */
    double expected_seconds; /* most of which the first naps take; or 0 */
    /* Called between looks, if there is no event; its failure ends the wait. Or NULL. */
    bw_status (*watch)(void *context, double waited, Error *);
    void *context;
};

/* `busy_seconds`, unless NULL, gets the time for which the stream was seen busy. */
bw_status wait_for_stream(const Waiter &waiter, double *busy_seconds, Error *error);

#endif
