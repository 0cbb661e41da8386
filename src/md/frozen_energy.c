#include "md/frozen_energy.h"

#include <stdlib.h>

#include "force/force_cpu.h"
#include "force/images.h"

struct FrozenEnergy {
    const Topology *whole;
    Topology alone; /* the moving atoms have no charge and a Lennard-Jones type without terms */
    Settings settings;
    ForceCpu *forces;
    DVec *force;
    int count, *atom; /* the frozen ones */
    DVec *place;      /* of each, and the cell, when `energies` was found */
    Cell cell;
    unsigned known; /* the `wanted` for which `energies` holds; 0 if for none */
    Energies energies;
};

static bw_status set_up(FrozenEnergy *frozen, Error *error)
{
    Topology *alone = &frozen->alone;
    TRY(topology_copy(frozen->whole, alone, error));
    TRY(topology_add_empty_type(alone, error));
    frozen->atom = allocate((size_t)alone->atom_count, sizeof *frozen->atom, error);
    frozen->force = allocate((size_t)alone->atom_count, sizeof *frozen->force, error);
    frozen->place = allocate((size_t)alone->atom_count, sizeof *frozen->place, error);
    if (!frozen->atom || !frozen->force || !frozen->place)
        return BW_ERROR_MEMORY;
    for (int i = 0; i < alone->atom_count; i++)
        if (atom_is_frozen(alone, i)) {
            frozen->atom[frozen->count++] = i;
        } else {
            alone->charge[i] = 0;
            alone->lj_type[i] = alone->lj_type_count - 1;
        }
    for (int kind = 0; kind < BONDED_KINDS; kind++)
        topology_set_terms(alone, kind, topology_terms(alone, kind).terms, 0);
    alone->nmr_count = alone->nmr_point_count = alone->nmr_member_count = 0;
    free(alone->target);
    alone->target = NULL;

    /* GB's energy stays whole, since moving atoms change the frozen ones' radii. So does the tail correction.
     */
    frozen->settings.terms &= TERM_LJ | TERM_COULOMB;
    frozen->settings.pme.tail_correction = 0;
    TRY(force_cpu_create(alone, &frozen->settings, &frozen->forces, error));
    /* Or else the moving atoms' places would show in the rounding. */
    force_cpu_pair_only(frozen->forces, frozen->atom, frozen->count);
    return BW_OK;
}

bw_status frozen_energy_create(const Topology *topology, const Settings *settings, FrozenEnergy **frozen,
                               Error *error)
{
    FrozenEnergy *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->whole = topology;
    made->settings = *settings;
    const bw_status status = set_up(made, error);
    if (status == BW_OK)
        *frozen = made;
    else
        frozen_energy_destroy(made);
    return status;
}

void frozen_energy_destroy(FrozenEnergy *frozen)
{
    if (!frozen)
        return;
    force_cpu_destroy(frozen->forces);
    topology_free(&frozen->alone);
    free(frozen->force);
    free(frozen->atom);
    free(frozen->place);
    free(frozen);
}

/* Notes the places and the cell, and tells whether they are new. */
static int has_moved(FrozenEnergy *frozen, const DVec *position, const Cell *cell)
{
    int differs = 0;
    for (int axis = 0; cell && axis < 3; axis++)
        differs |=
            cell->length[axis] != frozen->cell.length[axis] || cell->angle[axis] != frozen->cell.angle[axis];
    if (cell)
        frozen->cell = *cell;
    for (int k = 0; k < frozen->count; k++) {
        differs |= !is_zero(dvec_sub(position[frozen->atom[k]], frozen->place[k]));
        frozen->place[k] = position[frozen->atom[k]];
    }
    return differs;
}

bw_status frozen_energy_find(FrozenEnergy *frozen, DVec *position, const Cell *cell, unsigned wanted,
                             Energies *energies, Error *error)
{
    /* The molecular virial is no constant: a molecule's centre moves with its free atoms. */
    if (has_moved(frozen, position, cell) || frozen->known != wanted || (wanted & WANT_VIRIAL)) {
        frozen->known = 0;
        force_cpu_set_endless(frozen->forces,
                              cell ? find_endless_molecule(frozen->whole, cell, position) : NULL);
        const ForceInput alone = {.position = position, .cell = cell, .wanted = wanted};
        Fault fault = {FAULT_NONE, -1, 0}; /* the whole evaluation meets it too */
        TRY(force_cpu_evaluate(frozen->forces, &alone, frozen->force, &frozen->energies, &fault, error));
        frozen->known = fault.kind == FAULT_NONE ? wanted : 0;
    }
    *energies = frozen->energies;
    return BW_OK;
}

static void subtract(double *values, const double *part, int count)
{
    for (int k = 0; k < count; k++)
        values[k] -= part[k];
}

bw_status frozen_energy_correct(FrozenEnergy *frozen, DVec *position, const Cell *cell, unsigned wanted,
                                DVec *force, Energies *energies, Error *error)
{
    for (int k = 0; k < frozen->count; k++)
        force[frozen->atom[k]] = dvec(0, 0, 0);
    if (!(wanted & (WANT_ENERGY | WANT_VIRIAL)))
        return BW_OK;
    Energies alone = {0};
    TRY(frozen_energy_find(frozen, position, cell, wanted, &alone, error));
    subtract(energies->term, alone.term, ENERGY_TERMS);
    subtract(energies->virial, alone.virial, TENSOR_SIZE);
    subtract(energies->molecular_virial, alone.molecular_virial, 3);
    return BW_OK;
}
