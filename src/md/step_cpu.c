/* A step of dynamics on the CPU, in the order that integrator_math.h gives. */
#include "core/fixed.h"
#include "md/dynamics.h"
#include "md/engine_cpu.h"

#pragma omp declare reduction(add:Sum                                                                        \
                              : omp_out.low += omp_in.low, omp_out.high += omp_in.high)                      \
    initializer(omp_priv = {0, 0})

typedef struct Kinetic {
    double whole, before, after; /* at the whole step, and at the half steps on its two sides */
} Kinetic;

static bw_status sum_kinetic(const EngineCpu *cpu, const DVec *next_velocity, Kinetic *kinetic, Error *error)
{
    const double *mass = cpu->topology->mass;
    Sum whole = {0, 0}, before = {0, 0}, after = {0, 0};
#pragma omp parallel for num_threads(cpu->threads) reduction(add : whole, before, after)
    for (int i = 0; i < cpu->topology->atom_count; i++) {
        if (!is_home(cpu->home, i))
            continue;
        sum_add(&whole, kinetic_whole_step(&cpu->leapfrog, mass[i], cpu->velocity[i], next_velocity[i]));
        sum_add(&before, kinetic_energy(mass[i], cpu->velocity[i]));
        sum_add(&after, kinetic_energy(mass[i], next_velocity[i]));
    }
    Sum sums[] = {whole, before, after};
    if (cpu->home.owner)
        TRY(comm_sum(cpu->shares->comm, (int64_t *)sums, 3 * sizeof(Sum) / sizeof(Fixed), error));
    *kinetic = (Kinetic){sum_value(sums[0]), sum_value(sums[1]), sum_value(sums[2])};
    return BW_OK;
}

/* `factor` turns the kinetic energy of the sum of both velocities into the reported one. */
static void sum_soft_kinetic(EngineCpu *cpu, const DVec *next_velocity, double factor)
{
    const Topology *topology = cpu->topology;
    for (int i = 0; topology->is_soft && i < topology->atom_count; i++)
        if (topology->is_soft[i])
            cpu->alchemy.soft_kinetic[topology->ti_region[i] - 1] +=
                factor * kinetic_energy(topology->mass[i], dvec_add(cpu->velocity[i], next_velocity[i]));
}

static void rescale_velocities(EngineCpu *cpu, DynamicsState *state, const StepReport *report,
                               Kinetic kinetic)
{
    const DynamicsSettings *dynamics = &cpu->settings->dynamics;
    const double time = ramped_value(dynamics->ramp, dynamics->ramp_count, RAMP_TEMPERATURE_TIME,
                                     dynamics->temperature_time, cpu->run_steps);
    const Rescaling rescaling = rescaling_init(dynamics->time_step / time, cpu->freedom);
    double scale = 1;
    if (dynamics->thermostat == THERMOSTAT_BERENDSEN) {
        const double after = kinetic.after;
        const double before = state->previous_kinetic >= 0 ? state->previous_kinetic : kinetic.before;
        scale =
            berendsen_velocity_scale(&rescaling, report->target_temperature, report->kinetic, before, after);
        state->previous_kinetic = berendsen_memory(&rescaling, after);
    } else {
        scale = bussi_velocity_scale(&rescaling, report->target_temperature, report->kinetic,
                                     bussi_noise(&rescaling, dynamics->seed, state->step));
    }
    for (int i = 0; i < cpu->topology->atom_count; i++)
        if (is_home(cpu->home, i))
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
    StepReport report = {.target_temperature =
                             ramped_value(dynamics->ramp, dynamics->ramp_count, RAMP_TEMPERATURE,
                                          cpu->temperature, cpu->run_steps)};
    if (dynamics->barostat == BAROSTAT_BERENDSEN) {
        const DVec kinetic = molecular_kinetic(cpu, cpu->velocity);
        for (int d = 0; d < 3; d++)
            report.molecular_kinetic[d] = axis_value(kinetic, d);
    }
    return report;
}

/* Writes cpu->force, and the report's energies if the caller, a boost or Berendsen's barostat needs them. */
static bw_status step_forces(EngineCpu *cpu, const Configuration *configuration, long long step,
                             int with_energy, Steering *steering, StepReport *report, Error *error)
{
    const DynamicsSettings *dynamics = &cpu->settings->dynamics;
    const int interval = dynamics->slow_interval;
    const Request request = {.wanted =
                                 (with_energy || settings_have_boost(cpu->settings) ? WANT_ENERGY : 0U) |
                                 (dynamics->barostat == BAROSTAT_BERENDSEN ? WANT_VIRIAL : 0U),
                             .recording = {steering, with_energy},
                             .slow = {step > 0, (cpu->state.step + 1) % interval == 0 ? interval : 0}};
    Fault fault = {FAULT_NONE, -1, 0};
    TRY(configuration_evaluate(cpu, configuration, request, cpu->force, &report->energies, &fault, error));
    if (with_energy)
        keep_alchemy_report(cpu);
    report->bias.rmsd = force_cpu_rmsd(cpu->forces);
    report->bias.target_rmsd = target_rmsd_at(cpu->settings, cpu->run_steps);
    return engine_cpu_fault(cpu, fault, step, error);
}

static int couple_pressure(EngineCpu *cpu, const StepReport *report)
{
    return configuration_scale(
        cpu, &cpu->next, berendsen_cell_scale(&cpu->pressure, &cpu->next.cell, reported_pressure(report)));
}

static int always_needs_all(const EngineCpu *cpu)
{
    return cpu->settings->dynamics.barostat == BAROSTAT_BERENDSEN || cpu->frozen || cpu->topology->target ||
           settings_have_boost(cpu->settings) || cpu->settings->callback || cpu->topology->ti_region;
}

/* A step that looks at whole molecules or the whole system is taken by every rank for all atoms, with only
 * the forces divided. */
static bw_status choose_atoms(EngineCpu *cpu, int needs_all, Error *error)
{
    if (!cpu->shares)
        return BW_OK;
    if (needs_all || cpu->evaluations_to_division <= 0)
        TRY(engine_cpu_gather(&cpu->base, 0, error));
    TRY(engine_cpu_fault(cpu, configuration_divide(cpu, &cpu->now), cpu->run_steps + 1, error));
    if (!needs_all)
        cpu->home = force_cpu_home(cpu->forces);
    return BW_OK;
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
    const int removes_motion =
        net_motion_due(net_motion_interval(cpu->topology, cpu->settings), cpu->state.step + 1);
    TRY(choose_atoms(cpu, tries_volume || removes_motion || always_needs_all(cpu), error));
    DynamicsState state = cpu->state;
    StepReport report = new_report(cpu);

    configuration_copy(cpu, &cpu->now, &cpu->next);
    TRY(step_forces(cpu, &cpu->next, step, reported || tries_volume, &state.steering, &report, error));
    if (tries_volume)
        TRY(volume_trial(cpu, &state, &report, error));
    GamdState gamd = cpu->gamd;
    TRY(bias_apply(cpu, &cpu->next, &gamd, &report, error));
    report.volume = cpu->next.cell.volume;

    Fault fault = move_atoms(cpu, report.target_temperature);
    if (cpu->home.owner)
        TRY(force_cpu_compare(cpu->forces, &fault, error));
    TRY(engine_cpu_fault(cpu, fault, step, error));
    Kinetic kinetic = {0};
    if (reported || rescales)
        TRY(sum_kinetic(cpu, cpu->next_velocity, &kinetic, error));
    report.kinetic = kinetic.whole;
    if (reported)
        sum_soft_kinetic(cpu, cpu->next_velocity, 0.25 * cpu->leapfrog.kinetic_factor);
    if (rescales)
        rescale_velocities(cpu, &state, &report, kinetic);
    if (dynamics->barostat == BAROSTAT_BERENDSEN && !couple_pressure(cpu, &report))
        return engine_cpu_fault(cpu, (Fault){FAULT_CELL, -1, 0}, step, error);
    state.step++;
    if (removes_motion)
        remove_net_motion(cpu);
    extra_points_place(cpu->topology, cpu->home, cpu->next.position);

    swap_configurations(&cpu->now, &cpu->next);
    swap_vectors(&cpu->velocity, &cpu->next_velocity);
    cpu->state = state;
    cpu->gamd = gamd;
    cpu->run_steps = step;
    if (reported)
        *reported = report;
    return BW_OK;
}

bw_status engine_cpu_start(Engine *engine, StepReport *report, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    TRY(dynamics_validate(cpu->topology, cpu->settings, error));
    TRY(gamd_validate(&cpu->settings->boost, &cpu->gamd, error));
    *report = new_report(cpu);
    TRY(step_forces(cpu, &cpu->now, 0, 1, NULL, report, error));
    TRY(bias_apply(cpu, &cpu->now, NULL, report, error));
    report->volume = cpu->now.cell.volume;
    Kinetic kinetic = {0};
    TRY(sum_kinetic(cpu, cpu->velocity, &kinetic, error));
    report->kinetic = kinetic.before;
    sum_soft_kinetic(cpu, cpu->velocity, 0.25);
    for (int i = 0; i < cpu->topology->atom_count; i++)
        cpu->velocity[i] =
            leapfrog_half_step_back(&cpu->leapfrog, cpu->velocity[i], cpu->force[i], cpu->inverse_mass[i]);
    cpu->state.previous_kinetic = -1;
    return BW_OK;
}

bw_status engine_cpu_advance(Engine *engine, long long steps, StepReport *last, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    cpu->is_as_given = 0;
    TRY(dynamics_validate(cpu->topology, cpu->settings, error));
    TRY(gamd_validate(&cpu->settings->boost, &cpu->gamd, error));
    cpu->minimiser.state = (Minimiser){0};
    for (long long left = steps; left > 0; left--)
        TRY(take_step(cpu, left == 1 ? last : NULL, error));
    return BW_OK;
}
