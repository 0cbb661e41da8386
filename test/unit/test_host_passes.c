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
    }
}

static void two_runs_are_copied_and_no_more(void **state)
{
    (void)state;
    double from[2 * MOST] = {0};
    for (size_t k = 0; k < 2 * (size_t)MOST; k++)
        from[k] = 1 + (double)k;
    for (size_t count = 0; count <= MOST; count++)
        for (size_t streamed = 0; streamed <= count; streamed++) {
            _Alignas(16) double to[2 * MOST] = {0};
            assert_true(numbers_copy_two_finite(to, from, count, MOST, streamed));
            for (size_t k = 0; k < MOST; k++) {
                assert_close(to[k], k < count ? from[k] : 0, 0);
                assert_close(to[MOST + k], k < streamed ? from[MOST + k] : 0, 0);
            }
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
        const size_t half = MOST / 2, streamed = (size_t)place % half;
        assert_false(numbers_copy_two_finite(to, from, half, half, half));
        assert_false(numbers_copy_two_finite(to, from, half, half, streamed + 1));
        assert_int_equal(numbers_copy_two_finite(to, from, half, half, streamed), (size_t)place >= half);
    }
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finite_numbers_are_copied_and_no_more),
                                       cmocka_unit_test(two_runs_are_copied_and_no_more),
                                       cmocka_unit_test(one_that_is_not_finite_is_found_anywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
