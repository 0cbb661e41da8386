#include "force/force_cuda.cuh"

#include <stdlib.h>

#include <initializer_list>

#include "force/alchemy_cuda.cuh"
#include "force/extra_point_math.h"

constexpr int ATOM_THREADS = 128;
/* Below this the pair kernels gain more by starting early than the reciprocal sum loses by their places. */
constexpr int EARLY_PAIRS_ATOMS = 150000;
constexpr int ONE_STREAM_ATOMS = 900;
constexpr int BALANCED_GB_EVALUATIONS = 512; /* whose times revise the shares */

static __global__ void follow_cell(SortedAtoms sorted, Status *status)
{
    grid_dependency_wait();
    geometry_follow_cell(sorted, status->cell);
}

/* A thread owns an atom. Without periodicity, `new_origin` puts the origin at the middle atom, and an atom
 * beyond `near` of it is a FAULT_SPREAD. */
static __global__ void publish_positions(Atoms atoms, bool new_origin, float near, bool refuse_jumps)
{
    grid_dependency_wait();
    const int atom = thread_home_atom(atoms.system);
    Frame frame = {};
    if (new_origin) {
        frame.reciprocal[0] = atoms.system.position[atoms.system.atom_count / 2];
        if (atom == 0)
            atoms.system.status->origin = frame.reciprocal[0];
    } else {
        frame = load_frame(atoms);
    }
    float moved2 = 0;
    if (atom >= 0) {
        const int sorted_index = sorted_index_of(atoms, atom);
        moved2 = publish_position(atoms, frame, atom, sorted_index, load_list_reference(atoms, sorted_index),
                                  atoms.system.position[atom]);
        if (new_origin && greatest_component(atoms.system.local_position[atom]) > near)
            raise_fault(atoms.system.status, FAULT_SPREAD, -1);
    }
    publish_displacement(atoms, frame, moved2);
    if (refuse_jumps)
        refuse_jump(atoms, moved2);
}

/* A thread owns an extra point. */
static __global__ void place_extra_points(DVec *position, Home home, const ExtraPoint *points, int count)
{
    grid_dependency_wait();
    if (thread_index() >= count || !is_home(home, points[thread_index()].atom))
        return;
    const ExtraPoint point = points[thread_index()];
    const DVec parent = position[point.parent];
    const DVec first = dvec_sub(position[point.frame[0]], parent),
               second = dvec_sub(position[point.frame[1]], parent);
    position[point.atom] = dvec_add(parent, extra_point_offset(first, second, point.along, point.across));
}

/* A thread owns an extra point. */
static __global__ void hand_over_forces(Atoms atoms, const ExtraPoint *points, int count, bool with_virial)
{
    grid_dependency_wait();
    const DeviceSystem &system = atoms.system;
    float virial[TENSOR_SIZE] = {};
    if (thread_index() < count && is_home(system.home, points[thread_index()].atom)) {
        const ExtraPoint point = points[thread_index()];
        const int sorted_index = sorted_index_of(atoms, point.atom);
        const Vec force = single_force(take_fixed_force(atoms, point.atom, sorted_index));
        const DVec parent = system.position[point.parent];
        const Vec first = vec_between(system.position[point.frame[0]], parent);
        const Vec second = vec_between(system.position[point.frame[1]], parent);
        const FrameForces frame =
            extra_point_hand_over(first, second, (float)point.along, (float)point.across, force);
        add_force(system, point.frame[0], frame.first);
        add_force(system, point.frame[1], frame.second);
        add_force(system, point.parent, vec_sub(force, vec_add(frame.first, frame.second)));
        add_outer_product(virial, first, frame.first);
        add_outer_product(virial, second, frame.second);
        add_outer_product(virial, vec_between(parent, system.position[point.atom]), force);
    }
    if (with_virial)
        add_each_virial(block_sums(system), virial, -0.5f);
}

constexpr int SUM_FIELDS = sizeof(ForceSums) / sizeof(Sum);

/* A warp owns a field of ForceSums, and a lane one copy of it, which it clears. */
static __global__ void __launch_bounds__(SUM_FIELDS *WARP)
    total_sums(DeviceSystem system, const EwaldConstants *constants, unsigned wanted, const int *is_endless,
               ForceTotals *totals)
{
    static_assert(SUM_COPIES == WARP, "a lane owns a copy");
    constexpr int FIRST_VIRIAL = ENERGY_TERMS, FIRST_INTERNAL = FIRST_VIRIAL + TENSOR_SIZE,
                  FIRST_KINETIC = FIRST_INTERNAL + 3;
    static_assert(FIRST_KINETIC + 3 == SUM_FIELDS, "in the order of ForceSums");
    __shared__ Energies constant;
    __shared__ double value[SUM_FIELDS];
    launch_dependents(); /* an update that follows loads its state while the forces are still computed */
    const double volume = *(const volatile double *)&system.status->cell.volume; /* older than the forces */
    if (threadIdx.x == 0) {
        constant = Energies{};
        if (constants) {
            const EwaldConstants kept = ewald_constants_less(*constants, wanted);
            ewald_constants_add(&kept, volume, &constant);
        }
    }
    grid_dependency_wait();
    Sum &copy = ((Sum *)(system.sums + threadIdx.x % WARP))[threadIdx.x / WARP];
    const Sum carried = sum_carried(copy), total = {warp_sum(carried.low), warp_sum(carried.high)};
    copy = Sum{};
    if (threadIdx.x % WARP == 0)
        value[threadIdx.x / WARP] = sum_value(total);
    __syncthreads();

    const int k = (int)threadIdx.x;
    const bool has_virial = !system.local_position && wanted & WANT_VIRIAL;
    Energies &energies = totals->energies;
    if (k < ENERGY_TERMS)
        energies.term[k] = wanted & WANT_ENERGY ? constant.term[k] + value[k] : 0;
    if (k < NMR_ENERGIES)
        energies.nmr[k] = 0;
    if (k >= TENSOR_SIZE)
        return;
    const double virial = energies.virial[k] = has_virial ? constant.virial[k] + value[FIRST_VIRIAL + k] : 0;
    if (k >= 3)
        return;
    energies.molecular_virial[k] =
        has_virial && *is_endless ? (double)NAN : virial + value[FIRST_INTERNAL + k];
    totals->molecular_kinetic[k] = value[FIRST_KINETIC + k];
    totals->volume = volume;
}

/* A thread owns an atom. */
static __global__ void export_forces(Atoms atoms, const bool *is_extra_point, DVec *force)
{
    grid_dependency_wait();
    const int atom = thread_home_atom(atoms.system);
    if (atom < 0)
        return;
    const bool is_late = positions_are_late(*atoms.system.status);
    const DVec total = take_total_force<true>(atoms, is_extra_point, atom);
    if (!is_late)
        force[atom] = total;
}

static bw_status upload_extra_points(ForceCuda *forces, Error *error)
{
    const Topology *topology = forces->topology;
    bool *marked = (bool *)allocate((size_t)topology->atom_count, sizeof *marked, error);
    if (!marked)
        return BW_ERROR_MEMORY;
    for (int e = 0; e < topology->extra_point_count; e++)
        marked[topology->extra_point[e].atom] = true;
    const bw_status status =
        arena_upload(forces->arena, &forces->is_extra_point, marked, (size_t)topology->atom_count, error);
    free(marked);
    TRY(status);
    return arena_upload(forces->arena, &forces->extra_point, topology->extra_point,
                        (size_t)topology->extra_point_count, error);
}

/* A graph without branches launches faster, and an idle stream would still take a turn when the streams of
 * many small systems are dealt out to the GPU's 32 queues. A borrowed stream is the only one to be used. */
static bw_status create_branches(ForceCuda *forces, const Queue *queue, Error *error)
{
    const bool is_periodic = forces->settings->solvent == SOLVENT_PME;
    bool can_overlap = false;
    TRY(launches_can_overlap(&can_overlap, error));
    if (queue->is_borrowed)
        return BW_OK;
    if (is_periodic || forces->topology->atom_count >= ONE_STREAM_ATOMS || !can_overlap)
        TRY(branch_create(&forces->bonded_branch, error));
    if (forces->bonded_branch.mark && forces->nmr.batch_count)
        TRY(branch_create(&forces->nmr_branch, error));
    return is_periodic ? branch_create(&forces->direct_branch, error) : BW_OK;
}

static bw_status create_isolated(ForceCuda *forces, Error *error)
{
    DeviceSystem &system = forces->atoms.system;
    TRY(arena_allocate(forces->arena, &system.local_position, (size_t)system.stride, FILL_ZERO, error));
    TRY(gb_cuda_create(forces->topology, forces->settings, &system, forces->arena, &forces->gb, error));
    if (forces->ranks && gb_cuda_divisible_tiles(forces->gb) == 0) {
        forces->ranks->shares->carrier = NULL;
        forces->ranks = NULL;
    }
    if (!forces->ranks)
        return BW_OK;
    const Shares *shares = forces->ranks->shares;
    const Range warps = shares_own(shares, forces->bonded.part.end / WARP);
    forces->own_bonded.part = Range{warps.first * WARP, warps.end * WARP};
    gb_cuda_own(forces->gb, shares_own(shares, gb_cuda_divisible_tiles(forces->gb)));
    return BW_OK;
}

static bw_status create_domain(ForceCuda *forces, Error *error)
{
    static_assert(BONDED_KINDS + 8 <= MOST_SELECTIONS, "the atoms and the integrator have selections too");
    PeriodicCuda &pme = forces->pme;
    forces->domain = (DomainCuda *)allocate(1, sizeof(DomainCuda), error);
    if (!forces->domain)
        return BW_ERROR_MEMORY;
    TRY(domain_create(
        forces->domain, forces->ranks,
        DomainParts{&forces->atoms.system, &pme.sorted, &pme.sorter, &pme.list, &pme.mesh, &pme.solver},
        forces->topology, forces->settings->dynamics.time_step, forces->arena, error));
    for (int kind = 0; kind < BONDED_KINDS; kind++)
        domain_select(forces->domain, (const int *)forces->bonded.term, sizeof(BondedTerm) / sizeof(int),
                      listed_atom_count(kind),
                      Range{kind ? forces->bonded.end[kind - 1] : 0, forces->bonded.end[kind]});
    return BW_OK;
}

static bw_status create_periodic(ForceCuda *forces, const Cell *cell, Queue *queue, Error *error)
{
    const Topology *topology = forces->topology;
    PeriodicCuda &pme = forces->pme;
    TRY(periodic_cuda_create(&pme, topology, forces->settings, cell, forces->atoms.system.status,
                             forces->arena, error));
    TRY(forces->ranks ? create_domain(forces, error)
                      : periodic_cuda_hold_all(&pme, topology->atom_count, forces->arena, queue, error));
    if (!forces->ranks && !queue->overlap_launches && forces->settings->concurrent_contexts < 2 &&
        forces->settings->dynamics.slow_interval == 1)
        TRY(cluster_pairs_plan_turns(&pme.turns, pme.pairs, topology->atom_count, forces->arena, error));
    if (pme.turns.blocks && forces->bonded_branch.mark)
        TRY(branch_create(&forces->exclusion_branch, error));
    for (Queue *each :
         {queue, &forces->direct_branch.queue, &forces->bonded_branch.queue, &forces->exclusion_branch.queue})
        each->shared_percent = pme.turns.shared_percent;
    TRY(images_create(&forces->images, topology, !forces->ranks || comm_of(forces->ranks)->rank == 0,
                      forces->ranks != NULL, forces->arena, error));
    forces->atoms.sorted = pme.sorted;
    if (forces->settings->pme.remove_net_force)
        forces->atoms.net_share = 1.0 / particle_count(topology);
    return BW_OK;
}

bw_status force_cuda_create(ForceCuda *forces, const Cell *cell, Status *status, Queue *queue, Error *error)
{
    if (forces->topology->ti_region)
        TRY(alchemy_cuda_create(forces, error));
    const Topology *topology = forces->topology;
    if (topology->atom_count >= (1 << FAULT_ATOM_BITS) - 1)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "the system has %d atoms; the GPU takes fewer than %d",
                    topology->atom_count, (1 << FAULT_ATOM_BITS) - 1);
    Arena *arena = forces->arena;
    const size_t atoms = (size_t)topology->atom_count;
    DeviceSystem &system = forces->atoms.system;
    system.atom_count = system.home_count = topology->atom_count;
    system.stride = ceil_div(topology->atom_count, WARP) * WARP;
    system.status = status;
    TRY(arena_allocate(arena, &system.position, atoms, FILL_ZERO, error));
    TRY(arena_allocate(arena, &system.force, 3 * (size_t)system.stride, FILL_ZERO, error));
    /* With the words that ranks_enqueue_totals needs. */
    TRY(arena_allocate(arena, &system.sums,
                       SUM_COPIES + ceil_div(MAX_RANKS * sizeof(Fixed), sizeof(ForceSums)), FILL_ZERO,
                       error));
    TRY(arena_upload(arena, &forces->atoms.mass, topology->mass, atoms, error));
    TRY(upload_extra_points(forces, error));
    TRY(bonded_cuda_create(&forces->bonded, topology, forces->settings, arena, error));
    forces->own_bonded = forces->bonded;
    TRY(nmr_cuda_create(&forces->nmr, topology, forces->settings, arena, error));
    TRY(create_branches(forces, queue, error));
    forces->slow_weight = 1;
    TRY(cell ? create_periodic(forces, cell, queue, error) : create_isolated(forces, error));
    if (forces->alchemy)
        TRY(alchemy_cuda_complete(forces, queue, error));
    return bias_cuda_create(forces, error);
}

void force_cuda_destroy(ForceCuda *forces)
{
    if (forces->gb)
        gb_cuda_destroy(forces->gb);
    free(forces->domain);
    alchemy_cuda_destroy(forces);
    periodic_cuda_destroy(&forces->pme);
    branch_destroy(&forces->direct_branch);
    branch_destroy(&forces->bonded_branch);
    branch_destroy(&forces->nmr_branch);
    branch_destroy(&forces->exclusion_branch);
    branch_destroy(&forces->bias.branch);
}

bw_status force_cuda_need_molecules(ForceCuda *forces, Error *error)
{
    if (forces->gb || forces->molecules.centre)
        return BW_OK;
    return molecules_create(&forces->molecules, forces->topology, forces->domain != NULL, forces->arena,
                            error);
}

bw_status force_cuda_divide(ForceCuda *forces, bool sorts, const Cell &cell, Queue *queue, bool *has_changed,
                            Error *error)
{
    Shares *shares = forces->ranks->shares;
    if (forces->gb) {
        *has_changed = shares_revise(shares, BALANCED_GB_EVALUATIONS, 0);
        gb_cuda_own(forces->gb, shares_own(shares, gb_cuda_divisible_tiles(forces->gb)));
        return BW_OK;
    }
    TRY(domain_draw(forces->domain, sorts, cell, queue, has_changed, error));
    forces->atoms.sorted = forces->pme.sorted;
    Bonded &own = forces->own_bonded;
    const Selection *of_kind = forces->domain->selection + 1;
    own.chosen = of_kind->chosen;
    for (int kind = 0, end = 0; kind < BONDED_KINDS; kind++)
        own.end[kind] = end += of_kind[kind].capacity;
    own.part = Range{0, own.end[BONDED_KINDS - 1]};
    return BW_OK;
}

bw_status force_cuda_reload(ForceCuda *forces, Error *error)
{
    if (forces->alchemy)
        return alchemy_cuda_reload(forces, error);
    TRY(forces->gb
            ? gb_cuda_reload(forces->gb, error)
            : periodic_cuda_reload(&forces->pme, forces->topology, forces->settings, forces->arena, error));
    TRY(bias_cuda_reload(forces, error));
    return bonded_cuda_reload(&forces->bonded, forces->topology, forces->settings, forces->arena, error);
}

void force_cuda_follow_cell(const ForceCuda *forces, Queue *queue)
{
    if (!forces->gb)
        launch(queue, follow_cell, shape(1, 1), forces->atoms.sorted, forces->atoms.system.status);
    alchemy_cuda_follow_cell(forces, queue);
}

static void place_extra_points_of(const ForceCuda *forces, Home home, Queue *queue)
{
    const int count = forces->topology->extra_point_count;
    if (count)
        launch(queue, place_extra_points, shape_for(count, ATOM_THREADS), forces->atoms.system.position, home,
               forces->extra_point, count);
}

void force_cuda_place_extra_points(const ForceCuda *forces, Queue *queue)
{
    place_extra_points_of(forces, Home{}, queue);
    alchemy_cuda_copy_twins(forces, forces->atoms.system.position, forces->atoms.system.position, queue);
}

static Shape per_atom(const ForceCuda *forces)
{
    return shape_for(forces->atoms.system.home_count, ATOM_THREADS);
}

void force_cuda_sort(const ForceCuda *forces, Queue *queue)
{
    const PeriodicCuda &pme = forces->pme;
    if (forces->gb) {
        launch(queue, publish_positions, per_atom(forces), forces->atoms, true,
               gb_cuda_is_spread(forces->gb) ? INFINITY : GB_NEAR_ORIGIN, false);
        if (!forces->stays_spread)
            gb_cuda_enqueue_spread_check(forces->gb, queue);
        gb_cuda_enqueue_sort(forces->gb, queue);
        return;
    }
    sorter_enqueue(pme.sorter, forces->atoms.system, pme.sorted.geometry, pme.sort_scratch, queue);
    sorter_enqueue_fill(pme.sorter, forces->atoms.system, pme.sorted, queue);
}

void force_cuda_publish(const ForceCuda *forces, bool refuse_jumps, Queue *queue)
{
    launch(queue, publish_positions, per_atom(forces), forces->atoms, false, INFINITY, refuse_jumps);
}

void force_cuda_follow_moves(const ForceCuda *forces, Queue *queue)
{
    place_extra_points_of(forces, forces->atoms.system.home, queue);
    force_cuda_publish(forces, false, queue);
}

/* Large molecules lie on many ranks. */
static void join_centres(const ForceCuda *forces, bool with_kinetic, Queue *queue)
{
    const Molecules &molecules = forces->molecules;
    if (!molecules.partial)
        return;
    ranks_enqueue_sum(forces->ranks, molecules.partial, molecules.large_count * sizeof(LargeSums), queue);
    molecules_enqueue_large_centres(molecules, forces->atoms, with_kinetic, queue);
}

void force_cuda_find_centres(const ForceCuda *forces, Queue *queue)
{
    molecules_enqueue_centres(forces->molecules, forces->atoms, Velocities{}, queue);
    join_centres(forces, false, queue);
}

/* The shares follow the energy pass, the longest. */
static void add_gb_passes(const ForceCuda *forces, bool with_sums, Queue *queue)
{
    RanksCuda *ranks = forces->ranks;
    gb_cuda_weigh_slow_forces(forces->gb, forces->slow_weight, with_sums);
    for (const GbPass pass : {PASS_RADII, PASS_ENERGY, PASS_CHAIN}) {
        if (ranks && pass == PASS_ENERGY)
            ranks_enqueue_stopwatch(ranks, true, queue);
        gb_cuda_enqueue(forces->gb, pass, with_sums, queue);
        if (ranks && pass == PASS_ENERGY)
            ranks_enqueue_stopwatch(ranks, false, queue);
        if (Fixed *sums = ranks ? gb_cuda_pass_sums(forces->gb, pass) : NULL)
            ranks_enqueue_sum(ranks, sums, forces->atoms.system.stride * sizeof *sums, queue);
    }
}

/* The terms that run side by side. */
static void add_branches(ForceCuda *forces, unsigned wanted, Velocities velocities, Queue *queue)
{
    DeviceSystem system = forces->atoms.system;
    system.skips_virial = !(wanted & WANT_VIRIAL);
    const bool with_sums = wanted != 0;
    Queue *const bonded = branch_fork(&forces->bonded_branch, queue);
    const bool has_direct = !(forces->skipped & SKIP_DIRECT),
               has_reciprocal = !(forces->skipped & SKIP_RECIPROCAL);
    const bool images = forces->images.images_terms;
    if (forces->pme.care.audits)
        images_enqueue_check(forces->images, system, bonded);
    if (!forces->gb && wanted & WANT_VIRIAL) {
        queue_stage(bonded, "energy and virial");
        molecules_enqueue_centres(forces->molecules, forces->atoms, velocities, bonded);
    }
    const long long bonded_launches = bonded->launches;
    if (forces->gb) {
        add_gb_passes(forces, with_sums, queue);
    } else {
        /* The reciprocal sum is a chain of short kernels. It stays on the urgent stream, and the pairs fill
         * the GPU around it. */
        Queue *const direct = branch_fork(&forces->direct_branch, queue);
        Queue *const excluded =
            forces->exclusion_branch.mark ? branch_fork(&forces->exclusion_branch, queue) : bonded;
        /* Behind the pairs' blocks the short bonded kernels would end last, unless the pairs audit. */
        bonded->priority = excluded->priority =
            forces->pme.care.audits ? direct->priority : queue->urgent_priority;
        if (has_reciprocal && (forces->slow_weight > 0 || with_sums))
            periodic_cuda_enqueue_reciprocal(&forces->pme, forces->domain, system, with_sums,
                                             forces->slow_weight, queue);
        else
            queue_fill(queue, forces->pme.sorted.geometry->net_force, 0, sizeof(Geometry::net_force));
        direct->overlap_launches =
            queue->overlap_launches && (direct == queue || system.atom_count < EARLY_PAIRS_ATOMS);
        /* Ranks look for atoms that have drifted too far when a list is built. */
        if (has_direct || forces->domain)
            periodic_cuda_enqueue_list(&forces->pme, system, direct);
        if (has_direct)
            periodic_cuda_enqueue_pairs(&forces->pme, system, wanted, direct);
        direct->overlap_launches &= direct == queue;
        branch_join(&forces->direct_branch, queue);
        if (has_reciprocal)
            periodic_cuda_enqueue_exclusions(&forces->pme, system, with_sums, images, excluded);
    }
    bonded->runs_beside = queue->overlap_launches && bonded->launches > bonded_launches;
    if (has_direct)
        bonded_cuda_enqueue(forces->own_bonded, system, BONDED_CMAP, BONDED_KINDS, with_sums, images, bonded);
    bonded->runs_beside = 0;
    branch_join(&forces->bonded_branch, queue);
    branch_join(&forces->exclusion_branch, queue);
}

static bool has_nmr(const ForceCuda *forces)
{
    return forces->nmr.batch_count && !(forces->skipped & SKIP_DIRECT);
}

/* Starts the NMR restraints beside the other terms. Every rank evaluates all of them, from points that the
 * domains have added up; without domains the ranks add up their forces, so only the first has these. */
static void fork_nmr(ForceCuda *forces, NmrWork work, Queue *queue)
{
    const DeviceSystem &system = forces->atoms.system;
    if (forces->domain) {
        NmrWork points = {};
        points.sums_points = true;
        nmr_cuda_enqueue(forces->nmr, system, points, queue);
        ranks_enqueue_sum(forces->ranks, forces->nmr.terms.point,
                          (size_t)forces->topology->nmr_point_count * sizeof(NmrPoint), queue);
    }
    work.sums_points = !forces->domain;
    work.evaluates = true;
    work.adds_forces &= forces->domain || !forces->ranks || comm_of(forces->ranks)->rank == 0;
    nmr_cuda_enqueue(forces->nmr, system, work, branch_fork(&forces->nmr_branch, queue));
}

void force_cuda_add_terms(ForceCuda *forces, unsigned wanted, NmrRecording recording, Velocities velocities,
                          Queue *queue)
{
    const DeviceSystem &system = forces->atoms.system;
    RanksCuda *ranks = forces->ranks;
    const bool with_virial = !forces->gb && wanted & WANT_VIRIAL;
    const long long launches = queue->launches;
    const double bytes = ranks ? ranks->queued_bytes : 0;
    /* As in sander, restraints stay out of the virial, so NMR restraints are added after it is taken. */
    NmrWork nmr = {};
    nmr.adds_forces = !with_virial;
    nmr.with_energy = wanted & WANT_ENERGY;
    nmr.recording = recording;
    if (has_nmr(forces))
        fork_nmr(forces, nmr, queue);
    if (forces->domain)
        halo_enqueue_forward(forces->domain, queue);
    bias_cuda_fork(forces, wanted, queue);
    alchemy_cuda_fork(forces, wanted, queue);
    add_branches(forces, wanted, velocities, queue);
    alchemy_cuda_join(forces, queue);
    branch_join(&forces->bias.branch, queue);
    branch_join(&forces->nmr_branch, queue);
    if (forces->domain)
        halo_enqueue_reverse(forces->domain, queue);
    else if (ranks)
        ranks_enqueue_sum(ranks, system.force, 3 * (size_t)system.stride * sizeof(Fixed), queue);
    /* An update loads the state early, and counts on a kernel between it and the update before. */
    if (queue->launches == launches)
        queue->follows_kernel = 0;

    const int points = forces->topology->extra_point_count;
    if (points && !forces->leaves_points && (!with_virial || forces->molecules.lacks_points)) {
        queue_stage(queue, "extra points");
        launch(queue, hand_over_forces, shape_for(points, ATOM_THREADS), forces->atoms, forces->extra_point,
               points, with_virial);
    }
    if (with_virial) {
        join_centres(forces, velocities.value != NULL, queue);
        queue_stage(queue, "energy and virial");
        molecules_enqueue_virial(forces->molecules, forces->atoms, velocities, forces->bonded,
                                 forces->skipped & SKIP_DIRECT ? 0 : forces->topology->restraint_count,
                                 queue);
        nmr.adds_forces = true;
        if (has_nmr(forces))
            nmr_cuda_enqueue(forces->nmr, system, nmr, queue);
        bias_cuda_add_external(forces, wanted, queue);
    }
    alchemy_cuda_finish(forces, wanted, queue);
    if (ranks && wanted)
        ranks_enqueue_totals(ranks, system, queue);
    if (ranks)
        ranks->bytes_per_lap = ranks->queued_bytes - bytes;
}

void force_cuda_total(const ForceCuda *forces, unsigned wanted, Queue *queue)
{
    queue_stage(queue, "energy and virial");
    launch(queue, total_sums, shape(1, SUM_FIELDS * WARP), forces->atoms.system, forces->pme.constants,
           wanted | forces->skipped, forces->images.is_endless, forces->totals);
    if (has_nmr(forces) && wanted & WANT_ENERGY)
        nmr_cuda_enqueue_total(forces->nmr, &forces->totals->energies, queue);
    bias_cuda_total(forces, wanted, queue);
}

void force_cuda_evaluate(ForceCuda *forces, unsigned wanted, NmrRecording recording, Velocities velocities,
                         Queue *queue)
{
    force_cuda_add_terms(forces, wanted, recording, velocities, queue);
    if (wanted)
        force_cuda_total(forces, wanted, queue);
}

void force_cuda_export(const ForceCuda *forces, DVec *force, Queue *queue)
{
    launch(queue, export_forces, per_atom(forces), forces->atoms, forces->is_extra_point, force);
    if (forces->domain)
        ranks_enqueue_gather(forces->ranks, forces->atoms.system, force, forces->atoms.system.force, queue);
}
