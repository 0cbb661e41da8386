#include "force/force_cpu.h"

#include <stdlib.h>
#include <string.h>

#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#endif

#include "bonded/bonded_cpu.h"
#include "core/clock.h"
#include "force/finish_cpu.h"
#include "force/team_cpu.h"
#include "gb/gb_cpu.h"
#include "pme/direct_cpu.h"
#include "pme/ewald.h"
#include "pme/mesh_cpu.h"

/* Farther from the origin than this, in A, a double no longer places an atom in its cell. */
#define POSITION_LIMIT 1e9

enum {
    ATOMS_PER_THREAD = 64, /* with fewer, a thread costs more than it gives */
    CACHE_LINE = 64
};

typedef struct Worker {
    Tally tally;
    unsigned char *scratch;
    char apart[CACHE_LINE];
} Worker;

struct ForceCpu {
    const Topology *topology;
    const Settings *settings;
    int threads;
    Worker *worker; /* the first one's tally ends up with the totals */
    BondedCpu *bonded;
    GbCpu *gb; /* without a cell */
    Direct direct;
    int with_mesh;
    Mesh mesh;
    EwaldConstants constants;
    Team *team;  /* NULL unless it shares the work */
    Tally spare; /* for the other ranks' results */
    double stage_start, stage_seconds[FORCE_STAGES];
};

static bw_status create_workers(ForceCpu *forces, Error *error)
{
    const int atoms = forces->topology->atom_count, useful = atoms / ATOMS_PER_THREAD + 1;
    const int asked = forces->settings->threads > 0 ? forces->settings->threads : omp_get_max_threads();
    forces->threads = asked < useful ? asked : useful;
    forces->worker = allocate(forces->threads, sizeof *forces->worker, error);
    if (!forces->worker)
        return BW_ERROR_MEMORY;
    for (int thread = 0; thread < forces->threads; thread++) {
        Worker *worker = &forces->worker[thread];
        worker->tally.force = allocate(3 * (size_t)atoms, sizeof(Fixed), error);
        worker->scratch = allocate(atoms, 1, error);
        if (!worker->tally.force || !worker->scratch)
            return BW_ERROR_MEMORY;
    }
    return BW_OK;
}

static bw_status create_parts(ForceCpu *forces, Error *error)
{
    const Topology *topology = forces->topology;
    const Settings *settings = forces->settings;
    TRY(create_workers(forces, error));
    TRY(bonded_cpu_create(topology, settings, &forces->bonded, error));
    if (settings->solvent != SOLVENT_PME)
        return gb_cpu_create(topology, settings, &forces->gb, error);
    TRY(direct_init(&forces->direct, topology, settings, error));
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
    for (int thread = 0; forces->worker && thread < forces->threads; thread++) {
        free(forces->worker[thread].tally.force);
        free(forces->worker[thread].scratch);
    }
    free(forces->worker);
    free(forces->spare.force);
    bonded_cpu_destroy(forces->bonded);
    if (forces->gb)
        gb_cpu_destroy(forces->gb);
    direct_free(&forces->direct);
    mesh_free(&forces->mesh);
    free(forces);
}

bw_status force_cpu_join(ForceCpu *forces, Team *team, Error *error)
{
    forces->team = team;
    if (team->rank > 0) {
        forces->with_mesh = 0;
        mesh_free(&forces->mesh);
        memset(&forces->mesh, 0, sizeof forces->mesh);
        return BW_OK;
    }
    forces->spare.force = allocate(3 * (size_t)forces->topology->atom_count, sizeof(Fixed), error);
    return forces->spare.force ? BW_OK : BW_ERROR_MEMORY;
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
    gb_cpu_get_born_radii(forces->gb, radii);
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

static void charge_stage(ForceCpu *forces, ForceStage stage)
{
    const double now = monotonic_seconds();
    forces->stage_seconds[stage] += now - forces->stage_start;
    forces->stage_start = now;
}

/* For a team that has just passed a barrier. */
static void end_stage(ForceCpu *forces, ForceStage stage)
{
    if (omp_get_thread_num() == 0)
        charge_stage(forces, stage);
}

/* Every thread of the team calls this function and the next four. */
static void add_bonded(ForceCpu *forces, const ForceInput *input, Worker *worker)
{
    const Span units = team_own_span(forces->team, bonded_cpu_unit_count(forces->bonded));
#pragma omp for schedule(dynamic)
    for (int unit = units.first; unit < units.end; unit++)
        bonded_cpu_run(forces->bonded, unit, input->position, &worker->tally);
    end_stage(forces, FORCE_STAGE_BONDED);
}

static void sort_atoms(ForceCpu *forces, const ForceInput *input)
{
#pragma omp for schedule(static)
    for (int atom = 0; atom < forces->topology->atom_count; atom++) {
        columns_place(&forces->direct.columns, atom, input->position[atom]);
        if (forces->with_mesh)
            mesh_place(&forces->mesh, atom, input->position[atom]);
    }
#pragma omp single nowait
    columns_sort(&forces->direct.columns);
#pragma omp single
    if (forces->with_mesh)
        mesh_sort(&forces->mesh);
    end_stage(forces, FORCE_STAGE_PAIR_LIST);
}

static void add_direct(ForceCpu *forces, const ForceInput *input, Worker *worker)
{
    const Span exclusions = team_own_span(forces->team, direct_exclusion_unit_count(&forces->direct));
    const Span clusters = team_own_span(forces->team, forces->direct.columns.cluster_count);
#pragma omp for schedule(dynamic) nowait
    for (int unit = exclusions.first; unit < exclusions.end; unit++)
        direct_correct_exclusions(&forces->direct, unit, input->position, &worker->tally);
#pragma omp for schedule(dynamic, 8)
    for (int cluster = clusters.first; cluster < clusters.end; cluster++)
        direct_run(&forces->direct, cluster, input->wanted, worker->scratch, &worker->tally);
    end_stage(forces, FORCE_STAGE_PAIRS);
}

static void add_reciprocal(ForceCpu *forces, const ForceInput *input, Worker *worker)
{
    Mesh *mesh = &forces->mesh;
    const int *size = mesh->grid.size;
#pragma omp for schedule(static)
    for (int x = 0; x < size[0]; x++)
        mesh_weigh(mesh, x, input->position);
#pragma omp for schedule(static)
    for (int x = 0; x < size[0]; x++)
        mesh_spread(mesh, x);
    end_stage(forces, FORCE_STAGE_SPREAD);
#pragma omp for schedule(static)
    for (int x = 0; x < size[0]; x++)
        fft_plane(&mesh->grid, x, FFT_FORWARD);
#pragma omp for schedule(static)
    for (int y = 0; y < size[1]; y++)
        mesh_solve(mesh, y, input->wanted, &worker->tally);
#pragma omp for schedule(static)
    for (int x = 0; x < size[0]; x++)
        fft_plane(&mesh->grid, x, FFT_BACKWARD);
    end_stage(forces, FORCE_STAGE_SOLVE);
#pragma omp for schedule(static)
    for (int x = 0; x < size[0]; x++)
        mesh_gather(mesh, x, &worker->tally);
    end_stage(forces, FORCE_STAGE_GATHER);
}

/* Moves the other workers' forces to the first, which leaves theirs zero for the next evaluation. */
static void merge_forces(ForceCpu *forces)
{
    const size_t words = 3 * (size_t)forces->topology->atom_count;
    Fixed *total = forces->worker[0].tally.force;
    for (int thread = 1; thread < forces->threads; thread++) {
        Fixed *part = forces->worker[thread].tally.force;
        /* A static schedule gives a thread the same words each time. */
#pragma omp for schedule(static) nowait
        for (size_t word = 0; word < words; word++) {
            total[word] += part[word];
            part[word] = 0;
        }
    }
}

static void begin_periodic(ForceCpu *forces, const Cell *cell)
{
    columns_begin(&forces->direct.columns, cell);
    mesh_begin(&forces->mesh, cell);
    if (forces->settings->poison_buffers) {
        columns_poison(&forces->direct.columns);
        if (forces->with_mesh)
            mesh_poison(&forces->mesh);
    }
}

/* Leaves the totals in the first worker's tally. */
static void run_work_units(ForceCpu *forces, const ForceInput *input)
{
    Tally *total = &forces->worker[0].tally;
    memset(total->force, 0, 3 * (size_t)forces->topology->atom_count * sizeof *total->force);
    for (int thread = 0; thread < forces->threads; thread++) {
        Tally *tally = &forces->worker[thread].tally;
        *tally = (Tally){.force = tally->force, .clipped_atom = NO_CLIPPED_ATOM};
    }
    if (!forces->gb)
        begin_periodic(forces, input->cell);

#pragma omp parallel num_threads(forces->threads)
    {
        Worker *worker = &forces->worker[omp_get_thread_num()];
        add_bonded(forces, input, worker);
        if (!forces->gb) {
            sort_atoms(forces, input);
            add_direct(forces, input, worker);
        }
        if (forces->with_mesh)
            add_reciprocal(forces, input, worker);
        merge_forces(forces);
    }

    for (int thread = 1; thread < forces->threads; thread++)
        tally_merge_sums(total, &forces->worker[thread].tally);
}

/* This rank's part of all terms but the restraints. Returns FAULT_NONE or FAULT_BORN_RADIUS. */
static Fault run_share(ForceCpu *forces, const ForceInput *input)
{
    Tally *total = &forces->worker[0].tally;
    run_work_units(forces, input);
    if (!forces->gb)
        return (Fault){FAULT_NONE, -1, 0};
    const Fault fault =
        gb_cpu_evaluate(forces->gb, forces->team, input->position, total->force, total->energy);
    charge_stage(forces, FORCE_STAGE_GB);
    if (fault.kind != FAULT_FORCE)
        return fault;
    if (fault.atom < total->clipped_atom)
        total->clipped_atom = fault.atom;
    return (Fault){FAULT_NONE, -1, 0};
}

const Tally *force_cpu_evaluate_share(ForceCpu *forces, const ForceInput *input)
{
    (void)run_share(forces, input); /* rank 0 has the same Born radii, and reports a bad one */
    return &forces->worker[0].tally;
}

/* Once another rank has failed, this one does all the work. */
static Fault run_all_shares(ForceCpu *forces, const ForceInput *input)
{
    Team *team = forces->team;
    const int atoms = forces->topology->atom_count;
    if (team_is_working(team)) {
        team_cpu_order(team, input, atoms);
        const double start = team_clock(team);
        const Fault fault = run_share(forces, input);
        team_cpu_collect(team, &forces->worker[0].tally, &forces->spare, atoms, team_clock(team) - start);
        if (team_is_working(team))
            return fault;
    }
    forces->team = NULL;
    return run_share(forces, input);
}

/* As in sander, restraints count neither in the net force nor in the virial. */
static Energies finish(ForceCpu *forces, const ForceInput *input)
{
    const Topology *topology = forces->topology;
    Tally *total = &forces->worker[0].tally;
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

    Tally *total = &forces->worker[0].tally;
    *fault = run_all_shares(forces, input);
    const Energies result = finish(forces, input);
    if (energies)
        *energies = result;
    for (int atom = 0; atom < forces->topology->atom_count; atom++) {
        const Vec sum = tally_total_force(total, atom);
        force[atom] = dvec(sum.x, sum.y, sum.z);
    }
    if (fault->kind == FAULT_NONE && total->clipped_atom != NO_CLIPPED_ATOM)
        *fault = (Fault){FAULT_FORCE, total->clipped_atom, 0};
    charge_stage(forces, FORCE_STAGE_FINISH);
    return BW_OK;
}
