/* The listed terms and the restraints of an alchemical system on the CPU. */
#include "force/alchemy_cpu.h"
#include "force/finish_cpu.h"

static double weight_of(const AlchemyCpu *alchemy, AlchemyClass touched)
{
    return alchemy_weight_of(touched, alchemy->parts.weights.progress);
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
        const AlchemyClass touched = class_of_set(s);
        const double weight = weight_of(alchemy, touched);
        ForceAccumulator own = {.force = alchemy->set_force, .clipped_atom = NO_CLIPPED_ATOM};
        bonded_cpu_run(alchemy->set[s], 0, alchemy->parts.whole->atom_count, input->position,
                       alchemy->takes_images ? input->cell : NULL, input->wanted, &own);
        for (int kind = 0; kind < BONDED_RESTRAINT; kind++) {
            const TermList list = topology_terms(&alchemy->parts.set[s], kind);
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
    const Topology *topology = alchemy->parts.whole;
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
    const Topology *topology = alchemy->parts.whole;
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
