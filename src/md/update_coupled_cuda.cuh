/* The update of a set of coupled constraints, which a block owns. Its threads share out the atoms, and the
 * constraints of each colour. */
#ifndef BW_MD_UPDATE_COUPLED_CUDA_CUH
#define BW_MD_UPDATE_COUPLED_CUDA_CUH

#include "md/update_block_cuda.cuh"

constexpr int COUPLED_THREADS = 256;

/* Sweeps the colours until `correct(constraint)` finds all satisfied. Returns the atom of a constraint that
 * it failed on, or -1. */
template <typename Correct>
DEVICE_INLINE int sweep_coupled(const ConstraintGroups &groups, const CoupledConstraints &coupled,
                                Correct correct)
{
    int unsatisfied = -1, failed = -1;
    for (int sweep = 0; sweep < SHAKE_MAX_SWEEPS; sweep++) {
        unsatisfied = -1;
        for (int colour = coupled.first_colour; colour < coupled.first_colour + coupled.colour_count;
             colour++) {
            __syncthreads();
            for (int k = groups.colour_start[colour] + (int)threadIdx.x; k < groups.colour_start[colour + 1];
                 k += (int)blockDim.x) {
                const ShakeConstraint constraint = groups.constraint[k];
                const ShakeOutcome outcome = correct(constraint);
                unsatisfied = outcome == SHAKE_CORRECTED ? constraint.atom[0] : unsatisfied;
                failed = outcome == SHAKE_FAILED ? constraint.atom[0] : failed;
            }
        }
        if (__syncthreads_or(failed >= 0))
            return failed;
        if (!__syncthreads_or(unsatisfied >= 0))
            break;
    }
    return unsatisfied;
}

DEVICE_INLINE int shake_coupled(const Integrator &integrator, const CoupledConstraints &coupled)
{
    const DVec *position = integrator.atoms.system.position;
    return sweep_coupled(integrator.groups, coupled, [&](const ShakeConstraint &constraint) {
        const int i = constraint.atom[0], j = constraint.atom[1];
        return shake_update(&constraint, dvec_sub(position[j], position[i]), integrator.tolerance,
                            &integrator.move[i], &integrator.move[j]);
    });
}

/* The middle integrator's velocities follow the moves in their array. */
DEVICE_INLINE DVec *coupled_velocities(const Integrator &integrator)
{
    return integrator.move + integrator.atoms.system.atom_count;
}

/* Projects those on the constraints, before or after the move. */
DEVICE_INLINE void project_coupled(const Integrator &integrator, const CoupledConstraints &coupled,
                                   bool has_moved)
{
    const DVec *position = integrator.atoms.system.position, *move = integrator.move;
    DVec *velocity = coupled_velocities(integrator);
    sweep_coupled(integrator.groups, coupled, [&](const ShakeConstraint &constraint) {
        const int i = constraint.atom[0], j = constraint.atom[1];
        const DVec bond = dvec_sub(position[j], position[i]);
        return constraint_project(&constraint, has_moved ? dvec_add(bond, dvec_sub(move[j], move[i])) : bond,
                                  &velocity[i], &velocity[j]);
    });
}

/* The whole block calls it, once the forces are complete. */
template <typename Method>
DEVICE_INLINE void update_coupled_set(const Integrator &integrator, StepRole role, Method method)
{
    const StepStart start = load_step_start(integrator, role);
    const CoupledConstraints coupled = integrator.groups.coupled[blockIdx.x];
    const int *atom = integrator.groups.coupled_atom + coupled.first_atom;
    if (!is_home(integrator.atoms.system.home, *atom))
        return;
    method.fetch(integrator);
    method.weigh();
    DVec *const velocity = coupled_velocities(integrator);
    AtomUpdate update;
    for (int k = (int)threadIdx.x; k < coupled.atom_count; k += (int)blockDim.x) {
        load_atom_update(update, integrator, start, atom[k]);
        if constexpr (!Method::IS_MIDDLE)
            draw_noise(update, integrator, start);
        update.force = read_force(integrator.atoms, update.atom, update.sorted_index);
        const DVec force = take_force(update, integrator, method, role.is_reported);
        if constexpr (Method::IS_MIDDLE) {
            velocity[atom[k]] =
                middle_kick(&integrator.leapfrog, update.velocity, force, update.inverse_mass);
        } else {
            move_freely(update, integrator, start, force);
            integrator.move[atom[k]] = update.move;
        }
    }
    if constexpr (Method::IS_MIDDLE) {
        project_coupled(integrator, coupled, false);
        for (int k = (int)threadIdx.x; k < coupled.atom_count; k += (int)blockDim.x) {
            load_atom_update(update, integrator, start, atom[k]);
            draw_noise(update, integrator, start);
            velocity[atom[k]] = move_through_thermostat(update, integrator, start, velocity[atom[k]]);
            integrator.move[atom[k]] = update.move;
        }
    }
    const int unsolved = shake_coupled(integrator, coupled);
    if (unsolved >= 0)
        raise_fault(integrator.atoms.system.status, FAULT_CONSTRAINT, unsolved);
    /* Without their lengths, the constraints would take all sweeps for nothing. */
    if (Method::IS_MIDDLE && !__syncthreads_or(unsolved >= 0)) {
        for (int k = (int)threadIdx.x; k < coupled.atom_count; k += (int)blockDim.x)
            velocity[atom[k]] =
                middle_velocity(&integrator.leapfrog, integrator.move[atom[k]], velocity[atom[k]]);
        project_coupled(integrator, coupled, true);
    }

    Kinetic kinetic = {};
    const Frame frame = load_frame(integrator.atoms);
    float moved2 = 0;
    for (int k = (int)threadIdx.x; k < coupled.atom_count; k += (int)blockDim.x) {
        load_atom_update(update, integrator, start, atom[k]);
        update.list_reference = load_list_reference(integrator.atoms, update.sorted_index);
        update.move = integrator.move[atom[k]];
        if constexpr (Method::IS_MIDDLE)
            update.next_velocity = velocity[atom[k]];
        moved2 = fmaxf(moved2, commit_move<Method>(update, integrator, frame, kinetic));
    }
    publish_displacement(integrator.atoms, frame, moved2);
    if (sums_kinetic(integrator, role))
        add_kinetic(integrator.scalars, role, kinetic);
}

#endif
