/* The pairs that have a perturbed atom, on the CPU. A work unit is one such atom, with the common atoms and
 * the later atoms of its region. */
#include "force/alchemy_cpu.h"

/* The inputs and the running sums of one work unit. Those of mixed terms are not yet weighed. */
typedef struct Unit {
    const AlchemyCpu *alchemy;
    const Topology *topology;
    ForceAccumulator *accumulator;
    const unsigned char *is_excluded; /* per atom */
    int atom, side, state_count;
    double charge, beta, cutoff2, fading;

    Vec force;
    double virial[TENSOR_SIZE];
    double energy[MIXING_SOFT + 1][ENERGY_TERMS];
    double lj_slope, coulomb_slope;
    double soft_at[MAX_LAMBDA_STATES];
} Unit;

static int is_partner(const Unit *unit, int other)
{
    const int region = unit->topology->ti_region[other];
    return region == 0 || (region == unit->side + 1 && other > unit->atom);
}

static int soft_atoms_with(const Unit *unit, int other)
{
    return atom_is_soft(unit->topology, unit->atom) + atom_is_soft(unit->topology, other);
}

/* The unit's atom less the other. */
static Vec vector_from(const Unit *unit, int other)
{
    const ForceInput *input = &unit->alchemy->input;
    const DVec apart = dvec_sub(input->position[unit->atom], input->position[other]);
    return vec_between(input->cell ? cell_nearest_image(input->cell, apart) : apart, dvec(0, 0, 0));
}

static void push(Unit *unit, int other, Vec between, double scale)
{
    const Vec force = vec_scale(between, scale);
    unit->force = vec_add(unit->force, force);
    accumulate_force(unit->accumulator, other, vec_scale(force, -1));
    virial_add(unit->virial, between, force);
}

/* Counts a term's energy, and returns its share of the pair's force. */
static double count(Unit *unit, Mixing mixing, EnergyTerm slot, PairTerm term)
{
    unit->energy[mixing][slot] += term.energy;
    return (mixing == MIXING_NONE ? 1 : 1 - unit->fading) * term.scale;
}

/* What is left of a pair in the reciprocal sum belongs to the end state. */
static double take_from_grid(Unit *unit, double r2, double charge_product)
{
    return unit->beta > 0 ? count(unit, MIXING_LINEAR, ENERGY_COULOMB,
                                  ewald_excluded_term(r2, charge_product, unit->beta))
                          : 0;
}

static double add_lj(Unit *unit, int other, double r2, Mixing mixing)
{
    const Topology *topology = unit->topology;
    const Settings *settings = unit->alchemy->parts.settings;
    const size_t types =
        (size_t)topology->lj_type[unit->atom] * topology->lj_type_count + topology->lj_type[other];
    const double a = topology->lj_a[types], b = topology->lj_b[types];
    if (!(settings->terms & TERM_LJ) || (a == 0 && b == 0))
        return 0;
    if (mixing != MIXING_SOFT)
        return count(unit, mixing, ENERGY_LJ, lj_term(1 / r2, a, b));
    const double softness = settings->alchemy.lj_softness;
    for (int k = 0; k < unit->state_count; k++)
        unit->soft_at[k] +=
            soft_lj_term(r2, a, b, softness,
                         alchemy_fading(unit->alchemy->parts.weights.state_progress[k], unit->side))
                .term.energy;
    const SoftTerm soft = soft_lj_term(r2, a, b, softness, unit->fading);
    unit->lj_slope += soft.slope;
    return count(unit, mixing, ENERGY_LJ, soft.term);
}

static double add_coulomb(Unit *unit, int other, double r2, Mixing mixing)
{
    const double product = unit->charge * unit->topology->charge[other];
    if (product == 0)
        return 0;
    if (mixing == MIXING_NONE) {
        const double energy = product / sqrt(r2);
        return take_from_grid(unit, r2, product) +
               count(unit, mixing, ENERGY_COULOMB, pair_term(energy, energy / r2));
    }
    if (r2 >= unit->cutoff2)
        return 0;
    if (mixing == MIXING_LINEAR)
        return count(unit, mixing, ENERGY_COULOMB, ewald_direct_term(r2, product, unit->beta));
    const double softness = unit->alchemy->parts.settings->alchemy.coulomb_softness;
    const PairTerm screened = screened_charges(r2, product, unit->beta);
    for (int k = 0; k < unit->state_count; k++)
        unit->soft_at[k] +=
            soft_coulomb_term(r2, screened, softness,
                              alchemy_fading(unit->alchemy->parts.weights.state_progress[k], unit->side))
                .term.energy;
    const SoftTerm soft = soft_coulomb_term(r2, screened, softness, unit->fading);
    unit->coulomb_slope += soft.slope;
    return count(unit, mixing, ENERGY_COULOMB, soft.term);
}

static void add_pair(Unit *unit, int other, Vec between)
{
    const int soft_atoms = soft_atoms_with(unit, other);
    const double r2 = vec_dot(between, between);
    const double lj = add_lj(unit, other, r2, lj_mixing(soft_atoms));
    const double coulomb = add_coulomb(
        unit, other, r2, coulomb_mixing(soft_atoms, unit->alchemy->parts.settings->alchemy.mixed_soft_terms));
    push(unit, other, between, lj + coulomb);
}

static void add_pair_in_range(Unit *unit, int other, Vec between)
{
    if (vec_dot(between, between) < unit->cutoff2 && is_partner(unit, other) && !unit->is_excluded[other] &&
        soft_atoms_with(unit, other) < 2)
        add_pair(unit, other, between);
}

static void add_neighbours(Neighbours *batch, void *context)
{
    Unit *unit = context;
    for (int j = 0; j < batch->count; j++)
        add_pair_in_range(unit, unit->alchemy->columns.atom[batch->sorted_index[j]],
                          vec(-batch->x[j], -batch->y[j], -batch->z[j]));
}

static void add_all_pairs(Unit *unit)
{
    const AlchemyCpu *alchemy = unit->alchemy;
    if (alchemy->input.cell) {
        Neighbours batch; /* too large to clear, and written before it is read */
        columns_visit_point(&alchemy->columns, alchemy->input.position[unit->atom], &batch, add_neighbours,
                            unit);
    }
    for (int other = 0; !alchemy->input.cell && other < unit->topology->atom_count; other++)
        add_pair_in_range(unit, other, vector_from(unit, other));
    /* The unmixed pairs, which join two soft atoms, have no cutoff. */
    for (int k = 0; atom_is_soft(unit->topology, unit->atom) && k < alchemy->parts.perturbed_count; k++) {
        const int other = alchemy->parts.perturbed[k];
        if (is_partner(unit, other) && !unit->is_excluded[other] && atom_is_soft(unit->topology, other))
            add_pair(unit, other, vector_from(unit, other));
    }
}

static void hand_over_energies(const Unit *unit)
{
    const AlchemyCpu *alchemy = unit->alchemy;
    AlchemySums *sums = alchemy_cpu_sums(alchemy);
    const double weight = 1 - unit->fading, slope = alchemy_fading_slope(unit->side);
    double soft = 0;
    for (int term = ENERGY_LJ; term <= ENERGY_COULOMB; term++) {
        const double unmixed = unit->energy[MIXING_NONE][term], linear = unit->energy[MIXING_LINEAR][term];
        sum_add(&unit->accumulator->energy[term], weight * (linear + unit->energy[MIXING_SOFT][term]));
        sum_add(&unit->accumulator->energy[term], unmixed);
        sum_add(&sums->unmixed[unit->side][term], unmixed);
        sum_add(&sums->linear, -slope * linear);
        soft += unit->energy[MIXING_SOFT][term];
    }
    sum_add(&sums->soft_weight, -slope * soft);
    sum_add(&sums->soft_lj, slope * weight * unit->lj_slope);
    sum_add(&sums->soft_coulomb, slope * weight * unit->coulomb_slope);
    for (int k = 0; k < unit->state_count; k++)
        sum_add(&sums->soft_change[k],
                (1 - alchemy_fading(alchemy->parts.weights.state_progress[k], unit->side)) *
                        unit->soft_at[k] -
                    weight * soft);
}

static void run_unit(void *context, int index, Thread *thread)
{
    const AlchemyCpu *alchemy = context;
    const Topology *topology = alchemy->parts.whole;
    const Settings *settings = alchemy->parts.settings;
    const int atom = alchemy->parts.perturbed[index], side = topology->ti_region[atom] - 1;
    const unsigned wanted = alchemy->input.wanted;
    /* Without GB the charges include the dielectric. */
    const double dielectric = settings->solvent == SOLVENT_GB ? settings->gb.solute_dielectric : 1;
    Unit unit = {.alchemy = alchemy,
                 .topology = topology,
                 .accumulator = &thread->accumulator,
                 .is_excluded = thread->scratch,
                 .atom = atom,
                 .side = side,
                 .state_count = wanted & WANT_ENERGY ? alchemy->parts.weights.state_count : 0,
                 .charge = settings->terms & TERM_COULOMB ? topology->charge[atom] / dielectric : 0,
                 .beta = alchemy->input.cell ? settings->pme.ewald_coefficient : 0,
                 .cutoff2 = settings->cutoff * settings->cutoff,
                 .fading = alchemy_fading(alchemy->parts.weights.progress, side)};
    const int *start = topology->exclusion_start + atom;
    for (int e = start[0]; e < start[1]; e++) {
        const int other = topology->exclusion[e];
        thread->scratch[other] = 1;
        if (!is_partner(&unit, other))
            continue;
        const Vec between = vector_from(&unit, other);
        push(&unit, other, between,
             take_from_grid(&unit, vec_dot(between, between), unit.charge * topology->charge[other]));
    }
    add_all_pairs(&unit);
    for (int e = start[0]; e < start[1]; e++)
        thread->scratch[topology->exclusion[e]] = 0;

    accumulate_force(unit.accumulator, atom, unit.force);
    if (wanted & WANT_ENERGY)
        hand_over_energies(&unit);
    if (wanted & WANT_VIRIAL)
        accumulate_virial(unit.accumulator, unit.virial);
}

void alchemy_cpu_add_pairs(AlchemyCpu *alchemy, Range perturbed)
{
    Columns *columns = &alchemy->columns;
    if (alchemy->input.cell && perturbed.first < perturbed.end) {
        columns_begin(columns, alchemy->input.cell);
#pragma omp parallel for schedule(static) num_threads(alchemy->threads->count)
        for (int atom = 0; atom < columns->atom_count; atom++)
            columns_place(columns, atom, alchemy->input.position[atom]);
        columns_sort(columns, NULL, columns->atom_count, (Range){0, 0});
    }
    threads_run(alchemy->threads, perturbed, 1, run_unit, alchemy);
}
