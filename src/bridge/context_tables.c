/* The public interface: Lennard-Jones tables and restraint weights on a live context. */
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"

/* The points are listed by ascending atom. */
static int is_extra_point(const Topology *topology, int atom)
{
    int first = 0, end = topology->extra_point_count;
    while (first < end) {
        const int middle = first + (end - first) / 2;
        if (topology->extra_point[middle].atom < atom)
            first = middle + 1;
        else
            end = middle;
    }
    return first < topology->extra_point_count && topology->extra_point[first].atom == atom;
}

static bw_status reload(bw_context *context, Error *error)
{
    context->results.known = 0;
    return ENGINE(context, reload_parameters, error);
}

static bw_status change_tables(const char *call, bw_context *context, const double *a, const double *b,
                               double *table_a, double *table_b, Error *error)
{
    const int types = context->topology.lj_type_count;
    TRY(check_lj_table(call, "a", a, types, error));
    TRY(check_lj_table(call, "b", b, types, error));
    memcpy(table_a, a, (size_t)types * (size_t)types * sizeof *a);
    memcpy(table_b, b, (size_t)types * (size_t)types * sizeof *b);
    return reload(context, error);
}

bw_status bw_context_set_lj(bw_context *context, int type_count, const double *a, const double *b,
                            bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(a);
    REQUIRE(b);
    REQUIRE_COUNT(type_count, context->topology.lj_type_count);
    REFUSE_ALCHEMY(context);
    return change_tables(__func__, context, a, b, context->topology.lj_a, context->topology.lj_b, error);
}

bw_status bw_context_set_lj_14(bw_context *context, int type_count, const double *a, const double *b,
                               bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(a);
    REQUIRE(b);
    REQUIRE_COUNT(type_count, context->topology.lj_type_count);
    REFUSE_ALCHEMY(context);
    if (!context->topology.lj14_a)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: this context's 1-4 pairs use the tables of bw_context_set_lj; for tables of their "
                    "own, call bw_system_set_lj_14 before you create it",
                    __func__);
    return change_tables(__func__, context, a, b, context->topology.lj14_a, context->topology.lj14_b, error);
}

bw_status bw_context_set_lj_r4(bw_context *context, int type_count, const double *c, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(c);
    REQUIRE_COUNT(type_count, context->topology.lj_type_count);
    REFUSE_ALCHEMY(context);
    if (!context->topology.lj_c)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: this context has no r^-4 term; create it with bw_system_set_lj_r4 and "
                    "BW_OPTION_USE_R4_TERM",
                    __func__);
    TRY(check_lj_table(__func__, "c", c, type_count, error));
    memcpy(context->topology.lj_c, c, (size_t)type_count * (size_t)type_count * sizeof *c);
    return reload(context, error);
}

bw_status bw_context_set_restraint_weights(bw_context *context, int restraint_count, const double *weights,
                                           bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    Topology *topology = &context->topology;
    REQUIRE_COUNT(restraint_count, topology->restraint_count);
    REQUIRE_ARRAY(weights, restraint_count);
    REQUIRE_FINITE(weights, restraint_count);
    for (int r = 0; r < restraint_count; r++) {
        const int is_point = is_extra_point(topology, topology->restraint[r].atom);
        topology->restraint[r].weight = is_point ? 0 : weights[r];
    }
    return reload(context, error);
}
