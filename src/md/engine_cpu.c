/* The CPU engine: making it, and getting state in and out. */
#include "md/engine_cpu.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "force/images.h"
#include "md/dynamics.h"

static size_t atom_bytes(const EngineCpu *cpu)
{
    return (size_t)cpu->topology->atom_count * sizeof(DVec);
}

/* A minimisation goes on only while nothing else changes the positions or the energy. */
static void end_minimisation(EngineCpu *cpu)
{
    cpu->minimiser.state = (Minimiser){0};
}

static bw_status require_host(Memory memory, Error *error)
{
    if (memory != MEMORY_HOST)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "the CPU back end cannot use GPU memory; pass host arrays.");
    return BW_OK;
}

static int is_finite(DVec v)
{
    return isfinite(v.x) && isfinite(v.y) && isfinite(v.z);
}

static bw_status copy_in(EngineCpu *cpu, const char *name, const DVec *from, Memory memory, DVec *to,
                         Error *error)
{
    TRY(require_host(memory, error));
    for (int i = 0; i < cpu->topology->atom_count; i++)
        if (!is_finite(from[i]))
            return FAIL(error, BW_ERROR_ARGUMENT, "the %s of %s is (%g, %g, %g); it must be finite.", name,
                        topology_describe_atom(cpu->topology, i).text, from[i].x, from[i].y, from[i].z);
    memcpy(to, from, atom_bytes(cpu));
    return BW_OK;
}

static bw_status copy_out(const EngineCpu *cpu, const DVec *from, DVec *to, Memory memory, Error *error)
{
    TRY(require_host(memory, error));
    memcpy(to, from, atom_bytes(cpu));
    return BW_OK;
}

static void follow_host(EngineCpu *cpu)
{
    const Topology *topology = cpu->topology;
    Configuration *now = &cpu->now;
    if (cpu->is_as_given) {
        join_molecules(topology, &now->cell, cpu->given, now->reference, cpu->move, now->position);
        extra_points_place(topology, (Home){0}, now->position);
    }
    if (cpu->periodic)
        force_cpu_set_endless(cpu->forces, find_endless_molecule(topology, &now->cell, now->position));
    cpu->evaluations_to_division = 0;
    end_minimisation(cpu);
}

static bw_status set_positions(Engine *engine, const DVec *position, Memory memory, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    TRY(copy_in(cpu, "position", position, memory, cpu->periodic ? cpu->given : cpu->now.position, error));
    cpu->is_as_given = cpu->periodic;
    follow_host(cpu);
    extra_points_place(cpu->topology, cpu->home, cpu->now.position);
    return BW_OK;
}

static bw_status get_positions(Engine *engine, DVec *position, Memory memory, Error *error)
{
    return copy_out(engine_cpu(engine), engine_cpu(engine)->now.position, position, memory, error);
}

static bw_status get_given_positions(Engine *engine, DVec *position, Error *error)
{
    const EngineCpu *cpu = engine_cpu(engine);
    return copy_out(cpu, cpu->is_as_given ? cpu->given : cpu->now.position, position, MEMORY_HOST, error);
}

static bw_status set_velocities(Engine *engine, const DVec *velocity, Memory memory, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    TRY(copy_in(cpu, "velocity", velocity, memory, cpu->velocity, error));
    for (int e = 0; e < cpu->topology->extra_point_count; e++)
        cpu->velocity[cpu->topology->extra_point[e].atom] = dvec(0, 0, 0);
    for (int t = 0; t < cpu->topology->twin_count; t++)
        cpu->velocity[cpu->topology->twins[t].atom[1]] = dvec(0, 0, 0);
    for (int i = 0; cpu->frozen && i < cpu->topology->atom_count; i++)
        if (atom_is_frozen(cpu->topology, i))
            cpu->velocity[i] = dvec(0, 0, 0);
    return BW_OK;
}

static bw_status get_velocities(Engine *engine, DVec *velocity, Memory memory, Error *error)
{
    const EngineCpu *cpu = engine_cpu(engine);
    TRY(copy_out(cpu, cpu->velocity, velocity, memory, error));
    twins_copy(cpu->topology, velocity);
    return BW_OK;
}

static bw_status set_cell(Engine *engine, const Cell *cell, Error *error)
{
    (void)error;
    engine_cpu(engine)->now.cell = *cell;
    follow_host(engine_cpu(engine));
    return BW_OK;
}

static bw_status get_cell(Engine *engine, Cell *cell, Error *error)
{
    (void)error;
    *cell = engine_cpu(engine)->now.cell;
    return BW_OK;
}

static bw_status set_references(Engine *engine, const DVec *reference, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    const Topology *topology = cpu->topology;
    for (int r = 0; r < topology->restraint_count; r++)
        if (!is_finite(reference[r]))
            return FAIL(error, BW_ERROR_ARGUMENT, "the reference position of %s is not finite.",
                        topology_describe_atom(topology, topology->restraint[r].atom).text);
    for (int r = 0; r < topology->restraint_count; r++)
        cpu->now.reference[r] = reference[r];
    end_minimisation(cpu);
    return BW_OK;
}

static bw_status get_references(Engine *engine, DVec *reference, Error *error)
{
    (void)error;
    const EngineCpu *cpu = engine_cpu(engine);
    for (int r = 0; r < cpu->topology->restraint_count; r++)
        reference[r] = cpu->now.reference[r];
    return BW_OK;
}

static bw_status set_state(Engine *engine, const DynamicsState *state, Error *error)
{
    (void)error;
    engine_cpu(engine)->state = *state;
    return BW_OK;
}

static bw_status get_state(Engine *engine, DynamicsState *state, Error *error)
{
    (void)error;
    *state = engine_cpu(engine)->state;
    return BW_OK;
}

static bw_status set_gamd(Engine *engine, const GamdState *gamd, Error *error)
{
    (void)error;
    engine_cpu(engine)->gamd = *gamd;
    return BW_OK;
}

static bw_status get_gamd(Engine *engine, GamdState *gamd, Error *error)
{
    (void)error;
    *gamd = engine_cpu(engine)->gamd;
    return BW_OK;
}

static bw_status set_lambdas(Engine *engine, const Lambdas *lambdas, Error *error)
{
    (void)error;
    force_cpu_set_lambdas(engine_cpu(engine)->forces, lambdas);
    end_minimisation(engine_cpu(engine));
    return BW_OK;
}

static bw_status get_alchemy_report(Engine *engine, AlchemyReport *report, Error *error)
{
    (void)error;
    *report = engine_cpu(engine)->alchemy;
    return BW_OK;
}

static bw_status load_frozen_atoms(EngineCpu *cpu, Error *error)
{
    FrozenEnergy *frozen = NULL;
    if (cpu->topology->is_frozen)
        TRY(frozen_energy_create(cpu->topology, cpu->settings, &frozen, error));
    frozen_energy_destroy(cpu->frozen);
    cpu->frozen = frozen;
    return BW_OK;
}

static bw_status reload_parameters(Engine *engine, Error *error)
{
    end_minimisation(engine_cpu(engine));
    TRY(force_cpu_reload(engine_cpu(engine)->forces, error));
    return load_frozen_atoms(engine_cpu(engine), error);
}

static bw_status set_temperature(Engine *engine, double kelvin, Error *error)
{
    (void)error;
    engine_cpu(engine)->temperature = kelvin;
    return BW_OK;
}

static bw_status set_stream(Engine *engine, void *cuda_stream, Error *error)
{
    (void)engine;
    return cuda_stream ? FAIL(error, BW_ERROR_UNSUPPORTED, "the CPU back end has no use for a CUDA stream.")
                       : BW_OK;
}

static bw_status evaluate(Engine *engine, unsigned wanted, Energies *energies, Error *error)
{
    EngineCpu *cpu = engine_cpu(engine);
    Fault fault = {FAULT_NONE, -1, 0};
    const Request request = {.wanted = wanted, .recording.is_shown = (wanted & WANT_ENERGY) != 0};
    TRY(configuration_evaluate(cpu, &cpu->now, request, cpu->force, energies, &fault, error));
    if (wanted & WANT_ENERGY)
        keep_alchemy_report(cpu);
    return engine_cpu_fault(cpu, fault, 0, error);
}

static bw_status get_forces(Engine *engine, DVec *force, Memory memory, Delivery delivery, Error *error)
{
    const EngineCpu *cpu = engine_cpu(engine);
    TRY(require_host(memory, error));
    for (int i = 0; i < cpu->topology->atom_count; i++)
        force[i] = delivery.adds ? dvec_add(force[i], cpu->force[i]) : cpu->force[i];
    for (int t = 0; t < cpu->topology->twin_count; t++) {
        const int *atom = cpu->topology->twins[t].atom;
        force[atom[1]] = dvec_add(force[atom[1]], cpu->force[atom[0]]);
    }
    return BW_OK;
}

static bw_status get_born_radii(Engine *engine, double *radii, Error *error)
{
    return force_cpu_get_born_radii(engine_cpu(engine)->forces, radii, error);
}

static bw_status get_nmr_rows(Engine *engine, int first, int count, double *rows, Error *error)
{
    (void)error;
    const NmrTerms *nmr = force_cpu_nmr(engine_cpu(engine)->forces);
    const size_t width = (size_t)nmr->count * NMR_COLUMNS;
    memcpy(rows, nmr->log + (size_t)first * width, (size_t)count * width * sizeof *rows);
    return BW_OK;
}

/* CPU forces are a function of the state alone, so there is nothing to forget. */
static bw_status checkpoint(Engine *engine, Error *error)
{
    (void)engine;
    (void)error;
    return BW_OK;
}

static bw_status time_stages(Engine *engine, long long steps, StageTimes *times, Error *error)
{
    const ForceCpu *forces = engine_cpu(engine)->forces;
    double before[FORCE_STAGES] = {0};
    for (int s = 0; s < FORCE_STAGES; s++)
        before[s] = force_cpu_stage_seconds(forces, (ForceStage)s);
    const double start = omp_get_wtime(), per_step = steps > 0 ? 1e6 / (double)steps : 0;
    TRY(engine_cpu_advance(engine, steps, NULL, error));
    double rest = omp_get_wtime() - start;

    *times = (StageTimes){0};
    for (int s = 0; s < FORCE_STAGES; s++) {
        const double seconds = force_cpu_stage_seconds(forces, (ForceStage)s) - before[s];
        if (seconds > 0) {
            times->name[times->count] = force_stage_name((ForceStage)s);
            times->microseconds[times->count++] = seconds * per_step;
            rest -= seconds;
        }
    }
    times->name[times->count] = "update and constraints";
    times->microseconds[times->count++] = rest * per_step;
    return BW_OK;
}

static size_t device_bytes(const Engine *engine)
{
    (void)engine;
    return 0;
}

static void configuration_free(Configuration *configuration)
{
    free(configuration->position);
    free(configuration->reference);
}

static void destroy(Engine *engine)
{
    EngineCpu *cpu = engine_cpu(engine);
    force_cpu_destroy(cpu->forces);
    frozen_energy_destroy(cpu->frozen);
    bias_free(&cpu->bias);
    configuration_free(&cpu->now);
    configuration_free(&cpu->next);
    configuration_free(&cpu->trial);
    free(cpu->velocity);
    free(cpu->next_velocity);
    free(cpu->force);
    free(cpu->trial_force);
    free(cpu->move);
    free(cpu->given);
    free(cpu->inverse_mass);
    constraint_groups_free(&cpu->groups);
    constraint_groups_free(&cpu->velocity_groups);
    free(cpu->thermal_change);
    constraint_groups_free(&cpu->minimiser.groups);
    free(cpu->minimiser.best_force);
    free(cpu->minimiser.direction);
    free(cpu);
}

static const EngineOps CPU_OPS = {.destroy = destroy,
                                  .set_positions = set_positions,
                                  .get_positions = get_positions,
                                  .get_given_positions = get_given_positions,
                                  .set_velocities = set_velocities,
                                  .get_velocities = get_velocities,
                                  .set_cell = set_cell,
                                  .get_cell = get_cell,
                                  .set_references = set_references,
                                  .get_references = get_references,
                                  .set_state = set_state,
                                  .get_state = get_state,
                                  .reload_parameters = reload_parameters,
                                  .set_temperature = set_temperature,
                                  .set_stream = set_stream,
                                  .evaluate = evaluate,
                                  .get_forces = get_forces,
                                  .get_born_radii = get_born_radii,
                                  .get_nmr_rows = get_nmr_rows,
                                  .start = engine_cpu_start,
                                  .advance = engine_cpu_advance,
                                  .gather = engine_cpu_gather,
                                  .checkpoint = checkpoint,
                                  .minimise = engine_cpu_minimise,
                                  .time_stages = time_stages,
                                  .device_bytes = device_bytes,
                                  .set_gamd = set_gamd,
                                  .get_gamd = get_gamd,
                                  .set_lambdas = set_lambdas,
                                  .get_alchemy_report = get_alchemy_report};

static bw_status allocate_vectors(DVec **vectors, int count, Error *error)
{
    *vectors = allocate((size_t)count, sizeof(DVec), error);
    return *vectors ? BW_OK : BW_ERROR_MEMORY;
}

static bw_status allocate_state(EngineCpu *cpu, Error *error)
{
    const Topology *topology = cpu->topology;
    DVec **const per_atom[] = {&cpu->now.position,  &cpu->next.position, &cpu->trial.position, &cpu->velocity,
                               &cpu->next_velocity, &cpu->force,         &cpu->trial_force,    &cpu->move};
    for (size_t k = 0; k < sizeof per_atom / sizeof per_atom[0]; k++)
        TRY(allocate_vectors(per_atom[k], topology->atom_count, error));
    TRY(allocate_vectors(&cpu->given, cpu->periodic ? topology->atom_count : 0, error));
    TRY(allocate_vectors(&cpu->now.reference, topology->restraint_count, error));
    TRY(allocate_vectors(&cpu->next.reference, topology->restraint_count, error));
    TRY(allocate_vectors(&cpu->trial.reference, topology->restraint_count, error));
    cpu->inverse_mass = allocate((size_t)topology->atom_count, sizeof(double), error);
    return cpu->inverse_mass ? BW_OK : BW_ERROR_MEMORY;
}

/* Left to choose, a small system takes one thread: starting more would cost more than its loops. */
static int thread_count(const Topology *topology, const Settings *settings)
{
    if (settings->threads > 0)
        return settings->threads;
    return topology->atom_count < 2000 ? 1 : omp_get_max_threads();
}

static bw_status set_up(EngineCpu *cpu, const EngineInput *input, Error *error)
{
    const Topology *topology = input->topology;
    const Settings *settings = input->settings;
    const int is_middle = settings->dynamics.scheme == SCHEME_MIDDLE;
    *cpu = (EngineCpu){.base = {&CPU_OPS},
                       .topology = topology,
                       .settings = settings,
                       .shares = input->shares,
                       .periodic = settings->solvent == SOLVENT_PME,
                       .threads = thread_count(topology, settings),
                       .state = {.previous_kinetic = -1},
                       .run_steps = settings->dynamics.first_step,
                       .temperature = settings->dynamics.temperature,
                       .leapfrog =
                           is_middle ? middle_init(&settings->dynamics) : leapfrog_init(&settings->dynamics),
                       .freedom = degrees_of_freedom(topology, settings),
                       .pressure = pressure_control_init(&settings->dynamics)};
    if (input->cell)
        cpu->now.cell = *input->cell;
    TRY(allocate_state(cpu, error));
    inverse_masses(topology, cpu->inverse_mass);
    for (int r = 0; r < topology->restraint_count; r++)
        cpu->now.reference[r] = topology->restraint[r].reference;
    TRY(constraint_groups_create(topology, GROUPS_FOR_DYNAMICS, &cpu->groups, error));
    if (is_middle) {
        TRY(constraint_groups_create(topology, GROUPS_FOR_VELOCITIES, &cpu->velocity_groups, error));
        TRY(allocate_vectors(&cpu->thermal_change, topology->atom_count, error));
    }
    TRY(force_cpu_create(topology, settings, &cpu->forces, error));
    TRY(load_frozen_atoms(cpu, error));
    TRY(bias_init(cpu, error));
    return input->shares ? force_cpu_join(cpu->forces, input->shares, error) : BW_OK;
}

bw_status engine_create_cpu(const EngineInput *input, Engine **engine, Error *error)
{
    *engine = NULL;
    EngineCpu *cpu = allocate(1, sizeof *cpu, error);
    if (!cpu)
        return BW_ERROR_MEMORY;
    const bw_status status = set_up(cpu, input, error);
    if (status == BW_OK)
        *engine = &cpu->base;
    else
        destroy(&cpu->base);
    return status;
}
