/* The GPU engine: making it, and getting state in and out. */
#include "md/engine_cuda.cuh"

#include <stdlib.h>

#include <tuple>

#include "device/device.h"
#include "device/driver.cuh"

/* Steps between sorts. Under PME clusters spread as atoms diffuse, and lists grow; without a cell a sort is
 * only a snapshot. Powers of two, since graphs are. */
constexpr int PME_SORT_INTERVAL = 64;
constexpr int OPEN_SORT_INTERVAL = 128;
/* A small system soon repeats its steps after a fault, and on a shared GPU each sort ends a kernel. */
constexpr int SMALL_SORT_INTERVAL = 1024, SMALL_ATOMS = 1000;

/* Ten times what waking a thread can take in a virtual machine. On a shared GPU nothing spins. */
constexpr double SPIN_SECONDS = 3e-3;

static bw_status set_positions(Engine *engine, const DVec *position, Memory memory, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    TRY(import_vectors(gpu, position, memory, gpu->forces.atoms.system.position, error));
    follow_given_positions(gpu, memory);
    force_cuda_place_extra_points(&gpu->forces, &gpu->queue);
    return queue_check(&gpu->queue, error);
}

static bw_status get_positions(Engine *engine, DVec *position, Memory memory, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    return export_vectors(gpu, gpu->forces.atoms.system.position, position, memory, error);
}

static bw_status get_given_positions(Engine *engine, DVec *position, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    const DVec *from = gpu->is_as_given ? gpu->forces.images.given : gpu->forces.atoms.system.position;
    return export_vectors(gpu, from, position, MEMORY_HOST, error);
}

/* A thread owns an extra point. */
static __global__ void stop_extra_points(DVec *velocity, const ExtraPoint *points, int count)
{
    grid_dependency_wait();
    if (thread_index() < count)
        velocity[points[thread_index()].atom] = dvec(0, 0, 0);
}

static bw_status set_velocities(Engine *engine, const DVec *velocity, Memory memory, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    const int points = gpu->topology->extra_point_count;
    TRY(import_vectors(gpu, velocity, memory, gpu->integrator.velocity, error));
    if (points)
        launch(&gpu->queue, stop_extra_points, shape_for(points, 128), gpu->integrator.velocity,
               gpu->forces.extra_point, points);
    enqueue_frozen_clearing(gpu, gpu->integrator.velocity, &gpu->queue);
    return queue_check(&gpu->queue, error);
}

static bw_status get_velocities(Engine *engine, DVec *velocity, Memory memory, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    return export_vectors(gpu, gpu->integrator.velocity, velocity, memory, error);
}

static bw_status set_cell(Engine *engine, const Cell *cell, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    gpu->host->scalars.status.cell = *cell;
    change_energy_surface(gpu);
    TRY(upload_scalars(gpu, error));
    ForceCuda &forces = gpu->forces;
    if (gpu->is_as_given) {
        images_enqueue_join(&forces.images, forces.atoms,
                            GivenVectors{forces.images.given, false, &gpu->integrator.scalars->bad_atom},
                            forces.bonded.reference, PUBLISH_NOTHING, &gpu->queue);
        force_cuda_place_extra_points(&forces, &gpu->queue);
    }
    force_cuda_follow_cell(&forces, &gpu->queue);
    return queue_check(&gpu->queue, error);
}

static bw_status get_cell(Engine *engine, Cell *cell, Error *)
{
    *cell = engine_cuda(engine)->host->scalars.status.cell;
    return BW_OK;
}

static bw_status set_references(Engine *engine, const DVec *reference, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    const Topology *topology = gpu->topology;
    for (int r = 0; r < topology->restraint_count; r++)
        if (!(isfinite(reference[r].x) && isfinite(reference[r].y) && isfinite(reference[r].z)))
            return FAIL(error, BW_ERROR_ARGUMENT, "the reference position of %s is not finite.",
                        topology_describe_atom(topology, topology->restraint[r].atom).text);
    change_energy_surface(gpu);
    return arena_copy(&gpu->arena, gpu->forces.bonded.reference, reference,
                      vector_bytes(topology->restraint_count), error);
}

static bw_status get_references(Engine *engine, DVec *reference, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    return arena_copy(&gpu->arena, reference, gpu->forces.bonded.reference,
                      vector_bytes(gpu->topology->restraint_count), error);
}

static bw_status set_state(Engine *engine, const DynamicsState *state, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    gpu->host->scalars.state = *state;
    break_continuity(gpu);
    return upload_scalars(gpu, error);
}

static bw_status get_state(Engine *engine, DynamicsState *state, Error *)
{
    *state = engine_cuda(engine)->host->scalars.state;
    return BW_OK;
}

static bw_status set_gamd(Engine *engine, const GamdState *gamd, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    gpu->host->scalars.bias.gamd = *gamd;
    break_continuity(gpu);
    return upload_scalars(gpu, error);
}

static bw_status get_gamd(Engine *engine, GamdState *gamd, Error *)
{
    *gamd = engine_cuda(engine)->host->scalars.bias.gamd;
    return BW_OK;
}

static bw_status reload_parameters(Engine *engine, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    change_energy_surface(gpu);
    gpu->evaluations_since_sort = gpu->sort_interval;
    TRY(frozen_cuda_load(gpu, error));
    return force_cuda_reload(&gpu->forces, error);
}

static bw_status set_lambdas(Engine *engine, const Lambdas *lambdas, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    change_energy_surface(gpu);
    gpu->evaluations_since_sort = gpu->sort_interval;
    return alchemy_cuda_set_lambdas(&gpu->forces, lambdas, error);
}

static bw_status get_alchemy_report(Engine *engine, AlchemyReport *report, Error *error)
{
    return alchemy_cuda_get_report(&engine_cuda(engine)->forces, report, error);
}

static bw_status set_temperature(Engine *engine, double kelvin, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    gpu->host->scalars.temperature = kelvin;
    break_continuity(gpu);
    return upload_scalars(gpu, error);
}

static bw_status set_stream(Engine *engine, void *cuda_stream, Error *)
{
    engine_cuda(engine)->host_stream = (cudaStream_t)cuda_stream;
    return BW_OK;
}

static bw_status get_forces(Engine *engine, DVec *force, Memory memory, Delivery delivery, Error *error)
{
    return export_forces(engine_cuda(engine), force, memory, delivery, error);
}

static bw_status get_born_radii(Engine *engine, double *radii, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    if (gpu->settings->solvent != SOLVENT_GB)
        return FAIL(error, BW_ERROR_ARGUMENT, "there are no Born radii without a GB model.");
    return gb_cuda_get_born_radii(gpu->forces.gb, radii, error);
}

static bw_status get_nmr_rows(Engine *engine, int first, int count, double *rows, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    const size_t width = (size_t)gpu->topology->nmr_count * NMR_COLUMNS;
    return arena_copy(&gpu->arena, rows, gpu->forces.nmr.terms.log + (size_t)first * width,
                      (size_t)count * width * sizeof *rows, error);
}

static bw_status checkpoint(Engine *engine, Error *)
{
    EngineCuda *gpu = engine_cuda(engine);
    break_continuity(gpu);
    gpu->evaluations_since_sort = gpu->sort_interval;
    gpu->unpublished = true;
    return BW_OK;
}

static size_t device_bytes(const Engine *engine)
{
    return ((const EngineCuda *)engine)->arena.bytes;
}

static bw_status release(Engine *engine, Error *)
{
    EngineCuda *gpu = engine_cuda(engine);
    /* After a failure the stream may be waiting for other ranks, and only the end of the carrier frees it. */
    if (gpu->queue.stream && !(gpu->ranks.shares && comm_of(&gpu->ranks)->failure.status != BW_OK))
        (void)cudaStreamSynchronize(gpu->queue.stream);
    graph_cache_clear(&gpu->graphs);
    ranks_cuda_destroy(&gpu->ranks);
    force_cuda_destroy(&gpu->forces);
    branch_destroy(&gpu->callback.branch);
    frozen_cuda_destroy(&gpu->frozen);
    arena_free(&gpu->arena);
    const cudaEvent_t events[] = {gpu->host_mark, gpu->sleeper[0], gpu->sleeper[1]};
    for (const cudaEvent_t event : events)
        if (event)
            (void)cudaEventDestroy(event);
    if (gpu->host)
        (void)cudaFreeHost(gpu->host);
    if (gpu->pinned_force)
        (void)cudaFreeHost(gpu->pinned_force);
    queue_destroy(&gpu->queue);
    return BW_OK;
}

static bw_status create_queue(EngineCuda *gpu, Shares *shares, Error *error)
{
    TRY(queue_create(&gpu->queue, true, error));
    if (!shares)
        return BW_OK;
    TRY(ranks_cuda_create(&gpu->ranks, shares, error));
    if (void *stream = gpu->ranks.carrier->stream) {
        queue_destroy(&gpu->queue);
        gpu->queue.stream = (cudaStream_t)stream;
        gpu->queue.is_borrowed = true;
    }
    return BW_OK;
}

static bw_status create_forces(EngineCuda *gpu, const Cell *cell, Error *error)
{
    ForceCuda &forces = gpu->forces;
    const Waiter alone = gpu->arena.waiter;
    forces.topology = gpu->topology;
    forces.settings = gpu->settings;
    forces.arena = &gpu->arena;
    forces.totals = &gpu->integrator.scalars->totals;
    forces.bias.scalars = &gpu->integrator.scalars->bias;
    forces.ranks = gpu->ranks.shares ? &gpu->ranks : NULL;
    if (forces.ranks)
        TRY(ranks_cuda_connect(forces.ranks, &gpu->arena, &gpu->queue, error));
    TRY(force_cuda_create(&forces, cell, &gpu->integrator.scalars->status, &gpu->queue, error));
    if (!forces.ranks)
        gpu->arena.waiter = alone;
    return BW_OK;
}

static bw_status set_up(Engine *engine, const EngineInput *input, Error *error)
{
    EngineCuda *gpu = engine_cuda(engine);
    const Cell *cell = input->cell;
    TRY(create_queue(gpu, input->shares, error));
    gpu->arena.waiter.stream = gpu->queue.stream;
    gpu->arena.poison = gpu->settings->poison_buffers;
    gpu->sort_interval = cell                                      ? PME_SORT_INTERVAL
                         : gpu->topology->atom_count < SMALL_ATOMS ? SMALL_SORT_INTERVAL
                                                                   : OPEN_SORT_INTERVAL;
    TRY(checkpoint(engine, error));
    CUDA_TRY(cudaEventCreateWithFlags(&gpu->host_mark, cudaEventDisableTiming));
    for (cudaEvent_t &sleeper : gpu->sleeper)
        CUDA_TRY(cudaEventCreateWithFlags(&sleeper, cudaEventDisableTiming | cudaEventBlockingSync));
    gpu->arena.waiter.sleeper = gpu->sleeper[0];
    gpu->arena.waiter.spin_seconds = gpu->settings->concurrent_contexts > 1 ? 0 : SPIN_SECONDS;
    void *pinned = NULL;
    CUDA_TRY(cudaMallocHost(&pinned, sizeof(HostMirror) + vector_bytes(gpu->topology->atom_count)));
    gpu->host = (HostMirror *)pinned;
    gpu->staging = (DVec *)(gpu->host + 1);

    Scalars &scalars = gpu->host->scalars = Scalars{};
    scalars.status.fault = NO_FAULT;
    scalars.status.step = gpu->settings->dynamics.first_step;
    scalars.status.cell = cell ? *cell : Cell{};
    scalars.state.previous_kinetic = -1;
    scalars.temperature = gpu->settings->dynamics.temperature;
    scalars.velocity_scale = 1;
    scalars.bad_atom = NO_BAD_ATOM;
    gpu->host->has_given_nan = 0;
    scalars.bias.totals.boost[BOOST_TORSION].weight = 1;
    Scalars *&on_gpu = gpu->integrator.scalars;
    TRY(arena_allocate(&gpu->arena, &on_gpu, 1, FILL_WORK, error));
    TRY(upload_scalars(gpu, error));
    TRY(create_forces(gpu, cell, error));
    TRY(integrator_create(gpu, error));
    enqueue_target(gpu, &gpu->queue);
    TRY(persistent_plan(gpu, error));
    TRY(barostat_create(gpu, error));
    TRY(frozen_cuda_load(gpu, error));
    TRY(snapshot_create(gpu, error));
    TRY(callback_cuda_create(gpu, error));
    force_cuda_follow_cell(&gpu->forces, &gpu->queue);
    return finish_work(gpu, error);
}

/* Runs an operation with the engine's GPU current, and leaves the calling thread's choice of GPU as it was.
 */
template <auto OPERATION, typename... Arguments>
static bw_status on_own_gpu(Engine *engine, Arguments... arguments)
{
    Error *error = std::get<Error *>(std::make_tuple(arguments...));
    const int own = engine_cuda(engine)->device;
    int previous = 0;
    CUDA_TRY(cudaGetDevice(&previous));
    CUDA_TRY(cudaSetDevice(own));
    const bw_status status = OPERATION(engine, arguments...);
    if (previous != own && device_is_in_use(previous))
        CUDA_TRY(cudaSetDevice(previous));
    return status;
}

static void destroy(Engine *engine)
{
    Error ignored;
    (void)on_own_gpu<release>(engine, &ignored);
    free(engine);
}

static const EngineOps CUDA_OPS = {destroy,
                                   on_own_gpu<set_positions>,
                                   on_own_gpu<get_positions>,
                                   on_own_gpu<get_given_positions>,
                                   on_own_gpu<set_velocities>,
                                   on_own_gpu<get_velocities>,
                                   on_own_gpu<set_cell>,
                                   get_cell,
                                   on_own_gpu<set_references>,
                                   on_own_gpu<get_references>,
                                   on_own_gpu<set_state>,
                                   get_state,
                                   on_own_gpu<reload_parameters>,
                                   on_own_gpu<set_temperature>,
                                   set_stream,
                                   on_own_gpu<engine_cuda_evaluate>,
                                   on_own_gpu<get_forces>,
                                   on_own_gpu<get_born_radii>,
                                   on_own_gpu<get_nmr_rows>,
                                   on_own_gpu<engine_cuda_start>,
                                   on_own_gpu<engine_cuda_advance>,
                                   on_own_gpu<engine_cuda_gather>,
                                   checkpoint,
                                   on_own_gpu<engine_cuda_minimise>,
                                   on_own_gpu<engine_cuda_time_stages>,
                                   device_bytes,
                                   on_own_gpu<set_gamd>,
                                   get_gamd,
                                   on_own_gpu<set_lambdas>,
                                   on_own_gpu<get_alchemy_report>,
                                   on_own_gpu<engine_cuda_begin_forces>,
                                   on_own_gpu<engine_cuda_finish_forces>,
                                   on_own_gpu<engine_cuda_await_forces>};

bw_status engine_create_cuda(const EngineInput *input, Engine **engine, Error *error)
{
    *engine = NULL;
    const int count = device_count(error);
    if (input->device < 0 || input->device >= count) {
        DeviceInfo info;
        return device_describe(input->device, &info, error); /* which words the refusal */
    }
    EngineCuda *gpu = (EngineCuda *)allocate(1, sizeof *gpu, error);
    if (!gpu)
        return BW_ERROR_MEMORY;
    gpu->base.ops = &CUDA_OPS;
    gpu->topology = input->topology;
    gpu->settings = input->settings;
    gpu->device = input->device;

    const bw_status status = on_own_gpu<set_up>(&gpu->base, input, error);
    if (status == BW_OK)
        *engine = &gpu->base;
    else
        destroy(&gpu->base);
    return status;
}
