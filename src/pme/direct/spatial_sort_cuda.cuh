/* Puts atoms into sorted indices. The order is a function of the positions and the cell alone. */
#ifndef BW_PME_DIRECT_SPATIAL_SORT_CUDA_CUH
#define BW_PME_DIRECT_SPATIAL_SORT_CUDA_CUH

#include "core/settings.h"
#include "device/fractional.cuh"
#include "device/launch.cuh"
#include "device/memory.cuh"

struct Sorter {
    unsigned *key, *sorted_key;
    int *atom, *sorted_atom;
    int key_bits;
    unsigned char *workspace;
    size_t workspace_bytes;
    float *charge; /* per atom */
    int *lj_type;  /* per atom; complemented if the type has no Lennard-Jones terms at all */
};

/* Allocates the fractional positions too. */
bw_status sorter_create(Sorter *sorter, SortedAtoms *sorted, const Topology *topology,
                        const Settings *settings, Arena *arena, Error *error);

/* The fractional positions get the new charges with the next sort. */
bw_status sorter_load_charges(const Sorter *sorter, const Topology *topology, const Settings *settings,
                              Arena *arena, Error *error);

/* Fills the fractional positions from the system's positions, and marks the pair list stale. No force may be
 * pending. */
void sorter_enqueue(const Sorter *sorter, const DeviceSystem &system, const SortedAtoms &sorted,
                    Queue *queue);

#endif
