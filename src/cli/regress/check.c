#include "cli/regress/check.h"

#include <stdlib.h>

static bw_status create_context(Case *subject, int device, int poison, bw_context **context, Error *error)
{
    TRY(bw_options_set_int(subject->setup.options, BW_OPTION_POISON_BUFFERS, poison, error));
    return setup_create_context(&subject->setup, device, context, error);
}

static bw_status fill_baseline(const Case *subject, bw_context *context, Baseline *baseline, Error *error)
{
    Judge *judge = &baseline->judge;
    judge->departure = allocate((size_t)subject->atom_count, sizeof *judge->departure, error);
    if (!judge->departure)
        return BW_ERROR_MEMORY;
    TRY(bw_context_find_departures(context, subject->atom_count, &subject->setup.start.position->x,
                                   judge->departure, error));
    if (subject->setup.mdin.ntb > 0)
        TRY(bw_context_get_pme_error(context, &judge->pme_error, error));
    TRY(results_compute(context, subject->has_born_radii, &baseline->cpu, error));
    baseline->cpu_fault = *error;
    return subject->has_born_radii ? quadrature_compute(subject, context, &judge->quadrature, error) : BW_OK;
}

bw_status baseline_compute(Case *subject, Rigour rigour, Baseline *baseline, Error *error)
{
    bw_context *context = NULL;
    *baseline = (Baseline){.judge = {.subject = subject, .tolerance = rigour.tolerance}};
    TRY(create_context(subject, BW_DEVICE_CPU, 0, &context, error));
    const bw_status status = fill_baseline(subject, context, baseline, error);
    bw_context_destroy(context);
    return status;
}

void baseline_free(Baseline *baseline)
{
    free(baseline->judge.departure);
    baseline->judge.departure = NULL;
    quadrature_free(&baseline->judge.quadrature);
    results_free(&baseline->cpu);
}

/* A kernel that reads what nothing has written then reads NaN, and one that races gives other bits. */
static bw_status repeat_with_poison(Case *subject, const Results *first, int repeats, Outcome *outcome,
                                    Error *error)
{
    bw_context *context = NULL;
    Results again = {0};
    bw_status status = create_context(subject, outcome->device, 1, &context, error);
    for (int repeat = 1; status == BW_OK && repeat <= repeats; repeat++) {
        status = results_compute(context, subject->has_born_radii, &again, error);
        if (status != BW_OK || results_have_same_bits(first, &again, subject->atom_count))
            continue;
        outcome_note(outcome, VERDICT_FAILED,
                     "repeat %d, with work buffers full of NaN, gives other bits%s%s", repeat,
                     again.stopped ? ": " : "", again.stopped ? error->message : "");
        break;
    }
    results_free(&again);
    bw_context_destroy(context);
    return status;
}

static void compare_all(const Case *subject, const Baseline *baseline, const Results *ours,
                        const Error *fault, Outcome *outcome)
{
    const Judge *judge = &baseline->judge;
    if (ours->stopped && !stop_is_due(judge, ours))
        outcome_note(outcome, VERDICT_FAILED, "%s", fault->message);
    for (int n = 0; n < subject->reference_count; n++)
        compare_with_reference(judge, ours, &subject->reference[n], outcome);
    if (subject->has_born_radii)
        compare_with_quadrature(judge, ours, outcome);
    if (ours != &baseline->cpu)
        compare_with_reference(judge, ours, &baseline->cpu, outcome);
}

static bw_status compute_on_gpu(Case *subject, int device, Results *results, Error *error)
{
    bw_context *context = NULL;
    TRY(create_context(subject, device, 0, &context, error));
    const bw_status status = results_compute(context, subject->has_born_radii, results, error);
    bw_context_destroy(context);
    return status;
}

void check_on_device(Case *subject, const Baseline *baseline, Rigour rigour, Outcome *outcome)
{
    const int is_cpu = outcome->device == BW_DEVICE_CPU;
    Results gpu = {0};
    const Results *ours = is_cpu ? &baseline->cpu : &gpu;
    Error error = baseline->cpu_fault;
    bw_status status = is_cpu ? BW_OK : compute_on_gpu(subject, outcome->device, &gpu, &error);
    if (status == BW_OK) {
        compare_all(subject, baseline, ours, &error, outcome);
        status = repeat_with_poison(subject, ours, rigour.repeats, outcome, &error);
    }
    if (status != BW_OK)
        outcome_note(outcome, VERDICT_ERROR, "%s", error.message);
    results_free(&gpu);
}
