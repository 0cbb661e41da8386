/* Twins in a host's arrays on the GPU. */
#include <cuda_runtime.h>

#include <initializer_list>

#include "host.h"

/* Three pairs of twins, and three common atoms. */
static void both_twins_get_the_particles_vectors(int device)
{
    constexpr int ATOMS = 9;
    const int region[ATOMS] = {1, 1, 1, 2, 2, 2};
    const double charge[ATOMS] = {-0.8, 0.4, 0.4, -0.6, 0.3, 0.3, 1, -1, 0.5},
                 mass[ATOMS] = {9, 9, 9, 9, 9, 9, 9, 9, 9};
    const double start[ATOMS][3] = {{0, 0, 0}, {3, 0, 0}, {0, 3, 0}, {0, 0, 0}, {3, 0, 0},
                                    {0, 3, 0}, {0, 0, 4}, {4, 4, 0}, {-4, 0, 1}};
    bw_system *system = NULL;
    bw_options *options = NULL;
    bw_context *context = NULL;
    OK(bw_system_create, ATOMS, &system);
    OK(bw_system_set_atom_reals, system, BW_ATOM_CHARGE, ATOMS, charge);
    OK(bw_system_set_atom_reals, system, BW_ATOM_MASS, ATOMS, mass);
    OK(bw_system_set_atom_ints, system, BW_ATOM_TI_REGION, ATOMS, region);
    OK(bw_options_create, &options);
    OK(bw_options_set_int, options, BW_OPTION_SOLVENT, BW_SOLVENT_VACUUM);
    OK(bw_context_create, system, options, NULL, device, &context);
    OK(bw_context_set_lambda, context, 0.5);
    OK(bw_context_set_positions, context, ATOMS, *start, 0);
    OK(bw_context_advance, context, 3, BW_WANT_ENERGY);

    double *on_gpu = NULL, expected[ATOMS][3] = {}, found[ATOMS][3] = {};
    assert_int_equal(cudaSetDevice(device), cudaSuccess);
    assert_int_equal(cudaMalloc((void **)&on_gpu, sizeof found), cudaSuccess);
    for (const auto get : {bw_context_get_positions, bw_context_get_velocities, bw_context_get_forces}) {
        OK(get, context, ATOMS, *expected, 0);
        OK(get, context, ATOMS, on_gpu, BW_ON_DEVICE);
        assert_int_equal(cudaMemcpy(found, on_gpu, sizeof found, cudaMemcpyDeviceToHost), cudaSuccess);
        assert_memory_equal(found, expected, sizeof found);
        assert_memory_equal(found[3], found[0], sizeof(double[3][3]));
        assert_true(found[3][2] != 0);
    }
    OK(bw_context_get_forces, context, ATOMS, on_gpu, BW_ON_DEVICE | BW_ADD_FORCES);
    assert_int_equal(cudaMemcpy(found, on_gpu, sizeof found, cudaMemcpyDeviceToHost), cudaSuccess);
    for (int k = 0; k < 3 * ATOMS; k++)
        assert_close(found[k / 3][k % 3], 2 * expected[k / 3][k % 3], 0);
    assert_int_equal(cudaFree(on_gpu), cudaSuccess);
    bw_context_destroy(context);
    bw_options_destroy(options);
    bw_system_destroy(system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_GPUS(both_twins_get_the_particles_vectors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
