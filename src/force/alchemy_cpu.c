#include "force/alchemy_cpu.h"

#include <stdlib.h>
#include <string.h>

/* A. Beyond any position that an evaluation takes. */
#define PARKING_DISTANCE 1e10

static int is_periodic(const AlchemyCpu *alchemy)
{
    return alchemy->parts.settings->solvent == SOLVENT_PME;
}

static bw_status set_up_pme(AlchemyCpu *alchemy, Error *error)
{
    const Topology *whole = alchemy->parts.whole;
    const Settings *settings = alchemy->parts.settings;
    for (int k = 0; k < alchemy->parts.perturbed_count; k++) {
        const int atom = alchemy->parts.perturbed[k];
        alchemy->difference.charge[atom] = alchemy_charge_difference(&alchemy->parts, atom);
        alchemy->has_difference |= (settings->terms & TERM_COULOMB) && whole->charge[atom] != 0;
    }
    if (alchemy->has_difference)
        TRY(mesh_init(&alchemy->difference_mesh, &alchemy->difference, settings, error));
    return columns_init(&alchemy->columns, whole->atom_count, settings->cutoff, error);
}

bw_status alchemy_cpu_create(const Topology *topology, const Settings *settings, Threads *threads,
                             AlchemyCpu **alchemy, Error *error)
{
    AlchemyCpu *made = *alchemy = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    const size_t atoms = (size_t)topology->atom_count;
    TRY(alchemy_parts_init(&made->parts, topology, settings, error));
    made->threads = threads;
    made->mixed = made->difference = *topology;
    made->mixed.charge = duplicate(topology->charge, atoms, sizeof(double), error);
    made->difference.charge = allocate(atoms, sizeof(double), error);
    made->set_force = allocate(3 * atoms, sizeof(Fixed), error);
    made->common = allocate(atoms, sizeof(int), error);
    made->parked = allocate(is_periodic(made) ? 0 : atoms, sizeof(DVec), error);
    made->sums = allocate((size_t)threads->count, sizeof *made->sums, error);
    if (!made->mixed.charge || !made->difference.charge || !made->set_force || !made->common ||
        !made->parked || !made->sums)
        return BW_ERROR_MEMORY;
    if (is_periodic(made))
        TRY(set_up_pme(made, error));
    alchemy_cpu_set_lambdas(made, &settings->alchemy.lambdas);
    for (int s = 0; s < TERM_SETS; s++)
        TRY(bonded_cpu_create(&made->parts.set[s], settings, &made->set[s], error));
    return BW_OK;
}

void alchemy_cpu_destroy(AlchemyCpu *alchemy)
{
    if (!alchemy)
        return;
    for (int s = 0; s < TERM_SETS; s++)
        bonded_cpu_destroy(alchemy->set[s]);
    mesh_free(&alchemy->difference_mesh);
    columns_free(&alchemy->columns);
    alchemy_parts_free(&alchemy->parts);
    free(alchemy->mixed.charge);
    free(alchemy->difference.charge);
    free(alchemy->set_force);
    free(alchemy->common);
    free(alchemy->parked);
    free(alchemy->sums);
    free(alchemy);
}

void alchemy_cpu_set_lambdas(AlchemyCpu *alchemy, const Lambdas *lambdas)
{
    AlchemyParts *parts = &alchemy->parts;
    alchemy_parts_set_lambdas(parts, lambdas);
    for (int k = 0; k < parts->perturbed_count; k++)
        alchemy->mixed.charge[parts->perturbed[k]] = alchemy_mixed_charge(parts, parts->perturbed[k]);
}

void alchemy_cpu_begin(AlchemyCpu *alchemy, const ForceInput *input, int takes_images)
{
    alchemy->input = *input;
    alchemy->input.cell = is_periodic(alchemy) ? input->cell : NULL;
    alchemy->takes_images = takes_images;
    memset(alchemy->sums, 0, (size_t)alchemy->threads->count * sizeof *alchemy->sums);
}

const int *alchemy_cpu_common_atoms(AlchemyCpu *alchemy, const int *atom, int *count)
{
    int kept = 0;
    for (int k = 0; k < *count; k++)
        if (alchemy->parts.whole->ti_region[atom ? atom[k] : k] == 0)
            alchemy->common[kept++] = atom ? atom[k] : k;
    *count = kept;
    return alchemy->common;
}

const DVec *alchemy_cpu_parked_positions(AlchemyCpu *alchemy)
{
    memcpy(alchemy->parked, alchemy->input.position, (size_t)alchemy->parts.whole->atom_count * sizeof(DVec));
    for (int k = 0; k < alchemy->parts.perturbed_count; k++)
        alchemy->parked[alchemy->parts.perturbed[k]] = dvec(PARKING_DISTANCE + k, 0, 0);
    return alchemy->parked;
}

bw_status alchemy_cpu_add(AlchemyCpu *alchemy, const Shares *shares, Error *error)
{
    const Range grids = shares_own(shares, alchemy->has_difference);
    if (grids.first < grids.end)
        alchemy_cpu_add_difference_grid(alchemy);
    alchemy_cpu_add_sets(alchemy, shares_own(shares, TERM_SETS));
    alchemy_cpu_add_pairs(alchemy, shares_own(shares, alchemy->parts.perturbed_count));
    if (!(alchemy->input.wanted & WANT_ENERGY))
        return BW_OK;
    for (int t = 1; t < alchemy->threads->count; t++)
        sums_merge((Sum *)alchemy->sums, (const Sum *)&alchemy->sums[t], sizeof(AlchemySums) / sizeof(Sum));
    return shares
               ? comm_sum(shares->comm, (int64_t *)alchemy->sums, sizeof(AlchemySums) / sizeof(Fixed), error)
               : BW_OK;
}

void alchemy_cpu_end(AlchemyCpu *alchemy)
{
    const Cell *cell = alchemy->input.cell;
    if (alchemy->input.wanted & WANT_ENERGY)
        alchemy_write_report(&alchemy->parts, alchemy->sums, cell ? cell->volume : 0, &alchemy->report);
}
