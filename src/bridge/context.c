/* The public interface: making a context, and questions about its set-up. */
#include <stdlib.h>
#include <string.h>

#include "analysis/kernels.h"
#include "bridge/arguments.h"
#include "bridge/departures.h"
#include "bridge/exact_surface.h"
#include "bridge/molecules.h"

#include "force/prepare.h"
#include "force/threads_cpu.h"
#include "md/dynamics.h"

bw_status cell_from_host(const char *call, const double *numbers, Cell *cell, Error *error)
{
    if (!cell_init(cell, numbers, numbers + 3))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: lengths %g, %g, %g A and angles %g, %g, %g degrees describe no cell", call,
                    numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5]);
    return BW_OK;
}

bw_status context_check_flags(const char *call, const bw_context *context, int flags, int allowed,
                              Error *error)
{
    if (flags & ~allowed)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: flags is %d, but this call takes only the bits of %d",
                    call, flags, allowed);
    if ((flags & BW_ON_DEVICE) && context->device < 0)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: BW_ON_DEVICE needs a context on a GPU", call);
    if ((flags & BW_WANT_VIRIAL) && !context_is_periodic(context))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: BW_WANT_VIRIAL needs a periodic system", call);
    if ((flags & (BW_ONLY_DIRECT | BW_ONLY_RECIPROCAL)) && !context_is_periodic(context))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: BW_ONLY_DIRECT and BW_ONLY_RECIPROCAL need a periodic system", call);
    if ((flags & (BW_ONLY_DIRECT | BW_ONLY_RECIPROCAL)) && context->topology.ti_region)
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "%s: BW_ONLY_DIRECT and BW_ONLY_RECIPROCAL do not work on an alchemical system", call);
    if ((flags & BW_ONLY_DIRECT) && (flags & BW_ONLY_RECIPROCAL))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: BW_ONLY_DIRECT does not go with BW_ONLY_RECIPROCAL; for both parts give neither",
                    call);
    return BW_OK;
}

bw_status context_check_engine(const char *call, const bw_context *context, Error *error)
{
    if (!context->engine)
        return FAIL(error, BW_ERROR_ORDER,
                    "%s: a context on BW_DEVICE_NONE has no state; create one on a device", call);
    if (context->call.is_open)
        return FAIL(error, BW_ERROR_ORDER, "%s: a force call has begun; call bw_context_finish_forces first",
                    call);
    return BW_OK;
}

bw_status context_await_forces(bw_context *context, Error *error)
{
    context->call.is_unawaited = 0;
    const bw_status status = ENGINE(context, await_forces, error);
    if (status != BW_OK)
        context->results.known = 0;
    return status;
}

static void make_engine_settings(bw_context *context)
{
    Settings *settings = &context->engine_settings;
    *settings = context->options.settings;
    settings->minimiser.gradient_tolerance /= context_gradient_scale(context);
    settings->dynamics.first_step = context->run_steps;
    settings->callback = context->callback;
    settings->callback_data = context->callback_data;
    settings->callback_is_on_device = context->callback_is_on_device;
    if (settings->gb.surface == SURFACE_EXACT)
        settings->gb.surface = SURFACE_NONE;
    if (context->device == BW_DEVICE_CPU)
        context->thread_count =
            settings->threads > 0 ? settings->threads : threads_count(context->topology.atom_count, settings);
}

bw_status context_create_engine(bw_context *context, const Cell *cell, Error *error)
{
    make_engine_settings(context);

    const EngineInput input = {.topology = &context->topology,
                               .settings = &context->engine_settings,
                               .cell = cell,
                               .device = context->device};
    Team *team = context->options.team;
    if (context->device == BW_DEVICE_NONE)
        return BW_OK;
    return team && team->comm->size > 1 ? team_engine_create(team, &input, &context->engine, error)
                                        : engine_create(&input, &context->engine, error);
}

void context_destroy_engine(bw_context *context)
{
    if (context->engine)
        context->engine->ops->destroy(context->engine);

    context->engine = NULL;
}

static bw_status set_up(bw_context *context, const bw_system *system, const Cell *cell, Error *error)
{
    Settings *settings = &context->options.settings;
    for (int axis = 0; cell && axis < 3; axis++) {
        context->options.grid_is_chosen[axis] |= settings->pme.grid[axis] == 0;
        context->first_length[axis] = cell->length[axis];
    }
    TRY(settings_prepare(settings, cell, error));
    TRY(topology_validate(&system->topology, error));
    Topology given = system->topology;
    given.exclusions_join_molecules = molecules_follow_exclusions(system, settings);
    TRY(topology_prepare(&given, settings, &context->topology, error));
    TRY(check_molecules(context, system, error));
    TRY(context_check_radii(context, &context->topology, error));
    TRY(exact_surface_check(context, error));
    TRY(restraints_anchor(&context->topology, system->reference_structure, error));
    context->has_masses = system->has_masses;
    context->total_mass = total_mass(&context->topology);
    context->volume = cell ? cell->volume : 0;
    if (cell)
        context->host_cell = *cell;
    TRY(departures_at_set_up(context, &system->topology, error));
    return context_create_engine(context, cell, error);
}

bw_status bw_context_create(const bw_system *system, const bw_options *options, const double *cell,
                            int device, bw_context **context, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    *context = NULL;
    REQUIRE(system);
    REQUIRE(options);
    if (device < BW_DEVICE_NONE)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: device is %d; it must be a GPU's number, BW_DEVICE_CPU or BW_DEVICE_NONE", __func__,
                    device);
    if ((options->settings.solvent == SOLVENT_PME) != (cell != NULL))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: %s", __func__,
                    cell ? "only BW_SOLVENT_PME takes a cell; pass NULL"
                         : "BW_SOLVENT_PME needs a cell; give one, or set BW_OPTION_SOLVENT");
    Cell periodic = {0};
    if (cell)
        TRY(cell_from_host(__func__, cell, &periodic, error));

    bw_context *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->options = *options;
    made->device = device;
    const bw_status status = set_up(made, system, cell ? &periodic : NULL, error);
    if (status == BW_OK)
        *context = made;
    else
        bw_context_destroy(made);
    return status;
}

void bw_context_destroy(bw_context *context)
{
    if (!context)
        return;
    USE_DEFAULT_FENV();
    context_destroy_engine(context);
    kernels_destroy(context->analysis_kernels);
    free(context->is_backbone);
    topology_free(&context->topology);
    free(context->departure);
    free(context->call.widened);
    free(context->nmr_log);
    free(context);
}

const bw_options *bw_context_options(const bw_context *context)
{
    return context ? &context->options : NULL;
}

const char *bw_context_warning(const bw_context *context, int index)
{
    if (!context || index < 0 || index >= context->warnings.count)
        return NULL;
    return context->warnings.text[context->warnings.order[index]];
}

bw_status bw_context_get_int(const bw_context *context, bw_context_int key, int64_t *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(value);
    const Topology *topology = &context->topology;
    const Engine *engine = context->engine;
    const SoftCounts soft =
        key >= BW_CONTEXT_SOFT_ATOMS_1 ? alchemy_count_soft(topology) : (SoftCounts){{0, 0}, {0, 0}};
    const int64_t values[] = {
        [BW_CONTEXT_DEVICE] = context->device,
        [BW_CONTEXT_ATOMS] = topology->atom_count,
        [BW_CONTEXT_MOLECULES] = topology->molecule_count,
        [BW_CONTEXT_EXTRA_POINTS] = topology->extra_point_count,
        [BW_CONTEXT_CONSTRAINTS] = topology->constraint_count,
        [BW_CONTEXT_DEGREES_OF_FREEDOM] = (int64_t)degrees_of_freedom(topology, &context->options.settings),
        [BW_CONTEXT_RESTRAINTS] = topology->restraint_count,
        [BW_CONTEXT_WARNINGS] = context->warnings.count,
        [BW_CONTEXT_DEVICE_BYTES] =
            engine ? (int64_t)(engine->ops->device_bytes(engine) + kernels_bytes(context->analysis_kernels))
                   : 0,
        [BW_CONTEXT_STAGES] = context->stages.count,
        [BW_CONTEXT_NMR_RESTRAINTS] = topology->nmr_count,
        [BW_CONTEXT_NMR_LOG_ROWS] = context->nmr_rows,
        [BW_CONTEXT_LAMBDA_STATES] = context->options.settings.alchemy.lambdas.state_count,
        [BW_CONTEXT_TWINS] = topology->twin_count,
        [BW_CONTEXT_SOFT_ATOMS_1] = soft.atoms[0],
        [BW_CONTEXT_SOFT_ATOMS_2] = soft.atoms[1],
        [BW_CONTEXT_SOFT_FREEDOM_1] = soft.freedom[0],
        [BW_CONTEXT_SOFT_FREEDOM_2] = soft.freedom[1]};
    if ((size_t)key >= sizeof values / sizeof values[0])
        return UNKNOWN_KEY(key);
    *value = values[key];
    return BW_OK;
}

bw_status bw_context_check_dynamics(const bw_context *context, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE_MASSES(context);
    TRY(exact_surface_refuse(context, "dynamics", error));
    return dynamics_validate(&context->topology, &context->options.settings, error);
}

bw_status bw_context_get_molecules(const bw_context *context, int atom_count, int *molecule, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(molecule);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    memcpy(molecule, context->topology.molecule_of, (size_t)atom_count * sizeof *molecule);
    return BW_OK;
}

bw_status bw_context_get_masses(const bw_context *context, int atom_count, double *masses, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(masses);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    REQUIRE_MASSES(context);
    memcpy(masses, context->topology.mass, (size_t)atom_count * sizeof *masses);
    return BW_OK;
}
