#include "core/topology.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/buckets.h"

/* VISIT(member, length) for every array of `topology` but the CMAP grids. */
#define VISIT_ATOM_ARRAY(member) VISIT(member, topology->atom_count)
#define VISIT_LIST(KIND, list, ...) VISIT(list, topology->list##_count)
#define VISIT_ARRAYS                                                                                         \
    ATOM_ARRAYS(VISIT_ATOM_ARRAY)                                                                            \
    LISTED_TERMS(VISIT_LIST)                                                                                 \
    VISIT(residue_start, topology->residue_count + 1)                                                        \
    VISIT(residue_name, topology->residue_count)                                                             \
    VISIT(lj_a, table_size(topology))                                                                        \
    VISIT(lj_b, table_size(topology))                                                                        \
    VISIT(lj_c, table_size(topology))                                                                        \
    VISIT(lj14_a, table_size(topology))                                                                      \
    VISIT(lj14_b, table_size(topology))                                                                      \
    VISIT(exclusion_start, topology->atom_count + 1)                                                         \
    VISIT(exclusion, topology->exclusion_start ? topology->exclusion_start[topology->atom_count] : 0)        \
    VISIT(nmr, topology->nmr_count)                                                                          \
    VISIT(nmr_member, topology->nmr_member_count)                                                            \
    VISIT(extra_point, topology->extra_point_count)                                                          \
    VISIT(twins, topology->twin_count)                                                                       \
    VISIT(constraint, topology->constraint_count)                                                            \
    VISIT(molecule_start, topology->molecule_count + 1)                                                      \
    VISIT(molecule_atom, topology->molecule_start ? topology->molecule_start[topology->molecule_count] : 0)  \
    VISIT(tree, topology->atom_count)                                                                        \
    VISIT(closure, topology->closure_count)                                                                  \
    VISIT(callback_atom, topology->callback_count)                                                           \
    VISIT(molecule_of, topology->atom_count)

/* Then also the array of grids, and after it each grid's own. */
#define VISIT_ARRAYS_AND_GRIDS                                                                               \
    VISIT_ARRAYS                                                                                             \
    VISIT(cmap_grid, topology->cmap_grid_count)                                                              \
    for (int g = 0; topology->cmap_grid && g < topology->cmap_grid_count; g++) {                             \
        VISIT(cmap_grid[g].energy, grid_size(&topology->cmap_grid[g]))                                       \
    }

static size_t grid_size(const CmapGrid *grid)
{
    return (size_t)grid->resolution * (size_t)grid->resolution;
}

static size_t table_size(const Topology *topology)
{
    return (size_t)topology->lj_type_count * (size_t)topology->lj_type_count;
}

void topology_free(Topology *topology)
{
#define VISIT(member, count) free(topology->member);
    VISIT_ARRAYS
#undef VISIT
    for (int g = 0; topology->cmap_grid && g < topology->cmap_grid_count; g++)
        free(topology->cmap_grid[g].energy);
    free(topology->cmap_grid);
    memset(topology, 0, sizeof *topology);
}

/* NULL for an absent array, and once *failed is set. */
static void *copy_array(const void *items, size_t count, size_t size, int *failed, Error *error)
{
    if (!items || *failed)
        return NULL;
    void *copy = duplicate(items, count, size, error);
    *failed = !copy;
    return copy;
}

bw_status topology_copy(const Topology *topology, Topology *to, Error *error)
{
    int failed = 0;
    *to = *topology;
#define VISIT(member, count)                                                                                 \
    to->member = copy_array(topology->member, (size_t)(count), sizeof *topology->member, &failed, error);
    VISIT_ARRAYS_AND_GRIDS
#undef VISIT
    if (!failed)
        return BW_OK;
    topology_free(to);
    return BW_ERROR_MEMORY;
}

static size_t padded(size_t bytes)
{
    return (bytes + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

/* Returns the offset after the items. */
static size_t pack_array(char *block, size_t offset, const void *items, size_t bytes)
{
    if (block && items)
        memcpy(block + offset, items, bytes);
    return items ? offset + padded(bytes) : offset;
}

size_t topology_pack(const Topology *topology, void *block)
{
    size_t offset = pack_array(block, 0, topology, sizeof *topology);
#define VISIT(member, count)                                                                                 \
    offset = pack_array(block, offset, topology->member, (size_t)(count) * sizeof *topology->member);
    VISIT_ARRAYS_AND_GRIDS
#undef VISIT
    return offset;
}

/* The sender's pointer says whether the array is there. */
static void *unpack_array(char **next, const void *theirs, size_t bytes)
{
    if (!theirs)
        return NULL;
    *next += padded(bytes);
    return *next - padded(bytes);
}

void topology_unpack(void *block, Topology *topology)
{
    memcpy(topology, block, sizeof *topology);
    char *next = (char *)block + padded(sizeof *topology);
#define VISIT(member, count)                                                                                 \
    topology->member = unpack_array(&next, topology->member, (size_t)(count) * sizeof *topology->member);
    VISIT_ARRAYS_AND_GRIDS
#undef VISIT
}

/* Sorts each atom's partners and closes the gaps left by repeats. end[i] is where atom i's partners end, and
 * becomes where they start. */
static void sort_partners(int atom_count, int *end, int *partner)
{
    int kept = 0;
    for (int i = 0, first = 0; i < atom_count; i++) {
        const int last = end[i];
        qsort(partner + first, (size_t)(last - first), sizeof *partner, compare_ints);
        end[i] = kept;
        for (int e = first; e < last; e++)
            if (kept == end[i] || partner[kept - 1] != partner[e])
                partner[kept++] = partner[e];
        first = last;
    }
    end[atom_count] = kept;
}

bw_status topology_set_exclusions(Topology *topology, const int (*pair)[2], size_t count, Error *error)
{
    const int atom_count = topology->atom_count;
    if (count > INT_MAX / 2)
        return FAIL(error, BW_ERROR_INPUT, "%zu excluded pairs; the limit is %d", count, INT_MAX / 2);
    for (size_t p = 0; p < count; p++)
        for (int side = 0; side < 2; side++)
            if (pair[p][side] < 0 || pair[p][side] >= atom_count)
                return FAIL(error, BW_ERROR_INPUT, "exclusion %zu names atom %lld; the atoms are 1 to %d",
                            p + 1, pair[p][side] + 1LL, atom_count);

    int *start = allocate((size_t)atom_count + 1, sizeof *start, error);
    int *partner = allocate(2 * count, sizeof *partner, error);
    if (!start || !partner) {
        free(start);
        free(partner);
        return BW_ERROR_MEMORY;
    }
    for (size_t p = 0; p < count; p++)
        for (int side = 0; side < 2 && pair[p][0] != pair[p][1]; side++)
            start[pair[p][side] + 1]++;
    for (int i = 0; i < atom_count; i++)
        start[i + 1] += start[i];
    for (size_t p = 0; p < count; p++)
        for (int side = 0; side < 2 && pair[p][0] != pair[p][1]; side++)
            partner[start[pair[p][side]]++] = pair[p][1 - side];
    sort_partners(atom_count, start, partner);

    free(topology->exclusion_start);
    free(topology->exclusion);
    topology->exclusion_start = start;
    topology->exclusion = partner;
    return BW_OK;
}

static bw_status widen_table(double **table, int types, Error *error)
{
    if (!*table)
        return BW_OK;
    const size_t side = (size_t)types + 1;
    double *wider = allocate(side * side, sizeof *wider, error);
    if (!wider)
        return BW_ERROR_MEMORY;
    for (size_t row = 0; row + 1 < side; row++)
        memcpy(wider + row * side, *table + row * (side - 1), (side - 1) * sizeof *wider);
    free(*table);
    *table = wider;
    return BW_OK;
}

bw_status topology_add_empty_type(Topology *topology, Error *error)
{
    double **const tables[] = {&topology->lj_a, &topology->lj_b, &topology->lj_c, &topology->lj14_a,
                               &topology->lj14_b};
    for (size_t k = 0; k < sizeof tables / sizeof *tables; k++)
        TRY(widen_table(tables[k], topology->lj_type_count, error));
    topology->lj_type_count++;
    return BW_OK;
}

int topology_residue_of(const Topology *topology, int atom)
{
    if (topology->residue_count <= 0 || !topology->residue_start)
        return -1;
    int low = 0, high = topology->residue_count;
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        if (topology->residue_start[middle] <= atom)
            low = middle;
        else
            high = middle;
    }
    return low;
}

AtomDescription topology_describe_atom(const Topology *topology, int atom)
{
    AtomDescription description = {""};
    const int named = topology->atom_name && atom >= 0 && atom < topology->atom_count;
    const int residue = named && topology->residue_name ? topology_residue_of(topology, atom) : -1;
    if (residue >= 0)
        (void)snprintf(description.text, sizeof description.text, "atom %d (%.7s of %.7s %d)", atom + 1,
                       topology->atom_name[atom].text, topology->residue_name[residue].text, residue + 1);
    else if (named)
        (void)snprintf(description.text, sizeof description.text, "atom %d (%.7s)", atom + 1,
                       topology->atom_name[atom].text);
    else
        (void)snprintf(description.text, sizeof description.text, "atom %lld", atom + 1LL);
    return description;
}
