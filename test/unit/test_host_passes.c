/* The CPU's passes over a host's arrays, at every length and place around their whole cache lines. */
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "md/host_passes.h"
#include "support/backends.h"

enum {
    MOST = 160
};

static void finite_numbers_are_copied_and_no_more(void **state)
{
    (void)state;
    double from[MOST] = {0};
    for (int k = 0; k < MOST; k++)
        from[k] = k % 3 == 0 ? -DBL_MAX : k % 3 == 1 ? DBL_TRUE_MIN : k;
    for (size_t count = 0; count < MOST; count++) {
        double to[MOST] = {0};
        assert_true(numbers_are_finite(from + 1, count));
        assert_true(numbers_copy_finite(to, from + 1, count));
        assert_memory_equal(to, from + 1, count * sizeof *to);
        assert_close(to[count], 0, 0);
        _Alignas(16) double streamed[MOST] = {0};
        assert_true(numbers_stream_finite(streamed, from + 1, count));
        assert_memory_equal(streamed, to, sizeof to);
    }
}

static void one_that_is_not_finite_is_found_anywhere(void **state)
{
    (void)state;
    const double bad[] = {INFINITY, -INFINITY, NAN};
    assert_int_equal(feclearexcept(FE_ALL_EXCEPT), 0);
    for (int place = 0; place < MOST; place++) {
        _Alignas(16) double from[MOST] = {0}, to[MOST] = {0};
        from[place] = bad[place % 3];
        assert_false(numbers_are_finite(from, MOST));
        assert_false(numbers_copy_finite(to, from, MOST));
        assert_true(numbers_copy_finite(to, from, (size_t)place));
        assert_false(numbers_stream_finite(to, from, (size_t)place + 1));
        assert_false(numbers_stream_finite(to, from, MOST));
        assert_true(numbers_stream_finite(to, from, (size_t)place));
    }
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finite_numbers_are_copied_and_no_more),
                                       cmocka_unit_test(one_that_is_not_finite_is_found_anywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
