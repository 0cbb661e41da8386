/* cmocka, and one test body on every back end:
 *
 *     static void conserves_energy(int device) { ... }
 *     const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(conserves_energy), cmocka_unit_test(other)};
 *
 * BORNWALD_TEST_DEVICES=cpu or =gpu skips the other kind. */
#ifndef BW_TEST_SUPPORT_BACKENDS_H
#define BW_TEST_SUPPORT_BACKENDS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/status.h"

BW_BEGIN_C

#include <cmocka.h>

enum {
    TEST_CPU = -1 /* the `device` of a body on the CPU; GPUs count from 0 */
};

void run_on_cpu(void **state);
/* Runs the body on each GPU in turn, and reports a skip if there is none. */
void run_on_gpus(void **state);

/* Emulated kernels are slow, so a test shrinks or skips a large case there. */
bool device_is_emulated(int device);

/* A path in the source tree, which $BORNWALD_SOURCE overrides: source_path("dat/jac/prmtop.gz"). The text is
 * valid for the next few calls. */
const char *source_path(const char *relative);

void check_close(double value, double expected, double tolerance, const char *text, const char *file,
                 int line);
void check_ok(bw_status status, const Error *error, const char *file, int line);

BW_END_C

// clang-format off
#define BACKEND_TEST(name, runner, body) {name, runner, NULL, NULL, (void *)(1 ? (body) : (void (*)(int))0)}
// clang-format on
#define ON_CPU(body) BACKEND_TEST(#body " [cpu]", run_on_cpu, body)
#define ON_GPUS(body) BACKEND_TEST(#body " [gpu]", run_on_gpus, body)
#define ON_EVERY_BACKEND(body) ON_CPU(body), ON_GPUS(body)

/* In double, and NaN fails; neither holds for cmocka's assert_float_equal. The tolerance is absolute. */
#define assert_close(value, expected, tolerance)                                                             \
    check_close((value), (expected), (tolerance), #value, __FILE__, __LINE__)

/* Fails with the error's message unless the call returns BW_OK. */
#define assert_ok(call, error) check_ok((call), (error), __FILE__, __LINE__)

#endif
