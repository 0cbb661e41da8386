/* The middle integrator; Zhang, Liu, Yan, Tuckerman and Liu (2019). It is leapfrog with the thermostat
 * between the two halves of the move, where it leaves the least error in the distribution of positions. In
 * place of stages 3 and 4 of integrator_math.h:
 *
 *  a. u = middle_kick; constraints_project at x
 *  b. w = middle_thermostat, move = h (u + w) / 2
 *  c. constrained atoms: correct `move`
 *  d. v' = middle_velocity; constraints_project at x' */
#ifndef BW_MD_MIDDLE_MATH_H
#define BW_MD_MIDDLE_MATH_H

#include "md/integrator_math.h"

/* `keep` and `noise` are those of the exact Ornstein-Uhlenbeck step. */
BW_INLINE Leapfrog middle_init(const DynamicsSettings *dynamics)
{
    Leapfrog middle = leapfrog_init(dynamics);
    const double decay =
        dynamics->thermostat == THERMOSTAT_LANGEVIN ? dynamics->friction * dynamics->time_step : 0;
    middle.keep = exp(-decay);
    middle.kick = middle.step;
    middle.noise = sqrt(-expm1(-2 * decay) * BOLTZMANN);
    middle.kinetic_factor = 1;
    return middle;
}

BW_INLINE DVec middle_kick(const Leapfrog *middle, DVec velocity, DVec force, double inverse_mass)
{
    Leapfrog without_friction = *middle;
    without_friction.keep = 1;
    return leapfrog_velocity(&without_friction, velocity, force, inverse_mass, dvec(0, 0, 0));
}

BW_INLINE DVec middle_thermostat(const Leapfrog *middle, DVec kicked, DVec noise)
{
    return dvec_add_scaled(noise, kicked, middle->keep);
}

/* w and what the constraints added to the move, given `change` = w - u. */
BW_INLINE DVec middle_velocity(const Leapfrog *middle, DVec move, DVec change)
{
    return dvec_add_scaled(dvec_scale(move, middle->inverse_step), change, 0.5);
}

#endif
