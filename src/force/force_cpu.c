#include "force/force_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "bonded/target_cpu.h"
#include "force/finish_cpu.h"
#include "force/terms_cpu.h"

/* Farther from the origin than this, in A, a double no longer places an atom in its cell. */
#define POSITION_LIMIT 1e9

enum {
    BALANCED_EVALUATIONS = 4 /* whose times revise the shares */
};

static bw_status create_parts(ForceCpu *forces, Error *error)
{
    const Settings *settings = forces->settings;
    TRY(threads_init(&forces->threads, forces->topology->atom_count, settings, error));
    if (forces->topology->ti_region) {
        TRY(alchemy_cpu_create(forces->topology, settings, &forces->threads, &forces->alchemy, error));
        forces->topology = &forces->alchemy->parts.plain;
    }
    const Topology *topology = forces->topology;
    TRY(bonded_cpu_create(topology, settings, &forces->bonded, error));
    TRY(nmr_cpu_init(&forces->nmr, topology, settings, error));
    if (settings->solvent != SOLVENT_PME)
        return gb_cpu_create(topology, settings, &forces->gb, error);
    TRY(direct_init(&forces->direct, topology, settings, error));
    TRY(periodic_make_groups(forces, error));
    forces->with_mesh = (settings->terms & TERM_COULOMB) != 0;
    if (forces->with_mesh)
        TRY(mesh_init(&forces->mesh, forces->alchemy ? &forces->alchemy->mixed : topology, settings, error));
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
    if (forces->domain)
        domain_cpu_free(forces->domain);
    free(forces->domain);
    threads_free(&forces->threads);
    bonded_cpu_destroy(forces->bonded);
    nmr_cpu_free(&forces->nmr);
    gb_cpu_destroy(forces->gb);
    free(forces->group_size);
    direct_free(&forces->direct);
    mesh_free(&forces->mesh);
    alchemy_cpu_destroy(forces->alchemy);
    free(forces);
}

bw_status force_cpu_join(ForceCpu *forces, Shares *shares, Error *error)
{
    forces->shares = shares;
    if (forces->gb)
        return BW_OK;
    forces->domain = allocate(1, sizeof *forces->domain, error);
    if (!forces->domain)
        return BW_ERROR_MEMORY;
    return domain_cpu_init(forces->domain, shares, &forces->direct, forces->with_mesh ? &forces->mesh : NULL,
                           error);
}

Home force_cpu_home(const ForceCpu *forces)
{
    return forces->domain ? domain_cpu_home(forces->domain) : (Home){0};
}

bw_status force_cpu_compare(ForceCpu *forces, Fault *fault, Error *error)
{
    if (!forces->shares)
        return BW_OK;
    unsigned long long word = fault->kind == FAULT_NONE
                                  ? ~0ULL
                                  : (unsigned long long)fault->kind << 32 | (unsigned)(fault->atom + 1);
    TRY(shares_compare(forces->shares, forces->effort, &word, error));
    forces->effort = (Effort){0};
    if (word != ~0ULL)
        *fault = (Fault){(FaultKind)(word >> 32), (int)(unsigned)word - 1, 0};
    return BW_OK;
}

void force_cpu_set_endless(ForceCpu *forces, const RingClosure *closure)
{
    forces->endless = closure;
}

void force_cpu_pair_only(ForceCpu *forces, const int *atom, int count)
{
    forces->paired = atom;
    forces->paired_count = count;
}

bw_status force_cpu_reload(ForceCpu *forces, Error *error)
{
    if (forces->gb)
        return gb_cpu_reload(forces->gb, error);
    direct_load_types(&forces->direct, forces->settings);
    return ewald_constants(forces->topology, forces->settings, &forces->constants, error);
}

bw_status force_cpu_get_born_radii(const ForceCpu *forces, double *radii, Error *error)
{
    if (forces->settings->solvent != SOLVENT_GB)
        return FAIL(error, BW_ERROR_ORDER, "only a generalized-Born model has Born radii");
    memcpy(radii, forces->gb->born, (size_t)forces->topology->atom_count * sizeof *radii);
    return BW_OK;
}

void force_cpu_add_torsions(const ForceCpu *forces, const DVec *position, const Cell *cell,
                            ForceAccumulator *accumulator)
{
    double energy[ENERGY_TERMS];
    for (int t = 0; t < forces->topology->torsion_count; t++)
        bonded_cpu_term(forces->bonded, BONDED_TORSION, t, position,
                        !forces->gb && takes_images(forces) ? cell : NULL, accumulator, energy);
}

void force_cpu_set_lambdas(ForceCpu *forces, const Lambdas *lambdas)
{
    alchemy_cpu_set_lambdas(forces->alchemy, lambdas);
}

const AlchemyReport *force_cpu_alchemy(const ForceCpu *forces)
{
    return &forces->alchemy->report;
}

double force_cpu_rmsd(const ForceCpu *forces)
{
    return forces->rmsd;
}

const NmrTerms *force_cpu_nmr(const ForceCpu *forces)
{
    return &forces->nmr;
}

double force_cpu_stage_seconds(const ForceCpu *forces, ForceStage stage)
{
    return forces->stage_seconds[stage];
}

const char *force_stage_name(ForceStage stage)
{
    static const char *const name[FORCE_STAGES] = {
        [FORCE_STAGE_BONDED] = "bonded",     [FORCE_STAGE_PAIR_LIST] = "sort",
        [FORCE_STAGE_PAIRS] = "pairs",       [FORCE_STAGE_SPREAD] = "spread",
        [FORCE_STAGE_SOLVE] = "FFT",         [FORCE_STAGE_GATHER] = "gather",
        [FORCE_STAGE_GB] = "non-bonded",     [FORCE_STAGE_FINISH] = "force sum",
        [FORCE_STAGE_MESSAGES] = "messages", [FORCE_STAGE_PERTURBED] = "perturbed atoms"};
    return name[stage];
}

/* Leaves all terms but the restraints in the first thread's accumulator. */
static bw_status add_terms(ForceCpu *forces, Error *error)
{
    Threads *threads = &forces->threads;
    threads_clear_forces(threads);
    threads_clear_sums(threads);
    if (forces->alchemy)
        alchemy_cpu_begin(forces->alchemy, &forces->input, takes_images(forces));
    TRY(forces->gb ? isolated_add_all(forces, error) : periodic_add_all(forces, error));
    if (forces->alchemy) {
        TRY(alchemy_cpu_add(forces->alchemy, forces->shares, error));
        end_stage(forces, FORCE_STAGE_PERTURBED);
    }
    threads_merge_forces(threads);
    threads_merge_sums(threads);
    return BW_OK;
}

static bw_status add_over_ranks(const ForceCpu *forces, void *words, size_t bytes, Error *error)
{
    return comm_sum(forces->shares->comm, words, bytes / sizeof(Fixed), error);
}

/* Gives the atoms that this rank finishes their whole forces. If those are all atoms, it gets all sums too.
 */
static bw_status join_forces(ForceCpu *forces, ForceAccumulator *total, Error *error)
{
    if (forces->input.home_only)
        return halo_cpu_reverse(forces->domain, total->force, error);
    TRY(add_over_ranks(forces, total->force, 3 * (size_t)forces->topology->atom_count * sizeof(Fixed),
                       error));
    if (!forces->input.wanted)
        return BW_OK;
    TRY(add_over_ranks(forces, total->energy, sizeof total->energy, error));
    return add_over_ranks(forces, total->virial, sizeof total->virial, error);
}

/* Every rank evaluates all of them, so their energies are not among those that the ranks add up. */
static bw_status add_nmr(ForceCpu *forces, const ForceInput *input, Home home, Energies *energies,
                         Error *error)
{
    const Topology *topology = forces->topology;
    const NmrTerms *nmr = &forces->nmr;
    double energy[NMR_ENERGIES] = {0};
    if (nmr->count == 0 || (forces->skipped & SKIP_DIRECT))
        return BW_OK;
    nmr_cpu_sum_points(nmr, topology, home, input->position);
    if (input->home_only)
        TRY(add_over_ranks(forces, nmr->point, (size_t)topology->nmr_point_count * sizeof *nmr->point,
                           error));
    if (forces->alchemy)
        alchemy_cpu_add_nmr(forces->alchemy, nmr, energy);
    else
        nmr_cpu_add(nmr, topology, home, input->step, input->recording, threads_total(&forces->threads),
                    energy);
    for (int kind = 0; kind < NMR_ENERGIES && (input->wanted & WANT_ENERGY); kind++)
        energies->term[ENERGY_RESTRAINT] += energies->nmr[kind] = energy[kind];
    return BW_OK;
}

static void add_external_terms(ForceCpu *forces, const ForceInput *input, Home home, ForceAccumulator *total)
{
    const Topology *topology = forces->topology;
    const Settings *settings = forces->settings;
    if (forces->alchemy)
        alchemy_cpu_add_restraints(forces->alchemy);
    else
        restraints_add(topology, home, input->position, input->reference, total);
    if (settings_have_field(settings)) {
        const Sum energy = field_add(topology, settings, home, input->position, total);
        sums_merge(&total->energy[ENERGY_RESTRAINT], &energy, 1);
    }
    if (topology->target)
        forces->rmsd = target_add(topology, input->position, settings->target_force_constant,
                                  target_rmsd_at(settings, input->step), total);
}

/* As in sander, restraints count neither in the net force nor in the virial. */
static bw_status finish(ForceCpu *forces, const ForceInput *input, Energies *energies, Error *error)
{
    const Topology *topology = forces->topology;
    const Home home = input->home_only ? force_cpu_home(forces) : (Home){0};
    ForceAccumulator *total = threads_total(&forces->threads);
    extra_points_hand_over(topology, home, input->position, total);
    if (!forces->gb && forces->settings->pme.remove_net_force) {
        Fixed net[3] = {0, 0, 0};
        sum_net_force(topology, total, net);
        if (input->home_only)
            TRY(add_over_ranks(forces, net, sizeof net, error));
        remove_net_force(topology, net, total);
    }
    const EwaldConstants constants = ewald_constants_less(
        forces->alchemy ? forces->alchemy->parts.weights.constants : forces->constants, forces->skipped);
    if (!forces->gb)
        ewald_constants_add(&constants, input->cell->volume, energies);
    const int with_virial = !forces->gb && (input->wanted & WANT_VIRIAL);
    for (int c = 0; c < TENSOR_SIZE; c++)
        energies->virial[c] = with_virial ? energies->virial[c] + sum_value(total->virial[c]) : 0;
    if (with_virial)
        derive_molecular_virial(topology, input->position, total, energies);
    for (int axis = 0; with_virial && forces->endless && axis < 3; axis++)
        energies->molecular_virial[axis] = (double)NAN;

    if (!(forces->skipped & SKIP_DIRECT))
        add_external_terms(forces, input, home, total);
    if (input->home_only && input->wanted)
        TRY(add_over_ranks(forces, total->energy, sizeof total->energy, error));
    for (int term = 0; term < ENERGY_TERMS; term++)
        energies->term[term] =
            input->wanted & WANT_ENERGY ? energies->term[term] + sum_value(total->energy[term]) : 0;
    return add_nmr(forces, input, home, energies, error);
}

static Fault check_input(const ForceCpu *forces, const ForceInput *input)
{
    if (forces->endless && forces->endless->must_be_whole)
        return (Fault){FAULT_ENDLESS, forces->endless->atom[0], 0};
    if (!forces->gb && !(cell_least_width(input->cell) > 2 * forces->settings->cutoff))
        return (Fault){FAULT_CELL, -1, 0};
    /* Steps move atoms little, so between two divisions no rank needs to look. */
    for (int atom = 0; !input->home_only && atom < forces->topology->atom_count; atom++) {
        const DVec r = input->position[atom];
        if (!(fabs(r.x) + fabs(r.y) + fabs(r.z) < POSITION_LIMIT))
            return (Fault){FAULT_MOTION, atom, 0};
    }
    return (Fault){FAULT_NONE, -1, 0};
}

Fault force_cpu_divide(ForceCpu *forces, const ForceInput *input)
{
    const Fault fault = check_input(forces, input);
    if (fault.kind != FAULT_NONE)
        return fault;
    (void)shares_revise(forces->shares, BALANCED_EVALUATIONS, 0);
    if (forces->domain) {
        columns_begin(&forces->direct.columns, input->cell);
        domain_cpu_draw(forces->domain, input->position, forces->bonded, forces->group_size);
    }
    return fault;
}

static double working_seconds(const ForceCpu *forces)
{
    double seconds = 0;
    for (int stage = 0; stage < FORCE_STAGE_FINISH; stage++)
        seconds += forces->stage_seconds[stage];
    return seconds;
}

static bw_status add_shared_terms(ForceCpu *forces, Error *error)
{
    const double seconds = working_seconds(forces), bytes = forces->shares->comm->bytes_sent;
    TRY(add_terms(forces, error));
    TRY(join_forces(forces, threads_total(&forces->threads), error));
    end_stage(forces, FORCE_STAGE_MESSAGES);
    forces->effort.evaluations++;
    forces->effort.seconds += working_seconds(forces) - seconds;
    forces->effort.bytes += forces->shares->comm->bytes_sent - bytes;
    return BW_OK;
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
            *energies = (Energies){0};
        return BW_OK;
    }

    const ForceAccumulator *total = threads_total(&forces->threads);
    forces->input = *input;
    forces->skipped = input->wanted & SKIP_BITS;
    forces->input.wanted -= forces->skipped;
    TRY(forces->shares ? add_shared_terms(forces, error) : add_terms(forces, error));
    if (forces->gb)
        *fault = gb_cpu_check_born_radii(forces->gb);
    Energies result = {0};
    TRY(finish(forces, input, &result, error));
    if (forces->alchemy)
        alchemy_cpu_end(forces->alchemy);
    if (energies)
        *energies = result;
    const int count = input->home_only ? forces->domain->home_count : forces->topology->atom_count;
    for (int k = 0; k < count; k++) {
        const int atom = input->home_only ? forces->domain->home[k] : k;
        const Vec sum = accumulated_force(total, atom);
        force[atom] = dvec(sum.x, sum.y, sum.z);
    }
    if (fault->kind == FAULT_NONE && total->clipped_atom != NO_CLIPPED_ATOM)
        *fault = (Fault){FAULT_FORCE, total->clipped_atom, 0};
    end_stage(forces, FORCE_STAGE_FINISH);
    return force_cpu_compare(forces, fault, error);
}
