#include "bridge/nmr_log.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "bridge/arguments.h"

static long long log_interval(const bw_context *context)
{
    return context->options.settings.dynamics.nmr_log_interval;
}

static size_t row_size(const bw_context *context)
{
    return (size_t)context->topology.nmr_count * NMR_COLUMNS;
}

long long nmr_log_most_steps(const bw_context *context, long long steps)
{
    const int capacity = nmr_log_capacity(context->topology.nmr_count, log_interval(context));
    return capacity > 0 && steps / capacity >= log_interval(context) ? capacity * log_interval(context)
                                                                     : steps;
}

static long long rows_before(const bw_context *context, long long step)
{
    return step > 0 ? (step - 1) / log_interval(context) + 1 : 0;
}

bw_status nmr_log_collect(bw_context *context, long long steps, Error *error)
{
    const int capacity = nmr_log_capacity(context->topology.nmr_count, log_interval(context));
    if (capacity == 0)
        return BW_OK;
    const long long first = rows_before(context, context->run_steps - steps),
                    end = rows_before(context, context->run_steps), rows = context->nmr_rows + end - first;
    if (end <= first)
        return BW_OK;
    double *log =
        rows <= INT_MAX ? realloc(context->nmr_log, (size_t)rows * row_size(context) * sizeof *log) : NULL;
    if (!log)
        return FAIL(error, BW_ERROR_MEMORY,
                    "out of memory for %lld rows of the NMR log; call bw_context_take_nmr_log more often",
                    rows);
    context->nmr_log = log;
    for (long long row = first; row < end;) {
        const int place = (int)(row % capacity),
                  count = end - row < capacity - place ? (int)(end - row) : capacity - place;
        TRY(ENGINE(context, get_nmr_rows, place, count, log + (size_t)context->nmr_rows * row_size(context),
                   error));
        context->nmr_rows += count;
        row += count;
    }
    return BW_OK;
}

bw_status bw_context_take_nmr_log(bw_context *context, int row_count, int restraint_count, double *rows,
                                  bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE_COUNT(row_count, context->nmr_rows);
    REQUIRE_COUNT(restraint_count, context->topology.nmr_count);
    if (row_count == 0)
        return BW_OK;
    REQUIRE(rows);
    memcpy(rows, context->nmr_log, (size_t)row_count * row_size(context) * sizeof *rows);
    context->nmr_rows = 0;
    return BW_OK;
}
