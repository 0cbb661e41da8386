/* The first group states what CUDA does, and runs on a real GPU too, which keeps the emulator honest. The
 * second plants the faults that the emulator is there to catch. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include <cub/device/device_radix_sort.cuh>

#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/system.cuh"
#include "support/backends.h"

#define assert_cuda(call) assert_int_equal((call), 0)

/* Zeroed, and within reach of host and device. */
template <typename T> struct Pinned {
    T *items = NULL;
    Pinned(int device, size_t count)
    {
        assert_cuda(cudaSetDevice(device));
        assert_cuda(cudaMallocHost(&items, count * sizeof(T)));
        memset(items, 0, count * sizeof(T));
    }
    ~Pinned()
    {
        assert_cuda(cudaFreeHost(items));
    }
};

template <typename Kernel, typename... Arguments>
static cudaError_t run(Kernel kernel, Shape size, Arguments... arguments)
{
    Queue queue = {};
    launch(&queue, kernel, size, arguments...);
    return queue.result == cudaSuccess ? cudaDeviceSynchronize() : queue.result;
}

struct Exchanged {
    double sum;
    int picked, up, down, crossed, all, any;
    unsigned ballot, match, survivors;
};

static __global__ void exchange(Exchanged *results)
{
    const int thread = threadIdx.y * blockDim.x + threadIdx.x, lane = thread % WARP;
    Exchanged &mine = results[thread];
    mine.sum = warp_sum(thread + 0.5);
    mine.picked = __shfl_sync(ALL_LANES, lane, 11, 8);
    mine.up = __shfl_up_sync(ALL_LANES, lane, 3, 16);
    mine.down = __shfl_down_sync(ALL_LANES, lane, 3, 16);
    mine.all = __all_sync(ALL_LANES, thread < 40);
    mine.any = __any_sync(ALL_LANES, thread == 40);
    mine.match = __match_any_sync(ALL_LANES, lane / 4);
    if (lane % 2)
        mine.ballot = __ballot_sync(0xaaaaaaaa, lane < 8);
    else
        mine.crossed = __shfl_xor_sync(0x55555555, lane, 2);
    if (lane >= 20)
        return;
    mine.survivors = __ballot_sync(ALL_LANES, 1);
}

static void lanes_exchange_values(int device)
{
    const Pinned<Exchanged> results(device, 64);
    assert_cuda(run(exchange, shape(1, dim3(16, 4)), results.items));
    for (int thread = 0; thread < 64; thread++) {
        const int lane = thread % WARP;
        const Exchanged &got = results.items[thread];
        assert_close(got.sum, thread < WARP ? 512 : 1536, 0);
        assert_int_equal(got.picked, lane / 8 * 8 + 3);
        assert_int_equal(got.up, lane % 16 < 3 ? lane : lane - 3);
        assert_int_equal(got.down, lane % 16 > 12 ? lane : lane + 3);
        assert_int_equal(got.all, thread < WARP);
        assert_int_equal(got.any, thread >= WARP);
        assert_int_equal(got.match, 0xfu << lane / 4 * 4);
        assert_int_equal(got.ballot, lane % 2 ? 0xaa : 0);
        assert_int_equal(got.crossed, lane % 2 ? 0 : lane ^ 2);
        assert_int_equal(got.survivors, lane < 20 ? 0xfffff : 0);
    }
}

static __global__ void mirror(int *values, int *votes, bool with_barrier)
{
    DYNAMIC_SHARED(int, staged);
    __shared__ int offset;
    if (threadIdx.x == 0)
        offset = 1000 * blockIdx.x;
    staged[threadIdx.x] = threadIdx.x;
    if (with_barrier)
        atomicAdd(votes, __syncthreads_count(threadIdx.x % 10 == 0));
    values[blockIdx.x * blockDim.x + threadIdx.x] = offset + staged[blockDim.x - 1 - threadIdx.x];
}

static void blocks_share_memory(int device)
{
    const Pinned<int> values(device, 301);
    assert_cuda(run(mirror, shape(3, 100, 100 * sizeof(int)), values.items, values.items + 300, true));
    for (int i = 0; i < 300; i++)
        assert_int_equal(values.items[i], i / 100 * 1000 + 99 - i % 100);
    assert_int_equal(values.items[300], 300 * 10);
}

static __global__ void append_digit(int *number, int digit)
{
    *number = 10 * *number + digit;
}

/* Captures 1, then 2 beside 3 (which goes to `other`), then 4, and replays that twice. */
static cudaError_t replay_diamond(int *number, int *other, bool join)
{
    Queue trunk = {}, branch = {};
    cudaEvent_t event = NULL;
    cudaGraph_t graph = NULL;
    assert_cuda(cudaStreamCreateWithFlags(&trunk.stream, cudaStreamNonBlocking));
    assert_cuda(cudaStreamCreateWithPriority(&branch.stream, cudaStreamNonBlocking, -1));
    assert_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    assert_cuda(cudaStreamBeginCapture(trunk.stream, cudaStreamCaptureModeThreadLocal));
    launch(&trunk, append_digit, shape(1, 1), number, 1);
    assert_cuda(cudaEventRecord(event, trunk.stream));
    assert_cuda(cudaStreamWaitEvent(branch.stream, event));
    launch(&trunk, append_digit, shape(1, 1), number, 2);
    launch(&branch, append_digit, shape(1, 1), other, 3);
    assert_cuda(cudaEventRecord(event, branch.stream));
    if (join)
        assert_cuda(cudaStreamWaitEvent(trunk.stream, event));
    launch(&trunk, append_digit, shape(1, 1), number, 4);
    const cudaError_t result = cudaStreamEndCapture(trunk.stream, &graph);
    assert_int_equal(*number, 0);
    if (result == cudaSuccess) {
        cudaGraphExec_t executable = NULL;
        assert_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
        assert_cuda(cudaGraphDestroy(graph));
        assert_cuda(cudaGraphLaunch(executable, trunk.stream));
        assert_cuda(cudaGraphLaunch(executable, trunk.stream));
        assert_cuda(cudaStreamSynchronize(trunk.stream));
        assert_cuda(cudaGraphExecDestroy(executable));
    }
    assert_int_equal(cudaGetLastError(), result);
    assert_cuda(cudaEventDestroy(event));
    assert_cuda(cudaStreamDestroy(trunk.stream));
    assert_cuda(cudaStreamDestroy(branch.stream));
    return result;
}

static void graphs_fork_and_join(int device)
{
    const Pinned<int> numbers(device, 2);
    assert_int_equal(replay_diamond(numbers.items, numbers.items + 1, false), cudaErrorStreamCaptureUnjoined);
    assert_cuda(replay_diamond(numbers.items, numbers.items + 1, true));
    assert_int_equal(numbers.items[0], 124124);
    assert_int_equal(numbers.items[1], 33);
}

static void sort_is_stable_within_its_bits(int device)
{
    const unsigned pairs[] = {0x12f, 0x215, 0x020, 0x311, 0, 1, 2, 3};
    const unsigned sorted[] = {0x215, 0x311, 0x12f, 0x020, 1, 3, 0, 2};
    const Pinned<unsigned> in(device, 8), out(device, 8);
    memcpy(in.items, pairs, sizeof pairs);
    size_t bytes = 0;
    const auto sort = [&](void *storage) {
        return cub::DeviceRadixSort::SortPairs(storage, bytes, in.items, out.items, in.items + 4,
                                               out.items + 4, 4, 4, 8);
    };
    assert_cuda(sort(NULL));
    const Pinned<char> storage(device, bytes);
    assert_cuda(sort(storage.items));
    assert_cuda(cudaDeviceSynchronize());
    assert_memory_equal(out.items, sorted, sizeof sorted);
}

#ifdef BW_CUDA_EMULATOR
static __global__ void split_barrier()
{
    if (threadIdx.x < 7)
        __syncwarp();
    __syncthreads();
}

static __global__ void two_barriers()
{
    if (threadIdx.x < WARP)
        __syncthreads();
    else
        __syncthreads();
}

static __global__ void outside_mask()
{
    __syncwarp(1);
}

static void assert_aborts(void (*kernel)(), const char *words)
{
    int ends[2] = {0, 0}, status = 0;
    assert_int_equal(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        _exit(run(kernel, shape(1, 64)));
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    char message[2048] = "";
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    close(ends[0]);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_non_null(strstr(message, words));
}

static void misused_barriers_abort(int)
{
    assert_aborts(split_barrier, "deadlock");
    assert_aborts(two_barriers, "divergent barrier");
    assert_aborts(outside_mask, "not in its own mask");
}

static void races_change_results(int device)
{
    const Pinned<int> values(device, 64);
    for (const bool reverse : {true, false}) {
        setenv("BORNWALD_EMULATOR_ORDER", reverse ? "reverse" : "forward", 1);
        assert_cuda(run(mirror, shape(1, 64, 64 * sizeof(int)), values.items, nullptr, false));
        assert_int_not_equal(values.items[reverse ? 63 : 0], reverse ? 0 : 63);
        values.items[1] = 0;
        assert_cuda(replay_diamond(values.items + 1, values.items + 1, true));
        assert_int_equal(values.items[1], reverse ? 13241324 : 12341234);
    }
}

static void limits_are_enforced(int)
{
    float *memory = NULL, *more = NULL, host[2] = {0, 0};
    setenv("BORNWALD_EMULATOR_MEMORY", "1000", 1);
    assert_cuda(cudaMalloc(&memory, 800));
    assert_int_equal(cudaMalloc(&more, 800), cudaErrorMemoryAllocation);
    unsetenv("BORNWALD_EMULATOR_MEMORY");
    assert_cuda(cudaMemcpy(host, memory + 198, sizeof host, cudaMemcpyDeviceToHost));
    assert_true(isnan(host[1]));
    assert_int_equal(cudaMemcpy(host, memory + 199, sizeof host, cudaMemcpyDefault), cudaErrorInvalidValue);
    assert_int_equal(cudaMemcpy(host, memory, sizeof host, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    assert_int_equal(run(outside_mask, shape(0, 1)), cudaErrorInvalidConfiguration);
    assert_int_equal(run(outside_mask, shape(1, 1, 50000)), cudaErrorInvalidValue);
    assert_cuda(cudaFuncSetAttribute(outside_mask, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
    assert_cuda(run(outside_mask, shape(1, 1, 50000)));
    assert_cuda(cudaFree(memory));
}

static __global__ void reduce(int *results)
{
    const int value = (int)threadIdx.x - 5;
    results[0] = __reduce_add_sync(ALL_LANES, value);
    results[1] = __reduce_min_sync(ALL_LANES, value);
    results[2] = (int)__reduce_max_sync(ALL_LANES, (unsigned)value);
    results[3] = (int)__reduce_or_sync(ALL_LANES, threadIdx.x);
}

/* Here, since the oldest real cards lack these. */
static void warps_reduce(int device)
{
    const int expected[] = {336, -5, -1, 31};
    const Pinned<int> results(device, 4);
    assert_cuda(run(reduce, shape(1, WARP), results.items));
    assert_memory_equal(results.items, expected, sizeof expected);
}

static __global__ void count_up(unsigned long long *counter, int times)
{
    for (int k = 0; k < times; k++)
        atomicAdd(counter, 1ull);
}

static void atomics_hold_between_host_threads(int device)
{
    constexpr int TIMES = 2000000;
    const Pinned<unsigned long long> counter(device, 1);
    cudaError_t result = cudaErrorUnknown;
    std::thread other([&] { result = run(count_up, shape(1, 1), counter.items, TIMES); });
    const cudaError_t own = run(count_up, shape(1, 1), counter.items, TIMES);
    other.join();
    assert_cuda(own);
    assert_cuda(result);
    assert_int_equal(*counter.items, 2 * TIMES);
}
#endif

int main()
{
    const struct CMUnitTest tests[] = {
        ON_GPUS(lanes_exchange_values),
        ON_GPUS(blocks_share_memory),
        ON_GPUS(graphs_fork_and_join),

        ON_GPUS(sort_is_stable_within_its_bits),
#ifdef BW_CUDA_EMULATOR
        ON_GPUS(warps_reduce),
        ON_GPUS(atomics_hold_between_host_threads),
        ON_GPUS(misused_barriers_abort),
        ON_GPUS(races_change_results),
        ON_GPUS(limits_are_enforced),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
