/* The listed terms and the restraints of an alchemical system on the CPU. One that touches a soft atom is
 * whole at every lambda, but for some 1-4 pairs. Any other in a region is weighed with its end state. */
#include <stdlib.h>
#include <string.h>

#include "force/alchemy_cpu.h"
#include "force/finish_cpu.h"

static void append(AlchemyCpu *alchemy, int region, Mixing mixing, int kind, const void *term)
{
    Topology *topology = &alchemy->set[2 * (region - 1) + (mixing != MIXING_NONE)].topology;
    const TermList list = topology_terms(topology, kind);
    memcpy(term_at(&list, list.count), term, list.row->size);
    topology_set_terms(topology, kind, list.terms, list.count + 1);
}

/* A pair's two terms may go to different sets. */
static void append_pair14(AlchemyCpu *alchemy, AlchemyClass touched, Pair14 pair)
{
    const int level = alchemy->settings->alchemy.mixed_soft_terms;
    const Mixing lj = lj14_mixing(touched.soft_atoms, level),
                 coulomb = coulomb14_mixing(touched.soft_atoms, level);
    if (lj != coulomb) {
        append(alchemy, touched.region, lj, BONDED_PAIR14,
               &(Pair14){{pair.atom[0], pair.atom[1]}, 0, pair.lj_scale});
        pair.lj_scale = 0;
    }
    append(alchemy, touched.region, coulomb, BONDED_PAIR14, &pair);
}

static AlchemyClass class_of_term(const AlchemyCpu *alchemy, const TermList *list, int index)
{
    return alchemy_class_of(alchemy->whole, term_atoms(list, index), list->row->atom_count);
}

static bw_status share_out(AlchemyCpu *alchemy, int kind, Error *error)
{
    const TermList list = topology_terms(&alchemy->plain, kind);
    size_t moved = 0;
    for (int index = 0; index < list.count; index++)
        moved += class_of_term(alchemy, &list, index).region != 0;
    for (int s = 0; s < TERM_SETS; s++) {
        void *terms = allocate(moved, list.row->size, error);
        if (!terms)
            return BW_ERROR_MEMORY;
        topology_set_terms(&alchemy->set[s].topology, kind, terms, 0);
    }
    int kept = 0;
    for (int index = 0; index < list.count; index++) {
        const AlchemyClass touched = class_of_term(alchemy, &list, index);
        const void *term = term_at(&list, index);
        if (touched.region == 0)
            memmove(term_at(&list, kept++), term, list.row->size);
        else if (kind == BONDED_PAIR14)
            append_pair14(alchemy, touched, *(const Pair14 *)term);
        else
            append(alchemy, touched.region, touched.soft_atoms ? MIXING_NONE : MIXING_LINEAR, kind, term);
    }
    topology_set_terms(&alchemy->plain, kind, list.terms, kept);
    return BW_OK;
}

bw_status alchemy_cpu_make_sets(AlchemyCpu *alchemy, Error *error)
{
    for (int s = 0; s < TERM_SETS; s++) {
        alchemy->set[s].topology = *alchemy->whole;
        for (int kind = 0; kind < BONDED_KINDS; kind++)
            topology_set_terms(&alchemy->set[s].topology, kind, NULL, 0);
    }
    for (int kind = 0; kind < BONDED_RESTRAINT; kind++)
        TRY(share_out(alchemy, kind, error));
    for (TermSet *set = alchemy->set; set < alchemy->set + TERM_SETS; set++) {
        if (set->topology.cmap_count == 0)
            set->topology.cmap_grid_count = 0;
        TRY(bonded_cpu_create(&set->topology, alchemy->settings, &set->bonded, error));
    }
    alchemy->set_force = allocate(3 * (size_t)alchemy->whole->atom_count, sizeof(Fixed), error);
    return alchemy->set_force ? BW_OK : BW_ERROR_MEMORY;
}

void alchemy_cpu_free_sets(AlchemyCpu *alchemy)
{
    for (int s = 0; s < TERM_SETS; s++) {
        bonded_cpu_destroy(alchemy->set[s].bonded);
        for (int kind = 0; kind < BONDED_KINDS; kind++)
            free(topology_terms(&alchemy->set[s].topology, kind).terms);
    }
    free(alchemy->set_force);
}

static double weight_of(const AlchemyCpu *alchemy, AlchemyClass touched)
{
    return touched.region == 0 || touched.soft_atoms ? 1 : alchemy_cpu_weight(alchemy, touched.region - 1);
}

/* Notes a term's energy for the report, and returns its share of U. */
static double count(const AlchemyCpu *alchemy, AlchemyClass touched, int slot, double energy)
{
    const int side = touched.region - 1;
    if (touched.soft_atoms)
        sum_add(&alchemy->sums->unmixed[side][slot], energy);
    else if (touched.region)
        sum_add(&alchemy->sums->linear, -alchemy_fading_slope(side) * energy);
    return weight_of(alchemy, touched) * energy;
}

static void move_forces(const TermList *list, double weight, ForceAccumulator *from, ForceAccumulator *to)
{
    for (int index = 0; index < list->count; index++)
        for (int k = 0; k < list->row->atom_count; k++) {
            const int atom = term_atoms(list, index)[k];
            Fixed *force = from->force + 3 * (size_t)atom;
            if (force[0] | force[1] | force[2])
                accumulate_force(to, atom, vec_scale(accumulated_force(from, atom), weight));
            force[0] = force[1] = force[2] = 0;
        }
}

void alchemy_cpu_add_sets(AlchemyCpu *alchemy, Range sets)
{
    const ForceInput *input = &alchemy->input;
    ForceAccumulator *total = threads_total(alchemy->threads);
    for (int s = sets.first; s < sets.end; s++) {
        const AlchemyClass touched = {s / 2 + 1, s % 2 == 0};
        const double weight = weight_of(alchemy, touched);
        ForceAccumulator own = {.force = alchemy->set_force, .clipped_atom = NO_CLIPPED_ATOM};
        bonded_cpu_run(alchemy->set[s].bonded, 0, alchemy->whole->atom_count, input->position,
                       alchemy->takes_images ? input->cell : NULL, input->wanted, &own);
        for (int kind = 0; kind < BONDED_RESTRAINT; kind++) {
            const TermList list = topology_terms(&alchemy->set[s].topology, kind);
            move_forces(&list, weight, &own, total);
        }
        for (int term = 0; term < ENERGY_TERMS; term++)
            sum_add(&total->energy[term], count(alchemy, touched, term, sum_value(own.energy[term])));
        for (int c = 0; c < TENSOR_SIZE; c++)
            sum_add(&total->virial[c], weight * sum_value(own.virial[c]));
        if (weight > 0 && own.clipped_atom < total->clipped_atom)
            total->clipped_atom = own.clipped_atom;
    }
}

void alchemy_cpu_add_restraints(AlchemyCpu *alchemy)
{
    const Topology *topology = alchemy->whole;
    const ForceInput *input = &alchemy->input;
    ForceAccumulator *total = threads_total(alchemy->threads);
    for (int r = 0; r < topology->restraint_count; r++) {
        const Restraint *restraint = &topology->restraint[r];
        const AlchemyClass touched = alchemy_class_of(topology, &restraint->atom, 1);
        const Vec d = vec_between(input->position[restraint->atom],
                                  input->reference ? input->reference[r] : restraint->reference);
        const PairTerm term = restraint_term(vec_dot(d, d), restraint->weight);
        sum_add(&total->energy[ENERGY_RESTRAINT], count(alchemy, touched, ENERGY_RESTRAINT, term.energy));
        accumulate_force(total, restraint->atom, vec_scale(d, weight_of(alchemy, touched) * term.scale));
    }
    twins_hand_over(topology, total);
}

void alchemy_cpu_add_nmr(AlchemyCpu *alchemy, const NmrTerms *terms, double energy[NMR_ENERGIES])
{
    const Topology *topology = alchemy->whole;
    ForceAccumulator *total = threads_total(alchemy->threads);
    for (int r = 0; r < terms->count; r++) {
        const NmrRestraint *restraint = &terms->restraint[r];
        const AlchemyClass touched = alchemy_class_of_nmr(topology, r);
        const int kind = nmr_energy_slot(restraint->kind);
        const double whole = nmr_evaluate(terms, r, alchemy->input.step, alchemy->input.recording);
        energy[kind] += sum_value(sum_term(count(alchemy, touched, ENERGY_RESTRAINT, whole)));
        if (touched.soft_atoms)
            sum_add(&alchemy->sums->unmixed_nmr[touched.region - 1][kind], whole);
        for (int p = restraint->first_point; p < restraint->first_point + restraint->point_count; p++)
            terms->force[p] = dvec_scale(terms->force[p], weight_of(alchemy, touched));
    }
    for (int m = 0; m < topology->nmr_member_count; m++)
        accumulate_force(total, terms->member[m].atom, nmr_member_force(terms, terms->member[m]));
    twins_hand_over(topology, total);
}
