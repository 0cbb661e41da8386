/* The pair loop on the CPU: Coulomb, Lennard-Jones, and GB at fixed Born radii. */
#include "gb/gb_cpu.h"

typedef struct Unit {
    const GbCpu *gb;
    int tile;
    ForceSwitch force_switch;
    TileSums sums;
} Unit;

static void accumulate_born_force(ForceAccumulator *accumulator, int atom, double born_force)
{
    const int is_clipped = !(fabs(born_force) <= FORCE_LIMIT);
    accumulator->born_force[atom] += is_clipped ? 0 : force_to_fixed(born_force);
    if ((is_clipped || force_sum_is_too_large(accumulator->born_force[atom])) &&
        atom < accumulator->clipped_atom)
        accumulator->clipped_atom = atom;
}

/* A bit for each atom of the tile that `atom` excludes. */
static unsigned exclusions_in_tile(const Topology *topology, int atom, int tile)
{
    unsigned mask = 0;
    for (int e = topology->exclusion_start[atom]; e < topology->exclusion_start[atom + 1]; e++)
        if (topology->exclusion[e] / CPU_TILE == tile)
            mask |= 1U << topology->exclusion[e] % CPU_TILE;
    return mask;
}

static inline PairTerm lj_between(const Unit *unit, int i, int j, double inverse_r)
{
    const Topology *topology = unit->gb->topology;
    const size_t entry = (size_t)topology->lj_type[i] * topology->lj_type_count + topology->lj_type[j];
    const double a = topology->lj_a[entry], b = topology->lj_b[entry], inverse_r2 = inverse_r * inverse_r;
    const PairTerm term = unit->gb->settings->force_switch > 0
                              ? lj_switched_term(inverse_r, a, b, unit->force_switch)
                              : lj_term(inverse_r2, a, b);
    return topology->lj_c ? pair_term_add(term, lj_r4_term(inverse_r2, topology->lj_c[entry])) : term;
}

/* Atom j with the atoms of the unit's tile that come before `end`. */
static void add_pairs_with(Unit *unit, int j, int end, ForceAccumulator *accumulator)
{
    const GbCpu *gb = unit->gb;
    const GbModel *model = &gb->model;
    const double *charge = gb->topology->charge;
    const double charge_j = charge[j] * model->charge_scale * model->charge_scale * gb->alpb.charge_factor;
    const double cutoff2 = gb->pair_cutoff * gb->pair_cutoff;
    const unsigned excluded = exclusions_in_tile(gb->topology, j, unit->tile);
    Vec force = vec(0, 0, 0);
    double born_force = 0;
    for (int i = unit->tile * CPU_TILE, slot = 0; i < end; i++, slot++) {
        const Vec between = vec_between(gb->position[i], gb->position[j]);
        const double r2 = vec_dot(between, between), qq = charge[i] * charge_j;
        if (r2 > cutoff2)
            continue;
        double scale = 0;
        if (!(excluded >> slot & 1)) {
            const double inverse_r = real_rsqrt(r2);
            const double coulomb = model->has_coulomb ? qq * inverse_r : 0;
            const PairTerm lj = model->has_lj ? lj_between(unit, i, j, inverse_r) : pair_term(0, 0);
            unit->sums.coulomb += coulomb;
            unit->sums.lj += lj.energy;
            scale = coulomb * inverse_r * inverse_r + lj.scale;
        }
        if (model->has_born_radii) {
            const GbPair pair = gb_cpu_pair(gb, r2, qq, gb->born[i] * gb->born[j]);
            unit->sums.solvation += pair.term.energy;
            scale += pair.term.scale;
            unit->sums.born_force[slot] += pair.born_force;
            born_force += pair.born_force;
        }
        scale *= r2 > SLOW_DISTANCE * SLOW_DISTANCE ? gb->slow_weight : 1;
        unit->sums.force[slot] = vec_add_scaled(unit->sums.force[slot], between, scale);
        force = vec_add_scaled(force, between, -scale);
    }
    accumulate_force(accumulator, j, force);
    accumulate_born_force(accumulator, j, born_force);
}

static void add_self_term(Unit *unit, int atom)
{
    const GbCpu *gb = unit->gb;
    const double charge = gb->topology->charge[atom] * gb->model.charge_scale, born = gb->born[atom];
    const GbPair self = gb_cpu_pair(gb, 0, charge * charge * gb->alpb.charge_factor, born * born);
    unit->sums.solvation += self.term.energy / 2;
    unit->sums.born_force[atom % CPU_TILE] += self.born_force;
}

void gb_energy_pass(GbCpu *gb, int tile, ForceAccumulator *accumulator)
{
    const Settings *settings = gb->settings;
    Unit unit = {.gb = gb, .tile = tile};
    if (settings->force_switch > 0)
        unit.force_switch = force_switch_between(settings->force_switch, settings->cutoff);
    for (int place = tile; place < half_ring_end(gb, tile); place++) {
        const int other = tile_at(gb, place);
        if (tiles_within(gb, tile, other, gb->pair_cutoff))
            for (int j = other * CPU_TILE; j < tile_end(gb, other); j++)
                add_pairs_with(&unit, j, other == tile ? j : tile_end(gb, tile), accumulator);
    }

    for (int i = tile * CPU_TILE; i < tile_end(gb, tile); i++) {
        if (gb->model.has_born_radii)
            add_self_term(&unit, i);
        accumulate_force(accumulator, i, unit.sums.force[i % CPU_TILE]);
        accumulate_born_force(accumulator, i, unit.sums.born_force[i % CPU_TILE]);
    }
    sum_add(&accumulator->energy[ENERGY_COULOMB], unit.sums.coulomb);
    sum_add(&accumulator->energy[ENERGY_LJ], unit.sums.lj);
    sum_add(&accumulator->energy[ENERGY_GB], unit.sums.solvation);
}
