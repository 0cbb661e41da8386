#include "cli/bench/compare.h"

#include <string.h>

#include "cli/bench/json.h"

static const double STANDARD_ERRORS = 3;
/* A change below this share of the whole step is no regression, however steady a tiny stage is. */
static const double NEGLIGIBLE_SHARE = 0.005;

static int is_time(const json_t *time)
{
    return number_at(time, "mean") >= 0 && number_at(time, "deviation") >= 0 && number_at(time, "count") >= 1;
}

static int is_result(const json_t *system)
{
    const json_t *stages = json_object_get(system, "stages");
    int valid = json_is_string(json_object_get(system, "name")) && json_is_array(stages) &&
                json_is_object(json_object_get(system, "work")) &&
                is_time(json_object_get(system, "microseconds"));
    for (size_t i = 0; i < json_array_size(stages); i++)
        valid &= is_time(json_object_get(json_array_get(stages, i), "microseconds"));
    return valid;
}

bw_status bench_read_earlier(const char *path, json_t **earlier, Error *error)
{
    json_error_t problem = {0};
    *earlier = json_load_file(path, 0, &problem);
    if (!*earlier && problem.line > 0)
        return FAIL(error, BW_ERROR_INPUT, "%s: line %d: %s", path, problem.line, problem.text);
    if (!*earlier)
        return FAIL(error, BW_ERROR_IO, "%s", problem.text);
    const json_t *systems = json_object_get(*earlier, "systems");
    int valid = number_at(*earlier, "format") == BENCH_FORMAT && json_is_array(systems);
    for (size_t i = 0; i < json_array_size(systems); i++)
        valid &= is_result(json_array_get(systems, i));
    if (valid)
        return BW_OK;
    json_decref(*earlier);
    *earlier = NULL;
    return FAIL(error, BW_ERROR_INPUT, "%s: is not the output of \"bornwald bench --json\" in format %d",
                path, BENCH_FORMAT);
}

const json_t *bench_find(const json_t *array, const char *name)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (strcmp(text_at(json_array_get(array, i), "name"), name) == 0)
            return json_array_get(array, i);
    return NULL;
}

static double squared_error(const json_t *time)
{
    return pow(number_at(time, "deviation"), 2) / number_at(time, "count");
}

typedef struct Judge {
    double tolerance, negligible;
    json_t *rows;
    int slower_count;
} Judge;

/* Either entry may be NULL, as releases add and drop stages; the whole step still covers those. */
static bw_status judge_time(Judge *judge, const char *name, const json_t *earlier, const json_t *now,
                            Error *error)
{
    const json_t *before = json_object_get(earlier, "microseconds"),
                 *after = json_object_get(now, "microseconds");
    if (!before || !after)
        return json_put(judge->rows, NULL,
                        json_pack("{ss ss}", "name", name, "verdict", after ? "new" : "gone"), error);
    const double from = number_at(before, "mean"), to = number_at(after, "mean");
    const double noise = STANDARD_ERRORS * sqrt(squared_error(before) + squared_error(after));
    const double margin = noise + fmax(judge->tolerance * from, judge->negligible);
    const char *verdict = to < from - margin ? "faster" : "same";
    if (to > from + margin) {
        verdict = "slower";
        judge->slower_count++;
    }
    return json_put(judge->rows, NULL,
                    json_pack("{ss ss sf sf sf}", "name", name, "verdict", verdict, "earlier", from, "now",
                              to, "limit", from + margin),
                    error);
}

static bw_status check_same_work(const json_t *earlier, const json_t *system, Error *error)
{
    json_t *work = json_object_get(earlier, "work");
    for (void *item = json_object_iter(work); item; item = json_object_iter_next(work, item)) {
        const char *key = json_object_iter_key(item);
        if (!json_equal(json_object_iter_value(item), json_object_get(json_object_get(system, "work"), key)))
            return FAIL(error, BW_ERROR_INPUT,
                        "the earlier run differs in \"%s\", so the times cannot be compared", key);
    }
    return BW_OK;
}

bw_status bench_compare(const json_t *earlier, json_t *system, double tolerance, int *slower_count,
                        Error *error)
{
    TRY(check_same_work(earlier, system, error));
    const json_t *before = json_object_get(earlier, "stages"), *after = json_object_get(system, "stages");
    const double step = number_at(json_object_get(earlier, "microseconds"), "mean");
    Judge judge = {tolerance, NEGLIGIBLE_SHARE * step, json_array(), 0};
    TRY(json_put(system, "comparison", judge.rows, error));
    TRY(judge_time(&judge, "whole step", earlier, system, error));
    for (size_t i = 0; i < json_array_size(after); i++) {
        const char *name = text_at(json_array_get(after, i), "name");
        TRY(judge_time(&judge, name, bench_find(before, name), json_array_get(after, i), error));
    }
    for (size_t i = 0; i < json_array_size(before); i++) {
        const char *name = text_at(json_array_get(before, i), "name");
        if (!bench_find(after, name))
            TRY(judge_time(&judge, name, json_array_get(before, i), NULL, error));
    }
    *slower_count += judge.slower_count;
    return BW_OK;
}
