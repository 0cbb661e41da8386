/* A periodic system divided among ranks on the GPU.
 *
 * Every rank sorts all atoms, and so has the order that one GPU would. It then takes a run of superclusters,
 * whose pairs are its work, and a run of the grid's planes, where it spreads and gathers any atom. Its home
 * atoms, which it moves, are those whose leaders lie in its run.
 *
 * Until the next sort it imports two kinds of item from their owners at each step, and returns what it has
 * added to them. The lists of these allow for a drift of the atoms; more than that raises FAULT_HALO. Lists
 * have room to spare and are padded with -1, so graphs outlast most sorts. */
#ifndef BW_DOMDEC_DOMAIN_CUDA_CUH
#define BW_DOMDEC_DOMAIN_CUDA_CUH

#include "domdec/ranks_cuda.cuh"
#include "pme/direct/pairlist_cuda.cuh"
#include "pme/direct/spatial_sort_cuda.cuh"
#include "pme/reciprocal/solver_cuda.cuh"

enum HaloKind {
    HALO_EXACT,  /* atoms of its bonded terms and excluded pairs: positions, and 64-bit forces back */
    HALO_SORTED, /* places in the order, near its pairs or planes: fractional positions, and 32-bit forces
                    back */
    HALO_KINDS
};

/* The superclusters beside its own that a rank holds, and those whose atoms may reach its planes. */
enum ReachKind {
    REACH_HELD,
    REACH_OF_PLANES,
    REACHES
};

/* Marks an item of HALO_SORTED whose atom is imported exactly too. */
constexpr int ALSO_EXACT = 1 << 30;

/* Each rank's part of a list is a multiple of it: what a warp trades. */
constexpr int HALO_GRAIN = 4 * WARP;

/* The items that go to or come from rank r are item[first[r] .. first[r + 1]). */
struct HaloList {
    int *item;
    int first[MAX_RANKS + 1];
};

/* The lists of one direction, and the parcels that pass by them. */
struct HaloSide {
    HaloList list[HALO_KINDS];
    char *parcels;
};

/* Items that go with their first atom, such as bonded terms of a kind. */
struct Selection {
    const int *atom; /* item i has atom[i * stride .. + atoms_each), or -1; NULL if it is atom i itself */
    int stride, atoms_each;
    Range items;
    int capacity;
    const int *chosen; /* those at home; it follows the list of the selection before */
};

constexpr int MOST_SELECTIONS = 32;
/* Capacities are multiples of it: of a warp, and of the groups in a block of the update. */
constexpr int SELECTION_GRAIN = 96;

/* How far the owned atoms may stray from where the lists were drawn up, along x and y. */
struct DriftLimits {
    const uint2 *drawn_at; /* per own sorted index */
    unsigned drift[2];     /* in the units of fractional positions */
    float least_width[2];  /* of the cell, in A */
};

/* What the domain divides. The owner of these keeps them in one place. */
struct DomainParts {
    DeviceSystem *system;
    SortedAtoms *sorted;
    const Sorter *sorter;
    ClusterList *list;
    Mesh *mesh;
    Solver *solver;
};

struct DomainCuda {
    RanksCuda *ranks;
    Arena *arena;
    DomainParts parts;
    const int *leader;
    unsigned char *owner;
    struct Census *census;
    size_t library_bytes;

    int selection_count;
    Selection selection[MOST_SELECTIONS]; /* the first is the atoms */
    int *chosen;
    const int *pinned_atom; /* needed as exact atoms wherever their homes are */
    int pinned_count;
    HaloSide imports, exports;
    Range own;             /* superclusters */
    int reach[REACHES][2]; /* below and above them */
    uint2 *drawn_at;
    DriftLimits *limits; /* on the GPU */

    double drift, least_drift; /* allowed for, in A */
    /* While it is positive, the 64-bit forces on all atoms are added up over the ranks. Each sort counts it
     * down. */
    int long_force_sorts;
    long long sorts;
    bool trims; /* this drawing may lower capacities */
};

/* `domain` starts zeroed. Its memory belongs to the arena. */
bw_status domain_create(DomainCuda *domain, RanksCuda *ranks, DomainParts parts, const Topology *topology,
                        double time_step, Arena *arena, Error *error);
/* Before the first sort. The result's capacity and list hold from each drawing on. */
const Selection *domain_select(DomainCuda *domain, const int *atom, int stride, int atoms_each, Range items);

/* Divides the system anew, from all positions and with an idle stream. With `sorts`, it first revises the
 * shares and the order. The pair list is then stale. `has_changed` tells whether any rank's graphs must go.
 */
bw_status domain_draw(DomainCuda *domain, bool sorts, const Cell &cell, Queue *queue, bool *has_changed,
                      Error *error);
/* After FAULT_HALO, for the drawings to come; or after a force too large for 32 bits, at once. */
void domain_mend(DomainCuda *domain, FaultKind fault, Queue *queue);

/* ---- halo_cuda.cu */

/* Where the parcel of a rank begins; for the number of ranks, the size of all. */
size_t halo_parcel_start(const HaloSide &side, int rank);
/* Positions go out, with the greatest displacement; forces come back, with the net force. */
void halo_enqueue_forward(const DomainCuda *domain, Queue *queue);
void halo_enqueue_reverse(const DomainCuda *domain, Queue *queue);

/* ---- grid_cuda.cu */

/* From the charges that this rank has spread to the potential that it gathers. */
void grid_enqueue_solve(const DomainCuda *domain, bool with_sums, Queue *queue);

/* The rank whose part of the list holds an entry. */
DEVICE_INLINE int rank_of_entry(const int (&first)[MAX_RANKS + 1], int entry)
{
    int rank = 0;
    while (entry >= first[rank + 1])
        rank++;
    return rank;
}

#endif
