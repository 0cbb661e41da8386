/* The public interface: making a context, and questions about its set-up. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "device/device.h"
#include "force/prepare.h"
#include "md/dynamics.h"

_Static_assert((int)BW_SUSPECT_SMALL_RADIUS == (int)SUSPECT_SMALL_RADIUS &&
                   (int)BW_SUSPECT_LARGE_RADIUS == (int)SUSPECT_LARGE_RADIUS &&
                   (int)BW_SUSPECT_SCREEN == (int)SUSPECT_SCREEN,
               "the bits pass through unchanged");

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
    return BW_OK;
}

bw_status context_load_team(const bw_context *context, Team *team, const Cell *cell, Error *error)
{
    TeamSystem system = {.topology = &context->topology,
                         .settings = &context->options.settings,
                         .on_gpu = context->device >= 0};
    if (cell)
        system.cell = *cell;
    return team_load(team, &system, error);
}

static bw_status join_team(bw_context *context, const Cell *cell, Error *error)
{
    Team *team = context->options.team;
    if (!team || team->size == 1 || context->device == BW_DEVICE_NONE)
        return BW_OK;
    if (team->has_context)
        return FAIL(error, BW_ERROR_ORDER, "a team works for one context at a time; destroy the other first");
    TRY(context_load_team(context, team, cell, error));
    context->team = team;
    team->has_context = 1;
    return BW_OK;
}

static bw_status create_engine(bw_context *context, const Cell *cell, Error *error)
{
    TRY(join_team(context, cell, error));
    const EngineInput input = {.topology = &context->topology,
                               .settings = &context->options.settings,
                               .cell = cell,
                               .device = context->device,
                               .team = context->team};
    if (context->device == BW_DEVICE_NONE)
        return BW_OK;
    Engine *engine = NULL;
    if (context->device == BW_DEVICE_CPU) {
        TRY(engine_create_cpu(&input, &engine, error));
    } else {
        DeviceInfo info = {0};
        TRY(device_describe(context->device, &info, error));
#ifdef BW_HAVE_CUDA
        TRY(engine_create_cuda(&input, &engine, error));
#endif
    }
    context->engine = engine;
    return BW_OK;
}

/* Preparation has taken the weight off the restraints on extra points. */
static void warn_of_restrained_points(bw_context *context, const Topology *given)
{
    const Topology *prepared = &context->topology;
    int count = 0, first = 0;
    for (int r = 0; r < prepared->restraint_count; r++)
        if (prepared->restraint[r].weight != given->restraint[r].weight && count++ == 0)
            first = prepared->restraint[r].atom;
    if (count > 0)
        (void)snprintf(
            context->restraint_warning, sizeof context->restraint_warning,
            "%d of the %d restraints are on extra points and have no effect, the first on %s. An "
            "extra point follows the atoms of its molecule; \"& !@%%EP\" leaves them out of a mask.",
            count, prepared->restraint_count, topology_describe_atom(prepared, first).text);
}

static bw_status set_up(bw_context *context, const bw_system *system, const Cell *cell, Error *error)
{
    Settings *settings = &context->options.settings;
    TRY(settings_prepare(settings, cell, error));
    TRY(topology_validate(&system->topology, error));
    TRY(topology_prepare(&system->topology, settings, &context->topology, error));
    TRY(gb_check_radii(&context->topology, settings, &context->warnings, NULL, error));
    TRY(restraints_anchor(&context->topology, system->reference_structure, error));
    warn_of_restrained_points(context, &system->topology);
    context->has_masses = system->has_masses;
    context->total_mass = total_mass(&context->topology);
    context->volume = cell ? cell->volume : 0;
    if (cell)
        context->host_cell = *cell;
    return create_engine(context, cell, error);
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
    if (context->engine)
        context->engine->ops->destroy(context->engine);
    if (context->team)
        context->team->has_context = 0;
    topology_free(&context->topology);
    free(context);
}

const bw_options *bw_context_options(const bw_context *context)
{
    return context ? &context->options : NULL;
}

const char *bw_context_warning(const bw_context *context, int index)
{
    if (!context)
        return NULL;
    const char *const texts[] = {context->warnings.odd_values, context->warnings.unsuited_set,
                                 context->restraint_warning};
    int count = 0;
    for (size_t i = 0; i < sizeof texts / sizeof texts[0]; i++)
        if (texts[i][0] && count++ == index)
            return texts[i];
    return NULL;
}

bw_status bw_context_get_int(const bw_context *context, bw_context_int key, int64_t *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(value);
    const Topology *topology = &context->topology;
    int warning_count = 0;
    while (bw_context_warning(context, warning_count))
        warning_count++;
    const Engine *engine = context->engine;
    const int64_t values[] = {
        [BW_CONTEXT_DEVICE] = context->device,
        [BW_CONTEXT_ATOMS] = topology->atom_count,
        [BW_CONTEXT_MOLECULES] = topology->molecule_count,
        [BW_CONTEXT_EXTRA_POINTS] = topology->extra_point_count,
        [BW_CONTEXT_CONSTRAINTS] = topology->constraint_count,
        [BW_CONTEXT_DEGREES_OF_FREEDOM] = (int64_t)degrees_of_freedom(topology, &context->options.settings),
        [BW_CONTEXT_RESTRAINTS] = topology->restraint_count,
        [BW_CONTEXT_WARNINGS] = warning_count,
        [BW_CONTEXT_DEVICE_BYTES] = engine ? (int64_t)engine->ops->device_bytes(engine) : 0,
        [BW_CONTEXT_STAGES] = context->stages.count};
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

bw_status bw_context_get_suspects(const bw_context *context, int atom_count, int *suspect, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(suspect);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    memset(suspect, 0, (size_t)atom_count * sizeof *suspect);
    return gb_check_radii(&context->topology, &context->options.settings, NULL, suspect, error);
}
