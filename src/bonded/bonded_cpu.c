#include "bonded/bonded_cpu.h"

#include <stdlib.h>

#include "bonded/bonded_math.h"
#include "bonded/cmap.h"

typedef struct Phase {
    double cosine, sine;
} Phase;

typedef struct Term {
    int kind, index;
} Term;

/* Where an atom's terms and partners begin. They end where the next atom's begin. */
typedef struct Start {
    size_t term, partner;
} Start;

struct BondedCpu {
    const Topology *topology;
    double coulomb_factor; /* 1 over GB's solute dielectric */
    TermList list[BONDED_KINDS];
    Phase *phase[BONDED_KINDS]; /* per term of FORM_TORSION */
    double **patches;           /* per CMAP grid */
    Start *start;               /* per atom, and one more */
    Term *term;
    int *partner;
};

/* The inputs and the running sums of one work unit. */
typedef struct Unit {
    const BondedCpu *bonded;
    const Topology *topology;
    const DVec *position;
    const int *imaged_atom; /* of the present term, if it takes nearest images; else NULL */
    DVec image[5];
    ForceAccumulator *accumulator;
    double energy[ENERGY_TERMS];
    double virial[TENSOR_SIZE];
} Unit;

static void take_images(Unit *unit, const Cell *cell, Term term)
{
    const TermList *list = &unit->bonded->list[term.kind];
    const int *atom = unit->imaged_atom = term_atoms(list, term.index);
    unit->image[0] = unit->position[atom[0]];
    for (int k = 1; k < list->row->atom_count; k++)
        unit->image[k] = cell_image_near(cell, unit->position[atom[k]], unit->image[k - 1]);
}

static DVec image_of(const Unit *unit, int atom)
{
    int k = 0;
    while (unit->imaged_atom[k] != atom)
        k++;
    return unit->image[k];
}

static Vec arm(const Unit *unit, int from, int to)
{
    if (unit->imaged_atom)
        return vec_between(image_of(unit, to), image_of(unit, from));
    return vec_between(unit->position[to], unit->position[from]);
}

/* Applies a force to `atom`, and the opposite force to `pivot`. */
static void push(Unit *unit, int atom, int pivot, Vec force)
{
    accumulate_force(unit->accumulator, atom, force);
    accumulate_force(unit->accumulator, pivot, vec_scale(force, -1));
    virial_add(unit->virial, arm(unit, pivot, atom), force);
}

/* The evaluators, one for each form, apply the forces and return the energy. */

static double add_bond(Unit *unit, const Bond *bond)
{
    const Vec d = arm(unit, bond->atom[1], bond->atom[0]);
    const PairTerm term = bond_term(vec_dot(d, d), bond->k, bond->length);
    push(unit, bond->atom[0], bond->atom[1], vec_scale(d, term.scale));
    return term.energy;
}

static double add_angle(Unit *unit, const Angle *angle)
{
    const int *atom = angle->atom;
    const AngleTerm term =
        angle_term(arm(unit, atom[1], atom[0]), arm(unit, atom[1], atom[2]), angle->k, angle->angle);
    push(unit, atom[0], atom[1], term.first);
    push(unit, atom[2], atom[1], term.last);
    return term.energy;
}

static Dihedral dihedral_at(const Unit *unit, const int *atom)
{
    return dihedral_of(arm(unit, atom[0], atom[1]), arm(unit, atom[1], atom[2]), arm(unit, atom[2], atom[3]));
}

static void twist(Unit *unit, const int *atom, const Dihedral *dihedral, double torque)
{
    for (int i = 1; i < 4; i++)
        push(unit, atom[i], atom[0], vec_scale(dihedral->gradient[i], torque));
}

static double add_torsion(Unit *unit, const Torsion *torsion, Phase phase)
{
    const Dihedral dihedral = dihedral_at(unit, torsion->atom);
    const TorsionTerm term =
        torsion_term(dihedral, torsion->periodicity, torsion->k, phase.cosine, phase.sine);
    twist(unit, torsion->atom, &dihedral, term.torque);
    return term.energy;
}

static double add_improper(Unit *unit, const Improper *improper)
{
    const Dihedral dihedral = dihedral_at(unit, improper->atom);
    const TorsionTerm term = improper_term(dihedral, improper->k, improper->angle);
    twist(unit, improper->atom, &dihedral, term.torque);
    return term.energy;
}

static double add_cmap(Unit *unit, const Cmap *cmap)
{
    const Dihedral phi = dihedral_at(unit, cmap->atom), psi = dihedral_at(unit, cmap->atom + 1);
    const CmapTerm term = cmap_term(phi, psi, unit->bonded->patches[cmap->map],
                                    unit->topology->cmap_grid[cmap->map].resolution);
    twist(unit, cmap->atom, &phi, term.phi_torque);
    twist(unit, cmap->atom + 1, &psi, term.psi_torque);
    return term.energy;
}

/* Returns the Lennard-Jones energy, and adds the Coulomb energy itself. */
static double add_pair14(Unit *unit, const Pair14 *pair)
{
    const Topology *topology = unit->topology;
    const int i = pair->atom[0], j = pair->atom[1];
    const size_t types = (size_t)topology->lj_type[i] * topology->lj_type_count + topology->lj_type[j];
    const double a = (topology->lj14_a ? topology->lj14_a : topology->lj_a)[types] * pair->lj_scale;
    const double b = (topology->lj14_b ? topology->lj14_b : topology->lj_b)[types] * pair->lj_scale;
    const double charge_product =
        topology->charge[i] * topology->charge[j] * pair->coulomb_scale * unit->bonded->coulomb_factor;
    const Vec d = arm(unit, j, i);
    const Pair14Term term = pair14_term(vec_dot(d, d), charge_product, a, b);
    /* When the atoms coincide, an infinite attraction must not cancel the infinite repulsion. */
    unit->energy[ENERGY_COULOMB_14] += isfinite(term.coulomb) ? term.coulomb : 0;
    push(unit, i, j, vec_scale(d, term.scale));
    return term.lj;
}

static inline __attribute__((always_inline)) double add_term(Unit *unit, Term which)
{
    const TermList *list = &unit->bonded->list[which.kind];
    const void *term = term_at(list, which.index);
    switch (list->row->form) {
    case FORM_BOND:
        return add_bond(unit, term);
    case FORM_ANGLE:
        return add_angle(unit, term);
    case FORM_TORSION:
        return add_torsion(unit, term, unit->bonded->phase[which.kind][which.index]);
    case FORM_IMPROPER:
        return add_improper(unit, term);
    case FORM_PAIR14:
        return add_pair14(unit, term);
    case FORM_CMAP:
        return add_cmap(unit, term);
    case FORM_RESTRAINT: /* see restraints_add */
        break;
    }
    return 0;
}

void bonded_cpu_run(const BondedCpu *bonded, int first, int end, const DVec *position, const Cell *cell,
                    unsigned wanted, ForceAccumulator *accumulator)
{
    if (bonded->start[first].term == bonded->start[end].term)
        return;
    Unit sums = {
        .bonded = bonded, .topology = bonded->topology, .position = position, .accumulator = accumulator};
    for (size_t t = bonded->start[first].term; t < bonded->start[end].term; t++) {
        if (cell)
            take_images(&sums, cell, bonded->term[t]);
        const double energy = add_term(&sums, bonded->term[t]);
        sums.energy[LISTED_TERM[bonded->term[t].kind].energy] += energy;
    }
    for (int term = 0; (wanted & WANT_ENERGY) && term < ENERGY_TERMS; term++)
        if (sums.energy[term] != 0)
            sum_add(&accumulator->energy[term], sums.energy[term]);
    if (wanted & WANT_VIRIAL)
        accumulate_virial(accumulator, sums.virial);
}

void bonded_cpu_term(const BondedCpu *bonded, int kind, int index, const DVec *position, const Cell *cell,
                     ForceAccumulator *accumulator, double energy[ENERGY_TERMS])
{
    Unit sums = {
        .bonded = bonded, .topology = bonded->topology, .position = position, .accumulator = accumulator};
    if (cell)
        take_images(&sums, cell, (Term){kind, index});
    sums.energy[LISTED_TERM[kind].energy] = add_term(&sums, (Term){kind, index});
    for (int term = 0; term < ENERGY_TERMS; term++)
        energy[term] = sums.energy[term];
}

size_t bonded_cpu_partners(const BondedCpu *bonded, int first, int end, const int **partner)
{
    *partner = bonded->partner + bonded->start[first].partner;
    return bonded->start[end].partner - bonded->start[first].partner;
}

void restraints_add(const Topology *topology, Home home, const DVec *position, const DVec *reference,
                    ForceAccumulator *accumulator)
{
    for (int r = 0; r < topology->restraint_count; r++) {
        const Restraint *restraint = &topology->restraint[r];
        if (!is_home(home, restraint->atom))
            continue;
        const Vec d = vec_between(position[restraint->atom], reference ? reference[r] : restraint->reference);
        const PairTerm term = restraint_term(vec_dot(d, d), restraint->weight);
        sum_add(&accumulator->energy[ENERGY_RESTRAINT], term.energy);
        accumulate_force(accumulator, restraint->atom, vec_scale(d, term.scale));
    }
}

/* An atom's torsions come first, then the other kinds in the table's order. This fixes how the virial rounds.
 */
static int kind_in_turn(int turn)
{
    return turn == 0 ? BONDED_TORSION : turn - (turn <= BONDED_TORSION);
}

/* Sorts the terms by their first atoms. */
static bw_status index_terms(BondedCpu *bonded, Error *error)
{
    const Topology *topology = bonded->topology;
    const TermList *list = bonded->list;
    Start *start = bonded->start = allocate((size_t)topology->atom_count + 1, sizeof *start, error);
    if (!start)
        return BW_ERROR_MEMORY;
    for (int kind = 0; kind < BONDED_RESTRAINT; kind++)
        for (int index = 0; index < list[kind].count; index++) {
            Start *own = &start[term_atoms(&list[kind], index)[0]];
            own->term++;
            own->partner += list[kind].row->atom_count - 1;
        }
    for (int atom = 0; atom < topology->atom_count; atom++) {
        start[atom + 1].term += start[atom].term;
        start[atom + 1].partner += start[atom].partner;
    }
    bonded->term = allocate(start[topology->atom_count].term, sizeof *bonded->term, error);
    bonded->partner = allocate(start[topology->atom_count].partner, sizeof *bonded->partner, error);
    if (!bonded->term || !bonded->partner)
        return BW_ERROR_MEMORY;
    for (int turn = BONDED_RESTRAINT - 1; turn >= 0; turn--) {
        const int kind = kind_in_turn(turn);
        for (int index = list[kind].count - 1; index >= 0; index--) {
            const int *atom = term_atoms(&list[kind], index);
            bonded->term[--start[atom[0]].term] = (Term){kind, index};
            for (int k = 1; k < list[kind].row->atom_count; k++)
                bonded->partner[--start[atom[0]].partner] = atom[k];
        }
    }
    return BW_OK;
}

static bw_status build_phases(const TermList *list, Phase **phase, Error *error)
{
    *phase = allocate(list->count, sizeof **phase, error);
    if (!*phase)
        return BW_ERROR_MEMORY;
    for (int t = 0; t < list->count; t++) {
        const Torsion *torsion = term_at(list, t);
        (*phase)[t] = (Phase){cos(torsion->phase), sin(torsion->phase)};
    }
    return BW_OK;
}

static bw_status build_tables(BondedCpu *bonded, Error *error)
{
    const Topology *topology = bonded->topology;
    for (int kind = 0; kind < BONDED_KINDS; kind++) {
        bonded->list[kind] = topology_terms(topology, kind);
        if (LISTED_TERM[kind].form == FORM_TORSION)
            TRY(build_phases(&bonded->list[kind], &bonded->phase[kind], error));
    }
    bonded->patches = (double **)allocate(topology->cmap_grid_count, sizeof *bonded->patches, error);
    if (!bonded->patches)
        return BW_ERROR_MEMORY;
    for (int map = 0; map < topology->cmap_grid_count; map++) {
        const size_t resolution = topology->cmap_grid[map].resolution;
        bonded->patches[map] = allocate(resolution * resolution * CMAP_PATCH_SIZE, sizeof(double), error);
        if (!bonded->patches[map])
            return BW_ERROR_MEMORY;
        TRY(cmap_build_patches(&topology->cmap_grid[map], bonded->patches[map], error));
    }
    return index_terms(bonded, error);
}

bw_status bonded_cpu_create(const Topology *topology, const Settings *settings, BondedCpu **bonded,
                            Error *error)
{
    BondedCpu *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->topology = topology;
    made->coulomb_factor = settings->solvent == SOLVENT_GB ? 1 / settings->gb.solute_dielectric : 1;
    const bw_status status = build_tables(made, error);
    if (status == BW_OK)
        *bonded = made;
    else
        bonded_cpu_destroy(made);
    return status;
}

void bonded_cpu_destroy(BondedCpu *bonded)
{
    if (!bonded)
        return;
    for (int map = 0; bonded->patches && map < bonded->topology->cmap_grid_count; map++)
        free(bonded->patches[map]);
    free((void *)bonded->patches);
    for (int kind = 0; kind < BONDED_KINDS; kind++)
        free(bonded->phase[kind]);
    free(bonded->start);
    free(bonded->term);
    free(bonded->partner);
    free(bonded);
}
