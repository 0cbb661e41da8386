/* The public interface: what a host can put into a context and take out again. */
#include <stdlib.h>
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/departures.h"
#include "bridge/pme_grid.h"
#include "force/prepare.h"
#include "md/dynamics.h"

#define REQUIRE_VECTORS(vectors)                                                                             \
    do {                                                                                                     \
        REQUIRE_ENGINE(context);                                                                             \
        REQUIRE(vectors);                                                                                    \
        REQUIRE_COUNT(atom_count, context->topology.atom_count);                                             \
        TRY(context_check_flags(__func__, context, flags, BW_ON_DEVICE, error));                             \
    } while (0)

#define REQUIRE_CELL(cell)                                                                                   \
    do {                                                                                                     \
        REQUIRE_ENGINE(context);                                                                             \
        REQUIRE(cell);                                                                                       \
        if (!context_is_periodic(context))                                                                   \
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: only BW_SOLVENT_PME has a cell", __func__);           \
    } while (0)

#define REQUIRE_REFERENCES(references)                                                                       \
    do {                                                                                                     \
        REQUIRE_ENGINE(context);                                                                             \
        REQUIRE_COUNT(restraint_count, context->topology.restraint_count);                                   \
        REQUIRE_ARRAY(references, restraint_count);                                                          \
    } while (0)

bw_status context_check_positions(const bw_context *context, const DVec *positions, Memory memory,
                                  Error *error)
{
    const Cell *cell = context_is_periodic(context) ? &context->host_cell : NULL;
    return memory == MEMORY_HOST ? twins_check_positions(&context->topology, cell, positions, error) : BW_OK;
}

bw_status context_follow_positions(bw_context *context, Memory memory, Error *error)
{
    const int is_first = !context->has_positions;
    context->has_positions = 1;
    context->results.minimum.cycles = 0;
    context->results.known = 0;
    return is_first && memory == MEMORY_HOST ? departures_in_engine(context, error) : BW_OK;
}

bw_status bw_context_set_positions(bw_context *context, int atom_count, const double *positions, int flags,
                                   bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_VECTORS(positions);
    TRY(context_check_positions(context, (const DVec *)positions, memory_of(flags), error));
    TRY(ENGINE(context, set_positions, (const DVec *)positions, memory_of(flags), error));
    return context_follow_positions(context, memory_of(flags), error);
}

bw_status bw_context_get_positions(bw_context *context, int atom_count, double *positions, int flags,
                                   bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_VECTORS(positions);
    REQUIRE_POSITIONS(context);
    return ENGINE(context, get_positions, (DVec *)positions, memory_of(flags), error);
}

bw_status bw_context_set_velocities(bw_context *context, int atom_count, const double *velocities, int flags,
                                    bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_VECTORS(velocities);
    return ENGINE(context, set_velocities, (const DVec *)velocities, memory_of(flags), error);
}

bw_status bw_context_get_velocities(bw_context *context, int atom_count, double *velocities, int flags,
                                    bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_VECTORS(velocities);
    return ENGINE(context, get_velocities, (DVec *)velocities, memory_of(flags), error);
}

static bw_status check_temperature(const char *call, double temperature, Error *error)
{
    if (!(temperature >= 0 && isfinite(temperature)))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: the temperature is %g K; it must be finite and not negative", call, temperature);
    return BW_OK;
}

bw_status bw_context_draw_velocities(bw_context *context, double temperature, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE_MASSES(context);
    TRY(check_temperature(__func__, temperature, error));
    DVec *velocity = allocate((size_t)context->topology.atom_count, sizeof *velocity, error);
    if (!velocity)
        return BW_ERROR_MEMORY;
    draw_velocities(&context->topology, temperature, context->options.settings.dynamics.seed, velocity);
    const bw_status status = ENGINE(context, set_velocities, velocity, MEMORY_HOST, error);
    free(velocity);
    return status;
}

bw_status bw_context_set_temperature(bw_context *context, double temperature, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    TRY(check_temperature(__func__, temperature, error));
    Settings trial = context->options.settings;
    trial.dynamics.temperature = temperature;
    TRY(settings_validate(&trial, error));
    TRY(ENGINE(context, set_temperature, temperature, error));
    context->options.settings.dynamics.temperature = temperature;
    return BW_OK;
}

static bw_status change_lambdas(bw_context *context, const Lambdas *lambdas, Error *error)
{
    TRY(ENGINE(context, set_lambdas, lambdas, error));
    context->options.settings.alchemy.lambdas = *lambdas;
    context->results.known = 0;
    return BW_OK;
}

static bw_status check_lambda(const char *call, double lambda, Error *error)
{
    if (!(lambda >= 0 && lambda <= 1))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: lambda is %g; it must be from 0 to 1", call, lambda);
    return BW_OK;
}

bw_status bw_context_set_lambda(bw_context *context, double lambda_value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE_ALCHEMY(context);
    TRY(check_lambda(__func__, lambda_value, error));
    Lambdas changed = context->options.settings.alchemy.lambdas;
    changed.own = lambda_value;
    return change_lambdas(context, &changed, error);
}

bw_status bw_context_set_lambda_states(bw_context *context, int count, const double *lambdas, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE_ALCHEMY(context);
    REQUIRE_ARRAY(lambdas, count);
    if (count > MAX_LAMBDA_STATES)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: count is %d; the limit is %d", __func__, count,
                    MAX_LAMBDA_STATES);
    Lambdas changed = {.own = context->options.settings.alchemy.lambdas.own, .state_count = count};
    for (int k = 0; k < count; k++) {
        TRY(check_lambda(__func__, lambdas[k], error));
        changed.state[k] = lambdas[k];
    }
    return change_lambdas(context, &changed, error);
}

bw_status bw_context_set_cell(bw_context *context, const double *cell, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_CELL(cell);
    Cell periodic = {0};
    TRY(cell_from_host(__func__, cell, &periodic, error));
    Settings trial = context->options.settings;
    TRY(settings_prepare(&trial, &periodic, error));
    TRY(grid_set_cell(context, &periodic, error));
    context->volume = periodic.volume;
    context->host_cell = periodic;
    context->results.known = 0;
    return BW_OK;
}

bw_status bw_context_get_cell(bw_context *context, double *cell, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_CELL(cell);
    Cell periodic = {0};
    TRY(ENGINE(context, get_cell, &periodic, error));
    memcpy(cell, periodic.length, sizeof periodic.length);
    memcpy(cell + 3, periodic.angle, sizeof periodic.angle);
    return BW_OK;
}

bw_status bw_context_set_references(bw_context *context, int restraint_count, const double *references,
                                    bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_REFERENCES(references);
    if (restraint_count == 0)
        return BW_OK;
    REQUIRE_FINITE(references, 3 * (size_t)restraint_count);
    context->results.known = 0;
    return ENGINE(context, set_references, (const DVec *)references, error);
}

bw_status bw_context_get_references(bw_context *context, int restraint_count, double *references,
                                    bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_REFERENCES(references);
    return restraint_count == 0 ? BW_OK : ENGINE(context, get_references, (DVec *)references, error);
}

bw_status bw_context_checkpoint(bw_context *context, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    TRY(grid_warn_if_stretched(context, error));
    return ENGINE(context, checkpoint, error);
}

/* Checks `values` in a shallow copy of the topology, so that a refusal leaves the engine's as it was. */
static bw_status change_parameters(bw_context *context, bw_atom_real key, double *values, Error *error)
{
    Topology *topology = &context->topology;
    const Settings *settings = &context->options.settings;
    if (key == BW_ATOM_GB_RADIUS || key == BW_ATOM_GB_SCREEN) {
        double *array = key == BW_ATOM_GB_RADIUS ? topology->gb_radius : topology->gb_screen;
        if (settings->solvent != SOLVENT_GB || !array)
            return FAIL(error, BW_ERROR_ARGUMENT, "bw_context_set_atom_reals: this context uses no GB radii");
        Topology trial = *topology;
        *(key == BW_ATOM_GB_RADIUS ? &trial.gb_radius : &trial.gb_screen) = values;
        TRY(context_check_radii(context, &trial, error));
        memcpy(array, values, (size_t)topology->atom_count * sizeof *values);
    } else {
        /* Spreading would make the energy jump where a host's net charge passes the limit. */
        Settings as_given = *settings;
        as_given.spread_net_charge = 0;
        topology_prepare_charges(values, &as_given, topology);
    }
    context->results.known = 0;
    TRY(ENGINE(context, reload_parameters, error));
    if (context->has_positions && (key == BW_ATOM_GB_RADIUS || key == BW_ATOM_GB_SCREEN))
        TRY(departures_in_engine(context, error));
    return BW_OK;
}

bw_status bw_context_set_atom_reals(bw_context *context, bw_atom_real key, int atom_count,
                                    const double *values, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    REQUIRE(values);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    REFUSE_ALCHEMY(context);
    if (key == BW_ATOM_MASS)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "%s: masses cannot change; create a new context", __func__);
    double *copy = NULL;
    TRY(atom_reals_from_host(__func__, key, atom_count, values, &copy, error));
    const bw_status status = change_parameters(context, key, copy, error);
    free(copy);
    return status;
}

bw_status bw_context_set_stream(bw_context *context, void *cuda_stream, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_ENGINE(context);
    if (context->device < 0)
        return cuda_stream ? FAIL(error, BW_ERROR_ARGUMENT, "%s: a stream needs a context on a GPU", __func__)
                           : BW_OK;
    TRY(ENGINE(context, set_stream, cuda_stream, error));
    context->stream = cuda_stream;
    return BW_OK;
}
