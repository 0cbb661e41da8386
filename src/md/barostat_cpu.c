/* Moving molecules with the cell, and the Monte Carlo volume trial, on the CPU. */
#include "md/engine_cpu.h"

/* The mass-weighted sum of `vectors` over a molecule. */
static DVec molecule_moment(const Topology *topology, int molecule, const DVec *vectors, double *inverse_mass)
{
    DVec moment = dvec(0, 0, 0);
    double mass = 0;
    for (int k = topology->molecule_start[molecule]; k < topology->molecule_start[molecule + 1]; k++) {
        const int i = topology->molecule_atom[k];
        moment = dvec_add_scaled(moment, vectors[i], topology->mass[i]);
        mass += topology->mass[i];
    }
    *inverse_mass = 1 / mass;
    return moment;
}

DVec molecular_kinetic(const EngineCpu *cpu, const DVec *velocity)
{
    DVec kinetic = dvec(0, 0, 0);
    for (int m = 0; m < cpu->topology->molecule_count; m++) {
        double inverse_mass = 0;
        const DVec momentum = molecule_moment(cpu->topology, m, velocity, &inverse_mass);
        kinetic = dvec_add(kinetic, molecule_kinetic(momentum, inverse_mass));
    }
    return kinetic;
}

int configuration_scale(const EngineCpu *cpu, Configuration *configuration, DVec scale)
{
    const Topology *topology = cpu->topology;
    DVec *position = configuration->position;
#pragma omp parallel for num_threads(cpu->threads)
    for (int m = 0; m < topology->molecule_count; m++) {
        double inverse_mass = 0;
        const DVec moment = molecule_moment(topology, m, position, &inverse_mass);
        const DVec shift = molecule_shift(&configuration->cell, scale, dvec_scale(moment, inverse_mass));
        for (int k = topology->molecule_start[m]; k < topology->molecule_start[m + 1]; k++)
            position[topology->molecule_atom[k]] = dvec_add(position[topology->molecule_atom[k]], shift);
    }
    for (int r = 0; r < topology->restraint_count; r++)
        configuration->reference[r] = scaled_reference(
            &configuration->cell, scale, configuration->reference[r], topology->restraint[r].from_centre);
    return cell_scale(&configuration->cell, scale, cpu->settings->cutoff);
}

/* A trial leaves this out: an ion's share depends on the image that it has diffused to. */
static double field_energy(const EngineCpu *cpu, const Configuration *configuration)
{
    return settings_have_field(cpu->settings)
               ? sum_value(field_add(cpu->topology, cpu->settings, (Home){0}, configuration->position, NULL))
               : 0;
}

bw_status volume_trial(EngineCpu *cpu, DynamicsState *state, StepReport *report, Error *error)
{
    Energies *energies = &report->energies;
    const VolumeTrial trial = volume_trial_propose(&cpu->pressure, state, cpu->settings->dynamics.seed);
    configuration_copy(cpu, &cpu->next, &cpu->trial);
    if (!configuration_scale(cpu, &cpu->trial, trial.scale))
        return engine_cpu_fault(cpu, (Fault){FAULT_CELL, -1, 0}, cpu->run_steps + 1, error);
    extra_points_place(cpu->topology, cpu->home, cpu->trial.position);

    Energies tried = {0};
    Fault fault = {FAULT_NONE, -1, 0};
    TRY(configuration_evaluate(cpu, &cpu->trial, (Request){.wanted = WANT_ENERGY}, cpu->trial_force, &tried,
                               &fault, error));
    double bias = 0, tried_bias = 0;
    if (fault.kind == FAULT_NONE) {
        TRY(bias_energy(cpu, &cpu->next, energies, &bias, error));
        TRY(bias_energy(cpu, &cpu->trial, &tried, &tried_bias, error));
    }
    double change = tried_bias - bias + field_energy(cpu, &cpu->next) - field_energy(cpu, &cpu->trial);
    for (int t = 0; t < ENERGY_TERMS; t++)
        change += tried.term[t] - energies->term[t];

    /* A clash in the trial is no blow-up, only a reason to reject it. */
    const int accepted = fault.kind == FAULT_NONE &&
                         volume_trial_accepted(&cpu->pressure, &trial, &cpu->next.cell, change,
                                               cpu->topology->molecule_count, report->target_temperature);
    volume_trial_record(state, trial.kind, accepted);
    if (accepted) {
        swap_configurations(&cpu->next, &cpu->trial);
        swap_vectors(&cpu->force, &cpu->trial_force);
        *energies = tried;
        keep_alchemy_report(cpu);
        report->bias.rmsd = force_cpu_rmsd(cpu->forces);
    }
    return BW_OK;
}
