/* The update of a block of atoms: take the forces, integrate, constrain, publish the new positions and test
 * them against the pair list's skin. A thread owns an atom, so that memory is read in order; in between, one
 * thread solves each water or SHAKE cluster from shared memory. */
#ifndef BW_MD_UPDATE_BLOCK_CUDA_CUH
#define BW_MD_UPDATE_BLOCK_CUDA_CUH

#include "md/middle_math.h"
#include "md/step_scalars_cuda.cuh"

constexpr int UPDATE_BLOCKS = 4; /* that a multiprocessor must hold */

/* A Method says what an update does besides leapfrog; md/update_methods_cuda.cu has the other. Once the
 * forces are complete, whole warps call `fetch` and `weigh`. The thread that ends the step calls `finish`. */
struct PlainMethod {
    static constexpr bool IS_MIDDLE = false;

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

/* From update.force; it clears the accumulators. */
template <typename Method>
DEVICE_INLINE DVec take_force(const AtomUpdate &update, const Integrator &integrator, const Method &method,
                              bool reported)
{
    const DVec force = method.weighed(dvec_sub(force_value(update.force), mean_force(integrator.atoms)));
    write_force(integrator.atoms, update.atom, update.sorted_index, FixedForce{});
    if (reported)
        integrator.force[update.atom] = force;
    return force;
}

DEVICE_INLINE void set_free_move(AtomUpdate &update, const Integrator &integrator, const StepStart &start,
                                 DVec velocity)
{
    update.move = dvec_scale(velocity, integrator.leapfrog.step);
    if (!move_is_sane(update.move))
        raise_fault_at(integrator.atoms.system.status, start.step, FAULT_MOTION, update.atom);
}

DEVICE_INLINE void move_freely(AtomUpdate &update, const Integrator &integrator, const StepStart &start,
                               DVec force)
{
    set_free_move(
        update, integrator, start,
        leapfrog_velocity(&integrator.leapfrog, update.velocity, force, update.inverse_mass, update.noise));
}

/* Stage b of md/middle_math.h. Returns the thermostat's change of the velocity. */
DEVICE_INLINE DVec move_through_thermostat(AtomUpdate &update, const Integrator &integrator,
                                           const StepStart &start, DVec kicked)
{
    const DVec change = dvec_sub(middle_thermostat(&integrator.leapfrog, kicked, update.noise), kicked);
    set_free_move(update, integrator, start, dvec_add_scaled(kicked, change, 0.5));
    return change;
}

/* Returns what publish_position does. */
template <typename Method>
DEVICE_INLINE float commit_move(const AtomUpdate &update, const Integrator &integrator, const Frame &frame,
                                Kinetic &kinetic)
{
    const DVec position = dvec_add(update.position, update.move);
    const DVec velocity =
        Method::IS_MIDDLE ? update.next_velocity : dvec_scale(update.move, integrator.leapfrog.inverse_step);
    integrator.atoms.system.position[update.atom] = position;
    integrator.velocity[update.atom] = velocity;
    kinetic.whole += kinetic_whole_step(&integrator.leapfrog, update.mass, update.velocity, velocity);
    kinetic.after += kinetic_energy(update.mass, velocity);
    kinetic.before += kinetic_energy(update.mass, update.velocity);
    return integrator.publishes ? publish_position(integrator.atoms, frame, update.atom, update.sorted_index,
                                                   update.list_reference, position)
                                : 0;
}

/* A block's atoms on their way to the constraint solvers and back. */
struct Exchange {
    DVec position[UPDATE_THREADS], move[UPDATE_THREADS];
};

DEVICE_INLINE int solve_water(const WaterShape &shape, const DVec *position, DVec *move)
{
    DVec moved[3] = {move[0], move[1], move[2]};
    const int solved = settle(&shape, dvec_sub(position[1], position[0]), dvec_sub(position[2], position[0]),
                              &moved[0], &moved[1], &moved[2]);
    BW_UNROLL
    for (int k = 0; k < 3; k++)
        move[k] = moved[k];
    return solved;
}

DEVICE_INLINE ShakeClusterVectors bonds_of(const ShakeClusterShape &shape, const DVec *position)
{
    const DVec none = dvec(0, 0, 0);
    return ShakeClusterVectors{dvec_sub(position[1], position[0]),
                               shape.length2.y > 0 ? dvec_sub(position[2], position[0]) : none,
                               shape.length2.z > 0 ? dvec_sub(position[3], position[0]) : none};
}

DEVICE_INLINE int solve_shake_cluster(const ShakeClusterShape &shape, double tolerance, const DVec *position,
                                      DVec *move)
{
    const ShakeClusterVectors bond = bonds_of(shape, position);
    DVec centre = move[0];
    ShakeClusterVectors moved = {move[1], move[2], move[3]};
    const int solved = shake_cluster_solve(&shape, &bond, tolerance, &centre, &moved);
    move[0] = centre;
    move[1] = moved.a;
    move[2] = moved.b;
    move[3] = moved.c;
    return solved;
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

/* `await` returns when the forces are complete; `idle` runs while the constraints are solved. The
 * kernel of an undivided system leaves out all that concerns domains, which would cost JAC 2%. */
template <bool has_domain, typename Await, typename Idle, typename Method>
DEVICE_INLINE Kinetic update_block(const Integrator &integrator, const StepStart &start, UpdatePlace place,
                                   bool reported, Exchange &exchange, Await await, Idle idle, Method &method)
{
    const int block = place.block, member = place.member;
    const int atom = place.is_spare ? -1 : integrator.member[block * UPDATE_THREADS + member];
    int shake_cluster = block * BLOCK_SHAKE_CLUSTERS + member,
        water = (block - integrator.shake_cluster_blocks) * BLOCK_WATERS + member;
    bool has_shake_cluster = !place.is_spare && member < BLOCK_SHAKE_CLUSTERS &&
                             shake_cluster < integrator.groups.shake_cluster_count;
    bool has_water =
        !place.is_spare && member < BLOCK_WATERS && water >= 0 && water < integrator.groups.water_count;
    if (has_domain && has_shake_cluster)
        has_shake_cluster = (shake_cluster = integrator.shake_cluster_of[shake_cluster]) >= 0;
    if (has_domain && has_water)
        has_water = (water = integrator.water_of[water]) >= 0;
    union {
        ShakeClusterShape shake_cluster;
        WaterShape water;
    } shape = {};
    if (has_shake_cluster)
        shape.shake_cluster = integrator.groups.shake_cluster[shake_cluster].shape;
    else if (has_water)
        shape.water = integrator.groups.water_shape[integrator.groups.water[water].shape];
    AtomUpdate update = {};
    Frame frame = {};
    if (has_domain ? atom >= 0 : !place.is_spare) {
        load_atom_update(update, integrator, start, max(atom, 0));
        draw_noise(update, integrator, start);
        frame = load_frame(integrator.atoms);
        update.list_reference = load_list_reference(integrator.atoms, update.sorted_index);
        exchange.position[member] = update.position;
    } else if (has_domain) {
        frame = load_frame(integrator.atoms);
        exchange.position[member] = update.position;
    }
    const auto first_of_group = [&] { return member * (has_shake_cluster ? 1 + SHAKE_CLUSTER_PARTNERS : 3); };
    /* The whole block calls it. Velocities take the way of the moves. */
    [[maybe_unused]] const auto projected = [&](DVec velocity) {
        exchange.move[member] = velocity;
        __syncthreads();
        const int first = first_of_group();
        if (has_shake_cluster)
            project_shake_cluster(shape.shake_cluster, exchange.position + first, exchange.move + first);
        else if (has_water)
            project_water(shape.water, exchange.position + first, exchange.move + first);
        __syncthreads();
        return exchange.move[member];
    };
    await();

    method.fetch(integrator);
    if (atom >= 0)
        update.force = read_force(integrator.atoms, atom, update.sorted_index);
    method.weigh();
    const DVec force = atom >= 0 ? take_force(update, integrator, method, reported) : dvec(0, 0, 0);
    DVec thermal_change = dvec(0, 0, 0);
    if constexpr (Method::IS_MIDDLE) {
        const DVec kicked =
            projected(middle_kick(&integrator.leapfrog, update.velocity, force, update.inverse_mass));
        if (atom >= 0)
            thermal_change = move_through_thermostat(update, integrator, start, kicked);
    } else if (atom >= 0) {
        move_freely(update, integrator, start, force);
    }
    if (!place.is_spare)
        exchange.move[member] = update.move;
    __syncthreads();
    const int first = first_of_group();
    int solved = 1;
    if (has_shake_cluster)
        solved = solve_shake_cluster(shape.shake_cluster, integrator.tolerance, exchange.position + first,
                                     exchange.move + first);
    else if (has_water)
        solved = solve_water(shape.water, exchange.position + first, exchange.move + first);
    if (!solved)
        raise_fault_at(integrator.atoms.system.status, start.step, FAULT_CONSTRAINT,
                       integrator.member[block * UPDATE_THREADS + first]);
    idle();
    __syncthreads();

    Kinetic kinetic = {};
    if (place.is_spare)
        return kinetic;
    update.move = exchange.move[member];
    if constexpr (Method::IS_MIDDLE) {
        exchange.position[member] = dvec_add(update.position, update.move);
        update.next_velocity = projected(middle_velocity(&integrator.leapfrog, update.move, thermal_change));
    }
    publish_displacement(integrator.atoms, frame,
                         atom >= 0 && !start.frozen ? commit_move<Method>(update, integrator, frame, kinetic)
                                                    : 0);
    return kinetic;
}

/* The last block to count itself ends the step: at once if that takes no sums, or else after its work. */
template <bool has_domain = false, typename Await, typename Method = PlainMethod>
DEVICE_INLINE void update_and_count(const Integrator &integrator, const StepStart &start, UpdatePlace place,
                                    StepRole role, Exchange &exchange, Await await, Method method = {})
{
    const bool counts_late = closes_sums(integrator, role);
    const auto count_block = [&] {
        const unsigned last = (unsigned)integrator.blocks - 1;
        if (!place.is_spare && place.member == UPDATE_THREADS - 1 &&
            atomicInc(&integrator.scalars->finished_blocks, last) == last) {
            finish_step(integrator, start, role);
            method.finish(integrator);
        }
    };
    const Kinetic kinetic = update_block<has_domain>(
        integrator, start, place, role.is_reported, exchange, await,
        [&] {
            if (!counts_late)
                count_block();
        },
        method);
    if (!place.is_spare && sums_kinetic(integrator, role))
        add_kinetic(integrator.scalars, role, kinetic);
    if (!counts_late)
        return;
    __threadfence();
    __syncthreads();
    count_block();
}

#endif
