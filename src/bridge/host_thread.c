#include "bridge/host_thread.h"

#include <omp.h>
#include <pthread.h>

fenv_t host_fenv_set_aside(void)
{
    fenv_t host;
    (void)fegetenv(&host);
    (void)fesetenv(FE_DFL_ENV);
    return host;
}

void host_fenv_restore(const fenv_t *host)
{
    (void)fesetenv(host);
}

static _Thread_local int has_led_threads;

/* GNU OpenMP keeps a thread's team for the next parallel region. A forked child has none of those threads,
 * and would wait for them for ever, in our regions and in the host's. With no level active, it asks for none.
 */
static void forgo_threads_in_child(void)
{
    if (has_led_threads)
        omp_set_max_active_levels(0);
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    (void)pthread_atfork(NULL, NULL, forgo_threads_in_child);
}

static void set_fenv_of_team(int count, const fenv_t *fenv)
{
    if (count < 2)
        return;
    has_led_threads = 1;
#pragma omp parallel num_threads(count)
    (void)fesetenv(fenv);
}

HostThreads host_threads_borrow(int count, const fenv_t *host)
{
    set_fenv_of_team(count, FE_DFL_ENV);
    return (HostThreads){count, host};
}

void host_threads_restore(const HostThreads *threads)
{
    set_fenv_of_team(threads->count, threads->fenv);
}
