/* The library runs on its host's threads, and leaves them as it found them.
 *
 * A host may trap floating-point exceptions, round differently or flush small numbers to zero. The library
 * computes with infinities and NaN on purpose, and its bits must not depend on the host. So each call works
 * in the default floating-point environment, and puts the host's back, flags included, when it returns. */
#ifndef BW_BRIDGE_HOST_THREAD_H
#define BW_BRIDGE_HOST_THREAD_H

#include <fenv.h>

/* Until the end of the block, the calling thread has the default environment. */
#define USE_DEFAULT_FENV()                                                                                   \
    __attribute__((cleanup(host_fenv_restore))) const fenv_t host_fenv = host_fenv_set_aside()

/* After USE_DEFAULT_FENV, the same for a team of this many OpenMP threads, which the host may share. Then
 * they get the environment of the calling thread, as new threads would. */
#define USE_OPENMP_THREADS(count)                                                                            \
    __attribute__((cleanup(host_threads_restore))) const HostThreads host_threads =                          \
        host_threads_borrow((count), &host_fenv)

typedef struct HostThreads {
    int count;
    const fenv_t *fenv;
} HostThreads;

fenv_t host_fenv_set_aside(void);
void host_fenv_restore(const fenv_t *host);
HostThreads host_threads_borrow(int count, const fenv_t *host);
void host_threads_restore(const HostThreads *threads);

#endif
