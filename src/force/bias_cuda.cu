#include "force/force_cuda.cuh"

constexpr int FIELD_THREADS = 128;

struct Field {
    DVec strength; /* per unit of the prepared charges */
    const double *charge;
    const bool *is_extra_point;
    const ExtraPoint *point;
    int point_count;
    bool adds_forces;
    Sum *energy; /* NULL unless it is wanted */
};

DEVICE_INLINE Vec field_force(const Field &field, int atom)
{
    return vec_between(dvec_scale(field.strength, field.charge[atom]), dvec(0, 0, 0));
}

/* A thread owns a home atom, and an extra point, whose force it hands to the frame. */
static __global__ void __launch_bounds__(FIELD_THREADS) add_field(Field field, DeviceSystem system)
{
    grid_dependency_wait();
    const int atom = thread_home_atom(system);
    if (field.energy)
        add_each(field.energy,
                 atom < 0 ? 0 : -field.charge[atom] * dvec_dot(field.strength, system.position[atom]));
    if (!field.adds_forces)
        return;
    if (atom >= 0 && !field.is_extra_point[atom])
        add_force(system, atom, field_force(field, atom));
    if (thread_index() >= field.point_count || !is_home(system.home, field.point[thread_index()].atom))
        return;
    const ExtraPoint point = field.point[thread_index()];
    add_force_through_frame(system, point, field_force(field, point.atom));
}

/* One thread. `field_sum` is NULL unless the external terms have given energies. */
static __global__ void total_biases(BiasTotals *bias, Sum *field_sum, const Energies *frozen,
                                    Energies *energies)
{
    grid_dependency_wait();
    if (field_sum) {
        bias->field_energy = sum_value(*field_sum);
        *field_sum = Sum{};
        energies->term[ENERGY_RESTRAINT] += bias->field_energy + bias->target.energy;
    }
    if (!frozen)
        return;
    for (int t = 0; t < ENERGY_TERMS; t++)
        energies->term[t] -= frozen->term[t];
    for (int k = 0; k < TENSOR_SIZE; k++)
        energies->virial[k] -= frozen->virial[k];
    for (int axis = 0; axis < 3; axis++)
        energies->molecular_virial[axis] -= frozen->molecular_virial[axis];
}

bw_status bias_cuda_create(ForceCuda *forces, Error *error)
{
    const Topology *topology = forces->topology;
    const Settings *settings = forces->settings;
    BiasCuda &bias = forces->bias;
    Arena *arena = forces->arena;
    if (topology->is_frozen)
        TRY(arena_allocate(arena, &bias.frozen, 1, FILL_ZERO, error));
    if (settings_have_field(settings))
        TRY(arena_upload(arena, &bias.charge, topology->charge, (size_t)topology->atom_count, error));
    if (topology->target)
        TRY(target_cuda_create(&bias.target, topology, settings, &bias.scalars->totals.target, arena, error));
    if (bias.charge || topology->target)
        TRY(arena_allocate(arena, &bias.field_sum, 1, FILL_ZERO, error));
    if (is_boosted(&settings->boost, BOOST_TORSION))
        TRY(arena_allocate(arena, &bias.torsion_sum, 1, FILL_ZERO, error));
    /* The ranks' sums come between these kernels, and keep them on the main stream. */
    if (!(bias.field_sum || bias.torsion_sum) || forces->ranks || !forces->bonded_branch.mark)
        return BW_OK;
    TRY(branch_create(&bias.branch, error));
    /* A chain of short kernels must not wait for the pairs to leave a place. */
    bias.branch.queue.priority = bias.branch.queue.urgent_priority;
    return BW_OK;
}

bw_status bias_cuda_reload(const ForceCuda *forces, Error *error)
{
    if (!forces->bias.charge)
        return BW_OK;
    return arena_copy(forces->arena, (void *)forces->bias.charge, forces->topology->charge,
                      (size_t)forces->topology->atom_count * sizeof(double), error);
}

static bool has_external(const ForceCuda *forces)
{
    return forces->bias.field_sum && !(forces->skipped & SKIP_DIRECT);
}

/* Ranks without domains all have every atom and add up their forces, so only the first adds these. */
static bool adds_external_forces(const ForceCuda *forces)
{
    return forces->domain || !forces->ranks || comm_of(forces->ranks)->rank == 0;
}

static void sum_over_domains(const ForceCuda *forces, Sum *sums, int count, Queue *queue)
{
    if (forces->domain)
        ranks_enqueue_sum(forces->ranks, sums, count * sizeof *sums, queue);
}

static void enqueue_field(const ForceCuda *forces, bool with_energy, Queue *queue)
{
    const DeviceSystem &system = forces->atoms.system;
    Field field = {};
    field.strength = settings_field_per_charge(forces->settings);
    field.charge = forces->bias.charge;
    field.is_extra_point = forces->is_extra_point;
    field.point = forces->extra_point;
    field.point_count = forces->topology->extra_point_count;
    field.adds_forces = adds_external_forces(forces);
    field.energy = with_energy ? forces->bias.field_sum : NULL;
    queue_stage(queue, "biases");
    launch(queue, add_field, shape_for(max(system.home_count, field.point_count), FIELD_THREADS), field,
           system);
    if (with_energy)
        sum_over_domains(forces, field.energy, 1, queue);
}

static void enqueue_target_term(const ForceCuda *forces, Queue *queue)
{
    const TargetCuda &target = forces->bias.target;
    const DeviceSystem &system = forces->atoms.system;
    if (target.fitted.count) {
        target_cuda_enqueue_moments(target, system, queue);
        sum_over_domains(forces, target.work->moment, TARGET_MOMENTS, queue);
    }
    target_cuda_enqueue_deviations(target, system, queue);
    sum_over_domains(forces, &target.work->squares, 1, queue);
    target_cuda_enqueue_forces(target, system, adds_external_forces(forces), queue);
}

void bias_cuda_add_external(const ForceCuda *forces, unsigned wanted, Queue *queue)
{
    if (!has_external(forces))
        return;
    if (forces->bias.charge)
        enqueue_field(forces, wanted & WANT_ENERGY, queue);
    if (forces->topology->target)
        enqueue_target_term(forces, queue);
}

void bias_cuda_fork(ForceCuda *forces, unsigned wanted, Queue *queue)
{
    BiasCuda &bias = forces->bias;
    const bool with_virial = !forces->gb && wanted & WANT_VIRIAL;
    Queue *const side = branch_fork(&bias.branch, queue);
    if (bias.torsion_sum && bias.is_boosted)
        torsion_boost_enqueue(forces, with_virial, side);
    if (!with_virial)
        bias_cuda_add_external(forces, wanted, side);
}

void bias_cuda_total(const ForceCuda *forces, unsigned wanted, Queue *queue)
{
    const BiasCuda &bias = forces->bias;
    Sum *const field_sum = has_external(forces) && wanted & WANT_ENERGY ? bias.field_sum : NULL;
    if (field_sum || bias.frozen)
        launch(queue, total_biases, shape(1, 1), &bias.scalars->totals, field_sum, bias.frozen,
               &forces->totals->energies);
}
