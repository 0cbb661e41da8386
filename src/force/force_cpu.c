#include "force/force_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "force/finish_cpu.h"
#include "force/team_cpu.h"
#include "force/terms_cpu.h"

/* Farther from the origin than this, in A, a double no longer places an atom in its cell. */
#define POSITION_LIMIT 1e9

static bw_status create_parts(ForceCpu *forces, Error *error)
{
    const Topology *topology = forces->topology;
    const Settings *settings = forces->settings;
    TRY(threads_init(&forces->workers, topology->atom_count, settings, error));
    TRY(bonded_cpu_create(topology, settings, &forces->bonded, error));
    if (settings->solvent != SOLVENT_PME)
        return gb_cpu_create(topology, settings, &forces->gb, error);
    TRY(direct_init(&forces->direct, topology, settings, error));
    TRY(periodic_make_groups(forces, error));
    forces->with_mesh = (settings->terms & TERM_COULOMB) != 0;
    if (forces->with_mesh)
        TRY(mesh_init(&forces->mesh, topology, settings, error));
    return ewald_constants(topology, settings, &forces->constants, error);
}

bw_status force_cpu_create(const Topology *topology, const Settings *settings, ForceCpu **forces,
                           Error *error)
{
    ForceCpu *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->topology = topology;
    made->settings = settings;
    const bw_status status = create_parts(made, error);
    if (status == BW_OK)
        *forces = made;
    else
        force_cpu_destroy(made);
    return status;
}

void force_cpu_destroy(ForceCpu *forces)
{
    if (!forces)
        return;
    if (forces->division)
        forces->division->destroy(forces->division);
    threads_free(&forces->workers);
    bonded_cpu_destroy(forces->bonded);
    gb_cpu_destroy(forces->gb);
    free(forces->group_size);
    direct_free(&forces->direct);
    mesh_free(&forces->mesh);
    free(forces);
}

bw_status force_cpu_join(ForceCpu *forces, Team *team, Error *error)
{
    if (team->size == 1)
        return BW_OK;
    forces->workers.team = team;
    if (team->rank > 0) {
        forces->with_mesh = 0;
        mesh_free(&forces->mesh);
        memset(&forces->mesh, 0, sizeof forces->mesh);
    }
    return forces->gb ? divide_by_tiles(forces, team, error) : divide_by_slabs(forces, team, error);
}

bw_status force_cpu_reload(ForceCpu *forces, Error *error)
{
    return forces->gb ? gb_cpu_reload(forces->gb, error)
                      : ewald_constants(forces->topology, forces->settings, &forces->constants, error);
}

bw_status force_cpu_get_born_radii(const ForceCpu *forces, double *radii, Error *error)
{
    if (forces->settings->solvent != SOLVENT_GB)
        return FAIL(error, BW_ERROR_ORDER, "only a generalized-Born model has Born radii");
    memcpy(radii, forces->gb->born, (size_t)forces->topology->atom_count * sizeof *radii);
    return BW_OK;
}

double force_cpu_stage_seconds(const ForceCpu *forces, ForceStage stage)
{
    return forces->stage_seconds[stage];
}

const char *force_stage_name(ForceStage stage)
{
    static const char *const name[FORCE_STAGES] = {
        [FORCE_STAGE_BONDED] = "bonded", [FORCE_STAGE_PAIR_LIST] = "sort",  [FORCE_STAGE_PAIRS] = "pairs",
        [FORCE_STAGE_SPREAD] = "spread", [FORCE_STAGE_SOLVE] = "FFT",       [FORCE_STAGE_GATHER] = "gather",
        [FORCE_STAGE_GB] = "non-bonded", [FORCE_STAGE_FINISH] = "force sum"};
    return name[stage];
}

/* Leaves all terms but the restraints in the first worker's accumulator. Once another rank has failed, this
 * one does all the work. */
static void add_terms(ForceCpu *forces)
{
    Threads *workers = &forces->workers;
    if (team_is_working(workers->team)) {
        team_cpu_lead(forces);
        if (team_is_working(workers->team))
            return;
    }
    workers->team = NULL;
    threads_clear_forces(workers);
    threads_clear_sums(workers);
    if (forces->gb)
        isolated_add_all(forces);
    else
        periodic_add_all(forces);
    threads_merge_forces(workers);
    threads_merge_sums(workers);
}

/* As in sander, restraints count neither in the net force nor in the virial. */
static Energies finish(ForceCpu *forces, const ForceInput *input)
{
    const Topology *topology = forces->topology;
    ForceAccumulator *total = threads_total(&forces->workers);
    Energies energies = {{0}, {0}, {0}};
    extra_points_hand_over(topology, input->position, total);
    if (!forces->gb) {
        if (forces->settings->pme.remove_net_force)
            remove_net_force(topology, total);
        ewald_constants_add(&forces->constants, input->cell->volume, &energies);
    }
    const int with_virial = !forces->gb && (input->wanted & WANT_VIRIAL);
    for (int c = 0; c < TENSOR_SIZE; c++)
        energies.virial[c] = with_virial ? energies.virial[c] + sum_value(total->virial[c]) : 0;
    if (with_virial)
        derive_molecular_virial(topology, input->position, total, &energies);

    restraints_add(topology, input->position, input->reference, total);
    for (int term = 0; term < ENERGY_TERMS; term++)
        energies.term[term] =
            input->wanted & WANT_ENERGY ? energies.term[term] + sum_value(total->energy[term]) : 0;
    return energies;
}

static Fault check_input(const ForceCpu *forces, const ForceInput *input)
{
    if (!forces->gb && !(cell_least_width(input->cell) > 2 * forces->settings->cutoff))
        return (Fault){FAULT_CELL, -1, 0};
    for (int atom = 0; atom < forces->topology->atom_count; atom++) {
        const DVec r = input->position[atom];
        if (!(fabs(r.x) + fabs(r.y) + fabs(r.z) < POSITION_LIMIT))
            return (Fault){FAULT_MOTION, atom, 0};
    }
    return (Fault){FAULT_NONE, -1, 0};
}

bw_status force_cpu_evaluate(ForceCpu *forces, const ForceInput *input, DVec *force, Energies *energies,
                             Fault *fault, Error *error)
{
    if (!forces->gb && !input->cell)
        return FAIL(error, BW_ERROR_ARGUMENT, "PME needs a periodic cell");
    forces->stage_start = monotonic_seconds();
    *fault = check_input(forces, input);
    if (fault->kind != FAULT_NONE) {
        memset(force, 0, forces->topology->atom_count * sizeof *force);
        if (energies)
            *energies = (Energies){{0}, {0}, {0}};
        return BW_OK;
    }

    const ForceAccumulator *total = threads_total(&forces->workers);
    forces->input = *input;
    add_terms(forces);
    if (forces->gb)
        *fault = gb_cpu_check_born_radii(forces->gb);
    const Energies result = finish(forces, input);
    if (energies)
        *energies = result;
    for (int atom = 0; atom < forces->topology->atom_count; atom++) {
        const Vec sum = accumulated_force(total, atom);
        force[atom] = dvec(sum.x, sum.y, sum.z);
    }
    if (fault->kind == FAULT_NONE && total->clipped_atom != NO_CLIPPED_ATOM)
        *fault = (Fault){FAULT_FORCE, total->clipped_atom, 0};
    end_stage(forces, FORCE_STAGE_FINISH);
    return BW_OK;
}
