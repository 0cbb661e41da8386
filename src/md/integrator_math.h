/* Leapfrog, with or without Langevin friction, and the removal of net motion. One step takes x(n), v(n -
 * 1/2):
 *
 *  1. the forces at x(n)
 *  2. if volume_trial_due: a trial, which may replace both        barostat_math.h
 *  3. v' = leapfrog_velocity, move = h v'
 *  4. constrained atoms: correct `move`, then v' = move / h      constraint_math.h
 *  5. x' = x + move; the sums of kinetic_whole_step and kinetic_energy(v')
 *  6. v' times the thermostat's scale                            thermostat_math.h
 *  7. Berendsen's barostat moves the molecules of x'             barostat_math.h
 *  8. if net_motion_due: remove net motion from v'; then extra points are placed
 *
 * Random numbers are keyed by n, which is DynamicsState.step before the step. */
#ifndef BW_MD_INTEGRATOR_MATH_H
#define BW_MD_INTEGRATOR_MATH_H

#include "core/random.h"
#include "core/settings.h"

/* A. No sane step comes near it: a hydrogen at 400 K goes 0.1 A in 4 fs. */
#define MOVE_LIMIT 4.0

/* v' = keep v + kick F / m + noise sqrt(T / m) xi */
typedef struct Leapfrog {
    double step, inverse_step; /* h, in internal units */
    double keep, kick, noise;  /* noise is 0 without friction */
    double velocity_limit;     /* infinite if there is none */
    double kinetic_factor;     /* friction lowers the averaged velocity; this makes up for it */
} Leapfrog;

BW_INLINE Leapfrog leapfrog_init(const DynamicsSettings *dynamics)
{
    const double h = dynamics->time_step * TIME_FACTOR;
    const double g =
        dynamics->thermostat == THERMOSTAT_LANGEVIN ? dynamics->friction * dynamics->time_step : 0;
    const double damping = 1 + g / 2;
    const Leapfrog leapfrog = {h,
                               1 / h,
                               (1 - g / 2) / damping,
                               h / damping,
                               sqrt(2 * g * BOLTZMANN) / damping,
                               dynamics->velocity_limit > 0 ? dynamics->velocity_limit : (double)INFINITY,
                               damping};
    return leapfrog;
}

/* The random part of v'. It does not depend on the forces, so a kernel can draw it while it waits for them.
 */
BW_INLINE DVec langevin_noise(const Leapfrog *leapfrog, unsigned long long seed, long long step, int atom,
                              double temperature, double inverse_mass)
{
    if (leapfrog->noise == 0)
        return dvec(0, 0, 0);
    const PMEFloat size = (PMEFloat)leapfrog->noise * real_sqrt((PMEFloat)(temperature * inverse_mass));
    const Vec noise = vec_scale(random_normal_vec(random_key(seed, RANDOM_LANGEVIN, step), atom), size);
    return dvec(noise.x, noise.y, noise.z);
}

/* Lets NaN through, for move_is_sane to find. */
BW_INLINE double clip_velocity(double v, double limit)
{
    return fabs(v) > limit ? copysign(limit, v) : v;
}

BW_INLINE DVec leapfrog_kicked(const Leapfrog *leapfrog, DVec velocity, DVec force, double inverse_mass,
                               DVec noise)
{
    return dvec_add_scaled(dvec_add_scaled(noise, velocity, leapfrog->keep), force,
                           leapfrog->kick * inverse_mass);
}

BW_INLINE DVec leapfrog_clipped(const Leapfrog *leapfrog, DVec v)
{
    const double limit = leapfrog->velocity_limit;
    return dvec(clip_velocity(v.x, limit), clip_velocity(v.y, limit), clip_velocity(v.z, limit));
}

BW_INLINE DVec leapfrog_velocity(const Leapfrog *leapfrog, DVec velocity, DVec force, double inverse_mass,
                                 DVec noise)
{
    return leapfrog_clipped(leapfrog, leapfrog_kicked(leapfrog, velocity, force, inverse_mass, noise));
}

/* v(-1/2) from v(0), at the start of a run. */
BW_INLINE DVec leapfrog_half_step_back(const Leapfrog *leapfrog, DVec velocity, DVec force,
                                       double inverse_mass)
{
    return dvec_add_scaled(velocity, force, -0.5 * leapfrog->step * inverse_mass);
}

/* Of the move before constraints. Otherwise the fault is FAULT_MOTION. */
BW_INLINE int move_is_sane(DVec move)
{
    return dvec_dot(move, move) <= MOVE_LIMIT * MOVE_LIMIT;
}

BW_INLINE double kinetic_energy(double mass, DVec velocity)
{
    return 0.5 * mass * dvec_dot(velocity, velocity);
}

/* An atom's share of the reported kinetic energy, from v(n - 1/2) and v(n + 1/2) before any scaling. */
BW_INLINE double kinetic_whole_step(const Leapfrog *leapfrog, double mass, DVec before, DVec after)
{
    return 0.25 * leapfrog->kinetic_factor * kinetic_energy(mass, dvec_add(before, after));
}

/* `steps` is DynamicsState.step after the step; `interval` is from net_motion_interval. */
BW_INLINE int net_motion_due(long long interval, long long steps)
{
    return interval > 0 && steps % interval == 0;
}

/* One atom's terms, or their sums over all atoms. A periodic system needs only the momentum. */
typedef struct MotionSums {
    DVec momentum, moment, angular_momentum; /* m v, m r, m r x v */
    DVec squares, products;                  /* m (xx, yy, zz), m (xy, xz, yz) */
} MotionSums;

typedef struct NetMotion {
    DVec velocity, centre, angular_velocity;
} NetMotion;

/* Where the atom was at the time of its velocity. */
BW_INLINE DVec position_half_step_back(const Leapfrog *leapfrog, DVec position, DVec velocity)
{
    return dvec_add_scaled(position, velocity, -0.5 * leapfrog->step);
}

BW_INLINE MotionSums motion_terms(const Leapfrog *leapfrog, double mass, DVec position, DVec velocity)
{
    const DVec r = position_half_step_back(leapfrog, position, velocity), mr = dvec_scale(r, mass);
    const MotionSums terms = {dvec_scale(velocity, mass), mr, dvec_cross(mr, velocity),
                              dvec(mr.x * r.x, mr.y * r.y, mr.z * r.z),
                              dvec(mr.x * r.y, mr.x * r.z, mr.y * r.z)};
    return terms;
}

/* Solves I w = L for the inertia tensor with rows a, b, c. */
BW_INLINE DVec angular_velocity(DVec a, DVec b, DVec c, DVec momentum)
{
    const double moment = 0.5 * (a.x + b.y + c.z); /* of a linear molecule, about any axis across it */
    if (!(moment > 1e-4))
        return dvec(0, 0, 0);
    const DVec bc = dvec_cross(b, c), ca = dvec_cross(c, a), ab = dvec_cross(a, b);
    const double determinant = dvec_dot(a, bc);
    if (determinant < 1e-7 * moment * moment * moment)
        return dvec_scale(momentum, 1 / moment);
    return dvec_scale(dvec(dvec_dot(bc, momentum), dvec_dot(ca, momentum), dvec_dot(ab, momentum)),
                      1 / determinant);
}

BW_INLINE NetMotion net_motion(const MotionSums *sums, double total_mass, int periodic)
{
    NetMotion net = {dvec_scale(sums->momentum, 1 / total_mass), dvec(0, 0, 0), dvec(0, 0, 0)};
    if (periodic)
        return net;
    const DVec m = sums->moment, r = dvec_scale(m, 1 / total_mass);
    const DVec s = dvec_sub(sums->squares, dvec(m.x * r.x, m.y * r.y, m.z * r.z));
    const DVec p = dvec_sub(dvec(m.x * r.y, m.x * r.z, m.y * r.z), sums->products);
    net.centre = r;
    net.angular_velocity =
        angular_velocity(dvec(s.y + s.z, p.x, p.y), dvec(p.x, s.x + s.z, p.z), dvec(p.y, p.z, s.x + s.y),
                         dvec_sub(sums->angular_momentum, dvec_cross(r, sums->momentum)));
    return net;
}

/* Not for extra points, whose velocity stays 0. */
BW_INLINE DVec without_net_motion(const Leapfrog *leapfrog, const NetMotion *net, DVec position,
                                  DVec velocity)
{
    const DVec arm = dvec_sub(position_half_step_back(leapfrog, position, velocity), net->centre);
    return dvec_sub(dvec_sub(velocity, net->velocity), dvec_cross(net->angular_velocity, arm));
}

#endif
