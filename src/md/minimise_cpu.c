/* The cycle of minimiser_math.h on the CPU. The best point is cpu->now, and the trial is cpu->next. */
#include <string.h>

#include "md/dynamics.h"
#include "md/engine_cpu.h"

static bw_status begin(EngineCpu *cpu, Error *error)
{
    MinimiserCpu *minimiser = &cpu->minimiser;
    const size_t atoms = (size_t)cpu->topology->atom_count;
    if (!minimiser->best_force)
        minimiser->best_force = allocate(atoms, sizeof(DVec), error);
    if (!minimiser->direction)
        minimiser->direction = allocate(atoms, sizeof(DVec), error);
    if (!minimiser->best_force || !minimiser->direction)
        return BW_ERROR_MEMORY;
    memset(minimiser->best_force, 0, atoms * sizeof(DVec));
    memset(minimiser->direction, 0, atoms * sizeof(DVec));
    constraint_groups_free(&minimiser->groups);
    return constraint_groups_create(cpu->topology, GROUPS_FOR_MINIMISER, &minimiser->groups, error);
}

static Fault place_trial(EngineCpu *cpu)
{
    const MinimiserCpu *minimiser = &cpu->minimiser;
    DVec *position = cpu->next.position;
    configuration_copy(cpu, &cpu->now, &cpu->next);
    for (int i = 0; i < cpu->topology->atom_count; i++)
        position[i] = dvec_add_scaled(position[i], minimiser->direction[i], minimiser->state.step);
    for (int n = 0; n < minimiser->groups.coupled_count; n++) {
        const CoupledConstraints *coupled = &minimiser->groups.coupled[n];
        const ShakeConstraint *constraints = minimiser->groups.constraint + coupled->first_constraint;
        if (!constraints_restore(constraints, coupled->constraint_count, position))
            return (Fault){FAULT_CONSTRAINT, constraints[0].atom[0], 0};
    }
    extra_points_place(cpu->topology, cpu->home, position);
    return (Fault){FAULT_NONE, -1, 0};
}

static MinimiserSums measure_trial(EngineCpu *cpu, const Energies *energies)
{
    const MinimiserCpu *minimiser = &cpu->minimiser;
    const ConstraintGroups *groups = &minimiser->groups;
#pragma omp parallel for num_threads(cpu->threads)
    for (int n = 0; n < groups->coupled_count; n++)
        constraints_project(groups->constraint + groups->coupled[n].first_constraint,
                            groups->coupled[n].constraint_count, cpu->next.position, cpu->trial_force);
    MinimiserSums sums = {0};
    for (int i = 0; i < cpu->topology->atom_count; i++) {
        const MinimiserSums terms =
            minimiser_terms(cpu->trial_force[i], minimiser->best_force[i], minimiser->direction[i]);
        minimiser_sums_add(&sums, &terms);
    }
    minimiser_set_energy(&sums, energies);
    return sums;
}

static bw_status take_cycle(EngineCpu *cpu, Error *error)
{
    MinimiserCpu *minimiser = &cpu->minimiser;
    const Topology *topology = cpu->topology;
    Energies energies = {0};
    Fault fault = place_trial(cpu);
    if (fault.kind == FAULT_NONE)
        TRY(configuration_evaluate(cpu, &cpu->next, (Request){.wanted = WANT_ENERGY}, cpu->trial_force,
                                   &energies, &fault, error));

    /* Any other fault makes a trial worthless, and at the start leaves nothing to go back to. */
    MinimiserSums sums = {.energy = INFINITY};
    if (fault.kind == FAULT_NONE || fault.kind == FAULT_FORCE)
        sums = measure_trial(cpu, &energies);
    else if (minimiser->state.cycles == 0)
        return engine_cpu_fault(cpu, fault, 0, error);
    sums.clipped = fault.kind == FAULT_FORCE;

    minimiser_decide(&minimiser->state, &sums, &cpu->settings->minimiser,
                     3.0 * (topology->atom_count - topology->extra_point_count));
    if (minimiser->state.accept) {
        swap_configurations(&cpu->now, &cpu->next);
        swap_vectors(&minimiser->best_force, &cpu->trial_force);
        minimiser->energies = energies;
        keep_alchemy_report(cpu);
    }
    for (int i = 0; i < topology->atom_count; i++)
        minimiser->direction[i] =
            minimiser_direction(&minimiser->state, minimiser->direction[i], minimiser->best_force[i]);
    return BW_OK;
}

bw_status engine_cpu_minimise(Engine *engine, long long cycles, MinimiserReport *report, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    cpu->is_as_given = 0;
    const MinimiserCpu *minimiser = &cpu->minimiser;
    const Minimiser *state = &minimiser->state;
    if (state->cycles == 0)
        TRY(begin(cpu, error));
    for (long long cycle = 0; cycle < cycles && !state->finished; cycle++)
        TRY(take_cycle(cpu, error));

    *report = (MinimiserReport){.energies = minimiser->energies,
                                .cycles = state->cycles,
                                .rms_gradient = state->rms_gradient,
                                .finished = state->finished};
    find_max_gradient(minimiser->best_force, cpu->topology->atom_count, report);
    memcpy(cpu->force, minimiser->best_force, (size_t)cpu->topology->atom_count * sizeof(DVec));
    /* A clash that cannot be opened, such as two atoms in one place, has no energy worth reporting. */
    if (state->finished && state->clipped)
        return engine->ops->evaluate(engine, 0, NULL, error);
    return BW_OK;
}
