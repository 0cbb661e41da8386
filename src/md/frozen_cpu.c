#include "md/frozen_cpu.h"

#include <stdlib.h>

struct FrozenCpu {
    const Topology *whole;
    Topology alone; /* the moving atoms have no charge and a Lennard-Jones type without terms */
    Settings settings;
    ForceCpu *forces;
    DVec *force;
    int *atom;      /* the frozen ones */
    unsigned known; /* the `wanted` for which `energies` holds; 0 if for none */
    Energies energies;
};

static bw_status set_up(FrozenCpu *frozen, Error *error)
{
    Topology *alone = &frozen->alone;
    TRY(topology_copy(frozen->whole, alone, error));
    TRY(topology_add_empty_type(alone, error));
    frozen->atom = allocate((size_t)alone->atom_count, sizeof *frozen->atom, error);
    frozen->force = allocate((size_t)alone->atom_count, sizeof *frozen->force, error);
    if (!frozen->atom || !frozen->force)
        return BW_ERROR_MEMORY;
    int count = 0;
    for (int i = 0; i < alone->atom_count; i++)
        if (atom_is_frozen(alone, i)) {
            frozen->atom[count++] = i;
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
    force_cpu_pair_only(frozen->forces, frozen->atom, count);
    return BW_OK;
}

bw_status frozen_cpu_create(const Topology *topology, const Settings *settings, FrozenCpu **frozen,
                            Error *error)
{
    FrozenCpu *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->whole = topology;
    made->settings = *settings;
    const bw_status status = set_up(made, error);
    if (status == BW_OK)
        *frozen = made;
    else
        frozen_cpu_destroy(made);
    return status;
}

void frozen_cpu_destroy(FrozenCpu *frozen)
{
    if (!frozen)
        return;
    force_cpu_destroy(frozen->forces);
    topology_free(&frozen->alone);
    free(frozen->force);
    free(frozen->atom);
    free(frozen);
}

void frozen_cpu_forget(FrozenCpu *frozen)
{
    frozen->known = 0;
}

static void subtract(double *values, const double *part, int count)
{
    for (int k = 0; k < count; k++)
        values[k] -= part[k];
}

bw_status frozen_cpu_correct(FrozenCpu *frozen, const ForceCpu *whole, const ForceInput *input, DVec *force,
                             Energies *energies, Error *error)
{
    for (int i = 0; i < frozen->whole->atom_count; i++)
        if (atom_is_frozen(frozen->whole, i))
            force[i] = dvec(0, 0, 0);
    if (!(input->wanted & (WANT_ENERGY | WANT_VIRIAL)))
        return BW_OK;
    /* The molecular virial is no constant: a molecule's centre moves with its free atoms. */
    if (frozen->known != input->wanted || (input->wanted & WANT_VIRIAL)) {
        force_cpu_set_endless(frozen->forces, force_cpu_endless(whole));
        const ForceInput alone = {.position = input->position, .cell = input->cell, .wanted = input->wanted};
        Fault fault = {FAULT_NONE, -1, 0}; /* the whole evaluation has met it too */
        TRY(force_cpu_evaluate(frozen->forces, &alone, frozen->force, &frozen->energies, &fault, error));
        frozen->known = fault.kind == FAULT_NONE ? input->wanted : 0;
    }
    subtract(energies->term, frozen->energies.term, ENERGY_TERMS);
    subtract(energies->virial, frozen->energies.virial, TENSOR_SIZE);
    subtract(energies->molecular_virial, frozen->energies.molecular_virial, 3);
    return BW_OK;
}
