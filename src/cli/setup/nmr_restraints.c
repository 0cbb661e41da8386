/* nmropt=1: from the &rst namelists to the system's restraints. */
#include <stdlib.h>
#include <string.h>

#include "cli/setup/setup.h"
#include "io/disang.h"

typedef struct Loader {
    Setup *setup;
    int atom_count;
    int *residue; /* per atom */
} Loader;

static int find_atom(void *context, int residue, const char *name)
{
    const Loader *loader = context;
    int atom = 0;
    for (int end = loader->atom_count; atom < end;) {
        const int middle = atom + (end - atom) / 2;
        if (loader->residue[middle] < residue)
            atom = middle + 1;
        else
            end = middle;
    }
    for (char text[BW_TEXT_SIZE] = ""; atom < loader->atom_count && loader->residue[atom] == residue; atom++)
        if (bw_system_get_name(loader->setup->system, BW_NAME_ATOM, atom, text, NULL) == BW_OK &&
            strcmp(text, name) == 0)
            return atom;
    return -1;
}

static bw_status take(void *context, const DisangRestraint *given, Error *error)
{
    Setup *setup = ((Loader *)context)->setup;
    const NmrRestraint *restraint = &given->restraint;
    const int index = setup->nmr_count, of_schedule = restraint->flags & (NMR_GEOMETRIC | NMR_STEERED);
    NmrColumn *columns = realloc(setup->nmr_column, ((size_t)index + 1) * sizeof *columns);
    if (!columns)
        return FAIL(error, BW_ERROR_MEMORY, "out of memory for NMR restraints");
    setup->nmr_column = columns;
    TRY(bw_system_add_nmr_restraint(
        setup->system, (bw_nmr_kind)restraint->kind, given->group_count, given->group_size, given->atom_count,
        given->atom, (const double *)&restraint->well, restraint->flags & ~of_schedule, error));
    columns[setup->nmr_count++] = (NmrColumn){restraint->kind, given->shows_axes};
    if (restraint->kind == NMR_DISTANCE_SUM)
        TRY(bw_system_set_nmr_weights(setup->system, index, given->group_count / 2, restraint->weight,
                                      error));
    return bw_system_schedule_nmr_restraint(setup->system, index, restraint->first_step, restraint->last_step,
                                            restraint->stride, (const double *)&restraint->last_well,
                                            of_schedule, error);
}

void nmr_restraints_read(const Job *job, Setup *setup, Problems *problems)
{
    Error error = {BW_OK, ""};
    int atoms = 0;
    if (!problems_note(problems, bw_system_get_int(setup->system, BW_SYSTEM_ATOMS, &atoms, &error), &error))
        return;
    Loader loader = {setup, atoms, allocate((size_t)atoms, sizeof(int), &error)};
    double *mass = allocate((size_t)atoms, sizeof *mass, &error);
    bw_status status = loader.residue && mass ? BW_OK : BW_ERROR_MEMORY;
    if (status == BW_OK)
        status = bw_system_get_atom_ints(setup->system, BW_ATOM_RESIDUE, atoms, loader.residue, &error);
    if (status == BW_OK)
        status = bw_system_get_atom_reals(setup->system, BW_ATOM_MASS, atoms, mass, &error);
    if (problems_note(problems, status, &error))
        disang_read(&setup->mdin, job->path[FILE_MDIN], &(DisangHost){atoms, mass, &loader, find_atom, take},
                    problems);
    free(loader.residue);
    free(mass);
}
