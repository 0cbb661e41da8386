/* A force call's way to a GPU and back, with arrays in the host's memory. */
#include <cuda_runtime.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "bridge/host.h"

#define CUDA_OK(call) assert_int_equal(call, cudaSuccess)

static void page_locked_arrays_give_the_same_bits(int device)
{
    CUDA_OK(cudaSetDevice(device));
    for (const char *name : {PME_SYSTEM, GB_SYSTEM}) {
        Host *host = host_open(name, device);
        (void)host_compute(host);
        const int length = 3 * host->atoms;
        double *positions = nullptr;
        CUDA_OK(cudaMallocHost(&positions, 2 * host->bytes));
        double *const forces = positions + length;
        memcpy(positions, host->positions, host->bytes);
        OK(bw_context_compute, host->context, host->atoms, positions, forces, 0);
        assert_memory_equal(forces, host->forces, host->bytes);
        OK(bw_context_get_forces, host->context, host->atoms, host->scratch, 0);
        assert_memory_equal(host->scratch, host->forces, host->bytes);

        /* A refusal and a fault leave the forces alone. */
        positions[4] = NAN;
        REFUSED(ARGUMENT, "atom 2", bw_context_compute, host->context, host->atoms, positions, forces,
                BW_ADD_FORCES);
        positions[4] = host->positions[4];
        memcpy(positions + length - 3, positions, 3 * sizeof *positions);
        REFUSED(UNSTABLE, "atom", bw_context_compute, host->context, host->atoms, positions, forces,
                BW_ADD_FORCES);
        assert_memory_equal(forces, host->forces, host->bytes);

        /* After a jump the evaluation is made twice, and its forces are added once. */
        for (int shift = 0; shift < 2; shift++) {
            for (int k = 0; k < length; k++)
                positions[k] = host->positions[k] + 9 * shift;
            OK(bw_context_compute, host->context, host->atoms, positions, forces, BW_ADD_FORCES);
        }
        OK(bw_context_get_forces, host->context, host->atoms, host->scratch, 0);
        for (int k = 0; k < length; k++)
            assert_close(forces[k], 2 * host->forces[k] + host->scratch[k], 1e-3);
        CUDA_OK(cudaFreeHost(positions));
        host_close(host);
    }
}

/* With so many ions, positions go in several chunks, and a block fetches or sends several pieces. */
static void call_with_long_arrays(int device, bool has_molecule)
{
    constexpr int SIDE = 30, IONS = 25001, LENGTH = 3 * IONS;
    const double spacing = 4, cell[] = {SIDE * spacing, SIDE * spacing, SIDE * spacing, 90, 90, 90};
    std::vector<double> charges(IONS), positions(LENGTH), forces(LENGTH), read(LENGTH);
    for (int ion = 0; ion < IONS; ion++) {
        charges[ion] = ion % 2 ? 0.1 : -0.1;
        for (int axis = 0, site = ion; axis < 3; axis++, site /= SIDE)
            positions[3 * ion + axis] = spacing * (site % SIDE);
    }
    bw_system *system = nullptr;
    bw_options *options = nullptr;
    bw_context *context = nullptr;
    OK(bw_system_create, IONS, &system);
    OK(bw_system_set_atom_reals, system, BW_ATOM_CHARGE, IONS, charges.data());
    const int bonded[] = {0, 1}, has_hydrogen = 0;
    const double force_constant = 1;
    if (has_molecule)
        OK(bw_system_set_bonds, system, 1, bonded, &force_constant, &spacing, &has_hydrogen);
    OK(bw_options_create, &options);
    OK(bw_options_set_real, options, BW_OPTION_CUTOFF, 5);
    for (const auto key : {BW_OPTION_PME_GRID_X, BW_OPTION_PME_GRID_Y, BW_OPTION_PME_GRID_Z})
        OK(bw_options_set_int, options, key, 24);
    OK(bw_context_create, system, options, cell, device, &context);
    OK(bw_context_set_positions, context, IONS, positions.data(), 0);

    for (int call = 0; call < (device_is_emulated(device) ? 4 : 200); call++) {
        for (int k = 0; k < LENGTH; k++)
            positions[k] += 0.1 * sin(k + call);
        std::fill(forces.begin(), forces.end(), 1);
        OK(bw_context_compute, context, IONS, positions.data(), forces.data(), call % 2 ? BW_ADD_FORCES : 0);
        OK(bw_context_get_positions, context, IONS, read.data(), 0);
        assert_true(read == positions);
        OK(bw_context_get_forces, context, IONS, read.data(), 0); /* which sends them again, at once */
        assert_true(read.back() != 0);
        for (int k = 0; k < LENGTH; k++)
            assert_close(forces[k], read[k] + call % 2, 0);
    }

    /* A refusal and a fault leave the forces alone. */
    read = forces;
    positions[LENGTH - 100] = INFINITY;
    REFUSED(ARGUMENT, "atom 24968", bw_context_compute, context, IONS, positions.data(), forces.data(), 0);
    std::copy_n(&positions[0], 3, &positions[LENGTH - 102]);
    REFUSED(UNSTABLE, "atom", bw_context_compute, context, IONS, positions.data(), forces.data(), 0);
    assert_true(forces == read);
    bw_context_destroy(context);
    bw_options_destroy(options);
    bw_system_destroy(system);
}

static void long_host_arrays_go_and_come_whole(int device)
{
    call_with_long_arrays(device, false);
    call_with_long_arrays(device, true); /* the graph that joins it also fetches positions */
}

static struct {
    void *page;
    size_t bytes;
    volatile sig_atomic_t count;
} stall;

static void sleep_and_open_page(int)
{
    const timespec length = {0, 30000000};
    (void)nanosleep(&length, nullptr);
    stall.count = stall.count + (mprotect(stall.page, stall.bytes, PROT_READ | PROT_WRITE) == 0);
}

/* The thread sleeps when it first reads the page, as if that had been swapped out. */
static void compute_with_a_stall(Host *host, const double *positions, int flags)
{
    struct sigaction action = {}, before = {};
    action.sa_handler = sleep_and_open_page;
    stall.count = 0;
    assert_int_equal(sigaction(SIGSEGV, &action, &before), 0);
    assert_int_equal(mprotect(stall.page, stall.bytes, PROT_NONE), 0);
    OK(bw_context_compute, host->context, host->atoms, positions, host->forces, flags);
    assert_int_equal(sigaction(SIGSEGV, &before, nullptr), 0);
    assert_int_equal(stall.count, 1);
}

/* The other host calls in halves, whose positions are on the GPU before any kernel starts. */
static void a_thread_that_is_held_up_gets_the_same_bits(int device)
{
    Host *host = host_open(PME_SYSTEM, device), *other = host_open(PME_SYSTEM, device);
    double *const positions =
        (double *)mmap(nullptr, host->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(positions != MAP_FAILED);
    stall.bytes = (size_t)sysconf(_SC_PAGESIZE);
    stall.page = (char *)positions + (host->bytes - 1) / stall.bytes * stall.bytes;
    const int length = 3 * host->atoms, flags = BW_ADD_FORCES | BW_WANT_ENERGY;
    for (int call = 0; call < (device_is_emulated(device) ? 4 : 210); call++) {
        for (int k = 0; k < length; k++)
            positions[k] = host->positions[k] + 0.06 * call + 0.01 * sin(k + call);
        std::fill_n(host->forces, length, 1);
        std::fill_n(other->forces, length, 1);
        if (call % 70 == 1)
            compute_with_a_stall(host, positions, flags);
        else
            OK(bw_context_compute, host->context, host->atoms, positions, host->forces, flags);
        OK(bw_context_begin_forces, other->context, other->atoms, positions, BW_WANT_ENERGY);
        OK(bw_context_finish_forces, other->context, other->atoms, other->forces, BW_ADD_FORCES);
        assert_memory_equal(host->forces, other->forces, host->bytes);
        assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY),
                     host_result(other, BW_RESULT_POTENTIAL_ENERGY), 0);
    }
    assert_int_equal(munmap(positions, host->bytes), 0);
    host_close(other);
    host_close(host);
}

static void give_nan(Host *host)
{
    memcpy(host->scratch, host->positions, host->bytes);
    host->scratch[100] = NAN;
    REFUSED(ARGUMENT, "atom 34", bw_context_compute, host->context, host->atoms, host->scratch, host->forces,
            0);
}

/* In the smaller cell the pair list is stale, and a refused call must not leave it half renewed. */
static void a_refusal_leaves_the_pair_list_alone(int device)
{
    Host *hosts[] = {host_open(PME_SYSTEM, device), host_open(PME_SYSTEM, device)};
    for (Host *host : hosts) {
        const auto move = [&] {
            for (int k = 0; k < 3 * host->atoms; k += 3)
                host->positions[k] += 1.2 + 0.05 * sin(k);
        };
        OK(bw_context_evaluate, host->context, 0);
        move();
        OK(bw_context_set_positions, host->context, host->atoms, host->positions, 0);
        OK(bw_context_evaluate, host->context, 0);
        double smaller[6] = {};
        for (int k = 0; k < 6; k++)
            smaller[k] = host->cell[k] * (k < 3 ? 0.95 : 1);
        OK(bw_context_set_cell, host->context, smaller);
        if (host == hosts[0])
            give_nan(host);
        OK(bw_context_set_cell, host->context, host->cell);
        move();
        (void)host_compute(host);
    }
    assert_memory_equal(hosts[0]->forces, hosts[1]->forces, hosts[0]->bytes);
    for (Host *host : hosts)
        host_close(host);
}

static void a_refusal_does_not_bring_the_next_sort_nearer(int device)
{
    Host *hosts[] = {host_open(PME_SYSTEM, device), host_open(PME_SYSTEM, device)};
    for (Host *host : hosts) {
        OK(bw_context_evaluate, host->context, 0);
        if (host == hosts[0])
            give_nan(host);
        OK(bw_context_evaluate, host->context, 0);
    }
    for (int call = 0; call < 70; call++) {
        for (Host *host : hosts) {
            for (int k = 0; k < 3 * host->atoms; k++)
                host->positions[k] += 0.002 * sin(k);
            (void)host_compute(host);
        }
        assert_memory_equal(hosts[0]->forces, hosts[1]->forces, hosts[0]->bytes);
    }
    for (Host *host : hosts)
        host_close(host);
}

int main()
{
    const struct CMUnitTest tests[] = {
        ON_GPUS(page_locked_arrays_give_the_same_bits), ON_GPUS(long_host_arrays_go_and_come_whole),
        ON_GPUS(a_thread_that_is_held_up_gets_the_same_bits), ON_GPUS(a_refusal_leaves_the_pair_list_alone),
        ON_GPUS(a_refusal_does_not_bring_the_next_sort_nearer)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
