/* Barostats on the GPU. One thread decides and changes the cell; other kernels then move the molecules. */
#include <stdlib.h>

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

/* It runs beside the update, which counts the step, so it leaves a fault for shift_atoms to raise. */
static __global__ void couple_pressure(Scalars *scalars, SortedAtoms sorted, PressureControl control)
{
    grid_dependency_wait();
    const ForceTotals &totals = scalars->totals;
    const double *kinetic = totals.molecular_kinetic, *virial = totals.energies.molecular_virial;
    const DVec pressure = pressure_diagonal(dvec(kinetic[0], kinetic[1], kinetic[2]),
                                            dvec(virial[0], virial[1], virial[2]), totals.volume);
    scalars->cell_has_collapsed =
        !scale_cell(scalars, sorted, berendsen_cell_scale(&control, &scalars->status.cell, pressure));
}

/* A thread owns an atom, and moves it with its molecule's centre. */
static __global__ void shift_atoms(Atoms atoms, Molecules molecules, Scalars *scalars, bool publishes)
{
    const int own = thread_home_atom(atoms.system), atom = max(own, 0), molecule = molecules.of_atom[atom];
    acquire_finished_work(); /* the last sort is older than the kernel before this one */
    const int sorted_index = sorted_index_of(atoms, atom);
    grid_dependency_wait();
    if (thread_index() == 0 && scalars->cell_has_collapsed)
        raise_fault_at(&scalars->status, scalars->status.step - 1, FAULT_CELL, -1);
    const Frame frame = load_frame(atoms);
    float moved2 = 0;
    if (own >= 0) {
        const uint4 list_reference = load_list_reference(atoms, sorted_index);
        const DVec shift =
            molecule_shift(&scalars->unscaled_cell, scalars->cell_scale, molecules.centre[molecule]);
        const DVec position = dvec_add(atoms.system.position[atom], shift);
        atoms.system.position[atom] = position;
        moved2 = publishes ? publish_position(atoms, frame, atom, sorted_index, list_reference, position) : 0;
    }
    publish_displacement(atoms, frame, moved2);
}

/* A thread owns a restraint. */
static __global__ void shift_references(DVec *reference, const DVec *from_centre, int count,
                                        const Scalars *scalars)
{
    grid_dependency_wait();
    const int r = thread_index();
    if (r < count)
        reference[r] =
            scaled_reference(&scalars->unscaled_cell, scalars->cell_scale, reference[r], from_centre[r]);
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

bw_status barostat_hold(EngineCuda *gpu, int atoms, Error *error)
{
    if (!gpu->barostat.trial)
        return BW_OK;
    TRY(arena_replace(&gpu->arena, &gpu->barostat.position, (size_t)atoms, FILL_WORK, error));
    return arena_replace(&gpu->arena, &gpu->barostat.force, (size_t)atoms, FILL_WORK, error);
}

/* Moves everything with the cell, from the molecules' centres, and publishes it. */
static void enqueue_shifts(const EngineCuda *gpu, Queue *queue)
{
    const ForceCuda &forces = gpu->forces;
    const int restraints = gpu->topology->restraint_count;
    const bool has_extra_points = gpu->topology->extra_point_count > 0;
    if (restraints)
        launch(queue, shift_references, shape_for(restraints, BAROSTAT_THREADS), forces.bonded.reference,
               gpu->barostat.from_centre, restraints, gpu->integrator.scalars);
    launch(queue, shift_atoms, shape_for(forces.atoms.system.home_count, BAROSTAT_THREADS), forces.atoms,
           forces.molecules, gpu->integrator.scalars, !has_extra_points);
    if (has_extra_points)
        force_cuda_follow_moves(&forces, queue);
}

void enqueue_coupled_update(EngineCuda *gpu, StepRole role, unsigned wanted, Queue *queue)
{
    ForceCuda &forces = gpu->forces;
    const bool update_needs_totals = is_boosted(&gpu->settings->boost, BOOST_TOTAL);
    if (update_needs_totals)
        force_cuda_total(&forces, wanted, queue);
    Queue *const side = branch_fork(&forces.direct_branch, queue);
    if (!update_needs_totals)
        force_cuda_total(&forces, wanted, side);
    queue_stage(side, "barostat");
    side->runs_beside = queue->overlap_launches && !update_needs_totals;
    launch(side, couple_pressure, shape(1, 1), gpu->integrator.scalars, forces.atoms.sorted,
           gpu->barostat.control);
    side->runs_beside = 0;
    enqueue_update(gpu, role, queue);
    queue_stage(queue, "barostat");
    force_cuda_find_centres(&forces, queue);
    branch_join(&forces.direct_branch, queue);
    enqueue_shifts(gpu, queue);
}

void enqueue_volume_trial(EngineCuda *gpu, Queue *queue)
{
    ForceCuda *forces = &gpu->forces;
    Scalars *scalars = gpu->integrator.scalars;
    const int restraints = gpu->topology->restraint_count;
    const Shape size = shape_for(max(forces->atoms.system.home_count, restraints), BAROSTAT_THREADS);
    queue_stage(queue, "barostat");
    launch(queue, begin_trial, size, forces->atoms, gpu->barostat, forces->bonded.reference, restraints,
           scalars, gpu->integrator.seed);
    force_cuda_find_centres(forces, queue);
    enqueue_shifts(gpu, queue);
    alchemy_cuda_follow_cell(forces, queue);
    force_cuda_evaluate(forces, WANT_ENERGY, NmrRecording{}, velocities_of(gpu), queue);
    queue_stage(queue, "barostat");
    launch(queue, judge_trial, shape(1, 1), forces->atoms.sorted, gpu->barostat,
           gpu->topology->molecule_count, gpu->settings->boost, scalars);
    launch(queue, undo_rejected_trial, size, forces->atoms, gpu->barostat, forces->bonded.reference,
           restraints);
    const int *const is_accepted = &gpu->barostat.trial->accepted;
    alchemy_cuda_judge_trial(forces, is_accepted, is_accepted, queue);
    alchemy_cuda_follow_cell(forces, queue);
    queue->follows_kernel = 0; /* the update loads positions ahead of time, and these have just changed */
}
