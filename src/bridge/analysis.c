/* The public interface: analyses of the present positions. */
#include <stdlib.h>
#include <string.h>

#include "analysis/decomposition.h"
#include "analysis/potential.h"
#include "analysis/shares.h"
#include "bridge/arguments.h"
#include "bridge/held_scene.h"
#include "gb/model.h"

_Static_assert((int)BW_ENERGY_COUNT == (int)ENERGY_TERMS, "every term has its shares in analysis/shares.c");

/* Until the end of the block, `held.scene` is the context's state, and its threads are ours. */
#define HOLD_SCENE(context)                                                                                  \
    USE_OPENMP_THREADS(scene_thread_count(context));                                                         \
    if ((context)->topology.is_frozen)                                                                       \
        return FAIL(error, BW_ERROR_UNSUPPORTED,                                                             \
                    "%s: frozen atoms lack some of their terms; use a context without", __func__);           \
    REFUSE_ALCHEMY(context);                                                                                 \
    __attribute__((cleanup(release_scene))) HeldScene held = {0};                                            \
    TRY(hold_scene(context, host_threads.count, &held, error))

/* ---- Energies */

bw_status bw_context_compute_atom_energies(bw_context *context, int atom_count, int count, double *energies,
                                           bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    REQUIRE(energies);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    REQUIRE_RELEASED_COUNT(count, FIRST_ENERGY_COUNT, BW_ENERGY_COUNT);
    HOLD_SCENE(context);
    TermEnergies *share = allocate((size_t)atom_count, sizeof *share, error);
    const bw_status status = share ? shares_of_atoms(&held.scene, share, error) : BW_ERROR_MEMORY;
    for (size_t i = 0; status == BW_OK && i < (size_t)atom_count; i++)
        memcpy(energies + i * count, share[i], (size_t)count * sizeof *energies);
    free(share);
    return status;
}

static bw_status check_decomposition(const char *call, const bw_context *context, int scheme, const int *role,
                                     int row_count, Error *error)
{
    const Topology *topology = &context->topology;
    if (context_is_periodic(context))
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "%s: PME's energy is no sum over pairs of residues; use bw_context_compute_atom_energies",
                    call);
    if (scheme < 1 || scheme > 4)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: scheme is %d; it must be from 1 to 4", call, scheme);
    const int both = BW_ROLE_RECEPTOR | BW_ROLE_LIGAND;
    for (int r = 0; r < topology->residue_count; r++)
        if ((role[r] & ~(both | BW_ROLE_LISTED)) || (role[r] & both) == both)
            return FAIL(
                error, BW_ERROR_ARGUMENT,
                "%s: role[%d] is %d; it must be a sum of BW_ROLE_ bits, and not both receptor and ligand",
                call, r, role[r]);
    const long long rows = decomposition_row_count(topology, scheme, role);
    if (rows != row_count)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: row_count is %d, but there are %lld", call, row_count,
                    rows);
    return BW_OK;
}

static bw_status find_backbone(bw_context *context, Error *error)
{
    if (context->is_backbone)
        return BW_OK;
    context->is_backbone = allocate((size_t)context->topology.atom_count, 1, error);
    if (!context->is_backbone)
        return BW_ERROR_MEMORY;
    decomposition_find_backbone(&context->topology, context->is_backbone);
    return BW_OK;
}

bw_status bw_context_decompose(bw_context *context, int scheme, int residue_count, const int *role,
                               int row_count, double *rows, double *sums, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    if (context->topology.residue_count == 0 || !context->topology.atom_name)
        return FAIL(error, BW_ERROR_INPUT, "%s: the system needs BW_ATOM_RESIDUE and BW_NAME_ATOM", __func__);
    REQUIRE(role);
    REQUIRE(sums);
    REQUIRE_COUNT(residue_count, context->topology.residue_count);
    REQUIRE_ARRAY(rows, row_count);
    TRY(check_decomposition(__func__, context, scheme, role, row_count, error));
    HOLD_SCENE(context);
    TRY(find_backbone(context, error));
    const Decomposition decomposition = {scheme, role, context->is_backbone, (Contribution(*)[2])rows,
                                         (Contribution *)sums};
    return decompose(&held.scene, &decomposition, error);
}

/* ---- Potentials */

/* At the atoms if `point` is NULL. The library's charges have a unit of their own, and hold the dielectric.
 */
static bw_status compute_potentials(const Scene *scene, int count, const DVec *point, double *potentials,
                                    DVec *fields, Error *error)
{
    const Settings *settings = scene->settings;
    const double scale = CHARGE_FACTOR / (settings->solvent == SOLVENT_GB ? 1 : sqrt(settings->dielectric));
    Potential *found = allocate((size_t)count, sizeof *found, error);
    if (!found)
        return BW_ERROR_MEMORY;
    const bw_status status = point ? potential_at_points(scene, count, point, found, error)
                                   : potential_at_atoms(scene, found, error);
    const DVec applied = settings_have_field(settings)
                             ? dvec(settings->field[0], settings->field[1], settings->field[2])
                             : dvec(0, 0, 0);
    for (int k = 0; status == BW_OK && k < count; k++) {
        potentials[k] = scale * found[k].value - dvec_dot(applied, point ? point[k] : scene->position[k]);
        fields[k] = dvec_add_scaled(applied, found[k].field, scale);
    }
    free(found);
    return status;
}

bw_status bw_context_compute_atom_potentials(bw_context *context, int atom_count, double *potentials,
                                             double *fields, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    REQUIRE(potentials);
    REQUIRE(fields);
    REQUIRE_COUNT(atom_count, context->topology.atom_count);
    HOLD_SCENE(context);
    return compute_potentials(&held.scene, atom_count, NULL, potentials, (DVec *)fields, error);
}

bw_status bw_context_compute_point_potentials(bw_context *context, int point_count, const double *points,
                                              double *potentials, double *fields, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_POSITIONS(context);
    REQUIRE_ARRAY(points, point_count);
    REQUIRE_ARRAY(potentials, point_count);
    REQUIRE_ARRAY(fields, point_count);
    REQUIRE_FINITE(points, 3 * (size_t)point_count);
    if (gb_model(&context->options.settings).has_born_radii)
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "%s: a point has no Born radius, so GB gives it no potential. Ask at the atoms, or in "
                    "vacuum.",
                    __func__);
    if (point_count == 0)
        return BW_OK;
    HOLD_SCENE(context);
    return compute_potentials(&held.scene, point_count, (const DVec *)points, potentials, (DVec *)fields,
                              error);
}
