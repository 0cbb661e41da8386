/* Bonded terms, 1-4 pairs and restraints on the GPU, in one kernel. */
#ifndef BW_BONDED_BONDED_CUDA_CUH
#define BW_BONDED_BONDED_CUDA_CUH

#include "core/range.h"
#include "core/settings.h"
#include "core/topology.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/system.cuh"

/* Terms of all kinds lie in one array, each kind padded to whole warps with terms whose first atom is -1. */
struct BondedTerm {
    int4 atom;
    float4 parameter;
};

struct Bonded {
    int end[BONDED_KINDS];
    BondedTerm *term;
    const float *cmap_patches;
    DVec *reference; /* per restraint */
    /* If not NULL, only the terms that it lists are added, or none for -1; `end` then counts its entries. */
    const int *chosen;
    Range part; /* of the entries, in whole warps, beyond which none is added */
};

bw_status bonded_cuda_create(Bonded *bonded, const Topology *topology, const Settings *settings, Arena *arena,
                             Error *error);

/* After a change of charges, Lennard-Jones tables or restraint weights. */
bw_status bonded_cuda_reload(const Bonded *bonded, const Topology *topology, const Settings *settings,
                             Arena *arena, Error *error);

/* Adds the kinds from `first` to before `last`; with `images`, in their atoms' nearest images. */
void bonded_cuda_enqueue(const Bonded &bonded, const DeviceSystem &system, BondedKind first, BondedKind last,
                         bool with_sums, bool images, Queue *queue);

#endif
