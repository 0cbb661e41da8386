#include "md/callback.h"

#include <string.h>

#include "core/fixed.h"

int callback_ask(const Topology *topology, const Settings *settings, const CallbackQuestion *question,
                 DVec *answer)
{
    double cell[6] = {0};
    if (question->cell) {
        memcpy(cell, question->cell->length, sizeof question->cell->length);
        memcpy(cell + 3, question->cell->angle, sizeof question->cell->angle);
    }
    return settings->callback(settings->callback_data, question->chain_step, question->is_trial,
                              question->cell ? cell : NULL, topology->callback_count,
                              (const double *)question->position, (double *)answer,
                              (double *)(answer + topology->callback_count));
}

bw_status callback_check_result(const CallbackQuestion *question, double result, Error *error)
{
    if (result != 0)
        return FAIL(error, BW_ERROR_CALLBACK, "the force callback returned %.0f in step %lld.", result,
                    question->step);
    return BW_OK;
}

bw_status callback_check_forces(const Topology *topology, const CallbackQuestion *question,
                                const DVec *answer, Error *error)
{
    for (int k = 0; k < topology->callback_count; k++)
        if (!(fabs(answer[k].x) + fabs(answer[k].y) + fabs(answer[k].z) <= FORCE_LIMIT))
            return FAIL(error, BW_ERROR_UNSTABLE,
                        "in step %lld the bias gave %s a force that is not a number, or far too large.",
                        question->step, topology_describe_atom(topology, topology->callback_atom[k]).text);
    const double energy = answer[topology->callback_count].x;
    if (!isfinite(energy))
        return FAIL(error, BW_ERROR_UNSTABLE, "in step %lld the bias has an energy of %g.", question->step,
                    energy);
    return BW_OK;
}
