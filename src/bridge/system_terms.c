/* The public interface: a system's Lennard-Jones tables, exclusions and bonded terms. Each setter checks all
 * that it is given before it replaces anything. */
#include <stdlib.h>
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"

enum {
    MOST_LJ_TYPES = 46340, /* a table's entries have an int's index */
    LEAST_CMAP_RESOLUTION = 4,
    MOST_CMAP_RESOLUTION = 360
};

bw_status check_lj_table(const char *call, const char *name, const double *table, int type_count,
                         Error *error)
{
    if (type_count < 1 || type_count > MOST_LJ_TYPES)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: type_count is %d; it must be from 1 to %d", call,
                    type_count, MOST_LJ_TYPES);
    const size_t n = (size_t)type_count;
    TRY(check_finite(call, name, table, n * n, error));
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            if (table[i * n + j] != table[j * n + i])
                return FAIL(
                    error, BW_ERROR_ARGUMENT,
                    "%s: %s[%zu][%zu] is %.17g but %s[%zu][%zu] is %.17g; the table must be symmetric", call,
                    name, i, j, table[i * n + j], name, j, i, table[j * n + i]);
    return BW_OK;
}

static void replace_table(double **table, double *by)
{
    free(*table);
    *table = by;
}

static bw_status replace_tables(const char *call, int type_count, const double *a, const double *b,
                                double **table_a, double **table_b, Error *error)
{
    TRY(check_lj_table(call, "a", a, type_count, error));
    TRY(check_lj_table(call, "b", b, type_count, error));
    const size_t size = (size_t)type_count * (size_t)type_count;
    double *copy_a = duplicate(a, size, sizeof *a, error), *copy_b = duplicate(b, size, sizeof *b, error);
    if (!copy_a || !copy_b) {
        free(copy_a);
        free(copy_b);
        return BW_ERROR_MEMORY;
    }
    replace_table(table_a, copy_a);
    replace_table(table_b, copy_b);
    return BW_OK;
}

bw_status bw_system_set_lj(bw_system *system, int type_count, const double *a, const double *b,
                           bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(a);
    REQUIRE(b);
    Topology *topology = &system->topology;
    TRY(replace_tables(__func__, type_count, a, b, &topology->lj_a, &topology->lj_b, error));
    topology->lj_type_count = type_count;
    replace_table(&topology->lj14_a, NULL);
    replace_table(&topology->lj14_b, NULL);
    replace_table(&topology->lj_c, NULL);
    return BW_OK;
}

bw_status bw_system_set_lj_14(bw_system *system, int type_count, const double *a, const double *b,
                              bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE_COUNT(type_count, system->topology.lj_type_count);
    REQUIRE(a);
    REQUIRE(b);
    return replace_tables(__func__, type_count, a, b, &system->topology.lj14_a, &system->topology.lj14_b,
                          error);
}

bw_status bw_system_set_lj_r4(bw_system *system, int type_count, const double *c, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(c);
    REQUIRE_COUNT(type_count, system->topology.lj_type_count);
    TRY(check_lj_table(__func__, "c", c, type_count, error));
    double *copy = duplicate(c, (size_t)type_count * (size_t)type_count, sizeof *c, error);
    if (!copy)
        return BW_ERROR_MEMORY;
    replace_table(&system->topology.lj_c, copy);
    return BW_OK;
}

/* `count` terms of `width` different atoms each. */
static bw_status check_atoms(const char *call, const bw_system *system, int count, int width,
                             const int *atoms, Error *error)
{
    TRY(check_indices(call, "atoms", atoms, (size_t)count * (size_t)width, system->topology.atom_count,
                      error));
    for (int term = 0; term < count; term++, atoms += width)
        for (int i = 0; i < width; i++)
            for (int j = 0; j < i; j++)
                if (atoms[i] == atoms[j])
                    return FAIL(error, BW_ERROR_ARGUMENT, "%s: term %d has the atom index %d twice", call,
                                term, atoms[i]);
    return BW_OK;
}

#define REQUIRE_TERMS(width)                                                                                 \
    do {                                                                                                     \
        REQUIRE(system);                                                                                     \
        REQUIRE_ARRAY(atoms, count);                                                                         \
        TRY(check_atoms(__func__, system, count, width, atoms, error));                                      \
    } while (0)

#define REQUIRE_PARAMETERS(values)                                                                           \
    do {                                                                                                     \
        REQUIRE_ARRAY(values, count);                                                                        \
        REQUIRE_FINITE(values, count);                                                                       \
    } while (0)

/* Gives the topology's `list` room for `count` terms, each with its atoms and otherwise zero. */
#define REPLACE_TERMS(list)                                                                                  \
    do {                                                                                                     \
        void *made = make_terms(count, sizeof *system->topology.list, sizeof system->topology.list->atom,    \
                                atoms, error);                                                               \
        if (!made)                                                                                           \
            return BW_ERROR_MEMORY;                                                                          \
        free(system->topology.list);                                                                         \
        system->topology.list = made;                                                                        \
        system->topology.list##_count = count;                                                               \
    } while (0)

/* Every kind of term begins with its atoms. */
static void *make_terms(int count, size_t term_size, size_t atoms_size, const int *atoms, Error *error)
{
    char *terms = allocate((size_t)count, term_size, error);
    for (size_t i = 0; terms && i < (size_t)count; i++)
        memcpy(terms + i * term_size, (const char *)atoms + i * atoms_size, atoms_size);
    return terms;
}

bw_status bw_system_set_exclusions(bw_system *system, int count, const int *atoms, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(2);
    return topology_set_exclusions(&system->topology, (const int(*)[2])atoms, (size_t)count, error);
}

bw_status bw_system_set_pairs_14(bw_system *system, int count, const int *atoms, const double *coulomb_scale,
                                 const double *lj_scale, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(2);
    REQUIRE_PARAMETERS(coulomb_scale);
    REQUIRE_PARAMETERS(lj_scale);
    REPLACE_TERMS(pair14);
    for (int i = 0; i < count; i++) {
        system->topology.pair14[i].coulomb_scale = coulomb_scale[i];
        system->topology.pair14[i].lj_scale = lj_scale[i];
    }
    return BW_OK;
}

bw_status bw_system_set_bonds(bw_system *system, int count, const int *atoms, const double *k,
                              const double *length, const int *has_hydrogen, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(2);
    REQUIRE_PARAMETERS(k);
    REQUIRE_PARAMETERS(length);
    REQUIRE_ARRAY(has_hydrogen, count);
    REPLACE_TERMS(bond);
    for (int i = 0; i < count; i++) {
        system->topology.bond[i].k = k[i];
        system->topology.bond[i].length = length[i];
        system->topology.bond[i].has_hydrogen = has_hydrogen[i] != 0;
    }
    return BW_OK;
}

bw_status bw_system_set_angles(bw_system *system, int count, const int *atoms, const double *k,
                               const double *angle, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(3);
    REQUIRE_PARAMETERS(k);
    REQUIRE_PARAMETERS(angle);
    REPLACE_TERMS(angle);
    for (int i = 0; i < count; i++) {
        system->topology.angle[i].k = k[i];
        system->topology.angle[i].angle = angle[i];
    }
    return BW_OK;
}

bw_status bw_system_set_torsions(bw_system *system, int count, const int *atoms, const double *k,
                                 const int *periodicity, const double *phase, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(4);
    REQUIRE_PARAMETERS(k);
    REQUIRE_PARAMETERS(phase);
    REQUIRE_ARRAY(periodicity, count);
    REQUIRE_INDICES(periodicity, count, 1000);
    REPLACE_TERMS(torsion);
    for (int i = 0; i < count; i++) {
        system->topology.torsion[i].k = k[i];
        system->topology.torsion[i].periodicity = periodicity[i];
        system->topology.torsion[i].phase = phase[i];
    }
    return BW_OK;
}

bw_status bw_system_set_urey_bradleys(bw_system *system, int count, const int *atoms, const double *k,
                                      const double *length, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(2);
    REQUIRE_PARAMETERS(k);
    REQUIRE_PARAMETERS(length);
    REPLACE_TERMS(urey_bradley);
    for (int i = 0; i < count; i++) {
        system->topology.urey_bradley[i].k = k[i];
        system->topology.urey_bradley[i].length = length[i];
    }
    return BW_OK;
}

bw_status bw_system_set_impropers(bw_system *system, int count, const int *atoms, const double *k,
                                  const double *angle, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(4);
    REQUIRE_PARAMETERS(k);
    REQUIRE_PARAMETERS(angle);
    REPLACE_TERMS(improper);
    for (int i = 0; i < count; i++) {
        system->topology.improper[i].k = k[i];
        system->topology.improper[i].angle = angle[i];
    }
    return BW_OK;
}

bw_status bw_system_set_restraints(bw_system *system, int count, const int *atoms, const double *weight,
                                   const double *references, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(1);
    REQUIRE_PARAMETERS(weight);
    REQUIRE_ARRAY(references, count);
    REQUIRE_FINITE(references, 3 * (size_t)count);
    REPLACE_TERMS(restraint);
    for (int i = 0; i < count; i++) {
        system->topology.restraint[i].weight = weight[i];
        system->topology.restraint[i].reference = ((const DVec *)references)[i];
    }
    return BW_OK;
}

static void free_grids(CmapGrid *grids, int count)
{
    for (int m = 0; grids && m < count; m++)
        free(grids[m].energy);
    free(grids);
}

static CmapGrid *make_grids(int count, const int *resolution, const double *energies, Error *error)
{
    CmapGrid *grids = allocate((size_t)count, sizeof *grids, error);
    for (int m = 0; grids && m < count; m++) {
        const size_t size = (size_t)resolution[m] * (size_t)resolution[m];
        grids[m] = (CmapGrid){resolution[m], duplicate(energies, size, sizeof *energies, error)};
        energies += size;
        if (!grids[m].energy) {
            free_grids(grids, m);
            return NULL;
        }
    }
    return grids;
}

bw_status bw_system_set_cmaps(bw_system *system, int count, const int *atoms, const int *map, int map_count,
                              const int *resolution, const double *energies, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_TERMS(5);
    REQUIRE_ARRAY(map, count);
    REQUIRE_ARRAY(resolution, map_count);
    REQUIRE_ARRAY(energies, map_count);
    REQUIRE_INDICES(map, count, map_count);
    size_t node_count = 0;
    for (int m = 0; m < map_count; m++) {
        if (resolution[m] < LEAST_CMAP_RESOLUTION || resolution[m] > MOST_CMAP_RESOLUTION)
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: resolution[%d] is %d; it must be from %d to %d",
                        __func__, m, resolution[m], LEAST_CMAP_RESOLUTION, MOST_CMAP_RESOLUTION);
        node_count += (size_t)resolution[m] * (size_t)resolution[m];
    }
    REQUIRE_FINITE(energies, node_count);

    Cmap *terms = make_terms(count, sizeof *terms, sizeof terms->atom, atoms, error);
    CmapGrid *grids = make_grids(map_count, resolution, energies, error);
    if (!terms || !grids) {
        free(terms);
        free_grids(grids, map_count);
        return BW_ERROR_MEMORY;
    }
    for (int i = 0; i < count; i++)
        terms[i].map = map[i];
    Topology *topology = &system->topology;
    free(topology->cmap);
    free_grids(topology->cmap_grid, topology->cmap_grid_count);
    topology->cmap = terms;
    topology->cmap_count = count;
    topology->cmap_grid = grids;
    topology->cmap_grid_count = map_count;
    return BW_OK;
}
