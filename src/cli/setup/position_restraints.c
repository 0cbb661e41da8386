/* ntr=1: which atoms are held, how hard, and where. */
#include <stdlib.h>
#include <string.h>

#include "cli/setup/imaging.h"
#include "cli/setup/setup.h"
#include "io/group_input.h"
#include "io/mask.h"

static GroupText group_of(const Mdin *mdin)
{
    return (GroupText){mdin->group_text, strlen(mdin->group_text), mdin->group_line, 0};
}

static bw_status place_in_mdin(const Job *job, const Mdin *mdin, bw_status status, Error *error)
{
    if (status != BW_OK && mdin->restraintmask)
        error_prefix(error, "line %d: restraintmask", mdin_line(mdin, (const void *)&mdin->restraintmask));
    if (status != BW_OK)
        error_prefix(error, "%s", job->path[FILE_MDIN]);
    return status;
}

bw_status restraints_check_syntax(const Job *job, const Mdin *mdin, Error *error)
{
    if (!mdin->ntr || (!mdin->restraintmask && !mdin->group_text))
        return BW_OK;
    const bw_status status =
        mdin->restraintmask ? mask_check(mdin->restraintmask, error) : group_check(group_of(mdin), error);
    return place_in_mdin(job, mdin, status, error);
}

static bw_status select_by_group(const Setup *setup, int atom_count, int *selected, double *weight,
                                 Error *error)
{
    TRY(bw_system_select_group(setup->system, setup->mdin.group_text, setup->mdin.group_line, atom_count,
                               weight, error));
    for (int i = 0; i < atom_count; i++)
        selected[i] = weight[i] >= 0;
    return BW_OK;
}

/* Keeps the selected atoms, packing `weight` in place. */
static bw_status keep_selected(Setup *setup, int atom_count, const int *selected, double *weight,
                               const DVec *reference, Error *error)
{
    size_t count = 0;
    for (int i = 0; i < atom_count; i++)
        count += selected[i] != 0;
    setup->restrained_atom = allocate(count, sizeof(int), error);
    setup->reference = allocate(count, sizeof(DVec), error);
    if (!setup->restrained_atom || !setup->reference)
        return BW_ERROR_MEMORY;
    for (int i = 0; i < atom_count; i++) {
        if (!selected[i])
            continue;
        const int r = setup->restraint_count++;
        const double label[4] = {i, reference[i].x, reference[i].y, reference[i].z};
        setup->restrained_atom[r] = i;
        setup->reference[r] = reference[i];
        weight[r] = weight[i];
        setup->reference_source = restart_checksum(setup->reference_source, label, 4);
    }

    TRY(bw_system_set_restraints(setup->system, setup->restraint_count, setup->restrained_atom, weight,
                                 (const double *)setup->reference, error));
    return bw_system_set_reference_structure(setup->system, atom_count, (const double *)reference, error);
}

/* `reference` is NULL if --check was given no such file; the choice of atoms is then checked alone. */
static bw_status restrain(const Job *job, Setup *setup, int atom_count, const DVec *reference, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    const DVec *position = mdin->mask_from_ref ? reference : setup->start.position;
    if (!position && mdin->restraintmask && strpbrk(mdin->restraintmask, "<>"))
        return BW_OK;
    int *selected = allocate((size_t)atom_count, sizeof *selected, error);
    double *weight = allocate((size_t)atom_count, sizeof *weight, error);
    bw_status status = BW_ERROR_MEMORY;
    for (int i = 0; weight && i < atom_count; i++)
        weight[i] = mdin->restraint_wt;
    if (selected && weight)
        status = mdin->restraintmask
                     ? select_by_mask(setup, mdin->restraintmask, atom_count, position, selected, error)
                     : select_by_group(setup, atom_count, selected, weight, error);
    if (place_in_mdin(job, mdin, status, error) == BW_OK && reference)
        status = keep_selected(setup, atom_count, selected, weight, reference, error);
    free(selected);
    free(weight);
    return status;
}

bw_status restraints_read(const Job *job, Setup *setup, Error *error)
{
    int atom_count = 0;
    Restart reference = {0};
    TRY(bw_system_get_int(setup->system, BW_SYSTEM_ATOMS, &atom_count, error));
    TRY(reference_read(job, setup, "ntr=1", &reference, error));
    const bw_status status = restrain(job, setup, atom_count, reference.position, error);
    restart_free(&reference);
    return status;
}

/* Wrapping can leave a molecule a cell away from its references. Returns how many molecules were. */
static int image_references(const Setup *setup, Molecules *molecules, const Cell *cell, const DVec *position,
                            const DVec *reference, DVec *imaged)
{
    int count = 0;
    for (int r = 0; r < setup->restraint_count; r++)
        imaged[r] = dvec_sub(reference[r], position[setup->restrained_atom[r]]);
    molecules_find_shifts(molecules, cell, 1, setup->restraint_count, setup->restrained_atom, imaged);
    for (int m = 0; m < molecules->count; m++)
        count += dvec_dot(molecules->shift[m], molecules->shift[m]) > 0;
    for (int r = 0; r < setup->restraint_count; r++)
        imaged[r] = dvec_add(reference[r], molecules->shift[molecules->of_atom[setup->restrained_atom[r]]]);
    return count;
}

bw_status restraints_follow(const Setup *setup, bw_context *context, const DVec *position,
                            const DVec *reference, int *molecules_imaged, Error *error)
{
    if (setup->restraint_count == 0 || setup->mdin.ntb == 0)
        return BW_OK;
    double numbers[6] = {0};
    Cell cell = {0};
    TRY(bw_context_get_cell(context, numbers, error));
    (void)cell_init(&cell, numbers, numbers + 3); /* a context's is valid */
    Molecules molecules = {0};
    DVec *imaged = allocate((size_t)setup->restraint_count, sizeof *imaged, error);
    bw_status status = imaged ? molecules_from_context(context, &molecules, error) : BW_ERROR_MEMORY;
    if (status == BW_OK) {
        const int count = image_references(setup, &molecules, &cell, position, reference, imaged);
        if (molecules_imaged)
            *molecules_imaged = count;
        status = bw_context_set_references(context, setup->restraint_count, (const double *)imaged, error);
    }
    molecules_free(&molecules);
    free(imaged);
    return status;
}

/* The engine puts the second of two twins on the first, and the rest of its molecule with it. */
static bw_status refuse_moved_twins(const Setup *setup, bw_context *context, Error *error)
{
    DVec *joined = allocate((size_t)setup->start.atom_count, sizeof *joined, error);
    if (!joined)
        return BW_ERROR_MEMORY;
    bw_status status = bw_context_get_positions(context, setup->start.atom_count, (double *)joined, 0, error);
    for (int r = 0; status == BW_OK && r < setup->restraint_count; r++) {
        const int atom = setup->restrained_atom[r];
        const DVec moved = dvec_sub(joined[atom], setup->start.position[atom]);
        if (dvec_dot(moved, moved) > setup->mdin.cut * setup->mdin.cut)
            status = FAIL(error, BW_ERROR_INPUT,
                          "atom %d is restrained, and lies in another periodic image than the other region. "
                          "Bring timask1 and timask2 together, in the coordinates and in the references.",
                          atom + 1);
    }
    free(joined);
    return status;
}

bw_status restraints_place(Setup *setup, bw_context *context, Error *error)
{
    if (setup->restraint_count == 0 || setup->mdin.ntb == 0)
        return BW_OK;
    if (setup->mdin.icfe)
        TRY(refuse_moved_twins(setup, context, error));
    const Continuation *past = &setup->start.continuation;
    if (setup->start.has_continuation && setup->mdin.ntp > 0 &&
        past->reference_count == setup->restraint_count && past->reference_source == setup->reference_source)
        memcpy(setup->reference, past->reference, (size_t)setup->restraint_count * sizeof(DVec));
    return restraints_follow(setup, context, setup->start.position, setup->reference,
                             &setup->references_imaged, error);
}
