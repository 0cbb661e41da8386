/* Times a host whose arrays are on the GPU or page-locked, on a periodic system with the settings of
 * dat/jac/mdin. From a build folder:
 *
 *     nvcc -O2 -I$SOURCE/include $SOURCE/bench/gpu_host.cu -Llib -lbornwald -o gpu_host
 *     LD_LIBRARY_PATH=lib ./gpu_host PRMTOP RESTART [CALLS]
 *
 * The calls take the frames of a real trajectory in turn, so the means include the sorts and pair-list builds
 * that a host's dynamics would cause. */
#include <cuda_runtime.h>

#include "host.h"

template <typename Real> static __global__ void convert(const double *from, Real *to, size_t count)
{
    const size_t k = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (k < count)
        to[k] = (Real)from[k];
}

static void check_cuda(cudaError_t result)
{
    require(result == cudaSuccess, cudaGetErrorString(result));
}

/* The first tenth of the frames warms up. */
template <typename Call> static void time_calls(const Bench &bench, const char *label, Call call)
{
    const int first = bench.calls / 10;
    double start = 0;
    for (int frame = 0; frame < bench.calls; frame++) {
        if (frame == first) {
            CHECK(bw_context_await_forces, bench.timed);
            start = microseconds();
        }
        call(3 * (size_t)bench.atoms * frame);
    }
    CHECK(bw_context_await_forces, bench.timed);
    print_mean(label, (microseconds() - start) / (bench.calls - first));
}

/* As bench/force_call.c does for ordinary arrays. The CPU writes the positions and reads the forces, as a
 * host would. */
static void time_page_locked(const Bench &bench)
{
    const size_t length = 3 * (size_t)bench.atoms;
    double *positions = nullptr, sum = 0;
    check_cuda(cudaMallocHost(&positions, 2 * length * sizeof *positions));
    for (int call = -bench.calls / 10; call < bench.calls; call++) {
        CHECK(bw_context_advance, bench.update, 1, 0);
        CHECK(bw_context_get_positions, bench.update, bench.atoms, positions, 0);
        const double start = microseconds();
        CHECK(bw_context_compute, bench.timed, bench.atoms, positions, positions + length, 0);
        sum += call >= 0 ? microseconds() - start : 0;
        memcpy(bench.forces, positions + length, length * sizeof *positions);
    }
    print_mean("page-locked host arrays", sum / bench.calls);
    check_cuda(cudaFreeHost(positions));
}

int main(int argc, char **argv)
{
    require(argc >= 3, "usage: gpu_host PRMTOP RESTART [CALLS]");
    Bench bench = bench_open(argv[1], argv[2], 0, argc > 3 ? argv[3] : "2000");
    const size_t length = 3 * (size_t)bench.atoms, all = length * (size_t)bench.calls;
    double *frames = nullptr, *forces = nullptr;
    float *single = nullptr;
    cudaStream_t stream = nullptr;
    check_cuda(cudaMalloc(&frames, all * sizeof *frames));
    check_cuda(cudaMalloc(&single, all * sizeof *single));
    check_cuda(cudaMalloc(&forces, length * sizeof *forces));
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (size_t offset = 0; offset < all; offset += length) {
        CHECK(bw_context_advance, bench.update, 1, 0);
        CHECK(bw_context_get_positions, bench.update, bench.atoms, frames + offset, BW_ON_DEVICE);
    }
    convert<<<(unsigned)(all / 256 + 1), 256, 0, stream>>>(frames, single, all);
    check_cuda(cudaGetLastError());
    CHECK(bw_context_set_stream, bench.timed, stream);

    time_calls(bench, "bw_context_compute", [&](size_t offset) {
        CHECK(bw_context_compute, bench.timed, bench.atoms, frames + offset, forces, BW_ON_DEVICE);
    });
    time_calls(bench, "begin and finish", [&](size_t offset) {
        CHECK(bw_context_begin_forces, bench.timed, bench.atoms, frames + offset, BW_ON_DEVICE);
        CHECK(bw_context_finish_forces, bench.timed, bench.atoms, forces, BW_ON_DEVICE);
    });
    time_calls(bench, "begin and finish, single precision", [&](size_t offset) {
        CHECK(bw_context_begin_forces_single, bench.timed, bench.atoms, single + offset, BW_ON_DEVICE);
        CHECK(bw_context_finish_forces_single, bench.timed, bench.atoms, (float *)forces, BW_ON_DEVICE);
    });
    time_page_locked(bench);
    bench_close(&bench);
    check_cuda(cudaStreamDestroy(stream));
    check_cuda(cudaFree(forces));
    check_cuda(cudaFree(single));
    check_cuda(cudaFree(frames));
    return 0;
}
