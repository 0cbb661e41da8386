/* A host's forces in the library's steps, from the CPU and from a stream. */
#include <string.h>

#include <vector>

#include "bridge/host.h"
#include "device/launch.cuh"
#include "device/system.cuh"

#define CUDA_OK(call) assert_int_equal(call, cudaSuccess)

constexpr int PULLED = 3;

/* Springs to the origin that grow stiffer with each call that counts, as hills would pile up. */
struct Springs {
    std::vector<int64_t> steps; /* of those calls */
    int64_t failing_step = -1;
    Queue *queue = nullptr; /* of a callback on a stream */
};

BW_INLINE void pull(double stiffness, const double *positions, double *forces, double *energy)
{
    for (int k = 0; k < 3 * PULLED; k++) {
        forces[k] -= stiffness * positions[k];
        *energy += 0.5 * stiffness * positions[k] * positions[k];
    }
}

static __global__ void pull_on_gpu(double stiffness, const double *positions, double *forces, double *energy)
{
    pull(stiffness, positions, forces, energy);
}

static int springs(void *data, int64_t step, int is_trial, const double *, int, const double *positions,
                   double *forces, double *energy)
{
    Springs &self = *(Springs *)data;
    if (step == self.failing_step)
        return 1;
    const double stiffness = 0.125 * (double)(1 + self.steps.size());
    if (!is_trial)
        self.steps.push_back(step);
    if (!self.queue)
        pull(stiffness, positions, forces, energy);
    else
        launch(self.queue, pull_on_gpu, shape(1, 1), stiffness, positions, forces, energy);
    return self.queue && self.queue->result != cudaSuccess;
}

struct Method {
    const char *system;
    int barostat, amd;
};

/* The last atom of peptide_opc is an extra point. */
static const Method METHODS[] = {{GB_SYSTEM, BW_BAROSTAT_NONE, BW_BOOST_DUAL},
                                 {"peptide_opc", BW_BAROSTAT_MONTE_CARLO, 0},
                                 {PME_SYSTEM, BW_BAROSTAT_BERENDSEN, BW_BOOST_TOTAL}};

static Host *open_with(const Method &method, int device, Springs *self)
{
    Host *host = host_load(method.system);
    OK(bw_options_set_int, host->options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN);
    OK(bw_options_set_int, host->options, BW_OPTION_BAROSTAT, method.barostat);
    OK(bw_options_set_int, host->options, BW_OPTION_VOLUME_INTERVAL, 2);
    OK(bw_options_set_int, host->options, BW_OPTION_AMD, method.amd);
    OK(bw_options_set_real, host->options, BW_OPTION_AMD_TOTAL_THRESHOLD, 400);
    OK(bw_options_set_real, host->options, BW_OPTION_AMD_TOTAL_ALPHA, 3000);
    OK(bw_options_set_real, host->options, BW_OPTION_AMD_TORSION_THRESHOLD, 150);
    OK(bw_options_set_real, host->options, BW_OPTION_AMD_TORSION_ALPHA, 40);
    if (host->cell)
        OK(bw_options_set_real, host->options, BW_OPTION_CUTOFF, 6);
    host_connect(host, device);
    const int atoms[PULLED] = {host->atoms - 1, 4, 4};
    if (self->queue)
        OK(bw_context_set_stream, host->context, self->queue->stream);
    OK((self->queue ? bw_context_set_stream_callback : bw_context_set_force_callback), host->context, PULLED,
       atoms, springs, self);
    OK(bw_context_start, host->context);
    return host;
}

static void take_steps(Host *host, int steps)
{
    OK(bw_context_advance, host->context, steps, BW_WANT_ENERGY);
    OK(bw_context_get_velocities, host->context, host->atoms, host->scratch, 0);
}

static void steps_are_those_of_the_cpu(int device)
{
    for (const Method &method : METHODS) {
        Springs on_gpu, on_cpu;
        Host *host = open_with(method, device, &on_gpu),
             *expected = open_with(method, BW_DEVICE_CPU, &on_cpu);
        take_steps(host, 4);
        take_steps(expected, 4);
        assert_true(on_gpu.steps == on_cpu.steps && on_gpu.steps.size() == 4);
        assert_close(relative_difference(host->scratch, expected->scratch, host->atoms), 0,
                     rounding_of(device));
        for (const bw_result key : {BW_RESULT_CALLBACK_ENERGY, BW_RESULT_TOTAL_WEIGHT})
            assert_close(host_result(host, key) / host_result(expected, key), 1, 1e-5);
        host_close(expected);
        host_close(host);
    }
}

/* After a failure the GPU goes back to a snapshot, and repeats the steps from the answers that it has kept.
 */
static void a_stream_and_a_failure_change_no_bit(int device)
{
    CUDA_OK(cudaSetDevice(device));
    Queue queue = {};
    CUDA_OK(cudaStreamCreateWithFlags(&queue.stream, cudaStreamNonBlocking));
    const int steps = device_is_emulated(device) ? 4 : 70;
    for (const Method &method : METHODS) {
        Springs plain, failing = {{}, steps - 1, &queue};
        Host *expected = open_with(method, device, &plain), *host = open_with(method, device, &failing);
        take_steps(expected, steps);
        REFUSED(CALLBACK, "returned 1", bw_context_advance, host->context, steps, 0);
        failing.failing_step = -1;
        take_steps(host, 1);
        assert_true(failing.steps == plain.steps);
        assert_close(relative_difference(host->scratch, expected->scratch, host->atoms), 0, 0);
        host_close(expected);
        host_close(host);
    }
    CUDA_OK(cudaStreamDestroy(queue.stream));
}

static void a_stream_needs_a_gpu(void **)
{
    Host *host = host_open(GB_SYSTEM, BW_DEVICE_CPU);
    REFUSED(ARGUMENT, "needs a context on a GPU", bw_context_set_stream_callback, host->context, 0, nullptr,
            springs, nullptr);
    host_close(host);
}

int main()
{
    const struct CMUnitTest tests[] = {ON_GPUS(steps_are_those_of_the_cpu),
                                       ON_GPUS(a_stream_and_a_failure_change_no_bit),
                                       cmocka_unit_test(a_stream_needs_a_gpu)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
