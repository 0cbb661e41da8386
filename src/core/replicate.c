#include "core/replicate.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Collects the first failure, so that the arrays can be listed without a test after each. */
typedef struct Copier {
    int copies;
    int atom_count; /* of one copy */
    bw_status status;
    Error *error;
} Copier;

static void *reserve(Copier *copier, size_t count, int copies, size_t extra, size_t size)
{
    if (copier->status != BW_OK)
        return NULL;
    if (count > (INT_MAX - extra) / (size_t)copies) {
        copier->status =
            FAIL(copier->error, BW_ERROR_ARGUMENT,
                 "%d copies of the system have more than %d atoms, terms or exclusions", copies, INT_MAX);
        return NULL;
    }
    void *items = allocate(count * (size_t)copies + extra, size, copier->error);
    if (!items)
        copier->status = BW_ERROR_MEMORY;
    return items;
}

static void *repeat(Copier *copier, const void *items, size_t count, size_t size, int copies)
{
    char *repeated = items ? reserve(copier, count, copies, 0, size) : NULL;
    for (int c = 0; repeated && c < copies; c++)
        memcpy(repeated + (size_t)c * count * size, items, count * size);
    return repeated;
}

/* For items that begin with `arity` atom indices. Sets *total to the new count. */
static void *repeat_terms(Copier *copier, const void *items, int count, size_t size, int arity, int *total)
{
    char *repeated = repeat(copier, items, (size_t)count, size, copier->copies);
    *total = repeated ? count * copier->copies : 0;
    for (int i = 0; i < *total; i++) {
        int *atom = (int *)(void *)(repeated + (size_t)i * size);
        for (int k = 0; k < arity; k++)
            atom[k] += i / count * copier->atom_count;
    }
    return repeated;
}

/* For count + 1 offsets into another array. */
static int *repeat_starts(Copier *copier, const int *start, int count)
{
    int *repeated = start ? reserve(copier, (size_t)count, copier->copies, 1, sizeof(int)) : NULL;
    for (int c = 0; repeated && c < copier->copies; c++)
        for (int i = 0; i <= count; i++)
            repeated[c * count + i] = c * start[count] + start[i];
    return repeated;
}

#define REPEAT(field, count, times) (to->field = repeat(copier, from->field, count, sizeof *to->field, times))

/* Each copy's molecules get numbers of their own. */
static void renumber_molecules(const Topology *from, Topology *to)
{
    int count = 0;
    for (int atom = 0; atom < from->atom_count; atom++)
        if (from->named_molecule[atom] >= count)
            count = from->named_molecule[atom] + 1;
    for (int atom = from->atom_count; atom < to->atom_count; atom++)
        to->named_molecule[atom] = to->named_molecule[atom - from->atom_count] + count;
}

static void repeat_atoms(Copier *copier, const Topology *from, Topology *to)
{
    const size_t atoms = (size_t)from->atom_count;
    const int copies = copier->copies;
#define REPEAT_ATOM_ARRAY(member) REPEAT(member, atoms, copies);
    ATOM_ARRAYS(REPEAT_ATOM_ARRAY)
#undef REPEAT_ATOM_ARRAY
    if (to->named_molecule)
        renumber_molecules(from, to);
    REPEAT(residue_name, (size_t)from->residue_count, copies);
    to->residue_start = repeat_starts(copier, from->residue_start, from->residue_count);
    if (from->exclusion_start) {
        int total = 0;
        to->exclusion =
            repeat_terms(copier, from->exclusion, from->exclusion_start[atoms], sizeof(int), 1, &total);
        to->exclusion_start = repeat_starts(copier, from->exclusion_start, from->atom_count);
    }
}

static void repeat_listed_terms(Copier *copier, const Topology *from, Topology *to)
{
    for (int kind = 0; kind < BONDED_KINDS; kind++) {
        const TermList list = topology_terms(from, kind);
        int total = 0;
        void *terms =
            repeat_terms(copier, list.terms, list.count, list.row->size, list.row->atom_count, &total);
        topology_set_terms(to, kind, terms, total);
    }
}

/* Only the first copy of a steered restraint has its work summed. */
static void repeat_nmr(Copier *copier, const Topology *from, Topology *to)
{
    to->nmr = repeat_terms(copier, from->nmr, from->nmr_count, sizeof *to->nmr, 0, &to->nmr_count);
    to->nmr_member = repeat_terms(copier, from->nmr_member, from->nmr_member_count, sizeof *to->nmr_member, 1,
                                  &to->nmr_member_count);
    if (copier->status != BW_OK)
        return;
    to->nmr_point_count = from->nmr_point_count * copier->copies;
    for (int r = from->nmr_count; r < to->nmr_count; r++) {
        to->nmr[r].first_member += r / from->nmr_count * from->nmr_member_count;
        to->nmr[r].first_point += r / from->nmr_count * from->nmr_point_count;
        to->nmr[r].flags &= ~NMR_STEERED;
    }
    for (int m = from->nmr_member_count; m < to->nmr_member_count; m++)
        to->nmr_member[m].point += m / from->nmr_member_count * from->nmr_point_count;
}

static void copy_tables(Copier *copier, const Topology *from, Topology *to)
{
    const size_t pairs = (size_t)from->lj_type_count * (size_t)from->lj_type_count;
    to->lj_type_count = from->lj_type_count;
    REPEAT(lj_a, pairs, 1);
    REPEAT(lj_b, pairs, 1);
    REPEAT(lj_c, pairs, 1);
    REPEAT(lj14_a, pairs, 1);
    REPEAT(lj14_b, pairs, 1);
    REPEAT(cmap_grid, (size_t)from->cmap_grid_count, 1);
    to->cmap_grid_count = to->cmap_grid ? from->cmap_grid_count : 0;
    for (int m = 0; m < to->cmap_grid_count; m++) {
        const size_t side = (size_t)from->cmap_grid[m].resolution;
        REPEAT(cmap_grid[m].energy, side * side, 1);
    }
}

bw_status topology_replicate(const Topology *from, int copies, Topology *to, Error *error)
{
    memset(to, 0, sizeof *to);
    if (copies < 1 || from->atom_count > INT_MAX / copies)
        return FAIL(error, BW_ERROR_ARGUMENT, "cannot make %d copies of %d atoms; a system has 1 to %d atoms",
                    copies, from->atom_count, INT_MAX);
    if (from->target && copies > 1)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "copies cannot share a target structure; set it after replicating");
    Copier copier = {copies, from->atom_count, BW_OK, error};
    to->atom_count = from->atom_count * copies;
    to->residue_count = from->residue_count * copies;
    memcpy(to->radius_set, from->radius_set, sizeof to->radius_set);
    to->box_kind = from->box_kind;
    to->is_chamber = from->is_chamber;
    to->from_prmtop = from->from_prmtop;
    repeat_atoms(&copier, from, to);
    repeat_listed_terms(&copier, from, to);
    repeat_nmr(&copier, from, to);
    copy_tables(&copier, from, to);
    if (copier.status != BW_OK)
        topology_free(to);
    return copier.status;
}
