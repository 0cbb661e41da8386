/* Many steps of a small system in one kernel, for a GPU that runs many such systems at once. There the five
 * launches of an ordinary step cost more than its arithmetic, and they keep CPU cores busy.
 *
 * One cluster of blocks takes the step's phases in turn. It has the bits of the ordinary kernels, since it
 * calls their code, keeps their order of floating-point sums, and like them is compiled without contraction.
 */
#include "bonded/terms_cuda.cuh"
#include "gb/persistent_rows_cuda.cuh"
#include "md/update_block_cuda.cuh"

constexpr int PERSISTENT_SM_WARPS = 16; /* so 128 registers; the update spills a few, and the passes none */
/* With two blocks on a multiprocessor, one system's passes fill the other's waits. */
constexpr int PERSISTENT_BLOCK_WARPS = PERSISTENT_SM_WARPS / 2;
constexpr int TIMED_STEPS = 32; /* a shorter kernel says little about the time of a step */
constexpr size_t PERSISTENT_MOST_SHARED = 64 << 10; /* what every GPU allows */

/* A third of the terms, for the warps that have fewer rows than the rest. */
DEVICE_INLINE void add_share_of_bonded(const Bonded &bonded, const DeviceSystem &system, int pass)
{
    const int warps = cluster_warp_count(), own = warps - 1 - cluster_warp();
    const int lighter = warps - row_groups(system.atom_count) % warps, takers = max(lighter, warps / 2);
    BW_KEEP_LOOP
    for (int index = (own * PASSES + pass) * WARP + lane_index();
         own < takers && index < bonded.end[BONDED_KINDS - 1]; index += takers * PASSES * WARP)
        add_bonded_term(bonded, system, index, bonded.term[index], false);
}

/* In each block `groups` times UPDATE_THREADS threads stand in for blocks of the update kernel. They are the
 * last ones, which end the passes first. */
DEVICE_INLINE void update_in_cluster(const Integrator &integrator, StepRole role, Exchange *exchange,
                                     int groups)
{
    const int thread = (int)(blockDim.x - 1 - threadIdx.x) ^ (WARP - 1), group = thread / UPDATE_THREADS,
              blocks = (int)gridDim.x;
    BW_KEEP_LOOP
    for (int first = 0; first < integrator.blocks; first += groups * blocks) {
        const int block = first + (group + 1) * blocks - 1 - (int)blockIdx.x;
        const UpdatePlace place = {block, thread % UPDATE_THREADS,
                                   group >= groups || block >= integrator.blocks};
        if (first > 0)
            __syncthreads(); /* the blocks before have done with `exchange` */
        const auto await = [&] {
            if (first == 0)
                cluster_wait();
        };
        update_block(integrator, place, role, exchange[min(group, groups - 1)], await, OneWaveMethod{});
    }
}

/* The update loads its state while the last pass ends. */
static __global__ void __launch_bounds__(PERSISTENT_SM_WARPS *WARP)
    persistent_steps(const __grid_constant__ Integrator integrator,
                     const __grid_constant__ PersistentRows rows, const __grid_constant__ Bonded bonded,
                     int update_groups, int steps)
{
    static_assert(sizeof(Exchange) % sizeof(float4) == 0, "the rows that follow are aligned");
    DYNAMIC_SHARED(Exchange, exchange);
    const DeviceSystem &system = integrator.atoms.system;
    const StagedRows staged = stage_rows(rows, (float4 *)(exchange + update_groups));
    cluster_arrive();
    for (int step = 0; step < steps; step++) {
        BW_KEEP_LOOP
        for (int pass = 0; pass < PASSES; pass++) {
            cluster_wait();
            run_persistent_pass(pass, rows, system, staged);
            add_share_of_bonded(bonded, system, pass);
            cluster_arrive();
        }
        update_in_cluster(integrator, role_in_run(integrator, step, steps), exchange, update_groups);
        cluster_arrive();
    }
    cluster_wait();
}

/* The system's share of the GPU's warps, as far as it has rows for them. */
static Shape choose_shape(int share, int groups, int most_blocks)
{
    const int blocks =
        max(min(min(share, groups + PERSISTENT_BLOCK_WARPS) / PERSISTENT_BLOCK_WARPS, most_blocks), 1);
    const bool fills_sm = share >= blocks * PERSISTENT_SM_WARPS && groups > blocks * PERSISTENT_BLOCK_WARPS;
    Shape size = shape(blocks, (fills_sm ? PERSISTENT_SM_WARPS : PERSISTENT_BLOCK_WARPS) * WARP);
    size.is_cluster = blocks > 1;
    return size;
}

static bool needs_other_kernels(const EngineCuda *gpu)
{
    const Settings *settings = gpu->settings;
    return gpu->topology->nmr_count || gpu->topology->target || settings_have_field(settings) ||
           settings_have_boost(settings) || settings->dynamics.scheme == SCHEME_MIDDLE ||
           settings->dynamics.slow_interval > 1;
}

bw_status persistent_plan(EngineCuda *gpu, Error *error)
{
    const GbCuda *gb = gpu->forces.gb;
    const Integrator &integrator = gpu->integrator;
    const int crowd = gpu->settings->concurrent_contexts;
    if (crowd < 2 || !gb || !rows_can_persist(gb) || gpu->forces.ranks || integrator.groups.coupled_count ||
        !integrator.publishes || integrator.points_per_water || needs_other_kernels(gpu) ||
        gpu->forces.alchemy || integrator.ramp_count != gpu->settings->dynamics.ramp_count)
        return BW_OK;
    int multiprocessors = 0;
    CUDA_TRY(device_attribute(&multiprocessors, cudaDevAttrMultiProcessorCount));
    const int most_blocks = gpu->queue.overlap_launches ? CLUSTER_MOST_BLOCKS : 1;
    /* Ordinary steps are faster until the clusters can cover half the GPU. */
    if (crowd < ceil_div(multiprocessors, 2 * most_blocks))
        return BW_OK;
    Shape size = choose_shape(multiprocessors * PERSISTENT_SM_WARPS / crowd,
                              row_groups(gb->system.atom_count), most_blocks);
    const size_t rows_bytes = staged_rows_bytes(gb->device);
    if (rows_bytes + sizeof(Exchange) > PERSISTENT_MOST_SHARED)
        return BW_OK;
    const int groups =
        min(min((int)size.threads.x / UPDATE_THREADS, ceil_div(integrator.blocks, (int)size.blocks.x)),
            (int)((PERSISTENT_MOST_SHARED - rows_bytes) / sizeof(Exchange)));
    size.shared_bytes = groups * sizeof(Exchange) + rows_bytes;
    /* The same limit for all, since the contexts on a GPU share it. */
    CUDA_TRY(cudaFuncSetAttribute(persistent_steps, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  (int)PERSISTENT_MOST_SHARED));
    gpu->persistent = PersistentPlan{size, groups, 0};
    return BW_OK;
}

/* Streams share the GPU's 32 queues, and whatever waits behind this kernel, even an event, would hold up the
 * other streams in its queue. So the host waits here, and queues nothing until the kernel is done. */
bw_status take_steps_persistent(EngineCuda *gpu, int steps, Error *error)
{
    const GbCuda *gb = gpu->forces.gb;
    PersistentPlan &plan = gpu->persistent;
    Queue *queue = &gpu->queue;
    queue->follows_kernel = 0;
    launch(queue, persistent_steps, plan.shape, gpu->integrator, PersistentRows{gb->device, gb->medium},
           gpu->forces.bonded, plan.update_groups, steps);
    TRY(queue_check(queue, error));
    Waiter napping = {};
    napping.stream = queue->stream;
    napping.expected_seconds = plan.step_seconds * steps;
    double seconds = 0;
    queue->follows_kernel = 0;
    TRY(wait_for_stream(napping, &seconds, error));
    if (steps >= TIMED_STEPS)
        plan.step_seconds = seconds / steps;
    return BW_OK;
}
