/* Frozen atoms on the GPU. The update needs nothing for them: without a velocity and an inverse mass they
 * stay put. The energy among them alone is a constant until the host moves one, so the host works it out. */
#include <stdlib.h>

#include "md/engine_cuda.cuh"
#include "md/frozen_energy.h"

constexpr int FROZEN_THREADS = 256;

/* A thread owns an atom. */
static __global__ void clear_frozen(DVec *vectors, const int *is_frozen, int count)
{
    grid_dependency_wait();
    if (thread_index() < count && is_frozen[thread_index()])
        vectors[thread_index()] = dvec(0, 0, 0);
}

void enqueue_frozen_clearing(const EngineCuda *gpu, DVec *vectors, Queue *queue)
{
    const int atoms = gpu->topology->atom_count;
    if (gpu->frozen.is_frozen)
        launch(queue, clear_frozen, shape_for(atoms, FROZEN_THREADS), vectors, gpu->frozen.is_frozen, atoms);
}

bw_status frozen_cuda_load(EngineCuda *gpu, Error *error)
{
    const Topology *topology = gpu->topology;
    FrozenCuda &frozen = gpu->frozen;
    if (!topology->is_frozen)
        return BW_OK;
    if (!frozen.is_frozen)
        TRY(arena_upload(&gpu->arena, &frozen.is_frozen, topology->is_frozen, (size_t)topology->atom_count,
                         error));
    FrozenEnergy *alone = NULL;
    TRY(frozen_energy_create(topology, gpu->settings, &alone, error));
    frozen_energy_destroy(frozen.alone);
    frozen.alone = alone;
    frozen.wanted = 0;
    return BW_OK;
}

bw_status frozen_cuda_prepare(EngineCuda *gpu, unsigned wanted, Error *error)
{
    FrozenCuda &frozen = gpu->frozen;
    if (!frozen.alone || !(wanted & (WANT_ENERGY | WANT_VIRIAL)) ||
        (wanted == frozen.wanted && !(wanted & WANT_VIRIAL)))
        return BW_OK;
    frozen.wanted = 0;
    gpu->staging_has_forces = false;
    TRY(arena_copy(&gpu->arena, gpu->staging, gpu->forces.atoms.system.position,
                   vector_bytes(gpu->topology->atom_count), error));
    Energies energies = {};
    TRY(frozen_energy_find(frozen.alone, gpu->staging,
                           gpu->forces.gb ? NULL : &gpu->host->scalars.status.cell, wanted, &energies,
                           error));
    TRY(arena_copy(&gpu->arena, gpu->forces.bias.frozen, &energies, sizeof energies, error));
    frozen.wanted = wanted;
    return BW_OK;
}

void frozen_cuda_destroy(FrozenCuda *frozen)
{
    frozen_energy_destroy(frozen->alone);
}
