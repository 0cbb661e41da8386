/* Puts the atoms in order. The order is a function of the positions and the cell alone. */
#ifndef BW_PME_DIRECT_SPATIAL_SORT_CUDA_CUH
#define BW_PME_DIRECT_SPATIAL_SORT_CUDA_CUH

#include "core/settings.h"
#include "device/fractional.cuh"
#include "device/launch.cuh"
#include "device/memory.cuh"

struct Sorter {
    int *order; /* the atom at each place, in whole superclusters */
    int key_bits;
    size_t library_bytes;
    float *charge; /* per atom */
    int *lj_type;  /* per atom; complemented if the type has no Lennard-Jones terms at all */
};

/* `sorted` holds no atoms yet. */
bw_status sorter_create(Sorter *sorter, SortedAtoms *sorted, const Topology *topology,
                        const Settings *settings, Arena *arena, Error *error);

/* Marks the types without Lennard-Jones terms, for the next sort. */
bw_status sorter_load_types(const Sorter *sorter, const Topology *topology, Arena *arena, Error *error);

/* The fractional positions get the new charges with the next sort. */
bw_status sorter_load_charges(const Sorter *sorter, const Topology *topology, const Settings *settings,
                              Arena *arena, Error *error);

/* Makes room for `superclusters` of them, with a gap, of which `own` are this GPU's work. Both count
 * superclusters of the whole order. */
bw_status sorted_atoms_hold(SortedAtoms *sorted, int atom_count, int superclusters, Range gap, Range own,
                            Arena *arena, Error *error);

size_t sorter_scratch_bytes(const Sorter &sorter, int atom_count);
/* Finds the order of all atoms. */
void sorter_enqueue(const Sorter &sorter, const DeviceSystem &system, const Geometry *geometry, void *scratch,
                    Queue *queue);
/* Fills `sorted` from the order and the positions, and marks the pair list stale. No force may be pending. */
void sorter_enqueue_fill(const Sorter &sorter, const DeviceSystem &system, const SortedAtoms &sorted,
                         Queue *queue);

#endif
