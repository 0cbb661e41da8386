/* The update of a block of atoms: take the forces, integrate, constrain, publish the new positions and test
 * them against the pair list's skin. A thread owns an atom, so that memory is read in order; in between, one
 * thread solves each water or SHAKE cluster from shared memory.
 *
 * The work is a chain of loads, so its speed follows the number of blocks that a multiprocessor holds. What
 * all threads need alike therefore lies in shared memory, and not in their registers. */
#ifndef BW_MD_UPDATE_BLOCK_CUDA_CUH
#define BW_MD_UPDATE_BLOCK_CUDA_CUH

#include "md/carried_points_cuda.cuh"
#include "md/constraint_mixed_cuda.cuh"
#include "md/middle_math.h"
#include "md/step_scalars_cuda.cuh"

/* A Method says what an update does besides leapfrog; md/update_methods_cuda.cu has the other. Once the
 * forces are complete, whole warps call `fetch` and `weigh`. The thread that ends the step calls `finish`. */
struct PlainMethod {
    static constexpr bool IS_MIDDLE = false, SHAKES_IN_DOUBLE = false;

    DEVICE_INLINE void fetch(const Integrator &)
    {
    }

    DEVICE_INLINE void weigh()
    {
    }

    DEVICE_INLINE DVec weighed(DVec force)
    {
        return force;
    }

    DEVICE_INLINE void finish(const Integrator &)
    {
    }
};

/* In a small system the update is one thin wave, which lasts as long as its longest chain of instructions.
 * Where FP64 has half the rate of float, SHAKE in double has the shorter chain. */
struct OneWaveMethod : PlainMethod {
#if __CUDA_ARCH__ == 700 || __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
    static constexpr bool SHAKES_IN_DOUBLE = true;
#endif
};

struct AtomUpdate {
    int atom, sorted_index;
    double mass, inverse_mass;
    DVec position, velocity, noise;
    FixedForce force;
    uint4 list_reference;
    DVec move;
    DVec next_velocity; /* of the middle integrator; leapfrog's follows from the move */
};

/* All that is known before the forces are. */
DEVICE_INLINE void load_atom_update(AtomUpdate &update, const Integrator &integrator, const StepStart &start,
                                    int atom)
{
    update.atom = atom;
    update.sorted_index = sorted_index_of(integrator.atoms, atom);
    update.mass = integrator.atoms.mass[atom];
    update.inverse_mass = integrator.inverse_mass[atom];
    update.position = integrator.atoms.system.position[atom];
    update.velocity = scaled_velocity(integrator.velocity[atom], start.thermostat.velocity_scale);
}

DEVICE_INLINE void draw_noise(AtomUpdate &update, const Integrator &integrator, const StepStart &start)
{
    update.noise = langevin_noise(&integrator.leapfrog, integrator.seed, start.chain_step, update.atom,
                                  start.target, update.inverse_mass);
}

template <typename Method>
DEVICE_INLINE DVec weighed_force(const AtomUpdate &update, const Integrator &integrator, const Method &method,
                                 DVec mean, bool reported)
{
    const DVec force = force_less_mean(update.force, mean);
    if (reported) {
        DVec &kept = integrator.force[update.atom];
        kept = method.weighed(integrator.has_forces_aside ? dvec_add(force, kept) : force);
    }
    return method.weighed(force);
}

/* From update.force; it clears the accumulators. */
template <typename Method>
DEVICE_INLINE DVec take_force(const AtomUpdate &update, const Integrator &integrator, const Method &method,
                              bool reported)
{
    const DVec mean = mean_force(integrator.atoms);
    write_force(integrator.atoms, update.atom, update.sorted_index, FixedForce{});
    return weighed_force(update, integrator, method, mean, reported);
}

DEVICE_INLINE void set_free_move(AtomUpdate &update, const Integrator &integrator, const StepStart &start,
                                 DVec velocity)
{
    update.move = dvec_scale(velocity, integrator.leapfrog.step);
    if (!move_is_sane(update.move))
        raise_fault_at(integrator.atoms.system.status, start.step, FAULT_MOTION, update.atom);
}

/* The upper word of |x|. These are ordered as the numbers are, and NaN comes last. */
DEVICE_INLINE int magnitude_bits(double x)
{
    return (int)(__double_as_longlong(x) >> 32) & 0x7fffffff;
}

/* Whether a velocity is surely within its limit and makes a sane move, by a test in integers. */
DEVICE_INLINE bool is_modest(const Leapfrog &leapfrog, DVec velocity)
{
    static_assert(3 * 2 * 2 <= MOVE_LIMIT * MOVE_LIMIT, "2 A along each axis is sane");
    constexpr int DOUBLING = 1 << 20;
    return max(magnitude_bits(velocity.x), max(magnitude_bits(velocity.y), magnitude_bits(velocity.z))) <
           min(magnitude_bits(leapfrog.velocity_limit), magnitude_bits(leapfrog.inverse_step) + DOUBLING);
}

DEVICE_INLINE void move_freely(AtomUpdate &update, const Integrator &integrator, const StepStart &start,
                               DVec force)
{
    const Leapfrog &leapfrog = integrator.leapfrog;
    const DVec velocity =
        leapfrog_kicked(&leapfrog, update.velocity, force, update.inverse_mass, update.noise);
    if (__builtin_expect(is_modest(leapfrog, velocity), 1))
        update.move = dvec_scale(velocity, leapfrog.step);
    else
        set_free_move(update, integrator, start, leapfrog_clipped(&leapfrog, velocity));
}

/* Stage b of md/middle_math.h. Returns the thermostat's change of the velocity. */
DEVICE_INLINE DVec move_through_thermostat(AtomUpdate &update, const Integrator &integrator,
                                           const StepStart &start, DVec kicked)
{
    const DVec change = dvec_sub(middle_thermostat(&integrator.leapfrog, kicked, update.noise), kicked);
    set_free_move(update, integrator, start, dvec_add_scaled(kicked, change, 0.5));
    return change;
}

template <typename Method>
DEVICE_INLINE DVec next_velocity_of(const AtomUpdate &update, const Integrator &integrator)
{
    return Method::IS_MIDDLE ? update.next_velocity
                             : dvec_scale(update.move, integrator.leapfrog.inverse_step);
}

/* Returns what publish_position does. */
DEVICE_INLINE float store_move(const AtomUpdate &update, const Integrator &integrator, const Frame &frame,
                               DVec velocity)
{
    const DVec position = dvec_add(update.position, update.move);
    integrator.atoms.system.position[update.atom] = position;
    integrator.velocity[update.atom] = velocity;
    return integrator.publishes ? publish_position(integrator.atoms, frame, update.atom, update.sorted_index,
                                                   update.list_reference, position)
                                : 0;
}

/* The same, and it adds to the thread's kinetic energies. */
template <typename Method>
DEVICE_INLINE float commit_move(const AtomUpdate &update, const Integrator &integrator, const Frame &frame,
                                Kinetic &kinetic)
{
    const DVec velocity = next_velocity_of<Method>(update, integrator);
    kinetic.whole += kinetic_whole_step(&integrator.leapfrog, update.mass, update.velocity, velocity);
    kinetic.after += kinetic_energy(update.mass, velocity);
    kinetic.before += kinetic_energy(update.mass, update.velocity);
    return store_move(update, integrator, frame, velocity);
}

/* A whole warp adds its atoms' shares. Only Berendsen's thermostat needs the half steps. */
DEVICE_INLINE void add_atom_kinetic(const Integrator &integrator, StepRole role, double mass, DVec before,
                                    DVec after)
{
    const double whole = kinetic_whole_step(&integrator.leapfrog, mass, before, after);
    if (integrator.thermostat == THERMOSTAT_BERENDSEN)
        add_kinetic(integrator.scalars, role,
                    Kinetic{whole, kinetic_energy(mass, after), kinetic_energy(mass, before)});
    else
        add_each(&integrator.scalars->kinetic_sums[role.sums].whole, whole);
}

/* A block's atoms on their way to the constraint solvers and back, and what all its threads need. */
struct alignas(16) Exchange {
    DVec position[UPDATE_THREADS], move[UPDATE_THREADS];
    uint4 list_reference[UPDATE_THREADS]; /* these four wait here, so that the solvers have all registers */
    double mass[UPDATE_THREADS];
    int atom[UPDATE_THREADS], sorted_index[UPDATE_THREADS];
    union {
        ShakeClusterShape shake_cluster[BLOCK_SHAKE_CLUSTERS];
        WaterLengths water[BLOCK_WATERS];
    };
    StepStart start;
    Frame frame;
};

DEVICE_INLINE ShakeClusterVectors bonds_of(const ShakeClusterShape &shape, const DVec *position)
{
    const DVec none = dvec(0, 0, 0);
    return ShakeClusterVectors{dvec_sub(position[1], position[0]),
                               shape.length2.y > 0 ? dvec_sub(position[2], position[0]) : none,
                               shape.length2.z > 0 ? dvec_sub(position[3], position[0]) : none};
}

DEVICE_INLINE bool solve_shake_cluster(const ShakeClusterShape &shape, double tolerance, const DVec *position,
                                       DVec *move)
{
    const ShakeClusterVectors bond = bonds_of(shape, position);
    DVec centre = move[0];
    ShakeClusterVectors partner = {move[1], move[2], move[3]};
    const bool is_solved = shake_cluster_solve(&shape, &bond, tolerance, &centre, &partner);
    move[0] = centre;
    move[1] = partner.a;
    move[2] = partner.b;
    move[3] = partner.c;
    return is_solved;
}

DEVICE_INLINE void project_water(const WaterShape &shape, const DVec *position, DVec *velocity)
{
    water_project(&shape, dvec_sub(position[1], position[0]), dvec_sub(position[2], position[0]),
                  &velocity[0], &velocity[1], &velocity[2]);
}

DEVICE_INLINE void project_shake_cluster(const ShakeClusterShape &shape, const DVec *position, DVec *velocity)
{
    const ShakeClusterVectors bond = bonds_of(shape, position);
    ShakeClusterVectors partner = {velocity[1], velocity[2], velocity[3]};
    shake_cluster_project(&shape, &bond, &velocity[0], &partner);
    velocity[1] = partner.a;
    velocity[2] = partner.b;
    velocity[3] = partner.c;
}

/* A thread's place in the update. A spare one only keeps its block company at the barriers; whole warps are.
 */
struct UpdatePlace {
    int block, member;
    bool is_spare;
};

/* The group that a thread solves, if any. */
struct SolverTask {
    bool has_shake_cluster, has_water;
    int shake_cluster, water_shape;
};

DEVICE_INLINE int first_member(const SolverTask &task, UpdatePlace place)
{
    return place.member * (task.has_shake_cluster ? 1 + SHAKE_CLUSTER_PARTNERS : 3);
}

template <bool has_domain>
DEVICE_INLINE SolverTask load_solver_task(const Integrator &integrator, UpdatePlace place)
{
    const ConstraintGroups &groups = integrator.groups;
    int shake_cluster = place.block * BLOCK_SHAKE_CLUSTERS + place.member,
        water = (place.block - integrator.shake_cluster_blocks) * BLOCK_WATERS + place.member;
    SolverTask task = {};
    task.has_shake_cluster =
        !place.is_spare && place.member < BLOCK_SHAKE_CLUSTERS && shake_cluster < groups.shake_cluster_count;
    task.has_water =
        !place.is_spare && place.member < BLOCK_WATERS && water >= 0 && water < groups.water_count;
    if (has_domain && task.has_shake_cluster)
        task.has_shake_cluster = (shake_cluster = integrator.shake_cluster_of[shake_cluster]) >= 0;
    if (has_domain && task.has_water)
        task.has_water = (water = integrator.water_of[water]) >= 0;
    task.shake_cluster = shake_cluster;
    if (task.has_water && groups.water_shape_count > 1)
        task.water_shape = groups.water[water].shape;
    return task;
}

template <typename Method>
DEVICE_INLINE bool solve_group(const Integrator &integrator, const SolverTask &task, UpdatePlace place,
                               Exchange &exchange)
{
    const DVec *position = exchange.position + first_member(task, place);
    DVec *move = exchange.move + first_member(task, place);
    if (task.has_shake_cluster && Method::SHAKES_IN_DOUBLE)
        return solve_shake_cluster(exchange.shake_cluster[place.member], integrator.tolerance, position,
                                   move);
    if (task.has_shake_cluster)
        return shake_cluster_solve_mixed(exchange.shake_cluster[place.member], (float)integrator.tolerance,
                                         position, move);
    return !task.has_water || solve_water(exchange.water[place.member],
                                          integrator.groups.water_shape + task.water_shape, position, move);
}

/* The whole block calls it. Velocities take the way of the moves. */
DEVICE_INLINE DVec projected_velocity(const Integrator &integrator, const SolverTask &task, UpdatePlace place,
                                      Exchange &exchange, DVec velocity)
{
    exchange.move[place.member] = velocity;
    __syncthreads();
    const int first = first_member(task, place);
    if (task.has_shake_cluster)
        project_shake_cluster(exchange.shake_cluster[place.member], exchange.position + first,
                              exchange.move + first);
    else if (task.has_water)
        project_water(integrator.groups.water_shape[task.water_shape], exchange.position + first,
                      exchange.move + first);
    __syncthreads();
    return exchange.move[place.member];
}

/* The whole block calls it, ahead of the forces. Each of the three warps has a side job, so that their loads
 * overlap. */
DEVICE_INLINE AtomUpdate load_block(const Integrator &integrator, UpdatePlace place, StepRole role, int atom,
                                    const SolverTask &task, Exchange &exchange)
{
    if (!place.is_spare && place.member == 0 && place.block == 0)
        draw_thermostat_noise(integrator, role);
    if (!place.is_spare && place.member == WARP)
        exchange.frame = load_frame(integrator.atoms);
    if (!place.is_spare && place.member == 2 * WARP)
        exchange.start = load_step_start(integrator, role);
    AtomUpdate update = {};
    update.atom = atom;
    if (atom >= 0) {
        update.sorted_index = sorted_index_of(integrator.atoms, atom);
        update.inverse_mass = integrator.inverse_mass[atom];
        update.velocity = integrator.velocity[atom];
        update.position = integrator.atoms.system.position[atom];
        if (sums_kinetic(integrator, role))
            exchange.mass[place.member] = integrator.atoms.mass[atom];
    }
    if (task.has_shake_cluster)
        exchange.shake_cluster[place.member] = integrator.groups.shake_cluster[task.shake_cluster].shape;
    if (task.has_water)
        exchange.water[place.member] = integrator.groups.water_shape[task.water_shape].lengths;
    if (!place.is_spare)
        exchange.position[place.member] = update.position;
    __syncthreads();
    if (atom >= 0) {
        update.list_reference = load_list_reference(integrator.atoms, update.sorted_index);
        if (rescales(integrator))
            update.velocity = scaled_velocity(update.velocity, exchange.start.thermostat.velocity_scale);
        draw_noise(update, integrator, exchange.start);
    }
    return update;
}

/* `await` returns when the forces are complete. The kernel of an undivided system leaves out all that
 * concerns domains, which would cost JAC 2%.
 *
 * The last block to count itself ends the step. A block counts itself as soon as it has read all scalars, so
 * that the answer is back when it is needed; but in a step that closes its sums, only after its work. */
template <bool has_domain = false, typename Await, typename Method = PlainMethod, typename Points = NoPoints>
DEVICE_INLINE void update_block(const Integrator &integrator, UpdatePlace place, StepRole role,
                                Exchange &exchange, Await await, Method method = {}, Points points = {})
{
    const Atoms &atoms = integrator.atoms;
    const int member = place.member;
    const int atom = place.is_spare ? -1 : integrator.member[place.block * UPDATE_THREADS + member];
    points.load(integrator, place.block, member);
    const SolverTask task = load_solver_task<has_domain>(integrator, place);
    AtomUpdate update = load_block(integrator, place, role, atom, task, exchange);
    const StepStart &start = exchange.start;
    await();

    method.fetch(integrator);
    const Fixed net_force_axis = load_net_force_axis(atoms);
    points.fetch(atoms);
    if (atom >= 0)
        update.force = take_fixed_force(atoms, atom, update.sorted_index);
    points.hand_over(integrator, exchange.position, member, update.force);
    method.weigh();
    const DVec mean = warp_mean_force(atoms, net_force_axis);
    const DVec force =
        atom >= 0 ? weighed_force(update, integrator, method, mean, role.is_reported) : dvec(0, 0, 0);
    DVec thermal_change = dvec(0, 0, 0);
    if constexpr (Method::IS_MIDDLE) {
        const DVec kicked = projected_velocity(
            integrator, task, place, exchange,
            middle_kick(&integrator.leapfrog, update.velocity, force, update.inverse_mass));
        if (atom >= 0)
            thermal_change = move_through_thermostat(update, integrator, start, kicked);
    } else if (atom >= 0) {
        move_freely(update, integrator, start, force);
    }
    if (!place.is_spare) {
        exchange.move[member] = update.move;
        exchange.list_reference[member] = update.list_reference;
        exchange.atom[member] = atom;
        exchange.sorted_index[member] = update.sorted_index;
    }
    __syncthreads();

    if (!solve_group<Method>(integrator, task, place, exchange))
        raise_fault_at(atoms.system.status, start.step, FAULT_CONSTRAINT,
                       exchange.atom[first_member(task, place)]);
    const bool counts = !place.is_spare && member == UPDATE_THREADS - 1,
               counts_late = closes_sums(integrator, role);
    const unsigned last = (unsigned)integrator.blocks - 1;
    unsigned counted = 0;
    if (counts && !counts_late)
        counted = atomicInc(&integrator.scalars->finished_blocks, last);
    /* Holding these all along would take registers from the solvers. */
    points.reload(integrator);
    update.atom = place.is_spare ? -1 : exchange.atom[member];
    const bool moves = update.atom >= 0 && !start.frozen,
               has_kinetic = moves && sums_kinetic(integrator, role);
    const DVec unscaled_velocity = has_kinetic ? integrator.velocity[update.atom] : dvec(0, 0, 0);
    __syncthreads();

    if (!place.is_spare) {
        update.position = exchange.position[member];
        update.move = exchange.move[member];
        update.list_reference = exchange.list_reference[member];
        update.sorted_index = exchange.sorted_index[member];
        float moved2 = points.place(atoms, exchange.frame, exchange.position, exchange.move, start.frozen);
        if constexpr (Method::IS_MIDDLE) {
            points.release_exchange();
            exchange.position[member] = dvec_add(update.position, update.move);
            update.next_velocity =
                projected_velocity(integrator, task, place, exchange,
                                   middle_velocity(&integrator.leapfrog, update.move, thermal_change));
        }
        const DVec velocity = next_velocity_of<Method>(update, integrator);
        if (moves)
            moved2 = fmaxf(moved2, store_move(update, integrator, exchange.frame, velocity));
        publish_displacement(atoms, exchange.frame, moved2);
        if (sums_kinetic(integrator, role))
            add_atom_kinetic(integrator, role, moves ? exchange.mass[member] : 0,
                             scaled_velocity(unscaled_velocity, start.thermostat.velocity_scale),
                             moves ? velocity : dvec(0, 0, 0));
    }
    if (counts_late) {
        __threadfence();
        __syncthreads();
        if (counts)
            counted = atomicInc(&integrator.scalars->finished_blocks, last);
    }
    if (counts && counted == last) {
        finish_step(integrator, start, role);
        method.finish(integrator);
    }
}

/* The body of a kernel whose blocks are those of the update. It loads the state while the last force kernels
 * still run. */
template <bool has_domain, bool carries_points, typename Method>
DEVICE_INLINE void update_in_kernel(const Integrator &integrator, StepRole role, Method method)
{
    __shared__ Exchange exchange;
    const UpdatePlace place = {(int)blockIdx.x, (int)threadIdx.x, false};
    const auto await = [] { grid_dependency_wait(); };
    acquire_finished_work();
    if constexpr (carries_points) {
        __shared__ HandedForces handed;
        update_block<has_domain>(integrator, place, role, exchange, await, method, CarriedPoints{handed});
    } else {
        update_block<has_domain>(integrator, place, role, exchange, await, method);
    }
}

#endif
