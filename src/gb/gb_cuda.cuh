/* Non-bonded forces without a periodic cell on the GPU: Coulomb, Lennard-Jones, GB and the surface term. */
#ifndef BW_GB_GB_CUDA_CUH
#define BW_GB_GB_CUDA_CUH

#include "core/range.h"
#include "core/settings.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/system.cuh"

struct GbCuda;

enum GbPass {
    PASS_RADII,
    PASS_ENERGY,
    PASS_CHAIN,
    PASSES
};

/* For SOLVENT_GB and SOLVENT_VACUUM. GPU memory belongs to the arena. */
bw_status gb_cuda_create(const Topology *topology, const Settings *settings, const DeviceSystem *system,
                         Arena *arena, GbCuda **gb, Error *error);
void gb_cuda_destroy(GbCuda *gb);

/* After a change of charges, radii, screening factors or Lennard-Jones tables in the topology. Pointers on
 * the GPU stay as they are. */
bw_status gb_cuda_reload(GbCuda *gb, Error *error);

/* An evaluation is the passes in turn. It adds to the system's forces and, if asked, to its energies. The
 * forces are a function of the positions alone, and have the same bits with or without energies. */
void gb_cuda_enqueue(const GbCuda *gb, GbPass pass, bool with_energy, Queue *queue);

/* Now and then, between evaluations: fits the order of the work to the positions. It changes no result. */
void gb_cuda_enqueue_sort(const GbCuda *gb, Queue *queue);

/* For the evaluations that are queued from now on; a weight other than 1 needs nrespa. */
void gb_cuda_weigh_slow_forces(GbCuda *gb, int weight, bool with_energy);

/* A float holds a coordinate to 1.5e-5 A up to here. A system with an atom further from the origin along an
 * axis is "spread": slower kernels then take each coordinate as the sum of two floats. Which kernels run is
 * decided at each sort, from the positions alone: a FAULT_SPREAD says that the caller must switch. */
constexpr float GB_NEAR_ORIGIN = 512; /* A */

DEVICE_INLINE float greatest_component(float4 v)
{
    return fmaxf(fabsf(v.x), fmaxf(fabsf(v.y), fabsf(v.z)));
}

bool gb_cuda_is_spread(const GbCuda *gb);
/* Graphs must go. */
bw_status gb_cuda_switch_spread(GbCuda *gb, Error *error);
/* Raises FAULT_SPREAD if the system is spread no longer. */
void gb_cuda_enqueue_spread_check(const GbCuda *gb, Queue *queue);

/* The number of tiles, or 0 if the system is too small for them to be shared out. */
int gb_cuda_divisible_tiles(const GbCuda *gb);
/* From now on this GPU does only these tiles' work. After each pass, the caller adds up the pass's sums, if
 * it has any: one word for each atom of every tile. */
void gb_cuda_own(GbCuda *gb, Range tiles);
Fixed *gb_cuda_pass_sums(const GbCuda *gb, GbPass pass);

/* Of the last evaluation, into host memory. */
bw_status gb_cuda_get_born_radii(GbCuda *gb, double *radii, Error *error);

#endif
