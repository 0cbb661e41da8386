/* The GPU's pair list: for each cluster, the single atoms within the list's radius of any of its eight.
 *
 * A list is ordered in shells by that distance. The pair kernel meets all of the inner shell. Of the outer
 * ones it reads those that can have come into range, and prunes them first. So a wide skin, and with it rare
 * builds, costs little.
 *
 * Every step queues a build, whose kernels return at once unless an atom has used up its share of the skin.
 * A build searches a tree of boxes (clusters, superclusters, groups of 32 superclusters) drawn around the
 * present fractional positions. */
#ifndef BW_PME_DIRECT_PAIRLIST_CUDA_CUH
#define BW_PME_DIRECT_PAIRLIST_CUDA_CUH

#include "core/fast_math.h"
#include "device/fractional.cuh"
#include "device/launch.cuh"
#include "device/memory.cuh"

/* An entry is a sorted index, and above it one bit for each atom of the cluster that interacts with that
 * sorted index. */
constexpr unsigned ENTRY_INDEX = (1u << INDEX_BITS) - 1;

/* Shell 0 ends at the cutoff. The others divide the skin evenly in r^2. */
constexpr int SHELLS = 8;
constexpr int OUTER_ENTRIES = 608; /* in the shells from 1 on; any more count as the inner shell */

/* The outer shells in a list of some radius. */
struct Shells {
    float cutoff2, per_area;
};

DEVICE_INLINE Shells shells_between(float cutoff, float list_radius)
{
    return Shells{cutoff * cutoff,
                  (SHELLS - 1) * fast_inverse(fmaxf((list_radius - cutoff) * (list_radius + cutoff), 0.1f))};
}

DEVICE_INLINE int outer_shell_at(const Shells &shells, float distance2)
{
    return (int)fminf(fmaxf(fmaf(distance2 - shells.cutoff2, shells.per_area, 1), 1), SHELLS - 1);
}

/* A cluster's header is its centre as a fractional position, with these flags as w. */
constexpr unsigned HEADER_HALF_LJ = 1; /* atoms 4 to 7 have no Lennard-Jones terms */
constexpr unsigned HEADER_WIDE = 2;    /* one image of a neighbour does not serve all eight atoms */

struct __align__(16) Box
{
    uint4 centre; /* w: for a cluster, the bits of its radius in A */
    float4 half;  /* of its extent across each pair of the cell's faces, in A */
};

DEVICE_INLINE Vec fractional_offset(uint4 a, uint4 b)
{
    return vec_scale(vec((float)(int)(a.x - b.x), (float)(int)(a.y - b.y), (float)(int)(a.z - b.z)),
                     FRACTIONAL_UNIT);
}

DEVICE_INLINE Vec half_of(const Box &box)
{
    return vec(box.half.x, box.half.y, box.half.z);
}

struct ClusterList {
    int clusters, superclusters;
    int first, end; /* the clusters whose lists this GPU has */
    int groups;     /* 0 if the superclusters are few enough to be tested one and all */
    int capacity;   /* entries per cluster, in whole chunks */
    float skin;
    /* Most launches find that no build is due, and last as long as it takes to start their blocks. So there
     * are no more of those than the GPU holds at once, and they take turns. */
    int most_blocks;
    int *turns_taken;
    Box *cluster_box, *supercluster_box, *group_box;
    uint4 *header;
    unsigned *entry; /* of the clusters from `first` on */
    size_t entry_bytes;
    /* Per cluster and shell: the chunks of 32 entries that hold it and those before; for shell 0, that hold
     * nothing else. */
    unsigned *shell_chunks;
    const int *exclusion_start, *exclusion;
    const int *marked_lj_type; /* Sorter.lj_type */
    int masked_type;           /* unless it is 0, the atoms of this Lennard-Jones type have no pairs */
};

/* It holds no clusters yet. */
bw_status cluster_list_create(ClusterList *list, const Topology *topology, double cutoff, const Cell *cell,
                              const int *marked_lj_type, Arena *arena, Error *error);

/* A build must follow each of these, and graphs that hold the old list must go. */

/* After `sorted` has changed its size or its own indices. */
bw_status cluster_list_hold(ClusterList *list, const SortedAtoms &sorted, Arena *arena, Error *error);
/* After FAULT_LIST_FULL. cluster_list_reserve must follow. */
void cluster_list_grow(ClusterList *list, double factor, int atom_count);
/* The factor by which the lists must grow to hold any eight atoms of condensed matter, however far apart. */
double cluster_list_ample_factor(const ClusterList &list, double cutoff, double atoms_per_volume);
/* Makes room for the entries of so many clusters, and at least `least_bytes`: between a sort and the next
 * build, that memory is free for other uses. cluster_list_enqueue_clear must follow those. */
bw_status cluster_list_reserve(ClusterList *list, int clusters, size_t least_bytes, Arena *arena,
                               Error *error);
void cluster_list_enqueue_clear(const ClusterList &list, Queue *queue);

void cluster_list_enqueue_boxes(const ClusterList &list, const DeviceSystem &system,
                                const SortedAtoms &sorted, Queue *queue);
void cluster_list_enqueue_build(const ClusterList &list, const DeviceSystem &system,
                                const SortedAtoms &sorted, Queue *queue);

#endif
