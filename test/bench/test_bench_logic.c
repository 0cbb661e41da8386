/* The arithmetic of `bornwald bench`, on numbers whose answers are known. */
#include <math.h>
#include <string.h>

#include "cli/bench/compare.h"
#include "cli/bench/json.h"
#include "cli/bench/nvml.h"
#include "cli/bench/statistics.h"
#include "support/backends.h"

static void spread_survives_a_large_mean(void **state)
{
    (void)state;
    const double values[] = {4, 2, 4, 4, 9, 5, 5, 7};
    Spread spread = {0};
    for (int i = 0; i < 8; i++)
        spread_add(&spread, 1e9 + values[i]);
    assert_close(spread.mean, 1e9 + 5, 1e-6);
    assert_close(spread_deviation(&spread), sqrt(32.0 / 7), 1e-6);
    assert_close(spread.least, 1e9 + 2, 0);
    assert_close(spread.greatest, 1e9 + 9, 0);
}

static void drift_is_the_slope_after_20_ps(void **state)
{
    (void)state;
    /* 1 kT/ns for each of 1,000 degrees of freedom. The noise is orthogonal to the line. */
    const double kt = 0.596157, noise[] = {1, -1, -1, 1};
    DriftFit fit = {0};
    Drift drift = {0};
    drift_add(&fit, 19.9, 1e6);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(drift_of(&fit, 1000, &drift), i > 2);
        drift_add(&fit, 20 + 10 * i, -58000 + kt * 10 * i + noise[i]);
    }
    assert_true(drift_of(&fit, 1000, &drift));
    assert_close(drift.rate, 1, 1e-5);
    assert_close(drift.standard_error, sqrt(4.0 / 2 / 500) / kt, 1e-5);
    assert_close(drift.picoseconds, 30, 0);
}

/* A step of 100 us with one stage, timed in four laps. */
static json_t *result_with(const char *stage, double mean, double deviation, int atoms)
{
    return json_pack("{s{si} s{sf sf si} s[{ss s{sf sf si}}]}", "work", "atoms", atoms, "microseconds",
                     "mean", 100.0, "deviation", 0.0, "count", 4, "stages", "name", stage, "microseconds",
                     "mean", mean, "deviation", deviation, "count", 4);
}

static void a_stage_is_slower_only_beyond_noise_and_tolerance(void **state)
{
    (void)state;
    const struct {
        double earlier, now, deviation;
        const char *name, *verdict;
    } cases[] = {
        {40, 41.9, 0, "pairs", "same"}, {40, 42.1, 0, "pairs", "slower"}, {40, 37.9, 0, "pairs", "faster"},
        {40, 46.2, 2, "pairs", "same"}, {40, 46.3, 2, "pairs", "slower"}, /* 2 + 3 sqrt(2) = 6.24 */
        {0.1, 0.5, 0, "pairs", "same"}, {0.1, 0.7, 0, "pairs", "slower"}, {40, 80, 0, "fused", "new"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        json_t *earlier = result_with("pairs", cases[i].earlier, cases[i].deviation, 10);
        json_t *now = result_with(cases[i].name, cases[i].now, cases[i].deviation, 10);
        Error error = {0};
        int slower = 0;
        assert_ok(bench_compare(earlier, now, 0.05, &slower, &error), &error);
        const json_t *rows = json_object_get(now, "comparison");
        assert_string_equal(text_at(bench_find(rows, "whole step"), "verdict"), "same");
        assert_string_equal(text_at(bench_find(rows, cases[i].name), "verdict"), cases[i].verdict);
        assert_int_equal(slower, strcmp(cases[i].verdict, "slower") == 0);
        if (strcmp(cases[i].name, "pairs") != 0)
            assert_string_equal(text_at(bench_find(rows, "pairs"), "verdict"), "gone");
        json_decref(earlier);
        json_decref(now);
    }
}

static void other_work_is_not_compared(void **state)
{
    (void)state;
    json_t *earlier = result_with("pairs", 40, 0, 10), *now = result_with("pairs", 40, 0, 11);
    Error error = {0};
    int slower = 0;
    assert_int_equal(bench_compare(earlier, now, 0.05, &slower, &error), BW_ERROR_INPUT);
    assert_non_null(strstr(error.message, "atoms"));
    json_decref(earlier);
    json_decref(now);
}

static void throttle_bits_get_their_names(void **state)
{
    (void)state;
    const SensorReading reading = {1980, NAN, 650.5, 71, 1, 0x4 | 0x40};
    json_t *got = sensor_reading_json(&reading);
    json_t *expected = json_pack("{sf sn sf sf s[ss]}", "core_mhz", 1980.0, "memory_mhz", "watts", 650.5,
                                 "celsius", 71.0, "throttle", "power cap", "hardware heat");
    assert_true(json_equal(got, expected));
    json_decref(got);
    json_decref(expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spread_survives_a_large_mean),
        cmocka_unit_test(drift_is_the_slope_after_20_ps),
        cmocka_unit_test(a_stage_is_slower_only_beyond_noise_and_tolerance),
        cmocka_unit_test(other_work_is_not_compared),
        cmocka_unit_test(throttle_bits_get_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
