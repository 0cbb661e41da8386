/* Finds everything that a rank owns or must import. Each item of every kind gets the number of its list as a
 * key, and one stable sort of them all makes the lists. */
#ifndef BW_DOMDEC_CENSUS_CUDA_CUH
#define BW_DOMDEC_CENSUS_CUDA_CUH

#include "domdec/domain_cuda.cuh"

/* Lists are numbered: the selections, then for each kind of halo the imports from each rank. */
constexpr int NO_LIST = 255;

BW_INLINE int import_list(int kind, int rank)
{
    return MOST_SELECTIONS + kind * MAX_RANKS + rank;
}

struct Census {
    int start[NO_LIST + 1]; /* of each list among the sorted items */
    int reach[REACHES][2];  /* as in DomainCuda: the least that will do */
};

/* In nodes of the grid: how far along x and y from a node of its own atoms a rank needs others' atoms, and
 * how far along x any atom may come. */
struct NodeReach {
    int atoms[2], drift;
};

bw_status census_plan(DomainCuda *domain, Error *error);
size_t census_scratch_bytes(const DomainCuda *domain);
/* Writes the owners and domain->census, and returns the sorted items, which lie in `scratch`. */
const int *census_enqueue(const DomainCuda *domain, NodeReach reach, void *scratch, Queue *queue);

#endif
