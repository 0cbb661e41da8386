/* The scalars at the two ends of an update: the step's number, the kinetic energy and the thermostat.
 *
 * A thermostat that rescales needs a sum over all atoms. Waiting for it at the end of an update would hold up
 * the next forces, which do not need it. So within a run of steps an update leaves its sums open, and each
 * block of the next one takes the factor from them while it waits for the forces. Bussi's random numbers are
 * drawn by one thread, ahead of the sums. */
#ifndef BW_MD_STEP_SCALARS_CUDA_CUH
#define BW_MD_STEP_SCALARS_CUDA_CUH

#include "md/engine_cuda.cuh"

/* What a thermostat hands from one step to the next. */
struct ThermostatState {
    double velocity_scale, previous_kinetic;
};

/* The scalars as the step found them. */
struct StepStart {
    long long step, chain_step;
    double target;
    ThermostatState thermostat;
    /* An earlier step had a fault: atoms stay put, so that the steps already queued stay cheap. */
    bool frozen;
};

struct Kinetic {
    double whole, after, before;
};

BW_INLINE bool rescales(const Integrator &integrator)
{
    return integrator.thermostat == THERMOSTAT_BERENDSEN || integrator.thermostat == THERMOSTAT_BUSSI;
}

/* Other blocks have added to it, so it is read past this multiprocessor's cache. */
DEVICE_INLINE double take_sum(const volatile Sum &sum)
{
    return sum_value(Sum{sum.low, sum.high});
}

/* From the sums and the noise in `slot`. */
DEVICE_INLINE ThermostatState apply_thermostat(const Integrator &integrator, const Rescaling *rescaling,
                                               int slot, double previous, double target)
{
    const KineticSums &sums = integrator.scalars->kinetic_sums[slot];
    if (integrator.thermostat == THERMOSTAT_BERENDSEN) {
        const Kinetic kinetic = {take_sum(sums.whole), take_sum(sums.after), take_sum(sums.before)};
        return ThermostatState{berendsen_velocity_scale(rescaling, target, kinetic.whole,
                                                        previous >= 0 ? previous : kinetic.before,
                                                        kinetic.after),
                               berendsen_memory(rescaling, kinetic.after)};
    }
    const volatile BussiNoise &drawn = integrator.scalars->bussi_noise[slot];
    const BussiNoise noise = {drawn.normal, drawn.chi_squared};
    return ThermostatState{bussi_velocity_scale(rescaling, target, take_sum(sums.whole), noise), previous};
}

/* One thread of the update does this, before its block is counted. */
DEVICE_INLINE void draw_thermostat_noise(const Integrator &integrator, StepRole role)
{
    Scalars &scalars = *integrator.scalars;
    if (integrator.thermostat == THERMOSTAT_BUSSI)
        scalars.bussi_noise[role.sums] =
            bussi_noise(&integrator.rescaling, integrator.seed, scalars.state.step);
}

DEVICE_INLINE StepStart load_step_start(const Integrator &integrator, StepRole role)
{
    const Scalars &scalars = *integrator.scalars;
    const Fault fault = unpack_fault(scalars.status.fault);
    StepStart start = {scalars.status.step, scalars.state.step, scalars.target,
                       ThermostatState{scalars.velocity_scale, scalars.state.previous_kinetic},
                       fault.kind != FAULT_NONE && fault.step < scalars.status.step};
    if (role.finds_open)
        start.thermostat = apply_thermostat(integrator, &integrator.rescaling, 1 - role.sums,
                                            start.thermostat.previous_kinetic, scalars.last_target);
    return start;
}

DEVICE_INLINE void add_kinetic(Scalars *scalars, StepRole role, const Kinetic &kinetic)
{
    const double value[3] = {kinetic.whole, kinetic.after, kinetic.before};
    add_each(&scalars->kinetic_sums[role.sums].whole, value);
}

BW_INLINE bool sums_kinetic(const Integrator &integrator, StepRole role)
{
    return role.is_reported || rescales(integrator);
}

BW_INLINE bool closes_sums(const Integrator &integrator, StepRole role)
{
    return sums_kinetic(integrator, role) && !role.leaves_open;
}

/* Takes and clears the sums of the step that `start` began, and returns what its thermostat hands on. */
DEVICE_INLINE ThermostatState close_sums(const Integrator &integrator, const Rescaling *rescaling,
                                         const StepStart &start, StepRole role)
{
    Scalars &scalars = *integrator.scalars;
    const double kinetic = take_sum(scalars.kinetic_sums[role.sums].whole);
    const ThermostatState thermostat = rescales(integrator)
                                           ? apply_thermostat(integrator, rescaling, role.sums,
                                                              start.thermostat.previous_kinetic, start.target)
                                           : start.thermostat;
    scalars.kinetic_sums[role.sums] = KineticSums{};
    scalars.kinetic = kinetic;
    return thermostat;
}

/* As ramped_value, without the code that other ramps need. */
DEVICE_INLINE double straight_target(const Integrator &integrator, double otherwise, long long step)
{
    for (int r = integrator.ramp_count - 1; r >= 0; r--)
        if (ramp_covers(integrator.ramp + r, step))
            return straight_ramp_value(integrator.ramp + r, step);
    return otherwise;
}

/* One thread does this, once every block has read the scalars and, if the step closes its sums, added to
 * them.
 */
DEVICE_INLINE void finish_step(const Integrator &integrator, const StepStart &start, StepRole role)
{
    Scalars &scalars = *integrator.scalars;
    if (role.finds_open)
        scalars.kinetic_sums[1 - role.sums] = KineticSums{};
    const ThermostatState thermostat = closes_sums(integrator, role)
                                           ? close_sums(integrator, &integrator.rescaling, start, role)
                                           : start.thermostat;
    scalars.velocity_scale = thermostat.velocity_scale;
    scalars.state.previous_kinetic = thermostat.previous_kinetic;
    scalars.last_target = start.target;
    scalars.status.step = start.step + 1;
    scalars.state.step = start.chain_step + 1;
    if (integrator.ramp_count)
        scalars.target = straight_target(integrator, scalars.temperature, start.step + 1);
}

/* Of step `index` among `count` that are not reported. Nothing but forces may come between them. */
BW_INLINE StepRole role_in_run(const Integrator &integrator, int index, int count)
{
    return StepRole{index % 2, false, rescales(integrator) && index > 0,
                    rescales(integrator) && index + 1 < count};
}

#endif
