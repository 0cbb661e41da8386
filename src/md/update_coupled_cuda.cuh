/* The update of a set of coupled constraints, which a block owns. Its threads share out the atoms, and the
 * constraints of each colour. */
#ifndef BW_MD_UPDATE_COUPLED_CUDA_CUH
#define BW_MD_UPDATE_COUPLED_CUDA_CUH

#include "md/update_block_cuda.cuh"

/* At most; as many as a multiprocessor has registers for. */
constexpr int COUPLED_THREADS = 768, METHOD_COUPLED_THREADS = 512;

/* A large set's first and last parts may be kernels of their own, in which blocks along y share out its
 * atoms. */
enum CoupledPart {
    COUPLED_KICK = 1,
    COUPLED_SOLVE = 2,
    COUPLED_COMMIT = 4,
    COUPLED_WHOLE = 7
};

/* Floats round a move by about 1e-8 A, which a tighter tolerance than this would notice. */
constexpr double FLOAT_SHAKE_LEAST_TOLERANCE = 1e-8;
constexpr float FLOAT_SHAKE_FLOOR = 1e-7f; /* the least relative error in a squared length that they reach */
constexpr int FLOAT_SHAKE_MAX_SWEEPS = 100;
/* Of each correction; Barth, Kuczera, Leimkuhler and Skeel (1995). It halves a protein's sweeps. */
constexpr float OVER_RELAXATION = 1.25f;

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

/* Over-relaxed SHAKE in floats, on the moves of a set's members. Lengths enter only as differences, which
 * were taken in double. Returns false if a bond has turned too far. */
DEVICE_INLINE bool shake_in_floats(const Integrator &integrator, const CoupledConstraints &coupled,
                                   float3 *move)
{
    const CoupledSets &sets = integrator.coupled_sets;
    const int *colour_start = integrator.groups.colour_start + coupled.first_colour;
    /* Of the errors that a sweep finds. It leaves about a third of them. */
    const float limit = fmaxf(0.5f * (float)integrator.tolerance, FLOAT_SHAKE_FLOOR);
    bool has_failed = false;
    for (int sweep = 0; sweep < FLOAT_SHAKE_MAX_SWEEPS; sweep++) {
        bool goes_on = false;
        for (int colour = 0; colour < coupled.colour_count; colour++) {
            if (colour > 0)
                __syncthreads();
            BW_KEEP_LOOP
            for (int k = colour_start[colour] + (int)threadIdx.x; k < colour_start[colour + 1];
                 k += (int)blockDim.x) {
                const MemberConstraint constraint = sets.constraint[k];
                const float4 stored = sets.bond[k];
                const float3 from = move[constraint.member[0]], to = move[constraint.member[1]];
                const Vec bond = vec(stored.x, stored.y, stored.z),
                          change = vec(to.x - from.x, to.y - from.y, to.z - from.z),
                          moved = vec_add(bond, change);
                const PMEFloat lack = stored.w - vec_dot(vec_add(bond, moved), change),
                               overlap = vec_dot(moved, bond);
                has_failed |= !(overlap > 1e-6f * constraint.length2);
                goes_on |= fabsf(lack) > limit * constraint.length2;
                const PMEFloat multiplier = __fdividef(0.5f * OVER_RELAXATION * lack, overlap);
                const Vec first = vec_add_scaled(vec(from.x, from.y, from.z), bond,
                                                 -multiplier * constraint.share),
                          second = vec_add_scaled(vec(to.x, to.y, to.z), bond,
                                                  multiplier * (1 - constraint.share));
                move[constraint.member[0]] = make_float3(first.x, first.y, first.z);
                move[constraint.member[1]] = make_float3(second.x, second.y, second.z);
            }
        }
        if (!__syncthreads_or(goes_on))
            break;
    }
    return !__syncthreads_or(has_failed);
}

DEVICE_INLINE void measure_bond(const Integrator &integrator, int k)
{
    const DVec *position = integrator.atoms.system.position;
    const ShakeConstraint &constraint = integrator.groups.constraint[k];
    const DVec bond = dvec_sub(position[constraint.atom[1]], position[constraint.atom[0]]);
    integrator.coupled_sets.bond[k] = make_float4((float)bond.x, (float)bond.y, (float)bond.z,
                                                  (float)(constraint.length2 - dvec_dot(bond, bond)));
}

/* Takes the moves as near their solution as floats can, or leaves them. Returns whether they then meet the
 * tolerance. */
DEVICE_INLINE bool approach_constraints(const Integrator &integrator, const CoupledConstraints &coupled)
{
    DYNAMIC_SHARED(float3, shared_move);
    const CoupledSets &sets = integrator.coupled_sets;
    float3 *const move =
        coupled.atom_count <= sets.shared_atoms ? shared_move : sets.move + coupled.first_atom;
    const DVec *position = integrator.atoms.system.position;
    const int *atom = integrator.groups.coupled_atom + coupled.first_atom;
    const int thread = (int)threadIdx.x, threads = (int)blockDim.x;
    const int first = coupled.first_constraint + thread,
              end = coupled.first_constraint + coupled.constraint_count;
    for (int k = thread; k < coupled.atom_count; k += threads) {
        const DVec free_move = integrator.move[atom[k]];
        move[k] = make_float3((float)free_move.x, (float)free_move.y, (float)free_move.z);
    }
    __syncthreads();
    if (!shake_in_floats(integrator, coupled, move))
        return false;
    const auto move_of = [&](int member) { return dvec(move[member].x, move[member].y, move[member].z); };
    bool holds = true;
    for (int k = first; k < end; k += threads) {
        const ShakeConstraint &constraint = integrator.groups.constraint[k];
        const MemberConstraint members = sets.constraint[k];
        const DVec moved = dvec_add(dvec_sub(position[constraint.atom[1]], position[constraint.atom[0]]),
                                    dvec_sub(move_of(members.member[1]), move_of(members.member[0])));
        holds &=
            fabs(constraint.length2 - dvec_dot(moved, moved)) <= integrator.tolerance * constraint.length2;
    }
    for (int k = thread; k < coupled.atom_count; k += threads)
        integrator.move[atom[k]] = move_of(k);
    return !__syncthreads_or(!holds);
}

/* Sweeps in double do what floats have left undone, and name the atom of a failure. */
DEVICE_INLINE int shake_coupled(const Integrator &integrator, const CoupledConstraints &coupled)
{
    if (integrator.tolerance >= FLOAT_SHAKE_LEAST_TOLERANCE && approach_constraints(integrator, coupled))
        return -1;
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
template <int PARTS = COUPLED_WHOLE, typename Method>
DEVICE_INLINE void update_coupled_set(const Integrator &integrator, StepRole role, Method method)
{
    static_assert(PARTS == COUPLED_WHOLE || !Method::IS_MIDDLE, "its projections need one block");
    const int first = (int)(blockIdx.y * blockDim.x + threadIdx.x), step = (int)(gridDim.y * blockDim.x);
    const StepStart start = load_step_start(integrator, role);
    const CoupledConstraints coupled = integrator.groups.coupled[blockIdx.x];
    const int *atom = integrator.groups.coupled_atom + coupled.first_atom;
    if (!is_home(integrator.atoms.system.home, *atom))
        return;
    method.fetch(integrator);
    method.weigh();
    DVec *const velocity = coupled_velocities(integrator);
    AtomUpdate update;
    for (int k = first; PARTS & COUPLED_KICK && k < coupled.constraint_count; k += step)
        measure_bond(integrator, coupled.first_constraint + k);
    for (int k = first; PARTS & COUPLED_KICK && k < coupled.atom_count; k += step) {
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
    const int unsolved = PARTS & COUPLED_SOLVE ? shake_coupled(integrator, coupled) : -1;
    if (unsolved >= 0)
        raise_fault(integrator.atoms.system.status, FAULT_CONSTRAINT, unsolved);
    /* Without their lengths, the constraints would take all sweeps for nothing. */
    if (Method::IS_MIDDLE && !__syncthreads_or(unsolved >= 0)) {
        for (int k = (int)threadIdx.x; k < coupled.atom_count; k += (int)blockDim.x)
            velocity[atom[k]] =
                middle_velocity(&integrator.leapfrog, integrator.move[atom[k]], velocity[atom[k]]);
        project_coupled(integrator, coupled, true);
    }

    if (!(PARTS & COUPLED_COMMIT))
        return;
    Kinetic kinetic = {};
    const Frame frame = load_frame(integrator.atoms);
    float moved2 = 0;
    for (int k = first; k < coupled.atom_count; k += step) {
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
