#include "cli/multi/remd_references.h"

#include <stdlib.h>

#include "cli/setup/imaging.h"

static bw_status find_centres(References *references, const Setup *setup, Molecules *molecules,
                              const DVec *structure, const double *mass, Error *error)
{
    DVec *moment = molecules->shift;
    double *total = allocate((size_t)molecules->count, sizeof *total, error);
    if (!total)
        return BW_ERROR_MEMORY;
    for (int i = 0; i < molecules->atom_count; i++) {
        const int m = molecules->of_atom[i];
        moment[m] = dvec_add_scaled(moment[m], structure[i], mass[i]);
        total[m] += mass[i];
    }
    for (int r = 0; r < references->count; r++) {
        const int atom = setup->restrained_atom[r], m = molecules->of_atom[atom];
        references->from_centre[r] = dvec_add_scaled(structure[atom], moment[m], -1 / total[m]);
    }
    free(total);
    return BW_OK;
}

bw_status references_create(References *references, const Run *run, const double *mass, Error *error)
{
    const Setup *setup = &run->setup;
    if (setup->mdin.ntb == 0 || setup->restraint_count == 0)
        return BW_OK;
    const size_t count = (size_t)setup->restraint_count;
    *references = (References){.count = setup->restraint_count,
                               .from_centre = allocate(count, sizeof(DVec), error),
                               .own = allocate(count, sizeof(DVec), error),
                               .moved = allocate(count, sizeof(DVec), error)};
    if (!references->from_centre || !references->own || !references->moved)
        return BW_ERROR_MEMORY;
    if (setup->mdin.ntp == 0) /* then they are never scaled, and need no centres */
        return BW_OK;
    Restart structure = {0};
    Molecules molecules = {0};
    TRY(reference_read(&run->job, setup, "ntr=1", &structure, error));
    bw_status status = molecules_from_context(run->context, &molecules, error);
    if (status == BW_OK)
        status = find_centres(references, setup, &molecules, structure.position, mass, error);
    molecules_free(&molecules);
    restart_free(&structure);
    return status;
}

void references_free(References *references)
{
    free(references->from_centre);
    free(references->own);
    free(references->moved);
}

/* The cells below come from contexts, so they are valid. */

bw_status references_read(References *references, bw_context *context, const double cell[6], Error *error)
{
    if (references->count == 0)
        return BW_OK;
    (void)cell_init(&references->cell, cell, cell + 3);
    return bw_context_get_references(context, references->count, (double *)references->own, error);
}

bw_status references_restore(const References *references, bw_context *context, Error *error)
{
    return references->count == 0 ? BW_OK
                                  : bw_context_set_references(context, references->count,
                                                              (const double *)references->own, error);
}

bw_status references_place(References *references, const Run *run, const double *cell, const DVec *position,
                           Error *error)
{
    const Setup *setup = &run->setup;
    if (references->count == 0)
        return BW_OK;
    /* At constant volume, from the file's, as a run from a restart does. */
    const DVec *from = setup->mdin.ntp > 0 ? references->own : setup->reference;
    if (setup->mdin.ntp > 0 && cell) {
        Cell other = {0};
        (void)cell_init(&other, cell, cell + 3);
        for (int r = 0; r < references->count; r++) {
            const DVec centre = dvec_sub(references->own[r], references->from_centre[r]);
            references->moved[r] =
                dvec_add(cell_to_cartesian(&other, cell_to_fractional(&references->cell, centre)),
                         references->from_centre[r]);
        }
        from = references->moved;
    }
    return restraints_follow(setup, run->context, position, from, NULL, error);
}
