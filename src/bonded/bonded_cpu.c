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
    Phase *phase;          /* per torsion */
    double **patches;      /* per CMAP grid */
    Start *start;          /* per atom, and one more */
    Term *term;
    int *partner;
};

/* The inputs and the running sums of one work unit. */
typedef struct Unit {
    const BondedCpu *bonded;
    const Topology *topology;
    const DVec *position;
    ForceAccumulator *accumulator;
    double energy[ENERGY_TERMS];
    double virial[TENSOR_SIZE];
} Unit;

static Vec arm(const Unit *unit, int from, int to)
{
    return vec_between(unit->position[to], unit->position[from]);
}

/* Applies a force to `atom`, and the opposite force to `pivot`. */
static void push(Unit *unit, int atom, int pivot, Vec force)
{
    accumulate_force(unit->accumulator, atom, force);
    accumulate_force(unit->accumulator, pivot, vec_scale(force, -1));
    virial_add(unit->virial, arm(unit, pivot, atom), force);
}

static void add_spring(Unit *unit, const Bond *bond, EnergyTerm kind)
{
    const Vec d = arm(unit, bond->atom[1], bond->atom[0]);
    const PairTerm term = bond_term(vec_dot(d, d), bond->k, bond->length);
    unit->energy[kind] += term.energy;
    push(unit, bond->atom[0], bond->atom[1], vec_scale(d, term.scale));
}

static void add_bond(Unit *unit, int index)
{
    add_spring(unit, &unit->topology->bond[index], ENERGY_BOND);
}

static void add_urey_bradley(Unit *unit, int index)
{
    add_spring(unit, &unit->topology->urey_bradley[index], ENERGY_UREY_BRADLEY);
}

static void add_angle(Unit *unit, int index)
{
    const Angle *angle = &unit->topology->angle[index];
    const int *atom = angle->atom;
    const AngleTerm term =
        angle_term(arm(unit, atom[1], atom[0]), arm(unit, atom[1], atom[2]), angle->k, angle->angle);
    unit->energy[ENERGY_ANGLE] += term.energy;
    push(unit, atom[0], atom[1], term.first);
    push(unit, atom[2], atom[1], term.last);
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

static void add_torsion(Unit *unit, int index)
{
    const Torsion *torsion = &unit->topology->torsion[index];
    const Phase phase = unit->bonded->phase[index];
    const Dihedral dihedral = dihedral_at(unit, torsion->atom);
    const TorsionTerm term =
        torsion_term(dihedral, torsion->periodicity, torsion->k, phase.cosine, phase.sine);
    unit->energy[ENERGY_TORSION] += term.energy;
    twist(unit, torsion->atom, &dihedral, term.torque);
}

static void add_improper(Unit *unit, int index)
{
    const Improper *improper = &unit->topology->improper[index];
    const Dihedral dihedral = dihedral_at(unit, improper->atom);
    const TorsionTerm term = improper_term(dihedral, improper->k, improper->angle);
    unit->energy[ENERGY_IMPROPER] += term.energy;
    twist(unit, improper->atom, &dihedral, term.torque);
}

static void add_cmap(Unit *unit, int index)
{
    const Cmap *cmap = &unit->topology->cmap[index];
    const Dihedral phi = dihedral_at(unit, cmap->atom), psi = dihedral_at(unit, cmap->atom + 1);
    const CmapTerm term = cmap_term(phi, psi, unit->bonded->patches[cmap->map],
                                    unit->topology->cmap_grid[cmap->map].resolution);
    unit->energy[ENERGY_CMAP] += term.energy;
    twist(unit, cmap->atom, &phi, term.phi_torque);
    twist(unit, cmap->atom + 1, &psi, term.psi_torque);
}

static void add_pair14(Unit *unit, int index)
{
    const Topology *topology = unit->topology;
    const Pair14 *pair = &topology->pair14[index];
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
    unit->energy[ENERGY_LJ_14] += term.lj;
    push(unit, i, j, vec_scale(d, term.scale));
}

static void (*const ADD_TERM[])(Unit *, int index) = {add_torsion, add_cmap, add_improper,    add_angle,
                                                      add_pair14,  add_bond, add_urey_bradley};

enum {
    TERM_KINDS = sizeof ADD_TERM / sizeof *ADD_TERM
};

void bonded_cpu_run(const BondedCpu *bonded, int first, int end, const DVec *position, unsigned wanted,
                    ForceAccumulator *accumulator)
{
    if (bonded->start[first].term == bonded->start[end].term)
        return;
    Unit sums = {
        .bonded = bonded, .topology = bonded->topology, .position = position, .accumulator = accumulator};
    for (size_t t = bonded->start[first].term; t < bonded->start[end].term; t++)
        ADD_TERM[bonded->term[t].kind](&sums, bonded->term[t].index);
    for (int term = 0; (wanted & WANT_ENERGY) && term < ENERGY_TERMS; term++)
        if (sums.energy[term] != 0)
            sum_add(&accumulator->energy[term], sums.energy[term]);
    if (wanted & WANT_VIRIAL)
        accumulate_virial(accumulator, sums.virial);
}

size_t bonded_cpu_partners(const BondedCpu *bonded, int first, int end, const int **partner)
{
    *partner = bonded->partner + bonded->start[first].partner;
    return bonded->start[end].partner - bonded->start[first].partner;
}

void restraints_add(const Topology *topology, const DVec *position, const DVec *reference,
                    ForceAccumulator *accumulator)
{
    double energy = 0;
    for (int r = 0; r < topology->restraint_count; r++) {
        const Restraint *restraint = &topology->restraint[r];
        const Vec d = vec_between(position[restraint->atom], reference ? reference[r] : restraint->reference);
        const PairTerm term = restraint_term(vec_dot(d, d), restraint->weight);
        energy += term.energy;
        accumulate_force(accumulator, restraint->atom, vec_scale(d, term.scale));
    }
    sum_add(&accumulator->energy[ENERGY_RESTRAINT], energy);
}

/* An array of the topology. Each of its terms begins with its atoms. */
typedef struct TermList {
    const void *terms;
    size_t term_bytes;
    int count, partners;
} TermList;

#define TERM_LIST(topology, name)                                                                            \
    {                                                                                                        \
        (topology)->name, sizeof *(topology)->name, (topology)->name##_count,                                \
            sizeof(topology)->name->atom / sizeof(int) - 1                                                   \
    }

static const int *atoms_of(const TermList *list, int index)
{
    return (const int *)((const char *)list->terms + (size_t)index * list->term_bytes);
}

/* Sorts the terms by their first atoms. */
static bw_status index_terms(BondedCpu *bonded, Error *error)
{
    const Topology *topology = bonded->topology;
    /* In the order of ADD_TERM. */
    const TermList list[TERM_KINDS] = {TERM_LIST(topology, torsion),     TERM_LIST(topology, cmap),
                                       TERM_LIST(topology, improper),    TERM_LIST(topology, angle),
                                       TERM_LIST(topology, pair14),      TERM_LIST(topology, bond),
                                       TERM_LIST(topology, urey_bradley)};
    Start *start = bonded->start = allocate((size_t)topology->atom_count + 1, sizeof *start, error);
    if (!start)
        return BW_ERROR_MEMORY;
    for (int kind = 0; kind < TERM_KINDS; kind++)
        for (int index = 0; index < list[kind].count; index++) {
            Start *own = &start[atoms_of(&list[kind], index)[0]];
            own->term++;
            own->partner += list[kind].partners;
        }
    for (int atom = 0; atom < topology->atom_count; atom++) {
        start[atom + 1].term += start[atom].term;
        start[atom + 1].partner += start[atom].partner;
    }
    bonded->term = allocate(start[topology->atom_count].term, sizeof *bonded->term, error);
    bonded->partner = allocate(start[topology->atom_count].partner, sizeof *bonded->partner, error);
    if (!bonded->term || !bonded->partner)
        return BW_ERROR_MEMORY;
    for (int kind = TERM_KINDS - 1; kind >= 0; kind--)
        for (int index = list[kind].count - 1; index >= 0; index--) {
            const int *atom = atoms_of(&list[kind], index);
            bonded->term[--start[atom[0]].term] = (Term){kind, index};
            for (int k = 1; k <= list[kind].partners; k++)
                bonded->partner[--start[atom[0]].partner] = atom[k];
        }
    return BW_OK;
}

static bw_status build_tables(BondedCpu *bonded, Error *error)
{
    const Topology *topology = bonded->topology;
    bonded->phase = allocate(topology->torsion_count, sizeof *bonded->phase, error);
    bonded->patches = (double **)allocate(topology->cmap_grid_count, sizeof *bonded->patches, error);
    if (!bonded->phase || !bonded->patches)
        return BW_ERROR_MEMORY;
    for (int t = 0; t < topology->torsion_count; t++)
        bonded->phase[t] = (Phase){cos(topology->torsion[t].phase), sin(topology->torsion[t].phase)};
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
    free(bonded->phase);
    free(bonded->start);
    free(bonded->term);
    free(bonded->partner);
    free(bonded);
}
