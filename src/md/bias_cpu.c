/* Boosts and the host's own forces on the CPU. Every rank has all atoms here, and computes the same. */
#include <stdlib.h>
#include <string.h>

#include "md/callback.h"
#include "md/engine_cpu.h"

bw_status bias_init(EngineCpu *cpu, Error *error)
{
    BiasCpu *bias = &cpu->bias;
    const size_t count = (size_t)cpu->topology->callback_count;
    if (!settings_have_boost(cpu->settings) && !cpu->settings->callback)
        return BW_OK;
    bias->accumulator.force = allocate(3 * (size_t)cpu->topology->atom_count, sizeof(Fixed), error);
    bias->position = allocate(count, sizeof(DVec), error);
    bias->force = allocate(count + 1, sizeof(DVec), error);
    return bias->accumulator.force && bias->position && bias->force ? BW_OK : BW_ERROR_MEMORY;
}

void bias_free(BiasCpu *bias)
{
    free(bias->accumulator.force);
    free(bias->position);
    free(bias->force);
}

static ForceAccumulator *empty_accumulator(EngineCpu *cpu)
{
    ForceAccumulator *accumulator = &cpu->bias.accumulator;
    memset(accumulator->force, 0, 3 * (size_t)cpu->topology->atom_count * sizeof(Fixed));
    *accumulator = (ForceAccumulator){.force = accumulator->force, .clipped_atom = NO_CLIPPED_ATOM};
    return accumulator;
}

/* force = (force + weight accumulated) scale */
static void add_accumulated(EngineCpu *cpu, double weight, double scale)
{
    for (int i = 0; i < cpu->topology->atom_count; i++) {
        const Vec part = accumulated_force(&cpu->bias.accumulator, i);
        if (!atom_is_frozen(cpu->topology, i))
            cpu->force[i] =
                dvec_scale(dvec_add_scaled(cpu->force[i], dvec(part.x, part.y, part.z), weight), scale);
    }
}

static void apply_boosts(EngineCpu *cpu, const Configuration *configuration, GamdState *gamd,
                         StepReport *report)
{
    Boost *boost = report->bias.boost;
    double boosted[BOOSTS] = {0};
    boosted[BOOST_TORSION] = report->energies.term[ENERGY_TORSION];
    boost[BOOST_TORSION] = boost_of(&cpu->settings->boost, &cpu->gamd, BOOST_TORSION, boosted[BOOST_TORSION]);
    boosted[BOOST_TOTAL] = potential_energy(&report->energies) + boost[BOOST_TORSION].energy;
    boost[BOOST_TOTAL] = boost_of(&cpu->settings->boost, &cpu->gamd, BOOST_TOTAL, boosted[BOOST_TOTAL]);
    ForceAccumulator *torsions = empty_accumulator(cpu);
    if (boost[BOOST_TORSION].weight != 1)
        force_cpu_add_torsions(cpu->forces, configuration->position, &configuration->cell, torsions);
    add_accumulated(cpu, boost[BOOST_TORSION].weight - 1, boost[BOOST_TOTAL].weight);
    if (gamd && cpu->settings->boost.gamd)
        gamd_record(&cpu->settings->boost, gamd, boosted);
}

static CallbackQuestion question_at(const EngineCpu *cpu, const Configuration *configuration, int is_trial)
{
    return (CallbackQuestion){cpu->state.step, cpu->run_steps + 1, is_trial,
                              cpu->periodic ? &configuration->cell : NULL, cpu->bias.position};
}

/* Leaves the forces in cpu->bias. */
static bw_status call_host(EngineCpu *cpu, const Configuration *configuration, int is_trial, double *energy,
                           Error *error)
{
    const Topology *topology = cpu->topology;
    const BiasCpu *bias = &cpu->bias;
    const CallbackQuestion question = question_at(cpu, configuration, is_trial);
    DVec *outcome = bias->force + topology->callback_count;
    if (!cpu->shares || cpu->shares->comm->rank == 0) {
        for (int k = 0; k < topology->callback_count; k++)
            bias->position[k] = configuration->position[topology->callback_atom[k]];
        memset(bias->force, 0, callback_answer_bytes(topology));
        outcome->y = callback_ask(topology, cpu->settings, &question, bias->force);
    }
    if (cpu->shares)
        TRY(comm_broadcast(cpu->shares->comm, bias->force, callback_answer_bytes(topology), 0, error));
    *energy = outcome->x;
    return callback_check_result(&question, outcome->y, error);
}

static bw_status apply_host_forces(EngineCpu *cpu, const Configuration *configuration, int is_trial,
                                   double *energy, Error *error)
{
    const Topology *topology = cpu->topology;
    const CallbackQuestion question = question_at(cpu, configuration, is_trial);
    TRY(call_host(cpu, configuration, is_trial, energy, error));
    TRY(callback_check_forces(topology, &question, cpu->bias.force, error));
    ForceAccumulator *accumulator = empty_accumulator(cpu);
    for (int k = 0; k < topology->callback_count; k++) {
        const DVec force = cpu->bias.force[k];
        accumulate_force(accumulator, topology->callback_atom[k], vec(force.x, force.y, force.z));
    }
    if (accumulator->clipped_atom != NO_CLIPPED_ATOM)
        return FAIL(error, BW_ERROR_UNSTABLE, "in step %lld the bias's forces on %s add up to far too much.",
                    question.step, topology_describe_atom(topology, accumulator->clipped_atom).text);
    extra_points_hand_over(topology, (Home){0}, configuration->position, accumulator);
    add_accumulated(cpu, 1, 1);
    return BW_OK;
}

bw_status bias_energy(EngineCpu *cpu, const Configuration *configuration, const Energies *energies,
                      double *energy, Error *error)
{
    *energy = 0;
    if (cpu->settings->callback)
        TRY(call_host(cpu, configuration, 1, energy, error));
    *energy += boost_energy(&cpu->settings->boost, &cpu->gamd, potential_energy(energies),
                            energies->term[ENERGY_TORSION]);
    return BW_OK;
}

bw_status bias_apply(EngineCpu *cpu, const Configuration *configuration, GamdState *gamd, StepReport *report,
                     Error *error)
{
    if (settings_have_boost(cpu->settings))
        apply_boosts(cpu, configuration, gamd, report);
    if (cpu->settings->callback)
        TRY(apply_host_forces(cpu, configuration, !gamd, &report->bias.callback_energy, error));
    return BW_OK;
}
