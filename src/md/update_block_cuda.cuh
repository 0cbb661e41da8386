/* The update of a block of atoms: take the forces, integrate, constrain, publish the new positions and test
 * them against the pair list's skin. A thread owns an atom, so that memory is read in order; in between, one
 * thread solves each water or star from shared memory. */
#ifndef BW_MD_UPDATE_BLOCK_CUDA_CUH
#define BW_MD_UPDATE_BLOCK_CUDA_CUH

#include "md/step_scalars_cuda.cuh"

struct Mover {
    int atom, slot;
    double mass, inverse_mass;
    DVec position, velocity, noise;
    FixedForce force;
    uint4 anchor;
    DVec move;
};

/* All that is known before the forces are. */
DEVICE_INLINE void load_mover(Mover &mover, const Integrator &integrator, const StepStart &start, int atom)
{
    mover.atom = atom;
    mover.slot = slot_of(integrator.atoms, atom);
    mover.mass = integrator.atoms.mass[atom];
    mover.inverse_mass = integrator.inverse_mass[atom];
    mover.position = integrator.atoms.system.position[atom];
    mover.velocity = scaled_velocity(integrator.velocity[atom], start.thermostat.velocity_scale);
}

DEVICE_INLINE void draw_noise(Mover &mover, const Integrator &integrator, const StepStart &start)
{
    mover.noise = langevin_noise(&integrator.leapfrog, integrator.seed, start.chain_step, mover.atom,
                                 start.target, mover.inverse_mass);
}

DEVICE_INLINE void move_freely(Mover &mover, const Integrator &integrator, const StepStart &start, DVec mean,
                               bool reported)
{
    const DVec force = dvec_sub(force_value(mover.force), mean);
    write_force(integrator.atoms, mover.atom, mover.slot, FixedForce{});
    if (reported)
        integrator.force[mover.atom] = force;
    const Leapfrog &leapfrog = integrator.leapfrog;
    mover.move = dvec_scale(
        leapfrog_velocity(&leapfrog, mover.velocity, force, mover.inverse_mass, mover.noise), leapfrog.step);
    if (!move_is_sane(mover.move))
        raise_fault_at(integrator.atoms.system.status, start.step, FAULT_MOTION, mover.atom);
}

/* Returns what publish_position does. */
DEVICE_INLINE float commit_move(const Mover &mover, const Integrator &integrator, const Frame &frame,
                                Kinetic &kinetic)
{
    const DVec position = dvec_add(mover.position, mover.move);
    const DVec velocity = dvec_scale(mover.move, integrator.leapfrog.inverse_step);
    integrator.atoms.system.position[mover.atom] = position;
    integrator.velocity[mover.atom] = velocity;
    kinetic.whole += kinetic_whole_step(&integrator.leapfrog, mover.mass, mover.velocity, velocity);
    kinetic.after += kinetic_energy(mover.mass, velocity);
    kinetic.before += kinetic_energy(mover.mass, mover.velocity);
    return integrator.publishes
               ? publish_position(integrator.atoms, frame, mover.atom, mover.slot, mover.anchor, position)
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

DEVICE_INLINE int solve_star(const StarShape &shape, double tolerance, const DVec *position, DVec *move)
{
    const DVec none = dvec(0, 0, 0);
    const StarVectors bond = {dvec_sub(position[1], position[0]),
                              shape.length2.y > 0 ? dvec_sub(position[2], position[0]) : none,
                              shape.length2.z > 0 ? dvec_sub(position[3], position[0]) : none};
    DVec centre = move[0];
    StarVectors moved = {move[1], move[2], move[3]};
    const int solved = star_solve(&shape, &bond, tolerance, &centre, &moved);
    move[0] = centre;
    move[1] = moved.a;
    move[2] = moved.b;
    move[3] = moved.c;
    return solved;
}

/* A thread's place in the update. A spare one only keeps its block company at the barriers; whole warps are.
 */
struct UpdatePlace {
    int block, member;
    bool is_spare;
};

/* `await` returns when the forces are complete; `idle` runs while the constraints are solved. */
template <typename Await, typename Idle>
DEVICE_INLINE Kinetic update_block(const Integrator &integrator, const StepStart &start, UpdatePlace place,
                                   bool reported, Exchange &exchange, Await await, Idle idle)
{
    const int block = place.block, member = place.member;
    const int atom = place.is_spare ? -1 : integrator.member[block * UPDATE_THREADS + member];
    const int star = block * BLOCK_STARS + member,
              water = (block - integrator.star_blocks) * BLOCK_WATERS + member;
    const bool has_star = !place.is_spare && member < BLOCK_STARS && star < integrator.groups.star_count;
    const bool has_water =
        !place.is_spare && member < BLOCK_WATERS && water >= 0 && water < integrator.groups.water_count;
    union {
        StarShape star;
        WaterShape water;
    } shape = {};
    if (has_star)
        shape.star = integrator.groups.star[star].shape;
    else if (has_water)
        shape.water = integrator.groups.water_shape[integrator.groups.water[water].shape];
    Mover mover = {};
    Frame frame = {};
    if (!place.is_spare) {
        load_mover(mover, integrator, start, max(atom, 0));
        draw_noise(mover, integrator, start);
        frame = load_frame(integrator.atoms);
        mover.anchor = load_anchor(integrator.atoms, mover.slot);
        exchange.position[member] = mover.position;
    }
    await();

    if (atom >= 0) {
        mover.force = read_force(integrator.atoms, atom, mover.slot);
        move_freely(mover, integrator, start, mean_force(integrator.atoms), reported);
    }
    if (!place.is_spare)
        exchange.move[member] = mover.move;
    __syncthreads();
    const int first = member * (has_star ? 1 + STAR_PARTNERS : 3);
    int solved = 1;
    if (has_star)
        solved =
            solve_star(shape.star, integrator.tolerance, exchange.position + first, exchange.move + first);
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
    mover.move = exchange.move[member];
    publish_displacement(integrator.atoms, frame,
                         atom >= 0 && !start.frozen ? commit_move(mover, integrator, frame, kinetic) : 0);
    return kinetic;
}

/* The last block to count itself ends the step: at once if that takes no sums, or else after its work. */
template <typename Await>
DEVICE_INLINE void update_and_count(const Integrator &integrator, const StepStart &start, UpdatePlace place,
                                    StepRole role, Exchange &exchange, Await await)
{
    const bool counts_late = closes_sums(integrator, role);
    const auto count_block = [&] {
        const unsigned last = (unsigned)integrator.blocks - 1;
        if (!place.is_spare && place.member == UPDATE_THREADS - 1 &&
            atomicInc(&integrator.scalars->finished_blocks, last) == last)
            finish_step(integrator, start, role);
    };
    const Kinetic kinetic = update_block(integrator, start, place, role.is_reported, exchange, await, [&] {
        if (!counts_late)
            count_block();
    });
    if (!place.is_spare && sums_kinetic(integrator, role))
        add_kinetic(integrator.scalars, role, kinetic);
    if (!counts_late)
        return;
    __threadfence();
    __syncthreads();
    count_block();
}

#endif
