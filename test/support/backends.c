#include "support/backends.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "build_info.h"
#include "device/device.h"

typedef void Body(int device);

static bool is_selected(const char *kind)
{
    const char *selection = getenv("BORNWALD_TEST_DEVICES");
    return !selection || !*selection || strstr(selection, kind);
}

/* BORNWALD_TEST_NAMES is a pattern for cmocka, such as "*droplet*". */
__attribute__((constructor)) static void choose_tests(void)
{
    cmocka_set_test_filter(getenv("BORNWALD_TEST_NAMES"));
}

void run_on_cpu(void **state)
{
    if (!is_selected("cpu"))
        skip();
    ((Body *)*state)(TEST_CPU);
}

void run_on_gpus(void **state)
{
    Error why_none = {BW_OK, ""};
    const int count = is_selected("gpu") ? device_count(&why_none) : 0;
    if (count == 0)
        skip();
    for (int device = 0; device < count; device++)
        ((Body *)*state)(device);
}

bool device_is_emulated(int device)
{
#ifdef BW_CUDA_EMULATOR
    return device != TEST_CPU;
#else
    (void)device;
    return false;
#endif
}

const char *source_path(const char *relative)
{
    enum {
        SLOTS = 8,
        SIZE = 4096
    };
    static _Thread_local char paths[SLOTS][SIZE];
    static _Thread_local unsigned next = 0;
    const char *root = getenv("BORNWALD_SOURCE");
    char *path = paths[next++ % SLOTS];
    assert_in_range(snprintf(path, SIZE, "%s/%s", root ? root : BW_BUILD_SOURCE, relative), 0, SIZE - 1);
    return path;
}

void check_close(double value, double expected, double tolerance, const char *text, const char *file,
                 int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%s is %.17g, not %.17g: off by %.3g, allowed %.3g\n", text, value, expected,
                value - expected, tolerance);
    _fail(file, line);
}

void check_ok(bw_status status, const Error *error, const char *file, int line)
{
    if (status == BW_OK)
        return;
    print_error("status %d: %s\n", (int)status, error->message);
    _fail(file, line);
}
