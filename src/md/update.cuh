/* The update of a block of atoms: take the forces, integrate, constrain, publish the new positions and test
 * them against the pair list's skin. A thread owns an atom, so that memory is read in order; in between, one
 * thread solves each water or star from shared memory. */
#ifndef BW_MD_UPDATE_CUH
#define BW_MD_UPDATE_CUH

#include "md/engine_cuda.cuh"

/* The scalars as the step found them. */
struct StepStart {
    long long step, chain_step;
    double velocity_scale, target;
    /* An earlier step had a fault: atoms stay put, so that the steps already queued stay cheap. */
    bool frozen;
};

struct Kinetic {
    double whole, after, before;
};

struct Mover {
    int atom, slot;
    double mass, inverse_mass;
    DVec position, velocity, noise;
    FixedForce force;
    uint4 anchor;
    DVec move;
};

DEVICE_INLINE StepStart load_step_start(const Integrator &integrator)
{
    const Scalars &scalars = *integrator.scalars;
    const Fault fault = unpack_fault(scalars.status.fault);
    return StepStart{scalars.status.step, scalars.state.step, scalars.velocity_scale, scalars.target,
                     fault.kind != FAULT_NONE && fault.step < scalars.status.step};
}

/* All that is known before the forces are. */
DEVICE_INLINE void load_mover(Mover &mover, const Integrator &integrator, const StepStart &start, int atom)
{
    mover.atom = atom;
    mover.slot = slot_of(integrator.atoms, atom);
    mover.mass = integrator.atoms.mass[atom];
    mover.inverse_mass = integrator.inverse_mass[atom];
    mover.position = integrator.atoms.system.position[atom];
    mover.velocity = scaled_velocity(integrator.velocity[atom], start.velocity_scale);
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

/* `member` counts the threads of update block `block`. `await` returns when the forces are complete.
 * `barrier` joins the block's threads; `idle` runs while the constraints are solved. */
template <typename Await, typename Barrier, typename Idle>
DEVICE_INLINE Kinetic update_block(const Integrator &integrator, const StepStart &start, int block,
                                   int member, bool reported, Exchange &exchange, Await await,
                                   Barrier barrier, Idle idle)
{
    const int atom = integrator.member[block * UPDATE_THREADS + member];
    const int star = block * BLOCK_STARS + member,
              water = (block - integrator.star_blocks) * BLOCK_WATERS + member;
    const bool has_star = member < BLOCK_STARS && star < integrator.groups.star_count;
    const bool has_water = member < BLOCK_WATERS && water >= 0 && water < integrator.groups.water_count;
    union {
        StarShape star;
        WaterShape water;
    } shape = {};
    if (has_star)
        shape.star = integrator.groups.star[star].shape;
    else if (has_water)
        shape.water = integrator.groups.water_shape[integrator.groups.water[water].shape];
    Mover mover;
    load_mover(mover, integrator, start, max(atom, 0));
    draw_noise(mover, integrator, start);
    const Frame frame = load_frame(integrator.atoms);
    mover.anchor = load_anchor(integrator.atoms, mover.slot);
    exchange.position[member] = mover.position;
    await();

    mover.move = dvec(0, 0, 0);
    if (atom >= 0) {
        mover.force = read_force(integrator.atoms, atom, mover.slot);
        move_freely(mover, integrator, start, mean_force(integrator.atoms), reported);
    }
    exchange.move[member] = mover.move;
    barrier();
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
    barrier();

    Kinetic kinetic = {};
    mover.move = exchange.move[member];
    publish_displacement(integrator.atoms, frame,
                         atom >= 0 && !start.frozen ? commit_move(mover, integrator, frame, kinetic) : 0);
    return kinetic;
}

BW_INLINE bool rescales(const Integrator &integrator)
{
    return integrator.thermostat == THERMOSTAT_BERENDSEN || integrator.thermostat == THERMOSTAT_BUSSI;
}

DEVICE_INLINE void add_kinetic(Scalars *scalars, const Kinetic &kinetic)
{
    const double whole = warp_sum(kinetic.whole), after = warp_sum(kinetic.after),
                 before = warp_sum(kinetic.before);
    const unsigned lane = threadIdx.x % WARP;
    if (lane < 3)
        atomic_sum_add(&scalars->kinetic_whole + lane, lane == 0 ? whole : lane == 1 ? after : before);
}

/* Other blocks have added to it, so it is read past this multiprocessor's cache. */
DEVICE_INLINE double take_sum(Sum *sum)
{
    const volatile Sum *fresh = sum;
    const Sum value = {fresh->low, fresh->high};
    return sum_value(value);
}

/* One thread does this, once every block has read the scalars and, if `summed`, added its kinetic energies.
 */
DEVICE_INLINE void finish_step(const Integrator &integrator, const StepStart &start, bool summed)
{
    Scalars &scalars = *integrator.scalars;
    if (summed) {
        const double previous = scalars.state.previous_kinetic;
        const double whole = take_sum(&scalars.kinetic_whole), after = take_sum(&scalars.kinetic_after);
        const double before = take_sum(&scalars.kinetic_before);
        scalars.kinetic_whole = scalars.kinetic_after = scalars.kinetic_before = Sum{};
        scalars.kinetic = whole;
        scalars.reported_target = start.target;
        const Rescaling *rescaling = &integrator.rescaling;
        if (integrator.thermostat == THERMOSTAT_BERENDSEN) {
            scalars.velocity_scale = berendsen_velocity_scale(rescaling, start.target, whole,
                                                              previous >= 0 ? previous : before, after);
            scalars.state.previous_kinetic = berendsen_memory(rescaling, after);
        } else if (integrator.thermostat == THERMOSTAT_BUSSI) {
            scalars.velocity_scale = bussi_velocity_scale(
                rescaling, start.target, whole, bussi_noise(rescaling, integrator.seed, start.chain_step));
        }
    }
    scalars.status.step = start.step + 1;
    scalars.state.step = start.chain_step + 1;
    if (integrator.ramp_count)
        scalars.target =
            target_temperature(integrator.ramp, integrator.ramp_count, scalars.temperature, start.step + 1);
}

#endif
