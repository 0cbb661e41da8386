/* Every bad call gives a status and a message, and changes nothing. */
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/host.h"

static void null_handles(void **state)
{
    (void)state;
    double reals[BW_ENERGY_COUNT] = {0};
    int ints[5] = {0};
    int64_t wide = 0;
    char text[BW_TEXT_SIZE] = "";
    bw_context *context = NULL;
    bw_system *system = NULL;
#define NULL_REFUSED(...) REFUSED(ARGUMENT, "is NULL", __VA_ARGS__)
    NULL_REFUSED(bw_device_get_int, 0, BW_DEVICE_MEMORY_BYTES, NULL);
    NULL_REFUSED(bw_device_get_text, 0, BW_DEVICE_NAME, NULL);
    NULL_REFUSED(bw_system_create, 1, NULL);
    NULL_REFUSED(bw_system_read_prmtop, NULL, &system);
    NULL_REFUSED(bw_system_read_restart, NULL, "inpcrd", 1, reals, reals, reals, ints);
    NULL_REFUSED(bw_system_replicate, NULL, 2, &system);
    NULL_REFUSED(bw_system_set_atom_reals, NULL, BW_ATOM_MASS, 1, reals);
    NULL_REFUSED(bw_system_set_atom_ints, NULL, BW_ATOM_LJ_TYPE, 1, ints);
    NULL_REFUSED(bw_system_set_names, NULL, BW_NAME_ATOM, 1, 1, "C");
    NULL_REFUSED(bw_system_set_lj, NULL, 1, reals, reals);
    NULL_REFUSED(bw_system_set_lj_14, NULL, 1, reals, reals);
    NULL_REFUSED(bw_system_set_lj_r4, NULL, 1, reals);
    NULL_REFUSED(bw_system_set_exclusions, NULL, 1, ints);
    NULL_REFUSED(bw_system_set_pairs_14, NULL, 1, ints, reals, reals);
    NULL_REFUSED(bw_system_set_bonds, NULL, 1, ints, reals, reals, ints);
    NULL_REFUSED(bw_system_set_angles, NULL, 1, ints, reals, reals);
    NULL_REFUSED(bw_system_set_torsions, NULL, 1, ints, reals, ints, reals);
    NULL_REFUSED(bw_system_set_urey_bradleys, NULL, 1, ints, reals, reals);
    NULL_REFUSED(bw_system_set_impropers, NULL, 1, ints, reals, reals);
    NULL_REFUSED(bw_system_set_cmaps, NULL, 1, ints, ints, 1, ints, reals);
    NULL_REFUSED(bw_system_set_restraints, NULL, 1, ints, reals, reals);
    NULL_REFUSED(bw_system_set_reference_structure, NULL, 1, reals);
    NULL_REFUSED(bw_system_get_int, NULL, BW_SYSTEM_ATOMS, ints);
    NULL_REFUSED(bw_system_get_atom_reals, NULL, BW_ATOM_MASS, 1, reals);
    NULL_REFUSED(bw_system_get_atom_ints, NULL, BW_ATOM_LJ_TYPE, 1, ints);
    NULL_REFUSED(bw_system_get_name, NULL, BW_NAME_ATOM, 0, text);
    NULL_REFUSED(bw_system_get_bonds, NULL, 1, ints, reals, reals, ints);
    NULL_REFUSED(bw_system_select, NULL, "*", 1, NULL, ints);
    NULL_REFUSED(bw_options_create, NULL);
    NULL_REFUSED(bw_options_set_int, NULL, BW_OPTION_SEED, 1);
    NULL_REFUSED(bw_options_set_real, NULL, BW_OPTION_CUTOFF, 1);
    NULL_REFUSED(bw_options_get_int, NULL, BW_OPTION_SEED, &wide);
    NULL_REFUSED(bw_options_get_real, NULL, BW_OPTION_CUTOFF, reals);
    NULL_REFUSED(bw_options_add_temperature_ramp, NULL, 0, 1, 0, 1);
    NULL_REFUSED(bw_options_check, NULL);
    NULL_REFUSED(bw_context_create, NULL, NULL, NULL, BW_DEVICE_CPU, &context);
    NULL_REFUSED(bw_context_get_int, NULL, BW_CONTEXT_ATOMS, &wide);
    NULL_REFUSED(bw_context_check_dynamics, NULL);
    NULL_REFUSED(bw_context_get_molecules, NULL, 1, ints);
    NULL_REFUSED(bw_context_get_suspects, NULL, 1, ints);
    NULL_REFUSED(bw_context_set_positions, NULL, 1, reals, 0);
    NULL_REFUSED(bw_context_get_positions, NULL, 1, reals, 0);
    NULL_REFUSED(bw_context_set_velocities, NULL, 1, reals, 0);
    NULL_REFUSED(bw_context_get_velocities, NULL, 1, reals, 0);
    NULL_REFUSED(bw_context_draw_velocities, NULL, 300);
    NULL_REFUSED(bw_context_set_cell, NULL, reals);
    NULL_REFUSED(bw_context_get_cell, NULL, reals);
    NULL_REFUSED(bw_context_set_references, NULL, 1, reals);
    NULL_REFUSED(bw_context_get_references, NULL, 1, reals);
    NULL_REFUSED(bw_context_set_state, NULL, BW_STATE_COUNT, reals);
    NULL_REFUSED(bw_context_get_state, NULL, BW_STATE_COUNT, reals);
    NULL_REFUSED(bw_context_checkpoint, NULL);
    NULL_REFUSED(bw_context_set_atom_reals, NULL, BW_ATOM_CHARGE, 1, reals);
    NULL_REFUSED(bw_context_set_temperature, NULL, 300);
    NULL_REFUSED(bw_context_set_stream, NULL, NULL);
    NULL_REFUSED(bw_context_compute, NULL, 1, reals, reals, 0);
    NULL_REFUSED(bw_context_evaluate, NULL, 0);
    NULL_REFUSED(bw_context_start, NULL);
    NULL_REFUSED(bw_context_advance, NULL, 1, 0);
    NULL_REFUSED(bw_context_minimise, NULL, 1);
    NULL_REFUSED(bw_context_time_stages, NULL, 1);
    NULL_REFUSED(bw_context_get_forces, NULL, 1, reals, 0);
    NULL_REFUSED(bw_context_get_energies, NULL, BW_ENERGY_COUNT, reals);
    NULL_REFUSED(bw_context_get_result, NULL, BW_RESULT_VOLUME, reals);
    NULL_REFUSED(bw_context_get_virial, NULL, reals);
    NULL_REFUSED(bw_context_get_born_radii, NULL, 1, reals);
    NULL_REFUSED(bw_context_get_stage, NULL, 0, text, reals);
    assert_null(bw_context_options(NULL));
    assert_null(bw_context_warning(NULL, 0));
    bw_context_destroy(NULL);
    bw_options_destroy(NULL);
    bw_system_destroy(NULL);
}

static void bad_systems(void **state)
{
    (void)state;
    bw_system *system = NULL;
    REFUSED(ARGUMENT, "atom_count is 0", bw_system_create, 0, &system);
    REFUSED(IO, "no-such-prmtop", bw_system_read_prmtop, "no-such-prmtop", &system);
    assert_null(system);

    OK(bw_system_create, 3, &system);
    const double one[] = {1, 1, 1}, bad[] = {1, NAN, -1}, negative[] = {1, 1, -1}, lopsided[] = {1, 2, 3, 4};
    const int bond[] = {0, 1}, outside[] = {0, 3}, twice[] = {1, 1}, gap[] = {0, 2, 2}, below[] = {0, -1, 0};
    OK(bw_system_set_bonds, system, 1, bond, one, one, twice);
    REFUSED(ARGUMENT, "atom_count is 2, but there are 3", bw_system_set_atom_reals, system, BW_ATOM_MASS, 2,
            one);
    REFUSED(ARGUMENT, "values[1] is nan", bw_system_set_atom_reals, system, BW_ATOM_CHARGE, 3, bad);
    REFUSED(ARGUMENT, "values[2] is -1", bw_system_set_atom_reals, system, BW_ATOM_MASS, 3, negative);
    REFUSED(ARGUMENT, "no key 9", bw_system_set_atom_reals, system, (bw_atom_real)9, 3, one);
    REFUSED(ARGUMENT, "values[1] is -1", bw_system_set_atom_ints, system, BW_ATOM_LJ_TYPE, 3, below);
    REFUSED(ARGUMENT, "without gaps", bw_system_set_atom_ints, system, BW_ATOM_RESIDUE, 3, gap);
    REFUSED(ORDER, "BW_ATOM_RESIDUE", bw_system_set_names, system, BW_NAME_RESIDUE, 1, 3, "ALA");
    REFUSED(ARGUMENT, "names[0]", bw_system_set_names, system, BW_NAME_ATOM, 3, 8,
            "too_longA       B       ");
    REFUSED(ARGUMENT, "symmetric", bw_system_set_lj, system, 2, lopsided, lopsided);
    REFUSED(ARGUMENT, "type_count is 2", bw_system_set_lj_r4, system, 2, lopsided);
    REFUSED(ARGUMENT, "atoms[1] is 3", bw_system_set_exclusions, system, 1, outside);
    REFUSED(ARGUMENT, "atoms[1] is 3", bw_system_set_bonds, system, 1, outside, one, one, twice);
    REFUSED(ARGUMENT, "twice", bw_system_set_bonds, system, 1, twice, one, one, twice);
    REFUSED(ARGUMENT, "length[0] is nan", bw_system_set_bonds, system, 1, bond, one, bad + 1, twice);
    REFUSED(ARGUMENT, "negative", bw_system_set_bonds, system, -1, bond, one, one, twice);
    REFUSED(ARGUMENT, "k is NULL", bw_system_set_bonds, system, 1, bond, NULL, one, twice);
    REFUSED(ARGUMENT, "references[1]", bw_system_set_restraints, system, 1, bond, one, bad);
    double out[3] = {0};
    REFUSED(ORDER, "no masses", bw_system_get_atom_reals, system, BW_ATOM_MASS, 3, out);
    int atoms[2] = {0};
    OK(bw_system_get_bonds, system, 1, atoms, NULL, out, NULL);
    assert_memory_equal(atoms, bond, sizeof bond);
    assert_close(out[0], 1, 0);

    bw_options *options = NULL;
    bw_context *context = NULL;
    OK(bw_options_create, &options);
    OK(bw_options_set_int, options, BW_OPTION_SOLVENT, BW_SOLVENT_GB);
    OK(bw_options_set_int, options, BW_OPTION_GB_MODEL, 1);
    REFUSED(INPUT, "radi", bw_context_create, system, options, NULL, BW_DEVICE_CPU, &context);
    OK(bw_system_set_atom_ints, system, BW_ATOM_LJ_TYPE, 3, gap);
    REFUSED(INPUT, "type", bw_context_create, system, options, NULL, BW_DEVICE_CPU, &context);
    assert_null(context);
    bw_options_destroy(options);
    bw_system_destroy(system);
}

static void bad_options_and_cells(void **state)
{
    (void)state;
    Host *host = host_load(PME_SYSTEM);
    bw_options *options = host->options;
    REFUSED(ARGUMENT, "BW_OPTION_THERMOSTAT is 4", bw_options_set_int, options, BW_OPTION_THERMOSTAT, 4);
    REFUSED(ARGUMENT, "BW_OPTION_SEED is -1", bw_options_set_int, options, BW_OPTION_SEED, -1);
    REFUSED(ARGUMENT, "no key", bw_options_set_int, options, (bw_int_option)BW_OPTION_CUTOFF, 8);
    REFUSED(ARGUMENT, "no key", bw_options_set_real, options, (bw_real_option)BW_OPTION_SEED, 8);
    REFUSED(ARGUMENT, "BW_OPTION_TIME_STEP", bw_options_set_real, options, BW_OPTION_TIME_STEP, NAN);
    REFUSED(ARGUMENT, "go back", bw_options_add_temperature_ramp, options, 10, 5, 0, 300);
    OK(bw_options_check, options);

    const double flat[] = {30, 30, 30, 60, 60, 120};
    const int absent = bw_device_count(NULL);
    REFUSED(ARGUMENT, "needs a cell", bw_context_create, host->system, options, NULL, -1, &host->context);
    REFUSED(ARGUMENT, "no cell", bw_context_create, host->system, options, flat, -1, &host->context);
    REFUSED(ARGUMENT, "device is -3", bw_context_create, host->system, options, host->cell, -3,
            &host->context);
    REFUSED(DEVICE, "GPU", bw_context_create, host->system, options, host->cell, absent, &host->context);
    REFUSED(DEVICE, "GPU", bw_device_warm_up, absent);
    OK(bw_options_set_int, options, BW_OPTION_PME_ORDER, 9);
    assert_int_not_equal(bw_options_check(options, NULL), BW_OK);
    host_close(host);
}

static void calls_out_of_order(int device)
{
    Host *host = host_load(GB_SYSTEM);
    const int n = host->atoms;
    double value = 0, *out = host->scratch;
    char text[BW_TEXT_SIZE] = "";
    OK(bw_context_create, host->system, host->options, NULL, device, &host->context);
    bw_context *context = host->context;
    REFUSED(ORDER, "set_positions", bw_context_evaluate, context, 0);
    REFUSED(ORDER, "set_positions", bw_context_start, context);
    REFUSED(ORDER, "set_positions", bw_context_advance, context, 1, 0);
    REFUSED(ORDER, "set_positions", bw_context_minimise, context, 1);
    REFUSED(ORDER, "set_positions", bw_context_get_positions, context, n, out, 0);
    REFUSED(ORDER, "time_stages", bw_context_get_stage, context, 0, text, &value);
    OK(bw_context_set_positions, context, n, host->positions, 0);
    REFUSED(ORDER, "evaluate", bw_context_get_forces, context, n, out, 0);
    REFUSED(ORDER, "evaluate", bw_context_get_born_radii, context, n, out);
    OK(bw_context_evaluate, context, 0);
    REFUSED(ORDER, "BW_WANT_ENERGY", bw_context_get_energies, context, BW_ENERGY_COUNT, out);
    (void)host_compute(host);
    REFUSED(ORDER, "advance", bw_context_get_result, context, BW_RESULT_KINETIC_ENERGY, &value);
    REFUSED(ORDER, "minimise", bw_context_get_result, context, BW_RESULT_RMS_GRADIENT, &value);
    REFUSED(ORDER, "BW_WANT_VIRIAL", bw_context_get_virial, context, out);

    /* Results do not outlive the state that they belong to. */
    OK(bw_context_set_positions, context, n, host->positions, 0);
    REFUSED(ORDER, "BW_WANT_ENERGY", bw_context_get_result, context, BW_RESULT_POTENTIAL_ENERGY, &value);
    (void)host_compute(host);
    OK(bw_context_advance, context, 1, 0);
    REFUSED(ORDER, "evaluate", bw_context_get_forces, context, n, out, 0);
    host_close(host);
}

static void refuse_bad_vectors(Host *host)
{
    bw_context *context = host->context;
    const int n = host->atoms;
    REFUSED(ARGUMENT, "positions is NULL", bw_context_compute, context, n, NULL, host->forces, 0);
    REFUSED(ARGUMENT, "forces is NULL", bw_context_compute, context, n, host->positions, NULL, 0);
    REFUSED(ARGUMENT, "atom_count", bw_context_compute, context, n - 1, host->positions, host->forces, 0);
    REFUSED(ARGUMENT, "flags", bw_context_compute, context, n, host->positions, host->forces, 64);
    REFUSED(ARGUMENT, "flags", bw_context_set_positions, context, n, host->positions, BW_ADD_FORCES);
    REFUSED(ARGUMENT, "", bw_context_compute, context, n, host->positions, host->forces, BW_ON_DEVICE);
    for (int i = 0; i < 3 * n; i++)
        host->scratch[i] = host->positions[i] + 1;
    host->scratch[3 * n - 1] = NAN;
    REFUSED(ARGUMENT, "", bw_context_set_positions, context, n, host->scratch, 0);
    REFUSED(ARGUMENT, "", bw_context_compute, context, n, host->scratch, host->forces, 0);
    host->scratch[3 * n - 1] = INFINITY;
    REFUSED(ARGUMENT, "", bw_context_set_velocities, context, n, host->scratch, 0);
    OK(bw_context_get_positions, context, n, host->scratch, 0);
    assert_memory_equal(host->scratch, host->positions, host->bytes);
    OK(bw_context_get_velocities, context, n, host->scratch, 0);
    assert_memory_equal(host->scratch, host->velocities, host->bytes);
}

static void assert_unchanged(Host *host, double energy)
{
    OK(bw_context_evaluate, host->context, BW_WANT_ENERGY);
    OK(bw_context_get_forces, host->context, host->atoms, host->scratch, 0);
    assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY), energy, 0);
    assert_memory_equal(host->scratch, host->forces, host->bytes);
}

static void gb_context_survives_bad_calls(int device)
{
    Host *host = host_open(GB_SYSTEM, device);
    bw_context *context = host->context;
    const int n = host->atoms;
    const double energy = host_compute(host);
    refuse_bad_vectors(host);
    double *values = host->scratch, state[BW_STATE_COUNT] = {0.5};
    OK(bw_system_get_atom_reals, host->system, BW_ATOM_GB_RADIUS, n, values);
    values[11] = 0;
    REFUSED(INPUT, "atom 12", bw_context_set_atom_reals, context, BW_ATOM_GB_RADIUS, n, values);
    values[11] = NAN;
    REFUSED(INPUT, "atom 12", bw_context_set_atom_reals, context, BW_ATOM_GB_SCREEN, n, values);
    REFUSED(ARGUMENT, "values[11]", bw_context_set_atom_reals, context, BW_ATOM_CHARGE, n, values);
    REFUSED(UNSUPPORTED, "masses", bw_context_set_atom_reals, context, BW_ATOM_MASS, n, values);
    REFUSED(ARGUMENT, "PME", bw_context_set_cell, context, values);
    REFUSED(ARGUMENT, "periodic", bw_context_evaluate, context, BW_WANT_VIRIAL);
    REFUSED(ARGUMENT, "PME", bw_context_get_result, context, BW_RESULT_DENSITY, values);
    REFUSED(ARGUMENT, "no key", bw_context_get_result, context, (bw_result)99, values);
    REFUSED(ARGUMENT, "steps is -1", bw_context_advance, context, -1, 0);
    REFUSED(ARGUMENT, "steps is 0", bw_context_advance, context, 0, BW_WANT_ENERGY);
    REFUSED(ARGUMENT, "-1 K", bw_context_set_temperature, context, -1);
    REFUSED(ARGUMENT, "nan K", bw_context_draw_velocities, context, NAN);
    REFUSED(ARGUMENT, "state[0]", bw_context_set_state, context, BW_STATE_COUNT, state);
    REFUSED(ARGUMENT, "restraint_count", bw_context_set_references, context, 1, values);
    assert_unchanged(host, energy);
    host_close(host);
}

static void pme_context_survives_bad_calls(int device)
{
    Host *host = host_open(PME_SYSTEM, device);
    const double energy = host_compute(host);
    refuse_bad_vectors(host);
    const double narrow[] = {15, 30, 30, 90, 90, 90}, undefined[] = {NAN, 30, 30, 90, 90, 90};
    Error error = {BW_OK, ""};
    assert_int_not_equal(bw_context_set_cell(host->context, narrow, &error), BW_OK);
    assert_non_null(strstr(error.message, "cut"));
    REFUSED(ARGUMENT, "no cell", bw_context_set_cell, host->context, undefined);
    REFUSED(ARGUMENT, "GB", bw_context_get_born_radii, host->context, host->atoms, host->scratch);
    assert_unchanged(host, energy);
    host_close(host);
}

static void context_survives_a_clash(int device)
{
    Host *host = host_open(GB_SYSTEM, device);
    const double energy = host_compute(host);
    memcpy(host->scratch, host->positions, host->bytes);
    memcpy(host->scratch + 300, host->positions, 3 * sizeof(double));
    REFUSED(UNSTABLE, "atom", bw_context_compute, host->context, host->atoms, host->scratch, host->forces, 0);
    REFUSED(ORDER, "evaluate", bw_context_get_forces, host->context, host->atoms, host->scratch, 0);
    assert_close(host_compute(host), energy, 0);
    host_close(host);
}

static void counts_of_earlier_releases(void **state)
{
    (void)state;
    /* As it will be once a count has grown from 13 to 15. */
    for (int count = 12; count <= 16; count++)
        assert_int_equal(check_released_count("call", count, 13, 15, "COUNT", &(Error){0}) == BW_OK,
                         count >= 13 && count <= 15);

    Host *host = host_open(GB_SYSTEM, TEST_CPU);
    double *numbers = host->scratch;
    host_compute(host);
    numbers[13] = -1;
    OK(bw_context_get_energies, host->context, 13, numbers);
    assert_true(numbers[BW_ENERGY_BOND] > 0 && numbers[13] == -1);
    numbers[11] = -1;
    OK(bw_context_get_state, host->context, 11, numbers);
    assert_true(numbers[11] == -1);
    OK(bw_context_set_state, host->context, 11, numbers);
    REFUSED(ARGUMENT, "BW_ENERGY_COUNT", bw_context_get_energies, host->context, 12, numbers);
    REFUSED(ARGUMENT, "later library", bw_context_get_energies, host->context, BW_ENERGY_COUNT + 1, numbers);
    REFUSED(ARGUMENT, "BW_STATE_COUNT", bw_context_set_state, host->context, 10, numbers);
    REFUSED(ARGUMENT, "later library", bw_context_get_state, host->context, BW_STATE_COUNT + 1, numbers);
    host_close(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(null_handles),
                                       cmocka_unit_test(bad_systems),
                                       cmocka_unit_test(counts_of_earlier_releases),
                                       cmocka_unit_test(bad_options_and_cells),
                                       ON_EVERY_BACKEND(calls_out_of_order),
                                       ON_EVERY_BACKEND(gb_context_survives_bad_calls),
                                       ON_EVERY_BACKEND(pme_context_survives_bad_calls),
                                       ON_EVERY_BACKEND(context_survives_a_clash)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
