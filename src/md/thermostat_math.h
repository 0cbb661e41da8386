/* The thermostats that multiply v(n + 1/2) by one factor. Langevin's is part of
 * integrator_math.h. */
#ifndef BW_MD_THERMOSTAT_MATH_H
#define BW_MD_THERMOSTAT_MATH_H

#include "core/random.h"
#include "core/settings.h"

typedef struct Rescaling {
    double freedom;  /* degrees of freedom */
    double coupling; /* time step / time constant */
    double renewal;  /* 1 - exp(-coupling) */
} Rescaling;

BW_INLINE Rescaling rescaling_init(double coupling, double freedom)
{
    const Rescaling rescaling = {freedom, coupling, -expm1(-coupling)};
    return rescaling;
}

/* Berendsen et al. (1984). `kinetic` is the whole-step kinetic energy; `before` is DynamicsState's
 * previous_kinetic; `after` is that of v(n + 1/2). */
BW_INLINE double berendsen_velocity_scale(const Rescaling *rescaling, double temperature, double kinetic,
                                          double before, double after)
{
    if (!(before + after > 0))
        return 1;
    const double target = 0.5 * BOLTZMANN * rescaling->freedom * temperature;
    return sqrt(fmax(0.0, 1 + 2 * rescaling->coupling * (target - kinetic) / (before + after)));
}

/* The next step's previous_kinetic. sander's floor of 10 K tames the scale in a cold system. */
BW_INLINE double berendsen_memory(const Rescaling *rescaling, double after)
{
    return fmax(after, 0.5 * BOLTZMANN * rescaling->freedom * 10);
}

/* The draws of one step. They do not depend on the state, so a kernel can make them ahead of the sums. */
typedef struct BussiNoise {
    double normal, chi_squared;
} BussiNoise;

BW_INLINE BussiNoise bussi_noise(const Rescaling *rescaling, unsigned long long seed, long long step)
{
    const BussiNoise noise = {
        random_normal_vec(random_key(seed, RANDOM_BUSSI, step), 0).x,
        random_chi_squared(random_key(seed, RANDOM_BUSSI_GAMMA, step), rescaling->freedom - 1)};
    return noise;
}

/* Canonical rescaling; Bussi, Donadio and Parrinello (2007), equation A7. `kinetic` is the whole-step kinetic
 * energy, so that the reported temperature is the one that is canonical. */
BW_INLINE double bussi_velocity_scale(const Rescaling *rescaling, double temperature, double kinetic,
                                      BussiNoise noise)
{
    if (!(kinetic > 0))
        return 1;
    const double share = rescaling->renewal * 0.5 * BOLTZMANN * temperature / kinetic;
    const double along = sqrt(1 - rescaling->renewal) + noise.normal * sqrt(share);
    return sqrt(along * along + share * noise.chi_squared);
}

#endif
