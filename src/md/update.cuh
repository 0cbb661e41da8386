/* One thread's part of an update: it takes the forces on a constraint group, integrates, constrains,
 * publishes the new positions and tests them against the pair list's skin. */
#ifndef BW_MD_UPDATE_CUH
#define BW_MD_UPDATE_CUH

#include "md/engine_cuda.cuh"

/* The scalars as the step found them. */
struct StepStart {
    long long step, chain_step;
    double velocity_scale, target;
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
    return StepStart{scalars.status.step, scalars.state.step, scalars.velocity_scale, scalars.target};
}

/* Rounded alone, so that it does not matter which kernel applies the thermostat's factor. */
DEVICE_INLINE DVec scaled_velocity(DVec velocity, double scale)
{
    return dvec(__dmul_rn(velocity.x, scale), __dmul_rn(velocity.y, scale), __dmul_rn(velocity.z, scale));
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

DEVICE_INLINE void load_force(Mover &mover, const Integrator &integrator)
{
    mover.force = read_force(integrator.atoms, mover.atom, mover.slot);
    mover.anchor = load_anchor(integrator.atoms, mover.slot);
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

DEVICE_INLINE void commit_move(const Mover &mover, const Integrator &integrator, const Frame &frame,
                               Kinetic &kinetic)
{
    const DVec position = dvec_add(mover.position, mover.move);
    const DVec velocity = dvec_scale(mover.move, integrator.leapfrog.inverse_step);
    if (integrator.publishes)
        publish_position(integrator.atoms, frame, mover.atom, mover.slot, mover.anchor, position);
    integrator.atoms.system.position[mover.atom] = position;
    integrator.velocity[mover.atom] = velocity;
    kinetic.whole += kinetic_whole_step(&integrator.leapfrog, mover.mass, mover.velocity, velocity);
    kinetic.after += kinetic_energy(mover.mass, velocity);
    kinetic.before += kinetic_energy(mover.mass, mover.velocity);
}

/* Moves up to N atoms; those that are -1 are absent. `await` returns when the forces are complete, and every
 * lane calls it once. `constrain` corrects the moves and tells whether it could. */
template <int N, typename Await, typename Constrain>
DEVICE_INLINE void move_group(const Integrator &integrator, const StepStart &start, const int (&atom)[N],
                              bool reported, Kinetic &kinetic, Await await, Constrain constrain)
{
    Mover mover[N];
    BW_UNROLL
    for (int k = 0; k < N; k++)
        load_mover(mover[k], integrator, start, max(atom[k] < 0 ? atom[0] : atom[k], 0));
    BW_UNROLL
    for (int k = 0; k < N; k++)
        draw_noise(mover[k], integrator, start);
    await();
    if (atom[0] < 0)
        return;

    BW_UNROLL
    for (int k = 0; k < N; k++)
        load_force(mover[k], integrator);
    const DVec mean = mean_force(integrator.atoms);
    const Frame frame = load_frame(integrator.atoms);
    BW_UNROLL
    for (int k = 0; k < N; k++) {
        mover[k].move = dvec(0, 0, 0);
        if (atom[k] >= 0)
            move_freely(mover[k], integrator, start, mean, reported);
    }
    if (!constrain(mover))
        raise_fault_at(integrator.atoms.system.status, start.step, FAULT_CONSTRAINT, atom[0]);
    BW_UNROLL
    for (int k = 0; k < N; k++)
        if (atom[k] >= 0)
            commit_move(mover[k], integrator, frame, kinetic);
}

BW_INLINE int whole_warps(int count)
{
    return (count + WARP - 1) / WARP * WARP;
}

/* Stars, waters and free atoms, each kind in whole warps. */
BW_INLINE int group_threads(const ConstraintGroups &groups)
{
    return whole_warps(groups.star_count) + whole_warps(groups.water_count) + whole_warps(groups.free_count);
}

template <typename Await>
DEVICE_INLINE Kinetic update_group(const Integrator &integrator, const StepStart &start, int index,
                                   bool reported, Await await)
{
    const ConstraintGroups &groups = integrator.groups;
    const int water_index = index - whole_warps(groups.star_count);
    const int free_index = water_index - whole_warps(groups.water_count);
    Kinetic kinetic = {};
    if (water_index < 0) {
        const Star star = groups.star[min(index, groups.star_count - 1)];
        const int atom[4] = {index < groups.star_count ? star.centre : -1, star.partner[0], star.partner[1],
                             star.partner[2]};
        move_group(integrator, start, atom, reported, kinetic, await, [&](Mover(&m)[4]) {
            const DVec centre = m[0].position; /* an absent partner stands there too */
            const StarVectors bond = {dvec_sub(m[1].position, centre), dvec_sub(m[2].position, centre),
                                      dvec_sub(m[3].position, centre)};
            StarVectors move = {m[1].move, m[2].move, m[3].move};
            const int solved = star_solve(&star.shape, &bond, integrator.tolerance, &m[0].move, &move);
            m[1].move = move.a;
            m[2].move = move.b;
            m[3].move = move.c;
            return solved;
        });
    } else if (free_index < 0) {
        const Water water = groups.water[min(water_index, groups.water_count - 1)];
        const WaterShape water_shape = groups.water_shape[water.shape];
        const int atom[3] = {water_index < groups.water_count ? water.atom[0] : -1, water.atom[1],
                             water.atom[2]};
        move_group(integrator, start, atom, reported, kinetic, await, [&](Mover(&m)[3]) {
            return settle(&water_shape, dvec_sub(m[1].position, m[0].position),
                          dvec_sub(m[2].position, m[0].position), &m[0].move, &m[1].move, &m[2].move);
        });
    } else {
        const int atom[1] = {free_index < groups.free_count ? groups.free_atom[free_index] : -1};
        move_group(integrator, start, atom, reported, kinetic, await, [](Mover(&)[1]) { return 1; });
    }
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
