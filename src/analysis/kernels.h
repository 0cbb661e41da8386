/* The analyses' sums on a GPU, in double precision. The first call uploads the topology, and each later one
 * only what has changed in it.
 *
 * The kernels have no messages and little room. If they meet a value that is not finite, a bad Born radius, a
 * point on a charge or a collapsed structure, a call writes nothing and leaves *is_done 0. The host's code
 * then gives the result or names the cause. */
#ifndef BW_ANALYSIS_KERNELS_H
#define BW_ANALYSIS_KERNELS_H

#include "analysis/ledger.h"
#include "analysis/scene.h"

typedef struct AnalysisKernels AnalysisKernels;

typedef enum BookedTerms {
    BOOK_SURFACE,
    BOOK_ALL /* the bonded terms, the pairs as pair_shares has them, and the surface */
} BookedTerms;

BW_BEGIN_C

/* They serve the scenes of one context. */
bw_status kernels_create(int device, AnalysisKernels **kernels, Error *error);
/* These two take NULL too. */
void kernels_destroy(AnalysisKernels *kernels);
size_t kernels_bytes(const AnalysisKernels *kernels);

/* Adds to the ledger. */
bw_status kernels_book(const Scene *scene, const Ledger *ledger, BookedTerms terms, int *is_done,
                       Error *error);

/* Writes the potentials of the atoms within the cutoff: at the points, or at the atoms if `point` is NULL. */
bw_status kernels_sum_near(const Scene *scene, int count, const DVec *point, Potential *potential,
                           int *is_done, Error *error);

BW_END_C

#endif
