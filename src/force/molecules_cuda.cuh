/* Molecules on the GPU: their centres of mass, and what those add to the pressure. */
#ifndef BW_FORCE_MOLECULES_CUDA_CUH
#define BW_FORCE_MOLECULES_CUDA_CUH

#include "core/topology.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "force/atoms_cuda.cuh"

/* A large molecule's centre and velocity, in fixed point, so that any GPU may add any atom. */
struct LargeSums {
    Fixed word[6];
};

/* The large molecules come first. */
struct Molecules {
    int count, large_count;
    const int2 *range; /* in `atom` */
    const int *atom, *of_atom;
    DVec *centre;
    const double *mass; /* of each large one */
    LargeSums *partial; /* of each large one, if only home atoms are summed; else NULL */
};

/* For the molecules' kinetic energy, which comes with the virial. */
struct Velocities {
    DVec *value;
    const double *scale; /* a factor that they still lack */
};

/* Rounded alone, so that it does not matter which kernel applies the thermostat's factor. */
DEVICE_INLINE DVec scaled_velocity(DVec velocity, double scale)
{
    return dvec(__dmul_rn(velocity.x, scale), __dmul_rn(velocity.y, scale), __dmul_rn(velocity.z, scale));
}

bw_status molecules_create(Molecules *molecules, const Topology *topology, bool is_divided, Arena *arena,
                           Error *error);

/* Finds the centres. Given velocities, it also adds their kinetic energy to the sums. */
void molecules_enqueue_centres(const Molecules &molecules, const Atoms &atoms, Velocities velocities,
                               Queue *queue);
/* With `partial`, the large molecules' turn comes here, once the caller has added up those sums. */
void molecules_enqueue_large_centres(const Molecules &molecules, const Atoms &atoms, bool with_kinetic,
                                     Queue *queue);
/* Adds the molecular virial less the atomic, from the centres and the forces. */
void molecules_enqueue_virial(const Molecules &molecules, const Atoms &atoms, Queue *queue);

#endif
