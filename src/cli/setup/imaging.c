#include "cli/setup/imaging.h"

#include <stdlib.h>
#include <string.h>

#define OCTAHEDRON_ANGLE 109.4712206

bw_status molecules_from_context(const bw_context *context, Molecules *molecules, Error *error)
{
    int64_t atoms = 0, count = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_ATOMS, &atoms, error));
    TRY(bw_context_get_int(context, BW_CONTEXT_MOLECULES, &count, error));
    *molecules = (Molecules){.atom_count = (int)atoms,
                             .count = (int)count,
                             .of_atom = allocate((size_t)atoms, sizeof(int), error),
                             .shift = allocate((size_t)count, sizeof(DVec), error),
                             .members = allocate((size_t)count, sizeof(int), error)};
    if (!molecules->of_atom || !molecules->shift || !molecules->members)
        return BW_ERROR_MEMORY;
    return bw_context_get_molecules(context, molecules->atom_count, molecules->of_atom, error);
}

void molecules_free(Molecules *molecules)
{
    free(molecules->of_atom);
    free(molecules->shift);
    free(molecules->members);
    memset(molecules, 0, sizeof *molecules);
}

void molecules_find_shifts(Molecules *molecules, const Cell *cell, int about_origin, int count,
                           const int *atom, const DVec *vector)
{
    memset(molecules->shift, 0, (size_t)molecules->count * sizeof *molecules->shift);
    memset(molecules->members, 0, (size_t)molecules->count * sizeof *molecules->members);
    for (int i = 0; i < count; i++) {
        const int m = molecules->of_atom[atom ? atom[i] : i];
        molecules->shift[m] = dvec_add(molecules->shift[m], vector[i]);
        molecules->members[m]++;
    }
    for (int m = 0; m < molecules->count; m++) {
        if (molecules->members[m] == 0)
            continue;
        const DVec mean = dvec_scale(molecules->shift[m], 1.0 / molecules->members[m]);
        const DVec s = cell_to_fractional(cell, mean);
        molecules->shift[m] = about_origin
                                  ? cell_to_cartesian(cell, cell_nearest_steps(cell, mean))
                                  : cell_to_cartesian(cell, dvec(-floor(s.x), -floor(s.y), -floor(s.z)));
    }
}

void molecules_wrap(Molecules *molecules, const Cell *cell, const DVec *position, DVec *wrapped)
{
    int is_octahedron = 1;
    for (int d = 0; d < 3; d++)
        is_octahedron &= fabs(cell->angle[d] - OCTAHEDRON_ANGLE) < 0.05;
    molecules_find_shifts(molecules, cell, is_octahedron, molecules->atom_count, NULL, position);
    for (int i = 0; i < molecules->atom_count; i++)
        wrapped[i] = dvec_add(position[i], molecules->shift[molecules->of_atom[i]]);
}
