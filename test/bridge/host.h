/* A host for the tests of the public interface: a system of dat/, its state, and room for results. */
#ifndef BW_TEST_BRIDGE_HOST_H
#define BW_TEST_BRIDGE_HOST_H

#include "io/restart.h"
#include "support/backends.h"

#define PME_SYSTEM "peptide_water"
#define GB_SYSTEM "peptide_gb"

typedef struct Host {
    bw_system *system;
    bw_options *options;
    bw_context *context;
    int atoms;
    size_t bytes; /* of a vector per atom */
    double *positions, *velocities, *forces, *scratch;
    double *cell; /* NULL under GB */
    double cell_numbers[6];
    Restart restart;
} Host;

BW_BEGIN_C

/* With options for PME or igb=5, and no context yet. */
Host *host_load(const char *name);
/* Makes the context, in place of any before, and gives it the positions and velocities. */
void host_connect(Host *host, int device);
Host *host_open(const char *name, int device);
void host_close(Host *host);

double host_result(const Host *host, bw_result key);
int64_t host_count(const Host *host, bw_context_int key);
double host_energy(const Host *host, int term);
/* A force call at the host's positions, into its forces. Returns the potential energy. */
double host_compute(Host *host);

/* The rms difference of two vectors per atom, over the rms of the second. */
double relative_difference(const double *values, const double *expected, int atoms);
/* For a relative error in forces or energies: rounding in double on the CPU and in float on a GPU. */
double rounding_of(int device);

void check_refusal(bw_status status, const Error *error, bw_status expected, const char *words,
                   const char *file, int line);

BW_END_C

/* Both add the error argument. */
#define OK(function, ...)                                                                                    \
    do {                                                                                                     \
        Error call_error = {BW_OK, ""};                                                                      \
        assert_ok(function(__VA_ARGS__, &call_error), &call_error);                                          \
    } while (0)

/* The call returns this status with these words in its message, and the same status without a bw_error. */
#define REFUSED(status, words, function, ...)                                                                \
    do {                                                                                                     \
        Error call_error = {BW_OK, ""};                                                                      \
        check_refusal(function(__VA_ARGS__, &call_error), &call_error, BW_ERROR_##status, words, __FILE__,   \
                      __LINE__);                                                                             \
        assert_int_equal(function(__VA_ARGS__, NULL), BW_ERROR_##status);                                    \
    } while (0)

#endif
