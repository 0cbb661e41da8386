/* The CPU engine's positions: their forces, their faults, and which rank knows them. */
#include <string.h>

#include "md/engine_cpu.h"

/* Evaluations between divisions. They come sooner at first, when the shares are furthest from even times. */
enum {
    FIRST_DIVISION_INTERVAL = 5,
    LAST_DIVISION_INTERVAL = 50
};

void configuration_copy(const EngineCpu *cpu, const Configuration *from, Configuration *to)
{
    for (int i = 0; i < cpu->topology->atom_count; i++)
        if (is_home(cpu->home, i))
            to->position[i] = from->position[i];
    memcpy(to->reference, from->reference, (size_t)cpu->topology->restraint_count * sizeof(DVec));
    to->cell = from->cell;
}

static ForceInput input_of(const EngineCpu *cpu, const Configuration *configuration, Request request)
{
    return (ForceInput){.position = configuration->position,
                        .cell = cpu->periodic ? &configuration->cell : NULL,
                        .reference = configuration->reference,
                        .wanted = request.wanted,
                        .home_only = cpu->home.owner != NULL,
                        .step = cpu->run_steps,
                        .recording = request.recording,
                        .slow = request.slow};
}

Fault configuration_divide(EngineCpu *cpu, const Configuration *configuration)
{
    if (!cpu->shares || cpu->evaluations_to_division > 0)
        return (Fault){FAULT_NONE, -1, 0};
    const ForceInput input = input_of(cpu, configuration, (Request){0});
    const Fault fault = force_cpu_divide(cpu->forces, &input);
    if (cpu->division_interval < LAST_DIVISION_INTERVAL)
        cpu->division_interval += FIRST_DIVISION_INTERVAL;
    cpu->evaluations_to_division = fault.kind == FAULT_NONE ? cpu->division_interval : 0;
    return fault;
}

bw_status configuration_evaluate(EngineCpu *cpu, const Configuration *configuration, Request request,
                                 DVec *force, Energies *energies, Fault *fault, Error *error)
{
    const ForceInput input = input_of(cpu, configuration, request);
    if (!input.home_only)
        (void)configuration_divide(cpu, configuration); /* the evaluation meets the same fault */
    cpu->evaluations_to_division--;
    cpu->force_home = cpu->home;
    TRY(force_cpu_evaluate(cpu->forces, &input, force, energies, fault, error));
    return cpu->frozen ? frozen_energy_correct(cpu->frozen, input.position, input.cell, input.wanted, force,
                                               energies, error)
                       : BW_OK;
}

/* Each vector comes from its owner, and the other ranks add zero bits to it. */
static bw_status gather_vectors(const EngineCpu *cpu, Home home, DVec *vectors, Error *error)
{
    if (!home.owner)
        return BW_OK;
    for (int i = 0; i < cpu->topology->atom_count; i++)
        if (!is_home(home, i))
            vectors[i] = dvec(0, 0, 0);
    return comm_sum(cpu->shares->comm, (int64_t *)vectors, 3 * (size_t)cpu->topology->atom_count, error);
}

bw_status engine_cpu_gather(Engine *engine, int with_forces, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    TRY(gather_vectors(cpu, cpu->home, cpu->now.position, error));
    TRY(gather_vectors(cpu, cpu->home, cpu->velocity, error));
    cpu->home = (Home){0};
    if (with_forces) {
        TRY(gather_vectors(cpu, cpu->force_home, cpu->force, error));
        cpu->force_home = (Home){0};
    }
    return BW_OK;
}

bw_status engine_cpu_fault(EngineCpu *cpu, Fault fault, long long step, Error *error)
{
    if (fault.kind == FAULT_NONE)
        return BW_OK;
    fault.step = step;
    TRY(engine_cpu_gather(&cpu->base, 0, error));
    return fault_report(fault, cpu->topology, cpu->now.position, cpu->periodic ? &cpu->now.cell : NULL,
                        error);
}
