#include "force/prepare.h"

#include <stdlib.h>
#include <string.h>

#include "bonded/target_cpu.h"
#include "core/nmr_topology.h"
#include "force/alchemy.h"
#include "force/connectivity.h"
#include "force/images.h"

/* A smaller net charge, in e, is taken for rounding in the force field's charges. */
#define ROUNDING_CHARGE 0.01

typedef int TermTest(const TermList *list, int index, const void *data);

/* Keeps the terms of a kind that pass the test, in their order. */
static void keep_terms(Topology *topology, int kind, TermTest *passes, const void *data)
{
    const TermList list = topology_terms(topology, kind);
    int kept = 0;
    for (int index = 0; index < list.count; index++)
        if (passes(&list, index, data))
            memmove(term_at(&list, kept++), term_at(&list, index), list.row->size);
    topology_set_terms(topology, kind, list.terms, kept);
}

static int has_only_real_atoms(const TermList *list, int index, const void *data)
{
    const unsigned char *is_point = data;
    for (int i = 0; i < list->row->atom_count; i++)
        if (is_point[term_atoms(list, index)[i]])
            return 0;
    return 1;
}

static int is_active(const TermList *list, int index, const void *data)
{
    const Settings *settings = data;
    return (settings->terms & list->row->term_bit) &&
           !(list->row->has_force_constant && term_parameters(list, index)[0] == 0);
}

static bw_status drop_terms_of_extra_points(Topology *topology, Error *error)
{
    unsigned char *is_point = allocate(topology->atom_count, 1, error);
    if (!is_point)
        return BW_ERROR_MEMORY;
    for (int p = 0; p < topology->extra_point_count; p++)
        is_point[topology->extra_point[p].atom] = 1;
    for (int kind = 0; kind < BONDED_RESTRAINT; kind++)
        keep_terms(topology, kind, has_only_real_atoms, is_point);
    for (int r = 0; r < topology->restraint_count; r++)
        if (is_point[topology->restraint[r].atom])
            topology->restraint[r].weight = 0;
    free(is_point);
    return BW_OK;
}

static int has_moving_atom(const TermList *list, int index, const void *data)
{
    for (int i = 0; i < list->row->atom_count; i++)
        if (!atom_is_frozen(data, term_atoms(list, index)[i]))
            return 1;
    return 0;
}

static int is_frozen_bond(const Topology *topology, const Bond *bond)
{
    return atom_is_frozen(topology, bond->atom[0]) && atom_is_frozen(topology, bond->atom[1]);
}

/* An extra point is frozen if its whole frame is. */
static bw_status derive_frozen_atoms(Topology *topology, const Settings *settings, Error *error)
{
    int *is_frozen = topology->is_frozen;
    for (int p = 0; is_frozen && p < topology->extra_point_count; p++) {
        const ExtraPoint *point = &topology->extra_point[p];
        is_frozen[point->atom] =
            is_frozen[point->parent] && is_frozen[point->frame[0]] && is_frozen[point->frame[1]];
        topology->frozen_count -= is_frozen[point->atom];
    }
    for (int atom = 0; is_frozen && atom < topology->atom_count; atom++)
        topology->frozen_count += is_frozen[atom];
    if (topology->frozen_count == 0) {
        free(is_frozen);
        topology->is_frozen = NULL;
    } else if (settings->dynamics.barostat != BAROSTAT_NONE) {
        return FAIL(
            error, BW_ERROR_ARGUMENT,
            "a barostat (ntp > 0) would move the frozen atoms (ibelly=1) with the cell. Keep the volume "
            "constant, or restrain them instead (ntr=1).");
    }
    return BW_OK;
}

static int joins_no_two_regions(const TermList *list, int index, const void *data)
{
    return alchemy_class_of(data, term_atoms(list, index), list->row->atom_count).region != BOTH_REGIONS;
}

static int in_set(const Topology *topology, const Settings *settings, const Bond *bond, BondSet set)
{
    if (settings->alchemy.frees_edge_bonds &&
        atom_is_soft(topology, bond->atom[0]) != atom_is_soft(topology, bond->atom[1]))
        return 0;
    const int *is_free = topology->is_unconstrained;
    if (is_free && (is_free[bond->atom[0]] || is_free[bond->atom[1]]))
        return 0;
    return set == BONDS_ALL || (set == BONDS_WITH_HYDROGEN && bond->has_hydrogen);
}

static bw_status derive_constraints(Topology *topology, const Settings *settings, Error *error)
{
    const BondSet set = settings->dynamics.constrained;
    if (set == BONDS_NONE)
        return BW_OK;
    topology->constraint = allocate(topology->bond_count, sizeof *topology->constraint, error);
    if (!topology->constraint)
        return BW_ERROR_MEMORY;
    for (int b = 0; b < topology->bond_count; b++) {
        const Bond *bond = &topology->bond[b];
        if (in_set(topology, settings, bond, set) && !is_frozen_bond(topology, bond))
            topology->constraint[topology->constraint_count++] =
                (Constraint){{bond->atom[0], bond->atom[1]}, bond->length};
    }
    return BW_OK;
}

static void drop_idle_terms(Topology *topology, const Settings *settings)
{
    for (int b = 0; b < topology->bond_count; b++)
        if (!(settings->terms & TERM_BOND) ||
            in_set(topology, settings, &topology->bond[b], settings->omitted) ||
            is_frozen_bond(topology, &topology->bond[b]))
            topology->bond[b].k = 0;
    const int bonds_are_counted = settings->solvent == SOLVENT_GB && settings->gb.surface;
    for (int kind = 0; kind < BONDED_KINDS; kind++)
        if (kind != BONDED_BOND || !bonds_are_counted)
            keep_terms(topology, kind, is_active, settings);
    for (int kind = 0; topology->is_frozen && kind < BONDED_RESTRAINT; kind++)
        if (kind != BONDED_BOND)
            keep_terms(topology, kind, has_moving_atom, topology);
    if (!(settings->terms & TERM_RESTRAINT)) {
        topology->nmr_count = topology->nmr_point_count = topology->nmr_member_count = 0;
        free(topology->target);
        topology->target = NULL;
    }
    if (!settings->use_r4_term || (topology->from_prmtop && settings->solvent == SOLVENT_GB)) {
        free(topology->lj_c);
        topology->lj_c = NULL;
    }
}

/* The models have no parameters for a charge that is not at the centre of an atom. */
static bw_status refuse_points_under_gb(const Topology *topology, const Settings *settings, Error *error)
{
    if (topology->extra_point_count == 0 || settings->solvent != SOLVENT_GB || settings->gb.model == 6)
        return BW_OK;
    return FAIL(
        error, BW_ERROR_INPUT,
        "%s is an extra point, for which igb=%d has no meaning. Strip the water, or use a periodic cell "
        "or vacuum (igb=6).",
        topology_describe_atom(topology, topology->extra_point[0].atom).text, settings->gb.model);
}

static bw_status prepare_copy(Topology *topology, const Settings *settings, Error *error)
{
    TRY(derive_twins(topology, error));
    for (int kind = 0; topology->ti_region && kind < BONDED_RESTRAINT; kind++)
        keep_terms(topology, kind, joins_no_two_regions, topology);
    TRY(derive_molecules(topology, error));
    TRY(derive_extra_points(topology, error));
    if (topology->extra_point_count > 0)
        TRY(drop_terms_of_extra_points(topology, error));
    if (topology->from_prmtop) {
        TRY(refuse_points_under_gb(topology, settings, error));
        TRY(refuse_shapeless_water(topology, error));
    }
    if (topology->from_prmtop && settings->solvent != SOLVENT_GB) {
        TRY(drop_repeated_pairs14(topology, error));
        if (settings->rebuild_exclusions)
            TRY(rebuild_exclusions(topology, error));
    }
    TRY(derive_frozen_atoms(topology, settings, error));
    TRY(target_validate(topology, settings->dynamics.barostat != BAROSTAT_NONE, error));
    TRY(derive_constraints(topology, settings, error));
    TRY(merge_twin_constraints(topology, error));
    if (settings->solvent == SOLVENT_PME)
        TRY(derive_trees(topology, settings, error));
    drop_idle_terms(topology, settings);
    TRY(topology_weigh_nmr_members(topology, error));
    merge_twin_masses(topology);
    return alchemy_check_methods(topology, settings, error);
}

bw_status topology_prepare(const Topology *given, const Settings *settings, Topology *prepared, Error *error)
{
    Topology topology = {0};
    TRY(topology_copy(given, &topology, error));
    const bw_status status = prepare_copy(&topology, settings, error);
    if (status != BW_OK) {
        topology_free(&topology);
        return status;
    }
    topology_prepare_charges(given->charge, settings, &topology);
    *prepared = topology;
    return BW_OK;
}

void topology_prepare_charges(const double *given, const Settings *settings, Topology *prepared)
{
    double shift = 0, scale = 1;
    if (settings->solvent != SOLVENT_GB) {
        double net = 0;
        for (int atom = 0; atom < prepared->atom_count; atom++)
            net += given[atom];
        if (settings->spread_net_charge && !prepared->ti_region &&
            fabs(net) < ROUNDING_CHARGE * CHARGE_FACTOR)
            shift = net / prepared->atom_count;
        scale = 1 / sqrt(settings->dielectric);
    }
    for (int atom = 0; atom < prepared->atom_count; atom++)
        prepared->charge[atom] = (given[atom] - shift) * scale;
}
