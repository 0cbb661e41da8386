#include "pme/direct/direct_cpu.h"

#include <stdlib.h>

_Static_assert(CLUSTER_SIZE <= CHAR_BIT, "a byte holds a bit for each atom of a cluster");
_Static_assert(NEIGHBOUR_CAPACITY % PAIR_PADDING == 0, "a full batch needs no padding");

void direct_load_types(Direct *direct, const Settings *settings)
{
    const Topology *topology = direct->topology;
    const size_t types = topology->lj_type_count;
    for (size_t type = 0; type < types; type++)
        direct->type_has_lj[type] = 0;
    for (size_t pair = 0; (settings->terms & TERM_LJ) && pair < types * types; pair++)
        if (topology->lj_a[pair] != 0 || topology->lj_b[pair] != 0 ||
            (topology->lj_c && topology->lj_c[pair] != 0))
            direct->type_has_lj[pair / types] = 1;
}

bw_status direct_init(Direct *direct, const Topology *topology, const Settings *settings, Error *error)
{
    const double cutoff = settings->cutoff, beta = settings->pme.ewald_coefficient;
    const Splitting splitting = splitting_of(settings);
    *direct = (Direct){.topology = topology,
                       .splitting = splitting,
                       .with_coulomb = (settings->terms & TERM_COULOMB) != 0,
                       .constants = {.cutoff2 = cutoff * cutoff,
                                     .beta = beta,
                                     .fit = splitting.is_prolate ? ewald_fit_prolate(&splitting.pairs)
                                                                 : ewald_fit(beta, cutoff),
                                     .switched = settings->force_switch > 0,
                                     .has_r4_term = topology->lj_c != NULL},
                       .kernel = pair_kernel_for(widest_instruction_set())};
    if (direct->constants.switched)
        direct->constants.force_switch = force_switch_between(settings->force_switch, cutoff);

    direct->type_has_lj = allocate(topology->lj_type_count, sizeof *direct->type_has_lj, error);
    if (!direct->type_has_lj)
        return BW_ERROR_MEMORY;
    direct_load_types(direct, settings);
    return columns_init(&direct->columns, topology->atom_count, cutoff, error);
}

void direct_free(Direct *direct)
{
    columns_free(&direct->columns);
    free(direct->type_has_lj);
    *direct = (Direct){0};
}

/* The inputs and the running sums of one work unit. */
typedef struct Unit {
    const Direct *direct;
    Cluster cluster;
    unsigned wanted;
    const unsigned char *skip; /* PairBatch.skip, by sorted index */
    ForceAccumulator *accumulator;
    double coulomb, lj, virial[TENSOR_SIZE];
    int lj_type[NEIGHBOUR_CAPACITY];
    PairBatch batch;
} Unit;

/* Sets, or clears, the bits by which the cluster's atoms skip their exclusions, themselves and earlier sorted
 * indices.
 */
static void mark_skipped(const Direct *direct, Cluster cluster, int set, unsigned char *skip)
{
    const Topology *topology = direct->topology;
    for (int i = 0; i < cluster.count; i++) {
        const int atom = direct->columns.atom[cluster.first + i];
        for (int e = topology->exclusion_start[atom]; e < topology->exclusion_start[atom + 1]; e++) {
            unsigned char *bits = &skip[direct->columns.sorted_index_of[topology->exclusion[e]]];
            *bits = set ? *bits | 1U << i : 0;
        }
        skip[cluster.first + i] = set ? skip[cluster.first + i] | 0xffU << i : 0;
    }
}

static void load_neighbours(Unit *unit)
{
    const Topology *topology = unit->direct->topology;
    PairBatch *batch = &unit->batch;
    Neighbours *neighbours = &batch->neighbours;
    const int count = neighbours->count;
    for (int j = 0; j < count; j++) {
        const int atom = unit->direct->columns.atom[neighbours->sorted_index[j]];
        batch->charge[j] = topology->charge[atom];
        batch->skip[j] = unit->skip[neighbours->sorted_index[j]];
        unit->lj_type[j] = topology->lj_type[atom];
    }
    batch->count = (count + PAIR_PADDING - 1) / PAIR_PADDING * PAIR_PADDING;
    for (int j = count; j < batch->count; j++) {
        neighbours->x[j] = neighbours->y[j] = neighbours->z[j] = batch->charge[j] = 0;
        batch->skip[j] = -1;
        unit->lj_type[j] = 0;
    }
    for (int j = 0; j < batch->count; j++)
        batch->force_x[j] = batch->force_y[j] = batch->force_z[j] = 0;
}

static void load_lj_row(Unit *unit, int type)
{
    const Topology *topology = unit->direct->topology;
    const size_t row = (size_t)type * topology->lj_type_count;
    PairBatch *batch = &unit->batch;
    const double *a = topology->lj_a + row, *b = topology->lj_b + row;
    for (int j = 0; j < batch->count; j++) {
        batch->a[j] = a[unit->lj_type[j]];
        batch->b[j] = b[unit->lj_type[j]];
    }
    for (int j = 0; topology->lj_c && j < batch->count; j++)
        batch->c[j] = topology->lj_c[row + unit->lj_type[j]];
}

static void store_neighbours(Unit *unit)
{
    const PairBatch *batch = &unit->batch;
    const Neighbours *neighbours = &batch->neighbours;
    const int *atom = unit->direct->columns.atom, count = neighbours->count;
    for (int j = 0; j < count; j++)
        accumulate_force(unit->accumulator, atom[neighbours->sorted_index[j]],
                         vec(batch->force_x[j], batch->force_y[j], batch->force_z[j]));
    for (int j = 0; (unit->wanted & WANT_VIRIAL) && j < count; j++)
        virial_add(unit->virial, vec(neighbours->x[j], neighbours->y[j], neighbours->z[j]),
                   vec(batch->force_x[j], batch->force_y[j], batch->force_z[j]));
}

static void interact_with(Neighbours *neighbours, void *context)
{
    Unit *unit = context;
    const Direct *direct = unit->direct;
    load_neighbours(unit);
    int loaded_type = -1;
    for (int i = 0; i < unit->cluster.count; i++) {
        const int sorted_index = unit->cluster.first + i, atom = direct->columns.atom[sorted_index];
        const int type = direct->topology->lj_type[atom];
        PairAtom sums = {.position = vec_between(direct->columns.position[sorted_index], neighbours->centre),
                         .charge = direct->with_coulomb ? direct->topology->charge[atom] : 0,
                         .bit = 1LL << i,
                         .has_lj = direct->type_has_lj[type],
                         .with_energy = (unit->wanted & WANT_ENERGY) != 0};
        if (sums.has_lj && type != loaded_type) {
            load_lj_row(unit, type);
            loaded_type = type;
        }
        direct->kernel(&direct->constants, &sums, &unit->batch);
        accumulate_force(unit->accumulator, atom, sums.force);
        virial_add(unit->virial, sums.position, sums.force);
        unit->coulomb += sums.coulomb;
        unit->lj += sums.lj;
    }
    store_neighbours(unit);
}

void direct_run(const Direct *direct, int cluster, unsigned wanted, unsigned char *scratch,
                ForceAccumulator *accumulator)
{
    Unit unit; /* its arrays are too large to clear each time, and are written before they are read */
    unit.direct = direct;
    unit.cluster = direct->columns.cluster[cluster];
    unit.wanted = wanted;
    unit.skip = scratch;
    unit.accumulator = accumulator;
    unit.coulomb = unit.lj = 0;
    for (int c = 0; c < TENSOR_SIZE; c++)
        unit.virial[c] = 0;

    mark_skipped(direct, unit.cluster, 1, scratch);
    columns_visit(&direct->columns, unit.cluster, &unit.batch.neighbours, interact_with, &unit);
    mark_skipped(direct, unit.cluster, 0, scratch);

    if (wanted & WANT_ENERGY) {
        sum_add(&accumulator->energy[ENERGY_COULOMB], unit.coulomb);
        sum_add(&accumulator->energy[ENERGY_LJ], unit.lj);
    }
    if (wanted & WANT_VIRIAL)
        accumulate_virial(accumulator, unit.virial);
}

/* A pair belongs to its later atom. */
size_t direct_excluded_partners(const Direct *direct, int atom, const int **partner)
{
    const int *start = direct->topology->exclusion_start + atom;
    const size_t listed = direct->with_coulomb ? start[1] - start[0] : 0;
    size_t count = 0;
    *partner = listed > 0 ? direct->topology->exclusion + start[0] : NULL;
    while (count < listed && (*partner)[count] < atom)
        count++;
    return count;
}

void direct_correct_exclusions(const Direct *direct, int first, int end, const DVec *position,
                               const Cell *cell, unsigned wanted, ForceAccumulator *accumulator)
{
    const double *charge = direct->topology->charge;
    double energy = 0, virial[TENSOR_SIZE] = {0};
    for (int i = first; i < end; i++) {
        const int *partner = NULL;
        const size_t partners = direct_excluded_partners(direct, i, &partner);
        for (size_t k = 0; k < partners; k++) {
            const int j = partner[k];
            const DVec apart = dvec_sub(position[i], position[j]);
            const Vec d = vec_between(cell ? cell_nearest_image(cell, apart) : apart, dvec(0, 0, 0));
            const PairTerm term =
                splitting_excluded_term(&direct->splitting, vec_dot(d, d), charge[i] * charge[j]);
            const Vec force = vec_scale(d, term.scale);
            accumulate_force(accumulator, i, force);
            accumulate_force(accumulator, j, vec_scale(force, -1));
            virial_add(virial, d, force);
            energy += term.energy;
        }
    }
    if (wanted & WANT_ENERGY)
        sum_add(&accumulator->energy[ENERGY_COULOMB], energy);
    if (wanted & WANT_VIRIAL)
        accumulate_virial(accumulator, virial);
}
