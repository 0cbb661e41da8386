/* The library shares a process with its host: the floating-point environment, OpenMP, FFTW and fork. */
#define _GNU_SOURCE /* NOLINT: for feenableexcept */
#include <fenv.h>
#include <fftw3.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bridge/host.h"

enum {
    TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW,
    THREADS = 3,
    CHILD_SECONDS = 300 /* after which it has hung */
};

static const char *const systems[] = {PME_SYSTEM, GB_SYSTEM};

/* Returns the kinetic energy of a step, which depends on all the forces. */
static double run_from_files(const char *name, int device)
{
    Host *host = host_load(name);
    OK(bw_options_set_int, host->options, BW_OPTION_THREADS, THREADS);
    OK(bw_options_set_int, host->options, BW_OPTION_POISON_BUFFERS, 1);
    OK(bw_options_set_int, host->options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN);
    host_connect(host, device);
    host_compute(host);
    OK(bw_context_minimise, host->context, 2);
    OK(bw_context_start, host->context);
    OK(bw_context_advance, host->context, 1, BW_WANT_ENERGY);
    const double kinetic = host_result(host, BW_RESULT_KINETIC_ENERGY);
    host_close(host);
    return kinetic;
}

static void set_arithmetic_of_threads(int traps, int rounding)
{
#pragma omp parallel num_threads(THREADS)
    {
        (void)fesetenv(FE_DFL_ENV);
        (void)fesetround(rounding);
        (void)feenableexcept(traps);
    }
}

static int threads_with_arithmetic(int traps, int rounding)
{
    int count = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : count)
    count += fegetexcept() == traps && fegetround() == rounding && !fetestexcept(TRAPS);
    return count;
}

static void a_host_that_traps_keeps_its_traps(int device)
{
    for (int s = 0; s < 2; s++) {
        const double expected = run_from_files(systems[s], device);
        set_arithmetic_of_threads(TRAPS, FE_TONEAREST);
        const int traps = fegetexcept(); /* not every CPU can trap */
        const double kinetic = run_from_files(systems[s], device);
        const int unchanged = threads_with_arithmetic(traps, FE_TONEAREST);
        set_arithmetic_of_threads(0, FE_TONEAREST);
        assert_int_equal(unchanged, THREADS);
        assert_close(kinetic, expected, 0);
    }
}

static void the_rounding_of_a_host_changes_no_bit(void **state)
{
    (void)state;
    Host *host = host_load(PME_SYSTEM);
    OK(bw_options_set_int, host->options, BW_OPTION_THREADS, THREADS);
    host_connect(host, BW_DEVICE_CPU);
    host_compute(host);
    memcpy(host->scratch, host->forces, host->bytes);
    set_arithmetic_of_threads(0, FE_UPWARD);
    host_connect(host, BW_DEVICE_CPU);
    host_compute(host);
    const int unchanged = threads_with_arithmetic(0, FE_UPWARD);
    set_arithmetic_of_threads(0, FE_TONEAREST);
    assert_int_equal(unchanged, THREADS);
    assert_memory_equal(host->forces, host->scratch, host->bytes);
    host_close(host);
}

static void a_forked_child_goes_on_with_old_and_new_contexts(void **state)
{
    (void)state;
    Host *host = host_load(PME_SYSTEM);
    OK(bw_options_set_int, host->options, BW_OPTION_THREADS, THREADS);
    host_connect(host, BW_DEVICE_CPU);
    const double energy = host_compute(host);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(CHILD_SECONDS);
        const double inherited = host_compute(host);
        host_connect(host, BW_DEVICE_CPU);
        const int own_threads = threads_with_arithmetic(0, FE_TONEAREST);
        _exit(inherited == energy && host_compute(host) == energy && own_threads <= THREADS ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_close(host_compute(host), energy, 0);
    host_close(host);
}

static void *plan_until_told(void *argument)
{
    const atomic_int *stop = argument;
    fftw_complex *data = fftw_alloc_complex(4096);
    for (int n = 0; data && !*stop; n++)
        fftw_destroy_plan(fftw_plan_dft_2d(8 + n % 53, 8 + n % 47, data, data, FFTW_FORWARD, FFTW_ESTIMATE));
    fftw_free(data);
    return NULL;
}

static void a_host_may_plan_transforms_meanwhile(void **state)
{
    (void)state;
    Host *host = host_open(PME_SYSTEM, BW_DEVICE_CPU);
    const double energy = host_compute(host);
    atomic_int stop = 0;
    pthread_t planner = {0};
    assert_int_equal(pthread_create(&planner, NULL, plan_until_told, &stop), 0);
    for (int round = 0; round < 40; round++) {
        OK(bw_options_set_int, host->options, BW_OPTION_PME_GRID_Y, 20 + round);
        host_connect(host, BW_DEVICE_CPU);
    }
    OK(bw_options_set_int, host->options, BW_OPTION_PME_GRID_Y, 0);
    host_connect(host, BW_DEVICE_CPU);
    stop = 1;
    assert_int_equal(pthread_join(planner, NULL), 0);
    assert_close(host_compute(host), energy, 0);
    host_close(host);
}

/* Both are new in FFTW 3.3.9. */
extern int fftw_planner_nthreads(void) __attribute__((weak));
extern void fftw_threads_set_callback(void (*loop)(void *(*)(char *), char *, size_t, int, void *),
                                      void *data) __attribute__((weak));

static void count_threaded_loop(void *(*work)(char *), char *jobs, size_t size, int count, void *loops)
{
    ++*(atomic_int *)loops;
    for (int job = 0; job < count; job++)
        work(jobs + (size_t)job * size);
}

static void the_hosts_fftw_threads_stay_its_own(void **state)
{
    (void)state;
    if (!fftw_planner_nthreads || !fftw_threads_set_callback) {
        skip();
        return;
    }
    static atomic_int loops;
    assert_true(fftw_init_threads());
    fftw_plan_with_nthreads(4);
    fftw_threads_set_callback(count_threaded_loop, &loops);
    Host *host = host_open(PME_SYSTEM, BW_DEVICE_CPU);
    host_compute(host);
    assert_int_equal(loops, 0);
    assert_int_equal(fftw_planner_nthreads(), 4);
    host_close(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(a_host_that_traps_keeps_its_traps),
        cmocka_unit_test(the_rounding_of_a_host_changes_no_bit),
        cmocka_unit_test(a_forked_child_goes_on_with_old_and_new_contexts),
        cmocka_unit_test(a_host_may_plan_transforms_meanwhile),
        cmocka_unit_test(the_hosts_fftw_threads_stay_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
