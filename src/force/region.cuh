/* A periodic system divided among GPUs.
 *
 * A rank owns a run of superclusters: it has the pair lists of their clusters, and each warp of bonded terms
 * whose first atom lies in them. Its region is what it must be sent: the superclusters whose boxes are within
 * the list's radius of an own supercluster's, and the atoms of its bonded terms. Regions are drawn at each
 * build of the lists, from the boxes that the build searches, so they hold every atom that a list names until
 * the next. */
#ifndef BW_FORCE_REGION_CUH
#define BW_FORCE_REGION_CUH

#include "bonded/bonded_cuda.cuh"
#include "comm/team.h"
#include "pme/direct/pairlist_cuda.cuh"

/* Its arrays are on the GPU, in no order. */
struct Region {
    int supercluster_count, atom_count;
    int *supercluster, *atom;
};

struct RegionSizes {
    int superclusters[MAX_RANKS], atoms[MAX_RANKS];
};

/* What rank 0 keeps on its GPU. */
struct Division {
    int *supercluster, *atom; /* one rank's room after another's */
    RegionSizes *sizes;
    unsigned long long *needed_by; /* per atom, a bit for each rank */
    unsigned char *warp_owner;
};

/* What regions are cut from. */
struct Whole {
    DeviceSystem system;
    SortedAtoms sorted;
    ClusterList list;
    Bonded bonded;
};

bw_status division_create(Division *division, const Whole &whole, int ranks, Arena *arena, Error *error);
/* Draws the regions for the team's present order. The boxes are fresh. */
void division_enqueue(const Division &division, const Whole &whole, const Team *team, Queue *queue);
Region division_region(const Division &division, const Whole &whole, const RegionSizes &sizes, int rank);

/* A parcel is what a rank is sent for one evaluation: the fractional positions and positions of its region
 * and, if that is new, the region itself with all that a build needs. */
size_t parcel_bytes(const Whole &whole, const Region &region, bool is_new);
void parcel_enqueue_pack(const Whole &whole, const Region &region, bool is_new, char *parcel, Queue *queue);
/* Fills the arrays of a new region, and its bonded terms' owners. */
void parcel_enqueue_unpack(const Whole &whole, const Region &region, bool is_new, char *parcel, Queue *queue);

#endif
