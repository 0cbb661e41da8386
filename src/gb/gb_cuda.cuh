/* Non-bonded forces without a periodic cell on the GPU: Coulomb, Lennard-Jones, GB and the surface term. */
#ifndef BW_GB_GB_CUDA_CUH
#define BW_GB_GB_CUDA_CUH

#include "core/settings.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/system.cuh"

struct GbCuda;

/* For SOLVENT_GB and SOLVENT_VACUUM. GPU memory belongs to the arena. */
bw_status gb_cuda_create(const Topology *topology, const Settings *settings, const DeviceSystem *system,
                         Arena *arena, GbCuda **gb, Error *error);
void gb_cuda_destroy(GbCuda *gb);

/* After a change of charges, radii or screening factors in the topology. Pointers on the GPU stay as they
 * are. */
bw_status gb_cuda_reload(GbCuda *gb, Error *error);

/* Queues one evaluation, which adds to the system's forces and, if asked, to its energies. It may be captured
 * in a graph, unless it is shared (gb/gb_team.cuh). The forces are a function of the positions alone, and
 * have the same bits with or without energies. */
void gb_cuda_enqueue(GbCuda *gb, Queue *queue, bool with_energy);

/* Of the last evaluation, into host memory. */
bw_status gb_cuda_get_born_radii(GbCuda *gb, double *radii, Error *error);

#endif
