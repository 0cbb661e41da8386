/* What the reciprocal sum has of the excluded pairs, taken out again on the GPU.
 *
 * Most such pairs lie within rigid water, where their forces act along the constraints and move nothing.
 * Steps leave these forces out. One that is reported sets them aside, and the update adds them to what it
 * reports. */
#ifndef BW_FORCE_EXCLUSIONS_CUDA_CUH
#define BW_FORCE_EXCLUSIONS_CUDA_CUH

#include "pme/direct/kernel_cuda.cuh"

struct Exclusions {
    bool exist;
    int split_end;        /* the partners of each atom before it are dealt out to several threads */
    const bool *is_rigid; /* per atom; NULL if none is */
    int flexible_end;     /* all atoms from here on are rigid */
    /* For the evaluations that are queued from now on: */
    bool omits_rigid; /* not with a virial */
    DVec *set_aside;  /* per atom, or NULL; only with sums */
};

void exclusions_init(Exclusions *exclusions, const Topology *topology);

/* Marks the waters that exclude nothing but their own atoms. Those of water w are the three from water[w *
 * stride] on. */
bw_status exclusions_find_rigid(Exclusions *exclusions, const Topology *topology, const int *water,
                                int stride, int waters, Arena *arena, Error *error);

void exclusions_enqueue(Exclusions exclusions, const PairParameters &pairs, const ClusterList &list,
                        const float *charge, const DeviceSystem &system, bool with_sums, bool images,
                        Queue *queue);

#endif
