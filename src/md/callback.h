/* A host's force callback, as either back end calls it. */
#ifndef BW_MD_CALLBACK_H
#define BW_MD_CALLBACK_H

#include "core/cell.h"
#include "core/settings.h"
#include "core/topology.h"

typedef struct CallbackQuestion {
    long long chain_step;
    long long step; /* of this run, from 1 */
    int is_trial;
    const Cell *cell; /* NULL without periodicity */
    const DVec *position;
} CallbackQuestion;

/* An answer is a force for each of the callback's atoms, and one more vector: the energy, and what the
 * callback returned. */
static inline size_t callback_answer_bytes(const Topology *topology)
{
    return ((size_t)topology->callback_count + 1) * sizeof(DVec);
}

BW_BEGIN_C

/* Into an answer of zeros. Returns what the callback does. */
int callback_ask(const Topology *topology, const Settings *settings, const CallbackQuestion *question,
                 DVec *answer);
bw_status callback_check_result(const CallbackQuestion *question, double result, Error *error);
/* Refuses an answer in host memory that is not fit to drive a step. */
bw_status callback_check_forces(const Topology *topology, const CallbackQuestion *question,
                                const DVec *answer, Error *error);

BW_END_C

#endif
