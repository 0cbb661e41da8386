#include "bonded/target_cuda.cuh"

#include <stdlib.h>

constexpr int TARGET_THREADS = 128;
/* The forces divide by the rmsd, so its square needs finer counts than a Sum has. */
constexpr double SQUARES_SCALE = 1 << 30;

/* This thread's member; it has no mass if there is none, or if another rank has the atom. */
DEVICE_INLINE TargetMember load_member(const TargetGroup &group, const DeviceSystem &system)
{
    TargetMember member = group.member[min(thread_index(), group.count - 1)];
    if (thread_index() >= group.count || !is_home(system.home, member.atom))
        member.mass = 0;
    return member;
}

DEVICE_INLINE DVec deviation_of(const TargetWork &work, const DeviceSystem &system,
                                const TargetMember &member)
{
    return dvec_sub(system.position[member.atom],
                    dvec_add(work.centre, rotated(work.rotation, member.place)));
}

/* A whole warp adds its values, each rounded on its own. Unlike add_each it is as fast for large ones. */
DEVICE_INLINE void add_large(Sum *sum, double value)
{
    const Sum term = sum_term(value), total = sum_carried(Sum{warp_sum(term.low), warp_sum(term.high)});
    if (threadIdx.x % WARP == 0) {
        atomicAdd(&sum->low, total.low);
        atomicAdd(&sum->high, total.high);
    }
}

/* A thread owns a fitted atom. The places add up to zero, so the covariance needs no centre of the positions.
 */
static __global__ void __launch_bounds__(TARGET_THREADS)
    sum_target_moments(const __grid_constant__ TargetCuda target, DeviceSystem system)
{
    grid_dependency_wait();
    const TargetMember member = load_member(target.fitted, system);
    const DVec moment =
        member.mass > 0 ? dvec_scale(system.position[member.atom], member.mass) : dvec(0, 0, 0);
    const double factor[4] = {1, member.place.x, member.place.y, member.place.z};
    BW_UNROLL
    for (int k = 0; k < 4; k++) {
        add_large(target.work->moment + 3 * k, factor[k] * moment.x);
        add_large(target.work->moment + 3 * k + 1, factor[k] * moment.y);
        add_large(target.work->moment + 3 * k + 2, factor[k] * moment.z);
    }
}

DEVICE_INLINE DVec take_vector(Sum *sums)
{
    const DVec value = dvec(sum_value(sums[0]), sum_value(sums[1]), sum_value(sums[2]));
    sums[0] = sums[1] = sums[2] = Sum{};
    return value;
}

/* One thread. It clears all sums. */
static __global__ void fit_target(TargetWork *work, double fitted_mass)
{
    grid_dependency_wait();
    work->squares = Sum{};
    if (fitted_mass == 0) {
        work->rotation.scalar = 1;
        return;
    }
    work->centre = dvec_scale(take_vector(work->moment), 1 / fitted_mass);
    const Covariance covariance = {take_vector(work->moment + 3), take_vector(work->moment + 6),
                                   take_vector(work->moment + 9)};
    work->rotation = best_rotation(&covariance);
}

/* A thread owns a counted atom. */
static __global__ void __launch_bounds__(TARGET_THREADS)
    sum_target_deviations(const __grid_constant__ TargetCuda target, DeviceSystem system)
{
    grid_dependency_wait();
    const TargetMember member = load_member(target.counted, system);
    const DVec deviation = member.mass > 0 ? deviation_of(*target.work, system, member) : dvec(0, 0, 0);
    add_large(&target.work->squares, SQUARES_SCALE * member.mass * dvec_dot(deviation, deviation));
}

/* A thread owns a counted atom. */
static __global__ void __launch_bounds__(TARGET_THREADS)
    add_target_forces(const __grid_constant__ TargetCuda target, DeviceSystem system, bool adds_forces)
{
    grid_dependency_wait();
    const double rmsd = sqrt(sum_value(target.work->squares) / (SQUARES_SCALE * target.counted.mass));
    const double excess = rmsd - ramped_value(target.ramp, target.ramp_count, RAMP_TARGET_RMSD, target.rmsd,
                                              system.status->step);
    if (thread_index() == 0)
        *target.totals = TargetTotals{rmsd, 0.5 * target.force_constant * excess * excess};
    const TargetMember member = load_member(target.counted, system);
    /* At the target itself the rmsd has no gradient. */
    if (!adds_forces || member.mass == 0 || rmsd == 0)
        return;
    const double scale = -target.force_constant * excess * member.mass / (target.counted.mass * rmsd);
    add_force(system, member.atom,
              vec_between(dvec_scale(deviation_of(*target.work, system, member), scale), dvec(0, 0, 0)));
}

static DVec fitted_centre(const Topology *topology)
{
    DVec moment = dvec(0, 0, 0);
    double mass = 0;
    for (int i = 0; i < topology->atom_count; i++)
        if (topology->target[i].is_fitted) {
            moment = dvec_add_scaled(moment, topology->target[i].position, topology->mass[i]);
            mass += topology->mass[i];
        }
    return mass > 0 ? dvec_scale(moment, 1 / mass) : moment;
}

static bw_status upload_group(TargetGroup *group, const Topology *topology, int TargetAtom::*belongs,
                              Arena *arena, Error *error)
{
    const DVec centre = fitted_centre(topology);
    TargetMember *member = (TargetMember *)allocate((size_t)topology->atom_count, sizeof *member, error);
    if (!member)
        return BW_ERROR_MEMORY;
    for (int i = 0; i < topology->atom_count; i++)
        if (topology->target[i].*belongs) {
            member[group->count++] =
                TargetMember{dvec_sub(topology->target[i].position, centre), topology->mass[i], i};
            group->mass += topology->mass[i];
        }
    const bw_status status = arena_upload(arena, &group->member, member, (size_t)group->count, error);
    free(member);
    return status;
}

bw_status target_cuda_create(TargetCuda *target, const Topology *topology, const Settings *settings,
                             TargetTotals *totals, Arena *arena, Error *error)
{
    const DynamicsSettings &dynamics = settings->dynamics;
    TRY(upload_group(&target->fitted, topology, &TargetAtom::is_fitted, arena, error));
    TRY(upload_group(&target->counted, topology, &TargetAtom::is_counted, arena, error));
    target->force_constant = settings->target_force_constant * target->counted.count;
    target->rmsd = settings->target_rmsd;
    target->ramp_count = dynamics.ramp_count;
    target->totals = totals;
    TRY(arena_upload(arena, &target->ramp, dynamics.ramp, (size_t)dynamics.ramp_count, error));
    return arena_allocate(arena, &target->work, 1, FILL_ZERO, error);
}

void target_cuda_enqueue_moments(const TargetCuda &target, const DeviceSystem &system, Queue *queue)
{
    queue_stage(queue, "biases");
    launch(queue, sum_target_moments, shape_for(target.fitted.count, TARGET_THREADS), target, system);
}

void target_cuda_enqueue_deviations(const TargetCuda &target, const DeviceSystem &system, Queue *queue)
{
    queue_stage(queue, "biases");
    launch(queue, fit_target, shape(1, 1), target.work, target.fitted.mass);
    launch(queue, sum_target_deviations, shape_for(target.counted.count, TARGET_THREADS), target, system);
}

void target_cuda_enqueue_forces(const TargetCuda &target, const DeviceSystem &system, bool adds_forces,
                                Queue *queue)
{
    queue_stage(queue, "biases");
    launch(queue, add_target_forces, shape_for(target.counted.count, TARGET_THREADS), target, system,
           adds_forces);
}
