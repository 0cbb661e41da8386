/* A step of dynamics on the CPU, in the order that integrator_math.h gives. */
#include "core/fixed.h"
#include "md/dynamics.h"
#include "md/engine_cpu.h"

#pragma omp declare reduction(add:Sum                                                                        \
                              : omp_out.low += omp_in.low, omp_out.high += omp_in.high)                      \
    initializer(omp_priv = {0, 0})

static double total_kinetic(const EngineCpu *cpu, const DVec *velocity)
{
    Sum sum = {0, 0};
#pragma omp parallel for num_threads(cpu->threads) reduction(add : sum)
    for (int i = 0; i < cpu->topology->atom_count; i++)
        sum_add(&sum, kinetic_energy(cpu->topology->mass[i], velocity[i]));
    return sum_value(sum);
}

static double total_kinetic_whole_step(const EngineCpu *cpu)
{
    Sum sum = {0, 0};
#pragma omp parallel for num_threads(cpu->threads) reduction(add : sum)
    for (int i = 0; i < cpu->topology->atom_count; i++)
        sum_add(&sum, kinetic_whole_step(&cpu->leapfrog, cpu->topology->mass[i], cpu->velocity[i],
                                         cpu->next_velocity[i]));
    return sum_value(sum);
}

static void rescale_velocities(EngineCpu *cpu, DynamicsState *state, const StepReport *report)
{
    const DynamicsSettings *dynamics = &cpu->settings->dynamics;
    const Rescaling *rescaling = &cpu->rescaling;
    double scale = 1;
    if (dynamics->thermostat == THERMOSTAT_BERENDSEN) {
        const double after = total_kinetic(cpu, cpu->next_velocity);
        const double before =
            state->previous_kinetic >= 0 ? state->previous_kinetic : total_kinetic(cpu, cpu->velocity);
        scale =
            berendsen_velocity_scale(rescaling, report->target_temperature, report->kinetic, before, after);
        state->previous_kinetic = berendsen_memory(rescaling, after);
    } else {
        scale = bussi_velocity_scale(rescaling, report->target_temperature, report->kinetic,
                                     bussi_noise(rescaling, dynamics->seed, state->step));
    }
    for (int i = 0; i < cpu->topology->atom_count; i++)
        cpu->next_velocity[i] = dvec_scale(cpu->next_velocity[i], scale);
}

static void remove_net_motion(EngineCpu *cpu)
{
    const Topology *topology = cpu->topology;
    const DVec *position = cpu->next.position;
    DVec *velocity = cpu->next_velocity;
    MotionSums sums = {0};
    for (int i = 0; i < topology->atom_count; i++) {
        const MotionSums terms = motion_terms(&cpu->leapfrog, topology->mass[i], position[i], velocity[i]);
        sums = (MotionSums){dvec_add(sums.momentum, terms.momentum), dvec_add(sums.moment, terms.moment),
                            dvec_add(sums.angular_momentum, terms.angular_momentum),
                            dvec_add(sums.squares, terms.squares), dvec_add(sums.products, terms.products)};
    }
    const NetMotion net = net_motion(&sums, total_mass(topology), cpu->periodic);
    for (int i = 0; i < topology->atom_count; i++)
        if (topology->mass[i] > 0)
            velocity[i] = without_net_motion(&cpu->leapfrog, &net, position[i], velocity[i]);
}

static StepReport new_report(const EngineCpu *cpu)
{
    const DynamicsSettings *dynamics = &cpu->settings->dynamics;
    StepReport report = {.target_temperature = target_temperature(dynamics->ramp, dynamics->ramp_count,
                                                                  cpu->temperature, cpu->run_steps)};
    if (dynamics->barostat == BAROSTAT_BERENDSEN) {
        const DVec kinetic = molecular_kinetic(cpu, cpu->velocity);
        for (int d = 0; d < 3; d++)
            report.molecular_kinetic[d] = axis_value(kinetic, d);
    }
    return report;
}

/* Writes cpu->force, and the report's energies if the caller or Berendsen's barostat needs them. */
static bw_status step_forces(EngineCpu *cpu, const Configuration *configuration, long long step,
                             int with_energy, StepReport *report, Error *error)
{
    const unsigned wanted = (with_energy ? WANT_ENERGY : 0U) |
                            (cpu->settings->dynamics.barostat == BAROSTAT_BERENDSEN ? WANT_VIRIAL : 0U);
    Fault fault = {FAULT_NONE, -1, 0};
    TRY(configuration_evaluate(cpu, configuration, wanted, cpu->force, &report->energies, &fault, error));
    return engine_cpu_fault(cpu, fault, step, error);
}

static int couple_pressure(EngineCpu *cpu, const StepReport *report)
{
    const DVec scale = berendsen_cell_scale(&cpu->pressure, &cpu->next.cell, reported_pressure(report));
    return configuration_scale(cpu, &cpu->next, scale);
}

/* `reported` may be NULL. */
static bw_status take_step(EngineCpu *cpu, StepReport *reported, Error *error)
{
    const DynamicsSettings *dynamics = &cpu->settings->dynamics;
    const long long step = cpu->run_steps + 1;
    const int rescales =
        dynamics->thermostat == THERMOSTAT_BERENDSEN || dynamics->thermostat == THERMOSTAT_BUSSI;
    const int tries_volume = dynamics->barostat == BAROSTAT_MONTE_CARLO &&
                             volume_trial_due(dynamics->volume_interval, cpu->state.step);
    DynamicsState state = cpu->state;
    StepReport report = new_report(cpu);

    configuration_copy(cpu, &cpu->now, &cpu->next);
    TRY(step_forces(cpu, &cpu->next, step, reported || tries_volume, &report, error));
    if (tries_volume)
        TRY(volume_trial(cpu, &state, report.target_temperature, &report.energies, error));
    report.volume = cpu->next.cell.volume;

    TRY(engine_cpu_fault(cpu, move_atoms(cpu, report.target_temperature), step, error));
    if (reported || rescales)
        report.kinetic = total_kinetic_whole_step(cpu);
    if (rescales)
        rescale_velocities(cpu, &state, &report);
    if (dynamics->barostat == BAROSTAT_BERENDSEN && !couple_pressure(cpu, &report))
        return engine_cpu_fault(cpu, (Fault){FAULT_CELL, -1, 0}, step, error);
    if (net_motion_due(net_motion_interval(cpu->topology, cpu->settings), ++state.step))
        remove_net_motion(cpu);
    extra_points_place(cpu->topology, cpu->next.position);

    swap_configurations(&cpu->now, &cpu->next);
    swap_vectors(&cpu->velocity, &cpu->next_velocity);
    cpu->state = state;
    cpu->run_steps = step;
    if (reported)
        *reported = report;
    return BW_OK;
}

bw_status engine_cpu_start(Engine *engine, StepReport *report, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    TRY(dynamics_validate(cpu->topology, cpu->settings, error));
    *report = new_report(cpu);
    TRY(step_forces(cpu, &cpu->now, 0, 1, report, error));
    report->volume = cpu->now.cell.volume;
    report->kinetic = total_kinetic(cpu, cpu->velocity);
    for (int i = 0; i < cpu->topology->atom_count; i++)
        cpu->velocity[i] =
            leapfrog_half_step_back(&cpu->leapfrog, cpu->velocity[i], cpu->force[i], cpu->inverse_mass[i]);
    cpu->state.previous_kinetic = -1;
    return BW_OK;
}

bw_status engine_cpu_advance(Engine *engine, long long steps, StepReport *last, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    TRY(dynamics_validate(cpu->topology, cpu->settings, error));
    cpu->minimiser.state = (Minimiser){0};
    for (long long left = steps; left > 0; left--) {
        TRY(team_status(cpu->team, error));
        TRY(take_step(cpu, left == 1 ? last : NULL, error));
    }
    return BW_OK;
}
