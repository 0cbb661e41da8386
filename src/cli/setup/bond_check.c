#include "cli/setup/bond_check.h"

#include <stdio.h>
#include <stdlib.h>

/* In A beyond the equilibrium length. With a usual force constant, FATAL_STRETCH stores over 2,000 kcal/mol.
 */
#define ODD_STRETCH 1.5
#define FATAL_STRETCH 3.0

typedef struct Bonds {
    int count;
    int (*atom)[2];
    double *k, *length;
} Bonds;

typedef struct Finding {
    int count;
    int worst; /* a bond */
    double distance, stretch;
} Finding;

static bw_status get_bonds(const bw_system *system, Bonds *bonds, Error *error)
{
    TRY(bw_system_get_int(system, BW_SYSTEM_BONDS, &bonds->count, error));
    bonds->atom = allocate((size_t)bonds->count, sizeof *bonds->atom, error);
    bonds->k = allocate((size_t)bonds->count, sizeof *bonds->k, error);
    bonds->length = allocate((size_t)bonds->count, sizeof *bonds->length, error);
    if (!bonds->atom || !bonds->k || !bonds->length)
        return BW_ERROR_MEMORY;
    return bw_system_get_bonds(system, bonds->count, *bonds->atom, bonds->k, bonds->length, NULL, error);
}

static bw_status describe(const bw_system *system, const Bonds *bonds, const Finding *finding, Error *text)
{
    char first[BW_TEXT_SIZE], second[BW_TEXT_SIZE], more[64] = "";
    TRY(bw_system_get_name(system, BW_NAME_ATOM_IN_FULL, bonds->atom[finding->worst][0], first, text));
    TRY(bw_system_get_name(system, BW_NAME_ATOM_IN_FULL, bonds->atom[finding->worst][1], second, text));
    if (finding->count > 1)
        (void)snprintf(more, sizeof more, ", the worst of %d such bonds", finding->count);
    error_set(text, BW_OK, "the bond from %s to %s is %.2f A long instead of %.2f A%s", first, second,
              finding->distance, bonds->length[finding->worst], more);
    return BW_OK;
}

static void find(const Bonds *bonds, const DVec *position, const Cell *cell, Finding *split,
                 Finding *stretched)
{
    for (int b = 0; b < bonds->count; b++) {
        const DVec r = dvec_sub(position[bonds->atom[b][0]], position[bonds->atom[b][1]]);
        const double distance = sqrt(dvec_dot(r, r)), stretch = distance - bonds->length[b];
        if (stretch < ODD_STRETCH || bonds->k[b] == 0)
            continue;
        const DVec image = cell ? cell_nearest_image(cell, r) : r;
        Finding *finding = sqrt(dvec_dot(image, image)) - bonds->length[b] < ODD_STRETCH ? split : stretched;
        if (stretch > finding->stretch)
            *finding = (Finding){finding->count, b, distance, stretch};
        finding->count++;
    }
}

void bond_check(const bw_system *system, const DVec *position, const Cell *cell, const Mdin *mdin,
                int for_dynamics, const char *file, Problems *problems)
{
    Error text = {BW_OK, ""};
    Bonds bonds = {0};
    Finding split = {0}, stretched = {0};
    if (problems_note(problems, get_bonds(system, &bonds, &text), &text))
        find(&bonds, position, cell, &split, &stretched);
    if (split.count && (mdin->ntb == 0 || mdin->ntr) &&
        problems_note(problems, describe(system, &bonds, &split, &text), &text))
        problems_error(problems, file, 0,
                       "%s. The molecule is split across the cell, and must be whole %s: cpptraj's "
                       "\"fiximagedbonds\" joins it.",
                       text.message,
                       mdin->ntb == 0 ? "without periodicity (ntb=0)" : "for restraints (ntr=1)");
    if (stretched.count && problems_note(problems, describe(system, &bonds, &stretched, &text), &text)) {
        if (for_dynamics && stretched.stretch > FATAL_STRETCH)
            problems_error(
                problems, file, 0,
                "%s. Dynamics would blow up. Check that the coordinates belong to this topology and "
                "that no TER card is missing, then minimise.",
                text.message);
        else
            problems_warning(problems, file, 0, "%s", text.message);
    }
    free((void *)bonds.atom);
    free(bonds.k);
    free(bonds.length);
}
