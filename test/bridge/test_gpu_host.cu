/* A host that has its own arrays and stream on the GPU, and one that leaves too little memory there. */
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "bridge/host.h"

#define CUDA_OK(call) assert_int_equal(call, cudaSuccess)

static double *on_device(const Host *host)
{
    double *array = nullptr;
    CUDA_OK(cudaMalloc(&array, host->bytes));
    CUDA_OK(cudaMemset(array, 0, host->bytes));
    CUDA_OK(cudaDeviceSynchronize());
    return array;
}

/* The positions arrive behind other work on the stream, and nothing waits for them but the stream's order. */
static void compute_on_stream(Host *host, cudaStream_t stream, size_t busy_bytes)
{
    (void)host_compute(host);
    double *positions = on_device(host), *forces = on_device(host), *pinned = nullptr;
    char *busy = nullptr;
    CUDA_OK(cudaMalloc(&busy, busy_bytes));
    CUDA_OK(cudaMallocHost(&pinned, host->bytes));
    memcpy(pinned, host->positions, host->bytes);
    OK(bw_context_set_stream, host->context, stream);

    for (int i = 0; i < 20; i++)
        CUDA_OK(cudaMemsetAsync(busy, i, busy_bytes, stream));
    CUDA_OK(cudaMemcpyAsync(positions, pinned, host->bytes, cudaMemcpyHostToDevice, stream));
    OK(bw_context_compute, host->context, host->atoms, positions, forces, BW_ON_DEVICE);
    OK(bw_context_get_forces, host->context, host->atoms, forces, BW_ON_DEVICE | BW_ADD_FORCES);
    CUDA_OK(cudaMemcpyAsync(pinned, forces, host->bytes, cudaMemcpyDeviceToHost, stream));
    CUDA_OK(cudaStreamSynchronize(stream));
    for (int i = 0; i < 3 * host->atoms; i++)
        assert_close(pinned[i], 2 * host->forces[i], 0);

    OK(bw_context_get_velocities, host->context, host->atoms, forces, BW_ON_DEVICE);
    OK(bw_context_set_velocities, host->context, host->atoms, positions, BW_ON_DEVICE);
    OK(bw_context_get_velocities, host->context, host->atoms, host->scratch, 0);
    assert_memory_equal(host->scratch, host->positions, host->bytes);
    OK(bw_context_set_velocities, host->context, host->atoms, forces, BW_ON_DEVICE);
    OK(bw_context_get_velocities, host->context, host->atoms, host->scratch, 0);
    assert_memory_equal(host->scratch, host->velocities, host->bytes);

    OK(bw_context_set_stream, host->context, nullptr);
    CUDA_OK(cudaFreeHost(pinned));
    CUDA_OK(cudaFree(busy));
    CUDA_OK(cudaFree(forces));
    CUDA_OK(cudaFree(positions));
}

static void device_arrays_follow_the_stream(int device)
{
    CUDA_OK(cudaSetDevice(device));
    cudaStream_t stream = nullptr;
    CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const size_t busy_bytes = device_is_emulated(device) ? 1024 : (size_t)1 << 28;
    const char *const names[] = {PME_SYSTEM, GB_SYSTEM};
    for (const char *name : names) {
        Host *host = host_open(name, device);
        compute_on_stream(host, stream, busy_bytes);
        compute_on_stream(host, nullptr, busy_bytes);
        host_close(host);
    }
    CUDA_OK(cudaStreamDestroy(stream));
}

/* All that a host can read of the context's last call. */
static std::vector<double> results_of(const Host *host)
{
    const size_t length = 3 * (size_t)host->atoms;
    std::vector<double> results(3 * length);
    OK(bw_context_get_positions, host->context, host->atoms, &results[0], 0);
    OK(bw_context_get_forces, host->context, host->atoms, &results[length], 0);
    if (!host->cell)
        OK(bw_context_get_born_radii, host->context, host->atoms, &results[2 * length]);
    results.push_back(host_result(host, BW_RESULT_POTENTIAL_ENERGY));
    return results;
}

static void nan_is_refused_and_changes_nothing(int device)
{
    CUDA_OK(cudaSetDevice(device));
    for (const char *name : {PME_SYSTEM, GB_SYSTEM}) {
        Host *host = host_open(name, device);
        OK(bw_context_evaluate, host->context, BW_WANT_ENERGY);
        OK(bw_context_get_forces, host->context, host->atoms, host->forces, 0);
        const double energy = host_result(host, BW_RESULT_POTENTIAL_ENERGY);
        double *positions = on_device(host), *forces = on_device(host);
        memcpy(host->scratch, host->positions, host->bytes);
        host->scratch[100] = NAN;
        CUDA_OK(cudaMemcpy(positions, host->scratch, host->bytes, cudaMemcpyHostToDevice));
        const std::vector<double> expected(host->forces, host->forces + 3 * host->atoms);
        for (const bool follows_steps : {false, true}) {
            if (follows_steps)
                OK(bw_context_advance, host->context, 2, BW_WANT_ENERGY);
            else
                OK(bw_context_evaluate, host->context, BW_WANT_ENERGY | (host->cell ? BW_ONLY_DIRECT : 0));
            const std::vector<double> before = results_of(host);
            REFUSED(ARGUMENT, "position of atom 34", bw_context_compute, host->context, host->atoms,
                    host->scratch, host->forces, BW_WANT_ENERGY);
            assert_true(results_of(host) == before);
            REFUSED(ARGUMENT, "position of atom 34", bw_context_compute, host->context, host->atoms,
                    positions, forces, BW_ON_DEVICE | BW_WANT_ENERGY);
            assert_true(results_of(host) == before);
            assert_close(host_compute(host), energy, 1000 * rounding_of(device));
            assert_true(relative_difference(host->forces, expected.data(), host->atoms) <
                        rounding_of(device));
        }
        CUDA_OK(cudaFree(forces));
        CUDA_OK(cudaFree(positions));
        host_close(host);
    }
}

/* A host that moves its atoms on its own stream, in arrays of doubles or floats. */
template <typename Real> struct MovingHost {
    Host *host;
    cudaStream_t stream = nullptr;
    Real *positions = nullptr, *forces = nullptr;
    std::vector<Real> numbers;

    MovingHost(const char *name, int device) : host(host_open(name, device)), numbers(3 * (size_t)host->atoms)
    {
        CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        positions = (Real *)on_device(host);
        forces = (Real *)on_device(host);
        OK(bw_context_set_stream, host->context, stream);
    }

    ~MovingHost()
    {
        host_close(host);
        (void)cudaFree(positions);
        (void)cudaFree(forces);
        (void)cudaStreamDestroy(stream);
    }

    /* Queues a call at the host's positions, which it rounds. The array is spoilt between the halves. */
    bw_status call(int flags, bw_error *error)
    {
        for (size_t k = 0; k < numbers.size(); k++)
            host->positions[k] = numbers[k] = (Real)host->positions[k];
        const size_t bytes = numbers.size() * sizeof(Real);
        CUDA_OK(cudaMemcpyAsync(positions, numbers.data(), bytes, cudaMemcpyHostToDevice, stream));
        if constexpr (sizeof(Real) == sizeof(float))
            TRY(bw_context_begin_forces_single(host->context, host->atoms, positions, BW_ON_DEVICE, error));
        else
            TRY(bw_context_begin_forces(host->context, host->atoms, positions, BW_ON_DEVICE, error));
        CUDA_OK(cudaMemsetAsync(positions, 0xff, bytes, stream));
        if constexpr (sizeof(Real) == sizeof(float))
            return bw_context_finish_forces_single(host->context, host->atoms, forces, flags, error);
        else
            return bw_context_finish_forces(host->context, host->atoms, forces, flags, error);
    }

    const double *fetch_forces()
    {
        CUDA_OK(cudaMemcpyAsync(numbers.data(), forces, numbers.size() * sizeof(Real), cudaMemcpyDeviceToHost,
                                stream));
        CUDA_OK(cudaStreamSynchronize(stream));
        std::copy(numbers.begin(), numbers.end(), host->scratch);
        return host->scratch;
    }

    void assert_forces_are(double times, Host *on_cpu)
    {
        memcpy(on_cpu->positions, host->positions, host->bytes);
        (void)host_compute(on_cpu);
        for (int k = 0; k < 3 * host->atoms; k++)
            on_cpu->forces[k] *= times;
        assert_close(relative_difference(fetch_forces(), on_cpu->forces, host->atoms), 0, rounding_of(0));
    }
};

template <typename Real> static void follow_moving_atoms(const char *name, int device)
{
    MovingHost<Real> moving(name, device);
    Host *host = moving.host, *on_cpu = host_open(name, BW_DEVICE_CPU);
    for (int call = 0; call < (device_is_emulated(device) ? 3 : 150); call++) {
        for (int k = 0; k < 3 * host->atoms; k++)
            host->positions[k] += (k % 3 == 0 ? 0.3 : 0) + 0.001 * host->velocities[k];
        OK(moving.call, BW_ON_DEVICE);
    }
    moving.assert_forces_are(1, on_cpu);
    OK(moving.call, BW_ON_DEVICE | BW_ADD_FORCES);
    moving.assert_forces_are(2, on_cpu);
    OK(bw_context_get_forces, host->context, host->atoms, host->forces, 0);
    for (int k = 0; k < 3 * host->atoms; k++)
        assert_close(host->scratch[k], 2 * host->forces[k], 0);
    host_close(on_cpu);
}

static void halves_follow_moving_atoms(int device)
{
    follow_moving_atoms<double>(PME_SYSTEM, device);
    follow_moving_atoms<float>("peptide_opc", device);
    follow_moving_atoms<float>(GB_SYSTEM, device);
}

/* Waters change places, so that no cluster is compact. The list must hold that without a sort. */
static void a_call_that_does_not_wait_takes_a_shuffle(int device)
{
    MovingHost<double> moving("water", device);
    Host *host = moving.host, *on_cpu = host_open("water", BW_DEVICE_CPU);
    OK(moving.call, BW_ON_DEVICE);
    const int waters = host->atoms / 3;
    for (int w = 0; w < waters; w++)
        std::swap_ranges(host->positions + 9 * w, host->positions + 9 * w + 9,
                         host->positions + 9 * (w * 577 % waters));
    OK(moving.call, BW_ON_DEVICE);
    moving.assert_forces_are(1, on_cpu);
    OK(bw_context_await_forces, host->context);
    host_close(on_cpu);
}

static void a_failure_without_a_wait_gives_nan_and_is_named(int device)
{
    MovingHost<double> moving(PME_SYSTEM, device);
    Host *host = moving.host, *on_cpu = host_open(PME_SYSTEM, BW_DEVICE_CPU);
    double *const last = host->positions + 3 * (host->atoms - 1);
    const DVec kept = *(DVec *)last;
    for (const bool is_clash : {false, true}) {
        OK(moving.call, BW_ON_DEVICE);
        *(DVec *)(is_clash ? last - 6 : last) = is_clash ? *(DVec *)(last - 15) : dvec(0, NAN, 0);
        OK(moving.call, BW_ON_DEVICE);
        assert_true(isnan(moving.fetch_forces()[0]));
        Error error = {BW_OK, ""};
        check_refusal(
            is_clash ? moving.call(BW_ON_DEVICE, &error) : bw_context_await_forces(host->context, &error),
            &error, is_clash ? BW_ERROR_UNSTABLE : BW_ERROR_ARGUMENT,
            is_clash ? "has given NaN: the force on" : "has given NaN: the position of", __FILE__, __LINE__);
        REFUSED(ORDER, "not computed", bw_context_get_forces, host->context, host->atoms, host->forces, 0);
        memcpy(host->positions, on_cpu->positions, host->bytes);
        *(DVec *)last = kept;
        OK(moving.call, BW_ON_DEVICE);
        moving.assert_forces_are(1, on_cpu);
    }
    host_close(on_cpu);
}

/* The stream is held up until both halves of many calls have returned. */
static void halves_do_not_wait(int device)
{
    if (device_is_emulated(device))
        skip();
    MovingHost<double> moving(PME_SYSTEM, device);
    Host *host = moving.host;
    for (int call = 0; call < 70; call++)
        OK(moving.call, BW_ON_DEVICE);
    CUDA_OK(cudaMemcpyAsync(moving.positions, host->positions, host->bytes, cudaMemcpyHostToDevice,
                            moving.stream));
#ifndef BW_CUDA_EMULATOR
    static std::atomic<int> gate{0}; /* 1: opened by the host; 2: by the time limit */
    const auto hold_up = [](void *) {
        for (int nap = 0; nap < 5000 && !gate; nap++)
            usleep(1000);
        gate += gate ? 0 : 2;
    };
    CUDA_OK(cudaLaunchHostFunc(moving.stream, hold_up, nullptr));
    for (int call = 0; call < 10; call++) {
        OK(bw_context_begin_forces, host->context, host->atoms, moving.positions, BW_ON_DEVICE);
        OK(bw_context_finish_forces, host->context, host->atoms, moving.forces, BW_ON_DEVICE);
    }
    assert_int_equal(gate++, 0);
#endif
    OK(bw_context_await_forces, host->context);
}

static size_t free_bytes()
{
    size_t bytes = 0, total = 0;
    CUDA_OK(cudaMemGetInfo(&bytes, &total));
    return bytes;
}

/* The emulator's limit stops set-up at one allocation after another. */
static void each_allocation_may_fail(Host *host, int device)
{
    size_t bytes = 0, total = 0;
    CUDA_OK(cudaMemGetInfo(&bytes, &total));
    const size_t needed = (size_t)host_count(host, BW_CONTEXT_DEVICE_BYTES);
    for (size_t share = 0; share < 16; share++) {
        char limit[32] = "";
        (void)snprintf(limit, sizeof limit, "%zu", total - bytes + needed * share / 32);
        assert_int_equal(setenv("BORNWALD_EMULATOR_MEMORY", limit, 1), 0);
        bw_context *context = nullptr;
        const bw_status status =
            bw_context_create(host->system, host->options, host->cell, device, &context, nullptr);
        assert_int_equal(unsetenv("BORNWALD_EMULATOR_MEMORY"), 0);
        assert_int_equal(status, BW_ERROR_MEMORY);
        assert_null(context);
        assert_int_equal(free_bytes(), bytes);
    }
}

/* With its memory at 0, the emulator makes no graph. */
static void new_charges_need_no_new_graph(int device)
{
    if (!device_is_emulated(device))
        skip();
    Host *host = host_open(PME_SYSTEM, device), *on_cpu = host_open(PME_SYSTEM, BW_DEVICE_CPU);
    (void)host_compute(host);
    OK(bw_system_get_atom_reals, host->system, BW_ATOM_CHARGE, host->atoms, host->scratch);
    for (int atom = 0; atom < host->atoms; atom++)
        host->scratch[atom] *= 3;
    OK(bw_context_set_atom_reals, on_cpu->context, BW_ATOM_CHARGE, host->atoms, host->scratch);
    const double expected = host_compute(on_cpu);
    assert_int_equal(setenv("BORNWALD_EMULATOR_MEMORY", "0", 1), 0);
    const bool has_run = bw_context_set_atom_reals(host->context, BW_ATOM_CHARGE, host->atoms, host->scratch,
                                                   nullptr) == BW_OK &&
                         bw_context_compute(host->context, host->atoms, host->positions, host->forces,
                                            BW_WANT_ENERGY, nullptr) == BW_OK;
    assert_int_equal(unsetenv("BORNWALD_EMULATOR_MEMORY"), 0);
    assert_true(has_run);
    assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY) / expected, 1, rounding_of(device));
    assert_close(relative_difference(host->forces, on_cpu->forces, host->atoms), 0, rounding_of(device));
    host_close(on_cpu);
    host_close(host);
}

/* Leaves 1 GiB free for a moment, and asks for a grid that needs more. */
static void a_huge_grid_fails(Host *host, int device)
{
    const size_t hog_bytes = free_bytes() - ((size_t)1 << 30);
    void *hog = nullptr;
    CUDA_OK(cudaMalloc(&hog, hog_bytes));
    for (int key = BW_OPTION_PME_GRID_X; key <= BW_OPTION_PME_GRID_Z; key++)
        OK(bw_options_set_int, host->options, (bw_int_option)key, 640);
    bw_context *context = nullptr;
    const bw_status status =
        bw_context_create(host->system, host->options, host->cell, device, &context, nullptr);
    CUDA_OK(cudaFree(hog));
    assert_int_equal(status, BW_ERROR_MEMORY);
    assert_null(context);
}

static void exhausted_memory_harms_no_other_context(int device)
{
    if (!device_is_emulated(device) && !getenv("BORNWALD_TEST_FILL_GPU")) {
        print_message("set BORNWALD_TEST_FILL_GPU=1 if nothing else is using the GPU\n");
        skip();
    }
    CUDA_OK(cudaSetDevice(device));
    Host *host = host_open(PME_SYSTEM, device);
    const double energy = host_compute(host);
    if (device_is_emulated(device))
        each_allocation_may_fail(host, device);
    else
        a_huge_grid_fails(host, device);
    assert_close(host_compute(host), energy, 0);
    host_close(host);
}

static void a_host_may_wait_for_the_gpu_meanwhile(int device)
{
    std::atomic<int> failures{0};
    std::atomic<bool> is_over{false};
    std::thread waiter([&] {
        for (failures += cudaSetDevice(device) != cudaSuccess; !is_over; usleep(20))
            failures += cudaDeviceSynchronize() != cudaSuccess;
    });
    int failed_runs = 0;
    for (int run = 0; run < (device_is_emulated(device) ? 2 : 20); run++) {
        Host *host = host_open(run % 2 ? GB_SYSTEM : PME_SYSTEM, device);
        failed_runs += bw_context_minimise(host->context, 1, nullptr) != BW_OK ||
                       bw_context_advance(host->context, device_is_emulated(device) ? 2 : 100, BW_WANT_ENERGY,
                                          nullptr) != BW_OK;
        host_close(host);
    }
    is_over = true;
    waiter.join();
    assert_int_equal(failed_runs, 0);
    assert_int_equal(failures, 0);
}

static void wrapped_atoms_on_the_device_are_joined(int device)
{
    Host *host = host_open(PME_SYSTEM, device);
    const double energy = host_compute(host);
    double *positions = on_device(host), *forces = on_device(host);
    for (int i = 0; i < 3 * host->atoms; i += 7)
        host->positions[i] += i % 3 == 0 ? host->cell[0] : 0;
    CUDA_OK(cudaMemcpy(positions, host->positions, host->bytes, cudaMemcpyHostToDevice));
    OK(bw_context_compute, host->context, host->atoms, positions, forces, BW_ON_DEVICE | BW_WANT_ENERGY);
    CUDA_OK(cudaMemcpy(host->scratch, forces, host->bytes, cudaMemcpyDeviceToHost));
    assert_close(relative_difference(host->scratch, host->forces, host->atoms), 0, rounding_of(device));
    assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY), energy, 1e-2);
    CUDA_OK(cudaFree(forces));
    CUDA_OK(cudaFree(positions));
    host_close(host);
}

/* Only the emulator can play another driver. */
static void old_drivers_work_or_are_named(int device)
{
    if (!device_is_emulated(device))
        skip();
    bw_error why_none = {};
    assert_int_equal(setenv("BORNWALD_EMULATOR_DRIVER", "11080", 1), 0);
    const int count = bw_device_count(&why_none);
    assert_int_equal(setenv("BORNWALD_EMULATOR_DRIVER", "12020", 1), 0);
    Host *host = host_open(PME_SYSTEM, device);
    const double energy = host_compute(host);
    host_close(host);
    assert_int_equal(unsetenv("BORNWALD_EMULATOR_DRIVER"), 0);
    assert_int_equal(count, 0);
    assert_non_null(strstr(why_none.message, "is for CUDA 11.8; bornwald needs one for 12.0"));
    host = host_open(PME_SYSTEM, device);
    assert_close(host_compute(host), energy, 0);
    host_close(host);
}

int main()
{
    const struct CMUnitTest tests[] = {ON_GPUS(device_arrays_follow_the_stream),
                                       ON_GPUS(a_host_may_wait_for_the_gpu_meanwhile),
                                       ON_GPUS(old_drivers_work_or_are_named),
                                       ON_GPUS(nan_is_refused_and_changes_nothing),
                                       ON_GPUS(exhausted_memory_harms_no_other_context),
                                       ON_GPUS(wrapped_atoms_on_the_device_are_joined),
                                       ON_GPUS(halves_follow_moving_atoms),
                                       ON_GPUS(a_call_that_does_not_wait_takes_a_shuffle),
                                       ON_GPUS(a_failure_without_a_wait_gives_nan_and_is_named),
                                       ON_GPUS(halves_do_not_wait),
                                       ON_GPUS(new_charges_need_no_new_graph)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
