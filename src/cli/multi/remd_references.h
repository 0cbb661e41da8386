/* Under a barostat the references of ntr=1 follow the cell: each molecule of the reference structure keeps
 * the fractional coordinates of its centre of mass. They belong to a Hamiltonian, so in a partner's cell they
 * must stand where the barostat would have brought them, and at the image that the partner's molecules are
 * in. */
#ifndef BW_CLI_MULTI_REMD_REFERENCES_H
#define BW_CLI_MULTI_REMD_REFERENCES_H

#include "cli/run/run.h"
#include "core/cell.h"

typedef struct References {
    int count;         /* 0 without a cell */
    DVec *from_centre; /* of its molecule */
    DVec *own, *moved;
    Cell cell; /* that goes with `own` */
} References;

/* Call references_free whatever the outcome. */
bw_status references_create(References *references, const Run *run, const double *mass, Error *error);
void references_free(References *references);

/* Notes where they stand in the context, whose cell is this one. */
bw_status references_read(References *references, bw_context *context, const double cell[6], Error *error);
/* Moves them from there to a partner's positions, in the context's new cell; `cell` is NULL if that is the
 * same. */
bw_status references_place(References *references, const Run *run, const double *cell, const DVec *position,
                           Error *error);
/* Puts them back bit for bit. */
bw_status references_restore(const References *references, bw_context *context, Error *error);

#endif
