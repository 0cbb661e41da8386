/* The listed terms and the positional restraints that touch a region, on the GPU. */
#ifndef BW_FORCE_ALCHEMY_TERMS_CUDA_CUH
#define BW_FORCE_ALCHEMY_TERMS_CUDA_CUH

#include "bonded/terms_cuda.cuh"
#include "force/alchemy_work_cuda.cuh"

/* The sets' entries lie in a row. Each kind of each fills whole warps. */
BW_INLINE int entries_in(const Bonded &set)
{
    return set.end[BONDED_KINDS - 1];
}

DEVICE_INLINE void add_term_energy(const AlchemyWork &work, AlchemyClass touched, int slot, float weight,
                                   float energy)
{
    note_term(work.tables.sums, touched, slot, (double)energy);
    if (energy != 0)
        atomic_sum_add(&block_sums(work.system)->energy[slot], (double)weighed(weight, energy));
}

/* A thread owns a term. */
template <bool SUMS> DEVICE_INLINE void add_listed_term(const AlchemyWork &work, int index)
{
    const AlchemyTables &tables = work.tables;
    int s = 0;
    for (; s < TERM_SETS && index >= entries_in(tables.set[s]); s++)
        index -= entries_in(tables.set[s]);
    if (s == TERM_SETS)
        return;
    const Bonded &set = tables.set[s];
    const BondedTerm term = set.term[index];
    const int kind = bonded_kind_at(set, index), atoms = term.atom.x >= 0 ? listed_atom_count(kind) : 0;
    const float weight = (float)alchemy_weight_of(class_of_set(s), tables.weights->progress);
    int particle[5] = {term.atom.x, term.atom.y, term.atom.z, term.atom.w, __float_as_int(term.parameter.x)};
    BW_UNROLL
    for (int k = 0; k < 5; k++)
        particle[k] = k < atoms ? tables.particle_of[particle[k]] : 0;

    TermForces out = {};
    BW_UNROLL
    for (int k = 1; k < 5; k++)
        if (k < atoms)
            out.place[k] =
                work.takes_images
                    ? vec_add(out.place[k - 1], vector_between(work, particle[k], particle[k - 1], true))
                    : vector_between(work, particle[k], particle[0], false);
    if (atoms > 0)
        evaluate_term(out, set, listed_form(kind), term.parameter);
    float virial[TENSOR_SIZE] = {};
    BW_UNROLL
    for (int k = 0; k < 5; k++)
        if (k < atoms && weight > 0) {
            const Vec force = vec_scale(out.force[k], weight);
            add_force(work.system, particle[k], force);
            add_outer_product(virial, out.place[k], force);
        }
    if (SUMS && work.with_virial)
        add_each_virial(block_sums(work.system), virial, -0.5f);
    if (SUMS && work.with_energy) {
        add_term_energy(work, class_of_set(s), listed_energy(kind), weight, out.energy);
        add_term_energy(work, class_of_set(s), ENERGY_COULOMB_14, weight, out.coulomb);
    }
}

/* A thread owns a restraint, if its particle is at home. */
template <bool SUMS> DEVICE_INLINE void add_restraint(const AlchemyWork &work, int index)
{
    if (index >= work.tables.restraints.count)
        return;
    const PerturbedRestraint restraint = work.tables.restraints.item[index];
    if (!is_home(work.system.home, restraint.particle))
        return;
    const Vec offset =
        vec_between(work.system.position[restraint.particle], work.reference[restraint.number]);
    const PairTerm term = restraint_term(length2_of(offset), restraint.weight);
    const float weight = (float)alchemy_weight_of(restraint.touched, work.tables.weights->progress);
    add_force(work.system, restraint.particle, vec_scale(offset, weight * term.scale));
    if (SUMS && work.with_energy)
        add_term_energy(work, restraint.touched, ENERGY_RESTRAINT, weight, term.energy);
}

#endif
