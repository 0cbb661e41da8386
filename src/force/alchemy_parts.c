#include "force/alchemy_parts.h"

#include <stdlib.h>
#include <string.h>

static void append(AlchemyParts *parts, int region, Mixing mixing, int kind, const void *term)
{
    Topology *topology = &parts->set[2 * (region - 1) + (mixing != MIXING_NONE)];
    const TermList list = topology_terms(topology, kind);
    memcpy(term_at(&list, list.count), term, list.row->size);
    topology_set_terms(topology, kind, list.terms, list.count + 1);
}

/* A pair's two terms may go to different sets. */
static void append_pair14(AlchemyParts *parts, AlchemyClass touched, Pair14 pair)
{
    const int level = parts->settings->alchemy.mixed_soft_terms;
    const Mixing lj = lj14_mixing(touched.soft_atoms, level),
                 coulomb = coulomb14_mixing(touched.soft_atoms, level);
    if (lj != coulomb) {
        append(parts, touched.region, lj, BONDED_PAIR14,
               &(Pair14){{pair.atom[0], pair.atom[1]}, 0, pair.lj_scale});
        pair.lj_scale = 0;
    }
    append(parts, touched.region, coulomb, BONDED_PAIR14, &pair);
}

static AlchemyClass class_of_term(const AlchemyParts *parts, const TermList *list, int index)
{
    return alchemy_class_of(parts->whole, term_atoms(list, index), list->row->atom_count);
}

/* Moves the terms that touch a region from the plain topology to the sets. One that touches a soft atom is
 * whole at every lambda, but for some 1-4 pairs. */
static bw_status share_out(AlchemyParts *parts, int kind, Error *error)
{
    const TermList list = topology_terms(&parts->plain, kind);
    size_t moved = 0;
    for (int index = 0; index < list.count; index++)
        moved += class_of_term(parts, &list, index).region != 0;
    for (int s = 0; s < TERM_SETS; s++) {
        void *terms = allocate(moved, list.row->size, error);
        if (!terms)
            return BW_ERROR_MEMORY;
        topology_set_terms(&parts->set[s], kind, terms, 0);
    }
    int kept = 0;
    for (int index = 0; index < list.count; index++) {
        const AlchemyClass touched = class_of_term(parts, &list, index);
        const void *term = term_at(&list, index);
        if (touched.region == 0)
            memmove(term_at(&list, kept++), term, list.row->size);
        else if (kind == BONDED_PAIR14)
            append_pair14(parts, touched, *(const Pair14 *)term);
        else
            append(parts, touched.region, touched.soft_atoms ? MIXING_NONE : MIXING_LINEAR, kind, term);
    }
    topology_set_terms(&parts->plain, kind, list.terms, kept);
    return BW_OK;
}

static bw_status make_sets(AlchemyParts *parts, Error *error)
{
    for (int s = 0; s < TERM_SETS; s++) {
        parts->set[s] = *parts->whole;
        for (int kind = 0; kind < BONDED_KINDS; kind++)
            topology_set_terms(&parts->set[s], kind, NULL, 0);
    }
    for (int kind = 0; kind < BONDED_RESTRAINT; kind++)
        TRY(share_out(parts, kind, error));
    for (int s = 0; s < TERM_SETS; s++)
        if (parts->set[s].cmap_count == 0)
            parts->set[s].cmap_grid_count = 0;
    return BW_OK;
}

/* Gives the plain topology the charges and types of the common atoms and of one region, which may be 0. */
static void show_region(AlchemyParts *parts, int shown)
{
    const Topology *whole = parts->whole;
    for (int atom = 0; atom < whole->atom_count; atom++) {
        const int is_there = whole->ti_region[atom] == 0 || whole->ti_region[atom] == shown;
        parts->plain.charge[atom] = is_there ? whole->charge[atom] : 0;
        parts->plain.lj_type[atom] = is_there ? whole->lj_type[atom] : whole->lj_type_count;
    }
}

bw_status alchemy_parts_init(AlchemyParts *parts, const Topology *topology, const Settings *settings,
                             Error *error)
{
    parts->whole = topology;
    parts->settings = settings;
    parts->perturbed = allocate((size_t)topology->atom_count, sizeof(int), error);
    if (!parts->perturbed)
        return BW_ERROR_MEMORY;
    for (int atom = 0; atom < topology->atom_count; atom++)
        if (topology->ti_region[atom])
            parts->perturbed[parts->perturbed_count++] = atom;
    TRY(topology_copy(topology, &parts->plain, error));
    TRY(topology_add_empty_type(&parts->plain, error));
    for (int side = 0; settings->solvent == SOLVENT_PME && side < REGIONS; side++) {
        show_region(parts, side + 1);
        TRY(ewald_constants(&parts->plain, settings, &parts->end_constants[side], error));
    }
    show_region(parts, 0);
    alchemy_parts_set_lambdas(parts, &settings->alchemy.lambdas);
    return make_sets(parts, error);
}

void alchemy_parts_free(AlchemyParts *parts)
{
    for (int s = 0; s < TERM_SETS; s++)
        for (int kind = 0; kind < BONDED_KINDS; kind++)
            free(topology_terms(&parts->set[s], kind).terms);
    topology_free(&parts->plain);
    free(parts->perturbed);
}

void alchemy_parts_set_lambdas(AlchemyParts *parts, const Lambdas *lambdas)
{
    const int has_smoothstep = parts->settings->alchemy.has_smoothstep;
    const double w = alchemy_progress(lambdas->own, has_smoothstep);
    const EwaldConstants *end = parts->end_constants;
    parts->weights = (AlchemyWeights){.progress = w,
                                      .progress_slope = alchemy_progress_slope(lambdas->own, has_smoothstep),
                                      .constants = {(1 - w) * end[0].self + w * end[1].self,
                                                    (1 - w) * end[0].background + w * end[1].background,
                                                    (1 - w) * end[0].tail + w * end[1].tail},
                                      .state_count = lambdas->state_count};
    for (int k = 0; k < lambdas->state_count; k++)
        parts->weights.state_progress[k] = alchemy_progress(lambdas->state[k], has_smoothstep);
}

double alchemy_mixed_charge(const AlchemyParts *parts, int atom)
{
    const Topology *whole = parts->whole;
    return (1 - alchemy_fading(parts->weights.progress, whole->ti_region[atom] - 1)) * whole->charge[atom];
}

double alchemy_charge_difference(const AlchemyParts *parts, int atom)
{
    return -alchemy_fading_slope(parts->whole->ti_region[atom] - 1) * parts->whole->charge[atom];
}

/* The second end state's self energy, background and tail less the first's. */
static double constants_slope(const AlchemyParts *parts, double volume)
{
    const EwaldConstants *end = parts->end_constants;
    if (parts->settings->solvent != SOLVENT_PME)
        return 0;
    return end[1].self - end[0].self +
           (end[1].background - end[0].background + end[1].tail - end[0].tail) / volume;
}

void alchemy_write_report(const AlchemyParts *parts, const AlchemySums *sums, double volume,
                          AlchemyReport *report)
{
    const AlchemyWeights *weights = &parts->weights;
    const double linear = sum_value(sums->linear) + constants_slope(parts, volume);
    const double slope = weights->progress_slope;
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
    for (int k = 0; k < weights->state_count; k++)
        report->change[k] =
            (weights->state_progress[k] - weights->progress) * linear + sum_value(sums->soft_change[k]);
}
