#include <stdlib.h>
#include <string.h>

#include "md/dynamics.h"
#include "md/update_coupled_cuda.cuh"

/* BLOCKS share a multiprocessor. With eight, an H100 holds 100,000 atoms at once. */
template <bool has_domain, bool carries_points, int BLOCKS = 8, typename Method = PlainMethod>
static __global__ void __launch_bounds__(UPDATE_THREADS, BLOCKS)
    update_atoms(const __grid_constant__ Integrator integrator, StepRole role)
{
    update_in_kernel<has_domain, carries_points>(integrator, role, Method{});
}

template <int PARTS>
static __global__ void __launch_bounds__(COUPLED_THREADS, 1)
    update_coupled(const __grid_constant__ Integrator integrator, StepRole role)
{
    grid_dependency_wait();
    update_coupled_set<PARTS>(integrator, role, PlainMethod{});
}

/* For an update that has left its sums open; see closes_apart. */
static __global__ void close_step(const __grid_constant__ Integrator integrator, int ramp_count,
                                  double time_step)
{
    grid_dependency_wait();
    Scalars &scalars = *integrator.scalars;
    StepStart start = load_step_start(integrator, StepRole{});
    start.target = scalars.last_target;
    Rescaling rescaling = integrator.rescaling;
    if (const Ramp *ramp = ramp_in_force(integrator.ramp, ramp_count, RAMP_TEMPERATURE_TIME, start.step - 1))
        rescaling = rescaling_init(time_step / ramp_value(ramp, start.step - 1), rescaling.freedom);
    const ThermostatState thermostat = close_sums(integrator, &rescaling, start, StepRole{});
    scalars.velocity_scale = thermostat.velocity_scale;
    scalars.state.previous_kinetic = thermostat.previous_kinetic;
}

static __global__ void set_target(Scalars *scalars, const Ramp *ramp, int ramp_count)
{
    grid_dependency_wait();
    scalars->target =
        ramped_value(ramp, ramp_count, RAMP_TEMPERATURE, scalars->temperature, scalars->status.step);
}

/* A thread finds its own atom of the update, among the groups at home. */
static __global__ void list_members(const __grid_constant__ Integrator integrator, Selection free_atoms,
                                    int *member)
{
    grid_dependency_wait();
    const ConstraintGroups &groups = integrator.groups;
    const int thread = thread_index(), of_water = thread - integrator.shake_cluster_blocks * UPDATE_THREADS,
              of_free = of_water - 3 * groups.water_count;
    int atom = -1;
    if (of_water < 0) {
        const int group = integrator.shake_cluster_of[thread / (1 + SHAKE_CLUSTER_PARTNERS)],
                  partner = thread % (1 + SHAKE_CLUSTER_PARTNERS) - 1;
        if (group >= 0)
            atom = partner < 0 ? groups.shake_cluster[group].centre
                               : groups.shake_cluster[group].partner[partner];
    } else if (of_free < 0) {
        if (const int group = integrator.water_of[of_water / 3]; group >= 0)
            atom = groups.water[group].atom[of_water % 3];
    } else if (of_free < free_atoms.capacity && free_atoms.chosen[of_free] >= 0) {
        atom = groups.free_atom[free_atoms.chosen[of_free]];
    }
    member[thread] = atom;
}

bw_status integrator_follow_domain(EngineCuda *gpu, bool has_changed, Error *error)
{
    static_assert(SELECTION_GRAIN % UPDATE_THREADS == 0, "each kind of group fills whole blocks");
    Integrator &integrator = gpu->integrator;
    const Selection &shake_clusters = gpu->home_groups[0], &waters = gpu->home_groups[1],
                    &free_atoms = gpu->home_groups[2];
    integrator.atoms = gpu->forces.atoms;
    integrator.shake_cluster_of = shake_clusters.chosen;
    integrator.water_of = waters.chosen;
    integrator.groups.shake_cluster_count = shake_clusters.capacity;
    integrator.groups.water_count = waters.capacity;
    integrator.shake_cluster_blocks = shake_clusters.capacity / BLOCK_SHAKE_CLUSTERS;
    integrator.blocks = max(integrator.shake_cluster_blocks + waters.capacity / BLOCK_WATERS +
                                free_atoms.capacity / UPDATE_THREADS,
                            1);
    if (has_changed)
        TRY(arena_replace(&gpu->arena, &integrator.member, (size_t)integrator.blocks * UPDATE_THREADS,
                          FILL_WORK, error));
    launch(&gpu->queue, list_members, shape(integrator.blocks, UPDATE_THREADS), integrator, free_atoms,
           (int *)integrator.member);
    return queue_check(&gpu->queue, error);
}

static bw_status select_groups(EngineCuda *gpu, const ConstraintGroups &host, Error *error)
{
    ConstraintGroups &groups = gpu->integrator.groups;
    DomainCuda *domain = gpu->forces.domain;
    TRY(arena_upload(&gpu->arena, &groups.free_atom, host.free_atom, (size_t)host.free_count, error));
    gpu->home_groups =
        domain_select(domain, (const int *)groups.shake_cluster, sizeof(ShakeCluster) / sizeof(int), 1,
                      Range{0, host.shake_cluster_count});
    domain_select(domain, (const int *)groups.water, sizeof(Water) / sizeof(int), 1,
                  Range{0, host.water_count});
    domain_select(domain, groups.free_atom, 1, 1, Range{0, host.free_count});
    return BW_OK;
}

/* Forces are exported seldom, and to the host, so a rank does not spend its GPU's memory on them. */
static bw_status allocate_forces(EngineCuda *gpu, Error *error)
{
    const int atoms = gpu->topology->atom_count;
    if (!gpu->forces.domain)
        return arena_allocate(&gpu->arena, &gpu->integrator.force, (size_t)atoms, FILL_ZERO, error);
    CUDA_TRY(cudaMallocHost(&gpu->pinned_force, vector_bytes(atoms)));
    gpu->integrator.force = (DVec *)memset(gpu->pinned_force, 0, vector_bytes(atoms));
    return BW_OK;
}

static bw_status upload_members(Integrator *integrator, const ConstraintGroups &groups, Arena *arena,
                                Error *error)
{
    integrator->shake_cluster_blocks = ceil_div(groups.shake_cluster_count, BLOCK_SHAKE_CLUSTERS);
    const int first_free = integrator->shake_cluster_blocks + ceil_div(groups.water_count, BLOCK_WATERS);
    integrator->blocks = max(first_free + ceil_div(groups.free_count, UPDATE_THREADS), 1);
    const size_t count = (size_t)integrator->blocks * UPDATE_THREADS;
    int *member = (int *)allocate(count, sizeof *member, error);
    if (!member)
        return BW_ERROR_MEMORY;
    memset(member, 0xff, count * sizeof *member);
    int *next = member;
    for (int s = 0; s < groups.shake_cluster_count; s++) {
        *next++ = groups.shake_cluster[s].centre;
        for (const int partner : groups.shake_cluster[s].partner)
            *next++ = partner;
    }
    next = member + integrator->shake_cluster_blocks * UPDATE_THREADS;
    for (int w = 0; w < groups.water_count; w++)
        for (const int atom : groups.water[w].atom)
            *next++ = atom;
    for (int f = 0; f < groups.free_count; f++)
        member[first_free * UPDATE_THREADS + f] = groups.free_atom[f];
    const bw_status status = arena_upload(arena, &integrator->member, member, count, error);
    free(member);
    return status;
}

static bw_status upload_groups(Integrator *integrator, const ConstraintGroups &host, bool is_middle,
                               Arena *arena, Error *error)
{
    ConstraintGroups &groups = integrator->groups = host;

    TRY(arena_upload(arena, &groups.water, host.water, (size_t)host.water_count, error));
    TRY(arena_upload(arena, &groups.water_shape, host.water_shape, (size_t)host.water_shape_count, error));
    TRY(arena_upload(arena, &groups.shake_cluster, host.shake_cluster, (size_t)host.shake_cluster_count,
                     error));
    if (host.coupled_count == 0)
        return BW_OK;
    TRY(coupled_sets_create(&integrator->coupled_sets, host, integrator->atoms.system.atom_count, arena,
                            error));
    TRY(arena_upload(arena, &groups.coupled, host.coupled, (size_t)host.coupled_count, error));
    TRY(arena_upload(arena, &groups.coupled_atom, host.coupled_atom, (size_t)host.coupled_atom_count, error));
    TRY(arena_upload(arena, &groups.colour_start, host.colour_start, (size_t)host.colour_count + 1, error));
    TRY(arena_upload(arena, &groups.constraint, host.constraint, (size_t)host.constraint_count, error));
    return arena_allocate(arena, &integrator->move,
                          (size_t)integrator->atoms.system.atom_count * (is_middle ? 2 : 1), FILL_WORK,
                          error);
}

bw_status integrator_create(EngineCuda *gpu, Error *error)
{
    const Topology *topology = gpu->topology;
    const DynamicsSettings *dynamics = &gpu->settings->dynamics;
    const size_t atoms = (size_t)topology->atom_count;
    Integrator &integrator = gpu->integrator;
    integrator.atoms = gpu->forces.atoms;
    const bool is_middle = dynamics->scheme == SCHEME_MIDDLE;
    integrator.leapfrog = is_middle ? middle_init(dynamics) : leapfrog_init(dynamics);
    integrator.rescaling = rescaling_init(dynamics->time_step / dynamics->temperature_time,
                                          degrees_of_freedom(topology, gpu->settings));
    integrator.thermostat = dynamics->thermostat;
    integrator.seed = dynamics->seed;
    integrator.tolerance = dynamics->constraint_tolerance;
    integrator.ramp_count = dynamics->ramp_count;
    for (int r = 0; r < dynamics->ramp_count; r++)
        if (dynamics->ramp[r].quantity != RAMP_TEMPERATURE || !ramp_is_straight(dynamics->ramp + r))
            integrator.ramp_count = 0;
    TRY(arena_upload(&gpu->arena, &integrator.ramp, dynamics->ramp, (size_t)dynamics->ramp_count, error));
    TRY(arena_allocate(&gpu->arena, &integrator.velocity, atoms, FILL_ZERO, error));
    TRY(allocate_forces(gpu, error));
    TRY(arena_allocate(&gpu->arena, &gpu->motion_sums, MOTION_SUMS, FILL_ZERO, error));
    inverse_masses(topology, (double *)gpu->staging);
    TRY(arena_upload(&gpu->arena, &integrator.inverse_mass, (const double *)gpu->staging, atoms, error));

    ConstraintGroups groups = {};
    bw_status status = constraint_groups_create(topology, GROUPS_FOR_DYNAMICS, &groups, error);
    if (status == BW_OK)
        status = upload_groups(&integrator, groups, is_middle, &gpu->arena, error);
    if (status == BW_OK)
        status = gpu->forces.domain ? select_groups(gpu, groups, error)
                                    : upload_members(&integrator, groups, &gpu->arena, error);
    /* Berendsen's barostat needs the forces handed over before the virial, and moves the atoms again. */
    const bool ends_step = dynamics->barostat != BAROSTAT_BERENDSEN;
    if (status == BW_OK && ends_step && !gpu->forces.domain && !gpu->forces.alchemy)
        status = carry_extra_points(&integrator, topology, groups, &gpu->arena, error);
    Exclusions &exclusions = gpu->forces.pme.exclusions;
    if (status == BW_OK && ends_step && exclusions.exist && !gpu->forces.alchemy)
        status = exclusions_find_rigid(&exclusions, topology, (const int *)groups.water,
                                       sizeof(Water) / sizeof(int), groups.water_count, &gpu->arena, error);
    integrator.has_forces_aside = exclusions.is_rigid != NULL;
    integrator.publishes = ends_step && (topology->extra_point_count == 0 || integrator.points_per_water > 0);
    constraint_groups_free(&groups);
    return status;
}

void enqueue_target(const EngineCuda *gpu, Queue *queue)
{
    const Integrator &integrator = gpu->integrator;
    if (integrator.ramp && integrator.ramp_count == 0 && has_ramp(gpu, RAMP_TEMPERATURE))
        launch(queue, set_target, shape(1, 1), integrator.scalars, integrator.ramp,
               gpu->settings->dynamics.ramp_count);
}

/* Up to here five blocks to a multiprocessor hold nearly all atoms, and with their registers SETTLE spills
 * nothing. */
constexpr int ONE_WAVE_ATOMS = 70000;

/* One multiprocessor would take as long over a protein's loads as over its constraints. */
static void enqueue_coupled_sets(const Integrator &integrator, StepRole role, Queue *queue)
{
    constexpr int WIDE_THREADS = 128, MOST_WIDE_BLOCKS = 1024;
    const CoupledSets &sets = integrator.coupled_sets;
    const int blocks_each = min(ceil_div(sets.most_atoms, WIDE_THREADS), MOST_WIDE_BLOCKS / sets.count);
    const bool is_wide = blocks_each * WIDE_THREADS > COUPLED_THREADS;
    const auto solve = is_wide ? update_coupled<COUPLED_SOLVE> : update_coupled<COUPLED_WHOLE>;
    const Shape wide = shape(dim3(sets.count, blocks_each), WIDE_THREADS);
    if (is_wide)
        launch(queue, update_coupled<COUPLED_KICK>, wide, integrator, role);
    launch(queue, solve, coupled_sets_shape(sets, kernel_address(solve), COUPLED_THREADS, queue), integrator,
           role);
    if (is_wide)
        launch(queue, update_coupled<COUPLED_COMMIT>, wide, integrator, role);
}

static void enqueue_plain_update(const EngineCuda *gpu, StepRole role, Queue *queue)
{
    const Integrator &integrator = gpu->integrator;
    if (integrator.groups.coupled_count)
        enqueue_coupled_sets(integrator, role, queue);
    auto kernel = gpu->forces.domain            ? update_atoms<true, false>
                  : integrator.points_per_water ? update_atoms<false, true>
                                                : update_atoms<false, false>;
    if (gpu->topology->atom_count < ONE_WAVE_ATOMS)
        kernel = gpu->forces.domain            ? update_atoms<true, false, 5, OneWaveMethod>
                 : integrator.points_per_water ? update_atoms<false, true, 5, OneWaveMethod>
                                               : update_atoms<false, false, 5, OneWaveMethod>;
    launch(queue, kernel, shape(integrator.blocks, UPDATE_THREADS), integrator, role);
}

void enqueue_update(const EngineCuda *gpu, StepRole role, Queue *queue)
{
    const Integrator &integrator = gpu->integrator;
    const DynamicsSettings &dynamics = gpu->settings->dynamics;
    const bool closes = closes_apart(gpu) && sums_kinetic(integrator, role);
    role.leaves_open |= closes;
    queue_stage(queue, "update and constraints");
    if (dynamics.scheme == SCHEME_MIDDLE || settings_have_boost(gpu->settings))
        enqueue_method_update(gpu, role, queue);
    else
        enqueue_plain_update(gpu, role, queue);
    if (role.is_reported)
        enqueue_frozen_clearing(gpu, integrator.force, queue);
    if (closes && gpu->forces.domain)
        ranks_enqueue_sum(gpu->forces.ranks, integrator.scalars->kinetic_sums, sizeof(KineticSums), queue);
    if (closes)
        launch(queue, close_step, shape(1, 1), integrator, dynamics.ramp_count, dynamics.time_step);
    enqueue_target(gpu, queue);
}
