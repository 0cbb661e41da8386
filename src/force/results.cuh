/* What a GPU returns to rank 0 after an evaluation under PME: its fault and sums, the 32-bit forces on its
 * region, and a record for each atom that has a 64-bit force. All are integers, so adding them is exact. */
#ifndef BW_FORCE_RESULTS_CUH
#define BW_FORCE_RESULTS_CUH

#include "device/findings.cuh"
#include "force/region.cuh"

struct alignas(16) ResultsHead {
    int records;
    Findings findings;
};

size_t results_bytes(const Region &region, int records);
/* Clears the accumulators that it takes from. */
void results_enqueue_take(const Whole &whole, const Region &region, char *results, Queue *queue);
void results_enqueue_add(const Whole &whole, const Region &region, int records, char *results, Queue *queue);

#endif
