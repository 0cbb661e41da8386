/* Molecules and their periodic images. */
#ifndef BW_CLI_SETUP_IMAGING_H
#define BW_CLI_SETUP_IMAGING_H

#include "core/cell.h"
#include "core/status.h"

typedef struct Molecules {
    int atom_count, count;
    int *of_atom;
    DVec *shift;  /* per molecule: work space, then the answer of molecules_find_shifts */
    int *members; /* per molecule: work space */
} Molecules;

bw_status molecules_from_context(const bw_context *context, Molecules *molecules, Error *error);
void molecules_free(Molecules *molecules);

/* Takes the mean of `vector` over each molecule's listed atoms (all, if `atom` is NULL), and sets `shift` to
 * the lattice vector that brings it nearest to the origin, or else into the cell that has a corner there. */
void molecules_find_shifts(Molecules *molecules, const Cell *cell, int about_origin, int count,
                           const int *atom, const DVec *vector);

/* iwrap=1, as sander does it: by each molecule's geometric centre, and for a truncated octahedron into that
 * shape about the origin. */
void molecules_wrap(Molecules *molecules, const Cell *cell, const DVec *position, DVec *wrapped);

#endif
