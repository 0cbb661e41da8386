/* A host's force call on the GPU, in two halves.
 *
 * The halves read and write the host's GPU arrays on the host's stream, and the forces are computed on the
 * engine's, beside whatever the host queues between them. A deferred call waits for nothing, so no fault can
 * be mended: its lists are made too long to fill up, and it tolerates jumps. After any other fault it gives
 * NaN, and so does each later one until the host has been told. */
#include <string.h>

#include "md/engine_cuda.cuh"

constexpr int DELIVERY_THREADS = 128;
constexpr int CAUTIOUS_CALLS = 64; /* which together lose about what a late one does */

/* A thread owns an atom, and with `exports` does the work of force_cuda_export too. After a fault it gives
 * NaN if it has somewhere to say so, and else leaves the host's array alone. */
static __global__ void deliver_forces(Atoms atoms, const bool *is_extra_point, bool exports, DVec *force,
                                      ForceArray to, const Scalars *scalars, volatile int *has_given_nan)
{
    grid_dependency_wait();
    const int atom = thread_index();
    if (atom >= atoms.system.atom_count)
        return;
    const bool has_failed = scalars->status.fault != NO_FAULT || scalars->bad_atom != NO_BAD_ATOM;
    const DVec total = exports ? take_total_force<false>(atoms, is_extra_point, atom) : force[atom];
    force[atom] = total;
    if (!has_failed || has_given_nan)
        deliver_force(to, atom, has_failed ? dvec(NAN, NAN, NAN) : total);
    if (has_failed && has_given_nan && atom == 0)
        *has_given_nan = 1;
}

static Queue host_queue(const EngineCuda *gpu)
{
    Queue queue = {};
    queue.stream = gpu->host_stream;
    queue.priority = gpu->queue.priority;
    queue.overlap_launches = gpu->queue.overlap_launches;
    return queue;
}

/* After a wait. Positions that are refused have replaced nothing. */
static bw_status refuse_positions(EngineCuda *gpu, Error *error)
{
    if (gpu->host->scalars.bad_atom == NO_BAD_ATOM)
        return BW_OK;
    gpu->is_as_given = gpu->call.was_as_given;
    TRY(clear_fault(gpu, FAULT_JUMP, error));
    return refuse_bad_atom(gpu, gpu->forces.atoms.system.position, error);
}

/* Waits for an import from the GPU, but not for the evaluation behind it. If the positions are refused, that
 * has evaluated the earlier ones, and its forces are thrown away. */
static bw_status check_import_meanwhile(EngineCuda *gpu, Error *error)
{
    int *const bad_atom = &gpu->host->scalars.bad_atom;
    Waiter on_host = gpu->arena.waiter;
    on_host.stream = gpu->host_stream;
    CUDA_TRY(cudaMemcpyAsync(bad_atom, &gpu->integrator.scalars->bad_atom, sizeof *bad_atom,
                             cudaMemcpyDeviceToHost, on_host.stream));
    TRY(wait_for_stream(on_host, NULL, error));
    if (*bad_atom == NO_BAD_ATOM)
        return BW_OK;
    gpu->staging_has_forces = false;
    force_cuda_export(&gpu->forces, gpu->staging, &gpu->queue);
    TRY(finish_work(gpu, error));
    return refuse_positions(gpu, error);
}

static bw_status explain_nan(EngineCuda *gpu, Error *error)
{
    Fault fault = fault_of(gpu);
    TRY(refuse_positions(gpu, error));
    TRY(clear_fault(gpu, fault.kind, error));
    fault.step = 0;
    if (!fault_is_mendable(fault.kind))
        return report_fault(gpu, fault, error);
    return FAIL(error, BW_ERROR_UNSTABLE, "%s. The context can take that from now on: repeat the call.",
                fault.kind == FAULT_SHORT_SUM ? "a force grew beyond 2048 kcal/mol/A"
                : fault.kind == FAULT_SPREAD  ? "atoms went over 512 A apart"
                : fault.kind == FAULT_IMAGE   ? "a molecule became bonded to its own image"
                                              : "atoms crowded beyond the room in the pair list");
}

/* After a wait. */
static bw_status conclude_deferred_calls(EngineCuda *gpu, Error *error)
{
    gpu->call.is_unawaited = gpu->forces.stays_spread = false;
    if (!gpu->host->has_given_nan)
        return BW_OK;
    gpu->host->has_given_nan = 0;
    gpu->call.is_ready = false;
    const bw_status status = explain_nan(gpu, error);
    error_prefix(error, "a force call that did not wait has given NaN");
    return status;
}

bw_status engine_cuda_await_forces(Engine *engine, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    if (!gpu->call.is_unawaited)
        return BW_OK;
    TRY(finish_work(gpu, error));
    return conclude_deferred_calls(gpu, error);
}

/* The first call that could be deferred is not, so that what its positions call for can be mended. */
static bw_status prepare_to_defer(EngineCuda *gpu, Error *error)
{
    if (gpu->forces.gb)
        return BW_OK;
    const double density = gpu->topology->atom_count / gpu->host->scalars.status.cell.volume,
                 factor = cluster_list_ample_factor(gpu->forces.pme.list, gpu->settings->cutoff, density);
    return factor > 1 ? grow_list(gpu, factor, error) : BW_OK;
}

/* Also decides how the forces go back to a host that waits. */
static bw_status take_positions(EngineCuda *gpu, const DVec *from, Memory memory, Publishing publishing,
                                bool will_wait, Error *error)
{
    ForceCall &call = gpu->call;
    DVec *const to = gpu->forces.atoms.system.position, *mapped = NULL;
    const bool is_on_gpu = memory != MEMORY_HOST;
    if (will_wait && !is_on_gpu)
        TRY(find_page_locked(gpu, from, &mapped, error));
    /* If the positions are not page-locked, seldom are the forces. */
    call.sends_forces = will_wait && !is_on_gpu && !mapped && !gpu->forces.ranks;
    /* frozen_cuda_prepare needs the positions before the graph. */
    call.has_staged_positions = call.sends_forces && publishing && !gpu->frozen.is_frozen;
    if (call.sends_forces)
        memset(gpu->host->sent_pieces, 0, sizeof gpu->host->sent_pieces);
    /* Late or refused positions must find earlier ones that a host gave, and a shared GPU is not to idle. */
    call.launches_first = call.has_staged_positions && call.was_as_given && call.cautious_calls == 0 &&
                          gpu->settings->concurrent_contexts < 2;
    call.cautious_calls -= call.cautious_calls > 0;
    call.position = from;
    if (call.has_staged_positions) {
        TRY(open_staging(gpu, error));
        return call.launches_first ? BW_OK : stage_positions(gpu, from, error);
    }
    Queue on_host = host_queue(gpu);
    if (is_on_gpu && !call.is_unawaited)
        TRY(order_streams(gpu, gpu->queue.stream, on_host.stream, error));
    TRY(enqueue_import(gpu, from, memory, to, publishing, mapped != NULL, &on_host, error));
    return is_on_gpu ? order_streams(gpu, on_host.stream, gpu->queue.stream, error) : BW_OK;
}

static bw_status stage_meanwhile(EngineCuda *gpu, Error *error)
{
    const bw_status status = stage_positions(gpu, gpu->call.position, error);
    if (status != BW_OK && fault_of(gpu).kind == FAULT_LATE)
        TRY(clear_fault(gpu, FAULT_LATE, error));
    return status;
}

bw_status engine_cuda_begin_forces(Engine *engine, const DVec *position, Memory memory, unsigned wanted,
                                   int may_defer, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    ForceCall &call = gpu->call;
    const bool is_on_gpu = memory != MEMORY_HOST, will_wait = !may_defer;
    may_defer &= is_on_gpu && !(wanted & (WANT_ENERGY | WANT_VIRIAL));
    if (gpu->host->has_given_nan || !is_on_gpu)
        TRY(engine_cuda_await_forces(engine, error));
    if (is_on_gpu)
        TRY(check_device_array(gpu, position, error));
    /* So that a refusal, however late, finds positions that the host gave. */
    call.is_ready &= gpu->is_as_given || !gpu->forces.images.tree;
    if (may_defer && !call.is_ready)
        TRY(prepare_to_defer(gpu, error));
    call.was_as_given = gpu->is_as_given;
    call.was_unpublished = gpu->unpublished;
    call.wanted = wanted;
    call.may_defer = may_defer;
    call.leaves_forces = is_on_gpu && !gpu->frozen.is_frozen && gpu->topology->twin_count == 0;
    const bool is_deferred = may_defer && call.is_ready;
    gpu->forces.stays_spread = is_deferred;
    if (is_deferred && gpu->widened_sorts > 0)
        gpu->widened_sorts += sort_is_due(gpu);

    const Publishing publishing = is_deferred ? PUBLISH_ANY : PUBLISH_REFUSING_JUMPS;
    const bool import_publishes =
        gpu->forces.images.tree && gpu->topology->extra_point_count == 0 && !sort_is_due(gpu);
    TRY(take_positions(gpu, position, memory, import_publishes ? publishing : PUBLISH_NOTHING, will_wait,
                       error));
    /* A call that waits must refuse bad positions in this half, and keep the earlier results. Evaluating
     * before it knows harms none, if those are of the positions at hand and the forces stay unexported. */
    const bool checks = is_on_gpu && will_wait,
               checks_meanwhile = checks && call.was_as_given && call.leaves_forces;
    if (checks && !checks_meanwhile)
        TRY(check_import(gpu, gpu->forces.atoms.system.position, error));
    follow_given_positions(gpu, memory);
    if (!call.has_staged_positions) /* those are still to come, and have no extra points */
        force_cuda_place_extra_points(&gpu->forces, &gpu->queue);
    TRY(queue_evaluation(gpu, wanted, import_publishes ? PUBLISH_NOTHING : publishing, call, error));
    if (call.launches_first)
        return stage_meanwhile(gpu, error);
    return checks_meanwhile ? check_import_meanwhile(gpu, error) : BW_OK;
}

static bw_status enqueue_delivery(EngineCuda *gpu, ForceArray to, bool is_deferred, Error *error)
{
    Queue on_host = host_queue(gpu);
    TRY(order_streams(gpu, gpu->queue.stream, on_host.stream, error));
    launch(&on_host, deliver_forces, shape_for(gpu->topology->atom_count, DELIVERY_THREADS),
           gpu->forces.atoms, gpu->forces.is_extra_point, gpu->call.leaves_forces, gpu->integrator.force, to,
           gpu->integrator.scalars, is_deferred ? &gpu->host->has_given_nan : NULL);
    TRY(queue_check(&on_host, error));
    return order_streams(gpu, on_host.stream, gpu->queue.stream, error);
}

/* Positions are late if the host's thread was held up, or if launches block, as under a debugger. */
static bw_status receive_forces(EngineCuda *gpu, DVec *to, Delivery delivery, Error *error)
{
    ForceCall &call = gpu->call;
    TRY(receive_pieces(gpu, to, delivery, error));
    if (fault_of(gpu).kind != FAULT_LATE)
        return BW_OK;
    call.cautious_calls = CAUTIOUS_CALLS;
    TRY(clear_fault(gpu, FAULT_LATE, error));
    TRY(engine_cuda_begin_forces(&gpu->base, call.position, MEMORY_HOST, call.wanted, false, error));
    return receive_pieces(gpu, to, delivery, error);
}

bw_status engine_cuda_finish_forces(Engine *engine, DVec *force, Memory memory, Delivery delivery,
                                    Energies *energies, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    ForceCall &call = gpu->call;
    const bool delivers = memory != MEMORY_HOST && check_device_array(gpu, force, error) == BW_OK;
    const bool is_deferred = delivers && call.may_defer && call.is_ready;
    gpu->staging_has_forces = false;
    if (delivers)
        TRY(enqueue_delivery(gpu, ForceArray{force, memory == MEMORY_DEVICE_SINGLE, delivery}, is_deferred,
                             error));
    else if (call.leaves_forces)
        enqueue_export(gpu, &gpu->queue);
    if (is_deferred) {
        call.is_unawaited = true;
        return BW_OK;
    }
    bool is_direct = false;
    if (memory == MEMORY_HOST && !call.sends_forces)
        TRY(enqueue_direct_forces(gpu, force, delivery, &is_direct, error));
    TRY(call.sends_forces ? receive_forces(gpu, force, delivery, error)
        : is_direct       ? finish_work(gpu, error)
                          : await_evaluation(gpu, error));
    TRY(conclude_deferred_calls(gpu, error));
    TRY(refuse_positions(gpu, error));
    const bool is_delivered =
        (delivers || is_direct || call.sends_forces) && fault_of(gpu).kind == FAULT_NONE;
    TRY(conclude_evaluation(gpu, call.wanted, energies, error));
    call.is_ready |= call.may_defer;
    return is_delivered ? BW_OK : export_forces(gpu, force, memory, delivery, error);
}
