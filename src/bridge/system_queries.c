/* The public interface: questions about a system. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "io/group_input.h"
#include "io/mask.h"

#define NOT_SET(what) FAIL(error, BW_ERROR_ORDER, "%s: the system has no %s", __func__, what)

bw_status bw_system_get_int(const bw_system *system, bw_system_int key, int *value, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(value);
    const Topology *topology = &system->topology;
    const int values[] = {[BW_SYSTEM_ATOMS] = topology->atom_count,
                          [BW_SYSTEM_RESIDUES] = topology->residue_count,
                          [BW_SYSTEM_LJ_TYPES] = topology->lj_type_count,
                          [BW_SYSTEM_BONDS] = topology->bond_count,
                          [BW_SYSTEM_ANGLES] = topology->angle_count,
                          [BW_SYSTEM_TORSIONS] = topology->torsion_count,
                          [BW_SYSTEM_UREY_BRADLEYS] = topology->urey_bradley_count,
                          [BW_SYSTEM_IMPROPERS] = topology->improper_count,
                          [BW_SYSTEM_PAIRS_14] = topology->pair14_count,
                          [BW_SYSTEM_CMAPS] = topology->cmap_count,
                          [BW_SYSTEM_RESTRAINTS] = topology->restraint_count,
                          [BW_SYSTEM_BOX_KIND] = topology->box_kind,
                          [BW_SYSTEM_IS_CHAMBER] = topology->is_chamber != 0,
                          [BW_SYSTEM_HAS_R4_TERM] = topology->lj_c != NULL,
                          [BW_SYSTEM_HAS_GB_RADII] = topology->gb_radius != NULL,
                          [BW_SYSTEM_NMR_RESTRAINTS] = topology->nmr_count};
    if ((size_t)key >= sizeof values / sizeof values[0])
        return UNKNOWN_KEY(key);
    *value = values[key];
    return BW_OK;
}

bw_status bw_system_get_atom_reals(const bw_system *system, bw_atom_real key, int atom_count, double *values,
                                   bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(values);
    const Topology *topology = &system->topology;
    REQUIRE_COUNT(atom_count, topology->atom_count);
    const struct {
        const double *values;
        const char *what;
    } arrays[] = {[BW_ATOM_CHARGE] = {topology->charge, "charges"},
                  [BW_ATOM_AMBER_CHARGE] = {topology->charge, "charges"},
                  [BW_ATOM_MASS] = {system->has_masses ? topology->mass : NULL, "masses"},
                  [BW_ATOM_GB_RADIUS] = {topology->gb_radius, "GB radii"},
                  [BW_ATOM_GB_SCREEN] = {topology->gb_screen, "GB screening factors"}};
    if ((size_t)key >= sizeof arrays / sizeof arrays[0])
        return UNKNOWN_KEY(key);
    if (!arrays[key].values)
        return NOT_SET(arrays[key].what);
    for (int i = 0; i < atom_count; i++)
        values[i] = arrays[key].values[i] / (key == BW_ATOM_CHARGE ? CHARGE_FACTOR : 1);
    return BW_OK;
}

bw_status bw_system_get_atom_ints(const bw_system *system, bw_atom_int key, int atom_count, int *values,
                                  bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(values);
    const Topology *topology = &system->topology;
    REQUIRE_COUNT(atom_count, topology->atom_count);
    switch (key) {
    case BW_ATOM_ATOMIC_NUMBER:
        if (!topology->atomic_number)
            return NOT_SET("atomic numbers");
        memcpy(values, topology->atomic_number, (size_t)atom_count * sizeof *values);
        return BW_OK;
    case BW_ATOM_LJ_TYPE:
        memcpy(values, topology->lj_type, (size_t)atom_count * sizeof *values);
        return BW_OK;
    case BW_ATOM_MOLECULE:
        if (!topology->named_molecule)
            return NOT_SET("named molecules; bw_context_get_molecules gives those that its bonds make");
        memcpy(values, topology->named_molecule, (size_t)atom_count * sizeof *values);
        return BW_OK;
    case BW_ATOM_IS_FROZEN:
    case BW_ATOM_IS_UNCONSTRAINED:
    case BW_ATOM_TI_REGION:
    case BW_ATOM_IS_SOFT: {
        const int *const marks[] = {topology->is_frozen, topology->is_unconstrained, topology->ti_region,
                                    topology->is_soft};
        const int *mark = marks[key - BW_ATOM_IS_FROZEN];
        for (int i = 0; i < atom_count; i++)
            values[i] = mark ? mark[i] : 0;
        return BW_OK;
    }
    case BW_ATOM_RESIDUE:
        if (topology->residue_count == 0)
            return NOT_SET("residues");
        for (int i = 0; i < atom_count; i++)
            values[i] = topology_residue_of(topology, i);
        return BW_OK;
    }
    return UNKNOWN_KEY(key);
}

bw_status bw_system_get_name(const bw_system *system, bw_name key, int index, char *text, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(text);
    const Topology *topology = &system->topology;
    const struct {
        int count;
        const Label *labels;
    } lists[] = {[BW_NAME_ATOM] = {topology->atom_count, topology->atom_name},
                 [BW_NAME_ATOM_TYPE] = {topology->atom_count, topology->atom_type_name},
                 [BW_NAME_RESIDUE] = {topology->residue_count, topology->residue_name},
                 [BW_NAME_RADIUS_SET] = {1, NULL},
                 [BW_NAME_ATOM_IN_FULL] = {topology->atom_count, NULL}};
    if ((size_t)key >= sizeof lists / sizeof lists[0])
        return UNKNOWN_KEY(key);
    if (index < 0 || index >= lists[key].count)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: index is %d, but there are %d such names", __func__, index,
                    lists[key].count);
    if (key == BW_NAME_ATOM_IN_FULL)
        (void)snprintf(text, BW_TEXT_SIZE, "%s", topology_describe_atom(topology, index).text);
    else if (key == BW_NAME_RADIUS_SET)
        (void)snprintf(text, BW_TEXT_SIZE, "%s", topology->radius_set);
    else
        (void)snprintf(text, BW_TEXT_SIZE, "%s", lists[key].labels ? lists[key].labels[index].text : "");
    return BW_OK;
}

bw_status bw_system_get_bonds(const bw_system *system, int count, int *atoms, double *k, double *length,
                              int *has_hydrogen, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE_COUNT(count, system->topology.bond_count);
    for (size_t i = 0; i < (size_t)count; i++) {
        const Bond *bond = &system->topology.bond[i];
        if (atoms)
            memcpy(atoms + 2 * i, bond->atom, sizeof bond->atom);
        if (k)
            k[i] = bond->k;
        if (length)
            length[i] = bond->length;
        if (has_hydrogen)
            has_hydrogen[i] = bond->has_hydrogen;
    }
    return BW_OK;
}

bw_status bw_system_select(const bw_system *system, const char *mask, int atom_count, const double *positions,
                           int *selected, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(mask);
    REQUIRE(selected);
    REQUIRE_COUNT(atom_count, system->topology.atom_count);
    if (positions)
        REQUIRE_FINITE(positions, 3 * (size_t)atom_count);
    unsigned char *marks = allocate((size_t)atom_count, sizeof *marks, error);
    if (!marks)
        return BW_ERROR_MEMORY;
    int count = 0;
    const bw_status status =
        mask_select(mask, &system->topology, (const DVec *)positions, marks, &count, error);
    for (int i = 0; status == BW_OK && i < atom_count; i++)
        selected[i] = marks[i];
    free(marks);
    return status;
}

bw_status bw_system_select_group(const bw_system *system, const char *text, int first_line, int atom_count,
                                 double *weights, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(text);
    REQUIRE(weights);
    REQUIRE_COUNT(atom_count, system->topology.atom_count);
    unsigned char *marks = allocate((size_t)atom_count, sizeof *marks, error);
    if (!marks)
        return BW_ERROR_MEMORY;
    int count = 0;
    const bw_status status = group_select((GroupText){text, strlen(text), first_line, 0}, &system->topology,
                                          marks, weights, &count, error);
    for (int i = 0; status == BW_OK && i < atom_count; i++)
        weights[i] = marks[i] ? weights[i] : -1;
    free(marks);
    return status;
}

bw_status bw_system_select_plain_group(const bw_system *system, const char *text, int first_line,
                                       int atom_count, int *is_selected, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(text);
    REQUIRE(is_selected);
    REQUIRE_COUNT(atom_count, system->topology.atom_count);
    unsigned char *marks = allocate((size_t)atom_count, sizeof *marks, error);
    double *weights = allocate((size_t)atom_count, sizeof *weights, error);
    const GroupText input = {text, strlen(text), first_line, 1};
    int count = 0;
    const bw_status status = marks && weights
                                 ? group_select(input, &system->topology, marks, weights, &count, error)
                                 : BW_ERROR_MEMORY;
    for (int i = 0; status == BW_OK && i < atom_count; i++)
        is_selected[i] = marks[i];
    free(marks);
    free(weights);
    return status;
}
