/* The atoms that mdin's masks choose: those that move, those that SHAKE leaves alone, those of a target, and
 * those of alchemy.
 */
#include <stdlib.h>
#include <string.h>

#include "cli/setup/setup.h"
#include "io/file.h"
#include "io/group_input.h"
#include "io/mask.h"

/* A mask of mdin. */
typedef struct MaskKey {
    const char *name;
    char *const *mask;
} MaskKey;

#define MASK_KEY(key) ((MaskKey){#key, &setup->mdin.key})

static bw_status place_in_mdin(const Job *job, const Setup *setup, MaskKey key, bw_status status,
                               Error *error)
{
    if (status != BW_OK)
        error_prefix(error, "%s: line %d: %s", job->path[FILE_MDIN],
                     mdin_line(&setup->mdin, (const void *)key.mask), key.name);
    return status;
}

bw_status select_by_mask(const Setup *setup, const char *mask, int atom_count, const DVec *position,
                         int *selected, Error *error)
{
    TRY(bw_system_select(setup->system, mask, atom_count, (const double *)position, selected, error));
    for (int i = 0; i < atom_count; i++)
        if (selected[i])
            return BW_OK;
    return FAIL(error, BW_ERROR_INPUT,
                "\"%s\" matches no atom. Atoms and residues count from 1 in the prmtop's order, and have the "
                "prmtop's names.",
                mask);
}

/* `selected` starts as zeros, and stays so for a mask that is absent. Without the files for more, --check
 * judges the mask's syntax. */
static bw_status select_atoms(const Job *job, const Setup *setup, MaskKey key, int atom_count, int *selected,
                              Error *error)
{
    const char *mask = *key.mask;
    if (!mask)
        return BW_OK;
    const int can_select = setup->system && (setup->start.position || !strpbrk(mask, "<>"));
    return place_in_mdin(job, setup, key,
                         can_select
                             ? select_by_mask(setup, mask, atom_count, setup->start.position, selected, error)
                             : mask_check(mask, error),
                         error);
}

static bw_status freeze(const Job *job, const Setup *setup, int atom_count, int *flag, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    TRY(select_atoms(job, setup, MASK_KEY(bellymask), atom_count, flag, error));
    if (!mdin->bellymask && mdin->group_text)
        TRY(file_blame(job->path[FILE_MDIN],
                       setup->system ? bw_system_select_plain_group(setup->system, mdin->group_text,
                                                                    mdin->group_line, atom_count, flag, error)
                                     : group_check((GroupText){mdin->group_text, strlen(mdin->group_text),
                                                               mdin->group_line, 1},
                                                   error),
                       error));
    for (int i = 0; i < atom_count; i++)
        flag[i] = !flag[i];
    return setup->system ? bw_system_set_atom_ints(setup->system, BW_ATOM_IS_FROZEN, atom_count, flag, error)
                         : BW_OK;
}

static bw_status free_from_shake(const Job *job, const Setup *setup, int atom_count, int *flag, Error *error)
{
    TRY(select_atoms(job, setup, MASK_KEY(noshakemask), atom_count, flag, error));
    return setup->system
               ? bw_system_set_atom_ints(setup->system, BW_ATOM_IS_UNCONSTRAINED, atom_count, flag, error)
               : BW_OK;
}

static bw_status set_target(const Job *job, const Setup *setup, int atom_count, int *flag, Error *error)
{
    int *is_fitted = flag, *is_counted = flag + atom_count;
    TRY(select_atoms(job, setup, MASK_KEY(tgtfitmask), atom_count, is_fitted, error));
    TRY(select_atoms(job, setup, MASK_KEY(tgtrmsmask), atom_count, is_counted, error));
    Restart target = {0};
    if (!setup->system || !setup->start.position || !setup->mdin.tgtrmsmask)
        return BW_OK;
    TRY(reference_read(job, setup, "itgtmd=1", &target, error));
    const bw_status status =
        target.position ? bw_system_set_target(setup->system, atom_count, (const double *)target.position,
                                               is_fitted, is_counted, error)
                        : BW_OK;
    restart_free(&target);
    return status;
}

/* Refuses the first atom of `key` for which `region` is not `expected`. */
static bw_status require_region(const Job *job, const Setup *setup, MaskKey key, int atom_count,
                                const int *selected, const int *region, int expected, Error *error)
{
    for (int i = 0; i < atom_count; i++) {
        char name[BW_TEXT_SIZE] = "";
        if (!selected[i] || region[i] == expected)
            continue;
        TRY(bw_system_get_name(setup->system, BW_NAME_ATOM_IN_FULL, i, name, error));
        return place_in_mdin(job, setup, key,
                             expected == 0 ? FAIL(error, BW_ERROR_INPUT,
                                                  "%s is in timask1 too. The regions may not overlap; an "
                                                  "atom that both end states share is in neither.",
                                                  name)
                                           : FAIL(error, BW_ERROR_INPUT,
                                                  "%s is not in timask%d, as each of its soft atoms must be.",
                                                  name, expected),
                             error);
    }
    return BW_OK;
}

static bw_status set_regions(const Job *job, const Setup *setup, int atom_count, int *flag, Error *error)
{
    int *region = flag, *is_soft = flag + atom_count, *selected = is_soft + atom_count;
    TRY(select_atoms(job, setup, MASK_KEY(timask1), atom_count, region, error));
    TRY(select_atoms(job, setup, MASK_KEY(timask2), atom_count, selected, error));
    TRY(require_region(job, setup, MASK_KEY(timask2), atom_count, selected, region, 0, error));
    for (int i = 0; i < atom_count; i++)
        region[i] += 2 * selected[i];
    const MaskKey soft_key[] = {MASK_KEY(scmask1), MASK_KEY(scmask2)};
    for (int side = 0; setup->mdin.ifsc && side < 2; side++) {
        memset(selected, 0, (size_t)atom_count * sizeof *selected);
        TRY(select_atoms(job, setup, soft_key[side], atom_count, selected, error));
        TRY(require_region(job, setup, soft_key[side], atom_count, selected, region, side + 1, error));
        for (int i = 0; i < atom_count; i++)
            is_soft[i] |= selected[i];
    }
    if (!setup->system)
        return BW_OK;
    TRY(bw_system_set_atom_ints(setup->system, BW_ATOM_TI_REGION, atom_count, region, error));
    return bw_system_set_atom_ints(setup->system, BW_ATOM_IS_SOFT, atom_count, is_soft, error);
}

static bw_status remove_charges(const Job *job, const Setup *setup, int atom_count, int *flag, Error *error)
{
    TRY(select_atoms(job, setup, MASK_KEY(crgmask), atom_count, flag, error));
    if (!setup->system)
        return BW_OK;
    double *charge = allocate((size_t)atom_count, sizeof *charge, error);
    bw_status status =
        charge ? bw_system_get_atom_reals(setup->system, BW_ATOM_AMBER_CHARGE, atom_count, charge, error)
               : BW_ERROR_MEMORY;
    for (int i = 0; status == BW_OK && i < atom_count; i++)
        charge[i] = flag[i] ? 0 : charge[i];
    if (status == BW_OK)
        status = bw_system_set_atom_reals(setup->system, BW_ATOM_AMBER_CHARGE, atom_count, charge, error);
    free(charge);
    return status;
}

void selections_read(const Job *job, const Setup *setup, int atom_count, Problems *problems)
{
    const Mdin *mdin = &setup->mdin;
    const struct {
        int is_used;
        bw_status (*apply)(const Job *, const Setup *, int atom_count, int *flags, Error *);
    } use[] = {{mdin->ibelly != 0, freeze},
               {mdin->noshakemask && mdin->ntc > 1, free_from_shake},
               {mdin->itgtmd != 0, set_target},
               {mdin->icfe != 0, set_regions},
               {mdin->icfe && mdin->crgmask, remove_charges}};
    for (size_t k = 0; k < sizeof use / sizeof *use; k++) {
        if (!use[k].is_used)
            continue;
        Error error = {BW_OK, ""};
        int *flags = allocate(3 * (size_t)atom_count, sizeof *flags, &error);
        problems_note(problems, flags ? use[k].apply(job, setup, atom_count, flags, &error) : BW_ERROR_MEMORY,
                      &error);
        free(flags);
    }
}

bw_status reference_read(const Job *job, const Setup *setup, const char *user, Restart *reference,
                         Error *error)
{
    RestartExpectation expected = {0, setup->mdin.ntb > 0, UNUSED_ALL_BUT_POSITIONS};
    TRY(bw_system_get_int(setup->system, BW_SYSTEM_ATOMS, &expected.atom_count, error));
    if ((job->check && !job->named[FILE_REFC]) ||
        restart_read(job->path[FILE_REFC], expected, reference, error) == BW_OK)
        return BW_OK;
    error_prefix(error, "%s needs reference coordinates (-ref)", user);
    return error->status;
}
