/* One evaluation on the GPU. */
#include "md/engine_cuda.cuh"

void enqueue_export(EngineCuda *gpu, Queue *queue)
{
    force_cuda_export(&gpu->forces, gpu->integrator.force, queue);
    enqueue_frozen_clearing(gpu, gpu->integrator.force, queue);
    alchemy_cuda_copy_twins(&gpu->forces, gpu->integrator.force, gpu->integrator.force, queue);
}

static void enqueue_evaluation(EngineCuda *gpu, const StepWorkload &workload, Queue *queue)
{
    if (workload.crossing_count)
        enqueue_staged_positions(gpu, queue);
    if (workload.publishes)
        force_cuda_publish(&gpu->forces, workload.publishes == PUBLISH_REFUSING_JUMPS, queue);
    NmrRecording recording = {};
    recording.is_shown = workload.wanted & WANT_ENERGY;
    force_cuda_evaluate(&gpu->forces, workload.wanted, recording, velocities_of(gpu), queue);
    if (!workload.leaves_forces)
        enqueue_export(gpu, queue);
    if (workload.sends_forces)
        enqueue_pieces(gpu, queue);
}

static void enqueue_boosted_evaluation(EngineCuda *gpu, const StepWorkload &workload, Queue *queue)
{
    gpu->forces.bias.is_boosted = true;
    enqueue_evaluation(gpu, workload, queue);
    gpu->forces.bias.is_boosted = false;
    enqueue_total_boost(gpu, queue);
}

bool sort_is_due(const EngineCuda *gpu)
{
    return gpu->forces.gb || gpu->evaluations_since_sort >= gpu->sort_interval;
}

bw_status queue_evaluation(EngineCuda *gpu, unsigned wanted, Publishing publishing, const ForceCall &call,
                           Error *error)
{
    if (wanted & WANT_VIRIAL)
        TRY(force_cuda_need_molecules(&gpu->forces, error));
    TRY(frozen_cuda_prepare(gpu, wanted & ~WANT_BOOST, error));
    TRY(gpu->unpublished && sort_is_due(gpu) ? sort_atoms(gpu, false, error) : redraw_if_needed(gpu, error));
    StepWorkload workload = {};
    workload.enqueue = wanted & WANT_BOOST ? enqueue_boosted_evaluation : enqueue_evaluation;
    workload.wanted = wanted & (WANT_ENERGY | WANT_VIRIAL);
    workload.skipped = wanted & SKIP_BITS;
    workload.care.audits = true;
    workload.publishes = gpu->unpublished ? publishing : PUBLISH_NOTHING;
    workload.leaves_forces = call.leaves_forces;
    workload.sends_forces = call.sends_forces;
    workload.crossing_count = call.has_staged_positions ? gpu->forces.images.count : NULL;
    gpu->evaluations_since_sort += gpu->unpublished;
    gpu->unpublished = false;
    gpu->needs_audit &= workload.skipped != 0;
    TRY(run_workload(gpu, workload, error));
    if (call.has_staged_positions)
        images_swap_counts(&gpu->forces.images);
    return BW_OK;
}

bw_status await_evaluation(EngineCuda *gpu, Error *error)
{
    /* A host that gave its positions will ask for the forces: fetch them within the same wait. */
    gpu->staging_has_forces = gpu->host_gives_positions && !gpu->forces.domain;
    return finish_together(gpu, 0, error);
}

bw_status conclude_evaluation(EngineCuda *gpu, unsigned wanted, Energies *energies, Error *error)
{
    for (Fault fault = {}; (fault = fault_of(gpu)).kind != FAULT_NONE;) {
        TRY(clear_fault(gpu, fault.kind, error));
        fault.step = 0;
        if (!fault_is_mendable(fault.kind))
            return report_fault(gpu, fault, error);
        TRY(queue_evaluation(gpu, wanted, PUBLISH_REFUSING_JUMPS, ForceCall{}, error));
        TRY(await_evaluation(gpu, error));
    }
    if (energies)
        *energies = wanted & (WANT_ENERGY | WANT_VIRIAL) ? gpu->host->scalars.totals.energies : Energies{};
    return BW_OK;
}

bw_status engine_cuda_evaluate(Engine *engine, unsigned wanted, Energies *energies, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    TRY(queue_evaluation(gpu, wanted, PUBLISH_REFUSING_JUMPS, ForceCall{}, error));
    TRY(await_evaluation(gpu, error));
    return conclude_evaluation(gpu, wanted, energies, error);
}
