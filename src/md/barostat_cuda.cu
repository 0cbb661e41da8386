/* Barostats on the GPU. One thread decides and changes the cell; other kernels then move the molecules. */
#include <stdlib.h>

#include "force/extra_point_math.h"
#include "md/engine_cuda.cuh"

constexpr int BAROSTAT_THREADS = 128;

struct VolumeTrialState {
    VolumeTrial trial;
    ForceTotals totals; /* before it */
    BiasTotals bias;
    Fixed net_force[3];
    unsigned long long fault;
    int accepted;
};

/* Returns false, and scales by 1, if the cell would be too narrow. */
DEVICE_INLINE bool scale_cell(Scalars *scalars, const SortedAtoms &sorted, DVec scale)
{
    Cell cell = scalars->unscaled_cell = scalars->status.cell;
    scalars->cell_scale = scale;
    if (!cell_scale(&cell, scale, sorted.cutoff)) {
        scalars->cell_scale = dvec(1, 1, 1);
        return false;
    }
    scalars->status.cell = cell;
    geometry_follow_cell(sorted, cell);
    return true;
}

/* A whole warp calls it, and each lane gets the total of a field of ForceSums over all copies. */
DEVICE_INLINE double total_of(Sum copy)
{
    const Sum carried = sum_carried(copy);
    return sum_value(Sum{warp_sum(carried.low), warp_sum(carried.high)});
}

/* What force_cuda_total would give, to the bit, for a step that needs only the pressure. A whole warp calls
 * it, and clears the sums. */
DEVICE_INLINE DVec take_pressure(const DeviceSystem &system, const EwaldConstants &constants, bool is_endless)
{
    static_assert(SUM_COPIES == WARP, "a lane owns a copy");
    ForceSums &sums = system.sums[threadIdx.x];
    const double volume = system.status->cell.volume;
    Energies constant = {};
    ewald_constants_add(&constants, volume, &constant);
    double kinetic[3] = {}, virial[3] = {};
    BW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        kinetic[axis] = total_of(sums.molecular_kinetic[axis]);
        virial[axis] = constant.virial[axis] + total_of(sums.virial[axis]);
        virial[axis] += total_of(sums.internal_virial[axis]);
        virial[axis] = is_endless ? (double)NAN : virial[axis];
    }
    sums = ForceSums{};
    return pressure_diagonal(dvec(kinetic[0], kinetic[1], kinetic[2]), dvec(virial[0], virial[1], virial[2]),
                             volume);
}

DEVICE_INLINE DVec pressure_in(const ForceTotals &totals)
{
    const double *kinetic = totals.molecular_kinetic, *virial = totals.energies.molecular_virial;
    return pressure_diagonal(dvec(kinetic[0], kinetic[1], kinetic[2]), dvec(virial[0], virial[1], virial[2]),
                             totals.volume);
}

/* One warp. It runs beside the update, which counts the step, so it leaves a fault for shift_molecules to
 * raise. */
static __global__ void __launch_bounds__(WARP, 16)
    couple_pressure(Scalars *scalars, Atoms atoms, PressureControl control, bool has_totals,
                    const EwaldConstants *on_gpu, const int *is_endless)
{
    const EwaldConstants constants = on_gpu ? *on_gpu : EwaldConstants{};
    grid_dependency_wait();
    const DVec pressure =
        has_totals ? pressure_in(scalars->totals) : take_pressure(atoms.system, constants, *is_endless);
    __syncwarp();
    if (threadIdx.x == 0)
        scalars->cell_has_collapsed = !scale_cell(
            scalars, atoms.sorted, berendsen_cell_scale(&control, &scalars->status.cell, pressure));
}

struct References {
    DVec *position;
    const DVec *from_centre;
    int count;
};

/* A block owns a batch. It moves the molecules with their centres, places the extra points and publishes all.
 * In the blocks after those, a thread owns a restraint. */
static __global__ void __launch_bounds__(BATCH_ATOMS)
    shift_molecules(const __grid_constant__ Atoms atoms, const __grid_constant__ Molecules molecules,
                    References references, Scalars *scalars)
{
    __shared__ DVec position[BATCH_ATOMS], shift[BATCH_ATOMS];
    __shared__ double mass[BATCH_ATOMS];
    if ((int)blockIdx.x >= molecules.batch_count) {
        grid_dependency_wait();
        if (const int r = thread_index() - molecules.batch_count * BATCH_ATOMS; r < references.count)
            references.position[r] = scaled_reference(&scalars->unscaled_cell, scalars->cell_scale,
                                                      references.position[r], references.from_centre[r]);
        return;
    }
    const BatchShare share = load_batch_share(atoms, molecules);
    const int member = (int)threadIdx.x;
    const uint4 list_reference = share.atom >= 0 ? load_list_reference(atoms, share.sorted_index) : uint4{};
    mass[member] = share.mass;
    grid_dependency_wait();

    /* All loads come before the first barrier, so that they travel together. */
    const DVec unshifted = share.atom >= 0 ? atoms.system.position[share.atom] : dvec(0, 0, 0);
    const bool is_large = share.molecule >= 0 && share.molecule < molecules.large_count;
    const DVec centre = is_large ? molecules.centre[share.molecule] : dvec(0, 0, 0);
    const Frame frame = load_frame(atoms);
    const Cell cell = scalars->unscaled_cell;
    const DVec scale = scalars->cell_scale;
    if (thread_index() == 0 && scalars->cell_has_collapsed)
        raise_fault_at(&scalars->status, scalars->status.step - 1, FAULT_CELL, -1);
    position[member] = unshifted;
    __syncthreads();
    if (share.molecule >= 0)
        shift[member] =
            molecule_shift(&cell, scale, is_large ? centre : centre_of(share.members, mass, position));
    __syncthreads();
    position[member] = dvec_add(unshifted, shift[share.atom_molecule]);
    __syncthreads();
    if (share.has_point) {
        const BatchPoint &point = share.point;
        const DVec parent = position[point.parent];
        position[point.member] =
            dvec_add(parent, extra_point_offset(dvec_sub(position[point.frame[0]], parent),
                                                dvec_sub(position[point.frame[1]], parent), point.along,
                                                point.across));
    }
    __syncthreads();
    float moved2 = 0;
    if (share.atom >= 0) {
        atoms.system.position[share.atom] = position[member];
        if (!molecules.lacks_points)
            moved2 = publish_position(atoms, frame, share.atom, share.sorted_index, list_reference,
                                      position[member]);
    }
    publish_displacement(atoms, frame, moved2);
}

/* A thread owns an atom and a restraint. Thread 0 proposes the trial. */
static __global__ void begin_trial(Atoms atoms, BarostatCuda barostat, const DVec *reference, int restraints,
                                   Scalars *scalars, unsigned long long seed)
{
    grid_dependency_wait();
    const int index = thread_index();
    if (index < restraints)
        barostat.reference[index] = reference[index];
    if (const int atom = thread_home_atom(atoms.system); atom >= 0) {
        const int sorted_index = sorted_index_of(atoms, atom);
        barostat.position[index] = atoms.system.position[atom];
        barostat.force[index] = read_force(atoms, atom, sorted_index);
        write_force(atoms, atom, sorted_index, FixedForce{});
    }
    if (index != 0)
        return;
    VolumeTrialState &state = *barostat.trial;
    state.trial = volume_trial_propose(&barostat.control, &scalars->state, seed);
    state.totals = scalars->totals;
    state.bias = scalars->bias.totals;
    for (int axis = 0; axis < 3; axis++)
        state.net_force[axis] = atoms.sorted.geometry->net_force[axis];
    if (!scale_cell(scalars, atoms.sorted, state.trial.scale))
        raise_fault(&scalars->status, FAULT_CELL, -1);
    state.fault = scalars->status.fault;
}

/* What a trial counts besides the terms. It leaves the field out: an ion's share depends on the image that it
 * has diffused to. */
DEVICE_INLINE double trial_bias(const BoostSettings &boost, const GamdState &gamd, const Energies &energies,
                                const BiasTotals &bias)
{
    return boost_energy(&boost, &gamd, potential_energy(&energies), energies.term[ENERGY_TORSION]) -
           bias.field_energy;
}

static __global__ void judge_trial(SortedAtoms sorted, BarostatCuda barostat, int molecules,
                                   const __grid_constant__ BoostSettings boost, Scalars *scalars)
{
    grid_dependency_wait();
    VolumeTrialState &state = *barostat.trial;
    double change = trial_bias(boost, scalars->bias.gamd, scalars->totals.energies, scalars->bias.totals) -
                    trial_bias(boost, scalars->bias.gamd, state.totals.energies, state.bias);
    change += scalars->callback_energy[QUESTION_IN_TRIAL] - scalars->callback_energy[QUESTION_BEFORE_TRIAL];
    for (int t = 0; t < ENERGY_TERMS; t++)
        change += scalars->totals.energies.term[t] - state.totals.energies.term[t];
    /* A clash in the trial is no blow-up, only a reason to reject it. */
    const bool clashed = unpack_fault(scalars->status.fault).kind == FAULT_FORCE;
    if (clashed)
        scalars->status.fault = state.fault;
    state.accepted =
        !clashed && volume_trial_accepted(&barostat.control, &state.trial, &scalars->unscaled_cell, change,
                                          molecules, scalars->target);
    volume_trial_record(&scalars->state, state.trial.kind, state.accepted);
    if (state.accepted)
        return;
    scalars->totals = state.totals;
    scalars->bias.totals = state.bias;
    scalars->status.cell = scalars->unscaled_cell;
    geometry_follow_cell(sorted, scalars->unscaled_cell);
    for (int axis = 0; axis < 3; axis++)
        sorted.geometry->net_force[axis] = state.net_force[axis];
}

/* A thread owns an atom and a restraint. */
static __global__ void undo_rejected_trial(Atoms atoms, BarostatCuda barostat, DVec *reference,
                                           int restraints)
{
    grid_dependency_wait();
    const int index = thread_index();
    if (barostat.trial->accepted)
        return;
    if (index < restraints)
        reference[index] = barostat.reference[index];
    if (const int atom = thread_home_atom(atoms.system); atom >= 0) {
        atoms.system.position[atom] = barostat.position[index];
        write_force(atoms, atom, sorted_index_of(atoms, atom), barostat.force[index]);
    }
}

bw_status barostat_create(EngineCuda *gpu, Error *error)
{
    const Topology *topology = gpu->topology;
    const DynamicsSettings *dynamics = &gpu->settings->dynamics;
    const size_t restraints = (size_t)topology->restraint_count;
    BarostatCuda &barostat = gpu->barostat;
    if (dynamics->barostat == BAROSTAT_NONE)
        return BW_OK;
    TRY(force_cuda_need_molecules(&gpu->forces, error));
    barostat.control = pressure_control_init(dynamics);
    DVec *from_centre = (DVec *)allocate(restraints, sizeof *from_centre, error);
    if (!from_centre)
        return BW_ERROR_MEMORY;
    for (size_t r = 0; r < restraints; r++)
        from_centre[r] = topology->restraint[r].from_centre;
    const bw_status status = arena_upload(&gpu->arena, &barostat.from_centre, from_centre, restraints, error);
    free(from_centre);
    if (status != BW_OK || dynamics->barostat != BAROSTAT_MONTE_CARLO)
        return status;
    TRY(arena_allocate(&gpu->arena, &barostat.trial, 1, FILL_WORK, error));
    return arena_allocate(&gpu->arena, &barostat.reference, restraints, FILL_WORK, error);
}

/* Moves everything with the cell, and publishes it. */
static void enqueue_shifts(const EngineCuda *gpu, Queue *queue)
{
    const ForceCuda &forces = gpu->forces;
    const References references = {forces.bonded.reference, gpu->barostat.from_centre,
                                   gpu->topology->restraint_count};
    launch(queue, shift_molecules,
           shape(forces.molecules.batch_count + ceil_div(references.count, BATCH_ATOMS), BATCH_ATOMS),
           forces.atoms, forces.molecules, references, gpu->integrator.scalars);
    if (forces.molecules.lacks_points)
        force_cuda_follow_moves(&forces, queue);
}

void enqueue_coupled_update(EngineCuda *gpu, StepRole role, unsigned wanted, Queue *queue)
{
    ForceCuda &forces = gpu->forces;
    const bool update_needs_totals = is_boosted(&gpu->settings->boost, BOOST_TOTAL);
    const bool has_totals = wanted & WANT_ENERGY;
    if (update_needs_totals)
        force_cuda_total(&forces, wanted, queue);
    callback_enqueue_answer(gpu, QUESTION_STEP, queue);
    Queue *const side = branch_fork(&forces.direct_branch, queue);
    if (has_totals && !update_needs_totals)
        force_cuda_total(&forces, wanted, side);
    queue_stage(side, "barostat");
    /* The warp takes its place early and urgently, since the update's blocks leave none. */
    const int priority = side->priority;
    side->priority = side->urgent_priority;
    if (!has_totals && side->draft.graph)
        side->follows_kernel = queue->follows_kernel;
    side->runs_beside = queue->overlap_launches && !update_needs_totals;
    launch(side, couple_pressure, shape(1, WARP), gpu->integrator.scalars, forces.atoms,
           gpu->barostat.control, has_totals, forces.pme.constants, forces.images.is_endless);
    side->runs_beside = 0;
    side->priority = priority;
    enqueue_update(gpu, role, queue);
    queue_stage(queue, "barostat");
    force_cuda_find_centres(&forces, queue);
    branch_join(&forces.direct_branch, queue);
    enqueue_shifts(gpu, queue);
}

static Shape trial_shape(const EngineCuda *gpu)
{
    return shape_for(max(gpu->forces.atoms.system.home_count, gpu->topology->restraint_count),
                     BAROSTAT_THREADS);
}

void enqueue_volume_trial(EngineCuda *gpu, Queue *queue)
{
    ForceCuda *forces = &gpu->forces;
    Scalars *scalars = gpu->integrator.scalars;
    const int restraints = gpu->topology->restraint_count;
    queue_stage(queue, "barostat");
    launch(queue, begin_trial, trial_shape(gpu), forces->atoms, gpu->barostat, forces->bonded.reference,
           restraints, scalars, gpu->integrator.seed);
    force_cuda_find_centres(forces, queue);
    enqueue_shifts(gpu, queue);
    alchemy_cuda_follow_cell(forces, queue);
}

void enqueue_trial_energy(EngineCuda *gpu, Queue *queue)
{
    force_cuda_evaluate(&gpu->forces, WANT_ENERGY, NmrRecording{}, velocities_of(gpu), queue);
}

void enqueue_trial_verdict(EngineCuda *gpu, Queue *queue)
{
    ForceCuda *forces = &gpu->forces;
    Scalars *scalars = gpu->integrator.scalars;
    const int restraints = gpu->topology->restraint_count;
    queue_stage(queue, "barostat");
    launch(queue, judge_trial, shape(1, 1), forces->atoms.sorted, gpu->barostat,
           gpu->topology->molecule_count, gpu->settings->boost, scalars);
    launch(queue, undo_rejected_trial, trial_shape(gpu), forces->atoms, gpu->barostat,
           forces->bonded.reference, restraints);
    const int *const is_accepted = &gpu->barostat.trial->accepted;
    alchemy_cuda_judge_trial(forces, is_accepted, is_accepted, queue);
    alchemy_cuda_follow_cell(forces, queue);
    queue->follows_kernel = 0; /* the update loads positions ahead of time, and these have just changed */
}
