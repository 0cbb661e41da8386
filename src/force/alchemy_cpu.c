#include "force/alchemy_cpu.h"

#include <stdlib.h>
#include <string.h>

/* A. Beyond any position that an evaluation takes. */
#define PARKING_DISTANCE 1e10

static int is_periodic(const AlchemyCpu *alchemy)
{
    return alchemy->settings->solvent == SOLVENT_PME;
}

/* Gives the plain topology the charges and types of the common atoms and of one region, which may be 0. */
static void show_region(AlchemyCpu *alchemy, int shown)
{
    const Topology *whole = alchemy->whole;
    for (int atom = 0; atom < whole->atom_count; atom++) {
        const int is_there = whole->ti_region[atom] == 0 || whole->ti_region[atom] == shown;
        alchemy->plain.charge[atom] = is_there ? whole->charge[atom] : 0;
        alchemy->plain.lj_type[atom] = is_there ? whole->lj_type[atom] : whole->lj_type_count;
    }
}

static bw_status set_up_pme(AlchemyCpu *alchemy, Error *error)
{
    const Topology *whole = alchemy->whole;
    const Settings *settings = alchemy->settings;
    for (int side = 0; side < REGIONS; side++) {
        show_region(alchemy, side + 1);
        TRY(ewald_constants(&alchemy->plain, settings, &alchemy->end_constants[side], error));
    }
    for (int k = 0; k < alchemy->perturbed_count; k++) {
        const int atom = alchemy->perturbed[k];
        alchemy->difference.charge[atom] =
            -alchemy_fading_slope(whole->ti_region[atom] - 1) * whole->charge[atom];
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
    made->whole = topology;
    made->settings = settings;
    made->threads = threads;
    made->mixed = made->difference = *topology;
    made->mixed.charge = duplicate(topology->charge, atoms, sizeof(double), error);
    made->difference.charge = allocate(atoms, sizeof(double), error);
    made->perturbed = allocate(atoms, sizeof(int), error);
    made->common = allocate(atoms, sizeof(int), error);
    made->parked = allocate(is_periodic(made) ? 0 : atoms, sizeof(DVec), error);
    made->sums = allocate((size_t)threads->count, sizeof *made->sums, error);
    if (!made->mixed.charge || !made->difference.charge || !made->perturbed || !made->common ||
        !made->parked || !made->sums)
        return BW_ERROR_MEMORY;
    for (int atom = 0; atom < topology->atom_count; atom++)
        if (topology->ti_region[atom])
            made->perturbed[made->perturbed_count++] = atom;
    TRY(topology_copy(topology, &made->plain, error));
    TRY(topology_add_empty_type(&made->plain, error));
    if (is_periodic(made))
        TRY(set_up_pme(made, error));
    show_region(made, 0);
    alchemy_cpu_set_lambdas(made, &settings->alchemy.lambdas);
    return alchemy_cpu_make_sets(made, error);
}

void alchemy_cpu_destroy(AlchemyCpu *alchemy)
{
    if (!alchemy)
        return;
    alchemy_cpu_free_sets(alchemy);
    mesh_free(&alchemy->difference_mesh);
    columns_free(&alchemy->columns);
    topology_free(&alchemy->plain);
    free(alchemy->mixed.charge);
    free(alchemy->difference.charge);
    free(alchemy->perturbed);
    free(alchemy->common);
    free(alchemy->parked);
    free(alchemy->sums);
    free(alchemy);
}

void alchemy_cpu_set_lambdas(AlchemyCpu *alchemy, const Lambdas *lambdas)
{
    const Topology *whole = alchemy->whole;
    const int has_smoothstep = alchemy->settings->alchemy.has_smoothstep;
    alchemy->lambdas = *lambdas;
    const double w = alchemy->progress = alchemy_progress(lambdas->own, has_smoothstep);
    for (int k = 0; k < lambdas->state_count; k++)
        alchemy->state_progress[k] = alchemy_progress(lambdas->state[k], has_smoothstep);
    for (int k = 0; k < alchemy->perturbed_count; k++) {
        const int atom = alchemy->perturbed[k];
        alchemy->mixed.charge[atom] =
            alchemy_cpu_weight(alchemy, whole->ti_region[atom] - 1) * whole->charge[atom];
    }
    const EwaldConstants *end = alchemy->end_constants;
    alchemy->constants = (EwaldConstants){(1 - w) * end[0].self + w * end[1].self,
                                          (1 - w) * end[0].background + w * end[1].background,
                                          (1 - w) * end[0].tail + w * end[1].tail};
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
        if (alchemy->whole->ti_region[atom ? atom[k] : k] == 0)
            alchemy->common[kept++] = atom ? atom[k] : k;
    *count = kept;
    return alchemy->common;
}

const DVec *alchemy_cpu_parked_positions(AlchemyCpu *alchemy)
{
    memcpy(alchemy->parked, alchemy->input.position, (size_t)alchemy->whole->atom_count * sizeof(DVec));
    for (int k = 0; k < alchemy->perturbed_count; k++)
        alchemy->parked[alchemy->perturbed[k]] = dvec(PARKING_DISTANCE + k, 0, 0);
    return alchemy->parked;
}

bw_status alchemy_cpu_add(AlchemyCpu *alchemy, const Shares *shares, Error *error)
{
    const Range grids = shares_own(shares, alchemy->has_difference);
    if (grids.first < grids.end)
        alchemy_cpu_add_difference_grid(alchemy);
    alchemy_cpu_add_sets(alchemy, shares_own(shares, TERM_SETS));
    alchemy_cpu_add_pairs(alchemy, shares_own(shares, alchemy->perturbed_count));
    if (!(alchemy->input.wanted & WANT_ENERGY))
        return BW_OK;
    for (int t = 1; t < alchemy->threads->count; t++)
        sums_merge((Sum *)alchemy->sums, (const Sum *)&alchemy->sums[t], sizeof(AlchemySums) / sizeof(Sum));
    return shares
               ? comm_sum(shares->comm, (int64_t *)alchemy->sums, sizeof(AlchemySums) / sizeof(Fixed), error)
               : BW_OK;
}

/* The second end state's self energy, background and tail less the first's. */
static double constants_slope(const AlchemyCpu *alchemy)
{
    const EwaldConstants *end = alchemy->end_constants;
    if (!is_periodic(alchemy))
        return 0;
    return end[1].self - end[0].self +
           (end[1].background - end[0].background + end[1].tail - end[0].tail) / alchemy->input.cell->volume;
}

void alchemy_cpu_end(AlchemyCpu *alchemy)
{
    if (!(alchemy->input.wanted & WANT_ENERGY))
        return;
    const AlchemySums *sums = alchemy->sums;
    AlchemyReport *report = &alchemy->report;
    const double linear = sum_value(sums->linear) + constants_slope(alchemy);
    const double slope =
        alchemy_progress_slope(alchemy->lambdas.own, alchemy->settings->alchemy.has_smoothstep);
    /* Adding 0 turns -0 into 0. */
    report->soft_lj_dvdl = slope * sum_value(sums->soft_lj) + 0;
    report->soft_coulomb_dvdl = slope * sum_value(sums->soft_coulomb) + 0;
    report->dvdl =
        slope * (linear + sum_value(sums->soft_weight)) + report->soft_lj_dvdl + report->soft_coulomb_dvdl;
    for (int side = 0; side < REGIONS; side++) {
        for (int term = 0; term < ENERGY_TERMS; term++)
            report->unmixed[side][term] = sum_value(sums->unmixed[side][term]);
        for (int kind = 0; kind < NMR_ENERGIES; kind++)
            report->unmixed_nmr[side][kind] = sum_value(sums->unmixed_nmr[side][kind]);
    }
    for (int k = 0; k < alchemy->lambdas.state_count; k++)
        report->change[k] =
            (alchemy->state_progress[k] - alchemy->progress) * linear + sum_value(sums->soft_change[k]);
}
