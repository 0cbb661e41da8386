#include "bridge/departures.h"

#include <stdlib.h>
#include <string.h>

#include "bridge/arguments.h"
#include "gb/engulfed.h"

/* Preparation has taken the weight off the restraints on extra points. */
static void find_restrained_points(bw_context *context, const Topology *given)
{
    const Topology *prepared = &context->topology;
    int count = 0, first = 0;
    for (int r = 0; r < prepared->restraint_count; r++) {
        const int atom = prepared->restraint[r].atom;
        if (prepared->restraint[r].weight == given->restraint[r].weight)
            continue;
        context->departure[atom] |= BW_DEPARTURE_RESTRAINED_POINT;
        if (count++ == 0)
            first = atom;
    }
    if (count > 0)
        warnings_add(
            &context->warnings, WARNING_RESTRAINED_POINTS,
            "%d of the %d restraints are on extra points and have no effect, the first on %s; sander "
            "counts them in RESTRAINT. An extra point follows the atoms of its molecule; \"& !@%%EP\" "
            "leaves them out of a mask.",
            count, prepared->restraint_count, topology_describe_atom(prepared, first).text);
}

static void find_unnamed_points(bw_context *context)
{
    const Topology *topology = &context->topology;
    for (int p = 0; topology->from_prmtop && topology->atom_type_name && p < topology->extra_point_count;
         p++) {
        const int atom = topology->extra_point[p].atom;
        const char *type = topology->atom_type_name[atom].text;
        if (strcmp(type, "EP") != 0) {
            warnings_add(
                &context->warnings, WARNING_UNNAMED_POINTS,
                "%s has no mass and sits on a water, so it and its like are taken as extra points, though "
                "its type is %s. sander knows extra points by the type EP alone.",
                topology_describe_atom(topology, atom).text, type);
            return;
        }
    }
}

static void find_torsion_series(bw_context *context)
{
    const Topology *topology = &context->topology;
    if (context->options.settings.solvent != SOLVENT_GB || !topology->ends_series || !topology->pair14_count)
        return;
    for (int atom = 0; atom < topology->atom_count; atom++) {
        if (!topology->ends_series[atom])
            continue;
        context->departure[atom] |= BW_DEPARTURE_TORSION_SERIES;
        warnings_add(
            &context->warnings, WARNING_TORSION_SERIES,
            "%s ends a torsion whose negative periodicity continues it as a series. Its 1-4 pair counts "
            "once, as in sander with igb=0; with igb>0 sander counts it for each term, so the 1-4 "
            "energies differ from sander's.",
            topology_describe_atom(topology, atom).text);
    }
}

/* sander's treatment of the highest frequency differs along the first axis, and along any of odd size. */
static void find_coarse_grid(bw_context *context)
{
    const double visible_weight =
        5e-6; /* of that frequency in the Ewald sum; forces then differ by about 4e-5 */
    const Settings *settings = &context->options.settings;
    const int *grid = settings->pme.grid;
    if (!context_is_periodic(context) || !context->topology.from_prmtop ||
        !(settings->terms & TERM_COULOMB) || settings->pme.prolate)
        return;
    double weight = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double wave = PI * (grid[axis] - grid[axis] % 2) / context->host_cell.length[axis];
        if (axis == 0 || grid[axis] % 2 == 1)
            weight = fmax(weight, exp(-pow(wave / (2 * settings->pme.ewald_coefficient), 2)));
    }
    if (weight < visible_weight)
        return;
    for (int atom = 0; atom < context->topology.atom_count; atom++)
        context->departure[atom] |= BW_DEPARTURE_COARSE_GRID;
    warnings_add(
        &context->warnings, WARNING_COARSE_GRID,
        "a PME grid of %d x %d x %d is so coarse for a cutoff of %g A that its highest frequency counts. "
        "There sander's forces are not the gradient of its energy, so they differ from ours, by less than "
        "PME's own error.",
        grid[0], grid[1], grid[2], settings->cutoff);
}

bw_status departures_at_set_up(bw_context *context, const Topology *given, Error *error)
{
    context->departure = allocate((size_t)given->atom_count, sizeof *context->departure, error);
    if (!context->departure)
        return BW_ERROR_MEMORY;
    warnings_add(&context->warnings, WARNING_ODD_FILE, "%s", given->file_warning);
    warnings_add(&context->warnings, WARNING_GUESSED_ELEMENTS, "%s", given->element_warning);
    find_restrained_points(context, given);
    find_unnamed_points(context);
    find_torsion_series(context);
    find_coarse_grid(context);
    if (given->lj_c && context->options.settings.use_r4_term && !context->topology.lj_c)
        warnings_add(
            &context->warnings, WARNING_R4_TERM,
            "the 12-6-4 term is left out with igb=%d, as in sander, so its ions get the 12-6 part of "
            "their parameters alone. Use 12-6 ions in implicit solvent; lj1264=0 ends this warning.",
            context->options.settings.gb.model);
    return BW_OK;
}

static void warn_of_engulfed(bw_context *context, const int *engulfer)
{
    const Topology *topology = &context->topology;
    int count = 0, first = 0;
    for (int atom = 0; atom < topology->atom_count; atom++)
        if (engulfer[atom] >= 0 && count++ == 0)
            first = atom;
    if (count > 0)
        warnings_add(
            &context->warnings, WARNING_ENGULFED,
            "%s is engulfed by the GB sphere of %s, whose radius is %.4g A (engulfed atoms: %d). EGB and "
            "the forces follow the true integral, and so differ from sander's, whose formula for this "
            "case has two wrong signs. \"bornwald radii\" lists the atoms.",
            topology_describe_atom(topology, first).text,
            topology_describe_atom(topology, engulfer[first]).text, topology->gb_radius[engulfer[first]],
            count);
}

static bw_status departures_at_positions(bw_context *context, const DVec *position, int *departure,
                                         Error *error)
{
    const int atoms = context->topology.atom_count;
    int *engulfer = allocate((size_t)atoms, sizeof *engulfer, error);
    const bw_status status =
        engulfer ? gb_find_engulfed(&context->topology, &context->options.settings, position, engulfer, error)
                 : BW_ERROR_MEMORY;
    if (status == BW_OK)
        warn_of_engulfed(context, engulfer);
    for (int atom = 0; status == BW_OK && departure && atom < atoms; atom++)
        departure[atom] = context->departure[atom] | (engulfer[atom] >= 0 ? BW_DEPARTURE_ENGULFED : 0);
    free(engulfer);
    return status;
}

bw_status departures_in_engine(bw_context *context, Error *error)
{
    DVec *position = allocate((size_t)context->topology.atom_count, sizeof *position, error);
    bw_status status =
        position ? ENGINE(context, get_positions, position, MEMORY_HOST, error) : BW_ERROR_MEMORY;
    if (status == BW_OK)
        status = bw_context_find_departures(context, context->topology.atom_count, &position->x, NULL, error);
    free(position);
    /* Positions from a GPU's memory may not be finite, which the next evaluation reports. */
    return status == BW_ERROR_ARGUMENT ? BW_OK : status;
}

bw_status bw_context_find_departures(bw_context *context, int atom_count, const double *positions,
                                     int *departure, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(context);
    REQUIRE(positions);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    REQUIRE_FINITE(positions, 3 * (size_t)atom_count);
    TRY(twins_check_positions(&context->topology, context_is_periodic(context) ? &context->host_cell : NULL,
                              (const DVec *)positions, error));
    TRY(context_warn_of_pme_error(context, (const DVec *)positions, error));
    return departures_at_positions(context, (const DVec *)positions, departure, error);
}
