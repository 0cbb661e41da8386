/* The estimate of PME's error, and a grid that follows the cell. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bridge/host.h"
#include "core/cell.h"

enum {
    IONS = 200,
    GAS_ATOMS = 24
};

static void set_grid(bw_options *options, const double *cell, double spacing)
{
    for (int d = 0; d < 3; d++)
        OK(bw_options_set_int, options, (bw_int_option)(BW_OPTION_PME_GRID_X + d),
           spacing > 0 ? 2 * (int64_t)ceil(cell[d] / spacing / 2) : 0);
}

static int64_t grid_of(const Host *host, int axis)
{
    int64_t size = 0;
    OK(bw_options_get_int, bw_context_options(host->context), (bw_int_option)(BW_OPTION_PME_GRID_X + axis),
       &size);
    return size;
}

static double uniform(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(*seed >> 11) * 0x1p-53;
}

/* Charges of either sign at random places in a cube, with no other force. */
static Host *random_charges(int atoms, double charge, double edge)
{
    Host *host = calloc(1, sizeof *host);
    assert_non_null(host);
    host->atoms = atoms;
    host->bytes = (size_t)atoms * sizeof(DVec);
    host->positions = (double *)(host->restart.position = calloc(1, host->bytes));
    host->velocities = (double *)(host->restart.velocity = calloc(1, host->bytes));
    host->forces = calloc(1, host->bytes);
    host->scratch = calloc(1, host->bytes);
    assert_true(host->positions && host->velocities && host->forces && host->scratch);
    uint64_t seed = 1;
    for (int i = 0; i < 3 * atoms; i++) {
        host->positions[i] = edge * uniform(&seed);
        host->forces[i] = i % 2 ? charge : -charge;
        host->scratch[i] = 20;
    }
    OK(bw_system_create, atoms, &host->system);
    OK(bw_system_set_atom_reals, host->system, BW_ATOM_CHARGE, atoms, host->forces);
    OK(bw_system_set_atom_reals, host->system, BW_ATOM_MASS, atoms, host->scratch);
    OK(bw_options_create, &host->options);
    OK(bw_options_set_int, host->options, BW_OPTION_THREADS, 1);
    host->cell =
        memcpy(host->cell_numbers, (double[6]){edge, edge, edge, 90, 90, 90}, sizeof host->cell_numbers);
    return host;
}

typedef struct Method {
    double cutoff, tolerance, spacing;
    int order, prolate;
} Method;

static void use_method(Host *host, Method method)
{
    OK(bw_options_set_int, host->options, BW_OPTION_TERMS, BW_TERM_COULOMB);
    OK(bw_options_set_int, host->options, BW_OPTION_REMOVE_NET_FORCE, 0);
    OK(bw_options_set_real, host->options, BW_OPTION_CUTOFF, method.cutoff);
    OK(bw_options_set_real, host->options, BW_OPTION_PME_DIRECT_TOLERANCE, method.tolerance);
    OK(bw_options_set_int, host->options, BW_OPTION_PME_ORDER, method.order);
    OK(bw_options_set_int, host->options, BW_OPTION_PME_PROLATE, method.prolate);
    set_grid(host->options, host->cell, method.spacing);
    host_connect(host, BW_DEVICE_CPU);
    host_compute(host);
}

/* The estimate over the true error, against a converged sum, lies in this range for each method. */
static void check_estimates(Host *host, double least, double most)
{
    static const Method METHODS[] = {{8, 1e-5, 0, 4, 0},   {8, 1e-5, 2, 4, 0}, {8, 1e-3, 0, 4, 0},
                                     {9, 1e-6, 0.8, 6, 0}, {8, 1e-7, 1, 5, 0}, {5, 1e-5, 0, 4, 0},
                                     {9, 1e-8, 0.5, 4, 0}, {8, 1e-6, 0, 4, 1}, {9, 1e-5, 0, 4, 1},
                                     {8, 1e-5, 2.5, 4, 1}, {8, 1e-3, 0, 4, 1}, {9, 1e-6, 0.8, 6, 1},
                                     {5, 1e-6, 0, 5, 1}};
    double estimate = 0;
    use_method(host, (Method){9, 1e-10, 0.25, 6, 0});
    OK(bw_context_get_pme_error, host->context, &estimate);
    assert_true(estimate < 1e-4);
    memcpy(host->scratch, host->forces, host->bytes);
    for (size_t m = 0; m < sizeof METHODS / sizeof *METHODS; m++) {
        use_method(host, METHODS[m]);
        OK(bw_context_get_pme_error, host->context, &estimate);
        double squares = 0;
        for (int i = 0; i < 3 * host->atoms; i++)
            squares += pow(host->forces[i] - host->scratch[i], 2);
        const double ratio = estimate / sqrt(squares / host->atoms);
        print_message("method %zu: estimate %.2e, %.2f times the error\n", m, estimate, ratio);
        assert_true(ratio > least && ratio < most);
        const char *last = bw_context_warning(host->context, (int)host_count(host, BW_CONTEXT_WARNINGS) - 1);
        assert_int_equal(last && strstr(last, "PME is inaccurate"), estimate > 0.1);
    }
    host_close(host);
}

static void the_estimate_is_the_error_of_random_charges(void **state)
{
    (void)state;
    check_estimates(random_charges(IONS, 1, 24), 0.85, 1.2);
    Host *host = random_charges(IONS, 1, 24);
    memcpy(host->cell, (double[6]){24, 26, 28, 109.47, 100, 75}, sizeof host->cell_numbers);
    Cell cell = {0};
    assert_true(cell_init(&cell, host->cell, host->cell + 3));
    for (int i = 0; i < IONS; i++)
        host->restart.position[i] = cell_to_cartesian(&cell, dvec_scale(host->restart.position[i], 1.0 / 24));
    check_estimates(host, 0.85, 1.2);
}

static void the_estimate_is_near_the_error_in_water(void **state)
{
    (void)state;
    check_estimates(host_load(PME_SYSTEM), 0.7, 2.5);
    check_estimates(host_load("peptide_opc"), 0.7, 2.5);
}

static double error_of(Host *host, Method method)
{
    use_method(host, method);
    return relative_difference(host->forces, host->scratch, host->atoms);
}

static void the_prolate_splitting_is_as_accurate_on_half_the_nodes(void **state)
{
    (void)state;
    Host *host = host_load(PME_SYSTEM);
    use_method(host, (Method){9, 1e-10, 0.25, 6, 0});
    memcpy(host->scratch, host->forces, host->bytes);
    for (int digits = 5; digits <= 6; digits++) {
        const double gaussian = error_of(host, (Method){8, pow(10, -digits), 0, 4, 0});
        const int64_t nodes = grid_of(host, 0) * grid_of(host, 1) * grid_of(host, 2);
        const double prolate = error_of(host, (Method){8, pow(10, -digits), 0, 4, 1});
        assert_true(prolate < 1.1 * gaussian);
        assert_true(2 * grid_of(host, 0) * grid_of(host, 1) * grid_of(host, 2) <= nodes);
    }
    host_close(host);
}

static void a_prolate_grid_follows_the_cell_and_no_gaussian_state(void **state)
{
    (void)state;
    Host *host = random_charges(GAS_ATOMS, 0.5, 40);
    double left[2][BW_STATE_COUNT] = {{0}};
    for (int prolate = 0; prolate < 2; prolate++) {
        OK(bw_options_set_int, host->options, BW_OPTION_PME_PROLATE, prolate);
        host_connect(host, BW_DEVICE_CPU);
        OK(bw_context_set_cell, host->context, (double[6]){40, 44, 40, 90, 90, 90});
        assert_int_equal(grid_of(host, 1), prolate ? 30 : 40);
        OK(bw_context_set_cell, host->context, (double[6]){40, 48, 40, 90, 90, 90});
        assert_int_equal(grid_of(host, 1), prolate ? 36 : 48);
        OK(bw_context_get_state, host->context, BW_STATE_COUNT, left[prolate]);
    }
    for (int prolate = 0; prolate < 2; prolate++) {
        OK(bw_options_set_int, host->options, BW_OPTION_PME_PROLATE, prolate);
        host_connect(host, BW_DEVICE_CPU);
        OK(bw_context_set_state, host->context, BW_STATE_COUNT, left[!prolate]);
        assert_int_equal(grid_of(host, 1), prolate ? 30 : 40);
        OK(bw_context_set_state, host->context, BW_STATE_COUNT, left[prolate]);
        assert_int_equal(grid_of(host, 1), prolate ? 36 : 48);
    }
    host_close(host);
}

/* Of a system with a net charge. */
static void the_analyses_take_the_prolate_splitting(int device)
{
    Host *host = random_charges(GAS_ATOMS + 1, 0.5, 20);
    OK(bw_system_set_exclusions, host->system, 2, (const int[]){0, 1, 2, 3});
    OK(bw_options_set_int, host->options, BW_OPTION_PME_PROLATE, 1);
    host_connect(host, device);
    const double energy = host_compute(host);
    double share[GAS_ATOMS + 1][BW_ENERGY_COUNT], sum = 0;
    OK(bw_context_compute_atom_energies, host->context, host->atoms, BW_ENERGY_COUNT, *share);
    for (int atom = 0; atom < host->atoms; atom++)
        sum += share[atom][BW_ENERGY_COULOMB];
    assert_close(sum, energy, device == TEST_CPU ? 1e-6 : 2e-3);
    host_close(host);
}

static void what_the_prolate_splitting_cannot_serve_is_refused(void **state)
{
    (void)state;
    Host *host = random_charges(GAS_ATOMS, 0.5, 20);
    OK(bw_options_set_int, host->options, BW_OPTION_PME_PROLATE, 1);
    const struct {
        double tolerance;
        const char *words;
    } refused[] = {{1e-7, "dsum_tol"}, {1e-2, "dsum_tol"}, {1e-5, "does not go with the prolate splitting"}};
    const int mark[GAS_ATOMS] = {1};
    OK(bw_system_set_atom_ints, host->system, BW_ATOM_TI_REGION, host->atoms, mark);
    OK(bw_system_set_atom_ints, host->system, BW_ATOM_IS_SOFT, host->atoms, mark);
    for (size_t r = 0; r < sizeof refused / sizeof *refused; r++) {
        OK(bw_options_set_real, host->options, BW_OPTION_PME_DIRECT_TOLERANCE, refused[r].tolerance);
        REFUSED(UNSUPPORTED, refused[r].words, bw_context_create, host->system, host->options, host->cell,
                BW_DEVICE_CPU, &host->context);
    }
    host_close(host);
}

static void a_new_cell_gets_the_grid_and_bits_of_a_new_context(int device)
{
    Host *host = random_charges(GAS_ATOMS, 0.5, 20);
    host_connect(host, device);
    host_compute(host);
    const struct {
        double edge;
        int grid;
    } steps[] = {{22.9, 20}, {30, 30}, {21.1, 30}, {20, 20}};
    for (size_t s = 0; s < sizeof steps / sizeof *steps; s++) {
        const int64_t before = grid_of(host, 1);
        host->cell[1] = steps[s].edge;
        OK(bw_context_set_cell, host->context, host->cell);
        assert_int_equal(grid_of(host, 1), steps[s].grid);
        assert_null(bw_context_warning(host->context, 0));
        if (before == steps[s].grid)
            continue;
        OK(bw_context_evaluate, host->context, 0);
        OK(bw_context_get_forces, host->context, host->atoms, host->scratch, 0);
        bw_context *kept = host->context;
        host->context = NULL;
        host_connect(host, device);
        host_compute(host);
        assert_memory_equal(host->forces, host->scratch, host->bytes);
        bw_context_destroy(host->context);
        host->context = kept;
    }
    host->cell[0] = host->cell[1] = host->cell[2] = 5000;
    REFUSED(UNSUPPORTED, "beyond the limit", bw_context_set_cell, host->context, host->cell);
    host_compute(host);
    assert_close(host_result(host, BW_RESULT_VOLUME), 8000, 1e-9);
    host_close(host);
}

static void a_grid_that_the_host_fixed_stays_with_a_warning(void **state)
{
    (void)state;
    Host *host = random_charges(GAS_ATOMS, 0.5, 20);
    OK(bw_options_set_int, host->options, BW_OPTION_PME_GRID_X, 20);
    host_connect(host, BW_DEVICE_CPU);
    OK(bw_context_set_cell, host->context, (double[6]){30, 30, 20, 90, 90, 90});
    assert_true(grid_of(host, 0) == 20 && grid_of(host, 1) == 30);
    assert_non_null(strstr(bw_context_warning(host->context, 0), "grown to 1.50 times"));
    host_close(host);
}

/* A gas under tension, whose edges grow by a tenth in 100 steps. One atom is restrained. */
static Host *expanding_gas(void)
{
    Host *host = random_charges(GAS_ATOMS, 0.02, 10);
    OK(bw_system_set_restraints, host->system, 1, (int[]){3}, (double[]){1}, host->positions + 9);
    OK(bw_options_set_real, host->options, BW_OPTION_CUTOFF, 4.9);
    OK(bw_options_set_int, host->options, BW_OPTION_THERMOSTAT, BW_THERMOSTAT_LANGEVIN);
    OK(bw_options_set_real, host->options, BW_OPTION_FRICTION, 5);
    OK(bw_options_set_int, host->options, BW_OPTION_BAROSTAT, BW_BAROSTAT_BERENDSEN);
    OK(bw_options_set_real, host->options, BW_OPTION_PRESSURE, -64000);
    return host;
}

/* Hands the whole state to a new context. `count` is that of the state's numbers. */
static void restart(Host *host, int device, int count)
{
    double state[BW_STATE_COUNT] = {0}, reference[3] = {0};
    OK(bw_context_get_positions, host->context, host->atoms, host->positions, 0);
    OK(bw_context_get_velocities, host->context, host->atoms, host->velocities, 0);
    OK(bw_context_get_cell, host->context, host->cell);
    OK(bw_context_get_references, host->context, 1, reference);
    OK(bw_context_get_state, host->context, count, state);
    assert_true(count == BW_STATE_COUNT || state[count] == 0);
    host_connect(host, device);
    OK(bw_context_set_references, host->context, 1, reference);
    OK(bw_context_set_state, host->context, count, state);
}

static void restarts_are_exact_across_changes_of_grid(int device)
{
    static const int LEGS[] = {170, 30, 60, 45};
    Host *whole = expanding_gas(), *cut = expanding_gas();
    host_connect(whole, device);
    host_connect(cut, device);
    for (size_t leg = 0; leg < sizeof LEGS / sizeof *LEGS; leg++) {
        OK(bw_context_advance, whole->context, LEGS[leg], 0);
        OK(bw_context_checkpoint, whole->context);
        assert_int_equal(grid_of(whole, 1), leg < 2 ? 10 : 12);
        OK(bw_context_advance, cut->context, 7, BW_WANT_ENERGY);
        OK(bw_context_advance, cut->context, LEGS[leg] - 7, 0);
        restart(cut, device, BW_STATE_COUNT);
    }
    OK(bw_context_get_positions, whole->context, whole->atoms, whole->positions, 0);
    assert_memory_equal(whole->positions, cut->positions, whole->bytes);
    assert_true(cut->cell[0] > 13);
    restart(cut, device, BW_STATE_PME_GRID); /* as the first release counts */
    assert_int_equal(grid_of(cut, 1), 15);
    host_close(whole);
    host_close(cut);
}

static void ramps_and_faults_count_on_through_a_change_of_grid(int device)
{
    Host *host = expanding_gas();
    OK(bw_options_add_temperature_ramp, host->options, 0, 50, 10, 10);
    OK(bw_options_add_temperature_ramp, host->options, 100, 300, 100, 300);
    const double flat[6] = {0};
    static double log[31][4];
    OK(bw_system_add_nmr_restraint, host->system, BW_NMR_DISTANCE, 2, (const int[]){1, 1}, 2,
       (const int[]){0, 1}, flat, 0);
    OK(bw_system_schedule_nmr_restraint, host->system, 0, 0, 300, 1, (const double[]){0, 300, 300, 300, 0, 0},
       BW_NMR_STEERED);
    OK(bw_options_set_int, host->options, BW_OPTION_NMR_LOG_INTERVAL, 7);
    host_connect(host, device);
    OK(bw_context_advance, host->context, 211, BW_WANT_ENERGY);
    assert_int_equal(grid_of(host, 1), 12);
    assert_close(host_result(host, BW_RESULT_TARGET_TEMPERATURE), 210, 1e-9);
    OK(bw_context_take_nmr_log, host->context, 31, 1, *log);
    for (int row = 0; row < 31; row++)
        assert_close(log[row][1], 7 * row, 1e-9);
    host->velocities[0] = 1e4;
    OK(bw_context_set_velocities, host->context, host->atoms, host->velocities, 0);
    Error error = {BW_OK, ""};
    check_refusal(bw_context_advance(host->context, 5, 0, &error), &error, BW_ERROR_UNSTABLE,
                  "step 212: atom 1 ", __FILE__, __LINE__);
    host_close(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_estimate_is_the_error_of_random_charges),
        cmocka_unit_test(the_estimate_is_near_the_error_in_water),
        cmocka_unit_test(the_prolate_splitting_is_as_accurate_on_half_the_nodes),
        cmocka_unit_test(a_prolate_grid_follows_the_cell_and_no_gaussian_state),
        ON_EVERY_BACKEND(the_analyses_take_the_prolate_splitting),
        cmocka_unit_test(what_the_prolate_splitting_cannot_serve_is_refused),
        ON_EVERY_BACKEND(a_new_cell_gets_the_grid_and_bits_of_a_new_context),
        cmocka_unit_test(a_grid_that_the_host_fixed_stays_with_a_warning),
        ON_EVERY_BACKEND(restarts_are_exact_across_changes_of_grid),
        ON_EVERY_BACKEND(ramps_and_faults_count_on_through_a_change_of_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
