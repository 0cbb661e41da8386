#include "cli/regress/results.h"

#include <stdlib.h>
#include <string.h>

const char *const TERM_NAME[] = {[BW_ENERGY_BOND] = "BOND",
                                 [BW_ENERGY_ANGLE] = "ANGLE",
                                 [BW_ENERGY_TORSION] = "DIHED",
                                 [BW_ENERGY_UREY_BRADLEY] = "UB",
                                 [BW_ENERGY_IMPROPER] = "IMP",
                                 [BW_ENERGY_CMAP] = "CMAP",
                                 [BW_ENERGY_LJ_14] = "1-4 NB",
                                 [BW_ENERGY_COULOMB_14] = "1-4 EEL",
                                 [BW_ENERGY_LJ] = "VDWAALS",
                                 [BW_ENERGY_COULOMB] = "EELEC",
                                 [BW_ENERGY_GB] = "EGB",
                                 [BW_ENERGY_SURFACE] = "ESURF",
                                 [BW_ENERGY_RESTRAINT] = "RESTRAINT"};
_Static_assert(BW_ENERGY_COUNT == BW_ENERGY_RESTRAINT + 1, "a new term needs a name");

void results_free(Results *results)
{
    free(results->force);
    free(results->born);
    *results = (Results){0};
}

bw_status results_compute(bw_context *context, int has_born_radii, Results *results, Error *error)
{
    int64_t atoms = 0, device = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_ATOMS, &atoms, error));
    TRY(bw_context_get_int(context, BW_CONTEXT_DEVICE, &device, error));
    results_free(results);
    results->source = device < 0 ? "the CPU" : "the GPU";
    results->is_single = device >= 0;
    const bw_status status = bw_context_evaluate(context, BW_WANT_ENERGY, error);
    results->stopped = status == BW_ERROR_UNSTABLE;
    if (!results->stopped) {
        TRY(status);
        results->force = allocate((size_t)atoms, sizeof *results->force, error);
        if (!results->force)
            return BW_ERROR_MEMORY;
        TRY(bw_context_get_forces(context, (int)atoms, &results->force->x, 0, error));
        TRY(bw_context_get_energies(context, BW_ENERGY_COUNT, results->energy, error));
    }
    if (!has_born_radii)
        return BW_OK;
    results->born = allocate((size_t)atoms, sizeof *results->born, error);
    return results->born ? bw_context_get_born_radii(context, (int)atoms, results->born, error)
                         : BW_ERROR_MEMORY;
}

static int same_bytes(const void *first, const void *second, size_t size)
{
    return first && second ? memcmp(first, second, size) == 0 : first == second;
}

int results_have_same_bits(const Results *first, const Results *second, int atom_count)
{
    return same_bytes(first->energy, second->energy, sizeof first->energy) &&
           same_bytes(first->force, second->force, (size_t)atom_count * sizeof *first->force) &&
           same_bytes(first->born, second->born, (size_t)atom_count * sizeof *first->born);
}
