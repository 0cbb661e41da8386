/* Changes of the velocities alone, between steps. In each kernel a thread owns an atom. */
#include "md/dynamics.h"
#include "md/step_scalars_cuda.cuh"

constexpr int VELOCITY_THREADS = 256;

static __global__ void scale_velocities(DVec *velocity, int count, const Scalars *scalars)
{
    grid_dependency_wait();
    if (thread_index() < count)
        velocity[thread_index()] = scaled_velocity(velocity[thread_index()], scalars->velocity_scale);
}

static __global__ void forget_scale(Scalars *scalars)
{
    grid_dependency_wait();
    scalars->velocity_scale = 1;
}

DEVICE_INLINE void add_vector(Sum *sums, DVec v)
{
    warp_sum_add(sums, v.x);
    warp_sum_add(sums + 1, v.y);
    warp_sum_add(sums + 2, v.z);
}

DEVICE_INLINE DVec vector_value(const Sum *sums)
{
    return dvec(sum_value(sums[0]), sum_value(sums[1]), sum_value(sums[2]));
}

static __global__ void sum_motion(const __grid_constant__ Integrator integrator, Sum *sums)
{
    grid_dependency_wait();
    const Atoms &atoms = integrator.atoms;
    const int atom = min(thread_index(), atoms.system.atom_count - 1);
    const MotionSums terms = motion_terms(&integrator.leapfrog, atom == thread_index() ? atoms.mass[atom] : 0,
                                          atoms.system.position[atom], integrator.velocity[atom]);
    add_vector(sums, terms.momentum);
    if (atoms.sorted.fractional)
        return;
    add_vector(sums + 3, terms.moment);
    add_vector(sums + 6, terms.angular_momentum);
    add_vector(sums + 9, terms.squares);
    add_vector(sums + 12, terms.products);
}

static __global__ void remove_motion(const __grid_constant__ Integrator integrator, const Sum *sums,
                                     double mass)
{
    grid_dependency_wait();
    const Atoms &atoms = integrator.atoms;
    const int atom = thread_index();
    if (atom >= atoms.system.atom_count || !(atoms.mass[atom] > 0))
        return;
    const MotionSums total = {vector_value(sums), vector_value(sums + 3), vector_value(sums + 6),
                              vector_value(sums + 9), vector_value(sums + 12)};
    const NetMotion net = net_motion(&total, mass, atoms.sorted.fractional != NULL);
    integrator.velocity[atom] = without_net_motion(&integrator.leapfrog, &net, atoms.system.position[atom],
                                                   integrator.velocity[atom]);
}

void enqueue_velocity_scale(const EngineCuda *gpu, Queue *queue)
{
    const Integrator &integrator = gpu->integrator;
    const int atoms = gpu->topology->atom_count;
    if (!rescales(integrator))
        return;
    launch(queue, scale_velocities, shape_for(atoms, VELOCITY_THREADS), integrator.velocity, atoms,
           integrator.scalars);
    launch(queue, forget_scale, shape(1, 1), integrator.scalars);
}

void enqueue_net_motion_removal(EngineCuda *gpu, const StepWorkload &, Queue *queue)
{
    const Shape size = shape_for(gpu->topology->atom_count, VELOCITY_THREADS);
    queue_stage(queue, "update and constraints");
    queue_fill(queue, gpu->motion_sums, 0, MOTION_SUMS * sizeof(Sum));
    enqueue_velocity_scale(gpu, queue);
    launch(queue, sum_motion, size, gpu->integrator, gpu->motion_sums);
    launch(queue, remove_motion, size, gpu->integrator, gpu->motion_sums, total_mass(gpu->topology));
}
